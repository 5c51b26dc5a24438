"""A valuation in full, for programs: the JSON `states` list and the CSV rows, built a column at a time.

An exact column may hold formulas. Their `value` is then the column's `floats`, where nan stands for none.
"""

import json
from collections.abc import Callable, Mapping
from decimal import Decimal
from math import isnan
from types import MappingProxyType
from typing import TypeAlias

import numpy as np

from mdpdsl.core.arrays import Ints, members, offsets, owners
from mdpdsl.core.columns import Column
from mdpdsl.core.model import NO_ACTION, Model
from mdpdsl.core.numbers import Rational, to_float
from mdpdsl.core.states import Label, States, spell
from mdpdsl.render.formats import Tabulation
from mdpdsl.render.json_text import Records, json_text
from mdpdsl.render.numbers import exact_text, full_decimal, is_formula
from mdpdsl.render.parts.cells import Cells, Columns, concatenated, separated
from mdpdsl.solving.valuation import Valuation

Others: TypeAlias = Mapping[str, Valuation]  # of named quantities


def shown_states(valuation: Valuation, state: int | None = None) -> Ints:
    if state is not None:
        return np.array([state])
    return np.arange(len(valuation.value)) if valuation.known is None else np.flatnonzero(valuation.known)


def state_records(
    valuation: Valuation, state: int | None = None, q: bool = False, others: Others = MappingProxyType({})
) -> Records:
    """The JSON `states` list, for every known state or for one."""
    model, shown = valuation.model, shown_states(valuation, state)
    parts = [*opening(model.states, shown), *_json_numbers(valuation, valuation.value, shown)]
    if valuation.bias is not None:
        parts += [", ", *_json_numbers(valuation, valuation.bias, shown, "bias")]
    for k, (name, other) in enumerate(others.items()):
        parts += [
            ", " if k else ', "quantities": {',
            f"{json_text(name)}: {{",
            *_json_numbers(other, other.value, shown),
            "}",
        ]
    parts += ["}"] * bool(others)
    parts += [', "action": ', _names(model, valuation.choice[shown]).map(json_text)]
    parts += [', "optimal_actions": [', _best(valuation, shown, json_text, ", "), "]"]
    if mixtures := _mixtures(valuation, shown, json_text, ", "):
        parts += [', "probabilities": {', mixtures, "}"]
    if q:
        choices, start = actions_of(model, shown)
        numbers = _json_numbers(valuation, valuation.q, choices)
        entries = concatenated(_names(model, choices).map(json_text), ": {", *numbers, "}")
        parts += [', "q": {', entries.joined(start, ", "), "}"]
    return Records(concatenated(*parts, "}").tolist())


def state_sheet(
    valuation: Valuation,
    state: int | None = None,
    q: bool = False,
    stage: int = 0,
    others: Others = MappingProxyType({}),
) -> Tabulation:
    """The CSV form. It begins with the state, `value` and `action`, so that it is an answer file too."""
    model, shown = valuation.model, shown_states(valuation, state)
    values, exact = number_cells(valuation.value.take(shown), valuation.is_exact)
    optional = {"value": values, "action": _names(model, valuation.choice[shown]), "exact": exact}
    if valuation.bias is not None:
        optional["bias"], optional["bias_exact"] = number_cells(valuation.bias.take(shown), valuation.is_exact)
    optional |= {f"total({name})": number_cells(x.value.take(shown), x.is_exact)[0] for name, x in others.items()}
    optional["optimal_actions"] = _best(valuation, shown, str, " | ")
    optional["probabilities"] = _mixtures(valuation, shown, str, " | ")
    optional["stage"] = Cells.coded(np.full(len(shown), stage), int) if stage else None
    columns = {name: cells for name, cells in optional.items() if cells} | (_q_columns(valuation, shown) if q else {})
    names = [variable.name for variable in model.states.variables]
    if columns.keys() & map(str.casefold, names):  # a variable called `value` cannot have a column of its own
        return ["state", *columns], Columns([labels(model.states, shown), *columns.values()])
    variables = _variable_cells(model.states, shown, lambda value: value if type(value) is int else spell(value), "()")
    return [*names, *columns], Columns([*variables, *columns.values()])


def actions_of(model: Model, states: Ints) -> tuple[Ints, Ints]:
    """The choices of these states that are actions, and the offsets of the states among them."""
    choices, start = members(model.process.choice_start, states)
    kept = model.action[choices] != NO_ACTION
    return choices[kept], offsets(kept)[start]


