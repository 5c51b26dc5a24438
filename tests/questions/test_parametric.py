import json
import random

import pytest
import sympy
from sympy import Rational, oo, sqrt

import mdpdsl
from mdpdsl import SpecError, loads, regions
from tests.small_specs import RACING

# Sutton and Barto, Exercise 3.22: 1 / (1 - gamma^2) against 2 gamma / (1 - gamma^2).
LEFT_OR_RIGHT = """\
const gamma = 0.9
discount gamma
states top, west, east
transitions:
    top, left -> west reward 1
    top, right -> east
    west -> top
    east -> top reward 2
"""


def bandit(*rewards, head="discount 0"):
    actions = "".join(f"action a{k}:\n    reward {reward}\n" for k, reward in enumerate(rewards))
    return loads(f"const x = 1/7\n{head}\nstates s\n{actions}")


def ends(result):
    return [result[0].low.exact, *(piece.high.exact for piece in result)]


def test_a_threshold_with_its_formulas_and_a_pole_at_discount_1():
    result = regions(loads(LEFT_OR_RIGHT), "gamma=0..1")
    gamma = result.symbol
    assert ends(result) == [0, Rational(1, 2), 1]
    assert [piece.action("top") for piece in result] == ["left", "right"]
    assert sympy.simplify(result[1].value("top") - 2 * gamma / (1 - gamma**2)) == 0
    assert result.exceptions == [1]
    assert result[0].low.is_included


def test_the_eight_thresholds_of_the_4x3_world():
    thresholds = regions("example:world_4x3", {"living": (-2, 0)}).thresholds
    expected = [-1.6497, -1.5643, -0.7311, -0.4526, -0.0850, -0.0448, -0.0274, -0.0221]
    assert [round(float(each), 4) for each in thresholds] == expected


def test_long_formulas_and_roots_in_the_discount_are_read_back():
    """Against exact solving inside each piece, and in floats at each threshold, where two policies must tie."""
    result = regions("example:frozen_lake", "discount=0.5..0.999")
    pieces, gamma = json.loads(result.format("json"))["regions"], result.symbol
    for piece, written in zip(result, pieces, strict=True):
        inside = Rational(str(round((piece.low.value + piece.high.value) / 2, 6)))
        truth = mdpdsl.solve("example:frozen_lake", "exact", discount=inside).value()
        assert sympy.sympify(written["states"][0]["exact"]).subs(gamma, inside) == truth
        assert float(sympy.sympify(written["to"])) == pytest.approx(written["to_value"], abs=1e-14)
    assert len(result) > 1 and "CRootOf" in pieces[0]["to"]


def test_a_later_decision_splits_the_q_of_an_action_that_is_not_played():
    rows = "a, quit -> end reward 9", "a, go -> b", "b, one -> end reward 1", "b, other -> end reward x"
    head = "const x = 0\nhorizon 2\nstates a, b, end\nterminal end\nstart a\nreachable\ntransitions:\n"
    model = loads(head + "".join(f"    {row}\n" for row in rows))
    pieces = regions(model, "x=0..2", q=True)
    assert [piece.q("a", "go") for piece in pieces] == [1, pieces.symbol]
    [whole] = regions(model, "x=0..2")
    with pytest.raises(SpecError, match="ask for q"):
        whole.q("a", "go")


def test_a_piece_narrower_than_any_float():
    result = regions(bandit("0", "1e-80 - (x - 1/3)^2"), "x=0..1")
    assert result.thresholds == [Rational(1, 3) - Rational(1, 10**40), Rational(1, 3) + Rational(1, 10**40)]
    assert [piece.action("s") for piece in result] == ["a0", "a1", "a0"]


def test_irrational_thresholds_are_read_back_by_sympy():
    result = regions(bandit("2", "x^2", "x^5 - x - 100"), "x=-2..3")
    texts = [piece["to"] for piece in json.loads(result.format("json"))["regions"]]
    first, second, third, _ = (sympy.sympify(text, locals={"x": sympy.Symbol("x")}) for text in texts)
    assert (first, second) == (-sqrt(2), sqrt(2))
    assert abs((third**5 - third - 100 - third**2).evalf(40)) < 1e-30


@pytest.mark.parametrize("head", ["discount 1/2", "horizon 2", "average"])
def test_no_split_at_a_touch_or_a_lasting_tie(head):
    result = regions(bandit("-(x - 1/2)^2", "0", "-(x^2 - 1/2)^2", "x - x", head=head), "x=0..1")
    assert len(result) == 1
    assert result[0].optimal_actions("s") == ["a1", "a3"]


def test_infinite_pieces_and_the_point_between():
    result = regions(bandit("x", head="discount 1"), "x=-1..1")
    assert [piece.value("s") for piece in result] == [-oo, oo]
    assert result.exceptions == [0]


