import pytest

import mdpdsl
from mdpdsl import SpecError, loads
from mdpdsl.cli import main
from tests.small_specs import CORNER, RACING

SMALL = "discount 0.95\nstates a\naction go: reward 0.04\n"


def test_a_spec_in_decimals_gets_decimals_where_they_are_exact():
    steps = "discount {}\nstates 0..3\nterminal 3 value 8\naction go:\n    state' = state + 1\n"
    assert "5.832" in repr(mdpdsl.solve(loads(steps.format("0.9"))))
    assert "729/125" not in repr(mdpdsl.solve(loads(steps.format("0.9"))))
    assert "729/125" in repr(mdpdsl.solve(loads(steps.format("9/10  # not 0.9, nor 0.90"))))
    assert "10/3" in repr(mdpdsl.solve(loads("discount 0.7\nstates a\naction go: reward 1\n")))


def test_decimals_round_results_and_never_the_model():
    assert "0.04 + 0.95 * 0.04 ~= 0.1" in repr(mdpdsl.trace(loads(SMALL), steps=2, q=True, decimals=1))
    assert "0.04 + 0.95 * 0.8 = 0.8" in repr(mdpdsl.explain(loads(SMALL), "a", decimals=1))
    assert "0.04 + 0.95 * V(a)" in repr(mdpdsl.equations(loads(SMALL), decimals=0))


@pytest.mark.parametrize("decimals", [1, 6])
def test_decimals_hold_in_a_grid(decimals):
    model = loads("discount 0\nstate r in 0..1\nstate c in 0..1\naction go: reward 1/3\n")
    for result in mdpdsl.solve(model, decimals=decimals), mdpdsl.trace(model, steps=1, decimals=decimals):
        assert repr(result).split().count("0." + "3" * decimals) == 4


@pytest.mark.parametrize(
    "command",
    ["solve", "evaluate --policy fast", "explain", "occupancy", "simulate", "sweep --over horizon=30", "trace"],
)
def test_each_command_rounds_and_takes_a_title(command, tmp_path, capsys):
    (tmp_path / "spec.mdp").write_text(RACING.replace("discount 1/2", "discount 2/7"))
    main([*command.split(), str(tmp_path / "spec.mdp"), "--decimals", "2", "--title", "Problem 1"])
    title, *lines = capsys.readouterr().out.splitlines()
    assert title.startswith("Problem 1: ")
    assert not [word for line in lines if "=" not in line for word in line.split() if "/" in word and word != "1/2"]


def test_latex_has_gamma_and_arrows():
    text = mdpdsl.solve(loads(CORNER), title="γ & co").format("latex")
    assert all(part in text for part in [r"\gamma = ", r"\downarrow", r"\rightarrow", r"\ensuremath{\gamma} \& co"])


def test_bad_decimals_are_refused():
    with pytest.raises(SpecError, match="from 0 to 50"):
        mdpdsl.solve(loads(SMALL), decimals=-1)


def test_a_check_follows_the_notation_of_its_spec():
    assert "discount 0.9" in repr(mdpdsl.check(mdpdsl.loads("discount 0.9\nstates s\naction a: reward 1"), "pi"))
