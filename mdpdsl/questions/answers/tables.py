"""An answer in rows and columns: under a header, without one, or laid out as the grid itself."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from mdpdsl.core.arrays import Ints
from mdpdsl.core.diagnostics import Diagnostic, Source, Span, SpecError
from mdpdsl.core.model import Model
from mdpdsl.formats.sheet import Header, is_numeral, no_header, read_grid
from mdpdsl.questions.answers.columns import TitledColumns, is_known_title, kind_of
from mdpdsl.questions.answers.entries import BLANKS, Entries, Part, Responses, action_cells, numerals
from mdpdsl.questions.grid import Grid
from mdpdsl.questions.matching import ABSENT
from mdpdsl.questions.naming import ActionNames, locate_states, with_brackets_quoted

_RULE = re.compile(r"^[ |:]*-{3}[ |:-]*$", re.MULTILINE)  # under a header, in Markdown or a terminal


def table_entries(model: Model, source: Source) -> Entries:
    source, names = _delimited(with_brackets_quoted(source)), ActionNames(model)

    def score(titles: list[str]) -> int:
        is_data = sum(map(bool, titles)) < 2 or any(is_numeral(x) and x not in model.action_names for x in titles)
        return 0 if is_data else sum(is_known_title(model, title) for title in titles)

    if header := Header.find(source, score):
        positions = {f"column {k + 1}": k for k in range(len(header.titles))}
        sheet, line = header.sheet(positions), header.line

        def span(row: int | None, position: int) -> Span:
            return sheet.span_at(line if row is None else sheet.lines[row], position)

        return TitledColumns(source, header.titles, list(sheet.columns.values()), sheet.lines, span).entries(model)
    sheet = read_grid(source)
    rows = [(line, cells) for line, *cells in zip(sheet.lines, *sheet.columns.values(), strict=True)]
    kinds = [_kind(cells, names) for _, cells in rows]
    if not any(kinds):
        raise no_header(source, ["state", "value", "action"])
    first = next(k for k, kind in enumerate(kinds) if kind)  # what is above is a title, or a header in other words
    try:
        return _keyed(model, source, rows[first:])
    except SpecError:
        if not (blocks := list(_blocks(model, source, rows, kinds))):
            raise
        return Entries(source.name, blocks)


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
    kept = [(row, column) for (row, column), state in np.ndenumerate(places) if state >= 0]
    cells, at = [rows[row][column] for row, column in kept], [lines[row] for row, _ in kept if lines]
    cells = action_cells(cells, model.action_names) if part == Part.ACTIONS else numerals(source, [cells], at)[0]
    named = [model.states[places[place]] for place in kept]
    return Responses(part, named, cells, span=lambda row: Span(source, at[row]) if at else None)


def _delimited(source: Source) -> Source:
    """A table that is drawn with bars or spaces gets tabs."""
    text = _RULE.sub("", source.text)
    if re.search(r"^ *\|.*\| *$", text, re.MULTILINE):
        text = re.sub(r"^ *\||\| *$", "", text, flags=re.MULTILINE).replace("|", "\t")
    elif not re.search(r"[,;\t，；]", re.sub(r'"[^"]*"', "", text)):
        text = re.sub(r'("[^"]*")|(?<=\S) +(?=\S)', lambda match: match[1] or "\t", text)
    return Source(source.name, text)


def _kind(cells: Sequence[str], names: ActionNames) -> Part | None:
    """Of a row without a header, by all but its first cell, which may be a label. A title has words among them."""
    return kind_of(cells[1:], names) if any(cells[1:]) else kind_of(cells, names)


def _keyed(model: Model, source: Source, rows: Sequence[tuple[int, list[str]]]) -> Entries:
    """Each row begins with its state. Too few rows are refused, since a grid of small numbers can look like them."""
    lines, cells = zip(*rows, strict=True)
    columns = list(zip(*cells, strict=True))
    width = 1 if (locate_states(model.states, columns[0]) != ABSENT).mean() > 0.5 else len(model.states.variables)
    are_numbers = all(map(is_numeral, columns[0]))
    if len(columns) <= width or (are_numbers and len(set(zip(*columns[:width], strict=True))) < (~model.terminal).sum()):
        hint = "name the columns, as in state,value,action; or write a grid with a cell for each state"
        raise SpecError(Diagnostic("these cells have no header, and do not fit the states", Span(source, 1), help=hint))
    table = TitledColumns(source, [""] * len(columns), columns, lines, lambda row, _: Span(source, lines[row or 0]))
    return table.entries(model)


def _blocks(
    model: Model, source: Source, rows: Sequence[tuple[int, list[str]]], kinds: Sequence[Part | None]
) -> Iterator[Responses]:
    """A grid of values, one of actions, or both. Nothing, unless every row but a title belongs to one that fits."""
    blocks = []
    for kind, group in groupby(zip(kinds, rows, strict=True), lambda pair: pair[0]):
        lines, cells = zip(*(row for _, row in group), strict=True)
        width = max(k + 1 for row in cells for k, cell in enumerate(row) if cell)
        if kind:
            blocks.append(grid_responses(model, source, [row[:width] for row in cells], kind, lines))
    yield from filter(None, blocks) if all(blocks) else ()
