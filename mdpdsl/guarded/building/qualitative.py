"""Probabilities that are 0 or 1, which the graph alone decides (Baier and Katoen, section 10.6.1)."""

import numpy as np

from mdpdsl.core.arrays import Bools, offsets
from mdpdsl.core.columns import repeated
from mdpdsl.core.numbers import ONE
from mdpdsl.core.process import Process
from mdpdsl.numerics.graphs.components import OUTSIDE, end_components
from mdpdsl.numerics.graphs.search import search_backward
from mdpdsl.numerics.problem import Problem
from mdpdsl.reductions.total.infinite import cannot_be_sure


def certainties(process: Process, goal: Bools, minimize: bool) -> tuple[Bools, Bools]:
    """Where the best chance of the goal is 0, and where it is 1. The goal is terminal states, or end components."""
    if minimize:
        refuges = (process.leads_nowhere & ~goal) | (end_components(process).of_state != OUTSIDE)
        return certainties(process, refuges, minimize=False)[::-1]
    # The other terminal states become loops, so that the episode ends only at the goal.
    lost = process.ends & ~goal[process.state_of]
    successor = np.insert(process.successor, process.outcome_start[:-1][lost], process.state_of[lost])
    rows = process.outcome_start + offsets(lost), successor, repeated(ONE, len(successor))
    graph = Process(process.choice_start, *rows, process.reward, process.ends & ~lost)
    return ~search_backward(process, goal).reached, ~cannot_be_sure(Problem(graph, ONE), goal)


def safe_states(process: Process, unsafe: Bools, under_every_policy: bool) -> Bools:
    """States that stay clear of these terminal ones for ever. A policy that does so almost surely comes to one."""
    if under_every_policy:
        return ~search_backward(process, unsafe).reached
    return np.asarray(end_components(process).of_state != OUTSIDE)
