"""Ratios of polynomials, on flint's polynomials, whose gcd is far quicker than sympy's."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from keyword import iskeyword
from typing import Protocol, Self, TypeAlias, cast

import sympy
from flint import fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly, fmpz
from sympy.polys.fields import FracElement

from mdpdsl.core.numbers import ZERO, Rational, rational, to_sympy
from mdpdsl.numerics.jit import working_seconds
from mdpdsl.numerics.problem import GaveUp

MOST_TERMS = 5_000

Point = tuple[Rational, ...]  # a value for each symbol
Operand: TypeAlias = "RationalFunction | Rational | int"


class Polynomial(Protocol):
    """What flint's two kinds share. With one symbol it is an `fmpq_poly`, and with several an `fmpq_mpoly`."""

    def __add__(self, other: Self, /) -> Self: ...
    def __mul__(self, other: Self | Rational, /) -> Self: ...
    def __truediv__(self, other: Self | Rational, /) -> Self: ...
    def __pow__(self, exponent: int, /) -> Self: ...
    def __neg__(self) -> Self: ...
    def __len__(self) -> int: ...
    def __call__(self, *point: Rational) -> Rational: ...
    def gcd(self, other: Self, /) -> Self: ...
    def coeffs(self) -> list[Rational]: ...
    def leading_coefficient(self) -> Rational: ...
    def is_zero(self) -> bool: ...
    def is_one(self) -> bool: ...
    def is_constant(self) -> bool: ...


class RationalFunction:
    """In lowest terms, which the arithmetic keeps with the smallest gcds that it can (Knuth, section 4.5.1)."""

    def __init__(self, field: "FunctionField", top: Polynomial, bottom: Polynomial) -> None:
        field.keep_to_limits(len(top) + len(bottom) - bottom.is_constant())
        if (lead := bottom.leading_coefficient()) != 1:
            top, bottom = top / lead, bottom / lead
        self.field, self.top, self.bottom = field, top, bottom

    def __add__(self, other: Operand) -> "RationalFunction":
        other = self.field.convert(other)
        if self.bottom.is_one() and other.bottom.is_one():
            return RationalFunction(self.field, self.top + other.top, self.bottom)
        mine, theirs = _cancelled(self.bottom, other.bottom)
        top, common = _cancelled(self.top * theirs + other.top * mine, self.bottom / mine)
        return RationalFunction(self.field, top, common * mine * theirs)

    def __mul__(self, other: Operand) -> "RationalFunction":
        other = self.field.convert(other)
        (a, d), (c, b) = _cancelled(self.top, other.bottom), _cancelled(other.top, self.bottom)
        return RationalFunction(self.field, a * c, b * d)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "RationalFunction":
        return RationalFunction(self.field, -self.top, self.bottom)

    def __sub__(self, other: Operand) -> "RationalFunction":
        return self + -self.field.convert(other)

    def __rsub__(self, other: Operand) -> "RationalFunction":
        return self.field.convert(other) - self

    def __pow__(self, exponent: int) -> "RationalFunction":
        top, bottom = (self.top, self.bottom) if exponent >= 0 else (self.bottom, self.top)
        return RationalFunction(self.field, top ** abs(exponent), bottom ** abs(exponent))

    def __truediv__(self, other: Operand) -> "RationalFunction":
        return self * self.field.convert(other) ** -1

    def __rtruediv__(self, other: Operand) -> "RationalFunction":
        return self.field.convert(other) / self

    def __bool__(self) -> bool:
        return not self.top.is_zero()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RationalFunction | Rational | int):
            return False
        other = self.field.convert(other)
        return self.top == other.top and self.bottom == other.bottom

    def __hash__(self) -> int:
        return hash((len(self.top), len(self.bottom), str(self.top.leading_coefficient())))

    def __call__(self, point: Point) -> Rational:
        """Raises ZeroDivisionError at a pole."""
        return self.top(*point) / self.bottom(*point)

    def __str__(self) -> str:
        """For `sympify`, without building the expression, which is slow for a long formula."""
        top, bottom = map(self.field.text, self._written)
        return top if self.bottom.is_one() else f"({top})/({bottom})"

    @property
    def dense(self) -> tuple[fmpq_poly, fmpq_poly]:
        """The numerator and the denominator, where there is one symbol."""
        return cast(fmpq_poly, self.top), cast(fmpq_poly, self.bottom)

    @property
    def sparse(self) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        """The same, where there are several."""
        return cast(fmpq_mpoly, self.top), cast(fmpq_mpoly, self.bottom)

    @cached_property
    def terms(self) -> int:
        return sum(map(bool, self.top.coeffs() + self.bottom.coeffs())) - self.bottom.is_constant()

    @cached_property
    def constant(self) -> Rational | None:
        """Its value, if it depends on no symbol."""
        return self((ZERO,) * len(self.field.names)) if self.top.is_constant() and self.bottom.is_one() else None

    def as_expr(self) -> sympy.Expr:
        return self._expression

    @cached_property
    def _expression(self) -> sympy.Expr:
        top, bottom = map(self.field.expression, self._written)
        return top / bottom

    @property
    def _written(self) -> tuple[Polynomial, Polynomial]:
        """With whole coefficients, and `1 - gamma` below the line rather than `gamma - 1`."""
        if self.bottom.is_one():
            return self.top, self.bottom
        _, lowest = _terms(self.bottom)[-1]
        scale = unit_of(self.top.coeffs() + self.bottom.coeffs()) * (1 if lowest > 0 else -1)
        return self.top / scale, self.bottom / scale


