"""The operators of the language, on single values and vectors alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import TypeAlias

import numpy as np

from mdpdsl.compiler.values import fractions, numbers, quotients, scalars
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.estimates import WORTHWHILE, Estimates, compared, estimated, exact, is_irrational, repeated
from mdpdsl.compiler.values.grouping import partition
from mdpdsl.compiler.values.quotients import Quotients, as_quotients
from mdpdsl.compiler.values.scalars import Scalar, Set, TableValue
from mdpdsl.compiler.values.scattering import scatter
from mdpdsl.compiler.values.vectors import (
    Bundle,
    Coded,
    Condition,
    Fractions,
    Value,
    Vector,
    Whole,
    apply,
    are_single,
    array,
    collection,
    flags,
    item,
    settled,
    take,
    vector,
)
from mdpdsl.core import balls
from mdpdsl.core.arrays import Bools
from mdpdsl.core.balls import Balls
from mdpdsl.language.syntax import Place

BinaryFunction: TypeAlias = Callable[[Value, Value], Value]

_NUMERIC = (Fractions, Quotients, Estimates)
_MOST_FACTORS = 8  # of a power that is multiplied out


@dataclass(frozen=True)
class ExactOperator:
    """An operator, from its meaning for single values, and shortcuts that give None where they do not apply."""

    single: Callable[[Scalar, Scalar], Scalar]
    on_fractions: Callable[[Fractions, Fractions], Vector | None]
    on_quotients: Callable[[Quotients, Quotients], Vector | None] | None

    def precisely(self, a: Value, b: Value) -> Value:
        if not isinstance(a, Vector) and not isinstance(b, Vector):
            return self.single(a, b)
        result, a, b = None, exact(a), exact(b)
        if (x := fractions.as_fractions(a)) is not None and (y := fractions.as_fractions(b)) is not None:
            result = self.on_fractions(x, y)
        if result is None and self.on_quotients:
            p, q = as_quotients(a), as_quotients(b)
            result = None if p is None or q is None else self.on_quotients(p, q)
        return apply(self.single, a, b) if result is None else result


@dataclass(frozen=True)
class Operator(ExactOperator):
    """One that gives `Estimates` where the exact result would be costly: `fits` tells whether int64 holds it."""

    on_balls: Callable[[Balls, Balls], Balls]
    fits: Callable[[Fractions, Fractions], bool] = fractions.sum_fits

    def __call__(self, a: Value, b: Value) -> Value:
        if _is_costly(a, b, self.fits):
            result = estimated(self.precisely, self.on_balls, a, b, keeps_rational=True)
            if result is not None:
                return result
        return self.precisely(a, b)


def _is_costly(a: Value, b: Value, fits: Callable[[Fractions, Fractions], bool]) -> bool:
    """Long integers do not count, since they serve as states and indexes, where floats are of no use."""
    rows = a if isinstance(a, Vector) else b
    if not isinstance(rows, Vector) or len(rows) < WORTHWHILE:
        return False
    if any(is_irrational(x) or (type(x) is Estimates and x.known is None) for x in (a, b)):
        return True
    x, y = (None if type(side) is Coded else fractions.as_fractions(side) for side in (a, b))
    if x is None or y is None or fits(x, y):
        return False
    return fits is fractions.quotient_fits or max(x.denominator, y.denominator) > 1


def _additive(
    single: Callable[[Scalar, Scalar], Scalar], combine: np.ufunc, on_balls: Callable[..., Balls]
) -> Operator:
    return Operator(single, partial(fractions.additive, combine), partial(quotients.additive, combine), on_balls)


def _extreme(sign: int, pick: np.ufunc) -> Operator:
    on_fractions, on_quotients = partial(fractions.extreme, pick), partial(quotients.extreme, pick)
    return Operator(partial(scalars.extreme, sign), on_fractions, on_quotients, partial(balls.extreme, pick))


def _relation(single: Callable[[Scalar, Scalar], bool], relation: np.ufunc) -> Callable[[Value, Value], Condition]:
    exactly = ExactOperator(single, partial(fractions.compare, relation), partial(quotients.compare, relation))

    def precisely(a: Value, b: Value) -> Condition:
        return truth(exactly.precisely(a, b))

    def relate(a: Value, b: Value) -> Condition:
        held = compared(precisely, relation, a, b) if _is_costly(a, b, fractions.sum_fits) else None
        return precisely(a, b) if held is None else held

    return relate


add_numbers = _additive(scalars.add, np.add, balls.add)
subtract = _additive(scalars.subtract, np.subtract, balls.subtract)
multiply = Operator(scalars.multiply, fractions.multiply, quotients.multiply, balls.multiply, fractions.product_fits)
divide = Operator(scalars.divide, fractions.divide, quotients.divide, balls.divide, fractions.quotient_fits)
floor_divide = ExactOperator(scalars.floor_divide, fractions.floor_divide, quotients.floor_divide).precisely
modulo = ExactOperator(scalars.modulo, fractions.modulo, None).precisely
_equal = _relation(scalars.equal, np.equal)
less = _relation(scalars.less, np.less)
at_most = _relation(scalars.at_most, np.less_equal)
minimum = _extreme(-1, np.minimum)
maximum = _extreme(1, np.maximum)


def add(a: Value, b: Value) -> Value:
    if Bundle in (type(a), type(b)) and (left := elements(a)) is not None and (right := elements(b)) is not None:
        return collection("list", [*left, *right])
    return add_numbers(a, b)


def power(base: Value, exponent: Value, at: Place | None = None) -> Value:
    def single(x: Scalar, y: Scalar) -> Scalar:
        return numbers.power(scalars.number(x), scalars.number(y), at)

    if type(base) in _NUMERIC and type(exponent) is int and 1 <= abs(exponent) <= _MOST_FACTORS:
        product = reduce(
            multiply, [base] * (abs(exponent) - 1), add_numbers(base, 0) if fractions.is_boolean(base) else base
        )
        return product if exponent > 0 else divide(1, product)
    is_fractional = not isinstance(exponent, int) and fractions.whole(exponent) is None
    is_worthwhile = is_fractional or is_irrational(base)
    result = estimated(partial(apply, single), balls.power, base, exponent) if is_worthwhile else None
    return apply(single, base, exponent) if result is None else result


def number(value: Value) -> Value:
    """The value, which must be a number."""
    is_sure = type(value) in _NUMERIC or (type(value) is Coded and value.pool.kinds <= numbers.NUMBERS)
    return value if is_sure else apply(scalars.number, value)


def integer(value: Value, role: str) -> Whole:
    whole = fractions.whole(value)
    return apply(partial(scalars.integer, role=role), value) if whole is None else Fractions(whole)


def truth(value: Value) -> Condition:
    if type(value) is bool:
        return value
    if isinstance(value, (Fractions, Quotients)):
        return value if type(value) is Fractions and value.numerators.dtype == bool else flags(value.numerators != 0)
    return negate(_equal(value, 0)) if type(value) is Estimates else apply(scalars.truth, value)


def mask(value: Value, size: int) -> Bools:
    return array(truth(value), size)


def negate(value: Value) -> Condition:
    held = truth(value)
    return not held if isinstance(held, bool) else flags(~held.numerators)


def both(a: Condition, b: Condition) -> Condition:
    if isinstance(a, bool):
        return a and b
    return b and a if isinstance(b, bool) else flags(a.numerators & b.numerators)


def either(a: Condition, b: Condition) -> Condition:
    return negate(both(negate(a), negate(b)))


def all_of(conditions: Iterable[Condition]) -> Condition:
    held: Condition = True
    return reduce(both, conditions, held)


def any_of(conditions: Iterable[Condition]) -> Condition:
    return negate(all_of(map(negate, conditions)))


def choose(condition: Condition, a: Value, b: Value) -> Value:
    """`a if condition else b`, where both are already known."""
    if isinstance(condition, bool):
        return a if condition else b
    if (chosen := fractions.select(condition.numerators, a, b)) is not None:
        return chosen
    sides = (np.flatnonzero(condition.numerators), a), (np.flatnonzero(~condition.numerators), b)
    return scatter(len(condition), [(rows, take(side, rows)) for rows, side in sides if len(rows)])


def equal(a: Value, b: Value) -> Condition:
    if Bundle in (type(a), type(b)) and (left := elements(a)) is not None and (right := elements(b)) is not None:
        return len(left) == len(right) and all_of(map(equal, left, right))
    return _equal(a, b)


def interval(low: Value, high: Value) -> Value:
    return collection("interval", [integer(end, "the end of a range") for end in (low, high)])


def ends(value: Value) -> Sequence[Value] | None:
    """The first and last of an interval."""
    if type(value) is range:
        return value.start, value.stop - 1
    return value.items if type(value) is Bundle and value.kind == "interval" else None


def contains(container: Value, member: Value) -> Condition:
    if isinstance(container, Vector) or isinstance(member, Vector):
        if (limits := ends(container)) and (type(member) is int or fractions.whole(member) is not None):
            return both(at_most(limits[0], member), at_most(member, limits[1]))
        is_short = (type(container) is tuple or type(container) is Set) and scalars.size(container) <= 8
        if (type(container) is Bundle and not limits) or (is_short and type(member) is Bundle):
            return any_of(both(held, equal(member, part)) for held, part in entries(container))
    return truth(apply(scalars.contains, container, member))


def elements(value: Value) -> Sequence[Value] | None:
    """The items of a list that has the same length in every row."""
    return value if type(value) is tuple else value.items if type(value) is Bundle and value.is_tuple else None


def unpack(value: Value, count: int) -> Sequence[Value]:
    parts = elements(value)
    if parts is not None and len(parts) == count:
        return parts
    value = apply(lambda single: tuple(scalars.unpack(single, count)), value)
    return [index(value, k) for k in range(count)]


def index(container: Value, key: Value) -> Value:
    if type(container) is Bundle and container.is_tuple:
        if not isinstance(key, Vector):
            return container.items[scalars.position(key, len(container.items))]
        places = array(apply(partial(scalars.position, length=len(container.items)), key), len(key))
        pieces = [(rows, container.items[k]) for k, rows in partition(places)]
        return scatter(len(container), [(rows, take(part, rows)) for rows, part in pieces])
    if type(container) is Bundle and container.kind == "table" and (positions := _places(container)):
        return index(collection("list", container.values), apply(scalars.index, positions, key))
    if type(container) is Coded and (flat := container.pool.flat):
        place, start = key if type(key) is int and abs(key) < 2**31 else fractions.whole(key), flat[1]
        if place is not None and np.all((place >= 0) & (place < np.diff(start)[container.codes])):
            return settled(flat[0].take(start[container.codes] + place))
    return apply(scalars.index, container, key)


def _places(table: Bundle) -> TableValue | None:
    """The position of each key, if the keys are distinct and the same in every row."""
    keys = table.items
    if not are_single(keys) or any(held is not True for held in table.present) or len(Set(keys).members) < len(keys):
        return None
    return TableValue(keys, range(len(keys)))


def replaced(container: Value, key: Value, value: Value) -> Value:
    """A list with one item changed."""
    parts = elements(container)
    if parts is None:
        return apply(_replaced, container, key, value)
    place = apply(partial(scalars.position, length=len(parts)), key)
    chosen = (k == place if isinstance(place, int) else flags(place.numerators == k) for k in range(len(parts)))
    return collection("list", [choose(is_chosen, value, part) for is_chosen, part in zip(chosen, parts, strict=True)])


def _replaced(container: Scalar, key: Scalar, value: Scalar) -> Scalar:
    if not scalars.is_list(container):
        raise EvaluationError(f"only an item of a list can be assigned, and this is {scalars.describe(container)}")
    items = scalars.items(container)
    place = scalars.position(key, len(items))
    return (*items[:place], value, *items[place + 1 :])


def length(value: Value) -> Whole:
    if limits := ends(value):
        return _whole(maximum(add(subtract(limits[1], limits[0]), 1), 0))
    if type(value) is Bundle:
        return _whole(total(held for held, _ in entries(value)))
    return _whole(apply(scalars.size, value))


def _whole(value: Value) -> Whole:
    return value if type(value) is Fractions or type(value) is int else integer(value, "a length")


def total(terms: Iterable[Value]) -> Value:
    nothing: Value = 0
    return reduce(add, terms, nothing)


def longest(value: Value) -> int:
    """No row has more entries than this."""
    sizes = len(value.items) if type(value) is Bundle and not ends(value) else length(value)
    return sizes if isinstance(sizes, int) else sizes.largest()


def entries(value: Value) -> Iterator[tuple[Condition, Value]]:
    """The first item in every row, then the second, and so on, each with whether the row has it."""
    if not isinstance(value, Vector):
        yield from ((True, part) for part in scalars.items(value))
    elif type(value) is Bundle and value.kind == "list":
        yield from zip(value.present, value.items, strict=True)
    elif type(value) is Bundle and not ends(value) and len(value.items) <= 16:
        for k, (held, part) in enumerate(zip(value.present, value.items, strict=True)):
            repeats = (both(value.present[j], equal(value.items[j], part)) for j in range(k))
            yield both(held, negate(any_of(repeats))), part
    else:
        limits = ends(value)
        lists = value if limits else apply(lambda single: tuple(scalars.items(single)), value)
        sizes = length(lists)
        scalars.expect_items(longest(lists))
        for k in range(longest(lists)):
            held = less(k, sizes)
            rows = np.flatnonzero(array(held, len(value)))
            yield held, add(limits[0], k) if limits else scatter(len(value), [(rows, index(take(lists, rows), k))])


def first_failure(failed: Condition, describe: Callable[..., EvaluationError], *values: Value) -> None:
    """If a condition holds in some row, raise the error that these values have in the first such row."""
    if failed is True:
        raise describe(*(item(value, 0) for value in values))
    if type(failed) is Fractions and failed.numerators.any():
        rows = np.flatnonzero(failed.numerators)
        error = describe(*(item(value, int(rows[0])) for value in values))
        error.rows = rows
        raise error


def look_up(items: tuple[Scalar, ...], key: Fractions, cache: dict[int, tuple[Scalar, Vector]]) -> Value:
    """`index` into a constant list, which becomes a vector only the first time."""
    places = fractions.whole(key)
    if places is None or places.min() < 0 or places.max() >= len(items):
        return index(items, key)
    if id(items) not in cache:
        cache[id(items)] = items, vector(items)
    column = cache[id(items)][1]
    return settled(repeated(column, places) if len(column) < len(places) else column.take(places))


ARITHMETIC: dict[str, BinaryFunction] = {
    "+": add,
    "-": subtract,
    "*": multiply,
    "/": divide,
    "//": floor_divide,
    "%": modulo,
    "..": interval,
    "[]": index,
}
RELATIONS: dict[str, Callable[[Value, Value], Condition]] = {
    "==": equal,
    "!=": lambda a, b: negate(equal(a, b)),
    "<": less,
    "<=": at_most,
    ">": lambda a, b: less(b, a),
    ">=": lambda a, b: at_most(b, a),
    "in": lambda a, b: contains(b, a),
    "not in": lambda a, b: negate(contains(b, a)),
}
