"""The model: a process, the names of its states and actions, and what is to be optimised."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import Protocol, cast

import numpy as np

from mdpdsl.core.arrays import Array, Bools, Ints, group_sums, members, offsets, owners
from mdpdsl.core.columns import Column, Floating, Joined, repeated
from mdpdsl.core.diagnostics import Diagnostic, Source, Span, SpecError, did_you_mean
from mdpdsl.core.numbers import ONE, ZERO, Rational, to_float
from mdpdsl.core.policy import Policy
from mdpdsl.core.process import END, Outcomes, Process
from mdpdsl.core.query import Query
from mdpdsl.core.result import Result
from mdpdsl.core.states import States, spell

NO_ACTION = -1
VALUE = "value"  # the objective's name among the quantities


class Feature(Enum):
    """What a model may have beyond a plain MDP. Whoever takes a model honours each, or refuses it by this name."""

    QUANTITIES = "named quantities"
    CONSTRAINTS = "constraints (subject to)"
    TIME = "time (duration, race or per time)"
    PROPER = "proper"


@dataclass(frozen=True)
class Criterion:
    """Discounted or total reward, over `horizon` decisions if that is set; or the long-run `average`."""

    discount: Rational = ONE
    horizon: int | None = None
    average: bool = False
    proper: bool = False  # at discount 1, only the policies that surely end count
    interest: Rational | None = None  # where it is given, `discount` is exp(-interest) to 60 digits


@dataclass(frozen=True)
class Overrides:
    """What `--set`, `--discount`, `--horizon`, `--average`, `--interest` and a claim's `with` change."""

    constants: Mapping[str, object] = field(default_factory=dict)
    discount: object = None
    horizon: object = None  # "inf" for none
    average: bool = False
    interest: object = None


@dataclass(frozen=True, eq=False)
class Start:
    states: Ints
    probability: Column


@dataclass(frozen=True, eq=False)
class Quantity:
    """Something else that the steps pay, and that could be the objective. Its fields are a `Model`'s."""

    reward: Column  # for each choice of the whole process, in the maximising sign
    minimize: bool
    final: Column | None = None
    itemise: Callable[[Ints], Outcomes] | None = None


@dataclass(frozen=True)
class Constraint:
    """A bound, in the user's sign, on what a quantity is expected to total from the start."""

    quantity: str
    is_upper: bool
    bound: Rational
    span: Span | None = None

    @property
    def relation(self) -> str:
        return "<=" if self.is_upper else ">="

    def __str__(self) -> str:
        written = str(self.bound) if len(str(self.bound)) < 30 else f"about {to_float(self.bound):.10g}"
        return f"{self.quantity} {self.relation} {written}"


class Origin(Protocol):
    """The spec behind a model, for the questions that the arrays cannot answer."""

    @property
    def source(self) -> Source: ...

    @property
    def policy_names(self) -> Sequence[str]: ...

    def policy(self, name: str) -> Policy:
        """A policy that the spec names."""

    def span(self, choice: int) -> Span | None:
        """The action or row that made a choice of the whole process."""

    def recompile(self, overrides: Overrides) -> "Model":
        """The same spec, with these overrides on top of those that it was loaded with."""

    def symbolic(self, names: Sequence[str]) -> "Model":
        """The model with these constants, or `discount`, left as symbols.

        Its discount and the `exact` view of its columns hold elements of sympy's `QQ.frac_field(*names)`.
        """

    def constant(self, name: str) -> object:
        """The current value of a constant."""

    def argument(self, name: str, choices: Ints) -> Array:
        """What the action of each of these choices has for an argument. A choice may be NO_ACTION."""


@dataclass(frozen=True)
class _OriginOfQuantity:
    """The origin of `model.of(quantity)`: whatever is compiled from it again has that objective too."""

    origin: Origin
    quantity: str

    def recompile(self, overrides: Overrides) -> "Model":
        return self.origin.recompile(overrides).of(self.quantity)

    def symbolic(self, names: Sequence[str]) -> "Model":
        return self.origin.symbolic(names).of(self.quantity)

    def __getattr__(self, name: str) -> object:
        return getattr(object.__getattribute__(self, "origin"), name)


