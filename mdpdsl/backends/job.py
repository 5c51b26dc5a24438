"""What a backend is asked for."""

import math
from dataclasses import dataclass, field

from mdpdsl.numerics.jit import working_seconds
from mdpdsl.numerics.problem import GaveUp


@dataclass(frozen=True)
class Job:
    tolerance: float = 1e-6
    sweeps: int | None = None  # of evaluation, in each round of `mpi`
    budget: float = math.inf  # seconds of work
    frugal: bool = False  # decline a model that is plainly too costly
    independent: bool = False  # take no hint from another method, where that is affordable
    relative: bool = False  # the tolerance is a share of each value's own size
    started: float = field(default_factory=working_seconds)

    @property
    def spent(self) -> float:
        return working_seconds() - self.started

    def keep_to_budget(self) -> None:
        if self.spent > self.budget:
            raise GaveUp(f"its budget of {self.budget:.3g} s ran out (--budget raises it)")

    def expect(self, seconds: float) -> None:
        """Give up now if the work that is left would plainly overrun the budget."""
        if seconds > 3 * (self.budget - self.spent):
            rounded = float(f"{seconds:.0e}")
            pace = f"at this pace it would need about {rounded:,.0f} s" if seconds < 1e9 else "it has stalled"
            raise GaveUp(f"{pace}, and its budget is {self.budget:.3g} s (--budget raises it)")
