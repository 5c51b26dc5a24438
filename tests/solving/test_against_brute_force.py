"""Every backend's interval holds the brute-force answer, and its policy attains it, under every criterion."""

import math
import os
from dataclasses import replace
from fractions import Fraction

import pytest

from mdpdsl.core.diagnostics import SpecError, UnsuitableBackend
from mdpdsl.solving.optimum import optimise
from mdpdsl.solving.settings import Settings
from tests.solving import brute_force as brute

SEEDS = range(int(os.environ.get("MDPDSL_SEEDS", "60")))
BACKENDS = ["auto", "exact", "fast", "vi", "gs", "pi", "mpi", "prioritized", "lp"]


def solutions(model, backends=BACKENDS):
    yield optimise(model, Settings("exact", independent=True))
    for backend in backends:
        patient = backend in ("auto", "exact")
        try:
            solution = optimise(model, Settings(backend, budget=None if patient else 0.05))
        except UnsuitableBackend:
            assert backend == "rtdp"
            continue
        assert solution.is_exact or not patient
        assert solution.ok == (solution.error_bound <= 1e-6)
        yield solution


def numbers(valuation, column):
    plain = column.exact if valuation.is_exact else column.floats.tolist()
    return [x if x in (math.inf, -math.inf) else Fraction(x if isinstance(x, float) else str(x)) for x in plain]


def played(valuation):
    return tuple(valuation.model.action[valuation.choice])


def assert_within(found, truth, bound, valuation):
    for state, (x, y) in enumerate(zip(found, truth, strict=True)):
        if (valuation.known is None or valuation.known[state]) and bound < math.inf:
            assert x == y or abs(x - y) <= bound


def assert_sound(solution, truth, best, earned, stage=0):
    valuation = solution.at(stage)
    values = numbers(valuation, valuation.value)
    assert_within(values, truth, solution.error_bound, valuation)
    assert_within(earned, truth, 2 * solution.error_bound, valuation)
    for state, actions in enumerate(best):
        if valuation.known is None or valuation.known[state]:
            listed = set(map(int, solution.optimal_actions(state, stage)))
            assert listed == actions if solution.is_exact else listed >= actions


@pytest.mark.parametrize("seed", SEEDS)
def test_discounted(seed):
    table = brute.random_table(seed)
    discount = [0, Fraction(1, 2), Fraction(9, 10), Fraction(99, 100), 1 - Fraction(1, 10**9)][seed % 5]
    earnings = {policy: brute.discounted(table, policy, discount) for policy in brute.policies(table)}
    truth = list(map(max, zip(*earnings.values(), strict=True)))
    best = brute.best_actions(brute.q_values(table, truth, discount))
    for solution in solutions(brute.to_model(table, discount), [*BACKENDS, "rtdp"]):
        assert_sound(solution, truth, best, earnings[played(solution.at())])
        assert not solution.is_exact or played(solution.at()) == tuple(map(min, best))


@pytest.mark.parametrize("seed", range(3 * len(SEEDS)))
def test_total(seed):
    table = brute.random_table(seed)
    truth, model = brute.best_total(table), brute.to_model(table)
    if truth is None:
        for backend in "exact", "vi":
            with pytest.raises(SpecError, match="no total"):
                optimise(model, Settings(backend, budget=0.05))
        return
    best = brute.best_actions(brute.q_values(table, truth))
    first = tuple(map(min, best))
    for solution in solutions(model, [*BACKENDS, "rtdp"]):
        earned = [-math.inf if x is None else x for x in brute.total(table, played(solution.at()))[0]]
        assert_sound(solution, truth, best, earned)
        if solution.is_exact and brute.total(table, first)[0] == truth:
            assert played(solution.at()) == first


@pytest.mark.parametrize("seed", SEEDS)
def test_average(seed):
    table = brute.random_table(seed)
    series = {policy: brute.gain_and_bias(table, policy) for policy in brute.policies(table)}
    gain, bias = zip(*map(max, zip(*series.values(), strict=True)), strict=True)
    onward = brute.q_values([[(0, row) for _, row in state] for state in table], gain)
    best = brute.best_actions(
        [list(zip(*pair, strict=True)) for pair in zip(onward, brute.q_values(table, bias), strict=True)]
    )
    for solution in solutions(brute.to_model(table, average=True)):
        valuation = solution.at()
        own_gain, own_bias = zip(*series[played(valuation)], strict=True)
        assert_sound(solution, gain, best, own_gain)
        assert_within(numbers(valuation, valuation.bias), own_bias, valuation.bias_bound, valuation)
        assert not solution.is_exact or own_bias == bias


@pytest.mark.parametrize("seed", SEEDS)
def test_horizon(seed):
    table, horizon, discount = brute.random_table(seed), seed % 4, [1, 1, Fraction(9, 10)][seed % 3]
    for solution in solutions(brute.to_model(table, discount, horizon)):
        truth = earned = [0] * len(table)
        for stage in reversed(range(horizon)):
            q = brute.q_values(table, truth, discount)
            truth, own = list(map(max, q)), brute.q_values(table, earned, discount)
            earned = [own[state][action] for state, action in enumerate(played(solution.at(stage)))]
            assert_sound(solution, truth, brute.best_actions(q), earned, stage)
        assert not solution.at(horizon).value.floats.any()


@pytest.mark.parametrize("seed", range(2 * len(SEEDS)))
def test_proper(seed):
    table = brute.random_table(seed)
    model = brute.to_model(table)
    truth = brute.best_proper(table)
    for solution in solutions(replace(model, criterion=replace(model.criterion, proper=True)), ["auto", "vi", "pi"]):
        valuation = solution.at()
        assert_within(numbers(valuation, valuation.value), truth, solution.error_bound, valuation)
        earned = brute.proper_total(table, played(valuation))
        attained = [math.inf if best == math.inf else own for own, best in zip(earned, truth, strict=True)]
        assert_within(attained, truth, 2 * solution.error_bound, valuation)
