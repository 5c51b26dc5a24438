"""The data behind the page's slider. Every number is text already, so the script computes nothing."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from mdpdsl.core.arrays import Ints, members, offsets, owners
from mdpdsl.core.columns import Column
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.model import Model
from mdpdsl.core.numbers import Number
from mdpdsl.core.progress import announce
from mdpdsl.questions.compass import Compass
from mdpdsl.questions.working.backups import Backup
from mdpdsl.questions.working.tracing import Trace, trace
from mdpdsl.render.document import counted
from mdpdsl.render.escaping import plain_text
from mdpdsl.render.geometry.marks import Marks, short_numbers, shows_bias
from mdpdsl.render.mathematics import Math
from mdpdsl.render.numbers import exact, exact_with_decimal
from mdpdsl.render.page.window import Window
from mdpdsl.render.parts.records import actions_of
from mdpdsl.render.parts.sums import Style
from mdpdsl.render.pictures.heatmap.colours import by_value
from mdpdsl.solving.solution import Solution
from mdpdsl.solving.valuation import Valuation

_MOST_STEPS = 30
_MOST_SUMS = 30_000  # over all the steps of one method
_MOST_TERMS = 16_000  # over all the sums of one step
_MOST_SWEPT = 3 * 10**7  # entries, over all the steps of value iteration
_LARGEST_FOR_POLICIES = 3 * 10**6  # entries
_MOST_TIES = 4
_ARROWS = "→↗↑↖←↙↓↘"


@dataclass(frozen=True, eq=False)
class _Frame:
    title: str
    note: str
    valuation: Valuation
    bound: float
    backup: Backup | None
    shows_ties: bool = False  # or else only what is played


def explorer_data(solution: Solution, drawing: Mapping[str, Any]) -> dict[str, Any]:
    model, window = solution.model, Window.of(solution.model, drawing)
    writer = _Writer(model, window)
    methods = [
        {"name": name, "frames": list(map(writer.frame, frames))} for name, frames in _methods(solution, window.states)
    ]
    start = np.flatnonzero(np.isin(window.states, model.start.states if model.start else []))
    part = f"These are {len(window.states):,} of the {len(model.states):,} states."
    return {
        "labels": [plain_text(model.states.label(state)) for state in window.states.tolist()],
        "names": [plain_text(model.states.describe(state)) for state in window.states.tolist()],
        "panels": window.panels(),
        "part": part if len(window.states) < len(model.states) else "",
        "first": int(start[0] if len(start) else model.at(0).terminal[window.states].argmin()),
        "discount": exact(model.discount).plain,
        "reward": "cost" if model.minimize else "reward",
        "best": "greedy" if solution.evaluated else "best",
        "methods": methods,
        "rules": writer.rules,
        "texts": list(writer.texts),
    }


def _methods(solution: Solution, states: Ints) -> Iterator[tuple[str, list[_Frame]]]:
    """Each ends with the solution itself."""
    model, policy = solution.model, solution.policy if solution.evaluated else None
    process = model.at(0).process
    choices = int(np.diff(process.choice_start)[states].sum())
    count = max(1, min(_MOST_STEPS, _MOST_SUMS // choices // (1 + 3 * model.is_staged)))
    name = f"Policy {solution.evaluated}" if policy else "The solution"
    title = name if model.horizon is None else f"{name}, at stage {solution.stage}"
    note = "Q looks one step ahead of " + ("these values." if model.horizon is None else "the next stage's values.")
    last = _Frame(
        title, note, solution.at(), solution.error_bound, Backup.of_solution(solution, solution.stage), not policy
    )
    sweeping = "Backward induction" if model.horizon is not None else "Evaluation" if policy else "Value iteration"
    frames: list[_Frame] = []
    with suppress(SpecError):  # too large for a trace
        frames = _sweeps(trace(model, "vi", policy, min(count, _MOST_SWEPT // process.size)))
    is_whole = model.horizon is not None and len(frames) > model.horizon and solution.stage == 0
    yield sweeping, [*frames[: -1 if is_whole else None], last]
    if model.horizon is None and process.size <= _LARGEST_FOR_POLICIES and process.n_choices > process.n_states:
        with suppress(SpecError):  # a policy on the way may have no total
            steps = min(max(2, count // 2), _LARGEST_FOR_POLICIES * 2 // process.size)
            yield "Policy iteration", _policies(trace(model, "pi", policy, steps)) + [last] * (policy is None)


def _sweeps(traced: Trace) -> list[_Frame]:
    frames = []
    for k, step in enumerate(traced.steps):
        if step.stage is not None:
            title, note = f"Stage {step.stage}", "Q reads the next stage's values." if k else "No decision is left."
        elif k:
            title, note = f"After {counted(k, 'sweep')}", "Q reads the values before this sweep."
        else:
            title, note = "Before the first sweep", "Every value begins at 0."
        frames.append(_Frame(title, note, step.valuation, step.bound, step.backup, k > 0 and not traced.evaluates))
        if k and step.stage is None and not traced.grows and traced.change(k).size == 0:
            break
    return frames


def _policies(traced: Trace) -> list[_Frame]:
    def note(k: int) -> str:
        step = traced.steps[k]
        if step.next_policy is None:
            return "No action beats the current one, so this policy is stable."
        changed = np.count_nonzero((step.next_policy != step.valuation.choice) & ~traced.model.terminal)
        return f"The next policy changes {counted(int(changed), 'state')}."

    return [
        _Frame(f"Policy {k}", " ".join([*step.notes, note(k)]), step.valuation, step.bound, step.backup)
        for k, step in enumerate(traced.steps)
    ]


class _Writer:
    """Texts repeat, and so do the rules of one step and the next, so each is listed once and given by position."""

    def __init__(self, model: Model, window: Window) -> None:
        self.texts: dict[str, int] = {}
        self.rules: list[list[Any]] = []
        self._model, self._window = model, window
        self._known: dict[tuple[int, int], tuple[int, Ints, Compass | None]] = {}

    def frame(self, frame: _Frame) -> dict[str, Any]:
        announce(f"writing the page: {frame.title.lower()}")
        valuation, backup, states = frame.valuation, frame.backup, self._window.states
        rules, successors, compass = self._rules_of(frame)
        marks = Marks.of(valuation, states, frame.shows_ties, compass)
        colouring = by_value(marks.value)
        known = np.ones(len(states), bool) if valuation.known is None else valuation.known[states]
        record: dict[str, Any] = {
            "title": plain_text(frame.title),
            "note": frame.note + " The cells show the bias." * shows_bias(valuation),
            "rules": rules,
            "colours": [self._text(f"#{bytes(colour[:3]).hex()}") for colour in colouring.cells],
            "dark": colouring.is_dark.astype(int).tolist(),
            "cells": [self._text(text) if k else -1 for text, k in zip(short_numbers(marks.value), known, strict=True)],
            "marks": [self._text(self._glyphs(marks, item)) for item in range(len(states))],
            "values": self._numbers(valuation.value.take(states), valuation.is_exact, frame.bound, True),
        }
        if valuation.bias is not None:
            record["bias"] = self._numbers(valuation.bias.take(states), valuation.is_exact, valuation.bias_bound, True)
        if backup and valuation.rule:
            choices, _ = actions_of(valuation.model, states)
            bound = backup.q_bound(choices) if len(choices) else 0.0
            record["q"] = self._numbers(backup.valuation.q.take(choices), valuation.is_exact, bound, True)
            record["reads"] = self._numbers(backup.reads.take(successors), valuation.is_exact, backup.bound)
            record["best"] = np.flatnonzero(backup.valuation.optimal[choices]).tolist()
            record["played"] = np.flatnonzero(np.isin(choices, valuation.rule.choice)).tolist()
        return record

    def _rules_of(self, frame: _Frame) -> tuple[int, Ints, Compass | None]:
        """Their position, the successors that their sums read, and their arrows."""
        model, board = frame.valuation.model, self._window.board
        key = model.first_choice, len(model.process.successor)
        if key not in self._known:
            actions, successors = self._actions(model)
            self._known[key] = len(self.rules), successors, board.compass(model) if board else None
            self.rules.append(actions)
        return self._known[key]

    def _actions(self, model: Model) -> tuple[list[Any], Ints]:
        """For each state, its actions: position, name, reward, the likeliest outcomes and how many others."""
        process, (choices, start) = model.process, actions_of(model, self._window.states)
        outcomes, outcome_start = members(process.outcome_start, choices)
        row, most = owners(outcome_start), int(np.clip(_MOST_TERMS // max(1, len(choices)), 3, 12))
        order = np.lexsort((-process.probability.take(outcomes).floats, row))
        kept = np.zeros(len(outcomes), bool)
        kept[order] = np.arange(len(outcomes)) - outcome_start[row] < most
        successors, read = np.unique(process.successor[outcomes[kept]], return_inverse=True)
        labels = np.array([self._text(plain_text(model.states.label(s))) for s in successors.tolist()], int)
        is_exact = not self._model.approximation
        chances = self._numbers(process.probability.take(outcomes[kept]), is_exact)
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
        more = f" +{len(names) - _MOST_TIES + 1}" if len(names) > _MOST_TIES else ""
        return ("".join(dict.fromkeys(arrows)) + " " + "/".join(names[: _MOST_TIES - bool(more)]) + more).strip()

    def _numbers(self, column: Column, is_exact: bool, bound: float = 0.0, are_results: bool = False) -> list[int]:
        """Results are there to be compared, so a fraction among them gets its decimal too."""
        style = Style(is_exact)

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
        return self.texts.setdefault(text, len(self.texts))


def _typeset(number: str) -> str:
    return number.replace("-", "−").replace("inf", "∞").replace("~=", "≈")