class FunctionField:
    """Its arithmetic raises `GaveUp` once a formula is too long, or the seconds of work are spent."""

    def __init__(self, names: Sequence[str], seconds: float) -> None:
        self.names, self.symbols = tuple(names), tuple(map(sympy.Symbol, names))
        self.ring = fmpq_mpoly_ctx.get(("x", len(names)), "lex")
        self.seconds, self.deadline = seconds, working_seconds() + seconds
        self._one = self._polynomial({(0,) * len(names): 1})
        self.zero, self.one = self.convert(0), self.convert(1)

    def keep_to_limits(self, terms: int = 0) -> None:
        if terms > MOST_TERMS:
            raise GaveUp(f"a formula would have more than {MOST_TERMS:,} terms")
        if working_seconds() > self.deadline:
            raise GaveUp(f"they were not found in {self.seconds:g} seconds")

    def convert(self, element: "Operand | Polynomial | fmpq_poly | fmpq_mpoly | FracElement") -> RationalFunction:
        """A number, a polynomial, or an element of sympy's `QQ.frac_field` in the same symbols."""
        if isinstance(element, RationalFunction):
            return element
        if isinstance(element, FracElement):
            return RationalFunction(self, self._polynomial(element.numer), self._polynomial(element.denom))
        return RationalFunction(self, self._one * cast(Polynomial, element), self._one)

    def common_denominator(self, formulas: Iterable[RationalFunction]) -> RationalFunction:
        common = self._one
        for formula in formulas:
            common *= _cancelled(formula.bottom, common)[0]
        return self.convert(common)

    def expression(self, polynomial: Polynomial | fmpq_mpoly) -> sympy.Expr:
        terms = _terms(polynomial)
        return sympy.Add(*(sympy.Mul(to_sympy(c), *map(pow, self.symbols, powers)) for powers, c in terms))

    def text(self, polynomial: Polynomial) -> str:
        names = [f"Symbol({name!r})" if iskeyword(name) else name for name in self.names]
        terms = (
            "*".join([str(c), *(f"{name}**{k}" if k > 1 else name for name, k in zip(names, powers, strict=True) if k)])
            for powers, c in _terms(polynomial)
        )
        return " + ".join(terms).replace("+ -", "- ") or "0"

    def _polynomial(self, terms: dict[tuple[int, ...], int]) -> Polynomial:
        if len(self.names) > 1:
            return cast(Polynomial, self.ring.from_dict({powers: rational(c) for powers, c in terms.items()}))
        (degree,) = max(terms, default=(0,))
        self.keep_to_limits(degree)
        return cast(Polynomial, fmpq_poly([rational(terms.get((k,), 0)) for k in range(degree + 1)]))


def unit_of(coefficients: Sequence[Rational]) -> Rational:
    """The largest number of which all are whole multiples."""
    top, bottom = fmpz(0), fmpz(1)
    for coefficient in coefficients:
        top, bottom = top.gcd(coefficient.numerator), bottom.lcm(coefficient.denominator)
    return Rational(top, bottom)


def _terms(polynomial: Polynomial | fmpq_mpoly) -> list[tuple[tuple[int, ...], Rational]]:
    """The powers and the coefficient of each, from the highest down."""
    if isinstance(polynomial, fmpq_mpoly):
        return [(tuple(map(int, powers)), c) for powers, c in polynomial.terms()]
    return [((k,), c) for k, c in reversed(list(enumerate(polynomial.coeffs()))) if c]


def _cancelled(a: Polynomial, b: Polynomial) -> tuple[Polynomial, Polynomial]:
    if b.is_one():
        return a, b
    common = a if a == b else a.gcd(b)
    return (a, b) if common.is_one() else (a / common, b / common)
