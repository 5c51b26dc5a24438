"""A loop that stays where it is and pays nothing is as good as ending there."""

from dataclasses import replace

import numpy as np

from mdpdsl.core.arrays import Bools, offsets
from mdpdsl.core.process import Process
from mdpdsl.numerics.problem import Problem


def without_idle_loops(problem: Problem, is_free: Bools) -> Problem:
    """States and choices keep their numbers, so an answer needs no lifting. Most cycles of real models are such loops,
    and this is far cheaper than collapsing them.
    """
    process = problem.process
    sizes = np.diff(process.outcome_start)
    single = np.flatnonzero((sizes == 1) & is_free & ~process.ends)
    loops = single[process.successor[process.outcome_start[single]] == process.state_of[single]]
    if not len(loops):
        return problem
    ends, is_kept = process.ends.copy(), np.ones(len(process.successor), bool)
    ends[loops], sizes[loops], is_kept[process.outcome_start[loops]] = True, 0, False
    kept = np.flatnonzero(is_kept)
    start, successor, probability = offsets(sizes), process.successor[kept], process.probability.take(kept)
    return replace(problem, process=Process(process.choice_start, start, successor, probability, process.reward, ends))
