"""For models that run towards goals: in-place sweeps, outward from the goals.

The states are put in layers by their distance from a goal, with strongly connected components in topological order.
A wave moves outward through the layers and sweeps each several times as it passes, so a layer has settled before
those far behind it are first read. One wave does the work of a hundred plain sweeps, and stays in the cache.
"""

from collections.abc import Iterator

import numpy as np

from mdpdsl.backends.fast.compact import Reordered
from mdpdsl.core.arrays import Floats, Ints
from mdpdsl.numerics.graphs.components import strong_components
from mdpdsl.numerics.graphs.search import Search, search_backward
from mdpdsl.numerics.inplace import Rows, back_up_state, q_of
from mdpdsl.numerics.jit import ALWAYS, kernel
from mdpdsl.numerics.problem import Problem, Step
from mdpdsl.numerics.tuning import CALL_ENTRIES, DEEPEST_WAVE, GREEDY_EVERY


def waves(problem: Problem) -> Iterator[Step]:
    """Nothing for a model without goals. It ends when it stops making good progress."""
    search = _from_goals(problem)
    if search is None:
        return
    order = np.concatenate([search.order, np.flatnonzero(~search.reached)]).astype(np.int32)
    order = order[np.argsort(strong_components(problem.process)[order], kind="stable")]
    distance = np.where(search.reached, search.distance, search.distance.max())[order]
    layer_start = np.flatnonzero(np.diff(distance, prepend=-1, append=-1)).astype(np.uint32)
    reordered = Reordered(problem, order)
    rows, values = Rows.of(reordered.problem), _pessimistic(problem, distance)
    policy, n_layers = np.zeros(len(values), np.uint32), len(layer_start) - 1
    stride = max(1, n_layers * CALL_ENTRIES // rows.size)
    # The deeper the model, the longer the residual may stay flat before it drops, and the worse other methods do.
    patience, depth, previous = min(2 + distance.max() // 25, 12), 8, np.inf
    while True:
        fronts = range(0, n_layers + depth, stride)
        change = max(_wave(ALWAYS, rows, layer_start, values, policy, depth, at, at + stride) for at in fronts)
        yield Step(reordered.values_back(values), change, reordered.policy_back(policy))
        patience -= not change < previous / 8
        if patience <= 0:
            return
        depth, previous = (
            min(2 * depth, DEEPEST_WAVE) if change > previous * 1e-3 or previous == np.inf else depth,
            change,
        )


def _from_goals(problem: Problem) -> Search | None:
    """A goal is a state that is never left for another; failing those, any state that can end the episode."""
    process = problem.process
    first = process.outcome_start[process.choice_start]
    lone = np.flatnonzero(np.diff(first) <= np.diff(process.choice_start))
    goals = np.zeros(process.n_states, bool)
    goals[_never_left(ALWAYS, first, process.successor, lone)] = True
    ending = process.choice_start.searchsorted(np.flatnonzero(process.ends), "right") - 1
    if np.array_equal(np.flatnonzero(goals), np.unique(ending)):
        search = problem.exits if goals.any() else None
    else:
        search = search_backward(process, goals)
        search = search if len(search.order) >= len(problem.exits.order) else problem.exits
    return search if search and 2 * len(search.order) > process.n_states else None


def _pessimistic(problem: Problem, distance: Ints) -> Floats:
    """As if each step cost the most, and the way were twice as long. From below, news travels the way of the sweep."""
    return np.asarray(problem.process.reward.floats.min(initial=0) * problem.worth_of(2 * distance))


@kernel
def _never_left(first: Ints, successor: Ints, states: Ints) -> Ints:
    stays = np.ones(len(states), np.bool_)
    for i, state in enumerate(states):
        for k in range(first[state], first[state + 1]):
            stays[i] &= successor[k] == state
    return states[stays]


@kernel
def _wave(rows: Rows, layer_start: Ints, values: Floats, policy: Ints, depth: int, first: int, last: int) -> float:
    """Move the front from layer `first` to `last`. Returns the largest change in a layer's final sweep."""
    change = 0.0
    for front in range(first, last):
        for layer in range(max(0, front - depth), min(front + 1, len(layer_start) - 1)):
            sweep = front - layer
            if sweep % GREEDY_EVERY:
                for state in range(layer_start[layer], layer_start[layer + 1]):
                    values[state] = q_of(rows, policy[state], values)
            else:
                for state in range(layer_start[layer], layer_start[layer + 1]):
                    best, policy[state] = back_up_state(rows, state, values)
                    if sweep == depth:
                        change = max(change, abs(best - values[state]))
                    values[state] = best
    return change
