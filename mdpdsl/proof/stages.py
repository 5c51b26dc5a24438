"""With a horizon, a stage's error is its own rounding plus the discounted error of the stage after it."""

import numpy as np

from mdpdsl.core.arrays import Floats, Ints
from mdpdsl.core.columns import Column
from mdpdsl.core.process import Process
from mdpdsl.numerics.bellman import action_values, best_values, first_reaching
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.rounding import UNIT, magnitude, rounded_up, rounding_error
from mdpdsl.proof.certificate import Certificate, backup_bounds, excess


def certify_stage(problem: Problem, values: Floats, following: Floats, following_bound: float) -> Certificate:
    high, low, policy = backup_bounds(problem, following, rounding_error(problem.process, _sizes(values, following)))
    carried = problem.gamma * following_bound
    return Certificate(excess(high - values, carried), excess(values - low, carried), policy)


def stage_error(problem: Problem, backed_up: Floats, following: Floats, following_bound: float) -> float:
    """The bound of `certify_stage` for values that are the backup of `following`, and for their `stage_policy`.

    Their residual computes to 0, so unless some entries have a radius there is no need to look at the rows again.
    """
    if has_radius(problem.process):
        return certify_stage(problem, backed_up, following, following_bound).bound
    return rounded_up(_own_error(problem.process, _sizes(backed_up, following)) + problem.gamma * following_bound)


def stage_policy(problem: Problem, backed_up: Floats, following: Floats, relative: bool = False) -> Ints:
    """Choices within a quarter of the rounding error are taken for ties."""
    process = problem.process
    if has_radius(process) and not relative:
        return certify_stage(problem, backed_up, following, 0.0).policy
    q = action_values(problem, following)
    best = best_values(process, q)
    margin = rounding_error(process, np.ones(1) if relative else _sizes(backed_up, following)) / 4
    return first_reaching(process, q, best - (margin * np.abs(best) if relative else margin))


def stage_share(process: Process) -> float:
    """Where all rewards have one sign nothing cancels, and a stage's own error is this share of each value at most."""
    return _own_error(process, np.ones(1)) + 2 * (
        _relative_radius(process.reward) + _relative_radius(process.probability)
    )


def has_radius(process: Process) -> bool:
    return process.reward.radius is not None or process.probability.radius is not None


def _own_error(process: Process, sizes: Floats) -> float:
    """The backup's rounding, plus the margin for ties, plus two sums, since the policy's may go in another order."""
    return 1.25 * rounding_error(process, sizes) + 2 * (process.longest_row + 2) * UNIT * magnitude(sizes)


def _sizes(*arrays: Floats) -> Floats:
    return np.array([magnitude(each) for each in arrays])


def _relative_radius(column: Column) -> float:
    if column.radius is None:
        return 0.0
    return float((column.radius / np.abs(column.floats)).max(where=column.radius > 0, initial=0))
