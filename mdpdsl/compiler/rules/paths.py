"""The paths through some choices: one row for each way that the draws so far can have fallen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdpdsl.compiler.evaluation.scope import CURRENT, Scope
from mdpdsl.compiler.findings import WITNESS
from mdpdsl.compiler.values import amounts, operators, scattering
from mdpdsl.compiler.values.amounts import Amount
from mdpdsl.compiler.values.grouping import Key, grouped
from mdpdsl.compiler.values.scalars import UNSET
from mdpdsl.compiler.values.vectors import Value, Vector, take
from mdpdsl.core.arrays import Ints

ASSIGNED = "@"  # "@x'" is the place that last assigned x', for messages alone
TALLY = "#"  # starts the name of a running total, which is 0 on a path until something is added to it


@dataclass(eq=False)
class Paths:
    choices: Scope
    choice: Ints
    weight: Amount
    names: dict[str, Value]  # locals, and the primed variables that have been assigned
    is_whole: bool = False  # no path of any choice is missing
    has_drawn: bool = False

    def __len__(self) -> int:
        return len(self.choice)

    @cached_property
    def scope(self) -> Scope:
        rows = None if self.is_whole and not self.has_drawn else self.choice
        return Scope(self.choices.environment, len(self), self.names, self.choices, rows)

    def take(self, rows: Ints) -> "Paths":
        names = {name: take(value, rows) for name, value in self.names.items()}
        return Paths(self.choices, self.choice[rows], amounts.take(self.weight, rows), names, False, self.has_drawn)

    def in_order(self) -> "Paths":
        """Before any draw there is one path for each choice, but branches may have shuffled them."""
        if self.is_whole:
            return self
        ordered = self.take(np.argsort(self.choice, kind="stable"))
        ordered.is_whole = True
        return ordered

    def split(self, rows: Ints) -> tuple["Paths | None", "Paths | None"]:
        """These rows, and the others."""
        if len(rows) in (0, len(self)):
            return (self, None) if len(rows) else (None, self)
        others = np.ones(len(self), bool)
        others[rows] = False
        return self.take(rows), self.take(np.flatnonzero(others))

    def keep(self, live: Iterable[str]) -> None:
        """Forget the locals that will not be read again."""
        for name in self.names.keys() - live:
            if name[-1] != "'" and name[0] not in (WITNESS, ASSIGNED, TALLY):
                del self.names[name]

    def merged(self) -> "Paths":
        """One row for the paths that agree on every name."""
        if not self.has_drawn:
            return self
        told_apart = (value for name, value in self.names.items() if name[0] not in (WITNESS, ASSIGNED))
        keys = (value.key() for value in told_apart if isinstance(value, Vector))
        groups, member = grouped(Key(self.choice, self.choices.size), *keys)
        if len(member) == len(self):
            return self
        names = {name: take(value, member) for name, value in self.names.items()}
        weight = amounts.sums(self.weight, groups, len(member))
        return Paths(self.choices, self.choice[member], weight, names, self.is_whole, has_drawn=True)

    def expected(self, amount: Amount, rows: Ints) -> Amount:
        """For each choice, the expectation of an amount that is paid on some of the paths."""
        weight, choice = self.weight, self.choice
        if len(rows) < len(self):
            weight, choice = amounts.take(weight, rows), choice[rows]
        elif self.is_whole and not self.has_drawn:
            return amount
        return amounts.weighted_sums(weight, amount, choice, self.choices.size)

    def add(self, tally: str, amount: Value, rows: Ints | None = None) -> None:
        """Add to a running total, on these rows or on all."""
        if rows is not None and len(rows) < len(self):
            amount = scattering.scatter(len(self), [(slice(None), 0), (rows, amount)])
        self.names[tally] = operators.add(self.names[tally], amount) if tally in self.names else amount

    def value(self, name: str) -> Value:
        """What a name means on these paths, whether or not they have assigned it."""
        if name in self.names:
            return self.names[name]
        value = self.scope.find(CURRENT + name[:-1] if name[-1] == "'" else name)
        if value is None:
            return 0 if name[0] == TALLY else self.choices.environment.constants.get(name, UNSET)
        return value


def united(parts: Sequence[Paths]) -> Paths | None:
    if len(parts) < 2:
        return parts[0] if parts else None
    sizes, every = [len(part) for part in parts], dict.fromkeys(name for part in parts for name in part.names)
    names = {name: scattering.joined([part.value(name) for part in parts], sizes) for name in every}
    choice, weight = np.concatenate([part.choice for part in parts]), amounts.joined([p.weight for p in parts], sizes)
    return Paths(parts[0].choices, choice, weight, names, False, any(part.has_drawn for part in parts))
