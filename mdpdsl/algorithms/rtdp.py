"""Bounded real-time dynamic programming (McMahan, Likhachev and Gordon, 2005).

It keeps a lower and an upper bound on V, and a backup of either is again such a bound. Trials from the start back up
both, and follow the upper bound's best action towards the successors whose bounds are furthest apart.
"""

from collections.abc import Iterator

import numpy as np

from mdpdsl.core.arrays import Bools, Floats, Ints
from mdpdsl.numerics.inplace import Rows, back_up_state
from mdpdsl.numerics.jit import kernel
from mdpdsl.numerics.problem import Problem, Step
from mdpdsl.numerics.tuning import LONGEST_BATCH


def bounded_rtdp(problem: Problem, start: Ints, lower: Floats, upper: Floats) -> Iterator[Step]:
    """The bounds after each batch of trials. Batches grow, so that looking at the bounds costs little."""
    rows, start, lower, upper = Rows.of(problem), start.astype(np.int64), lower.copy(), upper.copy()
    visited, random, batch = np.zeros(len(upper), bool), np.random.default_rng(0), 64
    while True:
        gap = (upper - lower)[start].max(initial=0)
        yield Step(upper.copy(), gap / problem.effective_horizon, lower=lower.copy(), backed_up=int(visited.sum()))
        _run_trials(batch * rows.size // len(upper) * 4, rows, start, upper, lower, visited, random.random(batch))
        batch = min(batch * 5 // 4, LONGEST_BATCH)


@kernel
def _run_trials(rows: Rows, start: Ints, upper: Floats, lower: Floats, visited: Bools, draws: Floats) -> None:
    """Trials until the draws are used up, one for each step."""
    path, used = np.empty(len(draws), np.int64), 0
    while used < len(draws):
        state = start[np.argmax(upper[start] - lower[start])]
        negligible, weight, length = (upper[state] - lower[state]) / 10, 1.0, 0
        while used < len(draws):
            path[length], visited[state] = state, True
            length, used = length + 1, used + 1
            upper[state], choice = back_up_state(rows, state, upper)
            lower[state], _ = back_up_state(rows, state, lower)
            first, last = rows.outcome_start[choice], rows.outcome_start[choice + 1]
            uncertainty = 0.0
            for k in range(first, last):
                uncertainty += rows.probability[k] * (upper[rows.successor[k]] - lower[rows.successor[k]])
            weight *= rows.discount
            if weight * uncertainty <= max(negligible, 0.0):
                break
            left = draws[used - 1] * uncertainty
            for k in range(first, last):
                state = np.int64(rows.successor[k])
                left -= rows.probability[k] * (upper[state] - lower[state])
                if left < 0:
                    break
        for state in path[:length][::-1]:
            upper[state], _ = back_up_state(rows, state, upper)
            lower[state], _ = back_up_state(rows, state, lower)
