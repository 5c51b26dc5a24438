"""Traps with answers by hand, most of them in models too large to be solved in fractions as a matter of course."""

import math
from dataclasses import replace
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest

import mdpdsl
from mdpdsl.backends.job import Job
from mdpdsl.core.numbers import ONE
from mdpdsl.numerics.problem import GaveUp, Problem, Step
from mdpdsl.reductions.total import cycles
from mdpdsl.solving.forecast import Forecast
from mdpdsl.solving.optimum import optimise
from mdpdsl.solving.settings import Settings


def solved(spec, backend="auto", **settings):
    return optimise(mdpdsl.loads(spec), Settings(backend, **settings))


def assert_near(solution, state, truth):
    assert solution.ok
    assert abs(Fraction(solution.value(state)) - truth) <= solution.error_bound <= 1e-6


def grid(reward, more=""):
    return f"""discount 1
state x in 0..59
state y in 0..59
terminal (0, 0) value 1000
action move(dx in -1..1, dy in -1..1) when abs(dx) + abs(dy) == 1:
    k ~ {{0: 0.8, 1: 0.1, 2: 0.1}}
    x' = clamp(x + (dx if k == 0 else dy if k == 1 else -dy), 0, 59)
    y' = clamp(y + (dy if k == 0 else dx if k == 1 else -dx), 0, 59)
    reward {reward}
{more}"""


@pytest.fixture
def exact_sizes(monkeypatch):
    """How many states each exact analysis of cycles takes in."""
    sizes, best_bias = [], cycles.best_bias
    monkeypatch.setattr(
        cycles, "best_bias", lambda process, *rest: sizes.append(process.n_states) or best_bias(process, *rest)
    )
    return sizes


@pytest.mark.parametrize(("tilt", "truth"), [("0", 1000 - 3 * 59), ("-1e-20", 1000 - 3 * 59), ("1e-20", math.inf)])
def test_every_cycle_of_a_large_grid_nearly_cancels(tilt, truth, exact_sizes):
    solution = solved(grid(f"(x' - x) + 2 * (y' - y) + {tilt}"))
    assert solution.value((59, 59)) == pytest.approx(truth, abs=1e-6)
    assert solution.ok
    assert not exact_sizes


@pytest.mark.parametrize("tilt", ["0", "-1e-20", "1e-20"])
def test_one_cycle_in_a_large_grid_nearly_cancels(tilt, exact_sizes):
    hop = f"action hop when x == 30 and y in {{30, 31}}:\n    y' = 61 - y\n    reward 1/7 if y == 30 else {tilt} - 1/7"
    solution = solved(grid("-1", hop))
    assert solution.ok
    assert (solution.value((59, 59)) == math.inf) == (tilt == "1e-20")
    assert max(exact_sizes, default=0) <= 2


def test_a_gaining_cycle_may_hide_behind_a_rare_loss():
    # A lap by `risk` gains 1e-29, and once in 1e30 laps loses 1. Floats see only a level cycle and a losing step.
    spec = """discount 1
states a, b, c, end
transitions:
    a, on -> b reward 1
    b, level -> a reward -1
    b, risk -> {a: rest, c: 1e-30} reward 1e-29 - 1
    c, back -> a reward -1
    a, leave -> end reward 5
terminal end
"""
    for backend in "exact", "pi":
        assert solved(spec, backend).values[0] == math.inf
        assert solved(spec.replace("1e-29", "1e-31"), backend).values[0] == pytest.approx(5)


def test_steps_that_cost_less_than_rounding():
    solution = solved(grid("-1e-20"))
    assert solution.backend == "fast"
    assert_near(solution, (1, 0), 1000)


def test_many_level_cycles_with_different_denominators():
    n = 5000
    solution = solved(f"""discount 1
state i in 1..{n}
state side in bool
terminal when i == {n} value 5
action turn:
    side' = not side
    reward 1 / i if side else -1 / i
action on when not side:
    i' = i + 1
""")
    assert_near(solution, (7, True), 5 + Fraction(1, 7))


@pytest.mark.parametrize("rate", [25, 40, 300])
def test_an_exit_too_rare_for_floats_to_subtract_is_taken_in_the_end(rate):
    spec = "discount 1\nstates wait, won\nterminal won value 1\naction go:\n"
    spec += f"    state' ~ {{won: exp(-{rate}), wait: rest}}\n"
    assert_near(solved(spec), "wait", 1)
    assert_near(solved(f"{spec}    cost exp(-{rate}) / 4"), "wait", Fraction(3, 4))


LOOP = "discount 1\nstates s\naction loop:\n    reward {}\naction leave:\n    stop\npolicy both = uniform"


