"""The certifier is given wrong values on purpose, and must never claim less than their true error."""

import math
import random
from dataclasses import replace
from fractions import Fraction
from itertools import islice

import numpy as np
import pytest

import mdpdsl
from mdpdsl.backends.precision.refinement import refinements
from mdpdsl.core.columns import Floating, exact_column
from mdpdsl.core.numbers import binary_value, rational
from mdpdsl.numerics.problem import Problem, Step
from mdpdsl.numerics.rounding import rounding_error
from mdpdsl.proof.certificate import certify_exactly, certify_gains
from mdpdsl.proof.stages import certify_stage, stage_error
from mdpdsl.proof.weights import certify
from tests.solving import brute_force as brute


def problem_of(table, discount):
    return Problem(brute.to_model(table).process, rational(discount))


def tightest(problem, values):
    with np.errstate(all="ignore"):
        return certify(problem, Step(np.array(values, float)), lambda proof: False)


def ending_table(seed):
    """Every choice may end, so there is one fixed point at discount 1 too."""
    keep = Fraction(random.Random(seed).choice([5, 9, 10 - Fraction(1, 100)])) / 10
    return [[(r, {t: p * keep for t, p in row.items()}) for r, row in state] for state in brute.random_table(seed)]


@pytest.mark.parametrize("seed", range(150))
def test_both_sides_hold_for_any_values(seed):
    rng, table = random.Random(seed), ending_table(seed)
    discount = rng.choice([1, 1, Fraction(9, 10), 1 - Fraction(1, 10**7)])
    earnings = {policy: brute.discounted(table, policy, discount) for policy in brute.policies(table)}
    truth = list(map(max, zip(*earnings.values(), strict=True)))
    size = rng.choice([0, 1e-12, 1e-6, 1e-2, 10])
    values = [float(v) * (1 + size * rng.uniform(-1, 1)) + size * rng.uniform(-1, 1) for v in truth]
    problem = problem_of(table, discount)
    proof = tightest(problem, values)
    assert proof.bound < math.inf
    earned = earnings[tuple(proof.policy - problem.process.choice_start[:-1])]
    for v, best, own in zip(map(Fraction, values), truth, earned, strict=True):
        assert v - Fraction(proof.below) <= own <= best <= v + Fraction(proof.above)


def test_rounding_is_counted_when_the_residual_computes_to_zero():
    third = [[(Fraction(1, 30), {0: 1})]]
    proof = tightest(problem_of(third, Fraction(9, 10)), [1 / 3])
    assert 0 < abs(Fraction(1 / 3) - Fraction(1, 3)) <= proof.bound < 1e-13


def test_the_longest_tied_policy_sets_the_weights():
    # Leaving at once has no residual. Waiting gains 1e-9 a step, for 1e6 steps.
    stay = 1 - Fraction(1, 10**6)
    table = [[(1, {}), (1 - stay + Fraction(1, 10**9), {0: stay})]]
    assert tightest(problem_of(table, 1), [1.0]).above >= 1e-3


def test_irrational_entries_add_their_own_error():
    model = mdpdsl.loads("discount 1/2\nstates s\naction a:\n    reward (sqrt(2) + 1e12) - 1e12")
    solution = mdpdsl.solve(model, "pi", tolerance=1)
    assert abs(solution.value("s") - 2 * math.sqrt(2)) <= solution.error_bound


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_values_that_are_not_numbers_prove_nothing(bad):
    assert tightest(problem_of([[(1, {0: 1})]], Fraction(1, 2)), [bad]).bound == math.inf


def test_exact_values_must_be_the_fixed_point():
    problem = problem_of([[(1, {0: 1}), (2, {0: 1})]], Fraction(1, 2))
    assert certify_exactly(problem, exact_column([rational(4)])).policy.tolist() == [1]
    for wrong in 2, 4 + Fraction(1, 10**40):
        assert certify_exactly(problem, exact_column([rational(wrong)])) is None


