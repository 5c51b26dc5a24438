"""The data behind the page's slider. Every number is text already, so the script computes nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mdpdsl.core.arrays import Floats, Ints, members, offsets
from mdpdsl.core.columns import Column
from mdpdsl.core.model import Model
from mdpdsl.core.numbers import Number
from mdpdsl.core.progress import announce
from mdpdsl.questions.compass import Compass
from mdpdsl.render.escaping import plain_text
from mdpdsl.render.geometry.marks import Marks, short_numbers, shows_bias
from mdpdsl.render.mathematics import Math
from mdpdsl.render.numbers import exact, exact_with_decimal
from mdpdsl.render.page.frames import Frame, final_frame, reels
from mdpdsl.render.page.window import Window
from mdpdsl.render.parts.records import actions_of
from mdpdsl.render.parts.sums import Style
from mdpdsl.solving.solution import Solution

_MOST_SUMS = 30_000  # over all the steps of one method
_MOST_TERMS = 16_000  # over all the sums of one step
_MOST_TIES = 2
_NO_STEPS = "There are no worked steps for this model."
_ARROWS = "→↗↑↖←↙↓↘"


def explorer_data(solution: Solution, drawing: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The data as it grows: the solution, then with its sums, and then after each step that is added."""
    model, window = solution.model, Window.of(solution.model, drawing)
    writer, panels = _FrameWriter(model, window), window.panels()
    final = final_frame(solution)
    bare = writer.frame(replace(final, backup=None))
    start = np.flatnonzero(np.isin(window.states, model.start.states if model.start else []))
    is_whole = len(window.states) == len(model.states)
    part = "" if is_whole else f"These are {len(window.states):,} of the {len(model.states):,} states."
    best = "greedy" if solution.evaluated else "best"
    timing = model.process.timing
    data = {
        "labels": [plain_text(model.states.label(state)) for state in window.states.tolist()],
        "names": [plain_text(model.states.describe(state)) for state in window.states.tolist()],
        "panels": panels,
        "part": part,
        "first": int(start[0] if len(start) else model.at(0).terminal[window.states].argmin()),
        "discount": "1" if timing else exact(model.discount).plain,
        "best": best,
        "recipe": _recipe(model, best),
        "legend": " ".join(filter(None, [part, *_legend(solution, window, writer.texts)])),
        "methods": [{"name": "Solution", "frames": [bare], "gap": ""}],
        "rules": writer.rules,
        "texts": writer.texts,
    }
    yield data
    last = writer.frame(final)
    yield data | {"methods": [{"name": "Solution", "frames": [last], "gap": ""}]}
    methods: list[dict[str, Any]] = []
    for reel in reels(solution, len(window.states)):
        frames, writer.sums_left = [], _MOST_SUMS
        for frame in reel.frames:
            frames.append(writer.frame(frame))
            yield data
        methods.append({"name": reel.name, "frames": frames + [last] * reel.leads_to_solution, "gap": reel.gap})
    yield data | {"methods": methods or [{"name": "Solution", "frames": [last], "gap": _NO_STEPS}]}


def _recipe(model: Model, best: str) -> str:
    if model.criterion.average:
        future = f"− gain{' × duration' * bool(model.process.timing)} + chance × next bias"
    else:
        future = "+ discounted chance × next value" if model.process.timing else "+ discount × chance × next value"
    return (
        f"Q = expected {'cost' if model.minimize else 'reward'} {future}, over the next states, which the subscripts "
        f"name. An action is “{best}” if none has a better Q, and “played” if the policy takes it."
    )


def _legend(solution: Solution, window: Window, texts: list[str]) -> Iterator[str]:
    model, board = solution.model, window.board
    if board:
        yield plain_text(f"Rows: {board.y.name}. Columns: {board.x.name}.")
    yield "A cell has " + "the state, below that " * (not board) + "its value, and last the action that is played."
    yield "The policy draws lots among several." if solution.evaluated else "Any other actions there are as good."
    yield "Darker is higher."
    if any(arrow in text for text in texts for arrow in _ARROWS + "○"):
        yield "An arrow is the way that an action usually goes, and ○ is an action that stays put."
    if model.at(0).terminal[window.states].any():
        yield "A double border marks a terminal state."
    yield "Click a state, or use the arrow keys, for its Q sums."


