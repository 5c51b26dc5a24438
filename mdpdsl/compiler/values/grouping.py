"""Finding the rows that agree."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Ints


class Key(NamedTuple):
    """An integer in 0 .. `space` - 1 for each row. Rows with one code hold one value."""

    codes: Ints
    space: int


class Groups(NamedTuple):
    """Groups are numbered in the order of their keys."""

    of_row: Ints
    member: Ints  # one row of each group


def combined(keys: Iterable[Key]) -> Key:
    """The key of several columns together, the first changing slowest. There must be one."""
    columns = iter(keys)
    joint = next(columns)
    for key in columns:
        if joint.space * key.space >= 2**62:
            joint, key = _compact(joint), _compact(key)
        if key.space > 1:
            codes = np.multiply(joint.codes, key.space, dtype=np.int64)
            codes += key.codes
            joint = Key(codes, joint.space * key.space)
    return joint


def grouped(*keys: Key) -> Groups:
    codes, space = combined(keys)
    rows = np.arange(len(codes))
    if _is_rising(codes[:64]) and _is_rising(codes):
        return Groups(rows, rows)
    if space <= 4 * len(codes) + 1024:
        codes, slots = codes.astype(np.intp, copy=False), np.full(space, -1)
        slots[codes] = rows
        used = np.flatnonzero(slots >= 0)
        member = slots[used]
        slots[used] = rows[: len(used)]
        return Groups(codes if len(used) == space else slots.take(codes), member)
    order = np.argsort(codes, kind="stable")  # which merges the sorted runs that the rows mostly come in
    ordered = codes.take(order)
    is_first = np.ones(len(codes), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    rows[order] = np.cumsum(is_first) - 1
    return Groups(rows, order[is_first])


def _is_rising(codes: Ints) -> bool:
    return bool((codes[1:] > codes[:-1]).all())


def repeats(*keys: Key) -> Ints:
    """The rows that have the same keys as another, but for one of each kind."""
    groups = grouped(*keys)
    if len(groups.member) == len(groups.of_row):
        return groups.member[:0]
    return np.flatnonzero(groups.member[groups.of_row] != np.arange(len(groups.of_row)))


def partition(labels: Ints) -> list[tuple[int, Ints]]:
    """Each label that occurs, with its rows in order."""
    if len(labels) and labels.min() == labels.max():
        return [(int(labels[0]), np.arange(len(labels)))]
    is_small = labels.min(initial=0) >= 0 and labels.max(initial=0) < 256  # and so sorted by counting
    order = np.argsort(labels.astype(np.uint8) if is_small else labels, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
    return [(int(labels[rows[0]]), rows) for rows in parts if len(rows)]


def _compact(key: Key) -> Key:
    groups = grouped(key)
    return Key(groups.of_row, len(groups.member))
