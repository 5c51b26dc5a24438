import math

import pytest

import mdpdsl
from tests.guarded.support import DIE, ROUTES, answer, load, refusal


def module(*lines, type="mdp", after=""):
    return "\n".join([type, "module m", *lines, "endmodule", after])


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("1/2 + 1/2 * 3", 2),
        ("-2^2 + 2^3^2", 68),
        ("round(-1.5) + round(2.5) + floor(7/2) + ceil(0.1)", 6),
        ("mod(-1, 5) + pow(2, 3) + log(8, 2) + func(max, 1, 2, 3) + min(4, 5)", 22),
        ("!1=2 & true ? 3 : 4", 3),
        ("(false => true => false) & (true <=> 1<2) | false ? 1 : false ? 2 : 3", 1),
        ("0.1 + 0.2 = .3 ? 1e1 : 0", 10),
    ],
)
def test_expressions_have_prisms_precedence_and_exact_values(expression, value):
    text = module(f"x : [0..99] init {expression};")
    assert load(text, "Pmax=? [ F false ]").states[0] == value


def test_a_renaming_swaps_at_once_and_reaches_into_formulas():
    text = """mdp
    formula free = y=0;
    module a  x : [0..1];  [go] x=0 & free -> (x'=1);  endmodule
    module b = a [x=y, y=x, go=run] endmodule"""
    model = load(text, "Pmax=? [ F x=1 & y=1 ]")
    assert list(model.states) == [(0, 0), (0, 1), (1, 0)]
    assert [list(model.actions(state)) for state in range(3)] == [["go", "run"], ["deadlock"], ["deadlock"]]


def test_synchronised_commands_multiply_and_each_combination_is_a_choice():
    text = """mdp
    module a  x : [0..2];  [t] x=0 -> 1/3 : (x'=1) + 2/3 : (x'=2);  [t] x=0 -> (x'=2);  [] x=0 -> true;  endmodule
    module b  y : [0..1];  [t] y=0 -> 1/4 : (y'=1) + 3/4 : true;  endmodule"""
    solution = mdpdsl.solve(load(text, "Pmax=? [ X x=2 & y=1 ]"))
    values = {name: str(solution.q((0, 0, 0), name)) for name in solution.model.actions(0)}
    assert values == {"t": "1/6", "t/2": "1/4", "a.3": "0"}


def test_a_chain_picks_among_enabled_commands_evenly_and_pays_their_mean():
    commands = "[a] x=0 -> (x'=1);", "[b] x=0 -> (x'=2);", "[b] x=0 -> 0.5 : (x'=1) + 0.5 : (x'=2);"
    text = module("x : [0..2];", *commands, type="dtmc", after="rewards [b] true : 6; x=0 : 1; endrewards")
    assert (answer(text, "P=? [ F x=1 ]"), answer(text, "R=? [ F x>0 ]")) == ("1/2", "5")


def test_a_deadlock_loops_and_goes_on_paying():
    text = module("x : [0..1];", "[] x=0 -> (x'=1);", after="rewards x=1 : 2; [] true : 10; endrewards")
    assert answer(text, "Rmax=? [ C<=4 ]") == "16"
    assert answer(text, 'Pmin=? [ F "deadlock" & !"init" ]') == "1"


@pytest.mark.parametrize(
    ("system", "states"), [("a || b", 2), ("a ||| b", 4), ("a |[t]| b", 2), ("a/{t} || b", 4), ("a{t<-u} || b", 4)]
)
def test_a_system_says_what_synchronises(system, states):
    text = (
        f"mdp module a x : bool; [t] !x -> (x'=true); endmodule module b = a [x=y] endmodule system {system} endsystem"
    )
    assert len(load(text, "Pmax=? [ F false ]").states) == states


