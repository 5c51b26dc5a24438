"""A problem on some of its states, where the others are known to be worth inf or -inf."""

from dataclasses import replace

import numpy as np

from mdpdsl.core.arrays import Bools, Floats, Ints
from mdpdsl.core.columns import Extended, repeated
from mdpdsl.core.numbers import ZERO
from mdpdsl.numerics.graphs.search import leads_to
from mdpdsl.numerics.problem import Problem
from mdpdsl.reductions.answer import Answer


class Restriction:
    """Keeps the states where `infinite` is 0, and their choices that stay among them. Each must have one."""

    def __init__(self, problem: Problem, infinite: Floats) -> None:
        process = self._process = problem.process
        self._infinite, self.states = infinite, infinite == 0
        self.kept: Bools = self.states[process.state_of] & ~leads_to(process, ~self.states)
        self.origin: Ints = np.flatnonzero(self.kept)  # of each choice
        self._place = np.maximum(np.cumsum(self.states) - 1, 0)
        self.problem = problem
        if not self.states.all():
            start = None if problem.start is None else self._place[problem.start[self.states[problem.start]]]
            initial = None if problem.initial is None else problem.initial[self.states]
            self.problem = Problem(process.within(self.states, self.kept), problem.discount, start, initial)

    def lift(self, answer: Answer) -> Answer:
        """A state of infinite value plays its first choice, and any other is as good."""
        process, states, place = self._process, self.states, self._place
        if states.all():
            return answer
        policy, good = process.first_choices, ~states[process.state_of]
        policy[states], good[self.origin] = self.origin[answer.policy], answer.good_choices(self.problem.process)
        answer = answer.taken(place) if states.any() else replace(answer, value=repeated(ZERO, len(states)))
        value, infinite = answer.value, self._infinite
        if isinstance(value, Extended):
            infinite, value = np.where(states, value.infinite, infinite), value.finite
        known = None if answer.known is None else answer.known | ~states
        return replace(answer, value=Extended(value, infinite), policy=policy, playable=good, known=known)
