import json

import pytest

import mdpdsl
from mdpdsl import diff, loads
from mdpdsl.cli import main
from tests.small_specs import CORNER, COUNTER, RACING

RACING_RULES = """\
discount 0.5
state engine in {overheated, warm, cool}
start cool
terminal overheated
action fast:
    engine' ~ {warm: 0.25, cool: 0.5, warm: 0.25} if engine == cool else {overheated: 1}
    reward 2 if engine == cool else -10
action slow:
    if engine == warm:
        engine' ~ uniform({cool, warm})
    reward 1
"""


def found(first, second):
    records = json.loads(diff(loads(first), loads(second)).format("json"))["differences"]
    return [" ".join(str(cell) for cell in record.values() if cell is not None) for record in records]


def test_order_and_style_do_not_matter():
    assert diff(loads(RACING), loads(RACING_RULES))
    swapped = CORNER.replace("state row in 0..n-1\nstate col in 0..n-1", "state col in 0..n-1\nstate row in 0..n-1")
    assert diff(loads(CORNER), loads(swapped))


@pytest.mark.parametrize("suffix", ["csv", "npz"])
def test_a_model_is_the_same_as_its_export(tmp_path, suffix):
    model, path = loads(CORNER), tmp_path / f"corner.{suffix}"
    mdpdsl.save(model, path)
    assert diff(model, mdpdsl.load(path, discount=1))
    assert diff(mdpdsl.load(path, discount=1), model)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("gamma = 1/2", "gamma = 0.9", ["discount 1/2 9/10"]),
        ("start cool", "start cool\nhorizon 4", ["horizon none 4"]),
        ("start cool", "start cool\nminimize", ["objective maximize minimize"]),
        ("start cool", "start warm", ["cool start 1 0", "warm start 0 1"]),
        ("start cool", "", ["cool start 1 0"]),
        ("terminal overheated", "terminal overheated value -1", ["overheated terminal value 0 -1"]),
        ("reward 2", "reward 2 + 1e-30", [f"cool fast reward 2 {2 * 10**30 + 1}/{10**30}"]),
        ("-> overheated", "-> warm", ["warm fast warm probability 0 1", "warm fast overheated probability 1 0"]),
        ("    warm, fast", "    warm, idle -> warm\n    warm, fast", ["warm idle action no yes"]),
        (
            "terminal overheated\n\ntransitions:",
            "transitions:\n    overheated, slow -> cool\n    overheated, fast -> cool",
            ["overheated terminal yes no"],
        ),
    ],
)
def test_one_change(old, new, expected):
    assert found(RACING, RACING.replace(old, new)) == expected


def test_stages_and_final_values():
    assert found(COUNTER, COUNTER.replace("reward stage", "reward min(stage, 1) + (stage == 2 and count > 0)")) == [
        "2 count=0 wait reward 2 1"
    ]
    assert found(COUNTER, COUNTER.replace("2 * count", "min(2 * count, 5)")) == ["3 count=3 final value 6 5"]


def test_stopping_differs_from_staying():
    spec = "discount 1/2\nstates s\naction a:\n    reward 1\n"
    assert found(spec, spec + "    stop\n") == ["s a s probability 1 0"]


def test_only_the_first_are_listed():
    result = diff(loads(CORNER, {"n": 9}), loads(CORNER.replace("reward -1", "reward -2"), {"n": 9}))
    assert (result.count, len(result.differences)) == (2 * 8 * 9, 20)
    assert result.differences[0].state == "row=0, col=0"
    assert all("reward" in result.format(format) for format in ["table", "markdown", "latex", "html", "csv"])


def test_exit_status(tmp_path):
    for name, spec in {"a": RACING, "b": RACING_RULES, "c": CORNER}.items():
        (tmp_path / f"{name}.mdp").write_text(spec)
    assert [main(["diff", str(tmp_path / "a.mdp"), str(tmp_path / f"{name}.mdp")]) for name in "bcd"] == [0, 1, 2]


def test_irrational_numbers_that_are_proven_to_differ_do():
    def paying(reward):
        return mdpdsl.loads(f"discount 0.9\nstates a\naction x:\n    reward {reward}\n")

    assert mdpdsl.diff(paying("sqrt(2)"), paying("sqrt(2) + 1e-13")).count == 1
    assert "to within rounding" in repr(mdpdsl.diff(paying("sqrt(2)"), paying("sqrt(8) / 2")))
