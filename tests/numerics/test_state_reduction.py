"""State reduction, against sympy's exact solver and closed forms."""

import random
from fractions import Fraction

import numpy as np
import pytest
import sympy

from mdpdsl.numerics.inplace import Rows
from mdpdsl.numerics.jit import ALWAYS, kernel
from mdpdsl.numerics.linear.state_reduction import Scratch, evaluate


@kernel
def _evaluate(rows, exits, policy, values, scratch):
    return evaluate(rows, exits, policy, values, scratch, len(scratch.share))


@pytest.fixture(params=[0, ALWAYS], ids=["interpreted", "compiled"])
def reduced(request):
    def solve(chain, rewards, discount=1, room=10**5):
        """Each state of the chain is a dictionary of fractions. What they lack of 1 is its chance of ending."""
        n, sizes = len(chain), [len(row) for row in chain]
        indexes = range(n + 1), np.cumsum([0, *sizes]), [target for row in chain for target in row]
        numbers = [share for row in chain for share in row.values()], rewards
        rows = Rows(*(np.array(x, np.uint32) for x in indexes), *(np.array(x, float) for x in numbers), float(discount))
        exits, values = np.array([1 - sum(row.values()) for row in chain], float), np.full(n, np.nan)
        is_done = _evaluate(request.param, rows, exits, np.arange(n, dtype=np.uint32), values, Scratch.of(n, room))
        return values if is_done else None

    return solve


def walk(n):
    return [{t: Fraction(1, 2) for t in (s - 1, s + 1) if 0 <= t < n} for s in range(n)]


@pytest.mark.parametrize("seed", range(8))
def test_each_value_has_all_its_digits_however_rare_the_exits(reduced, seed):
    rng, n, discount = random.Random(seed), 60, [1, Fraction(9, 10)][seed % 2]
    chain = []
    for state in range(n):
        weights = {(state + rng.randint(-4, 4)) % n: Fraction(rng.randint(1, 9)) for _ in range(rng.choice([1, 1, 3]))}
        total = sum(weights.values()) * (1 + Fraction(1, 10 ** rng.randint(3, 40)))
        chain.append({target: weight / total for target, weight in weights.items()})
    rewards = [Fraction(rng.randint(0, 3), 10 ** rng.randrange(30)) for _ in range(n)]
    matrix = sympy.Matrix(n, n, lambda s, t: (s == t) - discount * chain[s].get(t, 0)).to_DM().to_field()
    truth = matrix.lu_solve(sympy.Matrix(rewards).to_DM().to_field()).to_Matrix()
    assert reduced(chain, rewards, discount) == pytest.approx([float(x) for x in truth], rel=1e-13, abs=0)


def test_a_long_walk_takes_room_in_proportion(reduced):
    n = 3000
    steps = reduced(walk(n), [1] * n, room=10 * n)
    assert steps == pytest.approx([(s + 1) * (n - s) for s in range(n)], rel=1e-12)


@pytest.mark.parametrize("room", [0, 150, 500, 1500])
def test_it_stops_where_there_is_no_more_room(reduced, room):
    rng = random.Random(0)
    assert (
        reduced([dict.fromkeys(rng.sample(range(100), 4), Fraction(1, 5)) for _ in range(100)], [1] * 100, 1, room)
        is None
    )


def test_a_cycle_that_is_never_left_is_worse_than_any_other(reduced):
    trapped, _, risky, safe = reduced([{1: 1}, {0: 1}, {0: Fraction(1, 2)}, {}], [-1, -1, -1, -1])
    assert -np.inf < trapped < risky < -1e100 and safe == -1
