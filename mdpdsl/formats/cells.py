"""A workbook or a DataFrame as the CSV text with the same cells, so that one reader serves them all."""

import csv
import io
import os
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol, TypeGuard

from mdpdsl.core.diagnostics import Diagnostic, Source, SpecError, import_extra
from mdpdsl.formats.files import FilePath, read_bytes, read_source

if TYPE_CHECKING:
    from openpyxl.worksheet.worksheet import Worksheet
    from pandas import DataFrame

FRAME_NAME = "<DataFrame>"
WORKBOOKS = (".xlsx", ".xlsm")
MAX_CELLS = 10**7  # of a worksheet, up to its last one that is filled


class FrameLike(Protocol):
    """A pandas DataFrame, in signatures that must not need pandas."""

    def convert_dtypes(self) -> "FrameLike": ...


def is_frame(table: object) -> TypeGuard[FrameLike]:
    return hasattr(table, "convert_dtypes") and hasattr(table, "columns")


def read_table(table: FilePath | FrameLike, sheet: str | None = None) -> Source:
    """The text of a file, of a workbook's `sheet`, or of a DataFrame. Line numbers are a worksheet's row numbers."""
    if isinstance(table, str | os.PathLike) and os.fspath(table).lower().endswith(WORKBOOKS):
        return Source(os.fspath(table), _workbook_text(table, sheet))
    if sheet is not None:
        raise SpecError("--sheet is for .xlsx workbooks")
    return read_source(table) if isinstance(table, str | os.PathLike) else Source(FRAME_NAME, _frame_text(table))


def _frame_text(frame: "DataFrame") -> str:
    """An index that only numbers the rows is left out. `convert_dtypes` turns 1.0 back into 1 beside a blank."""
    index, titles = frame.index, [str(title) for title in frame.columns]
    numbers_rows = index.dtype.kind in "iu" and index.name is None
    names_states = numbers_rows and len(index) <= len(titles) and titles[0] in map(str, index)
    return str(frame.convert_dtypes().to_csv(index=names_states or not numbers_rows, lineterminator="\n"))


def _workbook_text(path: FilePath, name: str | None) -> str:
    openpyxl, content = import_extra("openpyxl", "excel"), read_bytes(path)
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            values, formulas = (openpyxl.load_workbook(io.BytesIO(content), data_only=only) for only in (True, False))
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
        raise SpecError(f"{path} is damaged, or is not an .xlsx workbook: {error}") from error
    filled = [
        sheet.title for sheet in formulas.worksheets if sheet.calculate_dimension() != "A1:A1" or sheet["A1"].value
    ]
    if name is None and len(filled) <= 1:
        name = next(iter(filled), values.sheetnames[0])
    elif name not in filled:
        message = f"{path} has several sheets" if name is None else f"{path} has no sheet {name}"
        raise SpecError(Diagnostic(message, help=f"keep one, or choose a model's with --sheet: {', '.join(filled)}"))
    if values[name].max_row * values[name].max_column > MAX_CELLS:
        raise SpecError(Diagnostic(f"{path} spans more than {MAX_CELLS:,} cells", help="save the sheet as CSV"))
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(_rows(values[name], formulas[name]))
    return text.getvalue()


def _rows(values: "Worksheet", formulas: "Worksheet") -> Iterator[list[str]]:
    """Cells that are merged downwards repeat their value. A formula with no stored result stays text, not a blank."""
    above = {
        (row, block.min_col): values.cell(block.min_row, block.min_col).value
        for block in values.merged_cells.ranges
        if block.min_col == block.max_col
        for row in range(block.min_row, block.max_row + 1)
    }
    for cells, written in zip(values.iter_rows(), formulas.iter_rows(values_only=True), strict=True):
        row = (
            formula if cell.value is None and cell.data_type == "n" and formula else cell.value
            for cell, formula in zip(cells, written, strict=True)
        )
        yield [_text(above.get((cells[0].row, column), value)) for column, value in enumerate(row, 1)]


def _text(value: object) -> str:
    return "" if value is None else " ".join(str(value).splitlines())
