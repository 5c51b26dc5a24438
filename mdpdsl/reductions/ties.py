"""The one rule for ties: play the choice that is written first, wherever that is as good."""

from collections.abc import Callable

import numpy as np

from mdpdsl.core.arrays import Bools, Ints
from mdpdsl.core.process import Process
from mdpdsl.numerics.bellman import first_marked
from mdpdsl.numerics.graphs.search import search_backward


def first_written(process: Process, policy: Ints, tied: Bools, fails: Callable[[Ints, Process], Bools]) -> Ints:
    """Choices that each tie with an optimal policy's need not be optimal together: they may wait for ever.

    So `fails` is given the policy of first ties, with its chain, and marks the states where it falls short. The states
    that could get to one of those keep to the old policy.
    """
    first = first_marked(process, tied)
    if np.array_equal(first, policy):
        return policy
    chain = process.select(first)
    failing = fails(first, chain)
    return np.where(search_backward(chain, failing).reached, policy, first) if failing.any() else first
