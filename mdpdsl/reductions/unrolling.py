"""A finite horizon as a problem without one. With the stage as part of the state there are no cycles."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mdpdsl.core.arrays import offsets
from mdpdsl.core.columns import Joined
from mdpdsl.core.process import Process
from mdpdsl.numerics.problem import Problem
from mdpdsl.reductions.answer import Answer


class Unrolling:
    """The stages come last first. The last is the horizon itself, where every state pays its final value and ends."""

    def __init__(self, stages: Sequence[Problem]) -> None:
        layers = [stage.process for stage in stages]
        self._n, self._horizon = layers[0].n_states, len(layers) - 1
        process = Process(
            offsets(np.concatenate([np.diff(layer.choice_start) for layer in layers])),
            offsets(np.concatenate([np.diff(layer.outcome_start) for layer in layers])),
            np.concatenate([layer.successor + (k - 1) * self._n for k, layer in enumerate(layers)]),
            Joined([layer.probability for layer in layers]),
            Joined([layer.reward for layer in layers]),
            np.concatenate([layer.ends for layer in layers]),
        )
        self.problem = Problem(process, stages[-1].discount)

    def lift(self, answer: Answer, stage: int) -> Answer:
        first = (self._horizon - stage) * self._n
        states = slice(first, first + self._n)
        policy = answer.policy[states] - self.problem.process.choice_start[first]
        return replace(answer.taken(states), policy=policy)
