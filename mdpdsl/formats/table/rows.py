"""The rows of a table, with names turned into positions, and checked against each other."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mdpdsl.core.arrays import Bools, Ints
from mdpdsl.core.columns import Pooled, exact_column
from mdpdsl.core.diagnostics import Diagnostic, SpecError, did_you_mean
from mdpdsl.core.model import NO_ACTION, Start
from mdpdsl.core.numbers import ONE, Rational
from mdpdsl.core.process import END
from mdpdsl.core.spelling import Spellings, plain
from mdpdsl.core.states import Label, States, Variable
from mdpdsl.formats.building import FLOAT_TOLERANCE, start_distribution
from mdpdsl.formats.exporting import INTEGER
from mdpdsl.formats.misspellings import NameUse, is_summary
from mdpdsl.formats.sheet import Cell, Sheet
from mdpdsl.formats.table.headings import AS_MEANT, TRUTH

ADDED = -1  # in place of a row of the sheet, for a terminal state that has none
ONLY_ACTION = "step"  # of a plain chain
_BLANK = -1


@dataclass(frozen=True, eq=False)
class OutcomeRows:
    """Each array has an item for each outcome or terminal state."""

    sheet: Sheet
    states: States
    action_names: list[str]
    row: Ints  # of the sheet, or ADDED
    state: Ints
    action: Ints  # NO_ACTION for a terminal state
    successor: Ints  # or END

    @classmethod
    def read(cls, sheet: Sheet, terminals: list[str]) -> "OutcomeRows":
        """The rows of the `terminals` that have an action are left out."""
        names, state = _distinct(sheet.columns["state"])
        targets, target = _distinct(sheet.columns["next_state"])
        done = _done(sheet)
        if "action" in sheet.columns:
            action_names, action = _distinct(sheet.columns["action"])
        else:
            action_names, action = [ONLY_ACTION], np.where(target == _BLANK, NO_ACTION, 0)
        row = np.arange(len(sheet))
        _check_blanks(sheet, state == _BLANK, action == NO_ACTION, target == _BLANK, done)

        listed = Variable("state", list(map(_value, names)))
        index = {plain(name): k for k, name in enumerate(names)}
        found = {name: index[key] if (key := plain(name)) in index else listed.position(key) for name in targets}
        rowless = [name for name in targets if found[name] is None]
        named = {_terminal(sheet, name, [*names, *rowless]) for name in terminals}
        ending = named | (set(rowless) - {targets[k] for k in np.unique(target[~done & (target != _BLANK)]).tolist()})
        for name in rowless:
            if name not in ending:
                raise _no_rows(sheet, name, int((target == targets.index(name)).argmax()))
        found |= {name: len(names) + k for k, name in enumerate(rowless)}
        successor = np.array([*(found[name] for name in targets), END])[target]

        kept = (action == NO_ACTION) | ~np.array([name in named for name in names])[state]
        states = States.named(_domain(list(map(_value, [*names, *rowless]))))
        rows = cls(sheet, states, action_names, row, state, action, successor)
        rows._check_unreached()
        rows = rows.take(np.flatnonzero(kept))
        rows = rows.with_terminals(np.setdiff1d(np.arange(len(states)), rows.state))
        stops = np.append(done, False)[rows.row] & ~np.isin(rows.successor, rows.state[rows.action == NO_ACTION])
        return replace(rows, successor=np.where(stops, END, rows.successor))

    def take(self, index: Ints) -> "OutcomeRows":
        arrays = self.row, self.state, self.action, self.successor
        return OutcomeRows(self.sheet, self.states, self.action_names, *(array[index] for array in arrays))

    def with_terminals(self, states: Ints) -> "OutcomeRows":
        """With a row for each of these, which is worth 0."""
        pairs = (self.row, ADDED), (self.state, states), (self.action, NO_ACTION), (self.successor, END)
        arrays = (np.append(array, np.broadcast_to(added, len(states))) for array, added in pairs)
        return OutcomeRows(self.sheet, self.states, self.action_names, *arrays)

    def cell(self, index: int, column: str) -> Cell:
        return Cell(self.sheet, int(self.row[index]), column if column in self.sheet.columns else "state")

    def numbers(self, column: str, default: Rational) -> Pooled:
        texts, codes = _coded(self.sheet.columns.get(column, [""] * len(self.sheet)))
        values, first = np.unique(codes, return_index=True)
        hint = "leave out the rows of an action that is unavailable"
        pool = [Cell(self.sheet, row, column).finite(hint) for row in first[values != _BLANK].tolist()]
        codes = np.append(codes, _BLANK)[self.row]
        return Pooled(np.where(codes == _BLANK, len(texts), codes), exact_column([*pool, default]))

    def start(self, normalize: bool) -> Start | None:
        """The column `start` gives a state's chance of being the first, on any of its rows."""
        weights: dict[int, Rational] = {}
        state = _distinct(self.sheet.columns["state"])[1] if "start" in self.sheet.columns else self.state
        for row, text in enumerate(self.sheet.columns.get("start", ())):
            cell = Cell(self.sheet, row, "start")
            if text and weights.setdefault(int(state[row]), cell.finite()) != cell.finite():
                raise cell.error("an earlier row gives this state another chance of being the start")
        if not weights:
            return None
        return start_distribution(list(weights), list(weights.values()), FLOAT_TOLERANCE, self.sheet.header, normalize)

    def check_spelling(self, start: Start | None, rescaled: bool) -> None:
        """Any text in the column `sic` vouches for the spelling of that state's rows."""
        marked = [row for row, text in enumerate(self.sheet.columns.get(AS_MEANT, ())) if text]
        vouched = set(self.state[np.isin(self.row, marked)].tolist())
        reached = np.isin(np.arange(len(self.states)), np.append(self.successor, start.states if start else END))
        names = list(map(str, self.states.variables[0].domain))
        for slip in NameUse(names, self.action_names, self.state, self.action, reached, rescaled).misspellings():
            if self.state[slip.row] not in vouched and self.row[slip.row] != ADDED:
                hint = f"did you mean {slip.meant}? If not, put yes on this row in a column named {AS_MEANT}"
                raise self.cell(slip.row, slip.column).error(slip.evidence, hint)

    def check_terminals(self, group: Ints) -> None:
        """A terminal state has one row. `group` is each row's state, or its state and stage."""
        ends = self.action == NO_ACTION
        self.refuse(np.isin(group, group[ends]) & ~ends, "action", "state {} is terminal, so it cannot have an action")
        repeated = ends.copy()
        repeated[np.unique(group, return_index=True)[1]] = False
        self.refuse(repeated, "state", "terminal state {} already has a row")

    def refuse(self, bad: Bools, column: str, message: str) -> None:
        if bad.any():
            index = int(bad.argmax())
            raise self.cell(index, column).error(message.format(self.states.label(self.state[index])))

    def _check_unreached(self) -> None:
        """A terminal state that nothing leads to may be a note, or a row of totals."""
        values = self.sheet.columns.get("reward") or self.sheet.columns.get("cost")
        for row in np.flatnonzero((self.action == NO_ACTION) & ~np.isin(self.state, self.successor)).tolist():
            cell = self.cell(row, "state")
            if is_summary(cell.text):
                raise cell.error(f"{cell.text} looks like a row of totals, not a state", "delete the row")
            if not (values and values[row]):
                hint = "if it is a note, delete the row; if it is a terminal state, give its value"
                raise cell.error(f"{cell.text} has no action and no value, and no row leads to it", hint)


