import os
import re
import runpy
import subprocess
import sys
import textwrap
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import mdpdsl
from mdpdsl import SpecError, load, loads, solve
from mdpdsl.questions.experiments.convergence import convergence
from mdpdsl.render.geometry.board import board_of, folded
from mdpdsl.render.geometry.marks import Marks, short_numbers
from tests.small_specs import CORNER, COUNTER, RACING, SEESAW

pytest.importorskip("matplotlib")

HOSTILE = r"""
discount 1/2
states "$x^{$", "<b>&", "_low"
transitions:
    "$x^{$", "$\frac$" -> "<b>&" reward 1
    "<b>&", "_go" -> "_low"
    "_low", "$a$" -> "_low"
"""


def texts(figure):
    """What is really drawn: each text is one element of the SVG, unless it was read as mathematics."""
    import matplotlib

    with matplotlib.rc_context({"svg.fonttype": "none"}):
        return [each.text for each in ElementTree.fromstring(figure.encoded("svg")).iterfind(".//{*}text")]


def headings(model, state):
    """Of the optimal actions, as x + iy in the variables' own directions."""
    board = board_of(model.states, np.arange(len(model.states)))
    marks = Marks.of(solve(model).at(), np.array([model.states.index(state)]), True, board.compass(model))
    return [np.round(heading / abs(heading), 6) for heading in marks.heading]


def test_arrows_follow_the_outcomes_and_not_the_names():
    model = loads(CORNER.replace("action down", "action up").replace("action right", "action left"))
    assert [headings(model, state) for state in [(0, 0), (2, 0), (0, 2), (2, 2)]] == [[1j, 1], [1], [1j], []]


def test_arrows_are_those_of_the_book():
    model = load("example:world_4x3")
    assert [headings(model, (x, 1)) for x in (1, 2, 3, 4)] == [[1j], [-1], [-1], [-1]]
    assert headings(load("example:world_4x3", {"living": "-0.01"}), (4, 1)) == [-1j]  # into the wall, to slip away


def test_wind_bends_an_arrow():
    assert headings(load("example:windy_gridworld"), (3, 3)) == [pytest.approx((1 - 1j) / 2**0.5)]


@pytest.mark.parametrize("name", ["blackjack", "access_control"])
def test_actions_that_are_no_moves_get_no_arrows(name):
    model = load(f"example:{name}")
    assert not board_of(model.states, np.arange(len(model.states))).compass(model)


def test_numbered_cells_are_folded_only_if_they_are_a_grid():
    assert (
        folded(load("example:gridworld_4x4"), np.arange(16)).items[0].tolist() == np.arange(16).reshape(4, 4).tolist()
    )
    assert folded(load("example:savings"), np.arange(16)) is None


def test_a_map_has_values_walls_terminals_and_an_arrow_for_each_best_action():
    figure = load("example:world_4x3").plot()
    assert {"0.705", "0.388", "−1.000", "terminal", "no state", "start"} <= set(texts(figure))
    assert not figure.axes[0].yaxis_inverted()
    arrows = loads(CORNER).plot().axes[0].collections[-1]
    assert (np.count_nonzero(arrows.U > 0), np.count_nonzero(arrows.V > 0)) == (6, 6)


def test_axes_can_be_chosen_and_flipped():
    solution = solve(loads(CORNER))
    plain, chosen = solution.plot().axes[0], solution.plot(x="row", flip_x=True).axes[0]
    assert (plain.get_xlabel(), plain.get_ylabel(), plain.yaxis_inverted()) == ("col", "row", True)
    assert (chosen.get_xlabel(), chosen.get_ylabel(), chosen.xaxis_inverted()) == ("row", "col", True)


def test_a_third_variable_makes_panels():
    solution = solve("example:blackjack")
    assert [axes.get_title() for axes in solution.plot().axes[:2]] == ["usable_ace=false", "usable_ace=true"]
    one = solution.plot(where={"usable_ace": "true"})
    sticks = {text.get_position() for text in one.axes[1].texts if text.get_text() == "stick"}
    assert [12 + min(y for x, y in sticks if x == showing) for showing in range(10)] == [19, *[18] * 7, 19, 19]


def test_a_line_has_every_tie():
    dots = np.concatenate([line.get_xydata() for line in load("example:gambler").plot().axes[1].lines])
    assert sorted(dots[dots[:, 0] == 51, 1]) == [0, 1, 49]


def test_a_graph_marks_the_policy():
    figure = loads(RACING).plot()
    widths = {text.get_text(): text.get_bbox_patch().get_linewidth() for text in figure.axes[0].texts}
    assert widths["fast\nreward 2"] > widths["fast\nreward −10"] and "cool\nV* = 3.5" in widths


def test_a_horizon_is_drawn_by_stage():
    actions = load("example:inventory_puterman").plot().axes[1]
    assert [text.get_text() for text in actions.texts if text.get_position()[1] == 0] == ["3", "2", "0"]
    assert len(loads(COUNTER).plot().axes[0].texts) == 1 + 2 + 3  # only the states that can occur
    assert [axes.get_title() for axes in loads(CORNER, horizon=2).plot().axes[:2]] == ["stage 0", "stage 1"]


def test_average_shows_the_bias_and_names_the_gain():
    assert {"gain 2", "bias = −0.5"} <= set(texts(loads(SEESAW).plot()))


