"""The picture of a question: a grid with its rewards, or the graph. It has no value and no policy."""

from dataclasses import replace

import numpy as np

from mdpdsl.core.arrays import Floats, group_sums, owners
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import Model
from mdpdsl.core.process import END
from mdpdsl.questions.teaching.statement import Statement
from mdpdsl.render.geometry.board import board_of, folded, suits_a_board
from mdpdsl.render.geometry.marks import Marks
from mdpdsl.render.pictures.canvas import Picture, title_of
from mdpdsl.render.pictures.graph import graph
from mdpdsl.render.pictures.heatmap import heatmap


def draw(statement: Statement, kind: str | None = None) -> Picture:
    whole, stage = statement.model, statement.stage or 0
    model = whole.at(stage)
    shown = np.arange(len(model.states)) if whole.exists is None else np.flatnonzero(whole.exists[stage])
    if kind not in (None, "map", "graph"):
        raise SpecError(Diagnostic(f"there is no picture {kind}", help="use map or graph"))
    title, board = title_of(whole) + f"\nstage {stage}" * whole.is_staged, folded(model, shown)
    if kind == "graph" or not (kind or board or suits_a_board(model.states, shown)):
        return graph(model, shown, None, title, "")
    board = board or board_of(model.states, shown)
    rewards, meaning = _cell_rewards(model)
    marks = replace(Marks.of_values(rewards[board.states]), terminal=model.terminal[board.states])
    starts = np.flatnonzero(np.isin(board.states, whole.start.states if whole.start else []))
    return heatmap(board, marks, title, meaning.replace("reward", "cost" if model.minimize else "reward"), starts)


def _cell_rewards(model: Model) -> tuple[Floats, str]:
    """One number for each state, and what it means: books pay for being in a cell, or for entering one."""
    process = model.process
    paid, first = model.signed(process.reward).floats, process.choice_start
    if (paid == paid[first[:-1]][process.state_of]).all():
        return paid[first[:-1]], "reward in this cell"
    outcomes = model.outcomes(np.arange(process.n_choices))
    moves = (outcomes.successor != END) & (outcomes.successor != process.state_of[owners(outcomes.start)])
    targets, rewards = outcomes.successor[moves], model.signed(outcomes.reward).floats[moves]
    entering = np.zeros(process.n_states)
    entering[targets] = rewards
    if (entering[targets] == rewards).all() and not paid[first[:-1]][model.terminal].any():
        return entering, "reward for entering this cell"
    return group_sums(paid, first) / np.diff(first), "mean reward of the actions here"
