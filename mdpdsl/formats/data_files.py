"""`--set NAME=@FILE`: a constant from a list, a matrix or a table by key."""

from typing import TypeAlias

from mdpdsl.core.diagnostics import Diagnostic, Source, Span, SpecError
from mdpdsl.core.numbers import Rational, to_float
from mdpdsl.formats.sheet import Cell, is_numeral, read_grid

Datum: TypeAlias = bool | str | float | Rational
Data: TypeAlias = "Datum | list[Data] | dict[Datum, Data]"


def read_data(source: Source) -> Data:
    """One row or column is a list, and bare numbers are a matrix. In any other table the first column holds keys."""
    grid = read_grid(source)
    rows = [list(row.values()) for row in grid.rows()]
    while len(rows) > 1 and len(rows[0]) > 1 and _is_title(rows[0]):
        del rows[0]
    header = rows.pop(0) if len(rows) > 1 and _is_header(rows) else None
    if not rows:
        raise SpecError(Diagnostic("the file is empty", Span(source, 1)))
    for column in zip(*rows, strict=True):
        _check_column(column)
    if len(rows[0]) == 1 or (len(rows) == 1 and not header):
        return [_value(cell) for row in rows for cell in row]
    if not header and all(is_numeral(cell.text) for row in rows for cell in row):
        return [list(map(_value, row)) for row in rows]
    keys = _keys([row[0] for row in rows])
    if header is None or len(header) == 2:
        return {key: _value(row[1]) for key, row in zip(keys, rows, strict=True)}
    titles = _keys(header[1:])
    return {key: dict(zip(titles, map(_value, row[1:]), strict=True)) for key, row in zip(keys, rows, strict=True)}


def _is_title(row: list[Cell]) -> bool:
    return bool(row[0].text) and not is_numeral(row[0].text) and not any(cell.text for cell in row[1:])


def _is_header(rows: list[list[Cell]]) -> bool:
    """Text above a number shows a header. Several columns beside their keys need one."""
    is_text = [not is_numeral(cell.text) for cell in rows[0]]
    above_number = (text and is_numeral(below.text) for text, below in zip(is_text, rows[1], strict=True))
    return any(above_number) or (len(is_text) > 2 and any(is_text))


def _check_column(cells: tuple[Cell, ...]) -> None:
    """`n/a`, `$5` or `110+` among numbers would become a word."""
    has_numbers = any(is_numeral(cell.text) for cell in cells)
    for cell in cells if len(cells) > 1 else ():
        if has_numbers and cell.text and not is_numeral(cell.text):
            cell.finite()


def _keys(cells: list[Cell]) -> list[Datum]:
    keys: dict[str, Datum] = {}
    for cell in cells:
        if str(key := _value(cell)) in keys:
            raise cell.error(f"the key {cell.text} is given twice", "the first column and the header hold the keys")
        keys[str(key)] = key
    return list(keys.values())


def _value(cell: Cell) -> Datum:
    if not cell.text:
        raise cell.error("this cell is empty")
    if not is_numeral(cell.text):
        return {"true": True, "false": False}.get(cell.text.casefold(), cell.text)
    return to_float(cell.finite()) if cell.is_float else cell.finite()
