"""The picture that fits a solution, and the options that choose another."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mdpdsl.core.arrays import Ints
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.render.geometry.board import (
    Board,
    board_of,
    folded,
    in_columns,
    in_panels,
    matching,
    suits_a_board,
)
from mdpdsl.render.geometry.marks import Marks, shows_bias
from mdpdsl.render.geometry.network import suits_a_graph
from mdpdsl.render.numbers import decimal, upper_bound
from mdpdsl.render.parts.records import shown_states
from mdpdsl.render.pictures.canvas import Picture, title_of
from mdpdsl.render.pictures.convergence import convergence_of
from mdpdsl.render.pictures.graph import graph
from mdpdsl.render.pictures.heatmap import heatmap
from mdpdsl.render.pictures.line import line
from mdpdsl.solving.solution import Solution

_KINDS = ("map", "line", "graph", "stages", "convergence")

_UNSEEN = 1e-5  # an error that a picture need not mention
_MOST_STAGES = 400
_MOST_STAGE_PANELS = 6
_MOST_STAGED_CELLS = 4 * 10**6


def draw(
    solution: Solution,
    kind: str | None = None,
    x: str | None = None,
    y: str | None = None,
    flip_x: bool = False,
    flip_y: bool = False,
    where: Mapping[str, Any] | None = None,
    stage: int | None = None,
) -> Picture:
    solution = solution.showing(stage=stage)
    valuation, states, ties = solution.at(), solution.model.states, not solution.evaluated
    is_staged = bool(solution.model.horizon) and stage is None and solution.stage == 0
    everyone = np.arange(len(states)) if kind == "stages" or (is_staged and not kind) else shown_states(valuation)
    shown = matching(states, everyone, where or {})
    kind = kind or ("stages" if is_staged else "map" if x or y else _fitting(solution, shown))
    if kind not in _KINDS:
        raise SpecError(Diagnostic(f"there is no picture {kind}", help=f"use {', '.join(_KINDS)}"))
    if (x or y) and kind not in ("map", "stages"):
        raise SpecError(f"a {kind} picture has no axes to choose")
    if kind == "convergence":
        return convergence_of(solution.model, tolerance=solution.tolerance)
    heading, quantity = _heading(solution, kind, where or {}), _quantity(solution)
    if kind == "line":
        return line(states, shown, Marks.of(valuation, shown, ties), heading, quantity, flip_x)
    if kind == "graph":
        return graph(valuation.model, shown, Marks.of(valuation, shown, ties), heading, quantity)
    if kind == "stages":
        board, marks = _by_stage(solution, shown, x, y)
    else:
        board = (not (x or y) and folded(valuation.model, shown)) or board_of(states, shown, x, y)
        marks = Marks.of(valuation, board.states, ties, board.compass(valuation.model))
    start = solution.model.start if kind == "map" and solution.stage == 0 else None
    starts = np.flatnonzero(np.isin(board.states, start.states if start else []))
    return heatmap(board.flipped(flip_x, flip_y), marks, heading, quantity, starts)


def _fitting(solution: Solution, shown: Ints) -> str:
    states = solution.model.states
    if suits_a_board(states, shown) or folded(solution.at().model, shown):
        return "map"
    return "graph" if suits_a_graph(solution.at().model, shown) else "line"


def _quantity(solution: Solution) -> str:
    name = "V" if solution.evaluated else "V*"
    if solution.model.criterion.average:
        name = "bias" if shows_bias(solution.at()) else "gain"
    return name + " (cost)" * solution.model.minimize


def _heading(solution: Solution, kind: str, where: Mapping[str, Any]) -> str:
    facts = [f"policy {solution.evaluated}"] if solution.evaluated else []
    facts += [f"{name}={value}" for name, value in where.items()]
    if solution.model.horizon is not None and kind != "stages":
        facts.append(f"stage {solution.stage}")
    if shows_bias(solution.at()):
        facts.append(f"gain {decimal(float(solution.values[0]), solution.error_bound).plain}")
    if solution.shortfall or solution.error_bound > _UNSEEN:
        facts.append(
            "stopped early, " * bool(solution.shortfall) + f"error up to {upper_bound(solution.error_bound).plain}"
        )
    return "\n".join(filter(None, [title_of(solution.model), ", ".join(facts)]))


def _by_stage(solution: Solution, shown: Ints, x: str | None, y: str | None) -> tuple[Board, Marks]:
    """The stage goes across and the states up; or where the states fill a board, each of a few stages is a panel."""
    model, horizon = solution.model, solution.model.horizon
    if not horizon:
        raise SpecError("a picture by stage needs a horizon")
    has_panels = bool(x or y) or (len(shown) > 6 and suits_a_board(model.states, shown))
    board = board_of(model.states, shown, x, y) if has_panels else None
    most = (
        max(1, _MOST_STAGE_PANELS // len(board.panel))
        if board
        else min(_MOST_STAGES, max(2, _MOST_STAGED_CELLS // len(shown)))
    )
    stages = range(0, horizon, -(-horizon // most))
    shown = board.states if board else shown
    known = [np.arange(len(shown)) if model.exists is None else np.flatnonzero(model.exists[t, shown]) for t in stages]
    if not any(map(len, known)):
        raise SpecError("no state to draw occurs before the horizon")
    marks = Marks.joined(
        [
            Marks.of(solution.at(t), shown[here], not solution.evaluated, board.compass(model.at(t)) if board else None)
            for t, here in zip(stages, known, strict=True)
        ]
    )
    note = f"one stage in {stages.step} is drawn" if stages.step > 1 else ""
    if board:
        return in_panels(board, "stage", stages, known, note), marks
    return in_columns(model.states, shown, "stage", stages, known, note), marks
