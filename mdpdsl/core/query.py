"""What a property of a PRISM or JANI model asks of the values."""

from collections.abc import Sequence
from dataclasses import dataclass

from mdpdsl.core.arrays import Ints
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.numbers import Rational

NUMERIC_FOLDS = ("min", "max", "avg", "sum", "range")
TRUTH_FOLDS = ("forall", "exists", "count")


@dataclass(frozen=True, eq=False)
class Query:
    """The values of `states` are compared with the threshold, if there is one, and folded into one answer."""

    title: str
    states: Ints
    fold: str
    threshold: tuple[str, Rational] | None = None
    sides: Ints | None = None  # the sign of each optimal value less the threshold, where the graph alone tells it


class PropertyNeeded(SpecError):
    """The model has several properties, and none was chosen. Property k + 1 has the title `titles[k]`."""

    def __init__(self, cause: Diagnostic, titles: Sequence[str] = ()) -> None:
        super().__init__(cause)
        self.titles = titles
