"""Each mistake is refused at its place, with its cause."""

from pathlib import Path
from textwrap import dedent

import pytest

from mdpdsl.core.diagnostics import Note, SpecError
from mdpdsl.solving.optimum import optimise
from mdpdsl.solving.settings import Settings
from tests.compiler.support import compiled, refusal

BASE = "discount 0.9\nstate x in 0..2\naction idle: pass\n"
FUEL = BASE + "start 0\ncost fuel: 1\n"
TIMED = "interest 1/10\nstate x in 0..2\naction idle: pass\n"
WORDS = "discount 0.9\nstates cool, warm\naction idle: pass\n"

# What is added to a sound spec, what is underlined, and words of the message.
MISTAKES = [
    (FUEL, "subject to fule <= 3", "fule", "did you mean fuel?"),
    (FUEL, "subject to cost <= 3", "cost", "the objective is called value"),
    (FUEL, "subject to fuel < 3", "<", "expected <= or >="),
    (FUEL, "subject to fuel <= 3, value >= 1", ",", "one constraint"),
    (FUEL, "subject to fuel <= 3 <= 4", "3 <= 4", "not a condition"),
    (FUEL, "subject to fuel <= x", "x", "no current state"),
    (BASE, "cost fuel: 1\nsubject to fuel <= 3", "subject to fuel <= 3", "needs a start"),
    (FUEL, "reward fuel: 1", "fuel", "cannot be a reward"),
    (FUEL, "cost fuel 2", "2", "write cost fuel: AMOUNT"),
    (FUEL, "cost fuel = 2", "=", "write cost fuel: AMOUNT"),
    (FUEL, "minimize fuel", "fuel", "--of NAME"),
    (BASE, "proper", "proper", "needs discount 1"),
    (BASE, "cost 1 per time", "cost 1 per time", "need interest, average or discount 1"),
    (TIMED, "cost 1 per hour", "hour", "write per time"),
    (TIMED, "action a: duration -x", "-x", "0 or more, not -1"),
    (TIMED, "action a: duration 0", "a", "takes no time"),
    (TIMED, "action a: duration = 2", "duration = 2", "lets no time pass"),
    (TIMED, "action a: duration ~ uniform(1..3)", "duration ~ uniform(1..3)", "lets no time pass"),
    (TIMED, "action a: y ~ race({1: x})", "{1: x}", "every rate is 0"),
    (TIMED, "action a: y ~ race({1: 1, 2: rest})", "rest", "rates have no rest"),
    (TIMED, "action a: y ~ exponential(2)", "exponential", "race({done: RATE})"),
    (TIMED, "transitions:\n  1, a -> 1 rate 2", "rate", "a row cannot take time"),
    (BASE, "state b in rational", "rational", "needs reachable"),
    (BASE, "state b in real", "real", "state x in rational"),
    (BASE, "action a: x' ~ {0: 1.5, 1: rest}", "{0: 1.5, 1: rest}", "negative: -1/2"),
    (BASE, "action a: x' ~ {0: x / 2, 1: 1}", "{0: x / 2, 1: 1}", "sum to 3/2"),
    (BASE, "action a: x' ~ {0: rest, 1: rest}", "{0: rest, 1: rest}", "only one probability may be rest"),
    (BASE, "action a: x' ~ {0: rest / 2, 1: 1/2}", "rest", "whole probability"),
    (BASE, "action a: x' ~ {0: exp(-1), 1: 0.632}", "{0: exp(-1), 1: 0.632}", "sum to 0.999879441171"),
    (BASE, "action a: x' ~ {0, 1}", "{0, 1}", "uniform"),
    (BASE, "action a: x' ~ x", "x", "a distribution is expected"),
    (BASE, "action a: x' = x / 2", "x / 2", "x' would be 1/2, outside 0..2"),
    (BASE, "exclude when x == 2\naction a: x' = x + 1", "x + 1", "x=2, which is excluded"),
    (BASE, "exclude when x >= 0", "exclude when x >= 0", "every state is excluded"),
    (BASE, "action idle when x == 1: pass", "idle when x == 1", "idle is given twice"),
    (BASE, "action a(n in [1, 1]): pass", "a(n in [1, 1])", "a(1) is given twice"),
    (BASE, "transitions:\n  1, idle -> 1", "1, idle -> 1", "idle is given twice"),
    (BASE, "action a: x += 1", "x", "assign to x'"),
    (BASE, "action a: x ~ uniform(0..1)", "x", "assign to x'"),
    (BASE, "action a: y' = 1", "y'", "unknown name y'"),
    (BASE, "action a: n += 1", "n", "unknown name n"),
    (BASE, "action a when x' > 0: pass", "x'", "next state"),
    (BASE, "def f() = x'", "x'", "next state"),
    (BASE, "def f() = n\naction a:\n  n = 1\n  reward f()", "n", "unknown name n"),
    (BASE, "action a:\n  if x > 0: n = 1\n  reward n", "n", "only on other paths"),
    (BASE, "action a:\n  for i in 0..x: pass", "0..x", "must be constant"),
    (BASE, "action a: a, b = 1, 2, 3", "a, b", "2 values are expected"),
    (BASE, "action a: reward {0: 1}", "{0: 1}", "a number is expected"),
    (BASE, "action a: cost = 1", "cost", "starts a statement"),
    (BASE, "action a: n, stop = 1, 2", "stop", "starts a statement"),
    (BASE, "action a: reward inf", "inf", "only in a claim"),
    (BASE, "def f() = V(0)\nreward f()", "V(0)", "only in a claim"),
    (BASE, "reward 1 when x ~= 1", "x ~= 1", "only in a claim"),
    (BASE, "reward stage", "stage", "needs a horizon"),
    (BASE, "horizon 2\nexclude when stage == 1", "stage", "exclude cannot read stage"),
    (BASE, "final 1", "final 1", "needs a horizon"),
    (BASE, "const c = x", "x", "no current state"),
    (BASE, "const c = 1\nconst c = 1", "c", "repeated"),
    (BASE, "const c = 1\ndef c() = 1", "c", "repeated"),
    (BASE, "discount 0.9", "discount 0.9", "repeated"),
    (BASE, "state x in bool", "x in bool", "repeated"),
    (BASE, "start 0\nstart 1", "start 1", "repeated"),
    (BASE, "policy p = idle\npolicy p = idle", "p", "repeated"),
    (BASE, "average", "average", "cannot be used with discount"),
    (BASE, "horizon -1", "-1", "0..1,000,000"),
    (BASE, "state y in 1..0", "1..0", "no values"),
    (BASE, "state y in {a, b, a}", "a", "the state a is repeated"),
    (BASE, "states a, b", "states a, b", "only state variable"),
    (BASE, "state y in bool\ntransitions:\n  0 -> 0", "transitions", "exactly one state variable"),
    (BASE, "const x = 1", "x", "named like a state"),
    (BASE, "const idle = 1", "idle", "named like an action"),
    (BASE, "const a = f()\ndef f() = a", "f", "refers to itself"),
    (BASE, "def f(a) = a\nreward f(b=1)", "f(b=1)", "no argument b"),
    (BASE, "def f(a) = a\nreward f", "f", "is a function"),
    (BASE, "reward maxx(x, 1)", "maxx", "did you mean max?"),
    (BASE, "terminal 3", "3", "the states are 0..2"),
    (BASE, "start (0, 1)", "(0, 1)", "there is no state (0, 1)"),
    (BASE, "start ~ {0: 1/2, 5: 1/2}", "{0: 1/2, 5: 1/2}", "there is no state 5"),
    (BASE, "exclude when x == 0\nstart 0", "0", "it is excluded"),
    (BASE, "exclude when x == 0\nterminal 0", "0", "it is excluded"),
    (BASE, "reachable", "reachable", "needs a start"),
    (BASE, "const top = 2\naction a:\n  n ~ {0: 1/2, tpo: 1/2}", "tpo", "among numbers"),
    (BASE, "const top = 2\nconst t = {top, tpo}", "tpo", "among numbers"),
    (BASE, "action a(n in {1, two}): pass", "two", "among numbers"),
    (BASE, "action a(d in [up, 1]): pass", "up", "unknown name up"),
    (BASE, "const t = {a: b}", "b", "unknown name b"),
    (BASE, "action a(d in {up, down}): reward x == up", "up", "x can never be up"),
    (BASE, 'action a(d in {up, down}): reward d != "upp"', '"upp"', "d can never be upp"),
    (BASE, "action a:\n  w ~ {sun: 1/2, rain: 1/2}\n  reward w in {sun, idle}", "idle", "w can never be idle"),
    (WORDS, "reward state' == idle", "idle", "state' can never be idle"),
    (WORDS, "action a: state' ~ {cool: 1/2, wram: 1/2}", "wram", "did you mean warm?"),
    (WORDS, "action a: state' = idle", "idle", "outside {cool, warm}"),
    (WORDS, "const cool = 1", "cool", "named like a state"),
    (WORDS, "transitions:\n  cool, a -> cool\n  warm, a -> wram", "wram", "did you mean warm?"),
    (WORDS, "transitions:\n  cool, a -> {cool: 1, hot: 0}", "hot", "there is no state hot"),
    (WORDS, "terminal warm\ntransitions:\n  cool, a -> cool\n  warm, a -> cool", "warm, a -> cool", "is terminal"),
    (WORDS, "transitions:\n  cool -> cool prob rest\n  cool -> warm prob rest", "cool -> cool prob rest", "only one"),
    (WORDS, "transitions:\n  cool -> cool prob 1.5\n  cool -> warm prob rest", "rest", "negative"),
    (WORDS, "transitions:\n  cool, a -> cool reward 1/22\n  warm, abc -> warm reward 100/0", "100/0", "by zero"),
    (WORDS, "transitions:\n  cool -> cool reward 1 reward 2", "reward", "given twice"),
    (BASE, "const seasons = [dry]", "dry", 'write "dry"'),
    (BASE, "const low = 0\nstate y in {low, high}", "high", "low is a constant"),
    (BASE, "terminal 0..1", "0..1", "x in 0..1"),
    (BASE, "reward 1 when x in [0..1]", "0..1", "needs no brackets"),
    (BASE, "action a:\n  n ~ uniform({1..6})\n  reward n", "n", "a number is expected"),
    (BASE, "reward [[1]][x, 0]", "[[1]][x, 0]", "a[i][j]"),
    (BASE, "action a: n ~ {1 / x: rest, 7: 1/2}", "1 / x", "by zero"),
    (WORDS, "policy p = idel", "idel", "did you mean idle?"),
    (WORDS, "action a when state == cool: pass\npolicy p = a", "a", "not an available action"),
    (WORDS, "policy p = {idle: 0.9}", "{idle: 0.9}", "sum to 9/10"),
    (WORDS, "action a: pass\npolicy p = {cool: a}", "{cool: a}", "leaves out"),
    (WORDS, "expect V(cool)", "V(cool)", "true or false"),
    (WORDS, "expect V(cool, polcy=uniform) > 0", "polcy=uniform", "did you mean policy?"),
    (WORDS, "expect V(cool, policy=best) > 0", "best", "unknown policy"),
    (WORDS, "expect V(cool, stage=0) > 0", "stage=0", "needs a horizon"),
    (WORDS, "expect gain(cool) > 0", "gain(cool)", "average"),
    (WORDS, "expect V(state) > 0", "state", "no current state"),
    (WORDS, "expect V(cool) ~= 1/3", "1/3", "as written"),
    (WORDS, "expect V(cool) > 0 with gamma = 1", "gamma = 1", "no constant gamma"),
]


