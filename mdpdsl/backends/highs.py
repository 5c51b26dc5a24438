"""Solving the linear program by HiGHS. It works with pulp 3 and 4."""

import signal
import threading
from dataclasses import dataclass

import highspy
import numpy as np
import pulp

from mdpdsl.algorithms.linear_program import linear_program
from mdpdsl.backends.job import Job
from mdpdsl.core.arrays import Bools, Floats, Ints
from mdpdsl.numerics.bellman import best_values, first_reaching
from mdpdsl.numerics.problem import GaveUp, Problem


@dataclass(frozen=True)
class Optimum:
    values: Floats
    occupancy: Floats  # the dual: for each choice, its expected discounted number of uses
    policy: Ints  # the most used choice of each state


def solve_program(
    problem: Problem, reward: Floats, weights: Floats, job: Job, rows: Bools | None = None, basis: Ints | None = None
) -> Optimum:
    """Minimise `weights @ v` over some of the rows, by default all. `basis` is a policy to begin from."""
    process = problem.process
    choices = np.arange(process.n_choices) if rows is None else np.flatnonzero(rows)
    if not np.isfinite(reward[choices]).all():
        raise GaveUp("the rewards are beyond the range of floats")
    program = linear_program(problem, reward, weights, choices, job.keep_to_budget)
    occupancy = np.zeros(process.n_choices)
    tight = None if basis is None else np.isin(choices, basis)
    try:
        values, occupancy[choices] = run_highs(program, job, tight)
    except GaveUp:  # with its scaling HiGHS fails to take up some optimal bases, and without it is slower
        job.keep_to_budget()
        values, occupancy[choices] = run_highs(program, job, tight, simplex_scale_strategy=0)
    policy = first_reaching(process, occupancy, best_values(process, occupancy))
    return Optimum(values, occupancy, policy)


def run_highs(program: pulp.LpProblem, job: Job, tight: Bools | None = None, **options: float) -> tuple[Floats, Floats]:
    """The optimum, and the dual value of each row. `tight` marks the rows of a first basis."""
    program.solve(_Solver(job, tight, **options))
    solution = program.solverModel.getSolution()
    return np.array(solution.col_value), np.array(solution.row_dual)


class _Solver(pulp.HiGHS):  # type: ignore[misc]
    """Adds a first basis, and reads the status from HiGHS itself, since pulp 3 takes a time limit for an optimum."""

    def __init__(self, job: Job, tight: Bools | None, **options: float) -> None:
        seconds = min(max(job.budget - job.spent, 0.1), 1e9)
        super().__init__(msg=False, small_matrix_value=1e-12, timeLimit=seconds, **options)
        self._job, self._tight = job, tight

    def callSolver(self, lp: pulp.LpProblem, **_: object) -> None:
        highs, status = lp.solverModel, highspy.HighsBasisStatus
        if self._tight is not None:
            basis = highspy.HighsBasis()
            basis.col_status = [status.kBasic] * highs.getNumCol()
            basis.row_status = [status.kLower if tight else status.kBasic for tight in self._tight]
            highs.setBasis(basis)
        _run_until_interrupted(highs)
        if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            self._job.keep_to_budget()
            raise GaveUp(f"HiGHS found no optimum: {highs.modelStatusToString(highs.getModelStatus()).lower()}")


def _run_until_interrupted(highs: highspy.Highs) -> None:
    """Python hears Ctrl-C only in a callback, where HiGHS would take the exception for a failure of its own."""
    is_heard_here = threading.current_thread() is threading.main_thread()
    if not is_heard_here or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        highs.run()
        return
    heard = threading.Event()
    highs.cbSimplexInterrupt.subscribe(lambda event: event.interrupt(heard.is_set()))
    signal.signal(signal.SIGINT, lambda *_: heard.set())
    try:
        highs.run()
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if heard.is_set():
        raise KeyboardInterrupt
