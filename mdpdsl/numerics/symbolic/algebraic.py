"""Real algebraic numbers, isolated by Descartes' rule of signs and bisection (Collins and Akritas, 1976).

flint can only isolate all the complex roots at once, which takes a hundred times as long as a look at one interval.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import total_ordering
from itertools import pairwise

import sympy
from flint import fmpq_poly, fmpz_poly

from mdpdsl.core.numbers import Rational, simplest_between, to_sympy


@total_ordering
@dataclass(eq=False)
class Root:
    """A real root of an irreducible polynomial, and its only one in low..high. Comparing narrows that interval."""

    polynomial: fmpq_poly  # monic
    low: Rational
    high: Rational

    @classmethod
    def of(cls, number: Rational) -> "Root":
        return cls(fmpq_poly([-number, 1]), number, number)

    @property
    def is_rational(self) -> bool:
        return self.polynomial.degree() == 1

    def halve(self) -> None:
        middle = (self.low + self.high) / 2
        if self._changes_sign(self.low, middle):
            self.high = middle
        else:
            self.low = middle

    def is_root_of(self, polynomial: fmpq_poly) -> bool:
        return polynomial(self.low) == 0 if self.is_rational else (polynomial % self.polynomial).is_zero()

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
        return self.high < other.low

    def approximation(self) -> Rational:
        """To more digits than a float has."""
        while (self.high - self.low) * 2**70 > min(abs(self.low), abs(self.high)):
            self.halve()
        return self.low

    def as_sympy(self) -> sympy.Expr:
        """A fraction, a quadratic's radicals, or a `CRootOf`."""
        if self.is_rational:
            return to_sympy(self.low)
        polynomial = sympy.PurePoly([int(c) for c in reversed(self.polynomial.numer().coeffs())], sympy.Symbol("x"))
        bound = root_bound(self.polynomial)
        index = sum(root < self for root in _isolated(self.polynomial, -bound, bound))
        if polynomial.degree() == 2:
            return sympy.CRootOf(polynomial, index, radicals=True)
        # The usual constructor would factorise and isolate once more, which takes seconds at degree 100.
        return sympy.CRootOf._new(polynomial, index)

    def _changes_sign(self, low: Rational, high: Rational) -> bool:
        return (self.polynomial(low) > 0) != (self.polynomial(high) > 0)


def roots_between(polynomial: fmpq_poly, low: Root, high: Root) -> Iterator[tuple[Root, int]]:
    """The roots strictly between, each with its multiplicity."""
    if polynomial.is_constant() or not low < high:
        return
    step = Rational(2) ** ((high.high - low.low).p.bit_length() - (high.high - low.low).q.bit_length() - 5)
    first, last = (low.low / step).floor() * step, (high.high / step).ceil() * step  # short numbers are far quicker
    for factor, multiplicity in polynomial.factor()[1] if _sign_changes(polynomial, first, last) else ():
        roots = _isolated(factor / factor.leading_coefficient(), first, last)
        yield from ((root, multiplicity) for root in roots if low < root < high)


def root_bound(polynomial: fmpq_poly) -> Rational:
    """A power of 2 that is beyond the size of every root, by Fujiwara's bound."""
    lead, *others = (c.bit_length() for c in reversed(polynomial.numer().coeffs()))
    return Rational(2) ** (2 + max([0, *((bits - lead) // k for k, bits in enumerate(others, 1))]))


def simple_number_between(low: Root, high: Root) -> Rational:
    """One in the middle third, so that splitting there makes progress."""
    while (high.low - low.high) * 2 < high.high - low.low:
        low.halve()
        high.halve()
    third, shift = (high.low - low.high) / 3, low.high.floor()
    return simplest_between(low.high + third - shift, high.low - third - shift) + shift


def _isolated(irreducible: fmpq_poly, low: Rational, high: Rational) -> Iterator[Root]:
    if irreducible.degree() == 1:
        yield Root.of(-irreducible[0])
        return
    intervals = [(low, high)]
    while intervals:
        low, high = intervals.pop()
        count = _sign_changes(irreducible, low, high)
        if count == 1:
            yield Root(irreducible, low, high)
        elif count:
            intervals += [(low, (low + high) / 2), ((low + high) / 2, high)]


def _sign_changes(polynomial: fmpq_poly, low: Rational, high: Rational) -> int:
    """At least the number of roots in the open interval, and exactly that if it is 0 or 1."""
    on_unit_interval = polynomial(fmpq_poly([low, high - low])).numer()
    on_half_line = fmpz_poly(on_unit_interval.coeffs()[::-1])(fmpz_poly([1, 1]))
    return sum(a != b for a, b in pairwise(c > 0 for c in on_half_line.coeffs() if c))