def test_variables_may_have_no_bounds_or_fill_several_words():
    wide = [f"w{k} : [0..1000000000] init {k};" for k in range(5)]
    text = module("n : int init -3;", *wide, "[] n*w1<200 -> 0.5 : (n'=n+1) & (w4'=w4+n+3) + 0.5 : true;", type="dtmc")
    model = load(text, "T=? [ F n=200 ]")
    assert mdpdsl.solve(model).value() == pytest.approx(406)
    assert model.states[-1] == (200, 0, 1, 2, 3, 4 + 202 * 203 // 2)


def test_what_no_reachable_state_computes_cannot_fail():
    text = module(
        "x : [0..3] init 1;",
        "[] x>0 & 6/x>2 -> (x'=x+1);",
        "[] x=0 -> 0.7 : (x'=9);",
        "[] x=3 -> 0 : (x'=4) + 1 : true;",
    )
    assert answer(text, "Tmax=? [ F x=3 ]") == "2"


def test_irrational_rates_make_an_approximate_model():
    text = module("x : [0..1];", "[] x=0 -> pow(2, 0.5) : (x'=1);", "[] x=1 -> 1 : (x'=0);", type="ctmc")
    for property, value in ("S=? [ x=1 ]", 2 - math.sqrt(2)), ("T=? [ F x=1 ]", math.sqrt(0.5)):
        model = load(text, property)
        assert model.approximation and mdpdsl.solve(model).value() == pytest.approx(value)


def test_probabilities_that_were_rounded_are_scaled():
    text = module("x : [0..3];", "[] x=0 -> 0.3333333 : (x'=1) + 0.3333333 : (x'=2) + 0.3333333 : (x'=3);")
    assert answer(text, "Pmax=? [ F x=1 ]") == "1/3"


def test_constants_are_set_overridden_and_needed_only_where_used():
    text = ROUTES.replace("= 0.9;", "= q; const double q; const int unused;")
    assert answer(text, "Pmax=? [ F s=2 ]", q="1/3") == "2/3"
    assert answer(text, "Pmax=? [ F s=2 ]", q=0.5, p="p/2") == "3/4"
    assert "m:2:34: error: the constant q has no value" in refusal(text)
    assert "there is no constant qq\n  help: did you mean q?" in refusal(text, qq=1)
    assert "unused is an int, and this is 1/2" in refusal(text, q=1, unused=0.5)


@pytest.mark.parametrize("domain", ["int", "[-100000..100000]"])
def test_a_wide_variable_may_move_far_in_both_directions(domain):
    # A fair walk from 0 leaves -40..300 at the top with the chance 40 / 340.
    text = f"dtmc module w x : {domain} init 0; [] x>-40 & x<300 -> 0.5 : (x'=x-1) + 0.5 : (x'=x+1); endmodule"
    assert answer(text, "P=? [ F x=300 ]") == "2/17"
    assert answer(text.replace("x+1", "x+9000").replace("x-1", "x-7000"), "P=? [ F x=-7000 ]") == "1/2"


def test_an_interval_for_a_probability_is_refused_by_name():
    assert "interval models are not supported" in refusal(ROUTES.replace("-> p :", "-> [0.8,p] :"))


def test_a_failure_names_its_place_and_its_state():
    assert refusal(module("x : [0..2];", "b : bool;", "[] true -> (x'=x+1) & (b'=!b);")) == (
        "m:5:16: error: x' would be 3, outside 0..2\n"
        "  5 | [] true -> (x'=x+1) & (b'=!b);\n"
        "    |                ^^^\n"
        "  in state x=2, b=false"
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.5 : (s'=2);", "0.4 : (s'=2);", "5:6: error: the probabilities of this command sum to 9/10, not 1"),
        ("0.5 : (s'=1) + 0.5", "-0.5 : (s'=1) + 1.5", "5:13: error: a probability or a rate cannot be negative"),
        ("(d'=1)", "(d'=s/2)", "d' must be a whole number"),
        ("(d'=1)", "(d'=1/d)", "division by zero"),
        ("(d'=1)", "(d'=true)", "this is true or false, where a number is needed"),
        ("(d'=1)", "(s'=1)", "s is updated twice"),
        ("[] s=1", "[] s", "6:6: error: this is a number, where true or false is needed"),
        ("[] s=1", "[] ss=1", "ss is not declared"),
        ("[] s=1", "[] s==1", "6:8: error: = is not expected here"),
        ("[0..6];", "[0..6]", "5:3: error: [ is not expected here"),
        ("[0..6];", "[0..s];", "this must be constant, but it depends on s"),
        ("[0..6];", "[0..6] init 7;", "the initial d would be 7, outside 0..6"),
        ("d : [0..6];", "s : bool;", "s is declared twice"),
        ("dtmc", "dtmc formula f = !f; global g : bool init f;", "f refers to itself"),
        (
            "dtmc",
            "dtmc module other o : bool; [] o -> (s'=0); endmodule",
            "other cannot update s, which belongs to die",
        ),
        ("dtmc", "dtmc module copy = die [s=t] endmodule", "copy must rename the variable d of die"),
        ("dtmc", "dtmc init s>9 endinit", "there is no initial state"),
        ("[] s<7 : 1", "[toss] s<7 : 1", "no command has the label toss"),
        ("dtmc", "dtmc global x : clock;", "clocks are not supported"),
        ("dtmc", "dtmc player p die endplayer", "games are not supported"),
    ],
)
def test_a_faulty_program_is_refused_at_its_place(old, new, message):
    assert message in refusal(DIE.replace(old, new, 1), "R=? [ C ]")


def test_two_modules_may_not_give_a_global_different_values_in_one_step():
    text = """mdp const K; global g : [0..2];
    module a x : bool; [t] true -> (g'=1); endmodule
    module b y : bool; [t] true -> (g'=K); endmodule"""
    assert answer(text, "Tmin=? [ F g=1 ]", K=1) == "1"
    assert "two different values in one step" in refusal(text, K=2)


def test_a_model_without_end_is_refused(monkeypatch):
    monkeypatch.setattr("mdpdsl.guarded.building.exploration.MAX_REACHED", 2000)
    assert "too many states: the limit is 2,000" in refusal(module("x : [0..9999];", "[] true -> (x'=x+1);"))
