"""The dual of the linear program: how often does an optimal policy take each action in each state?

A vertex of the dual is a policy. Its measures are recomputed exactly or with a proven error, and are accepted only if
they satisfy the flow constraints and earn the proven V*, which by duality makes them optimal (Puterman, 6.9).
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Unpack

import numpy as np

from mdpdsl.backends.highs import solve_program
from mdpdsl.backends.job import Job
from mdpdsl.core.arrays import Bools, Floats, owners
from mdpdsl.core.columns import Column, Extended, Floating, Joined, as_number, repeated
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import Feature, Model
from mdpdsl.core.numbers import ONE
from mdpdsl.core.policy import Policy, Rule
from mdpdsl.core.result import Result
from mdpdsl.formats.loading import Loading
from mdpdsl.numerics.chains.flows import Flow, Settling, indicator, total
from mdpdsl.numerics.graphs.search import search_backward
from mdpdsl.numerics.problem import GaveUp
from mdpdsl.numerics.rounding import magnitude
from mdpdsl.questions.arguments import ModelLike, as_model
from mdpdsl.questions.working.backups import ending_policy, solve_closely, staged_visits
from mdpdsl.questions.working.markov_chain import initial_weights
from mdpdsl.solving.solution import Solution, UserNumber
from mdpdsl.solving.start import starting_at
from mdpdsl.solving.task import Task

_MOST_FOR_HIGHS = 20_000  # entries; on a larger model HiGHS is too slow to solve it from scratch
_ADVICE = "use a discount below 1, a horizon, or average"


@dataclass(frozen=True, eq=False)
class Layer:
    """One stage. A state shares its measure among several choices only under constraints."""

    model: Model
    rule: Rule
    measure: Column  # for each state
    visited: Bools

    @cached_property
    def played(self) -> Column:
        """The measure of each of the rule's choices."""
        return self.measure if self.rule.is_pure else self.measure.take(owners(self.rule.start)) * self.rule.weight


@dataclass(frozen=True, eq=False, repr=False)
class Occupancy(Result):
    """Expected discounted numbers of uses; under `average`, uses for each unit of time in the long run."""

    view = "occupancy"

    model: Model
    is_exact: bool
    layers: Sequence[Layer]
    earned: Column  # one number: the dual's objective, in the user's sign
    state: int | None  # where episodes begin, if not by `start` or uniformly
    by_highs: bool  # whether the vertex is the one that HiGHS found

    @property
    def objective(self) -> UserNumber:
        return as_number(self.earned, 0, self.is_exact)

    @property
    def values(self) -> Floats:
        """For each choice of the model, state by state in the order written; with a horizon, stage after stage."""
        sizes = [layer.model.process.n_choices for layer in self.layers]
        pairs = zip(self.layers, sizes, strict=True)
        return np.concatenate([np.bincount(layer.rule.choice, layer.played.floats, size) for layer, size in pairs])

    @property
    def policy(self) -> Policy:
        """For `evaluate` and `simulate`. It need not be optimal from a state that it never visits."""
        return Policy("dual", [layer.rule for layer in self.layers[: self.model.horizon or 1]])

    def measure(self, state: object, action: object = None, stage: int = 0) -> UserNumber:
        """Of a state, or of one action in it: a `sympy.Rational` if exact, otherwise a float."""
        layer, index = self._locate(state, stage)
        if action is None:
            return as_number(layer.measure, index, self.is_exact)
        items = np.flatnonzero(layer.rule.choice == layer.model.choice(index, action))
        return as_number(total(layer.played.take(items)), 0, self.is_exact)

    def action(self, state: object, stage: int = 0) -> str | None:
        """The one with a positive measure; None in a state that is terminal, never visited or plays several."""
        layer, index = self._locate(state, stage)
        first, end = layer.rule.start[index : index + 2]
        return layer.model.action_name(layer.rule.choice[first]) if layer.visited[index] and end == first + 1 else None

    def _locate(self, state: object, stage: int) -> tuple[Layer, int]:
        if stage not in range(len(self.layers)):
            raise SpecError(f"there is no stage {stage}")
        return self.layers[stage], self.model.states.index(state)


