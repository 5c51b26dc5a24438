"""Asynchronous value iteration, largest Bellman errors first (after Moore and Atkeson, 1993).

Errors are ranked to within a factor of 2, which needs a plain queue and no heap: a round updates the states whose
error is at least half the largest, and then those that its updates push past that threshold.
"""

from collections.abc import Iterator

import numpy as np

from mdpdsl.core.arrays import Floats, Ints
from mdpdsl.numerics.bellman import backup
from mdpdsl.numerics.graphs.search import incoming
from mdpdsl.numerics.inplace import Rows, back_up_state
from mdpdsl.numerics.jit import kernel, repeated_work
from mdpdsl.numerics.problem import Problem, Step


def prioritized_sweeping(problem: Problem, values: Floats) -> Iterator[Step]:
    process = problem.process
    rows = Rows.of(problem, values)
    start, source = incoming(process, np.ones(process.n_choices, bool), process.state_of)
    for work in repeated_work(4 * rows.size):
        errors = np.abs(backup(problem, values) - values)
        yield Step(values, errors.max())
        values, threshold = values.copy(), errors.max() / 2
        urgent = np.flatnonzero(errors >= threshold)
        _update(work, rows, start, source, values, urgent[np.argsort(-errors[urgent], kind="stable")], threshold)


@kernel
def _update(rows: Rows, start: Ints, source: Ints, values: Floats, urgent: Ints, threshold: float) -> None:
    n = len(values)
    queue, queued = np.empty(n, np.int64), np.zeros(n, np.bool_)
    queue[: len(urgent)] = urgent
    queued[urgent] = True
    head, tail = 0, len(urgent)
    while head < min(tail, 8 * n):
        state = queue[head % n]
        head, queued[state] = head + 1, False
        best, _ = back_up_state(rows, state, values)
        if abs(best - values[state]) >= threshold:
            values[state] = best
            for before in source[start[state] : start[state + 1]]:
                if not queued[before]:
                    queue[tail % n], queued[before] = before, True
                    tail += 1
