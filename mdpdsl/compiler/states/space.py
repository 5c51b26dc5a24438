"""The combinations of the state variables. Each has a key: its rank among them all, the last slot changing fastest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from operator import mul

import numpy as np

from mdpdsl.compiler.evaluation.scope import CURRENT, FEWER, Globals, Scope
from mdpdsl.compiler.values import fractions, operators, scalars
from mdpdsl.compiler.values.estimates import exact
from mdpdsl.compiler.values.numbers import Formula, Real
from mdpdsl.compiler.values.scalars import Scalar
from mdpdsl.compiler.values.vectors import (
    WORD_LIMIT,
    Coded,
    Fractions,
    Value,
    Vector,
    apply,
    array,
    collection,
    vector,
)
from mdpdsl.core.arrays import Array, Ints
from mdpdsl.core.states import Label, Variable

NOWHERE = -1


class Domain:
    """The values of one variable, to and from their positions."""

    def __init__(self, values: Sequence[Label]) -> None:
        self.values = values
        self.is_small_range = type(values) is range and max(abs(values.start), abs(values.stop)) < WORD_LIMIT // 2

    def __str__(self) -> str:
        return scalars.show(self.values if type(self.values) is range else scalars.Set(self.values[:13]))

    @cached_property
    def _vector(self) -> Vector:
        return vector(self.values)

    @cached_property
    def _positions(self) -> dict[Scalar, int]:
        return {value: k for k, value in enumerate(self.values)}

    def at(self, positions: Ints) -> Value:
        if type(self.values) is range:
            shifted = Fractions(positions.astype(np.int64), 1, scalars.size(self.values))
            return operators.add(shifted, self.values.start) if self.values.start else shifted
        return self._vector.take(positions)

    def position(self, value: Scalar) -> int:
        if type(value) is Formula:
            raise value.refusal("decides a state here, which shapes the model")
        value = scalars.as_key(value) if type(value) is Real else value
        if type(self.values) is range:
            return int(value) - self.values.start if isinstance(value, int) and value in self.values else NOWHERE
        return self._positions.get(scalars.as_key(value), NOWHERE)

    def positions(self, value: Value, size: int) -> Ints:
        value = exact(value)
        if type(self.values) is range and self.is_small_range and (whole := fractions.whole(value)) is not None:
            found = whole - self.values.start if self.values.start else whole
            is_inside = found.min() >= 0 and found.max() < scalars.size(self.values)
            return found if is_inside else np.where((found >= 0) & (found < scalars.size(self.values)), found, NOWHERE)
        if self.values == (False, True) and type(value) is Fractions and fractions.is_boolean(value):
            return value.numerators.view(np.int8)
        if type(value) is Coded and type(self.values) is tuple and value.pool is getattr(self._vector, "pool", None):
            return value.codes
        return array(apply(self.position, value), size)


class Space:
    def __init__(self, variables: Sequence[Variable]) -> None:
        self.variables = tuple(variables)
        self.domains = {variable.name: Domain(variable.domain) for variable in variables}
        self.sizes = [variable.size for variable in variables for _ in range(variable.length or 1)]
        self.size = math.prod(self.sizes)
        self.strides = list(accumulate(reversed(self.sizes[1:]), mul, initial=1))[::-1]
        self.key_type = np.int64 if self.size < WORD_LIMIT else object
        self.code_type = np.result_type(np.int16, np.min_scalar_type(-max(self.sizes) - 1))

    def codes(self, keys: Array) -> Ints:
        """The position of each slot, for each key."""
        codes = np.empty((len(self.sizes), len(keys)), self.code_type)
        for slot in reversed(range(1, len(self.sizes))):
            higher = keys // self.sizes[slot]
            codes[slot], keys = keys - higher * self.sizes[slot], higher
            if keys.dtype == object and self.size // self.strides[slot - 1] < WORD_LIMIT:
                keys = keys.astype(np.int64)
        codes[0] = keys
        return codes

    def keys(self, codes: Sequence[Ints] | Ints) -> Array:
        """The inverse of `codes`. Beyond int64, as many slots as fit in it are still added up there."""
        keys, word, room = None, codes[0].astype(np.int64), self.sizes[0]
        for positions, size in zip(codes[1:], self.sizes[1:], strict=True):
            if room * size >= WORD_LIMIT:
                keys = word.astype(object) if keys is None else keys * room + word.astype(object)
                word, room = np.zeros_like(word), 1
            word *= size
            word += positions
            room *= size
        return word.astype(self.key_type, copy=False) if keys is None else keys * room + word.astype(object)

    def values(self, codes: Ints) -> dict[str, Value]:
        rows, values = iter(codes), {}
        for variable in self.variables:
            slots = [self.domains[variable.name].at(next(rows)) for _ in range(variable.length or 1)]
            values[variable.name] = slots[0] if variable.length is None else collection("list", slots)
        return values

    def current_keys(self, scope: Scope) -> Array:
        return self.find([scope[CURRENT + variable.name] for variable in self.variables], scope.size)

    def keys_of(self, state: Value, size: int) -> Array:
        """The keys of states as a spec writes them: a value, or a tuple of several. NOWHERE for what is none."""
        return self.find([state] if len(self.variables) == 1 else _parts(state, len(self.variables)), size)

    def find(self, values: Sequence[Value], size: int) -> Array:
        codes = [
            self.domains[variable.name].positions(slot, size)
            for variable, value in zip(self.variables, values, strict=True)
            for slot in slots_of(variable, value)
        ]
        keys = self.keys(codes)
        for positions in codes:
            if positions.min() < 0:
                keys[positions < 0] = NOWHERE
        return keys

    def extent(self) -> str:
        """What a state is, for messages."""
        lengths = ["" if variable.length is None else f"[{variable.length}]" for variable in self.variables]
        parts = [f"{name}{length} in {self.domains[name]}" for name, length in zip(self.domains, lengths, strict=True)]
        if len(parts) > 1:
            return f"a state is a tuple ({', '.join(parts)})"
        return f"the states are {self.domains[self.variables[0].name]}" if not lengths[0] else f"a state is {parts[0]}"


def slots_of(variable: Variable, value: Value) -> Sequence[Value]:
    return [value] if variable.length is None else _parts(value, variable.length)


def _parts(value: Value, count: int) -> Sequence[Value]:
    """The items of a list of this length. Any other value gives items that no domain holds."""
    if (parts := operators.elements(value)) is not None and len(parts) == count:
        return parts

    def fitted(single: Scalar) -> Scalar:
        return single if scalars.is_list(single) and scalars.size(single) == count else (scalars.UNSET,) * count

    return operators.unpack(apply(fitted, value), count)


class Numbering:
    """Which combinations are states: those with these sorted keys, or with None all of them."""

    def __init__(self, space: Space, keys: Array | None) -> None:
        self.keys, self.table = keys, None
        self.count = space.size if keys is None else len(keys)
        if keys is not None and space.size <= 8 * len(keys) + 2**16:
            self.table = np.full(space.size + 1, NOWHERE, np.int32)
            self.table[keys] = np.arange(len(keys))

    def find(self, keys: Array) -> Ints:
        """The state with each key, or NOWHERE."""
        if self.keys is None:
            return keys
        return ranks(self.keys, keys) if self.table is None else self.table[keys]


def ranks(ordered: Array, keys: Array) -> Ints:
    """The place of each key in a sorted array, or NOWHERE."""
    if not len(ordered):
        return np.full(len(keys), NOWHERE)
    places = np.searchsorted(ordered, keys)
    return np.where(ordered.take(places, mode="clip") == keys, places, NOWHERE)


@dataclass(frozen=True)
class Sites:
    """Places where a decision may be made: some states, once for each of `stages` or with a stage each."""

    space: Space
    environment: Globals
    codes: Ints
    stages: range | Ints | None = None

    def __len__(self) -> int:
        return int(self.codes.shape[1]) * (len(self.stages) if isinstance(self.stages, range) else 1)

    def scope_of_choices(self, sites: Ints) -> Scope:
        """Where many rows share a site, the scope knows its distinct sites too."""
        scope, first, last = self.scope(sites), int(sites.min()), int(sites.max())
        if FEWER * (last - first + 1) <= len(sites):
            scope.coarse = self.scope(np.arange(first, last + 1)), sites - first
        return scope

    def scope(self, sites: Ints) -> Scope:
        stages = None
        if isinstance(self.stages, range):
            stages, sites = np.divmod(sites.astype(np.int64), self.codes.shape[1])
            stages += self.stages.start
        elif self.stages is not None:
            stages = self.stages[sites]
        values = self.space.values(self.codes.take(sites, axis=1))
        if stages is not None:
            values.setdefault("stage", Fractions(stages))
        return Scope(self.environment, len(sites), {CURRENT + name: value for name, value in values.items()})
