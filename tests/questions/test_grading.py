import csv
import json
import re
from fractions import Fraction

import numpy as np
import pytest

from mdpdsl import SpecError, evaluate, grade, loads, solve
from mdpdsl.cli import main
from mdpdsl.questions.answers.reading import read_values
from tests.questions.test_formulas import RUIN
from tests.small_specs import CORNER, COUNTER, RACING, SEESAW

# V(3) = 8, and each earlier value is 1 plus half the next: 5, 7/2, 11/4.
LINE = """\
discount 1/2
states 0..3
terminal 3 value 8
action go:
    state' = state + 1
    reward 1
"""
BITS = """\
discount 0.9
minimize
state on[2] in bool
state {} in -1..0
action flip(i in 0..1, j in -1..0):
    on'[i] = not on[i]
    cost sum(on) / 3 - j
"""
ENDLESS = """\
discount 1
states up, down
transitions:
    up, fall -> down
    up, stay -> up reward 1
    down -> down cost 1
"""
HUGE = "discount 0.9\nstates a\naction go:\n    reward 1e400 / 7\n"


@pytest.fixture
def write(tmp_path):
    def writing(text, name="answer.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return writing


def worth(truth):
    return loads(f"discount 0\nstates s\naction a:\n    reward {truth}\n")


@pytest.mark.parametrize(
    ("truth", "right", "wrong"),
    [
        (
            "2/3",
            ["2/3", "4/6", "0.67", ".667", "0.666666", "6.7e-1", "67%", "+0.67"],
            ["0.7", "0.66", "0.670", "67/100"],
        ),
        ("1/8", ["0.12", "0.13", "0.125", "0.1250"], ["0.1", "0.14", "0.120"]),
        ("1/8 + 1e-30", ["0.13"], ["0.12"]),
        ("-1/8", ["-0.12", "−0.13"], ["0.13"]),
        ("0", ["0", "-0.0", "1e-6", "0/5"], ["0.00000100000000000000000001", "0.01"]),
        ("0.004", ["0.004", "0.0040"], ["0", "0.00"]),
        ("104.3", ["104", "1.0e2", "1.04E+02"], ["100", "1e2", "104.0", "105"]),
        ("9.96", ["10", "10.0"], ["9.9", "10.00"]),
        ("3.2", ["3.2"], ["3", "inf"]),
        ("1e25 + 1", ["1.0e25", str(10**25 + 1)], [str(10**25), str(10**25 + 2)]),
        ("1e400", ["1e400"], ["inf", "2e400"]),
    ],
)
def test_roundings(write, truth, right, wrong):
    model = worth(truth)
    assert [text for text in right + wrong if grade(model, write(f"state,value\ns,{text}\n")).ok] == right


def test_digits_and_tolerance():
    model = worth("2/3")
    assert grade(model, values=["0.7"], digits=1)
    assert not grade(model, values=["0.67"], digits=3)
    assert grade(model, values=["0.66"], tolerance=0.01)
    assert grade(model, values=["0.7"]).marks[0].faults[0].reason == "fewer than 2 significant digits"


@pytest.mark.parametrize("format", ["csv", "json"])
@pytest.mark.parametrize(
    "spec", [RACING, CORNER, COUNTER, SEESAW, RUIN, ENDLESS, HUGE, *map(BITS.format, ["x", "value", "state", "stage"])]
)
def test_what_solve_writes_is_right(write, spec, format):
    model = loads(spec)
    for backend, tolerance in [("exact", 1e-6), ("exact", 0), *[("vi", 1e-6)] * (spec != HUGE)]:
        for stage in [None] if model.horizon is None else [0, 2, 3]:
            path = write(solve(model, backend, stage=stage).format(format), f"answer.{format}")
            assert grade(model, path, tolerance=tolerance).ok


def test_a_value_is_not_excused_by_the_exact_one_beside_it(write):
    text = solve(loads(RACING), "exact").format("json").replace("3.5", "3.6")
    assert not grade(loads(RACING), write(text, "a.json"), tolerance=0)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffAction ; VALUE ; State;note\r\n\r\nfast; 3,5 ;cool;x\r\nslow;2,50;warm;\r\n-;;overheated;",
        "s,V*(s),π*(s)\nCool,3.5,Fast\nWARM,2.5,slow\noverheated,NaN,-\n",
        ",state,action,value,# draft\n0,cool,fast,3.5,9\n1,warm,slow,2.5,9\n",
        "Homework 3\nstate\tvalue\ncool\t7/2\nwarm\t25e-1\n",
        '{"states": [{"state": "cool", "action": "fast"}, {"state": {"state": "warm"}, "action": "slow"}]}',
    ],
)
def test_sheets_as_people_save_them(write, text):
    assert grade(loads(RACING), write(text)).ok


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("state,value\ncol,3.5\n", r"(?s):2:1: error: there is no state col.*did you mean cool"),
        ("state,value,V\ncool,3.5,9\nwarm,2.5,9\n", "both value and V hold values"),
        ("state,value,check\ncool,3.5,9\nwarm,2.5,9\n", ":1:13: error: the column check is not understood"),
        ('[{"state": "cool", "value": 3.5, "mine": 9}]', "the column mine is not understood"),
        ('{"V": {"cool": 3.5}, "mine": {"cool": 9}}', "the key mine"),
        ('state,value\ncool,"1,234"\n', "could be 1234 or 1.234"),
        ("state,value\ncool,1,234\n", "3 cells"),
        ("state,note\ncool,3.5\n", "no column value or action"),
        ("stage,state,value\n1,cool,3.5\n", "no stage 1"),
        ('{"states": [{"state": "cool", "value": 1, "value": 2}]}', "same key twice"),
        ('{"states": 3}', "not an answer"),
        ('{"states": [', "not valid JSON"),
    ],
)
def test_doubtful_sheets_are_refused(write, text, cause):
    with pytest.raises(SpecError, match=cause):
        grade(loads(RACING), write(text))


