"""How wrong a float backup can be.

Let u = 2**-53, V = max |v|, and d = r + discount * P v - v(s) for a row of k outcomes. A column's floats are within
8u of the truth, relatively, and a sum in any order loses at most k u of its terms. With |r| <= |d| + 2V, the
computed d is within u ((k + 27) V + 10 |d|) of the true one. `rounding_error` is the first term, and `RELATIVE`
covers the second; both leave room for the few roundings that follow, and for printing v.
"""

import numpy as np

from mdpdsl.core.arrays import Floats, group_sums
from mdpdsl.core.columns import TINY
from mdpdsl.core.process import Process

UNIT = 2.0**-53
RELATIVE = 64 * UNIT
SMALLEST = 1e-280  # a relative tolerance is a share of a value, or of this, since floats end soon below it
_LARGEST = 1e305  # beyond it, a value could make up for a reward that has overflowed to -inf


def magnitude(values: Floats) -> float:
    return float(np.maximum(values.max(initial=0), -values.min(initial=0)))


def rounding_error(process: Process, values: Floats) -> float:
    """The rounding error of any row's d, apart from a part `RELATIVE` of d itself."""
    size = magnitude(values)
    return (process.longest_row + 34) * UNIT * size + TINY * (1 + size) if size < _LARGEST else np.inf


def input_error(process: Process, values: Floats, with_reward: bool = True) -> Floats | None:
    """What irrational or derived entries add to the error of each row; None if there are none."""
    reward, stored = process.reward.radius if with_reward else None, process.stored
    if stored.probability.radius is None:
        return reward
    future = group_sums(stored.probability.radius, stored.outcome_start) * (magnitude(values) * (1 + 1e-6))
    future = future[process.row_of(slice(None))]
    return future if reward is None else future + reward


def rounded_up(bound: float) -> float:
    """A bound with room for the roundings that made it. A failed computation bounds nothing."""
    return float(bound) * (1 + RELATIVE) if bound >= 0 else np.inf
