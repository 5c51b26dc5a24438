"""Noticing early that a backend will not arrive within its budget."""

import math
from functools import cached_property

import numpy as np

from mdpdsl.backends.job import Job
from mdpdsl.numerics.graphs.search import search_backward
from mdpdsl.numerics.problem import Problem, Step
from mdpdsl.numerics.tuning import FORECAST_STEPS


class Forecast:
    """Each time the work doubles, asks whether the residual is falling fast enough."""

    def __init__(self, problem: Problem, job: Job) -> None:
        self._problem, self._job = problem, job
        self._time, self._residual = job.spent + job.budget / 64, math.inf
        self._backed_up: int | None = None

    def check(self, count: int, step: Step, goal: float) -> None:
        """Raises `GaveUp` if the residual will not get down to the goal."""
        spent = self._job.spent
        if spent < 2 * self._time:
            return
        if goal < step.residual and self._residual < math.inf and self._has_crossed(count, step):
            rate = math.log(self._residual / step.residual) / (spent - self._time)
            self._job.expect(math.log(step.residual / goal) / rate if rate > 0 else math.inf)
        elif count > FORECAST_STEPS / 5 and spent > self._job.budget / 8 and 0.9 < step.residual / self._residual <= 1:
            self._job.expect((self._depth - count) * spent / count)  # it looks like a corridor, walked a state a step
        self._time, self._residual, self._backed_up = spent, max(step.residual, 1e-300), step.backed_up

    def _has_crossed(self, count: int, step: Step) -> bool:
        """A flat residual says nothing until a change in value has had time to travel across the model."""
        if step.backed_up is not None and step.backed_up == self._backed_up:
            return True
        return count > self._problem.process.n_states or (count > FORECAST_STEPS and count > 20 * self._depth)

    @cached_property
    def _depth(self) -> int:
        """About the longest way from one state to another."""
        process = self._problem.process
        states = np.arange(process.n_states)
        searches = [self._problem.exits, *(search_backward(process, states == end) for end in states[[0, -1]])]
        return max(int(search.distance.max()) for search in searches)
