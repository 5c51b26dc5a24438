"""From the exact solution at one point to formulas for that policy's values, and the conditions that keep them true.

A policy stays optimal while no action has a better Q. At discount 1 that is not enough: a cycle that costs nothing
must be worth no more than leaving it, and each cycle behind an infinite value must keep the sign of its mean.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mdpdsl.algorithms.multichain_policy_iteration import Series
from mdpdsl.algorithms.policy_iteration import policy_iteration
from mdpdsl.core.arrays import Array, Bools, Ints, group_sums, objects, owners
from mdpdsl.core.columns import Derived, Exact
from mdpdsl.core.numbers import ONE
from mdpdsl.core.policy import Rule
from mdpdsl.core.process import Process
from mdpdsl.numerics.bellman import action_values, expected, first_marked
from mdpdsl.numerics.chains.long_run import LongRun, cut_at
from mdpdsl.numerics.graphs.components import OUTSIDE, end_components
from mdpdsl.numerics.linear.elimination import eliminate
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.symbolic.rational_functions import Point, RationalFunction
from mdpdsl.numerics.symbolic.resolvent import discounted_values
from mdpdsl.questions.formulas.conditions import SignCondition
from mdpdsl.questions.formulas.family import Family, mapped_process
from mdpdsl.reductions.average.bias import best_bias
from mdpdsl.solving.task import Task

_MOST_FOR_A_DENSE_MATRIX = 400


@dataclass(frozen=True, eq=False)
class Stage:
    """In the maximising sign. An entry is a `RationalFunction`, or a float where it is infinite."""

    value: Array
    choice: Ints
    tied: Bools  # the choices that are as good as the one played, whatever the symbols are
    following: Array  # what Q looks ahead to
    bias: Array | None = None


class Derivation:
    """The point is strictly inside the family's domain. A given policy is treated as the only one of its chain."""

    def __init__(self, family: Family, point: Point) -> None:
        self.family, self.point, self.field = family, point, family.field
        self.solution, self._task = family.solve(point), Task(family.folded, family.policy)
        self.conditions: dict[SignCondition, None] = {}
        if family.model.horizon is not None:
            self.stages = self._horizon(family.model.horizon)
        elif family.model.criterion.average:
            self.stages = [self._average(_uniformised(self._task.problem().process), self._played(0))]
        else:
            self.stages = [self._total() if family.follows_the_graph else self._discounted()]

    def q(self, stage: int) -> Array:
        model, derived = self.family.folded.at(stage), self.stages[stage]
        q = self._look_ahead(Problem(model.process, model.discount), derived.following)
        if derived.bias is None:
            return q
        gain, timing = derived.value[model.process.state_of], model.process.timing
        return np.asarray(q - (gain * timing.duration.exact if timing else gain))

    def rule(self, stage: int) -> Rule:
        return self._task.rule(stage) or Rule.pure(self.stages[stage].choice)

    def _discounted(self) -> Stage:
        problem, choice = self._task.problem(), self._played(0)
        scaled, scale = self._scaled_values(problem.under(choice))
        q = action_values(problem, scaled, problem.process.reward.exact * scale)
        margin, value = scaled[problem.process.state_of] - q, scaled / scale
        self._require(margin, ">=")
        return Stage(value, choice, margin == 0, value)

    def _scaled_values(self, chain: Problem) -> tuple[Array, RationalFunction]:
        """The values times a factor that is positive in the domain. With one symbol it clears their denominators."""
        process, convert = chain.process, self.field.convert
        numbers = mapped_process(process, lambda number: convert(number).constant)
        is_plain = None not in [*numbers.probability.exact, *numbers.reward.exact]
        is_discount = self.field.symbols == (convert(chain.discount).as_expr(),)
        if is_plain and is_discount and process.n_states <= _MOST_FOR_A_DENSE_MATRIX:
            return discounted_values(numbers, self.field)
        value = eliminate(chain, process.reward.exact, convert)
        scale = self.field.common_denominator(value) if len(self.point) == 1 else self.field.one
        scale *= 1 if scale(self.point) > 0 else -1
        return value * scale, scale

    def _horizon(self, horizon: int) -> list[Stage]:
        stages, following = [], np.full(len(self.family.model.states), self.field.zero, object)
        for stage in range(horizon, -1, -1):
            problem, choice = self._task.problem(stage), self._played(stage)
            q = self._formulas(action_values(problem, following))
            margin = q[choice][problem.process.state_of] - q
            self._require(margin, ">=")
            stages.append(Stage(q[choice], choice, margin == 0, following))
            following = q[choice]
        return stages[::-1]

    def _total(self) -> Stage:
        problem, choice = self._task.problem(), self._played(0)
        process, chain = problem.process, problem.process.select(choice)
        at_point = self.family.model.signed(self.solution.at().value).exact
        infinite = np.array([number if isinstance(number, float) else 0.0 for number in at_point])
        circles, is_finite = end_components(chain).of_state != OUTSIDE, infinite == 0
        self._require(chain.reward.exact[circles & is_finite], "==")
        reward = np.where(circles | ~is_finite, 0, chain.reward.exact)
        value = eliminate(Problem(cut_at(chain, circles | ~is_finite), ONE), reward, self.field.convert)
        value = np.where(is_finite, value, infinite.astype(object))
        self._keep_infinite(process, chain, infinite)

        q = self._look_ahead(problem, value)
        compared = is_finite[process.state_of] & np.array([not isinstance(each, float) for each in q])
        margin = np.full(process.n_choices, self.field.one, object)
        margin[compared] = value[process.state_of[compared]] - q[compared]
        for free in margin == 0, compared & (process.reward.exact == 0):
            self._require(value[end_components(process, free).states], ">=")
        # A tie on a cycle may let it break even, and circling may then be better than both.
        on_cycle = end_components(process, compared).inner & (self._at_point(margin) != 0)
        self._require(margin[on_cycle], ">")
        self._require(margin[~on_cycle], ">=")
        return Stage(value, choice, (margin == 0) | ~is_finite[process.state_of], value)

    def _keep_infinite(self, process: Process, chain: Process, infinite: Array) -> None:
        gaining = end_components(chain, infinite > 0)
        if len(gaining):
            self._require(self._long_run(gaining.inside).means(gaining.inside.reward.exact), ">")
        losing = end_components(process, (infinite < 0)[process.state_of])
        if len(losing):
            numbers = mapped_process(losing.inside, lambda formula: self.field.convert(formula)(self.point))
            choice = best_bias(numbers, numbers.choice_start[:-1].astype(np.int64)).policy
            self._require(-self._average(losing.inside, choice).value, ">")

    def _average(self, process: Process, choice: Ints) -> Stage:
        """The margin by which a choice is worse must keep its sign."""

        def evaluate(policy: Ints) -> tuple[Stage, Array]:
            return self._margins(process, policy, Series(self._long_run(process.select(policy))))

        def improve(policy: Ints, found: tuple[Stage, Array]) -> Ints:
            better = self._at_point(found[1]) < 0
            better[policy] = ~np.logical_or.reduceat(better, process.choice_start[:-1])
            return first_marked(process, better)

        *_, last = policy_iteration(choice, evaluate, improve)
        stage, margin = last.values
        self._require(margin, ">=")
        return stage

    def _margins(self, process: Process, policy: Ints, series: Series) -> tuple[Stage, Array]:
        """Each choice's margin is in the first term of the series on which it does not tie."""
        problem, state = Problem(process, ONE), process.state_of
        gain, bias = self._formulas(series.gain), self._formulas(series.bias)
        margin = gain[state] - expected(problem, gain)
        margin = np.where(margin == 0, (gain + bias)[state] - action_values(problem, bias), margin)
        tied = margin == 0
        if tied.sum() > len(policy):
            margin = np.where(tied, (bias + series.third)[state] - expected(problem, series.third), margin)
        return Stage(gain, policy, tied, bias, bias), margin

    def _long_run(self, chain: Process) -> LongRun:
        # Floats serve only to pick one state of each recurrent class, and in exact arithmetic any state will do.
        size = len(chain.probability)
        probability = Derived(size, lambda: np.zeros(size), chain.probability.exact_at)
        return LongRun(replace(chain, probability=probability), partial(eliminate, convert=self.field.convert))

    def _look_ahead(self, problem: Problem, value: Array) -> Array:
        infinite = np.array([each if isinstance(each, float) else 0.0 for each in value])
        q = self._formulas(action_values(problem, np.where(infinite == 0, value, 0)))
        with np.errstate(invalid="ignore"):
            reached = group_sums(infinite[problem.process.successor], problem.process.outcome_start)
        return np.where(reached == 0, q, reached.astype(object))

    def _played(self, stage: int) -> Ints:
        rule = self.solution.at(stage).rule
        return np.arange(len(self.family.model.states)) if self.family.policy or rule is None else rule.choice

    def _require(self, formulas: Array, relation: str) -> None:
        varying = (formula for formula in self._formulas(formulas) if formula.constant is None)
        self.conditions |= dict.fromkeys(SignCondition(formula, relation) for formula in varying)

    def _formulas(self, numbers: Array) -> Array:
        return objects(map(self.field.convert, numbers))

    def _at_point(self, formulas: Array) -> Array:
        return objects(formula(self.point) for formula in self._formulas(formulas))


def _uniformised(process: Process) -> Process:
    """Steps of one unit, with the same gain and bias. As algebra it holds even if the chance to stay is negative."""
    if process.timing is None:
        return process
    rate, choice = 1 / process.timing.duration.exact, owners(process.outcome_start)
    order = np.argsort(np.concatenate([choice, np.arange(process.n_choices)]), kind="stable")
    return Process(
        process.choice_start,
        process.outcome_start + np.arange(process.n_choices + 1),
        np.concatenate([process.successor, process.state_of])[order],
        Exact(np.concatenate([process.probability.exact * rate[choice], 1 - rate])[order]),
        Exact(process.reward.exact * rate),
        process.ends,
    )
