"""Values and actions for all states at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from mdpdsl.core.arrays import Bools, Floats, Ints
from mdpdsl.core.columns import Column
from mdpdsl.core.model import NO_ACTION, Model
from mdpdsl.core.policy import Rule
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.q_values import best_choices, q_column
from mdpdsl.reductions.time import discounted


@dataclass(frozen=True, eq=False)
class Valuation:
    """One stage of a solution, or one step of an algorithm, in the user's sign.

    Read a column's `floats`, or if `is_exact` its `exact` or `exact_at`, where an infinity is a Python float.
    """

    model: Model  # at this stage
    is_exact: bool
    value: Column  # the gain, under `average`
    rule: Rule | None  # what is played; None before an algorithm's first step
    find_q: Callable[[], Column]
    find_optimal: Callable[[], Bools]
    find_bias: Callable[[], tuple[Column, float]] | None = None  # with its distance from the true bias of `rule`
    known: Bools | None = None  # the states to report; None for all
    errors: Floats | None = None  # a bound for each state, under a relative tolerance

    def bounds(self, states: Ints, bound: float) -> Floats:
        """On the errors of these states' values, given a bound on all."""
        return np.full(len(states), bound) if self.errors is None else np.minimum(self.errors[states], bound)

    @cached_property
    def bias(self) -> Column | None:
        return self.find_bias()[0] if self.find_bias else None

    @cached_property
    def bias_bound(self) -> float:
        return self.find_bias()[1] if self.find_bias else 0.0

    @cached_property
    def q(self) -> Column:
        """For each choice. Under `average` it is the reward, less the gain, plus the expected bias."""
        return self.find_q()

    @cached_property
    def optimal(self) -> Bools:
        """For each choice, whether it is a best action. A terminal state has none."""
        return np.asarray(self.find_optimal() & (self.model.action != NO_ACTION))

    @cached_property
    def choice(self) -> Ints:
        """For each state, the one choice that it plays. NO_ACTION where it is terminal or mixes several."""
        if self.rule is None:
            return np.full(len(self.value), NO_ACTION)
        plays_one = (np.diff(self.rule.start) == 1) & ~self.model.terminal
        return np.where(plays_one, self.rule.choice[self.rule.start[:-1]], NO_ACTION)


def look_ahead(
    model: Model, value: Column, following: Column, bound: float | None, rule: Rule | None, known: Bools | None = None
) -> Valuation:
    """From maximising values. Q is one step ahead of `following`. No bound means that both are exact."""
    problem = discounted(model.process, model.discount)
    return Valuation(
        model,
        bound is None,
        model.signed(value),
        rule,
        partial(_signed_q, model, problem, following, bound),
        partial(best_choices, problem, following, bound),
        known=known,
    )


def _signed_q(model: Model, problem: Problem, following: Column, bound: float | None) -> Column:
    return model.signed(q_column(problem, following, bound))
