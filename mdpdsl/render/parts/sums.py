"""Bellman sums written out: with numbers for a backup, and with unknowns for an equation."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from mdpdsl.core.arrays import Ints
from mdpdsl.core.columns import Column
from mdpdsl.core.model import Model
from mdpdsl.core.numbers import Number, Rational
from mdpdsl.core.process import END, Outcomes
from mdpdsl.questions.working.backups import Backup, finite_part
from mdpdsl.render.mathematics import Math, joined, math, word
from mdpdsl.render.notation import notation
from mdpdsl.render.numbers import PLACES, decimal, digits, exact, exact_with_decimal, rounded

_MOST_TERMS = 12
_UNBROKEN_COMMA = replace(math(", "), latex=",")


@dataclass(frozen=True)
class Style:
    """Short fractions and otherwise decimals; or under `--decimals`, decimals throughout."""

    is_exact: bool = True
    longest: int = 30  # digits in a fraction that still reads well among others

    def number(self, number: Number, bound: float = 0.0) -> Math:
        return exact(number) if self.is_fraction(number) and not bound else decimal(number, bound)

    def numbers(self, column: Column, bound: float = 0.0) -> list[Math]:
        """Results, in a short column whose entries are within the bound and their own radius of the truth."""
        return [self.number(*entry) for entry in self._entries(column, bound)]

    def operands(self, column: Column, bound: float = 0.0) -> list[Math]:
        """Results that go into a sum. Under `--decimals` they keep two more places, so that the sum adds up."""
        if (decimals := notation().decimals) is None:
            return self.numbers(column, bound)
        return [rounded(*entry, decimals + 2, 2) for entry in self._entries(column, bound)]

    def given(self, column: Column, bound: float = 0.0) -> list[Math]:
        """The model's own numbers, which `--decimals` never rounds."""
        return [self.unrounded(*entry) for entry in self._entries(column, bound)]

    def unrounded(self, number: Number, bound: float = 0.0) -> Math:
        is_short = type(number) is Rational and digits(number) <= self.longest
        return exact(number) if is_short else rounded(number, bound)

    def result(self, column: Column, bound: float = 0.0) -> Math:
        """` = 7/2 = 3.5` or ` ~= 0.123457`, for a column of one number."""
        number = column.exact[0] if self.is_exact else column.floats[0]
        if self.is_fraction(number):
            return math(" = ", exact_with_decimal(number))
        places = PLACES if (asked := notation().decimals) is None else asked
        if isinstance(number, float):
            is_unrounded = not np.isfinite(number)
        else:
            is_unrounded = abs(number) < 10**15 and (number * 10**places).denominator == 1
        return math(" = " if is_unrounded else " ~= ", self.numbers(column, bound)[0])

    def is_fraction(self, number: Number) -> bool:
        is_short = type(number) is Rational and digits(number) <= self.longest
        return self.is_exact and notation().decimals is None and is_short

    def _entries(self, column: Column, bound: float) -> list[tuple[Number, float]]:
        finite = finite_part(column)
        if self.is_exact or (not bound and finite.radius is None):
            return [(number, 0.0) for number in column.exact]
        return list(zip(column.floats.tolist(), (finite.error() + bound).tolist(), strict=True))


def applied(name: str | Math, model: Model, state: int, action: str | None = None) -> Math:
    """`V(cool)`, `V(2, 3)` or `Q((2, 3), up)`."""
    label = model.states.label(state)
    if action is not None:
        return math(name, "(", word(label), _UNBROKEN_COMMA, word(action), ")")
    return math(name, "(", word(label[1:-1] if len(model.states.variables) > 1 else label), ")")


def total(terms: Iterable[Math]) -> Math:
    """The terms added up, with `- 1` for `+ -1`."""
    parts: list[str | Math] = []
    for term in terms:
        if parts and term.plain.startswith("-"):
            parts += [" - ", Math(term.plain[1:], term.latex[1:], term.markup.removeprefix(math("-").markup))]
        else:
            parts += [" + ", term] if parts else [term]
    return math(*parts or "0")


def product(weight: Math, factor: Math, sign: str = " * ") -> Math:
    if weight.plain == "1":
        return factor
    return math(weight, sign, math("(", factor, ")") if factor.plain.startswith("-") else factor)


def q_sum(backup: Backup, choice: int, outcomes: Outcomes, style: Style) -> Math:
    """`1/2 * [2 + 1/2 * 7/2] + 1/2 * [2 + 1/2 * 5/2] = 7/2 = 3.5`: chance, reward, discount and next value."""
    valuation, chosen = backup.valuation, np.array([choice])
    model = valuation.model
    state, shown = int(model.process.state_of[choice]), slice(0, _MOST_TERMS)
    successors, timeline, terms = outcomes.successor[shown], outcomes.timeline, []
    for successor, discount, chance, reward, value in zip(
        successors,
        style.given(timeline.discount.take(shown)) if timeline else [style.unrounded(model.discount)] * len(successors),
        style.given(outcomes.probability.take(shown)),
        style.given(model.signed(outcomes.reward.take(shown))),
        style.operands(backup.read(state, np.maximum(successors, 0)), backup.bound),
        strict=True,
    ):
        worth = reward if successor == END else math("[", total([reward, product(discount, value)]), "]")
        terms.append(product(chance, worth))
    terms += [math("...")] * (len(outcomes.successor) > _MOST_TERMS)
    if len(terms) == 1 and successors[0] != END:
        terms = [total([reward, product(discount, value)])]
    if valuation.bias is not None:
        [gain], timing = style.operands(valuation.value.take(np.array([state])), backup.bound), model.process.timing
        [loss] = style.operands(-valuation.value.take(np.array([state])), backup.bound)
        terms.append(math("-", product(style.given(timing.duration.take(chosen))[0], gain)) if timing else loss)
    return math(total(terms), style.result(valuation.q.take(chosen), backup.q_bound(chosen)))


def value_sum(backup: Backup, state: int, style: Style, is_optimal: bool, bound: float) -> Math:
    """`max(1, 2) = 2`, or a policy's mean of the Qs, after the equals sign. `bound` is that of the value."""
    valuation = backup.valuation
    model, rule = valuation.model, valuation.rule
    assert rule is not None
    items = np.arange(rule.start[state], rule.start[state + 1])
    choices: Ints = np.array(model.process.choices(state)) if is_optimal else rule.choice[items]
    result = style.result(
        (valuation.value if valuation.bias is None else valuation.bias).take(np.array([state])), bound
    )
    if model.terminal[state] or not 1 < len(choices) <= _MOST_TERMS:
        return result
    qs = style.operands(valuation.q.take(choices), backup.q_bound(choices))
    if is_optimal:
        return math(" = min(" if model.minimize else " = max(", joined(", ", qs), ")", result)
    return math(" = ", total(map(product, style.given(rule.weight.take(items)), qs)), result)
