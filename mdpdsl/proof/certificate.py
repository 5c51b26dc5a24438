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
from mdpdsl.numerics.rounding import RELATIVE, input_error, rounded_up, rounding_error


@dataclass(frozen=True)
class Certificate:
    """v - below <= V(policy) <= V <= v + above, in every state. The policy prefers the choices written first."""

    above: float
    below: float
    policy: Ints
    playable: Bools | None = None  # any policy made of these choices does as well, and ends
    errors: Floats | None = None  # a bound for each state, where the proof gives one

    @property
    def bound(self) -> float:
        return max(self.above, self.below)


def certify_exactly(problem: Problem, value: Column) -> Certificate | None:
    """A bound of 0, if these values are the fixed point."""
    best = best_choices(problem, value, None)
    policy = first_marked(problem.process, best)
    is_fixed = (scaled_q(problem, value, policy)[0] == common_denominator(value)[0]).all()
    return Certificate(0.0, 0.0, policy, best) if is_fixed else None


def certify_gains(process: Process, bias: Floats) -> tuple[Floats, Floats, Ints]:
    """For any bias, the gain of an end component lies between its least `low` and its largest `high`.

    The policy returned earns that least `low` or more.
    """
    high, low, policy = backup_bounds(Problem(process, ONE), bias, rounding_error(process, bias))
    return _widened(low - bias, -1), _widened(high - bias, 1), policy


def discount_slack(problem: Problem) -> float:
    """A lower bound on 1 - discount, which is m for the weights w = 1."""
    return to_float(ONE - problem.discount) * (1 - RELATIVE) - rounding_error(problem.process, np.ones(1))


def certify_by_discount(problem: Problem, values: Floats) -> Certificate:
    """w = 1, which gives the familiar residual / (1 - discount). The slack must be positive."""
    slack = discount_slack(problem)
    high, low, policy = backup_bounds(problem, values, rounding_error(problem.process, values))
    return Certificate(rounded_up(excess(high - values) / slack), rounded_up(excess(values - low) / slack), policy)


def backup_bounds(problem: Problem, values: Floats, error: float) -> tuple[Floats, Floats, Ints]:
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
        errors = w * rounded_up(max(above, below) / w.max())
        return Certificate(above, below, first_marked(process, playable), playable, errors), failed


def _widened(d: Floats, direction: int) -> Floats:
    return np.asarray(d * (1 + direction * RELATIVE * np.sign(d)))


def excess(differences: Floats, carried: float = 0.0) -> float:
    return rounded_up(differences.max(initial=0) + carried)
