"""Exact linear systems: lifting and elimination against Gaussian elimination in Python's fractions."""

import random
from fractions import Fraction

import pytest
from flint import fmpq
from sympy import QQ

from mdpdsl.core.numbers import rational
from mdpdsl.numerics.linear import lifting as module
from mdpdsl.numerics.problem import GaveUp, Problem
from tests.solving import brute_force as brute


def test_sympy_computes_in_flint():
    assert QQ.dtype is fmpq


def random_chain(seed):
    rng = random.Random(seed)
    n, total = rng.randint(1, 25), rng.choice([2, 10, 97, 10**6])
    scale = rng.choice([1, Fraction(1, 7), 10**40, Fraction(1, 10**30)])

    def row():
        cut = Fraction(rng.randint(1, total - 1), total)
        return dict(zip(rng.sample(range(n), min(n, 2)), [cut, 1 - cut], strict=False))

    return [[(rng.randint(-9, 9) * Fraction(scale), row())] for _ in range(n)], 1 - Fraction(
        1, rng.choice([2, 10, 10**6])
    )


@pytest.mark.parametrize("seed", range(40))
def test_lifting_needs_no_elimination_and_agrees_with_it(seed, monkeypatch):
    table, discount = random_chain(seed)
    chain = Problem(brute.to_model(table).process, rational(discount))
    truth = list(map(rational, brute.discounted(table, [0] * len(table), discount)))
    assert module.eliminate(chain, chain.process.reward.exact, fmpq).tolist() == truth
    monkeypatch.delattr(module, "eliminate")
    assert module.solve_exactly(chain, chain.process.reward.exact).exact.tolist() == truth


def test_elimination_can_be_stopped():
    def tick():
        raise GaveUp("stopped")

    ring = [[(1, {(state + 1) % 50: 1 - Fraction(1, 10**30)})] for state in range(50)]
    chain = Problem(brute.to_model(ring).process, rational(1))
    assert set(module.solve_exactly(chain, chain.process.reward.exact).exact) == {10**30}
    with pytest.raises(GaveUp):
        module.solve_exactly(chain, chain.process.reward.exact, tick)


def test_a_system_too_ill_conditioned_for_floats_is_eliminated():
    chain = Problem(brute.to_model([[(1, {1: 1})], [(0, {0: 1 - Fraction(1, 10**30)})]]).process, rational(1))
    assert module.solve_exactly(chain, chain.process.reward.exact).exact.tolist() == [10**30, 10**30 - 1]
