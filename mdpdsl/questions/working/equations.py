"""The Bellman equations of a small model, and its linear program with the dual (Puterman, 6.9, 8.8 and 9.3)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias, Unpack

import numpy as np

from mdpdsl.core.arrays import Ints, members
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import Feature, Model
from mdpdsl.core.numbers import ONE, ZERO, Rational
from mdpdsl.core.result import Result
from mdpdsl.formats.loading import Loading
from mdpdsl.numerics.graphs.components import end_components
from mdpdsl.questions.arguments import ModelLike, as_model, rules_at
from mdpdsl.questions.policies import resolve_policy
from mdpdsl.solving.task import Task

MOST_TERMS = 20_000


class EquationRow(NamedTuple):
    """One action in one state, or a policy's mixture there. The reward is in the user's sign."""

    stage: int | None
    state: int
    action: str | None
    reward: Rational
    chances: dict[int, Rational]  # of each next state; times the step's own discount, where it has one
    duration: Rational

    @property
    def measure(self) -> "Unknown":
        return Unknown("x", self.stage, self.state, self.action)


class Unknown(NamedTuple):
    """V, the gain g or the bias h; or x or y, of the dual; or the price of a constraint."""

    name: str
    stage: int | None = None
    state: int | None = None
    action: str | None = None
    constraint: int | None = None


Terms: TypeAlias = dict[Unknown, Rational]


class LinearProgram(NamedTuple):
    """The objective, and each constraint as terms and a right side, by the other program's unknown for it."""

    objective: Terms
    constraints: dict[Unknown, tuple[Terms, Rational]]

    @property
    def dual(self) -> "LinearProgram":
        columns: dict[Unknown, Terms] = defaultdict(dict, {unknown: {} for unknown in self.objective})
        for multiplier, (terms, _) in self.constraints.items():
            for unknown, coefficient in terms.items():
                columns[unknown][multiplier] = coefficient
        objective = {multiplier: right for multiplier, (_, right) in self.constraints.items()}
        return LinearProgram(
            objective, {name: (terms, self.objective.get(name, ZERO)) for name, terms in columns.items()}
        )


