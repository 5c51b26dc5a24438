"""Probabilities that are 0 or 1, which the graph alone decides (Baier and Katoen, section 10.6.1)."""

import numpy as np

from mdpdsl.core.arrays import Bools
from mdpdsl.core.process import Process
from mdpdsl.numerics.graphs.components import OUTSIDE, end_components
from mdpdsl.numerics.graphs.search import leads_to, search_backward


def certainties(process: Process, goal: Bools, minimize: bool) -> tuple[Bools, Bools]:
    """Where the best chance of reaching these terminal states is 0, and where it is 1."""
    if minimize:
        refuges = (process.leads_nowhere & ~goal) | (end_components(process).of_state != OUTSIDE)
        return certainties(process, refuges, minimize=False)[::-1]
    never = unsure = ~search_backward(process, goal).reached
    while (wider := ~search_backward(process, goal, ~leads_to(process, unsure)).reached).sum() > unsure.sum():
        unsure = wider
    return never, ~unsure


def safe_states(process: Process, unsafe: Bools, under_every_policy: bool) -> Bools:
    """States that stay clear of these terminal ones for ever. A policy that does so almost surely comes to one."""
    if under_every_policy:
        return ~search_backward(process, unsafe).reached
    return np.asarray(end_components(process).of_state != OUTSIDE)
