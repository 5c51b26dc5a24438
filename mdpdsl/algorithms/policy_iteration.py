"""Policy iteration (Howard, 1960; Puterman, section 6.4). From any policy with finite values, repeat:

    evaluate:  solve  v = r + discount * P v  on the policy's own rows;
    improve:   in each state, switch to a choice with the largest  Q = r + discount * P v.

A tie keeps the current choice, so each policy is better than the last and none comes twice. A policy that does not
change is optimal.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from mdpdsl.core.arrays import Array, Bools, Floats, Ints
from mdpdsl.core.process import Process
from mdpdsl.numerics.bellman import action_values, backup, best_values, distance, first_marked, first_reaching, greedy
from mdpdsl.numerics.graphs.search import search_backward
from mdpdsl.numerics.linear.floats import policy_values
from mdpdsl.numerics.problem import Problem, Step
from mdpdsl.numerics.rounding import rounding_error
from mdpdsl.numerics.tuning import SETBACKS

Values = TypeVar("Values")


@dataclass(frozen=True, eq=False)
class Round(Generic[Values]):
    policy: Ints
    values: Values
    improved: Ints

    @property
    def is_stable(self) -> bool:
        return np.array_equal(self.improved, self.policy)


def policy_iteration(
    policy: Ints, evaluate: Callable[[Ints], Values], improve: Callable[[Ints, Values], Ints]
) -> Iterator[Round[Values]]:
    """The caller brings the two steps in its own arithmetic: floats below, and fractions in `backends/exact.py`."""
    while True:
        values = evaluate(policy)
        this = Round(policy, values, improve(policy, values))
        yield this
        if this.is_stable:
            return
        policy = this.improved


def improved_policy(process: Process, policy: Ints, q: Array, margin: float = 0) -> Ints:
    """Switch to the first choice with the largest Q, wherever that beats the current one by more than the margin."""
    best = best_values(process, q)
    return np.where(best - q[policy] > margin, first_reaching(process, q, best), policy)


def switched_to(process: Process, policy: Ints, is_best: Bools) -> Ints:
    """The same step, for a caller that has already marked the best choices."""
    return np.where(is_best[policy], policy, first_marked(process, is_best))


def improved_in_floats(problem: Problem, policy: Ints, values: Floats) -> Ints:
    """A gain below the rounding error may be a tie, and switching between ties could go on for ever."""
    q, margin = action_values(problem, values), rounding_error(problem.process, values)
    return ending(problem, improved_policy(problem.process, policy, q, margin), policy)


def policy_iteration_in_floats(
    problem: Problem, improve: Callable[[Problem, Ints, Floats], Ints] = improved_in_floats, policy: Ints | None = None
) -> Iterator[Step]:
    """An ill-conditioned solve may be noisier than any margin, so a few rounds that gain nothing also end it."""
    previous, setbacks = problem.initial, 0

    def evaluate(policy: Ints) -> Floats:
        return policy_values(problem, policy, guess=previous)

    first = first_policy(problem) if policy is None else policy
    for this in policy_iteration(first, evaluate, partial(improve, problem)):
        yield Step(this.values, distance(backup(problem, this.values), this.values), this.policy)
        setbacks += previous is not None and not (this.values - previous).sum() > 0
        if setbacks > SETBACKS:
            return
        previous = this.values


def first_policy(problem: Problem) -> Ints:
    """Greedy for the problem's initial values, if it has any."""
    if problem.initial is None:
        return problem.first_policy
    return ending(problem, greedy(problem, problem.initial)[1], problem.first_policy)


def ending(problem: Problem, policy: Ints, fallback: Ints) -> Ints:
    """At discount 1 only a policy that ends can be evaluated. Wherever this one does not, play a fallback that does."""
    if problem.discount < 1 or np.array_equal(policy, fallback):
        return policy
    played = np.zeros(problem.process.n_choices, bool)
    played[policy] = True
    return np.where(search_backward(problem.process, allowed=played, to_end=True).reached, policy, fallback)
