"""Choices that reach one post-decision state share their outcomes. The naive interpreter knows nothing of that."""

import random

import pytest

from mdpdsl.compiler.rules.accumulator import Accumulator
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
