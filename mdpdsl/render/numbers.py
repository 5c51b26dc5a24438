"""Numbers for people: fractions where they are exact, and otherwise only the digits that are proven."""

from decimal import Decimal
from keyword import iskeyword
from math import inf, isfinite, isnan, log10
from typing import TYPE_CHECKING, TypeGuard

from flint import fmpz

from mdpdsl.core.numbers import ZERO, Number, Rational, binary_value
from mdpdsl.render.mathematics import Math, formula, fraction, math, word
from mdpdsl.render.notation import notation

if TYPE_CHECKING:
    from sympy import Expr

PLACES = 6
LONGEST_FRACTION = 48  # digits, above and below the line together

_LONGEST_DECIMAL = 10  # places, in a decimal that stands for a fraction
_MOST_TERMS_FOR_SYMPY = 24  # of a formula; a longer one writes itself
_TEN, _HALF = Rational(10), Rational(1, 2)


def exact(number: "Number | Expr", longest: int = LONGEST_FRACTION) -> Math:
    """`7/2`, `3.5`, `inf` or a formula, which `--decimals` leaves alone. One too long to read is `~= 0.123457`."""
    if isinstance(number, float):
        return rounded(number)
    if is_formula(number):
        return formula(number)
    if _is_short_decimal(number):
        return rounded(number, places=_LONGEST_DECIMAL)
    if digits(number) > longest:
        return math("~= ", rounded(number))
    top, bottom = str(abs(number.numerator)), str(number.denominator)
    return math("-" * (number < 0), top if bottom == "1" else fraction(top, bottom))


def exact_with_decimal(number: "Number | Expr", longest: int = LONGEST_FRACTION) -> Math:
    """A result: `3`, `7/2 = 3.5` or `1/3 ~= 0.333333`; or with `--decimals`, only that."""
    if notation().decimals is not None and not is_formula(number):
        return decimal(number)
    if not is_fraction(number) or digits(number) > longest:
        return exact(number, longest)
    ends = (number * _TEN ** _decimals(number, PLACES, PLACES)).denominator == 1
    return math(exact(number, longest), " = " if ends else " ~= ", decimal(number))


def decimal(number: Number, bound: float = 0.0, places: int = PLACES, significant: int = PLACES) -> Math:
    """A result, `rounded` as the reader asked, and otherwise as these arguments say."""
    if (asked := notation().decimals) is None:
        return rounded(number, bound, places, significant)
    return rounded(number, bound, asked, None)


def rounded(number: Number, bound: float = 0.0, places: int = PLACES, significant: int | None = PLACES) -> Math:
    """To `places` decimals, or more for `significant` digits, but only as far as the truth surely rounds the same.

    The truth is within `bound` of the number. Where that leaves next to no digit, this is the interval itself.
    """
    if not bound < inf:
        return word("unknown")
    if isinstance(number, float) and not isfinite(number):
        return word("undefined") if isnan(number) else math("inf" if number > 0 else "-inf")
    centre = binary_value(float(number)) if isinstance(number, float) else Rational(number)
    reach = binary_value(float(bound))
    decimals = _decimals(centre, places, significant) if abs(centre) > reach else places
    while (units := _rounded(centre - reach, decimals)) != _rounded(centre + reach, decimals):
        decimals = min(decimals - 1, -_exponent(reach))
    if reach and decimals < min(2, places) and abs(units) < 10:
        decimals = 1 - _exponent(reach)
        low, high = ((centre - reach) * _TEN**decimals).floor(), ((centre + reach) * _TEN**decimals).ceil()
        return math("[", _written(low, decimals), ", ", _written(high, decimals), "]")
    if not reach and units == centre * _TEN**decimals:
        while decimals > 0 and units % 10 == 0:
            units, decimals = units // 10, decimals - 1
    return _written(units, decimals if units else min(decimals, places), is_fixed=0 <= decimals <= places)


