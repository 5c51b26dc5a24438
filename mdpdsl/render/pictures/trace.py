"""Successive steps of a trace: a panel for each where the states fill a board, and otherwise a column for each."""

import numpy as np

from mdpdsl.questions.working.tracing import Trace
from mdpdsl.render.geometry.board import board_of, folded, in_columns, in_panels, suits_a_board
from mdpdsl.render.geometry.marks import Marks
from mdpdsl.render.parts.records import shown_states
from mdpdsl.render.pictures.canvas import Picture, title_of
from mdpdsl.render.pictures.heatmap import heatmap

_MOST_PANELS, _MOST_COLUMNS = 12, 60  # steps; the first ones and the last are drawn


def draw(trace: Trace) -> Picture:
    model = trace.model
    shown = np.arange(len(model.states)) if trace.shown_state is None else np.array([trace.shown_state])
    board = board_of(model.states, shown) if suits_a_board(model.states, shown) else None
    board = board or (folded(model.at(0), shown) if trace.shown_state is None else None)
    most = max(2, _MOST_PANELS // len(board.panel)) if board else _MOST_COLUMNS
    drawn = sorted({*range(min(most - 1, len(trace.steps))), len(trace.steps) - 1})
    shown = board.states if board else shown
    valuations = [trace.steps[k].valuation for k in drawn]
    known = [np.flatnonzero(np.isin(shown, shown_states(valuation))) for valuation in valuations]
    marks = Marks.joined(
        [
            Marks.of(valuation, shown[here], not trace.policy, board.compass(valuation.model) if board else None)
            for valuation, here in zip(valuations, known, strict=True)
        ]
    )
    name, labels = ("step", drawn) if model.horizon is None else ("stage", [model.horizon - k for k in drawn])
    note = f"steps {drawn[-2] + 1} to {drawn[-1] - 1} are left out" if len(drawn) < len(trace.steps) else ""
    if board:
        series = in_panels(board, name, labels, known, note)
    else:
        series = in_columns(model.states, shown, name, labels, known, note)
    return heatmap(series, marks, title_of(model), "V", np.zeros(0, int))