@pytest.mark.parametrize(
    ("text", "score", "reason"),
    [
        ("state,value\ncol,3.5\nwarm,2.5\n", 0.5, "line 2: there is no state col; did you mean cool?"),
        ("state,value\ncool,3.5\nwarm,2.5\ncool,9\n", 0.5, "answered twice"),
        ("state,value\ncool,3.5\nwarm,2.5\nTotal,6\n", 1, "line 4: there is no state Total"),
        ("state,value\ncool,3.5\nwarm,2.5\n,6\n", 1, "line 4: this row names no state"),
        ("state,value\ncool,about 3\nwarm,2.5\n", 0.5, "not a number"),
        ("state,value,exact\ncool,3.5,99\nwarm,2.5,5/2\n", 0.5, "the column exact has 99 instead"),
        ("state,action\ncool,fsat\nwarm,slow\n", 0.5, "no action fsat; did you mean fast?"),
        ('{"cool": true, "warm": 2.5}', 0.5, "not a number"),
    ],
)
def test_a_bad_cell_loses_only_its_own_mark(write, text, score, reason):
    [mark] = grade(loads(RACING), write(text)).marks
    assert (mark.ok, mark.score, mark.faults[-1].reason) == (False, score, reason)
    with pytest.raises(SpecError):  # where the answer is used, and not marked
        (evaluate if "action" in text else read_values)(loads(RACING), write(text))


def test_missing_is_wrong_unless_terminal(write):
    model = loads(RACING)
    assert not grade(model, write("state,value\n"))
    assert [(f.state, f.reason) for f in grade(model, values={"cool": 3.5}).marks[0].faults] == [("warm", "missing")]
    assert not grade(model, values=[3.5, 2.5, 1])
    assert grade(model, values=np.array([3.5, 2.5, np.nan]), actions={"cool": "fast", "warm": "slow"})


