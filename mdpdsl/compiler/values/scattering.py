"""Putting the values of separate rows back together, as after the branches of a condition."""

from collections.abc import Sequence
from itertools import chain
from typing import TypeAlias

import numpy as np

from mdpdsl.compiler.values import estimates, fractions, quotients
from mdpdsl.compiler.values.estimates import Estimates
from mdpdsl.compiler.values.grouping import partition
from mdpdsl.compiler.values.scalars import Scalar, TableValue
from mdpdsl.compiler.values.vectors import (
    WORD_LIMIT,
    Bundle,
    Coded,
    Fractions,
    Value,
    Vector,
    collection,
    distinct,
    flags,
    identity,
    spread,
    vector,
)
from mdpdsl.core.arrays import Index, Ints, offsets
from mdpdsl.core.balls import Balls

Piece: TypeAlias = tuple[Index, Value]  # some rows, and their values

_SHORT = 64  # items of a constant collection that are worth scattering one by one


def scatter(size: int, pieces: Sequence[Piece]) -> Value:
    """One value for all the rows. Those that no piece covers get an arbitrary one."""
    values = [value for _, value in pieces]
    first = values[0]
    if not isinstance(first, Vector) and all(_is_same(value, first) for value in values[1:]):
        return first
    if len(values) == 1 and isinstance(first, Vector) and len(first) == size and isinstance(pieces[0][0], slice):
        return first
    scattered: Value | None = _numbers(size, pieces)
    scattered = _estimates(size, pieces) if scattered is None else scattered
    scattered = _bundles(size, pieces) if scattered is None else scattered
    return _anything(size, pieces) if scattered is None else scattered


def joined(values: Sequence[Value], sizes: Sequence[int]) -> Value:
    """Values end to end."""
    start = offsets(np.array(sizes)).tolist()
    return scatter(start[-1], [(slice(*ends), value) for *ends, value in zip(start, start[1:], values, strict=False)])


def _is_same(a: Value, b: Value) -> bool:
    return a is b or (type(a) is type(b) and identity(a) == identity(b))


def _numbers(size: int, pieces: Sequence[Piece]) -> Vector | None:
    parts = [part for _, value in pieces if (part := fractions.as_fractions(value)) is not None]
    if len(parts) < len(pieces):
        return quotients.scattered(size, pieces)
    if all(fractions.is_boolean(value) for _, value in pieces):
        scattered, numerators = flags(np.zeros(size, bool)), [part.numerators for part in parts]
    elif found := fractions.aligned(parts):
        numerators, common, bounds = found
        scattered = Fractions(np.zeros(size, object if max(bounds) >= WORD_LIMIT else np.int64), common, max(bounds))
    else:
        return None
    for (rows, _), own in zip(pieces, numerators, strict=True):
        scattered.numerators[rows] = own
    return scattered


def _estimates(size: int, pieces: Sequence[Piece]) -> Vector | None:
    values = [value for _, value in pieces]
    if not any(type(value) is Estimates for value in values) or not estimates.are_numbers(values):
        return None
    piece, place = np.zeros(size, np.intp), np.zeros(size, np.intp)
    middle, radius = np.zeros(size), np.zeros(size)
    for k, (rows, value) in enumerate(pieces):
        count = len(piece[rows])
        piece[rows], place[rows] = k, np.arange(count)
        middle[rows], radius[rows] = estimates.enclosure(value)

    def precisely(rows: Ints | None) -> Vector:
        rows = np.arange(size) if rows is None else rows
        taken = [(part, estimates.precise_at(values[k], place[rows[part]])) for k, part in partition(piece[rows])]
        return spread(scatter(len(rows), taken), len(rows))

    return Estimates(Balls(middle, radius), precisely, values)


def _bundles(size: int, pieces: Sequence[Piece]) -> "Value | None":
    bundles = [(rows, bundle) for rows, value in pieces if (bundle := _as_bundle(value)) is not None]
    if len(bundles) < len(pieces) or len({bundle.kind for _, bundle in bundles}) > 1:
        return None
    items, values, present = [], [], []
    for k in range(max(len(bundle.items) for _, bundle in bundles)):
        long_enough = [(rows, bundle) for rows, bundle in bundles if k < len(bundle.items)]
        items.append(scatter(size, [(rows, bundle.items[k]) for rows, bundle in long_enough]))
        if bundles[0][1].kind == "table":
            values.append(scatter(size, [(rows, bundle.values[k]) for rows, bundle in long_enough]))
        held = scatter(size, [(rows, k < len(bundle.items) and bundle.present[k]) for rows, bundle in bundles])
        present.append(held if type(held) is Fractions else bool(held))
    return collection(bundles[0][1].kind, items, values, present)


def _as_bundle(value: Value) -> Bundle | None:
    if type(value) is tuple and len(value) <= _SHORT:
        return Bundle(0, "list", value, (), [True] * len(value))
    if type(value) is TableValue and len(value.keys) <= _SHORT:
        return Bundle(0, "table", value.keys, value.values, [True] * len(value.keys))
    return value if type(value) is Bundle else None


def _anything(size: int, pieces: Sequence[Piece]) -> Vector:
    codes, coded = np.zeros(size, np.intp), [(rows, value) for rows, value in pieces if type(value) is Coded]
    if len(coded) == len(pieces) and len({part.pool for _, part in coded}) == 1:
        for rows, part in coded:
            codes[rows] = part.codes
        return Coded(codes, coded[0][1].pool)
    pools: list[Sequence[tuple[Scalar, ...]]] = []
    used = 0
    for rows, value in pieces:
        inner, pool = distinct(value) if isinstance(value, Vector) else (0, [(value,)])
        codes[rows] = inner + used
        pools.append(pool)
        used += len(pool)
    return vector([value for (value,) in chain.from_iterable(pools)]).take(codes)
