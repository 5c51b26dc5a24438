"""A proven answer for a process, and the solver that reductions are handed to get one."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from mdpdsl.core.arrays import Bools, Floats, Index, Ints
from mdpdsl.core.columns import Column, Floating
from mdpdsl.core.process import Process
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.rounding import SMALLEST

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
    errors: Floats | None = None  # a bound for each state, where the proof gives one

    @classmethod
    def nothing(cls, process: Process, why: str) -> "Answer":
        """From work that stopped before it had any values."""
        return cls(Floating(np.zeros(process.n_states)), process.first_choices, np.inf, False, Effort(stopped=why))

    @property
    def margin(self) -> float | None:
        """The bound as `best_choices` takes it."""
        return None if self.is_exact else self.bound

    @property
    def state_errors(self) -> Floats | float:
        return self.bound if self.errors is None else self.errors

    def is_within(self, tolerance: float, relative: bool) -> bool:
        if not relative or self.bound in (0, np.inf):
            return self.bound <= tolerance
        room = np.abs(self.value.floats) + SMALLEST
        room *= tolerance / (1 + tolerance)  # the true value may be the smaller of the two
        return bool((self.state_errors <= room).all(where=True if self.known is None else self.known))

    def taken(self, states: Index) -> "Answer":
        """With what it says of each state taken from these states. The caller must replace the policy."""
        known = None if self.known is None else self.known[states]
        errors = None if self.errors is None else self.errors[states]
        return replace(self, value=self.value.take(states), known=known, errors=errors, playable=None)

    def good_choices(self, process: Process) -> Bools:
        """The policy's own, and those that are proven as good."""
        marked = np.zeros(process.n_choices, bool) if self.playable is None else self.playable.copy()
        marked[self.policy] = True
        return marked


class Solver(Protocol):
    @property
    def aim(self) -> float:
        """The bound that its answers should meet."""

    @property
    def relative(self) -> bool:
        """Whether the aim is a share of each value."""

    def solve(self, problem: Problem) -> Answer:
        """The problem must have one fixed point."""

    def to_within(self, tolerance: float, in_floats: bool = False) -> "Solver":
        """The same backend, for an inner problem: to this tolerance. `in_floats`, that is absolute, and no
        higher precision is tried.
        """

    def helper(self, exact: bool = False) -> "Solver":
        """For what a reduction must find out whichever the backend is: as closely as floats allow, or exactly."""

    def keep_to_budget(self) -> None:
        """Raises `GaveUp` once the time is spent."""

    def is_approximate(self) -> bool:
        """Whether the model's numbers are only known to within a radius."""

    def may_refine(self) -> bool:
        """Whether it may go beyond floats by computing with the model's exact numbers."""
