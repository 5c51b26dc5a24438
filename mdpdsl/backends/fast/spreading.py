"""Passing the gain of a few switched states back to the states before them, without evaluating the policy again.

Along a corridor, Howard's rule corrects one state a round. Updates in place correct the whole corridor in one, and
from a policy's own values they only ever raise them, so the policy that they leave is an improvement (Hastings, 1968).
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from mdpdsl.algorithms.policy_iteration import ending, improved_in_floats, policy_iteration_in_floats
from mdpdsl.core.arrays import Floats, Ints
from mdpdsl.numerics.graphs.search import incoming
from mdpdsl.numerics.inplace import Rows
from mdpdsl.numerics.jit import kernel
from mdpdsl.numerics.problem import Problem, Step
from mdpdsl.numerics.rounding import rounding_error
from mdpdsl.numerics.tuning import SPREADING_VISITS


def spreading_policy_iteration(problem: Problem, policy: Ints | None = None, patience: int = 2) -> Iterator[Step]:
    """Policy iteration in floats, which spreads each round's gains after `patience` plain rounds."""
    rounds = count(1)

    def improve(problem: Problem, policy: Ints, values: Floats) -> Ints:
        process, improved = problem.process, improved_in_floats(problem, policy, values)
        switched = np.flatnonzero(improved != policy)
        if next(rounds) <= patience or not len(switched):
            return improved
        spread, margin = improved.astype(np.int64), rounding_error(process, values)
        start, source = incoming(process, np.ones(process.n_choices, bool), process.state_of)
        work = SPREADING_VISITS * process.size
        _spread(work, Rows.of(problem), start, source, values.copy(), spread, switched, margin)
        return ending(problem, spread, improved)

    return policy_iteration_in_floats(problem, improve, policy)


@kernel
def _spread(rows: Rows, start: Ints, source: Ints, values: Floats, policy: Ints, first: Ints, margin: float) -> None:
    n = len(values)
    queue, queued, visits = np.empty(n, np.int64), np.zeros(n, np.bool_), np.zeros(n, np.int8)
    queue[: len(first)] = first
    queued[first] = True
    head, tail = 0, len(first)
    while head < tail:
        state = queue[head % n]
        head, queued[state], before = head + 1, False, values[state]
        visits[state] += 1
        for choice in range(rows.choice_start[state], rows.choice_start[state + 1]):
            gain, leaving = rows.reward[choice] - values[state], 1.0
            for k in range(rows.outcome_start[choice], rows.outcome_start[choice + 1]):
                gain += rows.discount * rows.probability[k] * values[rows.successor[k]]
                leaving -= rows.discount * rows.probability[k] * (rows.successor[k] == state)
            if gain > margin and leaving > 1e-15:  # it is gained again each time that the state leads to itself
                values[state], policy[state] = values[state] + gain / leaving, choice
        if values[state] > before:
            for earlier in source[start[state] : start[state + 1]]:
                if not queued[earlier] and visits[earlier] < SPREADING_VISITS:
                    queue[tail % n], queued[earlier] = earlier, True
                    tail += 1
