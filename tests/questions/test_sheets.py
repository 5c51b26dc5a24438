"""Answer sheets in the forms that students hand in, and what an exercise can ask for."""

import json

import pytest

from mdpdsl import SpecError, examples, grade, loads, solve
from mdpdsl.cli import main
from tests.small_specs import RACING

# Zhao's 2x2 grid. Staying at (2, 2) pays 1 for ever, so it and its neighbours are worth 10, and (1, 1) is worth 9.
GRID = """\
const step = {up: (-1, 0), right: (0, 1), down: (1, 0), left: (0, -1), stay: (0, 0)}
discount 0.9
state row in 1..2
state col in 1..2
action go(d in step):
    dr, dc = step[d]
    if row + dr in 1..2 and col + dc in 1..2:
        row', col' = (row + dr, col + dc)
        reward 1 if (row', col') == (2, 2) else -1 if (row', col') == (1, 2) else 0
    else:
        reward -1
"""
# The gain is 1, and the bias is 1/2 and -1/2.
SWING = "average\nstates a, b\ntransitions:\n    a, go -> b reward 2\n    b, go -> a\n"


@pytest.fixture
def mark(tmp_path):
    def marking(spec, text, **options):
        (tmp_path / "sheet.txt").write_text(text, encoding="utf-8")
        return grade(loads(spec), tmp_path / "sheet.txt", **options).marks[0]

    return marking


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        ("\ufeffHomework 3;;\nState;V*(s);π*\n(1,1);9,00;↓\n(1,2);10,00;↓\n(2,1);10,00;→\n(2,2);10,00;stay\n", 8),
        ("row,col,value,action\n1,1,9.0,down\n1,2,10.0,D\n2,1,10.0,Right\n2,2,10.0,GO(stay)\n", 8),
        ('{"(1, 1)": 9, "(1, 2)": 10, "(2, 1)": 10, "(2, 2)": 10}', 4),
        ("{(1, 1): 9, (1, 2): 10, (2, 1): 10, (2, 2): 10}", 4),
        ('{"V": [[9, 10], [10, 10]], "policy": [["down", "down"], ["right", "stay"]]}', 8),
        ("9,10\n10,10\n", 4),
        ("9\n10\n10\n10\n", 4),
        ("Values\n9 10\n10 10\n\nMy policy\n↓ ↓\n→ stay\n", 8),
        ("row\\col;1;2\n1;9,0;10\n2;10;10\n", 4),
        ("V(1,1) = 9\nV(1,2) = 10\nV(2,1) = 10\nV(2,2) = 10\n", 4),
        ("Name: Ada\nV*(1, 1) = 0 + 0.9 * 10 = 9, V*(1,2)=10\nv[2,1]: 10; V(2,2) ≈ 10.\n", 4),
        ("state,value\n(1,1),9\n(1,2),10\n(2,1),10\n(2,2),10\n", 4),
        ("(1,1),9,down\n(1,2),10,down\n(2,1),10,right\n(2,2),10,stay\n", 8),
        ("| cell | mine |\n|---|---|\n| (1,1) | 9 |\n| (1,2) | 10 |\n| (2,1) | 10 |\n| (2,2) | 10 |\n", 4),
        ("9 ↓,10 ↓\n10 →,10 (stay)\n", 8),
        ("+---+---+\n| 9 | 10 |\n+---+---+\n| 10 | 10 |\n+---+---+\n", 4),
        ("(1,1): 9, go down\n(1,2): 10, down\n(2,1): 10, →\n(2,2): 10, stay\n", 8),
        ("- V(1,1) is 9\n- V(1,2) = 10\n(2,1) 10\n$V^*(2,2) = \\frac{20}{2}$ \\\\\n", 4),
        ("gamma = 1\nV = np.array([[9, 10], [10, 10]])\npi = [['D', 'D'], ['R', 'stay']]\n", 8),
        ("[[ 9. 10.]\n [10. 10.]]\n", 4),
        ("{(1, 1): np.float64(9.0), (1, 2): 10, (2, 1): 10, (2, 2): 10}", 4),
        ('{"name": "Ada", "V": [9, 10, 10, 10]}', 4),
        ("state,(1,1),(1,2),(2,1),(2,2)\nV,9,10,10,10\naction,D,D,R,stay\n", 8),
        ("s,V\n(1,1),9\n(1,2),10\n(2,1),10\n(2,2),10\n\ns,pi\n(1,1),D\n(1,2),D\n(2,1),R\n(2,2),stay\n", 8),
    ],
)
def test_each_form_is_read_and_judged(mark, text, asked):
    right, wrong = mark(GRID, text), mark(GRID, text.replace("9", "8"))
    assert right.ok and sum(tally.asked for tally in right.tallies.values()) == asked
    assert [(fault.kind, fault.state) for fault in wrong.faults] == [("value", "(1, 1)")]


