"""From a row with a collection or a distribution to one row for each of its items or outcomes."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from mdpdsl.compiler.blocks import reserve
from mdpdsl.compiler.values import amounts, fractions, numbers, operators, scalars
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.numbers import Formula
from mdpdsl.compiler.values.quotients import Quotients
from mdpdsl.compiler.values.scalars import TableValue, describe, is_number, show
from mdpdsl.compiler.values.scattering import joined
from mdpdsl.compiler.values.vectors import Bundle, Fractions, Vector, apply, each, spread, take, vector
from mdpdsl.core.arrays import Ints, members, offsets

REST = "rest"


class Draws(NamedTuple):
    """Outcomes of positive probability, each with the row that it belongs to."""

    rows: Ints
    outcome: Any
    probability: Any


def explode(value: Any, size: int, what: str) -> tuple[Ints, Vector]:
    """Every item of each row's collection, in order: the row that it belongs to, and the item."""
    scalars.expect_items(operators.longest(value), what)
    if type(value) is Bundle and (limits := operators.ends(value)):
        sizes = operators.length(value).numerators.astype(np.int64)
        reserve(int(sizes.sum()), what)
        rows = np.repeat(np.arange(size), sizes)
        return rows, operators.add(take(limits[0], rows), Fractions(np.arange(len(rows)) - offsets(sizes)[rows]))
    if type(value) is Bundle and value.items:
        present, items = zip(*operators.entries(value), strict=True)
        parts = [np.flatnonzero(operators.mask(held, size)) for held in present]
        reserve(sum(map(len, parts)), what)
        order = np.argsort(rows := np.concatenate(parts), kind="stable")
        return rows[order], spread(_stacked(items, parts), len(rows)).take(order)
    codes, lists = _per_row(scalars.items, value, size)
    owner, picks = _repeated(codes, lists, what)
    return owner, _flattened(lists).take(picks)


def draw(value: Any, size: int) -> Draws:
    if type(value) is Bundle and (value.kind == "table" or value.is_tuple):
        return _draw_by_position(value)
    codes, tables = _per_row(distribution, value, size)
    rows, picks = _repeated(codes, [table.keys for table in tables], "outcomes")
    shares = [table.values for table in tables]
    is_flat = len(tables) == 1 and shares[0][0] is shares[0][-1] and len(set(map(id, shares[0]))) == 1
    probability = shares[0][0] if is_flat else amounts.of_numbers(list(chain.from_iterable(shares))).take(picks)
    return Draws(rows, _flattened([table.keys for table in tables]).take(picks), probability)


def distribution(value: Any) -> TableValue:
    """A table or a list of probabilities, checked, and without the outcomes that cannot happen."""
    if type(value) is TableValue and value.is_distribution:
        return value
    if type(value) is not TableValue and not scalars.is_list(value):
        help = "uniform(...) draws from a set" if type(value) is scalars.Set else "= assigns a value that is certain"
        raise EvaluationError(f"a distribution is expected, not {describe(value)}", help)
    keys, shares = (
        (value.keys, value.values) if type(value) is TableValue else (range(len(scalars.items(value))), value)
    )
    try:
        shares = [possible_share(share) for share in with_rest(shares)]
        expect_one(scalars.total(shares))
    except EvaluationError as error:
        if type(value) is not TableValue:
            error.help = "a list after ~ holds probabilities; uniform(...) draws one of its items"
        raise
    kept = [k for k, share in enumerate(shares) if is_possible(share)]
    return TableValue([keys[k] for k in kept], [shares[k] for k in kept], is_distribution=True)


def with_rest(shares: Sequence[Any], present: Sequence[Any] = ()) -> Sequence[Any]:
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
    return [*shares[: rests[0]], operators.subtract(1, reduce(operators.add, terms, 0)), *shares[rests[0] + 1 :]]


def possible_share(share: Any) -> Any:
    """A probability, or a vector of them, none of which is negative."""
    if type(share) in (Fractions, Quotients) and share.numerators.min(initial=0) >= 0:
        return share
    if isinstance(share, Vector):
        return apply(possible_share, share)
    if not is_number(share):
        raise EvaluationError(f"a probability must be a number, not {describe(share)}")
    if numbers.sign(share.value if type(share) is Formula else share) < 0:
        raise EvaluationError(
            f"a probability is negative: {show(share)}", "if it is rest, the others sum to more than 1"
        )
    return share


def is_possible(share: Any) -> Any:
    """Whether a probability is not 0. A formula counts, whatever its value is now."""
    if isinstance(share, Vector):
        return operators.truth(share) if type(share) in (Fractions, Quotients) else apply(is_possible, share)
    return type(share) is Formula or numbers.sign(share) != 0


def expect_one(total: Any) -> None:
    if type(total) is Fractions and (whole := fractions.whole(total)) is not None and (whole == 1).all():
        return
    if isinstance(total, Vector):
        each(expect_one, total)
    elif type(total) is Formula or numbers.compare(total, 1):
        raise EvaluationError(f"the probabilities sum to {show(total)}, not 1", "one of them may be rest: what is left")


def _draw_by_position(table: Bundle) -> Draws:
    keys, shares = (table.items, table.values) if table.kind == "table" else (range(len(table.items)), table.items)
    shares = with_rest(shares, table.present)
    shares = [
        possible_share(operators.choose(held, share, 0)) for held, share in zip(table.present, shares, strict=True)
    ]
    expect_one(reduce(operators.add, shares, 0))
    parts = [np.flatnonzero(operators.mask(is_possible(share), table.size)) for share in shares]
    reserve(sum(map(len, parts)))
    return Draws(np.concatenate(parts), _stacked(keys, parts), amounts.prepared(_stacked(shares, parts)))


def _stacked(values: Sequence[Any], parts: Sequence[Ints]) -> Any:
    """Each value at its own rows, end to end."""
    kept = [(value, rows) for value, rows in zip(values, parts, strict=True) if len(rows)] or [(0, parts[0])]
    taken = [
        value if isinstance(value, Vector) and len(value) == len(rows) else take(value, rows) for value, rows in kept
    ]
    return joined(taken, [len(rows) for _, rows in kept])


def _per_row(function: Callable[[Any], Any], value: Any, size: int) -> tuple[Ints, list[Any]]:
    return each(function, value) if isinstance(value, Vector) else (np.zeros(size, np.intp), [function(value)])


def _repeated(codes: Ints, lists: Sequence[Sequence[Any]], what: str) -> tuple[Ints, Ints]:
    """Each row once for each item of its list, and the place of that item in all the lists end to end."""
    sizes = np.array([len(items) for items in lists])
    counts = sizes[codes]
    reserve(int(counts.sum()), what)
    rows = np.repeat(np.arange(len(codes)), counts)
    return rows, np.tile(np.arange(sizes[0]), len(codes)) if len(lists) == 1 else members(offsets(sizes), codes)[0]


def _flattened(lists: Sequence[Sequence[Any]]) -> Vector:
    return vector(lists[0] if len(lists) == 1 else list(chain.from_iterable(lists)))
