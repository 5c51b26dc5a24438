"""Real algebraic numbers, isolated by Descartes' rule of signs and bisection (Collins and Akritas, 1976)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import total_ordering
from itertools import pairwise
from typing import Any

from flint import fmpq_poly

from mdpdsl.core.numbers import Rational, simplest_between, to_sympy


@total_ordering
@dataclass(eq=False)
class Root:
    """The one root of an irreducible monic polynomial in low..high. Comparing narrows that interval."""

    polynomial: Any
    low: Rational
    high: Rational

    @classmethod
    def of(cls, number: Rational) -> "Root":
        return cls(fmpq_poly([-number, 1]), number, number)

    @property
    def is_rational(self) -> bool:
        return bool(self.low == self.high)

    def halve(self) -> None:
        middle = (self.low + self.high) / 2
        if self._changes_sign(self.low, middle):
            self.high = middle
        else:
            self.low = middle

    def is_root_of(self, polynomial: Any) -> bool:
        return bool(polynomial(self.low) == 0 if self.is_rational else polynomial % self.polynomial == 0)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Root) or self.polynomial != other.polynomial:
            return False
        low, high = max(self.low, other.low), min(self.high, other.high)
        return self.is_rational or (low < high and self._changes_sign(low, high))

    def __lt__(self, other: "Root") -> bool:
        if self == other:
            return False
        while not (self.high < other.low or other.high < self.low):
            self.halve()
            other.halve()
        return bool(self.high < other.low)

    def approximation(self) -> Rational:
        """To more digits than a float has."""
        while (self.high - self.low) * 2**70 > min(abs(self.low), abs(self.high)):
            self.halve()
        return self.low

    def as_sympy(self) -> Any:
        """A fraction, a quadratic's radicals, or a `CRootOf`."""
        import sympy

        if self.is_rational:
            return to_sympy(self.low)
        below = sum(root < self for root in _isolated(self.polynomial, *span_of_roots(self.polynomial)))
        coefficients = map(int, reversed(self.polynomial.numer().coeffs()))
        polynomial = sympy.Poly(list(coefficients), sympy.Symbol("x"))
        return sympy.CRootOf(polynomial, below, radicals=polynomial.degree() == 2)

    def _changes_sign(self, low: Rational, high: Rational) -> bool:
        return bool((self.polynomial(low) > 0) != (self.polynomial(high) > 0))


def roots_between(polynomial: Any, low: Root, high: Root) -> Iterator[tuple[Root, int]]:
    """The roots strictly between, each with its multiplicity."""
    if not low < high or not _sign_changes(polynomial, low.low, high.high):
        return
    for factor, multiplicity in polynomial.factor()[1]:
        monic = factor / factor.leading_coefficient()
        roots = [Root.of(-monic(0))] if monic.degree() == 1 else _isolated(monic, low.low, high.high)
        yield from ((root, multiplicity) for root in roots if low < root < high)


def span_of_roots(polynomial: Any) -> tuple[Rational, Rational]:
    """An interval with every root strictly inside it, by Cauchy's bound."""
    size = max(map(abs, polynomial.coeffs())) / abs(polynomial.leading_coefficient())
    bound = Rational(2) ** (size.ceil().bit_length() + 1)
    return -bound, bound


def simple_number_between(low: Root, high: Root) -> Rational:
    """One in the middle third, so that splitting there makes progress."""
    while (high.low - low.high) * 2 < high.high - low.low:
        low.halve()
        high.halve()
    third, shift = (high.low - low.high) / 3, low.high.floor()
    return simplest_between(low.high + third - shift, high.low - third - shift) + shift


def _isolated(irreducible: Any, low: Rational, high: Rational) -> Iterator[Root]:
    intervals = [(low, high)]
    while intervals:
        low, high = intervals.pop()
        count = _sign_changes(irreducible, low, high)
        if count == 1:
            yield Root(irreducible, low, high)
        elif count:
            intervals += [(low, (low + high) / 2), ((low + high) / 2, high)]


def _sign_changes(polynomial: Any, low: Rational, high: Rational) -> int:
    """At least the number of roots in the open interval, and exactly that if it is 0 or 1."""
    on_unit_interval = polynomial(fmpq_poly([low, high - low])).numer()
    on_half_line = fmpq_poly(on_unit_interval.coeffs()[::-1])(fmpq_poly([1, 1])).numer()
    return sum(a != b for a, b in pairwise(c > 0 for c in on_half_line.coeffs() if c))
