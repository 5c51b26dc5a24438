import itertools
import math
import os
from fractions import Fraction

import pytest

import mdpdsl
from tests.solving import wider_models as wider
from tests.solving.brute_force import policies

SEEDS = range(int(os.environ.get("SEEDS", 25)))
TIMES = (None, 0, 1, 2, 3)
RACE_TIMES = (0, Fraction(1, 3), 1, Fraction(5, 2), 4)


def has_instant_cycle(steps):
    states = set(range(len(steps)))
    for _ in steps:
        stay = [[x.time == 0 and sum(x.row.values()) == 1 and x.row.keys() <= states for x in own] for own in steps]
        states = {s for s in states if any(stay[s])}
    return bool(states)


def loaded(steps, head, races=False):
    """None if it is rightly refused."""
    if not has_instant_cycle(steps) or "horizon" in head:
        return mdpdsl.loads(wider.spec(steps, head, races))
    with pytest.raises(mdpdsl.SpecError, match="takes no time"):
        mdpdsl.loads(wider.spec(steps, head, races))
    return None


def agrees(model, seed, expected):
    exact = mdpdsl.solve(model)
    assert [exact.value(s) for s in model.states] == expected
    rough = mdpdsl.solve(model, ("vi", "pi", "fast", "lp", "gs")[seed % 5])
    assert max(abs(rough.value(s) - expected[s]) for s in model.states) <= rough.error_bound <= 1e-6
    return exact, rough


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("head", "times", "factor"),
    [
        ("discount 4/5", TIMES, lambda time: Fraction(4, 5) ** time),
        ("discount 0", TIMES, lambda time: Fraction(0) ** time),
        ("interest 1/4", RACE_TIMES, lambda time: 1 / (1 + Fraction(time) / 4)),
    ],
)
def test_discounted_against_every_policy(seed, head, times, factor):
    steps = wider.random_steps(seed, times, ending=0.1 * (seed % 2))
    if model := loaded(steps, head, races=times is RACE_TIMES):
        every = [wider.values(steps, policy, "value", factor) for policy in policies(steps)]
        exact, _ = agrees(model, seed, list(map(max, zip(*every, strict=True))))
        played = [int(exact.action(s)[1:]) for s in model.states]
        assert [exact.of("fuel").value(s) for s in model.states] == wider.values(steps, played, "fuel", factor)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_horizon_counts_decisions(seed):
    steps = wider.random_steps(seed, TIMES, most=2)
    plans = itertools.product(policies(steps), repeat=2)
    every = [wider.over_stages(steps, rules, "value", lambda time: Fraction(1, 2) ** time) for rules in plans]
    agrees(loaded(steps, "horizon 2\ndiscount 1/2"), seed, list(map(max, zip(*every, strict=True))))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("times", [TIMES, RACE_TIMES[1:]])
def test_gain_per_unit_of_time_against_every_policy(seed, times):
    steps = wider.random_steps(seed, times, ending=0.1 * (seed % 3 == 0))
    if model := loaded(steps, "average", races=times is not TIMES):
        every = {policy: wider.gain_and_bias(steps, policy) for policy in policies(steps)}
        best = list(map(max, zip(*every.values(), strict=True)))
        exact, rough = agrees(model, seed, [gain for gain, _ in best])
        found = [(exact.gain(s), exact.bias(s)) for s in model.states]
        assert found == every[tuple(int(exact.action(s)[1:]) for s in model.states)]
        assert found == best or any(step.time == 0 for own in steps for step in own)
        assert all(exact.action(s) in exact.optimal_actions(s) for s in model.states)
        own = every[tuple(int(rough.action(s)[1:]) for s in model.states)]
        assert max(abs(rough.bias(s) - own[s][1]) for s in model.states) <= rough.at().bias_bound < 1e-3


def test_a_policy_that_mixes_long_and_short_actions():
    """Renewal reward: the mean reward over the mean time, and not the mean of the two rates."""
    model = mdpdsl.loads("average\nstates s\naction a:\n  reward 1\naction b:\n  duration 9\n  reward 2\n")
    assert mdpdsl.evaluate(model, "uniform").gain("s") == Fraction(3, 10)


BODY = "states s\nstart s\ncost 1\naction a:\n  reward 2 per time\n  reward 3\n  {}\n  reward 5\n"


@pytest.mark.parametrize(
    ("wait", "before_the_end", "at_the_end"),
    [
        ("duration 2", math.exp(-1), math.exp(-1)),
        ("x ~ race({1: 1, 2: 2})", 6 / 7, 6 / 7),
        ("for i in 0..1:\n    x ~ race({1: 3})\n    duration 1", math.exp(-1) * 36 / 49, math.exp(-1) * 36 / 49),
        ("pass", 1, math.exp(-1 / 2)),
    ],
)
def test_what_is_paid_when(wait, before_the_end, at_the_end):
    model = mdpdsl.loads("interest 1/2\n" + BODY.format(wait))
    step = 2 * (1 - at_the_end) / 0.5 + 3 + (5 - 1) * before_the_end
    assert float(mdpdsl.solve(model, tolerance=1e-10).value()) == pytest.approx(step / (1 - at_the_end), abs=1e-9)
    run = mdpdsl.simulate(model, episodes=2000)
    assert abs(run.mean - run.value) <= 4 * run.standard_error + run.cut_off_bound + 1e-6
    assert (run.standard_error > 0) == ("race" in wait)


def test_simulated_races_take_exponential_times():
    """The cost of one wait at the rate 4 has a mean and a standard deviation of 1/4."""
    run = mdpdsl.simulate(
        mdpdsl.loads("discount 1\nstates s\nstart s\naction a:\n  x ~ race({1: 4})\n  reward 1 per time\n  stop")
    )
    assert (run.returns.mean(), run.returns.std()) == pytest.approx((1 / 4, 1 / 4), rel=0.05)
    assert run.cut_off == 0