def test_every_tie_is_right(write):
    model = loads(CORNER)
    for first, second in ("down", "right"), ("right", "down"), ("down | right", "right"):
        rows = [f'"({r}, {c})",{"" if 2 in (r, c) else first if r else second}\n' for r in range(3) for c in range(3)]
        assert grade(model, write("state,action\n" + "".join(rows))).ok


def test_staking_0_ties_on_q_and_earns_nothing():
    [mark] = grade(loads(RUIN), actions={1: "stake(1)", 2: "stake(0)"}).marks
    assert [(fault.state, fault.reason) for fault in mark.faults] == [("2", "ties, but does not earn V*")]
    assert (str(mark.loss), str(mark.loss_at_start)) == ("10/19", "4/19")  # p / (1 - p + p^2), and p times that


def test_a_policy_with_no_total_and_an_action_that_is_not_available():
    spec = """\
discount 1
states a, b, z
terminal z value 5
transitions:
    a, on -> b reward 1
    b, on -> a cost 1
    b, out -> z
"""
    assert "no total" in repr(grade(loads(spec), actions={"b": "on"}))
    assert grade(loads(spec), actions={"a": "out", "b": "out"}).marks[0].faults[0].reason == "not available"


def test_only_the_state_that_closes_a_loop_is_blamed():
    model = loads(
        LINE.replace("1/2", "1").replace("reward", "cost")
        + "action back when state > 0:\n    state' = state - 1\n    cost 1\n"
    )
    [mark] = grade(model, actions=["go", "go", "back", None]).marks
    assert [(fault.state, fault.reason, fault.loss) for fault in mark.faults] == [("2", "not optimal", np.inf)]


def test_a_loss_counts_once_it_passes_the_tolerance():
    model = loads("discount 0.9\nstates s\naction a:\n    reward 1\naction b:\n    reward 1 - 1e-7\n")
    assert [grade(model, actions=["b"], tolerance=tolerance).ok for tolerance in (1e-6, 9.9e-7, 0)] == [
        True,
        False,
        False,
    ]


def test_a_model_too_large_to_solve_exactly_at_first():
    model = loads("discount 1/2\nstates 0..19999\naction a:\n    reward 1/16\naction b:\n    pass\n")
    faults = grade(model, values=["0.11"] + ["0.125"] * 19999, actions=["a"] * 19999 + ["b"]).marks[0].faults
    assert [(fault.kind, fault.state) for fault in faults] == [("action", "19999"), ("value", "0")]


def test_stages_of_a_horizon(write):
    model = loads(COUNTER)  # adding is worth 2, and waiting is worth the stage
    assert grade(model, actions={0: "wait", 1: "add", 2: "add"}, stage=2)
    late = write("stage,count,action\n1,0,add\n1,1,add\n")
    assert (grade(model, late).ok, grade(model, late, stage=0).ok) == (True, False)
    [mark] = grade(model, write("stage,count,action\n0,0,add\n1,0,add\n1,1,wait\n")).marks
    assert [(fault.stage, fault.state, str(fault.loss)) for fault in mark.faults] == [(1, "1", "1")]


@pytest.mark.parametrize(
    ("spec", "answer", "slip"),
    [
        (RACING, {"values": [-3.5, -2.5, 0]}, "wrong_sign"),
        (RACING, {"values": [1.75, 1.25, 0]}, "first_reward_discounted"),
        (LINE, {"values": ["15/8", "11/4", "9/2", 8]}, "first_reward_discounted"),
        (LINE, {"values": [1.75, 1.5, 1, 0]}, "terminal_value_left_out"),
        (LINE, {"values": [2.75, 3.5, 5, 0]}, "terminal_value_left_out"),
        (RACING, {"values": [2, 1, 0], "sweeps": 2}, "one_sweep_too_few"),
        ("horizon 2\n" + RACING, {"values": [2, 1, 0]}, "one_sweep_too_few"),
        (RACING, {"values": [2, 1.5, 0], "sweeps": 1}, "in_place"),
        (RACING, {"values": [2.75, 1.75, 0]}, "stopped_early"),
        (RACING, {"values": [2, 2, 0], "actions": ["slow", "slow", None]}, "worse_policy"),
        (RACING, {"values": [2, 2, 0]}, "worse_policy"),
        ("horizon 1\n" + RACING, {"values": [1, -10, 0]}, "wrong_sign"),
        ("minimize\n" + RACING.replace("reward", "cost"), {"values": [1, -10, 0]}, "stopped_early"),
        (RACING, {"values": [-3.5, 2.5, 0]}, None),
        (RACING, {"values": [1.75, 1.35, 0]}, None),
    ],
)
def test_slips(spec, answer, slip):
    [mark] = grade(loads(spec), **answer).marks
    assert not mark.ok
    assert (mark.slip and mark.slip.name) == slip


