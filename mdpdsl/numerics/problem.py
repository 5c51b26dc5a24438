"""What a method is given, and what it gives back."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mdpdsl.core.arrays import Array, Floats, Ints
from mdpdsl.core.columns import Column
from mdpdsl.core.numbers import Number, Rational, to_float
from mdpdsl.core.process import Process
from mdpdsl.numerics.graphs.components import Components, end_components
from mdpdsl.numerics.graphs.search import Search, search_backward
from mdpdsl.numerics.graphs.strong import Decomposition, decompose
from mdpdsl.numerics.tuning import GUESSED_STEPS

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Problem:
    """A process and a discount. Those that backends get have one fixed point.

    That is, the discount is below 1, or some policy ends from every state and every cycle loses reward
    (Bertsekas and Tsitsiklis, 1991).
    """

    process: Process
    discount: Rational
    start: Ints | None = None  # the states where episodes begin
    initial: Floats | None = None  # a guess at V, for a method to begin from

    @cached_property
    def gamma(self) -> float:
        return to_float(self.discount)

    def discount_for(self, values: Array) -> Number:
        return self.discount if values.dtype == object else self.gamma

    @cached_property
    def decomposition(self) -> Decomposition:
        return decompose(self.process)

    @cached_property
    def end_components(self) -> Components:
        return end_components(self.process, known=self.decomposition)

    @cached_property
    def exits(self) -> Search:
        """How far each state is from the end of the episode."""
        return search_backward(self.process, to_end=True)

    @cached_property
    def first_policy(self) -> Ints:
        """A policy with finite values: at discount 1, one that ends."""
        return self.exits.choices if self.discount == 1 else self.process.first_choices

    @property
    def first_values(self) -> Floats:
        return zeros(self) if self.initial is None else self.initial

    @cached_property
    def effective_horizon(self) -> float:
        """About how many steps count. An error in V is about this many times its Bellman residual."""
        return 1 / (1 - self.gamma) if self.gamma < 1 else GUESSED_STEPS

    def worth_of(self, steps: Array) -> Floats:
        """What a reward of 1 is worth, paid for this many steps."""
        return np.asarray(steps if self.gamma == 1 else (1 - self.gamma**steps) / (1 - self.gamma), float)

    def arrays(self) -> tuple[Ints, "csr_array", Floats]:
        """For other packages' backends: each state's first choice, the probabilities in CSR, and the rewards."""
        return self.process.choice_start, self.process.matrix(), self.process.reward.floats

    def under(self, policy: Ints) -> "Problem":
        """The Markov chain that a policy leaves."""
        return Problem(self.process.select(policy), self.discount)


class Step(NamedTuple):
    """A proposal, which is trusted in nothing. It is never changed after it is yielded."""

    values: Array
    residual: float = 0.0  # about the largest Bellman error: it only says when certifying is worth a try
    policy: Ints | None = None  # a choice for each state, where the method has one
    share: float | None = None  # the residual as a share of each value, where the method has measured that
    exact: Column | None = None  # the same values, claimed to be the fixed point itself
    lower: Floats | None = None  # from a method that brackets V; `values` is then the upper end
    backed_up: int | None = None  # how many states, if not all
    guided: bool = False  # whether another method told this one where to begin


class GaveUp(Exception):
    """A method cannot go on. The text says why, and its last step still stands."""


def zeros(problem: Problem, exact: bool = False) -> Array:
    return np.full(problem.process.n_states, Rational(0) if exact else 0.0, object if exact else float)
