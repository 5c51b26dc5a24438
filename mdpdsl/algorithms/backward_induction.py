"""Backward induction, for a finite horizon (Puterman, section 4.5). From the last stage to the first,

    V_t(s) = max over a of  r_t(s, a) + discount * sum over s' of P_t(s' | s, a) V_{t+1}(s').

One backup for each stage is exact, so there is nothing to converge.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from mdpdsl.numerics.problem import Problem

Values = TypeVar("Values")


def backward_induction(
    stages: Iterable[Problem], values: Values, backup: Callable[[Problem, Values], Values]
) -> Iterator[Values]:
    """The values at each stage. `stages` come last first, `values` follow them, and `backup` brings the arithmetic."""
    for stage in stages:
        values = backup(stage, values)
        yield values