@dataclass(frozen=True, eq=False, repr=False)
class Model(Result):
    """An immutable MDP. Rewards are stored maximising, so under `minimize` they are negated costs.

    Where the rules depend on the stage, `process` and `action` hold a copy of the states for each stage, one after
    another, and successors still count within a stage. `at(stage)` gives one stage of either kind of model.
    """

    view = "model"

    name: str
    states: States
    action_names: Sequence[str]
    action: Ints  # for each choice, a position in `action_names`; NO_ACTION in a terminal state
    process: Process
    criterion: Criterion
    minimize: bool = False
    start: Start | None = None
    final: Column | None = None  # each state's value at the horizon; None for 0, or a terminal state's own value
    exists: Bools | None = None  # [stage, state], up to the horizon itself; elsewhere the state is as a terminal one
    irrational: Diagnostic | None = None  # the place that makes the numbers approximate
    itemise: Callable[[Ints], Outcomes] | None = None  # where the outcomes of one choice differ in reward
    origin: Origin | None = None
    first_choice: int = 0  # of this stage, in the whole process
    objective: str = VALUE
    quantities: Mapping[str, Quantity] = field(default_factory=dict)  # the others
    constraints: Sequence[Constraint] = ()
    query: Query | None = None  # of a PRISM or JANI model

    @property
    def discount(self) -> Rational:
        return self.criterion.discount

    @property
    def horizon(self) -> int | None:
        return self.criterion.horizon

    @property
    def is_staged(self) -> bool:
        return self.process.n_states > len(self.states)

    @property
    def features(self) -> list[Feature]:
        has = self.quantities, self.constraints, self.process.timing, self.criterion.proper
        return [feature for feature, present in zip(Feature, has, strict=True) if present]

    def refuse_features(self, taker: str, honoured: Collection[Feature] = (), help: str | None = None) -> None:
        """Refuse what `taker` would otherwise drop."""
        if dropped := [feature.value for feature in self.features if feature not in honoured]:
            message = f"{taker} cannot take a model with {' or '.join(dropped)}"
            span = self.constraints[0].span if Feature.CONSTRAINTS.value in dropped else None
            raise SpecError(Diagnostic(message, span, help=help))

    @property
    def every_quantity(self) -> dict[str, Quantity]:
        """The objective first."""
        own = Quantity(self.process.reward, self.minimize, self.final, self.itemise)
        return {self.objective: own, **self.quantities}

    def of(self, name: str) -> "Model":
        """The model with this quantity as its objective, constraints aside."""
        others = self.every_quantity
        if name not in others:
            help = did_you_mean(str(name), others) or f"it has {', '.join(others)}"
            raise SpecError(Diagnostic(f"{self.name} has no quantity {name}", help=help))
        if name == self.objective and not self.constraints:
            return self
        chosen = others.pop(name)
        return replace(
            self,
            process=replace(self.process, reward=chosen.reward),
            minimize=chosen.minimize,
            final=chosen.final,
            itemise=chosen.itemise,
            origin=self.origin and cast(Origin, _OriginOfQuantity(self.origin, name)),
            query=None,
            objective=name,
            quantities=others,
            constraints=(),
        )

    def with_constants(self, /, **constants: object) -> "Model":
        """The same spec, with these constants on top of those that it was loaded with."""
        if not self.origin:
            raise SpecError(f"{self.name} has no spec, so it has no constants to change")
        return self.origin.recompile(Overrides(constants))

    def with_criterion(self, criterion: Criterion) -> "Model":
        """For a model that has no spec to compile again."""
        if criterion == self.criterion:
            return self
        if self.process.timing:
            raise SpecError(f"the steps of {self.name} take time, so its criterion cannot be changed")
        if criterion.horizon != self.horizon and (self.is_staged or self.exists is not None or self.horizon in (0, 1)):
            raise SpecError(
                f"{self.name} was saved with rules for each of {self.horizon} stages, so its horizon is fixed"
            )
        return replace(self, criterion=criterion, final=None if criterion.horizon is None else self.final)

    def at(self, stage: int) -> "Model":
        """The rules at one stage. At the horizon itself every state is terminal, and pays its final value."""
        n = len(self.states)
        if stage == self.horizon:
            nothing = np.zeros(n + 1, np.int32)
            over = Process(np.arange(n + 1), nothing, nothing[:0], repeated(ONE, 0), self._final(), np.ones(n, bool))
            return replace(self, process=over, action=np.full(n, NO_ACTION), itemise=None, origin=None)
        if not self.is_staged:
            return self
        first, last = self.process.choice_start[[stage * n, (stage + 1) * n]].tolist()
        process = self.process.slice(stage * n, (stage + 1) * n)
        return replace(self, process=process, action=self.action[first:last], first_choice=first)

    def check_stage(self, stage: int) -> None:
        """Of a stage that a user names."""
        if self.horizon is None:
            raise SpecError("a stage needs a horizon")
        if stage not in range(self.horizon + 1):
            raise SpecError(f"there is no stage {stage}: the stages are 0..{self.horizon}")

    def _final(self) -> Column:
        if self.final is not None:
            return self.final
        first = self.process.choice_start[: len(self.states)]
        values = Joined([repeated(ZERO, 1), self.process.reward])
        return values.take(np.where(self.action[first] == NO_ACTION, first + 1, 0))

    @cached_property
    def terminal(self) -> Bools:
        return np.asarray(self.action[self.process.choice_start[:-1]] == NO_ACTION)

    def signed(self, column: Column) -> Column:
        """Maximising numbers in the user's sign, or the user's in the maximising one."""
        return -column if self.minimize else column

    def action_name(self, choice: int) -> str | None:
        code = self.action[choice]
        return None if code == NO_ACTION else self.action_names[code]

    def actions(self, state: int) -> dict[str, int]:
        """The choices of a state by name, in the order written."""
        return {name: c for c in self.process.choices(state) if (name := self.action_name(c)) is not None}

    def choice(self, state: int, action: object) -> int:
        """The choice that a user names. Spaces and quotes do not matter, unless two names differ only in them."""
        actions, name = self.actions(state), spell(action)
        alike = [c for known, c in actions.items() if squeezed(known) == squeezed(name)]
        if name in actions or len(alike) == 1:
            return actions.get(name, alike[0])
        available = f"it has {', '.join(list(actions)[:12])}" if actions else "it is terminal"
        message = f"state {self.states.describe(state)} has no action {name}"
        raise SpecError(Diagnostic(message, help=did_you_mean(name, actions) or available))

    def span(self, choice: int) -> Span | None:
        return self.origin.span(self.first_choice + choice) if self.origin else None

    def outcomes(self, choices: Ints) -> Outcomes:
        """These choices in full, in the order asked."""
        if self.itemise:
            return self.itemise(self.first_choice + choices)
        rows = self.process.select(choices)
        ending = np.flatnonzero(rows.ends)
        kept, kept_start = members(rows.outcome_start, ending)
        rest = repeated(ONE, len(ending)) + -rows.probability.take(kept).sums(kept_start)
        row = np.concatenate([owners(rows.outcome_start), ending])
        order = np.argsort(row, kind="stable")
        return Outcomes(
            offsets(np.diff(rows.outcome_start) + rows.ends),
            np.concatenate([rows.successor, np.full(len(ending), END)])[order],
            Joined([rows.probability, rest]).take(order),
            rows.reward.take(row[order]),
        )

    @cached_property
    def approximation(self) -> Diagnostic | None:
        """Why the model has no exact numbers, or None if it has."""
        process = self.process
        if self.irrational or not isinstance(process.stored.probability, Floating):
            return self.irrational
        first = 0
        while first < process.n_choices:  # in growing blocks, since measured data fails at once
            choices = np.arange(first, min(2 * first + 16, process.n_choices))
            outcomes, start = members(process.outcome_start, choices)
            missed = (group_sums(process.probability.exact_at(outcomes), start) != 1) & ~process.ends[choices]
            if missed.any():
                choice = int(choices[missed.argmax()])
                case = f"in state {self.states.describe(process.state_of[choice])}, action {self.action_name(choice)}"
                return Diagnostic("read as fractions, the probabilities do not sum to exactly 1", case=case)
            first += len(choices)
        return None


def squeezed(name: str) -> str:
    return "".join(name.replace('"', "").replace("'", "").split())
