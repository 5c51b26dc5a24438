"""In-place sweeps, outward from where a problem is left.

The states are put in layers by their distance from an exit.
A wave moves outward through the layers and sweeps each several times as it passes, so a layer has settled before
those far behind it are first read. One wave does the work of a hundred plain sweeps, and stays in the cache.
"""

from collections.abc import Iterator

import numpy as np

from mdpdsl.backends.fast.compact import Subproblem
from mdpdsl.core.arrays import Floats, Ints
from mdpdsl.numerics.bounds import certain_values
from mdpdsl.numerics.graphs.search import search_backward
from mdpdsl.numerics.inplace import Position, Rows, q_of
from mdpdsl.numerics.jit import ALWAYS, has_numba, inlined, kernel
from mdpdsl.numerics.problem import Problem, Step
from mdpdsl.numerics.residuals import measured, residual_of
from mdpdsl.numerics.rounding import RELATIVE, UNIT
from mdpdsl.numerics.tuning import (
    CALL_ENTRIES,
    DEEPEST_WAVE,
    DIRECT_ENTRIES,
    GREEDY_EVERY,
    PADDED_WAVES,
    WAVES_A_HALVING,
)
from mdpdsl.proof.widening import Pad


class _Layers:
    """A copy of a problem, in the order of its waves."""

    def __init__(self, problem: Problem) -> None:
        self.order, self.distance = _outward(problem)
        self.start = np.flatnonzero(np.diff(self.distance, prepend=-1, append=-1)).astype(np.uint32)
        self.copy, self.count = Subproblem(problem, self.order, problem.first_values, unloop=True), len(self.start) - 1
        self.rows, self.policy = Rows.of(self.copy.problem), np.zeros(len(self.order), np.uint32)

    def wave(self, values: Floats, depth: int, pad: Pad | None = None) -> None:
        # Sweeps that round towards 0 leave values that need no more work to be one end of a bracket.
        rows = self.rows if pad else self.rows._replace(discount=self.rows.discount * (1 - 16 * UNIT))
        stride = max(1, self.count * CALL_ENTRIES // rows.size)
        for front in range(0, self.count + depth, stride):
            _wave(ALWAYS, rows, self.start, values, self.policy, depth, front, front + stride, pad)


def waves(problem: Problem, relative: bool = False) -> Iterator[Step]:
    """It ends when it stops making good progress."""
    layers = _Layers(problem)
    values, certain = _first_values(problem, layers.order, layers.distance)
    floor, reordered = values[certain], layers.copy
    # In a deep and wide model the residual may stay flat for long before it drops, and other methods do worse.
    patience, depth, record, earlier = 4 + min(layers.count, 4 * len(values) / layers.count) / 25, 8, np.inf, None
    credit = WAVES_A_HALVING * min(1, layers.rows.size / DIRECT_ENTRIES / 2)  # a small system is solved almost at once
    while patience > 0:
        before = values.copy()
        layers.wave(values, depth)
        values[certain] = np.maximum(values[certain], floor)  # rounding must not tilt their plateau
        step = measured(reordered.problem, values)._replace(policy=layers.policy)
        residual, _ = residual_of(reordered.problem, step, relative)
        yield reordered.restored(step)
        patience += credit * min(np.log2(record / residual), 4) - 1 if 0 < residual < record else -1
        if depth == DEEPEST_WAVE:
            change = values - before
            earlier = None if earlier is not None and _extrapolate(values, change, earlier) else change
        elif residual > record * 1e-3 or record == np.inf:
            depth *= 2
        record = min(record, residual)


def padded(problem: Problem, values: Floats, pad: Pad) -> Floats | None:
    """The upper end of a bracket, from waves in which each row earns a little more than it does; or with a negative pad
    the lower end. It is there once it moves outward by less than the pad. None if that takes too long.
    """
    if not has_numba():
        return None
    layers = _Layers(problem)
    end = values[layers.order]
    for _ in range(PADDED_WAVES):
        before = end.copy()
        layers.wave(end, DEEPEST_WAVE, pad)
        if ((end - before) / (pad.amount + pad.share * np.abs(end)) <= 0.9 * DEEPEST_WAVE).all():
            return layers.copy.restored(Step(end, policy=layers.policy)).values
    return None


def _outward(problem: Problem) -> tuple[Ints, Ints]:
    """The states in order of their distance from an exit, and those distances."""
    process = problem.process
    paying_exits = process.ends & (process.reward.floats != 0)  # the others tell nothing that values of 0 do not
    sources = np.zeros(process.n_states, bool)
    sources[process.state_of[paying_exits if paying_exits.any() else process.ends]] = True
    search = search_backward(process, sources)
    order = np.concatenate([search.order, np.flatnonzero(~search.reached)]).astype(np.int32)
    return order, np.where(search.reached, search.distance, search.distance.max())[order]


def _first_values(problem: Problem, order: Ints, distance: Ints) -> tuple[Floats, Ints]:
    """As if each step cost the most and the way were twice as long, so that the values rise outward from the exits.

    Where no step costs, sweeps from 0 are quickest, but for the values that the graph makes certain. It lists those.
    """
    reward, ends = problem.process.reward.floats, problem.process.ends
    step = reward.min(where=~ends, initial=0)
    if problem.initial is not None:
        return problem.initial[order], order[:0]
    if step:
        return np.asarray(step * problem.worth_of(2 * distance) + reward.min(where=ends, initial=0)), order[:0]
    values = certain_values(problem)[order]
    return values, np.flatnonzero(values)


def _extrapolate(values: Floats, change: Floats, earlier: Floats) -> bool:
    """If no state's change shrinks faster than some ratio, the later ones add up to its geometric series at least
    (Porteus, 1975). A bolder guess could overshoot where a policy can linger, and no sweep would wear that down.
    """
    moving = np.abs(earlier) > 16 * RELATIVE * np.abs(values)
    ratio = (change[moving] / earlier[moving]).min(initial=1)
    if is_worthwhile := bool(0.2 < ratio < 1):
        values += change * (ratio / (1 - ratio))
    return is_worthwhile


@kernel
def _wave(
    rows: Rows, start: Ints, values: Floats, policy: Ints, depth: int, first: int, last: int, pad: Pad | None
) -> None:
    """Move the front from layer `first` to `last`."""
    for front in range(first, last):
        for layer in range(max(0, front - depth), min(front + 1, len(start) - 1)):
            if (front - layer) % max(GREEDY_EVERY, depth // 4):
                for state in range(start[layer], start[layer + 1]):
                    values[state] = _padded_q(rows, policy[state], values, pad)
            else:
                for state in range(start[layer], start[layer + 1]):
                    best, best_choice = -np.inf, rows.choice_start[state]
                    for choice in range(rows.choice_start[state], rows.choice_start[state + np.uint32(1)]):
                        q = _padded_q(rows, choice, values, pad)
                        if q > best:
                            best, best_choice = q, choice
                    values[state], policy[state] = best, best_choice


@inlined
def _padded_q(rows: Rows, choice: Position, values: Floats, pad: Pad | None) -> float:
    """A pad lifts no row above all its successors, or a plateau on which a policy lingers would rise for ever."""
    q: float = q_of(rows, choice, values)
    if pad is None:
        return q
    highest = np.inf if rows.reward[choice] else q
    for k in range(rows.outcome_start[choice], rows.outcome_start[choice + np.uint32(1)]):
        highest = max(highest, values[rows.successor[k]])
    return min(q + pad.amount + pad.share * abs(q), highest)