@dataclass(frozen=True, eq=False, repr=False)
class BellmanEquations(Result):
    view = "equations"

    task: Task
    states: Ints
    stages: Sequence[int | None] = (None,)
    every_stage: bool = False  # the first stage stands for all before the horizon
    as_program: bool = False

    @property
    def model(self) -> Model:
        return self.task.model

    @property
    def discount(self) -> Rational:
        return self.task.problem().discount

    @property
    def size(self) -> int:
        """About how many terms there are to write."""
        processes = (self.task.problem(stage or 0).process for stage in self.stages)
        return sum(int(np.diff(p.outcome_start[p.choice_start] + p.choice_start)[self.states].sum()) for p in processes)

    @cached_property
    def rows(self) -> list[EquationRow]:
        return [row for stage in self.stages for row in self._rows(stage)]

    @cached_property
    def has_one_gain(self) -> bool:
        process = self.task.problem().process
        return not process.ends.any() and len(end_components(process)) == 1

    @cached_property
    def may_never_end(self) -> bool:
        """Whether it is a total reward whose equations may have other solutions too."""
        model = self.task.model
        is_total = model.discount == 1 and model.horizon is None and not model.criterion.average
        return is_total and len(end_components(self.task.problem().process)) > 0

    def gain(self, state: int) -> Unknown:
        return Unknown("g") if self.has_one_gain else Unknown("g", None, state)

    @cached_property
    def program(self) -> LinearProgram:
        """The primal, without prices. The first stage's states weigh alike, or under constraints as in the start."""
        model = self.task.model
        constraints: dict[Unknown, tuple[Terms, Rational]] = {}
        for row in self.rows:
            x = row.measure
            if not model.criterion.average:
                constraints[x] = _excess("V", row, self.discount), row.reward
                continue
            constraints[x] = {self.gain(row.state): row.duration} | _excess("h", row, ONE), row.reward
            if not self.has_one_gain:
                constraints[x._replace(name="y")] = _excess("g", row, ONE), ZERO
        first = dict.fromkeys(row.state for row in self.rows if not row.stage)
        weights = dict.fromkeys(first, ONE / len(first))
        if model.constraints and model.start:
            weights = dict(zip(model.start.states.tolist(), model.start.probability.exact, strict=True))
        objective: Terms = defaultdict(Rational)
        for state, weight in weights.items():
            objective[self.gain(state) if model.criterion.average else Unknown("V", self.stages[0], state)] += weight
        return LinearProgram(objective, constraints)

    @cached_property
    def totals(self) -> list[Terms]:
        """Of each constraint's quantity, in the occupation measures."""
        tasks = (Task(self.model.of(each.quantity), self.task.policy) for each in self.model.constraints)
        return [{row.measure: row.reward for row in replace(self, task=task).rows} for task in tasks]

    @cached_property
    def priced_program(self) -> LinearProgram:
        """The primal, in which each unit of a bounded quantity is charged its price (Altman, 1999)."""
        objective, rows = dict(self.program.objective), dict(self.program.constraints)
        for k, (constraint, total) in enumerate(zip(self.model.constraints, self.totals, strict=True)):
            price, sign = Unknown("price", constraint=k), 1 if constraint.is_upper != self.model.minimize else -1
            objective[price] = sign * constraint.bound
            rows |= {x: (rows[x][0] | {price: sign * amount}, rows[x][1]) for x, amount in total.items()}
        return LinearProgram(objective, rows)

    def _rows(self, stage: int | None) -> Iterator[EquationRow]:
        whole, process = self.task.model, self.task.problem(stage or 0).process
        model = whole.at(stage or 0)
        states = self.states if whole.exists is None else self.states[whole.exists[stage, self.states]]
        choices, _ = members(process.choice_start, states)
        for choice, reward in zip(choices.tolist(), model.signed(process.reward).exact_at(choices), strict=True):
            outcomes = slice(process.outcome_start[choice], process.outcome_start[choice + 1])
            chances: dict[int, Rational] = {}
            for state, p in zip(
                process.successor[outcomes].tolist(), process.probability.exact_at(outcomes), strict=True
            ):
                chances[state] = chances.get(state, ZERO) + p
            action = None if self.task.policy else model.action_name(choice)
            duration = process.timing.duration.exact_at(np.array([choice]))[0] if process.timing else ONE
            state = int(process.state_of[choice])
            yield EquationRow(stage, state, action, reward, dict(sorted(chances.items())), duration)


def equations(
    mdp: ModelLike,
    policy: object = None,
    *,
    lp: bool = False,
    state: object = None,
    stage: int | None = None,
    decimals: int | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> BellmanEquations:
    """The optimality equations, or those of a policy; or with `lp`, the linear program and its dual."""
    model = as_model(mdp, "equations", *Feature, **loading)
    if policy is None and not lp:
        advice = "--lp prints the linear program, and --policy P the equations of a policy"
        model.refuse_features("an optimality equation", set(Feature) - {Feature.CONSTRAINTS}, advice)
    index = None if state is None else model.states.index(state)
    rules_at(model, stage, None if stage is None else index)
    if lp and (state is not None or stage is not None):
        raise SpecError("the linear program is for the whole model, not for one state or stage")
    task = Task(model, None if policy is None else resolve_policy(model, policy))
    varies = model.is_staged or model.exists is not None or (task.policy is not None and len(task.policy.rules) > 1)
    every_stage = bool(model.horizon) and stage is None and not varies and not lp
    stages: Sequence[int | None] = [stage]
    if model.horizon is not None and stage is None:
        stages = [0, model.horizon] if every_stage else range(model.horizon + 1)
    states = np.arange(len(model.states)) if index is None else np.array([index])
    found = BellmanEquations(task, states, stages, every_stage, lp)
    if len(stages) * len(states) > MOST_TERMS or found.size > MOST_TERMS:
        advice = "convert writes the whole model" if lp else "--state S, or --stage T, shows a part of them"
        raise SpecError(
            Diagnostic(f"the equations have more than {MOST_TERMS:,} terms, too many to print", help=advice)
        )
    return found.presented(decimals=decimals, title=title)


def _excess(name: str, row: EquationRow, discount: Rational) -> Terms:
    """A state's unknown, less the discounted mean of those that follow."""
    terms = {Unknown(name, row.stage, row.state): ONE}
    for state, chance in row.chances.items():
        following = Unknown(name, None if row.stage is None else row.stage + 1, state)
        terms[following] = terms.get(following, ZERO) - discount * chance
    return terms
