"""From a row with a collection or a distribution to one row for each of its items or outcomes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial, reduce
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from mdpdsl.compiler.blocks import reserve
from mdpdsl.compiler.values import amounts, fractions, numbers, operators, scalars
from mdpdsl.compiler.values.amounts import Amount
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.estimates import exact
from mdpdsl.compiler.values.numbers import Formula, Numeric
from mdpdsl.compiler.values.quotients import Quotients
from mdpdsl.compiler.values.scalars import Scalar, TableValue, describe, is_number, show
from mdpdsl.compiler.values.scattering import joined
from mdpdsl.compiler.values.vectors import (
    Bundle,
    Coded,
    Condition,
    Fractions,
    Pool,
    Value,
    Vector,
    apply,
    array,
    each,
    single,
    spread,
    take,
    vector,
)
from mdpdsl.core.arrays import Ints, offsets, spans
from mdpdsl.core.numbers import Rational

REST = "rest"
FLOAT_TOLERANCE = Rational(1, 10**9)  # how far from 1 probabilities that came as floats may sum
T = TypeVar("T")


class Draws(NamedTuple):
    """Outcomes of positive probability, each with the row that it belongs to."""

    rows: Ints
    outcome: Value
    probability: Amount


def explode(value: Value, size: int, what: str) -> tuple[Ints, Vector]:
    """Every item of each row's collection, in order: the row that it belongs to, and the item."""
    scalars.expect_items(operators.longest(value), what)
    if type(value) is Bundle and (limits := operators.ends(value)):
        sizes = array(operators.length(value), size).astype(np.int64)
        reserve(int(sizes.sum()), what)
        rows = np.repeat(np.arange(size), sizes)
        steps = Fractions(np.arange(len(rows)) - offsets(sizes)[rows])
        return rows, spread(operators.add(take(limits[0], rows), steps), len(rows))
    if type(value) is Bundle and value.items:
        present, items = zip(*operators.entries(value), strict=True)
        parts = [np.flatnonzero(operators.mask(held, size)) for held in present]
        reserve(sum(map(len, parts)), what)
        order = np.argsort(rows := np.concatenate(parts), kind="stable")
        return rows[order], spread(_stacked(items, parts), len(rows)).take(order)
    codes, lists = _per_row(scalars.items, value, size)
    return _repeated(codes, lists, what)[:2]


def draw(value: Value, size: int, is_rounded: bool = False) -> Draws:
    """`is_rounded` means that the probabilities may have come as floats, and are then divided by their sum."""
    if type(value) is Bundle and (value.kind == "table" or value.is_tuple):
        return _draw_by_position(value, is_rounded)
    codes, tables = _per_row(partial(distribution, is_rounded=is_rounded), value, size)
    rows, outcome, picks = _repeated(codes, [table.keys for table in tables], "outcomes")
    shares = list(chain.from_iterable(table.values for table in tables))
    is_flat = shares[0] is shares[-1] and len(set(map(id, shares))) == 1
    probability = shares[0] if is_flat else amounts.prepared(Coded(picks, Pool(shares)))
    return Draws(rows, outcome, probability)


def distribution(value: Scalar, is_rounded: bool = False) -> TableValue:
    """A table or a list of probabilities, checked, and without the outcomes that cannot happen."""
    if type(value) is TableValue and value.is_distribution:
        return value
    return _checked(_Identity(id(value), value), is_rounded)


@dataclass(frozen=True)
class _Identity:
    """A value as a key that is quick to hash, however long the value is."""

    address: int
    value: Scalar = field(compare=False)


@lru_cache(256)  # each block of states draws from the same constants
def _checked(key: _Identity, is_rounded: bool) -> TableValue:
    value = key.value
    if type(value) is not TableValue and not scalars.is_list(value):
        help = "uniform(...) draws from a set" if type(value) is scalars.Set else "= assigns a value that is certain"
        raise EvaluationError(f"a distribution is expected, not {describe(value)}", help)
    table = value if type(value) is TableValue else TableValue(range(scalars.size(value)), scalars.items(value))
    try:
        shares = [_share(single(share)) for share in with_rest(table.values)]
        if not sums_to_one(total := scalars.total(shares), is_rounded):
            shares = [scalars.divide(share, total) for share in shares]
    except EvaluationError as error:
        if type(value) is not TableValue:
            error.help = "a list after ~ holds probabilities; uniform(...) draws one of its items"
        raise
    kept = [k for k, share in enumerate(shares) if _is_possible(share)]
    return TableValue([table.keys[k] for k in kept], [shares[k] for k in kept], is_distribution=True)


