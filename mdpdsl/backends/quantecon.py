"""QuantEcon's `DiscreteDP`, by policy iteration."""

from collections.abc import Iterator

import numpy as np

from mdpdsl.backends.job import Job
from mdpdsl.core.diagnostics import UnsuitableBackend, import_extra
from mdpdsl.numerics.linear.floats import stochastic_matrix
from mdpdsl.numerics.problem import Problem, Step


def steps(problem: Problem, job: Job) -> Iterator[Step]:
    markov, process = import_extra("quantecon.markov", "quantecon"), problem.process
    if problem.gamma == 1:
        raise UnsuitableBackend("QuantEcon needs a discount below 1")
    state = np.append(process.state_of, process.n_states)
    rank = np.arange(len(state)) - process.choice_start[state]
    solver = markov.DiscreteDP(
        np.append(process.reward.floats, 0), stochastic_matrix(process), problem.gamma, state, rank
    )
    values, seen = None, set()
    while True:  # a few rounds at a time, so that the budget holds
        result = solver.solve("policy_iteration", v_init=values, max_iter=10)
        values, policy = result.v, process.choice_start + result.sigma
        yield Step(values[:-1], np.abs(solver.bellman_operator(values) - values).max(), policy[:-1])
        if policy.tobytes() in seen:
            return
        seen.add(policy.tobytes())
