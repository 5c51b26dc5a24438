"""Values and actions in the cells of a grid."""

import re
from collections.abc import Sequence
from dataclasses import replace

from mdpdsl.core.model import Model
from mdpdsl.questions.grid import Grid
from mdpdsl.render.document import Document, Heading, Inline, Table
from mdpdsl.render.mathematics import Math, word

_MOST_TIES = 4
_CALL = re.compile(r"(\w+)\((.*)\)")


def grid_table(grid: Grid, cells: Sequence[Inline], align: str = "r") -> Table:
    """With a cell for each state shown."""
    rows = [
        [label, *(cells[place] if place >= 0 else "" for place in places)]
        for label, places in zip(grid.row_labels, grid.places.tolist(), strict=True)
    ]
    return Table([grid.corner, *grid.column_labels], rows, "r" + align, is_grid=True)


def action_grid(grid: Grid, model: Model, title: str, actions: list[list[str]]) -> Document:
    """Where the grid is crowded and all actions share a name, the heading has it and the cells their arguments.

    Typeset, a move is an arrow, and the heading has the key.
    """
    calls = {name: _CALL.fullmatch(name) for names in actions for name in names if name != "-"}
    shared, short = {call and call[1] for call in calls.values()}, {}
    if sum(grid_table(grid, list(map(tied, actions))).widths) > 80 and len(shared) == 1 and None not in shared:
        short = {name: f"({call[2]})" if "," in call[2] else call[2] for name, call in calls.items() if call}
        title = f"{title}: {shared.pop()}(...)"
    arrows = {name: arrow for name, arrow in grid.arrows(model).items() if name in calls}
    cells: list[Inline] = []
    for names in actions:
        text = tied([short.get(name, name) for name in names])
        is_drawn = any(name in arrows for name in names)
        cells.append(_typeset(text, " ".join(arrows.get(name, name) for name in names)) if is_drawn else text)
    key = [_typeset("", f" [{arrow} {name}]") for name, arrow in arrows.items()]
    return [Heading((title, *key)), grid_table(grid, cells, "l")]


def tied(names: list[str]) -> str:
    """Several actions in one narrow cell."""
    if len(names) > _MOST_TIES:
        return f"{names[0]} +{len(names) - 1} more"
    return "|".join(names) or "-"


def _typeset(plain: str, typeset: str) -> Math:
    """TeX may break the line after it."""
    return replace(word(typeset), plain=plain, latex=word(typeset).latex + r"\allowbreak")