def upper_bound(bound: Number) -> Math:
    """To two digits, rounded up, so that it is still a bound."""
    if bound == 0 or (isinstance(bound, float) and not isfinite(bound)):
        return decimal(bound)
    size = binary_value(float(bound)) if isinstance(bound, float) else bound
    decimals = 1 - _exponent(size)
    units = (size * _TEN**decimals).ceil()
    return _written(10, decimals - 1) if units == 100 else _written(units, decimals)


def places_for(tolerance: float) -> int:
    """Enough decimals to show the accuracy that was asked for."""
    return max(PLACES, round(-log10(tolerance))) if 0 < tolerance < 1 else PLACES


def full_decimal(number: Rational) -> Decimal:
    """Correctly rounded to a float's 17 digits, at any size."""
    decimals = 16 - _exponent(number) if number else 0
    return Decimal(f"{_rounded(number, decimals)}e{-decimals}")


def exact_text(number: "Number | Expr") -> str | None:
    """The whole of an exact number or formula, for JSON and CSV; None where it is undefined."""
    if isinstance(number, float):
        return None if isnan(number) else str(number)
    if getattr(number, "terms", 0) > _MOST_TERMS_FOR_SYMPY:
        return str(number)
    expression: Expr = number.as_expr() if is_formula(number) else number
    # sympify cannot read `lambda`, whatever locals it is given.
    reserved = [symbol for symbol in getattr(expression, "free_symbols", ()) if iskeyword(symbol.name)]
    return str(expression.xreplace({x: type(x)(f"Symbol({x.name!r})") for x in reserved}) if reserved else expression)


def is_formula(number: object) -> TypeGuard["Expr"]:
    return hasattr(number, "as_expr")


def is_fraction(number: object) -> TypeGuard[Rational]:
    """Whether `exact` writes it as one, so that a decimal would help to read it."""
    return type(number) is Rational and number.denominator != 1 and not _is_short_decimal(number)


def digits(number: Rational) -> int:
    """About how many it takes to write a fraction."""
    return int((number.numerator.bit_length() + number.denominator.bit_length()) * log10(2)) + 1


def _is_short_decimal(number: Rational) -> bool:
    """Whether the notation wants a decimal, and one is exact and hardly longer than the fraction."""
    if not notation().prefers_decimals or number.denominator == 1 or abs(number) >= 10**15:
        return False
    return bool((number * _TEN ** min(_LONGEST_DECIMAL, max(PLACES, digits(number)))).denominator == 1)


def _decimals(number: Rational, places: int, significant: int | None) -> int:
    if number == ZERO:
        return places
    exponent = _exponent(number)
    if exponent >= 15:
        return (significant or PLACES) - 1 - exponent
    return places if significant is None else max(places, significant - 1 - exponent)


def _exponent(number: Rational) -> int:
    """Of the leading digit."""
    estimate = int((number.numerator.bit_length() - number.denominator.bit_length()) * log10(2)) + 1
    while _TEN**estimate > abs(number):
        estimate -= 1
    return estimate


def _rounded(number: Rational, decimals: int) -> fmpz:
    """In units of the last place, with halves away from zero."""
    units = (abs(number) * _TEN**decimals + _HALF).floor()
    return -units if number < 0 else units


def _written(units: int | fmpz, decimals: int, is_fixed: bool = False) -> Math:
    sign, figures = "-" * (units < 0), str(abs(units))
    exponent = len(figures) - 1 - decimals
    if is_fixed or units == 0 or (decimals >= 0 and exponent >= -4):
        figures = figures.rjust(decimals + 1, "0")
        return math(sign + (f"{figures[:-decimals]}.{figures[-decimals:]}" if decimals > 0 else figures))
    mantissa = math(f"{sign}{figures[0]}.{figures[1:]}".rstrip("."))
    power = f"<mo>×</mo><msup><mn>10</mn><mrow>{math(str(exponent)).markup}</mrow></msup>"
    return math(mantissa, Math(f"e{exponent}", rf"\times 10^{{{exponent}}}", power))
