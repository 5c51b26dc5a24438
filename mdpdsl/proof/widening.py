"""The search for a bracket, as in optimistic value iteration (Hartmanns and Kaminski, 2020).

Component by component, move the proposed values a little outward, and sweep until they pass the test of `bracket.py`.
From outside they only move inward, which is what that test asks. Without cycles one pass is enough.
"""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Floats, Ints, frozen
from mdpdsl.numerics.inplace import Position, Rows
from mdpdsl.numerics.jit import inlined, kernel
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.rounding import SMALLEST, UNIT
from mdpdsl.numerics.threads import in_halves
from mdpdsl.numerics.tuning import HANDOVER_STATES
from mdpdsl.proof.bracket import Side, outward_q


class Margins(NamedTuple):
    """How far outward a component begins, beyond its successors. If `relative`, as a share of each value."""

    own: float
    shared: float  # by all components, in proportion to their size
    relative: bool


def widened(problem: Problem, sides: list[Side], ends: list[Floats], margins: Margins, sweeps: int) -> bool:
    """Move each side's end in place. False if one is still moving after the work of this many sweeps."""
    rows, parts, settled = Rows.of(problem), problem.decomposition, []
    order = parts.order.copy()
    for large in np.flatnonzero(np.diff(parts.start) > HANDOVER_STATES):  # these are read as they lie in memory
        order[parts.start[large] : parts.start[large + 1]] = parts.members(large, large + 1)[::-1]

    def widen(first: int, last: int) -> None:
        for side, x in zip(sides[first:last], ends[first:last], strict=True):
            arguments = frozen(order), parts.start, x.copy(), x, margins, sweeps * rows.size
            settled.append(_widen(4 * rows.size, rows, side, *arguments))

    in_halves(widen, 2, 8 * rows.size)
    return all(settled)


@kernel
def _widen(
    rows: Rows, side: Side, order: Ints, start: Ints, guess: Floats, x: Floats, margins: Margins, work: int
) -> bool:
    for component in range(len(start) - 1):
        first, last = np.int64(start[component]), np.int64(start[component + 1])
        if last - first == 1:
            x[order[first]] = _padded(rows, side, order[first], x)[0]
            continue
        entries = _begin_outside(rows, side, order, first, last, guess, x, margins)
        # The test goes round, from where it last failed, until every state has passed since the last sweep.
        at, passed, is_forward = first, 0, True
        while passed < last - first:
            if _padded(rows, side, order[at], x)[1]:
                at, passed = at + 1 if at + 1 < last else first, passed + 1
                continue
            for i in range(first, last):
                state = order[i if is_forward else first + last - 1 - i]
                x[state] = _padded(rows, side, state, x)[0]
            passed, work, is_forward = 0, work - entries, not is_forward or last - first <= HANDOVER_STATES
            if work < 0 or not np.isfinite(x[order[at]]):
                return False
    return True


@inlined
def _begin_outside(
    rows: Rows, side: Side, order: Ints, first: Position, last: Position, guess: Floats, x: Floats, margins: Margins
) -> int:
    """Move a component as far as its successors have moved, and by the margins. Returns its entries."""
    shift, extreme, earns, entries = 0.0, -np.inf, False, 0
    for i in range(first, last):
        extreme = max(extreme, side.sign * guess[order[i]])
        for choice in range(rows.choice_start[order[i]], rows.choice_start[order[i] + np.uint32(1)]):
            earns |= side.outward[choice] and not side.ends[choice]
            for k in range(rows.outcome_start[choice], rows.outcome_start[choice + np.uint32(1)]):
                after = rows.successor[k]
                moved, entries = side.sign * (x[after] - guess[after]), entries + 1
                if moved > 0:
                    shift = max(shift, moved / (abs(guess[after]) + moved + SMALLEST) if margins.relative else moved)
    least = shift + margins.own
    most = least + margins.shared * (last - first) / len(x)
    # Where nothing is earned on the way, the extreme value is next to an exit. A plateau is flattened at that level.
    level = np.inf if earns else extreme + least * (abs(extreme) if margins.relative else 1.0)
    for i in range(first, last):
        value = guess[order[i]]
        x[order[i]] = side.sign * min(level, side.sign * x[order[i]] + most * (abs(value) if margins.relative else 1.0))
    return entries


@inlined
def _padded(rows: Rows, side: Side, state: Position, x: Floats) -> tuple[float, bool]:
    """Where the state would pass its test with room to spare, and whether it passes now."""
    own, needed, target = x[state], -np.inf, -np.inf
    for choice in range(rows.choice_start[state], rows.choice_start[state + np.uint32(1)]):
        q, error, limit = outward_q(rows, side, choice, x)
        roomy, stay = q + side.sign * 2 * error, 0.0
        for k in range(rows.outcome_start[choice], rows.outcome_start[choice + np.uint32(1)]):
            stay += rows.probability[k] * (rows.successor[k] == state)
        if stay:  # a loop back to the state moves with it
            roomy = own + (roomy - own) / max(1 - rows.discount * stay, UNIT)
        if side.sign > 0:
            needed, target = max(needed, min(q + error, limit)), max(target, min(roomy, limit))
        else:
            needed, target = max(needed, q - error, limit), max(target, roomy, limit)
    return target, side.sign * (needed - own) <= 0
