"""What each column of an answer holds, by its title or else by its cells. Only a note is set aside."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from mdpdsl.core.diagnostics import Diagnostic, Source, Span, SpecError
from mdpdsl.core.model import Model
from mdpdsl.core.states import spell
from mdpdsl.formats.notes import is_note, set_aside, unknown_column
from mdpdsl.formats.sheet import is_numeral, title_key
from mdpdsl.questions.answers.entries import (
    BLANKS,
    Entries,
    Part,
    Responses,
    action_cells,
    numerals,
    part_named,
    with_exact,
)
from mdpdsl.questions.matching import ABSENT
from mdpdsl.questions.naming import ActionNames, locate_states

_STATE = ("state", "states", "s")
_OURS = ("stage", "exact", "biasexact", "probabilities")  # as `solve` writes them
_DERIVED = ("optimalactions", "decimal")  # `solve` writes these too, and they repeat what other columns say
_Q_OF = re.compile(r"(?i)q\^?\*?(?:_?\d+)?\s*(?:\((?:s\s*,)?(.+)\)|[_ ](.+))")
NO_ENTRY = re.compile(r"(?i)wall|exit|goal|end|terminal|none|x+|t|[^\w↑↓←→]+")  # a wall, or a terminal state
_BOTH = re.compile(r"(?:.*[=≈] *)?([-\d.,/e]*\d)(?:[,; ]* \((.+)\)|(?:[,; ]+|(?![ -~]))(\D.*))")
_SAMPLE = 50  # cells, by which a column is recognised


@dataclass(frozen=True)
class TitledColumns:
    """The cells of a table, or the values of a list of records."""

    source: Source
    titles: Sequence[str]
    cells: Sequence[Sequence[object]]  # for each title
    lines: Sequence[int] = ()  # of each row, in a table
    span: Callable[[int | None, int], Span | None] = lambda row, position: None  # no row means the title

    def entries(self, model: Model) -> Entries:
        return _ColumnReader(self, model).entries()


def is_known_title(model: Model, title: str) -> bool:
    names = [name for variable in model.states.variables for name in (variable.name, *variable.slots)]
    return title_key(title) in (*_STATE, *_OURS, *map(title_key, names)) or bool(
        part_named(title) or _Q_OF.match(title)
    )


def kind_of(cells: Sequence[object], names: ActionNames) -> Part | None:
    """Values if most cells are numbers, or else actions if most are those."""
    texts = [text for cell in cells[:_SAMPLE] if cell is not None and (text := spell(cell)) not in BLANKS]
    texts = [text for text in texts if names.meanings(text) or not NO_ENTRY.fullmatch(text)]
    if 2 * sum(is_numeral(text) or text.lstrip("-") == "inf" for text in texts) > len(texts):
        return Part.VALUES
    return Part.ACTIONS if 2 * sum(all(map(names.meanings, names.several(x))) for x in texts) > len(texts) else None


def value_and_action(text: str, names: ActionNames) -> tuple[str, str] | None:
    """Of a cell with both, such as `3.5, fast`, `3.5 (fast)` or `0.81 →`."""
    both = _BOTH.fullmatch(text)
    if both and is_numeral(both[1]) and kind_of([action := both[2] or both[3]], names) == Part.ACTIONS:
        return both[1], action
    return None


class _ColumnReader:
    """Columns are taken out of `unread` as their meanings are found."""

    def __init__(self, table: TitledColumns, model: Model) -> None:
        self.table, self.model, self.names = table, model, ActionNames(model)
        self.unread = {k: title for k, title in enumerate(table.titles) if title or any(table.cells[k])}
        self.notes: list[str] = []
        for title in ["quantities", *(f"total({name})" for name in model.quantities)] * bool(model.quantities):
            self._take(title)  # `solve` lists them beside the values, and no exercise asks for them

    def entries(self) -> Entries:
        table, state_columns = self.table, self._state_columns()
        ours = {key: table.cells[k] for key in _OURS if (k := self._take(key)) is not None}
        parts, q_columns = self._parts()
        numeric = [*(k for part, k in parts.items() if part != Part.ACTIONS), *q_columns]
        cells = dict(zip(numeric, numerals(table.source, [table.cells[k] for k in numeric], table.lines), strict=True))
        for part, key in (Part.VALUES, "exact"), (Part.BIAS, "biasexact"):
            if part in parts and key in ours:
                cells[parts[part]] = list(map(with_exact, cells[parts[part]], ours[key]))
        keys = [table.cells[k] for k in state_columns]
        states = keys[0] if len(keys) == 1 else list(zip(*keys, strict=True))

        def responses(part: Part, k: int, actions: Sequence[str] | None = None) -> Responses:
            return Responses(part, states, cells[k], actions, ours.get("stage"), partial(_span, table, k))

        columns = [responses(Part.Q, k, [action] * len(states)) for k, action in q_columns.items()]
        if Part.Q in parts:  # a row for each state and action
            if Part.ACTIONS not in parts:
                raise SpecError(Diagnostic("a column q needs a column action", table.span(None, parts[Part.Q])))
            actions = list(map(spell, table.cells[parts.pop(Part.ACTIONS)]))
            columns.append(responses(Part.Q, parts.pop(Part.Q), actions))
        if (k := parts.get(Part.ACTIONS)) is not None:
            cells[k] = action_cells(table.cells[k], self.model.action_names)
            mixtures = map(_mixture, ours.get("probabilities") or [None] * len(states))
            cells[k] = [mixture if cell is None else cell for cell, mixture in zip(cells[k], mixtures, strict=True)]
        return Entries(table.source.name, columns + [responses(part, k) for part, k in parts.items()], self.notes)

    def _take(self, name: str) -> int | None:
        """A title that is spelt just so comes first, so that `X` and `x` can both be variables."""
        found = [k for k, title in self.unread.items() if title == name]
        found = found or [k for k, title in self.unread.items() if title_key(title) == title_key(name)]
        if found:
            del self.unread[found[0]]
        return next(iter(found), None)

    def _state_columns(self) -> list[int]:
        """A column for each variable or each element, or one for the whole state."""
        variables, keys = self.model.states.variables, set(map(title_key, self.unread.values()))
        layouts = [[each.name for each in variables], [slot for each in variables for slot in each.slots]]
        whole = [[name] for name in _STATE]
        for names in layouts + whole if "state" in layouts[0] or "state" not in keys else whole:
            if keys >= set(map(title_key, names)):
                return [k for name in names if (k := self._take(name)) is not None]
        untitled = [k for k, title in self.unread.items() if not part_named(title) and not title.startswith("#")]
        for columns in untitled[:1], untitled[: len(variables)]:
            sample = list(zip(*(self.table.cells[k][:_SAMPLE] for k in columns), strict=True))
            found = locate_states(self.model.states, [row[0] if len(row) == 1 else row for row in sample])
            if 2 * (found != ABSENT).sum() > len(sample):
                for k in columns:
                    self._guessed(k, "states")
                return columns
        hint = "give each state variable a column, or the whole state one named state"
        message = f"there is no column {', '.join(name for name in layouts[0] if title_key(name) not in keys)}"
        raise SpecError(Diagnostic(message, self.table.span(None, 0), help=hint))

    def _parts(self) -> tuple[dict[Part, int], dict[int, str]]:
        """The column of each part, and the action of each column of Q."""
        parts: dict[Part, int] = {}
        q_columns: dict[int, str] = {}
        for k, title in sorted(self.unread.items(), key=lambda item: title_key(item[1]) in _DERIVED):
            part, match = part_named(title), _Q_OF.fullmatch(title)
            action = (match[1] or match[2]).strip() if match else title
            if action and (match or not part) and self.names.meanings(action):
                q_columns[k] = action
            elif part and part not in parts:
                parts[part] = k
            elif part and title_key(title) not in _DERIVED:
                message = f"both {self.table.titles[parts[part]]} and {title} hold {part}"
                raise SpecError(Diagnostic(message, self.table.span(None, k), help="keep one of them"))
            elif title_key(title) not in _DERIVED:
                continue
            del self.unread[k]
        aside = []
        for k, title in list(self.unread.items()):
            cells = self.table.cells[k]
            if all(cell is None or cell == "" for cell in cells):
                continue
            if is_note(title, cells) and (title or self.table.titles[-1]):
                aside.append(title or "the row numbers")
            elif (part := self._likely_part(cells, parts)) and not q_columns:
                parts[part] = k
                self._guessed(k, part)
            else:
                known = "the state, value, action, q(ACTION), bias and stage"
                raise unknown_column(title, k, self.table.span(None, k), known)
        self.notes += set_aside(aside)
        if not parts and not q_columns:
            raise SpecError(Diagnostic("there is no column value or action", self.table.span(None, 0), help="add one"))
        return parts, q_columns

    def _likely_part(self, cells: Sequence[object], taken: Mapping[Part, int]) -> Part | None:
        """Numbers beside the values are actions only if every one of them is."""
        part = kind_of(cells, self.names)
        if part in taken and all(self.names.meanings(str(cell)) for cell in cells if cell not in (None, "")):
            part = Part.ACTIONS
        return None if part in taken else part

    def _guessed(self, position: int, meaning: str) -> None:
        if title := self.unread.pop(position):
            self.notes.append(f"The column {title[:60]} is read as {meaning}.")


def _span(table: TitledColumns, position: int, row: int) -> Span | None:
    return table.span(row, position)


def _mixture(cell: object) -> object:
    """`slow: 0.25 | fast: 0.75`."""
    if not isinstance(cell, str) or not cell:
        return cell or None
    return {name: weight for name, _, weight in (part.rpartition(":") for part in cell.split("|"))}
