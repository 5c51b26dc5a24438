"""Setting an exercise: the question alone, variants for a class, and the tables that books ask for."""

import json

import pytest

import mdpdsl
from mdpdsl import SpecError, loads
from mdpdsl.cli import main
from tests.small_specs import CORNER, RACING

PAYING = "const pay = 1\ndiscount 1/2\nstates s\naction stay: reward pay\n"


def texts(numbers):
    return list(map(str, numbers))


def test_show_has_the_rules_and_never_solves():
    model = loads("discount 1\nstates a, b\nstart a\ntransitions:\n    a, on -> b reward 7\n    b, on -> a cost 7\n")
    with pytest.raises(SpecError):  # it has no total
        mdpdsl.solve(model)
    assert "a on b 1 7 b on a 1 -7" in " ".join(repr(mdpdsl.show(model)).split())
    matrices = json.loads(mdpdsl.show(loads(RACING), matrices=True).format("json"))
    assert (matrices["P"]["fast"], matrices["r"]["fast"]) == (
        [["1/2", "1/2", "0"], ["0", "0", "1"], None],
        ["2", "-10", None],
    )
    assert "cool: 5; warm: 5" in repr(mdpdsl.show(loads("horizon 2\nfinal 5\n" + RACING)))


def test_pictures_of_a_question_and_of_a_trace():
    text = pytest.importorskip("matplotlib.text")

    def words(result):
        return " ".join(each.get_text() for each in result.plot().findobj(text.Text))

    assert "reward −10" in (graph := words(mdpdsl.show(loads(RACING)))) and "3.5" not in graph and "played" not in graph
    assert "−0.04" in words(mdpdsl.show("example:world_4x3", decimals=0))
    assert "step 2" in words(mdpdsl.trace(loads(CORNER), steps=2))


def test_the_distribution_after_some_steps():
    found = mdpdsl.chain(loads(RACING), "fast", "cool", steps=3)
    assert texts(found.probability(state) for state in ("cool", "warm", "overheated")) == ["1/8", "1/8", "3/4"]
    assert found.probability("cool", step=0) == 1
    with pytest.raises(SpecError, match="from 0 to 2"):
        mdpdsl.chain(loads("horizon 2\n" + RACING), state="cool", steps=3)


def test_every_deterministic_policy():
    """Fast in both has V(warm) = -10, and V(cool) = 2 + (V(cool) - 10) / 4."""
    listed = mdpdsl.policies(loads(RACING)).policies
    assert texts(policy.solution.value("cool") for policy in listed) == ["2", "2", "7/2", "-2/3"]
    assert [policy.is_optimal for policy in listed] == [False, False, True, False]
    with pytest.raises(SpecError, match="2,048 policies"):
        mdpdsl.policies(loads("discount 0\nstates 0..10\naction a: pass\naction b: pass\n"))


def test_every_stage_in_one_table():
    model = loads("horizon 2\n" + RACING)
    table = mdpdsl.solve(model, stage="all")
    assert "cool 11/4 fast 2 fast 0" in " ".join(repr(table).split())
    assert mdpdsl.grade(model, table).marks[0].values.right == 6


def test_a_chosen_order_in_place():
    """Warm goes first, and gets 1. Cool then sees it: 2 + 1/4."""
    for order in "warm, cool", "reverse", ["overheated", "warm", "cool"]:
        found = mdpdsl.trace(loads(RACING), "gs", steps=1, order=order, q=True)
        assert texts([found.value("cool"), found.value("warm")]) == ["9/4", "1"]
        assert "Q_1(cool, fast) = 1/2 * [2 + 1/2 * 0] + 1/2 * [2 + 1/2 * 1] = 9/4" in repr(found)
    with pytest.raises(SpecError, match="has warm 0 times"):
        mdpdsl.trace(loads(RACING), "gs", order="cool")


def test_relative_value_iteration():
    """A third of the time is spent in b, which pays 3. So the gain is 1, and h(b) - h(a) = 3 - 1."""
    model = loads("average\nstates a, b\ntransitions:\n    a -> {a: 1/2, b: 1/2}\n    b -> a reward 3\n")
    steps = json.loads(mdpdsl.trace(model, "rvi", steps=2, q=True).format("json"))["steps"]
    assert [steps[2]["subtracted"]["exact"], *(state["exact"] for state in steps[2]["states"])] == ["3/2", "0", "3/2"]
    last = mdpdsl.trace(model, "rvi", theta="1e-9", reference="b")
    assert float(last.value("a")) == pytest.approx(-2) and 0 < float(last.distance.size) < 1e-9
    with pytest.raises(SpecError, match="average criterion"):
        mdpdsl.trace(loads(RACING), "rvi")


