"""Single exact numbers, and the boundary with every other number type.

`Rational` is flint's `fmpq`, the element type of sympy's `QQ`. It does not compare or add with floats or
`Fraction`s, so whatever comes from outside passes through `rational` first.
"""

import math
import re
from fractions import Fraction
from typing import TYPE_CHECKING, SupportsFloat, SupportsInt, TypeAlias, cast

from flint import fmpq, fmpz

from mdpdsl.core.diagnostics import abridged
from mdpdsl.core.limits import MAX_DIGITS

if TYPE_CHECKING:
    from sympy import Expr

Rational: TypeAlias = fmpq
Number: TypeAlias = Rational | float  # among exact numbers, a float is inf, -inf, or nan for "undefined"

ZERO = Rational(0)
ONE = Rational(1)

_DECIMAL = re.compile(r"([+-]?)(?=\.?[0-9])([0-9]*)\.?([0-9]*)(?:[eE]([+-]?[0-9]+))?")


def rational(value: object) -> Rational:
    """An int, a `Fraction`, a sympy rational, text, or a float, which means the simplest fraction near it."""
    if isinstance(value, fmpq):
        return value
    if isinstance(value, str):
        return parse_rational(value)
    if hasattr(value, "numerator") and hasattr(value, "denominator"):
        return Rational(int(value.numerator), int(value.denominator))
    return simplest_fraction(float(cast(SupportsFloat, value)))


def parse_rational(text: str) -> Rational:
    """A decimal such as `-1.5e-3`, or a fraction of two. Raises ValueError, whose text is the cause."""
    top, slash, bottom = text.partition("/")
    numerator, denominator = _parse_decimal(top), _parse_decimal(bottom) if slash else ONE
    if numerator is None or denominator is None:
        raise ValueError(f"{abridged(text)!r} is not a number")
    if denominator == 0:
        raise ValueError(f"{abridged(text)} divides by zero")
    return numerator / denominator


def _parse_decimal(text: str) -> Rational | None:
    match = _DECIMAL.fullmatch(text.strip())
    if not match:
        return None
    sign, whole, places, exponent = match.groups("0")
    if len(exponent) > 12 or len(whole) + len(places) + abs(int(exponent)) > MAX_DIGITS:
        raise ValueError(f"{abridged(text)} has more than {MAX_DIGITS:,} digits")
    size = fmpz(whole + places) * Rational(10) ** (int(exponent) - len(places))
    return -size if sign == "-" else size


def simplest_fraction(x: float) -> Rational:
    """The fraction with the least denominator within 4 ulps: 0.1 is 1/10, and 0.33333333333333337 is 1/3."""
    if not math.isfinite(x):
        raise ValueError(f"{x} is not a finite number")
    if abs(x) >= 2**49:  # several integers are in reach, so take the one that was probably typed
        return Rational(round(Fraction(repr(x))))
    return simplest_near(x, 4 * math.ulp(x)) or binary_value(x)  # the least floats are that near to 0


def simplest_near(x: float, reach: float) -> Rational:
    centre, radius = binary_value(abs(x)), binary_value(reach)
    size = simplest_between(max(centre - radius, ZERO), centre + radius)
    return -size if x < 0 else size


def simplest_between(low: Rational, high: Rational) -> Rational:
    """The fraction with the least denominator in [low, high], for 0 <= low <= high, by continued fractions."""
    (a, b), (c, d) = (int(low.p), int(low.q)), (int(high.p), int(high.q))
    p, q, p_before, q_before = 1, 0, 0, 1
    while True:
        whole, rest = divmod(a, b)
        if rest == 0 or (whole + 1) * d <= c:
            whole += rest != 0
            return Rational(whole * p + p_before, whole * q + q_before)
        p, q, p_before, q_before = whole * p + p_before, whole * q + q_before, p, q
        a, b, c, d = d, c - whole * d, b, rest


def binary_value(x: float) -> Rational:
    """Exactly the number that a finite float stores."""
    return Rational(*x.as_integer_ratio())


def quotient(numerator: SupportsInt, denominator: SupportsInt) -> float:
    """The float nearest to a ratio of integers, with a positive denominator. It overflows to infinity."""
    try:
        return int(numerator) / int(denominator)
    except OverflowError:
        return math.inf if int(numerator) > 0 else -math.inf


def to_float(number: Number) -> float:
    return number if isinstance(number, float) else quotient(number.numerator, number.denominator)


def to_sympy(number: Number) -> "Expr":
    """An exact number as Python users receive it: a `sympy.Rational`, or `oo`, `-oo` or `nan`."""
    import sympy

    if isinstance(number, float):
        return sympy.sympify(number)
    return sympy.Rational.from_coprime_ints(int(number.numerator), int(number.denominator))
