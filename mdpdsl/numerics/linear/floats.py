"""Solving in floats: densely, by Krylov iteration or by sparse elimination, as suits the chain.

A singular system gives nan, which no certificate accepts.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mdpdsl.core.arrays import Array, Floats, Ints, owners
from mdpdsl.core.process import Process
from mdpdsl.numerics.jit import has_numba
from mdpdsl.numerics.linear.banded import bandwidth, factorise_band, sum_series
from mdpdsl.numerics.linear.krylov import Krylov
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.rounding import rounding_error
from mdpdsl.numerics.tuning import BAND_ENTRIES, DENSE_STATES, FULL_DENSE_STATES, KRYLOV_ITERATIONS, SPARSE_LU_STATES

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def policy_values(problem: Problem, policy: Ints, guess: Floats | None = None) -> Floats:
    chain = problem.under(policy)
    return solve_chain(chain, chain.process.reward.floats, guess)


def solve_chain(chain: Problem, b: Floats, guess: Floats | None = None) -> Floats:
    """As closely as floats allow."""
    n, entries = chain.process.n_states, len(chain.process.successor)
    if _is_dense(chain):
        return _or_nan(lambda: np.linalg.solve(_dense_matrix(chain), b), n)
    # Elimination can fill a large matrix in completely, so iterating comes first there.
    if (n > SPARSE_LU_STATES or entries > 4 * n) and has_numba():
        x = np.zeros(n) if guess is None or not np.isfinite(guess).all() else guess
        krylov, residual, iterations = Krylov(chain), np.inf, KRYLOV_ITERATIONS
        while True:
            x, reached = krylov.improve(b, x, rounding_error(chain.process, x) / 8, iterations)
            if reached <= rounding_error(chain.process, x) / 2:
                return x
            if not reached < residual / 10 and (iterations := 2 * iterations) ** 2 > n:
                break  # elimination costs about the root of n iterations, even for a grid in the plane
            residual = reached
    return factorise(chain)(b)


def factorise(chain: Problem) -> Callable[[Floats], Floats]:
    """A solver for many right-hand sides."""
    try:
        return np.linalg.inv(_dense_matrix(chain)).dot if _is_dense(chain) else _factorise_sparse(chain)
    except (np.linalg.LinAlgError, RuntimeError):
        return lambda b: np.full(len(b), np.nan)


def _factorise_sparse(chain: Problem) -> Callable[[Floats], Floats]:
    n = chain.process.n_states
    try:
        from scipy.sparse import eye_array
        from scipy.sparse.linalg import splu
    except ImportError:
        if n * bandwidth(chain) <= BAND_ENTRIES:
            return factorise_band(chain)
        if chain.process.size > BAND_ENTRIES * (1 - chain.gamma):  # the series is as long as the effective horizon
            raise
        return partial(sum_series, chain)
    matrix = eye_array(n) - chain.gamma * chain.process.matrix()
    # The matrix is diagonally dominant, so it needs no pivoting, and a symmetric order keeps it sparsest.
    factors = splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0.0, options={"SymmetricMode": True})
    solver: Callable[[Floats], Floats] = factors.solve
    return solver


def stochastic_matrix(process: Process, survival: float = 1.0) -> "csr_array":
    """For other solvers: rows that sum to 1, with a last state and a last row for an episode that is over."""
    from scipy import sparse

    moves = survival * process.matrix()
    ending = np.maximum(1 - moves.sum(axis=1), 0) * (process.ends | (survival < 1))
    blocks = [[moves, sparse.csr_array(ending[:, None])], [None, sparse.eye_array(1)]]
    return sparse.block_array(blocks, format="csr").sorted_indices()


def _is_dense(chain: Problem) -> bool:
    n = chain.process.n_states
    return n <= DENSE_STATES or (n <= FULL_DENSE_STATES and 20 * len(chain.process.successor) > n * n)


def _dense_matrix(chain: Problem) -> Floats:
    p, n = chain.process, chain.process.n_states
    cells = owners(p.outcome_start).astype(np.int64) * n + p.successor
    return np.eye(n) - chain.gamma * np.bincount(cells, p.probability.floats, n * n).reshape(n, n)


def _or_nan(compute: Callable[[], Array], n: int) -> Floats:
    try:
        return np.asarray(compute())
    except np.linalg.LinAlgError:
        return np.full(n, np.nan)
