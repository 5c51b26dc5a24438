"""Inequalities in the symbols: where they hold, and how to say so briefly."""

from collections.abc import Iterable, Sequence
from math import inf, prod
from typing import NamedTuple

import sympy
from flint import fmpq_mpoly, fmpq_poly

from mdpdsl.core.numbers import Rational, to_float
from mdpdsl.numerics.symbolic.algebraic import Root, root_bound, roots_between
from mdpdsl.numerics.symbolic.rational_functions import FunctionField, Point, RationalFunction, unit_of


class SignCondition(NamedTuple):
    formula: RationalFunction
    relation: str  # with 0: >=, >, == or !=


class Bound(NamedTuple):
    at: Root
    is_strict: bool = False


def stretch(conditions: Iterable[SignCondition], point: Rational, low: Root, high: Root) -> tuple[Bound, Bound]:
    """For one symbol: how far each way, within low..high, the conditions go on holding."""
    here, bounds = Root.of(point), [Bound(low), Bound(high)]

    def narrow(side: int, bound: Bound) -> None:
        is_same = bound.at == bounds[side].at
        if bound.is_strict if is_same else (bound.at < bounds[side].at) == side:
            bounds[side] = bound

    def distance(condition: SignCondition) -> float:
        """To a root, by Newton's step. The nearest come first, which leaves a short interval for the rest."""
        top, _ = condition.formula.dense
        return abs(to_float(top(point) / slope)) if (slope := top.derivative()(point)) else inf

    for formula, relation in sorted(conditions, key=distance):
        formula.field.keep_to_limits()
        (top, bottom), is_strict = formula.dense, relation in (">", "!=")
        if top(point) == 0:
            for side, sign in enumerate(_signs_beside(top * bottom, point)):
                if sign < 0 or relation == "==":
                    narrow(side, Bound(here))
        for polynomial, must_not_vanish in (top, is_strict), (bottom, True):
            for root, multiplicity in roots_between(polynomial, bounds[0].at, bounds[1].at):
                if root != here and (must_not_vanish or multiplicity % 2):
                    narrow(here < root, Bound(root, must_not_vanish))
            for side, (end, _) in enumerate(bounds):
                if must_not_vanish and end.is_root_of(polynomial):
                    narrow(side, Bound(end, True))
    return bounds[0], bounds[1]


def stated(
    field: FunctionField, domain: Sequence[SignCondition], optimal: Sequence[SignCondition], point: Point
) -> list[sympy.Rel]:
    """As sympy's relations. They hold at the point, which is strictly inside the domain."""
    if len(point) == 1:
        return _interval(field.symbols[0], [*domain, *optimal], point[0])
    signs = _Signs(field, domain, point)
    return list(dict.fromkeys(filter(lambda each: each is not None, [*signs.domain, *map(signs.reduced, optimal)])))


def _signs_beside(polynomial: fmpq_poly, root: Rational) -> tuple[Rational, Rational]:
    order = 0
    while polynomial(root) == 0:
        polynomial, order = polynomial.derivative(), order + 1
    return polynomial(root) * (-1) ** order, polynomial(root)


def _interval(symbol: sympy.Symbol, conditions: Sequence[SignCondition], point: Rational) -> list[sympy.Rel]:
    parts = [part for formula, _ in conditions for part in formula.dense]
    far = max([abs(point) + 1, *(root_bound(part) for part in parts)])
    low, high = stretch(conditions, point, Root.of(-far), Root.of(far))
    if low.at == high.at:
        return [sympy.Eq(symbol, low.at.as_sympy())]
    return [
        sympy.Rel(symbol, bound.at.as_sympy(), relation + "=" * (not bound.is_strict), evaluate=False)
        for bound, relation, end in [(low, ">", -far), (high, "<", far)]
        if bound.at != Root.of(end)
    ]


