"""The names of states: variables, their domains, and which combination each state is."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import SupportsIndex, TypeAlias, TypeGuard, overload

import numpy as np

from mdpdsl.core.arrays import Ints
from mdpdsl.core.diagnostics import Diagnostic, SpecError, did_you_mean
from mdpdsl.core.numbers import Rational, parse_rational, rational
from mdpdsl.core.spelling import plain

Label: TypeAlias = "bool | int | str | Rational | tuple[Label, ...]"  # a whole number is an int

_LEAF = re.compile(r"""\s*(?:(\w+)\s*=\s*)?[\s(\[]*(?:"([^"]*)"|'([^']*)'|([^,()\[\]]+))[\s)\]]*(?:,|$)""")


def spell(value: object) -> str:
    """A value as a spec writes it, without quotes."""
    if isinstance(value, tuple):
        return f"({', '.join(map(spell, value))})"
    return str(value).lower() if isinstance(value, bool) else str(value)


@dataclass(frozen=True)
class Variable:
    name: str
    domain: Sequence[Label]  # a `range` for a..b
    length: int | None = None  # of `state NAME[N]`

    @property
    def slots(self) -> list[str]:
        return [self.name] if self.length is None else [f"{self.name}[{i}]" for i in range(self.length)]

    @property
    def size(self) -> int:
        """Of the domain. On a 32-bit machine, `len` overflows for a wide range."""
        return self.domain.stop - self.domain.start if isinstance(self.domain, range) else len(self.domain)

    @property
    def is_integer(self) -> bool:
        """Whether it is one whole number, which can be an axis of a grid."""
        whole = isinstance(self.domain, range) or all(type(value) is int for value in self.domain)
        return whole and self.length is None

    def position(self, value: object) -> int | None:
        """The place in the domain of a value, or of text that spells one."""
        for reading in _readings(value):
            if isinstance(self.domain, range):
                if isinstance(reading, int) and int(reading) in self.domain:
                    return self.domain.index(int(reading))
            elif reading in self._positions:
                return self._positions[reading]
        return None

    @cached_property
    def _positions(self) -> dict[object, int]:
        positions: dict[object, int] = {value: k for k, value in enumerate(self.domain)}
        return {spell(value): k for value, k in positions.items()} | positions


