import math
from fractions import Fraction

import pytest
import sympy

from mdpdsl import chain, load, loads
from tests.questions.worked import data, fraction, holds, in_floats
from tests.small_specs import RACING, SEESAW
from tests.solving import brute_force

RUIN = """\
const n = 10
const p = 2/5
discount 1
states 0..n
start n // 2
terminal 0, n
action bet:
    state' ~ {state + 1: p, state - 1: rest}
"""


def paying(table, reward):
    """The chain of the first actions, with another reward."""
    return [[(Fraction(reward(s, state[0][1])), state[0][1])] for s, state in enumerate(table)]


@pytest.mark.parametrize("seed", range(60))
def test_random_chains_against_brute_force(seed):
    table = brute_force.random_table(seed)
    model, states, first = brute_force.to_model(table), range(len(table)), [0] * len(table)
    shares = [brute_force.gain_and_bias(paying(table, lambda s, _, t=t: s == t), first)[0][0] for t in states]
    lengths, _ = brute_force.total(paying(table, lambda s, row: 1), first)
    exact, rough = chain(model, first), chain(in_floats(model), first)
    assert [fraction(exact.long_run(s)) for s in states] == shares
    assert [fraction(exact.probability(fate)) for fate in ("never", "stop")] == [sum(shares), 1 - sum(shares)]
    assert [math.inf if x == sympy.oo else fraction(x) for x in map(exact.length, states)] == lengths
    assert exact.length() == exact.length(0)
    assert holds(rough.beginning.long_run, shares)
    assert holds(rough.beginning.chances, list(map(fraction, exact.beginning.chances.exact)))
    assert math.inf in lengths or holds(rough.lengths.finite, lengths)


def test_the_gamblers_ruin():
    found, win = chain(loads(RUIN)), 1 / (1 + Fraction(3, 2) ** 5)
    assert (fraction(found.probability(10)), fraction(found.probability(0))) == (win, 1 - win)
    assert fraction(found.length()) == (5 - 10 * win) / Fraction(1, 5)
    assert Fraction(data(found)["states"][1]["P(10)_exact"]) == Fraction(1, 2) / (Fraction(3, 2) ** 10 - 1)


def test_a_long_fair_walk_is_proven_in_floats():
    found = chain(in_floats(loads(RUIN, constants={"n": 400, "p": "1/2"})))
    assert holds(found.lengths.finite, [k * (400 - k) for k in range(401)])
    assert data(found)["error_bound"] < 1e-3


def test_digits_that_floats_cannot_prove_are_not_printed():
    model = loads("discount 1\nstates s\nstart s\naction go:\n    over ~ bernoulli(1e-17)\n    stop when over\n")
    assert chain(model).length() == 10**17
    assert "unknown" in chain(in_floats(model)).format()


def test_a_periodic_chain_has_shares_of_time():
    found = chain(loads(SEESAW))
    assert fraction(found.stationary("low")) == Fraction(1, 2)
    assert "period 2" in found.format()


def test_howards_toymaker():
    assert fraction(chain("example:toymaker", "thrifty").stationary("success")) == Fraction(4, 9)


def test_a_horizon_ends_the_episode_too():
    found = chain(loads(RACING, horizon=2), {"cool": "fast", "warm": "fast"})
    assert [str(found.probability(s)) for s in ("cool", "warm", "overheated")] == ["1/4", "1/4", "1/2"]
    assert found.length() == 2


def test_the_discount_plays_no_part():
    assert chain(load("example:random_walk", discount=0.5), state=3).length() == 9


def test_a_long_queue_keeps_its_digits():
    spec = "average\nstates 0..3000\naction serve:\n    state' ~ {min(state + 1, 3000): 2/5, max(state - 1, 0): 3/5}\n"
    found = chain(in_floats(loads(spec)))
    ratio = Fraction(2, 3)
    assert holds(found.settling.stationary.take(slice(50)), [ratio**k / 3 / (1 - ratio**3001) for k in range(50)])
    assert data(found)["error_bound"] < 1e-6


def test_a_matrix_of_counts_has_its_exact_stationary_distribution(tmp_path):
    """Symmetric counts make a reversible chain, in which each state's share is that of its row's total."""
    counts = [[1 + (i * j + i + j) ** 2 % 61 + i * j % 7 for j in range(120)] for i in range(120)]
    (tmp_path / "counts.csv").write_text("\n".join(",".join(map(str, row)) for row in counts))
    found = chain(tmp_path / "counts.csv", normalize=True)
    assert [found.stationary(i) * sum(map(sum, counts)) for i in range(120)] == list(map(sum, counts))
