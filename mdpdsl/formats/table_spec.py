"""A model as a spec in the table style."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from mdpdsl.core.arrays import owners
from mdpdsl.core.diagnostics import printable
from mdpdsl.core.model import NO_ACTION, VALUE, Model
from mdpdsl.core.states import Label
from mdpdsl.formats.exporting import (
    INTEGER,
    ROUNDED,
    OutcomeListing,
    cannot_hold,
    final_values,
    numeral,
    numerals,
    refuse_stages,
    start_weights,
)
from mdpdsl.formats.registry import LANGUAGE
from mdpdsl.language.lexer import CLAUSES, RESERVED, STATEMENTS

_TARGET = "a table-style spec"
_KEYWORDS = {*STATEMENTS, *CLAUSES, *RESERVED, "stage", "inf", "rest"}
_WIDEST_ALIGNED = 40


def write(model: Model) -> dict[str, str]:
    return {".mdp": spec_text(model)}


def spec_text(model: Model) -> str:
    refuse_stages(model, _TARGET, LANGUAGE.features)
    model = model.at(0)  # which differs only at horizon 0
    listing = OutcomeListing(model, _TARGET)
    variable = model.states.variables[0].name if len(model.states.variables) == 1 else "state"
    among_numbers = any(isinstance(state, int) for state in listing.states)  # where a bare word counts as a typo
    states = [str(s) if isinstance(s, int) else _word(str(s), variable, among_numbers) for s in listing.states]
    rows = listing.rows()
    actions = [name if INTEGER.fullmatch(name) else _word(name, variable) for name in model.action_names]
    terminals = defaultdict(list)
    for state, action, _, _, value in rows:
        if action == NO_ACTION:
            terminals[value].append(states[state])
    unpaid = {name: each for name, each in model.quantities.items() if not each.reward.signs.any()}
    lines = [
        *[f"# {ROUNDED}"] * bool(model.approximation),
        *_criterion(model),
        _declaration(variable, listing.states, states),
        *_start(model, states),
        *(f"terminal {', '.join(names)}" + f" value {value}" * (value != "0") for value, names in terminals.items()),
        *_final(model, variable, states),
        *(f"{_keyword(each.minimize)} {name}: 0" for name, each in unpaid.items()),  # so that it exists
        *(f"subject to {each.quantity} {each.relation} {numeral(each.bound)}" for each in model.constraints),
    ]
    word, paid = _keyword(model.minimize), _quantity_clauses(model, listing)
    table = [
        (f"{states[s]},", actions[a], f"-> {states[to]}", f" prob {p}" * (p != "1"), f" {word} {r}" * (r != "0"), more)
        for (s, a, to, p, r), more in zip(rows, paid, strict=False)
        if a != NO_ACTION
    ]
    return "\n".join([*lines, *["transitions:"] * bool(table), *_aligned(table), ""])


def _keyword(minimize: bool) -> str:
    return "cost" if minimize else "reward"


def _quantity_clauses(model: Model, listing: OutcomeListing) -> list[str]:
    """Those of each row. Every outcome of an action pays their mean."""
    found = [[""] * len(listing.outcomes.successor)]
    for name, quantity in model.quantities.items():
        if name == VALUE or not name.isidentifier():
            raise cannot_hold(_TARGET, f"{name!r} as a named quantity")
        amounts = numerals(model, model.of(name).signed(quantity.reward).take(owners(listing.outcomes.start)))
        found.append([f" {_keyword(quantity.minimize)} {name}: {amount}" * (amount != "0") for amount in amounts])
    return list(map("".join, zip(*found, strict=True)))


def _word(text: str, variable: str, quoted: bool = False) -> str:
    """A state or an action, in quotes unless it is safe without."""
    if not quoted and text.isascii() and text.isidentifier() and text not in _KEYWORDS and text != variable:
        return text
    if printable(text) != text or "\n" in text or ('"' in text and "'" in text):
        raise cannot_hold(_TARGET, f"the name {text!r}")
    return f"'{text}'" if '"' in text else f'"{text}"'


def _criterion(model: Model) -> Iterator[str]:
    yield "average" if model.criterion.average else f"discount {numeral(model.discount)}"
    if model.horizon is not None:
        yield f"horizon {model.horizon}"
    if model.minimize:
        yield "minimize"
    if model.criterion.proper:
        yield "proper"


def _declaration(variable: str, values: list[Label], words: list[str]) -> str:
    first = values[0]
    if isinstance(first, int) and values == list(range(first, first + len(values))):
        domain = f"{first}..{values[-1]}"
        return f"states {domain}" if variable == "state" else f"state {variable} in {domain}"
    return f"states {', '.join(words)}" if variable == "state" else f"state {variable} in {{{', '.join(words)}}}"


def _start(model: Model, states: list[str]) -> Iterator[str]:
    weights = start_weights(model)
    if len(weights) == 1:
        yield f"start {states[min(weights)]}"
    elif weights:
        yield f"start ~ {{{', '.join(f'{states[state]}: {weight}' for state, weight in weights.items())}}}"


def _final(model: Model, variable: str, states: list[str]) -> Iterator[str]:
    if model.horizon is not None and final_values(model).signs[~model.terminal].any():
        values = [*numerals(model, model.signed(final_values(model))), "0"]
        yield f"final {{{', '.join(map('{}: {}'.format, states, values))}}}[{variable}]"


def _aligned(table: Sequence[tuple[str, ...]]) -> Iterator[str]:
    widths = [min(max(map(len, column)), _WIDEST_ALIGNED) for column in zip(*table, strict=True)]
    template = "    " + " ".join(f"{{:{width}}}" for width in widths if width)
    return (
        template.format(*(cell for cell, width in zip(row, widths, strict=True) if width)).rstrip() for row in table
    )
