import json
import pickle

import pytest

import mdpdsl
from tests.formats.models import random_model
from tests.guarded.support import DIE, ROUTES, answer, load, refusal

# A queue of at most two, with arrivals at the rate 1 and service at the rate 2: its shares of time are 4:2:1.
QUEUE = """ctmc
module queue  n : [0..2];  [] n<2 -> 1 : (n'=n+1);  [serve] n>0 -> 2 : (n'=n-1);  [] n=1 -> 5 : true;  endmodule
rewards "length" true : n; endrewards
rewards "served" [serve] true : 1; endrewards
"""
# A fair walk on 0..4, from anywhere: it takes x (4 - x) steps, and ends at 4 with the chance x / 4.
WALK = "dtmc module w x : [0..4]; [] x>0 & x<4 -> 0.5 : (x'=x-1) + 0.5 : (x'=x+1); endmodule init true endinit"


@pytest.mark.parametrize(
    ("text", "property", "value"),
    [
        (DIE, "P=? [ F d=6 ]", "1/6"),
        (DIE, 'R=? [ F "done" ]', "11/3"),
        (DIE, 'R{"tosses"}=? [ C ]', "11/3"),
        (DIE, "R{1}=? [ C<=4 ]", "13/4"),
        (DIE, "R=? [ F d=6 ]", "oo"),
        (DIE, 'P=? [ F<=3 "done" ]', "3/4"),
        (DIE, 'P=? [ F<3 "done" ]', "0"),
        (DIE, "P=? [ F=3 s=1 ]", "1/8"),
        (DIE, "P=? [ F>=2 s=1 ]", "1/8"),
        (DIE, "P=? [ s!=2 U[2,3] s=1 | s=6 ]", "1/8"),
        (DIE, "P=? [ G d!=6 ]", "5/6"),
        (DIE, "P=? [ G<=3 d=0 ]", "1/4"),
        (DIE, "P=? [ G>=2 s!=1 ]", "7/8"),
        (DIE, "S=? [ d>4 ]", "1/3"),
        (DIE, 'P>=1 [ F "done" ]', "True"),
        (DIE, "P>1/6 [ F d=6 ]", "False"),
        (DIE, "P=? [ F d=6 {s=6} ]", "2/3"),
        (DIE, 'filter(max, T=? [ F "done" ], s>0)', "8/3"),
        (ROUTES, 'Rmin=? [ F "there" ]', "3"),
        (ROUTES, "Rmin=? [ C ]", "0"),
        (ROUTES, "Rmin=? [ F s=2 ]", "oo"),
        (ROUTES, "Rmax=? [ F s>0 ]", "oo"),
        (ROUTES.replace("[wait] s=0", "[wait] false"), "Rmax=? [ F s>0 ]", "3"),
        (ROUTES, "Tmin=? [ F s>0 ]", "1"),
        (ROUTES, 'Pmin=? [ F "there" ]', "0"),
        (ROUTES, "Pmin=? [ G s!=2 ]", "9/10"),
        (ROUTES, "Pmax=? [ G s=0 ]", "1"),
        (ROUTES, "Smax=? [ s=2 ]", "1/10"),
        (ROUTES, "Smin=? [ s!=2 ]", "9/10"),
        (ROUTES, 'P>0 [ F "there" ]', "False"),
        (ROUTES, 'Pmax>=1 [ F "there" ]', "True"),
        (ROUTES, "P<=0.1 [ F s=2 ]", "True"),
        (QUEUE, "S=? [ n=0 ]", "4/7"),
        (QUEUE, 'R{"length"}=? [ S ]', "4/7"),
        (QUEUE, 'R{"served"}=? [ S ]', "6/7"),
        (QUEUE, "T=? [ F n=2 ]", "4"),
        (QUEUE, 'R{"served"}=? [ F n=2 ]', "2"),
        (WALK, 'filter(max, T=? [ F x=0 | x=4 ], "init")', "4"),
        (WALK, "filter(avg, T=? [ F x=0 | x=4 ])", "2"),
        (WALK, "filter(sum, P=? [ F x=4 ], x<4)", "3/2"),
        (WALK, "filter(first, P=? [ F x=4 ], x>0)", "1/4"),
        (WALK, "filter(count, P>=0.5 [ F x=4 ])", "3"),
        (WALK, "filter(exists, P>=1 [ F x=4 ])", "True"),
        (WALK, "P>0 [ F x=4 ]", "False"),
        (WALK, "P=? [ F x=0 | x=4 ]", "1"),
    ],
)
def test_a_property_has_prisms_value(text, property, value):
    assert answer(text, property) == value


