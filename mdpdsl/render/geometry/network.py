"""A small model as a graph, laid out: each state leads to its actions, and each action to its outcomes."""

from dataclasses import dataclass, replace

import numpy as np

from mdpdsl.core.arrays import Ints
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.model import Model
from mdpdsl.core.numbers import rational
from mdpdsl.render.escaping import abridged
from mdpdsl.render.geometry.marks import Marks, short_numbers
from mdpdsl.render.geometry.springs import arranged
from mdpdsl.render.numbers import digits

STATE, TERMINAL = "state", "terminal"
PLAYED, AS_GOOD, OTHER, PLAIN = "played", "as good", "other actions", "action"

_MOST_NODES = 80
_LONGEST_NAME = 24
_UNIT = 1.55  # inches along an edge
_BEND = 0.2  # of an edge that has one coming back


@dataclass(frozen=True)
class GraphNode:
    lines: list[str]
    style: str

    @property
    def is_state(self) -> bool:
        return self.style in (STATE, TERMINAL)


@dataclass(frozen=True)
class Edge:
    source: int
    target: int
    style: str
    text: str = ""
    has_head: bool = True
    bend: float = 0.0
    spot: complex = 0j  # of its text


def size_of_graph(model: Model, shown: Ints) -> tuple[int, int]:
    """Its nodes, and the outcomes that join them."""
    first, last = model.process.choice_start[shown], model.process.choice_start[shown + 1]
    outcomes = model.process.outcome_start[last] - model.process.outcome_start[first]
    return len(shown) + int((last - first).sum()), int(outcomes.sum())


def suits_a_graph(model: Model, shown: Ints) -> bool:
    nodes, outcomes = size_of_graph(model, shown)
    is_counted = all(variable.is_integer for variable in model.states.variables)
    return nodes <= (12 if is_counted else 30) and outcomes <= 32


class StateGraph:
    """Places are x + iy, in inches. In a crowded graph, only the marked actions show their outcomes.

    Without marks it is the question alone: every action is drawn alike, and only a terminal state has a value.
    """

    def __init__(self, model: Model, shown: Ints, marks: Marks | None, quantity: str) -> None:
        count, outcomes = size_of_graph(model, shown)
        if count > _MOST_NODES:
            raise SpecError(f"a graph can show {_MOST_NODES} states and actions, and this has {count:,}")
        self.is_crowded = marks is not None and outcomes > count + len(shown)
        self._model, self._node_of = model, dict[int | None, int](zip(shown.tolist(), range(len(shown)), strict=True))
        self.nodes: list[GraphNode] = []
        self.edges: list[Edge] = []
        paid = model.signed(model.process.reward).floats[model.process.choice_start[shown]]
        values = short_numbers(marks.value if marks else paid, 4)
        for state, value, is_terminal in zip(shown.tolist(), values, model.terminal[shown], strict=True):
            worth = [f"{quantity.split()[0]} = {value}"] if marks else [f"value {value}"] if is_terminal else []
            self._add_state(model.states.label(state), worth, is_terminal)
        for item, state in enumerate(shown.tolist()):
            marked = marks.played_first(item) if marks else []
            styles = {marks.action[k]: PLAYED if marks.is_played[k] else AS_GOOD for k in marked if marks}
            for choice in model.actions(state).values():
                style = styles.get(model.action[choice], OTHER if marks else PLAIN)
                node = self._add_action(item, choice, style)
                if style != OTHER or not self.is_crowded:
                    self._add_outcomes(node, choice, style)
        longest = max(len(line) for node in self.nodes for line in node.lines)
        self.spread = _UNIT * (1.2 if self.is_crowded else 1) * max(1, longest / 13) ** 0.7
        pairs = tuple((edge.source, edge.target) for edge in self.edges)
        self.places = self.spread * arranged(tuple(node.is_state for node in self.nodes), pairs)
        self._route()

    def curve(self, edge: Edge, t: np.ndarray) -> np.ndarray:
        """The points at these shares of the way, on a parabola like matplotlib's arc3."""
        a, b = self.places[edge.source], self.places[edge.target]
        control = (a + b) / 2 - 1j * edge.bend * (b - a)
        return np.asarray((1 - t) ** 2 * a + 2 * t * (1 - t) * control + t**2 * b)

    def _add_state(self, name: str, worth: list[str], is_terminal: bool) -> None:
        self.nodes.append(GraphNode([abridged(name, _LONGEST_NAME), *worth], TERMINAL if is_terminal else STATE))

    def _add_action(self, source: int, choice: int, style: str) -> int:
        model = self._model
        lines = [abridged(model.action_name(choice) or "", _LONGEST_NAME)]
        if reward := model.signed(model.process.reward.take(np.array([choice]))).floats[0]:
            varies = bool(np.ptp(model.outcomes(np.array([choice])).reward.floats))
            name = "mean " * varies + ("cost" if model.minimize else "reward")
            lines.append(f"{name} {reward:.4g}".replace(" -", " −"))
        self.edges.append(Edge(source, len(self.nodes), style, has_head=False))
        self.nodes.append(GraphNode(lines, style))
        return len(self.nodes) - 1

    def _add_outcomes(self, source: int, choice: int, style: str) -> None:
        row = self._model.process.select(np.array([choice]))
        chances = dict(zip(row.successor.tolist(), row.probability.floats.tolist(), strict=True))
        chances |= {None: 1 - sum(chances.values())} if row.ends[0] else {}
        for state, chance in chances.items():
            if state not in self._node_of:  # the end of the episode, or a state that is not shown
                self._node_of[state] = len(self.nodes)
                self._add_state("end" if state is None else self._model.states.label(state), [], state is None)
            self.edges.append(Edge(source, self._node_of[state], style, _chance(chance) * (len(chances) > 1)))

    def _route(self) -> None:
        """Bend each edge, and put its text where there is most room."""
        pairs, taken = {(edge.source, edge.target) for edge in self.edges}, list(self.places)
        for k, edge in enumerate(self.edges):
            edge = replace(edge, bend=_BEND) if (edge.target, edge.source) in pairs else self._led_round(edge)
            if edge.text:
                spots = self.curve(edge, np.linspace(0.36, 0.6, 9))
                edge = replace(edge, spot=max(spots, key=lambda spot: np.abs(np.array(taken) - spot).min()))
                taken.append(edge.spot)
            self.edges[k] = edge

    def _led_round(self, edge: Edge) -> Edge:
        """With the least bend that keeps it clear of other nodes, or else the one that comes closest to that."""
        others = np.delete(self.places, [edge.source, edge.target])

        def clearance(bent: Edge) -> float:
            return float(np.abs(self.curve(bent, np.linspace(0, 1, 25))[:, None] - others).min(initial=0.48))

        return max((replace(edge, bend=bend) for bend in (0, 0.15, -0.15, 0.3, -0.3, 0.45, -0.45)), key=clearance)


def _chance(probability: float) -> str:
    short, fraction = f"{probability:.3g}", rational(float(probability))
    if abs(float(short) - probability) > 1e-12 and digits(fraction) <= 5:
        return str(fraction)
    return "≈1" if short == "1" else short
