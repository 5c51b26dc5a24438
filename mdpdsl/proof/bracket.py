"""The proof of a bracket: if no backup raises u, then V <= u; and if a policy's backup lowers no l, it earns l or more.

Each Q is rounded outward by its own error, so a tiny value gets a tiny bound. One rule needs no arithmetic at all: a
row that pays nothing has a Q no higher than its highest successor, and one that costs nothing no lower than its lowest.
That proves zeros, and plateaus where a policy can stay so long that any rounding error would add up.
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
    """What it takes to round a problem's rows towards one end of a bracket. A radius is empty where all are 0."""

    sign: float
    outward: Bools  # for each choice, whether its reward may have that sign
    ends: Bools
    reward_radius: Floats
    probability_radius: Floats

    @classmethod
    def of(cls, problem: Problem, sign: float) -> "Side":
        process, reward = problem.process, problem.process.reward
        outward = (reward.signs == int(sign)) | reward.straddles_zero
        radii = (frozen(() if r is None else r, float) for r in (reward.radius, process.probability.radius))
        return cls(sign, frozen(outward), process.ends, *radii)


def certify_bracket(problem: Problem, values: Floats, sides: list[Side], ends: list[Floats]) -> Certificate | None:
    """None unless both ends hold. The lower comes first."""
    (below, above), (lower, upper) = sides, ends
    rows, process = Rows.of(problem), problem.process
    playable, policy = np.empty(process.n_choices, bool), np.empty(process.n_states, np.int64)
    arguments = rows, above, below, lower, upper, playable, policy
    in_halves(lambda first, last: _check(rows.size, *arguments, first, last), len(values), 4 * rows.size)
    if (policy < 0).any():
        return None
    over, under = upper - values, values - lower
    errors = np.maximum(over, under)
    errors *= 1 + RELATIVE
    return Certificate(rounded_up(over.max(initial=0)), rounded_up(under.max(initial=0)), policy, playable, errors)


@inlined
def outward_q(rows: Rows, side: Side, choice: Position, x: Floats) -> tuple[float, float, float]:
    """Q as computed; a bound on its error; and a limit that the true Q cannot pass on this side."""
    first, last = rows.outcome_start[choice], rows.outcome_start[choice + np.uint32(1)]
    future = size = largest = radius = 0.0
    limit = 0.0 if side.ends[choice] or rows.discount < 1 else -np.inf
    for k in range(first, last):
        value = x[rows.successor[k]]
        future += rows.probability[k] * value
        size += rows.probability[k] * abs(value)
        largest, limit = max(largest, abs(value)), max(limit, side.sign * value)
        if len(side.probability_radius):
            radius += side.probability_radius[k] * abs(value)
    if len(side.reward_radius):
        radius += side.reward_radius[choice]
    rounding = (last - first + 34) * UNIT * (abs(rows.reward[choice]) + size) + TINY * (1 + largest)
    limit = np.inf if side.outward[choice] else limit
    return rows.reward[choice] + rows.discount * future, rounding + radius * (1 + 1e-6), side.sign * limit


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
            q, error, limit = outward_q(rows, above, choice, high)
            holds &= q + error <= high[state] or limit <= high[state]
            q, error, limit = outward_q(rows, below, choice, low)
            playable[choice] = q - error >= low[state] or limit >= low[state]
            if played < 0 and playable[choice]:
                played = np.int64(choice)
        policy[state] = played if holds else -1
