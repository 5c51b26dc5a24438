"""A bracket that misses the truth must never pass, and the search must find one that holds it."""

import random
from fractions import Fraction

import numpy as np
import pytest

from mdpdsl.core.numbers import rational
from mdpdsl.numerics.problem import Problem
from mdpdsl.proof.bracket import ABOVE, BELOW, Side, certify_bracket
from mdpdsl.proof.widening import Margins, widened
from tests.solving import brute_force as brute


def sides_of(problem):
    return [Side.of(problem, BELOW), Side.of(problem, ABOVE)]


def passes(table, discount, lower, upper):
    problem = Problem(brute.to_model(table).process, rational(discount))
    ends = [np.array(lower, float), np.array(upper, float)]
    return certify_bracket(problem, ends[0], sides_of(problem), ends) is not None


@pytest.mark.parametrize("seed", range(60))
def test_what_the_search_finds_holds_the_truth_and_what_the_policy_earns(seed):
    rng = random.Random(seed)
    table = [[(r, {t: p * 4 / 5 for t, p in row.items()}) for r, row in state] for state in brute.random_table(seed)]
    discount = rng.choice([1, Fraction(9, 10)])
    earnings = {policy: brute.discounted(table, policy, discount) for policy in brute.policies(table)}
    truth = list(map(max, zip(*earnings.values(), strict=True)))
    problem, noise = Problem(brute.to_model(table).process, rational(discount)), rng.choice([0, 1e-9, 1])
    values = np.array([float(v) + noise * rng.uniform(-1, 1) for v in truth])
    ends = [values.copy(), values.copy()]
    assert widened(problem, sides_of(problem), ends, Margins(1e-15, 0.0, False), 1000)
    proof = certify_bracket(problem, values, sides_of(problem), ends)
    earned = earnings[tuple(proof.policy - problem.process.choice_start[:-1])]
    for low, own, best, high in zip(map(Fraction, ends[0]), earned, truth, map(Fraction, ends[1]), strict=True):
        assert low <= own <= best <= high
    for side, missing in enumerate(np.nextafter(np.array(truth, float), end) for end in (np.inf, -np.inf)):
        wrong, state = [end.copy() for end in ends], rng.randrange(len(truth))
        wrong[side][state] = missing[state]
        assert not passes(table, discount, *wrong)


def test_a_plateau_passes_however_rare_its_exit():
    rare = Fraction(1, 10**400)
    table = [[(0, {1: 1})], [(0, {0: 1 - rare, 2: rare})], [(1, {})]]
    assert passes(table, 1, [1 - 1e-9] * 3, [1 + 1e-9] * 3)
    assert not passes(table, 1, [0, 0, 0], [0, 0, 1 + 1e-9])


def test_a_discount_that_rounds_to_1_still_counts():
    assert not passes([[(0, {0: 1})]], 1 - Fraction(1, 10**20), [5], [5])


def test_a_reward_that_rounds_to_0_still_counts():
    assert not passes([[(Fraction(1, 10**400), {})]], 1, [0], [0])
