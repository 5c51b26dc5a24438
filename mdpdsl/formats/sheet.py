"""CSV as spreadsheets save and open it: the one reader and the one writer."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice

from mdpdsl.core.diagnostics import Diagnostic, Source, Span, SpecError, printable
from mdpdsl.core.numbers import Number, Rational, parse_rational
from mdpdsl.core.spelling import plain

TITLE_LINES = 50  # in which a header is looked for

_DELIMITERS = ",;\t"
_WIDE_DELIMITERS = {",": "，", ";": "；", "\t": "\t"}
# Text that a spreadsheet would run, with any apostrophes that it already has: the writer adds one more.
_FORMULA = re.compile(r"'*\s*(?![+-]?(?:inf|\d+\.?\d*(?:[eE][+-]?\d+)?|\d+/\d+)\Z)[=+\-@]")
_INFINITY = re.compile(r"(?i)([+-]?)(?:inf|infinity|∞)")
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(?:[eE][+-]?\d+)? ?%?")
_NUMERAL = re.compile(r"[+-]?[.,]?\d[\d.,/]*(?:[eE][+-]?\d+)? ?%?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([,. ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_FLOAT_DIGITS = range(15, 18)  # significant ones
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")


@dataclass(frozen=True)
class Cell:
    """One cell. Its `text` is in composed form, with no spaces round it, and is empty for a blank."""

    sheet: "Sheet"
    row: int
    column: str

    @property
    def text(self) -> str:
        return self.sheet.columns[self.column][self.row]

    @property
    def span(self) -> Span:
        return self.sheet.span(self.row, self.column)

    @property
    def numeral(self) -> str:
        """The number with the digits that were written, in the notation of a spec: `−0,50` is `-0.50`."""
        text = plain(self.text)
        if (grouped := _GROUPED.fullmatch(text)) and (grouped[1] == ",") != self.sheet.has_decimal_commas:
            whole, decimal = text.replace(grouped[1], ""), text.replace(grouped[1], ",.".replace(grouped[1], ""))
            raise self.error(f"{text} could be {whole} or {decimal}", "write it without a thousands separator")
        if not grouped and (thousands := _THOUSANDS.fullmatch(text)):
            text = text.replace(thousands[1], "")
        text = text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text
        if infinity := _INFINITY.fullmatch(text):
            return infinity[1].strip("+") + "inf"
        return f"{text[:-1].rstrip()}e-2" if re.fullmatch(r"[+-]?[\d.]+ ?%", text) else text

    @property
    def is_float(self) -> bool:
        """Whether it has the digits of a float that a program wrote out in full."""
        digits = re.fullmatch(r"[+-]?(\d*)\.(\d+)(?:[eE].*)?", self.numeral)
        return digits is not None and len("".join(digits.groups()).lstrip("0")) in _FLOAT_DIGITS

    def number(self) -> Number:
        """A `Rational`, or a float for an infinity."""
        numeral = self.numeral
        try:
            return float(numeral) if numeral in ("inf", "-inf") else parse_rational(numeral)
        except ValueError as error:
            hint = "write a decimal or a fraction, with no unit or thousands separator"
            raise self.error(f"the {self.column} {error}", hint) from error

    def finite(self, help: str | None = None) -> Rational:
        if isinstance(number := self.number(), float):
            raise self.error(f"the {self.column} must be finite", help)
        return number

    def error(self, message: str, help: str | None = None) -> SpecError:
        return SpecError(Diagnostic(message, self.span, help=help))


@dataclass(frozen=True, eq=False)
class Sheet:
    """The wanted columns that a file has, without its empty rows."""

    source: Source
    delimiter: str
    header: Span
    positions: dict[str, int]  # of each column, among the file's
    columns: dict[str, list[str]]
    lines: list[int]  # where each row begins
    numeric: Sequence[str]
    unread: dict[int, list[str]] = field(default_factory=dict)  # the other columns that are not blank, by position
    titles: Sequence[str] = ()  # of all the file's columns

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self) -> Iterator[dict[str, Cell]]:
        return ({name: Cell(self, row, name) for name in self.columns} for row in range(len(self)))

    def span(self, row: int, column: str) -> Span:
        return self.span_at(self.lines[row], self.positions[column])

    def span_at(self, line: int, position: int) -> Span:
        cells = re.finditer(f'(?:^|(?<={self.delimiter})) *((?:"[^"]*"|[^{self.delimiter}])*)', self.source.line(line))
        cell = next(islice(cells, position, None), None)
        return Span(self.source, line, cell.start(1) + 1, cell.end(1) + 1) if cell else Span(self.source, line)

    @cached_property
    def has_decimal_commas(self) -> bool:
        """Whether some number can only be read so, which settles what `1,234` is."""
        texts = (plain(text) for name in self.numeric for text in set(self.columns.get(name, ())))
        commas = [text for text in texts if _DECIMAL_COMMA.fullmatch(text)]
        return any(not _GROUPED.fullmatch(text) for text in commas)


@dataclass(frozen=True)
class Header:
    source: Source
    line: int
    delimiter: str
    titles: list[str]

    @classmethod
    def of(cls, source: Source, number: int, line: str, delimiter: str) -> "Header":
        return cls(source, number, delimiter, _split(line.replace(_WIDE_DELIMITERS[delimiter], delimiter), delimiter))

    @classmethod
    def find(cls, source: Source, score: Callable[[list[str]], int]) -> "Header | None":
        """The first line, and the delimiter, whose titles score most. None if none scores."""
        lines = enumerate(source.text.split("\n", TITLE_LINES)[:TITLE_LINES], 1)
        headers = [cls.of(source, number, line, delimiter) for number, line in lines for delimiter in _DELIMITERS]
        best = max(headers, key=lambda header: score(header.titles))
        return best if score(best.titles) else None

    @property
    def span(self) -> Span:
        return Span(self.source, self.line)

    def sheet(self, positions: dict[str, int], numeric: Sequence[str] = ()) -> Sheet:
        """The rows below, with these names for the columns at these positions. A title above is skipped."""
        source, width = self.source, len(self.titles)
        _check_title(source, source.text.split("\n", self.line)[: self.line - 1], self.delimiter, len(positions))
        lines, records = _records(source, self.line, self.delimiter, width)
        _check_widths(source, lines, records, width, all_used=len(positions) == width)
        every = _columns(records, width)
        columns = {name: every[position] for name, position in positions.items()}
        unread = {k: cells for k, cells in enumerate(every) if k not in positions.values() and any(cells)}
        return Sheet(source, self.delimiter, self.span, positions, columns, lines, numeric, unread, self.titles)


def read_sheet(
    source: Source,
    wanted: Sequence[str],
    required: Sequence[str] = (),
    numeric: Sequence[str] = (),
    meaning: Callable[[str], str | None] = lambda title: None,
) -> Sheet:
    """The `wanted` columns, under headers in any case or order. `numeric` says which of them hold numbers.

    `meaning` gives the wanted name that another title stands for. The first such title serves, if the name is absent.
    """
    names = {title_key(name): name for name in wanted}
    header = Header.find(source, lambda titles: len({names.get(title_key(t)) or meaning(t) for t in titles} - {None}))
    if header is None:
        raise no_header(source, wanted)
    positions = named_positions(header, wanted)
    for position, title in enumerate(header.titles):
        if position not in positions.values() and (name := meaning(title)):
            positions.setdefault(name, position)
    if missing := [name for name in required if name not in positions]:
        found = f"the header has {', '.join(filter(None, header.titles))}"[:200]
        raise SpecError(Diagnostic(f"there is no column {', '.join(missing)}", header.span, help=found))
    return header.sheet(positions, numeric)


def read_grid(source: Source) -> Sheet:
    """Every cell of a file that may have no header. A comma may be a decimal one, so it is the last delimiter tried."""
    top = [line for line in source.text.split("\n", TITLE_LINES)[:TITLE_LINES] if line.strip()]
    splits = Counter(d for line in top for d in "\t;" if len(_split(plain(line), d)) > 1)
    delimiter = next((d for d in "\t;" if 2 * splits[d] > len(top)), ",")
    width = max((len(_split(plain(line), delimiter)) for line in top), default=0)
    lines, records = _records(source, 0, delimiter, width)
    every = _columns(records, max(map(len, records), default=0))
    positions = {f"entry in column {k + 1}": k for k, cells in enumerate(every) if any(cells)}
    columns = {name: every[position] for name, position in positions.items()}
    return Sheet(source, delimiter, Span(source, 1), positions, columns, lines, list(columns))


def no_header(source: Source, wanted: Sequence[str]) -> SpecError:
    message = "there is no header row" if source.text.strip() else "the file is empty"
    hint = f"name the columns ({', '.join(wanted)}), with commas, semicolons or tabs between them"
    return SpecError(Diagnostic(message, Span(source, 1), help=hint))


def title_key(title: str) -> str:
    """`Next state`, `next-state` and `NEXT_STATE` are one header."""
    return re.sub(r'[\s_\-"]', "", unicodedata.normalize("NFKC", plain(title))).casefold()


def named_positions(header: Header, wanted: Sequence[str]) -> dict[str, int]:
    """A title that is spelt exactly as a wanted name is that name, so that `X` and `x` can both be wanted."""
    names = {title_key(name): name for name in wanted}
    positions: dict[str, int] = {}
    for position, title in enumerate(header.titles):
        name = title if title in wanted else names.get(title_key(title))
        if name in positions:
            raise SpecError(Diagnostic(f"there are two columns named {name}", header.span, help="keep one of them"))
        if name is not None:
            positions[name] = position
    return positions


def is_numeral(text: str) -> bool:
    """Whether a cell looks like a number. `Cell.number` says which, or why it is none."""
    return bool(_NUMERAL.fullmatch(text := plain(text)) or _THOUSANDS.fullmatch(text))


def write_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Cells are text, numbers or None. Text that looks like a formula gets an apostrophe, which the reader removes."""
    guarded = lru_cache(maxsize=2**16)(_guarded)
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(map(guarded, header))
    writer.writerows([guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return output.getvalue()


def survives(text: str) -> bool:
    """Whether a cell with this text is read back the same."""
    return bool(text) and _clean(_guarded(text)) == text


def _guarded(text: str) -> str:
    return printable(f"'{text}" if _FORMULA.match(text) else text)


def _clean(cell: str) -> str:
    text = unicodedata.normalize("NFC", cell.strip().strip("\u200b\ufeff"))
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _split(line: str, delimiter: str) -> list[str]:
    return list(map(_clean, next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])))


