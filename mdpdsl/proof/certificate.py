"""Proofs that proposed values are near the truth, rounding included. It only checks what it is given.

For each row let d = r + discount * P v - v(s). Take weights w >= 0, and let m = w(s) - discount * P w. If d <= t m
on every row, then V <= v + t w. If a policy's rows have m > 0 and -d <= t m, then v - t w <= V(policy) <= V.
docs/guarantees.md gives the argument in full.
"""

from dataclasses import dataclass

import numpy as np

from mdpdsl.core.arrays import Bools, Floats, Ints
from mdpdsl.core.columns import Column
from mdpdsl.core.numbers import ONE, to_float
from mdpdsl.core.process import Process
from mdpdsl.numerics.bellman import action_values, best_values, expected, first_marked, first_reaching
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.q_values import best_choices, common_denominator, scaled_q
from mdpdsl.numerics.rounding import RELATIVE, input_error, magnitude, rounded_up, rounding_error


@dataclass(frozen=True)
class Certificate:
    """v - below <= V(policy) <= V <= v + above, in every state. The policy prefers the choices written first."""

    above: float
    below: float
    policy: Ints
    playable: Bools | None = None  # any policy made of these choices does as well, and ends

    @property
    def bound(self) -> float:
        return max(self.above, self.below)


def certify_exactly(problem: Problem, value: Column) -> Certificate | None:
    """A bound of 0, if these values are the fixed point."""
    best = best_choices(problem, value, None)
    policy = first_marked(problem.process, best)
    is_fixed = (scaled_q(problem, value, policy)[0] == common_denominator(value)[0]).all()
    return Certificate(0.0, 0.0, policy, best) if is_fixed else None


def certify_stage(problem: Problem, values: Floats, following: Floats, following_bound: float) -> Certificate:
    """With a horizon, a stage's error is its own residual plus the discounted error of the stage after it."""
    size = np.array([magnitude(values), magnitude(following)])
    high, low, policy = _backed_up(problem, following, rounding_error(problem.process, size))
    carried = problem.gamma * following_bound
    return Certificate(_excess(high - values, carried), _excess(values - low, carried), policy)


def stage_error(problem: Problem, backed_up: Floats, following: Floats, following_bound: float) -> float:
    """The bound of `certify_stage` for values that are `backup(problem, following)`, and for their `stage_policy`.

    Their residual computes to 0, so unless some entries have a radius there is no need to look at the rows again.
    """
    if _has_radius(problem.process):
        return certify_stage(problem, backed_up, following, following_bound).bound
    return rounded_up(5 * _tie_margin(problem, backed_up, following) + problem.gamma * following_bound)


def stage_policy(problem: Problem, backed_up: Floats, following: Floats) -> Ints:
    if _has_radius(problem.process):
        return certify_stage(problem, backed_up, following, 0.0).policy
    level = backed_up - _tie_margin(problem, backed_up, following)
    return first_reaching(problem.process, action_values(problem, following), level)


def certify_gains(process: Process, bias: Floats) -> tuple[Floats, Floats, Ints]:
    """For any bias, the gain of an end component lies between its least `low` and its largest `high`.

    The policy returned earns that least `low` or more.
    """
    high, low, policy = _backed_up(Problem(process, ONE), bias, rounding_error(process, bias))
    return _widened(low - bias, -1), _widened(high - bias, 1), policy


def _has_radius(process: Process) -> bool:
    return process.reward.radius is not None or process.probability.radius is not None


def _tie_margin(problem: Problem, backed_up: Floats, following: Floats) -> float:
    """A quarter of the rounding error."""
    return rounding_error(problem.process, np.concatenate([backed_up, following])) / 4


def discount_slack(problem: Problem) -> float:
    """m, for the weights w = 1."""
    return to_float(ONE - problem.discount) * (1 - RELATIVE) - rounding_error(problem.process, np.ones(1))


def certify_by_discount(problem: Problem, values: Floats) -> Certificate:
    """w = 1, which gives the familiar residual / (1 - discount). The slack must be positive."""
    slack = discount_slack(problem)
    high, low, policy = _backed_up(problem, values, rounding_error(problem.process, values))
    return Certificate(rounded_up(_excess(high - values) / slack), rounded_up(_excess(values - low) / slack), policy)


def _backed_up(problem: Problem, values: Floats, error: float) -> tuple[Floats, Floats, Ints]:
    """Above the true backup; below the true Q of a policy; and that policy, which breaks near ties by order."""
    process = problem.process
    q, extra = action_values(problem, values), input_error(process, values)
    least = q if extra is None else q - extra
    best = best_values(process, least)
    policy = first_reaching(process, least, best - error)
    return (best if extra is None else best_values(process, q + extra)) + error, least[policy] - error, policy


class Residuals:
    """An interval round each row's d."""

    def __init__(self, problem: Problem, values: Floats) -> None:
        process = problem.process
        d = action_values(problem, values) - values[process.state_of]
        extra = input_error(process, values)
        self.problem, self.rounding = problem, rounding_error(process, values)
        error = self.rounding if extra is None else self.rounding + extra
        self.low, self.high = _widened(d, -1) - error, _widened(d, 1) + error

    def weigh(self, w: Floats) -> tuple[Certificate, Bools]:
        """The proof from these weights, and the rows that keep it from bounding V from above."""
        process = self.problem.process
        extra = input_error(process, w, with_reward=False)
        m = (
            w[process.state_of]
            - expected(self.problem, w)
            - rounding_error(process, w)
            - (0 if extra is None else extra)
        )
        drains = m > 0
        t_above = rounded_up(np.where(drains, self.high / m, 0).max(initial=0))
        failed = ~drains & ~(self.high <= t_above * m * (1 + RELATIVE))
        above = np.inf if failed.any() else rounded_up(t_above * w.max())
        safety = np.where(drains, self.low / m, -np.inf)  # minus the least t at which a row may be played
        least_t = rounded_up(np.maximum(-best_values(process, safety).min(), 0))
        if least_t == np.inf:
            return Certificate(above, np.inf, self.problem.first_policy), failed
        # A row that misses only by rounding is probably a tie, and is let in so that ties go by order.
        playable = (safety >= -4 * least_t) & (self.low + self.rounding >= -least_t * m)
        below = rounded_up(-safety[playable].min(initial=0) * w.max())
        return Certificate(above, below, first_marked(process, playable), playable), failed


def _widened(d: Floats, direction: int) -> Floats:
    return np.asarray(d * (1 + direction * RELATIVE * np.sign(d)))


def _excess(differences: Floats, carried: float = 0.0) -> float:
    return rounded_up(differences.max(initial=0) + carried)