@pytest.mark.parametrize("reward", ["exp(-1000)", "-exp(-1000)"])
def test_the_sign_of_an_irrational_loop_is_never_guessed(reward):
    with pytest.raises(mdpdsl.SpecError, match="too close to 0"):
        solved(LOOP.format(reward))
    assert mdpdsl.evaluate(mdpdsl.loads(LOOP.format(reward)), "both").value("s") == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("reward", ["sqrt(2) * sqrt(2) - 2", "2 - sqrt(2) * sqrt(2)"])
def test_an_irrational_loop_that_is_proven_to_pay_nothing_is_worth_0(reward):
    assert solved(LOOP.format(reward)).value("s") == 0


def test_an_approximate_model_may_still_idle_under_a_mixed_policy():
    spec = "discount 1\nstates s, t\naction a:\n    reward sqrt(2) when state == s\n    state' = t\naction b:\n    pass"
    assert mdpdsl.evaluate(mdpdsl.loads(spec), "uniform").value("s") == pytest.approx(math.sqrt(2), abs=1e-6)


@pytest.mark.parametrize("stay", [0, Fraction(1, 2)])
def test_a_ring_in_which_howard_corrects_one_state_a_round(stay):
    pytest.importorskip("numba")
    n, discount = 12_000, 1 - Fraction(1, 10**6)
    solution = solved(f"""discount 0.999999
states 0..{n}
action rest:
    reward 2e-6 if state == {n} else 1e-6
action on:
    state' ~ {{state: {stay}, (state + 1) % {n + 1}: 1 - {stay}}}
""")
    step = float(discount * (1 - stay) / (1 - discount * stay))
    assert solution.value(0) == pytest.approx(2 * step**n, abs=1e-6)
    assert solution.steps < 200


def test_the_gain_of_a_chain_whose_bias_drowns_floats():
    n = 60_000  # a fair walk spends the same time everywhere
    solution = solved(f"""average
states 0..{n - 1}
action go:
    state' ~ uniform([max(state - 1, 0), min(state + 1, {n - 1})])
    reward 1 when state < {n // 3}
""")
    assert solution.backend == "fast"
    assert_near(solution, 0, Fraction(1, 3))


@pytest.mark.parametrize("backend", ["fast", "vi", "lp"])
def test_floats_mind_what_is_earned_on_the_way_to_the_gain(backend):
    spec = """average
states fork, left, right
transitions:
    fork, poor -> left
    fork, rich -> right reward 5
    left, stay -> left reward 1
    right, stay -> right reward 1
"""
    assert solved(spec, backend).action("fork") == "rich"


@pytest.mark.parametrize("rent", [0, 1])
def test_ending_rules_out_no_best_action_under_average(rent):
    # From `a` the bias is 1/2. So `quit` is worse than `go`: by its bias with no rent, and by its gain with one.
    spec = f"""average
states fork, a, b
action quit when state == fork:
    reward {0.3 + 100 * rent}
    stop
action go when state == fork:
    state' = a
action also when state == fork:
    state' = a
action on when state != fork:
    state' = b if state == a else a
    reward {rent} + (1 if state == a else -1)
"""
    assert solved(spec, "exact").optimal_actions("fork") == ["go", "also"]
    assert {"go", "also"} <= set(solved(spec, "pi").optimal_actions("fork"))


def test_a_horizon_over_which_rounding_adds_up():
    horizon = 4000
    spec = f"""horizon {horizon}
discount 0.9999
states 0..6
action spin:
    state' ~ uniform(0..6)
    reward 1e5 * state / 3
action twin:
    state' ~ uniform(0..6)
    reward 1e5 * state / 3 + 1e-7
action ruin:
    cost 1e25
"""
    solution, discount = solved(spec), Fraction(9999, 10000)
    each = 10**5 + Fraction(1, 10**7)
    assert not solved(spec, "vi").ok
    assert_near(solution, 3, each * (1 - discount**horizon) / (1 - discount))
    assert solution.action(3) == "twin"


def test_a_named_backend_keeps_its_budget_over_a_horizon():
    solution = solved("horizon 1000000\nstates s\naction a(k in 1..20000):\n    reward k", "vi", budget=0.5)
    assert "at this pace" in solution.shortfall
    assert solution.error_bound == math.inf


def test_a_hopeless_pace_is_noticed_long_before_a_sweep_for_each_state():
    n = 20_000
    spec = f"""discount 1 - 1e-9
states 0..{n - 1}
action shift:
    state' ~ uniform([2 * state % {n}, (2 * state + 1) % {n}])
    reward 1e-9
"""
    solution = solved(spec, "vi", budget=6)
    assert "at this pace" in solution.shortfall or "stalled" in solution.shortfall
    assert solution.steps < n
    assert np.abs(solution.values - 1).max() <= solution.error_bound


