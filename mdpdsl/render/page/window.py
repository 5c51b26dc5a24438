"""Which states the page lets a reader click, and how it arranges them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mdpdsl.core.arrays import Ints
from mdpdsl.core.model import Model
from mdpdsl.render.escaping import plain_text
from mdpdsl.render.geometry.board import Axis, Board, board_of, folded, matching, suits_a_board

_MOST_STATES = 500
_MOST_CHOICES = 4500
_CHOICES_IN_A_PART = 1500
_SIDE = 12  # of the part of a large board
_IN_A_ROW = 100  # of a large model that has no board


@dataclass(frozen=True, eq=False)
class Window:
    """All the states of a small model, and those near the start of a large one."""

    states: Ints
    board: Board | None  # whole, with these states among its own

    @classmethod
    def of(cls, model: Model, drawing: Mapping[str, Any]) -> "Window":
        shown = matching(model.states, np.arange(len(model.states)), drawing.get("where") or {})
        x, y = drawing.get("x"), drawing.get("y")
        board = (
            board_of(model.states, shown, x, y)
            if x or y or suits_a_board(model.states, shown)
            else folded(model.at(0), shown)
        )
        if board:
            board, shown = board.flipped(bool(drawing.get("flip_x")), bool(drawing.get("flip_y"))), board.states
        centre = min(int(shown.searchsorted(model.start.states[0])), len(shown) - 1) if model.start else 0
        choices = np.diff(model.at(0).process.choice_start)
        if len(shown) > _MOST_STATES or choices[shown].sum() > _MOST_CHOICES:
            if board:
                near = _around(board.x.place, centre, _SIDE) & _around(board.y.place, centre, _SIDE)
                near &= board.panel.place == board.panel.place[centre]
            else:
                near = _around(np.arange(len(shown)), centre, _IN_A_ROW)
            nearest = np.flatnonzero(near)[np.argsort(np.abs(np.flatnonzero(near) - centre), kind="stable")]
            count = max(1, int(np.cumsum(choices[shown[nearest]]).searchsorted(_CHOICES_IN_A_PART, "right")))
            shown = shown[np.sort(nearest[:count])]
        return cls(shown, board)

    def panels(self) -> list[dict[str, Any]]:
        """Tables of positions among the states, with -1 where there is none. Empty without a board."""
        board = self.board
        if board is None:
            return []
        items = board.states.searchsorted(self.states)
        position = np.full(len(board.states) + 1, -1)
        position[items] = np.arange(len(items))
        rows, columns = _span(board.y, items)[:: 1 if board.y.backward else -1], _span(board.x, items)
        columns = columns[:: -1 if board.x.backward else 1]
        return [
            {
                "title": plain_text(board.panel.values[panel]),
                "columns": [plain_text(board.x.label(column)) for column in columns],
                "rows": [plain_text(board.y.label(row)) for row in rows],
                "cells": position[board.items[panel][np.ix_(rows, columns)]].tolist(),
            }
            for panel in np.unique(board.panel.place[items]).tolist()
        ]


def _around(places: Ints, centre: int, size: int) -> np.ndarray:
    low = max(0, min(int(places[centre]) - size // 2, int(places.max()) + 1 - size))
    return (low <= places) & (places < low + size)


def _span(axis: Axis, items: Ints) -> range:
    return range(axis.place[items].min(), axis.place[items].max() + 1)
