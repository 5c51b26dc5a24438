"""The linear program, solved by HiGHS, and then again on the amounts by which its rows are still violated.

On a large model `fast` suggests the first basis and rows, and the steps say that they were guided. HiGHS still proves
optimality, and a row that is found violated joins the program.
"""

from collections.abc import Iterator

import numpy as np

from mdpdsl.algorithms.linear_program import violations
from mdpdsl.backends import fast
from mdpdsl.backends.highs import solve_program
from mdpdsl.backends.job import Job
from mdpdsl.core.diagnostics import UnsuitableBackend
from mdpdsl.numerics.problem import Problem, Step, zeros
from mdpdsl.numerics.rounding import magnitude
from mdpdsl.numerics.tuning import FRUGAL_LP_ENTRIES, FRUGAL_LP_STATES, LP_ROUNDS, UNGUIDED_LP_ENTRIES


def steps(problem: Problem, job: Job) -> Iterator[Step]:
    process, n = problem.process, problem.process.n_states
    if job.frugal and n > FRUGAL_LP_STATES and n * process.size > FRUGAL_LP_ENTRIES * process.n_choices:
        raise UnsuitableBackend(f"too costly for {n:,} states")
    is_guided = process.size > UNGUIDED_LP_ENTRIES
    rows, basis = np.full(process.n_choices, not is_guided), None
    if is_guided:
        basis = fast.settled(problem, job).policy
        rows[basis] = True
    values, excess, first_choices = zeros(problem), process.reward.floats, process.choice_start[:-1]
    for _ in range(LP_ROUNDS):
        scale = magnitude(np.maximum.reduceat(np.where(rows, excess, -np.inf), first_choices)) or 1.0
        optimum = solve_program(problem, excess / scale, np.ones(n), job, rows, basis)
        values, basis = values + scale * optimum.values, optimum.policy
        excess = violations(problem, values)
        yield Step(values, magnitude(np.maximum.reduceat(excess, first_choices)), basis, guided=is_guided)
        rows |= excess > 0
