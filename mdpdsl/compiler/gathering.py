"""Joining what the rules give, block by block, into whole arrays."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mdpdsl.compiler.rules.accumulator import PROBABILITY, ChoiceOutcomes
from mdpdsl.compiler.values import amounts
from mdpdsl.compiler.values.amounts import Amount, ColumnWriter
from mdpdsl.core.arrays import Array, Bools, Ints
from mdpdsl.core.columns import TINY, Column, Floating, repeated
from mdpdsl.core.model import VALUE
from mdpdsl.core.process import Process, SharedRows, Timing

if TYPE_CHECKING:
    from sympy.polys.domains import FractionField


class Amounts:
    """A column for each name. Where a block has no such amount, it is 0."""

    def __init__(self, field: "FractionField | None") -> None:
        self.field, self.size = field, 0
        self.writers: dict[str, ColumnWriter] = {}

    def write(self, block: dict[str, Amount], size: int) -> None:
        for name in [name for name in block if name not in self.writers]:
            self.writers[name] = ColumnWriter(self.field)
            self.writers[name].write(0, self.size)
        for name, writer in self.writers.items():
            writer.write(block.get(name, 0), size)
        self.size += size

    def columns(self, exactly: Callable[[str, Ints], Array]) -> dict[str, Column]:
        """`exactly` computes some entries of a column again, where they were deferred."""
        return {
            name: writer.column(TINY if name == PROBABILITY else None, partial(exactly, name))
            for name, writer in self.writers.items()
        }

    def zeros(self) -> Column:
        return repeated(amounts.element(0, self.field), self.size)


class ListedRows(NamedTuple):
    """Outcomes, row by row. The last two are None if each choice has a row of its own."""

    start: Ints
    successor: Ints
    row: Ints | None  # of each choice
    member: Ints | None  # for each row, a choice that has it


class RowTable:
    def __init__(self, n_choices: int) -> None:
        self._sizes, self._successors, self._members = [np.zeros(1, np.int32)], [np.zeros(0, np.int32)], list[Ints]()
        self._n_choices, self._choices_done, self._rows_done = n_choices, 0, 0
        self._row: Ints | None = None

    def write(self, block: ChoiceOutcomes) -> None:
        first, last, sizes = self._choices_done, self._choices_done + len(block.ends), block.sizes
        if self._row is None and block.like is not None:
            self._row, self._members = np.arange(self._n_choices), [np.arange(first)]
        if self._row is not None:
            sizes, member, row = block.rows()
            np.add(row, self._rows_done, out=self._row[first:last])
            self._members.append(member + first)
        self._sizes.append(sizes.astype(np.int32))
        self._successors.append(block.successor.astype(np.int32))
        self._choices_done, self._rows_done = last, self._rows_done + len(sizes)

    def finished(self) -> ListedRows:
        start = np.concatenate(self._sizes)
        self._sizes.clear()
        member = None if self._row is None else np.concatenate(self._members)
        return ListedRows(np.cumsum(start, out=start), np.concatenate(self._successors), self._row, member)


class Gathered(NamedTuple):
    rows: ListedRows
    ends: Bools
    columns: dict[str, Column]  # for each amount, by choice or by listed outcome

    def process(self, choice_start: Ints, timing: Timing | None) -> Process:
        """Rows are only shared where no step takes time."""
        (start, successor, row, _), probability, reward = self.rows, self.columns[PROBABILITY], self.columns[VALUE]
        if row is None:
            return Process(choice_start, start, successor, probability, reward, self.ends, timing)
        n = len(start) - 1
        listed = Process(np.arange(n + 1), start, successor, probability, Floating(np.zeros(n)), np.zeros(n, bool))
        shared = SharedRows(choice_start, listed, row, reward, self.ends)
        return shared if 2 * listed.size < shared.size else replace(shared)  # which writes it out in full
