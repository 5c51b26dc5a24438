"""`subject to`: the bounds, as numbers."""

from mdpdsl.compiler.criterion import stored
from mdpdsl.compiler.findings import located
from mdpdsl.compiler.program import CheckedSpec
from mdpdsl.compiler.values import numbers, scalars
from mdpdsl.core.model import Constraint
from mdpdsl.language.syntax import Place


def constraints_of(program: CheckedSpec) -> tuple[list[Constraint], Place | None]:
    """The constraints, and the place of a bound that is irrational."""
    constraints, irrational = [], None
    for line in program.outline.constraints:
        with located(line.bound.at):
            bound = scalars.number(program.value(line.bound))
        irrational = irrational or (bound.at if type(bound) is numbers.Real else None)
        constraints.append(Constraint(line.quantity.name, line.is_upper, stored(bound), line.at.span))
    return constraints, irrational
