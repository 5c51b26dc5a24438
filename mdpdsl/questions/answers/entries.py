"""An answer as it was written, whatever its form, before it is matched to a model."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum

from mdpdsl.core.diagnostics import Diagnostic, Source, Span, SpecError, abridged
from mdpdsl.core.numbers import parse_rational, to_float
from mdpdsl.formats.sheet import Cell, Sheet, title_key

BLANKS = frozenset(["", "-", "–", "—", "?", "nan", "NaN", "NA", "N/A", "n/a"])  # for no answer

_PLAIN = re.compile(r"-?(?:inf|[0-9]{1,20}(?:\.(?![0-9]{3}\Z)[0-9]{1,30})?(?:e[+-]?[0-9]{1,2})?)")  # never 1.234
_FLOAT_DIGITS = 15


class Part(StrEnum):
    """What an exercise can ask for."""

    VALUES = "values"
    ACTIONS = "actions"
    Q = "q"
    BIAS = "bias"


_AS_IN_BOOKS = {
    Part.VALUES: r"(optimal|state)?(v|u|j|g|values?|utility|utilities|gain)(\*|star|pi|π|k|t|\d+)*",
    Part.ACTIONS: r"(optimal|best|greedy)?(pi|π|policy|actions?|moves?|decision)(\*|star|k|t|\d+)*",
    Part.Q: r"q(\*|star|pi|π|k|t|\d+|values?)*",
    Part.BIAS: r"h\*?|bias|relativevalues?",
}


def part_named(title: str) -> Part | None:
    """`V*(s)`, `v_pi` and `gain` are values, and `π*` and `best move` are actions."""
    key = re.sub(r"[\^{}\\$]|\((\w+,?)+\)\Z", "", title_key(title[:60]))
    return next((part for part, pattern in _AS_IN_BOOKS.items() if re.fullmatch(pattern, key)), None)


@dataclass(frozen=True)
class Unreadable:
    """A cell that loses its mark, and why."""

    text: str
    cause: Diagnostic


@dataclass(frozen=True, eq=False)
class Responses:
    """A column of an answer. A cell is None, a numeral, an action, `{action: probability}` or unreadable."""

    part: Part
    states: Sequence[object]  # each as `States.find` takes it
    cells: Sequence[object]
    actions: Sequence[str] | None = None  # of each Q
    stages: Sequence[object] | None = None
    span: Callable[[int], Span | None] = field(default=lambda row: None)


@dataclass(frozen=True)
class Entries:
    name: str
    columns: Sequence[Responses]
    notes: Sequence[str] = ()  # on what was guessed, or set aside

    @property
    def answered(self) -> set[Part]:
        return {column.part for column in self.columns if any(cell is not None for cell in column.cells)}

    def error(self, column: Responses, row: int, message: str, help: str | None = None) -> SpecError:
        span = column.span(row)
        return SpecError(Diagnostic(message if span else f"{self.name}, entry {row + 1}: {message}", span, help=help))


def after_working(text: str) -> str:
    """Of `7/2 = 3.5`, the last part counts."""
    return re.split("[=≈~]", text)[-1].strip()


def numerals(source: Source, columns: Sequence[Sequence[object]], lines: Sequence[int] = ()) -> list[list[object]]:
    """Cells as numerals with the digits that were written.

    The columns are read together, since one cell may settle what the comma in another means. If none does, the whole
    answer is refused: the student made no mistake.
    """
    typed = list(dict.fromkeys(cell for column in columns for cell in column if isinstance(cell, str)))
    rows = {cell: row for column in columns for row, cell in enumerate(column) if isinstance(cell, str)}
    results = list(map(after_working, typed))
    at = [lines[rows[text]] if lines else 1 for text in typed]
    sheet = Sheet(source, "\t", Span(source, 1), {"value": 0}, {"value": results}, at, ["value"])
    read = {text: _numeral(text, Cell(sheet, row, "value")) for row, text in enumerate(typed)}
    return [[read[cell] if isinstance(cell, str) else _of_number(cell) for cell in column] for column in columns]


def with_exact(numeral: object, exact: object) -> object:
    """A value, given the fraction that mdpdsl writes beside it. That is more precise, and must agree with it."""
    if not isinstance(numeral, str) or not isinstance(exact, str) or not re.fullmatch(r"-?\d+(/[1-9]\d*)?", exact):
        return numeral
    fraction = to_float(parse_rational(exact))
    value = to_float(parse_rational(numeral)) if "/" in numeral else float(numeral)
    if value == fraction:
        return exact if len(numeral) >= _FLOAT_DIGITS else numeral
    if "/" not in numeral and "inf" not in numeral and Decimal(fraction).is_finite():
        last_place = Decimal(1).scaleb(int(Decimal(numeral).as_tuple().exponent))
        if abs(Decimal(fraction) - Decimal(numeral)) <= last_place:
            return numeral
    return Unreadable(numeral, Diagnostic(f"the column exact has {abridged(exact)} instead"))


def action_cells(cells: Sequence[object], action_names: Sequence[str]) -> list[object]:
    blanks = BLANKS.difference(action_names)
    return [None if cell is None or (not isinstance(cell, Mapping) and str(cell) in blanks) else cell for cell in cells]


def _numeral(text: str, cell: Cell) -> str | Unreadable | None:
    if text in BLANKS:
        return None
    if _PLAIN.fullmatch(cell.text):
        return cell.text
    numeral = cell.numeral
    try:
        cell.number()
    except SpecError as error:
        return Unreadable(text, Diagnostic("this is not a number", error.diagnostics[0].span))
    return numeral


def _of_number(number: object) -> str | Unreadable | None:
    """From JSON or Python. A float has the digits that Python prints."""
    text = str(number).lower().replace("oo", "inf").replace("infinity", "inf")
    if number is None or text == "nan":
        return None
    try:
        return text if _PLAIN.fullmatch(text) or parse_rational(text) is not None else None
    except ValueError:
        return Unreadable(str(number), Diagnostic("this is not a number"))
