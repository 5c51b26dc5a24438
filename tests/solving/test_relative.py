"""A relative tolerance, against trying every policy in fractions."""

import random
from fractions import Fraction

import numpy as np
import pytest

import mdpdsl
from tests.solving import brute_force as brute

RARE = """discount 1
const n = 40
state k in 0..n
start 0
terminal n value 1
action careful:
    fails ~ bernoulli(0.9)
    stop when fails
    k' = k + 1
action rash:
    move ~ {-1: 0.3, 0: 0.6, 1: 0.01, 2: rest}
    stop when move == 2
    k' = max(k + move, 0)
"""


def graded_table(seed, sign):
    """Rewards of one sign that differ by many orders of magnitude, some of them 0. Every choice may end."""
    rng = random.Random(seed)
    return [
        [
            (
                sign * rng.choice([0, 0, 1]) * abs(r) / Fraction(10) ** rng.randrange(40),
                {t: p / 2 for t, p in row.items()},
            )
            for r, row in state
        ]
        for state in brute.random_table(seed)
    ]


def assert_within(solution, truth, stage=None):
    assert solution.ok
    valuation = solution.at(stage)
    bounds = valuation.bounds(np.arange(len(truth)), solution.error_bound)
    for value, bound, true in zip(valuation.value.floats, bounds, truth, strict=True):
        assert abs(Fraction(value) - true) <= Fraction(bound) <= abs(true) / 10**6 + Fraction(1, 10**280)


@pytest.mark.parametrize("seed", range(40))
def test_each_value_and_what_the_policy_earns_are_close_to_the_truth(seed):
    table, discount = graded_table(seed, (-1) ** seed), [1, Fraction(9, 10)][seed // 2 % 2]
    earnings = {policy: brute.discounted(table, policy, discount) for policy in brute.policies(table)}
    truth = list(map(max, zip(*earnings.values(), strict=True)))
    model = brute.to_model(table, discount)
    for backend in "fast", "vi", "gs":
        solution = mdpdsl.solve(model, backend, relative=True)
        assert_within(solution, truth)
        earned = earnings[tuple(solution.at().rule.choice - model.process.choice_start[:-1])]
        assert all(abs(own - true) <= abs(true) / 10**6 for own, true in zip(earned, truth, strict=True))


@pytest.mark.parametrize("seed", range(10))
def test_every_stage_of_a_horizon(seed):
    table, horizon = graded_table(seed, (-1) ** seed), 200
    solution, truth = mdpdsl.solve(brute.to_model(table, horizon=horizon), "fast", relative=True), [0] * len(table)
    for stage in reversed(range(horizon)):
        truth = [max(r + sum(p * truth[t] for t, p in row.items()) for r, row in state) for state in table]
        if stage % 50 == 0:
            assert_within(solution, truth, stage)


@pytest.mark.parametrize("backend", ["fast", "vi", "pi"])
def test_a_tiny_value_is_printed_with_its_digits(backend):
    model = mdpdsl.loads(RARE)
    solution = mdpdsl.evaluate(model, "careful", backend, relative=True)
    assert solution.value() == pytest.approx(1e-40, rel=1e-6, abs=0)
    assert "At the start, V is 1.00000e-40" in solution.format()


def test_a_tiny_long_run_average():
    spec = "average\nstates up, down\ntransitions:\n up, run -> {down: 1e-12, up: rest}\n down, mend -> up reward 1"
    solution = mdpdsl.solve(mdpdsl.loads(spec.replace("1e-12", "sqrt(2) / 10**6")), relative=True, tolerance=1e-4)
    assert solution.value("up") == pytest.approx(1 / (1 + 10**6 / 2**0.5), rel=1e-4, abs=0)
    assert mdpdsl.solve(mdpdsl.loads(spec), relative=True).value("up") == Fraction(1, 10**12 + 1)


def test_a_value_that_cancels_to_0_is_not_claimed_from_floats():
    model = mdpdsl.loads(
        "discount 1\nstates 0..2\nterminal 2\naction on:\n    reward 0.3 - 0.6 * state\n    state' += 1"
    )
    with pytest.warns(mdpdsl.ToleranceWarning, match="relative tolerance"):
        mdpdsl.solve(model, "fast", relative=True)
    assert mdpdsl.solve(model, relative=True).value(0) == 0


def test_check_compares_values_at_their_own_size():
    assert mdpdsl.check(mdpdsl.loads(RARE), relative=True)


@pytest.mark.parametrize("backend", ["vi", "pi"])
def test_a_later_stage_that_cancels_falls_short(backend):
    model = mdpdsl.loads("horizon 3\nstates s\naction a:\n    reward [1, 0.3 + 1e-18, -0.3][stage]")
    with pytest.warns(mdpdsl.ToleranceWarning):
        mdpdsl.solve(model, backend, relative=True)


def test_a_tiny_gain_is_no_tie():
    rows = "big, a -> big reward 1\n small, a -> small reward 1e-20\n small, b -> small reward 5e-20"
    model = mdpdsl.loads(f"discount 0.9\nstates big, small\ntransitions:\n {rows}")
    assert mdpdsl.solve(model, "fast", relative=True).action("small") == "b"


def test_a_lake_so_full_of_holes_that_its_values_span_eleven_digits():
    gymnasium = pytest.importorskip("gymnasium")
    from gymnasium.envs.toy_text.frozen_lake import generate_random_map

    model = mdpdsl.from_gymnasium(gymnasium.make("FrozenLake-v1", desc=generate_random_map(30, 0.7, 13)), discount=1)
    truth = [Fraction(str(value)) for value in mdpdsl.solve(model, "exact").at().value.exact]
    assert_within(mdpdsl.solve(model, "fast", relative=True), truth)
