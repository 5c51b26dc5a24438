"""What `auto` does with a problem on which floats cannot prove the tolerance.

It solves again for the error of the values that it has. Where floats are too coarse even for that, they usually fail
in one small place, which fractions can afford, so the problem is split between its strongly connected components.
"""

import math
from dataclasses import replace

import numpy as np

from mdpdsl.backends.cost import exact_cost
from mdpdsl.backends.precision.refinement import recentred, refinements
from mdpdsl.core.arrays import Bools, Floats, objects
from mdpdsl.core.columns import TINY, Exact, Floating
from mdpdsl.core.model import Criterion
from mdpdsl.core.numbers import binary_value
from mdpdsl.core.progress import announce
from mdpdsl.numerics.bellman import action_values
from mdpdsl.numerics.chains.long_run import cut_at
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.rounding import UNIT, magnitude, rounded_up
from mdpdsl.numerics.tuning import CHEAP_COST
from mdpdsl.reductions.answer import INTERRUPTED, Answer, Effort, Solver


def beyond_floats(problem: Problem, answer: Answer, solver: Solver) -> Answer:
    """Values in higher precision are reported as floats, so there is no use in it if those are too coarse."""
    if answer.bound < math.inf and 4 * UNIT * (magnitude(answer.value.floats) - answer.bound) >= solver.aim:
        return answer
    try:
        for refine in (recentred,) if solver.is_approximate() else (recentred, refinements):
            for refined in refine(problem, answer.value.floats, answer.policy):
                announce(f"refining in higher precision, bound {refined.bound:.1e}")
                rounding = 4 * UNIT * magnitude(refined.value.floats)
                if (bound := rounded_up(refined.bound + rounding)) < answer.bound:
                    answer = Answer(Floating(refined.value.floats), refined.policy, bound, False, answer.effort)
                if bound <= solver.aim or refined.bound < rounding / 16:
                    return answer
        joined = None if solver.is_approximate() else _in_two_pieces(problem, solver.to_within(solver.aim))
    except KeyboardInterrupt:
        return replace(answer, effort=INTERRUPTED)
    return answer if joined is None else replace(joined, effort=answer.effort)


def _in_two_pieces(problem: Problem, solver: Solver) -> Answer | None:
    """The values of the components downstream are rewards for those upstream. No value moves by more than those
    rewards do, so the two bounds add up. None if the problem is one component, or a piece falls short.
    """
    process, label = problem.process, problem.decomposition.label
    cuts = np.unique(label)[1:]  # a label counts the states downstream of it
    if not len(cuts):
        return None
    downstream = label < cuts[np.abs(cuts - len(label) // 2).argmin()]
    values, policy, bound = np.zeros(len(label)), process.first_choices, 0.0
    for states in downstream, ~downstream:
        piece = _piece(problem, states, values)
        is_cheap = exact_cost(piece.process, piece.process.n_states, Criterion(piece.discount)) <= CHEAP_COST
        answer = (solver.helper(exact=True) if is_cheap else solver).solve(piece)
        if answer.effort.interrupted:
            raise KeyboardInterrupt
        own_bound = rounded_up(answer.bound + 4 * UNIT * magnitude(answer.value.floats) + TINY)
        if not own_bound <= solver.aim:
            return None
        values[states], bound = answer.value.floats, rounded_up(bound + own_bound)
        policy[states] = np.flatnonzero(states[process.state_of])[answer.policy]
    return Answer(Floating(values), policy, bound, False, Effort())


def _piece(problem: Problem, states: Bools, outside: Floats) -> Problem:
    """Leaving these states pays the value outside them, and ends. Within them, `outside` is 0."""
    process = problem.process
    if outside.any():
        process = replace(process, reward=Exact(action_values(problem, objects(map(binary_value, outside.tolist())))))
    return Problem(cut_at(process, ~states).within(states, states[process.state_of]), problem.discount)
