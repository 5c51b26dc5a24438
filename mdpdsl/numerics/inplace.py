"""The backup of one state at a time, for the methods that update values in place."""

from typing import NamedTuple, TypeAlias

import numpy as np

from mdpdsl.core.arrays import Array, Element, Ints
from mdpdsl.numerics.jit import inlined
from mdpdsl.numerics.problem import Problem

Position: TypeAlias = int | np.integer  # unsigned where possible, which spares numba a test on every access

_FLOATS = np.zeros(0)


class Rows(NamedTuple):
    """A problem as the bare arrays that a kernel can take."""

    choice_start: Ints
    outcome_start: Ints
    successor: Ints
    probability: Array
    reward: Array
    discount: Element

    @classmethod
    def of(cls, problem: Problem, like: Array = _FLOATS) -> "Rows":
        p = problem.process
        numbers = (p.probability.seen_as(like), p.reward.seen_as(like), problem.discount_for(like))
        return cls(
            p.choice_start.view(np.uint32), p.outcome_start.view(np.uint32), p.successor.view(np.uint32), *numbers
        )

    @property
    def size(self) -> int:
        return len(self.successor) + len(self.reward)


@inlined
def dot(entry: Array, column: Ints, first: Element, last: Element, x: Array) -> Element:
    """A sparse row times a vector. Rows are short, and two sums side by side beat what the compiler makes of one."""
    k, end, even, odd = np.int64(first), np.int64(last) - 1, 0, 0
    while k < end:
        even += entry[k] * x[column[k]]
        odd += entry[k + 1] * x[column[k + 1]]
        k += 2
    return even + odd + entry[k] * x[column[k]] if k == end else even + odd


@inlined
def q_of(rows: Rows, choice: Position, values: Array) -> Element:
    first, last = rows.outcome_start[choice], rows.outcome_start[choice + np.uint32(1)]
    return rows.reward[choice] + rows.discount * dot(rows.probability, rows.successor, first, last, values)


@inlined
def back_up_state(rows: Rows, state: Position, values: Array) -> tuple[Element, Position]:
    """The best Q in one state, and the first choice that has it."""
    best_choice = rows.choice_start[state]
    best = q_of(rows, best_choice, values)
    for choice in range(np.uint32(best_choice + 1), rows.choice_start[state + np.uint32(1)]):
        q = q_of(rows, choice, values)
        if q > best:
            best, best_choice = q, choice
    return best, best_choice