@pytest.mark.parametrize(("base", "mistake", "underlined", "words"), MISTAKES, ids=[case[1] for case in MISTAKES])
def test_mistakes(base, mistake, underlined, words):
    (diagnostic,) = refusal(base + mistake).diagnostics
    span = diagnostic.span
    assert span.source.line(span.line)[span.column - 1 : span.end_column - 1] == underlined
    assert words in str(diagnostic)


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("refused/*.mdp")), ids=lambda path: path.stem)
def test_refused_as_the_first_line_says(path):
    text = path.read_text("utf-8")
    line, words = text.partition("\n")[0].removeprefix("# refused: line ").split(": ", 1)
    with pytest.raises(SpecError) as caught:
        optimise(compiled(text), Settings())
    assert line in ("any", str(caught.value.line))
    assert all(word in str(caught.value) for word in words.split(", "))


def test_a_local_called_duration_gets_a_note_where_nothing_takes_time():
    with pytest.warns(Note, match="lets no time pass"):
        compiled(BASE + "action a: duration = 2")


def test_a_message_shows_the_state_the_action_and_the_draws():
    error = refusal("""
        discount 0.9
        state stock in 0..10
        action order(n in 0..3):
            demand ~ {0: 1/2, 5: 1/2}
            sold = min(demand, stock)
            late ~ bernoulli(1/2)
            if not late:
                stock' = stock + n - sold
    """)
    assert str(error) == dedent("""\
        spec.mdp:8:18: error: stock' would be 11, outside 0..10
          8 |         stock' = stock + n - sold
            |                  ^^^^^^^^^^^^^^^^
          in state stock=8, action order(3), with demand=0, late=false
          help: a next state is never clamped: rule this case out, or write min(..., 10)""")


def test_independent_errors_come_together():
    error = refusal("""
        const share = 1 / 0
        const follows = share + 1
        discount 0.9
        states a, b
        action one: reward folows
        action two: state' ~ {a: 0.5}
        action three: reward follows
        transitions:
            a, x -> a prob 0.2
            b, x -> a prob 0.3
    """)
    assert [(d.span.line, d.message) for d in error.diagnostics] == [
        (1, "division by zero"),
        (5, "unknown name folows"),
        (6, "the probabilities sum to 1/2, not 1"),
        (9, "the probabilities sum to 1/5, not 1"),
        (10, "the probabilities sum to 3/10, not 1"),
    ]


def test_an_empty_file():
    assert [d.message for d in refusal("# nothing\n").diagnostics] == [
        "the spec has no discount",
        "the spec has no states",
    ]