def as_name(text: str) -> str:
    """A name with plain digits and punctuation in place of full-width ones, if that makes it ASCII."""
    narrow = plain(text)
    return narrow if narrow.isascii() and narrow == unicodedata.normalize("NFKC", text) else text


def _coded(texts: list[str]) -> tuple[list[str], Ints]:
    """The texts that are not blank, in order of first appearance, and the position of each cell among them."""
    distinct = list(filter(None, dict.fromkeys(texts)))
    positions = {"": _BLANK} | {text: position for position, text in enumerate(distinct)}
    return distinct, np.fromiter(map(positions.__getitem__, texts), np.int64, len(texts))


def _distinct(cells: list[str]) -> tuple[list[str], Ints]:
    """As `_coded`, where names that differ only in full-width digits or punctuation are one."""
    texts, codes = _coded(cells)
    _, twin = _coded(list(map(plain, texts)))
    first = np.unique(twin, return_index=True)[1]
    return [as_name(texts[k]) for k in first.tolist()], np.append(twin, _BLANK)[codes]


def _value(name: str) -> Label:
    return int(name) if INTEGER.fullmatch(name) else name


def _domain(values: list[Label]) -> Sequence[Label]:
    run = range(values[0], values[0] + len(values)) if isinstance(values[0], int) else range(0)
    return run if values == list(run) else tuple(values)


def _done(sheet: Sheet) -> Bools:
    """Whether each row's outcome ends the episode."""
    texts, codes = _coded(sheet.columns.get("done", [""] * len(sheet)))
    for text in texts:
        if plain(text).casefold() not in TRUTH:
            cell, title = Cell(sheet, sheet.columns["done"].index(text), "done"), sheet.titles[sheet.positions["done"]]
            hint = f"if the column does not say whether the episode ends, pass --columns ignore={title}"
            raise cell.error(f"{title} must be true or false, not {text}", hint)
    return np.array([*(TRUTH[plain(text).casefold()] for text in texts), False])[codes]


def _check_blanks(sheet: Sheet, no_state: Bools, no_action: Bools, no_target: Bools, done: Bools) -> None:
    for bad, column, message in [
        (no_state, "state", "this row has no state"),
        (no_action & ~no_target, "action", "this row has a next_state, but no action"),
        (~no_action & no_target & ~done, "next_state", "this row has an action, but no next_state"),
    ]:
        if bad.any():
            raise Cell(sheet, int(bad.argmax()), column).error(message)
    for column in sheet.columns.keys() & {"probability", "count"}:
        for row in np.flatnonzero(no_action).tolist():
            if (cell := Cell(sheet, row, column)).text and cell.number() != ONE:
                hint = "a terminal state's row has only its name and value; delete a row of totals"
                raise cell.error(f"{sheet.columns['state'][row]} has no action, but has a {column}", hint)


def _terminal(sheet: Sheet, name: str, known: list[str]) -> str:
    twins = [name] if name in known else Spellings(known).matches(name)
    if len(twins) != 1:
        hint = f"did you mean {' or '.join(twins)}?" if twins else did_you_mean(name, known)
        raise SpecError(Diagnostic(f"--terminal {name} names no state of {sheet.source.name}", help=hint))
    return twins[0]


def _no_rows(sheet: Sheet, name: str, row: int) -> SpecError:
    twins = Spellings(sheet.columns["state"]).matches(name)
    hint = f"did you mean {twins[0]}?" if twins else did_you_mean(name, sheet.columns["state"])
    terminal = f"if it is terminal, give it a row with no action, or pass --terminal {name}"
    return Cell(sheet, row, "next_state").error(
        f"state {name} has no rows", f"{hint} Or, {terminal}" if hint else terminal
    )