class _Signs:
    """The domain is taken to be where each of its factors has the sign that it has at the point."""

    def __init__(self, field: FunctionField, domain: Sequence[SignCondition], point: Point) -> None:
        self.field, self.point = field, point
        self.factors: dict[RationalFunction, bool] = {}  # each is positive; and whether it must be strictly so
        for formula, relation in domain:
            for factor, power in formula.sparse[0].factor()[1]:
                if power % 2 or relation != ">=":
                    positive = field.convert(factor * self._sign(factor))
                    self.factors[positive] = self.factors.get(positive, False) or relation != ">="
        self.is_convex = all(factor.sparse[0].total_degree() == 1 for factor in self.factors)
        self.ranges = [self._range(k) for k in range(len(point))]

    @property
    def domain(self) -> list[sympy.Rel]:
        return [
            self._relation(factor.sparse[0], ">" if is_strict else ">=")
            for factor, is_strict in self.factors.items()
            if not self._sign_throughout(factor.sparse[0]) or self._ends_a_range(factor) or is_strict
        ]

    def reduced(self, condition: SignCondition) -> sympy.Rel | None:
        """Without the factors whose sign is known; None if that is all of them."""
        formula, relation = condition
        self.field.keep_to_limits()
        product = self.field.ring.constant(1)
        # A denominator never vanishes in the domain, so it keeps its sign if the domain is all of one piece.
        for polynomial, is_known in zip(formula.sparse, (False, self.is_convex), strict=True):
            content, factors = polynomial.factor()
            product *= content
            for factor, power in factors:
                if is_known or self.field.convert(factor * self._sign(factor)) in self.factors:
                    product *= self._sign(factor) ** power
                elif sign := self._sign_throughout(factor):
                    product *= sign**power
                elif power % 2 or relation != ">=":
                    product *= factor ** (2 - power % 2)
        return None if product.is_constant() else self._relation(product, relation)

    def _sign(self, polynomial: fmpq_mpoly) -> int:
        return 1 if polynomial(*self.point) > 0 else -1

    def _range(self, k: int) -> tuple[Rational, Rational] | None:
        """Of one symbol, from the linear factors that have it alone."""
        ends: dict[bool, list[Rational]] = {True: [], False: []}
        for factor in self.factors:
            top, _ = factor.sparse
            if top.total_degree() == 1 == sum(top.degrees()) == top.degrees()[k]:
                slope = top.leading_coefficient()
                ends[slope > 0].append(self.point[k] - factor(self.point) / slope)
        return (max(ends[True]), min(ends[False])) if all(ends.values()) else None

    def _ends_a_range(self, factor: RationalFunction) -> bool:
        """Whether it is 0 at the lowest or the highest corner of the ranges."""
        corners = zip(*(ends or (x, x) for ends, x in zip(self.ranges, self.point, strict=True)), strict=True)
        return any(factor(corner) == 0 for corner in corners)

    def _sign_throughout(self, polynomial: fmpq_mpoly) -> int:
        """Strictly inside the ranges, where its Bernstein coefficients show it; otherwise 0."""
        degrees, symbols = polynomial.degrees(), self.field.ring.gens()
        if any(degree and not ends for degree, ends in zip(degrees, self.ranges, strict=True)):
            return 0
        stretched = sum(
            c
            * prod(
                (ends[0] + ends[1] * x) ** e * (1 + x) ** (d - e)
                for x, e, d, ends in zip(symbols, powers, degrees, self.ranges, strict=True)
                if ends
            )
            for powers, c in polynomial.terms()
        ) + self.field.ring.constant(0)
        signs = {1 if c > 0 else -1 for c in stretched.coeffs()}
        return signs.pop() if len(signs) == 1 else 0

    def _relation(self, polynomial: fmpq_mpoly, relation: str) -> sympy.Rel:
        """With the negative terms moved across: `2*gamma*p >= 1`."""
        terms = (polynomial / unit_of(polynomial.coeffs())).to_dict()
        left, right = (
            self.field.expression(
                self.field.ring.from_dict({powers: abs(c) for powers, c in terms.items() if (c > 0) == side})
            )
            for side in (True, False)
        )
        comparison = sympy.Rel(left, right, relation, evaluate=False)
        return comparison.reversed if left.is_number else comparison
