"""Exact arithmetic on arrays. Each function gives None where it does not apply, and the general way is taken.

Numerators stay in int64 while a bound proves that they fit, and otherwise become Python's integers.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from mdpdsl.compiler.values.numbers import EXACT
from mdpdsl.compiler.values.vectors import WIDEST, WORD_LIMIT, Coded, Fractions, Value, flags, integers
from mdpdsl.core.arrays import Array, Bools, Ints


def as_fractions(value: Value) -> Fractions | None:
    """A single rational has one numerator, which numpy broadcasts."""
    if type(value) is Fractions:
        return value
    if isinstance(value, EXACT):
        numerator = int(value.numerator)
        held = np.array([numerator], np.int64 if abs(numerator) < WORD_LIMIT else object)
        return Fractions(held, int(value.denominator), abs(numerator))
    pool = value.pool.fractions if type(value) is Coded else None
    return pool.take(value.codes) if type(value) is Coded and pool is not None else None


def whole(value: Value) -> Ints | None:
    """A vector of whole numbers as an int64 array."""
    if type(value) is not Fractions:
        return None
    value = value if value.denominator == 1 and value.bound < WORD_LIMIT else reduced(value)
    return _held(value, False) if value.denominator == 1 and value.bound < WORD_LIMIT else None


def reduced(a: Fractions) -> Fractions:
    """With the least denominator, the tightest bound, and machine integers if they will do."""
    if a.numerators.dtype == bool:
        return a
    numerators, common = a.numerators, a.denominator
    if common > 1:
        if numerators.dtype == object:
            common = math.gcd(common, *numerators.tolist())
        else:
            divisor = int(np.gcd.reduce(numerators))
            common = math.gcd(common, divisor)
            if not divisor:
                return Fractions(numerators, 1, 0)
    result = Fractions(numerators // common if common > 1 else numerators, a.denominator // common)
    result.numerators = _held(result, result.bound >= WORD_LIMIT)
    return result


def aligned(parts: Sequence[Fractions], room: int = 1) -> tuple[list[Array], int, list[int]] | None:
    """Numerators over a common denominator, that denominator, and their bounds, which may grow `room` times."""
    common, bounds = parts[0].denominator, [part.bound or 1 for part in parts]
    if max(bounds) * room < WORD_LIMIT and all(part.denominator == common for part in parts):
        return [part.numerators.astype(np.int64, copy=False) for part in parts], common, bounds
    for attempt in range(2):
        common = math.lcm(*(part.denominator for part in parts))
        scales = [common // part.denominator for part in parts]
        bounds = [max(part.bound, 1) * scale for part, scale in zip(parts, scales, strict=True)]
        is_wide = max(bounds) * room >= WORD_LIMIT
        if attempt or not is_wide or (_is_big(*parts) and max(common, *bounds) <= WIDEST):
            break
        parts = [reduced(part) for part in parts]
    if max(common, *bounds) > WIDEST:
        return None
    held = [_held(part, is_wide) for part in parts]
    return [x * scale if scale > 1 else x for x, scale in zip(held, scales, strict=True)], common, bounds


def _is_big(*parts: Fractions) -> bool:
    """Whether Python's integers are in use already, so that reducing is costly and would seldom help."""
    return any(len(part) > 1 and part.numerators.dtype == object for part in parts)


def _held(a: Fractions, is_wide: bool) -> Array:
    return a.numerators.astype(object if is_wide else np.int64, copy=False)


def additive(combine: np.ufunc, a: Fractions, b: Fractions) -> Fractions | None:
    if not (found := aligned([a, b], room=2)):
        return None
    (x, y), common, bounds = found
    return Fractions(combine(x, y), common, sum(bounds))


def multiply(a: Fractions, b: Fractions) -> Fractions | None:
    if a.bound * b.bound >= (WIDEST if _is_big(a, b) else WORD_LIMIT):
        a, b = reduced(a), reduced(b)
    bound, denominator = max(a.bound, 1) * max(b.bound, 1), a.denominator * b.denominator
    if max(bound, denominator) > WIDEST:
        return None
    x, y = _held(a, bound >= WORD_LIMIT), _held(b, bound >= WORD_LIMIT)
    product = y if len(x) == 1 and x[0] == 1 else x if len(y) == 1 and y[0] == 1 else x * y
    return Fractions(product, denominator, bound)


def divide(a: Fractions, b: Fractions) -> Fractions | None:
    if len(b) != 1 or not (divisor := int(b.numerators[0])):
        return None
    return multiply(a, integers([b.denominator if divisor > 0 else -b.denominator], abs(divisor)))


def sum_fits(a: Fractions, b: Fractions) -> bool:
    """Whether int64 holds both over a common denominator. The next two ask the same for `*` and `/`."""
    common = math.lcm(a.denominator, b.denominator)
    return 2 * max(a.bound * (common // a.denominator), b.bound * (common // b.denominator)) < WORD_LIMIT


def product_fits(a: Fractions, b: Fractions) -> bool:
    return a.bound * b.bound < WORD_LIMIT


def quotient_fits(a: Fractions, b: Fractions) -> bool:
    return len(b) == 1 and a.bound * b.denominator < WORD_LIMIT


def floor_divide(a: Fractions, b: Fractions) -> Fractions | None:
    if not (found := aligned([a, b])) or not np.all(b.numerators):
        return None
    (x, y), _, bounds = found
    return Fractions(x // y, 1, bounds[0])


def modulo(a: Fractions, b: Fractions) -> Fractions | None:
    if not (found := aligned([a, b])) or not np.all(b.numerators):
        return None
    (x, y), common, bounds = found
    return Fractions(x % y, common, bounds[1])


def compare(relation: np.ufunc, a: Fractions, b: Fractions) -> Fractions | None:
    found = aligned([a, b])
    return flags(relation(*found[0])) if found else None


def is_boolean(value: Value) -> bool:
    return type(value) is bool or (type(value) is Fractions and value.numerators.dtype == bool)


def select(condition: Bools, a: Value, b: Value) -> Fractions | None:
    if is_boolean(a) and is_boolean(b):
        yes, no = (side.numerators if type(side) is Fractions else bool(side) for side in (a, b))
        return flags(no ^ (condition & (yes ^ no)))
    x, y = as_fractions(a), as_fractions(b)
    return None if x is None or y is None else extreme(lambda yes, no: np.where(condition, yes, no), x, y)


def extreme(pick: Callable[[Array, Array], Array], a: Fractions, b: Fractions) -> Fractions | None:
    if not (found := aligned([a, b])):
        return None
    held, common, bounds = found
    return Fractions(pick(*held), common, max(bounds))