def test_a_grid_is_not_read_transposed_and_an_arrow_can_go_by_the_move(mark):
    spec = GRID.replace("d in step", "dr in -1..1, dc in -1..1) when (abs(dr) + abs(dc) < 2")
    spec = spec.replace("    dr, dc = step[d]\n", "")
    assert mark(spec, "↓;↓\n→;(0,0)\n").ok
    assert [fault.state for fault in mark(spec, "↓;→\n↓;(0,0)\n").faults] == ["(1, 2)", "(2, 1)"]


@pytest.mark.parametrize("middle", ["↑,WALL,↑,exit", "N,#,N,*", "north,,north,", "↑ ↑ -"])
def test_a_wall_is_marked_or_left_blank(mark, middle):
    """Russell and Norvig's Figure 17.2(a)."""
    comma = "," if "," in middle else " "
    text = f"→,→,→,-\n{middle}\n↑,←,←,←\n".replace(",", comma)
    assert mark(examples("world_4x3"), text).ok
    assert [fault.state for fault in mark(examples("world_4x3"), text[:-2] + "↑").faults] == ["(4, 1)"]


def test_a_bad_line_loses_only_its_own_mark(mark):
    found = mark(RACING, "cool: fsat\nwarm: slow\n")
    assert found.score == 0.5 and "did you mean fast" in found.faults[0].reason
    assert not mark(RACING, "V(cool) = 3.5\nV(warm) = 2.5\nV(overheated) is 99\n").ok


def test_a_closing_zero_that_a_spreadsheet_dropped_still_counts():
    model = loads("discount 0\nstates a, b\naction stay: reward 0.398 if state == a else 0.256\n")
    scores = [grade(model, values=values).marks[0].score for values in ([0.4, 0.26], [0.4, 0.3], [0.3, 0.26])]
    assert scores == [1, 0, 0.5]


def test_a_bare_action_that_could_be_two_loses_its_mark(mark):
    spec = "discount 0\nstates s\naction walk(d in {up}): reward 1\naction run(d in {up}): reward 1\n"
    assert mark(spec, "state,action\ns,up\n").faults[0].reason == "up could be walk(up) or run(up)"


@pytest.mark.parametrize("title", ["my answer", "gain", "v_pi", "V^*"])
def test_values_under_any_title_are_judged(mark, title):
    found = mark(RACING, f"state,{title},best move\ncool,99,slow\nwarm,99,fast\n")
    assert found.score == 0 and len(found.faults) == 4


@pytest.mark.parametrize("size", ["1e-7", "1e-30", "1e-400", "sqrt(2) * 1e-9"])
def test_the_default_allowance_follows_the_size_of_the_values(size):
    rows = f"    a, go -> end reward {size}\n    a, alt -> end reward 9 * {size}\n"
    model = loads("discount 1\nstates a, end, prize\nterminal end\nterminal prize value 1\ntransitions:\n" + rows)
    assert grade(model, values={"a": 0}, actions={"a": "go"}).marks[0].score == 0
    assert grade(model, values={"a": 0}, actions={"a": "go"}, tolerance=1e-6)
    assert grade(model, solve(model, tolerance=1e-13))


def test_no_tolerance_accepts_no_action_that_is_proven_worse():
    model = loads("discount 0.999\nstates s\naction a: reward sqrt(2)\naction b: reward sqrt(2) - 1e-7\n")
    assert not grade(model, actions=["b"], tolerance=0)


