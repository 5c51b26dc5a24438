import json
import random
from collections import Counter
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import mdpdsl
from mdpdsl.core.process import END
from tests.formats.models import random_model, refusal, values


def outcomes(model, n):
    """Every outcome of the first n states, by name. Any later state is the end."""
    listed = Counter()
    for state in range(n):
        for rank, (action, choice) in enumerate(model.actions(state).items()):
            found = model.outcomes(np.array([choice]))
            for to, p, r in zip(found.successor, found.probability.exact, found.reward.exact, strict=True):
                listed[model.states[state], rank, action, END if to >= n else to, str(r)] += p
    return listed


def start(model):
    return model.start and dict(zip(model.start.states.tolist(), model.start.probability.exact, strict=True))


@pytest.mark.parametrize("suffix", [".mdp", ".CSV", ".npz"])
@pytest.mark.parametrize("seed", range(20))
def test_round_trips_lose_nothing(tmp_path, suffix, seed):
    model, path = random_model(seed), tmp_path / f"m{suffix}"
    assert mdpdsl.save(model, path) == [path]
    again, n = mdpdsl.load(path, discount=str(model.discount) if suffix == ".CSV" else None), len(model.states)
    assert values(again) in (values(model), [*values(model), 0])
    assert again.states[:n] == list(model.states)
    assert outcomes(again, n) == outcomes(model, n)
    assert (again.minimize, start(again)) == (model.minimize, start(model))


@pytest.mark.parametrize("suffix", [".mdp", ".npz"])
@pytest.mark.parametrize("criterion", ["average", "horizon 3\ndiscount 1/2\nfinal 4", "horizon 0\nfinal -1"])
@pytest.mark.parametrize("seed", range(4))
def test_the_criterion_is_kept(tmp_path, suffix, criterion, seed):
    model = random_model(seed, criterion)
    again = mdpdsl.load(*mdpdsl.save(model, tmp_path / f"m{suffix}"))
    assert again.criterion == model.criterion
    assert values(again)[: len(model.states)] == values(model)


@pytest.mark.parametrize("suffix", [".mdp", ".csv", ".npz"])
@pytest.mark.parametrize(
    "name", ["world_4x3", "sysadmin", "micro_blackjack", "near_ties", "states_named_like_keywords"]
)
def test_bundled_models_keep_their_values_and_state_names(tmp_path, suffix, name):
    model = mdpdsl.load(f"example:{name}")
    again = mdpdsl.load(*mdpdsl.convert(f"example:{name}", tmp_path / f"m{suffix}"), discount=str(model.discount))
    assert values(again)[: len(model.states)] == values(model)
    assert again.states.index(model.states[1]) == 1


@pytest.mark.parametrize("suffix", [".mdp", ".csv", ".npz"])
def test_approximate_models_are_kept_to_a_float(tmp_path, suffix, recwarn):
    spec = "discount 0.5\nstates 0..3\naction a:\n    state' ~ poisson(1, max=3)\n    reward sqrt(2)"
    again = mdpdsl.load(*mdpdsl.save(mdpdsl.loads(spec), tmp_path / f"m{suffix}"), discount=0.5)
    assert any("precision of a float" in str(notice.message) for notice in recwarn) == (suffix != ".npz")
    assert mdpdsl.solve(again, tolerance=1e-12).values == pytest.approx(8**0.5, abs=1e-11)
    assert bool(again.approximation) == (suffix == ".npz")


def test_only_npz_holds_stages(tmp_path):
    (path,) = mdpdsl.convert("example:secretary", tmp_path / "m.npz", constants={"n": 4})
    assert mdpdsl.solve(mdpdsl.load(path), backend="exact").value() == Fraction(11, 24)
    assert "horizon is fixed" in refusal(mdpdsl.load, path, horizon=5)
    assert "depend on the stage" in refusal(mdpdsl.convert, "example:secretary", tmp_path / "m.mdp")
    assert "cannot hold a horizon" in refusal(mdpdsl.convert, "example:gardener", tmp_path / "m.csv")
    assert "cannot hold the average" in refusal(mdpdsl.convert, "example:toymaker", tmp_path / "m.csv")
    assert list(tmp_path.iterdir()) == [path]


