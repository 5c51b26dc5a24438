"""Strongly connected components: the sets of states that can all reach one another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdpdsl.core.arrays import Bools, Ints, frozen
from mdpdsl.core.process import Process
from mdpdsl.numerics.jit import kernel


@dataclass(frozen=True, eq=False)
class Decomposition:
    """The components in topological order, downstream first: no choice leads to a later one."""

    order: Ints  # the states, component after component; within one, most come after their successors
    start: Ints  # where each component begins in that order, and one more
    label: Ints  # for each state, where its component begins

    @cached_property
    def largest(self) -> int:
        """How many states the largest has."""
        return int(np.diff(self.start).max(initial=0))

    def members(self, first: int, last: int) -> Ints:
        """The states of the components `first` .. `last - 1`, in rising order."""
        low, high = self.start[first], self.start[last]
        if 100 * (high - low) < len(self.order):
            return np.sort(self.order[low:high])
        return np.flatnonzero((low <= self.label) & (self.label < high)).astype(np.int32)


def decompose(process: Process, allowed: Bools | None = None) -> Decomposition:
    """Of the graph of the allowed choices, by default all."""
    if allowed is None:
        start, successor = process.outcome_start.take(process.choice_start), process.successor
    else:
        graph = process.choice_start, process.outcome_start, process.successor
        start, successor = _edges(process.size, *graph, frozen(allowed))
    return Decomposition(*map(frozen, _tarjan(process.size, frozen(start), frozen(successor))))


@kernel
def _edges(choice_start: Ints, outcome_start: Ints, successor: Ints, allowed: Bools) -> tuple[Ints, Ints]:
    start, kept, count = np.zeros(len(choice_start), np.int32), np.empty(len(successor), np.int32), 0
    for state in range(len(start) - 1):
        for choice in range(choice_start[state], choice_start[state + 1]):
            if allowed[choice]:
                for k in range(outcome_start[choice], outcome_start[choice + 1]):
                    kept[count] = successor[k]
                    count += 1
        start[state + 1] = count
    return start, kept[:count]


@kernel
def _tarjan(first_edge: Ints, successor: Ints) -> tuple[Ints, Ints, Ints]:
    """Tarjan's depth-first search, with one number for each state (Pearce, 2016), and without recursion.

    `low` is 0 before a state's visit, then the earliest visit that it is known to reach, and above n once it is placed.
    """
    n = len(first_edge) - 1
    low, order, start = np.zeros(n, np.int32), np.empty(n, np.int32), np.empty(n + 1, np.int32)
    path, waiting = np.empty((n, 3), np.int32), np.empty(n, np.int32)  # a path holds a state, its edge and its visit
    visits = np.int64(0)
    depth = n_waiting = placed = count = 0
    for root in range(n - 1, -1, -1):  # most edges lead to later states, so from the end the search stays shallow
        state, k, visit = np.int64(root), np.int64(first_edge[root]), visits + 1
        if low[root]:
            continue
        low[root] = visits = visit
        while True:
            least, last = low[state], first_edge[state + 1]
            while k < last and low[successor[k]]:
                least = min(least, low[successor[k]])
                k += 1
            low[state] = least
            if k < last:
                path[depth, 0], path[depth, 1], path[depth, 2] = state, k, visit
                state, depth = np.int64(successor[k]), depth + 1
                low[state] = visits = visit = visits + 1
                k = np.int64(first_edge[state])
                continue
            waiting[n_waiting] = state
            n_waiting += 1
            if least == visit:  # it reaches nothing earlier, so it and all that waited since are a component
                first = n_waiting - 1
                while first and low[waiting[first - 1]] >= visit:
                    first -= 1
                start[count] = placed
                for i in range(first, n_waiting):
                    order[placed], low[waiting[i]] = waiting[i], n + 1 + start[count]
                    placed += 1
                n_waiting, count = first, count + 1
            if not depth:
                break
            depth -= 1
            state, k, visit = np.int64(path[depth, 0]), np.int64(path[depth, 1]), np.int64(path[depth, 2])
    start[count] = n
    low -= n + 1
    return order, start[: count + 1], low
