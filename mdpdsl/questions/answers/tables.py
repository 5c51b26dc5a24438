"""An answer in rows and columns: under a header, without one, or laid out as the grid itself."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, zip_longest

import numpy as np

from mdpdsl.core.arrays import Ints
from mdpdsl.core.diagnostics import Diagnostic, Source, Span, SpecError
from mdpdsl.core.model import Model
from mdpdsl.formats.sheet import Header, is_numeral, no_header, read_grid
from mdpdsl.questions.answers.columns import NO_ENTRY, TitledColumns, is_known_title, kind_of, value_and_action
from mdpdsl.questions.answers.entries import Entries, Part, Responses, action_cells, numerals, part_named
from mdpdsl.questions.grid import Grid
from mdpdsl.questions.matching import ABSENT
from mdpdsl.questions.naming import ActionNames, locate_states, with_brackets_quoted

_RULE = re.compile(r"^[ |:+]*-{3}[ |:+-]*$", re.MULTILINE)  # between rows, in Markdown or a terminal
_ENCLOSED = r'"[^"\n]*"|\([^()\n]*\)'
_MOST_TABLES = 100
_TOP = 5000  # characters, by which the delimiter is told


def table_entries(model: Model, source: Source) -> Entries:
    """The grid is the last reading to be tried, since a table says more about what it holds."""
    source = with_brackets_quoted(_delimited(source))

    def score(titles: list[str]) -> int:
        is_data = sum(map(bool, titles)) < 2 or any(is_numeral(x) and x not in model.action_names for x in titles)
        return 0 if is_data else sum(is_known_title(model, title) for title in titles)

    header = Header.find(source, score)
    try:
        tables = [_under_header(model, each) for each in _stacked(header, score)] if header else [_keyed(model, source)]
        columns, notes = [x for each in tables for x in each.columns], [x for each in tables for x in each.notes]
        return Entries(source.name, columns, notes)
    except SpecError as refusal:
        is_table = header is not None and score(header.titles) > 1
        if not is_table and (grids := _grids(model, source)):
            return Entries(source.name, grids)
        if header or not source.text.strip() or not Grid.fitting(model.states, np.arange(len(model.states))):
            raise
        raise _shapeless(source) from refusal


def grid_responses(
    model: Model, source: Source, rows: Sequence[Sequence[object]], part: Part, lines: Sequence[int] = ()
) -> Responses | None:
    """Cells laid out as `solve` prints the grid, perhaps with its labels; or all the states in order, row by row."""
    states, shape = np.arange(len(model.states)), (len(rows), len(rows[0]))
    places: Ints | None = states.reshape(shape) if np.prod(shape) == len(states) else None
    if grid := Grid.fitting(model.states, states):
        labelled = [str(row[0]) for row in rows[-len(grid.row_labels) :]] == grid.row_labels
        if labelled and shape[1] == grid.places.shape[1] + 1 and shape[0] - len(grid.places) in (0, 1):
            if len(rows) > len(grid.places) and list(map(str, rows[0][1:])) != grid.column_labels:
                return None
            rows, lines = [row[1:] for row in rows[-len(grid.places) :]], lines[-len(grid.places) :]
        places = grid.places if (len(rows), len(rows[0])) == grid.places.shape else places if 1 in shape else None
    if places is None or len(set(map(len, rows))) > 1:
        return None
    rows = [_with_walls(row, walls) for row, walls in zip(rows, (places < 0).tolist(), strict=True)]
    kept = [(row, column) for (row, column), state in np.ndenumerate(places) if state >= 0]
    cells, at = [rows[row][column] for row, column in kept], [lines[row] for row, _ in kept if lines]
    cells = action_cells(cells, model.action_names) if part == Part.ACTIONS else numerals(source, [cells], at)[0]
    named = [model.states[places[place]] for place in kept]
    return Responses(part, named, cells, span=lambda row: Span(source, at[row]) if at else None)


def _with_walls(row: Sequence[object], walls: list[bool]) -> Sequence[object]:
    """Where spaces part the cells, a blank wall is lost: the row is short by its walls, and has an entry in one."""
    written = [cell for cell in row if cell != ""]
    marks = [str(cell) for cell, is_wall in zip(row, walls, strict=True) if is_wall]
    is_entry = [bool(x.strip("0.")) and not NO_ENTRY.fullmatch(x) for x in marks]
    if not any(is_entry) or list(row[: len(written)]) != written or len(written) != walls.count(False):
        return row
    cells = iter(written)
    return ["" if is_wall else next(cells) for is_wall in walls]


def _delimited(source: Source) -> Source:
    """A table that is drawn with bars or spaces gets tabs."""
    text = _RULE.sub("", source.text)
    if re.search(r"^ *\|.*\| *$", text, re.MULTILINE):
        text = re.sub(r"^ *\||\| *$", "", text, flags=re.MULTILINE).replace("|", "\t")
    elif not re.search(r"[,;\t，；]", re.sub(_ENCLOSED, "", text[:_TOP])):
        text = re.sub(rf"({_ENCLOSED})|(?<=\S) ++(?=\S)", lambda match: match[1] or "\t", text)
    return Source(source.name, text)


def _stacked(header: Header, score: Callable[[list[str]], int]) -> Iterator[Header]:
    """That of each table, where one is below another. Each has a source with only its own lines filled."""
    name, lines = header.source.name, header.source.text.split("\n")
    corner = next(filter(None, header.titles))
    again = re.compile(rf"(?i)\W*{re.escape(corner)}\W")
    below = enumerate(lines[header.line :], header.line + 1)
    later = [Header.of(header.source, number, line, header.delimiter) for number, line in below if again.match(line)]
    headers = [header, *(each for each in later[:_MOST_TABLES] if score(each.titles) > 1)]
    for each, following in zip_longest(headers, headers[1:]):
        first, last = 0 if each is header else each.line - 1, following.line - 1 if following else len(lines)
        yield replace(each, source=Source(name, "\n" * first + "\n".join(lines[first:last])))


def _under_header(model: Model, header: Header) -> Entries:
    sheet = header.sheet({f"column {k + 1}": k for k in range(len(header.titles))})
    columns = list(sheet.columns.values())
    if len(header.titles) > 1 and all(map(part_named, columns[0])) and header.titles[1] in model.states:
        titles, rows = ["state", *columns[0]], [header.titles[1:], *zip(*columns[1:], strict=True)]
        return TitledColumns(header.source, titles, rows).entries(model)  # the states go across

    def span(row: int | None, position: int) -> Span:
        return sheet.span_at(header.line if row is None else sheet.lines[row], position)

    return TitledColumns(header.source, header.titles, columns, sheet.lines, span).entries(model)


def _sections(model: Model, source: Source) -> Iterator[tuple[str, Sequence[int], Sequence[Sequence[str]]]]:
    """The runs of rows in a file without a header: the title above each, its lines and its cells."""
    sheet, names, title = read_grid(source), ActionNames(model), ""

    def is_title(row: tuple[int, list[str]]) -> bool:
        first = next(filter(None, row[1]))
        is_entry = first in model.states or first == "inf" or NO_ENTRY.fullmatch(first) or names.meanings(first)
        is_corner = "\\" in first  # of a grid with labels
        return bool(re.match(r"[^\W\d_]{2}", first) or part_named(first)) and not (is_entry or is_corner)

    rows = [(line, cells) for line, *cells in zip(sheet.lines, *sheet.columns.values(), strict=True) if any(cells)]
    for are_titles, group in groupby(rows, is_title):
        lines, cells = zip(*group, strict=True)
        if are_titles:
            title = " ".join(cells[-1])
        else:
            yield title, lines, cells


def _keyed(model: Model, source: Source) -> Entries:
    """Each row begins with its state. Too few rows are refused, since a grid of small numbers can look like them."""
    sections = list(_sections(model, source))
    if not sections:
        raise no_header(source, ["state", "value", "action"])
    lines = [line for _, numbers, _ in sections for line in numbers]
    columns = list(zip(*(row for _, _, rows in sections for row in rows), strict=True))
    width = 1 if (locate_states(model.states, columns[0]) != ABSENT).mean() > 0.5 else len(model.states.variables)
    is_short = len(set(zip(*columns[:width], strict=True))) < (~model.at(0).terminal).sum()
    if len(columns) <= width or (is_short and all(map(is_numeral, columns[0]))):
        raise _shapeless(source)
    table = TitledColumns(source, [""] * len(columns), columns, lines, lambda row, _: Span(source, lines[row or 0]))
    return table.entries(model)


def _shapeless(source: Source) -> SpecError:
    hint = "name the columns, as in state,value,action; or write a grid with a cell for each state"
    return SpecError(Diagnostic("these cells have no header, and do not fit the states", Span(source, 1), help=hint))


def _grids(model: Model, source: Source) -> list[Responses]:
    """A grid of values, of actions or of the bias, or several. None at all, unless every one fits the states."""
    names, grids = ActionNames(model), []
    for title, lines, rows in _sections(model, source):
        pairs = [[value_and_action(cell, names) or (cell, "") for cell in row] for row in rows]
        if any(action for row in pairs for _, action in row):  # two grids in one
            lines, rows = [*lines, *lines], [[pair[k] for pair in row] for k in (0, 1) for row in pairs]
        kinds = [kind_of(row[1:], names) or kind_of(row, names) for row in rows]
        for kind, group in groupby(zip(kinds, lines, rows, strict=True), lambda each: each[0]):
            _, numbers, cells = zip(*group, strict=True)
            width = max((k + 1 for row in cells for k, cell in enumerate(row) if cell), default=0)
            kind = Part.BIAS if kind == Part.VALUES and Part.BIAS in map(part_named, title.split()) else kind
            grids.append(kind and grid_responses(model, source, [row[:width] for row in cells], kind, numbers))
    return [grid for grid in grids if grid] if all(grids) else []
