"""The methods of `algorithms/` as backends: each is given the values to begin from, and nothing else."""

from collections.abc import Iterator

from mdpdsl.algorithms.modified_policy_iteration import modified_policy_iteration
from mdpdsl.algorithms.policy_iteration import first_policy, policy_iteration_in_floats
from mdpdsl.algorithms.prioritized_sweeping import prioritized_sweeping
from mdpdsl.algorithms.rtdp import bounded_rtdp
from mdpdsl.algorithms.value_iteration import gauss_seidel, value_iteration
from mdpdsl.backends.job import Job
from mdpdsl.core.diagnostics import UnsuitableBackend
from mdpdsl.numerics.bounds import ceiling, floor, lowered_by_distance
from mdpdsl.numerics.linear.floats import policy_values
from mdpdsl.numerics.problem import Problem, Step
from mdpdsl.numerics.tuning import DEFAULT_SWEEPS


def vi(problem: Problem, job: Job) -> Iterator[Step]:
    return value_iteration(problem, problem.first_values)


def gs(problem: Problem, job: Job) -> Iterator[Step]:
    return gauss_seidel(problem, problem.first_values)


def pi(problem: Problem, job: Job) -> Iterator[Step]:
    return policy_iteration_in_floats(problem)


def mpi(problem: Problem, job: Job) -> Iterator[Step]:
    # At discount 1 it is only sure to converge from below, as from some policy's values.
    values = policy_values(problem, first_policy(problem)) if problem.discount == 1 else problem.first_values
    return modified_policy_iteration(problem, values, job.sweeps or DEFAULT_SWEEPS, job.keep_to_budget)


def prioritized(problem: Problem, job: Job) -> Iterator[Step]:
    # From below, errors spread outward from the rewards, which is the case that priorities are good for.
    lower = floor(problem) if problem.initial is None else None
    return prioritized_sweeping(problem, problem.first_values if lower is None else lower)


def rtdp(problem: Problem, job: Job) -> Iterator[Step]:
    if problem.start is None:
        raise UnsuitableBackend("rtdp runs trials from `start`, and this model has none")
    upper, lower = ceiling(problem), floor(problem)
    if upper is None:
        raise UnsuitableBackend("rtdp has no upper bound to begin with: at discount 1, a step that cannot end pays")
    if lower is None:
        lower = policy_values(problem, problem.first_policy)
    return bounded_rtdp(problem, problem.start, lower, lowered_by_distance(problem, upper))
