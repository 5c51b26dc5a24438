"""The search for a bracket, as in optimistic value iteration (Hartmanns and Kaminski, 2020).

Component by component, move the proposed values a little outward, and sweep until they pass the test of `bracket.py`.
From outside they only move inward, which is what that test asks. Without cycles one pass is enough. Where sweeps would
take long, policy iteration finds how far to move each state.
"""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Floats, Ints, frozen
from mdpdsl.core.columns import TINY
from mdpdsl.numerics.inplace import Position, Rows
from mdpdsl.numerics.jit import inlined, kernel
from mdpdsl.numerics.parts import Workspace, cut_out, entries_within, is_thin, iterate
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.rounding import SMALLEST, UNIT
from mdpdsl.numerics.threads import in_halves
from mdpdsl.numerics.tuning import EVALUATE_EVERY, FEW_STATES, HANDOVER_STATES
from mdpdsl.proof.bracket import Side, excess_of


class Pad(NamedTuple):
    """A little more for each step: an amount, and a share of the value."""

    amount: float = 0.0
    share: float = 0.0


class Margins(NamedTuple):
    """How far outward a component begins, beyond its successors. If `relative`, as a share of each value."""

    own: float
    shared: float  # by all components, in proportion to their size
    relative: bool
    pad: Pad = Pad()  # with which the upper end has been raised; that tilts a plateau, and as much levels it again


class _End(NamedTuple):
    """One end of the bracket, which moves away from its `guess`."""

    side: Side
    x: Floats
    guess: Floats
    margins: Margins


