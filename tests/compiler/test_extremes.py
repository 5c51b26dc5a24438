"""Numbers from 1e-400 to 1e400 in approximate models. No bound may be false; the oracle is mpmath at 3,000 digits."""

import random
import warnings
from fractions import Fraction
from itertools import product

import mpmath
import numpy as np
import pytest
from mpmath import mpf

import mdpdsl
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.model import Constraint
from mdpdsl.core.numbers import parse_rational
from tests.compiler.support import compiled, fraction, refusal, rules

STATES, ACTIONS = 3, 2


def magnitude(draw, low, high):
    """A positive number, exact or irrational, as a spec and as mpmath write it."""
    power = draw.choice([draw.randint(low, high), draw.randint(max(low, -20), min(high, 3)), min(high, 0)])
    if draw.random() < 0.5:
        return f"1e{power}", mpf(10) ** power
    return f"exp({power * 23} / 10)", mpmath.exp(mpf(power * 23) / 10)


def random_model(seed):
    """The text, and the optimal values by trying every policy. Every choice may end, however rarely."""
    draw = random.Random(seed)
    gap_text, gap = magnitude(draw, -400, -1)
    discount_text, discount = draw.choice(
        [("0.9", mpf(9) / 10)] * 2 + [("1", mpf(1))] * 2 + [(f"1 - {gap_text}", 1 - gap)]
    )
    lines = [f"discount {discount_text}", f"state s in 0..{STATES}", f"terminal {STATES} value sqrt(2)"]
    rows = {}
    for state, action in product(range(STATES), range(ACTIONS)):
        (rare_text, rare), (reward_text, reward) = (
            magnitude(draw, -400, -1),
            magnitude(draw, -400, draw.choice([2, 2, 400])),
        )
        other, sign, is_paid_rarely = draw.randrange(STATES), draw.choice([1, -1]), draw.random() < 0.5
        written = draw.choice([f"{{true: {rare_text}, false: rest}}", f"{{false: 1 - {rare_text}, true: rest}}"])
        is_exit_rare = draw.random() < 0.3
        lines += [
            f"action a{action} when s == {state}:",
            f"    rare ~ {written}",
            f"    reward {sign} * {reward_text}" + " when rare" * is_paid_rarely,
            f"    s' = {STATES} if rare == {str(is_exit_rare).lower()} else {other}",
        ]
        ending = rare if is_exit_rare else 1 - rare
        paid = sign * reward * (rare if is_paid_rarely else 1) + discount * ending * mpmath.sqrt(2)
        rows[state, action] = paid, other, discount * (1 - ending)
    values = []
    for policy in product(range(ACTIONS), repeat=STATES):
        matrix = mpmath.eye(STATES)
        for state, action in enumerate(policy):
            matrix[state, rows[state, action][1]] -= rows[state, action][2]
        values.append(mpmath.lu_solve(matrix, [rows[pair][0] for pair in enumerate(policy)]))
    return "\n".join(lines), [max(value[state] for value in values) for state in range(STATES)]


def is_proven(seed):
    """Whether the model gets a finite bound, which must then hold."""
    with mpmath.workdps(3000), warnings.catch_warnings():
        warnings.simplefilter("ignore", mdpdsl.ToleranceWarning)
        text, truth = random_model(seed)
        try:
            solution = mdpdsl.solve(compiled(text))
        except SpecError:
            return False
        if solution.error_bound < np.inf:
            for found, true in zip(solution.values.tolist(), truth, strict=False):
                assert abs(mpf(found) - true) <= solution.error_bound, text
        return solution.error_bound < np.inf


def test_no_bound_is_false():
    assert sum(map(is_proven, range(60))) >= 30


@pytest.mark.parametrize("power", [100, 300, 5000, 10**9])
@pytest.mark.parametrize("draw", ["{{0: 1 - {0}, 1: rest}}", "{{0: 1 - {0}, 1: {0}}}", "bernoulli(1 - {0})"])
def test_a_rare_outcome_is_kept(power, draw):
    model = compiled(f"discount 1\nstate x in 0..1\naction a: x' ~ {draw.format(f'exp(-{power})')}")
    assert len(model.process.successor) == 4


@pytest.mark.parametrize("power", [230, 700, 900])
def test_a_rare_outcome_with_a_huge_cost(power):
    spec = (
        f"discount 0.9\nstates a\naction go:\n  safe ~ bernoulli(1 - exp(-{power}))\n  cost exp({power}) when not safe"
    )
    solution = mdpdsl.solve(compiled(spec))
    assert abs(solution.value("a") + 10) <= solution.error_bound < 1e-6


