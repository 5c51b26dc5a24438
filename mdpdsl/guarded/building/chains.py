"""From the rates or the counts of a Markov chain to probabilities. A chain has one choice in each state."""

import math

import numpy as np

from mdpdsl.compiler.values import amounts, operators
from mdpdsl.compiler.values.amounts import Amount, InFloats
from mdpdsl.compiler.values.vectors import Fractions, apply
from mdpdsl.core.arrays import owners
from mdpdsl.guarded.building.exploration import Exploration
from mdpdsl.guarded.checks import current_value


def embedded(found: Exploration, weight: Amount) -> tuple[Amount, Amount]:
    """The chance of each jump, and for each state 1 over its total weight: in continuous time, the mean stay."""
    n, state = len(found.keys), owners(found.outcome_start)
    halted = Fractions((np.diff(found.outcome_start) == 0).astype(np.int64))
    total = amounts.plus(amounts.sums(weight, state, n), halted, n)
    stay = amounts.divided(1, total, n)
    return amounts.times(weight, amounts.take(stay, state), len(state)), stay


def uniformised(found: Exploration, rate: Amount) -> Amount:
    """A chain in steps that spends the same share of time in each state. Every state must have a loop already."""
    n, state = len(found.keys), owners(found.outcome_start)
    size, is_loop = len(state), (found.successor == state).astype(np.int64)
    away = amounts.times(rate, Fractions(1 - is_loop), size)
    leaving = amounts.sums(away, state, n)
    fastest = amounts.column(leaving if type(leaving) is InFloats else apply(current_value, leaving), n)[0].floats.max()
    per_step = operators.power(2, -math.frexp(min(max(fastest * 1.001, 1e-300), 1e300))[1])
    rest = amounts.plus(1, amounts.times(operators.subtract(0, per_step), leaving, n), n)
    return amounts.plus(
        amounts.times(per_step, away, size), amounts.times(amounts.take(rest, state), Fractions(is_loop), size), size
    )