def opening(states: States, shown: Ints) -> list[str | Cells]:
    """How the JSON record of each state begins: `{"state": {"row": 2, "col": 3}, `."""
    variables = zip(states.variables, _variable_cells(states, shown, _json_value, "[]"), strict=True)
    assignments = [concatenated(f"{json_text(variable.name)}: ", cells) for variable, cells in variables]
    return ['{"state": {', *separated(", ", assignments), "}, "]


def state_object(states: States, index: int) -> dict[str, object]:
    return {name: json.loads(_json_value(value)) for name, value in states.assignment(index).items()}


def labels(states: States, shown: Ints) -> Cells:
    """`States.label` for each."""
    variables = _variable_cells(states, shown, spell, "()")
    return variables[0] if len(variables) == 1 else _tuples(variables, "()")


def number_cells(column: Column, is_exact: bool) -> tuple[Cells, Cells | None]:
    """Each entry as a decimal, and exactly."""
    if not is_exact:
        floats = Cells((column.floats + 0.0).tolist())  # never -0.0
        return floats.map(_nearest_written) if np.isnan(column.floats).any() else floats, None
    numbers = column.exact.tolist()
    values = [float(column.floats[k]) if is_formula(number) else number for k, number in enumerate(numbers)]
    return Cells(values).map(_nearest_written), Cells(numbers).map(exact_text)


def exact_key(key: str) -> str:
    """Where the fraction goes, beside the decimal under `key`."""
    return "exact" if key == "value" else f"{key}_exact"


def _variable_cells(states: States, shown: Ints, write: Callable[[Label], object], brackets: str) -> list[Cells]:
    """A column for each variable."""
    pairs = zip(states.slots, states.codes, strict=True)
    slots = (Cells.coded(codes[shown], slot.domain.__getitem__).map(write) for slot, codes in pairs)
    return [
        next(slots) if variable.length is None else _tuples([next(slots).map(str) for _ in variable.slots], brackets)
        for variable in states.variables
    ]


def _tuples(columns: list[Cells], brackets: str) -> Cells:
    return concatenated(brackets[0], *separated(", ", columns), brackets[1])


def _json_value(value: Label) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_json_value, value))}]"
    return str(value) if type(value) is int else json_text(to_float(value) if type(value) is Rational else value)


def _nearest_written(number: Rational) -> float | Decimal:
    """A float, unless that would overflow, vanish, or be off by enough to fail as an answer."""
    if isinstance(number, float):
        return None if isnan(number) else number
    nearest = to_float(number)
    return nearest if 1e-300 < abs(nearest) < 1e9 or number == 0 else full_decimal(number)


def _json_numbers(valuation: Valuation, column: Column, index: Ints, key: str = "value") -> list[str | Cells]:
    values, exact = number_cells(column.take(index), valuation.is_exact)
    is_ordinary = exact is None and np.isfinite(column.floats[index]).all()
    texts = values.map(repr if is_ordinary else json_text)
    return [f'"{key}": ', texts, f', "{exact_key(key)}": ', exact.map(json_text) if exact else "null"]


def _names(model: Model, choices: Ints) -> Cells:
    codes = np.where(choices == NO_ACTION, NO_ACTION, model.action[choices])
    return Cells.coded(codes, lambda code: None if code == NO_ACTION else model.action_names[code])


def _best(valuation: Valuation, shown: Ints, write: Callable[[object], str], separator: str) -> Cells:
    choices, start = members(valuation.model.process.choice_start, shown)
    kept = valuation.optimal[choices]
    return _names(valuation.model, choices[kept]).map(write).joined(offsets(kept)[start], separator)


def _mixtures(valuation: Valuation, shown: Ints, write: Callable[[object], str], separator: str) -> Cells | None:
    """Each action played, with its probability. None for a policy that never mixes, unless there are constraints."""
    model, rule = valuation.model, valuation.rule
    if rule is None or (rule.is_pure and not model.constraints):
        return None
    items, start = members(rule.start, shown)
    kept = model.action[rule.choice[items]] != NO_ACTION
    names, weights = _names(model, rule.choice[items[kept]]), Cells.coded(rule.weight.floats[items[kept]], repr)
    return concatenated(names.map(write), ": ", weights).joined(offsets(kept)[start], separator)


def _q_columns(valuation: Valuation, shown: Ints) -> dict[str, Cells]:
    choices, start = actions_of(valuation.model, shown)
    names = _names(valuation.model, choices)
    table = np.full((len(names.items), len(shown)), None)
    table[names.codes, owners(start)] = number_cells(valuation.q.take(choices), valuation.is_exact)[0].items
    return {f"q({name})": Cells(column) for name, column in zip(names.items, table.tolist(), strict=True)}
