"""Probabilities and rewards in bulk: multiplied along a path, summed over paths, and stored as columns.

An amount is a number or a vector of numbers. Irrational ones become floats with radii, as nothing here compares them.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from random import Random
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, final

import numpy as np

from mdpdsl.compiler.values import fractions, operators, quotients, scalars, scattering
from mdpdsl.compiler.values.errors import TooLarge
from mdpdsl.compiler.values.estimates import WORTHWHILE, Estimates, enclosure, enclosure_of, is_irrational
from mdpdsl.compiler.values.grouping import grouped
from mdpdsl.compiler.values.numbers import Formula, Real
from mdpdsl.compiler.values.quotients import Quotients
from mdpdsl.compiler.values.scalars import Scalar
from mdpdsl.compiler.values.vectors import (
    WORD_LIMIT,
    Coded,
    Fractions,
    Value,
    Vector,
    apply,
    distinct,
    item,
    spread,
    vector,
)
from mdpdsl.core import balls, columns
from mdpdsl.core.arrays import Array, Floats, Ints, objects, offsets
from mdpdsl.core.balls import TINY, Balls
from mdpdsl.core.columns import Column
from mdpdsl.core.numbers import Rational
from mdpdsl.language.syntax import Place

if TYPE_CHECKING:
    from sympy.polys.domains import FractionField
    from sympy.polys.fields import FracElement

_MANY_PRODUCTS = 4096
_LARGE = 1e150  # beyond it, or below its inverse, a product of two floats may overflow or underflow


@final
class InFloats(NamedTuple):
    """Amounts of which only the floats are kept. `at` made them irrational, and is None if they are rational."""

    floats: Balls
    at: Place | None


Amount: TypeAlias = "Value | InFloats"


def prepared(amount: Amount) -> Amount:
    """A vector in floats if it holds an irrational number, and in an exact form otherwise."""
    if type(amount) is Estimates:
        sample = () if amount.is_rational else Random(0).sample(range(len(amount)), min(len(amount), 16))
        at = _irrational(item(amount, row) for row in sample)
        return InFloats(amount.tightened(), at) if at else prepared(amount.precise())
    if type(amount) is Coded and is_irrational(amount):
        codes, pool = distinct(amount)
        values = [number for (number,) in pool]
        if not (at := _irrational(values)):
            return vector(values).take(codes)
        floats = enclosure_of(values)
        return InFloats(floats.take(codes), at) if _are_moderate(floats) else amount
    return amount


def deferred(amount: Amount) -> Amount:
    """As `prepared`, but many long fractions become floats too. Their column computes them exactly on demand."""
    if type(amount) is Estimates and amount.is_rational:
        return InFloats(amount.tightened(), None)
    is_long = type(amount) is Quotients and len(amount) >= WORTHWHILE
    return InFloats(enclosure(amount), None) if type(amount) is Quotients and is_long else amount


def _irrational(values: Iterable[Scalar]) -> Place | None:
    return next((value.at for value in values if type(value) is Real), None)


def _are_moderate(floats: Balls) -> bool:
    size = np.abs(floats.middle)
    return bool((size < _LARGE).all() and ((size > 1 / _LARGE) | (floats.radius == 0)).all())


def take(amount: Amount, rows: Ints) -> Amount:
    if type(amount) is InFloats:
        return InFloats(amount.floats.take(rows), amount.at)
    return amount.take(rows) if isinstance(amount, Vector) else amount


def _in_floats(amount: Amount, size: int) -> InFloats:
    if type(amount) is InFloats:
        return amount
    floats = amount.tightened() if type(amount) is Estimates else enclosure(amount)
    if not isinstance(amount, Vector):
        return InFloats(floats.take(np.zeros(size, np.intp)), _irrational([amount]))
    return InFloats(floats, _irrational(amount.tolist()) if is_irrational(amount) else None)


def _combined(exactly: operators.Operator, a: Amount, b: Amount, size: int) -> Amount:
    a, b = (_in_floats(x, size) if type(x) is Real and _are_moderate(enclosure(x)) else prepared(x) for x in (a, b))
    if type(a) is not InFloats and type(b) is not InFloats:
        return prepared(exactly.precisely(a, b))
    x, y = _in_floats(a, size), _in_floats(b, size)
    return InFloats(exactly.on_balls(x.floats, y.floats), x.at or y.at)


def times(a: Amount, b: Amount, size: int) -> Amount:
    for x, y in (a, b), (b, a):
        if type(x) is int and x in (0, 1):
            return prepared(y) if x else 0
    return _combined(operators.multiply, a, b, size)


def deferred_product(a: Amount, b: Amount, size: int) -> Amount:
    """As `times`, but in floats where two draws would make many long fractions."""
    if size >= _MANY_PRODUCTS and isinstance(a, Vector) and isinstance(b, Vector) and (_is_long(a) or _is_long(b)):
        x, y = _in_floats(a, size), _in_floats(b, size)
        if _are_moderate(x.floats) and _are_moderate(y.floats):
            return times(x, y, size)
    return times(a, b, size)


def _is_long(amount: Vector) -> bool:
    """Whether int64 may not hold the product of two such numerators."""
    form = amount.pool.fractions if type(amount) is Coded else amount
    return type(form) is not Fractions or form.bound**2 >= WORD_LIMIT


def plus(a: Amount, b: Amount, size: int) -> Amount:
    return prepared(b) if type(a) is int and a == 0 else _combined(operators.add_numbers, a, b, size)


def divided(a: Amount, b: Amount, size: int) -> Amount:
    return _combined(operators.divide, a, b, size)


def expect_finite(amount: Amount) -> None:
    """An irrational number is stored as a float."""
    amount = prepared(amount)
    is_approximate = amount.at if type(amount) is InFloats else is_irrational(amount)
    if is_approximate and not _in_floats(amount, 1).floats.is_finite:
        raise TooLarge("this number is irrational, and too large for floating point")


def sums(amount: Amount, groups: Ints, count: int) -> Amount:
    """The total of each of `count` groups, where `groups` has the group of each row."""
    if type(amount) is not InFloats:
        return precise_sums(amount, groups, count)

    def add_up(terms: Floats) -> Floats:
        return np.asarray(np.bincount(groups, terms, count), float)

    return InFloats(balls.sums(amount.floats, add_up, np.bincount(groups, minlength=count)), amount.at)


def precise_sums(amount: Value, groups: Ints, count: int) -> Value:
    if not isinstance(amount, Vector):
        return operators.multiply.precisely(Fractions(np.bincount(groups, minlength=count)), amount)
    amount = amount.precise() if type(amount) is Estimates else amount
    if type(amount) is Quotients and (added := quotients.sums(amount, groups, count)) is not None:
        return added
    terms = fractions.as_fractions(amount)
    if terms is not None and (found := fractions.aligned([terms], room=len(groups) + 1)):
        (numerators,), denominator, _ = found
        totals = np.zeros(count, numerators.dtype)
        np.add.at(totals, groups, numerators)
        result = Fractions(totals, denominator)
        return fractions.reduced(result) if totals.dtype == object and result.bound < WORD_LIMIT else result
    results: list[Scalar] = [0] * count
    for group, term in zip(groups.tolist(), amount.tolist(), strict=True):
        results[group] = scalars.add(results[group], term)
    return vector(results)


def weighted_sums(weight: Amount, amount: Amount, groups: Ints, count: int) -> Amount:
    """Exact amounts are summed apart from irrational ones, so that where they cancel the total is exactly 0."""
    parts = [amount]
    if type(amount) is Coded and is_irrational(amount) and type(weight) not in (Real, InFloats):
        parts = [apply(_only, amount, is_real) for is_real in (False, True)]
    totals = (sums(times(weight, part, len(groups)), groups, count) for part in parts)
    return reduce(partial(plus, size=count), totals)


def _only(number: Scalar, is_real: bool) -> Scalar:
    return number if (type(number) is Real) == is_real else 0


def joined(parts: Sequence[Amount], sizes: Sequence[int]) -> Amount:
    values = [part for part in parts if type(part) is not InFloats]
    if len(values) == len(parts):
        return scattering.joined(values, sizes)
    floats = [_in_floats(prepared(part), size) for part, size in zip(parts, sizes, strict=True)]
    return InFloats(balls.joined([part.floats for part in floats]), next((p.at for p in floats if p.at), None))


class ColumnWriter:
    """Collects amounts, block by block, in as little memory as they allow."""

    def __init__(self, field: "FractionField | None" = None) -> None:
        self.field = field  # of a symbolic model
        self.parts: list[tuple[Ints | None, Balls | Vector]] = []  # numbers, and the one that each row has
        self.irrational: Place | None = None

    def write(self, amount: Amount, size: int) -> None:
        amount = prepared(amount if type(amount) is InFloats else spread(amount, size))
        if type(amount) is InFloats or is_irrational(amount):
            floats, at = _in_floats(amount, size)
            self.irrational = self.irrational or at
            self.parts.append((None, floats))
        elif size:
            numbers = spread(amount, size)
            codes, member = grouped(numbers.key())
            codes = codes.astype(np.min_scalar_type(len(member)))
            self.parts.append((codes, numbers.take(member)))

    def column(self, least: float | None = None, exactly: Callable[[Ints], Array] | None = None) -> Column:
        """`least` is a floor for approximate numbers, so that a probability that underflows is still positive.

        `exactly` computes some entries again. It is needed if amounts were `deferred`.
        """
        parts, self.parts = self.parts, []
        coded = [(codes, pool) for codes, pool in parts if codes is not None and isinstance(pool, Vector)]
        if len(coded) == len(parts):
            return self._pooled(coded) if parts else columns.exact_column([])
        middle, radius = _joined_floats(parts, least)
        if exactly and not self.irrational:
            everyone = np.arange(len(middle), dtype=np.int32)
            return columns.Derived(len(middle), lambda: middle, lambda index: exactly(everyone[index]), lambda: radius)
        return columns.Floating(middle, radius)

    def _pooled(self, parts: Sequence[tuple[Ints, Vector]]) -> Column:
        sizes = [len(pool) for _, pool in parts]
        pool = spread(scattering.joined([pool for _, pool in parts], sizes), sum(sizes))
        merged, member = grouped(pool.key())
        merged, first = merged.astype(np.min_scalar_type(len(member))), np.cumsum([0, *sizes]).tolist()
        codes = np.concatenate([merged[start:].take(part) for start, (part, _) in zip(first, parts, strict=False)])
        return columns.Pooled(codes, self._exact(pool.take(member)))

    def _exact(self, pool: Vector) -> Column:
        if not self.field and (ratios := fractions.as_fractions(pool)) is not None:
            ratios = fractions.reduced(ratios)
            return columns.Ratios(ratios.numerators * 1, ratios.denominator)
        return columns.Exact(objects(element(number, self.field) for number in pool.tolist()))


def _joined_floats(parts: Sequence[tuple[Ints | None, Balls | Vector]], least: float | None) -> Balls:
    pools = [(rows, pool if isinstance(pool, Balls) else enclosure(pool)) for rows, pool in parts]
    start = offsets(np.array([len(floats.middle if rows is None else rows) for rows, floats in pools]))
    whole = Balls(np.empty(start[-1]), np.empty(start[-1]))
    for (rows, floats), first, last in zip(pools, start, start[1:], strict=False):
        floats = floats if least is None else Balls(np.maximum(floats.middle, least), floats.radius + least)
        whole.middle[first:last], whole.radius[first:last] = floats if rows is None else floats.take(rows)
    return whole


def element(number: Scalar, field: "FractionField | None" = None) -> "Rational | FracElement":
    """An exact number as a model stores it: a `Rational`, or in a symbolic model an element of its field."""
    if type(number) is Formula:
        return number.element
    assert isinstance(number, (int, Rational))
    return field(Rational(number)) if field else Rational(number)


def column(amount: Amount, size: int, field: "FractionField | None" = None) -> tuple[Column, Place | None]:
    """Some probabilities as a column, and the place that makes it approximate."""
    writer = ColumnWriter(field)
    writer.write(amount, size)
    return writer.column(least=TINY), writer.irrational