def occupancy(
    mdp: ModelLike,
    state: object = None,
    *,
    decimals: int | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> Occupancy:
    """Optimal occupation measures, for episodes that begin in `state`, or else by `start`, or else uniformly."""
    model = as_model(mdp, "occupancy", *Feature, **loading)
    index, n = None if state is None else model.states.index(state), len(model.states)
    weights = initial_weights(model, index) or repeated(ONE / n, n)
    solution = solve_closely(starting_at(model, state) if model.constraints else model)
    failure = "the occupation measures could not be verified in floating point"
    with np.errstate(all="ignore"):
        target = _weighted_value(solution, weights)
        for policy, by_highs in _vertices(solution):
            try:
                layers = _layers(Task(model, policy), weights, solution.is_exact)
            except GaveUp as reason:
                failure = str(reason)
                continue
            earnings = [total(x.played * x.model.process.reward.take(x.rule.choice)) for x in layers]
            earned = model.signed(total(Joined(earnings)))
            if _vanishes(earned + -target, solution.is_exact):
                return Occupancy(model, solution.is_exact, layers, earned, index, by_highs).presented(
                    decimals=decimals, title=title
                )
    raise SpecError(Diagnostic(failure, help=_ADVICE if model.discount == 1 and not model.criterion.average else None))


def _weighted_value(solution: Solution, weights: Column) -> Column:
    """What an optimal policy earns, which in floats is within twice the bound of the values."""
    value, model = solution.at().value, solution.model
    if isinstance(value, Extended):
        if len(infinite := np.flatnonzero((value.infinite != 0) & (weights.signs > 0))):
            where = f"V* is {value.infinite[infinite[0]]} in state {model.states.describe(infinite[0])}"
            raise SpecError(Diagnostic(f"there is no finite occupation measure: {where}", help=_ADVICE))
        value = value.finite
    if not solution.is_exact:
        value = Floating(value.floats, np.full(len(value), 2 * solution.error_bound))
    return total(value * weights)


def _vertices(solution: Solution) -> Iterator[tuple[Policy, bool]]:
    """HiGHS's, which its tolerances may leave short of optimal; then that of the proven policy."""
    model, process, proven = solution.model, solution.model.process, solution.policy
    if model.horizon is None and not model.criterion.average and not model.constraints:
        if process.size <= _MOST_FOR_HIGHS:
            reward = process.reward.floats / (magnitude(process.reward.floats) or 1)
            with suppress(GaveUp):  # weights in every state give a vertex that is optimal for any weights
                optimum = solve_program(Task(model).problem(), reward, np.ones(process.n_states), Job(budget=10))
                yield Policy("dual", [Rule.pure(optimum.policy)]), True
        if model.discount == 1:
            proven = Policy("optimal", [Rule.pure(ending_policy(process, proven.at(0).choice, solution.at().optimal))])
    yield proven, False


def _layers(task: Task, weights: Column, is_exact: bool) -> list[Layer]:
    model = task.model
    if model.horizon is not None:
        rules = ((task.rule(stage) or Rule.pure(np.arange(len(weights)))) for stage in range(model.horizon + 1))
        stages = enumerate(
            zip(rules, staged_visits(task, weights, model.horizon, is_exact, discounted=True), strict=True)
        )
        return [Layer(model.at(stage), rule, x, x.signs > 0) for stage, (rule, x) in stages]
    assert task.policy is not None
    chain = task.problem().process
    flow = Flow(chain, is_exact, task.problem().discount)
    visited = flow.reached_from(weights.signs > 0)
    if model.criterion.average:
        settling = Settling(chain, is_exact)
        measure, visited = settling.long_run(settling.transient.visits(weights)), visited & settling.recurrent
        weights = repeated(0 * ONE, len(weights))
    else:
        if model.discount == 1 and len(stuck := np.flatnonzero(visited & ~search_backward(chain, to_end=True).reached)):
            where = f"from state {model.states.describe(stuck[0])} the optimal policy never ends"
            raise GaveUp(f"there is no finite occupation measure: {where}")
        measure = flow.stopped_at(~visited).visits(weights)
    measure = flow.settled(measure * indicator(visited))
    if not _vanishes(weights + flow.transposed.times(measure) + -measure, is_exact):
        raise GaveUp("the flow constraints could not be verified in floating point")
    return [Layer(model, task.policy.at(0), measure, visited)]


def _vanishes(column: Column, is_exact: bool) -> bool:
    if is_exact:
        return bool((column.exact == 0).all())
    return bool(np.isfinite(column.error()).all() and (np.abs(column.floats) <= column.error()).all())
