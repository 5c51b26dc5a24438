"""Array types, and the few index operations that flat, grouped arrays need.

A grouping is an array `start` of offsets: group g owns the items `start[g]` .. `start[g + 1] - 1`.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Element: TypeAlias = Any  # a float or an exact number, of the same type as all that it meets
Array: TypeAlias = NDArray[Element]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Index: TypeAlias = Ints | slice


def frozen(array: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """A contiguous, read-only view."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def objects(items: Iterable[object]) -> Array:
    """A flat object array, whatever the items are."""
    return np.fromiter(items, dtype=object)


def offsets(sizes: Ints | Bools) -> Ints:
    start = np.zeros(len(sizes) + 1, np.intp)  # `reduceat` refuses a wider type, as int64 is in a browser
    np.cumsum(sizes, out=start[1:])
    return start


def owners(start: Ints) -> Ints:
    """The group of each item."""
    return np.repeat(np.arange(len(start) - 1, dtype=np.int32), np.diff(start))


def members(start: Ints, groups: Ints) -> tuple[Ints, Ints]:
    """The items of these groups, in that order, and the offsets of the groups among them."""
    first = start[groups]
    sizes = start[1:][groups] - first
    return spans(first, sizes), offsets(sizes)


def spans(first: Ints, sizes: Ints) -> Ints:
    """The ranges that have these first items and sizes, end to end."""
    items = np.repeat(first - offsets(sizes)[:-1], sizes)
    items += np.arange(len(items))
    return items


def group_sums(items: Array, start: Ints) -> Array:
    """The sum of each group, for any number type. `reduceat` alone would give an empty group an item."""
    sums = np.zeros(len(start) - 1, items.dtype)
    filled = start[1:] > start[:-1]
    sums[filled] = np.add.reduceat(items, start[:-1][filled])
    return sums