def test_an_infinite_piece_splits_only_where_no_one_policy_serves():
    assert len(regions(bandit("x", "1", head="discount 1"), "x=-1..1")) == 1
    assert [piece.action("s") for piece in regions(bandit("x", "1 - x", head="discount 1"), "x=-1..2")] == ["a1", "a0"]


def test_a_loop_that_is_free_at_one_point_only():
    model = loads("const x = 1\ndiscount 1\nstates s\naction wait:\n    cost x^2\naction go:\n    cost 1\n    stop\n")
    result = regions(model, "x=-1..2")
    assert [piece.value("s") for piece in result] == [-1, -1]
    assert result.exceptions == [0]


def test_a_pole_in_a_reward():
    result = regions(bandit("1/x", "0"), "x=-1..2")
    assert [(piece.action("s"), piece.low.is_included) for piece in result] == [("a1", True), ("a0", False)]


def test_the_bias_decides_between_equal_gains():
    spec = (
        "const x = 0\naverage\nstates s, t\ntransitions:\n    s, a -> t reward 1\n    s, b -> t reward x\n    t -> t\n"
    )
    assert regions(loads(spec), "x=0..3").thresholds == [1]


def test_a_model_from_arrays_varies_in_its_discount():
    model = mdpdsl.from_dict(
        {0: {"now": [(1, 2, 1)], "later": [(1, 1, 0)]}, 1: {"go": [(1, 2, 3)]}, 2: {}}, discount=0.5
    )
    assert regions(model, "discount=0..1").thresholds == [Rational(1, 3)]


@pytest.mark.parametrize(
    ("over", "cause"),
    [
        ("gamma=0..2", "the discount is above 1"),
        ("gamma=1..0", "is empty"),
        ("gamma", "NAME=LO..HI"),
        ("gama=0..1", "gama"),
        ("gamma=0..sqrt(1/2)", "exact|irrational"),
    ],
)
def test_refusals(over, cause):
    with pytest.raises(SpecError, match=cause):
        regions(loads(RACING), over)


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "html", "csv", "json"])
def test_every_format_names_both_policies(format):
    text = regions(loads(LEFT_OR_RIGHT), "gamma=0..1", q=True).format(format)
    assert "left" in text and "right" in text


def random_spec(rng):
    """With x in its rewards, its probabilities and perhaps its discount."""
    head = rng.choice(["discount x", "discount 3/4", "discount 1", "discount 1", "horizon 3", "average"])
    rows = []
    for state in range(3):
        for action in "abc"[: rng.randint(1, 3)]:
            reward = rng.choice(["0", "0", "-1", "-2", "x - 1/2", "-x", "1/4 - x^2", "-(x - 1/3)^2", "x - 1"])
            first, second = rng.sample(range(4), 2)
            target = rng.choice([first, first, f"{{{first}: x, {second}: rest}}", f"{{{first}: 1/3, {second}: rest}}"])
            rows.append(f"    {state}, {action} -> {target} reward {reward}\n")
    sense = rng.choice(["", "", "minimize\n"])
    states = f"states 0..3\nterminal 3 value {rng.randint(-2, 2)}"
    return f"const x = 3/7\n{head}\n{sense}{states}\ntransitions:\n{''.join(rows)}"


def points_of(piece):
    """Its middle, each end that it claims, and a hair inside both ends."""
    low, high = (Rational(str(sympy.N(end.exact, 40))) for end in (piece.low, piece.high))
    hair = (high - low) / 10**12
    claimed = [end.exact for end in (piece.low, piece.high) if end.is_included and end.exact.is_Rational]
    return [(low + high) / 2 + hair, low + hair, high - hair], claimed


@pytest.mark.parametrize("seed", range(40))
def test_pieces_agree_with_exact_solving(seed):
    spec = random_spec(random.Random(seed))
    try:
        result = regions(loads(spec), "x=0..1")
    except SpecError as error:
        point = str(error).partition("at x = ")[2].partition(",")[0]
        with pytest.raises(SpecError, match="no total"):
            mdpdsl.solve(loads(spec, {"x": point}), "exact")
        return
    assert (result[0].low.exact, result[-1].high.exact) == (0, 1)
    assert [piece.low.exact for piece in result[1:]] == result.thresholds
    for piece in result:
        inside, claimed = points_of(piece)
        for point in inside + claimed:
            model = loads(spec, {"x": str(point)})
            solution = mdpdsl.solve(model, "exact")
            truth = [solution.value(state) for state in range(4)]
            assert [piece.value(state).subs(result.symbol, point) for state in range(4)] == truth
            if point in inside:
                assert all(piece.optimal_actions(state) == solution.optimal_actions(state) for state in range(4))
            if point in inside and model.horizon is None:
                earned = mdpdsl.evaluate(model, [piece.action(state) for state in range(4)], "exact")
                assert [earned.value(state) for state in range(4)] == truth
