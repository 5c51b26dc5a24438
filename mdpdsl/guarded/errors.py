"""The refusal that `solve` and `check` turn into an answer for each property."""

from collections.abc import Callable, Sequence

from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import Model


class PropertyNeeded(SpecError):
    """The model has several properties, and none was chosen. `models` has each one's title, and a way to build it."""

    def __init__(
        self, cause: Diagnostic, name: str = "", models: Sequence[tuple[str, Callable[[], Model]]] = ()
    ) -> None:
        super().__init__(cause)
        self.name, self.models = name, models
