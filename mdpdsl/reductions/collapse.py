"""Each end component as a single state, and the way back."""

from dataclasses import replace

import numpy as np

from mdpdsl.core.arrays import Bools, Ints, offsets
from mdpdsl.core.columns import Column, Joined
from mdpdsl.core.numbers import ONE
from mdpdsl.core.process import Process
from mdpdsl.numerics.bellman import first_marked
from mdpdsl.numerics.graphs.components import OUTSIDE, Components
from mdpdsl.numerics.graphs.search import search_backward
from mdpdsl.numerics.problem import Problem
from mdpdsl.reductions.answer import Answer

STAY = -1


class Collapse:
    """A component keeps the choices that may leave it. Those that `may_stay` get one more, which pays and ends."""

    def __init__(self, problem: Problem, components: Components, pay: Column, may_stay: Bools | None = None) -> None:
        process = problem.process
        self.original, self.components = process, components
        states = np.arange(process.n_states)
        leader = np.where(components.of_state == OUTSIDE, states, np.append(components.first, 0)[components.of_state])
        self.node: Ints = (np.cumsum(leader == states) - 1)[leader]

        exits = np.flatnonzero(~components.inner)
        stayers = np.arange(len(components)) if may_stay is None else np.flatnonzero(may_stay)
        kept = process.select(exits)
        unsorted = Process(
            kept.choice_start,
            np.append(kept.outcome_start, np.full(len(stayers), kept.outcome_start[-1])),
            self.node[kept.successor],
            kept.probability,
            Joined([kept.reward, pay.take(stayers)]),
            np.append(kept.ends, np.ones(len(stayers), bool)),
        )
        owner = self.node[np.append(process.state_of[exits], components.first[stayers])]
        order = np.argsort(owner, kind="stable")
        self.origin: Ints = np.append(exits, np.full(len(stayers), STAY))[order]
        collapsed = unsorted.select(order, offsets(np.bincount(owner, minlength=self.node.max() + 1)))
        start = None if problem.start is None else self.node[problem.start]
        self.problem = Problem(
            collapsed, ONE, start, None if problem.initial is None else problem.initial[leader == states]
        )

    def may_stay(self, answer: Answer) -> Bools:
        """For each original state, whether staying in its component is as good as anything."""
        stays = np.zeros(self.problem.process.n_states, bool)
        stays[self.problem.process.state_of[answer.good_choices(self.problem.process) & (self.origin == STAY)]] = True
        return stays[self.node]

    def lift(self, answer: Answer, staying: Ints | None = None) -> Answer:
        """The members of a component walk to its chosen exit, or stay: by `staying`, or else by any inner choice."""
        process, inner = self.original, self.components.inner
        good = inner.copy()
        good[self.origin[answer.good_choices(self.problem.process) & (self.origin != STAY)]] = True
        chosen = self.origin[answer.policy][self.node]
        has_exit = (chosen != STAY) & (process.state_of[chosen] == np.arange(process.n_states))
        policy = np.where(has_exit, chosen, search_backward(process, has_exit, inner).choices)
        if staying is None:
            staying = first_marked(process, inner | (self.components.of_state == OUTSIDE)[process.state_of])
        policy = np.where(chosen == STAY, staying, policy)
        return replace(answer.taken(self.node), policy=policy, playable=good)
