"""V as rational functions of some constants, with the conditions under which its policy stays optimal."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from typing import TypedDict

import numpy as np
import sympy

from mdpdsl.core.arrays import Array, objects
from mdpdsl.core.columns import Column, Derived
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.model import Model, Start
from mdpdsl.core.numbers import Number, Rational, to_float, to_sympy
from mdpdsl.core.policy import Policy
from mdpdsl.numerics.symbolic.rational_functions import Point, RationalFunction
from mdpdsl.questions.formulas.conditions import stated
from mdpdsl.questions.formulas.derivation import Derivation
from mdpdsl.questions.formulas.family import Family, refusing_large
from mdpdsl.solving.solution import Solution
from mdpdsl.solving.start import value_at_start
from mdpdsl.solving.valuation import Valuation

SECONDS = 10

_NUDGE = Rational(1, 10**12)


@dataclass(frozen=True, eq=False, repr=False)
class Formulas(Solution):
    """A `Solution` whose `value`, `q` and `bias` are sympy expressions. `values` are those at the spec's constants."""

    view = "formulas"

    symbols: dict[str, sympy.Symbol] = field(default_factory=dict)  # by name: the `locals` that read our text
    stated: Sequence[sympy.Rel] = ()

    @property
    def conditions(self) -> Sequence[sympy.Rel]:
        """While all of them hold, so do the formulas."""
        return self.stated

    def value(self, state: object = None, stage: int | None = None) -> sympy.Expr:
        if state is None and self.model.start:
            return _expression(value_at_start(self.at(stage)))
        return super().value(state, stage)

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_stages": {}}  # they hold flint's polynomials

    def _number(self, column: Column, index: int) -> sympy.Expr:
        return _expression(column.exact_at(np.array([index]))[0])


def symbolic_solution(model: Model, names: Sequence[str], policy: Policy | str | None) -> Solution:
    """Of the given policy, or of the one that is optimal at the constants' present values."""
    with refusing_large(model):
        family = Family(model, names, SECONDS, policy)
        derivation = Derivation(family, _inside(family))
        present = derivation.solution if derivation.point == family.point else None
        with suppress(SpecError):  # on the edge of the domain there may be no total
            present = present or family.solve(family.point)
        conditions = stated(family.field, list(family.domain), list(derivation.conditions), derivation.point)
    fields = formula_fields(model, derivation, present)
    fields["find_stage"] = _DerivedStages(fields["find_stage"], (model, names, policy))
    return Formulas(**fields, stated=conditions)


@dataclass(frozen=True, eq=False)
class _DerivedStages:
    """flint's polynomials cannot be pickled, so the question is, and its formulas are derived again."""

    find: Callable[[int], Valuation]
    question: tuple[Model, Sequence[str], Policy | str | None]

    def __call__(self, stage: int) -> Valuation:
        return self.find(stage)

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return _derived_again, self.question


def _derived_again(model: Model, names: Sequence[str], policy: Policy | str | None) -> Callable[[int], Valuation]:
    return symbolic_solution(model, names, policy).find_stage


class FormulaFields(TypedDict):
    """What a `Formulas` is made of."""

    model: Model
    backend: str
    error_bound: float
    tolerance: float
    find_stage: Callable[[int], Valuation]
    evaluated: str | None
    symbols: dict[str, sympy.Symbol]


def formula_fields(model: Model, derivation: Derivation, present: Solution | None) -> FormulaFields:
    """Its floats are those of `present`, and otherwise nan where they vary."""
    family, chosen = derivation.family, derivation.solution
    if family.has_more_states:
        model = replace(chosen.model, criterion=model.criterion, origin=None)

    def find_stage(stage: int) -> Valuation:
        family.field.deadline = math.inf  # the remaining work is small, and may be done at any later time
        derived, rule, numbers = derivation.stages[stage], derivation.rule(stage), chosen.at(stage)
        bias = derived.bias

        def column(formulas: Array, name: str) -> Column:
            floats = None if present is None else lambda: getattr(present.at(stage), name).floats
            return _column(-formulas if model.minimize else formulas, floats)

        def find_q() -> Column:
            with refusing_large(model):
                return column(derivation.q(stage), "q")

        return Valuation(
            model.at(stage),
            True,
            column(derived.value, "value"),
            replace(rule, weight=_column(rule.weight.exact, lambda: _floats_at(rule.weight.exact, family.point))),
            find_q,
            lambda: numbers.optimal if family.policy else numbers.optimal & derived.tied,
            None if bias is None else lambda: (column(bias, "bias"), 0.0),
            known=numbers.known,
        )

    start = family.model.start
    return {
        "model": replace(model, start=start and Start(start.states, _column(start.probability.exact, None))),
        "backend": "symbolic",
        "error_bound": 0.0,
        "tolerance": 0.0,
        "find_stage": find_stage,
        "evaluated": chosen.evaluated,
        "symbols": dict(zip(family.field.names, family.field.symbols, strict=True)),
    }


def _expression(number: RationalFunction | Number) -> sympy.Expr:
    return number.as_expr() if isinstance(number, RationalFunction) else to_sympy(number)


def _inside(family: Family) -> Point:
    """The present values. If a probability is 0 there, or the discount 1, a point just inside the domain."""
    for steps in product((0, -1, 1), repeat=len(family.point)):
        point = tuple(value + step * _NUDGE for value, step in zip(family.point, steps, strict=True))
        if not family.is_on_edge(point) and not family.fault(point):
            return point
    raise SpecError(f"{', '.join(family.field.names)} cannot vary: at any other value near, a probability is negative")


def _column(formulas: Array, floats: Callable[[], Array] | None) -> Column:
    """A formula that is a constant becomes a plain number."""
    numbers = objects(x if getattr(x, "constant", None) is None else x.constant for x in formulas)

    def constants() -> Array:
        return np.array([math.nan if isinstance(x, RationalFunction) else to_float(x) for x in numbers])

    return Derived(len(numbers), floats or constants, numbers.__getitem__)


def _floats_at(formulas: Array, point: Point) -> Array:
    return np.array([to_float(x(point) if isinstance(x, RationalFunction) else x) for x in formulas])
