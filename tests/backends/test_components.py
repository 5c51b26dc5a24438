"""`fast` and the bracket on models that fall into components, or mix too slowly for sweeps."""

import numpy as np
import pytest

import mdpdsl
from benchmarks import arrays
from mdpdsl.backends.fast import topological
from mdpdsl.numerics.problem import Problem
from mdpdsl.reductions.total.idle import ending_when_idle
from tests.numerics.models import load, optimum

pytest.importorskip("numba")

# A fair game from 0 to n, with a few steps between the bets. Sweeps would need about n * n of them.
RUIN = """discount 1
const n = 3000
state money in 0..n
state phase in 0..2
terminal when money == 0
terminal when money == n value 1
action bet when phase == 0:
    money' ~ uniform([money - 1, money + 1])
    phase' = 2
action rest when phase > 0:
    phase' = phase - 1
action hurry when phase == 2:
    phase' = 0
"""


@pytest.fixture
def without_handing_over(monkeypatch):
    monkeypatch.setattr(topological, "Subproblem", None)


@pytest.mark.parametrize("relative", [False, True])
def test_a_thin_component_that_mixes_slowly_is_solved_in_one_pass(relative, without_handing_over):
    solution = mdpdsl.solve(mdpdsl.loads(RUIN), "fast", relative=relative)
    assert solution.steps == 1
    assert np.abs(solution.values - np.arange(3001).repeat(3) / 3000).max() <= solution.error_bound <= 1e-6


def test_the_quickest_way_through_it(without_handing_over):
    solution = mdpdsl.solve(mdpdsl.loads(RUIN.replace("value 1", "") + "cost 1"), "fast", relative=True)
    money = np.arange(3001)
    bets = money * (3000 - money)  # each takes two steps, but for the last
    assert solution.ok and solution.values[::3] == pytest.approx(-np.maximum(2 * bets - 1, 0), rel=1e-9)


def test_many_small_components_whose_first_policies_never_end(without_handing_over):
    rules = """discount 1
state lap in 0..400
state place in 0..29
terminal when lap == 400
action back: place' = (place - 1) % 30
action stay: pass
action on when place < 29: place' = place + 1
action finish when place == 29:
    works ~ bernoulli(1/4)
    lap', place' = lap + works, 0
cost 1"""
    solution = mdpdsl.solve(mdpdsl.loads(rules), "fast", relative=True)
    assert solution.ok and solution.values[::30] == pytest.approx(-8 * np.arange(400, -1, -1))  # 4 tries of 2 steps


@pytest.mark.parametrize("seed", range(12))
def test_random_corridors_with_traps_and_rewards_of_both_signs(seed):
    rng, n, block = np.random.default_rng(seed), 3000, [5, 100, 3000][seed % 3]
    counts = rng.integers(1, 4, n)
    state, rank = arrays.expand(counts)
    target = np.maximum(state[:, None] + rng.integers(-3, 5, (len(state), 3)), (state // block * block)[:, None])
    target[rank == 0, 0] = state[rank == 0] + 1  # so the first choices end
    weight = rng.random(target.shape) * (rng.random(target.shape) < 0.3) + [1, 0, 0]
    weight /= weight.sum(axis=1, keepdims=True)
    reward = 100 * (weight * (target >= n)).sum(axis=1) - rng.random(len(state)) - 0.01
    last = np.zeros((1, 3), int)  # the state beyond the corridor, which has no outcomes
    target, weight = np.vstack([target.clip(max=n), last]), np.vstack([weight, last])
    model = arrays.pack(np.append(counts, 1), target, weight, np.append(reward, 0), 1)
    truth = optimum(model, model.choice_start[:-1])
    for relative in False, True:
        solution = mdpdsl.solve(load(model), "fast", relative=relative)
        assert solution.ok and solution.values == pytest.approx(truth, rel=1e-6 * relative, abs=1e-6 * (not relative))


def test_only_the_states_that_can_reach_a_reward_keep_their_outcomes():
    rows = "a, go -> {b: 1/2, c: 1/2}\n b, go -> a reward 1\n b, wait -> b\n c, go -> d\n d, go -> c"
    model = mdpdsl.loads(f"discount 1\nstates a, b, c, d\ntransitions:\n {rows}")
    process = ending_when_idle(Problem(model.process, model.discount), model.process.reward.signs == 0).process
    assert np.diff(process.outcome_start).tolist() == [2, 1, 0, 0, 0]
    assert process.ends.tolist() == [False, False, True, True, True]
    assert mdpdsl.solve(model).values.tolist() == [1, 2, 0, 0]


@pytest.mark.parametrize("digits", [20, 199, 210])
def test_the_rarest_exit_keeps_its_digits_beside_a_cycle(digits):
    rows = f"a, go -> {{a: rest, b: 1e-{digits}}}\n b, go -> {{a: 1/2, won: 1/2}}"
    solution = mdpdsl.solve(
        mdpdsl.loads(f"discount 1\nstates a, b, won\nterminal won value 1\ntransitions:\n {rows}"), "fast"
    )
    assert solution.ok and solution.values == pytest.approx([1, 1, 1], abs=1e-6)
