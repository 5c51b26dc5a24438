"""A from/to matrix, unrolled into a row for each outcome."""

from collections import Counter
from dataclasses import dataclass, field

from mdpdsl.core.diagnostics import Diagnostic, Source, Span, SpecError
from mdpdsl.core.numbers import to_float
from mdpdsl.core.spelling import Spellings
from mdpdsl.formats.misspellings import is_summary
from mdpdsl.formats.notes import is_note
from mdpdsl.formats.sheet import TITLE_LINES, Cell, Header, Sheet, is_numeral, read_grid
from mdpdsl.formats.table.headings import AS_MEANT, NUMERIC, Headings, set_aside

_BESIDE = ("action", "reward", "cost", "stage", "start", "discount", AS_MEANT)  # roles of columns that are no states
_ZEROS = {"", "0", "0.0", "-", "–", "—"}
_ROUNDING = 0.01  # share by which a sum of printed numbers may miss its total


@dataclass(frozen=True, eq=False)
class _Unrolled(Sheet):
    entry_positions: list[int] = field(default_factory=list)  # for each row, the file's column that it came from

    def span(self, row: int, column: str) -> Span:
        if column == "next_state":
            return self.span_at(self.header.line, self.entry_positions[row])
        return self.span_at(self.lines[row], self.positions.get(column, self.entry_positions[row]))


@dataclass(frozen=True, eq=False)
class _Matrix:
    """The part of a grid below its header. Columns go by their names in the grid."""

    grid: Sheet
    header: Header
    rows: list[int]
    labels: list[str]  # of each row
    beside: dict[str, str]  # the column of each role
    targets: dict[str, str]  # the next state of each other column

    def number(self, row: int, column: str) -> float:
        cell = Cell(self.grid, row, column)
        return 0.0 if cell.text in _ZEROS else to_float(cell.finite())


def read_matrix(source: Source, headings: Headings) -> Sheet | None:
    """The columns of a long table, or None if this is no matrix."""
    grid = read_grid(source)
    for row in range(min(len(grid) - 1, TITLE_LINES) or len(grid)):
        titles = [cells[row] for cells in grid.columns.values()]
        if matrix := _labelled(grid, row, titles, headings) or _unlabelled(grid, row, titles, headings):
            return _unrolled(_without_totals(matrix))
        if all(titles) or sum(map(is_numeral, titles)) > 1:  # this is no title
            break
    return None


def _labelled(grid: Sheet, row: int, titles: list[str], headings: Headings) -> _Matrix | None:
    """The header has a corner cell, or as R writes it, one cell too few. Some of its titles label the rows below."""
    titles = titles if titles[-1] else ["", *titles[:-1]]
    if all(map(is_numeral, titles)) or not all(titles[-1:]):
        return None
    header = Header(grid.source, grid.lines[row], grid.delimiter, titles)
    title_of = dict(zip(grid.columns, titles, strict=True))
    role_of = {column: headings.role(title) for column, title in title_of.items()}
    named = [column for column, role in role_of.items() if role == "state" and "state" in headings.given]
    first = next(
        iter(named or (column for column, role in role_of.items() if role in ("state", "next_state", None))), None
    )
    labels = grid.columns[first][row + 1 :] if first else []
    states = Spellings(labels)
    if not first or not any(states.matches(title) for column, title in title_of.items() if title and column != first):
        return None
    given, before = headings.named(header).values(), list(grid.columns).index(first)
    beside, targets = {"state": first}, {}
    for position, (column, title) in enumerate(title_of.items()):
        role, twins = role_of[column], states.matches(title)
        if position in given or position <= before or (role in _BESIDE and not twins and len(title) > 1):
            if role and role != "ignore" and column != first and beside.setdefault(role, column) != column:
                raise SpecError(Diagnostic(f"there are two columns named {role}", header.span, help="keep one of them"))
        elif title and not twins and is_note(title, []) and not any(map(is_numeral, grid.columns[column][row + 1 :])):
            set_aside(grid, "column", [title])
        else:
            targets[column] = twins[0] if len(twins) == 1 else title
    return _Matrix(grid, header, list(range(row + 1, len(grid))), labels, beside, targets)


def _unlabelled(grid: Sheet, row: int, titles: list[str], headings: Headings) -> _Matrix | None:
    """A square of numbers, whose states are named above it, or else are 0, 1, 2 and so on."""
    n, header = len(titles), Header(grid.source, grid.lines[row], grid.delimiter, titles)
    if len(grid) - row == n and all(map(is_numeral, titles)):
        titles = list(map(str, range(n)))
    elif len(grid) - row != n + 1 or not all(titles) or headings.score([t for t in titles if len(t) > 1]) > 1:
        return None
    rows = list(range(len(grid) - n, len(grid)))
    if not all(text in _ZEROS or is_numeral(text) for cells in grid.columns.values() for text in set(cells[rows[0] :])):
        return None
    headings.named(header)
    return _Matrix(grid, header, rows, titles, {}, dict(zip(grid.columns, titles, strict=True)))