@dataclass(frozen=True, eq=False, repr=False)
class States(Sequence[Label]):
    """A model's states in declaration order. An item is the one variable's value, or a tuple of several.

    `codes[k, s]` is the position in its domain of slot k in state s, where a slot is a variable or an element of an
    array. The states are sorted by these codes, the last slot changing fastest.
    """

    variables: tuple[Variable, ...]
    codes: Ints

    @classmethod
    def named(cls, names: Sequence[Label]) -> "States":
        """One variable, `state`, with these values."""
        return cls((Variable("state", names),), np.arange(len(names), dtype=np.int32)[None, :])

    def __len__(self) -> int:
        return int(self.codes.shape[1])

    @overload
    def __getitem__(self, index: SupportsIndex) -> Label: ...
    @overload
    def __getitem__(self, index: slice) -> list[Label]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> "Label | list[Label]":
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        values = tuple(self.assignment(index.__index__()).values())
        return values[0] if len(values) == 1 else values

    def __contains__(self, state: object) -> bool:
        return self.find(state) is not None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"[{', '.join(map(repr, self[:20]))}{', ...' * (len(self) > 20)}]"

    @cached_property
    def slots(self) -> list[Variable]:
        """The variable of each row of `codes`."""
        return [variable for variable in self.variables for _ in variable.slots]

    def assignment(self, index: int) -> dict[str, Label]:
        values = (slot.domain[code] for slot, code in zip(self.slots, self.codes[:, index].tolist(), strict=True))
        return {
            variable.name: next(values) if variable.length is None else tuple(next(values) for _ in variable.slots)
            for variable in self.variables
        }

    def label(self, index: int) -> str:
        """`cool`, or `(2, 3)`."""
        return spell(self[index])

    def describe(self, index: int) -> str:
        """`cool`, or `row=2, col=3`, for messages."""
        if [variable.name for variable in self.variables] == ["state"]:
            return self.label(index)
        return ", ".join(f"{name}={spell(value)}" for name, value in self.assignment(index).items())

    def index(self, state: object) -> int:  # type: ignore[override]
        """As `find`, but a state that does not exist is refused."""
        found = self.find(state)
        if found is None:
            text = spell(state)
            nearest = did_you_mean(text, map(self.label, range(len(self))))
            example = f"the first is {self.describe(0)}, and the last is {self.describe(len(self) - 1)}"
            raise SpecError(Diagnostic(f"there is no state {text}", help=nearest or example))
        return found

    def find(self, state: object) -> int | None:
        """The index of a value, a tuple, a mapping from variables, or text: `2, 3`, `(2, 3)`, `row=2, col=3`."""
        found = self._locate(state)
        return self._locate(self._parse(state)) if found is None and isinstance(state, str) else found

    def _locate(self, state: object) -> int | None:
        if isinstance(state, Mapping):
            if state.keys() != {variable.name for variable in self.variables}:
                return None
            state = [state[variable.name] for variable in self.variables]
        elif len(self.variables) == 1:
            state = [state]
        if not _has_length(state, len(self.variables)):
            return None
        leaves: list[object] = []
        for variable, value in zip(self.variables, state, strict=True):
            parts = [value] if variable.length is None else value
            if not _has_length(parts, len(variable.slots)):
                return None
            leaves.extend(parts)
        low, high = 0, len(self)
        for slot, codes, leaf in zip(self.slots, self.codes, leaves, strict=True):
            position = slot.position(leaf)
            if position is None or position > np.iinfo(codes.dtype).max:
                return None
            run, code = codes[low:high], codes.dtype.type(position)
            low, high = low + int(run.searchsorted(code)), low + int(run.searchsorted(code, "right"))
        return low if low < high else None

    def _parse(self, text: str) -> dict[str, object] | None:
        """Brackets are optional, so read the leaves in order, and give each variable as many as it holds."""
        groups: dict[str, list[str]] = {}
        name = ""
        for named, double, single, bare in _LEAF.findall(text.strip().lstrip("([")[:10_000]):
            name = named or name
            groups.setdefault(name, []).append(double or single or bare.strip())
        leaves = {name: iter(group) for name, group in groups.items()}
        state: dict[str, object] = {}
        try:
            for variable in self.variables:
                shape = variable.domain[0] if variable.length is None else (variable.domain[0],) * variable.length
                state[variable.name] = _fill(shape, leaves[variable.name if variable.name in leaves else ""])
        except (KeyError, StopIteration):
            return None
        return None if any(list(rest) for rest in leaves.values()) else state


def _fill(shape: Label, leaves: Iterator[str]) -> object:
    return tuple([_fill(part, leaves) for part in shape]) if isinstance(shape, tuple) else next(leaves)


def _has_length(value: object, length: int) -> TypeGuard[Sequence[object]]:
    return isinstance(value, tuple | list | np.ndarray) and len(value) == length


def _readings(value: object) -> Iterator[object]:
    """What a user's value may mean, most literal first."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, tuple | list):
        yield tuple(next(_readings(part), None) for part in value)
        yield spell(tuple(value))
    elif isinstance(value, int):
        yield value
    elif isinstance(value, str):
        yield unicodedata.normalize("NFC", value)
        value = plain(value)
        yield value
        if value.lower() in ("true", "false"):
            yield value.lower() == "true"
        with suppress(ValueError):
            yield from _readings(parse_rational(value))
    elif isinstance(value, float | Fraction | Rational) or hasattr(value, "denominator"):
        with suppress(ValueError):
            number = rational(value)
            yield int(number) if number.denominator == 1 else number
