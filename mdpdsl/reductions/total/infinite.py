"""The states whose total reward is infinite. The graph decides them, once each cycle's sign is known."""

from dataclasses import replace

import numpy as np

from mdpdsl.core.arrays import Bools
from mdpdsl.core.columns import repeated
from mdpdsl.core.numbers import ZERO
from mdpdsl.numerics.graphs.components import Components, cannot_avoid, end_components
from mdpdsl.numerics.graphs.search import UNREACHED, leads_to, search_backward
from mdpdsl.numerics.problem import Problem
from mdpdsl.reductions.answer import Answer
from mdpdsl.reductions.collapse import Collapse
from mdpdsl.reductions.restriction import Restriction
from mdpdsl.reductions.total.cycles import Cycles, NoTotal, refuse_zero_mean


class FiniteStates(Restriction):
    """A state is worth -inf if it cannot be sure of ending or of reaching a cycle that gains. It is worth inf if it
    can reach such a cycle at no risk of -inf.
    """

    def __init__(self, problem: Problem, components: Components, cycles: Cycles) -> None:
        process = problem.process
        gaining = components.members(cycles.gaining(components))
        losing = cannot_be_sure(problem, gaining)
        risky, circles = leads_to(process, losing), cycles.circling != UNREACHED
        walk = search_backward(process, circles, np.where(gaining[process.state_of], components.inner, ~risky))
        self._may_win = leads_to(process, walk.reached)
        if (self._may_win & risky).any():
            raise NoTotal(NoTotal.BOTH, np.flatnonzero(self._may_win & risky)[:1])
        refuse_zero_mean(end_components(process, cycles.zero_mean), losing)
        super().__init__(problem, np.select([walk.reached, losing], [np.inf, -np.inf]))
        self._winning, self._winning_policy = walk.reached, np.where(circles, cycles.circling, walk.choices)
        self.zero_mean = end_components(self.problem.process, cycles.zero_mean[self.kept])
        self.potential = cycles.potential[self.states]

    def lift(self, answer: Answer) -> Answer:
        """A state that is worth inf walks to a cycle that gains, and goes round it."""
        answer, process = super().lift(answer), self._process
        good = np.where(self._winning[process.state_of], self._may_win, answer.good_choices(process))
        return replace(answer, policy=np.where(self._winning, self._winning_policy, answer.policy), playable=good)


def cannot_be_sure(problem: Problem, targets: Bools) -> Bools:
    """The states from which no policy ends or reaches a target with probability 1. Targets are whole end components."""
    process = problem.process
    stuck = ~search_backward(process, targets, to_end=True).reached
    if not stuck.any():
        return stuck
    components = problem.end_components
    collapse = Collapse(problem, components, repeated(ZERO, len(components)), (targets | stuck)[components.first])
    traps = np.zeros(collapse.problem.process.n_states, bool)
    traps[collapse.node[stuck]] = True
    return cannot_avoid(collapse.problem.process, traps[collapse.problem.process.state_of])[collapse.node]
