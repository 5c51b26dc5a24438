"""The linear program over occupation measures, for HiGHS (Altman, 1999; Puterman, sections 6.9 and 8.9):

    maximise    sum of r_0(s, a) x(s, a)
    subject to  sum over a of x(t, a) - discount * sum of P(t | s, a) x(s, a) = start(t),   for every state t,
                sum of r_i(s, a) x(s, a) >= bound(i),   and x >= 0.

Under `average` the right side of the first rows is 0, and the x sum to 1.
"""

from collections.abc import Sequence

import numpy as np
import pulp

from mdpdsl.backends.highs import run_highs
from mdpdsl.core.arrays import Floats, owners
from mdpdsl.core.numbers import ONE, Rational, binary_value
from mdpdsl.questions.tradeoffs.columns import Plan
from mdpdsl.questions.tradeoffs.vertices import Oracle


def solve_directly(oracle: Oracle, bounds: Sequence[Rational]) -> Plan:
    """Raises GaveUp if there is no optimum. The oracle only says what to play in the states that are never visited."""
    measures, flat = oracle.measures, oracle.measures.flat
    process, job = flat.process, oracle.settings.job(flat.process.size)
    program = pulp.LpProblem("constrained", pulp.LpMinimize)
    x = [program.add_variable(f"x{choice:09}", 0) for choice in range(process.n_choices)]  # pulp 3 sorts them by name

    def dot(coefficients: Floats) -> pulp.LpAffineExpression:
        return pulp.lpSum(c * variable for c, variable in zip(coefficients.tolist(), x, strict=True))

    program.setObjective(dot(-measures.rewards[0].floats))
    for k, (reward, bound) in enumerate(zip(measures.rewards[1:], bounds, strict=True)):
        program.addConstraint(dot(reward.floats) >= float(bound), f"bound{k}")
    balance = [[x[choice] for choice in process.choices(state)] for state in range(process.n_states)]
    shares = (float(flat.discount) * process.probability.floats).tolist()
    for choice, successor, p in zip(
        owners(process.outcome_start).tolist(), process.successor.tolist(), shares, strict=True
    ):
        balance[successor].append(-p * x[choice])
    entering = np.zeros(process.n_states) if flat.criterion.average else measures.initial.floats
    for state, (terms, amount) in enumerate(zip(balance, entering.tolist(), strict=True)):
        job.keep_to_budget()
        program.addConstraint(pulp.lpSum(terms) == amount, f"flow{state}")
    if flat.criterion.average:
        program.addConstraint(pulp.lpSum(x) == 1, "whole")
    _, duals = run_highs(program, job, primal_feasibility_tolerance=1e-10, dual_feasibility_tolerance=1e-10)
    measure = np.array([variable.value() or 0.0 for variable in x])  # pulp leaves out one that is in no row
    prices = [binary_value(max(0.0, dual)) for dual in duals[: len(bounds)].tolist()]
    return Plan(measure, measures.consistent(oracle.solution([ONE, *prices]).policy.at(0).choice), prices, bounds)
