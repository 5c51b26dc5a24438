"""The audit accepts the answers of brute force, and no others."""

import ast
import json
import math
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest

import mdpdsl
from mdpdsl.core.numbers import rational
from mdpdsl.proof import audit as module
from mdpdsl.proof.audit import AuditFailed, AuditUndecided, Reported, audit
from tests.solving import brute_force as brute


def passes(model, values, policy, bias=()):
    numbers = [x if x in (math.inf, -math.inf) else rational(x) for x in values]
    with suppress(AuditFailed, AuditUndecided):
        return bool(audit(model, [Reported(numbers, policy, list(map(rational, bias)))]))
    return False


def test_it_imports_only_the_model():
    tree = ast.parse(Path(module.__file__).read_text(encoding="utf-8"))
    ours = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and "mdpdsl" in node.module}
    assert ours == {"mdpdsl.core.model", "mdpdsl.core.numbers", "mdpdsl.core.policy"}


@pytest.mark.parametrize("seed", range(25))
def test_only_an_optimal_policy_passes_when_discounted(seed):
    table, discount = brute.random_table(seed), Fraction(9, 10)
    earnings = {policy: brute.discounted(table, policy, discount) for policy in brute.policies(table)}
    best = list(map(max, zip(*earnings.values(), strict=True)))
    for policy, values in earnings.items():
        assert passes(brute.to_model(table, discount), values, policy) == (values == best)


@pytest.mark.parametrize("proper", [False, True])
@pytest.mark.parametrize("seed", range(50))
def test_only_the_best_total_passes(seed, proper):
    table = brute.random_table(seed)
    model, best = brute.to_model(table), (brute.best_proper if proper else brute.best_total)(table)
    model = replace(model, criterion=replace(model.criterion, proper=proper))
    passed = []
    for policy in brute.policies(table):
        own = brute.proper_total(table, policy) if proper else brute.total(table, policy)[0]
        own = [-math.inf if x is None else x for x in own]
        if passes(model, own, policy):
            passed.append(own)
        if best and own != best and math.inf not in best:
            assert not passes(model, best, policy)
    if best is not None:
        assert all(own == best for own in passed)
        assert passed or math.inf in best


@pytest.mark.parametrize("seed", range(25))
def test_only_the_best_gain_passes(seed):
    table = brute.random_table(seed)
    series = {policy: brute.gain_and_bias(table, policy) for policy in brute.policies(table)}
    best = list(map(max, zip(*series.values(), strict=True)))
    for policy, pairs in series.items():
        gain, bias = zip(*pairs, strict=True)
        holds = passes(brute.to_model(table, average=True), gain, policy, bias)
        assert holds if pairs == best else not holds or list(gain) == [g for g, _ in best]


def test_check_shows_it():
    report = mdpdsl.check("example:gridworld_4x4")
    assert json.loads(report.format("json"))["specs"][0]["audit"]["status"] == "holds"
    assert ["audit", "holds"] in [line.split() for line in report.format().splitlines()]


@pytest.mark.parametrize("spec", ["world_4x3", "toymaker", "access_control"])
def test_exact_is_sympys_own_at_textbook_sizes(spec):
    """Floats are out of reach, and sympy is without flint."""
    code = f"""
import mdpdsl, mdpdsl.backends.fast as fast, mdpdsl.numerics.linear.lifting as lifting, sys
quick = mdpdsl.solve("example:{spec}").at().value.exact.tolist()
assert "sympy" not in sys.modules
fast.steps = lifting._Lifting = None
assert mdpdsl.solve("example:{spec}", "exact").at().value.exact.tolist() == quick
assert sys.modules["sympy"].QQ.dtype.__name__ == "PythonMPQ"
"""
    subprocess.run([sys.executable, "-c", code], check=True, env={**os.environ, "SYMPY_GROUND_TYPES": "python"})


def test_a_guided_backend_says_so():
    ring = mdpdsl.loads("discount 1/2\nstates 0..899\naction on:\n    state' = (state + 1) % 900\n    reward state % 2")
    assert "exact: guided by fast" in mdpdsl.check(ring, "exact").format()
    assert "guided" not in mdpdsl.check("example:gambler").format()
