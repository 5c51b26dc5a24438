"""Named columns of numbers with a row for each of some states: as a table, as JSON and as CSV."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from mdpdsl.core.arrays import Ints
from mdpdsl.core.columns import Column
from mdpdsl.core.states import States
from mdpdsl.numerics.rounding import rounded_up
from mdpdsl.questions.working.backups import finite_part
from mdpdsl.render.document import Document, Inline, Table, Text
from mdpdsl.render.formats import Tabulation, as_records
from mdpdsl.render.json_text import Records, json_text
from mdpdsl.render.numbers import decimal, is_fraction
from mdpdsl.render.parts.cells import Cells, Columns, concatenated, separated
from mdpdsl.render.parts.listing import MOST_ROWS
from mdpdsl.render.parts.records import exact_key, labels, number_cells, opening
from mdpdsl.render.parts.sums import Style

_ROWS_OF_A_SUMMARY = 20


@dataclass(frozen=True, eq=False)
class Quantities:
    states: States
    rows: Ints  # the state of each
    is_exact: bool
    numbers: Mapping[str, Column]  # for each row
    labels: Mapping[str, list[object]] = field(default_factory=dict)

    def blocks(self, rank_by: str | None = None) -> Document:
        """A long table keeps its first rows, or those that are largest in one column."""
        shown, notes = np.arange(len(self.rows)), []
        if len(shown) > MOST_ROWS:
            order = shown if rank_by is None else np.argsort(-self.numbers[rank_by].floats, kind="stable")
            shown, which = order[:_ROWS_OF_A_SUMMARY], "largest" if rank_by else "first"
            notes = [Text(f"These are the {which} of {len(self.rows):,} rows. JSON and CSV have them all.")]
        columns: list[list[Inline]] = [["state", *map(self.states.label, self.rows[shown].tolist())]]
        for name, cells in self.labels.items():
            columns.append([name, *("-" if cells[k] is None else str(cells[k]) for k in shown.tolist())])
        for name, column in self.numbers.items():
            columns += number_columns(
                name.replace("_", " ") if name.isidentifier() else name, column.take(shown), self.is_exact
            )
        return [Table.of_columns(columns, "l" * (1 + len(self.labels)) + "r"), *notes]

    def records(self) -> Records:
        fields = [concatenated(f"{json_text(name)}: ", cells.map(json_text)) for name, cells in self._fields().items()]
        return Records(concatenated(*opening(self.states, self.rows), *separated(", ", fields), "}").tolist())

    def sheet(self) -> Tabulation:
        fields = {name: cells for name, cells in self._fields().items() if self.is_exact or not name.endswith("_exact")}
        return ["state", *fields], Columns([labels(self.states, self.rows), *fields.values()])

    def _fields(self) -> dict[str, Cells]:
        fields = {name: Cells(cells) for name, cells in self.labels.items()}
        for name, column in self.numbers.items():
            fields |= _number_fields(column, self.is_exact, name)
        return fields


def number_columns(name: str, column: Column, is_exact: bool) -> list[list[Inline]]:
    """For a table: fractions and beside them decimals, or decimals alone."""
    style = Style(is_exact)
    columns: list[list[Inline]] = [[name, *style.numbers(column)]]
    if is_exact and any(style.is_fraction(x) and is_fraction(x) for x in column.exact):
        columns.append(["decimal", *map(decimal, column.exact)])
    return columns


def number_record(column: Column, is_exact: bool, key: str = "value") -> list[dict[str, object]]:
    """Each number as a decimal and exactly, for JSON."""
    fields = _number_fields(column, is_exact, key)
    return as_records((list(fields), Columns(list(fields.values()))))


def error_bound(columns: list[Column], is_exact: bool) -> float:
    """On every finite number in them."""
    return 0 if is_exact else rounded_up(np.concatenate([finite_part(c).error() for c in columns]).max(initial=0))


def _number_fields(column: Column, is_exact: bool, key: str) -> dict[str, Cells]:
    values, exact = number_cells(column, is_exact)
    return {key: values, exact_key(key): exact or Cells([None], np.zeros(len(column), np.int64))}
