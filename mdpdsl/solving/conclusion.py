"""The answer to a property, from the values of the states that it asks about."""

import operator
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Array, Ints
from mdpdsl.core.columns import ULP
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.numbers import ZERO, Number, Rational, to_float
from mdpdsl.core.query import Query
from mdpdsl.solving.valuation import Valuation

_RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_RELATIONS |= {"==": operator.eq, "!=": operator.ne}


class Conclusion(NamedTuple):
    """The least and the largest answer. They differ for a range, and where the values are too near a threshold."""

    low: bool | Number
    high: bool | Number
    error_bound: float = 0.0

    def single(self) -> bool | Number:
        if self.low != self.high:
            help = "fold them with filter(min, ...) or the like, or name a state; or else use --backend exact"
            raise SpecError(
                Diagnostic(f"the answer is not one value: it runs from {self.low} to {self.high}", help=help)
            )
        return self.low


def conclude(query: Query, valuation: Valuation, error_bound: float, is_optimal: bool) -> Conclusion:
    column, error_bound = valuation.value, float(valuation.bounds(query.states, error_bound).max())
    values = column.exact_at(query.states) if valuation.is_exact else column.floats[query.states]
    if valuation.known is not None and not valuation.known[query.states].all():
        error_bound = np.inf
    if query.threshold:
        relation, bound = query.threshold
        sides, is_open = _sides(values, bound, error_bound)
        if is_optimal and query.sides is not None:
            sides, is_open = query.sides, np.zeros(len(values), bool)
        holds = _RELATIONS[relation](sides, 0)
        low, high = (int(np.count_nonzero(marks)) for marks in (holds & ~is_open, holds | is_open))
        if query.fold == "count":
            return Conclusion(Rational(low), Rational(high))
        needed = 1 if query.fold == "exists" else len(values)
        return Conclusion(low >= needed, high >= needed)
    infinite = [value for value in values if isinstance(value, float)] if valuation.is_exact else []
    finite = [value for value in values if not isinstance(value, float)] if valuation.is_exact else values.tolist()
    if query.fold in ("sum", "avg"):
        share = len(values) if query.fold == "avg" else 1
        total = sum(infinite) if infinite else sum(finite, ZERO) if valuation.is_exact else float(values.sum())
        rounding = 0.0 if valuation.is_exact else len(values).bit_length() * 8 * ULP * float(np.abs(values).sum())
        return Conclusion(total / share, total / share, (error_bound * len(values) + rounding) / share)
    least = -np.inf if -np.inf in infinite else min(finite, default=np.inf)
    most = np.inf if np.inf in infinite else max(finite, default=-np.inf)
    if query.fold == "range" and not valuation.is_exact and 0 < most - least <= error_bound:  # as good as one value
        return Conclusion((least + most) / 2, (least + most) / 2, error_bound + most - least)
    return Conclusion(most if query.fold == "max" else least, least if query.fold == "min" else most, error_bound)


def _sides(values: Array, bound: Rational, error_bound: float) -> tuple[Ints, Array]:
    """The sign of each value less the bound, and whether that is in doubt."""
    if values.dtype == object:
        gaps = [value if isinstance(value, float) else value - bound for value in values]
        return np.array([int(gap > 0) - int(gap < 0) for gap in gaps]), np.zeros(len(values), bool)
    gap = values - to_float(bound)
    return np.sign(gap), ~np.isinf(gap) & ~(
        np.abs(gap) > (error_bound + 2 * ULP * abs(to_float(bound))) * (1 + 4 * ULP)
    )
