"""The search for a bracket, as in optimistic value iteration (Hartmanns and Kaminski, 2020).

From the proposed values, sweep each component with every backup padded outward, until the values move by less than the
padding: they then pass the test of `bracket.py`. Without cycles that takes one pass.
"""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Floats, Ints
from mdpdsl.numerics.inplace import Position, Rows
from mdpdsl.numerics.jit import inlined, kernel
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.rounding import UNIT
from mdpdsl.numerics.threads import in_halves
from mdpdsl.proof.bracket import Side, outward_q


class Margins(NamedTuple):
    """If `relative`, each is a share of the values."""

    pad: float  # of each backup
    head_start: float  # of all components together. Values that begin well outside stop moving outward much sooner
    relative: bool


def widened(problem: Problem, sides: list[Side], ends: list[Floats], margins: Margins, sweeps: int) -> bool:
    """Move each side's end in place. False if one is still moving after the work of this many sweeps."""
    rows, parts, settled = Rows.of(problem), problem.decomposition, []

    def widen(first: int, last: int) -> None:
        for side, x in zip(sides[first:last], ends[first:last], strict=True):
            arguments = parts.order, parts.start, x.copy(), x, margins, sweeps * rows.size
            settled.append(_widen(4 * rows.size, rows, side, *arguments))

    in_halves(widen, 2, 8 * rows.size)
    return all(settled)


@kernel
def _widen(
    rows: Rows, side: Side, order: Ints, start: Ints, guess: Floats, x: Floats, margins: Margins, work: int
) -> bool:
    pad, share = (0.0, margins.pad) if margins.relative else (margins.pad, 0.0)
    for component in range(len(start) - 1):
        first, last = start[component], start[component + 1]
        if last - first == 1:
            x[order[first]] = _padded(rows, side, order[first], x, 0.0, 0.0)[0]
            continue
        # Moving the whole component as far as its successors have moved costs no sweep.
        shift, entries = 0.0, 0
        for i in range(first, last):
            choice, after = rows.choice_start[order[i]], rows.choice_start[order[i] + np.uint32(1)]
            for k in range(rows.outcome_start[choice], rows.outcome_start[after]):
                moved = side.sign * (x[rows.successor[k]] - guess[rows.successor[k]])
                if moved > 0:
                    shift = max(shift, moved / (abs(x[rows.successor[k]]) + moved) if share else moved)
                entries += 1
        shift += margins.head_start * (last - first) / len(x)
        for i in range(first, last):
            x[order[i]] += side.sign * shift * (abs(guess[order[i]]) if share else 1.0)
        # Once the moves are small, only a state that fails its test moves, so that the last sweep moves none.
        is_settling, fails = False, True
        while fails or not is_settling:
            is_slow, fails, target = True, False, 0.0
            for i in range(first, last):
                state = order[i]
                target, passes = _padded(rows, side, state, x, pad, share)
                is_slow &= side.sign * (target - x[state]) <= pad + share * abs(target)
                if not (is_settling and passes):
                    x[state], fails = target, True
            is_settling, work = is_settling | is_slow, work - entries
            if work < 0 or not np.isfinite(target):
                return False
    return True


@inlined
def _padded(rows: Rows, side: Side, state: Position, x: Floats, pad: float, share: float) -> tuple[float, bool]:
    """Where the state would pass its test with room to spare, and whether it passes now."""
    own, needed, target = x[state], -np.inf, -np.inf
    for choice in range(rows.choice_start[state], rows.choice_start[state + np.uint32(1)]):
        q, error, limit = outward_q(rows, side, choice, x)
        roomy = q + side.sign * (1.25 * error + pad + share * abs(q))
        stay = 0.0
        for k in range(rows.outcome_start[choice], rows.outcome_start[choice + np.uint32(1)]):
            stay += rows.probability[k] * (rows.successor[k] == state)
        if stay:  # a loop back to the state moves with it
            roomy = own + (roomy - own) / max(1 - rows.discount * stay, UNIT)
        if side.sign > 0:
            needed, target = max(needed, min(q + error, limit)), max(target, min(roomy, limit))
        else:
            needed, target = max(needed, q - error, limit), max(target, roomy, limit)
    return target, side.sign * (needed - own) <= 0
