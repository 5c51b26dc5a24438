"""The terms of a model as tables of integers, which is all that the search knows of them.

Most terms read a few small variables, so the evaluator computes them once for all combinations. Any other is computed
for each batch of states, until that has cost as much as its table would. A variable with a wide range, or with none,
counts only with a window of values around those that the search has met.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.evaluation.expressions import evaluate
from mdpdsl.compiler.evaluation.scope import Scope
from mdpdsl.compiler.findings import failing
from mdpdsl.compiler.values import fractions
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.scalars import Scalar
from mdpdsl.compiler.values.vectors import Value, Vector, distinct, spread
from mdpdsl.core.arrays import Ints
from mdpdsl.guarded.building.slots import Slots
from mdpdsl.guarded.terms import Term, key_of

FAILS = -1  # the entry where a term has no value
_OVERHEAD = 2**11  # rows that cost as much as calling the evaluator at all
_MOST_ENTRIES = 2**25  # in all the tables, and in all the columns of one batch
_NARROW = 2**7  # values of a slot whose window is its whole domain from the start
_ATTEMPTS = 8  # at a table, each without the rows that failed


class Lookup(NamedTuple):
    """One use of a term. Its entry is a truth value, a position in the domain of `slot`, or the code of an amount."""

    term: Term
    is_amount: bool = False
    slot: int = 0

    @property
    def key(self) -> tuple[str, bool]:
        return self.term.key, self.is_amount


class Tables:
    """The entry of lookup k is `entries[base + sum(place * stride)]`, where `lookups[k]` is the base, the first and
    the end of its rows of `strides`, and its slot. A slot's place is in its window: `windows` has the first position
    and the size of each. One more slot, after the others, is the state's place in its batch.
    """

    def __init__(self, slots: Slots, lookups: Sequence[Lookup], initial: Ints) -> None:
        self.slots, self.uses = slots, lookups
        self.amounts: list[Scalar] = [0, 1]  # amount k has the code 2k
        self._codes = {key_of(0): 0, key_of(1): 2}
        self._distinct = {use.key: use for use in lookups}
        self._tables: dict[tuple[str, bool], Ints] = {}
        self._windows = {slot: range(len(values) * (len(values) <= _NARROW)) for slot, values in slots.domains.items()}
        self._spent = 2 * _OVERHEAD
        self.widen(initial)

    def widen(self, keys: Ints) -> None:
        """Make the windows hold these states, with as much again to spare, and forget the tables that this outdates."""
        widened = set()
        for slot, window in self._windows.items():
            if len(window) < (size := len(self.slots.domains[slot])):
                positions = self.slots.positions(keys, slot)
                low, end = int(positions.min()), int(positions.max()) + 1
                window = window or range(low, low)
                spare = max(end, window.stop) - min(low, window.start) + 2
                start = window.start if window and low >= window.start else max(low - spare, 0)
                self._windows[slot] = range(start, window.stop if end <= window.stop else min(end + spare, size))
                widened |= {slot} if self._windows[slot] != window else set()
        self.windows = np.array([(window.start, len(window)) for window in self._windows.values()], np.int64)
        self._tables = {
            key: table for key, table in self._tables.items() if widened.isdisjoint(self._distinct[key].term.reads)
        }
        waiting = (use for key, use in self._distinct.items() if key not in self._tables)
        self._waiting = sorted(waiting, key=self._size, reverse=True)
        self._tabulate()
        self._pack()

    def prepare(self, keys: Ints) -> None:
        """Make the entries for a batch of at most `batch` states."""
        self._spent += len(keys) + _OVERHEAD
        if self._tabulate():
            self._pack()
        scope = self.slots.scope_of(keys, {slot for use in self.untabulated for slot in use.term.reads})
        for k, use in enumerate(self.untabulated):
            self.entries[k * self.batch : k * self.batch + len(keys)] = self._column(use, scope)

    def _size(self, use: Lookup) -> int:
        return math.prod(len(self._windows[slot]) for slot in use.term.reads)

    def _tabulate(self) -> bool:
        """Make the tables that have come to pay, and say whether there were any."""
        before, room = len(self._tables), _MOST_ENTRIES - sum(map(len, self._tables.values()))
        while self._waiting and (size := self._size(self._waiting[-1])) <= min(self._spent, room):
            use = self._waiting.pop()
            reads = sorted(use.term.reads)
            grid = [
                np.arange(size) // stride % len(self._windows[slot]) + self._windows[slot].start
                for slot, stride in zip(reads, self._strides(reads), strict=True)
            ]
            scope = self.slots.scope(dict(zip(reads, grid, strict=True)), size)
            with suppress(EvaluationError):
                self._tables[use.key], room = self._column(use, scope, _ATTEMPTS), room - size
        return len(self._tables) > before

    def _strides(self, reads: Sequence[str]) -> list[int]:
        return [math.prod(len(self._windows[slot]) for slot in reads[:k]) for k in range(len(reads))]

    def _pack(self) -> None:
        self.untabulated = [use for key, use in self._distinct.items() if key not in self._tables]
        self.batch = min(2**16, _MOST_ENTRIES // (len(self.untabulated) + 1) + 1)
        base = {use.key: k * self.batch for k, use in enumerate(self.untabulated)}
        end = len(base) * self.batch
        self.entries = np.empty(end + sum(map(len, self._tables.values())), np.int64)
        for key, table in self._tables.items():
            base[key], end = end, end + len(table)
            self.entries[base[key] : end] = table
        strides, rows = [(len(self.slots.domains), 1)], dict.fromkeys(base, (0, 1))
        for key in self._tables:
            reads = sorted(self._distinct[key].term.reads)
            rows[key] = len(strides), len(strides) + len(reads)
            strides += zip(map(self.slots.number.__getitem__, reads), self._strides(reads), strict=True)
        self.strides = np.array(strides, np.int64)
        self.lookups = np.array([(base[use.key], *rows[use.key], use.slot) for use in self.uses], np.int64)

    def _column(self, use: Lookup, scope: Scope, attempts: float = math.inf) -> Ints:
        """The entry of each row. A row that fails is an error only if the search comes to need it."""
        column, rows = np.full(scope.size, FAILS), np.arange(scope.size)
        while len(rows):
            try:
                value = evaluate(use.term.node, scope.only(rows))
            except EvaluationError as error:
                if (attempts := attempts - 1) == 0:
                    raise
                rows = np.setdiff1d(rows, failing(error), assume_unique=True)
            else:
                column[rows] = self._coded(value) if use.is_amount else fractions.whole(spread(value, len(rows)))
                break
        return column

    def _coded(self, amount: Value) -> Ints:
        which, pool = distinct(amount) if isinstance(amount, Vector) else (np.zeros(1, np.intp), [(amount,)])
        codes = []
        for (number,) in pool:
            codes.append(self._codes.setdefault(key_of(number), 2 * len(self.amounts)))
            if codes[-1] == 2 * len(self.amounts):
                self.amounts.append(number)
        return np.array(codes)[which]
