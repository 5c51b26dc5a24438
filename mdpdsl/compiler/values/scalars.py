"""Single values: numbers, words (`str`), lists (`tuple` or `range`), sets and tables. All can be hashed."""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, reduce
from itertools import islice
from typing import Any

from flint import fmpz

from mdpdsl.compiler.values import numbers
from mdpdsl.compiler.values.errors import EvaluationError, TooLarge
from mdpdsl.compiler.values.numbers import NUMBERS, RATIONALS, Formula, Real
from mdpdsl.core.diagnostics import did_you_mean
from mdpdsl.core.limits import MAX_ITEMS
from mdpdsl.core.numbers import Rational


class Sentinel:
    """A value that stands for no value of the language."""

    def __init__(self, name: str) -> None:
        self.name = name


UNSET = Sentinel("nothing")  # of a local, on a path that did not assign it
UNIFORM = Sentinel("uniform")  # the policy
BRACKETED_RANGE = "a..b is a list already, so it needs no brackets round it"


class Set:
    def __init__(self, items: Iterable[Any]) -> None:
        self.members = dict.fromkeys(map(as_key, items))

    def __hash__(self) -> int:
        return hash(frozenset(self.members))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Set) and self.members == other.members


class TableValue:
    """Entries as they were written. A key may come again, since the equal outcomes of a distribution add up."""

    def __init__(self, keys: Sequence[Any], values: Sequence[Any], is_distribution: bool = False) -> None:
        self.keys, self.values = keys, values
        self.is_distribution = is_distribution  # known to be one, with no probability of 0

    @cached_property
    def members(self) -> dict[Any, Any]:
        members = dict(zip(map(as_key, self.keys), self.values, strict=True))
        if len(members) == len(self.keys):
            return members
        given: dict[Any, list[Any]] = {}
        for key, value in zip(self.keys, self.values, strict=True):
            given.setdefault(as_key(key), []).append(value)
        if all(map(is_number, self.values)) and equal(total(self.values), 1):
            return {key: total(values) for key, values in given.items()}
        return {key: values[0] if len(set(values)) == 1 else UNSET for key, values in given.items()}

    def __hash__(self) -> int:
        return hash(tuple(self.keys[:8]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TableValue) and self.keys == other.keys and self.values == other.values


def is_number(value: Any) -> bool:
    return type(value) in NUMBERS


def is_list(value: Any) -> bool:
    return type(value) in (tuple, range)


def as_key(value: Any) -> Any:
    """The value in the one form that a set or a table knows it by."""
    if type(value) is Formula:
        raise value.refusal("is a key, a member or a state here, which shapes the model")
    return tuple(map(as_key, items(value))) if is_list(value) else value


def nameable(value: Any, role: str) -> Any:
    """A value that can be part of the name of a state or an action."""
    if is_list(value):
        return tuple(nameable(part, role) for part in items(value))
    if type(value) is Formula:
        raise value.refusal(f"is {role} here, which shapes the model")
    if type(value) is not str and type(value) not in RATIONALS:
        raise EvaluationError(f"{role} must be an exact number, a word or a list of them, not {describe(value)}")
    if type(value) is int and value.bit_length() > 10_000:
        raise TooLarge(f"{role} cannot be so long a number")
    return value


def show(value: Any, depth: int = 4, limit: int = 12) -> str:
    """A value as a spec would write it, cut short for a message."""
    if type(value) is range:
        return f"{show(value.start)}..{show(value.stop - 1)}"
    if type(value) in (tuple, Set, TableValue):
        if type(value) is TableValue:
            pairs = zip(value.keys, value.values, strict=True)
            parts = (f"{show(key, depth - 1)}: {show(entry, depth - 1)}" for key, entry in pairs)
        else:
            parts = (show(item, depth - 1) for item in items(value))
        shown = list(islice(parts, limit if depth > 0 else 0))
        inside = ", ".join(shown + ["..."] * (len(shown) < size(value)))
        return f"{{{inside}}}" if type(value) is not tuple else f"({inside})" if len(value) > 1 else f"[{inside}]"
    text = _show_plain(value)
    return text if len(text) <= 70 else f"{text[:30]}...{text[-30:]}"


def _show_plain(value: Any) -> str:
    if type(value) is Real:
        return f"{float(value.ball):.12g}"
    if type(value) is Formula:
        return str(value.element)
    if type(value) is str:
        return value if value.partition("(")[0].isidentifier() else f'"{value}"'
    if type(value) is Sentinel:
        return value.name
    return str(fmpz(value)) if type(value) is int else str(value).lower()


def describe(value: Any) -> str:
    kinds = {str: "the word ", tuple: "the list ", range: "the list ", Set: "the set ", TableValue: "the table "}
    return kinds.get(type(value), "") + show(value)


def number(value: Any) -> Any:
    if type(value) in NUMBERS:
        return value
    helps = {TableValue: "draw from a distribution first: x ~ DISTRIBUTION", range: BRACKETED_RANGE}
    raise EvaluationError(f"a number is expected, not {describe(value)}", helps.get(type(value)))


def integer(value: Any, role: str) -> int:
    if type(value) in (int, bool):
        return int(value)
    if type(value) is Formula:
        raise value.refusal(f"is {role} here, which shapes the model")
    raise EvaluationError(f"{role} must be a whole number, not {describe(value)}")


def truth(value: Any) -> bool:
    if type(value) is bool:
        return value
    if type(value) in (str, Sentinel):
        raise EvaluationError(f"a condition is expected, not {describe(value)}", "compare it with == or in")
    return numbers.sign(value) != 0 if is_number(value) else size(value) > 0


def size(value: Any) -> int:
    if type(value) is range:
        return max(0, value.stop - value.start)
    return len(value.members if type(value) in (Set, TableValue) else items(value))


def items(value: Any) -> Sequence[Any]:
    """What iterating a value gives."""
    if type(value) in (Set, TableValue):
        return tuple(value.members)
    if type(value) is range:
        expect_items(size(value))
    elif type(value) not in (tuple, str):
        raise EvaluationError(f"a list, a set or a table is expected, not {describe(value)}", "a..b lists integers")
    return value  # type: ignore[no-any-return]


def expect_items(count: int, what: str = "items", limit: int = MAX_ITEMS) -> None:
    if count > limit:
        raise TooLarge(f"this would have {show(count)} {what}, and the limit is {limit:,}")


def weight(value: Any, known: dict[int, int] | None = None) -> int:
    """The items in a value at every depth, which is the work of comparing it. Shared parts count each time."""
    if type(value) not in (tuple, Set, TableValue):
        return 1
    known = {} if known is None else known
    if id(value) not in known:
        parts = value.values if type(value) is TableValue else items(value)
        is_flat = {tuple, Set, TableValue}.isdisjoint(map(type, parts))
        known[id(value)] = len(parts) if is_flat else sum(weight(part, known) for part in parts)
    return max(known[id(value)], 1)


def total(values: Iterable[Any]) -> Any:
    return folded(add, list(map(number, values)), 0)


def folded(combine: Callable[[Any, Any], Any], values: Sequence[Any], neutral: Any) -> Any:
    """By halves, since one long number that takes in the others one at a time costs the square of its digits."""
    if len(values) <= 64:
        return reduce(combine, values, neutral)
    half = len(values) // 2
    return combine(folded(combine, values[:half], neutral), folded(combine, values[half:], neutral))


def add(a: Any, b: Any) -> Any:
    if type(a) in RATIONALS and type(b) in RATIONALS:
        return numbers.tidy(a + b)
    if (is_list(a) and is_list(b)) or type(a) is type(b) is str:
        expect_items(size(a) + size(b))
        return a + b if type(a) is str else (*a, *b)
    return numbers.arithmetic(operator.add, number(a), number(b))


def subtract(a: Any, b: Any) -> Any:
    if type(a) is type(b) is Set:
        return Set(item for item in a.members if item not in b.members)
    return numbers.arithmetic(operator.sub, number(a), number(b))


def multiply(a: Any, b: Any) -> Any:
    if type(a) in RATIONALS and type(b) in RATIONALS:
        return numbers.tidy(a * b)
    for sequence, times in (a, b), (b, a):
        if (is_list(sequence) or type(sequence) is str) and type(times) in (int, bool):
            expect_items(max(size(sequence), weight(sequence)) * times)
            return (sequence if type(sequence) is str else tuple(sequence)) * max(0, min(times, MAX_ITEMS))
    return numbers.arithmetic(operator.mul, number(a), number(b))


def divide(a: Any, b: Any) -> Any:
    return numbers.arithmetic(operator.truediv, number(a), number(b))


def floor_divide(a: Any, b: Any) -> Any:
    return numbers.floor_divide(number(a), number(b))


def modulo(a: Any, b: Any) -> Any:
    return subtract(a, multiply(floor_divide(a, b), b))


def interval(low: Any, high: Any) -> range:
    return range(integer(low, "the end of a range"), integer(high, "the end of a range") + 1)


def equal(a: Any, b: Any) -> bool:
    if is_number(a) and is_number(b):
        return numbers.compare(a, b) == 0
    if is_list(a) and is_list(b):
        return size(a) == size(b) and (a == b or all(map(equal, items(a), items(b))))
    if type(a) is type(b) is Set:
        return all(contains(b, item) for item in a.members) and all(contains(a, item) for item in b.members)
    if type(a) is type(b) is TableValue:
        return a.members.keys() == b.members.keys() and all(equal(index(a, k), index(b, k)) for k in a.members)
    return type(a) is type(b) and bool(a == b)


def order(a: Any, b: Any) -> int:
    """-1, 0 or 1, for two numbers, two words or two lists."""
    if type(a) is type(b) is str:
        return int(a > b) - int(a < b)
    if is_list(a) and is_list(b):
        return next(filter(None, map(order, items(a), items(b))), order(size(a), size(b)))
    if not (is_number(a) and is_number(b)):
        raise EvaluationError(f"{describe(a)} and {describe(b)} have no order")
    return numbers.compare(a, b)


def extreme(sign: int, a: Any, b: Any) -> Any:
    """The greater for 1, and the lesser for -1. Approximate numbers that are too close to order need not be."""
    if Real in (type(a), type(b)) and float not in (type(a), type(b)):
        x, y = numbers.ball(number(a)), numbers.ball(number(b))
        if x.overlaps(y):
            return numbers.real(x.union(y), (a if type(a) is Real else b).at)
        return b if (y - x) * sign > 0 else a
    return b if order(b, a) == sign else a


def at_most(a: Any, b: Any) -> bool:
    return all(contains(b, item) for item in a.members) if type(a) is type(b) is Set else order(a, b) <= 0


def less(a: Any, b: Any) -> bool:
    return at_most(a, b) and size(a) < size(b) if type(a) is type(b) is Set else order(a, b) < 0


def contains(collection: Any, item: Any) -> bool:
    if type(collection) is str:
        if type(item) is not str:
            raise EvaluationError(f"only a word can be in a word, not {describe(item)}")
        return item in collection
    if type(collection) is range:
        whole = numbers.floor(item) if is_number(item) else None
        return type(whole) is int and whole in collection and equal(whole, item)
    if type(collection) in (Set, TableValue):
        if as_key(item) in collection.members:
            return True
        if type(item) is str or (_is_exact(item) and not numbers.closeness.get()):
            return False
    return any(equal(item, member) for member in items(collection))


def _is_exact(value: Any) -> bool:
    return all(map(_is_exact, value)) if type(value) is tuple else type(value) is str or type(value) in RATIONALS


def index(collection: Any, key: Any) -> Any:
    if type(collection) is TableValue:
        found = collection.members.get(as_key(key))
        if found is None:
            nearest = did_you_mean(show(key), map(show, collection.members)) if type(key) is str else None
            raise EvaluationError(
                f"the table has no key {show(key)}", nearest or f"it has {show(Set(collection.members))}"
            )
        if found is UNSET:
            raise EvaluationError(f"the table gives {show(key)} more than one value")
        return found
    if type(collection) not in (tuple, range, str):
        raise EvaluationError(f"{describe(collection)} cannot be indexed")
    return collection[position(key, size(collection))]


def position(key: Any, length: int) -> int:
    if type(key) is tuple:
        raise EvaluationError(
            f"an index must be a whole number, not {describe(key)}", "index a list of lists as a[i][j]"
        )
    place = integer(key, "an index")
    if not 0 <= place < length:
        extent = f"outside 0..{length - 1}" if length else "into an empty list"
        raise EvaluationError(f"index {show(place)} is {extent}", "indexes do not wrap around" if place < 0 else None)
    return place


def unpack(value: Any, count: int) -> Sequence[Any]:
    if not is_list(value) or size(value) != count:
        raise EvaluationError(f"{count} values are expected, not {describe(value)}")
    return items(value)


def fraction(numerator: int, denominator: int) -> Any:
    return numerator // denominator if numerator % denominator == 0 else Rational(numerator, denominator)
