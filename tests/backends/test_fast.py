"""How `fast` chooses a method, and what it does when that one fails."""

import signal
import threading
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import mdpdsl
from benchmarks import arrays, unseen
from mdpdsl.backends import fast
from mdpdsl.backends.job import Job
from mdpdsl.numerics.linear.krylov import Krylov
from mdpdsl.numerics.problem import Problem
from tests.numerics.models import earnings, load, optimum, problem_of

pytest.importorskip("numba")


def test_one_wave_crosses_a_corridor_in_which_every_state_can_quit():
    n = 20_000
    rules = "action quit:\n reward 1\n stop\naction on:\n state' = state + 1"
    solution = mdpdsl.solve(mdpdsl.loads(f"discount 1\nstates 0..{n}\nterminal {n} value 2\n{rules}"), "fast")
    assert solution.steps == 1
    assert np.abs(solution.values - 2).max() <= solution.error_bound <= 1e-6


def test_a_few_waves_solve_a_shuffled_grid():
    model = unseen.shuffled(arrays.grid(60, 1))
    solution = mdpdsl.solve(load(model), "fast")
    assert solution.steps <= 4
    assert np.abs(solution.values - optimum(model, solution.at().choice)).max() <= 1e-6


def test_an_absorbing_state_is_a_way_out_and_a_queue_has_none():
    n = 20_000
    spec = f"discount 0.9999\nstates 0..{n}\naction on:\n state' = min(state + 1, {n})\n cost state < {n}"
    model = mdpdsl.loads(spec)
    first = next(fast.steps(Problem(model.process, model.discount), Job()))
    assert first.values[0] == pytest.approx(-(1 - 0.9999**n) / 0.0001)
    queue = problem_of(arrays.tandem(100))
    next(fast.steps(queue, Job()))
    assert "decomposition" not in vars(queue)


def test_it_falls_back_when_the_iterative_solver_makes_no_headway(monkeypatch):
    monkeypatch.setattr(Krylov, "improve", lambda self, b, x, target, iterations: (x, np.inf))
    model = arrays.tandem(30)
    solution = mdpdsl.solve(load(model), "fast")
    assert np.abs(solution.values - optimum(model, solution.at().choice)).max() <= 1e-6


def test_a_shortlist_that_lacks_the_best_choices_is_found_out(monkeypatch):
    def only_the_greedy(problem, q, level, most):
        start = problem.process.choice_start
        return np.array([a + q[a:b].argmax() for a, b in pairwise(start)]), np.arange(len(start))

    monkeypatch.setattr("mdpdsl.backends.fast.rounds.near_best", only_the_greedy)
    model = unseen.growth(100)
    solution = mdpdsl.solve(load(model), "fast")
    assert np.abs(solution.values - optimum(model, solution.at().choice)).max() <= 1e-6


def test_ctrl_c_during_a_compiled_loop_is_still_ctrl_c():
    model = arrays.tandem(100)
    chain = problem_of(model).under(model.choice_start[:-1].astype(np.int64))
    krylov, b = Krylov(chain), chain.process.reward.floats
    krylov.improve(b, 0 * b, 0, iterations=1)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        for _ in range(1000):
            krylov.improve(b, 0 * b, 0, iterations=100)
    signal.signal(signal.SIGINT, handler)


def test_a_loop_that_only_costs_is_not_taken_for_a_cheap_choice():
    n, rules = 20_000, "cost 1\naction wait:\n pass\naction on:\n state' = state + 1"
    solution = mdpdsl.solve(mdpdsl.loads(f"discount 1\nstates 0..{n}\nterminal {n}\n{rules}"), "fast")
    assert solution.steps == 1
    assert np.abs(solution.values + np.arange(n, -1, -1)).max() <= solution.error_bound <= 1e-6


def test_a_slow_walk_that_surely_wins_needs_no_more_than_a_wave():
    n, rules = 20_000, "action walk:\n state' ~ uniform([max(state - 1, 0), state + 1])"
    model = mdpdsl.loads(f"discount 1\nstates 0..{n}\nterminal {n} value 1\n{rules}")
    solution = mdpdsl.solve(model, "fast", relative=True)
    assert solution.steps == 1
    assert np.abs(solution.values - 1).max() <= solution.error_bound <= 1e-6


@pytest.mark.parametrize("relative", [False, True])
def test_a_lake_where_a_policy_can_linger_for_ages_is_proven(relative):
    model = mdpdsl.load(Path(arrays.__file__).parent / "models" / "lake.mdp", {"n": 60})
    solution, process = mdpdsl.solve(model, "fast", relative=relative), model.process
    assert solution.ok
    from_below, matrix = np.zeros(process.n_states), process.matrix()
    for _ in range(3000):  # scipy's sweeps from 0 stay below V, and by now are close to it
        from_below = np.maximum.reduceat(process.reward.floats + matrix @ from_below, process.choice_start[:-1])
    assert np.abs(solution.values - from_below).max() <= solution.error_bound <= 1e-6


def test_a_plateau_is_proven_where_rewards_are_given_for_each_outcome():
    gymnasium = pytest.importorskip("gymnasium")
    y, x = np.indices((60, 60))
    tiles = list(map("".join, np.where((x * 7919 + y * 104729 + x * y * 31) % 1009 % 17 == 5, "H", "F")))
    tiles[0], tiles[-1] = "S" + tiles[0][1:], tiles[-1][:-1] + "G"
    solution = mdpdsl.solve(mdpdsl.from_gymnasium(gymnasium.make("FrozenLake-v1", desc=tiles), discount=1), "fast")
    twin = mdpdsl.solve(Path(arrays.__file__).parent / "models" / "lake.mdp", "fast", constants={"n": 60})
    assert solution.ok and solution.value() == pytest.approx(twin.value(), abs=1e-6)


@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize(("size", "ice", "seed"), [(64, 0.9, 7), (100, 0.9, 1), (130, 0.85, 13)])
def test_random_lakes_are_proven_without_weights(size, ice, seed, relative, monkeypatch):
    gymnasium = pytest.importorskip("gymnasium")
    from gymnasium.envs.toy_text.frozen_lake import generate_random_map

    monkeypatch.setattr("mdpdsl.proof.weights._by_steps", None)  # which takes seconds to fail on a plateau
    model = mdpdsl.from_gymnasium(
        gymnasium.make("FrozenLake-v1", desc=generate_random_map(size, ice, seed)), discount=1
    )
    solution, process = mdpdsl.solve(model, "fast", relative=relative), model.process
    assert solution.ok
    policy = solution.at().choice
    earned = earnings(arrays.Model(process.choice_start, process.matrix(), process.reward.floats, 1 - 1e-13), policy)
    assert np.abs(solution.values - earned).max() <= 1e-6
