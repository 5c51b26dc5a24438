"""One component of a problem, cut out and solved without leaving the compiled loop, since there may be very many."""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Bools, Floats, Ints
from mdpdsl.core.columns import TINY
from mdpdsl.numerics.inplace import Rows, q_of
from mdpdsl.numerics.jit import inlined, kernel
from mdpdsl.numerics.linear.state_reduction import Scratch, evaluate, leaking
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.tuning import EVALUATE_EVERY, FILL, HANDOVER_ENTRIES, HANDOVER_STATES, MOST_FILL, SWEPT_ENTRIES

_ONE = np.uint32(1)


class Part(NamedTuple):
    """Room for the rows of some states, which are numbered from 0."""

    rows: Rows
    exits: Floats  # for each row, the chance that it leaves the part
    place: Ints  # for each state of the whole; -1 between uses

    @classmethod
    def of(cls, problem: Problem, states: int, choices: int, outcomes: int, place: Ints | None = None) -> "Part":
        starts = np.zeros(states + 1, np.uint32), np.zeros(choices + 1, np.uint32)
        rows = Rows(*starts, np.empty(outcomes, np.uint32), np.empty(outcomes), np.empty(choices), problem.gamma)
        return cls(rows, np.empty(choices), np.full(problem.process.n_states, -1, np.int32) if place is None else place)


class Workspace(NamedTuple):
    """All that is needed to solve one component after another."""

    part: Part
    scratch: Scratch
    values: Floats
    base: Floats  # what the values are a correction to
    policy: Ints

    @classmethod
    def of(cls, problem: Problem) -> "Workspace | None":
        """None if no component would use it, so that a kernel need not compile `iterate`, which takes seconds."""
        rows, parts = Rows.of(problem), problem.decomposition
        most = rows.size if parts.largest > HANDOVER_STATES and is_thin(problem) else SWEPT_ENTRIES
        states, choices, outcomes = _largest(rows.size, rows, parts.order, parts.start, most)
        if not states:
            return None
        scratch = Scratch.of(states, min(FILL * (choices + outcomes), MOST_FILL) + HANDOVER_ENTRIES)
        part = Part.of(problem, states, choices, outcomes)
        return cls(part, scratch, np.empty(states), np.zeros(states), np.empty(states, np.uint32))


def is_thin(problem: Problem) -> bool:
    """Whether most choices have one outcome, and few states can circle for ever. `iterate` then suits a component of
    any size, since state reduction adds few entries and the first policies end.
    """
    if problem.discount < 1 or not problem.process.seldom_branches:
        return False
    return 2 * len(problem.end_components.states) < problem.decomposition.largest


@kernel
def _largest(rows: Rows, order: Ints, start: Ints, most: int) -> tuple[int, int, int]:
    """The most states, choices and outcomes in a component with a cycle, and no more than `most` entries."""
    states = choices = outcomes = 0
    for component in range(len(start) - 1):
        if 1 < start[component + 1] - start[component] < most:
            members = order[start[component] : start[component + 1]]
            own = _size(rows, members)
            if own[0] + own[1] <= most:
                states, choices, outcomes = max(states, len(members)), max(choices, own[0]), max(outcomes, own[1])
    return states, choices, outcomes


@inlined
def _size(rows: Rows, states: Ints) -> tuple[int, int]:
    choices = outcomes = np.int64(0)
    for state in states:
        first, last = rows.choice_start[state], rows.choice_start[state + _ONE]
        choices += last - first
        outcomes += rows.outcome_start[last] - rows.outcome_start[first]
    return int(choices), int(outcomes)


@inlined
def entries_within(rows: Rows, states: Ints, part: Part) -> int:
    """The choices and outcomes of these states; or 0, if the part has no room for them."""
    if len(states) >= len(part.rows.choice_start):
        return 0
    choices, outcomes = _size(rows, states)
    return choices + outcomes if choices <= len(part.exits) and outcomes <= len(part.rows.successor) else 0


@inlined
def cut_out(rows: Rows, ends: Bools, states: Ints, values: Floats, unloop: bool, part: Part) -> None:
    """Copy their rows, with the values of the other states paid on leaving. `unloop` divides the self-loops out."""
    (choice_start, start, successor, p, reward, _), exits, place = part
    row = at = np.uint32(0)
    for i, state in enumerate(states):
        place[state] = i
    for i, state in enumerate(states):
        for choice in range(rows.choice_start[state], rows.choice_start[state + _ONE]):
            future = out = stay = moving = 0.0
            for k in range(rows.outcome_start[choice], rows.outcome_start[choice + _ONE]):
                after, share = rows.successor[k], rows.probability[k]
                if place[after] < 0:
                    future, out = future + share * values[after], out + share
                elif unloop and after == state:
                    stay += share
                else:
                    successor[at], p[at], moving, at = place[after], share, moving + share, at + _ONE
            out = max(1 - stay - moving, out + TINY) if ends[choice] else out
            out = leaking(moving, out) if stay else out
            # The chance of leaving is the sum of the other outcomes, since 1 - stay may round to nothing.
            visits = 1 / (1 - rows.discount + rows.discount * (moving + out)) if stay else 1.0
            for k in range(start[row], at if stay else start[row]):
                p[k] *= visits
            reward[row], exits[row] = (rows.reward[choice] + rows.discount * future) * visits, out * visits
            row += _ONE
            start[row] = at
        choice_start[i + 1] = row
    for state in states:
        place[state] = -1


@inlined
def iterate(space: Workspace, n: int, entries: int, absolute: float, relative: float, patience: float) -> float:
    """Policy iteration, with a few sweeps for each improvement; or sweeps alone, if state reduction fills in too much.

    Its aim is that no value changes by more than `absolute` plus a share `relative`. It returns the last change as a
    multiple of that, which is at most 1 unless it gave up.
    """
    rows, values, policy = space.part.rows, space.values[:n], space.policy[:n]
    capacity = min(FILL * entries + HANDOVER_ENTRIES, len(space.scratch.share))
    for state in range(n):
        policy[state] = rows.choice_start[state]
    sweeps = EVALUATE_EVERY - 1 if rows.choice_start[n] == n else 0  # a chain has no policy to wait for
    record, is_new = np.inf, True
    while True:
        change = 0.0
        for state in range(np.uint32(n)):
            best, best_choice, kept = -np.inf, policy[state], -np.inf
            for choice in range(rows.choice_start[state], rows.choice_start[state + _ONE]):
                q = q_of(rows, choice, values)
                kept = q if choice == policy[state] else kept
                if q > best:
                    best, best_choice = q, choice
            aim = absolute + relative * abs(space.base[state] + best)
            change = np.maximum(change, abs(best - values[state]) / aim)
            if best - kept > aim / 2:  # a switch that only rounding favours might never end an episode
                policy[state], kept, is_new = best_choice, best, True
            values[state] = kept
        # Each halving of the change earns three more sweeps.
        patience += 3 * min(np.log2(record / change), 8) - 1 if 0 < change < record else -1
        sweeps, record = sweeps + 1, min(record, change)
        if change <= 1 or patience < 0:
            return change
        if is_new and capacity and sweeps % EVALUATE_EVERY == 0:
            if evaluate(rows, space.part.exits, policy, values, space.scratch, capacity):
                patience, is_new = patience + EVALUATE_EVERY - 0.25, False  # so a round costs little patience
            else:
                capacity = 0
