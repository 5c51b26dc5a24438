"""Where nothing more is paid, the episode may as well end."""

from dataclasses import replace

import numpy as np

from mdpdsl.core.arrays import Bools, offsets
from mdpdsl.core.process import Process
from mdpdsl.numerics.graphs.search import search_backward
from mdpdsl.numerics.problem import Problem


def ending_when_idle(problem: Problem, is_free: Bools) -> Problem:
    """End in every state that can reach no reward, and in place of every loop that stays where it is for nothing.

    States and choices keep their numbers, so an answer needs no lifting. Most cycles of real models are of these two
    kinds, and this is far cheaper than collapsing them.
    """
    process = problem.process
    sizes, is_paid = np.diff(process.outcome_start), np.zeros(process.n_states, bool)
    is_paid[process.state_of[~is_free]] = True
    is_idle = ~search_backward(process, is_paid, ~is_paid[process.state_of]).reached[process.state_of]
    single = np.flatnonzero((sizes == 1) & is_free & ~process.ends & ~is_idle)
    is_idle[single] = process.successor[process.outcome_start[single]] == process.state_of[single]
    kept = np.flatnonzero((~is_idle).repeat(sizes))
    if len(kept) == len(process.successor):
        return problem
    start, successor, probability = offsets(sizes * ~is_idle), process.successor[kept], process.probability.take(kept)
    ends = process.ends | is_idle
    return replace(problem, process=Process(process.choice_start, start, successor, probability, process.reward, ends))
