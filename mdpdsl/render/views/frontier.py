"""What `pareto` prints: the corners, and the actions in which their policies differ."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from mdpdsl.core.arrays import Ints
from mdpdsl.core.model import NO_ACTION
from mdpdsl.core.numbers import Number, to_float
from mdpdsl.questions.tradeoffs.frontier import Corner, Frontier
from mdpdsl.render.document import Document, Heading, Inline, Table, Text, counted
from mdpdsl.render.formats import Tabulation
from mdpdsl.render.mathematics import Math
from mdpdsl.render.numbers import decimal, exact_text, exact_with_decimal, upper_bound
from mdpdsl.render.parts.records import state_object
from mdpdsl.render.parts.totals import set_aside
from mdpdsl.render.views.model import title

_MOST_ROWS, _MOST_SHOWN_ACTIONS, _MOST_ACTIONS = 60, 600, 10**6


def document(frontier: Frontier) -> Document:
    first, second = frontier.names
    count, bound = len(frontier.corners), frontier.error_bound

    def number(total: Number) -> Inline:
        return exact_with_decimal(total) if frontier.is_exact else decimal(total, bound)

    def slope(before: Corner, corner: Corner) -> Inline:
        run, rise = np.diff([[each.totals[name] for name in frontier.names] for each in (before, corner)], axis=0)[0]
        if frontier.is_exact:
            return number(rise / run)
        return decimal(rise / run, 2 * bound * (1 + abs(rise / run)) / (run - 2 * bound) if run > 2 * bound else np.inf)

    slopes = ["", *(slope(*pair) for pair in pairwise(frontier.corners))]
    rows = [[str(k + 1), *map(number, each.totals.values()), slopes[k]] for k, each in enumerate(frontier.corners)]
    how: tuple[str | Math, ...] = (
        ("in exact arithmetic.",) if frontier.is_exact else ("to within ", upper_bound(bound), ".")
    )
    blocks: Document = [
        title(frontier.model, constraints=False),
        Text((f"The trade-off between {first} and {second} from the start has {counted(count, 'corner')}, ", *how)),
        *set_aside(frontier.model.constraints),
        Table(["corner", first, second, f"{second} per {first}"], rows[:: count // _MOST_ROWS + 1], "r"),
    ]
    if count >= _MOST_ROWS:
        blocks.append(Text("These are some of them. JSON and CSV have them all."))
    if count > 1:
        blocks.append(
            Text("Tossing a coin between two neighbours' policies reaches any point on the line between them.")
        )
    return blocks + _policies(frontier)


def data(frontier: Frontier) -> dict[str, object]:
    def corner(each: Corner) -> dict[str, object]:
        record: dict[str, object] = {
            "values": {name: to_float(total) for name, total in each.totals.items()},
            "exact": {name: exact_text(total) if frontier.is_exact else None for name, total in each.totals.items()},
        }
        return record | {"policy": list(_records(frontier, each)) if _size(frontier) <= _MOST_ACTIONS else None}

    head = {"of": list(frontier.names), "error_bound": frontier.error_bound or 0}
    aside = {"set_aside": list(map(str, frontier.model.constraints))} if frontier.model.constraints else {}
    return head | aside | {"corners": list(map(corner, frontier.corners))}


def sheet(frontier: Frontier) -> Tabulation:
    exact = [f"{name}_exact" for name in frontier.names if frontier.is_exact]
    rows = (
        [k + 1, *map(to_float, each.totals.values()), *list(map(exact_text, each.totals.values()))[: len(exact)]]
        for k, each in enumerate(frontier.corners)
    )
    return ["corner", *frontier.names, *exact], rows


def _size(frontier: Frontier) -> int:
    return len(frontier.corners) * len(frontier.corners[0].choices)


def _plays(frontier: Frontier, corner: Corner) -> Iterator[tuple[int, int, str]]:
    """Stage, state and action, wherever the start can lead and there is a decision."""
    for stage, rule in enumerate(corner.policy.rules if frontier.model.horizon != 0 else ()):
        model = frontier.model.at(stage)
        states: Ints = np.flatnonzero(corner.measures.reached(stage) & (model.action[rule.choice] != NO_ACTION))
        yield from ((stage, state, model.action_name(rule.choice[state]) or "") for state in states.tolist())


def _records(frontier: Frontier, corner: Corner) -> Iterator[dict[str, object]]:
    model = frontier.model
    for stage, state, action in _plays(frontier, corner):
        when = {} if model.horizon is None else {"stage": stage}
        yield {"state": state_object(model.states, state), **when, "action": action}


def _policies(frontier: Frontier) -> Document:
    model = frontier.model
    if _size(frontier) > _MOST_SHOWN_ACTIONS:
        where = "JSON" if _size(frontier) <= _MOST_ACTIONS else "In Python, corners[k].policy"
        return [Text(f"{where} has each corner's policy.")]
    staged = ["stage"] * (model.horizon is not None)
    rows = [
        [*[str(plays[0][0])] * len(staged), model.states.label(plays[0][1]), *(action for _, _, action in plays)]
        for plays in zip(*(_plays(frontier, corner) for corner in frontier.corners), strict=True)
    ]
    header = [*staged, "state", *(str(k + 1) for k in range(len(frontier.corners)))]
    return [Heading("The policy of each corner"), Table(header, rows, is_grid=not staged)] if rows else []
