"""Numbers that are costly to compute exactly, many at once: irrational ones, and fractions too long for int64.

They are computed in ball arithmetic, and again exactly in the rows where floats do not settle a matter. So the results
are those of the single values, only sooner.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import final

import numpy as np

from mdpdsl.compiler.values import numbers, scalars
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.grouping import Key
from mdpdsl.compiler.values.numbers import RATIONALS, Real
from mdpdsl.compiler.values.quotients import Quotients
from mdpdsl.compiler.values.scalars import Scalar
from mdpdsl.compiler.values.vectors import (
    Coded,
    Condition,
    Fractions,
    Value,
    Vector,
    array,
    distinct,
    flags,
    spread,
    take,
)
from mdpdsl.core import balls
from mdpdsl.core.arrays import Ints
from mdpdsl.core.balls import Balls
from mdpdsl.core.columns import Ratios

WORTHWHILE = 32  # rows
_MOST_STEPS = 100  # operations that computing a row again may take
_TIGHT, _LOOSE = 2.0**-37, 2.0**-30  # eleven digits, and nine


@final
class Estimates(Vector):
    """`precisely` computes some rows again, or with None all, from the `operands` that these came from."""

    def __init__(
        self,
        floats: Balls,
        precisely: Callable[[Ints | None], Vector],
        operands: Sequence[Value],
        keeps_rational: bool = True,
    ) -> None:
        self.floats, self._precisely = floats, precisely
        self.steps = _steps(operands)
        self.is_rational: bool = keeps_rational and not any(map(is_irrational, operands))
        self.known: Vector | None = None  # all the rows, once they have been computed

    def __len__(self) -> int:
        return len(self.floats.middle)

    def precise(self, rows: Ints | None = None) -> Vector:
        if self.known is None:
            if rows is not None and len(rows):
                return self._precisely(rows)
            self.known = self._precisely(None)
        return self.known if rows is None else self.known.take(rows)

    def take(self, rows: Ints) -> Vector:
        if len(rows) < WORTHWHILE or self.steps > _MOST_STEPS or self.known is not None:
            return self.precise(rows)
        return Estimates(
            self.floats.take(rows), lambda inner: self.precise(rows if inner is None else rows[inner]), [self]
        )

    def key(self) -> Key:
        return self.precise().key()

    def tolist(self) -> list[Scalar]:
        return self.precise().tolist()

    def tightened(self) -> Balls:
        """The floats, each with eleven digits, or eleven decimals and nine digits. Cancellation may have cost them."""
        middle, radius = self.floats
        size, rows = np.abs(middle), np.zeros(0, np.intp)
        if len(close := np.flatnonzero(radius > _TIGHT * size)):
            rows = close[radius[close] > np.minimum(_TIGHT, _LOOSE * size[close])]
        if len(rows):
            middle, radius = middle.copy(), radius.copy()
            middle[rows], radius[rows] = enclosure(self.precise(rows))
        return Balls(middle, radius)


def exact(value: Value) -> Value:
    """The value, with rational numbers in an exact form."""
    return value.precise() if type(value) is Estimates and value.is_rational else value


def repeated(value: Value, rows: Ints) -> Value:
    """`take`, of many more rows than the value has. What is costly is done before they are repeated."""
    few = exact(value)
    is_long = type(few) is Quotients or (
        type(few) is Fractions and few.numerators.dtype == object and few.denominator > 1
    )
    if not isinstance(few, Vector) or not is_long or len(rows) < WORTHWHILE:
        return take(few, rows)
    return Estimates(enclosure(few).take(rows), lambda inner: few.take(rows if inner is None else rows[inner]), [])


def precise_at(value: Value, rows: Ints | None) -> Value:
    if type(value) is Estimates:
        return value.precise(rows)
    return value.take(rows) if isinstance(value, Vector) and rows is not None else value


def is_irrational(value: Value) -> bool:
    """Whether it may hold an irrational number."""
    if type(value) is Estimates:
        return not value.is_rational
    return type(value) is Real or (type(value) is Coded and Real in value.pool.kinds)


def are_numbers(values: Sequence[Value]) -> bool:
    kinds = set[type]().union(*(value.pool.kinds if type(value) is Coded else {type(value)} for value in values))
    return kinds <= RATIONALS | {Real, Fractions, Quotients, Estimates}


def enclosure(value: Value) -> Balls:
    """Of a vector of numbers, or of a single one as one row."""
    if type(value) is Estimates:
        return value.floats
    if type(value) is Fractions:
        if max(value.bound, value.denominator) > 10**150:  # so a float may overflow or underflow
            return balls.rounded(Ratios(value.numerators, value.denominator).floats, 2, value.numerators != 0)
        middle = value.numerators.astype(float)
        middle /= float(value.denominator)
        return balls.rounded(middle, 0 if value.denominator == 1 and value.bound < 2**53 else 2, False)
    if type(value) is Quotients:
        return balls.rounded(value.numerators / value.denominators, 2, False)
    if not isinstance(value, Vector):
        return enclosure_of([value])
    codes, pool = distinct(value)
    return enclosure_of([number for (number,) in pool]).take(codes)


def enclosure_of(values: Sequence[Scalar]) -> Balls:
    each = [numbers.ball(scalars.number(value)) for value in values]
    middle, radius = np.array([float(ball) for ball in each]), np.array([float(ball.rad()) for ball in each])
    return balls.rounded(middle, 1, np.array([not ball.is_zero() for ball in each], bool), radius)


def estimated(
    exactly: Callable[..., Value], in_floats: Callable[..., Balls], *values: Value, keeps_rational: bool = False
) -> Estimates | None:
    """A function of numbers. None where floats will not do, or would not pay."""
    if _steps(values) > _MOST_STEPS or not (size := _worthwhile(values)):
        return None
    result = in_floats(*map(enclosure, values))

    def precisely(rows: Ints | None) -> Vector:
        return spread(exactly(*(precise_at(value, rows) for value in values)), size if rows is None else len(rows))

    if not result.is_finite:  # as at the edge of a domain, where 0 ** 0.5 is 0 all the same
        rows = np.flatnonzero(~np.isfinite(result.radius))
        with suppress(EvaluationError):
            result.middle[rows], result.radius[rows] = enclosure(precisely(rows))
    return Estimates(result, precisely, values, keeps_rational) if result.is_finite else None


def compared(exactly: Callable[[Value, Value], Condition], relation: np.ufunc, a: Value, b: Value) -> Fractions | None:
    if not _worthwhile((a, b)):
        return None
    x, y = enclosure(a), enclosure(b)
    held, gap = relation(x.middle, y.middle), x.middle - y.middle
    np.abs(gap, out=gap)
    gap *= 0.5  # which more than covers the rounding here
    gap -= y.radius
    if len(close := np.flatnonzero(~(gap > x.radius))):
        held[close] = array(exactly(precise_at(a, close), precise_at(b, close)), len(close))
    return flags(held)


def _steps(values: Sequence[Value]) -> int:
    return 1 + sum(value.steps for value in values if type(value) is Estimates)


def _worthwhile(values: Sequence[Value]) -> int:
    """The number of rows, or 0 if they are too few or not all numbers."""
    size = max((len(value) for value in values if isinstance(value, Vector)), default=0)
    return size if size >= WORTHWHILE and are_numbers(values) else 0
