"""Potential-based shaping (Ng, Harada and Russell, 1999).

With rewards r + discount * P h - h(s), every policy's values are less by the potential h, so the best policies are the
same. At discount 1 no cycle's mean changes.
"""

from dataclasses import replace

import numpy as np

from mdpdsl.core.arrays import Array
from mdpdsl.core.columns import Exact, Floating
from mdpdsl.numerics.bellman import action_values
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.rounding import UNIT, magnitude, rounded_up
from mdpdsl.reductions.answer import Answer


class Shaping:
    """The potential and the new rewards are exact."""

    def __init__(self, problem: Problem, potential: Array) -> None:
        self._potential = Exact(potential)
        reward = action_values(problem, potential) - potential[problem.process.state_of]
        self.problem = Problem(replace(problem.process, reward=Exact(reward)), problem.discount, problem.start)

    def lift(self, answer: Answer) -> Answer:
        value = answer.value + self._potential
        if answer.is_exact:
            return replace(answer, value=Exact(value.exact))
        rounding = 4 * UNIT * (magnitude(value.floats) + magnitude(self._potential.floats))
        floats = Floating(np.nan_to_num(value.floats, posinf=0, neginf=0), answer.value.radius)
        return replace(answer, value=floats, bound=rounded_up(answer.bound + rounding), errors=None)
