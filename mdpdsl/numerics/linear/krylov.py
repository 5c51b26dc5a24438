"""Large chains by BiCGSTAB (van der Vorst, 1992), preconditioned with an incomplete LU factorisation, ILU(0)."""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Floats, Ints
from mdpdsl.core.process import Process
from mdpdsl.numerics.inplace import Rows, dot
from mdpdsl.numerics.jit import ALWAYS, inlined, kernel
from mdpdsl.numerics.problem import Problem


class _System(NamedTuple):
    """I - discount * P with sorted rows, and L and U in the same places. The diagonal of U is stored inverted."""

    start: Ints
    diagonal: Ints
    column: Ints
    entry: Floats
    lu: Floats


class Krylov:
    def __init__(self, chain: Problem, order: Ints | None = None) -> None:
        p, n = chain.process, chain.process.n_states
        self.order = neighbourly_order(p) if order is None else order
        self._place = np.empty(n, np.uint32)
        self._place[self.order] = np.arange(n, dtype=np.uint32)
        start, diagonal, column = (np.zeros(size, np.uint32) for size in (n + 1, n, p.size))
        self._system = _System(start, diagonal, column, np.empty(p.size), np.empty(p.size))
        _assemble(ALWAYS, Rows.of(chain), self.order, self._place, self._system)
        _factor(ALWAYS, self._system)

    def improve(self, b: Floats, x: Floats, target: float, iterations: int) -> tuple[Floats, float]:
        """A better solution, and its largest residual. It stops at the target, and is never worse than x."""
        b, better = b.take(self.order), x.take(self.order)
        before, after = _bicgstab(ALWAYS, self._system, b, better, float(target), iterations)
        return (better.take(self._place), after) if after < before else (x, before)


def is_scattered(chain: Process) -> bool:
    """Whether most successors are far from their states."""
    sample = np.linspace(0, len(chain.successor) - 1, min(1000, len(chain.successor))).astype(np.int32)
    gaps = np.abs(chain.outcome_start.searchsorted(sample) - chain.successor[sample])
    return bool(2 * np.count_nonzero(8 * gaps > chain.n_states) > len(sample))


def neighbourly_order(chain: Process) -> Ints:
    """An order in which successors are near, as the factorisation and the cache need. Often it is the given one."""
    if not is_scattered(chain):
        return np.arange(chain.n_states, dtype=np.int32)
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    return np.array(reverse_cuthill_mckee(chain.matrix()), np.int32)


@kernel
def _assemble(rows: Rows, order: Ints, place: Ints, system: _System) -> None:
    start, diagonal, column, entry, _ = system
    one = np.uint32(1)
    for i, state in enumerate(order):
        first = last = np.uint64(start[i])
        for k in range(rows.outcome_start[state], rows.outcome_start[state + 1] + one):
            is_outcome = k < rows.outcome_start[state + 1]  # the extra turn puts in the identity's entry
            j = place[rows.successor[k]] if is_outcome else np.uint32(i)
            at = last
            while at > first and column[at - one] > j:
                at -= one
            if at > first and column[at - one] == j:
                at -= one
            else:
                moved = last
                while moved > at:
                    column[moved], entry[moved] = column[moved - one], entry[moved - one]
                    moved -= one
                column[at], entry[at], last = j, 0.0, last + one
            entry[at] += -rows.discount * rows.probability[k] if is_outcome else 1.0
            diagonal[i] = at
        start[i + 1] = last


@kernel
def _factor(system: _System) -> None:
    start, diagonal, column, entry, lu = system
    row, one = np.zeros(len(diagonal)), np.uint32(1)  # what lands outside the row's pattern is never read
    for i in range(len(diagonal)):
        for at in range(start[i], start[i + 1]):
            row[column[at]] = entry[at]
        for at in range(start[i], diagonal[i]):
            above = column[at]
            row[above] = multiple = row[above] * lu[diagonal[above]]
            for k in range(diagonal[above] + one, start[above + one]):
                row[column[k]] -= multiple * lu[k]
        for at in range(start[i], start[i + 1]):
            lu[at] = row[column[at]]
        lu[diagonal[i]] = 1 / lu[diagonal[i]]


@inlined
def _multiply(system: _System, x: Floats, product: Floats) -> None:
    for i in range(len(x)):
        product[i] = dot(system.entry, system.column, system.start[i], system.start[i + 1], x)


@inlined
def _precondition(system: _System, source: Floats, x: Floats) -> None:
    start, diagonal, column, _, lu = system
    for i in range(len(x)):
        x[i] = source[i] - dot(lu, column, start[i], diagonal[i], x)
    for back in range(len(x)):
        j = np.uint32(len(x) - 1 - back)
        x[j] = (x[j] - dot(lu, column, np.uint32(diagonal[j] + 1), start[j + np.uint32(1)], x)) * lu[diagonal[j]]


@inlined
def _residual(system: _System, b: Floats, x: Floats, r: Floats) -> float:
    """Sets r, and returns its largest entry, or nan."""
    _multiply(system, x, r)
    largest = 0.0
    for i in range(len(x)):
        r[i] = b[i] - r[i]
        largest = np.maximum(largest, abs(r[i]))
    return largest


@kernel
def _bicgstab(system: _System, b: Floats, x: Floats, target: float, limit: int) -> tuple[float, float]:
    """Improves x in place. Returns the largest residual before and after."""
    n = len(b)
    r, shadow, direction = np.empty(n), np.empty(n), np.empty(n)
    step, image, first_image = np.empty(n), np.empty(n), np.empty(n)
    before = _residual(system, b, x, r)
    too_large = int(before > target)
    rho = alpha = 0.0
    for i in range(n):
        # The usual shadow, r itself, breaks down when r is sparse.
        direction[i], shadow[i] = r[i], (i * 40503 & 65535) / 65536 - 0.25
        rho += shadow[i] * r[i]
    for half in range(2 * limit):
        if not too_large:
            break
        is_first = half % 2 == 0
        source, product, against = (direction, first_image, shadow) if is_first else (r, image, r)
        _precondition(system, source, step)
        _multiply(system, step, product)
        along = square = 0.0
        for i in range(n):
            along += product[i] * against[i]
            square += product[i] * product[i]
        length = rho / along if is_first else along / square
        if not np.isfinite(length):
            break
        next_rho, too_large = 0.0, 0
        for i in range(n):
            x[i] += length * step[i]
            r[i] -= length * product[i]
            next_rho += shadow[i] * r[i]
            too_large += abs(r[i]) > target
        if is_first:
            alpha = length
        else:
            beta, rho = next_rho / rho * alpha / length, next_rho
            for i in range(n):
                direction[i] = r[i] + beta * (direction[i] - length * first_image[i])
    return before, _residual(system, b, x, r)
