"""Columns of numbers that can be seen as floats or exactly, and are stored in whichever form they arrived.

Every column promises `|floats - truth| <= 4 ulps + radius`. The certifier relies on that and on nothing else.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, wraps
from typing import TYPE_CHECKING, ParamSpec

import numpy as np

from mdpdsl.core import balls
from mdpdsl.core.arrays import Array, Bools, Floats, Index, Ints, frozen, group_sums, members, objects, offsets
from mdpdsl.core.balls import TINY as TINY
from mdpdsl.core.balls import ULP as ULP
from mdpdsl.core.balls import Balls
from mdpdsl.core.numbers import Rational, quotient, simplest_fraction, to_float, to_sympy

if TYPE_CHECKING:
    from sympy import Expr


Operands = ParamSpec("Operands")


def derivation(derive: Callable[Operands, "Derived"]) -> Callable[Operands, "Column"]:
    """The column remembers this call, and is pickled as the call, since its closures cannot be."""

    @wraps(derive)
    def remembering(*operands: Operands.args, **named: Operands.kwargs) -> "Column":
        column = derive(*operands, **named)
        vars(column)["call"] = partial(remembering, *operands, **named)
        return column

    return remembering


class Column(ABC):
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _floats(self) -> Floats: ...

    @abstractmethod
    def exact_at(self, index: Index) -> Array:
        """Some entries as `Rational`s (or formulas, in a symbolic model), without converting the others."""

    def _radius(self) -> Floats | None:
        return None

    @cached_property
    def floats(self) -> Floats:
        with np.errstate(all="ignore"):
            return frozen(self._floats(), np.float64)

    @cached_property
    def radius(self) -> Floats | None:
        """How far each float may be from the truth beyond rounding; None for nowhere."""
        with np.errstate(all="ignore"):
            return self._radius()

    @cached_property
    def exact(self) -> Array:
        return frozen(self.exact_at(slice(None)))

    @cached_property
    def signs(self) -> Ints:
        """-1, 0 or 1, decided exactly where the float is too close to call."""
        signs = (self.floats > 0).astype(np.int8) - (self.floats < 0)
        close = np.flatnonzero(~(np.abs(self.floats) > (0 if self.radius is None else self.radius)))
        exact = self.exact_at(close)
        signs[close] = (exact > 0).astype(np.int8) - (exact < 0)
        return signs

    @property
    def straddles_zero(self) -> Bools:
        """Where the radius leaves the sign open. If the numbers are irrational, `signs` only guesses there."""
        radius = self.radius
        return np.zeros(len(self), bool) if radius is None else (radius > 0) & ~(np.abs(self.floats) > radius)

    def seen_as(self, like: Array) -> Array:
        """The view with the number type of another array."""
        return self.exact if like.dtype == object else self.floats

    def take(self, index: Index) -> "Column":
        return Taken(self, np.arange(*index.indices(len(self))) if isinstance(index, slice) else index)

    @derivation
    def __neg__(self) -> "Derived":
        return Derived(len(self), lambda: 0.0 - self.floats, lambda index: -self.exact_at(index), lambda: self.radius)

    @derivation
    def __add__(self, other: "Column") -> "Derived":
        return Derived(
            len(self),
            lambda: self.floats + other.floats,
            lambda index: self.exact_at(index) + other.exact_at(index),
            lambda: balls.add(self.enclosure(), other.enclosure()).radius,
        )

    @derivation
    def __mul__(self, other: "Column") -> "Derived":
        return Derived(
            len(self),
            lambda: self.floats * other.floats,
            lambda index: self.exact_at(index) * other.exact_at(index),
            lambda: balls.multiply(self.enclosure(), other.enclosure()).radius,
        )

    @derivation
    def sums(self, start: Ints) -> "Derived":
        """The sum of each group."""

        def exact_at(index: Index) -> Array:
            items, inner_start = members(start, np.arange(len(start) - 1)[index])
            return np.asarray(group_sums(self.exact_at(items), inner_start) + Rational(0))

        def radius() -> Floats:
            return balls.sums(self.enclosure(), lambda terms: group_sums(terms, start), np.diff(start)).radius

        return Derived(len(start) - 1, lambda: group_sums(self.floats, start), exact_at, radius)

    def enclosure(self) -> Balls:
        return Balls(self.floats, self.error())

    def error(self) -> Floats:
        """A bound on `|floats - truth|`, with room for one more rounding."""
        rounding = 5 * ULP * np.abs(self.floats) + TINY
        return rounding if self.radius is None else rounding + self.radius * (1 + 8 * ULP)


@dataclass(frozen=True, eq=False)
class Exact(Column):
    """An object array of exact numbers."""

    numbers: Array

    def __len__(self) -> int:
        return len(self.numbers)

    def _floats(self) -> Floats:
        return np.fromiter(map(to_float, self.numbers), np.float64, len(self))

    def exact_at(self, index: Index) -> Array:
        return self.numbers[index]


@dataclass(frozen=True, eq=False)
class Pooled(Column):
    """Integer codes into a small column of distinct numbers."""

    codes: Ints
    pool: Column

    def __len__(self) -> int:
        return len(self.codes)

    def _floats(self) -> Floats:
        return self.pool.floats[self.codes]

    def _radius(self) -> Floats | None:
        return None if self.pool.radius is None else self.pool.radius[self.codes]

    def exact_at(self, index: Index) -> Array:
        return self.pool.exact[self.codes[index]]

    @cached_property
    def signs(self) -> Ints:
        return self.pool.signs[self.codes]

    def take(self, index: Index) -> Column:
        return Pooled(self.codes[index], self.pool)


@dataclass(frozen=True, eq=False)
class Ratios(Column):
    """Integers, of machine size or as objects, over one positive denominator. They are reduced only on demand."""

    numerators: Array
    denominator: int

    def __len__(self) -> int:
        return len(self.numerators)

    def _floats(self) -> Floats:
        if self.numerators.dtype != object and self.denominator < 2**63:
            return self.numerators / float(self.denominator)
        denominator = int(self.denominator)
        return np.array([quotient(numerator, denominator) for numerator in self.numerators.tolist()])

    def exact_at(self, index: Index) -> Array:
        codes: Index = slice(None)
        numerators = self.numerators[index]
        if numerators.dtype != object:
            numerators, codes = np.unique(numerators, return_inverse=True)
        return objects(Rational(numerator, self.denominator) for numerator in numerators.tolist())[codes]

    @cached_property
    def signs(self) -> Ints:
        return (self.numerators > 0).astype(np.int8) - (self.numerators < 0)

    def take(self, index: Index) -> Column:
        return Ratios(self.numerators[index], self.denominator)


@dataclass(frozen=True, eq=False)
class Floating(Column):
    """Floats from an array, from a solver, or with a `spread` from irrational arithmetic.

    Seen exactly, each is the simplest fraction within 4 ulps.
    """

    numbers: Floats
    spread: Floats | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    def _floats(self) -> Floats:
        return self.numbers

    def _radius(self) -> Floats | None:
        return self.spread

    def exact_at(self, index: Index) -> Array:
        distinct, codes = np.unique(self.numbers[index], return_inverse=True)
        return objects(map(simplest_fraction, distinct.tolist()))[codes]

    @cached_property
    def signs(self) -> Ints:
        return (self.numbers > 0).astype(np.int8) - (self.numbers < 0)

    def take(self, index: Index) -> Column:
        return Floating(self.numbers[index], None if self.spread is None else self.spread[index])


@dataclass(frozen=True, eq=False)
class Derived(Column):
    """A column computed from others, each view when it is first asked for."""

    size: int
    find_floats: Callable[[], Floats]
    find_exact: Callable[[Index], Array]
    find_radius: Callable[[], Floats | None] = lambda: None

    def __len__(self) -> int:
        return self.size

    def _floats(self) -> Floats:
        return self.find_floats()

    def _radius(self) -> Floats | None:
        return self.find_radius()

    def exact_at(self, index: Index) -> Array:
        return self.find_exact(index)

    def __reduce__(self) -> tuple[Callable[..., Column], tuple[object, ...]]:
        if "call" in vars(self):
            return vars(self)["call"], ()
        radius = None if self.radius is None else self.radius.copy
        return Derived, (self.size, self.floats.copy, self.exact.__getitem__, *filter(None, [radius]))


@dataclass(frozen=True, eq=False)
class Taken(Column):
    """Some entries of another column."""

    whole: Column
    positions: Ints

    def __len__(self) -> int:
        return len(self.positions)

    def _floats(self) -> Floats:
        return self.whole.floats[self.positions]

    def _radius(self) -> Floats | None:
        return None if self.whole.radius is None else self.whole.radius[self.positions]

    def exact_at(self, index: Index) -> Array:
        return self.whole.exact_at(self.positions[index])

    @cached_property
    def signs(self) -> Ints:
        return self.whole.signs[self.positions]


@dataclass(frozen=True, eq=False)
class Joined(Column):
    """Columns end to end."""

    parts: Sequence[Column]

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def _floats(self) -> Floats:
        return np.concatenate([part.floats for part in self.parts])

    def _radius(self) -> Floats | None:
        if all(part.radius is None for part in self.parts):
            return None
        return np.concatenate([np.zeros(len(part)) if part.radius is None else part.radius for part in self.parts])

    def exact_at(self, index: Index) -> Array:
        start = offsets(np.array([len(part) for part in self.parts]))
        positions = np.arange(*index.indices(start[-1])) if isinstance(index, slice) else index
        order = np.argsort(positions, kind="stable")
        exact = np.empty(len(positions), object)
        cuts = np.searchsorted(positions[order], start)
        for k in np.flatnonzero(np.diff(cuts)).tolist():
            here = order[cuts[k] : cuts[k + 1]]
            exact[here] = self.parts[k].exact_at(positions[here] - start[k])
        return exact

    @cached_property
    def signs(self) -> Ints:
        return np.concatenate([part.signs for part in self.parts])


@dataclass(frozen=True, eq=False)
class Extended(Column):
    """Values that may be infinite. `infinite` is 0 where `finite` holds, and otherwise inf, -inf or nan."""

    finite: Column
    infinite: Floats

    def __len__(self) -> int:
        return len(self.finite)

    def _floats(self) -> Floats:
        return np.where(self.infinite == 0, self.finite.floats, self.infinite)

    def exact_at(self, index: Index) -> Array:
        return np.where(self.infinite[index] == 0, self.finite.exact_at(index), self.infinite[index].astype(object))

    def take(self, index: Index) -> Column:
        return Extended(self.finite.take(index), self.infinite[index])

    def __neg__(self) -> Column:
        return Extended(-self.finite, -self.infinite)


def as_number(column: Column, index: int, is_exact: bool) -> "float | Expr":
    """As Python users receive it."""
    return to_sympy(column.exact_at(np.array([index]))[0]) if is_exact else float(column.floats[index])


def exact_column(numbers: Iterable[Rational]) -> Column:
    return Exact(objects(numbers))


def repeated(number: Rational, size: int) -> Column:
    return Pooled(np.zeros(size, np.uint8), exact_column([number]))


def column_of(array: Array) -> Column:
    """The column whose view `seen_as` this array is the array."""
    return Exact(array) if array.dtype == object else Floating(array)
