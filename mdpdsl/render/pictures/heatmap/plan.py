"""How large a heat map's cells are, and where its panels go."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mdpdsl.render.geometry.board import Board
from mdpdsl.render.geometry.marks import Marks

MOST_ARROWS_ACROSS = 40
BAR_WIDTH = 0.14


@dataclass(frozen=True, eq=False)
class HeatmapPlan:
    """Lengths are in inches. There is a map of values, and perhaps one of actions, each with the board's panels."""

    board: Board
    marks: Marks

    @cached_property
    def has_arrows(self) -> bool:
        return not np.isnan(self.marks.heading).all()

    @cached_property
    def has_action_map(self) -> bool:
        """Arrows say it all, while there is room for one in each cell."""
        arrows_fit = self.has_arrows and max(len(self.board.x), len(self.board.y)) <= MOST_ARROWS_ACROSS
        return len(self.marks.action) > 0 and not arrows_fit

    @cached_property
    def panels(self) -> tuple[int, int]:
        """Rows and columns of them, in each map."""
        return math.ceil(len(self.board.panel) / self.board.panels_across), self.board.panels_across

    @cached_property
    def maps(self) -> tuple[int, int]:
        """Rows and columns of them."""
        if not self.has_action_map:
            return 1, 1
        rows, columns = self.panels
        return (1, 2) if (columns == 1 or rows > 2) and len(self.board.x) <= 2 * len(self.board.y) else (2, 1)

    @cached_property
    def cell(self) -> tuple[float, float]:
        """Its width and height."""
        across, down = len(self.board.x), len(self.board.y)
        rows, columns = self.panels[0] * self.maps[0], self.panels[1] * self.maps[1]
        width = (9.6 if columns <= 2 else 13) / columns / across
        height = min(5.2 + 2.4 * rows, 16) / rows / down
        if self.has_arrows and not self.has_action_map:
            side = min(width, height, 0.95, max(0.62, 5 / max(across * columns, down * rows)))
            return side, side
        width, height = min(width, 0.62), min(height, 0.42, (4.6 if rows == 1 else 3.2) / down)
        return (min(width, height),) * 2 if self.has_arrows and 1 / 3 < across / down < 3 else (width, height)

    @property
    def size(self) -> tuple[float, float]:
        """Of all the maps, with their labels."""
        board, (rows, columns), (width, height) = self.board, self.panels, self.cell
        names = 0.07 * min(24, max(len(board.y.label(k)) for k in (0, len(board.y) // 2, -1)))
        map_width = columns * (len(board.x) * width + 0.12) + 1.45 + names + 0.35 * self.has_action_map
        map_height = rows * (len(board.y) * height + 0.3 * (len(board.panel) > 1)) + 0.62
        return max(5.4, self.maps[1] * map_width), self.maps[0] * map_height

    @property
    def bar_length(self) -> float:
        return min(self.panels[0] * len(self.board.y) * self.cell[1], 4)

    @property
    def bar(self) -> dict[str, Any]:
        """A colour bar's shape, which matplotlib takes in fractions of the map."""
        width = max(1.0, self.panels[1] * len(self.board.x) * self.cell[0])
        shrink = self.bar_length / (self.panels[0] * len(self.board.y) * self.cell[1])
        return {"pad": 0.12 / width, "fraction": 0.3 / width, "shrink": shrink, "aspect": self.bar_length / BAR_WIDTH}
