"""The rows of `transitions:` as arrays. An entry is one outcome of one row."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.program import CheckedSpec
from mdpdsl.compiler.rules.rule import ActionCodes
from mdpdsl.compiler.states.declarations import excluded, no_state_help
from mdpdsl.compiler.states.space import NOWHERE, Space
from mdpdsl.compiler.values.grouping import Key, grouped
from mdpdsl.compiler.values.scalars import show
from mdpdsl.compiler.values.vectors import Value, Vector, integers, vector
from mdpdsl.core.arrays import Ints, offsets
from mdpdsl.core.limits import MAX_ERRORS
from mdpdsl.core.states import spell
from mdpdsl.language.builder import literal_value
from mdpdsl.language.rows import relocated
from mdpdsl.language.syntax import Expression, Literal, Name, Place, SimilarRows, free_names


class EntryKind(NamedTuple):
    """The entries that share their expressions: one outcome of each of some rows."""

    rows: SimilarRows
    successor: Expression
    probability: Expression | None
    blanks: dict[str, Value]  # for each row


class TableEntries:
    """Entries are sorted by choice, and choices by state and then as written."""

    def __init__(self, program: CheckedSpec, space: Space, codes: ActionCodes) -> None:
        self.program, self.space = program, space
        self.domain = space.domains[space.variables[0].name]
        self.kinds: list[EntryKind] = []
        self._position = cache(lambda text: self.domain.position(literal_value(text)))
        self._names: dict[str, int] = {}
        self._action = cache(lambda text: self._names.setdefault(spell(literal_value(text)), len(self._names)))
        columns = [column for rows in program.outline.groups for column in self._read(rows)]
        state, action, successor, kind, row, written = (np.concatenate(parts) for parts in zip(*columns, strict=True))
        self._check_states(state, successor, kind, row)
        order = np.argsort(written, kind="stable")
        order = order[(state[order] >= 0) & (successor[order] >= 0)]
        choice = self._find_choices(state[order], self._coded(action[order], codes), written[order], len(codes.codes))
        self.entry_start = offsets(np.bincount(choice, minlength=len(self.action)))
        order = order[np.argsort(choice, kind="stable")]
        self.successor, self.kind, self.row = successor[order], kind[order], row[order]

    def _coded(self, action: Ints, codes: ActionCodes) -> Ints:
        """The model's codes for our own, handed out in the order written."""
        first_met = action[np.sort(np.unique(action, return_index=True)[1])]
        final, names = np.zeros(len(self._names), np.intp), list(self._names)
        final[first_met] = [codes.code(names[k]) for k in first_met.tolist()]
        return final[action]

    def _find_choices(self, state: Ints, action: Ints, written: Ints, n_actions: int) -> Ints:
        """A choice is a pair of a state and an action. Gives the choice of each entry."""
        self.states, rank = np.unique(state, return_inverse=True)
        self.width = n_actions
        self.pairs, first, pair = np.unique(rank * n_actions + action, return_index=True, return_inverse=True)
        by_state = np.lexsort((first, rank[first]))
        self.choice_of_pair = np.argsort(by_state)
        self.choice_start = offsets(np.bincount(rank[first], minlength=len(self.states)))
        self.action, self.written = action[first[by_state]], written[first[by_state]]
        return self.choice_of_pair[pair]

    def choices(self, positions: Ints, actions: Ints) -> Ints:
        pairs = np.searchsorted(self.states, positions) * self.width + actions
        return self.choice_of_pair[np.searchsorted(self.pairs, pairs)]

    def place(self, entry: int, at: Place | None = None) -> Place:
        """Where an entry's row is written, or the part of it that matches a place in its pattern."""
        rows = self.kinds[self.kind[entry]].rows
        is_inside = at is None or (at.source is rows.at.source and rows.at.start <= at.start < rows.at.end)
        return relocated(at or rows.at, rows, int(self.row[entry])) if is_inside else at or rows.at

    def _read(self, rows: SimilarRows) -> Sequence[tuple[Ints, ...]]:
        pattern, count = rows.pattern, len(rows.starts)

        def labels(node: Expression | None, read: Callable[[str], int]) -> Ints:
            if isinstance(node, Name):
                return np.fromiter(map(read, rows.column(node.name)), np.int64, count)
            return np.full(count, read(_as_text(node)))

        blanks = {
            name: self._column(rows.column(name), rows) for name in free_names(*pattern.expressions()) if name[0] == "#"
        }
        state, action, found = labels(pattern.state, self._position), labels(pattern.action, self._action), []
        for successor, probability in pattern.outcomes:
            kind = np.full(count, len(self.kinds))
            found.append(
                (state, action, labels(successor, self._position), kind, np.arange(count), np.array(rows.starts))
            )
            self.kinds.append(EntryKind(rows, successor, probability, blanks))
        return found

    def _column(self, texts: Sequence[str], rows: SimilarRows) -> Value:
        codes: dict[str, int] = {}
        of_row = np.array([codes.setdefault(text, len(codes)) for text in texts])
        if len(codes) > 1 and (numbers := _decimals(list(codes))) is not None:
            return numbers.take(of_row)
        values = []
        for text in codes:
            try:
                values.append(literal_value(text))
            except ValueError as error:
                raise relocated(rows.at, rows, texts.index(text)).error(str(error)) from None
        return vector(values).take(of_row) if len(values) > 1 else values[0]

    def _check_states(self, state: Ints, successor: Ints, kind: Ints, row: Ints) -> None:
        for positions in state, successor:
            known = np.flatnonzero(positions >= 0)
            which, member = grouped(Key(positions[known], self.space.size))
            is_wrong = positions == NOWHERE
            is_wrong[known] = excluded(self.program, self.space, positions[known][member])[which]
            for entry in np.flatnonzero(is_wrong)[:MAX_ERRORS].tolist():
                rows, node = self.kinds[kind[entry]][:2]
                node = rows.pattern.state if positions is state else node
                at = relocated(node.at, rows, int(row[entry]))
                value = literal_value(rows.column(node.name)[row[entry]] if isinstance(node, Name) else _as_text(node))
                help = no_state_help(self.space, value) if positions[entry] == NOWHERE else "it is excluded"
                self.program.findings.add(at, f"there is no state {show(value)}", help)


def _as_text(label: Expression | None) -> str:
    if not isinstance(label, Literal):
        return "step"
    return f'"{label.value}"' if type(label.value) is str else show(label.value)


def _decimals(texts: Sequence[str]) -> Vector | None:
    """Numbers of ordinary size, such as 12, 0.25 and 1e-3, without making a fraction of each."""
    if '"' in "".join(texts) or max(map(len, texts)) > 60:
        return None
    digits, places = [], []
    for text in texts:
        mantissa, _, exponent = text.lower().partition("e")
        whole, _, fraction = mantissa.partition(".")
        digits.append(int(whole + fraction))
        places.append(len(fraction) - int(exponent) if exponent else len(fraction))
    most = max(0, *places)
    if most - min(0, *places) > 60:
        return None
    scales = {count: 10 ** (most - count) for count in set(places)}
    return integers([number * scales[count] for number, count in zip(digits, places, strict=True)], 10**most)
