"""The numbers and the names in a heat map's cells, wherever they can be read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes

from mdpdsl.core.arrays import Bools
from mdpdsl.render.geometry.marks import short_numbers
from mdpdsl.render.pictures.canvas import INK, literal
from mdpdsl.render.pictures.heatmap.plan import HeatmapPlan

_LETTER = 0.0088  # inches across, for each point of font size
_MOST_TEXTS = 1500


@dataclass(frozen=True, eq=False)
class Lettering:
    plan: HeatmapPlan

    @cached_property
    def value_size(self) -> float:
        """In points, or 0 where the numbers do not fit."""
        if len(self.plan.marks.value) > _MOST_TEXTS:
            return 0
        width, height = self.plan.cell
        room = width * (0.56 if self.plan.has_arrows else 0.86)
        size = min(10, room / _LETTER / max(2, *map(len, self._values)), height * 50)
        return size if size >= 5.5 else 0

    @cached_property
    def labels(self) -> dict[int, str]:
        """Of the actions that have no arrow; none if they do not fit."""
        marks, is_written = self.plan.marks, np.isnan(self.plan.marks.heading)
        if np.count_nonzero(np.bincount(marks.item[is_written])) > _MOST_TEXTS or min(self.plan.cell) < 0.12:
            return {}
        return marks.names.within(self._letters(6), set(marks.action[is_written].tolist()))

    def write_values(self, axes: Axes, panel: int, is_dark: Bools) -> None:
        if self.value_size:
            for item in np.flatnonzero(self.plan.board.panel.place == panel).tolist():
                self._write(axes, item, [self._values[item]], self.value_size, is_dark[item])

    def write_actions(self, axes: Axes, panel: int, is_dark: Bools) -> None:
        if not self.labels:
            return
        marks, (width, height) = self.plan.marks, self.plan.cell
        shares_cell = self.value_size > 0 and not self.plan.has_action_map
        is_written = np.isnan(marks.heading) & (self.plan.board.panel.place[marks.item] == panel)
        for item in np.unique(marks.item[is_written]).tolist():
            own = [k for k in marks.played_first(item) if is_written[k]]
            lines = self._lines([self.labels[marks.action[k]] for k in own], 1 if shares_cell else int(height / 0.11))
            size = min(
                7 if shares_cell else 8.5, height * 52 / len(lines), width * 0.9 / _LETTER / max(1, *map(len, lines))
            )
            self._write(axes, item, lines, size, is_dark[item], lift=-0.3 * shares_cell)

    @cached_property
    def _values(self) -> list[str]:
        values = self.plan.marks.value
        return short_numbers(values, 4 if self.plan.cell[0] > 0.9 and (np.abs(values) > 1).any() else 3)

    def _letters(self, size: float) -> int:
        return int(self.plan.cell[0] * 0.95 / _LETTER / size)

    def _lines(self, ties: list[str], most: int) -> list[str]:
        """On one line, on a line each, or the first with a plus."""
        if len(ties) == 1 or len("/".join(ties)) <= self._letters(6):
            return ["/".join(ties)]
        return ties if len(ties) <= most else [f"{ties[0]}+"]

    def _write(self, axes: Axes, item: int, lines: list[str], size: float, is_dark: bool, lift: float = 0) -> None:
        board = self.plan.board
        x, y = board.x.place[item], board.y.place[item] + (-lift if board.y.backward else lift)
        text, middle = "\n".join(map(literal, lines)), "center" if lines[1:] else "center_baseline"
        axes.text(x, y, text, size=size, color="white" if is_dark else INK, ha="center", va=middle, in_layout=False)
