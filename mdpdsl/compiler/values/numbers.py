"""Arithmetic on single numbers: `int` and `bool`, a `Rational` that is not whole, a `Real`, or a `Formula`.

In a claim there are also the floats inf and -inf.
"""

import math
import operator
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias, TypeVar, final

from flint import arb, fmpz

from mdpdsl.compiler.values import reals
from mdpdsl.compiler.values.errors import EvaluationError, TooLarge, Undecided
from mdpdsl.compiler.values.reals import ExactNumber, Finite
from mdpdsl.compiler.values.reals import Real as Real
from mdpdsl.core.limits import MAX_DIGITS
from mdpdsl.core.numbers import Rational, simplest_near
from mdpdsl.language.syntax import Place

if TYPE_CHECKING:
    from sympy.polys.fields import FracElement

MAX_BITS = int(MAX_DIGITS * math.log2(10)) + 1

# The relative distance within which a claim takes numbers for equal, if it cannot tell them apart. Rules have none.
closeness: ContextVar[float] = ContextVar("closeness", default=0.0)


@final
class Formula(NamedTuple):
    """A rational function of the symbolic constants, with its value where they have theirs."""

    element: "FracElement"
    value: ExactNumber

    def refusal(self, use: str) -> EvaluationError:
        names = " and ".join(sorted(map(str, self.element.as_expr().free_symbols)))
        help = "only probabilities, rewards, terminal and final values and the discount may depend on a symbol"
        return EvaluationError(f"{names} cannot be symbolic: it {use}", help)


N = TypeVar("N")


class Arithmetic(Protocol):
    """Such as `operator.add`, which serves every type of number."""

    def __call__(self, a: N, b: N, /) -> N: ...


Numeric: TypeAlias = int | Rational | Real | Formula | float

EXACT = int, Rational  # for isinstance
RATIONALS = frozenset([int, bool, Rational])
NUMBERS = RATIONALS | {Real, Formula, float}


def tidy(number: ExactNumber) -> ExactNumber:
    """A rational as an int if it is whole, and no longer than the limit."""
    if (number.bit_length() if isinstance(number, int) else number.height_bits()) > MAX_BITS:
        raise _too_long()
    return number if isinstance(number, int) or number.q != 1 else int(number.p)


def current(number: Numeric) -> Numeric:
    """The number, where the symbols have their values."""
    return number.value if type(number) is Formula else number


def finite(number: Numeric) -> Finite:
    """A number that may meet an irrational one."""
    if type(number) is Formula:
        raise number.refusal("meets an irrational number here")
    if isinstance(number, float):
        raise EvaluationError("inf cannot be used here")
    return number


def ball(number: Numeric) -> arb:
    return reals.ball_of(finite(number))


def real(enclosure: arb, at: Place | None) -> Finite:
    """A number of which only this ball is known."""
    return reals.accurate(Real(enclosure, at))


def computed(function: Callable[..., arb], at: Place | None, *operands: Numeric) -> Finite:
    """An irrational function of some numbers, given as a function of their balls."""
    return reals.computed(function, at, *map(finite, operands))


def arithmetic(apply: Arithmetic, a: Numeric, b: Numeric) -> Numeric:
    """`+`, `-`, `*` or `/`."""
    if apply is operator.truediv:
        if sign(current(b)) == 0:
            raise EvaluationError("division by zero")
        a = Rational(a) if isinstance(a, int) else a
    if isinstance(a, EXACT) and isinstance(b, EXACT):
        return tidy(apply(a, b))
    if isinstance(a, float) or isinstance(b, float):
        result = float(apply(*(x if type(x) is float else float(sign(x)) for x in (a, b))))
        if math.isnan(result):
            raise EvaluationError("this arithmetic on inf has no value")
        return result or 0
    if type(a) is Real or type(b) is Real:
        a, b = finite(a), finite(b)
        if apply is operator.add or apply is operator.sub:
            return reals.add(a, b, 1 if apply is operator.add else -1)
        return reals.computed(apply, reals.place(a, b), a, b)
    (x, x_now), (y, y_now) = (z if type(z) is Formula else (Rational(z), z) for z in (a, b))
    return _formula(apply(x, y), tidy(apply(Rational(x_now), y_now)))


def _formula(element: "FracElement", value: ExactNumber) -> Numeric:
    return value if element.numer.is_ground and element.denom.is_ground else Formula(element, value)


def sign(number: Numeric) -> int:
    if type(number) is Rational:  # comparing it as a fraction is many times slower
        number = int(number.p)
    return compare(number, 0)