def test_other_exercises():
    assert grade(loads(RACING), values=[2.75, 1.75, 0], sweeps=2)
    assert grade(loads(RACING), values=[Fraction(2), 2, 0], policy="careful")


def test_an_approximate_model():
    assert grade(worth("sqrt(2)"), values=["1.41"])
    assert not grade(worth("sqrt(2)"), values=["1.42"])


@pytest.mark.parametrize("format", ["csv", "json"])
def test_files_serve_as_policies_and_values(write, format):
    model = loads(RACING)
    mixed = evaluate(model, "coin", "exact")
    assert evaluate(model, write(mixed.format(format)), "exact").value("cool") == mixed.value("cool")
    assert read_values(model, write(solve(model).format(format))).floats.tolist() == [3.5, 2.5, 0]
    with pytest.raises(SpecError, match="no action for state warm"):
        evaluate(model, write("state,action\ncool,fast\n"))


def test_a_class_with_an_unreadable_sheet(write, tmp_path, capsys):
    spec, folder, marks = str(write(RACING, "racing.mdp")), str(tmp_path / "class"), tmp_path / "marks.csv"
    write("state,value\ncool,3.5\nwarm,2.5\n", "class/a.CSV")
    assert main(["grade", spec, folder]) == 0
    write("state,value\ncool,3.5\nwarm,2\n", "class/c.csv")
    assert main(["grade", spec, folder, "-o", str(tmp_path / "marks.json")]) == 1
    assert json.loads((tmp_path / "marks.json").read_text())["answers"][1]["faults"][0]["exact"] == "5/2"
    write("nonsense", "class/b.csv")
    assert main(["grade", spec, folder, "-o", str(marks)]) == 2
    rows = [(row["result"], row["score"]) for row in csv.DictReader(marks.read_text().splitlines())]
    assert rows == [("right", "1.0"), ("unreadable", ""), ("wrong", "0.5")]
    assert "b.csv:1:1" in capsys.readouterr().err
    for format in "table", "markdown", "latex", "html":
        assert "1 of 3 answers" in grade(spec, folder).format(format)


@pytest.mark.parametrize("title", ["Policy", "actoin", "pi*", "Best action", "actions"])
def test_actions_under_another_title_are_still_graded(write, title):
    [mark] = grade(loads(RACING), write(f"state,value,{title}\ncool,3.5,slow\nwarm,2.5,slow\n")).marks
    assert [(fault.state, fault.reason) for fault in mark.faults] == [("cool", "not optimal")]


def test_capitals_are_kept_where_they_tell_names_apart(write):
    model = loads("discount 0\nstates ab, AB\ntransitions:\n    ab -> ab reward 1\n    AB -> ab reward 2\n")
    assert grade(model, write("state,value\nAB,2\nab,1\n"))
    assert "no state Ab" in repr(grade(model, write("state,value\nAb,2\nab,1\n")))


