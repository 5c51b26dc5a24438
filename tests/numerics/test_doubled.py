"""The backup in pairs of floats, against Python's fractions."""

import random
from fractions import Fraction

import numpy as np
import pytest

from mdpdsl.backends.precision.doubled import Doubled, DoubledBackup
from mdpdsl.core.numbers import rational
from mdpdsl.numerics.problem import Problem
from tests.solving import brute_force as brute


def exactly(numbers):
    return [Fraction(high) + Fraction(low) for high, low in zip(*numbers, strict=True)]


@pytest.mark.parametrize("seed", range(60))
def test_each_backup_is_within_its_error_which_is_far_below_that_of_floats(seed):
    table, discount = brute.random_table(seed), random.Random(seed).choice([1, Fraction(9, 10), Fraction(1, 3)])
    process = brute.to_model(table).process
    backup = DoubledBackup(Problem(process, rational(discount)))
    values = Doubled(np.zeros(len(table)), np.zeros(len(table)))
    for _ in range(6):
        old = exactly(values)
        q = brute.q_values(table, old, discount)
        values, policy, error = backup(values)
        for state, (value, action) in enumerate(zip(exactly(values), policy - process.first_choices, strict=True)):
            assert value - Fraction(error) <= q[state][action] <= max(q[state]) <= value + Fraction(error)
        assert error <= 1e-20 * max(map(abs, old + exactly(values))) + 1e-250
