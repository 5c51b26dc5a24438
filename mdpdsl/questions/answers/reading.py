"""Answer files, matched to a model: which state each row is about, and the value and action that it gives."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np

from mdpdsl.core.arrays import Array, Bools, Floats, Index, Ints, objects
from mdpdsl.core.columns import Column, Exact
from mdpdsl.core.diagnostics import SpecError, did_you_mean
from mdpdsl.core.model import Model, squeezed
from mdpdsl.core.numbers import ONE, Number, Rational, parse_rational, to_float
from mdpdsl.core.policy import Policy, Rule
from mdpdsl.core.states import spell
from mdpdsl.formats.files import FilePath
from mdpdsl.questions.answers.entries import Entries, read_entries
from mdpdsl.questions.matching import ABSENT, action_codes, find_choices, find_states
from mdpdsl.questions.plays import choice_weights, weighted_rule

_WORD = re.compile(r"\w+")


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

    choice: Ints  # ABSENT where the action is blank or not available; one of those played, in a mixture
    mixtures: dict[int, dict[int, Rational]]

    def rule(self, otherwise: Ints) -> Rule:
        choice = np.where(self.choice == ABSENT, otherwise, self.choice)
        if not self.mixtures:
            return Rule.pure(choice)
        return weighted_rule([self.mixtures.get(state, {each: ONE}) for state, each in enumerate(choice.tolist())])


class AnswerSheet:
    """An answer whose every row is about a state of the model, and no two about the same one."""

    def __init__(self, model: Model, entries: Entries, stage: int | None = None) -> None:
        self.model, self.entries = model, entries
        if entries.values is None and entries.actions is None:
            raise SpecError(f"{entries.name} has no value and no action")
        self._recased_action: Callable[[str], str] = cache(_recasing(model.action_names))
        self._state = self._located()
        self._stage = self._staged(stage)
        self._refuse_repeats()
        self.stages: list[int] = sorted({*np.unique(self._stage).tolist(), *([] if stage is None else [stage])}) or [0]

    def rows(self, stage: int) -> Ints:
        """For each state its row, or ABSENT."""
        rows, here = np.full(len(self.model.states), ABSENT), np.flatnonzero(self._stage == stage)
        rows[self._state[here]] = here
        return rows

    def cells(self, column: Any, stage: int) -> Array:
        """A column of the entries, by state."""
        return objects([*column, None])[self.rows(stage)]

    def values(self, stage: int) -> Written:
        return Written(self.cells(self.entries.values, stage))

    def plays(self, stage: int, rules: Model) -> Plays:
        """The actions written for a stage, as choices of `rules`. In a terminal state they mean nothing."""
        cells, first = self.cells(self.entries.actions, stage), rules.process.choice_start
        cells[rules.terminal] = None
        names = [None if cell is None or isinstance(cell, Mapping) else self._action_name(cell) for cell in cells]
        distinct = [name for name in set(names) if name is not None]
        codes = dict(zip(distinct, action_codes(rules, distinct).tolist(), strict=True))
        code = np.array([ABSENT if name is None else codes[name] for name in names])
        choice = find_choices(rules, np.arange(len(cells)), code)
        is_blank = np.array([cell is None for cell in cells])
        choice = np.where(is_blank & (np.diff(first) == 1), first[:-1], choice)
        rows, mixtures = self.rows(stage), {}
        stems = {squeezed(name).partition("(")[0] for name in rules.action_names}
        for state in np.flatnonzero((code == ABSENT) & ~is_blank).tolist():
            play = _mixed(cells[state], names[state])
            for name in play:
                if squeezed(name).partition("(")[0] not in stems and not re.fullmatch(r"-?\d+", name):
                    hint = (
                        did_you_mean(name, rules.action_names) or f"it has {', '.join(list(rules.actions(state))[:12])}"
                    )
                    message = f"state {rules.states.describe(state)} has no action {name}"
                    raise self.entries.error(rows[state], "action", message, hint)
            if weights := self._available(rules, state, play, rows[state]):
                mixtures[state], choice[state] = weights, min(weights)
        return Plays(choice, mixtures)

    def _action_name(self, cell: Any) -> str:
        return self._recased_action(_respelt(spell(cell)))

    def _available(self, rules: Model, state: int, play: dict[str, Any], row: int) -> dict[int, Rational]:
        """Empty if one of the actions is not available here, which is wrong but no misreading."""
        if not set(map(squeezed, play)) <= set(map(squeezed, rules.actions(state))):
            return {}
        try:
            return choice_weights(rules, state, play)
        except SpecError as error:
            raise self.entries.error(row, "action", error.diagnostics[0].message) from None

    def _located(self) -> Ints:
        states, written = self.model.states, self.entries.states
        found = find_states(states, written)
        if (found == ABSENT).any():
            recased = _recasing(value for each in states.variables if not each.is_integer for value in each.domain)
            found = find_states(states, list(map(recased, written)))
        if (found == ABSENT).any():
            row = int((found == ABSENT).argmax())
            state = tuple(written[row].values()) if isinstance(written[row], dict) else written[row]
            text = spell(state[0] if isinstance(state, tuple) and len(state) == 1 else state)
            if not text.strip("(, )"):
                raise self.entries.error(row, "state", "this row names no state", "name its state, or delete it")
            example = f"the first is {states.describe(0)}, and the last is {states.describe(len(states) - 1)}"
            hint = did_you_mean(text, map(states.label, range(len(states)))) if len(states.slots) == 1 else None
            raise self.entries.error(row, "state", f"there is no state {text[:200]}", hint or example)
        return found

    def _staged(self, default: int | None) -> Ints:
        entries, horizon = self.entries, self.model.horizon
        whole = (default or 0) if entries.stage is None else entries.stage
        written = list(map(str, entries.stages or [whole] * len(self._state)))
        for text in dict.fromkeys(written):
            if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) > (horizon or 0):
                hint = f"the stages are 0..{horizon}" if horizon is not None else "the model has no horizon"
                message = "this row names no stage" if text == "None" else f"there is no stage {text[:40]}"
                raise entries.error(written.index(text), "stage", message, hint)
        return np.array(written, np.int64)

    def _refuse_repeats(self) -> None:
        keys = self._stage * len(self.model.states) + self._state
        repeats = np.setdiff1d(np.arange(len(keys)), np.unique(keys, return_index=True)[1])
        if len(repeats):
            message = f"state {self.model.states.describe(self._state[repeats[0]])} is answered twice"
            raise self.entries.error(int(repeats[0]), "state", message, "keep one row for each state")


def read_policy(model: Model, path: FilePath) -> Policy:
    """The actions in an answer file. Without a `stage` column they are played at every stage."""
    sheet = AnswerSheet(model, read_entries(model, path))
    entries = sheet.entries
    if entries.actions is None:
        raise SpecError(f"{entries.name} has no actions, so it is not a policy")

    def rule(stage: int) -> Rule:
        rules, written = model.at(stage), stage if entries.stages else sheet.stages[0]
        plays = sheet.plays(written, rules)
        if (plays.choice == ABSENT).any():
            state = int((plays.choice == ABSENT).argmax())
            where = f"state {model.states.describe(state)}" + f" at stage {stage}" * by_stage
            if (action := sheet.cells(entries.actions, written)[state]) is None:
                raise SpecError(f"{entries.name} has no action for {where}")
            raise entries.error(sheet.rows(written)[state], "action", f"{where} has no action {action}")
        return plays.rule(plays.choice)

    by_stage = model.horizon is not None and (model.is_staged or entries.stages is not None)
    return Policy(entries.name, [rule(stage) for stage in range((model.horizon or 1) if by_stage else 1)])


def read_values(model: Model, path: FilePath) -> Column:
    """The values in an answer file, in the user's sign. A terminal state that is left out has its own value."""
    sheet = AnswerSheet(model, read_entries(model, path))
    name, stage = sheet.entries.name, sheet.stages[0]
    if sheet.entries.values is None or len(sheet.stages) > 1:
        raise SpecError(f"{name} should have one value for each state")
    written, rules = sheet.values(stage), model.at(stage)
    if (bad := np.isinf(written.floats) | ~(written.given | rules.terminal)).any():
        raise SpecError(f"{name} has no finite value for state {model.states.describe(int(bad.argmax()))}")
    own = model.signed(rules.process.reward).exact_at(rules.process.choice_start[:-1])
    return Exact(np.where(written.given, written.exact, own))


