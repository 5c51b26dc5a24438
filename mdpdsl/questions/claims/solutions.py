"""The solutions that claims are judged by."""

from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from mdpdsl.backends.job import Job
from mdpdsl.backends.registry import FAST
from mdpdsl.core.arrays import group_sums
from mdpdsl.core.columns import Floating
from mdpdsl.core.diagnostics import UnsuitableBackend
from mdpdsl.core.model import NO_ACTION, Constraint, Model
from mdpdsl.core.numbers import ONE, ZERO, Rational
from mdpdsl.core.policy import Policy, Rule
from mdpdsl.numerics.rounding import rounded_up
from mdpdsl.questions.tradeoffs.constrained import optimum
from mdpdsl.reductions.average.bias import likely_best_bias
from mdpdsl.reductions.time import Uniformisation
from mdpdsl.solving.optimum import optimise, policy_value
from mdpdsl.solving.runner import Runner
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.solution import Solution
from mdpdsl.solving.sweeps import after_sweeps

_ROUNDING = 1e-14  # the relative error of the few float operations that compare two actions
_CHORD = Rational(1, 10**4)  # relative to a constraint's bound

_IN_FLOATS = Settings("fast", tolerance=0.0)


class Answers:
    """The solutions of one model. One that is costly to solve exactly is first tried in floats."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._solutions: dict[Policy | None, Solution] = {}
        self._is_frugal, self._has_declined = True, False
        self._others: dict[str, Answers] = {}
        self.swept = cache(partial(after_sweeps, model))

    def of(self, quantity: str) -> "Answers":
        """With this quantity as the objective, constraints aside."""
        return self._others.setdefault(quantity, Answers(self.model.of(quantity)))

    def price_range(self, constraint: Constraint) -> tuple[float, float]:
        """In floats. The optimum is concave in a bound, so its slope lies between the chords' on either side."""
        model, step = self.model, _CHORD * (abs(constraint.bound) or ONE)

        def optimum_with(slack: Rational) -> tuple[float, float]:
            moved = replace(constraint, bound=constraint.bound + (slack if constraint.is_upper else -slack))
            changed = [moved if each is constraint else each for each in model.constraints]
            value, error = optimum(replace(model, constraints=changed), _IN_FLOATS).at_start
            return float(value) * (-1 if model.minimize else 1), error

        (tight, a), (here, b), (loose, c) = map(optimum_with, (-step, ZERO, step))
        return max(0, (loose - here - b - c) / float(step)), (here - tight + a + b) / float(step)

    def solution(self, policy: Policy | None) -> Solution:
        if policy not in self._solutions:
            self._solutions[policy] = self._solve(policy)
        return self._solutions[policy]

    @cached_property
    def has_best_bias(self) -> bool:
        """Whether the optimal policy from floats, which promises only the gain, has the best bias as well.

        It has if no action beats it on Q, and no policy of tied actions stays longer where the bias is negative.
        """
        model, process, solution = self.model, self.model.process, self.solution(None)
        valuation = solution.at()
        assert valuation.bias is not None
        gain, bias, q = (model.signed(column).floats for column in (valuation.value, valuation.bias, valuation.q))
        slack = 4 * (solution.error_bound + valuation.bias_bound) + _ROUNDING * np.abs(bias + gain)[process.state_of]
        ahead = group_sums(process.probability.floats * gain[process.successor], process.outcome_start)
        lead = np.where(ahead >= gain[process.state_of] - slack, q - bias[process.state_of], -np.inf)
        is_tied = (lead >= -slack) | (model.action == NO_ACTION)
        if (lead > slack).any() or not np.logical_or.reduceat(is_tied, process.choice_start[:-1]).all():
            return False
        if is_tied.sum() == process.n_states:
            return True
        time = process.timing.duration.floats if process.timing else 1
        tied = replace(process, reward=Floating(-bias[process.state_of] * time)).restrict(is_tied)
        second = optimise(
            replace(model, process=tied, action=model.action[is_tied], minimize=False, origin=None, itemise=None),
            _IN_FLOATS,
        )
        return bool(second.values.max() <= second.error_bound + slack.max())

    def try_harder(self) -> bool:
        """Whether there is a closer answer to be had, which is then the one given."""
        was_possible, self._is_frugal = self._is_frugal and self._has_declined, False
        if was_possible:
            self._solutions = {policy: known for policy, known in self._solutions.items() if known.is_exact}
        return any([was_possible, *(other.try_harder() for other in self._others.values())])

    def _solve(self, policy: Policy | None) -> Solution:
        def solve(settings: Settings) -> Solution:
            return optimum(self.model, settings) if policy is None else policy_value(self.model, policy, settings)

        if not (self.model.approximation or (policy and policy.approximate)):
            try:
                return solve(Settings("exact", tolerance=0.0, budget=60, frugal=self._is_frugal))
            except UnsuitableBackend:
                self._has_declined = True
        solution = solve(_IN_FLOATS)
        has_bias = policy is None and self.model.criterion.average and not self.model.constraints
        return self._with_better_bias(solution) if has_bias else solution

    def _with_better_bias(self, solution: Solution) -> Solution:
        """A backend in floats looks for the gain alone, but a claim means the best bias."""
        process = self.model.process
        process = Uniformisation(process, Runner(FAST, Job())).process if process.timing else process
        choices = likely_best_bias(process, solution.policy.at(0).choice, 100 * _ROUNDING)
        better = policy_value(self.model, Policy("optimal", [Rule.pure(choices)]), _IN_FLOATS)
        gap = float(np.abs(better.values - solution.values).max())
        return replace(better, error_bound=rounded_up(max(better.error_bound, solution.error_bound + gap)))
