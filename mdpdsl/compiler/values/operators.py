"""The operators of the language, on single values and vectors alike."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np

from mdpdsl.compiler.values import balls, fractions, numbers, quotients, scalars
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.estimates import Estimates, compared, estimated, is_irrational
from mdpdsl.compiler.values.grouping import partition
from mdpdsl.compiler.values.quotients import Quotients, as_quotients
from mdpdsl.compiler.values.scalars import Set, TableValue
from mdpdsl.compiler.values.scattering import scatter
from mdpdsl.compiler.values.vectors import (
    Bundle,
    Coded,
    Fractions,
    Vector,
    apply,
    collection,
    flags,
    item,
    settled,
    take,
    vector,
)
from mdpdsl.core.arrays import Bools
from mdpdsl.language.syntax import Place

Binary: TypeAlias = Callable[[Any, Any], Any]

_NUMERIC = (Fractions, Quotients, Estimates)


def _binary(
    single: Binary, on_fractions: Binary, on_quotients: Binary | None = None, on_irrationals: Binary | None = None
) -> Binary:
    """An operator, from its meaning for single values, and shortcuts that give None where they do not apply."""

    def operate(a: Any, b: Any) -> Any:
        if not (isinstance(a, Vector) or isinstance(b, Vector)):
            return single(a, b)
        result = None
        if (x := fractions.as_fractions(a)) is not None and (y := fractions.as_fractions(b)) is not None:
            result = on_fractions(x, y)
        if result is None and on_quotients:
            p, q = as_quotients(a), as_quotients(b)
            result = None if p is None or q is None else on_quotients(p, q)
        if result is None and on_irrationals and (is_irrational(a) or is_irrational(b)):
            result = on_irrationals(a, b)
        return apply(single, a, b) if result is None else result

    return operate


def _arithmetic(single: Binary, on_fractions: Binary, on_quotients: Binary, on_balls: Binary) -> Binary:
    return _binary(single, on_fractions, on_quotients, partial(estimated, single, on_balls))


def _additive(single: Binary, combine: Binary, on_balls: Binary) -> Binary:
    return _arithmetic(single, partial(fractions.additive, combine), partial(quotients.additive, combine), on_balls)


def _relation(single: Binary, relation: Binary) -> Binary:
    on_fractions, on_quotients = (partial(kind.compare, relation) for kind in (fractions, quotients))
    return _binary(single, on_fractions, on_quotients, partial(compared, single, relation))


def _extreme(sign: int, pick: Binary) -> Binary:
    return _arithmetic(
        partial(scalars.extreme, sign), *(partial(kind.extreme, pick) for kind in (fractions, quotients, balls))
    )


_add = _additive(scalars.add, operator.add, balls.add)
subtract = _additive(scalars.subtract, operator.sub, balls.subtract)
multiply = _arithmetic(scalars.multiply, fractions.multiply, quotients.multiply, balls.multiply)
divide = _arithmetic(scalars.divide, fractions.divide, quotients.divide, balls.divide)
floor_divide = _binary(scalars.floor_divide, fractions.floor_divide, quotients.floor_divide)
modulo = _binary(scalars.modulo, fractions.modulo)
_equal = _relation(scalars.equal, operator.eq)
less = _relation(scalars.less, operator.lt)
at_most = _relation(scalars.at_most, operator.le)
minimum = _extreme(-1, np.minimum)
maximum = _extreme(1, np.maximum)


def add(a: Any, b: Any) -> Any:
    if Bundle in (type(a), type(b)) and (left := elements(a)) is not None and (right := elements(b)) is not None:
        return collection("list", [*left, *right])
    return _add(a, b)


def power(base: Any, exponent: Any, at: Place | None = None) -> Any:
    def single(x: Any, y: Any) -> Any:
        return numbers.power(scalars.number(x), scalars.number(y), at)

    if type(base) in _NUMERIC and type(exponent) is int and 1 <= exponent <= 4:
        return reduce(multiply, [base] * exponent, 1)
    is_fractional = type(exponent) not in (int, bool) and fractions.whole(exponent) is None
    result = estimated(single, balls.power, base, exponent) if is_fractional or is_irrational(base) else None
    return apply(single, base, exponent) if result is None else result


def number(value: Any) -> Any:
    """The value, which must be a number."""
    is_sure = type(value) in _NUMERIC or (type(value) is Coded and value.pool.kinds <= numbers.NUMBERS)
    return value if is_sure else apply(scalars.number, value)


def integer(value: Any, role: str) -> Any:
    whole = fractions.whole(value)
    return apply(partial(scalars.integer, role=role), value) if whole is None else Fractions(whole)


def truth(value: Any) -> Any:
    """A bool, or a vector of them."""
    if type(value) in (Fractions, Quotients):
        return value if value.numerators.dtype == bool else flags(value.numerators != 0)
    return apply(scalars.truth, value)


def mask(value: Any, size: int) -> Bools:
    held = truth(value)
    return np.full(size, held) if type(held) is bool else held.numerators


def negate(value: Any) -> Any:
    held = truth(value)
    return not held if type(held) is bool else flags(~held.numerators)


def both(a: Any, b: Any) -> Any:
    """`and`, of what `truth` gives."""
    if type(a) is bool or type(b) is bool:
        return (b if a else False) if type(a) is bool else (a if b else False)
    return flags(a.numerators & b.numerators)


def either(a: Any, b: Any) -> Any:
    return negate(both(negate(a), negate(b)))


def choose(condition: Any, a: Any, b: Any) -> Any:
    """`a if condition else b`, where both are already known."""
    if type(condition) is bool:
        return a if condition else b
    if (chosen := fractions.select(condition.numerators, a, b)) is not None:
        return chosen
    sides = (np.flatnonzero(condition.numerators), a), (np.flatnonzero(~condition.numerators), b)
    return scatter(len(condition), [(rows, take(side, rows)) for rows, side in sides if len(rows)])


def equal(a: Any, b: Any) -> Any:
    if Bundle in (type(a), type(b)) and (left := elements(a)) is not None and (right := elements(b)) is not None:
        return len(left) == len(right) and reduce(both, map(equal, left, right), True)
    return _equal(a, b)


def interval(low: Any, high: Any) -> Any:
    return collection("interval", [integer(end, "the end of a range") for end in (low, high)])


def ends(value: Any) -> Sequence[Any] | None:
    """The first and last of an interval."""
    if type(value) is range:
        return value.start, value.stop - 1
    return value.items if type(value) is Bundle and value.kind == "interval" else None


def contains(container: Any, member: Any) -> Any:
    if isinstance(container, Vector) or isinstance(member, Vector):
        if (limits := ends(container)) and (type(member) is int or fractions.whole(member) is not None):
            return both(at_most(limits[0], member), at_most(member, limits[1]))
        is_short = type(container) in (tuple, Set) and scalars.size(container) <= 8
        if (type(container) is Bundle and not limits) or (is_short and type(member) is Bundle):
            return reduce(either, (both(held, equal(member, part)) for held, part in entries(container)), False)
    return apply(scalars.contains, container, member)


def elements(value: Any) -> Sequence[Any] | None:
    """The items of a list that has the same length in every row."""
    return value if type(value) is tuple else value.items if type(value) is Bundle and value.is_tuple else None


def unpack(value: Any, count: int) -> Sequence[Any]:
    parts = elements(value)
    if parts is not None and len(parts) == count:
        return parts
    value = apply(lambda single: tuple(scalars.unpack(single, count)), value)
    return [index(value, k) for k in range(count)]


def index(container: Any, key: Any) -> Any:
    if type(container) is Bundle and container.is_tuple:
        if not isinstance(key, Vector):
            return container.items[scalars.position(key, len(container.items))]
        places = apply(partial(scalars.position, length=len(container.items)), key).numerators
        pieces = [(rows, container.items[k]) for k, rows in partition(places)]
        return scatter(len(container), [(rows, take(part, rows)) for rows, part in pieces])
    if type(container) is Bundle and container.kind == "table" and (positions := _places(container)):
        return index(collection("list", container.values), apply(scalars.index, positions, key))
    if type(container) is Coded and (flat := container.pool.flat):
        places, start = key if type(key) is int and abs(key) < 2**31 else fractions.whole(key), flat[1]
        if places is not None and np.all((places >= 0) & (places < np.diff(start)[container.codes])):
            return settled(flat[0].take(start[container.codes] + places))
    return apply(scalars.index, container, key)


def _places(table: Bundle) -> TableValue | None:
    """The position of each key, if the keys are distinct and the same in every row."""
    if any(isinstance(part, Vector) for part in (*table.items, *table.present)) or not all(table.present):
        return None
    return (
        TableValue(table.items, range(len(table.items))) if len(Set(table.items).members) == len(table.items) else None
    )


def replaced(container: Any, key: Any, value: Any) -> Any:
    """A list with one item changed."""
    parts = elements(container)
    if parts is None:
        return apply(lambda single, *change: replaced(_tuple(single), *change), container, key, value)
    place = apply(partial(scalars.position, length=len(parts)), key)
    chosen = (k == place if type(place) is int else flags(place.numerators == k) for k in range(len(parts)))
    return collection("list", [choose(is_chosen, value, part) for is_chosen, part in zip(chosen, parts, strict=True)])


def _tuple(value: Any) -> tuple[Any, ...]:
    if not scalars.is_list(value):
        raise EvaluationError(f"only an item of a list can be assigned, and this is {scalars.describe(value)}")
    return tuple(scalars.items(value))


def length(value: Any) -> Any:
    if limits := ends(value):
        return maximum(add(subtract(limits[1], limits[0]), 1), 0)
    if type(value) is Bundle:
        return reduce(add, (held for held, _ in entries(value)), 0)
    return apply(scalars.size, value)


def longest(value: Any) -> int:
    """No row has more entries than this."""
    sizes: Any = len(value.items) if type(value) is Bundle and not ends(value) else length(value)
    return sizes if type(sizes) is int else int(sizes.largest())


def entries(value: Any) -> Iterator[tuple[Any, Any]]:
    """The first item in every row, then the second, and so on, each with whether the row has it."""
    if not isinstance(value, Vector):
        yield from ((True, part) for part in scalars.items(value))
    elif type(value) is Bundle and value.kind == "list":
        yield from zip(value.present, value.items, strict=True)
    elif type(value) is Bundle and not ends(value) and len(value.items) <= 16:
        for k, (held, part) in enumerate(zip(value.present, value.items, strict=True)):
            repeats = (both(value.present[j], equal(value.items[j], part)) for j in range(k))
            yield both(held, negate(reduce(either, repeats, False))), part
    else:
        limits = ends(value)
        lists = value if limits else apply(lambda single: tuple(scalars.items(single)), value)
        sizes = length(lists)
        scalars.expect_items(longest(lists))
        for k in range(longest(lists)):
            held = less(k, sizes)
            rows = np.flatnonzero(held.numerators)
            yield held, add(limits[0], k) if limits else scatter(len(value), [(rows, index(lists.take(rows), k))])


def first_failure(failed: Any, describe: Callable[..., EvaluationError], *values: Any) -> None:
    """If a condition holds in some row, raise the problem that these values have in the first such row."""
    if failed is True:
        raise describe(*(item(value, 0) for value in values))
    if failed is not False and failed.numerators.any():
        rows = np.flatnonzero(failed.numerators)
        error = describe(*(item(value, int(rows[0])) for value in values))
        error.rows = rows
        raise error


def pooled(value: Any, cache: dict[int, tuple[Any, Vector]], size: int) -> Vector:
    """A constant list in every row, with the pool that it had the last time, so that it is flattened once."""
    if id(value) not in cache:
        cache[id(value)] = value, vector([value])
    return cache[id(value)][1].take(np.zeros(size, np.intp))


ARITHMETIC: dict[str, Binary] = {
    "+": add,
    "-": subtract,
    "*": multiply,
    "/": divide,
    "//": floor_divide,
    "%": modulo,
    "..": interval,
    "[]": index,
}
RELATIONS: dict[str, Binary] = {
    "==": equal,
    "!=": lambda a, b: negate(equal(a, b)),
    "<": less,
    "<=": at_most,
    ">": lambda a, b: less(b, a),
    ">=": lambda a, b: at_most(b, a),
    "in": lambda a, b: contains(b, a),
    "not in": lambda a, b: negate(contains(b, a)),
}
