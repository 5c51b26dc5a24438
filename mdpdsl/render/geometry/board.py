"""Where each state goes in a picture: across, down, and in which panel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mdpdsl.core.arrays import Ints, owners
from mdpdsl.core.diagnostics import Diagnostic, SpecError, did_you_mean
from mdpdsl.core.model import Model
from mdpdsl.core.states import States, spell
from mdpdsl.questions.compass import Compass
from mdpdsl.render.geometry.marks import short_label

MOST_PANELS = 24

_ACROSS, _DOWN = ("x", "col", "column"), ("y", "row")
_GROWS_DOWNWARD = ("row", "r", "i")
_MOST_CELLS = 3 * 10**7


@dataclass(frozen=True, eq=False)
class Axis:
    name: str
    values: Sequence[Any]
    place: Ints  # of each item, among the values
    backward: bool = False  # right to left, or top to bottom

    def __len__(self) -> int:
        return len(self.values)

    def label(self, place: int) -> str:
        return spell(self.values[place])


@dataclass(frozen=True, eq=False)
class Board:
    states: Ints  # the state of each item
    x: Axis
    y: Axis
    panel: Axis  # its values are the panels' titles
    panels_across: int = 1
    note: str = ""  # what is left out
    gap: str = "no state"  # what an empty cell means

    @cached_property
    def items(self) -> Ints:
        """[panel, y, x]: an item, or -1 where there is no state."""
        items = np.full((len(self.panel), len(self.y), len(self.x)), -1, np.int32)
        items[self.panel.place, self.y.place, self.x.place] = np.arange(len(self.states))
        return items

    def compass(self, model: Model) -> Compass:
        return Compass(model, self.states, self.x.place + 1j * self.y.place, self.panel.place)

    def flipped(self, x: bool, y: bool) -> "Board":
        across, down = replace(self.x, backward=self.x.backward != x), replace(self.y, backward=self.y.backward != y)
        return replace(self, x=across, y=down)


def slot_names(states: States) -> list[str]:
    return [name for variable in states.variables for name in variable.slots]


def matching(states: States, shown: Ints, where: Mapping[str, Any]) -> Ints:
    """Those of the states shown whose variables have these values."""
    for name, value in where.items():
        slot = _slot(states, name)
        shown = shown[states.codes[slot, shown] == states.slots[slot].position(value)]
        if not len(shown):
            raise SpecError(f"no state to draw has {name}={spell(value)}")
    return shown


def varying(states: States, shown: Ints) -> dict[int, Ints]:
    """The slots that differ among these states, each with the codes that it takes."""
    taken = {slot: np.flatnonzero(np.bincount(codes[shown])) for slot, codes in enumerate(states.codes)}
    return {slot: codes for slot, codes in taken.items() if len(codes) > 1}


def suits_a_board(states: States, shown: Ints) -> bool:
    sizes = sorted(map(len, varying(states, shown).values()))
    return len(sizes) >= 2 and (len(sizes) == 2 or sizes[-1] > 2) and sizes[-1] * sizes[-2] <= _MOST_CELLS / 4


def board_of(states: States, shown: Ints, x: str | None = None, y: str | None = None) -> Board:
    """Two variables are the axes, and the others make panels."""
    names, taken = slot_names(states), varying(states, shown)
    across, down = _axes(states, taken, x, y)
    axes = _axis(states, across, shown), _axis(states, down, shown)
    if (cells := len(axes[0]) * len(axes[1])) > _MOST_CELLS:
        raise SpecError(f"a map of {names[across]} and {names[down]} would have {cells:,} cells, too many to draw")
    others = [slot for slot in taken if slot not in (across, down)]
    panel = np.zeros(len(shown), np.int64)
    for slot in others:
        keys = panel * len(taken[slot]) + taken[slot].searchsorted(states.codes[slot, shown])
        panel = np.unique(keys, return_inverse=True)[1]
    count = int(panel.max()) + 1
    drawn = min(count, MOST_PANELS if cells <= 400 else 6, _MOST_CELLS // cells)
    kept = panel < drawn
    examples = shown[kept][np.unique(panel[kept], return_index=True)[1]].tolist()
    titles = [
        ", ".join(f"{names[slot]}={spell(states.slots[slot].domain[states.codes[slot, state]])}" for slot in others)
        for state in examples
    ]
    is_a_table = len(others) > 1 and 3 <= len(taken[others[-1]]) <= 6
    return Board(
        shown[kept],
        replace(axes[0], place=axes[0].place[kept]),
        replace(axes[1], place=axes[1].place[kept], backward=names[down].casefold() in _GROWS_DOWNWARD),
        Axis("", titles, panel[kept]),
        len(taken[others[-1]]) if is_a_table else panels_across(drawn),
        f"the first {drawn} of {count:,} panels; --where chooses others" if drawn < count else "",
    )


def folded(model: Model, shown: Ints) -> Board | None:
    """A grid whose cells are numbered row by row, as in Gymnasium. Its steps are then of one cell or of one row."""
    states, process = model.states, model.process
    if len(states.slots) > 1 or not states.slots[0].is_integer or not len(process.successor):
        return None
    source, name = process.state_of[owners(process.outcome_start)], states.slots[0].name
    cell = states.codes[0].astype(np.int64)
    first, second = cell[source], cell[process.successor]
    distance, count = np.abs(second - first), len(states.slots[0].domain)
    width = int(np.bincount(distance[distance > 1], minlength=1).argmax())
    if width < 3 or count % width or count < 3 * width:
        return None
    is_beside = (distance == 1) & (first // width == second // width)
    fits = is_beside | (distance == 0) | (distance == width)
    if fits.mean() < 0.75 or not is_beside.any() or (is_beside != (distance == 1)).any():
        return None
    across = Axis(f"{name}: offset in the row", range(width), cell[shown] % width)
    down = Axis(f"{name}: first in the row", states.slots[0].domain[::width], cell[shown] // width, backward=True)
    return Board(shown, across, down, Axis("", [""], np.zeros(len(shown), int)))


def in_panels(board: Board, name: str, times: Sequence[int], known: Sequence[Ints], note: str) -> Board:
    """The board again for each stage or step, with the items that are `known` then."""
    items, when = _when(known)
    titles = [", ".join(filter(None, [f"{name} {time}", panel])) for time in times for panel in board.panel.values]
    return Board(
        board.states[items],
        replace(board.x, place=board.x.place[items]),
        replace(board.y, place=board.y.place[items]),
        Axis("", titles, when * len(board.panel) + board.panel.place[items]),
        board.panels_across if len(board.panel) > 1 else panels_across(len(titles)),
        "; ".join(filter(None, [note, board.note])),
    )


def in_columns(states: States, shown: Ints, name: str, times: Sequence[int], known: Sequence[Ints], note: str) -> Board:
    """The stage or step goes across, and the states up."""
    items, when = _when(known)
    axes = Axis(name, times, when), Axis(*_all_states(states, shown), items), Axis("", [""], np.zeros_like(items))
    return Board(shown[items], *axes, note=note)


def _when(known: Sequence[Ints]) -> tuple[Ints, Ints]:
    return np.concatenate(known), np.repeat(np.arange(len(known)), list(map(len, known)))


def _all_states(states: States, shown: Ints) -> tuple[str, Sequence[Any]]:
    """The name and the values of an axis that has all of these states."""
    slots = varying(states, shown)
    if len(slots) != 1:
        names = ", ".join(variable.name for variable in states.variables)
        return names, [short_label(states[state]) for state in shown.tolist()]
    [(slot, codes)] = slots.items()
    domain = states.slots[slot].domain
    is_a_run = codes[-1] - codes[0] == len(codes) - 1
    return slot_names(states)[slot], domain[codes[0] : codes[-1] + 1] if is_a_run else [domain[k] for k in codes]


def panels_across(count: int) -> int:
    return count if count <= 3 else 2 if count == 4 else 3 if count in (5, 6, 9) else 4


def _axes(states: States, taken: dict[int, Ints], x: str | None, y: str | None) -> tuple[int, int]:
    """Those that are asked for, then those named like coordinates, then those with the most values."""
    names = [name.casefold() for name in slot_names(states)]
    across, down = (None if name is None else _slot(states, name) for name in (x, y))
    if across is not None and across == down:
        raise SpecError(f"{x} cannot be both axes")
    free = [slot for slot in range(len(names)) if slot not in (across, down)]
    free.sort(key=lambda slot: (slot not in taken, names[slot] not in _ACROSS + _DOWN, -len(taken.get(slot, ()))))
    chosen = sorted(free[: (across is None) + (down is None)])
    if len(chosen) + (across is not None) + (down is not None) < 2:
        raise SpecError("a map needs two state variables")
    if across is not None or down is not None:
        return chosen[0] if across is None else across, chosen[0] if down is None else down
    first, second = chosen
    is_tall = len(taken.get(first, ())) > 3 * len(taken.get(second, ())) and names[first] not in _DOWN
    return (first, second) if names[first] in _ACROSS or names[second] in _DOWN or is_tall else (second, first)


def _axis(states: States, slot: int, shown: Ints) -> Axis:
    """A whole line of missing states is a wall, unless most lines are missing."""
    codes, domain = states.codes[slot, shown].astype(np.int64), states.slots[slot].domain
    taken = np.flatnonzero(np.bincount(codes))
    if taken[-1] - taken[0] < 1.5 * len(taken):
        return Axis(slot_names(states)[slot], domain[taken[0] : taken[-1] + 1], codes - taken[0])
    return Axis(slot_names(states)[slot], [domain[code] for code in taken.tolist()], taken.searchsorted(codes))


def _slot(states: States, name: str) -> int:
    names = slot_names(states)
    if name not in names:
        advice = did_you_mean(str(name), names) or f"the variables are {', '.join(names[:20])}"
        raise SpecError(Diagnostic(f"there is no state variable {name}", help=advice))
    return names.index(name)
