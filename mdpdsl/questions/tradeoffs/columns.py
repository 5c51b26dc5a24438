"""Column generation (Dantzig and Wolfe, 1960): the simplex method on the vertices, which the oracle finds on demand.

    maximise    sum over k of w(k) R_0(k)
    subject to  sum over k of w(k) R_i(k) >= bound(i),   sum over k of w(k) = 1,   w >= 0,

where R_i(k) is what vertex k totals of reward i. With the rows' prices p, the vertex that improves a mixture most is
the optimal policy for R_0 + sum of p(i) R_i. The program has a row for each constraint, and is solved in fractions.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpq_mat

from mdpdsl.core.arrays import Array, Ints
from mdpdsl.core.numbers import ONE, ZERO, Rational, binary_value, to_float
from mdpdsl.core.progress import announce
from mdpdsl.questions.tradeoffs.vertices import Oracle, Vertex


@dataclass(frozen=True, eq=False)
class Plan:
    """An optimum of the program over occupation measures."""

    measure: Array  # for each flat choice
    otherwise: Ints  # what to play where there is none
    prices: list[Rational]
    bounds: Sequence[Rational]  # those that it meets, which in floats may fall a little short of those asked for


class Infeasible(Exception):
    """While the rewards before it meet their bounds, this one can reach `best`, which is below its own."""

    def __init__(self, reward: int, best: Rational) -> None:
        self.reward, self.best = reward, best


class Unbounded(Exception):
    pass


@dataclass(frozen=True, eq=False)
class _Variable:
    entries: list[Rational]  # in the row of the weights' sum, and then in each constraint's
    vertex: Vertex | None = None  # or the slack of a row


class ColumnGeneration:
    """The rows join one at a time, each after its own shortfall has been driven to 0. Vertices are kept for reuse."""

    def __init__(self, oracle: Oracle) -> None:
        self.oracle, self._size = oracle, len(oracle.measures.rewards)
        self._last_gain = ZERO
        self._variables = [_Variable(self._unit(row, -ONE)) for row in range(1, self._size)]
        if self._added(oracle.furthest(self._unit(0, ONE))).entries[0] == 0:
            self._added(oracle.furthest([ZERO] * self._size))

    def solve(self, bounds: Sequence[Rational], is_strict: bool = False) -> Plan:
        """Unless it is strict, a bound that may be out of reach only through rounding is lowered to what is reached."""
        self._right = [ONE, *bounds]
        self._basis = [next(variable for variable in self._variables if variable.entries[0] == 1)]
        for row in range(1, self._size):
            self._meet(row, is_strict)
        prices = self._improve(None)
        mixture = [(v.vertex, w) for v, w in zip(self._basis, self._levels(), strict=True) if v.vertex and w > 0]
        measure = np.full(self.oracle.measures.flat.process.n_choices, ZERO if self.oracle.is_exact else 0.0)
        for vertex, weight in mixture:
            measure[vertex.choices] += vertex.visits.seen_as(measure) * (
                weight if self.oracle.is_exact else float(weight)
            )
        heaviest, _ = max(mixture, key=lambda pair: (not pair[0].is_ray, pair[1]))
        return Plan(measure, heaviest.choices, prices, self._right[1:])

    @property
    def is_degenerate(self) -> bool:
        """Whether other prices may be optimal too."""
        return ZERO in self._levels()

    def _meet(self, row: int, is_strict: bool) -> None:
        slack, shortfall = self._variables[row - 1], _Variable(self._unit(row, ONE))
        self._basis.append(slack)
        if self._levels()[-1] >= 0:
            return
        self._last_gain, self._basis[-1] = -self._levels()[-1], shortfall
        self._improve(shortfall)
        if shortfall in self._basis:
            place = self._basis.index(shortfall)
            missing, self._basis[place] = self._levels()[place], slack
            self._right[row] -= missing
            if missing > (0 if is_strict else 2 * self._gap):
                raise Infeasible(row, self._right[row])

    def _improve(self, shortfall: _Variable | None) -> list[Rational]:
        """Maximise the objective, or minimise a shortfall, by Bland's rule. Gives the prices."""

        def profit(variable: _Variable) -> Rational:
            if shortfall:
                return -ONE if variable is shortfall else ZERO
            return variable.vertex.totals[0] if variable.vertex else ZERO

        def gain(variable: _Variable) -> Rational:
            return profit(variable) - sum((y * entry for y, entry in zip(duals, variable.entries, strict=False)), ZERO)

        while not shortfall or shortfall in self._basis:
            duals = _solved(self._matrix().transpose(), [profit(variable) for variable in self._basis])
            entering = next((variable for variable in self._variables if gain(variable) > 0), None)
            if entering is None:
                weights = [ZERO if shortfall else ONE, *(-y for y in duals[1:])] + [ZERO] * (self._size - len(duals))
                announce(f"constraints: {self.oracle.solves} policies tried")
                # Any better policy will do, so a solve need only be as close as the last gain was large.
                roughly, self._last_gain = to_float(self._last_gain), ZERO
                ceiling = self.oracle.ceiling(weights, roughly)
                if ceiling is not None and ceiling - duals[0] <= self._gap:
                    return weights[1:]
                entering = self._added(self.oracle.furthest(weights, roughly))
                if not gain(entering) > self._gap / 8:
                    if roughly:
                        continue
                    return weights[1:]
                self._last_gain = gain(entering)
            self._pivot(entering, shortfall)
        return []

    def _pivot(self, entering: _Variable, shortfall: _Variable | None) -> None:
        direction = _solved(self._matrix(), entering.entries[: len(self._basis)])
        limits = [
            (level / step, -1 if variable is shortfall else self._variables.index(variable), place)
            for place, (variable, level, step) in enumerate(zip(self._basis, self._levels(), direction, strict=True))
            if step > 0
        ]
        if not limits:
            raise Unbounded
        self._basis[min(limits)[2]] = entering

    @property
    def _gap(self) -> Rational:
        """What is too little to pursue."""
        if self.oracle.is_exact or not self.oracle.last:
            return ZERO
        last = self.oracle.last[1]
        return binary_value(2 * max(self.oracle.settings.tolerance, 0 if last.ok else last.error_bound))

    def _added(self, vertex: Vertex) -> _Variable:
        self._variables.append(_Variable([ZERO if vertex.is_ray else ONE, *vertex.totals[1:]], vertex))
        return self._variables[-1]

    def _unit(self, row: int, entry: Rational) -> list[Rational]:
        return [entry if k == row else ZERO for k in range(self._size)]

    def _matrix(self) -> fmpq_mat:
        return fmpq_mat([[variable.entries[row] for variable in self._basis] for row in range(len(self._basis))])

    def _levels(self) -> list[Rational]:
        return _solved(self._matrix(), self._right[: len(self._basis)])


def _solved(matrix: fmpq_mat, right: list[Rational]) -> list[Rational]:
    return list(matrix.solve(fmpq_mat([[entry] for entry in right])).entries())
