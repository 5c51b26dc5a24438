"""The values of a sparse chain by state reduction (Grassmann, Taksar and Heyman, 1985).

A state is taken out by sending whatever leads to it straight on to its successors. Nothing is subtracted, so tiny
values and rare exits keep all their digits. Each round takes out many states at once, as cyclic reduction does, until
what is left is dense.
"""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Floats, Ints
from mdpdsl.numerics.inplace import Position, Rows
from mdpdsl.numerics.jit import inlined
from mdpdsl.numerics.tuning import DENSITY

_OPEN, _KEPT, _GONE = range(3)  # a state's part in the present round
_ONE = np.uint32(1)


class Scratch(NamedTuple):
    """The equations x(s) = earned(s) + sum of share * x(target). One that changes is written anew, after the last."""

    target: Ints
    share: Floats
    # For each state.
    earned: Floats
    exits: Floats  # the chance of ending
    first: Ints
    last: Ints
    status: Ints
    sources: Ints  # how many of the states that are left lead to it
    slot: Ints  # where it was last written as a target
    # Lists of states.
    left: Ints
    gone: Ints

    @classmethod
    def of(cls, states: int, capacity: int) -> "Scratch":
        return cls(
            np.empty(capacity, np.uint32), np.empty(capacity), *np.empty((2, states)), *np.empty((7, states), np.uint32)
        )


@inlined
def evaluate(rows: Rows, exits: Floats, policy: Ints, values: Floats, s: Scratch, capacity: int) -> bool:
    """Set the policy's values, unless that takes more than `capacity` entries.

    At discount 1, `exits` is each row's chance of ending.
    """
    at: Position = np.uint32(0)
    for state in range(len(policy)):
        choice, s.first[state], total = policy[state], at, 0.0
        if at + rows.outcome_start[choice + _ONE] - rows.outcome_start[choice] > capacity:
            return False
        for k in range(rows.outcome_start[choice], rows.outcome_start[choice + _ONE]):
            s.target[at], s.share[at] = rows.successor[k], rows.discount * rows.probability[k]
            total, at = total + s.share[at], at + _ONE
        s.last[state], s.earned[state], s.left[state] = at, rows.reward[choice], state
        s.exits[state] = exits[choice] if rows.discount == 1 else 1 - total
    left, n_gone, most_fill = s.left[: len(policy)], 0, 2.0
    while True:
        n_gone, entries = _peel(s, left, n_gone)
        left = left[: _still_there(s, left)]
        if len(left) ** 2 <= DENSITY * entries:
            break
        before = len(left)
        for state in left:  # one that goes may lead only to states that are kept
            if s.status[state] == _OPEN and _fill(s, state) <= most_fill and at + before <= capacity:
                at = _rewrite(s, state, at)
                if _fill(s, state) <= most_fill:
                    for k in range(s.first[state], at):
                        s.status[s.target[k]] = _KEPT
                    s.status[state], s.gone[n_gone], n_gone = _GONE, state, n_gone + 1
        left = left[: _still_there(s, left)]
        for state in left:
            if at + before > capacity:
                return False
            at = _rewrite(s, state, at)
        most_fill *= 4 if len(left) > 0.8 * before else 1
    if at + len(left) ** 2 * (1 + len(left) / 100) > capacity:  # a full matrix is quick to work on, but not free
        return False
    _solve_densely(s, left, s.share[at : at + len(left) ** 2], values)
    for state in s.gone[:n_gone][::-1]:
        value = s.earned[state]
        for k in range(s.first[state], s.last[state]):
            value += s.share[k] * values[s.target[k]]
        values[state] = value
    return True


@inlined
def leaking(moving: float, exits: float) -> float:
    """A state that is never left gets a tiny chance of ending. Its value is then huge, but tells bad from worse."""
    return exits if moving + exits else 1e-200


@inlined
def _fill(s: Scratch, state: Position) -> float:
    """About how many entries its sources gain if it goes."""
    return float(s.sources[state] * (s.last[state] - s.first[state] - 1.0))


@inlined
def _peel(s: Scratch, left: Ints, n_gone: int) -> tuple[int, int]:
    """Count the sources, and take out for nothing the states that no cycle leads to. Often that is most.

    Returns how many are gone, and the entries of the others.
    """
    for state in left:
        s.sources[state], s.status[state] = 0, _OPEN
    for state in left:
        for k in range(s.first[state], s.last[state]):
            s.sources[s.target[k]] += _ONE
    done = n_gone
    for state in left:
        if not s.sources[state]:
            s.gone[n_gone], n_gone = state, n_gone + 1
    while done < n_gone:
        state, done = s.gone[done], done + 1
        s.status[state] = _GONE
        for k in range(s.first[state], s.last[state]):
            s.sources[s.target[k]] -= _ONE
            if not s.sources[s.target[k]]:
                s.gone[n_gone], n_gone = s.target[k], n_gone + 1
    entries = 0
    for state in left:
        entries += s.sources[state]
    return n_gone, entries


@inlined
def _still_there(s: Scratch, left: Ints) -> int:
    """Move them to the front, and count them."""
    count = 0
    for state in left:
        left[count], count = state, count + (s.status[state] != _GONE)
    return count


@inlined
def _rewrite(s: Scratch, state: Position, first: Position) -> Position:
    """Write its equation at `first`, without itself or the states that are gone. Returns where that ends."""
    at, earned, exits, moving = first, s.earned[state], s.exits[state], 0.0
    for k in range(s.first[state], s.last[state]):
        via, begin, end, weight = s.target[k], np.uint32(k), np.uint32(k + 1), 1.0
        if s.status[via] == _GONE:
            begin, end, weight = s.first[via], s.last[via], s.share[k]
            earned, exits = earned + weight * s.earned[via], exits + weight * s.exits[via]
        for j in range(begin, end):
            target, share = s.target[j], weight * s.share[j]
            if target != state:
                slot, moving = s.slot[target], moving + share
                if first <= slot < at and s.target[slot] == target:
                    s.share[slot] += share
                else:
                    s.slot[target], s.target[at], s.share[at], at = at, target, share, at + _ONE
    exits = leaking(moving, exits)
    visits = 1 / (moving + exits)
    for k in range(first, at):
        s.share[k] *= visits
    s.first[state], s.last[state], s.earned[state], s.exits[state] = first, at, earned * visits, exits * visits
    return at


@inlined
def _solve_densely(s: Scratch, states: Ints, matrix: Floats, values: Floats) -> None:
    """Take them out from the last to the first, in a full matrix."""
    n = len(states)
    matrix[:] = 0
    for i, state in enumerate(states):
        s.slot[state] = i
    for i, state in enumerate(states):
        for k in range(s.first[state], s.last[state]):
            matrix[i * n + s.slot[s.target[k]]] += s.share[k]
    for last in range(n - 1, -1, -1):
        gone, row = states[last], matrix[last * n : last * n + last]
        moving = row.sum()
        visits = 1 / (moving + leaking(moving, s.exits[gone]))
        earned, exits = s.earned[gone] * visits, leaking(moving, s.exits[gone]) * visits
        values[gone] = earned
        for k in range(last):
            row[k] *= visits
        for i, state in enumerate(states[:last]):
            share, other = matrix[i * n + last], matrix[i * n : i * n + last]
            if share:
                s.earned[state] += share * earned
                s.exits[state] += share * exits
                for k in range(last):
                    other[k] += share * row[k]
    for i, state in enumerate(states):
        for k in range(i):
            values[state] += matrix[i * n + k] * values[states[k]]