def _check_title(source: Source, lines: list[str], delimiter: str, width: int) -> None:
    for number, line in enumerate(lines, 1):
        cells = list(filter(None, _split(line, delimiter)))
        if len(cells) >= max(width, 2) and any(map(is_numeral, cells)):
            message = "this line is above the header, but looks like a row of data"
            raise SpecError(Diagnostic(message, Span(source, number), help="move it below the header, or delete it"))


def _records(source: Source, header_line: int, delimiter: str, width: int) -> tuple[list[int], list[tuple[str, ...]]]:
    """The rows below the header that are not blank, and their lines."""
    body = "".join(source.text.split("\n", header_line)[header_line:])
    # Strict reading reports a quote that is never closed, but would also refuse spaces after one that is.
    body = re.sub(f'("(?:[^"]|"")*+") *+(?={delimiter}|$)', r"\1", body, flags=re.M) if '" ' in body else body
    reader = csv.reader(io.StringIO(body), delimiter=delimiter, skipinitialspace=True, strict=True)
    starts, records, start = [], [], header_line + 1
    try:
        for record in reader:
            if "".join(record).strip():
                starts.append(start)
                records.append(tuple(record if len(record) >= width else _widened(record, delimiter, width)))
            start = header_line + reader.line_num + 1
    except csv.Error as error:
        hint = "check that its quotes are paired"
        raise SpecError(Diagnostic(f"this row is not valid CSV: {error}", Span(source, start), help=hint)) from error
    return starts, records


def _widened(record: list[str], delimiter: str, width: int) -> list[str]:
    """A short row, split at its full-width delimiters too if that gives just the cells that it lacks."""
    cells = [part for cell in record for part in cell.split(_WIDE_DELIMITERS[delimiter])]
    return cells if len(cells) == width else record


def _columns(records: list[tuple[str, ...]], width: int) -> list[list[str]]:
    clean = lru_cache(maxsize=None)(_clean)
    return [[clean(record[k]) if k < len(record) else "" for record in records] for k in range(width)]


def _check_widths(source: Source, lines: list[int], records: list[tuple[str, ...]], width: int, all_used: bool) -> None:
    """In a long row a comma may have split a cell, and pushed a digit into an unused column."""
    harmless_tail = all_used or len(set(map(len, records))) == 1
    for row, record in enumerate(records):
        if len(record) > width and ("".join(record[width:]).strip() or not harmless_tail):
            message = f"this row has {len(record)} cells, but the header has {width}"
            hint = 'write decimals with a point, and put quotes round a cell that holds a comma: "(2, 3)"'
            raise SpecError(Diagnostic(message, Span(source, lines[row]), help=hint))
