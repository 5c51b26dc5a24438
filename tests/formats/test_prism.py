import random
import re
import warnings
from contextlib import suppress
from fractions import Fraction

import pytest

import mdpdsl
from tests.formats.models import random_model, refusal, values
from tests.solving import wider_models as wider

stormpy = pytest.importorskip("stormpy")
pytestmark = pytest.mark.filterwarnings("ignore:Storm takes this export")


def storm(model, folder):
    """The first property at each initial state, in exact arithmetic."""
    code, properties = mdpdsl.save(model, folder / "m.prism")
    program = stormpy.parse_prism_program(str(code))
    formulas = stormpy.parse_properties(properties.read_text(), program)
    built = stormpy.build_model[stormpy.Rational](program, formulas)
    result = stormpy.model_checking(built, formulas[0])
    return sorted(str(result[state]).split()[0] for state in built.initial_states)


def at_start(model):
    value = values(model)
    if model.start is None:
        return sorted(map(str, value))
    weights = (Fraction(str(p)) for p in model.start.probability.exact)
    return [str(sum(p * value[state] for state, p in zip(model.start.states, weights, strict=True)))]


@pytest.mark.parametrize("criterion", [None, "horizon 3\ndiscount 1/2\nfinal 4", "horizon 2", "horizon 0", "average"])
@pytest.mark.parametrize("seed", range(10))
def test_storm_finds_the_same_value(tmp_path, criterion, seed):
    model = random_model(seed, criterion)
    assert storm(model, tmp_path) == at_start(model)


@pytest.mark.parametrize("head", ["discount 1\nproper", "discount 1\nproper\nminimize"])
def test_storm_counts_only_proper_policies(tmp_path, head):
    written = 0
    for seed in range(40):
        text = wider.spec(wider.random_steps(seed, ending=0.4, amounts=(0, 0, 0, -1, -2, 1)), head)
        model = mdpdsl.loads(re.sub(r".*(fuel|fun):.*\n", "", text))
        with suppress(mdpdsl.SpecError):
            assert storm(model, tmp_path) == at_start(model), seed
            written += 1
    assert written > 15


def test_a_total_is_right_or_refused(tmp_path):
    written = 0
    for seed in range(40):
        model = random_model(seed, "discount 1")
        try:
            found = storm(model, tmp_path)
        except mdpdsl.SpecError as error:
            assert "a cycle that may gain or has no way out" in str(error)
        else:
            assert found == at_start(model), seed
            written += 1
    assert written >= 20


@pytest.mark.parametrize("seed", range(20))
def test_cycles_that_lose_or_are_free_keep_their_value(tmp_path, seed):
    draw, n = random.Random(seed), 6
    lines = ["discount 1", f"states 0..{n + 1}", f"terminal {n} value 3", f"terminal {n + 1} value -5", "transitions:"]
    for state in range(n):
        lines += [f"  {state}, onward -> {state + 1} reward {draw.randint(-9, -1)}"]
        for action in "ab":
            first, second = draw.sample(range(n + 2), 2)
            lines += [f"  {state}, {action} -> {{{first}: 1/3, {second}: 2/3}} reward {draw.choice([0, 0, -1, -2])}"]
    model = mdpdsl.loads("\n".join(lines))
    assert storm(model, tmp_path) == at_start(model)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("frozen_lake", ["14/17"]),
        ("windy_gridworld", ["15"]),
        ("cliff_walking", ["-13"]),
        ("gridworld_4x4", ["-1"] * 4 + ["-2"] * 6 + ["-3"] * 4 + ["0"] * 2),
        ("inventory_puterman", ["67/16"]),
        ("stage_dependent_rewards", ["7"]),
        ("zero_loop_positive_exit", ["5"]),
        ("rare_catastrophe", ["5"]),
        ("rewards_of_1e25", ["1", str(2 * 10**25 + 2)]),
        ("machine_maintenance", ["5000/3"] * 4),
    ],
)
def test_known_values(tmp_path, name, expected):
    assert storm(mdpdsl.load(f"example:{name}"), tmp_path) == expected


def test_the_4x3_world_has_the_value_in_the_book(tmp_path):
    assert float(Fraction(*storm(mdpdsl.load("example:world_4x3"), tmp_path))) == pytest.approx(0.705, abs=5e-4)


def test_a_cycle_with_gains_is_written_only_if_it_loses(tmp_path):
    def model(back):
        rows = f"a, on -> b reward 3\n  b, back -> a reward {back}\n  b, quit -> z reward -1"
        return mdpdsl.loads(f"discount 1\nstates a, b, z\nstart a\nterminal z\ntransitions:\n  {rows}")

    assert storm(model(-3.01), tmp_path) == ["2"]
    for back in -3, -2.99:
        assert "may gain" in refusal(storm, model(back), tmp_path)


def test_a_long_cycle_of_losses_must_be_costs(tmp_path):
    spec = "discount 1\nstates 0..5000\nstart 9\nterminal 0\nreward -1\n"
    spec += "action go(d in {-1, 1}):\n  state' = min(state + d, 5000)"
    assert "add `minimize`" in refusal(mdpdsl.save, mdpdsl.loads(spec), tmp_path / "m.prism")
    assert storm(mdpdsl.loads(spec + "\nminimize"), tmp_path) == ["9"]


def test_a_free_loop_is_cheaper_than_ending(tmp_path):
    spec = "discount 1\nminimize\nstates a, b\nstart a\nterminal b\ntransitions:\n  a, go -> b cost 1\n  a, wait -> a"
    assert storm(mdpdsl.loads(spec), tmp_path) == ["0"]


def test_what_prism_itself_refuses_is_avoided_or_said(tmp_path):
    free_loop = "discount 1\nminimize\nstates a, b\nstart a\ntransitions:\n"
    free_loop += " a, go -> b cost 2\n b, back -> a cost 1\n b, wait -> b"
    long = "discount 1/2\nstates a, b\nstart a\nterminal b\ntransitions:\n"
    long += " a, go -> {a: (2/3)**999, b: rest} reward (4/3)**999"
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert storm(mdpdsl.loads(free_loop), tmp_path) == ["2"] and "[ C ]" not in (tmp_path / "m.props").read_text()
        assert storm(mdpdsl.loads(long), tmp_path) == [str(Fraction(4, 3) ** 999 / (1 - Fraction(2, 3) ** 999 / 2))]
    assert all(float(x) < 1e308 for x in re.findall(r"\d+\.?\d*", (tmp_path / "m.prism").read_text()))
    with pytest.warns(UserWarning, match="PRISM itself will refuse its long-run average.* and its negative rewards"):
        mdpdsl.save(mdpdsl.load("example:racing_car", average=True), tmp_path / "m.prism")
