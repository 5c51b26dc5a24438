"""Policies: which choices a state plays, and with what probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mdpdsl.core.arrays import Floats, Ints
from mdpdsl.core.columns import Column, Derived, Pooled, exact_column, repeated
from mdpdsl.core.numbers import ONE
from mdpdsl.core.process import Process, Timing


@dataclass(frozen=True, eq=False)
class Rule:
    """One stage of a policy. Every state plays some choice, a terminal state its only one; weights are positive."""

    start: Ints  # for each state, and one more
    choice: Ints
    weight: Column

    @classmethod
    def pure(cls, choice: Ints) -> "Rule":
        return cls(np.arange(len(choice) + 1), choice, repeated(ONE, len(choice)))

    @classmethod
    def uniform(cls, process: Process) -> "Rule":
        counts, codes = np.unique(np.diff(process.choice_start), return_inverse=True)
        weight = Pooled(codes[process.state_of], exact_column(ONE / count for count in counts.tolist()))
        return cls(process.choice_start, np.arange(process.n_choices), weight)

    @property
    def is_pure(self) -> bool:
        return len(self.choice) == len(self.start) - 1

    def chain(self, process: Process) -> Process:
        """The Markov reward process that the rule leaves: one choice in each state."""
        played = process.select(self.choice)
        if self.is_pure:
            return played
        weight_of_outcome = self.weight.take(np.repeat(np.arange(len(self.choice)), np.diff(played.outcome_start)))
        timing = played.timing and Timing(
            self._mean(played.timing.duration),
            None if played.timing.discounted is None else played.timing.discounted * weight_of_outcome,
        )
        return Process(
            np.arange(len(self.start)),
            played.outcome_start[self.start],
            played.successor,
            played.probability * weight_of_outcome,
            self._mean(played.reward),
            np.logical_or.reduceat(played.ends, self.start[:-1]),
            timing,
        )

    def _mean(self, reward: Column) -> Column:
        """A mean of exact zeros gets no radius, so that the solver can still tell a cycle that pays nothing."""
        mean = (reward * self.weight).sums(self.start)

        def radius() -> Floats:
            pays = np.logical_or.reduceat((reward.signs != 0) | reward.straddles_zero, self.start[:-1])
            return np.where(pays, np.asarray(mean.radius), 0)

        return Derived(len(mean), lambda: mean.floats, mean.exact_at, radius)


@dataclass(frozen=True, eq=False)
class Policy:
    """One rule for all time, or with a horizon one for each stage. Choices are those of `model.at(stage)`."""

    name: str
    rules: Sequence[Rule]
    approximate: bool = False  # some weight is irrational

    def at(self, stage: int) -> Rule:
        return self.rules[stage if len(self.rules) > 1 else 0]
