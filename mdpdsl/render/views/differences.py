"""What `diff` prints."""

from mdpdsl.questions.difference import Difference, Differences
from mdpdsl.render.document import Document, Heading, Inline, Table, Text, counted
from mdpdsl.render.formats import Tabulation, as_records
from mdpdsl.render.numbers import exact, rounded

_COLUMNS = ["stage", "state", "action", "next_state", "what", "first", "second"]


def document(result: Differences) -> Document:
    a, b = result.first, result.second
    if result.ok:
        margin = f"{result.tolerance:g}" if result.tolerance else "rounding" if a.irrational or b.irrational else None
        same = "the same model" + (f" to within {margin}" if margin else "")
        blocks: Document = [Text(f"{a.name} and {b.name} are {same}, of {counted(len(a.states), 'state')}.")]
    else:
        titles = [{"first": a.name, "second": b.name}.get(name, name.replace("_", " ")) for name in _COLUMNS]
        cells = zip(*(map(_cell, _row(each)) for each in result.differences), strict=True)
        columns = [[title, *column] for title, column in zip(titles, cells, strict=True) if any(column)]
        table = Table.of_columns(columns, "l" * (len(columns) - 2) + "r")
        blocks = [Heading(f"{a.name} and {b.name}: {counted(result.count, 'difference')}"), table]
        blocks += [Text(f"These are the first {len(table.rows)}.")] * (result.count > len(table.rows))
    if (a.itemise or b.itemise) and (result.ok or {"reward", "cost"} & {each.what for each in result.differences}):
        blocks.append(Text("The rewards of an action are compared by their expected value."))
    return blocks


def data(result: Differences) -> dict[str, object]:
    differences = as_records((_COLUMNS, map(_row, result.differences)))
    names = {"first": result.first.name, "second": result.second.name}
    return {"same": result.ok, **names, "count": result.count, "differences": differences}


def sheet(result: Differences) -> Tabulation:
    return _COLUMNS, [[*row[:-2], *map(str, row[-2:])] for row in map(_row, result.differences)]


def _row(difference: Difference) -> list[object]:
    return [getattr(difference, name) for name in _COLUMNS]


def _cell(content: object) -> Inline:
    if content is None or isinstance(content, str | int):
        return "" if content is None else str(content)
    return rounded(content, significant=16) if isinstance(content, float) else exact(content, 120)