def test_a_stage_inherits_the_error_of_the_next():
    proof = certify_stage(problem_of([[(1, {0: 1})]], Fraction(1, 2)), np.array([2.25]), np.array([2.0]), 1.0)
    assert proof.below == pytest.approx(0.25 + 0.5)
    assert proof.above == pytest.approx(0.5)


def test_any_bias_brackets_the_gain():
    process = brute.to_model([[(1, {1: 1})], [(4, {0: 1})]]).process
    for bias in [0, 0], [0, 1.5], [100, -3]:
        low, high, _ = certify_gains(process, np.array(bias, float))
        assert low.min() < 2.5 < high.max()


def blurred(table, discount, **spreads):
    """The problem with a radius on each reward or probability."""
    problem = problem_of(table, discount)
    columns = {name: getattr(problem.process, name) for name in spreads}
    columns = {name: Floating(each.floats, np.full(len(each), spreads[name])) for name, each in columns.items()}
    return replace(problem, process=replace(problem.process, **columns))


@pytest.mark.parametrize("discount", [1, Fraction(1, 2)])
@pytest.mark.parametrize("column", ["reward", "probability"])
def test_the_bound_covers_every_model_within_the_radius(column, discount):
    def value(reward, stay):
        return reward / (1 - discount * stay)

    half, radius = Fraction(1, 2), Fraction(1, 1024)
    problem = blurred([[(1, {0: half})]], discount, **{column: float(radius)})
    other = value(1 + radius, half) if column == "reward" else value(1, half + radius)
    assert other - value(1, half) <= tightest(problem, [value(1, half)]).above < 0.01
    assert radius <= stage_error(problem, np.array([1 + discount / 2], float), np.ones(1), 0.0) < 0.01


def test_the_noise_covers_a_long_row_summed_in_the_worst_order():
    k, tiny = 1000, Fraction(1, 2**55)  # added to the first term, each of the others is rounded away
    row = {0: 1 - k * tiny - Fraction(1, 4)} | dict.fromkeys(range(1, k + 1), tiny)
    process = brute.to_model([[(0, row)]] + [[(0, {})]] * k).process
    lost = sum(row.values()) - Fraction(np.cumsum(process.probability.floats)[-1])
    assert 100 * 2.0**-53 < lost <= rounding_error(process, np.ones(k + 1))


def test_a_reward_that_overflows_is_not_taken_for_minus_infinity():
    # The second action costs 1.9e308 and leads to 1.7e308, which beats the first.
    table = [[(-(10**308), {}), (-19 * 10**307, {1: 1})], [(17 * 10**307, {})]]
    assert tightest(problem_of(table, 1), [-1e308, 1.7e308]).above >= 8e307


def test_a_row_that_the_weights_do_not_drain_must_not_raise_the_values():
    # A cycle that gains has no bound, however little it gains.
    assert tightest(problem_of([[(0, {}), (Fraction(1, 10**6), {0: 1})]], 1), [0]).above == math.inf


def test_an_exit_below_rounding_is_not_proven_to_drain():
    stay = 1 - Fraction(14, 10) / 2**53  # its float is 1 - 2**-53, which would make the time to the end look known
    assert tightest(problem_of([[(Fraction(1, 2**53), {0: stay})]], 1), [0.0]).bound == math.inf


def test_a_backed_up_stage_inherits_the_error_of_the_next():
    problem = problem_of([[(1, {0: 1})]], Fraction(1, 2))
    assert 0.5 < stage_error(problem, np.array([2.0]), np.array([2.0]), 1.0) < 0.5 + 1e-12


def test_refinement_keeps_a_choice_that_only_looks_worse():
    table = [[(0, {1: 1}), (0, {2: 1})], [(1, {})], [(1 + Fraction(1, 10**20), {})]]
    with np.errstate(all="ignore"):
        found = list(islice(refinements(problem_of(table, 1), np.array([1, 1 + 1e-9, 1 - 1e-9]), None), 3))
    assert found[-1].bound < 1e-25
    assert abs(found[-1].value.exact[0] - rational(table[2][0][0])) <= binary_value(found[-1].bound)