def _without_totals(matrix: _Matrix) -> _Matrix:
    """A last column or row such as `Total` or `All` is set aside, where it does hold the sums of the others."""
    rows, labels, targets = matrix.rows, matrix.labels, dict(matrix.targets)
    if _is_total(targets[last := list(targets)[-1]]) and len(targets) > 1:
        lines = [[matrix.number(row, column) for column in targets] for row in rows]
        if all(_is_near(sum(line[:-1]), line[-1]) for line in lines):
            set_aside(matrix.grid, "column", [targets.pop(last)])
    if _is_total(labels[-1]) and labels[-1] not in targets.values() and len(rows) > 1:
        lines = [[matrix.number(row, column) for row in rows] for column in targets]
        if not all(_is_near(sum(line[:-1]), line[-1]) for line in lines):
            cell = Cell(matrix.grid, rows[-1], matrix.beside["state"])
            raise cell.error(f"{cell.text} looks like a row of totals, not a state", "delete the row")
        set_aside(matrix.grid, "row", labels[-1:])
        rows, labels = rows[:-1], labels[:-1]
    return _Matrix(matrix.grid, matrix.header, rows, labels, matrix.beside, targets)


def _unrolled(matrix: _Matrix) -> Sheet:
    """A row with no entries is a terminal state's. A row of zeros keeps one, for the error about its sum."""
    _check_names(matrix)
    _check_direction(matrix)
    grid, entries = matrix.grid, []
    for row, label in zip(matrix.rows, matrix.labels, strict=True):
        cells = [(column, grid.columns[column][row]) for column in matrix.targets]
        kept = [(column, text) for column, text in cells if text not in _ZEROS]
        kept = kept or [(column, "0") for column, text in cells if text][:1] or [(cells[0][0], "")]
        entries += [(row, label, column, text) for column, text in kept]
    rows, labels, places, numbers = map(list, zip(*entries, strict=True))
    columns = {role: [grid.columns[column][row] for row in rows] for role, column in matrix.beside.items()}
    targets = [matrix.targets[column] if text else "" for column, text in zip(places, numbers, strict=True)]
    columns |= {"state": labels, "next_state": targets, "probability": numbers}
    positions = {role: grid.positions[column] for role, column in matrix.beside.items()}
    shared = grid.source, grid.delimiter, matrix.header.span, positions, columns, [grid.lines[row] for row in rows]
    return _Unrolled(*shared, NUMERIC, entry_positions=[grid.positions[column] for column in places])


def _check_names(matrix: _Matrix) -> None:
    for target, times in Counter(matrix.targets.values()).items():
        if times > 1 or not target:
            message = f"there are two columns named {target}" if target else "a column of the matrix has no heading"
            raise SpecError(Diagnostic(message, matrix.header.span))
    keys = [matrix.grid.columns[matrix.beside[role]] for role in ("action", "stage") if role in matrix.beside]
    seen = set()
    for row, label in zip(matrix.rows, matrix.labels, strict=True):
        if (key := (label, *(cells[row] for cells in keys))) in seen:
            hint = "for a matrix for each action, add a column named action"
            raise SpecError(
                Diagnostic(f"{label} already has a row", Span(matrix.grid.source, matrix.grid.lines[row]), help=hint)
            )
        seen.add(key)


def _check_direction(matrix: _Matrix) -> None:
    """Linear algebra courses write a chain by columns. Rescaling its rows would give another chain."""
    for total in 1, 100:
        columns = ([matrix.number(row, column) for row in matrix.rows] for column in matrix.targets)
        rows = ([matrix.number(row, column) for column in matrix.targets] for row in matrix.rows)
        if all(_is_near(sum(line), total) for line in columns) and not all(_is_near(sum(line), total) for line in rows):
            message = f"the columns of this matrix sum to {total}, and its rows do not"
            hint = "a row is a state, and a column is a next state: transpose it"
            raise SpecError(Diagnostic(message, matrix.header.span, help=hint))


def _is_total(name: str) -> bool:
    return is_summary(name) or name == "All"  # as pandas names the margins


def _is_near(number: float, total: float) -> bool:
    return abs(number - total) <= _ROUNDING * abs(total)