def test_leaving_a_part_out_never_scores_better(tmp_path):
    (tmp_path / "shy.csv").write_text("state,value\ncool,3.5\nwarm,2.5\n")
    assert grade(loads(RACING), tmp_path, ask="values,actions").marks[0].score == 0.5
    (tmp_path / "tried.csv").write_text("state,value,action\ncool,3.5,slow\nwarm,2.5,slow\n")
    assert [mark.score for mark in grade(loads(RACING), tmp_path).marks] == [0.5, 0.75]
    assert "not graded: actions" in repr(grades := grade(loads(RACING), tmp_path, ask="values")) and grades.ok


@pytest.mark.parametrize(
    "text",
    [
        "state,q(slow),Q(s,fast)\ncool,2.75,3.5\nwarm,2.5,-10\n",
        "state,slow,fast\ncool,2.75,3.5\nwarm,2.5,-10\n",
        "s,a,Q(s,a)\ncool,slow,2.75\ncool,fast,3.5\nwarm,slow,2.5\nwarm,fast,-10\n",
        "Q(cool, slow) = 2.75\nQ(cool, fast) = 3.5\nQ(warm, slow) = 2.5\nQ(warm, fast) = -10\n",
        '{"cool": {"slow": 2.75, "fast": 3.5}, "warm": {"slow": 2.5, "fast": -10}}',
    ],
)
def test_q_values(mark, text):
    assert mark(RACING, text).ok
    wrong = mark(RACING, text.replace("2.75", "2.9"))
    assert (wrong.score, wrong.faults[0].state, wrong.faults[0].action) == (0.75, "cool", "slow")


def test_the_bias_may_have_mean_0_or_be_0_in_one_state():
    biases = [0.5, -0.5], [0, -1], [1, 0], [0, 1], [2, 1]
    assert [grade(loads(SWING), bias=bias).ok for bias in biases] == [True, True, True, False, False]
    with pytest.raises(SpecError, match="cannot ask for bias"):
        grade(loads(RACING), values=[3.5, 2.5, 0], ask="bias")


def test_the_actions_and_q_of_a_sweep():
    """The first sweep takes the reward of 1. The second sees the 4 that lies one step further."""
    rows = "    a, now -> end reward 1\n    a, later -> b\n    b, now -> end reward 4\n"
    model = loads("discount 1/2\nstates a, b, end\nterminal end\ntransitions:\n" + rows)
    assert [grade(model, actions={"a": "now"}, sweeps=k).ok for k in (1, 2)] == [True, False]
    assert grade(model, q={"a": {"now": 1, "later": 0}, "b": {"now": 4}}, sweeps=1)
    assert grade(model, actions={"a": "later"}, policy="now", ask="actions")


def test_a_template_is_blank_and_can_be_filled_in(tmp_path, capsys, mark):
    (tmp_path / "spec.mdp").write_text(RACING)
    assert main(["grade", str(tmp_path / "spec.mdp"), "--template", "--ask", "values,q"]) == 0
    blank = capsys.readouterr().out
    assert blank == "state,value,q(slow),q(fast)\ncool,,,\nwarm,,,\n"
    assert mark(RACING, blank).score == 0
    assert mark(RACING, blank.replace("cool,,,", "cool,3.5,2.75,3.5").replace("warm,,,", "warm,2.5,2.5,-10")).ok
    stages = json.loads(grade(loads("horizon 2\n" + RACING), template=True, stage="all").format("json"))["states"]
    assert [(row["stage"], row["state"]) for row in stages] == [(0, "cool"), (0, "warm"), (1, "cool"), (1, "warm")]


def test_a_file_that_is_not_graded_is_named_beside_the_marks(tmp_path):
    (tmp_path / "ada.csv").write_text("state,value\ncool,3.5\nwarm,2.5\n")
    (tmp_path / "ben.pdf").touch()
    with pytest.warns(UserWarning, match="not graded.*ben.pdf"):
        grade(loads(RACING), tmp_path).format("csv")


def test_a_grid_with_arrows_in_only_some_rows_is_refused(mark):
    with pytest.raises(SpecError, match="do not fit the states"):
        mark(GRID, "9 ↓,10 ↓\n10,10\n")
