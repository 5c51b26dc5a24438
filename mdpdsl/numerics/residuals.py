"""How far a step is from the fixed point, measured as the tolerance is: absolutely, or as a share of each value."""

import math

import numpy as np

from mdpdsl.core.arrays import Floats
from mdpdsl.numerics.bellman import backup
from mdpdsl.numerics.problem import Problem, Step
from mdpdsl.numerics.rounding import SMALLEST, magnitude, rounding_error


def residual_of(problem: Problem, step: Step, relative: bool) -> tuple[float, float]:
    """With the rounding error, below which it cannot fall."""
    if not relative:
        return step.residual, rounding_error(problem.process, step.values)
    floor = rounding_error(problem.process, np.ones(1))
    if step.share is None and step.residual < math.inf:
        step = measured(problem, step.values)
    return math.inf if step.share is None else step.share, floor


def measured(problem: Problem, values: Floats) -> Step:
    """These values, with both residuals."""
    change = backup(problem, values) - values
    return Step(values, magnitude(change), share=min(1.0, magnitude(change / (np.abs(values) + SMALLEST))))
