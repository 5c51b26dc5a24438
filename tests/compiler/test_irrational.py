"""The floats of an approximate model are within their radius of the truth, by mpmath, and that radius is small."""

import operator
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from mpmath import exp, factorial, log, mpf, sqrt

from mdpdsl.core import balls
from tests.compiler.support import compiled, refusal


def assert_encloses(column, truths):
    with mpmath.workdps(80):
        for middle, radius, truth in zip(column.floats, column.radius, truths(), strict=True):
            assert abs(mpf(float(middle)) - truth) <= radius <= 1e-12 * abs(truth) + 1e-40


@pytest.mark.parametrize("size", [20, 1500])  # few numbers are computed one by one, and many in floats
@pytest.mark.parametrize(
    ("expression", "truth"),
    [
        ("log(x / 7) * sqrt(x) - 1", lambda x: log(x / 7) * sqrt(x) - 1),
        ("1 - exp(-x / 1e12)", lambda x: 1 - exp(-x / 10**12)),
        ("1 / (x ** 0.65 - 3)", lambda x: 1 / (x ** (mpf(13) / 20) - 3)),
        ("sqrt(x) if sqrt(x) * sqrt(x) >= x > 9 else -1", lambda x: sqrt(x) if x > 9 else mpf(-1)),
        ("max(sqrt(x), 3) + floor(sqrt(x))", lambda x: max(sqrt(x), 3) + mpmath.floor(sqrt(x))),
        ("log(x) if x % 2 else x / 3", lambda x: log(x) if x % 2 else x / 3),
    ],
)
def test_rewards(size, expression, truth):
    model = compiled(f"discount 0.9\nstate x in 1..{size}\naction a: reward {expression}")
    assert_encloses(model.process.reward, lambda: (truth(mpf(x)) for x in range(1, size + 1)))
    assert model.irrational.span.line == 3


@pytest.mark.parametrize(
    ("in_floats", "exactly"),
    [(balls.add, operator.add), (balls.multiply, operator.mul), (balls.divide, operator.truediv)],
)
def test_a_radius_covers_the_rounding_of_its_own_operation(in_floats, exactly):
    a, b = np.random.default_rng(0).normal(size=(2, 100))
    result = in_floats(*(balls.Balls(middle, np.zeros(100)) for middle in (a, b)))
    for x, y, middle, radius in zip(a, b, result.middle, result.radius, strict=True):
        assert abs(exactly(Fraction(x), Fraction(y)) - Fraction(middle)) <= radius <= 1e-14 * abs(middle)


def test_a_fair_bet_is_exactly_fair_beside_an_irrational_reward():
    model = compiled("discount 1\nstates 0..1\naction a:\n  k ~ uniform({-1, 1})\n  reward k if state else sqrt(2)")
    reward = model.process.reward
    assert (reward.floats[1], reward.radius[1]) == (0, 0)
    assert abs(reward.floats[0] - 2**0.5) <= reward.radius[0] < 1e-14


def test_poisson_with_its_tail():
    model = compiled("""
        discount 0.9
        state x in 0..120
        action a when x == 0:
            x' ~ poisson(1/2, max=120)
        terminal when x > 0
    """)

    def masses():
        terms = [exp(-0.5) / 2**k / factorial(k) for k in range(300)]
        return [*terms[:120], sum(terms[120:])]

    assert_encloses(model.process.probability, masses)
    assert model.process.probability.radius[-1] < 1e-12 * model.process.probability.floats[-1]


def test_sums_over_draws():
    model = compiled("""
        discount 0.9
        states s
        action a:
            u ~ poisson(3, max=60)
            v ~ poisson(4, max=60)
            reward u * v
    """)
    assert_encloses(model.process.reward, lambda: [mpf(12)])
    assert_encloses(model.process.probability, lambda: [mpf(1)])


def test_an_unlikely_outcome_keeps_a_positive_probability():
    model = compiled("discount 0.9\nstates 0..1\naction a: state' ~ {0: exp(-5000), 1: rest}")
    assert len(model.process.successor) == 4 and np.all(model.process.probability.floats > 0)


@pytest.mark.parametrize("reward", ["sqrt(x * x)", "round(log(x), 3)", "0 * exp(x)", "x when exp(x / 100) > 5"])
def test_a_rational_result_stays_exact(reward):
    assert compiled(f"const e = exp(1)\ndiscount 0.9\nstate x in 1..1500\naction a: reward {reward}").irrational is None


@pytest.mark.parametrize("line", ["reward r", "terminal b value r", "start ~ {a: r, b: rest}", "final r", "discount r"])
def test_the_line_that_makes_a_model_approximate(line):
    model = compiled(
        f"const fine = round(sqrt(3), 2)\nconst r = fine / exp(1)\nhorizon 1\nstates a, b\naction c: pass\n{line}"
    )
    assert (model.irrational.span.line, model.irrational.span.column) == (2, 18)


def test_beyond_floating_point():
    assert refusal("discount 0.9\nstates a\naction b: reward exp(1000)").line == 3
