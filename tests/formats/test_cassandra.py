import random
from fractions import Fraction

import pytest

import mdpdsl
from tests.formats.models import refusal, values

HEAD = "discount: 0.5\nvalues: reward\nstates: cool warm over\nactions: slow R  # R is fast\n"
ENTRIES = """T: slow : cool : cool 1.0
T: slow : warm : cool 0.5
T: slow : warm : warm 0.5
T: R : cool : cool 0.5
T: 1 : 0 : 1 5e-1
T: R : warm : over 1
T: * : over : over 1
R: slow : * : * 1
R: R : cool : * : * 2
R: R : warm : over -10
R: * : over : * 0
"""
MATRICES = """T: slow
1 0 0  0.5 0.5 0
0 0 1
T: R  0.5 0.5 0  0 0 1  0 0 1
R: slow 1 1 1  1 1 1  0 0 0
R: R : cool
2 2 2
R: R : warm -10
"""
OVERRIDES = """start include: cool warm
T: * uniform
T: * : * : * 0.0
T: * identity
T: slow : warm reset
T:R:cool reset
T: R  # a comment: here
: warm
0 0 1
R: R : warm : over 99
R: * : * : * -10
R: slow : * : * 1
R: * : over : * 0
R: R : cool : * +2
"""


@pytest.mark.parametrize("body", [ENTRIES, MATRICES, OVERRIDES])
def test_each_way_to_write_the_racing_car(body):
    model = mdpdsl.loads(HEAD + body)
    assert (list(model.states), list(model.action_names)) == (["cool", "warm", "over"], ["slow", "R"])
    assert values(model) == [Fraction(7, 2), Fraction(5, 2), 0]


def test_costs_are_minimised():
    assert values(mdpdsl.loads(HEAD.replace("reward", "cost") + ENTRIES)) == [Fraction(-2, 3), -10, 0]


@pytest.mark.parametrize(
    ("line", "states", "first"),
    [
        ("start: warm", [1], 1),
        ("start: 2", [2], 1),
        ("start: 0.25 0 0.75", [0, 2], 0.25),
        ("start: uniform", [0, 1, 2], 1 / 3),
        ("start: 0.333333 0.333333 0.333333", [0, 1, 2], 1 / 3),
        ("start exclude: 0", [1, 2], 0.5),
    ],
)
def test_starts(line, states, first):
    start = mdpdsl.loads(f"{HEAD}{line}\n{ENTRIES}").start
    assert (start.states.tolist(), start.probability.floats[0]) == (states, first)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("values", "observations: 2\nvalues", 2, "this is a POMDP"),
        ("T: R : warm", "T: R : wram", 10, "did you mean warm?"),
        ("T: 1 : 0 : 1", "T: 1 : 0 : 3", 9, "numbered 0..2"),
        ("5e-1", "0.4", 9, "sum to 9/10"),
        ("5e-1", "0.2 0.3", 9, "needs 1 number, not 2"),
        ("T: * : over : over 1", "", 4, "action slow in state over"),
        ("0.5\nvalues", "1.5\nvalues", 1, "0..1"),
        ("cool warm over", "99999999999999", 3, "the number of states"),
        ("cool warm over\n", "100000\nT: * uniform\n", 4, "more than"),
        (": over : * 0", ": over : *", 15, "ends too soon"),
        (": over : * 0", ": over : ? 0", 15, "not expected here"),
    ],
)
def test_mistakes_are_located(old, new, line, cause):
    message = refusal(mdpdsl.loads, (HEAD + ENTRIES).replace(old, new))
    assert message.startswith(f"<spec>:{line}:") and cause in message


def test_mutations_give_a_model_or_an_error():
    draw, refused = random.Random(0), 0
    for _ in range(600):
        words = (HEAD + draw.choice([ENTRIES, MATRICES, OVERRIDES])).split(" ")
        for _ in range(draw.randint(1, 2)):
            words[draw.randrange(len(words))] = draw.choice([*words, "", "1/0", "-", "é", "start:", "uniform", "."])
        try:
            mdpdsl.loads(" ".join(words))
        except mdpdsl.SpecError as error:
            assert error.line or "discount" in str(error), " ".join(words)
            refused += 1
    assert 100 < refused < 600


def test_files_as_other_tools_write_them():
    text = "discount: 0.5\nvalues: rewards\nstates: 1\nactions: 1\nT: 0 : 0 : 0 + 1\nR: * : * : * : * - 1\n"
    assert values(mdpdsl.loads(text)) == [-2]
    assert mdpdsl.loads(text.replace("rewards", "costs")).minimize
    assert values(mdpdsl.loads(text.replace("+ 1", "100"), normalize=True)) == [-2]
