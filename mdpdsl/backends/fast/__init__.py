"""Whatever gets a provable floating-point answer soonest: the method that suits the model, then others if it stalls."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from mdpdsl.algorithms.policy_iteration import ending
from mdpdsl.backends.fast.rounds import inexact_rounds
from mdpdsl.backends.fast.spreading import spreading_policy_iteration
from mdpdsl.backends.fast.topological import by_components
from mdpdsl.backends.fast.waves import waves
from mdpdsl.backends.job import Job
from mdpdsl.core.arrays import members, owners
from mdpdsl.core.process import Process
from mdpdsl.numerics.jit import has_numba, is_worth_compiling
from mdpdsl.numerics.parts import is_thin
from mdpdsl.numerics.problem import Problem, Step
from mdpdsl.numerics.rounding import rounding_error
from mdpdsl.numerics.tuning import DENSE_STATES, DIRECT_ENTRIES, PLAIN_ROUNDS


def steps(problem: Problem, job: Job) -> Iterator[Step]:
    process = problem.process
    if _is_small(process):
        # A direct solve is only accurate beside the largest value, and beside the largest probability.
        return by_components(problem, job, _directly) if job.relative or _has_rare_exit(problem) else _directly(problem)
    solve = partial(_iteratively, relative=job.relative)
    if _has_a_way_out(process) and (not _is_one_piece(problem) or is_thin(problem)):
        return by_components(problem, job, solve)
    return solve(problem, job.tolerance / 2 / problem.effective_horizon)


def settled(problem: Problem, job: Job) -> Step:
    """The step at which floats can do no better, with a policy of finite value. It guides the slower backends."""
    for step in steps(problem, Job(tolerance=0, budget=job.budget, started=job.started)):
        job.keep_to_budget()
        if not step.residual > rounding_error(problem.process, step.values):
            break
    assert step.policy is not None
    return step._replace(policy=ending(problem, step.policy, problem.first_policy))


def _directly(problem: Problem, target: float = 0.0) -> Iterator[Step]:
    return spreading_policy_iteration(problem, patience=PLAIN_ROUNDS)


def _iteratively(problem: Problem, target: float, relative: bool) -> Iterator[Step]:
    """`target` is the residual that will probably do."""
    values = problem.initial
    for step in waves(problem, relative) if problem.process.ends.any() else ():
        yield step
        values = step.values
    for step in inexact_rounds(problem, values, 0.0 if relative else target):
        yield step
        if not step.residual > rounding_error(problem.process, step.values):
            break
    else:
        assert step.policy is not None
        policy = ending(problem, step.policy, problem.first_policy)
        for step in spreading_policy_iteration(replace(problem, initial=step.values), policy):  # noqa: B020
            yield step
    if relative:  # what is left is the error of values that are tiny beside the largest, which sweeps wear down
        yield from waves(replace(problem, initial=step.values), relative)


def _is_one_piece(problem: Problem) -> bool:
    """Whether one component has most of the states, so that cutting it out would only cost a copy."""
    return 2 * problem.decomposition.largest > problem.process.n_states


def _has_rare_exit(problem: Problem) -> bool:
    """Whether some choice leaves its state so seldom that 1 less the chance of staying has few digits left."""
    process = problem.process
    if problem.discount < 1:
        return False
    choice = owners(process.outcome_start)
    stays = (process.successor == process.state_of[choice]) & (process.probability.floats > 1 - 1e-9)
    return bool((np.diff(process.outcome_start)[choice[stays]] > 1).any())


def _is_small(process: Process) -> bool:
    """Whether policy iteration with direct solves is over before numba would have loaded, or there is no numba."""
    is_dense = process.n_states <= DENSE_STATES and not is_worth_compiling(process.size, vectorised=True)
    return is_dense or process.size <= DIRECT_ENTRIES or not has_numba()


def _has_a_way_out(process: Process) -> bool:
    """Whether an episode can end, or a state absorbs. Other models are seldom worth a search for components."""
    if process.ends.any():
        return True
    first = process.outcome_start[process.choice_start]
    lone = np.flatnonzero(np.diff(first) == np.diff(process.choice_start))  # each of their choices has one outcome
    if not len(lone):  # asking for the successors would write shared rows out in full
        return False
    candidates = lone[process.successor[first[lone]] == lone]
    outcomes, start = members(first, candidates)
    stays = process.successor[outcomes] == candidates.repeat(np.diff(start))
    return bool(len(candidates) and np.logical_and.reduceat(stays, start[:-1]).any())
