"""Value iteration (Puterman, section 6.3): repeat the Bellman backup,

    v(s) <- max over a of  r(s, a) + discount * sum over t of P(t | s, a) v(t).

It converges to V from any values. On the chain of a policy it is iterative policy evaluation.
"""

from collections.abc import Iterator

import numpy as np

from mdpdsl.core.arrays import Array, Ints
from mdpdsl.numerics.bellman import backup, distance
from mdpdsl.numerics.inplace import Rows, back_up_state
from mdpdsl.numerics.jit import kernel, repeated_work
from mdpdsl.numerics.problem import Problem, Step


def value_iteration(problem: Problem, values: Array) -> Iterator[Step]:
    """Synchronous sweeps: every state reads the old values. A step's residual is the sweep's largest change."""
    while True:
        previous, values = values, backup(problem, values)
        yield Step(values, distance(values, previous))


def gauss_seidel(problem: Problem, values: Array, order: Ints | None = None) -> Iterator[Step]:
    """Sweeps in place (section 6.3.3): a state reads the new values of those before it. `order` lists every state."""
    rows, states = Rows.of(problem, values), np.arange(len(values)) if order is None else order
    for work in repeated_work(rows.size):
        previous, values, policy = values, values.copy(), np.empty(len(values), np.int64)
        sweep_in_place(work, rows, states, values, policy)
        yield Step(values, distance(values, previous), policy)


def relative_value_iteration(problem: Problem, values: Array, reference: int = 0) -> Iterator[Step]:
    """For average reward (section 8.5.5): after each sweep, subtract the value of one state from all.

    In a unichain, aperiodic model the values tend to a bias, and the amount subtracted to the gain. A step's residual
    is the span of the change, which is the width of an interval that holds the gain.
    """
    while True:
        swept = backup(problem, values)
        change, values = swept - values, swept - swept[reference]
        yield Step(values, change.max() - change.min())


@kernel
def sweep_in_place(rows: Rows, states: Ints, values: Array, policy: Ints) -> None:
    for state in states:
        values[state], policy[state] = back_up_state(rows, state, values)
