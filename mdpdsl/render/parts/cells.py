"""Long columns of Python values, kept so that what repeats is decoded, escaped and joined only once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from mdpdsl.core.arrays import Array, Ints, group_sums, members, objects, offsets, owners

_FEW = 50  # rows, for which plain Python is quicker than numpy


@dataclass(frozen=True, eq=False)
class Cells:
    items: list[Any]
    codes: Ints | None = None  # each row's position in `items`; None if the items are the rows

    @classmethod
    def coded(cls, keys: Array, meaning: Callable[[Any], Any]) -> "Cells":
        distinct = np.unique(keys)
        return cls(list(map(meaning, distinct.tolist())), distinct.searchsorted(keys))

    @classmethod
    def stacked(cls, parts: Sequence["Cells"]) -> "Cells":
        first = offsets(np.array([len(part.items) for part in parts]))
        codes = [np.arange(part.size) if part.codes is None else part.codes for part in parts]
        items = [item for part in parts for item in part.items]
        return cls(items, np.concatenate([each.astype(np.int64) + k for each, k in zip(codes, first, strict=False)]))

    @property
    def size(self) -> int:
        return len(self.items if self.codes is None else self.codes)

    def map(self, function: Callable[[Any], Any]) -> "Cells":
        return Cells(list(map(function, self.items)), self.codes)

    def tolist(self) -> list[Any]:
        return self.items if self.codes is None else objects(self.items)[self.codes].tolist()

    def joined(self, start: Ints, separator: str) -> "Cells":
        """A row of text for each group of rows."""
        base, longest = len(self.items) + 1, int(np.diff(start).max(initial=0))
        if self.codes is None or len(start) < _FEW or longest * base.bit_length() > 62:
            texts = self.tolist()
            return Cells([separator.join(texts[first:last]) for first, last in pairwise(start.tolist())])
        # A short group is one number, with its codes as digits, so equal groups are easy to find.
        place = np.arange(len(self.codes)) - start[owners(start)]
        keys = group_sums((self.codes + 1) << (place * base.bit_length()), start)
        distinct = Cells.coded(keys, int)
        assert distinct.codes is not None
        example = np.empty(len(distinct.items), np.int64)
        example[distinct.codes] = np.arange(len(keys))
        rows, example_start = members(start, example)
        texts = objects(self.items)[self.codes[rows]].tolist()
        return Cells(Cells(texts).joined(example_start, separator).items, distinct.codes)


@dataclass(frozen=True)
class Columns:
    """The rows of a sheet, held by column."""

    columns: Sequence[Cells]

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return zip(*(column.tolist() for column in self.columns), strict=True)


def concatenated(*parts: str | Cells) -> Cells:
    """Row by row. A string is the same in every row, and is put into a neighbour that has few distinct items."""
    columns: list[Cells] = []
    text = ""
    for part in parts:
        if isinstance(part, str):
            text += part
        elif part.codes is None and columns and columns[-1].codes is not None:
            columns[-1:], text = [_between("", columns[-1], text), part], ""
        else:
            columns, text = [*columns, _between(text, part, "")], ""
    columns[-1] = _between("", columns[-1], text)
    return columns[0] if len(columns) == 1 else Cells(list(map("".join, Columns(columns))))


def separated(separator: str, columns: Sequence[Cells]) -> list[str | Cells]:
    return [part for column in columns for part in (separator, column)][1:]


def _between(before: str, cells: Cells, after: str) -> Cells:
    return Cells([f"{before}{item}{after}" for item in cells.items], cells.codes) if before or after else cells
