"""Cycles whose rewards cancel, such as one that pays +1 and then -1."""

import numpy as np

from mdpdsl.core.arrays import Array
from mdpdsl.core.columns import repeated
from mdpdsl.core.numbers import ZERO
from mdpdsl.numerics.graphs.components import OUTSIDE, Components
from mdpdsl.numerics.problem import GaveUp, Problem
from mdpdsl.reductions.answer import Answer, Solver
from mdpdsl.reductions.collapse import Collapse
from mdpdsl.reductions.shaping import Shaping
from mdpdsl.reductions.total.cycles import refuse_zero_mean


class ZeroMeanCycles:
    """Shaped by its potential, each step of such a cycle pays 0, so it collapses to one state. That must be left."""

    def __init__(self, problem: Problem, cycles: Components, potential: Array) -> None:
        self.problem, self._cycles = problem, cycles
        if len(cycles):
            self._shaping = Shaping(problem, np.where(cycles.of_state == OUTSIDE, np.array(ZERO), potential))
            never = np.zeros(len(cycles), bool)
            self._collapse = Collapse(self._shaping.problem, cycles, repeated(ZERO, len(cycles)), may_stay=never)
            self.problem = self._collapse.problem

    def lift(self, answer: Answer) -> Answer:
        return self._shaping.lift(self._collapse.lift(answer)) if len(self._cycles) else answer

    def refuse_if_circling_wins(self, answer: Answer, solver: Solver) -> None:
        """The model has a total only if leaving is worth 0 or more, so that sign is found out whatever it takes."""
        if not len(self._cycles):
            return
        for exact in False, True:
            if not self._shows_signs(answer):
                if answer.effort.interrupted:
                    raise KeyboardInterrupt
                answer = self.lift(solver.helper(exact).solve(self.problem))
        if not self._shows_signs(answer):
            raise GaveUp(f"it could not tell whether a cycle of mean 0 is worth leaving: {answer.effort.stopped}")
        refuse_zero_mean(self._cycles, answer.value.signs < 0)

    def _shows_signs(self, answer: Answer) -> bool:
        is_clear = (np.abs(answer.value.floats) > answer.bound) & (True if answer.known is None else answer.known)
        return answer.is_exact or bool(is_clear[self._cycles.states].all())
