"""Q and the best choices, given values that may be exact, approximate or infinite."""

import numpy as np

from mdpdsl.core.arrays import Array, Bools, Floats, Index, Ints, group_sums, objects
from mdpdsl.core.columns import Column, Derived, Extended, Ratios
from mdpdsl.numerics.bellman import action_values, best_values, expected
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.rounding import RELATIVE, input_error, rounding_error


def q_column(problem: Problem, value: Column, bound: float | None = None) -> Column:
    """Q for each choice. It is nan if that may lead to both infinities, or to values that the bound does not cover."""
    if isinstance(value, Extended):
        return Extended(q_column(problem, value.finite, bound), _infinite_part(problem, value))
    n_choices = problem.process.n_choices

    def exact_at(index: Index) -> Array:
        scaled, denominator = scaled_q(problem, value, np.arange(n_choices)[index])
        return np.asarray(scaled / denominator)

    def floats() -> Floats:
        q = action_values(problem, value.floats)
        return q if bound is None else np.where(_carried_radius(problem, value) > bound, np.nan, q)

    return Derived(n_choices, floats, exact_at)


def scaled_q(problem: Problem, value: Column, choices: Ints) -> tuple[Array, int]:
    """Exact Q times a denominator, and that denominator. Leaving long fractions unreduced saves most of the time."""
    numerators, denominator = common_denominator(value)
    rows = problem.under(choices)
    return action_values(rows, numerators, rows.process.reward.exact * denominator), denominator


def common_denominator(value: Column) -> tuple[Array, int]:
    if isinstance(value, Ratios):
        return objects(value.numerators.tolist()), value.denominator
    return value.exact, 1


def best_choices(problem: Problem, value: Column, bound: float | None, among: Bools | None = None) -> Bools:
    """The choices with the best Q: exactly those if `bound` is None, otherwise all that the bound cannot rule out."""
    process = problem.process
    if isinstance(value, Extended):
        infinite = _infinite_part(problem, value)
        tier = np.where(np.isnan(infinite), -np.inf, infinite)
        top = tier == best_values(process, tier)[process.state_of]
        return np.asarray(top & ((tier != 0) | best_choices(problem, value.finite, bound, top)))
    with np.errstate(all="ignore"):
        q = action_values(problem, value.floats)
        spread = (
            problem.gamma * (bound or 0.0) + rounding_error(process, value.floats) + _carried_radius(problem, value)
        )
        extra = input_error(process, value.floats)
        reach = spread * (1 + 1e-6) + RELATIVE * np.abs(q) + (0 if extra is None else extra)
        floor = np.nan_to_num(q - reach, nan=-np.inf, neginf=-np.inf)
        best = ~(
            q + reach
            < best_values(process, floor if among is None else np.where(among, floor, -np.inf))[process.state_of]
        )
    if among is not None:
        best &= among
    return best if bound is not None else _settle(problem, value, best)


def _settle(problem: Problem, value: Column, close: Bools) -> Bools:
    """Decide exactly between the choices that floats cannot tell apart."""
    state_of = problem.process.state_of
    contested = np.flatnonzero(close & (np.bincount(state_of[close], minlength=len(value)) > 1)[state_of])
    if len(contested):
        q, _ = scaled_q(problem, value, contested)
        _, first, group = np.unique(state_of[contested], return_index=True, return_inverse=True)
        close[contested] = q == np.maximum.reduceat(q, first)[group]
    return close


def _infinite_part(problem: Problem, value: Extended) -> Floats:
    with np.errstate(invalid="ignore"):
        return group_sums(value.infinite[problem.process.successor], problem.process.outcome_start)


def _carried_radius(problem: Problem, value: Column) -> Floats:
    return np.zeros(1) if value.radius is None else expected(problem, value.radius)
