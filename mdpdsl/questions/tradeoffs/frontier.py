"""The corners of the trade-off between two quantities (Aneja and Nair, 1979).

Between two corners, look in the direction at right angles to the line that joins them. Either a policy is beyond that
line, and is a new corner, or the line is an edge, along which policies that toss coins reach every point.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Unpack

import numpy as np

from mdpdsl.backends.cost import exact_cost
from mdpdsl.backends.registry import FAST
from mdpdsl.core.arrays import Ints
from mdpdsl.core.diagnostics import Diagnostic, SpecError, UnsuitableBackend
from mdpdsl.core.limits import MAX_CORNERS
from mdpdsl.core.model import Feature, Model
from mdpdsl.core.numbers import ONE, ZERO, Number, Rational, binary_value, to_sympy
from mdpdsl.core.policy import Policy, Rule
from mdpdsl.core.progress import announce
from mdpdsl.core.result import Result
from mdpdsl.formats.loading import Loading
from mdpdsl.numerics.problem import GaveUp
from mdpdsl.numerics.rounding import rounded_up
from mdpdsl.numerics.tuning import AFFORDABLE_COST
from mdpdsl.questions.arguments import ModelLike, as_model, as_names
from mdpdsl.questions.tradeoffs.measures import Measures
from mdpdsl.questions.tradeoffs.vertices import Oracle
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.start import starting_at


@dataclass(frozen=True, eq=False)
class Corner:
    totals: dict[str, Number]  # in the user's sign; fractions if they are exact
    measures: Measures
    choices: Ints

    @property
    def values(self) -> dict[str, object]:
        """A `sympy.Rational` for each quantity, or a float."""
        return {name: total if isinstance(total, float) else to_sympy(total) for name, total in self.totals.items()}

    @cached_property
    def policy(self) -> Policy:
        """For `evaluate` and `simulate`."""
        return self.measures.policy(Rule.pure(self.choices), "corner")


@dataclass(frozen=True, eq=False, repr=False)
class Frontier(Result):
    """No total is further than `error_bound` from its policy's, and no policy is further than that beyond the edges."""

    view = "frontier"

    model: Model
    names: Sequence[str]
    corners: Sequence[Corner]
    is_exact: bool
    error_bound: float


@dataclass(frozen=True, eq=False)
class _Point:
    a: Rational  # more is better, of both
    b: Rational
    choices: Ints


def pareto(
    mdp: ModelLike,
    of: str | Sequence[str] = (),
    backend: str = "auto",
    tolerance: float = 1e-6,
    *,
    state: object = None,
    sweeps: int | None = None,
    budget: float | None = None,
    decimals: int | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> Frontier:
    """The corners of the trade-off between two quantities from the start, in rising order of the first.

    Constraints are set aside. With one named quantity, `of` is by default that and `value`.
    """
    model = starting_at(as_model(mdp, "pareto", *Feature, **loading), state)
    names = as_names(of or [*model.quantities, model.objective])
    if len(names) != 2:
        help = f"write --of A,B with two of {', '.join(model.every_quantity)}"
        raise SpecError(
            Diagnostic("a trade-off is between two quantities", help=help if model.quantities else _NAME_ONE)
        )
    signs = [-1 if model.of(name).minimize else 1 for name in names]
    try:
        measures = Measures(model, [(name, 1) for name in names])
        process = measures.flat.process
        cost = exact_cost(process, process.n_states, measures.flat.criterion)
        if backend == "auto" and cost * process.n_choices > AFFORDABLE_COST / 2:
            backend = FAST.name  # one exact solve may be cheap, but there can be a corner for each choice
        search = _Dichotomy(Oracle(measures, Settings(backend, tolerance / 8, sweeps, budget)), tolerance, names)
        with np.errstate(all="ignore"):
            points = search.corners()
    except GaveUp as reason:
        raise UnsuitableBackend(f"the trade-off was not found: {reason}") from None
    number = (lambda total: total) if search.oracle.is_exact else float
    corners = [
        Corner({names[0]: number(signs[0] * point.a), names[1]: number(signs[1] * point.b)}, measures, point.choices)
        for point in points[:: signs[0]]
    ]
    found = Frontier(model, names, corners, search.oracle.is_exact, rounded_up(search.error) if search.error else 0.0)
    return found.presented(decimals=decimals, title=title)


_NAME_ONE = "name one in the spec, as in: cost fuel: 2"


class _Dichotomy:
    def __init__(self, oracle: Oracle, tolerance: float, names: Sequence[str]) -> None:
        self.oracle, self.names, self._tolerance, self.error = oracle, names, tolerance, 0.0

    @property
    def _slack(self) -> Rational:
        return ZERO if self.oracle.is_exact else binary_value(self._tolerance / 4)

    def corners(self) -> list[_Point]:
        """In rising order of a."""
        done, waiting = [self._furthest(ZERO, ONE)], [self._furthest(ONE, ZERO)]
        while waiting:
            announce(f"{len(done) + len(waiting):,} corners")
            if len(done) + len(waiting) > MAX_CORNERS:
                message = f"this trade-off has more than {MAX_CORNERS:,} corners"
                raise SpecError(
                    Diagnostic(message, help="with --backend fast, a larger --tolerance leaves out the slight ones")
                )
            if beyond := self._beyond(done[-1], waiting[-1]):
                waiting.append(beyond)
            else:
                done.append(waiting.pop())
        return self._without_needless(done)

    def _beyond(self, left: _Point, right: _Point) -> _Point | None:
        rise, run = left.b - right.b, right.a - left.a
        if rise <= 0 or run <= 0:
            return None
        weights = [rise / (rise + run), run / (rise + run)]
        level, ceiling = weights[0] * left.a + weights[1] * left.b, self.oracle.ceiling(weights)
        assert ceiling is not None
        if ceiling - level > 2 * self._slack:
            point = self._furthest(*weights)
            if weights[0] * point.a + weights[1] * point.b - level > self._slack:
                return point
        self.error = max(self.error, float(ceiling - level + self._slack))
        return None

    def _furthest(self, a: Rational, b: Rational) -> _Point:
        vertex, ceiling = self.oracle.furthest([a, b]), self.oracle.ceiling([a, b])
        if ceiling is None:
            message = f"{self.names[a == 0]} has no best: a policy can improve it without limit by circling"
            raise SpecError(Diagnostic(message, help="use a discount below 1, or a horizon"))
        point = _Point(vertex.totals[0], vertex.totals[1], vertex.choices.astype(np.int32))
        self.error = max(self.error, vertex.error, float(ceiling - a * point.a - b * point.b + self._slack))
        return point

    def _without_needless(self, points: list[_Point]) -> list[_Point]:
        """An end that was best in one quantity may be beaten in the other, and a tie may lie within an edge."""
        points = sorted(points, key=lambda point: (point.a, -point.b))
        while len(points) > 1 and points[1].b >= points[0].b - self._slack:
            del points[0]
        while len(points) > 1 and points[-2].a >= points[-1].a - self._slack:
            del points[-1]
        hull: list[_Point] = []
        for point in points:
            while len(hull) > 1 and _height(hull[-2], hull[-1], point) <= self._slack / 1000:
                hull.pop()
            hull.append(point)
        return hull


def _height(left: _Point, middle: _Point, right: _Point) -> Rational:
    """Of a point beyond the line between two others, for weights that sum to 1."""
    rise, run = left.b - right.b, right.a - left.a
    return (rise * (middle.a - left.a) + run * (middle.b - left.b)) / (abs(rise) + abs(run) or ONE)
