"""Probabilities and rewards in bulk: multiplied along a path, summed over paths, and stored as columns.

An amount is any number or vector of numbers. Irrational ones become `Balls`, since little is asked of them here.
"""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from mdpdsl.compiler.values import balls, fractions, operators, quotients, scalars, scattering
from mdpdsl.compiler.values.balls import Balls
from mdpdsl.compiler.values.errors import TooLarge
from mdpdsl.compiler.values.estimates import Estimates
from mdpdsl.compiler.values.grouping import grouped
from mdpdsl.compiler.values.numbers import Formula, Real
from mdpdsl.compiler.values.operators import Binary
from mdpdsl.compiler.values.quotients import Quotients
from mdpdsl.compiler.values.vectors import WORD_LIMIT, Coded, Fractions, Vector, apply, distinct, spread, vector
from mdpdsl.core import columns
from mdpdsl.core.arrays import Ints, objects
from mdpdsl.core.columns import Column
from mdpdsl.core.numbers import Rational
from mdpdsl.language.syntax import Place


def prepared(amount: Any) -> Any:
    """A vector that holds an irrational number as `Balls`, and anything else as it is."""
    if type(amount) is Estimates:
        return amount.tightened() or prepared(amount.precise)
    if type(amount) is Coded and Real in amount.pool.kinds:
        codes, pool = distinct(amount)
        return of_numbers([number for (number,) in pool]).take(codes)
    return amount


def of_numbers(values: Sequence[Any]) -> Any:
    return balls.of_numbers(values) if Real in map(type, values) else vector(values)


def take(amount: Any, rows: Ints) -> Any:
    return amount.take(rows) if isinstance(amount, Vector | Balls) else amount


def _as_balls(amount: Any, size: int) -> Balls:
    return amount if type(amount) is Balls else balls.of_value(amount, size)


def _combined(exactly: Binary, in_floats: Binary, a: Any, b: Any, size: int) -> Any:
    a, b = prepared(a), prepared(b)
    if {type(a), type(b)}.isdisjoint([Real, Balls]):
        return exactly(a, b)
    return in_floats(_as_balls(a, size), _as_balls(b, size))


def times(a: Any, b: Any, size: int) -> Any:
    for x, y in (a, b), (b, a):
        if type(x) is int and x in (0, 1):
            return prepared(y) if x else 0
    return _combined(operators.multiply, balls.multiply, a, b, size)


def plus(a: Any, b: Any, size: int) -> Any:
    return prepared(b) if type(a) is int and a == 0 else _combined(operators.add, balls.add, a, b, size)


def expect_finite(amount: Any) -> None:
    """An irrational number is stored as a float."""
    if type(amount := prepared(amount)) in (Real, Balls) and not _as_balls(amount, 1).is_finite:
        raise TooLarge("this number is irrational, and too large for floating point")


def sums(amount: Any, groups: Ints, count: int) -> Any:
    """The total of each of `count` groups, where `groups` has the group of each row."""
    if type(amount) is Balls:
        return balls.sums(amount, groups, count)
    if not isinstance(amount, Vector):
        return operators.multiply(Fractions(np.bincount(groups, minlength=count)), amount)
    if type(amount) is Quotients and (added := quotients.sums(amount, groups, count)) is not None:
        return added
    if type(amount) is Fractions and (found := fractions.aligned([amount], room=len(groups) + 1)):
        (numerators,), denominator, _ = found
        totals = np.zeros(count, numerators.dtype)
        np.add.at(totals, groups, numerators)
        result = Fractions(totals, denominator)
        return fractions.reduced(result) if totals.dtype == object and result.bound < WORD_LIMIT else result
    results: list[Any] = [None] * count
    for group, term in zip(groups.tolist(), amount.tolist(), strict=True):
        results[group] = term if results[group] is None else scalars.add(results[group], term)
    return vector([0 if result is None else result for result in results])


def weighted_sums(weight: Any, amount: Any, groups: Ints, count: int) -> Any:
    """Exact amounts are summed apart from irrational ones, so that where they cancel the total is exactly 0."""
    parts = [amount]
    if type(amount) is Coded and Real in amount.pool.kinds and type(weight) not in (Real, Balls):
        parts = [apply(lambda x, kept: x if (type(x) is Real) == kept else 0, amount, kept) for kept in (False, True)]
    totals = (sums(times(weight, part, len(groups)), groups, count) for part in parts)
    return reduce(partial(plus, size=count), totals)


def joined(parts: Sequence[Any], sizes: Sequence[int]) -> Any:
    if not any(type(part) is Balls for part in parts):
        return scattering.joined(parts, sizes)
    return balls.joined([_as_balls(prepared(part), size) for part, size in zip(parts, sizes, strict=True)])


class ColumnWriter:
    """Collects amounts, block by block, in as little memory as they allow."""

    def __init__(self, field: Any = None) -> None:
        self.field = field  # of a symbolic model
        self.parts: list[Any] = []  # amounts, or pairs of codes and the amount that they index
        self.irrational: Place | None = None

    def write(self, amount: Any, size: int) -> None:
        amount = amount if type(amount) is Balls else prepared(spread(amount, size))
        if type(amount) is Balls:
            self.irrational = self.irrational or amount.at
            self.parts.append((None, amount))
        elif size:
            codes, member = grouped(amount.key())
            self.parts.append((codes.astype(np.min_scalar_type(len(member))), amount.take(member)))

    def column(self, least: float | None = None) -> Column:
        """`least` is a floor for approximate numbers, so that a probability that underflows is still positive."""
        parts, self.parts = self.parts, []
        if self.irrational:
            whole = balls.joined(
                [pool if codes is None else _as_balls(pool, len(pool)).take(codes) for codes, pool in parts]
            )
            middle = whole.middle if least is None else np.maximum(whole.middle, least)
            return columns.Floating(middle, whole.radius if least is None else whole.radius + least)
        if not parts:
            return columns.exact_column([])
        sizes = [len(pool) for _, pool in parts]
        pool = spread(scattering.joined([pool for _, pool in parts], sizes), sum(sizes))
        merged, member = grouped(pool.key())
        merged, first = merged.astype(np.min_scalar_type(len(member))), np.cumsum([0, *sizes]).tolist()
        codes = np.concatenate([merged[start:].take(part) for start, (part, _) in zip(first, parts, strict=False)])
        return columns.Pooled(codes, self._exact(pool.take(member)))

    def _exact(self, pool: Vector) -> Column:
        if type(pool) is Fractions and not self.field:
            pool = fractions.reduced(pool)
            return columns.Ratios(pool.numerators * 1, pool.denominator)
        return columns.Exact(objects(element(number, self.field) for number in pool.tolist()))


def element(number: Any, field: Any = None) -> Any:
    """An exact number as a model stores it: a `Rational`, or in a symbolic model an element of its field."""
    if type(number) is Formula:
        return number.element
    return field(Rational(number)) if field else number if type(number) is Rational else Rational(number)


def column(amount: Any, size: int, field: Any = None) -> tuple[Column, Place | None]:
    """One amount as a column, and the place that makes it approximate."""
    writer = ColumnWriter(field)
    writer.write(amount, size)
    return writer.column(), writer.irrational
