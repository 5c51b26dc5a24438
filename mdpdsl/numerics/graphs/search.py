"""Backward search: which states can get to a target, and by which choices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdpdsl.core.arrays import Bools, Floats, Ints, frozen, group_sums
from mdpdsl.core.process import Process
from mdpdsl.numerics.jit import kernel

UNREACHED = -1


@dataclass(frozen=True, eq=False)
class Search:
    process: Process
    allowed: Bools
    to_end: bool
    distance: Ints  # in steps: 0 at a target, UNREACHED where there is no path
    order: Ints  # the states reached, nearest first

    @cached_property
    def reached(self) -> Bools:
        return np.asarray(self.distance != UNREACHED)

    @cached_property
    def choices(self) -> Ints:
        """For each state on the way, a choice that may get closer; UNREACHED for the others and the targets.

        Of those choices it is the one that is closest on average, since a walk that only creeps closer now and
        then can take exponentially long.
        """
        p = self.process
        rows = (p.choice_start, p.outcome_start, p.successor, p.probability.floats, frozen(p.ends & self.to_end))
        choices: Ints = _closest_choices(p.size, *rows, self.allowed, self.distance)
        return choices


def search_backward(
    process: Process, targets: Bools | None = None, allowed: Bools | None = None, to_end: bool = False
) -> Search:
    """Breadth first over the allowed choices, from the target states and, if asked, from the episode's end."""
    allowed = frozen(np.ones(process.n_choices, bool) if allowed is None else allowed)
    at_target = np.zeros(0, np.int64) if targets is None else np.flatnonzero(targets)
    can_end = process.state_of[process.ends & allowed & to_end].astype(np.int64)
    start, source = incoming(process, allowed & bool(len(at_target) + len(can_end)), process.state_of)
    distance, order = _breadth_first(process.size, start, source, at_target, can_end)
    return Search(process, allowed, to_end, distance, order)


def incoming(process: Process, allowed: Bools, label: Ints) -> tuple[Ints, Ints]:
    """For each state, the `label` of each allowed choice that leads to it: offsets, and the labels."""
    arguments = (process.outcome_start, process.successor, frozen(allowed), frozen(label, np.int32))
    start, labels = _incoming(process.size, *arguments, process.n_states)
    return frozen(start), frozen(labels)


def leads_to(process: Process, states: Bools) -> Bools:
    """For each choice, whether it may lead to one of these states."""
    if not states.any():
        return np.zeros(process.n_choices, bool)
    return group_sums(states[process.successor], process.outcome_start)


@kernel
def _incoming(outcome_start: Ints, successor: Ints, allowed: Bools, label: Ints, n: int) -> tuple[Ints, Ints]:
    start = np.zeros(n + 2, np.int32)
    for choice in range(len(allowed)):
        if allowed[choice]:
            for k in range(outcome_start[choice], outcome_start[choice + 1]):
                start[successor[k] + 2] += 1
    for state in range(n):
        start[state + 2] += start[state + 1]
    labels = np.empty(start[-1], np.int32)
    for choice in range(len(allowed)):
        if allowed[choice]:
            for k in range(outcome_start[choice], outcome_start[choice + 1]):
                labels[start[successor[k] + 1]] = label[choice]
                start[successor[k] + 1] += 1
    return start[:-1], labels


@kernel
def _breadth_first(start: Ints, source: Ints, at_target: Ints, can_end: Ints) -> tuple[Ints, Ints]:
    distance = np.full(len(start) - 1, UNREACHED, np.int32)
    order = np.empty(len(distance), np.int32)
    count = 0
    for steps, seeds in enumerate((at_target, can_end)):
        for state in seeds:
            if distance[state] == UNREACHED:
                distance[state], order[count] = steps, state
                count += 1
    done = 0
    while done < count:
        state = order[done]
        done += 1
        for k in range(start[state], start[state + 1]):
            if distance[source[k]] == UNREACHED:
                distance[source[k]], order[count] = distance[state] + 1, source[k]
                count += 1
    return distance, order[:count]


@kernel
def _closest_choices(
    choice_start: Ints, outcome_start: Ints, successor: Ints, p: Floats, ends: Bools, allowed: Bools, distance: Ints
) -> Ints:
    choices = np.full(len(distance), UNREACHED, np.int64)
    for state in range(len(distance)):
        least = np.inf
        for choice in range(choice_start[state], choice_start[state + 1]):
            if allowed[choice] and distance[state] > 0:
                closer, mean = bool(ends[choice]), 0.0
                for k in range(outcome_start[choice], outcome_start[choice + 1]):
                    steps = distance[successor[k]]
                    closer = closer or 0 <= steps < distance[state]
                    mean += p[k] * (len(distance) if steps == UNREACHED else steps)
                if closer and mean < least * (1 - 1e-12):
                    least, choices[state] = mean, choice
    return choices
