"""What happens when a backend cannot get there, lies, or is interrupted."""

import itertools
import math
import signal
import subprocess
import sys
from importlib.metadata import EntryPoint
from pathlib import Path

import numpy as np
import pytest
from sympy import Rational

import mdpdsl
from mdpdsl.algorithms.value_iteration import value_iteration
from mdpdsl.backends import classic
from mdpdsl.core.columns import exact_column
from mdpdsl.core.numbers import rational
from mdpdsl.numerics.problem import Step
from mdpdsl.solving.optimum import optimise
from mdpdsl.solving.settings import Settings

ONE_STATE = "discount 1/2\nstates s\naction a:\n    reward 1"


def test_a_hopeless_backend_stops_early_with_a_true_bound_and_advice():
    solution = optimise(mdpdsl.load("example:discount_near_one"), Settings("vi", budget=2))
    assert "at this pace" in solution.shortfall
    assert "--backend exact" in solution.shortfall
    assert 1e-6 < abs(solution.value("mill") - 1) <= solution.error_bound


def test_exact_sees_at_once_that_a_model_is_too_large():
    ring = mdpdsl.loads(
        "discount 0.99\nstates 0..99999\naction on:\n    state' = (state + 1) % 100000\n    reward state"
    )
    solution = optimise(ring, Settings("exact"))
    assert "digits" in solution.shortfall
    assert not solution.is_exact


def test_floats_that_cannot_reach_the_tolerance_say_so():
    with pytest.warns(mdpdsl.ToleranceWarning, match="float64"):
        solution = mdpdsl.solve(mdpdsl.load("example:rewards_of_1e25"), "pi")
    assert abs(Rational(solution.value("poor")) - 1) <= solution.error_bound


def test_numbers_beyond_the_range_of_floats():
    model = mdpdsl.loads(ONE_STATE.replace("reward 1", "reward 1e400"))
    assert mdpdsl.solve(model).value("s") == 2 * 10**400
    for backend in "vi", "pi", "lp":
        assert optimise(model, Settings(backend)).error_bound == math.inf


def test_exact_names_the_line_that_makes_a_model_approximate():
    with pytest.raises(mdpdsl.SpecError, match="approximate") as refusal:
        mdpdsl.solve(mdpdsl.loads(ONE_STATE.replace("reward 1", "reward sqrt(2)")), "exact")
    assert refusal.value.line == 4


@pytest.mark.parametrize("claim", [{}, {"exact": exact_column([rational(3)])}])
def test_a_backend_that_lies_gets_the_bound_it_deserves(claim, monkeypatch):
    monkeypatch.setattr(classic, "vi", lambda problem, job: [Step(np.array([3.0]), 0.0, **claim)])
    solution = optimise(mdpdsl.loads(ONE_STATE), Settings("vi"))
    assert not solution.ok
    assert not solution.is_exact
    assert solution.error_bound == pytest.approx(1)


def test_ctrl_c_keeps_the_bound_reached(monkeypatch):
    def three_sweeps(problem, job):
        yield from itertools.islice(value_iteration(problem, np.zeros(1)), 3)
        raise KeyboardInterrupt

    monkeypatch.setattr(classic, "vi", three_sweeps)
    solution = optimise(mdpdsl.loads(ONE_STATE), Settings("vi"))
    assert solution.interrupted
    assert (solution.value("s"), solution.error_bound) == (1.75, pytest.approx(0.25))


def test_a_backend_registered_by_entry_point(monkeypatch, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "backends.md").read_text(encoding="utf-8")
    (tmp_path / "damped.py").write_text(page.split('title="damped.py"')[1].split("```")[0])
    monkeypatch.syspath_prepend(tmp_path)
    entry = EntryPoint("mine", "damped:steps", "mdpdsl.backends")
    monkeypatch.setattr("importlib.metadata.entry_points", lambda group: [entry] * (group == entry.group))
    assert mdpdsl.solve(mdpdsl.loads(ONE_STATE), "mine").value("s") == pytest.approx(2, abs=1e-6)


@pytest.mark.parametrize(("backend", "package"), [("storm", "stormpy"), ("quantecon", "quantecon")])
@pytest.mark.parametrize("spec", ["gridworld_5x5", "student_mrp", "toymaker", "lp_negative_values"])
def test_other_solvers_are_certified(backend, package, spec):
    pytest.importorskip(package)
    report = mdpdsl.check(f"example:{spec}", backends=["exact", backend])
    assert report.ok
    assert mdpdsl.solve(f"example:{spec}", backend).error_bound <= 1e-6


@pytest.mark.parametrize("backend", ["vi", "gs", "pi", "mpi", "prioritized", "fast", "lp"])
def test_floats_break_ties_by_order_and_still_make_progress(backend):
    assert mdpdsl.solve("example:gridworld_4x4", backend).action(6) == "up"
    assert mdpdsl.solve("example:two_loops_tie", backend).action("top") == "left"
    assert mdpdsl.solve(mdpdsl.load("example:two_state", discount="10/11"), backend).action("s1") == "a11"
    solution = mdpdsl.solve("example:gambler_with_zero_stake", backend)
    assert solution.action(51) in ("stake(1)", "stake(49)")


@pytest.mark.parametrize(
    "settings", [{"backend": "pie"}, {"tolerance": -1}, {"tolerance": math.nan}, {"sweeps": 0}, {"budget": 0}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(mdpdsl.SpecError):
        Settings(**settings)


@pytest.mark.parametrize(("backends", "heavy"), [("vi,pi,exact", {"numba", "scipy"}), ("lp", {"numba"})])
def test_small_models_import_no_heavy_library(backends, heavy):  # pulp 4 imports scipy itself
    specs = ["example:gambler", "example:world_4x3"]
    code = f"import mdpdsl, sys; assert mdpdsl.check({specs}, {backends!r}).ok; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not heavy & set(modules)


def test_a_bracket_that_misses_the_value_gets_the_bound_it_deserves(monkeypatch):
    monkeypatch.setattr(classic, "vi", lambda problem, job: [Step(np.array([3.0]), 0.0, lower=np.array([3.0]))])
    solution = optimise(mdpdsl.loads(ONE_STATE + "\nstart s"), Settings("vi"))
    assert solution.error_bound == pytest.approx(1)


def test_ctrl_c_stops_highs_in_the_middle_of_a_program(monkeypatch):
    import highspy

    run, statuses = highspy.Highs.run, []

    def interrupted_run(highs):
        highs.setOptionValue("presolve", "off")
        signal.raise_signal(signal.SIGINT)
        run(highs)
        statuses.append(highs.getModelStatus())

    monkeypatch.setattr(highspy.Highs, "run", interrupted_run)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert optimise(mdpdsl.load("example:gridworld_5x5"), Settings("lp")).interrupted
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert statuses == [highspy.HighsModelStatus.kInterrupt]


def test_mpi_keeps_its_budget_within_a_round():
    model = mdpdsl.loads(ONE_STATE.replace("1/2", "1 - 1e-9"))
    solution = optimise(model, Settings("mpi", sweeps=10**6, budget=0.05))
    assert "budget" in solution.shortfall
    assert solution.steps == 0
