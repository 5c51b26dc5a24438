"""Vectors: a value for each row. Wherever a vector may stand, a single value means the same one in every row.

`apply` runs any function of single values over vectors, once for each distinct combination. That defines the
meaning of every operation; the array code elsewhere is only a faster way to the same result.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from mdpdsl.compiler.values import scalars
from mdpdsl.compiler.values.errors import EvaluationError, TooLarge
from mdpdsl.compiler.values.grouping import Key, combined, grouped
from mdpdsl.compiler.values.numbers import RATIONALS
from mdpdsl.compiler.values.scalars import Set, TableValue
from mdpdsl.core.arrays import Array, Ints, offsets
from mdpdsl.core.limits import MAX_ITEMS, MAX_VALUE_BYTES, MAX_VARYING_ITEMS
from mdpdsl.core.numbers import Rational

WORD_LIMIT = 2**62  # what int64 holds, with room for one addition
WIDEST = 2**4096  # beyond this a common denominator costs more than it saves


class Vector(ABC):
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Ints) -> "Vector": ...

    @abstractmethod
    def key(self) -> Key: ...

    @abstractmethod
    def tolist(self) -> list[Any]: ...


class Fractions(Vector):
    """Integers or booleans over one denominator. No numerator is larger in size than `bound`."""

    __slots__ = ("bound", "denominator", "numerators")

    def __init__(self, numerators: Any, denominator: int = 1, bound: int | None = None) -> None:
        self.numerators, self.denominator = numerators, denominator
        self.bound = self.largest() if bound is None else bound

    def __len__(self) -> int:
        return len(self.numerators)

    def largest(self) -> int:
        if type(self.numerators) is int:
            return abs(self.numerators)
        return max(int(self.numerators.max(initial=0)), -int(self.numerators.min(initial=0)))

    def take(self, rows: Ints) -> "Fractions":
        return Fractions(self.numerators.take(rows), self.denominator, self.bound)

    def key(self) -> Key:
        if self.numerators.dtype == bool or not len(self):
            return Key(self.numerators.astype(np.int64), 2)
        if self.numerators.dtype == object:
            codes: dict[int, int] = {}
            return Key(np.array([codes.setdefault(n, len(codes)) for n in self.numerators.tolist()]), len(codes))
        low = int(self.numerators.min())
        return Key(self.numerators - low if low else self.numerators, int(self.numerators.max()) - low + 1)

    def tolist(self) -> list[Any]:
        numerators: list[Any] = self.numerators.tolist()
        return numerators if self.denominator == 1 else [scalars.fraction(n, self.denominator) for n in numerators]


class Pool:
    """Distinct values, shared by the vectors that pick from them."""

    def __init__(self, items: Sequence[Any]) -> None:
        self.items = items

    @cached_property
    def kinds(self) -> set[type]:
        return set(map(type, self.items))

    @cached_property
    def flat(self) -> tuple[Vector, Ints] | None:
        """If every value is a list or a word: all their items, and where each one's begin."""
        if not self.kinds <= {tuple, str} or sum(map(len, self.items)) > MAX_ITEMS:
            return None
        return vector(list(chain.from_iterable(self.items))), offsets(np.array([len(item) for item in self.items]))


class Coded(Vector):
    """Values of any kind, as positions in a pool."""

    __slots__ = ("codes", "pool")

    def __init__(self, codes: Ints, pool: Pool) -> None:
        self.codes, self.pool = codes, pool

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Ints) -> "Coded":
        return Coded(self.codes.take(rows), self.pool)

    def key(self) -> Key:
        return Key(self.codes, len(self.pool.items))

    def tolist(self) -> list[Any]:
        return [self.pool.items[code] for code in self.codes.tolist()]


class Bundle(Vector):
    """A list, set or table in each row, stored item by item. Item k is in the rows where `present[k]` is true.

    An `interval` has two items, its ends.
    """

    def __init__(self, size: int, kind: str, items: Sequence[Any], values: Sequence[Any], present: Sequence[Any]):
        self.size, self.kind, self.items, self.values, self.present = size, kind, items, values, present
        self.weight: int = sum(part.weight if type(part) is Bundle else 1 for part in values or items)

    def __len__(self) -> int:
        return self.size

    @property
    def is_tuple(self) -> bool:
        """Whether it is a list of the same length in every row."""
        return self.kind == "list" and all(present is True for present in self.present)

    def take(self, rows: Ints) -> "Bundle":
        parts = ([take(part, rows) for part in parts] for parts in (self.items, self.values, self.present))
        return Bundle(len(rows), self.kind, *parts)

    def key(self) -> Key:
        parts = chain(self.items, self.values, self.present)
        constant = Key(np.zeros(self.size, np.int64), 1)
        return combined(chain([constant], (part.key() for part in parts if isinstance(part, Vector))))

    def tolist(self) -> list[Any]:
        items, values, present = (
            list(zip(*(tolist(part, self.size) for part in parts), strict=True)) or [()] * self.size
            for parts in (self.items, self.values, self.present)
        )
        return [collection(self.kind, *row) for row in zip(items, values, present, strict=True)]