def compare(a: Numeric, b: Numeric) -> int:
    """-1, 0 or 1. Raises Undecided unless that is proven, or the numbers are within `closeness`."""
    if isinstance(a, EXACT) and isinstance(b, EXACT):
        return int(a > b) - int(a < b)
    for side in a, b:
        if type(side) is Formula:
            raise side.refusal("decides a condition here, which shapes the model")
    if isinstance(a, float) or isinstance(b, float):
        x, y = (side if type(side) is float else 0.0 for side in (a, b))
        return int(x > y) - int(x < y)
    left, right = ball(a), ball(b)
    difference = ball(reals.add(finite(a), finite(b), -1)) if left.overlaps(right) else left - right
    if difference.is_zero() or not difference.contains(0):
        return int(difference > 0) - int(difference < 0)
    if abs(difference) <= max(left.abs_lower(), right.abs_lower()) * closeness.get():
        return 0
    raise Undecided(f"{left.str(12)} and {right.str(12)} are not known closely enough to compare")


def is_one(total: Numeric) -> bool:
    """Whether probabilities sum to 1. Irrational ones pass at 600 digits, since their radii cover any smaller gap."""
    if type(total) is Real:
        return bool(total.ball.contains(1) and total.enclosure(reals.MORE_BITS).contains(1))
    return type(total) is not Formula and compare(total, 1) == 0


def simple_guess(number: Real) -> ExactNumber | None:
    """The short fraction that it may be, if there is one."""
    middle = float(number.ball)
    guess = simplest_near(middle, 4 * math.ulp(middle)) if math.isfinite(middle) else None
    return tidy(guess) if guess is not None and number.ball.overlaps(arb(guess)) else None


def exact_if_proven(number: Real) -> Finite:
    """Such as 2 for `sqrt(2) ** 2`."""
    guess = simple_guess(number)
    return guess if guess is not None and compare(number, guess) == 0 else number


def floor(number: Numeric) -> int | float:
    if type(number) is Formula:
        raise number.refusal("is rounded here")
    if not isinstance(number, Real):
        return number if isinstance(number, float) else int(Rational(number).floor())
    enclosure = number.ball if number.ball.rad() < 0.25 else number.enclosure(reals.MORE_BITS)
    if not enclosure.rad() < 0.25:
        raise Undecided("this number is not known to enough digits to round it here")
    mantissa, exponent = map(int, enclosure.mid().man_exp())
    expect_bits(exponent)
    nearest = mantissa << exponent if exponent >= 0 else ((mantissa >> (-exponent - 1)) + 1) >> 1
    return nearest - (compare(number, nearest) < 0)


def power(base: Numeric, exponent: Numeric, at: Place | None) -> Numeric:
    if type(exponent) is Formula:
        raise exponent.refusal("is an exponent here")
    if isinstance(exponent, int):
        return _whole_power(base, int(exponent))
    if sign(base) < 0:
        raise EvaluationError("a negative number has no fractional power")
    if sign(base) == 0:
        return _whole_power(0, sign(exponent))
    if isinstance(base, EXACT) and type(exponent) is Rational and (root := _root(Rational(base), int(exponent.q))):
        return _exact_power(root, int(exponent.p))
    return 1 if base == 1 else computed(operator.pow, at, base, exponent)


def _whole_power(base: Numeric, exponent: int) -> Numeric:
    if exponent < 0:
        return _whole_power(arithmetic(operator.truediv, 1, base), -exponent)
    if exponent == 0:
        return 1
    if isinstance(base, float):
        return base if exponent % 2 else math.inf
    if type(base) is Real:
        return computed(operator.pow, base.at, base, exponent)
    if type(base) is Formula:
        if exponent > 10_000:
            raise base.refusal("is raised to too high a power here")
        return _formula(base.element**exponent, _exact_power(Rational(base.value), exponent))
    return _exact_power(Rational(base), exponent)


def _exact_power(base: Rational, exponent: int) -> ExactNumber:
    if base.height_bits() <= 1:
        return tidy(base ** (2 - exponent % 2))
    if abs(exponent) > MAX_BITS or abs(exponent) * math.log2(int(max(abs(base.p), base.q))) > MAX_BITS:
        raise _too_long()
    return tidy(base**exponent)


def _root(number: Rational, degree: int) -> Rational | None:
    if degree > number.height_bits():
        return None
    root = Rational(number.p.root(degree), number.q.root(degree))
    return root if root**degree == number else None


def floor_divide(a: Numeric, b: Numeric) -> int | float:
    if type(a) is int and type(b) is int and b:
        return a // b if a.bit_length() < 10_000 else int(fmpz(a) // b)
    return floor(arithmetic(operator.truediv, a, b))


def expect_bits(bits: float) -> None:
    """Refuse a number before it is computed."""
    if bits > MAX_BITS:
        raise _too_long()


def _too_long() -> EvaluationError:
    return TooLarge(f"this number would have more than {MAX_DIGITS:,} digits")