@pytest.mark.parametrize("size", [3, 600])  # few rows are computed one by one, and many in floats
@pytest.mark.parametrize(
    "truth",
    [
        "1 - exp(-300 - x) < 1 and exp(-900 - x) > 0 and exp(-900 - x)",
        "1 - exp(-300 - x) != 1 - exp(-301 - x)",
        "1 / (1 + exp(-400 - x)) < 1",
        "floor(1 - exp(-300 - x)) == 0 and ceil(1 + exp(-300 - x)) == 2",
        "min(1, 1 - exp(-300 - x)) < 1 and max(0, -exp(-900 - x)) == 0",
        "sqrt(2) + x * 1e-400 > sqrt(2)",
        "exp(900 + x) + 1 > exp(900 + x)",
        "floor(exp(300)) % 10 == 5",
        "1 - exp(-300 - x) not in 0..1 and 1 - exp(-300 - x) not in {0, 1}",
        "len({1 - exp(-300), 1 - exp(-400), 1, sqrt(8), 2 * sqrt(2), sqrt(2) ** 2, 2}) == 5",
        "log(6) == log(2) + log(3) and 1 / (1 + exp(1)) + exp(1) / (1 + exp(1)) == 1",
        "x / 3e20 + 1 / 7e20 > x / 3e20 and x / 3e20 + 1 / 7e20 - 1 / 7e20 == x / 3e20",
    ],
)
def test_comparisons_are_proven(size, truth):
    model = compiled(f"discount 0.9\nstate x in 1..{size}\naction a: reward 1 if {truth} else 0")
    assert model.process.reward.floats.min() == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("reward 1 when 1 / (1 + exp(-1e6)) == 1", "not known closely enough"),
        ("x' ~ {0: 1 / (1 + exp(-1e6)), 1: rest}", "not known closely enough"),
        ("x' ~ {0: 1, 1: exp(-300)}", "sum to 1 + 5.15e-131, not 1"),
        ("x' ~ {0: 1, 1: 1e-100}", "sum to about 1 + 1.00e-100, not 1"),
        ("x' ~ {0: 1 + exp(-300), 1: rest}", "is negative: -5.14820022241e-131"),
        ("x' = 1 - exp(-300)", "would be 1 - 5.15e-131"),
        ("x' = 3 ** 200 / 7 ** 100", "would be about 82119622166.2"),
    ],
)
def test_what_is_not_proven_is_refused(line, message):
    assert message in str(refusal(f"discount 0.9\nstate x in 0..1\naction a: {line}"))


def test_long_probabilities_are_floats_first_and_exact_on_demand():
    draws = "e ~ {0: x / 3**30, 1: rest}\n  f ~ {0: x / 7**20, 1: rest}\n"
    draws += "  x' = 1 + e + f\n  reward f\n  stop when e == f + 1"
    process = compiled(f"discount 0.9\nstate x in 1..4000\naction a:\n  {draws}").process
    chances = [(Fraction(x, 3**30), Fraction(x, 7**20)) for x in range(1, 4001)]
    truth = [chance for p, q in chances for chance in (p * q, p * (1 - q), (1 - p) * (1 - q))]
    assert process.probability.radius is not None
    assert process.probability.floats == pytest.approx(list(map(float, truth)), rel=1e-14, abs=0)
    assert list(map(fraction, process.probability.exact_at(np.array([11999, 4, 9000])))) == [
        truth[k] for k in (11999, 4, 9000)
    ]
    assert list(map(fraction, process.reward.exact)) == [1 - q for _, q in chances]


def test_a_long_fraction_is_cut_to_a_fraction():
    with pytest.raises(ValueError, match=r"^11111111\.\.\.11111111/0 divides"):
        parse_rational("1" * 99 + "/0")
    assert str(Constraint("fuel", True, parse_rational("0." + "9" * 40))) == "fuel <= about 1"


def test_a_discount_near_one_keeps_its_distance_from_one():
    model = compiled("discount 1 - exp(-300)\nstates a\naction b: reward 1")
    assert float(1 - fraction(model.discount)) == pytest.approx(float(mpmath.exp(-300)), rel=1e-15, abs=0)


def test_long_fractions_are_floats_first_and_exact_on_demand():
    rate = 0.0312345678912345
    model = compiled(
        "const r = 0\ndiscount 0.9\nstate x in 1..900\naction a: reward ((1 + r) * x - r * r * 900) ** -2 - 1",
        constants={"r": rate},
    )
    r, reward = fraction(model.origin.constant("r")), model.process.reward
    truth = [((1 + r) * x - r * r * 900) ** -2 - 1 for x in range(1, 901)]
    assert model.approximation is None and list(map(fraction, reward.exact)) == truth
    assert all(
        abs(type(r)(x) - true) <= error for x, true, error in zip(reward.floats, truth, reward.error(), strict=True)
    )


