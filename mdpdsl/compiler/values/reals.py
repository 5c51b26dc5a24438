"""Irrational numbers. Each is a ball that holds it, and the expression that made it.

Where a difference loses its digits, the expression is computed again in more of them. A difference is 0 only if
algebra proves it. If neither settles it, its ball holds 0, and whatever needs its sign is refused.
"""

import operator
from collections.abc import Callable, Sequence
from threading import Lock
from typing import TYPE_CHECKING, TypeAlias, final

from flint import arb, ctx

from mdpdsl.compiler.values.errors import Undecided
from mdpdsl.core.numbers import Rational, to_sympy
from mdpdsl.language.syntax import Place

if TYPE_CHECKING:
    from sympy import Expr

ExactNumber: TypeAlias = int | Rational
Finite: TypeAlias = "ExactNumber | Real"

MORE_BITS, _MOST_BITS = 2**11, 2**16
_LEAST_ACCURACY = 100  # bits, below which a number is computed again
_MOST_SIZE = 2000  # operations in an expression that is kept
_LARGEST_ARGUMENT = 1000  # of a function that sympy is told about, since it multiplies powers out

# What an operation means, given the module sympy and its arguments. Proofs take any other for an unknown function.
IN_SYMPY: dict[object, Callable[..., "Expr"]] = {
    arb.exp: lambda sympy, x: sympy.exp(x),
    arb.log: lambda sympy, x: sympy.log(x),
    operator.pow: lambda _, x, y: x**y,
}

_precision_lock = Lock()  # flint's precision is the whole process's


@final
class Real:
    """`at` is the place that made it irrational. Without an `operation`, the ball is all that is known.

    `==` tells whether two are the same expression. `numbers.compare` tells whether they are the same number.
    """

    __slots__ = ("_hash", "at", "ball", "operands", "operation", "size")

    def __init__(
        self, ball: arb, at: Place | None, operation: Callable[..., arb] | None = None, operands: Sequence[Finite] = ()
    ) -> None:
        self.ball, self.at, self._hash = ball, at, 0
        self.size: int = 1 + sum([part.size for part in operands if type(part) is Real]) if operation else _MOST_SIZE
        self.operation, self.operands = (operation, tuple(operands)) if self.size < _MOST_SIZE else (None, ())

    def __hash__(self) -> int:
        self._hash = self._hash or hash((self.operation, *map(_hashed, self.operands)) if self.operation else id(self))
        return self._hash

    def __eq__(self, other: object) -> bool:
        if self is other or type(other) is not Real or self.operation is None:
            return self is other
        return self.operation is other.operation and self.operands == other.operands

    def enclosure(self, bits: int) -> arb:
        """Its ball, computed in this many bits."""
        with _precision_lock:
            before, ctx.prec = ctx.prec, bits
            try:
                return _recomputed(self)
            finally:
                ctx.prec = before


def _hashed(number: Finite) -> object:
    """Hashing a Rational itself is slow."""
    return (int(number.p), int(number.q)) if type(number) is Rational else number


def _recomputed(number: Finite) -> arb:
    if not isinstance(number, Real):
        return arb(number)
    return number.operation(*map(_recomputed, number.operands)) if number.operation else number.ball


def ball_of(number: Finite) -> arb:
    return number.ball if isinstance(number, Real) else arb(number)


def computed(operation: Callable[..., arb], at: Place | None, *operands: Finite) -> Finite:
    """A function of balls, applied to some numbers. It may be called again, at a higher precision."""
    return accurate(Real(operation(*map(ball_of, operands)), at, operation, operands))


def accurate(number: Real) -> Finite:
    """The number with enough correct digits, if it can have them, or 0 if it is proven to be."""
    for bits in MORE_BITS, _MOST_BITS:
        if not number.operation or number.ball.rel_accuracy_bits() >= _LEAST_ACCURACY:
            break
        if bits == _MOST_BITS and number.ball.is_finite() and number.ball.contains(0) and _is_zero(number):
            return 0
        number.ball = number.enclosure(bits)
    if not number.ball.is_finite():
        raise Undecided("this number is too large, or not known closely enough, to compute with")
    if number.ball.is_zero():
        return 0
    return Real(number.ball, number.at) if number.operation and number.ball.contains(0) else number


def add(a: Finite, b: Finite, sign: int) -> Finite:
    """`a + sign * b`. Like terms are collected, so that `1 - (1 - x)` is x itself, however small."""
    (constant, terms), (other_constant, others) = _terms(a), _terms(b)
    constant += sign * other_constant
    for term, count in others.items():
        terms[term] = terms.get(term, 0) + sign * count
    pairs = [part for term in sorted(terms, key=hash) if terms[term] for part in (terms[term], term)]
    if not pairs:
        return int(constant.p) if type(constant) is Rational and constant.q == 1 else constant
    if constant == 0 and len(pairs) == 2 and pairs[0] == 1:
        return pairs[1]
    ball = ball_of(a) + ball_of(b) if sign > 0 else ball_of(a) - ball_of(b)
    return accurate(Real(ball, place(a, b), _combination, [constant, *pairs]))


def _combination(constant: arb, *pairs: arb) -> arb:
    return sum(map(operator.mul, pairs[::2], pairs[1::2]), constant)


def _terms(number: Finite) -> tuple[ExactNumber, dict[Real, ExactNumber]]:
    """A number as a constant, and how many times it holds each irrational term."""
    if not isinstance(number, Real):
        return number, {}
    if number.operation is not _combination:
        return 0, {number: 1}
    constant, *counts = (part for part in number.operands if not isinstance(part, Real))
    return constant, dict(zip((part for part in number.operands if isinstance(part, Real)), counts, strict=True))


def place(a: Finite, b: Finite) -> Place | None:
    return a.at if isinstance(a, Real) else b.at if isinstance(b, Real) else None


def _is_zero(number: Real) -> bool:
    """Whether algebra proves it."""
    import sympy

    def expression(part: Finite) -> "Expr":
        if not isinstance(part, Real):
            return to_sympy(Rational(part))
        operands = map(expression, part.operands)
        if part.operation and part.operation in (_combination, operator.mul, operator.truediv):
            return part.operation(*operands)
        is_small = part.operation is arb.log or abs(ball_of(part.operands[-1])) < _LARGEST_ARGUMENT
        if part.operation in IN_SYMPY and is_small:
            return IN_SYMPY[part.operation](sympy, *operands)
        return sympy.Function(f"f{id(part.operation)}")(*operands)

    whole = expression(number)
    return bool(whole == 0 or sympy.expand(whole.as_numer_denom()[0]) == 0 or sympy.simplify(whole) == 0)
