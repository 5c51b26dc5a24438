"""What a property of a PRISM or JANI model asks of the values."""

from dataclasses import dataclass

from mdpdsl.core.arrays import Ints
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
    for_policies: str | None = None  # what to ask about a given policy, where only the optimum is the property's
