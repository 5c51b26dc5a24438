"""How a user wants a model solved."""

import math
from dataclasses import dataclass, field
from numbers import Integral, Real

from mdpdsl.backends.job import Job
from mdpdsl.backends.registry import find_backend
from mdpdsl.core.arrays import Floats
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.limits import MAX_STAGES
from mdpdsl.numerics.tuning import BUDGET_ENTRIES, BUDGET_SECONDS


@dataclass(frozen=True)
class Settings:
    backend: str = "auto"
    tolerance: float = 1e-6  # 0 asks for as much as the backend can prove
    sweeps: int | None = None
    budget: float | None = None  # seconds of work for a backend that is named
    relative: bool = False  # the tolerance is a share of each value's own size
    frugal: bool = False  # a backend declines a model that is plainly too costly for it
    independent: bool = False  # `exact` takes no hint from floats, where that is affordable
    initial: Floats | None = field(default=None, compare=False)  # values to begin from, in the user's sign

    def __post_init__(self) -> None:
        if self.backend != "auto":
            find_backend(self.backend)
        if not (isinstance(self.tolerance, Real) and 0 <= self.tolerance < math.inf):
            raise SpecError(f"the tolerance must be a number, 0 or more, not {self.tolerance!r}")
        if self.sweeps is not None and not (isinstance(self.sweeps, Integral) and 1 <= self.sweeps <= MAX_STAGES):
            raise SpecError(f"sweeps must be a whole number from 1 to {MAX_STAGES:,}, not {self.sweeps!r}")
        if self.budget is not None and not (isinstance(self.budget, Real) and self.budget > 0):
            raise SpecError(f"the budget must be a positive number of seconds, not {self.budget!r}")

    def job(self, size: int) -> Job:
        """For a model with this many entries."""
        budget = self.budget or BUDGET_SECONDS * math.sqrt(max(1, size / BUDGET_ENTRIES))
        return Job(
            float(self.tolerance), self.sweeps, float(budget), self.frugal, self.independent, bool(self.relative)
        )
