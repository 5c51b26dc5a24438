"""The arrows of a heat map."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from mdpdsl.core.arrays import Bools
from mdpdsl.render.pictures.canvas import INK
from mdpdsl.render.pictures.heatmap.plan import HeatmapPlan

_LEAST_SPACING = 0.2  # inches
_MOST_LEAPS = 4


def draw_arrows(axes: Axes, plan: HeatmapPlan, panel: int, is_dark: Bools, around: bool) -> None:
    """With `around`, they leave the middle of a cell free. Tiny cells share one cell's arrows."""
    board, marks, cell = plan.board, plan.marks, min(plan.cell)
    stride = math.ceil(_LEAST_SPACING / cell) if plan.has_action_map else 1
    x, y = board.x.place[marks.item], board.y.place[marks.item]
    drawn = ~np.isnan(marks.heading) & (board.panel.place[marks.item] == panel)
    drawn &= (x % stride == min(stride, len(board.x)) // 2) & (y % stride == min(stride, len(board.y)) // 2)
    centre, heading = (x + 1j * y)[drawn], marks.heading[drawn]
    colours = np.where(is_dark[marks.item[drawn]], "white", INK)
    is_leap = _draw_leaps(axes, centre, heading)
    stays = heading == 0
    if stays.any():
        rings = centre[stays] + (0.3 + 0.3j) * around
        axes.scatter(
            rings.real, rings.imag, (cell * stride * 10) ** 2, "none", edgecolors=colours[stays], linewidths=0.9
        )
    moves = ~stays & ~is_leap
    if not moves.any():
        return
    direction = heading[moves] / np.abs(heading[moves])
    is_alone = np.diff(marks.start)[marks.item[drawn][moves]] == 1
    if around:  # out to the cell's edge, so further along a diagonal
        tip = 0.47 / np.maximum(np.abs(direction.real), np.abs(direction.imag)) ** 0.7
        tail = tip - 0.18
    else:
        tail, tip = np.where(is_alone, -0.33, 0) * stride, np.where(is_alone, 0.33, 0.44) * stride
    base, shaft = centre[moves] + tail * direction, (tip - tail) * direction
    thickness = cell * stride * (0.032 if around else 0.05)
    shape: dict[str, Any] = {
        "width": thickness,
        "headwidth": 4.6,
        "headlength": 4,
        "headaxislength": 3.6,
        "minshaft": 0.5,
    }
    shape |= {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "inches"}
    axes.quiver(base.real, base.imag, shaft.real, shaft.imag, color=colours[moves], zorder=3, **shape)


def _draw_leaps(axes: Axes, centre: np.ndarray, heading: np.ndarray) -> Bools:
    """Where a few actions go much further than all the others, their arrows go all the way."""
    is_leap = np.asarray(np.abs(heading) > 1.9 * np.median(np.abs(heading))) if len(heading) else np.zeros(0, bool)
    is_leap &= (heading == np.round(heading)) & (np.abs(heading) >= 2)
    leaps = set(zip(centre[is_leap].tolist(), heading[is_leap].tolist(), strict=True))
    if len(leaps) > _MOST_LEAPS:
        return np.zeros(len(heading), bool)
    for source, step in sorted(leaps, key=str):
        aside = 0.25 * step / abs(step) * (1 - 1j)
        ends = [(end.real, end.imag) for end in (source + aside, source + step + aside * -1j)]
        bend = -0.12 if axes.xaxis_inverted() != axes.yaxis_inverted() else 0.12
        style = {"color": "#c2410c", "linewidth": 1.5, "mutation_scale": 14, "zorder": 4}
        axes.add_artist(FancyArrowPatch(*ends, arrowstyle="-|>", connectionstyle=f"arc3,rad={bend}", **style))  # type: ignore[arg-type]
    return is_leap
