"""Where a long thin search is likely to go next. A wrong guess costs time, and nothing else."""

import math
from bisect import bisect
from collections import deque

import numpy as np

from mdpdsl.compiler.states.walking import Walker
from mdpdsl.core.arrays import Array

_THIN = 200  # nodes in a level
_FIRST_WAIT, _LEAST_WAIT, _LONGEST_WAIT = 512, 16, 4096  # levels between guesses
_WALKED = 20  # outcomes in a level, up to which single values are quicker than arrays
_WASTE = 1000  # outcomes that take as long to compute as the fixed cost of one level
_MOST_OUTCOMES = 2**21  # of one guess


class Trail:
    """The thin levels since the last guess. The next may cost as much as they did, and more if the last one paid.

    It guesses from a pattern in those levels, or else a box round the frontier. When that fails it walks.
    """

    def __init__(self, walker: Walker) -> None:
        self.walker, self.nodes, self.walks = walker, walker.nodes, False
        self.levels: deque[Array] = deque(maxlen=_LONGEST_WAIT)
        self.wait, self.saved, self.period = _FIRST_WAIT, 0, 0

    def is_due(self, frontier: Array) -> bool:
        """Note a level, and tell whether it is time to guess."""
        if len(frontier) > _THIN:
            self.levels.clear()
        else:
            self.levels.append(frontier)
        return len(self.levels) >= self.wait

    def guesses(self, outcomes_each: float) -> Array:
        if self.walks and len(self.levels[-1]) * outcomes_each <= _WALKED:
            self.period = 0
            return self.walker.walk(self.levels[-1], min(100 * self.wait + 32 * self.saved, _MOST_OUTCOMES))
        self.walks = False
        affordable = min(self.wait * _WASTE + 4 * self.saved * outcomes_each, _MOST_OUTCOMES)
        budget = int(affordable / outcomes_each)
        periods = {found for end in (np.min, np.max) if (found := _period(list(map(end, self.levels))))}
        self.period = max((period for period, _ in periods), default=0)
        if not periods:
            return self._around(self.levels[-1], budget)
        budget = min(budget, 16 * (self.saved + sum(map(len, self.levels))))  # states far ahead may be costly ones
        return np.concatenate([self._moved_along(*found, budget // len(periods)) for found in periods])

    def learn(self, found: int) -> None:
        """Note how many nodes a guess has found."""
        has_paid = found > sum(map(len, self.levels))
        self.wait = min(max(_LEAST_WAIT, 3 * self.period) if has_paid else 2 * self.wait, _LONGEST_WAIT)
        self.walks = self.walks if has_paid else not self.walks
        self.saved = found
        self.levels.clear()

    def _moved_along(self, period: int, shift: int, budget: int) -> Array:
        """The levels of the last period, again and again."""
        recent = np.concatenate(list(self.levels)[-period:])
        times = np.arange(1, min(budget // len(recent), self.nodes.size // abs(shift)) + 1).astype(recent.dtype)
        moved: Array = (times[:, None] * shift + recent).ravel()
        return moved[(moved >= 0) & (moved < self.nodes.size)]

    def _around(self, frontier: Array, budget: int) -> Array:
        """The largest box around the frontier that the budget allows."""
        codes = self.nodes.codes(frontier)
        slots = list(zip(codes.min(axis=1).tolist(), codes.max(axis=1).tolist(), self.nodes.sizes, strict=True))

        def sides(margin: int) -> list[range]:
            return [range(max(low - margin, 0), min(high + margin + 1, size)) for low, high, size in slots]

        margin = bisect(range(budget), budget, key=lambda margin: math.prod(map(len, sides(margin)))) - 1
        if margin < 1:
            return frontier
        box = np.zeros(1, frontier.dtype)
        for side, size in zip(sides(margin), self.nodes.sizes, strict=True):
            box = (box[:, None] * size + np.arange(side.start, side.stop).astype(box.dtype)).ravel()
        return box


def _period(positions: list[int]) -> tuple[int, int] | None:
    """The fewest steps after which the later positions repeat, moved along, and how far they are moved."""
    later = np.array(positions[len(positions) // 4 :])
    for period in range(1, len(later) // 2 + 1):
        shifts = later[period:] - later[:-period]
        if shifts[0] and (shifts == shifts[0]).all():
            return period, int(shifts[0])
    return None
