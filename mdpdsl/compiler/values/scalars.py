"""Single values: numbers, words (`str`), lists (`tuple` or `range`), sets and tables. All can be hashed."""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, reduce
from itertools import islice
from typing import TypeAlias, TypeGuard, final

from flint import fmpz

from mdpdsl.compiler.values import numbers, reals
from mdpdsl.compiler.values.errors import EvaluationError, TooLarge
from mdpdsl.compiler.values.numbers import EXACT, Formula, Numeric, Real
from mdpdsl.compiler.values.reals import ExactNumber
from mdpdsl.core.diagnostics import did_you_mean
from mdpdsl.core.limits import MAX_ITEMS
from mdpdsl.core.numbers import Rational
from mdpdsl.core.states import Label
from mdpdsl.language.syntax import Place

Scalar: TypeAlias = "Numeric | str | tuple[Scalar, ...] | range | Set | TableValue | Sentinel"

_NUMBER = int, Rational, Real, Formula, float
_LIST = tuple, range
_LONGEST = 70  # characters of a word or a number in a message


@final
class Sentinel:
    """A value that stands for no value of the language."""

    def __init__(self, name: str, at: Place | None = None) -> None:
        self.name, self.at = name, at


UNSET = Sentinel("nothing")  # of a local, on a path that did not assign it
UNIFORM = Sentinel("uniform")  # the policy
BRACKETED_RANGE = "a..b is a list already, so it needs no brackets round it"


@final
class Set:
    def __init__(self, items: Iterable[Scalar]) -> None:
        self.members = dict.fromkeys(_as_keys(items))

    def __hash__(self) -> int:
        return hash(frozenset(self.members))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Set) and self.members == other.members


