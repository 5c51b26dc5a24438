"""What names mean: for the whole spec, and for some rows of it."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field

import numpy as np

from mdpdsl.compiler.values import distributions as distributions  # importing it registers them
from mdpdsl.compiler.values.functions import BUILTINS
from mdpdsl.compiler.values.scalars import UNIFORM, Scalar, nameable
from mdpdsl.compiler.values.vectors import Condition, Value, Vector, flags
from mdpdsl.core.arrays import Ints
from mdpdsl.core.states import Label, spell
from mdpdsl.language.syntax import Call, Definition, Expression, Name, Place, walk

CURRENT = "$"  # marks the names of state variables and `stage`, so that a local of that name does not hide them
FEWER = 8  # an outer scope computes an expression if it has this many times fewer rows
NAMES: Mapping[str, Callable[[], Scalar]] = {"bool": lambda: (False, True), "uniform": lambda: UNIFORM}


def action_label(name: Label, arguments: tuple[Scalar, ...]) -> str:
    if len(arguments) == 1 and type(only := arguments[0]) is int and abs(only) < 2**63:  # there may be millions
        return f"{name}({only})"
    return f"{name}{spell(nameable(arguments, 'an argument of an action'))}" if arguments else spell(name)


@dataclass
class Globals:
    """The names that mean the same everywhere."""

    constants: dict[str, Scalar] = field(default_factory=dict)
    functions: Mapping[str, Definition] = field(default_factory=dict)
    variables: frozenset[str] = frozenset()
    words: set[str] = field(default_factory=set)
    families: Mapping[str, set[int]] = field(default_factory=dict)  # actions with arguments, and how many
    label: Callable[[str, tuple[Scalar, ...]], str] = action_label
    builtins: Mapping[str, Callable[[Place, list[Value], dict[str, Value]], Value]] = field(
        default_factory=lambda: BUILTINS
    )
    extras: Mapping[str, Callable[[], Scalar]] = field(
        default_factory=lambda: NAMES
    )  # built-in names that are not called
    from_floats: set[str] = field(default_factory=set)  # names whose numbers may have come as floats
    pools: dict[int, tuple[Scalar, Vector]] = field(default_factory=dict)

    def reads_floats(self, node: Expression) -> bool:
        """Whether its numbers may have been rounded before they reached the spec."""
        return bool(self.from_floats) and any(
            isinstance(part, Name | Call) and part.name in self.from_floats for part, _ in walk(node)
        )

    def scope(self) -> "Scope":
        """One row, in which only the constants are known."""
        return Scope(self, 1, {})


class Scope:
    """Some rows, with a value for each name. Row k is row `rows[k]` of the parent, whose names it inherits.

    A sealed scope, such as a function's, inherits only the current state.
    """

    __slots__ = ("coarse", "environment", "inherited", "is_sealed", "names", "parent", "rows", "size", "turns")

    def __init__(
        self,
        environment: Globals,
        size: int,
        names: dict[str, Value],
        parent: "Scope | None" = None,
        rows: Ints | None = None,
    ) -> None:
        self.environment, self.size, self.names, self.parent, self.rows = environment, size, names, parent, rows
        self.inherited: dict[str, Value | None] = {}
        self.is_sealed = False
        self.coarse: tuple[Scope, Ints] | None = None  # a scope of the distinct states, and each row's place in it
        self.turns: int = parent.turns if parent else 1  # how often the loops around it repeat

    def __getitem__(self, name: str) -> Value:
        value = self.find(name)
        assert value is not None
        return value

    def find(self, name: str) -> "Value | None":
        """The value of a local name, or None."""
        if name in self.names:
            return self.names[name]
        if self.parent is None or (self.is_sealed and name[0] != CURRENT):
            return None
        if name not in self.inherited:
            value = self.parent.find(name)
            self.inherited[name] = (
                value.take(self.rows) if self.rows is not None and isinstance(value, Vector) else value
            )
        return self.inherited[name]

    def binding(self, names: dict[str, Value], is_sealed: bool = False) -> "Scope":
        inner = Scope(self.environment, self.size, names, self)
        inner.is_sealed = is_sealed
        return inner

    def at(self, rows: Ints) -> "Scope":
        """Some rows, in any order and with repeats."""
        return Scope(self.environment, len(rows), {}, self, rows)

    def only(self, rows: Ints) -> "Scope":
        """Some rows, in order."""
        return self if len(rows) == self.size else self.at(rows)

    def where(self, held: Condition) -> "Scope | None":
        """The rows in which a condition holds. None if there are none."""
        if isinstance(held, bool):
            return self if held else None
        rows = np.flatnonzero(held.numerators)
        return self.only(rows) if len(rows) else None

    def outer(self, names: Set[str]) -> "tuple[Scope, Ints] | None":
        """A scope of far fewer rows in which these names mean the same, and the row there of each row here."""
        scope, is_sealed = self, False
        while scope.size * FEWER > self.size:
            if scope.coarse and scope.coarse[0].size * FEWER <= self.size:
                return scope.coarse[0], scope.coarse[1][self.trace(None, scope)]
            if scope.parent is None or not names.isdisjoint(scope.names):
                return None
            scope, is_sealed = scope.parent, is_sealed or scope.is_sealed
        return scope.binding({}, is_sealed), self.trace(None, scope)

    def marks(self, ancestor: "Scope") -> Condition:
        """Whether each row of an ancestor is among these."""
        if self.size == ancestor.size:
            return True
        held = np.zeros(ancestor.size, bool)
        held[self.trace(None, ancestor)] = True
        return flags(held)

    def trace(self, rows: Ints | None, ancestor: "Scope | None" = None) -> Ints:
        """What some rows (None for all) are in an ancestor, by default the outermost."""
        scope = self
        while scope is not ancestor and scope.parent:
            if scope.rows is not None:
                rows = scope.rows if rows is None else scope.rows[rows]
            scope = scope.parent
        return np.arange(self.size) if rows is None else rows