def test_npz_holds_states_that_exist_only_at_some_stages(tmp_path):
    model = mdpdsl.loads("horizon 2\nreachable\nstates 0..9\nstart 0\nfinal state\naction a:\n    state' += 1")
    again = mdpdsl.load(*mdpdsl.save(model, tmp_path / "m.npz"))
    assert again.exists.tolist() == np.eye(3, dtype=bool).tolist() and values(again)[0] == 2


def test_names_that_would_change_are_refused(tmp_path):
    def model(name):
        return mdpdsl.from_arrays([[[1]]], [0], 0.5, states=[name])

    assert "the name ' a'" in refusal(mdpdsl.save, model(" a"), tmp_path / "m.csv")
    assert "cannot hold the name" in refusal(mdpdsl.save, model("a\ndiscount 1"), tmp_path / "m.mdp")
    assert list(mdpdsl.load(*mdpdsl.save(model('say "a"'), tmp_path / "m.mdp")).states) == ['say "a"']


def test_a_file_of_version_1_still_opens():
    model = mdpdsl.load(Path(__file__).parent / "stored" / "racing_car_v1.npz")
    assert (list(model.states), values(model)) == (["cool", "warm", "overheated"], [3.5, 2.5, 0])


def test_a_file_of_version_2_still_opens():
    """At interest 1, one race pays 2 per time, and another 6 for 4 of fuel. Fuel of 1 buys a quarter of the time."""
    model = mdpdsl.load(Path(__file__).parent / "stored" / "two_speeds_v2.npz")
    solution = mdpdsl.solve(model)
    assert (solution.value(), solution.of("fuel").value(), solution.price("fuel")) == (3, 1, 1)
    assert "The rates sum to 3" in str(mdpdsl.explain(model))


@pytest.mark.parametrize("suffix", [".mdp", ".npz"])
@pytest.mark.parametrize(
    ("name", "value"), [("machine_breakdowns", 2600), ("free_cycle", 6), ("deep_sea_treasure", 124)]
)
def test_quantities_constraints_and_proper_are_kept(tmp_path, suffix, name, value):
    model = mdpdsl.load(f"example:{name}")
    again = mdpdsl.load(*mdpdsl.save(model, tmp_path / f"m{suffix}"))
    assert (again.features, mdpdsl.solve(again).value()) == (model.features, value)
    for name, quantity in model.quantities.items():
        assert list(quantity.reward.exact) == list(again.quantities[name].reward.exact)


def test_foreign_and_damaged_npz_files_are_refused(tmp_path):
    (path,) = mdpdsl.save(random_model(2), tmp_path / "m.npz")
    good, content = dict(np.load(path)), path.read_bytes()

    def refused(**arrays):
        np.savez(path, **arrays)
        return refusal(mdpdsl.load, path)

    assert "from_arrays" in refused(P=np.eye(2))
    assert "format version 3" in refused(**good | {"format_version": 3})
    assert "pickle" in refused(**good | {"action": np.array([{}])})
    assert "invalid successor" in refused(**good | {"successor": good["successor"] + 9})
    assert "not 1" in refused(**good | {"probability": good["probability"] * 0})
    for change in {"minimize": "no"}, {"average": True}, {"horizon": 2.0}, {"actions": ["a"] * 9}:
        header = json.dumps(json.loads(good["header"].tobytes()) | change).encode()
        assert "invalid" in refused(**good | {"header": np.frombuffer(header, np.uint8)})
    draw = random.Random(0)
    for cut in draw.sample(range(len(content)), 40):
        path.write_bytes(content[:cut])
        assert "damaged" in refusal(mdpdsl.load, path)
