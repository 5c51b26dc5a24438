"""Answer files, matched to a model: which state each entry is about, and the number or the action that it gives."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from mdpdsl.core.arrays import Array, Bools, Floats, Index, Ints, objects
from mdpdsl.core.columns import Column, Exact
from mdpdsl.core.diagnostics import Diagnostic, SpecError, did_you_mean
from mdpdsl.core.model import Model
from mdpdsl.core.numbers import ONE, Number, Rational, parse_rational, to_float
from mdpdsl.core.policy import Policy, Rule
from mdpdsl.core.states import spell
from mdpdsl.formats.cells import FrameLike, read_table
from mdpdsl.formats.files import FilePath
from mdpdsl.questions.answers.dictionaries import is_literal, json_entries
from mdpdsl.questions.answers.entries import Entries, Part, Responses, Unreadable
from mdpdsl.questions.answers.lines import has_lines, line_entries
from mdpdsl.questions.answers.tables import table_entries
from mdpdsl.questions.matching import ABSENT, find_choices
from mdpdsl.questions.naming import ActionNames, locate_states
from mdpdsl.questions.plays import choice_weights, weighted_rule


@dataclass(frozen=True, eq=False)
class Written(Column):
    """Numbers with the digits that were written. A blank is None, and reads as nan."""

    numerals: Array

    def __len__(self) -> int:
        return len(self.numerals)

    @property
    def given(self) -> Bools:
        return ~np.isnan(self.floats)

    def _floats(self) -> Floats:
        return np.array(
            [to_float(_number(text)) if text is None or "/" in text else float(text) for text in self.numerals]
        )

    def exact_at(self, index: Index) -> Array:
        return objects(map(_number, self.numerals[index]))


@dataclass(frozen=True, eq=False)
class Plays:
    """What an answer plays in each state at one stage. A state with one choice needs none named."""

    choice: Ints  # ABSENT where the action is blank or unreadable; one of those played, in a mixture
    mixtures: dict[int, dict[int, Rational]]
    cells: Array  # as written, or unreadable

    def rule(self, otherwise: Ints) -> Rule:
        choice = np.where(self.choice == ABSENT, otherwise, self.choice)
        if not self.mixtures:
            return Rule.pure(choice)
        return weighted_rule([self.mixtures.get(state, {each: ONE}) for state, each in enumerate(choice.tolist())])


def read_entries(model: Model, table: FilePath | FrameLike) -> Entries:
    source = read_table(table)
    if is_literal(source):
        return json_entries(model, source)
    return line_entries(model, source) if has_lines(model, source) else table_entries(model, source)


class AnswerSheet:
    """An entry that is about no state, or no action, of the model is a stray. It does not spoil the others."""

    def __init__(self, model: Model, entries: Entries, stage: int = 0) -> None:
        self.model, self.entries, self._names = model, entries, ActionNames(model)
        self.strays: dict[Unreadable, None] = {}
        located = {id(column.states): column.states for column in entries.columns}  # columns share them
        found = {key: locate_states(model.states, states) for key, states in located.items()}
        self._columns = [(each, found[id(each.states)], self._stages(each, stage)) for each in entries.columns]
        for column, states, _ in self._columns:
            for row in np.flatnonzero(states == ABSENT).tolist():
                if column.cells[row] is not None:
                    self.strays.setdefault(self._stray(column, row))
        if self.strays and all((states == ABSENT).all() for states in found.values()):
            raise SpecError(next(iter(self.strays)).cause)
        self.stages = sorted({stage for _, _, stages in self._columns for stage in np.unique(stages).tolist()})

    def cells(self, part: Part, stage: int) -> Array:
        """For each state; or for Q, for each choice."""
        rules = self.model.at(stage)
        cells = np.full(rules.process.n_choices if part == Part.Q else len(rules.states), None, object)
        for column, states, stages in self._columns:
            if column.part != part:
                continue
            written = objects(column.cells)
            rows = np.flatnonzero((stages == stage) & (states != ABSENT) & np.not_equal(written, None))  # type: ignore[call-overload]
            places = self._choices(column, rows, states[rows], rules) if part == Part.Q else states[rows]
            for row, place, cell in zip(rows.tolist(), places.tolist(), written[rows], strict=True):
                if place != ABSENT:
                    is_new = cells[place] is None or cells[place] == cell
                    cells[place] = cell if is_new else self._twice(column, row, cells[place], states[row])
        return cells

    def numbers(self, part: Part, stage: int) -> tuple[Written, Array]:
        """Where an unreadable one is a blank; and the cells."""
        cells = self.cells(part, stage)
        return Written(objects(cell if type(cell) is str else None for cell in cells)), cells

    def plays(self, stage: int, rules: Model) -> Plays:
        """The actions written for a stage, as choices of `rules`. In a terminal state they mean nothing."""
        cells, first = self.cells(Part.ACTIONS, stage), rules.process.choice_start
        cells[rules.terminal] = None
        choice = self._plain_choices(rules, np.arange(len(cells)), cells)
        is_blank = np.array([cell is None for cell in cells])
        choice = np.where(is_blank & (np.diff(first) == 1), first[:-1], choice)
        names, mixtures = self._names if rules is self.model else ActionNames(rules), {}
        for state in np.flatnonzero((choice == ABSENT) & ~is_blank).tolist():
            try:
                if not isinstance(cells[state], Unreadable):
                    mixtures[state] = _weights(names, state, cells[state])
                    choice[state] = min(mixtures[state])
            except SpecError as error:
                cells[state] = Unreadable(spelt(cells[state]), error.diagnostics[0])
        return Plays(choice, mixtures, cells)

    def refuse_unreadable(self, cells: Array) -> None:
        """Where the answer is used, and not marked."""
        for cell in (*self.strays, *cells):
            if isinstance(cell, Unreadable):
                cause = cell.cause
                raise SpecError(
                    cause if cause.span else replace(cause, message=f"{self.entries.name}: {cause.message}")
                )

    def _plain_choices(self, rules: Model, states: Ints, actions: Sequence[object] | Array) -> Ints:
        """All at once, where a name can mean only one action; elsewhere ABSENT."""
        position = {name: code for code, name in enumerate(rules.action_names)}
        meanings = (self._names.meanings(action) if isinstance(action, str) else [] for action in actions)
        codes = np.array([position[names[0]] if len(names) == 1 else ABSENT for names in meanings], np.int64)
        return find_choices(rules, states, codes)

    def _choices(self, column: Responses, rows: Ints, states: Ints, rules: Model) -> Ints:
        """Of some Qs. A terminal state has none, whatever is written there."""
        actions = objects(column.actions or ())[rows]
        choices, names = self._plain_choices(rules, states, actions), ActionNames(rules)
        for k in np.flatnonzero((choices == ABSENT) & ~rules.terminal[states]).tolist():
            try:
                choices[k] = names.choice(states[k], actions[k])
            except SpecError as error:
                self.strays.setdefault(Unreadable(actions[k], replace(error.diagnostics[0], span=column.span(rows[k]))))
        return choices

    def _stray(self, column: Responses, row: int) -> Unreadable:
        states, state = self.model.states, column.states[row]
        state = tuple(state.values()) if isinstance(state, dict) else state
        text = spelt(state[0] if isinstance(state, tuple) and len(state) == 1 else state)[:200]
        message = f"there is no state {text}" if text.strip("(, )") else "this row names no state"
        is_early = len(self.strays) < 20 and len(states.slots) == 1  # a search for the nearest name is slow
        hint = did_you_mean(text, map(states.label, range(len(states)))) if is_early else None
        hint = hint or f"the first is {states.describe(0)}, and the last is {states.describe(len(states) - 1)}"
        span = column.span(row)
        return Unreadable(text, Diagnostic(message, span and replace(span, column=1, end_column=None), help=hint))

    def _twice(self, column: Responses, row: int, before: object, state: int) -> Unreadable:
        message = f"state {self.model.states.describe(state)} is answered twice"
        return Unreadable(f"{spelt(before)}, {spelt(column.cells[row])}"[:200], Diagnostic(message, column.span(row)))

    def _stages(self, column: Responses, default: int) -> Ints:
        if column.stages is None:
            return np.full(len(column.states), default)
        horizon, written = self.model.horizon, [str("" if stage is None else stage) for stage in column.stages]
        for text in dict.fromkeys(written):
            if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) > (horizon or 0):
                hint = f"the stages are 0..{horizon}" if horizon is not None else "the model has no horizon"
                message = f"there is no stage {text[:40]}" if text else "this row names no stage"
                raise self.entries.error(column, written.index(text), message, hint)
        return np.array(written, np.int64)


def read_policy(model: Model, path: FilePath) -> Policy:
    """The actions in an answer file. Those of a single stage are played at every stage."""
    sheet = AnswerSheet(model, entries := read_entries(model, path))
    if Part.ACTIONS not in {column.part for column in entries.columns}:
        raise SpecError(f"{entries.name} has no actions, so it is not a policy")

    def rule(stage: int) -> Rule:
        plays = sheet.plays(stage if len(sheet.stages) > 1 else min(sheet.stages, default=0), model.at(stage))
        sheet.refuse_unreadable(plays.cells)
        if (plays.choice == ABSENT).any():
            state = model.states.describe(int((plays.choice == ABSENT).argmax()))
            raise SpecError(f"{entries.name} has no action for state {state}" + f" at stage {stage}" * by_stage)
        return plays.rule(plays.choice)

    by_stage = model.horizon is not None and (model.is_staged or len(sheet.stages) > 1)
    return Policy(entries.name, [rule(stage) for stage in range((model.horizon or 1) if by_stage else 1)])


def read_values(model: Model, path: FilePath) -> Column:
    """The values in an answer file, in the user's sign. A terminal state that is left out has its own value."""
    sheet = AnswerSheet(model, entries := read_entries(model, path))
    if Part.VALUES not in entries.answered or len(sheet.stages) > 1:
        raise SpecError(f"{entries.name} should have one value for each state")
    (written, cells), rules = sheet.numbers(Part.VALUES, sheet.stages[0]), model.at(sheet.stages[0])
    sheet.refuse_unreadable(cells)
    if (bad := np.isinf(written.floats) | ~(written.given | rules.terminal)).any():
        raise SpecError(f"{entries.name} has no finite value for state {model.states.describe(int(bad.argmax()))}")
    own = model.signed(rules.process.reward).exact_at(rules.process.choice_start[:-1])
    return Exact(np.where(written.given, written.exact, own))


