"""Policy iteration in rationals: as in the book, or with floats to find the policy first."""

import math
from collections.abc import Iterator

import numpy as np

from mdpdsl.algorithms.policy_iteration import improved_policy, policy_iteration, switched_to
from mdpdsl.backends import fast
from mdpdsl.backends.cost import exact_cost
from mdpdsl.backends.job import Job
from mdpdsl.backends.precision.refinement import refinements
from mdpdsl.core.arrays import Array, Ints
from mdpdsl.core.columns import Column, Exact
from mdpdsl.core.model import Criterion
from mdpdsl.numerics.linear.lifting import solve_exactly
from mdpdsl.numerics.problem import GaveUp, Problem, Step
from mdpdsl.numerics.q_values import best_choices
from mdpdsl.numerics.tuning import BITS_A_SECOND, SHARPENED_STATES, TEXTBOOK_COST


def steps(problem: Problem, job: Job) -> Iterator[Step]:
    return _in_sympy(problem) if goes_by_the_book(problem, job) else _guided(problem, job)


def goes_by_the_book(problem: Problem, job: Job) -> bool:
    process = problem.process
    return job.independent and exact_cost(process, process.n_states, Criterion(problem.discount)) <= TEXTBOOK_COST


def _in_sympy(problem: Problem) -> Iterator[Step]:
    """From the first policy, in sympy's matrices. No float has a say."""
    from mdpdsl.numerics.linear.matrices import Matrices, solve_in_sympy

    matrices = Matrices(problem)

    def evaluate(policy: Ints) -> Array:
        return solve_in_sympy(problem.under(policy), problem.process.reward.exact[policy])

    def improve(policy: Ints, values: Array) -> Ints:
        return improved_policy(problem.process, policy, matrices.action_values(values))

    for this in policy_iteration(problem.first_policy, evaluate, improve):
        yield _step(Exact(this.values), this.policy, this.is_stable)


def _guided(problem: Problem, job: Job) -> Iterator[Step]:
    """From the policy that floats find best, so it seldom takes more than one exact solve."""
    guide = fast.settled(problem, job)
    yield guide._replace(residual=math.inf, guided=True)  # something to fall back on, but no reason to stop
    _give_up_if_too_long(problem, guide, job)

    def evaluate(policy: Ints) -> Column:
        chain = problem.under(policy)
        return solve_exactly(chain, chain.process.reward.exact, job.keep_to_budget)

    def improve(policy: Ints, value: Column) -> Ints:
        return switched_to(problem.process, policy, best_choices(problem, value, None))

    for this in policy_iteration(_sharpened(problem, guide, job), evaluate, improve):
        yield _step(this.values, this.policy, this.is_stable)._replace(guided=True)


def _step(value: Column, policy: Ints, is_optimal: bool) -> Step:
    return Step(value.floats, 0.0, policy, exact=value) if is_optimal else Step(value.floats, math.inf, policy)


def _give_up_if_too_long(problem: Problem, guide: Step, job: Job) -> None:
    """Give up now if the fractions are sure to be too long. A discount adds digits for each state of a cycle."""
    if problem.discount < 1 and problem.process.n_states > SHARPENED_STATES and guide.policy is not None:
        largest = int(np.bincount(problem.under(guide.policy).decomposition.label).max())
        bits = largest * (problem.discount.denominator.bit_length() - 1)
        if largest * bits / BITS_A_SECOND > job.budget:
            raise GaveUp(f"its fractions would have {bits * 3 // 10:,} digits or more, too many for its budget")


def _sharpened(problem: Problem, guide: Step, job: Job) -> Ints:
    """Settle near ties in higher precision, until a round rules out no more choices."""
    policy, n = guide.policy, problem.process.n_states
    assert policy is not None
    if SHARPENED_STATES < n < problem.process.n_choices:
        contenders = None
        for refined in refinements(problem, guide.values, policy):
            job.keep_to_budget()
            policy = refined.policy
            if refined.contenders in (n, contenders):
                break
            contenders = refined.contenders
    return policy
