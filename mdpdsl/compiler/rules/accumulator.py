"""The rewards and the endings of some choices, gathered while their paths are followed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from mdpdsl.compiler.evaluation.expressions import numeric, rows_where
from mdpdsl.compiler.evaluation.scope import Scope
from mdpdsl.compiler.findings import describe_state
from mdpdsl.compiler.rules.clock import Clock
from mdpdsl.compiler.rules.paths import ASSIGNED, TALLY, Paths
from mdpdsl.compiler.states.space import NOWHERE, Space, slots_of
from mdpdsl.compiler.values import amounts, operators, scattering
from mdpdsl.compiler.values.amounts import Amount
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.grouping import Groups, Key, grouped
from mdpdsl.compiler.values.scalars import UNSET, Scalar, Sentinel, TableValue, describe, show
from mdpdsl.compiler.values.vectors import Value, Vector, item, single, take
from mdpdsl.core.arrays import Array, Bools, Ints
from mdpdsl.core.model import VALUE
from mdpdsl.core.process import END
from mdpdsl.language.syntax import Place, Reward, free_names


class Purpose(Enum):
    SUCCESSORS = auto()  # for the search of `reachable`
    EXPECTATION = auto()
    ITEMS = auto()  # each outcome with its own reward
    BLAME = auto()  # one choice again, keeping its draws for the message


# The names of amounts, beside those of the quantities.
PROBABILITY, DURATION, DISCOUNTED = "#probability", "#duration", "#discounted"
EARNED, DISCOUNT, FLOW = "#reward", "#discount", "#flow "  # in ITEMS, as are the parts of each leg


def leg_name(part: str, leg: int) -> str:
    return f"#leg {leg} {part}"


@dataclass(frozen=True, eq=False)
class ChoiceOutcomes:
    """The outcomes of some choices, each one's together. An amount that is missing is 0.

    In ITEMS all amounts are by outcome, and speak of the one quantity that is itemised.
    """

    choice: Ints
    successor: Array
    ends: Bools
    by_choice: dict[str, Amount]
    by_outcome: dict[str, Amount]
    like: Ints | None = None  # for each choice, the one whose outcomes it shares, and for which alone they are listed

    @cached_property
    def sizes(self) -> Ints:
        """How many outcomes each choice has."""
        listed = np.bincount(self.choice, minlength=len(self.ends))
        return listed if self.like is None else listed.take(self.like)

    def rows(self) -> tuple[Ints, Ints, Ints]:
        """The size of each listed row, a choice that has it, and the row of each choice."""
        if self.like is None:
            every = np.arange(len(self.ends))
            return self.sizes, every, every
        first = np.flatnonzero(np.diff(self.choice, prepend=-1))
        member, row = self.choice[first], np.full(len(self.ends), len(first))  # a last row is for those with no outcome
        row[member] = np.arange(len(first))
        return np.diff(first, append=[len(self.choice)] * 2), np.append(member, 0), row.take(self.like)


@dataclass(frozen=True)
class RuleContext:
    """What every rule needs in order to finish its paths."""

    space: Space
    rewards: Sequence[Reward]  # those of the top level
    locate: Callable[[Array], Array]  # from keys to states
    n_states: int
    purpose: Purpose
    clock: Clock | None = None
    itemised: str = VALUE
    defers: bool = False  # long fractions become floats: see `amounts.deferred`


class Accumulator:
    def __init__(self, choices: Scope, context: RuleContext, at: Place) -> None:
        self.choices, self.context, self.at, self.clock = choices, context, at, context.clock
        self.is_itemising = context.purpose is Purpose.ITEMS
        self.expected: dict[str, Amount] = {}
        self.ends = np.zeros(choices.size, bool)
        self.stops = self.legs = 0
        self.stopped: list[Paths] = []

    def start(self) -> Paths:
        return Paths(self.choices, np.arange(self.choices.size), 1, {}, is_whole=True)

    def pay(self, reward: Reward, paths: Paths, is_sealed: bool = False) -> None:
        """A sealed reward is one of the top level, which sees no locals or arguments."""
        purpose, quantity = self.context.purpose, reward.quantity.name if reward.quantity else VALUE
        if purpose is Purpose.SUCCESSORS or (self.is_itemising and quantity != self.context.itemised):
            return
        discount = self.clock.discount_so_far(paths) if self.clock else 1
        is_certain = paths.is_whole and paths.names.keys().isdisjoint(free_names(reward.value, reward.guard))
        if is_certain and purpose is Purpose.EXPECTATION and not (reward.is_per_time or isinstance(discount, Vector)):
            paths = self.start()  # once for each choice, then, and not for each path
        primed = {name: value for name, value in paths.names.items() if name[-1] == "'"}
        scope = paths.scope.binding(primed, is_sealed=True) if is_sealed else paths.scope
        if not len(rows := rows_where(reward.guard, scope)):
            return
        amount = numeric(reward.value, scope.only(rows))
        amount = operators.subtract(0, amount) if reward.is_cost else amount
        if reward.is_per_time:  # paid when the length of the step is known
            paths.add(FLOW + quantity, amount, rows)
            return
        if self.is_itemising and self.clock:
            paths.add(leg_name("paid", self.legs), amount, rows)
        amount = operators.multiply(amount, take(discount, rows)) if self.clock else amount
        self._earn(quantity, amount, paths, rows, reward.at)

    def wait(self, paths: Paths, duration: Value) -> None:
        if self.clock:
            self.clock.wait(paths, duration)
            self._end_leg(paths, "fixed", duration)

    def race(self, paths: Paths, rate: Value) -> None:
        if self.clock:
            self.clock.race(paths, rate)
            self._end_leg(paths, "random", operators.divide(1, rate))

    def stop(self, paths: Paths) -> None:
        self._end_step(paths)
        self.ends[paths.choice], self.stops = True, self.stops + 1
        if self.is_itemising:
            self.stopped.append(paths)

    def finish(self, paths: Paths | None) -> ChoiceOutcomes:
        """Merge the paths that end alike."""
        parts, successors = self.stopped, [np.full(len(part), END) for part in self.stopped]
        if paths:
            parts, successors = [*parts, paths], [*successors, self._successors(paths)]
            self._end_step(paths)
        if not parts:
            return ChoiceOutcomes(np.zeros(0, np.intp), np.zeros(0, np.intp), self.ends, self.expected, {})
        sizes = [len(part) for part in parts]
        choice, successor = _end_to_end([part.choice for part in parts]), _end_to_end(successors)
        if self.context.purpose is Purpose.SUCCESSORS:
            return ChoiceOutcomes(choice, successor, self.ends, {}, {})
        weights = {PROBABILITY: amounts.joined([part.weight for part in parts], sizes)}
        if paths and self.clock and self.clock.discounts and not self.is_itemising:
            weights[DISCOUNTED] = amounts.times(paths.weight, self.clock.discount_so_far(paths), len(paths))
        tallies = dict.fromkeys(name for part in parts for name in part.names if self.is_itemising and name[0] == TALLY)
        items = {name: scattering.joined([part.value(name) for part in parts], sizes) for name in tallies}
        order = np.where(successor == END, self.context.n_states, successor) if self.is_itemising else successor
        keys = [Key(choice, self.choices.size), Key(order, self.context.n_states + 1)]
        groups, member = grouped(*keys, *(amount.key() for amount in items.values() if isinstance(amount, Vector)))
        if member is groups:  # distinct and in order already
            return ChoiceOutcomes(choice, successor, self.ends, self.expected, {**items, **weights})
        are_distinct = len(member) == len(choice)
        by_outcome: dict[str, Amount] = {name: take(amount, member) for name, amount in items.items()} | {
            name: amounts.take(weight, member) if are_distinct else amounts.sums(weight, groups, len(member))
            for name, weight in weights.items()
        }
        return ChoiceOutcomes(choice[member], successor[member], self.ends, self.expected, by_outcome)

    def shared(self, outcomes: ChoiceOutcomes, groups: Groups) -> ChoiceOutcomes:
        """Finish, given the outcomes of one member of each group of choices."""
        group, listed = groups
        for name, amount in outcomes.by_choice.items():
            self._add(name, amounts.take(amount, group))
        return ChoiceOutcomes(
            listed.take(outcomes.choice),
            outcomes.successor,
            outcomes.ends.take(group),
            self.expected,
            outcomes.by_outcome,
            listed.take(group),
        )

    def _earn(self, name: str, amount: Value, paths: Paths, rows: Ints, at: Place) -> None:
        if self.is_itemising:
            paths.add(DURATION if name == DURATION else EARNED, amount, rows)
            return
        try:
            self._add(name, paths.expected(amounts.deferred(amount) if self.context.defers else amount, rows))
        except EvaluationError as error:
            error.rows = None
            raise error.within(at, self.choices) from None

    def _add(self, name: str, expected: Amount) -> None:
        self.expected[name] = amounts.plus(self.expected.get(name, 0), expected, self.choices.size)
        amounts.expect_finite(self.expected[name])

    def _end_leg(self, paths: Paths, kind: str, time: Value) -> None:
        """Legs are numbered as the statements are run, so they come in order on every path."""
        if self.is_itemising:
            paths.add(leg_name(kind, self.legs), time)
            self.legs += 1

    def _end_step(self, paths: Paths) -> None:
        for reward in self.context.rewards:
            self.pay(reward, paths, is_sealed=True)
        if not self.clock:
            return
        self.wait(paths, self.clock.unit_left(paths))
        rows = np.arange(len(paths))
        self._earn(DURATION, self.clock.elapsed(paths), paths, rows, self.at)
        for name in [name for name in paths.names if name.startswith(FLOW)]:
            worth = operators.multiply(paths.names[name], self.clock.annuity(paths))
            self._earn(name.removeprefix(FLOW), worth, paths, rows, self.at)
        if self.is_itemising:
            paths.names[DISCOUNT] = self.clock.discount_so_far(paths)

    def _successors(self, paths: Paths) -> Array:
        space = self.context.space
        values = [paths.value(name + "'") for name in space.domains]
        try:
            keys = space.find(values, len(paths))
        except EvaluationError as error:
            raise error.within(self._blamed(paths, error.rows, ""), paths.scope) from None
        states = self.context.locate(keys)
        if states.min() < 0:
            rows = np.flatnonzero((keys == NOWHERE) if keys.min() < 0 else states < 0)
            raise self._stray(paths, rows, [item(value, int(rows[0])) for value in values])
        return states

    def _stray(self, paths: Paths, rows: Ints, values: Sequence[Scalar]) -> EvaluationError:
        """Why the next state in the first of these rows is not a state."""
        space = self.context.space
        for variable, value in zip(space.variables, values, strict=True):
            domain, name = space.domains[variable.name], variable.name + "'"
            for k, slot in enumerate(map(single, slots_of(variable, value))):
                if domain.position(slot) != NOWHERE:
                    continue
                label = name if variable.length is None else f"{name}[{k}]"
                message, help = f"{label} would be {show(slot)}, outside {domain}", _range_help(domain.values, slot)
                if slot is UNSET:
                    message, help = f"{name} must be a list of {variable.length}, not {describe(value)}", None
                return EvaluationError(message, help, rows).within(self._blamed(paths, rows, name, label), paths.scope)
        state = describe_state(dict(zip(space.domains, values, strict=True)))
        error = EvaluationError(f"the next state would be {state}, which is excluded", rows=rows)
        return error.within(self._blamed(paths, rows, ""), paths.scope)

    def _blamed(self, paths: Paths, rows: Ints | None, *targets: str) -> Place:
        """The last assignment to one of these targets on a path. An empty target stands for them all."""
        names = [name for name in paths.names if name[0] == ASSIGNED and (name[1:] in targets or "" in targets)]
        places = [item(paths.names[name], 0 if rows is None else int(rows[0])) for name in names]
        return max(
            (mark.at for mark in places if type(mark) is Sentinel and mark.at), key=lambda at: at.start, default=self.at
        )


def _range_help(domain: Sequence[Scalar], value: Scalar) -> str | None:
    if type(value) is TableValue:
        return "draw from a distribution with ~, not ="
    if type(domain) is not range or type(value) is not int:
        return None
    bounded = f"min(..., {domain[-1]})" if value > domain[-1] else f"max(..., {domain[0]})"
    return f"a next state is never clamped: rule this case out, or write {bounded}"


def _end_to_end(arrays: Sequence[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
