"""Every stage of a horizon at once."""

from dataclasses import dataclass

from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import Model
from mdpdsl.core.result import Result
from mdpdsl.solving.solution import Solution

_MOST_VALUES = 10**6


@dataclass(frozen=True, eq=False, repr=False)
class AllStages(Result):
    """A solution that prints each of its stages, up to the horizon itself."""

    view = "stages"

    solution: Solution

    def __post_init__(self) -> None:
        self.model.check_stage(0)
        states = len(self.model.states) if self.solution.shown_state is None else 1
        if len(self.stages) * max(states, 100) > _MOST_VALUES:
            message = f"one table can have {_MOST_VALUES // 100:,} stages, and {_MOST_VALUES:,} values"
            raise SpecError(Diagnostic(message, help="use --stage T, or --state S"))

    @property
    def model(self) -> Model:
        return self.solution.model

    @property
    def stages(self) -> range:
        return range((self.model.horizon or 0) + 1)

    @property
    def ok(self) -> bool:
        return self.solution.ok

    @property
    def shortfall(self) -> str | None:
        return self.solution.shortfall
