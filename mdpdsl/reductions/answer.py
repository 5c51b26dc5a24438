"""A proven answer for a process, and the solver that reductions are handed to get one."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mdpdsl.core.arrays import Bools, Ints
from mdpdsl.core.columns import Column, Floating
from mdpdsl.core.process import Process
from mdpdsl.numerics.problem import Problem

BEYOND_FLOATS = "float64 cannot prove more on this model"


@dataclass(frozen=True)
class Effort:
    """How the work went."""

    steps: int = 0
    stopped: str | None = None  # why it went no further, if that was not by reaching the tolerance
    interrupted: bool = False
    backed_up: int | None = None
    guided: bool = False

    def __add__(self, later: "Effort") -> "Effort":
        stopped, interrupted = self.stopped or later.stopped, self.interrupted or later.interrupted
        return Effort(self.steps + later.steps, stopped, interrupted, guided=self.guided or later.guided)


INTERRUPTED = Effort(stopped="it was interrupted", interrupted=True)


@dataclass(frozen=True, eq=False)
class Answer:
    value: Column
    policy: Ints
    bound: float  # on the error of `value`, and on how far the policy's own values may fall below it
    is_exact: bool
    effort: Effort
    playable: Bools | None = None  # the choices that are proven as good as the policy's
    known: Bools | None = None  # the states that the bound speaks of; None for all

    @classmethod
    def nothing(cls, process: Process, why: str) -> "Answer":
        """From work that stopped before it had any values."""
        return cls(Floating(np.zeros(process.n_states)), process.first_choices, np.inf, False, Effort(stopped=why))

    @property
    def margin(self) -> float | None:
        """The bound as `best_choices` takes it."""
        return None if self.is_exact else self.bound

    def good_choices(self, process: Process) -> Bools:
        """The policy's own, and those that are proven as good."""
        marked = np.zeros(process.n_choices, bool) if self.playable is None else self.playable.copy()
        marked[self.policy] = True
        return marked


class Solver(Protocol):
    @property
    def aim(self) -> float:
        """The bound that its answers should meet."""

    def solve(self, problem: Problem) -> Answer:
        """The problem must have one fixed point."""

    def to_within(self, tolerance: float, in_floats: bool = False) -> "Solver":
        """The same backend, for an inner problem: to this absolute tolerance, and perhaps no further than floats go."""

    def helper(self, exact: bool = False) -> "Solver":
        """For what a reduction must find out whichever the backend is: as closely as floats allow, or exactly."""

    def keep_to_budget(self) -> None:
        """Raises `GaveUp` once the time is spent."""

    def is_approximate(self) -> bool:
        """Whether the model's numbers are only known to within a radius."""

    def may_refine(self) -> bool:
        """Whether it may go beyond floats by computing with the model's exact numbers."""
