"""A model as a table with a row for each outcome."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mdpdsl.compiler.criterion import overridden
from mdpdsl.core.arrays import Bools, Ints, offsets
from mdpdsl.core.columns import Pooled, exact_column
from mdpdsl.core.diagnostics import Diagnostic, Source, SpecError, did_you_mean
from mdpdsl.core.model import NO_ACTION, Model, Overrides, Start
from mdpdsl.core.numbers import ONE, ZERO, Rational
from mdpdsl.core.process import END
from mdpdsl.core.states import States, Value, Variable, spell
from mdpdsl.formats.building import FLOAT_TOLERANCE, Distributions, Frame, build, start_distribution
from mdpdsl.formats.exporting import INTEGER, Listing, cannot_hold, start_weights
from mdpdsl.formats.misspellings import misspellings
from mdpdsl.formats.sheet import Cell, Sheet, read_sheet, survives, write_csv

_REQUIRED = ("state", "action", "next_state", "probability")
_NUMERIC = ("probability", "reward", "cost", "start")
_AS_MEANT = "sic"  # an optional column: any text in it vouches for the spelling of that state's rows
_SUMMARY = re.compile(r"(?i)((grand |sub-?)?totals?|sum|average|mean|count)\W*")


def parse(source: Source, overrides: Overrides, terminal: Iterable[object] | int = ()) -> Model:
    terminals: list[Any] = [terminal] if isinstance(terminal, str | int) else list(terminal)
    sheet = read_sheet(source, [*_REQUIRED, *_NUMERIC[1:], _AS_MEANT], _REQUIRED, _NUMERIC)
    amounts = _amounts(sheet)
    if not len(sheet):
        raise SpecError(Diagnostic("there are no rows below the header", sheet.header))
    rows = _Rows.read(sheet, [spell(name).strip() for name in terminals])
    order, start = rows.by_choice()
    first = order[start[:-1]]
    frame = Frame(
        source.name,
        rows.states,
        rows.action_names,
        offsets(np.bincount(rows.state[first])),
        rows.action[first],
        overridden(None, overrides),
        amounts == "cost",
        rows.start(),
    )
    probability = rows.numbers("probability", ONE).take(order)
    reward = rows.numbers(amounts, ZERO).take(order)
    checks = Distributions(start, probability, frame.describe, FLOAT_TOLERANCE)
    checks = replace(checks, span=lambda entry: sheet.span(order[entry], "probability"))
    model = build(frame, checks, rows.successor[order], reward, per_outcome=True)
    rows.check_spelling(model, first)
    return model


@dataclass(frozen=True, eq=False)
class _Rows:
    """The sheet's rows, and after them one for each state that only `--terminal` gives."""

    sheet: Sheet
    states: States
    action_names: list[str]
    state: Ints
    action: Ints
    successor: Ints

    @classmethod
    def read(cls, sheet: Sheet, terminals: list[str]) -> "_Rows":
        names, state = _distinct(sheet.columns["state"])
        action_names, action = _distinct(sheet.columns["action"], blank=NO_ACTION)
        targets, target = _distinct(sheet.columns["next_state"], blank=END)
        if "" in names:
            raise Cell(sheet, sheet.columns["state"].index(""), "state").error("this row has no state")
        listed = Variable("state", list(map(_value, names)))
        reached = Variable("state", list(map(_value, targets)))
        for name in terminals:
            if listed.position(name) is None and reached.position(name) is None:
                hint = did_you_mean(name, targets)
                raise SpecError(Diagnostic(f"--terminal {name} names no state of {sheet.source.name}", help=hint))
        found = (reached.position(name) for name in terminals if listed.position(name) is None)
        added = [reached.domain[position] for position in dict.fromkeys(found) if position is not None]
        states = States.named(_domain([*listed.domain, *added]))
        successor = np.array([*(_successor(sheet, states, name) for name in targets), END])[target]
        rows = cls(
            sheet,
            states,
            action_names,
            np.append(state, np.arange(len(names), len(states))),
            np.append(action, np.full(len(added), NO_ACTION)),
            np.append(successor, np.full(len(added), END)),
        )
        rows._check_terminals([states.index(name) for name in terminals])
        rows._check_unreached()
        return rows

    def by_choice(self) -> tuple[Ints, Ints]:
        """The rows by state, then by when their action first appears there; and where each choice starts."""
        pairs = self.state * (len(self.action_names) + 1) + self.action
        _, first, choice = np.unique(pairs, return_index=True, return_inverse=True)
        order = np.lexsort((first[choice], self.state))
        return order, np.append(np.flatnonzero(np.diff(choice[order], prepend=-1)), len(order))

    def numbers(self, column: str, default: Rational) -> Pooled:
        texts, codes = _distinct(self.sheet.columns[column], blank=-1)
        values, first = np.unique(codes, return_index=True)
        pool = [_finite(Cell(self.sheet, row, column)) for row in first[values >= 0].tolist()]
        codes = np.append(codes, np.full(len(self.state) - len(codes), -1))
        return Pooled(np.where(codes < 0, len(texts), codes), exact_column([*pool, default]))

    def start(self) -> Start | None:
        """The optional column `start` gives a state's chance of being the first, on any of its rows."""
        weights: dict[int, Rational] = {}
        for row, text in enumerate(self.sheet.columns.get("start", ())):
            cell = Cell(self.sheet, row, "start")
            if text and weights.setdefault(int(self.state[row]), _finite(cell)) != _finite(cell):
                raise cell.error("an earlier row gives this state another chance of being the start")
        if not weights:
            return None
        return start_distribution(list(weights), list(weights.values()), FLOAT_TOLERANCE, self.sheet.header)

    def check_spelling(self, model: Model, row_of_choice: Ints) -> None:
        vouched = {self.state[row] for row, text in enumerate(self.sheet.columns.get(_AS_MEANT, ())) if text}
        for slip in misspellings(model, self.states.variables[0].domain):
            if self.state[row := row_of_choice[slip.choice]] not in vouched:
                hint = f"did you mean {slip.meant}? If not, put yes on this row in a column named {_AS_MEANT}"
                raise Cell(self.sheet, row, slip.kind).error(slip.evidence, hint)

    def _check_terminals(self, named: list[int]) -> None:
        ends = self.action == NO_ACTION
        self._refuse(ends & (self.successor != END), "action", "this row has a next_state, but no action")
        self._refuse(~ends & (self.successor == END), "next_state", "this row has an action, but no next_state")
        for row in np.flatnonzero(ends[: len(self.sheet)]).tolist():
            if (cell := Cell(self.sheet, row, "probability")).text and cell.number() != ONE:
                hint = "a terminal state's row has only its name and value; delete a row of totals"
                raise cell.error(f"{self.sheet.columns['state'][row]} has no action, but has a probability", hint)
        is_terminal = np.isin(self.state, [*self.state[ends], *named])
        self._refuse(is_terminal & ~ends, "action", "state {} is terminal, so it cannot have an action")
        repeated = ends.copy()
        repeated[np.unique(self.state, return_index=True)[1]] = False
        self._refuse(repeated, "state", "terminal state {} already has a row")

    def _check_unreached(self) -> None:
        """A terminal state that nothing leads to may be a note, or a row of totals."""
        for row in np.flatnonzero((self.action == NO_ACTION) & ~np.isin(self.state, self.successor)).tolist():
            cell = Cell(self.sheet, row, "state")
            if _SUMMARY.fullmatch(cell.text):
                raise cell.error(f"{cell.text} looks like a row of totals, not a state", "delete the row")
            if not self.sheet.columns[_amounts(self.sheet)][row]:
                hint = "if it is a note, delete the row; if it is a terminal state, give its value"
                raise cell.error(f"{cell.text} has no action and no value, and no row leads to it", hint)

    def _refuse(self, bad: Bools, column: str, message: str) -> None:
        if bad.any():
            row = int(bad.argmax())
            raise Cell(self.sheet, row, column).error(message.format(self.states.label(self.state[row])))


