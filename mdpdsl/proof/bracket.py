"""The proof of a bracket: if no backup raises u, then V <= u; and if a policy's backup lowers no l, it earns l or more.
That needs a discount below 1, or else that every cycle loses, as in any problem that the reductions leave.

A row's d = r + discount * P x - x(s) is computed from the differences x(s') - x(s), since its probabilities sum to 1.
Its error is then a share of those differences alone. So a tiny value gets a tiny bound, a loop back to the state costs
nothing however likely it is, and neither does a plateau, on which a policy may stay for longer than floats can count.
"""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Bools, Floats, Ints, frozen
from mdpdsl.core.columns import TINY
from mdpdsl.numerics.inplace import Position, Rows
from mdpdsl.numerics.jit import inlined, kernel
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.rounding import RELATIVE, UNIT, rounded_up
from mdpdsl.numerics.threads import in_halves
from mdpdsl.proof.certificate import Certificate

ABOVE, BELOW = 1.0, -1.0


class Side(NamedTuple):
    """The data for checking one end of a bracket, upper or lower. A radius is empty where all are 0."""

    sign: float
    outward: Bools  # for each choice, whether its reward may have that sign
    leaks: Bools  # for each choice, whether ending or the discount takes some of its probability
    reward_radius: Floats
    probability_radius: Floats

    @classmethod
    def of(cls, problem: Problem, sign: float) -> "Side":
        process, reward = problem.process, problem.process.reward
        outward = (reward.signs == int(sign)) | reward.straddles_zero
        radii = (frozen(() if r is None else r, float) for r in (reward.radius, process.probability.radius))
        return cls(sign, frozen(outward), frozen(process.ends | bool(problem.discount < 1)), *radii)


def certify_bracket(problem: Problem, values: Floats, sides: list[Side], ends: list[Floats]) -> Certificate | None:
    """None unless both ends hold. The lower comes first."""
    (below, above), (lower, upper), rows = sides, ends, Rows.of(problem)
    playable, policy = np.empty(problem.process.n_choices, bool), np.empty(len(values), np.int64)
    arguments = rows, above, below, lower, upper, playable, policy
    in_halves(lambda first, last: _check(rows.size, *arguments, first, last), len(values), 4 * rows.size)
    if (policy < 0).any():
        return None
    over, under = upper - values, values - lower
    excesses = rounded_up(over.max(initial=0)), rounded_up(under.max(initial=0))
    errors = np.maximum(over, under, out=over)
    errors *= 1 + RELATIVE
    return Certificate(*excesses, policy, playable, errors)


class Excess(NamedTuple):
    most: float  # at least sign * d, so the row keeps within the bracket if this is 0 or less
    # The rest serves the search.
    error: float
    leaving: float  # the chance of not coming straight back
    farthest: float  # the value of the outermost successor, times the sign


@inlined
def excess_of(rows: Rows, side: Side, state: Position, choice: Position, x: Floats) -> Excess:
    first, last, own = rows.outcome_start[choice], rows.outcome_start[choice + np.uint32(1)], x[state]
    rise = size = widest = radius = total = moving = 0.0
    farthest = -np.inf
    for k in range(first, last):
        after, p = rows.successor[k], rows.probability[k]
        value = side.sign * x[after]
        step = value - side.sign * own
        rise, size, widest, total = rise + p * step, size + p * abs(step), max(widest, abs(step)), total + p
        moving, farthest = moving + p * (after != state), max(farthest, value if after != state else -np.inf)
        if len(side.probability_radius):
            radius += side.probability_radius[k] * (abs(step) + abs(own) * side.leaks[choice])
    leak = 0.0
    if side.leaks[choice]:  # to a value of 0
        leak, size, farthest = 1 - rows.discount * total, size + abs(own), max(farthest, 0.0)
    if len(side.reward_radius):
        radius += side.reward_radius[choice]
    error = (
        2 * (last - first + 17) * UNIT * (abs(rows.reward[choice]) + size) + radius * (1 + 1e-6) + TINY * (1 + widest)
    )
    most = side.sign * (rows.reward[choice] - leak * own) + rows.discount * rise + error
    if not side.outward[choice] and farthest <= side.sign * own:  # no term is outward, so neither is their sum
        most = min(most, 0.0)
    return Excess(most, error, rows.discount * moving + leak, farthest)


@kernel
def _check(
    rows: Rows,
    above: Side,
    below: Side,
    low: Floats,
    high: Floats,
    playable: Bools,
    policy: Ints,
    first: int,
    last: int,
) -> None:
    """A state's policy is its first playable choice, or -1 if either end fails there."""
    for state in range(np.uint32(first), np.uint32(last)):
        played, holds = np.int64(-1), np.isfinite(high[state] - low[state])
        for choice in range(rows.choice_start[state], rows.choice_start[state + np.uint32(1)]):
            holds &= excess_of(rows, above, state, choice, high).most <= 0
            playable[choice] = excess_of(rows, below, state, choice, low).most <= 0
            if played < 0 and playable[choice]:
                played = np.int64(choice)
        policy[state] = played if holds else -1