@final
class TableValue:
    """Entries as they were written. A key may come again, since the equal outcomes of a distribution add up."""

    def __init__(self, keys: Sequence[Scalar], values: Sequence[Scalar], is_distribution: bool = False) -> None:
        self.keys, self.values = keys, values
        self.is_distribution = is_distribution  # known to be one, with no probability of 0

    @cached_property
    def members(self) -> dict[Scalar, Scalar]:
        keys = _as_keys(self.keys)
        members = dict(zip(keys, self.values, strict=True))
        if len(members) == len(keys):
            return members
        given: dict[Scalar, list[Scalar]] = {}
        for key, value in zip(keys, self.values, strict=True):
            given.setdefault(key, []).append(value)
        if all(map(is_number, self.values)) and numbers.is_one(total(self.values)):
            return {key: total(values) for key, values in given.items()}
        return {key: values[0] if len(set(values)) == 1 else UNSET for key, values in given.items()}

    def __hash__(self) -> int:
        return hash(tuple(self.keys[:8]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TableValue) and self.keys == other.keys and self.values == other.values


def is_number(value: object) -> TypeGuard[Numeric]:
    return isinstance(value, _NUMBER)


def is_list(value: object) -> TypeGuard[tuple[Scalar, ...] | range]:
    return type(value) in _LIST


def as_key(value: Scalar) -> Scalar:
    """The value in the form that a set or a table knows it by."""
    if type(value) is Formula:
        raise value.refusal("is a key, a member or a state here, which shapes the model")
    if type(value) is Real:
        return numbers.exact_if_proven(value)
    return tuple(map(as_key, items(value))) if is_list(value) else value


def _as_keys(values: Iterable[Scalar]) -> list[Scalar]:
    """Irrational ones that are equal, though written differently, become the first of them."""
    keys = list(map(as_key, values))
    alike: dict[Scalar, list[Scalar]] = {}
    for k, key in enumerate(keys):
        if type(key) in (Real, tuple) and not _is_exact(key):
            others = alike.setdefault(_in_floats(key), [])
            others.append(key)
            keys[k] = next(other for other in others if equal(other, key))
    return keys


def _in_floats(key: Scalar) -> Scalar:
    return tuple(map(_in_floats, key)) if type(key) is tuple else float(key.ball) if type(key) is Real else key


def nameable(value: Scalar, role: str) -> Label:
    """A value that can be part of the name of a state or an action."""
    if is_list(value):
        return tuple(nameable(part, role) for part in items(value))
    if type(value) is Formula:
        raise value.refusal(f"is {role} here, which shapes the model")
    if not isinstance(value, (str, int, Rational)):
        raise EvaluationError(f"{role} must be an exact number, a word or a list of them, not {describe(value)}")
    if type(value) is int and value.bit_length() > 10_000:
        raise TooLarge(f"{role} cannot be so long a number")
    return value


def show(value: Scalar, depth: int = 4, limit: int = 12) -> str:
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
    if len(text) <= _LONGEST:
        return text
    return f"about {_in_digits(value)}" if type(value) is Rational else f"{text[:30]}...{text[-30:]}"


def _in_digits(number: Real | Rational) -> str:
    """Twelve digits. A number that they would show as a whole one is shown with its distance from that."""
    enclosure = numbers.ball(number)
    if not 1e-300 < abs(enclosure) < 1e300:
        return str(enclosure.str(12, radius=False))
    text = f"{float(enclosure):.12g}"
    if not text.lstrip("-").isdigit():
        return text
    gap = numbers.ball(numbers.arithmetic(operator.sub, number, int(text)))
    return text if gap.contains(0) else f"{text} {'+' if gap > 0 else '-'} {abs(gap).str(3, radius=False)}"


def _show_plain(value: Scalar) -> str:
    if type(value) is Real:
        return _in_digits(value)
    if type(value) is Formula:
        return str(value.element)
    if type(value) is str:
        return value if value.partition("(")[0].isidentifier() else f'"{value}"'
    if type(value) is Sentinel:
        return value.name
    return str(fmpz(value)) if type(value) is int else str(value).lower()


def describe(value: Scalar) -> str:
    kinds: dict[type, str] = {
        str: "the word ",
        tuple: "the list ",
        range: "the list ",
        Set: "the set ",
        TableValue: "the table ",
    }
    return kinds.get(type(value), "") + show(value)


def number(value: Scalar) -> Numeric:
    if isinstance(value, _NUMBER):
        return value
    helps: dict[type, str] = {TableValue: "draw from a distribution first: x ~ DISTRIBUTION", range: BRACKETED_RANGE}
    raise EvaluationError(f"a number is expected, not {describe(value)}", helps.get(type(value)))


def integer(value: Scalar, role: str) -> int:
    if isinstance(value, int):
        return int(value)
    if type(value) is Formula:
        raise value.refusal(f"is {role} here, which shapes the model")
    raise EvaluationError(f"{role} must be a whole number, not {describe(value)}")


def truth(value: Scalar) -> bool:
    if type(value) is bool:
        return value
    if type(value) in (str, Sentinel):
        raise EvaluationError(f"a condition is expected, not {describe(value)}", "compare it with == or in")
    return numbers.sign(value) != 0 if is_number(value) else size(value) > 0


def size(value: Scalar) -> int:
    if type(value) is range:
        return max(0, value.stop - value.start)
    return len(value.members if isinstance(value, (Set, TableValue)) else items(value))


def items(value: Scalar) -> Sequence[Scalar]:
    """What iterating a value gives."""
    if isinstance(value, (Set, TableValue)):
        return tuple(value.members)
    if type(value) is range:
        expect_items(size(value))
    elif type(value) is not tuple and type(value) is not str:
        raise EvaluationError(f"a list, a set or a table is expected, not {describe(value)}", "a..b lists integers")
    return value


def expect_items(count: int, what: str = "items", limit: int = MAX_ITEMS) -> None:
    if count > limit:
        raise TooLarge(f"this would have {show(count)} {what}, and the limit is {limit:,}")


def weight(value: Scalar, known: dict[int, int] | None = None) -> int:
    """The items in a value at every depth, which is the work of comparing it. Shared parts count each time."""
    if type(value) not in (tuple, Set, TableValue):
        return 1
    known = {} if known is None else known
    if id(value) not in known:
        parts = value.values if type(value) is TableValue else items(value)
        is_flat = {tuple, Set, TableValue}.isdisjoint(map(type, parts))
        known[id(value)] = len(parts) if is_flat else sum(weight(part, known) for part in parts)
    return max(known[id(value)], 1)


def total(values: Iterable[Scalar]) -> Numeric:
    return number(folded(add, list(map(number, values)), 0))


def folded(combine: Callable[[Scalar, Scalar], Scalar], values: Sequence[Scalar], neutral: Scalar) -> Scalar:
    """Combine by halves. Going from left to right would cost the square of the result's digits."""
    if len(values) <= 64:
        return reduce(combine, values, neutral)
    half = len(values) // 2
    return combine(folded(combine, values[:half], neutral), folded(combine, values[half:], neutral))


def add(a: Scalar, b: Scalar) -> Scalar:
    if isinstance(a, EXACT) and isinstance(b, EXACT):
        return numbers.tidy(a + b)
    if (is_list(a) and is_list(b)) or type(a) is type(b) is str:
        expect_items(size(a) + size(b))
        return f"{a}{b}" if type(a) is str else (*items(a), *items(b))
    return numbers.arithmetic(operator.add, number(a), number(b))


def subtract(a: Scalar, b: Scalar) -> Scalar:
    if type(a) is Set and type(b) is Set:
        return Set(item for item in a.members if item not in b.members)
    return numbers.arithmetic(operator.sub, number(a), number(b))


def multiply(a: Scalar, b: Scalar) -> Scalar:
    if isinstance(a, EXACT) and isinstance(b, EXACT):
        return numbers.tidy(a * b)
    for sequence, times in (a, b), (b, a):
        if (is_list(sequence) or type(sequence) is str) and isinstance(times, int):
            expect_items(max(size(sequence), weight(sequence)) * times)
            return (sequence if type(sequence) is str else tuple(sequence)) * max(0, min(times, MAX_ITEMS))
    return numbers.arithmetic(operator.mul, number(a), number(b))


def divide(a: Scalar, b: Scalar) -> Numeric:
    return numbers.arithmetic(operator.truediv, number(a), number(b))


def floor_divide(a: Scalar, b: Scalar) -> Numeric:
    return numbers.floor_divide(number(a), number(b))


def modulo(a: Scalar, b: Scalar) -> Scalar:
    return subtract(a, multiply(floor_divide(a, b), b))


def interval(low: Scalar, high: Scalar) -> range:
    return range(integer(low, "the end of a range"), integer(high, "the end of a range") + 1)


def equal(a: Scalar, b: Scalar) -> bool:
    if is_number(a) and is_number(b):
        return numbers.compare(a, b) == 0
    if is_list(a) and is_list(b):
        return size(a) == size(b) and (a == b or all(map(equal, items(a), items(b))))
    if type(a) is Set and type(b) is Set:
        return all(contains(b, item) for item in a.members) and all(contains(a, item) for item in b.members)
    if type(a) is TableValue and type(b) is TableValue:
        return equal(Set(a.members), Set(b.members)) and all(equal(index(a, k), index(b, k)) for k in a.members)
    return type(a) is type(b) and bool(a == b)


def order(a: Scalar, b: Scalar) -> int:
    """-1, 0 or 1, for two numbers, two words or two lists."""
    if type(a) is str and type(b) is str:
        return int(a > b) - int(a < b)
    if is_list(a) and is_list(b):
        return next(filter(None, map(order, items(a), items(b))), order(size(a), size(b)))
    if not (is_number(a) and is_number(b)):
        raise EvaluationError(f"{describe(a)} and {describe(b)} have no order")
    return numbers.compare(a, b)


def extreme(sign: int, a: Scalar, b: Scalar) -> Scalar:
    """The greater for 1, and the lesser for -1. Of numbers that are too close to order, a ball that holds both."""
    if Real in (type(a), type(b)) and float not in (type(a), type(b)):
        x, y = numbers.finite(number(a)), numbers.finite(number(b))
        left, right = numbers.ball(x), numbers.ball(y)
        if left.overlaps(right) and type(gap := reals.add(x, y, -1)) is Real and gap.ball.contains(0):
            return numbers.real(left.union(right), gap.at)
    return b if order(b, a) == sign else a


def at_most(a: Scalar, b: Scalar) -> bool:
    return all(contains(b, item) for item in items(a)) if type(a) is type(b) is Set else order(a, b) <= 0


def less(a: Scalar, b: Scalar) -> bool:
    return at_most(a, b) and size(a) < size(b) if type(a) is type(b) is Set else order(a, b) < 0


def contains(collection: Scalar, item: Scalar) -> bool:
    if type(collection) is str:
        if type(item) is not str:
            raise EvaluationError(f"only a word can be in a word, not {describe(item)}")
        return item in collection
    if type(collection) is range:
        whole = numbers.floor(item) if is_number(item) else None
        return type(whole) is int and whole in collection and equal(whole, item)
    if isinstance(collection, (Set, TableValue)):
        if as_key(item) in collection.members:
            return True
        if type(item) is str or (_is_exact(item) and not numbers.closeness.get()):
            return False
    return any(equal(item, member) for member in items(collection))


def _is_exact(value: Scalar) -> bool:
    return all(map(_is_exact, value)) if type(value) is tuple else isinstance(value, (str, int, Rational))


def index(collection: Scalar, key: Scalar) -> Scalar:
    if type(collection) is TableValue:
        found = collection.members.get(key := as_key(key))
        if found is None and not _is_exact(key):
            found = next((value for known, value in collection.members.items() if equal(known, key)), None)
        if found is None:
            nearest = did_you_mean(show(key), map(show, collection.members)) if type(key) is str else None
            raise EvaluationError(
                f"the table has no key {show(key)}", nearest or f"it has {show(Set(collection.members))}"
            )
        if found is UNSET:
            raise EvaluationError(f"the table gives {show(key)} more than one value")
        return found
    if type(collection) is not tuple and not isinstance(collection, (range, str)):
        raise EvaluationError(f"{describe(collection)} cannot be indexed")
    return collection[position(key, size(collection))]


def position(key: Scalar, length: int) -> int:
    if type(key) is tuple:
        raise EvaluationError(
            f"an index must be a whole number, not {describe(key)}", "index a list of lists as a[i][j]"
        )
    place = integer(key, "an index")
    if not 0 <= place < length:
        extent = f"outside 0..{length - 1}" if length else "into an empty list"
        raise EvaluationError(f"index {show(place)} is {extent}", "indexes do not wrap around" if place < 0 else None)
    return place


def unpack(value: Scalar, count: int) -> Sequence[Scalar]:
    if not is_list(value) or size(value) != count:
        raise EvaluationError(f"{count} values are expected, not {describe(value)}")
    return items(value)


def fraction(numerator: int, denominator: int) -> ExactNumber:
    return numerator // denominator if numerator % denominator == 0 else Rational(numerator, denominator)
