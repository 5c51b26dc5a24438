"""A small model as a graph: each state leads to its actions, and each action to its outcomes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Patch

from mdpdsl.core.arrays import Ints
from mdpdsl.core.model import Model
from mdpdsl.render.geometry.marks import Marks
from mdpdsl.render.geometry.network import AS_GOOD, OTHER, PLAIN, PLAYED, TERMINAL, GraphNode, StateGraph
from mdpdsl.render.pictures.canvas import ACCENT, INK, MUTED, Picture, legend, literal, new_picture

_STYLES: dict[str, dict[str, Any]] = {
    PLAYED: {"color": ACCENT, "linewidth": 1.9},
    AS_GOOD: {"color": "#d98c00", "linewidth": 1.3},
    PLAIN: {"color": INK, "linewidth": 1.0},
    OTHER: {"color": "#9aa2ae", "linewidth": 0.9},
}


def graph(model: Model, shown: Ints, marks: Marks | None, title: str, quantity: str) -> Picture:
    network = StateGraph(model, shown, marks, quantity)
    places = network.places
    width, height = max(6.0, np.ptp(places.real) + 1.4 * network.spread), np.ptp(places.imag) + 1.0
    picture = new_picture(width, height + 0.85, title)
    axes = picture.subplots()
    middle = complex(places.real.min() + places.real.max(), places.imag.min() + places.imag.max()) / 2
    axes.set(xlim=(middle.real - width / 2, middle.real + width / 2), aspect="equal")
    axes.set(ylim=(middle.imag - height / 2, middle.imag + height / 2))
    axes.set_axis_off()
    _draw_edges(axes, network, [_draw_node(axes, *pair) for pair in zip(network.nodes, places, strict=True)])
    used = [style for style in _STYLES if style != PLAIN and any(edge.style == style for edge in network.edges)]
    key: dict[str, Any] = {
        style + ", without their outcomes" * (network.is_crowded and style == OTHER): Line2D([], [], **_STYLES[style])
        for style in used
    }
    if model.terminal[shown].any():
        key["terminal"] = Patch(facecolor=INK)
    if key:
        legend(picture, list(key.values()), list(key), loc="outside lower center", ncols=4)
    return picture


def _draw_node(axes: Axes, node: GraphNode, place: complex) -> Patch | None:
    box: dict[str, Any]
    if node.is_state:
        colour, fill = ("white", INK) if node.style == TERMINAL else (INK, "#eaf2fb")
        box = {"boxstyle": "round,pad=0.45,rounding_size=0.9", "facecolor": fill, "edgecolor": INK}
    else:
        colour, line = MUTED if node.style == OTHER else INK, _STYLES[node.style]
        box = {"boxstyle": "square,pad=0.28", "facecolor": "white", "edgecolor": line["color"], "lw": line["linewidth"]}
    text, size = "\n".join(map(literal, node.lines)), 9 if node.is_state else 7.5
    drawn = axes.text(place.real, place.imag, text, ha="center", va="center", c=colour, size=size, bbox=box, zorder=4)
    return drawn.get_bbox_patch()


def _draw_edges(axes: Axes, network: StateGraph, boxes: list[Patch | None]) -> None:
    for edge in network.edges:
        a, b, spot = network.places[edge.source], network.places[edge.target], edge.spot
        line = _STYLES[edge.style]
        arrow = FancyArrowPatch(
            (a.real, a.imag),
            (b.real, b.imag),
            arrowstyle="-|>" if edge.has_head else "-",
            connectionstyle=f"arc3,rad={edge.bend}",
            patchA=boxes[edge.source],
            patchB=boxes[edge.target],
            shrinkA=0,
            shrinkB=1 if edge.has_head else 0,
            mutation_scale=11,
            zorder=5 + line["linewidth"] / 10,  # after the boxes, which get their size as they are drawn
            **line,
        )
        axes.add_artist(arrow).set_in_layout(False)
        if edge.text:
            box = {"boxstyle": "round,pad=0.12", "facecolor": "white", "edgecolor": "none"}
            colour = MUTED if edge.style == OTHER else line["color"]
            axes.text(
                spot.real, spot.imag, edge.text, ha="center", va="center", size=7.5, color=colour, bbox=box, zorder=6
            )
