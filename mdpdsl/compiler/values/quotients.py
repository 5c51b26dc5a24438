"""Fractions with a denominator for each row, as from `a / (a + b)`, where no common one is small.

As in `fractions`, a function gives None where it does not apply, here because int64 would overflow.
"""

import math
from collections.abc import Sequence
from typing import final

import numpy as np

from mdpdsl.compiler.values import fractions, scalars
from mdpdsl.compiler.values.grouping import Key, combined
from mdpdsl.compiler.values.scalars import Scalar
from mdpdsl.compiler.values.vectors import WORD_LIMIT, Fractions, Value, Vector, flags
from mdpdsl.core.arrays import Array, Index, Ints

_SMALL = 2**20  # a common denominator up to here is the better form


@final
class Quotients(Vector):
    """In lowest terms, with positive denominators."""

    def __init__(self, numerators: Array, denominators: Array) -> None:
        self.numerators, self.denominators = numerators, denominators

    def __len__(self) -> int:
        return len(self.numerators)

    def take(self, rows: Ints) -> "Quotients":
        return Quotients(self.numerators.take(rows), self.denominators.take(rows))

    def key(self) -> Key:
        return combined([Fractions(self.numerators).key(), Fractions(self.denominators).key()])

    def tolist(self) -> list[Scalar]:
        return list(map(scalars.fraction, self.numerators.tolist(), self.denominators.tolist()))


def as_quotients(value: Value) -> Quotients | None:
    """Not always in lowest terms, and with one entry for what is the same in every row."""
    if type(value) is Quotients:
        return value
    part = fractions.as_fractions(value)
    if part is not None and max(part.bound, part.denominator) >= WORD_LIMIT:
        part = fractions.reduced(part)
    if part is None or max(part.bound, part.denominator) >= WORD_LIMIT:
        return None
    return Quotients(part.numerators.astype(np.int64), np.array([part.denominator]))


def _lowest(numerators: Array | None, denominators: Array | None) -> Vector | None:
    if numerators is None or denominators is None:
        return None
    common = np.gcd(numerators, denominators) * np.sign(denominators)
    numerators, denominators = numerators // common, denominators // common
    if (shared := math.lcm(*denominators[:: len(denominators) // 16 + 1].tolist())) <= _SMALL:
        scales, rest = np.divmod(shared, denominators)
        if not rest.any() and (scaled := _product(numerators, scales)) is not None:
            return Fractions(scaled, shared)
    return Quotients(numerators, denominators)


def _product(a: Array, b: Array) -> Array | None:
    return a * b if np.abs(np.multiply(a, b, dtype=float)).max() < WORD_LIMIT // 2 else None


def _over_one_denominator(a: Quotients, b: Quotients) -> tuple[Array, Array, Array] | None:
    common = np.gcd(a.denominators, b.denominators)
    scale_a, scale_b = b.denominators // common, a.denominators // common
    x, y, shared = _product(a.numerators, scale_a), _product(b.numerators, scale_b), _product(a.denominators, scale_a)
    return None if x is None or y is None or shared is None else (x, y, shared)


def additive(combine: np.ufunc, a: Quotients, b: Quotients) -> Vector | None:
    parts = _over_one_denominator(a, b)
    return _lowest(combine(parts[0], parts[1]), parts[2]) if parts else None


def multiply(a: Quotients, b: Quotients) -> Vector | None:
    return _lowest(_product(a.numerators, b.numerators), _product(a.denominators, b.denominators))


def divide(a: Quotients, b: Quotients) -> Vector | None:
    return multiply(a, Quotients(b.denominators, b.numerators)) if np.all(b.numerators) else None


def floor_divide(a: Quotients, b: Quotients) -> Vector | None:
    parts = _over_one_denominator(a, b)
    return Fractions(parts[0] // parts[1]) if parts and np.all(b.numerators) else None


def compare(relation: np.ufunc, a: Quotients, b: Quotients) -> Fractions | None:
    x, y = _product(a.numerators, b.denominators), _product(b.numerators, a.denominators)
    return None if x is None or y is None else flags(relation(x, y))


def extreme(pick: np.ufunc, a: Quotients, b: Quotients) -> Vector | None:
    parts = _over_one_denominator(a, b)
    return _lowest(pick(parts[0], parts[1]), parts[2]) if parts else None


def sums(a: Quotients, groups: Ints, count: int) -> Vector | None:
    common = np.ones(count, np.int64)
    np.lcm.at(common, groups, a.denominators)
    scales, rest = np.divmod(common[groups], a.denominators)
    if common.min() <= 0 or common.max() >= WORD_LIMIT or rest.any():  # an overflow leaves no common multiple
        return None
    if np.bincount(groups, np.abs(np.multiply(a.numerators, scales, dtype=float))).max() >= WORD_LIMIT // 2:
        return None
    totals = np.zeros(count, np.int64)
    np.add.at(totals, groups, a.numerators * scales)
    return _lowest(totals, common)


def scattered(size: int, pieces: Sequence[tuple[Index, Value]]) -> Vector | None:
    numerators, denominators = np.zeros(size, np.int64), np.ones(size, np.int64)
    for rows, value in pieces:
        if (part := as_quotients(value)) is None:
            return None
        numerators[rows], denominators[rows] = part.numerators, part.denominators
    return _lowest(numerators, denominators)
