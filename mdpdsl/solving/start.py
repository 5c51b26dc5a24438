"""Where episodes begin, and what that is worth."""

from dataclasses import replace
from typing import Any

import numpy as np

from mdpdsl.core.columns import ULP, Floating, repeated
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import Model, Start
from mdpdsl.core.numbers import ONE, ZERO, Number, to_float
from mdpdsl.solving.valuation import Valuation


def starting_at(model: Model, state: Any) -> Model:
    """The model with this state as its start. With None, it must have a start of its own."""
    if state is None:
        if model.start is None:
            advice = f'add a `start` line, or name a state, such as --state "{model.states.label(0)}"'
            raise SpecError(Diagnostic(f"{model.name} has no start", help=advice))
        return model
    index = model.states.index(state)
    if model.exists is not None and not model.exists[0, index]:
        raise SpecError(f"state {model.states.describe(index)} cannot occur at stage 0")
    return replace(model, start=Start(np.array([index]), repeated(ONE, 1)))


def at_start(valuation: Valuation, bound: float) -> tuple[Number, float]:
    """The mean over the start of values that have this bound, and a bound on its error."""
    start, mean = valuation.model.start, value_at_start(valuation)
    assert start is not None
    bound = float(valuation.bounds(start.states, bound).max())
    if valuation.is_exact or len(start.states) == 1 or not np.isfinite(to_float(mean)):
        return mean, bound
    terms = Floating(valuation.value.floats[start.states]) * start.probability
    return mean, bound + float(terms.error().sum() + 64 * ULP * np.abs(terms.floats).sum())


def value_at_start(valuation: Valuation) -> Number:
    """The mean over the start: a fraction if the values are exact and finite, and otherwise a float."""
    start = valuation.model.start
    assert start is not None
    if not valuation.is_exact:
        with np.errstate(all="ignore"):  # numpy sums in pairs, so many states add little rounding
            return float((valuation.value.floats[start.states] * start.probability.floats).sum())
    values = valuation.value.exact_at(start.states)
    infinite = [value for value in values if isinstance(value, float)]
    mean: Number = sum(infinite) if infinite else sum(values * start.probability.exact, ZERO)
    return mean