def spelt(cell: object) -> str:
    """As the answer has it."""
    if isinstance(cell, Unreadable):
        return cell.text
    if isinstance(cell, Mapping):
        return " | ".join(f"{name}: {weight}" for name, weight in cell.items())
    return spell(tuple(cell) if isinstance(cell, list) else cell)


def _number(numeral: str | None) -> Number:
    return float(numeral or "nan") if numeral in (None, "inf", "-inf") else parse_rational(numeral or "")


def _weights(names: ActionNames, state: int, cell: object) -> dict[int, Rational]:
    """Of `{action: probability}`; or of several actions, which are played equally often."""
    if not isinstance(cell, Mapping):
        is_list = isinstance(cell, list) and not names.meanings(spelt(cell))
        several = list(map(spelt, cell)) if isinstance(cell, list) and is_list else names.several(spelt(cell))
        choices = {names.choice(state, text) for text in several or [""]}
        return dict.fromkeys(sorted(choices), ONE / len(choices))
    play = {}
    for action, weight in cell.items():
        with suppress(TypeError, ValueError):  # as floats, they may miss 1 by rounding
            weight = weight if hasattr(weight, "denominator") else float(weight)
        play[names.model.action_name(names.choice(state, spelt(action).strip()))] = weight
    return choice_weights(names.model, state, play)