def widened(problem: Problem, sides: list[Side], ends: list[Floats], margins: Margins, sweeps: int) -> bool:
    """Move each side's end in place. False if one is still moving after the work of this many sweeps."""
    rows, parts, settled = Rows.of(problem), problem.decomposition, []
    order, large = parts.order.copy(), np.flatnonzero(np.diff(parts.start) > HANDOVER_STATES).tolist()
    for k in large if large and not is_thin(problem) else ():  # these are swept where they lie, so in that order
        order[parts.start[k] : parts.start[k + 1]] = parts.members(k, k + 1)[::-1]

    def widen(first: int, last: int) -> None:
        for side, x in zip(sides[first:last], ends[first:last], strict=True):
            arguments = frozen(order), parts.start, parts.label, _End(side, x, x.copy(), margins), Workspace.of(problem)
            settled.append(_widen(max(4, sweeps // 4) * rows.size, rows, *arguments, sweeps * rows.size))

    in_halves(widen, 2, 8 * rows.size)
    return all(settled)


@kernel
def _widen(rows: Rows, order: Ints, start: Ints, label: Ints, end: _End, space: Workspace | None, work: int) -> bool:
    for component in range(len(start) - 1):
        first, last = start[component], start[component + 1]
        if last - first == 1:
            end.x[order[first]] = _padded(rows, end.side, order[first], end.x)[0]
            continue
        states = order[first:last]
        if space is not None:
            entries = entries_within(rows, states, space.part)
            if len(states) <= FEW_STATES and _from_outside(rows, states, label, end, 4 * entries) >= 0:
                continue
            if entries and _corrected(rows, states, entries, end, space):
                continue
        work = _from_outside(rows, states, label, end, work)
        if work < 0:
            return False
    return True


@inlined
def _corrected(rows: Rows, states: Ints, entries: int, end: _End, space: Workspace) -> bool:
    """How far each state must move is the value of a problem in which each row earns its excess, and some room.

    False if that is not found, or is too far, as where a policy can linger.
    """
    (side, x, guess, margins), row = end, 0
    cut_out(rows, side.leaks, states, x, True, space.part)
    for i, state in enumerate(states):
        space.base[i], space.values[i], x[state] = guess[state], 0.0, guess[state]
    for state in states:
        for choice in range(rows.choice_start[state], rows.choice_start[state + np.uint32(1)]):
            excess, error, leaving, _ = excess_of(rows, side, state, choice, x)
            move = (excess + 2 * error) / max(leaving, TINY) + 64 * UNIT * abs(x[state])
            space.part.rows.reward[row], row = side.sign * move, row + 1
    is_near = iterate(space, len(states), entries, TINY / 4, 32 * UNIT, 2.0 * EVALUATE_EVERY) <= 1
    for i, state in enumerate(states):
        is_near &= abs(space.values[i]) <= 2 * margins.shared * (abs(x[state]) + SMALLEST if margins.relative else 1.0)
        x[state] += space.values[i]
    return is_near


@inlined
def _from_outside(rows: Rows, states: Ints, label: Ints, end: _End, work: int) -> int:
    """Returns the work that is left, which is negative if it failed."""
    side, x, _, margins = end
    entries, used = _begin_outside(rows, states, label, end)
    # The test goes round, from where it last failed, until every state has passed since the last sweep.
    at, passed, sweeps, is_backward = 0, 0, 0, False
    while passed < len(states):
        if _padded(rows, side, states[at], x)[1]:
            at, passed = at + 1 if at + 1 < len(states) else 0, passed + 1
            continue
        outward = _sweep(rows, side, states[::-1] if is_backward else states[::1], x, margins)
        passed, sweeps, work = 0, sweeps + 1, work - entries
        if work < 0 or not np.isfinite(outward):
            return -1
        if sweeps > 2 and sweeps & (sweeps - 1) == 0:  # it may have begun too near, or be sweeping the wrong way
            is_backward = not is_backward and len(states) > HANDOVER_STATES
            ahead = max(margins.own, 8 * sweeps * outward, (margins.shared - used) / 8)
            used += ahead
            for state in states:
                x[state] += side.sign * ahead * (abs(x[state]) if margins.relative else 1.0)
    return work


@inlined
def _begin_outside(rows: Rows, states: Ints, label: Ints, end: _End) -> tuple[int, float]:
    """Move a component as far as its successors have moved, and by the margins. Returns its entries, and how far."""
    side, x, guess, margins = end
    shift, extreme, earns, entries = 0.0, -np.inf, False, 0
    for state in states:
        for choice in range(rows.choice_start[state], rows.choice_start[state + np.uint32(1)]):
            leaves = side.leaks[choice]
            for k in range(rows.outcome_start[choice], rows.outcome_start[choice + np.uint32(1)]):
                after, entries = rows.successor[k], entries + 1
                extreme = max(extreme, side.sign * guess[after])
                if label[after] != label[state]:
                    moved, leaves = max(0.0, side.sign * (x[after] - guess[after])), True
                    shift = max(shift, moved / (abs(guess[after]) + moved + SMALLEST) if margins.relative else moved)
            earns |= side.outward[choice] and not leaves
    least = shift + margins.own
    most = least + margins.shared * len(states) / len(x)
    # Where nothing is earned on the way, the extreme value is at an exit. A plateau is flattened at that level.
    level = np.inf if earns else extreme + least * (abs(extreme) if margins.relative else 1.0)
    for state in states:
        x[state] = side.sign * min(
            level, side.sign * guess[state] + most * (abs(guess[state]) if margins.relative else 1.0)
        )
    return entries, most


@inlined
def _sweep(rows: Rows, side: Side, states: Ints, x: Floats, margins: Margins) -> float:
    """Returns the largest move outward. A state that passes keeps some of its room, or an outward move could travel
    round a cycle for ever.
    """
    outward = 0.0
    for state in states:
        room = (margins.pad.amount + margins.pad.share * abs(x[state])) / 2 * (side.sign > 0)
        target, passes = _padded(rows, side, state, x, room)
        moved = side.sign * (target - x[state])
        x[state] = x[state] + side.sign * 0.8 * min(moved, 0.0) if passes else target
        if not passes:
            outward = np.maximum(outward, moved / (abs(target) + moved) if margins.relative else moved)
    return outward


@inlined
def _padded(rows: Rows, side: Side, state: Position, x: Floats, room: float = 0.0) -> tuple[float, bool]:
    """Where the state would pass its test with room to spare, and whether it passes now."""
    own, worst, target = x[state], -np.inf, -np.inf
    for choice in range(rows.choice_start[state], rows.choice_start[state + np.uint32(1)]):
        excess, error, leaving, farthest = excess_of(rows, side, state, choice, x)
        move = (excess + error) / max(leaving, TINY)  # a loop back to the state moves with it
        roomy = side.sign * own + max(move * (1 + 1e-9), move * (1 - 1e-9)) + 16 * UNIT * abs(own) + room
        if not side.outward[choice]:
            roomy = min(roomy, farthest)
        worst, target = max(worst, side.sign * excess), max(target, side.sign * roomy)
    return target, side.sign * worst <= 0
