"""The vertex of the polytope that is furthest in a direction: an optimal policy for a weighted sum of the rewards."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mdpdsl.core.arrays import Array, Floats, Index, Ints
from mdpdsl.core.columns import Column, Derived
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import Criterion
from mdpdsl.core.numbers import ZERO, Rational, binary_value, to_float
from mdpdsl.core.process import Process
from mdpdsl.core.states import States
from mdpdsl.numerics.chains.flows import Flow, Settling, indicator, total
from mdpdsl.numerics.problem import GaveUp
from mdpdsl.questions.tradeoffs.measures import Measures
from mdpdsl.solving.optimum import optimise
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.solution import Solution

_REMEMBERED, _FURTHEST_EXTRAPOLATION = 12, 8


@dataclass(frozen=True, eq=False)
class Vertex:
    """A deterministic policy of the flat model. Or a ray: a cycle, which may be gone round any number of times."""

    choices: Ints
    visits: Column  # the measure of each of them
    sums: list[Column]  # one number for each reward
    totals: list[Rational]  # the same numbers
    is_exact: bool
    is_ray: bool = False

    @property
    def error(self) -> float:
        """Of the totals. In floats it costs as much again as they did."""
        return 0.0 if self.is_exact else max(float(each.error()[0]) for each in self.sums)


def weighted_sum(columns: Sequence[Column], weights: Sequence[Rational]) -> Column:
    """A sum of zeros has no radius, so that circling for nothing is still plain to see."""
    terms = [(weight, column) for weight, column in zip(weights, columns, strict=True) if weight]
    zeros = np.zeros(len(columns[0]))

    def floats() -> Floats:
        return sum((to_float(weight) * column.floats for weight, column in terms), zeros)

    def exact_at(index: Index) -> Array:
        return sum((weight * column.exact_at(index) for weight, column in terms), np.full(len(zeros[index]), ZERO))

    def radius() -> Floats:
        errors = (abs(to_float(w)) * c.error() * ((c.signs != 0) | c.straddles_zero) for w, c in terms)
        return (1 + len(terms) / 4) * sum(errors, zeros)

    return Derived(len(zeros), floats, exact_at, radius)


class Oracle:
    """Each answer is a proven solve of the flat model. The first settles whether `auto` works in fractions."""

    def __init__(self, measures: Measures, settings: Settings) -> None:
        self.measures, self.settings = measures, replace(settings, initial=None)
        self.solves = 0
        self.last: tuple[Sequence[Rational], Solution] | None = None
        self._recent: deque[tuple[Floats, Floats]] = deque(maxlen=_REMEMBERED)  # weights, and their values
        self._visits: Floats | None = None

    @property
    def is_exact(self) -> bool:
        return self.last is not None and self.last[1].is_exact

    def solution(self, weights: Sequence[Rational], roughly: float = 0.0) -> Solution:
        """`roughly` is a tolerance that will do, if it is larger than that of the settings."""
        tolerance = max(self.settings.tolerance, roughly)
        if self.last and self.last[0] == weights and (self.is_exact or self.last[1].tolerance <= tolerance):
            return self.last[1]
        flat = self.measures.flat
        model = replace(flat, process=replace(flat.process, reward=weighted_sum(self.measures.rewards, weights)))
        found = optimise(model, replace(self.settings, tolerance=tolerance, initial=self._guess(weights)))
        if found.interrupted:
            raise KeyboardInterrupt
        if found.error_bound == np.inf or (self.is_exact and not found.is_exact):
            raise GaveUp(found.shortfall)
        if self.settings.backend == "auto":
            self.settings = replace(self.settings, backend=found.backend, budget=np.inf, independent=False)
        self.last, self.solves = (list(weights), found), self.solves + 1
        if not found.is_exact and not flat.criterion.average:
            values = np.nan_to_num(found.values, posinf=0, neginf=0)
            self._recent.append((np.array(list(map(to_float, weights))), values))
        return found

    def ceiling(self, weights: Sequence[Rational], roughly: float = 0.0) -> Rational | None:
        """No policy's weighted sum is above this. None if it has no limit."""
        value, error = self.solution(weights, roughly).at_start
        if value == -np.inf:
            raise SpecError(
                Diagnostic("no policy surely ends from the start", help="give the model a discount, or a way out")
            )
        return (
            None
            if value == np.inf
            else (binary_value(value) if isinstance(value, float) else value) + binary_value(error)
        )

    def furthest(self, weights: Sequence[Rational], roughly: float = 0.0) -> Vertex:
        found = self.solution(weights, roughly)
        if self.ceiling(weights, roughly) is None:
            return self._ray(found)
        flat, choices = self.measures.flat, self.measures.consistent(found.policy.at(0).choice)
        chain, initial = flat.process.select(choices), self.measures.initial
        flow = Flow(chain, self.is_exact, flat.discount)
        if flat.criterion.average:
            settling = Settling(chain, self.is_exact)
            return self._vertex(choices, settling.long_run(settling.transient.visits(initial)))
        visited = flow.reached_from(initial.signs > 0)
        ending = flow if flat.discount < 1 else flow.stopped_at(~visited)  # it may circle where it never goes
        visits = ending.visits(initial, self._visits) * indicator(visited)
        self._visits = None if self.is_exact else visits.floats
        return self._vertex(choices, visits)

    def _ray(self, unbounded: Solution) -> Vertex:
        """The cycle with the best mean."""
        components, model = self.measures.components, unbounded.model
        inside: Process = replace(components, process=model.process).inside
        states, action = States.named(range(inside.n_states)), np.zeros(inside.n_choices, np.int32)
        cycles = replace(
            model, states=states, action=action, process=inside, criterion=Criterion(average=True), start=None
        )
        best = optimise(cycles, self.settings)
        rows = best.policy.at(0).choice
        settling = Settling(inside.select(rows), self.is_exact)
        is_reachable = unbounded.values[components.states] == np.inf
        begin = indicator(np.arange(inside.n_states) == np.where(is_reachable, best.values, -np.inf).argmax())
        shares = settling.long_run(settling.transient.visits(begin))
        return replace(self._vertex(np.flatnonzero(components.inner)[rows], shares), is_ray=True)

    def _vertex(self, choices: Ints, visits: Column) -> Vertex:
        sums = [total(visits * reward.take(choices)) for reward in self.measures.rewards]
        if self.is_exact:
            return Vertex(choices, visits, sums, [each.exact[0] for each in sums], True)
        if not np.isfinite([each.floats[0] for each in sums]).all():
            raise GaveUp("a policy's totals are beyond floats")
        return Vertex(choices, visits, sums, [binary_value(float(each.floats[0])) for each in sums], False)

    def _guess(self, weights: Sequence[Rational]) -> Floats | None:
        """A policy's values are linear in the weights, and nearby weights have nearly the same policy."""
        if not self._recent:
            return None
        aim = np.array(list(map(to_float, weights)))
        nearest = sorted(self._recent, key=lambda pair: np.abs(pair[0] - aim).max())[: len(aim)]
        known, values = (np.array(column) for column in zip(*nearest, strict=True))
        shares = np.linalg.lstsq(known.T, aim, rcond=None)[0]
        return np.asarray(shares @ values if np.abs(shares).sum() < _FURTHEST_EXTRAPOLATION else values[0])
