"""Vectors: a value for each row. Wherever a vector may stand, a single value means the same one in every row.

`apply` runs any function of single values over vectors, once for each distinct combination. That defines the
meaning of every operation; the array code elsewhere is only a faster way to the same result.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from itertools import chain
from typing import TypeAlias, TypeGuard, TypeVar, cast, final, overload

import numpy as np

from mdpdsl.compiler.values import scalars
from mdpdsl.compiler.values.errors import EvaluationError, TooLarge
from mdpdsl.compiler.values.grouping import Key, combined, grouped
from mdpdsl.compiler.values.numbers import EXACT, RATIONALS
from mdpdsl.compiler.values.scalars import Scalar, Set, TableValue
from mdpdsl.core.arrays import Array, Ints, offsets
from mdpdsl.core.limits import MAX_ITEMS, MAX_VALUE_BYTES, MAX_VARYING_ITEMS
from mdpdsl.core.numbers import Rational

WORD_LIMIT = 2**62  # what int64 holds, with room for one addition
WIDEST = 2**4096  # beyond this a common denominator costs more than it saves


Value: TypeAlias = "Scalar | Vector"
Condition: TypeAlias = "bool | Fractions"  # whose numerators are booleans
Whole: TypeAlias = "int | Fractions"  # whose denominator is 1
T = TypeVar("T")


class Vector:  # no ABC, whose isinstance is slow
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Ints) -> "Vector": ...

    @abstractmethod
    def key(self) -> Key: ...

    @abstractmethod
    def tolist(self) -> list[Scalar]: ...


@final
class Fractions(Vector):
    """Integers or booleans over one denominator. No numerator is larger in size than `bound`."""

    __slots__ = ("bound", "denominator", "numerators")

    def __init__(self, numerators: Array, denominator: int = 1, bound: int | None = None) -> None:
        self.numerators, self.denominator = numerators, denominator
        self.bound = self.largest() if bound is None else bound

    def __len__(self) -> int:
        return len(self.numerators)

    def largest(self) -> int:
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

    def tolist(self) -> list[Scalar]:
        numerators = self.numerators.tolist()
        return list(
            numerators if self.denominator == 1 else (scalars.fraction(n, self.denominator) for n in numerators)
        )


class Pool:
    """Distinct values, shared by the vectors that pick from them."""

    def __init__(self, items: Sequence[Scalar]) -> None:
        self.items = items

    @cached_property
    def kinds(self) -> set[type]:
        return set(map(type, self.items))

    @cached_property
    def flat(self) -> tuple[Vector, Ints] | None:
        """If every value is a list or a word: all their items, and where each one's begin."""
        lists = [scalars.items(item) for item in self.items] if self.kinds <= {tuple, str} else None
        if lists is None or sum(map(len, lists)) > MAX_ITEMS:
            return None
        return vector(list(chain.from_iterable(lists))), offsets(np.array([len(items) for items in lists]))

    @cached_property
    def fractions(self) -> Fractions | None:
        """The values over one denominator, if they are rational and it is not too long."""
        values = vector(self.items) if self.kinds <= RATIONALS else None
        return values if type(values) is Fractions else None


@final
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

    def tolist(self) -> list[Scalar]:
        return [self.pool.items[code] for code in self.codes.tolist()]


@final
class Bundle(Vector):
    """A list, set or table in each row, stored item by item. Item k is in the rows where `present[k]` is true.

    An `interval` has two items, its ends.
    """

    def __init__(
        self, size: int, kind: str, items: Sequence[Value], values: Sequence[Value], present: Sequence[Condition]
    ):
        self.size, self.kind, self.items, self.values, self.present = size, kind, items, values, present
        self.weight: int = sum(part.weight if type(part) is Bundle else 1 for part in values or items)

    def __len__(self) -> int:
        return self.size

    @property
    def is_tuple(self) -> bool:
        """Whether it is a list of the same length in every row."""
        return self.kind == "list" and all(present is True for present in self.present)

    def take(self, rows: Ints) -> "Bundle":
        items, values = ([take(part, rows) for part in parts] for parts in (self.items, self.values))
        return Bundle(len(rows), self.kind, items, values, [take(held, rows) for held in self.present])

    def key(self) -> Key:
        parts = chain(self.items, self.values, self.present)
        constant = Key(np.zeros(self.size, np.int64), 1)
        return combined(chain([constant], (part.key() for part in parts if isinstance(part, Vector))))

    def tolist(self) -> list[Scalar]:
        items, values, present = (
            list(zip(*(tolist(part, self.size) for part in parts), strict=True)) or [()] * self.size
            for parts in (self.items, self.values, self.present)
        )
        return [_single(self.kind, *row) for row in zip(items, values, present, strict=True)]


def collection(
    kind: str, items: Sequence[Value], values: Sequence[Value] = (), present: Sequence[Condition] = ()
) -> Value:
    """A list, set, table or interval of these parts: a `Bundle` if any of them varies."""
    if are_single(items) and are_single(values) and are_single(present):
        return _single(kind, items, values, present)
    size = next(len(part) for part in chain(items, values, present) if isinstance(part, Vector))
    bundle = Bundle(size, kind, items, values, present or [True] * len(items))
    scalars.expect_items(bundle.weight, "items that depend on the state", MAX_VARYING_ITEMS)
    return bundle


def single(value: Value) -> Scalar:
    """A value that is known to be the same in every row, as those of constants are."""
    assert not isinstance(value, Vector)
    return value


def are_single(values: Sequence[Value]) -> TypeGuard[Sequence[Scalar]]:
    return not any(issubclass(kind, Vector) for kind in set(map(type, values)))


