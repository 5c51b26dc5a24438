"""Backward induction over stages that are alike, in one call, since a long horizon may have only a few states."""

import numpy as np

from mdpdsl.algorithms.backward_induction import backward_induction
from mdpdsl.core.arrays import Floats
from mdpdsl.numerics.bellman import backup
from mdpdsl.numerics.inplace import Rows, back_up_state
from mdpdsl.numerics.jit import ALWAYS, is_worth_compiling, kernel
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.tuning import NUMPY_CALL_ENTRIES, THREAD_ENTRIES


def repeated_backups(problem: Problem, values: Floats, horizon: int) -> None:
    """Fill each row from the one after it. The whole `horizon` says whether compiling is worthwhile."""
    size = problem.process.size
    if size < THREAD_ENTRIES and len(values) > 2 and is_worth_compiling(horizon * (size + NUMPY_CALL_ENTRIES), True):
        _induct(ALWAYS, Rows.of(problem), values)
    else:
        values[-2::-1] = list(backward_induction([problem] * (len(values) - 1), values[-1], backup))


@kernel
def _induct(rows: Rows, values: Floats) -> None:
    for stage in range(len(values) - 2, -1, -1):
        own, following = values[stage], values[stage + 1]
        for state in range(np.uint32(len(own))):
            own[state] = back_up_state(rows, state, following)[0]
