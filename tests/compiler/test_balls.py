"""Ball arithmetic on arrays holds the truth, which mpmath computes at the ends of the operands."""

import operator
from itertools import product

import mpmath
import numpy as np
import pytest

from mdpdsl.core import balls
from tests.compiler.support import compiled

OPERATIONS = {
    balls.add: operator.add,
    balls.subtract: operator.sub,
    balls.multiply: operator.mul,
    balls.divide: operator.truediv,
    balls.power: operator.pow,
}


def drawn(random, size, span):
    middle = random.choice([1, 1, 1, -1, 0], size) * 10.0 ** random.uniform(-span, span, size)
    return balls.Balls(middle, np.abs(middle) * random.choice([0, 1e-16, 1e-9, 1e-4, 2], size))


def ends(ball, row):
    middle, radius = (mpmath.mpf(part[row % len(part)]) for part in ball)
    return middle - radius, middle + radius


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.__name__)
def test_the_truth_is_inside(operation):
    random, checked = np.random.default_rng(0), 0
    with mpmath.workdps(700), np.errstate(all="ignore"):
        for sizes, span, _ in product([(8, 8), (1, 8), (8, 1)], [2, 300], range(8)):
            a, b = drawn(random, sizes[0], span), drawn(random, sizes[1], 2 if operation is balls.power else span)
            middle, radius = operation(a, b)
            for row in np.flatnonzero(np.isfinite(radius)):
                checked += 1
                for x, y in product(ends(a, row), ends(b, row)):
                    assert abs(OPERATIONS[operation](x, y) - middle[row]) <= radius[row]
    assert checked > 50


def test_the_edge_of_a_domain_is_computed_exactly():
    reward = compiled("discount 0\nstate x in 0..999\naction a: reward (x / 10) ** 0.3").process.reward
    assert reward.floats == pytest.approx((np.arange(1000) / 10) ** 0.3, rel=1e-14, abs=0)