def _single(kind: str, items: Sequence[Scalar], values: Sequence[Scalar], present: Sequence[Scalar]) -> Scalar:
    if not all(present):
        items, values = ([x for x, kept in zip(part, present, strict=False) if kept] for part in (items, values))
    if kind == "interval":
        return scalars.interval(*items)
    return tuple(items) if kind == "list" else Set(items) if kind == "set" else TableValue(tuple(items), tuple(values))


def flags(held: Array) -> Fractions:
    return Fractions(held, 1, 1)


@overload
def take(value: Condition, rows: Ints) -> Condition: ...
@overload
def take(value: Value, rows: Ints) -> Value: ...
def take(value: Value, rows: Ints) -> Value:
    return value.take(rows) if isinstance(value, Vector) else value


def tolist(value: Value, size: int) -> list[Scalar]:
    return value.tolist() if isinstance(value, Vector) else [value] * size


def item(value: Value, row: int) -> Scalar:
    return value.take(np.array([row])).tolist()[0] if isinstance(value, Vector) else value


def spread(value: Value, size: int) -> Vector:
    return value if isinstance(value, Vector) else vector([value]).take(np.zeros(size, np.intp))


def array(value: Whole, size: int) -> Array:
    """The whole number, or the truth, of each row."""
    return value.numerators if type(value) is Fractions else np.full(size, value)


def integers(numbers: Sequence[int], denominator: int = 1) -> Fractions:
    bound = max(max(numbers, default=0), -min(numbers, default=0))
    return Fractions(np.array(numbers, np.int64 if bound < WORD_LIMIT else object), denominator, int(bound))


def vector(values: Sequence[Scalar]) -> Vector:
    """Single values, one for each row."""
    if type(values) is range and max(abs(values.start), abs(values.stop)) < WORD_LIMIT:
        return Fractions(np.arange(values.start, values.stop))
    kinds = set(map(type, values))
    if kinds <= {int, bool}:
        return flags(np.array(values)) if kinds == {bool} else integers(cast(Sequence[int], values))
    codes: dict[Hashable, int] = {}
    if kinds <= RATIONALS:  # hashing a Rational is slow, so go by identity and then by its two integers
        of_row = np.array([codes.setdefault(id(value), len(codes)) for value in values])
        distinct = list({id(value): value for value in values if isinstance(value, EXACT)}.values())
        return _rationals([(int(x.numerator), int(x.denominator)) for x in distinct], distinct).take(of_row)
    keys = map(identity, values) if kinds & {Rational, Set} else values
    of_row = np.array([codes.setdefault(key, len(codes)) for key in keys])
    return _coded(of_row, len(codes), values)


def identity(value: Value) -> Hashable:
    """What tells a value from others, where a set's order counts too."""
    if type(value) is Rational:
        return Rational, int(value.p), int(value.q)
    return (Set, *value.members) if type(value) is Set else value


def _rationals(pairs: list[tuple[int, int]], values: Sequence[Scalar]) -> Vector:
    common = 1
    for denominator in {denominator for _, denominator in pairs}:
        common = math.lcm(common, denominator)
        if common > WIDEST:
            codes: dict[tuple[int, int], int] = {}
            return _coded(np.array([codes.setdefault(pair, len(codes)) for pair in pairs]), len(codes), values)
    return integers([numerator * (common // denominator) for numerator, denominator in pairs], common)


def _coded(codes: Ints, count: int, values: Sequence[Scalar]) -> Coded:
    member = np.empty(count, np.intp)
    member[codes[::-1]] = np.arange(len(codes))[::-1]
    return Coded(codes, Pool([values[row] for row in member.tolist()]))


def distinct(*values: Value) -> tuple[Ints, list[tuple[Scalar, ...]]]:
    """The combinations that occur, and which of them each row has. One of the values must be a vector."""
    groups = grouped(*(value.key() for value in values if isinstance(value, Vector)))
    columns = [tolist(take(value, groups.member), len(groups.member)) for value in values]
    return groups.of_row, list(zip(*columns, strict=True))


def each(function: Callable[..., T], *values: Value) -> tuple[Ints, list[T]]:
    """As `distinct`, with a function's result for each combination. An error names every row that has one."""
    codes, combinations = distinct(*values)
    results, errors, room = [], {}, MAX_VALUE_BYTES
    for code, combination in enumerate(combinations):
        try:
            results.append(result := function(*combination))
            if (room := room - _bytes(result)) < 0:
                raise TooLarge(f"the values of this in all states take over {MAX_VALUE_BYTES // 10**6} MB")
        except EvaluationError as error:
            errors[code] = error
            if isinstance(error, TooLarge) or len(errors) > 10_000:
                break
    if errors:
        rows = np.flatnonzero(np.isin(codes, list(errors)))
        first = errors[int(codes[rows[0]])]
        first.rows = rows
        raise first
    return codes, results


def _bytes(value: object) -> int:
    if isinstance(value, EXACT):
        return int(value.bit_length() if isinstance(value, int) else value.height_bits()) // 8
    return 4 * len(value) if type(value) is tuple else len(value) if type(value) is str else 0


@overload
def apply(function: Callable[..., bool], *values: Value) -> Condition: ...
@overload
def apply(function: Callable[..., int], *values: Value) -> Whole: ...
@overload
def apply(function: Callable[..., Scalar], *values: Value) -> Value: ...
def apply(function: Callable[..., Scalar], *values: Value) -> Value:
    for value in values:
        if isinstance(value, Vector):
            codes, results = each(function, *values)
            return vector(results).take(codes)
    return function(*values)


def settled(value: Value) -> Value:
    """The same vector as `Fractions`, if the part of its pool that is still in use is rational."""
    return apply(lambda x: x, value) if isinstance(value, Coded) and value.pool.kinds & RATIONALS else value
