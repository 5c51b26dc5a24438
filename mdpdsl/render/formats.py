"""Any result in any format."""

from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from itertools import chain
from types import ModuleType
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from mdpdsl.core.diagnostics import Diagnostic, SpecError, import_extra
from mdpdsl.core.result import Result
from mdpdsl.render.document import Document
from mdpdsl.render.json_text import json_text
from mdpdsl.render.notation import notation_of
from mdpdsl.render.parts.cells import Cells, Columns, concatenated, separated

if TYPE_CHECKING:
    from pandas import DataFrame

Tabulation: TypeAlias = tuple[Sequence[str], Iterable[Sequence[object]]]  # a header, and rows; None is an empty cell

_WRITERS = {"table": "terminal", "markdown": "markdown", "latex": "latex", "html": "html"}


def formatted(result: Result, format: str = "table") -> str:
    view = view_of(result)
    if format == "json":
        return json_text(view.data(result)) + "\n"
    if format == "csv":
        return _csv(*view.sheet(result))
    if format not in _WRITERS:
        raise SpecError(Diagnostic(f"there is no format {format}", help=f"use {', '.join(_WRITERS)}, json or csv"))
    return str(import_module(f"mdpdsl.render.writers.{_WRITERS[format]}").write(document_of(result)))


def document_of(result: Result) -> Document:
    with notation_of(result):
        return list(view_of(result).document(result))


def data_frame(result: Result) -> "DataFrame":
    header, rows = view_of(result).sheet(result)
    return import_extra("pandas", "pandas").DataFrame.from_records(list(rows), columns=header, coerce_float=True)


def as_records(sheet: Tabulation) -> list[dict[str, object]]:
    """The rows of a sheet, for JSON."""
    header, rows = sheet
    return [dict(zip(header, row, strict=True)) for row in rows]


def stacked(parts: Iterable[tuple[Mapping[str, object], Tabulation]]) -> Tabulation:
    """Sheets one below another, each behind the cells that label it. They may differ in their columns."""
    blocks: list[dict[str, Cells]] = []
    for labels, (header, rows) in parts:
        columns = rows.columns if isinstance(rows, Columns) else [Cells(list(x)) for x in zip(*rows, strict=True)]
        if columns:
            same = np.zeros(columns[0].size, np.int64)
            block = {name + "_number" * (name in header): Cells([cell], same) for name, cell in labels.items()}
            blocks.append(block | dict(zip(header, columns, strict=True)))
    names = list(dict.fromkeys(chain.from_iterable(blocks)))
    blanks = [Cells([None], np.zeros(next(iter(block.values())).size, np.int64)) for block in blocks]
    pairs = list(zip(blocks, blanks, strict=True))
    return names, Columns([Cells.stacked([block.get(name, blank) for block, blank in pairs]) for name in names])


def view_of(result: Result) -> ModuleType:
    return import_module(f"mdpdsl.render.views.{result.view}")


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    from mdpdsl.formats.sheet import write_csv

    if not isinstance(rows, Columns):
        return write_csv(header, rows)

    def written(cells: Cells) -> Cells:
        """Floats need no quotes, and other cells mostly repeat, so few go through the CSV writer."""
        if set(map(type, cells.items)) == {float}:
            return cells.map(repr)
        lines = write_csv([], ((None, cell) for cell in cells.items)).split("\n")[1:-1]
        if len(lines) != len(cells.items):  # some cell has several lines
            lines = [write_csv([], [(None, cell)])[1:-1] for cell in cells.items]
        return Cells([line.removeprefix(",") for line in lines], cells.codes)

    lines = concatenated(*separated(",", list(map(written, rows.columns))), "\n")
    return "".join([write_csv(header, []), *lines.tolist()])
