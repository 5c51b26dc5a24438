"""The search for weights that the certificate will accept. A mistake here can only make a bound wider."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from mdpdsl.algorithms.policy_iteration import policy_iteration_in_floats
from mdpdsl.core.arrays import Bools, Floats, Ints
from mdpdsl.core.columns import Floating
from mdpdsl.numerics.bellman import best_values
from mdpdsl.numerics.graphs.search import search_backward
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.tuning import WEIGHT_ROUNDS
from mdpdsl.proof.certificate import Certificate, Residuals, certify_by_discount, discount_slack


def certify(
    problem: Problem, values: Floats, hint: Ints | None, is_enough: Callable[[Certificate], bool]
) -> Certificate:
    """The first proof that is good enough, or else the best. `hint` is a policy that may help to find weights."""
    best = Certificate(np.inf, np.inf, problem.first_policy if hint is None else hint)
    if np.isfinite(values).all():
        for proof in _proofs(problem, values, hint):
            best = replace(proof if proof.below < best.below else best, above=min(proof.above, best.above))
            if is_enough(best):
                break
    return best


def _proofs(problem: Problem, values: Floats, hint: Ints | None) -> Iterator[Certificate]:
    """Cheapest first."""
    process = problem.process
    slack = discount_slack(problem)
    if slack > 0:
        yield certify_by_discount(problem, values)
    if slack > 1e-5:
        return
    rows = Residuals(problem, values)
    costs = -process.reward.floats[~process.ends]
    if len(costs) and costs.min() > 0:  # where every step costs, the values themselves count the steps left
        yield rows.weigh(max(values.max(), 0) + costs.min() - values)[0]
    yield from _by_steps(rows, hint)


def _by_steps(rows: Residuals, hint: Ints | None) -> Iterator[Certificate]:
    """w = the longest expected time to the end, over the rows that may be best. One policy's time is not enough."""
    problem, process = rows.problem, rows.problem.process
    shortfall = max(0.0, -best_values(process, rows.low).min())
    tight = rows.high >= -2 * shortfall
    if hint is not None:
        tight[hint] = True
    for _ in range(WEIGHT_ROUNDS):
        steps = _longest_steps(problem, tight)
        if steps is None:
            return
        proof, failed = rows.weigh(steps)
        yield proof
        if not (failed & ~tight).any():
            return
        tight |= failed


def _longest_steps(problem: Problem, kept: Bools) -> Floats | None:
    process = problem.process.restrict(kept)
    counting = Problem(replace(process, reward=Floating(np.ones(process.n_choices))), problem.discount)
    if problem.discount == 1 and not search_backward(process, to_end=True).reached.all():
        return None
    for step in islice(policy_iteration_in_floats(counting), process.n_states + 100):
        if not step.residual > 0.25:  # every row then has m >= 0.75, which is as good as 1
            break
    return step.values if np.isfinite(step.values).all() and step.values.min() >= 0 else None
