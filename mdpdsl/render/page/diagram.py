"""The graph of a small model in SVG, for the playground, which has no matplotlib. Its style sheet gives the colours."""

import numpy as np

from mdpdsl.render.document import width
from mdpdsl.render.escaping import html_text
from mdpdsl.render.geometry.board import suits_a_board
from mdpdsl.render.geometry.marks import Marks, shows_bias
from mdpdsl.render.geometry.network import Edge, GraphNode, StateGraph, suits_a_graph
from mdpdsl.render.parts.records import shown_states
from mdpdsl.solving.solution import Solution

_SCALE = 92  # pixels to the inch
_LETTER, _LINE, _PADDING = 8, 16, 6  # in pixels


def diagram(solution: Solution) -> str:
    """Empty where a board says more, or the graph is too large."""
    valuation = solution.at()
    model, shown = valuation.model, shown_states(valuation)
    if not suits_a_graph(model, shown) or suits_a_board(model.states, shown):
        return ""
    quantity = "bias" if shows_bias(valuation) else "gain" if model.criterion.average else "V"
    network = StateGraph(model, shown, Marks.of(valuation, shown, not solution.evaluated), quantity)
    places, corners = _on_screen(network.places), np.array([_corner(node) for node in network.nodes])
    left, right = (places - corners).real.min() - _LINE, (places + corners).real.max() + _LINE
    top, bottom = (places - corners).imag.min() - _LINE, (places + corners).imag.max() + _LINE
    shapes = [*(_edge(network, edge) for edge in network.edges), *map(_node, network.nodes, places)]
    return (
        f'<svg class="diagram" viewBox="{left:.0f} {top:.0f} {right - left:.0f} {bottom - top:.0f}" '
        f'style="--width: {right - left:.0f}px" role="img" aria-label="The graph of the model">{"".join(shapes)}</svg>'
        '<p class="hint">States are round, and actions square. Blue is played, and orange is as good.'
        f"{' The other actions are drawn without their outcomes.' * network.is_crowded}</p>"
    )


def _on_screen(places: np.ndarray | complex) -> np.ndarray:
    return np.asarray(np.conjugate(places) * _SCALE)


def _corner(node: GraphNode) -> complex:
    """From its centre."""
    return complex(max(map(width, node.lines)) * _LETTER / 2 + _PADDING, len(node.lines) * _LINE / 2 + _PADDING)


def _node(node: GraphNode, place: complex) -> str:
    corner = _corner(node)
    start, size = place - corner, 2 * corner
    lines = (
        _text(line, place + 1j * _LINE * (k - (len(node.lines) - 1) / 2), "name") for k, line in enumerate(node.lines)
    )
    return (
        f'<g class="{node.style.replace(" ", "-")}"><rect x="{start.real:.0f}" y="{start.imag:.0f}" '
        f'width="{size.real:.0f}" height="{size.imag:.0f}" rx="{_LINE * node.is_state}"/>{"".join(lines)}</g>'
    )


def _edge(network: StateGraph, edge: Edge) -> str:
    """It ends at the target's border."""
    points, corner = _on_screen(network.curve(edge, np.linspace(0, 1, 80))), _corner(network.nodes[edge.target])
    away = points - points[-1]
    points = points[(np.abs(away.real) > corner.real) | (np.abs(away.imag) > corner.imag)]
    if len(points) < 2:
        return ""
    tip, back = points[-1], (points[-2] - points[-1]) / abs(points[-2] - points[-1])
    head = f'<polygon points="{_listed(tip + back * np.array([-2, 9 + 4j, 9 - 4j]))}"/>' * edge.has_head
    label = _text(edge.text, complex(_on_screen(edge.spot)), "chance") if edge.text else ""
    return f'<g class="{edge.style.replace(" ", "-")}"><path d="M{_listed(points)}"/>{head}{label}</g>'


def _listed(points: np.ndarray) -> str:
    return " ".join(f"{point.real:.1f},{point.imag:.1f}" for point in points.tolist())


def _text(text: str, place: complex, role: str) -> str:
    return f'<text class="{role}" x="{place.real:.0f}" y="{place.imag:.0f}">{html_text(text)}</text>'