def _amounts(sheet: Sheet) -> str:
    if ("reward" in sheet.columns) == ("cost" in sheet.columns):
        raise SpecError(Diagnostic("there must be a column reward or a column cost, and not both", sheet.header))
    return "cost" if "cost" in sheet.columns else "reward"


def _distinct(texts: list[str], blank: int | None = None) -> tuple[list[str], Ints]:
    """The texts in order of first appearance, and the position of each among them."""
    names = [text for text in dict.fromkeys(texts) if text or blank is None]
    positions = {"": blank} | {name: position for position, name in enumerate(names)}
    return names, np.fromiter(map(positions.__getitem__, texts), np.int64, len(texts))


def _value(name: str) -> Value:
    return int(name) if INTEGER.fullmatch(name) else name


def _domain(values: list[Value]) -> Sequence[Value]:
    run = range(values[0], values[0] + len(values)) if isinstance(values[0], int) else range(0)
    return run if values == list(run) else tuple(values)


def _successor(sheet: Sheet, states: States, name: str) -> int:
    position = states.variables[0].position(_value(name))
    if position is None:
        hint = did_you_mean(name, sheet.columns["state"])
        terminal = f"if it is terminal, give it a row with no action, or pass --terminal {name}"
        cell = Cell(sheet, sheet.columns["next_state"].index(name), "next_state")
        raise cell.error(f"state {name} has no rows", f"{hint} Or, {terminal}" if hint else terminal)
    return position


def _finite(cell: Cell) -> Rational:
    number = cell.number()
    if isinstance(number, float):
        raise cell.error(f"the {cell.column} must be finite", "leave out the rows of an action that is unavailable")
    return number


def write(model: Model) -> dict[str, str]:
    if model.horizon is not None or model.criterion.average:
        what, flag = ("the average criterion", "") if model.criterion.average else ("a horizon", "--horizon inf ")
        raise cannot_hold("a CSV model", what, f"write an .npz file, or keep the rows alone with {flag}--discount")
    listing = Listing(model, "a CSV model")
    states, actions = list(map(str, listing.states)), model.action_names
    for name in [*states, *actions]:
        if not survives(name):
            raise cannot_hold("a CSV model", f"the name {name!r}")
    vouched = {int(model.process.state_of[slip.choice]): "yes" for slip in misspellings(model, states)}
    notes = {name: cells for name, cells in (("start", start_weights(model)), (_AS_MEANT, vouched)) if cells}
    header = [*_REQUIRED, "cost" if model.minimize else "reward", *notes]
    rows = (
        ((states[s], None, None, None, r) if a == NO_ACTION else (states[s], actions[a], states[to], p, r))
        + tuple([cells.pop(s, None) for cells in notes.values()])
        for s, a, to, p, r in listing.rows()
    )
    return {".csv": write_csv(header, rows)}