def _number(numeral: str | None) -> Number:
    return float(numeral or "nan") if numeral in (None, "inf", "-inf") else parse_rational(numeral or "")


def _recasing(names: Iterable[Any]) -> Callable[[Any], Any]:
    """Gives each word in a cell the model's capitals, where that is unambiguous: spreadsheets turn `cool` to `Cool`."""
    words = {word for name in names if isinstance(name, str) for word in _WORD.findall(name)}
    counts = Counter(map(str.casefold, words))
    spellings = {word.casefold(): word for word in words if counts[word.casefold()] == 1}

    def recased(cell: Any) -> Any:
        if isinstance(cell, str):
            return _WORD.sub(lambda word: spellings.get(word[0].casefold(), word[0]), cell)
        return tuple(map(recased, cell)) if isinstance(cell, tuple) else cell

    return recased


@lru_cache(maxsize=4096)
def _respelt(name: str) -> str:
    """A table of numbers with a blank in it is often saved as floats, and a PDF has its own minus sign."""
    return re.sub(r"\A(-?\d+)\.0\Z", r"\1", re.sub(r"[−–](?=\d)", "-", name))


def _mixed(cell: Any, name: str | None) -> dict[str, Any]:
    """`{action: probability}`; or `up | left`, which plays each equally often."""
    if name is not None:
        names = dict.fromkeys(part.strip() for part in name.split("|"))
        return dict.fromkeys(names, ONE / len(names))
    play = {_respelt(spell(action)).strip(): weight for action, weight in cell.items()}
    for action, weight in play.items():
        with suppress(TypeError, ValueError):  # as floats, they may miss 1 by rounding
            play[action] = weight if hasattr(weight, "denominator") else float(weight)
    return play
