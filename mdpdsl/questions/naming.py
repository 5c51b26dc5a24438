"""States and actions as people write them by hand: in another case, without brackets, or as an arrow."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from mdpdsl.core.arrays import Ints
from mdpdsl.core.diagnostics import Diagnostic, Source, SpecError, did_you_mean
from mdpdsl.core.model import Model
from mdpdsl.core.spelling import Spellings, folded, plain
from mdpdsl.core.states import States
from mdpdsl.questions.grid import ARROWS, Grid
from mdpdsl.questions.matching import ABSENT, find_states

_CALL = re.compile(r"\w+\((.*)\)")
_GROUP = r"[(\[](?:[^()\[\]\n\"]|[(\[][^()\[\]\n\"]*+[)\]])*+[)\]]"  # brackets, two deep
_CELL = re.compile(rf'"[^"]*"|(?<![^,;\t\n])(?:[^,;\t\n"()\[\]]*+{_GROUP})++[^,;\t\n"()\[\]]*+')
_LEAF = re.compile(r"[^,()\[\]=]+")
_DIRECTIONS = {"↑": ("up", "north", "u", "n"), "↓": ("down", "south", "d", "s")}
_DIRECTIONS |= {"←": ("left", "west", "l", "w"), "→": ("right", "east", "r", "e")}
_OTHER_ARROWS = {"^": "↑", "v": "↓", "<": "←", ">": "→", "<-": "←", "->": "→"}
_OTHER_ARROWS |= dict(zip("⬆⬇⬅➡⇑⇓⇐⇒", "↑↓←→" * 2, strict=True))


def with_brackets_quoted(source: Source) -> Source:
    """A table in which `(1,1)` is one cell, even if it was typed without quotes."""

    def quoted(cell: re.Match[str]) -> str:
        return f'"{cell[0]}"' if "," in cell[0] and not cell[0].startswith('"') else cell[0]

    return Source(source.name, _CELL.sub(quoted, source.text))


def locate_states(states: States, written: Sequence[object]) -> Ints:
    """The index of each, or ABSENT. A name that is not spelt as the model's counts if it can mean only one."""
    found = find_states(states, written, to_the_end=True)
    if not len(lost := np.flatnonzero(found == ABSENT)):
        return found
    words = (value for each in states.variables if not each.is_integer for value in each.domain if type(value) is str)
    spellings = Spellings([*words, *(variable.name for variable in states.variables)])

    @cache
    def respelt_leaf(leaf: str) -> str:
        return matches[0] if len(matches := spellings.matches(leaf.strip())) == 1 else leaf

    def respelt(state: object) -> object:
        if isinstance(state, str):
            return _LEAF.sub(lambda leaf: respelt_leaf(leaf[0]), plain(respelt_leaf(state)).replace(";", ","))
        return tuple(map(respelt, state)) if isinstance(state, tuple) else state

    found[lost] = find_states(states, [respelt(written[row]) for row in lost.tolist()], to_the_end=True)
    return found


class ActionNames:
    """Finds an action by its name in any spelling; failing that by its arguments alone, or else by its direction."""

    def __init__(self, model: Model) -> None:
        self.model, self._spellings = model, Spellings(model.action_names)
        self._meanings: dict[str, list[str]] = {}

    def meanings(self, text: str) -> list[str]:
        """Each action that it may stand for."""
        if text not in self._meanings:
            key = folded(text)
            self._meanings[text] = (
                self._spellings.matches(text)
                or self._by_arguments.get(key.strip("()"))
                or self._by_arrow.get(_OTHER_ARROWS.get(key.rstrip("\ufe0f"), key), [])
            )
        return self._meanings[text]

    def choice(self, state: int, text: str) -> int:
        actions, meanings = self.model.actions(state), self.meanings(text)
        if len(meant := [name for name in meanings if name in actions]) == 1:
            return actions[meant[0]]
        if meant:
            raise SpecError(f"{text} could be {' or '.join(meant[:4])}")
        hint = None if meanings else did_you_mean(text, actions)
        available = f"it has {', '.join(list(actions)[:12])}" if actions else "it is terminal"
        message = f"state {self.model.states.describe(state)} has no action {text[:80]}"
        raise SpecError(Diagnostic(message, help=hint or available))

    def several(self, text: str) -> list[str]:
        """The actions in `up | left`, `up or left`, `up, left` or `↑←`; or else the text itself."""
        if self.meanings(text):
            return [text]
        if set(text) <= set(ARROWS + " "):
            return list(dict.fromkeys(text.replace(" ", "")))
        parts = re.split(r"\||\s(?:or|and)\s|[,/;](?![^(]*\))", text.strip("{}"))
        return list(dict.fromkeys(part.strip() for part in parts))

    @cached_property
    def _by_arguments(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self.model.action_names:
            if call := _CALL.fullmatch(name):
                names[folded(call[1]).strip("()")].append(name)
                names[folded(name.replace("(", " ", 1)[:-1])].append(name)  # `go up`
        return names

    @cached_property
    def _by_arrow(self) -> dict[str, list[str]]:
        """An arrow means the action that is named for its direction, or else the one that moves that way on the grid.

        Each word for a direction, and its initial, then means the same.
        """
        grid = Grid.fitting(self.model.states, np.arange(len(self.model.states)))
        names = {arrow: [name] for name, arrow in (grid.arrows(self.model) if grid else {}).items()}
        named = {
            arrow: [
                name for word in words for name in self._spellings.matches(word) or self._by_arguments.get(word, [])
            ]
            for arrow, words in _DIRECTIONS.items()
        }
        if sum(map(bool, named.values())) > 1:  # one `s` or `e` alone is no direction
            names = named
        return names | {word: names.get(arrow, []) for arrow, words in _DIRECTIONS.items() for word in words}
