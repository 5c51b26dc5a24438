"""Precision beyond floats, by solving again and again for the error (iterative refinement).

For any v, V - v is the value of the same process with rewards d = r + discount * P v - v(s). With d computed
exactly and scaled up, each float solve adds about ten digits.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mdpdsl.backends.fast.spreading import spreading_policy_iteration
from mdpdsl.backends.precision.doubled import excess_over_one
from mdpdsl.core.arrays import Floats, Ints, objects
from mdpdsl.core.columns import Column, Exact, Floating, Ratios
from mdpdsl.core.numbers import ONE, Rational, binary_value, to_float
from mdpdsl.numerics.problem import Problem, Step
from mdpdsl.numerics.q_values import best_choices
from mdpdsl.numerics.rounding import magnitude
from mdpdsl.numerics.tuning import REFINEMENT_ROUNDS, UNPROVEN_REFINEMENTS
from mdpdsl.proof.weights import certify
from mdpdsl.reductions.shaping import Shaping


@dataclass(frozen=True)
class Refinement:
    value: Column
    bound: float  # proven
    policy: Ints
    contenders: int  # the choices that may still be best


def recentred(problem: Problem, values: Floats, policy: Ints) -> Iterator[Refinement]:
    """One refinement that needs no exact numbers, where the episode never ends and the discount is below 1.

    Near discount 1 the values are mostly one constant c. Since the rows sum to 1, taking (1 - discount) c from every
    reward takes c from every value, and with it most of the rounding error.
    """
    process, centre = problem.process, values.min() / 2 + values.max() / 2
    if problem.discount == 1 or process.ends.any() or not np.ptp(values) < abs(centre):
        return
    rent = np.full(process.n_choices, -to_float((ONE - problem.discount) * binary_value(centre)))
    # Floats that a user gave may be meant as they are, or as summing to 1.
    is_given = isinstance(process.probability, Floating) and process.probability.radius is None
    reward = process.reward + Floating(rent, excess_over_one(process) * abs(centre) if is_given else None)
    rest = Problem(replace(process, reward=reward), problem.discount, initial=values - centre)
    step = deque(spreading_policy_iteration(rest, policy), maxlen=1)[0]
    proof = certify(rest, step, lambda proof: proof.bound < math.inf)
    yield Refinement(Floating(step.values + centre), proof.bound, proof.policy, process.n_choices)


def refinements(problem: Problem, values: Floats, policy: Ints | None) -> Iterator[Refinement]:
    """Ever closer values, for as long as floats can make headway."""
    choices = np.arange(problem.process.n_choices)
    total, shift = np.zeros(len(values), object), 0  # V = (total + the value of `problem`) / 2**shift
    unproven = 0
    for round_number in range(REFINEMENT_ROUNDS):
        proof = certify(problem, Step(values, policy=policy), lambda proof: proof.bound < math.inf)
        # With no proof it is still worth going on a little: a cycle may lose too little for these floats to see.
        unproven = 0 if proof.bound < magnitude(values) / 2 else unproven + 1
        if unproven > UNPROVEN_REFINEMENTS or not np.isfinite(values).all():
            return
        kept = best_choices(problem, Floating(values), proof.bound)
        kept[proof.policy] = True
        # Whole numbers keep the exact arithmetic short, and the next solve makes up for rounding to them.
        gain = max(0, 52 - math.frexp(magnitude(values))[1])
        whole = objects(map(int, np.rint(np.ldexp(values, gain)).tolist()))
        total, shift = total * 2**gain + whole, shift + gain
        if round_number and proof.bound < math.inf:
            bound = math.ldexp(proof.bound, gain - shift) + math.ldexp(1, -shift)
            yield Refinement(Ratios(total, 2**shift), bound, choices[proof.policy], int(kept.sum()))
        process, policy, choices = problem.process.restrict(kept), (np.cumsum(kept) - 1)[proof.policy], choices[kept]
        scaled = replace(process, reward=Exact(process.reward.exact * Rational(2**gain)))
        problem = Shaping(Problem(scaled, problem.discount), whole).problem
        step = deque(spreading_policy_iteration(problem, policy), maxlen=1)[0]
        values, policy = step.values, step.policy
