"""Whatever a user holds can go to another process."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import mdpdsl

TIMED = """
interest 1/10
states up, down
start up
action run:
    reward 5 per time
    cost power: 2 per time
    state' ~ race({up: 1, down: 1/2})
"""
CONSTRAINED = """
discount 1/2
states a
start a
subject to fuel <= 1
transitions:
    a, fast -> a  reward 2  cost fuel: 1
    a, slow -> a  reward 1
"""
PRISM = """
mdp
module m
  x : [0..2];
  [go] x=0 -> 0.25:(x'=1) + 0.75:(x'=2);
endmodule
"""
TABLE = "stage,state,action,next_state,count,reward\n0,a,go,a,1,1\n0,a,go,b,2,4\n1,a,go,a,1,5\n,b,,,,2\n"


def from_file(name, text, **options):
    Path(name).write_text(text)
    model = mdpdsl.load(name, **options)
    Path(name).unlink()
    return model


def random_arrays():
    draw = np.random.default_rng(0)
    return mdpdsl.from_arrays(draw.dirichlet(np.ones(4), (2, 4)), draw.random((2, 4, 4)), 0.9, minimize=True)


MODELS = {
    "spec": lambda: mdpdsl.load("example:world_4x3", {"living": "-1/5"}),
    "stages": lambda: mdpdsl.load("example:secretary"),
    "irrational": lambda: mdpdsl.load("example:savings"),
    "time": lambda: mdpdsl.loads(TIMED),
    "constraints": lambda: mdpdsl.loads(CONSTRAINED),
    "quantity": lambda: mdpdsl.loads(CONSTRAINED).of("fuel"),
    "prism": lambda: from_file("m.prism", PRISM, property="Pmax=? [F x=1]"),
    "table": lambda: from_file("m.csv", TABLE),
    "npz": lambda: mdpdsl.load(*mdpdsl.save(mdpdsl.load("example:racing_car"), "m.npz")),
    "arrays": random_arrays,
    "dictionary": lambda: mdpdsl.from_dict({0: {0: [(0.5, 0, 1, False), (0.5, 0, 3, True)]}}, discount=1),
}


def copied(thing):
    return pickle.loads(pickle.dumps(thing))


@pytest.mark.parametrize("kind", MODELS)
def test_models_and_solutions(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = MODELS[kind]()
    solution, twin = mdpdsl.solve(model, q=True), copied(model)
    assert copied(solution).format("json") == solution.format("json") == mdpdsl.solve(twin, q=True).format("json")
    choices = np.arange(model.process.n_choices)
    assert twin.outcomes(choices).reward.floats.tolist() == model.outcomes(choices).reward.floats.tolist()


def test_a_spec_keeps_its_constants_and_policies():
    twin = copied(
        mdpdsl.loads("const c = 1\ndiscount 1/2\nstates a\naction go:\n    reward c\npolicy p = go", {"c": 3})
    )
    assert mdpdsl.evaluate(twin, "p", "exact").value("a") == 6
    assert copied(mdpdsl.evaluate(twin, "uniform", "vi")).value("a") == pytest.approx(6)
    formulas = mdpdsl.solve(twin, symbolic="c")
    assert str(formulas.value("a")) == str(copied(formulas).value("a")) == "2*c"


def test_an_environment_goes_on_where_it_was():
    pytest.importorskip("gymnasium")
    env = mdpdsl.to_gymnasium(mdpdsl.load("example:recycling_robot"))
    env.reset(seed=1)
    env.step(0)
    twin = copied(env)
    assert [twin.step(0)[:3] for _ in range(20)] == [env.step(0)[:3] for _ in range(20)]
