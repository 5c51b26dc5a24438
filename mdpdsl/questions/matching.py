"""Finding many states and actions in a model at once, by their names."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cache

import numpy as np

from mdpdsl.core.arrays import Ints
from mdpdsl.core.model import NO_ACTION, Model, squeezed
from mdpdsl.core.states import States

ABSENT = -1

_BRACKETS = str.maketrans("()[]", "    ")


def positions(known: Ints, asked: Ints) -> Ints:
    """Where each key is among distinct known ones, or ABSENT."""
    if not len(known):
        return np.full(len(asked), ABSENT)
    order = np.argsort(known, kind="stable")
    found = order[np.minimum(np.searchsorted(known[order], asked), len(known) - 1)]
    return np.where(known[found] == asked, found, ABSENT)


def states_with(states: States, codes: Sequence[Ints]) -> Ints:
    """The states with these positions in each slot's domain, which may be ABSENT."""
    n = len(states)
    keys = np.zeros(n + len(codes[0]), np.int64)
    for known, asked in zip(states.codes, codes, strict=True):
        column = np.concatenate([known, asked]).astype(np.int64) + 1
        if (int(keys.max()) + 1) * (int(column.max()) + 1) >= 2**62:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * (column.max() + 1) + column
    return positions(keys[:n], keys[n:])


def find_states(states: States, written: Sequence[object], to_the_end: bool = False) -> Ints:
    """`States.find` for each, by default up to the first that is ABSENT. The usual spellings go a column at a time."""
    if not len(written):
        return np.zeros(0, np.int64)
    width, names = len(states.slots), [variable.name for variable in states.variables]
    rows = [_leaves(state, names, width) for state in written]
    columns = zip(*(row if len(row) == width else [None] * width for row in rows), strict=True)
    codes = []
    for slot, column in zip(states.slots, columns, strict=True):
        position = cache(slot.position)
        codes.append(np.array([ABSENT if (code := position(leaf)) is None else code for leaf in column]))
    found = states_with(states, codes)
    for row in np.flatnonzero(found == ABSENT).tolist():
        index = states.find(_plain(written[row]))
        if index is not None:
            found[row] = index
        elif not to_the_end:
            break
    return found


def action_codes(model: Model, names: Sequence[str]) -> Ints:
    """The position of each in `action_names`, or ABSENT. Spaces and quotes matter only where they tell two apart."""
    codes: dict[str, int] = {}
    for code, name in enumerate(model.action_names):
        codes[squeezed(name)] = ABSENT if squeezed(name) in codes else code
    codes |= {name: code for code, name in enumerate(model.action_names)}
    return np.array([codes[name] if name in codes else codes.get(squeezed(name), ABSENT) for name in names], np.int64)


def find_choices(model: Model, states: Ints, codes: Ints) -> Ints:
    """The choice with each action in each state, or ABSENT."""
    base, actions = len(model.action_names), np.flatnonzero(model.action != NO_ACTION)
    known = model.process.state_of[actions].astype(np.int64) * base + model.action[actions]
    found = positions(
        known, np.where((states == ABSENT) | (codes == ABSENT), -1, states.astype(np.int64) * base + codes)
    )
    return np.append(actions, ABSENT)[found]


def _leaves(state: object, names: list[str], width: int) -> list[object]:
    """A value for each slot, if the state is spelt in one of the usual ways."""
    if isinstance(state, dict):
        state = [state[name] for name in names] if state.keys() == set(names) else []
    parts = state if isinstance(state, tuple | list) else [state]
    if len(parts) != width:
        parts = [leaf for part in parts for leaf in _split(part)]
    return parts if all(type(part) in (str, int, bool) for part in parts) else []  # type: ignore[return-value]


def _split(part: object) -> Sequence[object]:
    if isinstance(part, str):
        return [leaf.strip() for leaf in part.translate(_BRACKETS).split(",")]
    return part if isinstance(part, tuple | list) else [part]


def _plain(state: object) -> object:
    """Without JSON's decimals, or the minus sign of a PDF."""
    if isinstance(state, Mapping):
        return {name: _plain(value) for name, value in state.items()}
    if isinstance(state, tuple | list):
        return tuple(map(_plain, state))
    if isinstance(state, str):
        return re.sub(r"[−–](?=\d)", "-", state)
    return float(state) if isinstance(state, Decimal) else state
