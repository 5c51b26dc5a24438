"""What the `from_...` functions share: users' numbers, and the options that say what the numbers do not."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol, SupportsFloat, TypeAlias, TypedDict, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from mdpdsl.compiler.criterion import overridden
from mdpdsl.core.arrays import Array, Ints, objects
from mdpdsl.core.columns import Column, Exact, Floating, Ratios
from mdpdsl.core.diagnostics import Diagnostic, SpecError, did_you_mean
from mdpdsl.core.model import Overrides, Start
from mdpdsl.core.numbers import ONE, Rational, rational
from mdpdsl.core.states import Label, States, spell
from mdpdsl.formats.building import FLOAT_TOLERANCE, Skeleton, start_distribution

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_FLOAT32_TOLERANCE = 1e-5


class Sparse(Protocol):
    """Any of scipy's sparse matrices."""

    @property
    def ndim(self) -> int: ...

    def tocsr(self) -> "csr_array": ...


NumberLike: TypeAlias = SupportsFloat | str  # a float, an integer, a fraction, or text such as "1/3"
Numbers: TypeAlias = ArrayLike | NumberLike | Sparse | Sequence["Numbers"] | Mapping[str, "Numbers"]


class ModelOptions(TypedDict, total=False):
    horizon: int | str | None
    average: bool
    minimize: bool  # the rewards are costs
    normalize: bool  # divide each row by its sum
    start: object  # a state, or a mapping from states to probabilities
    states: Iterable[object]  # their names
    actions: Iterable[object]
    name: str


def skeleton_of(
    n_states: int, n_actions: int, choice_start: Ints, action: Ints, discount: NumberLike | None, options: ModelOptions
) -> Skeleton:
    for option in options.keys() - ModelOptions.__optional_keys__:
        hint = did_you_mean(option, ["discount", *ModelOptions.__optional_keys__])
        raise SpecError(Diagnostic(f"there is no option {option}", help=hint or "see docs/formats.md"))
    states = States.named(_names(options.get("states"), n_states, "states"))
    actions = list(map(spell, _names(options.get("actions"), n_actions, "actions")))
    criterion = overridden(None, Overrides({}, discount, options.get("horizon"), options.get("average", False)))
    name, minimize, start = options.get("name", "<arrays>"), options.get("minimize", False), options.get("start")
    return Skeleton(
        name,
        states,
        actions,
        choice_start,
        action,
        criterion,
        minimize,
        _start(states, start, options.get("normalize", False)),
    )


def as_array(numbers: Numbers | None, name: str) -> Array:
    """An array of floats, integers or objects."""
    if getattr(numbers, "coords", None) or np.any(getattr(numbers, "_mask", False)):
        raise SpecError(Diagnostic(f"{name} has a mask or coordinates, which would be lost", help="pass a plain array"))
    if isinstance(numbers, np.ndarray) and numbers.dtype == object and numbers.ndim == 1:
        numbers = list(numbers)  # it may hold matrices
    try:
        array = np.asarray(numbers.tocsr().toarray() if is_sparse(numbers) else numbers)
    except ValueError as error:
        raise SpecError(f"{name} is not rectangular: its rows differ in length") from error
    if array.dtype.kind not in "fiubOU":
        raise SpecError(f"{name} holds {array.dtype}, not real numbers")
    return array.astype(object) if array.dtype.kind == "U" else array


def as_indices(numbers: Numbers | None, name: str) -> Ints:
    array = as_array(numbers, name)
    if array.ndim != 1 or array.dtype.kind not in "iu":
        raise SpecError(f"{name} must be a list of integers")
    return array.astype(np.int64, copy=False)


def is_sparse(matrix: object) -> TypeGuard[Sparse]:
    return hasattr(matrix, "tocsr")


def as_column(array: Array, describe: Callable[[int], str]) -> Column:
    """A copy of a flat array. Floats stay floats, unless they are mixed with fractions."""
    if array.dtype == object and all(isinstance(x, float) or (type(x) is int and abs(x) < 2**20) for x in array):
        array = array.astype(np.float64)
    if array.dtype.kind == "f":
        return Floating(array.astype(np.float64))
    if np.can_cast(array.dtype, np.int64):
        return Ratios(array.astype(np.int64), 1)
    return Exact(objects(exact_number(x, describe, k) for k, x in enumerate(array.tolist())))


def as_rewards(array: Array, describe: Callable[[int], str]) -> Column:
    column = as_column(array, describe)
    if isinstance(column, Floating) and not (finite := np.isfinite(column.floats)).all():
        raise SpecError(f"{describe(int(finite.argmin()))} is {array[finite.argmin()]}, not a finite number")
    return column


def exact_number(number: object, describe: Callable[[int], str], place: int) -> Rational:
    try:
        return rational(number)
    except (TypeError, ValueError) as error:
        raise SpecError(f"{describe(place)} is {number!r:.60}, not a finite number") from error


def tolerance_for(probabilities: Array) -> float:
    """How far from 1 rounding to the array's type can take a sum."""
    kinds = set(map(type, probabilities)) if probabilities.dtype == object else {probabilities.dtype.type}
    if kinds & {np.float32, np.float16}:
        return _FLOAT32_TOLERANCE
    return FLOAT_TOLERANCE if any(issubclass(kind, float | np.floating) for kind in kinds) else 0.0


def as_name(name: object) -> Label:
    """Any Python key as a value of the language."""
    name = name.item() if isinstance(name, np.generic) else name
    if isinstance(name, tuple | list):
        return tuple(map(as_name, name))
    return name if isinstance(name, int) and type(name) in (int, bool) else unicodedata.normalize("NFC", str(name))


def _names(given: Iterable[object] | None, count: int, what: str) -> Sequence[Label]:
    names = range(count) if given is None else list(map(as_name, given))
    if len(names) != count:
        raise SpecError(f"{len(names)} names are given for {count} {what}")
    if given is None or list(map(repr, names)) == list(map(repr, range(count))):
        return range(count)
    for name, times in Counter(map(spell, names)).most_common(1):
        if times > 1:
            raise SpecError(f"two {what} are named {name}")
    return tuple(names)


def _start(states: States, start: object, normalize: bool) -> Start | None:
    if start is None:
        return None
    pairs = list(start.items()) if hasattr(start, "items") else [(start, ONE)]
    numbers = [exact_number(weight, lambda k: f"start[{pairs[k][0]!r}]", k) for k, (_, weight) in enumerate(pairs)]
    indices = [states.index(as_name(state)) for state, _ in pairs]
    if len(set(indices)) < len(indices):
        raise SpecError("start names a state twice")
    return start_distribution(indices, numbers, tolerance_for(objects(weight for _, weight in pairs)), None, normalize)
