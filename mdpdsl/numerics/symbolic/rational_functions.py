"""Ratios of polynomials, on flint's polynomials, whose gcd is far quicker than sympy's."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import sympy
from flint import fmpq_mpoly_ctx, fmpq_poly, fmpz

from mdpdsl.core.numbers import ZERO, Rational, rational, to_sympy
from mdpdsl.numerics.jit import working_seconds
from mdpdsl.numerics.problem import GaveUp

MOST_TERMS = 5_000

Point = tuple[Rational, ...]  # a value for each symbol


class RationalFunction:
    """In lowest terms, which the arithmetic keeps with the smallest gcds that it can (Knuth, section 4.5.1)."""

    def __init__(self, field: "FunctionField", top: Any, bottom: Any) -> None:
        self.terms = len(top) + len(bottom) - bottom.is_constant()
        field.keep_to_limits(self.terms)
        if (lead := bottom.leading_coefficient()) != 1:
            top, bottom = top / lead, bottom / lead
        self.field, self.top, self.bottom = field, top, bottom

    def __add__(self, other: Any) -> "RationalFunction":
        other = self.field.convert(other)
        mine, theirs = _cancelled(self.bottom, other.bottom)
        top, common = _cancelled(self.top * theirs + other.top * mine, self.bottom / mine)
        return RationalFunction(self.field, top, common * mine * theirs)

    def __mul__(self, other: Any) -> "RationalFunction":
        other = self.field.convert(other)
        (a, d), (c, b) = _cancelled(self.top, other.bottom), _cancelled(other.top, self.bottom)
        return RationalFunction(self.field, a * c, b * d)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "RationalFunction":
        return RationalFunction(self.field, -self.top, self.bottom)

    def __sub__(self, other: Any) -> "RationalFunction":
        return self + -self.field.convert(other)

    def __rsub__(self, other: Any) -> "RationalFunction":
        return self.field.convert(other) - self

    def __pow__(self, exponent: int) -> "RationalFunction":
        top, bottom = (self.top, self.bottom) if exponent >= 0 else (self.bottom, self.top)
        return RationalFunction(self.field, top ** abs(exponent), bottom ** abs(exponent))

    def __truediv__(self, other: Any) -> "RationalFunction":
        return self * self.field.convert(other) ** -1

    def __rtruediv__(self, other: Any) -> "RationalFunction":
        return self.field.convert(other) / self

    def __bool__(self) -> bool:
        return not self.top.is_zero()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RationalFunction | Rational | int):
            return False
        other = self.field.convert(other)
        return bool(self.top == other.top and self.bottom == other.bottom)

    def __hash__(self) -> int:
        return self._hash

    def __call__(self, point: Point) -> Rational:
        """Raises ZeroDivisionError at a pole."""
        top, bottom = self.dense if len(point) == 1 else (self.top, self.bottom)
        return Rational(top(*point) / bottom(*point))

    @cached_property
    def dense(self) -> tuple[Any, Any]:
        """With one symbol: the numerator and the denominator as `fmpq_poly`s, which are quicker still."""
        return _dense(self.top), _dense(self.bottom)

    @cached_property
    def _hash(self) -> int:
        return hash((len(self.top), len(self.bottom), *map(str, self.top.coeffs()[:3])))

    @cached_property
    def constant(self) -> Rational | None:
        """Its value, if it depends on no symbol."""
        return self((ZERO,) * len(self.field.names)) if self.top.is_constant() and self.bottom.is_one() else None

    def as_expr(self) -> Any:
        return self._expression

    @cached_property
    def _expression(self) -> Any:
        """With whole coefficients, and `1 - gamma` below the line rather than `gamma - 1`."""
        if self.bottom.is_one():
            return self.field.expression(self.top)
        scale = unit_of(self.top.coeffs() + self.bottom.coeffs()) * (1 if self.bottom.coeffs()[-1] > 0 else -1)
        return self.field.expression(self.top / scale) / self.field.expression(self.bottom / scale)


class FunctionField:
    """Its arithmetic raises `GaveUp` once a formula is too long, or the seconds of work are spent."""

    def __init__(self, names: Sequence[str], seconds: float) -> None:
        self.names, self.symbols = tuple(names), tuple(map(sympy.Symbol, names))
        self.ring = fmpq_mpoly_ctx.get(("x", len(names)), "lex")
        self.seconds, self.deadline = seconds, working_seconds() + seconds
        self.zero, self.one = self.convert(0), self.convert(1)

    def keep_to_limits(self, terms: int = 0) -> None:
        if terms > MOST_TERMS:
            raise GaveUp(f"a formula would have more than {MOST_TERMS:,} terms")
        if working_seconds() > self.deadline:
            raise GaveUp(f"they were not found in {self.seconds:g} seconds")

    def convert(self, element: Any) -> RationalFunction:
        """A number, a polynomial of `ring`, or an element of sympy's `QQ.frac_field` in the same symbols."""
        if isinstance(element, RationalFunction):
            return element
        if hasattr(element, "denom") and hasattr(element, "field"):
            parts = ({powers: rational(c) for powers, c in part.items()} for part in (element.numer, element.denom))
            return RationalFunction(self, *map(self.ring.from_dict, parts))
        return RationalFunction(self, self.ring.constant(0) + element, self.ring.constant(1))

    def expression(self, polynomial: Any) -> Any:
        terms = polynomial.terms()
        return sympy.Add(*(sympy.Mul(to_sympy(c), *map(pow, self.symbols, map(int, powers))) for powers, c in terms))


def unit_of(coefficients: Sequence[Rational]) -> Rational:
    """The largest number of which all are whole multiples."""
    top, bottom = fmpz(0), fmpz(1)
    for coefficient in coefficients:
        top, bottom = top.gcd(coefficient.numerator), bottom.lcm(coefficient.denominator)
    return Rational(top, bottom)


def _cancelled(a: Any, b: Any) -> tuple[Any, Any]:
    if b.is_one():
        return a, b
    common = a if a == b else a.gcd(b)
    return (a, b) if common.is_one() else (a / common, b / common)


def _dense(polynomial: Any) -> Any:
    lowest = polynomial.term_content().total_degree()
    if len(polynomial) == polynomial.total_degree() - lowest + 1:  # no power between is missing
        return fmpq_poly([0] * lowest + polynomial.coeffs()[::-1])
    terms = polynomial.to_dict()
    return fmpq_poly([terms.get((power,), 0) for power in range(polynomial.total_degree() + 1)])