def test_an_approximate_model_at_a_discount_near_one():
    spec = "discount 0.99999\nstates 0..30\naction a:\n    state' ~ poisson(2, max=30)\n    reward sqrt(4) * 50 + state"
    assert not solved(spec, "fast").ok
    assert_near(solved(spec), 0, 100 + 102 * 99999)  # the cut tail lowers the mean by less than 1e-24


def test_float_arrays_at_a_discount_near_one_are_right_as_given_and_as_rescaled():
    row = np.random.default_rng(0).dirichlet(np.ones(50))
    model = mdpdsl.from_sparse(np.tile(row, (50, 1)), np.full(50, 10.0), np.arange(51), discount="0.9999")
    solution = mdpdsl.solve(model)
    assert not optimise(model, Settings("fast")).ok
    for total in 1, sum(map(Fraction, row)):
        assert_near(solution, 0, 10 / (1 - Fraction(9999, 10000) * total))


@pytest.mark.parametrize("backend", ["exact", "vi", "pi"])
def test_leaving_a_level_cycle_must_be_worth_nothing_or_more(backend):
    spec = """discount 1
states a, b, out
terminal out
transitions:
    a, on -> b reward 1
    b, on -> a reward -1
    a, leave -> out reward 1 {}
"""
    for margin in "+ 1e-30", "+ 0":
        assert solved(spec.format(margin), backend).ok
    for margin in "- 1e-30", "- 1/2":
        with pytest.raises(mdpdsl.SpecError, match="rewards cancel"):
            solved(spec.format(margin), backend)


def test_leaving_a_level_cycle_is_not_judged_by_rounded_values():
    spec = """discount 1
states a, b, toll, out
terminal out
transitions:
    a, on -> b reward 1
    b, on -> a reward -1
    b, leave -> toll reward 1e6
    toll, pay -> out reward -1e6 - 1e-30
"""
    with pytest.raises(mdpdsl.SpecError, match="rewards cancel"):
        solved(spec, "pi")


def test_an_action_that_risks_both_infinities_is_refused():
    spec = """discount 1
states fork, heaven, hell
transitions:
    fork, toss -> {heaven: 1/2, hell: 1/2}
    heaven, stay -> heaven reward 1
    hell, stay -> hell reward -1
"""
    with pytest.raises(mdpdsl.SpecError, match="action toss can lead both"):
        solved(spec)


def test_a_gaining_cycle_may_hide_from_the_bias(monkeypatch):
    # By a wrong bias, the step that costs looks far from best, but it is part of a cycle that gains 1e-30.
    spec = """discount 1
states a, b, c, out
terminal out
transitions:
    a, on -> b reward 1
    b, on -> a reward -1
    a, round -> c reward -5
    c, back -> a reward 5 + 1e-30
    a, leave -> out reward 9
"""
    near_zero = cycles._near_zero
    misleading = np.array([0.0, -1.0, 0.0, 0.0])
    monkeypatch.setattr(cycles, "_near_zero", lambda c, gains, h: near_zero(c, replace(gains, bias=misleading), h))
    assert solved(spec).values[0] == math.inf


def test_a_small_part_that_defeats_floats_in_a_model_too_large_for_fractions():
    # Leaving the first 80 states takes 80 heads in a row. From there a fair walk ends at its far side with chance 1/4.
    n = 8080
    solution = solved(f"""discount 1
states 0..{n + 1}
terminal {n} value 1
terminal 80
action go:
    if state < 80:
        state' ~ {{state + 1 if state < 79 else 2080: 1/2, 0: 1/2}}
    elif state > {n}:
        state' = 0
        reward 2
    else:
        state' ~ uniform([state - 1, state + 1])
action quit when state > {n}:
    reward 2.2
    stop
""")
    assert solution.backend == "fast"
    assert_near(solution, n + 1, Fraction(9, 4))
    assert solution.action(n + 1) == "go"


def test_a_corridor_too_long_for_the_budget_is_noticed():
    process = mdpdsl.loads("discount 1\nstates 0..9999\nterminal 9999\naction on:\n    state' = state + 1").process
    job, step = Job(budget=100), Step(np.zeros(process.n_states), residual=1.0)
    forecast = Forecast(Problem(process, ONE), job)

    def check_at(seconds):
        with mock.patch.object(Job, "spent", seconds):
            forecast.check(20 * seconds, step, goal=1e-9)

    check_at(4)
    check_at(8)
    with pytest.raises(GaveUp, match="about 500 s"):
        check_at(16)
