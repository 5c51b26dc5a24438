import pytest

import mdpdsl
from tests.small_specs import CORNER, COUNTER, RACING, SEESAW


def shown(spec, **options):
    return mdpdsl.solve(mdpdsl.loads(spec, name="spec"), **options).format()


def words(text):
    return [line.split() for line in text.splitlines()]


def test_a_table_has_fractions_and_the_specs_names():
    assert shown(RACING, backend="exact").splitlines() == [
        "spec: 3 states, discount 1/2",
        "Solved in exact arithmetic.",
        "",
        "state        V*  decimal  action",
        "----------  ---  -------  ------",
        "cool        7/2      3.5  fast",
        "warm        5/2      2.5  slow",
        "overheated    0      0    -",
        "",
        "At the start, V* is 7/2 = 3.5",
    ]


def test_two_integers_make_a_grid():
    lines = words(shown(CORNER))
    assert ["0", "-4", "-3", "-2"] in lines and ["2", "-2", "-1", "0"] in lines
    assert ["1", "down|right", "down|right", "down"] in lines and ["2", "right", "right", "-"] in lines


def test_x_goes_across_and_y_up():
    lines = words(shown(CORNER.replace("row", "x").replace("col", "y")))
    assert lines.index(["2", "down", "down", "-"]) < lines.index(["0", "down|right", "down|right", "right"])


def test_a_grid_leaves_walls_blank_and_keeps_long_fractions():
    text = mdpdsl.solve("example:world_4x3").format()
    assert ["2", "0.7616", "0.6603", "-1"] in words(text)  # Russell and Norvig: 0.762 and 0.660
    assert "Exactly" in text


def test_a_large_model_is_a_summary():
    text = mdpdsl.solve(mdpdsl.loads(CORNER, constants={"n": 60})).format()
    assert "3,600 states" in text and "--format csv" in text and "-118" in text and len(text.splitlines()) < 40


def test_a_loose_bound_hides_digits():
    text = shown(RACING, backend="vi", tolerance=0.1)
    assert "proven error of at most" in text and "3.500" not in text and "3.4999" not in text


@pytest.mark.filterwarnings("ignore::mdpdsl.ToleranceWarning")
def test_an_overflow_is_not_shown_as_infinity():
    text = shown("discount 1/2\nstates s\naction a:\n    reward 10**400\n", backend="pi", q=True)
    assert "no proven bound" in text and text.count("unknown") == 2 and "inf" not in text


def test_q_marks_the_best_action():
    lines = words(shown(RACING, state="cool", q=True))
    assert lines[-2:] == [["cool", "slow", "11/4", "2.75"], ["cool", "fast", "7/2", "3.5", "best"]]


def test_average_and_horizon_say_what_is_shown():
    assert ["low", "2", "-1/2", "-0.5", "go"] in words(shown(SEESAW))
    assert "stage 2 of 0..3" in shown(COUNTER, stage=2)


def test_a_mixed_policy_shows_its_probabilities():
    assert "slow: 1/4, fast: 3/4" in mdpdsl.evaluate(mdpdsl.loads(RACING), "coin").format()


def test_a_model_shows_its_outcomes():
    lines = words(repr(mdpdsl.loads(RACING)))
    assert ["cool", "fast", "warm", "1/2", "2"] in lines and ["overheated", "(terminal)", "0"] in lines
    assert [line[0] for line in words(repr(mdpdsl.loads(COUNTER)))[7:]] == ["0", "0"]  # no other state at stage 0


@pytest.mark.parametrize("spec", [RACING, CORNER, COUNTER, SEESAW])
@pytest.mark.parametrize("format", ["table", "json", "csv", "markdown", "latex", "html"])
def test_every_result_has_every_format(spec, format):
    model = mdpdsl.loads(spec, name="spec")
    for result in (
        model,
        mdpdsl.solve(model, "pi", q=True),
        mdpdsl.evaluate(model, "uniform", q=True),
        mdpdsl.solve(model),
    ):
        assert model.action_names[-1] in result.format(format)
    assert "exact" in mdpdsl.check(model, "pi,exact").format(format)
    assert "gambler" in mdpdsl.examples().format(format)
