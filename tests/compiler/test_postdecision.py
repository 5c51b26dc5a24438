"""Choices that reach one post-decision state share their outcomes. The naive interpreter knows nothing of that."""

import pickle
import random
from dataclasses import replace
from fractions import Fraction
from math import comb

import numpy as np
import pytest

import mdpdsl
from benchmarks import economics
from mdpdsl.compiler.rules.accumulator import Accumulator
from mdpdsl.core.process import Process, SharedRows
from tests.compiler.support import compiled, refusal, rules
from tests.compiler.test_against_naive import compare

STATEMENTS = [
    "y = (x + k) % 3",
    "y = 1",
    "y += 1",
    "x' = y % 4",
    "x' = k",
    "x' = (x' + e) % 4",
    "x' ~ {0: 1/3, y % 4: rest}",
    "z' ~ {0: 1/4, 1: rest}",
    "z' = shifted(e) % 2",
    "e ~ {0: 1/2, 1: 1/2}",
    "e ~ {0: 1/(2 + z), 1: rest}",
    "reward x * k",
    "reward y",
    "cost e + x'",
    "stop when e == 1",
    "stop when y == 2",
    "if x > 1:\n        y = 2\n    else:\n        reward 5",
    "if k == 0:\n        z' ~ {0: 1/5, 1: rest}",
    "for i in 0..1:\n        y += i",
]
TOP_LEVEL = ["", "reward x", "reward x' * 2", "reward shifted(z')", "terminal when x == 3 value 7"]


def test_any_order_of_statements(monkeypatch):
    shared, share = [], Accumulator.shared
    monkeypatch.setattr(Accumulator, "shared", lambda *given: shared.append(given) or share(*given))
    for seed in range(150):
        draw = random.Random(seed)
        head = "discount 1/2\nstate x in 0..3\nstate z in 0..1\ndef plain() = x\ndef shifted(n) = n + plain()"
        body = "\n    ".join(["action a(k in 0..3):", "y = 0", "e = 0", *draw.choices(STATEMENTS, k=5)])
        assert compare("\n".join([head, draw.choice(TOP_LEVEL), body, "action b when z == 1: x' ~ [1/2, 1/2]", ""]))
    assert len(shared) > 150


def test_an_error_after_the_decision_names_a_choice_that_has_it():
    error = refusal("discount 1/2\nstate x in 0..9\naction a(k in 0..9):\n  e ~ {0: 1/2, 1: 1/2}\n  x' = k + e")
    assert "would be 10" in str(error) and "a(9)" in str(error)


@pytest.mark.parametrize("change", [{"a": 5}, {"b": 5}, {"c": 5}, {"b": "b + a"}])
def test_other_constants_reach_all_that_depends_on_them(change):
    spec = "const a = 1\ndef f() = a\nconst b = 2 * f()\nconst c = b + 1\nconst d = 7\ndiscount 0\nstates s\n"
    spec += "action go: reward 1000 * a + 100 * b + 10 * c + d"
    assert rules(compiled(spec).with_constants(**change)) == rules(compiled(spec, constants=change))


def test_shared_rows_are_solved_as_listed_and_written_out_on_demand():
    pytest.importorskip("numba")
    model, twin = (
        mdpdsl.load(economics.MODELS / "household.mdp", {"r": 0.0123, "points": 300}),
        economics.household(0.0123, 1, 300),
    )
    process, values = model.process, mdpdsl.solve(model).values
    assert type(process) is SharedRows and "_in_full" not in vars(process)
    best = np.maximum.reduceat(twin.reward + 0.96 * (twin.P @ values), process.choice_start[:-1])
    assert np.abs(best - values).max() / 0.04 <= 1e-6
    for copy in process, replace(process), pickle.loads(pickle.dumps(process)):
        assert abs(copy.matrix() - twin.P).max() < 1e-15
    assert type(replace(process)) is Process


def test_long_fractions_in_shared_rows_are_found_again_exactly():
    spec = """discount 1/2
state x in 0..69
action go(k in 0..69):
    x' = k
    a ~ binomial(12, 1 / (1000 + x'))
    b ~ binomial(12, 1 / (2000 + x'))
    x' = (x' + a * b) % 70
    stop when k == 3"""
    process = compiled(spec).process
    assert type(process) is SharedRows and process.probability.radius is not None
    for state, k in (0, 0), (5, 4), (69, 69):
        row = process.select(np.array([70 * state + k]))
        shares = [[comb(12, i) * Fraction(n - 1) ** (12 - i) / n**12 for i in range(13)] for n in (1000 + k, 2000 + k)]
        stays = sum(shares[0][a] * shares[1][b] for a in range(13) for b in range(13) if a * b % 70 == 0)
        assert str(row.probability.exact[row.successor == k][0]) == str(stays)