def with_rest(shares: Sequence[Value], present: Sequence[Condition] = ()) -> Sequence[Value]:
    """Probabilities, with what is left in place of the word `rest`."""
    rests = [k for k, share in enumerate(shares) if type(share) is str and share == REST]
    if not rests:
        return shares
    if len(rests) > 1:
        raise EvaluationError("only one probability may be rest")
    terms = (
        operators.number(operators.choose(held, share, 0))
        for k, (held, share) in enumerate(zip(present or [True] * len(shares), shares, strict=True))
        if k != rests[0]
    )
    return [*shares[: rests[0]], operators.subtract(1, operators.total(terms)), *shares[rests[0] + 1 :]]


def possible_share(share: Value) -> Value:
    """A probability, or a vector of them, none of which is negative."""
    share = exact(share)
    if isinstance(share, (Fractions, Quotients)) and share.numerators.min(initial=0) >= 0:
        return share
    return apply(_share, share)


def _share(share: Scalar) -> Numeric:
    if not is_number(share):
        raise EvaluationError(f"a probability must be a number, not {describe(share)}")
    if numbers.sign(numbers.current(share)) < 0:
        help = "if it is rest, the others sum to more than 1"
        raise EvaluationError(f"a probability is negative: {show(share)}", help)
    return share


def is_possible(share: Value) -> Condition:
    """Whether a probability is not 0. A formula counts, whatever its value is now."""
    return operators.truth(share) if type(share) in (Fractions, Quotients) else apply(_is_possible, share)


def _is_possible(share: Numeric) -> bool:
    return type(share) is Formula or numbers.sign(share) != 0


def sums_to_one(total: Value, is_rounded: bool = False) -> bool:
    """False if a sum misses 1 by the rounding of floats, which `is_rounded` allows. Any other miss is an error."""
    total = exact(total)
    if (whole := fractions.whole(total)) is not None and (whole == 1).all():
        return True
    if isinstance(total, Vector):
        return all(each(partial(sums_to_one, is_rounded=is_rounded), total)[1])
    if numbers.is_one(total := scalars.number(total)):
        return True
    is_near = is_rounded and type(total) is not Formula and abs(numbers.ball(total) - 1) <= FLOAT_TOLERANCE
    if not is_near:
        raise EvaluationError(f"the probabilities sum to {show(total)}, not 1", "one of them may be rest: what is left")
    return False


def _draw_by_position(table: Bundle, is_rounded: bool) -> Draws:
    keys, shares = (table.items, table.values) if table.kind == "table" else (range(len(table.items)), table.items)
    pairs = zip(table.present, with_rest([exact(share) for share in shares], table.present), strict=True)
    shares = [possible_share(operators.choose(held, share, 0)) for held, share in pairs]
    if not sums_to_one(total := reduce(operators.add_numbers.precisely, shares), is_rounded):
        shares = [operators.divide.precisely(share, total) for share in shares]
    parts = [np.flatnonzero(operators.mask(is_possible(share), table.size)) for share in shares]
    reserve(sum(map(len, parts)))
    return Draws(np.concatenate(parts), _stacked(keys, parts), amounts.prepared(_stacked(shares, parts)))


def _stacked(values: Sequence[Value], parts: Sequence[Ints]) -> Value:
    """Each value at its own rows, end to end."""
    kept = [(value, rows) for value, rows in zip(values, parts, strict=True) if len(rows)] or [(0, parts[0])]
    taken = [
        value if isinstance(value, Vector) and len(value) == len(rows) else take(value, rows) for value, rows in kept
    ]
    return joined(taken, [len(rows) for _, rows in kept])


def _per_row(function: Callable[[Scalar], T], value: Value, size: int) -> tuple[Ints, list[T]]:
    return each(function, value) if isinstance(value, Vector) else (np.zeros(size, np.intp), [function(value)])


def _repeated(codes: Ints, lists: Sequence[Sequence[Scalar]], what: str) -> tuple[Ints, Vector, Ints]:
    """Each row once for each item of its list, that item, and its place in all the lists end to end."""
    sizes = np.array([len(items) for items in lists])
    counts = sizes[codes]
    reserve(int(counts.sum()), what)
    rows = np.repeat(np.arange(len(codes)), counts)
    if len(lists) > 1:
        picks = spans(offsets(sizes)[codes], counts)
        return rows, vector(list(chain.from_iterable(lists))).take(picks), picks
    picks = np.tile(np.arange(sizes[0]), len(codes))
    are_places = lists[0] == range(sizes[0])
    return rows, Fractions(picks, 1, len(lists[0])) if are_places else vector(lists[0]).take(picks), picks
