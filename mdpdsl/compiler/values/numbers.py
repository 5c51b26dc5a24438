"""Arithmetic on single numbers: `int` and `bool`, a `Rational` that is not whole, a `Real`, or a `Formula`.

In a claim there are also the floats inf and -inf.
"""

import math
import operator
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

from flint import arb, fmpz

from mdpdsl.compiler.values.errors import EvaluationError, TooLarge, Undecided
from mdpdsl.core.limits import MAX_DIGITS
from mdpdsl.core.numbers import Rational
from mdpdsl.language.syntax import Place

MAX_BITS = int(MAX_DIGITS * math.log2(10)) + 1
_ROUNDING = 2.0**-150  # a ball this narrow around a number is that number

# The relative distance within which approximate numbers are equal. Claims set it; rules have none.
closeness: ContextVar[float] = ContextVar("closeness", default=0.0)


class Real:
    """A number that is only known to lie in a ball, and the place that made it so."""

    __slots__ = ("at", "ball")

    def __init__(self, ball: arb, at: Place | None) -> None:
        self.ball, self.at = ball, at

    def __hash__(self) -> int:
        return hash(float(self.ball))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Real) and bool(self.ball.overlaps(other.ball))


class Formula(NamedTuple):
    """A rational function of the symbolic constants, with its value where they have theirs."""

    element: Any
    value: Any

    def refusal(self, use: str) -> EvaluationError:
        names = " and ".join(sorted(map(str, self.element.as_expr().free_symbols)))
        help = "only probabilities, rewards, terminal and final values and the discount may depend on a symbol"
        return EvaluationError(f"{names} cannot be symbolic: it {use}", help)


RATIONALS = frozenset([int, bool, Rational])
NUMBERS = RATIONALS | {Real, Formula, float}


def tidy(number: Any) -> Any:
    """A rational as an int if it is whole, and no longer than the limit."""
    is_whole = type(number) is int
    if (number.bit_length() if is_whole else number.height_bits()) > MAX_BITS:
        raise _too_long()
    return number if is_whole or number.q != 1 else int(number.p)


def ball(number: Any) -> arb:
    if type(number) is Real:
        return number.ball
    if type(number) is Formula:
        raise number.refusal("meets an irrational number here")
    if type(number) is float:
        raise EvaluationError("inf cannot be used here")
    return arb(number)


def real(enclosure: arb, at: Place | None) -> Any:
    if not enclosure.is_finite():
        raise Undecided("this number is too large, or not known closely enough, to compute with")
    return 0 if enclosure.is_zero() else Real(enclosure, at)


def arithmetic(apply: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    """`+`, `-`, `*` or `/`."""
    kinds = {type(a), type(b)}
    if apply is operator.truediv:
        if sign(b.value if type(b) is Formula else b) == 0:
            raise EvaluationError("division by zero")
        a = Rational(a) if type(a) in (int, bool) else a
    if kinds <= RATIONALS:
        return tidy(apply(a, b))
    if float in kinds:
        result = apply(*(x if type(x) is float else float(sign(x)) for x in (a, b)))
        if math.isnan(result):
            raise EvaluationError("this arithmetic on inf has no value")
        return result or 0
    if Real in kinds:
        return real(apply(ball(a), ball(b)), a.at if type(a) is Real else b.at)
    (x, x_now), (y, y_now) = (z if type(z) is Formula else (Rational(z), z) for z in (a, b))
    return _formula(apply(x, y), arithmetic(apply, x_now, y_now))


def _formula(element: Any, value: Any) -> Any:
    return value if element.numer.is_ground and element.denom.is_ground else Formula(element, value)


def sign(number: Any) -> int:
    return compare(number, 0)


def compare(a: Any, b: Any, is_lenient: bool = True) -> int:
    """-1, 0 or 1. `closeness` applies where the numbers cannot be told apart, and if `is_lenient` everywhere."""
    kinds = {type(a), type(b)}
    if Formula in kinds:
        raise (a if type(a) is Formula else b).refusal("decides a condition here, which shapes the model")
    if float in kinds:
        a, b = (x if type(x) is float else 0.0 for x in (a, b))
    elif Real in kinds:
        return _compare_balls(ball(a), ball(b), is_lenient)
    return int(a > b) - int(a < b)


def _compare_balls(a: arb, b: arb, is_lenient: bool) -> int:
    difference, tolerance = a - b, closeness.get()
    side = int(difference > 0) - int(difference < 0)
    if side and not (tolerance and is_lenient):
        return side
    size = max(a.abs_lower(), b.abs_lower())
    if abs(difference) <= (size * tolerance if tolerance else (size + 1) * _ROUNDING):
        return 0
    if abs(difference) > size * tolerance:
        return side
    if not side and difference.rad() < _ROUNDING * 2.0**-100:
        return 0
    raise Undecided(f"{a.str(12)} and {b.str(12)} are not known closely enough to compare")


def floor(number: Any) -> Any:
    if type(number) is Formula:
        raise number.refusal("is rounded here")
    if type(number) is not Real:
        return number if type(number) is float else int(Rational(number).floor())
    if not number.ball.rad() < 0.25:
        raise Undecided("this number is not known to enough digits to round it here")
    nearest = int((number.ball.mid() + 0.5).mid().floor().unique_fmpz())
    return nearest - (compare(number, nearest, is_lenient=False) < 0)


def power(base: Any, exponent: Any, at: Place | None) -> Any:
    if type(exponent) is Formula:
        raise exponent.refusal("is an exponent here")
    if type(exponent) in (int, bool):
        return _whole_power(base, int(exponent))
    if sign(base) < 0:
        raise EvaluationError("a negative number has no fractional power")
    if sign(base) == 0:
        return _whole_power(0, sign(exponent))
    if type(base) in RATIONALS and type(exponent) is Rational and (root := _root(Rational(base), int(exponent.q))):
        return _whole_power(tidy(root), int(exponent.p))
    return 1 if base == 1 else real(ball(base) ** ball(exponent), at)


def _whole_power(base: Any, exponent: int) -> Any:
    if exponent < 0:
        return _whole_power(arithmetic(operator.truediv, 1, base), -exponent)
    if exponent == 0 or type(base) is float:
        return base ** (2 - exponent % 2) if exponent else 1
    if type(base) is Real:
        return real(base.ball**exponent, base.at)
    if type(base) is Formula:
        if exponent > 10_000:
            raise base.refusal("is raised to too high a power here")
        return _formula(base.element**exponent, _whole_power(base.value, exponent))
    base = Rational(base)
    if base.height_bits() <= 1:
        return tidy(base ** (2 - exponent % 2))
    if exponent > MAX_BITS or exponent * math.log2(int(max(abs(base.p), base.q))) > MAX_BITS:
        raise _too_long()
    return tidy(base**exponent)


def _root(number: Rational, degree: int) -> Rational | None:
    if degree > number.height_bits():
        return None
    root = Rational(number.p.root(degree), number.q.root(degree))
    return root if root**degree == number else None


def floor_divide(a: Any, b: Any) -> Any:
    if type(a) is int and type(b) is int and b:
        return a // b if a.bit_length() < 10_000 else int(fmpz(a) // b)
    return floor(arithmetic(operator.truediv, a, b))


def expect_bits(bits: float) -> None:
    """Refuse a number before it is computed."""
    if bits > MAX_BITS:
        raise _too_long()


def _too_long() -> EvaluationError:
    return TooLarge(f"this number would have more than {MAX_DIGITS:,} digits")