@pytest.mark.parametrize("options", [{"kind": "graph"}, {"kind": "line"}, {"kind": "stages"}])
def test_names_stay_text(options):
    drawn = texts(loads(HOSTILE, horizon=2, name="$a$.mdp").plot(**options))
    assert {"$x^{$", "<b>&", "_low", r"$\frac$", "_go"} <= set(drawn)
    assert any(text.startswith("$a$.mdp") for text in drawn)


@pytest.mark.parametrize("name", ["plus_and_minus_infinity", "all_rewards_zero", "rewards_of_1e25", "one_state"])
@pytest.mark.filterwarnings("error")
def test_hard_cases_can_be_drawn(name):
    model = load(f"example:{name}")
    assert model.states.label(0) in texts(model.plot(kind="line"))
    assert load(f"example:{name}", horizon=2).plot().encoded("pdf").startswith(b"%PDF")


def test_value_iteration_closes_in_at_the_rate_of_the_discount():
    errors = convergence(
        loads("discount 1/2\nstates a\ntransitions:\n    a -> a reward 1"), ["vi", "pi", "rtdp"], 1e-3
    ).errors
    assert errors["vi"] == pytest.approx([2.0**-k for k in range(11)]) and errors["pi"] == [0]
    assert "rtdp" not in errors  # which needs a start


def test_a_check_draws_its_backends():
    assert [text for text in texts(mdpdsl.check(loads(RACING), "vi,lp").plot()) if "step" in text][1:] == [
        "vi: 22 steps",  # the error is 3 / 2^k
        "lp: 1 step",
    ]


def test_a_sweep_draws_curves_or_a_map():
    curves = mdpdsl.sweep(loads(CORNER), {"discount": [1, 0], "n": "2..4"}, state=(0, 0)).plot().axes[0].lines
    assert [curve.get_xydata().tolist() for curve in curves] == [
        [[2, -2], [3, -4], [4, -6]],
        [[2, -1], [3, -1], [4, -1]],
    ]
    grid = mdpdsl.sweep(loads(RACING), {"gamma": "0..0.8:0.1", "horizon": "1..9"}).plot()
    assert grid.axes[0].images[0].get_array().shape[:2] == (9, 9)


def test_a_simulation_draws_its_returns():
    assert "true value 3.5" in texts(mdpdsl.simulate(loads(RACING), episodes=500).plot())


def test_short_numbers_share_their_places():
    assert short_numbers(np.array([12.345, -0.001, np.inf])) == ["12.3", "0.0", "∞"]
    assert short_numbers(np.array([-3.0000001, 14])) == ["−3", "14"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "pie"}, "there is no picture pie"),
        ({"kind": "stages"}, "needs a horizon"),
        ({"x": "rwo"}, "no state variable rwo"),
        ({"x": "row", "y": "row"}, "both axes"),
        ({"where": {"row": 7}}, "no state to draw has row=7"),
        ({"colour": "red"}, "has no option colour"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(SpecError, match=message):
        loads(CORNER).plot(**options)


def test_without_matplotlib_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(SpecError, match=r"pip install .*plot"):
        loads(CORNER).plot()


def test_regions_draw_each_formula_and_list_each_change():
    spec = """
        const prize = 0
        discount 1/2
        states a, b
        terminal b
        transitions:
            a, stay -> a reward 1
            a, leave -> b reward prize
    """
    figure = mdpdsl.regions(loads(textwrap.dedent(spec)), "prize=0..5").plot()
    for curve in figure.axes[0].lines[:2]:
        assert curve.get_ydata() == pytest.approx(np.maximum(2, curve.get_xdata()))
    assert "1.  at 2,  a: stay to leave" in texts(figure)


def test_a_pole_does_not_flatten_the_rest():
    axes = mdpdsl.regions(loads(RACING), "gamma=0..1").plot().axes[0]
    assert 20 < axes.get_ylim()[1] < 40  # V is about 1.5 / (1 - gamma), up to 0.95


def test_the_gallery_shows_what_its_script_builds():
    docs = Path(__file__).parents[2] / "docs"
    pictures = runpy.run_path(str(docs / "gallery" / "build.py"))["PICTURES"]
    assert re.findall(r"\(gallery/(\w+)\.png\)", (docs / "gallery.md").read_text()) == list(pictures)
    assert {path.stem for path in docs.glob("gallery/*.png")} == set(pictures)
    assert pictures["world_4x3"]().small_png().startswith(b"\x89PNG")


def test_the_users_matplotlib_settings_do_not_break_a_picture(tmp_path):
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\n")
    (tmp_path / "m.mdp").write_text('discount 0\nstates "a_\U0010fffd"\naction go:\n    reward 1\n', "utf-8")
    settings = {"MPLBACKEND": "a_backend_that_is_not_installed", "MATPLOTLIBRC": str(tmp_path), "MDPDSL_DEBUG": "1"}
    command = [sys.executable, "-m", "mdpdsl", "solve", tmp_path / "m.mdp", "-o", tmp_path / "m.png"]
    run = subprocess.run(command, env=os.environ | settings, capture_output=True, encoding="utf-8")
    assert run.returncode == 0 and (tmp_path / "m.png").exists()
    assert run.stderr.count("note: no font has the characters \U0010fffd") == 1