@pytest.mark.parametrize(
    ("text", "property", "message"),
    [
        (DIE, "P=? [ G F s=7 ]", "LTL formulas are not supported"),
        (DIE, "P=? [ s=0 W s=7 ]", "LTL formulas are not supported"),
        (DIE, "P=? [ F P>0.5 [ X s=7 ] ]", "properties within properties are not supported"),
        (DIE, "1 - P=? [ F s=7 ]", "expressions around a property are not supported"),
        (DIE, "R=? [ I=3 ]", "instantaneous rewards (I=t) are not supported"),
        (DIE, 'P=? [ F{"tosses"}<=3 s=7 ]', "bounds on rewards are not supported"),
        (ROUTES, "multi(Pmax=? [ F s=1 ], R<=2 [ C ])", "multi-objective properties are not supported"),
        (ROUTES, "<<p>> Pmax=? [ F s=1 ]", "games are not supported"),
        (QUEUE, "P=? [ F<=2 n=2 ]", "bounds in real time are not supported"),
        (ROUTES, "P=? [ F s=1 ]", "choose min or max"),
        (ROUTES, 'R{"cots"}min=? [ C ]', "did you mean cost?"),
        (ROUTES, 'Pmax=? [ F "their" ]', 'did you mean "there"?'),
        (ROUTES, "Pmax=? [ F s=1", "the text ends too soon"),
        (WALK, "P=? [ F x=4 ]", "it runs from 0 to 1"),
        (WALK, "filter(state, P=? [ F x=4 ], x>2)", "exactly one state, and has 2"),
        (WALK, "filter(forall, P=? [ F x=4 ])", "forall is not a filter for a property that is a number"),
    ],
)
def test_the_rest_is_refused_by_name(text, property, message):
    assert message in refusal(text, property)


def test_a_policy_has_its_own_value_or_is_refused_with_the_way_on():
    half = {0: {"wait": "1/2", "safe": "1/2"}}
    assert mdpdsl.evaluate(load(ROUTES, "Rmin=? [ F s>0 ]"), half).value() == 3
    for property, way_on in ("Rmax=? [ F s>0 ]", "Rmin"), ("Pmax=? [ G s=0 ]", "F !safe"):
        with pytest.raises(mdpdsl.SpecError, match=way_on):
            mdpdsl.evaluate(load(ROUTES, property), half)
    assert str(mdpdsl.evaluate(load(ROUTES, "Rmax=? [ F s>0 ]"), "optimal").value()) == "oo"


def test_a_long_run_share_reaches_a_relative_tolerance_beside_classes_that_earn_nothing():
    solution = mdpdsl.solve(load(DIE, "S=? [ d>4 ]"), "fast", relative=True)
    assert solution.ok and solution.value() == pytest.approx(1 / 3, rel=1e-6)


def test_floats_decide_a_threshold_only_by_proof():
    assert mdpdsl.solve(load(DIE, 'P>=1 [ F "done" ]'), "vi").value() is True
    with pytest.warns(mdpdsl.ToleranceWarning, match="within the error bound of the threshold"):
        assert "undecided" in repr(mdpdsl.solve(load(DIE, "P>=1/6 [ F d=6 ]"), "vi"))


@pytest.fixture
def die(tmp_path):
    (tmp_path / "die.pm").write_text(DIE)
    (tmp_path / "die.props").write_text(
        '// The faces\nconst int face;\nlabel "it" = d=face;\n"chance": P=? [ F "it" ]\nR=? [ F\n  "done" ] // tosses\n'
        '"fair":\n  P<=1/6 [ F d=1 ]; P=? [ G F "it" ];\n'
    )
    return tmp_path / "die.pm"


def test_without_a_choice_solve_and_check_take_each_property(die):
    answers = mdpdsl.solve(die, constants={"face": 3})
    assert [str(answers[key].value()) for key in ("chance", 2, "fair")] == ["1/6", "11/3", "True"]
    records = json.loads(answers.format("json"))["properties"]
    assert records[1] == {
        "property": 'R=? [ F "done" ]',
        "value": 11 / 3,
        "exact": "11/3",
        "error_bound": 0,
        "states": 13,
    }
    assert records[3]["refusal"] == "LTL formulas are not supported" and not answers.ok
    assert [spec.ok for spec in mdpdsl.check(die, "vi,exact", constants={"face": 3}).specs] == [True] * 3 + [False]
    with pytest.raises(mdpdsl.SpecError, match="choose one with --property: chance, 2, fair, 4"):
        mdpdsl.load(die)


def test_other_questions_work_in_the_models_names():
    model = pickle.loads(pickle.dumps(load(ROUTES, "Pmax=? [ F s=2 ]")))
    assert str(mdpdsl.evaluate(model, {0: "risk", 1: "deadlock"}).value()) == "1/10"
    assert "risk" in repr(mdpdsl.explain(model, "s=0")) and model.span(model.choice(0, "risk")).line == 7
    assert str(mdpdsl.solve(model, symbolic="p").value()) == "1 - p"
    assert mdpdsl.sweep(model, {"p": [0.25, 0.5]}).values == [0.75, 0.5]
    assert str(mdpdsl.solve(mdpdsl.loads(DIE, discount="1/2")).value((4, 0))) == "1"


@pytest.mark.filterwarnings("ignore:Storm takes this export")
@pytest.mark.parametrize("criterion", [None, "horizon 3\ndiscount 1/2\nfinal 4", "average"])
@pytest.mark.parametrize("seed", range(4))
def test_our_own_exports_read_back(tmp_path, seed, criterion):
    model = random_model(seed, criterion)
    original, again = mdpdsl.solve(model), mdpdsl.solve(mdpdsl.save(model, tmp_path / "m.prism")[0])
    if model.start:
        assert again.value() == original.value()
    for s, state in enumerate(() if model.start else model.states):
        assert again.value(s if model.horizon is None else (s, 0)) == original.value(state)
