"""The methods that only large models reach."""

import numpy as np
import pytest
from sympy import Rational

import mdpdsl
from benchmarks import arrays, unseen
from tests.numerics.models import earnings, load, optimum

MODELS = {
    "grid": lambda: arrays.grid(40),
    "grid at discount 1": lambda: arrays.grid(40, 1),
    "shuffled tandem": lambda: unseen.shuffled(arrays.tandem(30, 0.99)),
    "inventory": lambda: arrays.inventory(600),
    "garnet": lambda: arrays.garnet(700),
    "gambler": lambda: arrays.gambler(520),
    "cave": lambda: unseen.cave(10, goals=2),
    "growth": lambda: unseen.growth(90),
}


@pytest.fixture(autouse=True)
def with_kernels():
    pytest.importorskip("numba")  # once it is loaded, models of this size are compiled


@pytest.mark.parametrize("backend", ["fast", "pi", "mpi", "gs", "lp"])
@pytest.mark.parametrize("name", MODELS)
def test_the_bound_holds_and_the_policy_attains_the_value(name, backend):
    model = MODELS[name]()
    solution = mdpdsl.solve(load(model), backend)
    policy = solution.at().choice
    truth = optimum(model, policy)
    assert np.abs(solution.values - truth).max() <= solution.error_bound + 1e-9 <= 1e-6
    assert np.abs(earnings(model, policy) - truth).max() <= 1e-6


def test_exact_settles_ties_that_floats_cannot_see():
    n = 20
    solution = mdpdsl.solve(load(arrays.grid(n)), "exact")
    for row in range(n):
        for col in range(row):  # the grid is symmetric about its diagonal, and the actions are up, right, down, left
            assert solution.value(row * n + col) == solution.value(col * n + row)
    assert all(solution.optimal_actions(k * n + k) == ["1", "2"] for k in range(n - 1))
    assert solution.q(0, "1") == solution.value(0) > solution.q(0, "0")


def test_auto_goes_beyond_floats_on_a_model_too_large_for_fractions():
    n = 20_000  # a fair walk from k takes k (n - k) steps, and floats prove that only to about 1
    spec = (
        f"discount 1\nstates 0..{n}\nterminal 0, {n}\naction go:\n state' ~ uniform([state - 1, state + 1])\n reward 1"
    )
    solution, k = mdpdsl.solve(mdpdsl.loads(spec)), np.arange(n + 1)
    assert solution.backend == "fast"
    assert np.abs(solution.values - k * (n - k)).max() <= solution.error_bound <= 1e-6


def test_auto_goes_beyond_floats_with_a_horizon():
    spec = "horizon 3000\nstates 0..9\naction go:\n state' ~ uniform(0..9)\n reward 1e5 / 3"
    solution = mdpdsl.solve(mdpdsl.loads(spec))
    assert abs(solution.value(0) - 10**8) <= solution.error_bound <= 1e-6


def test_a_chain_of_many_end_components():
    n = 20_000
    spec = f"""discount 1
state i in 0..{n}
state side in bool
terminal when i == 0 or i == {n} value i / {n}
action turn:
    side' = not side
action walk:
    i' ~ {{i + 1: 3/5, i - 1: rest}}
"""
    solution = mdpdsl.solve(mdpdsl.loads(spec))
    assert solution.value((2, False)) == pytest.approx(1 - (2 / 3) ** 2, abs=1e-6)  # the gambler's ruin
    assert "walk" in (solution.action((2, False)), solution.action((2, True)))


def test_rtdp_backs_up_few_states_and_reports_only_those_proven():
    spec = """discount 1
state x in 0..299
state y in 0..299
start (8, 8)
terminal (0, 0)
action move(dx in -1..1, dy in -1..1) when abs(dx) + abs(dy) == 1:
    if_it_works ~ bernoulli(0.8)
    x', y' = clamp(x + dx * if_it_works, 0, 299), clamp(y + dy * if_it_works, 0, 299)
    cost 1
"""
    solution = mdpdsl.solve(mdpdsl.loads(spec), "rtdp")
    assert abs(solution.value() + 16 / Rational(4, 5)) <= solution.error_bound <= 1e-6
    assert solution.states_backed_up < 900  # of 90,000
    assert np.isnan(solution.values[-1])
    with pytest.raises(mdpdsl.SpecError, match="not proven by rtdp"):
        solution.value((299, 299))


def test_lp_takes_up_the_basis_of_two_queues():
    model = mdpdsl.loads("""discount 0.98
state a in 0..60
state b in 0..60
cost a + 2 * b
action serve(first in bool, quick in bool):
    x ~ bernoulli(0.25)
    y ~ bernoulli(0.2)
    done ~ bernoulli(0.8 if quick else 0.45)
    a', b' = clamp(a + x - (done and first), 0, 60), clamp(b + y - (done and not first), 0, 60)
""")
    program, iterated = mdpdsl.solve(model, "lp"), mdpdsl.solve(model, "vi")
    assert program.ok and np.abs(program.values - iterated.values).max() <= 1e-6
