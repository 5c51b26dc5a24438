"""Whatever gets a provable floating-point answer soonest: the method that suits the model, then others if it stalls."""

from collections.abc import Iterator
from dataclasses import replace

from mdpdsl.algorithms.policy_iteration import ending
from mdpdsl.backends.fast.rounds import inexact_rounds
from mdpdsl.backends.fast.spreading import spreading_policy_iteration
from mdpdsl.backends.fast.waves import waves
from mdpdsl.backends.job import Job
from mdpdsl.numerics.jit import has_numba
from mdpdsl.numerics.problem import Problem, Step
from mdpdsl.numerics.rounding import rounding_error
from mdpdsl.numerics.tuning import COMPILED_ENTRIES, DENSE_STATES, DIRECT_ENTRIES, NUMPY_SPEED_UP, PLAIN_ROUNDS


def steps(problem: Problem, job: Job) -> Iterator[Step]:
    process, step = problem.process, None
    is_dense = process.n_states <= DENSE_STATES and process.size <= COMPILED_ENTRIES * NUMPY_SPEED_UP
    if is_dense or process.size <= DIRECT_ENTRIES or not has_numba():
        yield from spreading_policy_iteration(problem, patience=PLAIN_ROUNDS)
        return
    for step in waves(problem):
        yield step
    values = problem.initial if step is None else step.values
    for step in inexact_rounds(problem, values, job.tolerance / 2 / problem.effective_horizon):
        yield step
    assert step is not None and step.policy is not None
    policy = ending(problem, step.policy, problem.first_policy)
    yield from spreading_policy_iteration(replace(problem, initial=step.values), policy)


def settled(problem: Problem, job: Job) -> Step:
    """The step at which floats can do no better, with a policy of finite value. It guides the slower backends."""
    for step in steps(problem, Job(tolerance=0)):
        job.keep_to_budget()
        if not step.residual > rounding_error(problem.process, step.values):
            break
    assert step.policy is not None
    return step._replace(policy=ending(problem, step.policy, problem.first_policy))
