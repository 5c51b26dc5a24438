"""What `solve --symbolic` and `evaluate --symbolic` print."""

from dataclasses import replace
from typing import TYPE_CHECKING

from sympy import Symbol

from mdpdsl.core.arrays import objects
from mdpdsl.core.columns import Column, Derived
from mdpdsl.numerics.symbolic.rational_functions import RationalFunction
from mdpdsl.questions.formulas.symbolic import Formulas
from mdpdsl.render.document import Document, Equations, Text, counted
from mdpdsl.render.formats import Tabulation
from mdpdsl.render.mathematics import Math, formula, math
from mdpdsl.render.numbers import decimal, exact_text
from mdpdsl.render.parts.listing import Listing
from mdpdsl.render.views import solution
from mdpdsl.render.views.model import title

if TYPE_CHECKING:
    from sympy import Expr

_MOST_CONDITIONS = 40
_MOST_TERMS, _MOST_CHARACTERS = 24, 400  # of a formula in a table


def document(formulas: Formulas) -> Document:
    subject = f"The values of policy {formulas.evaluated}" if formulas.evaluated else "The optimal values"
    stage = "" if formulas.model.horizon is None else f" at stage {formulas.stage}"
    blocks: Document = [title(formulas.model), Text(f"{subject}{stage}, as formulas in {', '.join(formulas.symbols)}.")]
    blocks += listing(formulas)
    claim, conditions = "The formulas hold" if formulas.evaluated else "This policy stays optimal", formulas.conditions
    if not conditions:
        return [*blocks, Text(f"{claim} for any {' and '.join(formulas.symbols)}.")]
    short = [each for each in conditions if len(each.lhs.args + each.rhs.args) <= _MOST_TERMS][:_MOST_CONDITIONS]
    lines = [math(formula(each.lhs), f" {each.rel_op.replace('==', '=')} ", number(each.rhs)) for each in short]
    more = f"It also needs {counted(len(conditions) - len(short), 'longer condition')}, which --format json gives."
    return [*blocks, Text(f"{claim} while:"), Equations(lines), *[Text(more)] * (len(short) < len(conditions))]


def data(formulas: Formulas) -> dict[str, object]:
    head = solution.data(formulas)
    states = head.pop("states")
    conditions = list(map(exact_text, formulas.conditions))
    return head | {"symbols": list(formulas.symbols), "conditions": conditions, "states": states}


def sheet(formulas: Formulas) -> Tabulation:
    return solution.sheet(formulas)


def listing(formulas: Formulas) -> Document:
    name, best = ("V", None) if formulas.evaluated else ("V*", "best")
    valuation, state = formulas.at(), formulas.shown_state
    shown, cut = valuation, list[object]()

    def short(number: object) -> object:
        if not isinstance(number, RationalFunction):
            return number
        if number.terms <= _MOST_TERMS and (length := len(str(number))) <= _MOST_CHARACTERS:
            return number
        cut.append(number)
        return Symbol(f"({number.terms:,} terms)" if number.terms > _MOST_TERMS else f"({length:,} characters)")

    def shortened(column: Column) -> Column:
        return Derived(len(column), lambda: column.floats, lambda index: objects(map(short, column.exact_at(index))))

    if state is None:
        shown = replace(valuation, value=shortened(valuation.value), find_q=lambda: shortened(valuation.q))
        if (bias := valuation.bias) is not None:
            shown = replace(shown, find_bias=lambda: (shortened(bias), 0.0))
    blocks = Listing(shown, 0.0, name, state, formulas.shows_q, best=best).blocks()
    return [*blocks, Text("--state S, JSON and CSV give long formulas in full.")] if cut else blocks


def number(expression: "Expr") -> Math:
    """A sympy expression, followed by a decimal if it is an irrational number."""
    if not expression.is_number or expression.is_Rational:
        return formula(expression)
    return math(formula(expression), " ~= ", decimal(float(expression)))
