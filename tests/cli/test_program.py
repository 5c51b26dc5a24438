import json
from dataclasses import replace
from pathlib import Path

import pytest
import sympy

import mdpdsl
from mdpdsl.cli import commands
from mdpdsl.questions import properties
from tests.small_specs import RACING


def test_solve_prints_what_python_returns(run):
    assert run("solve", "racing.mdp", "--q") == (0, mdpdsl.solve("racing.mdp", q=True).format(), "")


@pytest.mark.parametrize(
    ("flags", "value"),
    [(["--set", "gamma = 0"], "2"), (["--discount", "1"], "inf"), (["--horizon", "2", "--discount", "1"], "7/2")],
)
def test_flags_change_the_model(run, flags, value):
    ran = run("solve", "racing.mdp", "--state", "cool", "--format", "json", *flags)
    assert [state["exact"] for state in json.loads(ran.out)["states"]] == [value]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["slove"], "Did you mean solve?"),
        (["solve"], "Missing argument"),
        (["solve", "missing.mdp"], "cannot read missing.mdp"),
        (["solve", "racing.mdp", "--set", "gamma"], "write NAME=E"),
        (["solve", "racing.mdp", "--set", "gamma=0", "--set", "gamma=1"], "gamma is given twice"),
        (["solve", "racing.mdp", "--state", "col"], "did you mean cool?"),
        (["solve", "racing.mdp", "--stage", "0"], "needs a horizon"),
        (["solve", "racing.mdp", "--tolerance", "nan"], "tolerance"),
        (["solve", "racing.mdp", "--backend", "exakt"], "exact"),
        (["solve", "racing.mdp", "-o", "nowhere/out.csv"], "cannot write"),
        (["solve", "racing.mdp", "-o", "out.xlsx"], "cannot write .xlsx"),
        (["evaluate", "racing.mdp", "--policy", "carefull"], "did you mean careful?"),
        (["check", "racing.mdp", "--backend", "vi,exakt"], "exact"),
        (["examples", "gamblr"], "did you mean gambler?"),
    ],
)
def test_refusals(run, args, words):
    status, out, err = run(*args)
    assert (status, out) == (2, "") and words in err


@pytest.mark.parametrize(
    ("name", "format"), [("a.JSON", "json"), ("a.csv", "csv"), ("a.md", "markdown"), ("a.tex", "latex"), ("a", "table")]
)
def test_the_suffix_picks_the_format(run, name, format):
    assert run("solve", "racing.mdp", "-o", name) == (0, "", "")
    assert Path(name).read_text() == run("solve", "racing.mdp", "--format", format).out


@pytest.mark.parametrize(
    "args", [["solve", "racing.mdp"], ["check", "."], ["check", "example:gambler", "--claims", "racing.mdp"]]
)
def test_output_never_overwrites_an_input(run, args):
    status, _, err = run(*args, "-o", "./racing.mdp")
    assert status == 2 and "overwrite" in err
    assert Path("racing.mdp").read_text() == RACING


def test_a_shortfall_prints_the_values_and_exits_1(run):
    status, out, err = run("solve", "racing.mdp", "--backend", "vi", "--tolerance", "1e-30")
    assert status == 1 and "Stopped early" in out and "3.5000000" in out and "vi" in err and "Warning" not in err


def test_ctrl_c_prints_what_was_proven(run, monkeypatch):
    solve = properties.optimum
    monkeypatch.setattr(
        properties, "optimum", lambda *args: replace(solve(*args), interrupted=True, shortfall="stopped")
    )
    status, out, _ = run("solve", "racing.mdp")
    assert status == 130 and "7/2" in out


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (KeyboardInterrupt(), 130, ""),
        (MemoryError(), 2, "memory"),
        (KeyError("\x1b[2J"), 2, "internal error: KeyError"),
    ],
)
def test_there_is_never_a_traceback(run, monkeypatch, error, status, words):
    def fail(*args):
        raise error

    monkeypatch.setattr(properties, "optimum", fail)
    monkeypatch.delenv("MDPDSL_DEBUG")
    ran = run("solve", "racing.mdp")
    assert (ran.status, ran.out) == (status, "") and words in ran.err and bool(words) == bool(ran.err.strip())


def test_check_exits_by_its_worst_spec(run):
    assert run("check", ".").status == 0
    Path("claim.mdp").write_text(RACING + "expect V(cool) == 3\n")
    assert run("check", ".").status == 1
    Path("broken.mdp").write_text(RACING.replace("1/2, warm", "1/3, warm"))
    status, out, err = run("check", ".")
    assert status == 2 and "1 of 3 specs passed" in out and "broken.mdp:9:" in err


def test_an_example_can_be_saved_converted_and_solved(run):
    assert "gridworld_4x4" in run("examples").out
    assert run("examples", "gridworld_4x4", "-o", "grid.mdp").status == 0
    assert run("convert", "grid.mdp", "grid.npz") == (0, "", "")
    assert json.loads(run("solve", "grid.npz", "--state", 3, "--format", "json").out)["states"][0]["exact"] == "-3"


@pytest.mark.parametrize("name", ["answer.csv", "answer.json"])
def test_a_solution_is_an_answer_file(run, name):
    run("solve", "racing.mdp", "-o", name)
    ran = run("evaluate", "racing.mdp", "--policy", name, "--format", "json")
    assert [state["exact"] for state in json.loads(ran.out)["states"]] == ["7/2", "5/2", "0"]


def test_a_picture_suffix_draws_the_result(run):
    pytest.importorskip("matplotlib")
    assert run("solve", "racing.mdp", "-o", "racing.png") == (0, "", "")
    assert Path("racing.png").read_bytes().startswith(b"\x89PNG")


def test_symbolic_values(run):
    gamma = sympy.Symbol("gamma")
    ran = run("evaluate", "racing.mdp", "--policy", "careful", "--symbolic", "gamma", "--format", "json")
    formula = sympy.sympify(json.loads(ran.out)["states"][0]["exact"], locals={"gamma": gamma})
    assert sympy.simplify(formula - 1 / (1 - gamma)) == 0


def test_every_command_has_help(run):
    for module in Path(commands.__file__).parent.glob("[a-z]*.py"):
        assert f"\n  {module.stem} " in run("--help").out
        assert run(module.stem, "-h").out.startswith(f"Usage: mdpdsl {module.stem} ")