class _FrameWriter:
    """Texts repeat, and so do the rules of one step and the next, so each is listed once and given by position."""

    def __init__(self, model: Model, window: Window) -> None:
        self.texts: list[str] = []
        self.rules: list[list[Any]] = []
        self.sums_left = _MOST_SUMS
        self._model, self._window = model, window
        self._positions: dict[str, int] = {}
        self._rules: dict[tuple[int, int], tuple[int, Ints]] = {}
        self._compasses: dict[tuple[int, int], Compass | None] = {}

    def frame(self, frame: Frame) -> dict[str, Any]:
        announce(f"writing the page: {frame.title.lower()}")
        valuation, backup, states = frame.valuation, frame.backup, self._window.states
        model, board = valuation.model, self._window.board
        key = model.first_choice, len(model.process.successor)
        if key not in self._compasses:
            self._compasses[key] = board.compass(model) if board else None
        marks = Marks.of(valuation, states, frame.shows_ties, self._compasses[key])
        known = np.ones(len(states), bool) if valuation.known is None else valuation.known[states]
        record: dict[str, Any] = {
            "title": plain_text(frame.title),
            "note": frame.note + " The cells show the bias." * shows_bias(valuation),
            "shades": _shades(np.where(known, marks.value, np.nan)),
            "cells": [self._text(text) if k else -1 for text, k in zip(short_numbers(marks.value), known, strict=True)],
            "marks": [self._text(self._glyphs(marks, item)) for item in range(len(states))],
            "ends": np.flatnonzero(marks.terminal & known).tolist(),
            "values": self._numbers(valuation.value.take(states), valuation.is_exact, frame.bound, True),
        }
        if valuation.bias is not None:
            record["bias"] = self._numbers(valuation.bias.take(states), valuation.is_exact, valuation.bias_bound, True)
        if not (backup and valuation.rule):
            return record | {"unsummed": ""}
        if self.sums_left <= 0:
            return record | {"unsummed": "The Q sums of this step are left out, to keep the page small."}
        choices, _ = actions_of(model, states)
        self.sums_left -= len(choices) * (1 if key in self._rules else 4)
        if key not in self._rules:
            actions, successors = self._actions(model)
            self._rules[key] = len(self.rules), successors
            self.rules.append(actions)
        record["rules"], successors = self._rules[key]
        bound = backup.q_bound(choices) if len(choices) else 0.0
        return record | {
            "q": self._numbers(backup.valuation.q.take(choices), valuation.is_exact, bound, True),
            "reads": self._numbers(backup.reads.take(successors), valuation.is_exact, backup.bound),
            "best": np.flatnonzero(backup.valuation.optimal[choices]).tolist(),
            "played": np.flatnonzero(np.isin(choices, valuation.rule.choice)).tolist(),
        }

    def _actions(self, model: Model) -> tuple[list[Any], Ints]:
        """For each state, its actions: position, name, reward, the likeliest outcomes and how many others."""
        process, (choices, start) = model.process, actions_of(model, self._window.states)
        outcomes, outcome_start = members(process.outcome_start, choices)
        most = int(np.clip(_MOST_TERMS // max(1, len(choices)), 3, 12))
        likelihood, kept = process.probability.take(outcomes).floats, np.ones(len(outcomes), bool)
        for k in np.flatnonzero(np.diff(outcome_start) > most):
            row = slice(outcome_start[k], outcome_start[k + 1])
            kept[row][np.argsort(-likelihood[row], kind="stable")[most:]] = False
        successors, read = np.unique(process.successor[outcomes[kept]], return_inverse=True)
        labels = np.array([self._text(plain_text(model.states.label(s))) for s in successors.tolist()], int)
        is_exact = not self._model.approximation
        timing = process.timing
        weights = process.probability if timing is None or timing.discounted is None else timing.discounted
        chances = self._numbers(weights.take(outcomes[kept]), is_exact)
        durations = self._numbers(timing.duration.take(choices), is_exact) if timing else []
        terms, term_start = np.column_stack([chances, read, labels[read]]).astype(int), offsets(kept)[outcome_start]
        rewards = self._numbers(model.signed(process.reward.take(choices)), is_exact)
        left_out = (np.diff(outcome_start) - np.diff(term_start)).tolist()
        actions = [
            [
                k,
                self._text(plain_text(model.action_name(choice) or "")),
                rewards[k],
                terms[term_start[k] : term_start[k + 1]].tolist(),
                left_out[k],
                self._text(f"gain × {self.texts[durations[k]]}" if timing else "gain"),
            ]
            for k, choice in enumerate(choices.tolist())
        ]
        return [actions[start[item] : start[item + 1]] for item in range(len(start) - 1)], successors

    def _glyphs(self, marks: Marks, item: int) -> str:
        """Arrows as the page shows the board, and names for other actions."""
        board, arrows, names = self._window.board, [], []
        for mark in marks.played_first(item):
            heading = marks.heading[mark]
            if board is None or np.isnan(heading):
                names.append(plain_text(marks.names.short[marks.action[mark]])[:24])
            else:
                turn = np.arctan2(heading.imag * (-1) ** board.y.backward, heading.real * (-1) ** board.x.backward)
                arrows.append(_ARROWS[round(turn / np.pi * 4) % 8] if heading else "○")
        if len(names) > _MOST_TIES:
            names = [f"{names[0]} (+{len(names) - 1}\N{NO-BREAK SPACE}more)"]
        return f"{''.join(dict.fromkeys(arrows))} {' or '.join(names)}".strip()

    def _numbers(self, column: Column, is_exact: bool, bound: float = 0.0, are_results: bool = False) -> list[int]:
        """Results are there to be compared, so a fraction among them gets its decimal too."""
        style = Style(is_exact, longest=16)

        def write(number: Number) -> Math:
            if not are_results:
                return style.unrounded(number)
            return exact_with_decimal(number) if style.is_fraction(number) else style.number(number)

        if is_exact:  # equal numbers are common, and slow to write
            numbers = column.exact.tolist()
            texts = {x: write(x) for x in dict.fromkeys(numbers)}
            return [self._text(_typeset(texts[number].plain)) for number in numbers]
        return [
            self._text(_typeset(number.plain))
            for number in (style.numbers if are_results else style.given)(column, bound)
        ]

    def _text(self, text: str) -> int:
        if text not in self._positions:
            self._positions[text] = len(self.texts)
            self.texts.append(text)
        return self._positions[text]


def _shades(values: Floats) -> list[int]:
    """From 0 for the lowest value to 100 for the highest. Values that are all alike are in the middle."""
    finite = values[np.isfinite(values)] / 2  # so that no difference overflows
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
    share = (
        (values / 2 - low) / (high - low) if high - low > 1e-9 * abs(high) else np.where(np.isinf(values), values, 0.5)
    )
    return [round(100 * each) for each in np.clip(np.nan_to_num(share), 0, 1).tolist()]


def _typeset(number: str) -> str:
    return number.replace("-", "−").replace("inf", "∞").replace("~=", "≈")
