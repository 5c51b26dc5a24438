"""The linear program (Puterman, section 6.9). V is the least v that no backup raises:

    minimise    sum over s of weight(s) v(s)
    subject to  v(s) - discount * sum over t of P(t | s, a) v(t) >= r(s, a),   for every state s and action a.

Any positive weights give V. The dual variable of a row is the expected discounted number of times that its choice is
played, and the rows where that is positive are an optimal policy.
"""

from collections.abc import Callable

import numpy as np
import pulp

from mdpdsl.core.arrays import Floats, Ints, group_sums
from mdpdsl.numerics.problem import Problem


def linear_program(
    problem: Problem, reward: Floats, weights: Floats, choices: Ints, tick: Callable[[], None] = lambda: None
) -> pulp.LpProblem:
    """With a row for each of these choices. `tick` is called before each, and may raise to stop it."""
    process, program = problem.process, pulp.LpProblem("mdp", pulp.LpMinimize)
    v = [program.add_variable(f"v{state:09}") for state in range(process.n_states)]  # pulp 3 sorts them by name
    program.setObjective(pulp.lpSum(weight * x for weight, x in zip(weights.tolist(), v, strict=True)))
    for choice in choices.tolist():
        tick()
        outcomes = slice(process.outcome_start[choice], process.outcome_start[choice + 1])
        shares = (problem.gamma * process.probability.floats[outcomes]).tolist()
        future = pulp.lpSum(p * v[successor] for p, successor in zip(shares, process.successor[outcomes], strict=True))
        program.addConstraint(v[process.state_of[choice]] - future >= float(reward[choice]), f"c{choice}")
    return program


def violations(problem: Problem, v: Floats) -> Floats:
    """By how much each row's right side exceeds its left. On purpose this is not the backup that other methods use."""
    process = problem.process
    future = group_sums(problem.gamma * process.probability.floats * v[process.successor], process.outcome_start)
    return np.asarray(process.reward.floats - (v[process.state_of] - future))
