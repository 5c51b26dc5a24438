"""Formulas and regions where steps take time."""

import os

import pytest
import sympy
from sympy import Rational

import mdpdsl
from tests.solving import wider_models as wider

MACHINE = """
const a = 1/10
const failure = 1/2
interest a
states up, down
action run when state == up:
    reward 10 per time
    state' ~ race({down: failure})
action repair(rate in {1, 4}) when state == down:
    cost rate^2 per time
    state' ~ race({up: rate})
"""


def test_the_value_in_the_interest_and_a_rate():
    """From a V(up) = 10 + f (V(down) - V(up)) and a V(down) = -16 + 4 (V(up) - V(down))."""
    found = mdpdsl.solve(mdpdsl.loads(MACHINE), symbolic="a,failure")
    a, f = found.symbols.values()
    assert sympy.cancel(found.value("up") - (10 * (a + 4) - 16 * f) / (a * (a + 4 + f))) == 0


def test_the_failure_rate_at_which_quick_repair_stops_paying():
    """The gains are (40 - 16 f) / (4 + f) and (10 - f) / (1 + f), which meet at 0 and 6/5."""
    pieces = mdpdsl.regions(mdpdsl.loads(MACHINE, average=True), "failure=0..5")
    assert (pieces.thresholds, pieces.exceptions) == ([Rational(6, 5)], [0])
    assert [piece.action("down") for piece in pieces] == ["repair(4)", "repair(1)"]


@pytest.mark.parametrize(
    ("over", "cause"),
    [("failure=-1..1", "is negative"), ("a=-1..1", "is negative"), ("discount=0..1", "discount")],
)
def test_refusals(over, cause):
    with pytest.raises(mdpdsl.SpecError, match=cause):
        mdpdsl.regions(mdpdsl.loads(MACHINE), over)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 6))))
@pytest.mark.parametrize("head", ["average", "interest x", "interest 1/3", "interest 1/3\nhorizon 2", "discount 1"])
def test_pieces_agree_with_exact_solving(head, seed):
    steps = wider.random_steps(seed, (1, 2, 5), 0.3 * (head == "discount 1" or seed % 3 == 0), amounts=(-3, -1, 0))
    text = wider.spec(steps, f"const x = 1\n{head}\ncost x per time", races=True)
    model = mdpdsl.loads(text.replace("})", " * x})", 2))
    pieces = mdpdsl.regions(model, "x=0..4", q=True)
    mixed = mdpdsl.evaluate(model, "uniform", symbolic="x") if head != "discount 1" else None
    for piece in pieces:
        x = Rational(piece.low.value * 0.3 + piece.high.value * 0.7).limit_denominator(10**6)
        truth = mdpdsl.solve(model.with_constants(x=str(x)), "exact")
        for state in model.states:
            assert piece.value(state).subs(pieces.symbol, x) == truth.value(state)
            assert piece.q(state, "a0").subs(pieces.symbol, x) == truth.q(state, "a0")
        if mixed:
            assert mixed.value().subs(pieces.symbol, x) == mdpdsl.evaluate(truth.model, "uniform").value()