@pytest.mark.parametrize(
    "rule",
    [
        "action a: x' ~ p",
        "def row() = p\naction a:\n  q = row()\n  x' ~ {x: q[0], 1 - x: q[1]}",
        "transitions:\n  0 -> {0: p[0], 1: p[1]}\n  1 -> {1: p[0], 0: rest}",
    ],
)
def test_floats_may_miss_one_by_rounding(rule):
    spec = f"const p = [1/3, 2/3]\ndiscount 0.9\nstate x in 0..1\nstart ~ p\n{rule}"
    model = compiled(spec, constants={"p": np.array([0.3333333333, 0.6666666666])})
    ((_, outcomes),) = rules(model)[0].values()
    assert sum(outcomes.values()) == 1 and outcomes[0] == pytest.approx(1 / 3, abs=1e-15)
    assert "sum to" in str(refusal(spec, constants={"p": [0.333, 0.666]}))
    assert "sum to" in str(refusal(spec, constants={"p": "[0.3333333333, 0.6666666666]"}))


def test_full_width_marks_and_digits():
    wide = "discount ０．９\nstate x in ０．．２\naction a（k in ｛１，２｝）：  ＃ 注"
    wide += "\n\u3000x＇ ＝ min（x ＋ k、 ２）\n\u3000reward －１"
    plain = "discount 0.9\nstate x in 0..2\naction a(k in {1, 2}):\n x' = min(x + k, 2)\n reward -1"
    assert rules(compiled(wide)) == rules(compiled(plain))


def test_full_width_within_a_word_is_kept():
    model = compiled("discount 0.9\nstates s１，s1，１号，“冷，热”，'甲：１'，＂乙，丙＂\naction a: pass")
    assert list(model.states) == ["s１", "s1", "１号", "冷，热", "甲：１", "乙，丙"]


def random_formula(draw, depth):
    """A positive or mixed-sign function of x, as a spec writes it and for mpmath."""
    if not depth:
        (text, size), shift = magnitude(draw, -400, 400), draw.randrange(3)
        return draw.choice(
            [(text, lambda x: size), (f"{text} * x", lambda x: size * x), (f"x - {shift}", lambda x: mpf(x - shift))]
        )
    (a, f), (b, g) = random_formula(draw, depth - 1), random_formula(draw, draw.randrange(depth))
    return draw.choice(
        [
            (f"({a}) + ({b})", lambda x: f(x) + g(x)),
            (f"({a}) - ({b})", lambda x: f(x) - g(x)),
            (f"({a}) + ({b}) - ({a})", g),
            (f"({a}) * ({b})", lambda x: f(x) * g(x)),
            (f"({a}) / (abs({b}) + 1e-350)", lambda x: f(x) / (abs(g(x)) + mpf(10) ** -350)),
            (f"max({a}, {b})", lambda x: max(f(x), g(x))),
            (f"abs({a}) ** 0.3", lambda x: abs(f(x)) ** (mpf(3) / 10)),
            (f"log(1 + abs({a}))", lambda x: mpmath.log(1 + abs(f(x)))),
            (f"exp(-1 / (1 + abs({a})))", lambda x: mpmath.exp(-1 / (1 + abs(f(x))))),
            (f"(1 if {a} > x / 7 + 1 / 9 else {b})", lambda x: 1 if f(x) > mpf(x) / 7 + mpf(1) / 9 else g(x)),
        ]
    )


def is_enclosed(seed):
    """Whether the formula is accepted. Its floats must then hold the truth, and call nothing else 0."""
    with mpmath.workdps(3000):
        text, truth = random_formula(random.Random(seed), 3)
        try:
            reward = compiled(f"discount 0\nstate x in 1..40\naction a: reward {text}").process.reward
        except SpecError:
            return False
        for x in 1, 2, 17, 40:
            true, found = truth(x), reward.floats[x - 1]
            assert abs(true) > 1e308 if np.isinf(found) else abs(found - true) <= reward.error()[x - 1], text
            assert reward.straddles_zero[x - 1] or reward.signs[x - 1] == mpmath.sign(true), text
    return True


def test_formulas_in_many_states_hold_the_truth():
    assert sum(map(is_enclosed, range(60))) >= 45


@pytest.mark.parametrize("rare", [1e-20, 1e-300, 5e-324])
def test_a_tiny_float_is_not_zero(rare):
    model = compiled("const p = []\ndiscount 1\nstate x in 0..1\naction a: x' ~ p", constants={"p": [1.0, rare]})
    assert len(model.process.successor) == 4