def collection(kind: str, items: Sequence[Any], values: Sequence[Any] = (), present: Sequence[Any] = ()) -> Any:
    """A list, set, table or interval of these parts: a `Bundle` if any of them varies."""
    for part in chain(items, values, present):
        if isinstance(part, Vector):
            bundle = Bundle(len(part), kind, items, values, present or [True] * len(items))
            scalars.expect_items(bundle.weight, "items that depend on the state", MAX_VARYING_ITEMS)
            return bundle
    if not all(present):
        items, values = ([x for x, kept in zip(part, present, strict=False) if kept] for part in (items, values))
    if kind == "interval":
        return scalars.interval(*items)
    return tuple(items) if kind == "list" else Set(items) if kind == "set" else TableValue(tuple(items), tuple(values))


def flags(array: Array) -> Fractions:
    return Fractions(array, 1, 1)


def take(value: Any, rows: Ints) -> Any:
    return value.take(rows) if isinstance(value, Vector) else value


def tolist(value: Any, size: int) -> list[Any]:
    return value.tolist() if isinstance(value, Vector) else [value] * size


def item(value: Any, row: int) -> Any:
    return value.take(np.array([row])).tolist()[0] if isinstance(value, Vector) else value


def spread(value: Any, size: int) -> Vector:
    return value if isinstance(value, Vector) else vector([value]).take(np.zeros(size, np.intp))


def integers(numbers: Sequence[int], denominator: int = 1) -> Fractions:
    bound = max(max(numbers, default=0), -min(numbers, default=0))
    return Fractions(np.array(numbers, np.int64 if bound < WORD_LIMIT else object), denominator, int(bound))


def vector(values: Sequence[Any]) -> Vector:
    """Single values, one for each row."""
    if type(values) is range and max(abs(values.start), abs(values.stop)) < WORD_LIMIT:
        return Fractions(np.arange(values.start, values.stop))
    kinds = set(map(type, values))
    if kinds <= {int, bool}:
        return flags(np.array(values)) if kinds == {bool} else integers(values)
    codes: dict[Any, int] = {}
    if kinds <= RATIONALS:  # hashing a Rational is slow, so go by identity and then by its two integers
        of_row = np.array([codes.setdefault(id(value), len(codes)) for value in values])
        distinct = list({id(value): value for value in values}.values())
        return _rationals([(int(x.numerator), int(x.denominator)) for x in distinct], distinct).take(of_row)
    keys = map(identity, values) if kinds & {Rational, Set} else values
    of_row = np.array([codes.setdefault(key, len(codes)) for key in keys])
    return _coded(of_row, len(codes), values)


def identity(value: Any) -> Any:
    """What tells a value from others, where a set's order counts too."""
    if type(value) is Rational:
        return Rational, int(value.p), int(value.q)
    return (Set, *value.members) if type(value) is Set else value


def _rationals(pairs: list[tuple[int, int]], values: Sequence[Any]) -> Vector:
    common = 1
    for denominator in {denominator for _, denominator in pairs}:
        common = math.lcm(common, denominator)
        if common > WIDEST:
            codes: dict[tuple[int, int], int] = {}
            return _coded(np.array([codes.setdefault(pair, len(codes)) for pair in pairs]), len(codes), values)
    return integers([numerator * (common // denominator) for numerator, denominator in pairs], common)


def _coded(codes: Ints, count: int, values: Sequence[Any]) -> Coded:
    member = np.empty(count, np.intp)
    member[codes[::-1]] = np.arange(len(codes))[::-1]
    return Coded(codes, Pool([values[row] for row in member.tolist()]))


def distinct(*values: Any) -> tuple[Ints, list[tuple[Any, ...]]]:
    """The combinations that occur, and which of them each row has. One of the values must be a vector."""
    groups = grouped(*(value.key() for value in values if isinstance(value, Vector)))
    columns = [tolist(take(value, groups.member), len(groups.member)) for value in values]
    return groups.of_row, list(zip(*columns, strict=True))


def each(function: Callable[..., Any], *values: Any) -> tuple[Ints, list[Any]]:
    """As `distinct`, with a function's result for each combination. A problem names every row that has one."""
    codes, combinations = distinct(*values)
    results, problems, room = [], {}, MAX_VALUE_BYTES
    for code, combination in enumerate(combinations):
        try:
            results.append(result := function(*combination))
            if (room := room - _bytes(result)) < 0:
                raise TooLarge(f"the values of this in all states take over {MAX_VALUE_BYTES // 10**6} MB")
        except EvaluationError as error:
            problems[code] = error
            if isinstance(error, TooLarge) or len(problems) > 10_000:
                break
    if problems:
        rows = np.flatnonzero(np.isin(codes, list(problems)))
        first = problems[int(codes[rows[0]])]
        first.rows = rows
        raise first
    return codes, results


def _bytes(value: Any) -> int:
    kind = type(value)
    if kind is int or kind is Rational:
        return int(value.bit_length() if kind is int else value.height_bits()) // 8
    return 4 * len(value) if kind is tuple else len(value) if kind is str else 0


def apply(function: Callable[..., Any], *values: Any) -> Any:
    for value in values:
        if isinstance(value, Vector):
            codes, results = each(function, *values)
            return vector(results).take(codes)
    return function(*values)


def settled(value: Any) -> Any:
    """A vector in its best form, now that only some of its pool may be in use."""
    return apply(lambda x: x, value) if isinstance(value, Coded) and value.pool.kinds & RATIONALS else value