def test_a_dash_is_a_blank_unless_it_is_an_action(write):
    [mark] = grade(loads(RACING), write("state,value,action\ncool,?,-\nwarm,2.5,slow\n")).marks
    assert ([fault.reason for fault in mark.faults], mark.loss) == (["missing", "missing"], None)
    signs = loads('discount 0\nstates s\ntransitions:\n    s, "+" -> s\n    s, "-" -> s reward 1\n')
    assert grade(signs, write("state,action\ns,-\n"))


def test_files_that_are_not_graded_are_named(write, tmp_path):
    write("state,value\ncool,3.5\nwarm,2.5\n", "class/ada.csv")
    write("", "class/ben.pdf")
    write("", "class/.hidden.csv")
    grades = grade(loads(RACING), tmp_path / "class")
    assert grades.ok
    assert "ben.pdf" in repr(grades)


def test_an_entry_on_the_edge_is_accepted_only_if_the_truth_is_known_closely():
    [mark] = grade(worth("sqrt(2) * sqrt(2) / 16"), values=["0.13"]).marks
    assert mark.ok
    assert mark.doubt
    # V is sqrt(2) / (1 + sqrt(1/2)) * 1e13, and floats prove only its first digits.
    rows = "    s -> {t: sqrt(1/2), s: rest} reward sqrt(2)\n    t -> s\n"
    grades = grade(loads("discount 1 - 1e-13\nstates s, t\ntransitions:\n" + rows), values=["8.2843e12"] * 2)
    assert (grades.ok, grades.marks[0].score) == (False, None)
    assert "undecided" in grades.format("csv")


def test_a_backend_makes_only_the_first_attempt():
    model = worth("1/8 + 1e-30")
    assert [grade(model, values=[text], backend="vi").ok for text in ("0.13", "0.12")] == [True, False]
    with pytest.raises(SpecError, match="only some of the states"):
        grade(model, values=[0.125], backend="rtdp")


def test_a_loss_in_floats_shows_only_proven_digits():
    model = loads(
        "discount 0\nstates s\naction a:\n    reward sqrt(2) * 1e6\naction b:\n    reward sqrt(2) * 1e6 - 1e-5\n"
    )
    shown = re.search(r"loses up to (\S+)\.", repr(grade(model, actions=["b"])))[1]
    assert Fraction(shown) == Fraction(1, 10**5)


def test_a_loss_is_a_fault_even_if_floats_cannot_tell_the_actions_apart():
    model = loads("discount 0.9999\nstates s\naction a:\n    pass\naction b:\n    cost 3e-12\nreward sqrt(2)\n")
    assert solve(model).optimal_actions("s") == ["a", "b"]
    [mark] = grade(model, actions=["b"], tolerance=1e-8).marks
    assert (len(mark.faults), mark.loss) == (1, pytest.approx(3e-12 / 1e-4, rel=0.1))


def test_a_mixture_with_a_worse_action_is_blamed_beside_another_fault(write):
    actions = "action a:\n    reward 1\naction b:\n    pass\n"
    model = loads("discount 0\nstates s, t\nstart ~ {s: 1/4, t: rest}\n" + actions)
    [mark] = grade(model, write("state,action\ns,a | b\nt,b\n")).marks
    assert [(fault.state, str(fault.loss)) for fault in mark.faults] == [("s", "1/2"), ("t", "1")]
    assert str(mark.loss_at_start) == "7/8"


def test_the_final_values_may_not_be_left_out():
    model = loads("horizon 2\nfinal 5\n" + RACING)
    assert [bool(grade(model, values=values, stage=2)) for values in ({"cool": 5, "warm": 5}, {"cool": 5})] == [
        True,
        False,
    ]


def test_a_slip_must_explain_every_stage(write):
    model = loads("horizon 2\n" + RACING)  # V is 11/4 and 7/4 at stage 0, and 2 and 1 at stage 1
    text = "stage,state,value\n0,cool,-2.75\n0,warm,-1.75\n1,cool,{}\n1,warm,-1\n"
    slips = [grade(model, write(text.format(value))).marks[0].slip for value in (-2, 9)]
    assert [slip and slip.name for slip in slips] == ["wrong_sign", None]
