"""Compiled loops against their interpreted twins, and graph algorithms against their definitions."""

import itertools

import numpy as np
import pytest

from benchmarks import arrays
from mdpdsl.algorithms.value_iteration import gauss_seidel
from mdpdsl.backends.fast.rounds import sweep_at_once
from mdpdsl.numerics import jit
from mdpdsl.numerics.bellman import greedy
from mdpdsl.numerics.graphs.components import OUTSIDE, end_components
from mdpdsl.numerics.graphs.search import search_backward
from mdpdsl.numerics.graphs.strong import decompose
from mdpdsl.numerics.inplace import Rows
from mdpdsl.numerics.linear.krylov import Krylov
from tests.numerics.models import earnings, problem_of
from tests.solving import brute_force as brute

pytest.importorskip("numba")


@pytest.fixture(params=[False, True], ids=["interpreted", "compiled"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(jit, "is_worth_compiling", lambda size, vectorised: request.param or size == jit.ALWAYS)


def test_the_backup_is_its_equation(either_way):
    model = arrays.garnet(50)
    problem, values = problem_of(model), np.random.default_rng(0).normal(size=50)
    q = (model.reward + 0.99 * (model.P @ values)).reshape(50, 8)
    for best, policy in greedy(problem, values), sweep_at_once(Rows.of(problem), values):
        assert best == pytest.approx(q.max(axis=1), abs=1e-14)
        assert policy.tolist() == (8 * np.arange(50) + q.argmax(axis=1)).tolist()


def test_a_sweep_in_place_reads_the_new_values(either_way):
    model, values, expected = arrays.garnet(20), np.zeros(20), np.zeros(20)
    for state in range(20):
        expected[state] = (model.reward + 0.99 * (model.P @ expected))[8 * state : 8 * state + 8].max()
    values, change, *_ = next(gauss_seidel(problem_of(model), values))
    assert values == pytest.approx(expected, abs=1e-14)
    assert change == values.max()


def test_distances_on_a_grid_are_manhattan(either_way):
    search = search_backward(problem_of(arrays.grid(6)).process, to_end=True)
    assert search.distance.tolist() == [11 - row - col for row in range(6) for col in range(6)]


def test_end_components_are_the_largest_closed_and_connected_sets(either_way):
    for table in map(brute.random_table, range(300)):
        expected = {}
        subsets = (set(c) for size in range(1, 5) for c in itertools.combinations(range(len(table)), size))
        for states in subsets:
            rows = {s: [row for _, row in table[s] if sum(row.values()) == 1 and set(row) <= states] for s in states}
            reach = {s: set().union(*rows[s]) for s in states}
            for _ in states:
                reach = {s: seen.union(*(reach[t] for t in seen)) for s, seen in reach.items()}
            if all(seen == states for seen in reach.values()):
                expected |= dict.fromkeys(states, states)
        label = end_components(brute.to_model(table).process).of_state
        assert {s: set(np.flatnonzero(label == k)) for s, k in enumerate(label) if k != OUTSIDE} == expected


def test_strong_components_come_in_topological_order(either_way):
    table = [[(0, {3: 1})], [(0, {})], [(0, {1: 1}), (0, {3: 1})], [(0, {2: 1})]]
    label = decompose(brute.to_model(table).process).label
    assert label[1] < label[2] == label[3] < label[0]


@pytest.mark.parametrize("model", [arrays.tandem(30), arrays.garnet(900), arrays.inventory(700)])
def test_krylov_solves_a_chain(model):
    policy = model.choice_start[1:] - 1
    chain = problem_of(model).under(policy)
    values, residual = Krylov(chain).improve(model.reward[policy], np.zeros(len(policy)), 1e-10, iterations=200)
    assert residual < 1e-9
    assert values == pytest.approx(earnings(model, policy), abs=1e-6)
