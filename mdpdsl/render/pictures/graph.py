"""A small model as a graph: each state leads to its actions, and each action to its outcomes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Patch

from mdpdsl.core.arrays import Ints
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.model import Model
from mdpdsl.core.numbers import rational
from mdpdsl.render.geometry.marks import Marks, short_numbers
from mdpdsl.render.numbers import digits
from mdpdsl.render.pictures.canvas import ACCENT, INK, MUTED, Picture, legend, literal, new_picture
from mdpdsl.render.pictures.springs import arranged

_MOST_NODES = 80

_UNIT = 1.55  # inches along an edge
_BEND = 0.2  # of an edge that has one coming back
_OTHER, _PLAIN = "other actions", "action"
_STYLES: dict[str, dict[str, Any]] = {
    "played": {"color": ACCENT, "linewidth": 1.9},
    "as good": {"color": "#d98c00", "linewidth": 1.3},
    _PLAIN: {"color": INK, "linewidth": 1.0},
    _OTHER: {"color": "#9aa2ae", "linewidth": 0.9},
}


@dataclass(frozen=True)
class _GraphNode:
    text: str
    box: dict[str, Any]
    colour: str
    is_state: bool


@dataclass(frozen=True)
class _Edge:
    source: int
    target: int
    style: str
    text: str = ""
    has_head: bool = True


def size_of_graph(model: Model, shown: Ints) -> tuple[int, int]:
    """Its nodes, and the outcomes that join them."""
    first, last = model.process.choice_start[shown], model.process.choice_start[shown + 1]
    outcomes = model.process.outcome_start[last] - model.process.outcome_start[first]
    return len(shown) + int((last - first).sum()), int(outcomes.sum())


def graph(model: Model, shown: Ints, marks: Marks | None, title: str, quantity: str) -> Picture:
    """Without marks it is the question alone: every action is drawn alike, and only a terminal state has a value."""
    count, outcomes = size_of_graph(model, shown)
    if count > _MOST_NODES:
        raise SpecError(f"a graph can show {_MOST_NODES} states and actions, and this has {count:,}")
    is_crowded = marks is not None and outcomes > count + len(shown)
    parts = _GraphParts(model, shown, marks, quantity, is_crowded)
    nodes, edges = parts.nodes, parts.edges
    spread = (
        _UNIT
        * (1.2 if is_crowded else 1)
        * max(1, max(len(line) for node in nodes for line in node.text.split("\n")) / 13) ** 0.7
    )
    places = spread * arranged(
        np.array([node.is_state for node in nodes]), [(edge.source, edge.target) for edge in edges]
    )
    width, height = max(6.0, np.ptp(places.real) + 1.4 * spread), np.ptp(places.imag) + 1.0
    picture = new_picture(width, height + 0.85, title)
    axes = picture.subplots()
    middle = complex(places.real.min() + places.real.max(), places.imag.min() + places.imag.max()) / 2
    axes.set(xlim=(middle.real - width / 2, middle.real + width / 2), aspect="equal")
    axes.set(ylim=(middle.imag - height / 2, middle.imag + height / 2))
    axes.set_axis_off()
    boxes = [
        axes.text(
            place.real,
            place.imag,
            node.text,
            ha="center",
            va="center",
            color=node.colour,
            size=9 if node.is_state else 7.5,
            bbox=node.box,
            zorder=4,
        ).get_bbox_patch()
        for node, place in zip(nodes, places, strict=True)
    ]
    _draw_edges(axes, edges, places, boxes)
    used = [style for style in _STYLES if style != _PLAIN and any(edge.style == style for edge in edges)]
    key: dict[str, Any] = {
        style + ", without their outcomes" * (is_crowded and style == _OTHER): Line2D([], [], **_STYLES[style])
        for style in used
    }
    if model.terminal[shown].any():
        key["terminal"] = Patch(facecolor=INK)
    if key:
        legend(picture, list(key.values()), list(key), loc="outside lower center", ncols=4)
    return picture


class _GraphParts:
    """The nodes and edges. In a crowded graph, only the marked actions show their outcomes."""

    def __init__(self, model: Model, shown: Ints, marks: Marks | None, quantity: str, is_crowded: bool) -> None:
        self._model, self._node_of = model, dict[int | None, int](zip(shown.tolist(), range(len(shown)), strict=True))
        self.edges: list[_Edge] = []
        paid = model.signed(model.process.reward).floats[model.process.choice_start[shown]]
        values = short_numbers(marks.value if marks else paid, 4)
        self.nodes: list[_GraphNode] = []
        for state, value, is_terminal in zip(shown.tolist(), values, model.terminal[shown], strict=True):
            worth = f"\n{quantity.split()[0]} = {value}" if marks else f"\nvalue {value}" if is_terminal else ""
            self.nodes.append(_state(literal(model.states.label(state), 24) + worth, is_terminal))
        for item, state in enumerate(shown.tolist()):
            marked = marks.played_first(item) if marks else []
            styles = {marks.action[k]: "played" if marks.is_played[k] else "as good" for k in marked if marks}
            for choice in model.actions(state).values():
                style = styles.get(model.action[choice], _OTHER if marks else _PLAIN)
                node = self._add_action(item, choice, style)
                if style != _OTHER or not is_crowded:
                    self._add_outcomes(node, choice, style)

    def _add_action(self, source: int, choice: int, style: str) -> int:
        model = self._model
        lines = [literal(model.action_name(choice) or "", 24)]
        if reward := model.signed(model.process.reward.take(np.array([choice]))).floats[0]:
            lines.append(
                f"{'mean ' * self._varies(choice)}{'cost' if model.minimize else 'reward'} {reward:.4g}".replace(
                    " -", " −"
                )
            )
        self.edges.append(_Edge(source, len(self.nodes), style, has_head=False))
        self.nodes.append(_action("\n".join(lines), style))
        return len(self.nodes) - 1

    def _varies(self, choice: int) -> bool:
        """Whether its outcomes differ in reward."""
        return bool(np.ptp(self._model.outcomes(np.array([choice])).reward.floats))

    def _add_outcomes(self, source: int, choice: int, style: str) -> None:
        row = self._model.process.select(np.array([choice]))
        chances = dict(zip(row.successor.tolist(), row.probability.floats.tolist(), strict=True))
        chances |= {None: 1 - sum(chances.values())} if row.ends[0] else {}
        for state, chance in chances.items():
            if state not in self._node_of:  # the end of the episode, or a state that is not shown
                self._node_of[state] = len(self.nodes)
                name = "end" if state is None else literal(self._model.states.label(state), 24)
                self.nodes.append(_state(name, state is None))
            self.edges.append(_Edge(source, self._node_of[state], style, _chance(chance) * (len(chances) > 1)))


def _state(text: str, is_terminal: bool) -> _GraphNode:
    box = {
        "boxstyle": "round,pad=0.45,rounding_size=0.9",
        "facecolor": INK if is_terminal else "#eaf2fb",
        "edgecolor": INK,
    }
    return _GraphNode(text, box, "white" if is_terminal else INK, is_state=True)


def _action(text: str, style: str) -> _GraphNode:
    line = _STYLES[style]
    box = {
        "boxstyle": "square,pad=0.28",
        "facecolor": "white",
        "edgecolor": line["color"],
        "linewidth": line["linewidth"],
    }
    return _GraphNode(text, box, MUTED if style == _OTHER else INK, is_state=False)


def _chance(probability: float) -> str:
    short, fraction = f"{probability:.3g}", rational(float(probability))
    if abs(float(short) - probability) > 1e-12 and digits(fraction) <= 5:
        return str(fraction)
    return "≈1" if short == "1" else short


def _draw_edges(axes: Axes, edges: list[_Edge], places: np.ndarray, boxes: list[Any]) -> None:
    pairs, taken = {(edge.source, edge.target) for edge in edges}, list(places)
    for edge in edges:
        a, b = places[edge.source], places[edge.target]
        bend = (
            _BEND
            if (edge.target, edge.source) in pairs
            else _way_round(a, b, np.delete(places, [edge.source, edge.target]))
        )
        line = _STYLES[edge.style]
        arrow = FancyArrowPatch(
            (a.real, a.imag),
            (b.real, b.imag),
            arrowstyle="-|>" if edge.has_head else "-",
            connectionstyle=f"arc3,rad={bend}",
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
            spots = _curve(a, b, bend, np.linspace(0.36, 0.6, 9))
            taken.append(spot := max(spots, key=lambda spot: np.abs(np.array(taken) - spot).min()))
            box = {"boxstyle": "round,pad=0.12", "facecolor": "white", "edgecolor": "none"}
            colour = MUTED if edge.style == _OTHER else line["color"]
            axes.text(
                spot.real, spot.imag, edge.text, ha="center", va="center", size=7.5, color=colour, bbox=box, zorder=6
            )


def _curve(a: complex, b: complex, bend: float, t: np.ndarray) -> np.ndarray:
    """Points on matplotlib's arc3."""
    control = (a + b) / 2 - 1j * bend * (b - a)
    return np.asarray((1 - t) ** 2 * a + 2 * t * (1 - t) * control + t**2 * b)


def _way_round(a: complex, b: complex, others: np.ndarray) -> float:
    """The least bend that keeps an edge clear of other nodes, or else the one that comes closest to that."""

    def clearance(bend: float) -> float:
        return float(np.abs(_curve(a, b, bend, np.linspace(0, 1, 25))[:, None] - others).min(initial=0.48))

    return max((0, 0.15, -0.15, 0.3, -0.3, 0.45, -0.45), key=clearance)
