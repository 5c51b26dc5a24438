"""Where a Markov chain goes, and how often. Each result is exact, or floats with a proven `radius`."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from mdpdsl.core.arrays import Bools, Floats, Ints, objects, offsets, owners
from mdpdsl.core.columns import Column, Derived, Exact, Floating, Ratios, repeated
from mdpdsl.core.numbers import ONE, Rational
from mdpdsl.core.process import Process
from mdpdsl.numerics.chains.long_run import busiest_states, cut_at, transposed
from mdpdsl.numerics.graphs.components import OUTSIDE, end_components
from mdpdsl.numerics.graphs.search import search_backward
from mdpdsl.numerics.linear.floats import solve_chain
from mdpdsl.numerics.linear.lifting import solve_exactly
from mdpdsl.numerics.problem import Problem


@dataclass(frozen=True, eq=False)
class Flow:
    """The matrix M = discount * P of a chain, or its transpose."""

    chain: Process
    is_exact: bool
    discount: Rational = ONE

    @cached_property
    def transposed(self) -> "Flow":
        return replace(self, chain=transposed(self.chain))

    def stopped_at(self, states: Bools) -> "Flow":
        """The chain in which these states lead nowhere."""
        chain, kept = self.chain, np.flatnonzero(~states[owners(self.chain.outcome_start)])
        rows = replace(
            chain,
            outcome_start=offsets(np.where(states, 0, np.diff(chain.outcome_start))),
            successor=chain.successor[kept],
            probability=chain.probability.take(kept),
            ends=chain.ends | states,
        )
        return replace(self, chain=rows)

    def times(self, x: Column) -> Column:
        sums = (self.chain.probability * x.take(self.chain.successor)).sums(self.chain.outcome_start)
        return self.settled(sums if self.discount == 1 else sums * repeated(self.discount, len(sums)))

    def totals(self, b: Column, guess: Floats | None = None) -> Column:
        """The x for which x = b + M x, where the powers of M tend to 0."""
        problem = Problem(self.chain, self.discount)
        if self.is_exact:
            return solve_exactly(problem, b.exact)
        x = Floating(np.nan_to_num(solve_chain(problem, b.floats, guess), posinf=0, neginf=0))
        return Derived(len(x), lambda: x.floats, x.exact_at, lambda: self._error(x, b))

    def _error(self, x: Column, b: Column) -> Floats:
        """If w >= 0 and w - M w exceeds the residual in every row, then the error is at most w."""
        residual = b + self.times(x) + -x
        miss = np.abs(residual.floats) + residual.error()
        w = Floating(np.abs(solve_chain(Problem(self.chain, self.discount), 2 * miss + miss.max() / 100)))
        margin = w + -self.times(w)
        is_proven = (margin.floats - margin.error() > miss).all()
        return 1.01 * w.floats if is_proven else np.full(len(x), np.inf)

    def visits(self, weights: Column, guess: Floats | None = None) -> Column:
        """The expected discounted number of times in each state, from this distribution.

        A row of the transpose mixes the denominators of many states, which is too long for exact solving to be quick.
        Counted in units of its own row's denominator, each state brings whole numbers instead.
        """
        if not self.is_exact:
            return self.transposed.totals(weights, guess)
        denominators = [int(p.denominator) for p in self.chain.probability.exact]
        rows = pairwise(self.chain.outcome_start.tolist())
        unit = objects(Rational(math.lcm(*denominators[first:last])) for first, last in rows)
        back = self.transposed.chain
        entries = back.probability.exact * unit[back.successor] / unit[owners(back.outcome_start)]
        scaled = replace(self, chain=replace(back, probability=Exact(entries)))
        return Exact(scaled.totals(Exact(weights.exact / unit)).exact * unit)

    def reached_from(self, states: Bools) -> Bools:
        return search_backward(self.transposed.chain, states).reached if self.discount else states

    def settled(self, column: Column) -> Column:
        """The same numbers, computed now, so that a long run of steps does not nest."""
        return Exact(column.exact) if self.is_exact else Floating(column.floats, column.error())


class Settling:
    """The recurrent classes of a chain, periodic or not, and the share of time in each of their states.

    Where steps take time, some must pass in each class.
    """

    def __init__(self, chain: Process, is_exact: bool) -> None:
        self._flow, self.classes = Flow(chain, is_exact), end_components(chain)
        self.recurrent: Bools = self.classes.of_state != OUTSIDE
        self.transient = self._flow.stopped_at(self.recurrent)  # its visits to a recurrent state are first arrivals

    @cached_property
    def frequency(self) -> Column:
        """Visits for each unit of time in a class: those between two returns to one state, over the time they take."""
        if not len(self.classes):
            return indicator(self.recurrent)
        tours = replace(self._flow, chain=cut_at(self._flow.chain, self._is_anchor)).stopped_at(~self.recurrent)
        visits = tours.visits(indicator(self._is_anchor))
        return self._times_of_class(visits, self._inverse(self.by_class(self.time_of(visits))))

    @cached_property
    def stationary(self) -> Column:
        return self.time_of(self.frequency)

    def long_run(self, arrivals: Column) -> Column:
        """Each state's visits for each unit of time, given the `transient` visits from a start."""
        return self._times_of_class(self.frequency, self.by_class(arrivals)) if len(self.classes) else self.frequency

    def time_of(self, visits: Column) -> Column:
        timing = self._flow.chain.timing
        return visits * timing.duration if timing else visits

    def by_class(self, column: Column) -> Column:
        members = self.classes.states
        number = self.classes.of_state[members]
        return column.take(members[np.argsort(number, kind="stable")]).sums(offsets(np.bincount(number)))

    @cached_property
    def periods(self) -> Ints:
        """Of each class: the greatest common divisor of its cycles' lengths."""
        if not len(self.classes):
            return np.arange(0)
        chain = self._flow.chain
        distance, source = search_backward(chain, self._is_anchor).distance, owners(chain.outcome_start)
        inner = self.recurrent[source]
        periods = np.zeros(len(self.classes), np.int64)
        np.gcd.at(
            periods, self.classes.of_state[source[inner]], (1 + distance[chain.successor] - distance[source])[inner]
        )
        return periods

    @cached_property
    def _is_anchor(self) -> Bools:
        is_anchor = np.zeros_like(self.recurrent)
        is_anchor[busiest_states(self.classes)] = True
        return is_anchor

    def _times_of_class(self, column: Column, factors: Column) -> Column:
        factor = factors.take(np.maximum(self.classes.of_state, 0))
        return self._flow.settled(column * factor * indicator(self.recurrent))

    def _inverse(self, positive: Column) -> Column:
        if self._flow.is_exact:
            return Exact(1 / positive.exact)
        x, error = positive.floats, positive.error()
        return Floating(1 / x, np.where(2 * error < x, 2 * error / x**2, np.inf))


def indicator(states: Bools) -> Column:
    return Ratios(states.astype(np.int64), 1)


def total(column: Column) -> Column:
    """The sum, as a column of one number."""
    return column.sums(np.array([0, len(column)]))