@pytest.fixture
def course(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "spec.mdp").write_text(PAYING)
    (tmp_path / "roster.csv").write_text("Student;email;PAY;discount\nAnn;a@b;1,5;1/2\nAnn Lee;c@d;2;0,75\nBo;;3;0\n")
    return tmp_path


@pytest.mark.parametrize(
    ("file", "student"),
    [
        ("garciajose_1042_hw.csv", "José García"),
        ("Jörg Müller.csv", "Müller, Jörg"),
        ("hw1JorgMuller2.csv", "Müller, Jörg"),
        ("作业1李明.csv", "李明"),
        ("lee_ann.csv", "Ann Lee"),
        ("ann2.csv", "Ann"),
        ("joanna.csv", None),
        ("hw3.csv", None),
    ],
)
def test_a_sheet_is_matched_by_the_name_as_files_spell_it(course, file, student):
    names = "José García", '"Müller, Jörg"', "李明", "Ann", "Ann Lee", "3"
    (course / "roster.csv").write_text("student,pay\n" + "".join(f"{name},50%\n" for name in names), encoding="utf-8")
    (course / file).write_text("state,value\ns,1\n")
    mark = mdpdsl.grade("spec.mdp", file, file, roster="roster.csv").marks[0]
    assert (mark.student, mark.ok) == (student, bool(student))


def test_each_student_has_a_blank_sheet_for_their_own_states(course):
    (course / "roster.csv").write_text("student,n\nAnn,0\nBo,1\n")
    model = loads("const n = 5\ndiscount 0\nstates 0..n\naction a: reward 1")
    blanks = mdpdsl.grade(model, template=True, roster="roster.csv")
    assert [each.format("csv") for each in blanks.values()] == ["state,value\n0,\n", "state,value\n0,\n1,\n"]


@pytest.mark.parametrize("format", ["csv", "json"])
def test_a_key_with_named_quantities_is_an_answer(course, format):
    model = loads(PAYING + "action drive:\n    reward 2\n    cost fuel: 1\n")
    (key := course / f"key.{format}").write_text(mdpdsl.solve(model, q=True).format(format))
    assert mdpdsl.grade(model, key).ok and mdpdsl.evaluate(model, key).value("s") == 4


def test_each_student_has_a_question_a_key_and_a_mark(course):
    keys = mdpdsl.solve("spec.mdp", roster="roster.csv")
    assert {student: key.value("s") for student, key in keys.items()} == {"Ann": 3, "Ann Lee": 8, "Bo": 3}
    assert main(["show", "spec.mdp", "--roster", "roster.csv", "--title", "Quiz", "-o", "{student}.md"]) == 0
    assert "Quiz, for Ann Lee: 1 state, discount 0.75" in (course / "Ann Lee.md").read_text()
    for name in "hw1_ann.csv", "ANN-LEE (2).csv", "nobody.csv":
        (course / name).write_text("state,value\ns,3\n")
    grades = mdpdsl.grade("spec.mdp", ".", roster="roster.csv")
    assert [(mark.student, mark.score) for mark in grades.marks] == [("Ann Lee", 0), ("Ann", 1), (None, None)]
    assert grades.format("csv").splitlines()[-1].startswith("Bo,,absent")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("student,pya,discount\nAnn,1,0\n", "the column pya"),
        ("student,pay\nAnn,1\nann,2\n", "Ann is in the roster already"),
        ("student,pay\nAnn,\n", "has no pay"),
        ("student,pay\n../Ann,1\n", "part of a file's name"),
        ("student,discount\nAnn,2\n", "for Ann, the discount must be"),
        ("student,pay\nAnn,@spec.mdp\n", "for Ann"),
    ],
)
def test_a_doubtful_roster_is_refused(course, text, cause):
    (course / "roster.csv").write_text(text)
    with pytest.raises(SpecError, match=cause):
        mdpdsl.solve("spec.mdp", roster="roster.csv")
