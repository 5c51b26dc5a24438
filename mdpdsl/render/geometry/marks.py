"""What a picture says of each state: its value, and the actions to show there."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdpdsl.core.arrays import Bools, Floats, Ints, members, offsets, owners
from mdpdsl.core.model import NO_ACTION
from mdpdsl.core.states import spell
from mdpdsl.questions.compass import Compass
from mdpdsl.render.notation import notation
from mdpdsl.solving.valuation import Valuation

_CALL = re.compile(r"(\w+)\((.*)\)")
_INTEGER = re.compile(r"-?[0-9]{1,15}")


@dataclass(frozen=True, eq=False)
class Marks:
    value: Floats  # for each item; the bias under `average`, where the gain is the same everywhere
    terminal: Bools
    start: Ints  # for each item, and one more
    action: Ints  # for each mark, a position in `action_names`
    is_played: Bools
    heading: np.ndarray  # as `Compass.headings` gives it
    action_names: Sequence[str]

    @classmethod
    def of(cls, valuation: Valuation, states: Ints, ties: bool = True, compass: Compass | None = None) -> "Marks":
        """With `ties`, every optimal action is marked; without, those that the policy plays."""
        model = valuation.model
        is_played = np.zeros(model.process.n_choices, bool)
        if valuation.rule is not None:
            is_played[valuation.rule.choice] = True
        is_marked = (is_played | valuation.optimal if ties else is_played) & (model.action != NO_ACTION)
        choices, start = members(model.process.choice_start, states)
        start, choices = offsets(is_marked[choices])[start], choices[is_marked[choices]]
        heading = compass.headings(choices) if compass else np.full(len(choices), np.nan, complex)
        value = (valuation.bias if shows_bias(valuation) and valuation.bias else valuation.value).floats[states]
        actions = model.action[choices]
        return cls(value, model.terminal[states], start, actions, is_played[choices], heading, model.action_names)

    @classmethod
    def of_values(cls, value: Floats) -> "Marks":
        none = np.zeros(0, int)
        return cls(value, np.zeros(len(value), bool), np.zeros(len(value) + 1, int), none, none > 0, none + 0j, [])

    @classmethod
    def joined(cls, parts: Sequence["Marks"]) -> "Marks":
        def whole(field: str) -> np.ndarray:
            return np.concatenate([getattr(part, field) for part in parts])

        start = offsets(np.concatenate([np.diff(part.start) for part in parts]))
        marks = whole("action"), whole("is_played"), whole("heading")
        return cls(whole("value"), whole("terminal"), start, *marks, parts[0].action_names)

    @cached_property
    def item(self) -> Ints:
        """Of each mark."""
        return owners(self.start)

    @cached_property
    def played(self) -> Ints:
        """The first action that each item plays, or NO_ACTION."""
        played = np.full(len(self.value), NO_ACTION)
        played[self.item[self.is_played][::-1]] = self.action[self.is_played][::-1]
        return played

    def played_first(self, item: int) -> list[int]:
        """An item's marks. An action that ties may make no progress, so the one that is played leads."""
        return sorted(range(self.start[item], self.start[item + 1]), key=lambda mark: not self.is_played[mark])

    @cached_property
    def names(self) -> "ActionLabels":
        return ActionLabels.of({code: self.action_names[code] for code in np.unique(self.action).tolist()})


@dataclass(frozen=True)
class ActionLabels:
    """Where all actions share a name, as `stake(1)` and `stake(2)` do, that is the title, and the rest is short."""

    title: str
    short: dict[int, str]

    @classmethod
    def of(cls, names: dict[int, str]) -> "ActionLabels":
        calls = {code: call for code, name in names.items() if (call := _CALL.fullmatch(name))}
        shared = {call[1] for call in calls.values()}
        if len(calls) < len(names) or len(shared) != 1:
            return cls("action", names)
        return cls(shared.pop(), {code: call[2].replace(" ", "") for code, call in calls.items()})

    @cached_property
    def numbers(self) -> dict[int, int] | None:
        """Where the actions are amounts."""
        are_amounts = self.short and all(map(_INTEGER.fullmatch, self.short.values()))
        return {code: int(name) for code, name in self.short.items()} if are_amounts else None

    def within(self, length: int, codes: set[int]) -> dict[int, str]:
        """Names this short for these actions: their own, or else their initials. Empty if those would be alike."""
        names = {code: name for code, name in self.short.items() if code in codes}
        if max(map(len, names.values()), default=0) <= length:
            return names
        initials = {code: name[:1].upper() for code, name in names.items()}
        return initials if length and not self.numbers and len(set(initials.values())) == len(names) else {}


def shows_bias(valuation: Valuation) -> bool:
    gain = valuation.value.floats
    return valuation.bias is not None and bool(np.ptp(gain) <= 1e-5 * max(1, np.abs(gain).max()))


def short_label(state: object) -> str:
    """`(T, F, 3)`, since several booleans in full leave no room."""
    if not isinstance(state, tuple):
        return spell(state)
    return f"({', '.join('FT'[part] if isinstance(part, bool) else short_label(part) for part in state)})"


def short_numbers(values: Floats, digits: int = 3) -> list[str]:
    """For a cell or a node: all to the same place, which gives the largest this many digits."""
    finite = values[np.isfinite(values)]
    largest = float(np.abs(finite).max(initial=0))
    if (decimals := notation().decimals) is not None and largest < 1e15:
        texts = [f"{value:z.{decimals}f}" for value in values.tolist()]
    elif largest >= 1e6 or 0 < largest < 1e-3:
        texts = [f"{value:.{digits}g}" for value in values.tolist()]
    else:
        most = max(0, digits - 1 - math.floor(math.log10(largest * 0.999999 or 1)))
        places = next((k for k in range(most) if (np.abs(finite - finite.round(k)) <= 1e-6 * largest).all()), most)
        texts = [f"{value:z.{places}f}" for value in values.tolist()]
    return [text.replace("inf", "∞").replace("-", "−").replace("nan", "?") for text in texts]
