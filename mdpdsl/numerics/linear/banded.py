"""Solving in numpy alone, for where there is no scipy, as in a browser.

If no step changes a state's number by more than the bandwidth, then cut into blocks of that size the matrix is block
tridiagonal, and Thomas's algorithm solves it in about n times the bandwidth squared.
"""

from collections.abc import Callable

import numpy as np

from mdpdsl.core.arrays import Floats, owners
from mdpdsl.numerics.problem import Problem

_LEAST_BLOCK = 32  # below which numpy's overhead is most of the work


def bandwidth(chain: Problem) -> int:
    return int(np.abs(chain.process.successor - owners(chain.process.outcome_start)).max(initial=_LEAST_BLOCK))


def factorise_band(chain: Problem) -> Callable[[Floats], Floats]:
    """A solver of (I - gamma P) x = b. Raises LinAlgError if that is singular."""
    process, n, size = chain.process, chain.process.n_states, bandwidth(chain)
    count = -(-n // size)
    (block, row), (other, column) = np.divmod(owners(process.outcome_start), size), np.divmod(process.successor, size)
    blocks = np.zeros((3, count, size, size))
    np.subtract.at(blocks, (other - block + 1, block, row, column), chain.gamma * process.probability.floats)
    below, inverses, above = blocks
    for k in range(count):  # `above` has been multiplied by the inverse up to k - 1
        inverses[k] = np.linalg.inv(np.eye(size) + inverses[k] - (below[k] @ above[k - 1] if k else 0))
        above[k] = inverses[k] @ above[k]

    def solve(b: Floats) -> Floats:
        x = np.pad(b, (0, count * size - n)).reshape(count, size)
        for k in range(count):
            x[k] = inverses[k] @ (x[k] - below[k] @ x[k - 1])  # nothing is below block 0
        for k in reversed(range(count - 1)):
            x[k] -= above[k] @ x[k + 1]
        return x.ravel()[:n]

    return solve


def sum_series(chain: Problem, b: Floats) -> Floats:
    """The solution as b + gamma P b + ..., for a discounted chain whose band is too wide."""
    process, x, term = chain.process, b, b
    rows, weights = owners(process.outcome_start).astype(np.intp), chain.gamma * process.probability.floats
    while np.abs(term).max() > np.finfo(float).eps * np.abs(x).max():
        term = np.bincount(rows, weights * term[process.successor], len(b)).astype(float)
        x = x + term
    return x
