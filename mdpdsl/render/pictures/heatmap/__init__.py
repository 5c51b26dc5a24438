"""Values as colours on a board, with the actions as arrows in each cell or as a map of their own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator

from mdpdsl.core.arrays import Array, Bools, Ints
from mdpdsl.render.geometry.board import Board
from mdpdsl.render.geometry.marks import Marks
from mdpdsl.render.pictures.canvas import COLOURS, INK, WALL, Picture, legend, literal, name_ticks, new_picture
from mdpdsl.render.pictures.heatmap.arrows import draw_arrows
from mdpdsl.render.pictures.heatmap.colours import INFINITE, Colouring, as_bytes, by_action, by_value
from mdpdsl.render.pictures.heatmap.lettering import Lettering
from mdpdsl.render.pictures.heatmap.plan import HeatmapPlan

_MOST_OUTLINES = 400
_MOST_STARTS = 4
_OUTLINES: dict[str, dict[str, Any]] = {
    "terminal": {"edgecolor": INK},
    "start": {"edgecolor": COLOURS[4], "linestyle": (0, (2.5, 1.2))},
}


def heatmap(board: Board, marks: Marks, title: str, quantity: str, starts: Ints) -> Picture:
    """`starts` are the items where episodes begin."""
    plan, title = HeatmapPlan(board, marks), title + f"\n{board.note}" * bool(board.note)
    picture = new_picture(plan.size[0], plan.size[1] + 0.7 + 0.18 * title.count("\n"), title)
    rows, columns = plan.panels
    grid = picture.subplots(rows * plan.maps[0], columns * plan.maps[1], squeeze=False)
    painter = _Painter(picture, plan, Lettering(plan), starts)
    painter.value_map(grid[:rows, :columns], quantity)
    if plan.has_action_map:
        painter.action_map(grid[-rows:, -columns:])
    painter.key()
    return picture


@dataclass(frozen=True, eq=False)
class _Painter:
    picture: Picture
    plan: HeatmapPlan
    lettering: Lettering
    starts: Ints

    def value_map(self, grid: Array, quantity: str) -> None:
        colouring = by_value(self.plan.marks.value)
        panels, is_dark = self._panels(grid, colouring), colouring.is_dark
        self._bar(colouring, panels, quantity)
        for panel, axes in enumerate(panels):
            self.lettering.write_values(axes, panel, is_dark)
            if self.plan.has_arrows:
                draw_arrows(axes, self.plan, panel, is_dark, around=self.lettering.value_size > 0)
            if not self.plan.has_action_map:
                self.lettering.write_actions(axes, panel, is_dark)

    def action_map(self, grid: Array) -> None:
        marks, colouring = self.plan.marks, by_action(self.plan.marks)
        panels, names = self._panels(grid, colouring), marks.names
        for panel, axes in enumerate(panels):
            self.lettering.write_actions(axes, panel, colouring.is_dark)
        if colouring.scale is None:
            assert colouring.palette is not None
            handles = [Patch(color=colouring.palette[code] / 255) for code in names.short]
            labels, corner = [marks.action_names[code] for code in names.short], panels[: self.plan.panels[1]][-1]
            legend(corner, handles, labels, longest=24, loc="upper left", bbox_to_anchor=(1, 1), handlelength=1)
        elif names.numbers:
            self._bar(colouring, panels, names.title).locator = MaxNLocator(integer=True)
        else:
            short = list(names.short.values())
            name_ticks(
                self._bar(colouring, panels, names.title).ax.yaxis, short, short.__getitem__, self.plan.bar_length
            )

    def key(self) -> None:
        board, marks = self.plan.board, self.plan.marks
        key: dict[str, Any] = {name: Patch(fill=False, **_OUTLINES[name]) for name in self._outlined}
        if (board.items < 0).any():
            key[board.gap] = Patch(color=WALL)
        for sign, colour in INFINITE.items():
            if (marks.value == sign * np.inf).any():
                key["∞" if sign > 0 else "−∞"] = Patch(color=colour)
        if (marks.heading == 0).any():
            key["stays"] = Line2D([], [], color=INK, marker="o", fillstyle="none", linestyle="")
        for code, label in self.lettering.labels.items():
            if label != marks.names.short[code] and not self.plan.has_action_map:
                key[f"{label}: {marks.action_names[code]}"] = Patch(visible=False)
        if self.plan.has_action_map and not self.lettering.labels and (np.diff(marks.start) > 1).any():
            key["where actions tie, the colour is the policy's"] = Patch(visible=False)
        if key:
            shape: dict[str, Any] = {"ncols": 6, "handlelength": 1, "handleheight": 1.1}
            legend(self.picture, list(key.values()), list(key), loc="outside lower center", **shape)

    def _bar(self, colouring: Colouring, panels: list[Axes], label: str) -> Colorbar:
        assert colouring.scale is not None
        bar = self.picture.colorbar(colouring.scale, ax=panels, **self.plan.bar)
        bar.set_label(literal(label), color=INK)
        bar.ax.spines[:].set_visible(False)
        bar.ax.tick_params(labelsize=8, length=2)
        return bar

    def _panels(self, grid: Array, colouring: Colouring) -> list[Axes]:
        board, (width, height), columns = self.plan.board, self.plan.cell, self.plan.panels[1]
        panels: list[Axes] = list(grid.flat)
        while len(panels) > len(board.panel):
            panels.pop().remove()
        colours = np.concatenate([colouring.cells, [as_bytes(WALL)]])
        for panel, axes in enumerate(panels):
            blending = None if max(len(board.x), len(board.y)) > 500 else "none"
            image = colours[board.items[panel]]
            axes.imshow(image, origin="lower", aspect="equal" if width == height else "auto", interpolation=blending)
            self._frame(axes, panel % columns == 0, panel + columns >= len(panels))
            self._outline(axes, panel, colouring.is_dark)
            if title := board.panel.values[panel]:
                axes.set_title(literal(title, int(len(board.x) * width * 16) + 2), size=8.5, pad=3)
        return panels

    def _frame(self, axes: Axes, is_leftmost: bool, is_lowest: bool) -> None:
        board = self.plan.board
        sides = (axes.xaxis, board.x, is_lowest), (axes.yaxis, board.y, is_leftmost)
        for (drawn, axis, is_named), size in zip(sides, self.plan.cell, strict=True):
            if is_named:
                name_ticks(drawn, axis.values, axis.label, len(axis) * size)
                drawn.set_label_text(literal(axis.name), color=INK)
            else:
                drawn.set_ticks([])
            drawn.set_inverted(axis.backward)
        if min(self.plan.cell) >= 0.12:
            axes.vlines(np.arange(0.5, len(board.x) - 1), -0.5, len(board.y) - 0.5, color="white", linewidth=0.8)
            axes.hlines(np.arange(0.5, len(board.y) - 1), -0.5, len(board.x) - 0.5, color="white", linewidth=0.8)
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0, labelsize=8.5, labelcolor=INK)

    @cached_property
    def _outlined(self) -> dict[str, Ints]:
        """The terminal states and the start, unless they are so many that this would hide the rest."""
        groups = (
            ("terminal", np.flatnonzero(self.plan.marks.terminal), _MOST_OUTLINES),
            ("start", self.starts, _MOST_STARTS),
        )
        return {name: items for name, items, most in groups if 0 < len(items) <= most}

    def _outline(self, axes: Axes, panel: int, is_dark: Bools) -> None:
        board, line = self.plan.board, 1.6 if min(self.plan.cell) > 0.7 else 1
        width, height = (max(0.9, 0.07 / size) for size in self.plan.cell)
        for name, items in self._outlined.items():
            for item in items[board.panel.place[items] == panel]:
                corner = board.x.place[item] - width / 2, board.y.place[item] - height / 2
                outline = axes.add_artist(
                    Rectangle(corner, width, height, fill=False, linewidth=line, **_OUTLINES[name])
                )
                outline.set(clip_on=False, in_layout=False)
                if name == "terminal" and is_dark[item]:
                    outline.set(edgecolor="white")
