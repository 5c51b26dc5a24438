"""The long run of a Markov chain, periodic or multichain, in floats or exactly (Puterman, section 8.2)."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from mdpdsl.core.arrays import Array, Bools, Floats, Ints, offsets, owners
from mdpdsl.core.numbers import ONE, Rational
from mdpdsl.core.process import Process
from mdpdsl.numerics.bellman import expected
from mdpdsl.numerics.graphs.components import Components, end_components
from mdpdsl.numerics.graphs.search import leads_to
from mdpdsl.numerics.linear import LinearSolver
from mdpdsl.numerics.linear.floats import solve_chain
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.rounding import RELATIVE, input_error, magnitude, rounded_up, rounding_error


def cut_at(process: Process, states: Bools) -> Process:
    """The process in which arriving at one of these states ends the episode."""
    kept = ~states[process.successor]
    return replace(
        process,
        outcome_start=offsets(kept)[process.outcome_start],
        successor=process.successor[kept],
        probability=process.probability.take(np.flatnonzero(kept)),
        ends=process.ends | leads_to(process, states),
    )


def transposed(chain: Process) -> Process:
    """Its rows need not sum to 1."""
    order = np.argsort(chain.successor, kind="stable")
    return replace(
        chain,
        outcome_start=offsets(np.bincount(chain.successor, minlength=chain.n_states)),
        successor=owners(chain.outcome_start)[order],
        probability=chain.probability.take(order),
    )


def busiest_states(classes: Components) -> Ints:
    """Each class's most visited state, at a discount near 1. A rare one takes too long to return to for floats."""
    members, chain = classes.states, classes.inside
    visits = solve_chain(Problem(transposed(chain), ONE - Rational(1, 10**9)), np.ones(len(members)))
    ranked = members[np.argsort(-visits, kind="stable")]
    return ranked[np.unique(classes.of_state[ranked], return_index=True)[1]]


class LongRun:
    """Each recurrent class has an anchor state, and every quantity is a total up to the next arrival at an anchor."""

    def __init__(self, chain: Process, solve_exactly: LinearSolver | None = None) -> None:
        """In floats, unless it is given a way to solve exactly."""
        self.chain, self.classes = Problem(chain, ONE), end_components(chain)
        self._solve: LinearSolver = solve_exactly or solve_chain
        self._ones = np.full(chain.n_states, ONE, object) if solve_exactly else np.ones(chain.n_states)
        self.reward = chain.reward.seen_as(self._ones)
        self.anchors = busiest_states(self.classes)
        self.is_anchor = np.zeros(chain.n_states, bool)
        self.is_anchor[self.anchors] = True
        self._cut = Problem(cut_at(chain, self.is_anchor), ONE)

    @property
    def is_unichain(self) -> bool:
        """Whether every start leads to the same recurrent class, the end of the episode being one."""
        return len(self.classes) + bool(self.chain.process.ends.any()) == 1

    def means(self, f: Array) -> Array:
        """The long-run mean of f in each class."""
        totals = self._total(f)[self.anchors] if len(self.anchors) else f[:0]
        return totals / self._time[self.anchors] if any(totals) else totals

    def limit(self, f: Array) -> Array:
        """The long-run mean of f from each state. For the rewards, that is the gain."""
        means = self.means(f)
        if self.is_unichain:
            return np.asarray(self._ones * means.sum())
        at_anchors = self._ones * 0
        at_anchors[self.anchors] = means
        return self._total(expected(self.chain, at_anchors))

    def deviation(self, excess: Array) -> Array:
        """The total of something with long-run mean 0, itself with mean 0. For rewards less gain, that is the bias."""
        total = self._total(excess)
        return np.asarray(total - self.limit(total))

    def bias_bound(self, gain: Floats, bias: Floats) -> float:
        """How far a computed bias may be from the chain's own.

        If (I - P) x = e, then x is within 2 T max|e| of its long-run mean, where T bounds the time to an anchor.
        And for any u, the long-run mean of f lies within max |f + P u - u|.
        """
        process = self.chain.process
        if not self._miss(self._cut, self._ones, self._time) <= 0.5:
            return np.inf
        twice_t = 4 * magnitude(self._time)
        reward_error = float(process.reward.error().max()) + RELATIVE * magnitude(gain)
        residual = self._miss(self.chain, process.reward.floats - gain, bias) + reward_error
        gain_error = residual + twice_t * self._miss(self.chain, 0 * gain, gain)
        return rounded_up(twice_t * (residual + gain_error) + self._miss(self.chain, bias, self._total(bias)))

    @staticmethod
    def _miss(chain: Problem, f: Floats, x: Floats) -> float:
        extra = input_error(chain.process, x, with_reward=False)
        error = rounding_error(chain.process, x) + RELATIVE * magnitude(f) + (0 if extra is None else extra.max())
        return rounded_up(magnitude(f + expected(chain, x) - x) + error)

    @cached_property
    def _time(self) -> Array:
        return self._total(self._ones)

    def _total(self, f: Array) -> Array:
        return self._solve(self._cut, f)
