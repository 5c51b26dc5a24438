"""The Bellman backup, over floats or exact numbers: V(s) = max over a of r(s, a) + discount * P(s, a) V.

Each pass is numpy code for any number type, with a compiled twin for large float models. Both fill their last
argument, for a slice of the rows, so that two threads can share a pass.
"""

import numpy as np

from mdpdsl.core.arrays import Array, Element, Ints, frozen, group_sums
from mdpdsl.core.numbers import to_float
from mdpdsl.core.process import Process
from mdpdsl.numerics.inplace import dot
from mdpdsl.numerics.jit import twin_of
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.threads import in_halves


def action_values(problem: Problem, values: Array, reward: Array | None = None) -> Array:
    """Q for each choice, with the process's own rewards unless others are given."""
    process = problem.process
    reward = process.reward.seen_as(values) if reward is None else frozen(reward)
    if process.stored is not process:
        q = expected(Problem(process.stored, problem.discount), values)[process.row_of(slice(None))]
        return np.asarray(np.add(q, reward, out=q))
    start, successor, p = process.outcome_start, process.successor, process.probability.seen_as(values)
    discount, v, q = problem.discount_for(values), frozen(values), np.empty(process.n_choices, values.dtype)

    def fill(i: int, j: int) -> None:
        _action_values(process.size, start[i : j + 1], successor, p, reward[i:j], discount, v, q[i:j])

    in_halves(fill, len(q), process.size)
    return q


def expected(problem: Problem, values: Array) -> Array:
    """discount * P V, for each choice."""
    return action_values(problem, values, np.zeros(problem.process.n_choices, values.dtype))


def best_values(process: Process, q: Array) -> Array:
    """The largest in each state. reduceat would misread an empty group, but every state has a choice."""
    start, q, best = process.choice_start, frozen(q), np.empty(process.n_states, q.dtype)
    in_halves(lambda i, j: _best_values(len(q), start[i : j + 1], q, best[i:j]), len(best), len(q))
    return best


def first_reaching(process: Process, q: Array, level: Array) -> Ints:
    """In each state the first choice whose Q is not below that state's level. There must be one."""
    start, q, level, first = process.choice_start, frozen(q), frozen(level), np.empty(len(level), np.int64)
    in_halves(lambda i, j: _first_reaching(len(q), start[i : j + 1], q, level[i:j], first[i:j]), len(first), len(q))
    return first


def first_marked(process: Process, marked: Array) -> Ints:
    """In each state the first marked choice. There must be one."""
    return first_reaching(process, marked.astype(float), np.ones(process.n_states))


def backup(problem: Problem, values: Array) -> Array:
    return best_values(problem.process, action_values(problem, values))


def greedy(problem: Problem, values: Array) -> tuple[Array, Ints]:
    """One backup, and the first choice that attains it."""
    q = action_values(problem, values)
    best = best_values(problem.process, q)
    return best, first_reaching(problem.process, q, best)


def distance(a: Array, b: Array) -> float:
    return to_float(np.abs(a - b).max(initial=0))


def _action_values_in_numpy(
    start: Ints, successor: Ints, p: Array, r: Array, discount: Element, v: Array, q: Array
) -> None:
    outcomes = slice(start[0], start[-1])
    q[:] = r + group_sums(p[outcomes] * v.take(successor[outcomes]), start - start[0]) * discount


@twin_of(_action_values_in_numpy)
def _action_values(start: Ints, successor: Ints, p: Array, r: Array, discount: Element, v: Array, q: Array) -> None:
    for choice in range(len(q)):
        q[choice] = r[choice] + dot(p, successor, start[choice], start[choice + 1], v) * discount


@twin_of(lambda start, q, best: np.maximum.reduceat(q[: start[-1]], start[:-1], out=best))
def _best_values(start: Ints, q: Array, best: Array) -> None:
    for state in range(len(best)):
        largest, has_nan = -np.inf, False
        for choice in range(start[state], start[state + 1]):
            largest = q[choice] if q[choice] > largest else largest
            has_nan |= np.isnan(q[choice])
        best[state] = np.nan if has_nan else largest


def _first_reaching_in_numpy(start: Ints, q: Array, level: Array, first: Ints) -> None:
    candidates = start[0] + np.flatnonzero(~(q[start[0] : start[-1]] < level.repeat(start[1:] - start[:-1])))
    first[:] = candidates[candidates.searchsorted(start[:-1])]


@twin_of(_first_reaching_in_numpy)
def _first_reaching(start: Ints, q: Array, level: Array, first: Ints) -> None:
    for state in range(len(level)):
        for choice in range(start[state], start[state + 1]):
            if not q[choice] < level[state]:
                break
        first[state] = choice
