"""The Bellman backup with 20 or so more bits than floats have, on numbers that are each the sum of two floats.

Probabilities and values are both cut after 26 bits, so that the sum of the products of their leading parts is exact.
All else is 2**26 times smaller, and so is its rounding error.
"""

import math
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Array, Floats, Ints, group_sums, objects
from mdpdsl.core.columns import TINY, Exact
from mdpdsl.core.numbers import binary_value
from mdpdsl.core.process import Process
from mdpdsl.numerics.bellman import best_values, first_reaching
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.rounding import RELATIVE, UNIT, magnitude, rounding_error


class Doubled(NamedTuple):
    high: Floats
    low: Floats


class DoubledBackup:
    """Of a problem whose numbers are exact."""

    def __init__(self, problem: Problem) -> None:
        self._process = process = problem.process
        shares = Exact(process.probability.exact * problem.discount)
        self._share = shares.floats
        self._shares = _with_rest(_cut(shares.floats, 2.0**-26), shares.numbers)
        self._reward = _with_rest(np.nan_to_num(process.reward.floats), process.reward.exact)

    def __call__(self, values: Doubled) -> tuple[Doubled, Ints, float]:
        """The new values, a policy, and how far both may be from the true backup."""
        process, reward = self._process, self._reward
        size = magnitude(values.high)
        coarse = _cut(values.high, math.ldexp(1, max(math.frexp(size)[1], -900) - 25))
        leading, trailing = coarse[process.successor], (values.high - coarse + values.low)[process.successor]
        future = group_sums(self._shares.high * leading, process.outcome_start)
        rest = group_sums(self._shares.low * leading + self._share * trailing, process.outcome_start)
        q = _two_sum(reward.high, future)
        rest += q.low + reward.low
        high = best_values(process, q.high + rest)
        behind = q.high - high[process.state_of] + rest
        low = best_values(process, behind)
        largest = np.array([size + magnitude(high) + 2.0**-900])
        error = rounding_error(process, largest) * (process.longest_row + 8) * 2.0**-26 + TINY
        return Doubled(high, low), first_reaching(process, behind, low - error), 2 * error


def excess_over_one(process: Process) -> Floats:
    """A bound on how far each row's floats are from summing to 1, which a plain sum would round away."""
    p, start = process.probability.floats, process.outcome_start
    leading = _cut(p, 2.0**-26)
    excess = group_sums(leading, start) - 1 + group_sums(p - leading, start)
    return np.asarray(np.abs(excess) * (1 + RELATIVE) + process.longest_row**2 * 2.0**-26 * UNIT)


def _cut(x: Floats, unit: float) -> Floats:
    return np.rint(x / unit) * unit


def _with_rest(high: Floats, exact: Array) -> Doubled:
    distinct, codes = np.unique(high, return_inverse=True)
    return Doubled(high, Exact(exact - objects(map(binary_value, distinct.tolist()))[codes]).floats)


def _two_sum(a: Floats, b: Floats) -> Doubled:
    """The rounded sum, and exactly what it left out (Knuth, section 4.2.2)."""
    total = a + b
    from_b = total - a
    return Doubled(total, (a - (total - from_b)) + (b - from_b))
