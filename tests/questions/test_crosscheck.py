import json
from dataclasses import replace
from math import inf, nan

import numpy as np
import pytest

import mdpdsl
from mdpdsl.core.columns import Floating, repeated
from mdpdsl.core.diagnostics import UnsuitableBackend
from mdpdsl.core.numbers import Rational
from mdpdsl.core.policy import Rule
from mdpdsl.questions.checking import crosscheck
from tests.small_specs import CORNER, COUNTER, RACING, SEESAW

# Waiting ties with winning on Q, and earns nothing.
STALLING = "discount 1\nstates s, won\nterminal won\ntransitions:\n    s, wait -> s\n    s, win -> won reward 1\n"


@pytest.fixture
def tamper(monkeypatch):
    """Pass one backend's solutions through a function."""
    optimum = crosscheck.optimum

    def install(backend, change):
        def tampered(model, settings):
            solution = optimum(model, settings)
            return change(solution) if settings.backend == backend else solution

        monkeypatch.setattr(crosscheck, "optimum", tampered)

    return install


def with_fields(only_stage=0, **changes):
    def change(solution):
        def find_stage(stage):
            valuation = solution.at(stage)
            return (
                replace(valuation, **{key: f(valuation) for key, f in changes.items()})
                if stage == only_stage
                else valuation
            )

        return replace(solution, find_stage=find_stage)

    return change


def shifted(amount, stage=0):
    return with_fields(stage, value=lambda valuation: Floating(valuation.value.floats + amount))


def raising(error):
    def change(solution):
        raise error

    return change


def statuses(check):
    return {run.backend: run.status for run in check.specs[0].runs}


@pytest.mark.parametrize(
    "spec", [RACING, RACING.replace("gamma = 1/2", "gamma = 1"), CORNER, COUNTER, SEESAW, STALLING]
)
def test_the_four_backends_agree(spec):
    check = mdpdsl.check(mdpdsl.loads(spec))
    assert check.ok and statuses(check) == dict.fromkeys(["vi", "pi", "exact", "lp"], "agrees")
    assert all(run.distance <= run.error_bound <= 1e-6 for run in check.specs[0].runs)


def test_all_backends():
    check = mdpdsl.check(mdpdsl.loads(RACING), "all")
    assert check.ok and statuses(check).keys() >= {
        "vi",
        "gs",
        "pi",
        "mpi",
        "prioritized",
        "rtdp",
        "fast",
        "exact",
        "lp",
    }


@pytest.mark.parametrize("backends", ["pi,exact", "pi,vi"])
@pytest.mark.parametrize("amount", [1e-5, -1e-5, inf, nan])
def test_wrong_values_fail(tamper, backends, amount):
    tamper("pi", shifted(amount))
    check = mdpdsl.check(mdpdsl.loads(RACING), backends)
    assert not check and statuses(check)["pi"] == "disagrees"
    assert "the values differ in state cool" in check.format()


@pytest.mark.parametrize(("bound", "ok"), [(1e-17, False), (2e-17, True)])
def test_a_bound_is_judged_below_the_spacing_of_floats(tamper, bound, ok):
    # The float nearest to 1/3 is 1 / (3 * 2**54) = 1.85e-17 below it.
    nearest = with_fields(value=lambda valuation: Floating(np.array([1 / 3])))
    tamper("pi", lambda solution: replace(nearest(solution), error_bound=bound))
    check = mdpdsl.check(mdpdsl.loads("discount 0\nstates s\naction a:\n    reward 1/3\n"), "pi,exact")
    assert check.ok == ok and check.specs[0].runs[0].distance == pytest.approx(1 / (3 * 2**54), abs=0)


def test_exact_answers_must_be_equal(tamper):
    tamper("auto", with_fields(value=lambda valuation: valuation.value + repeated(Rational(1, 10**400), 3)))
    assert statuses(mdpdsl.check(mdpdsl.loads(RACING), "auto,exact")) == {"auto": "disagrees", "exact": "agrees"}


@pytest.mark.parametrize("stage", [2, 3])
def test_a_wrong_later_stage_fails(tamper, stage):
    tamper("vi", shifted(0.5, stage))
    check = mdpdsl.check(mdpdsl.loads(COUNTER), "vi,exact")
    assert not check.ok and f"at stage {stage}" in check.format()


@pytest.mark.parametrize("spec", [RACING, STALLING])
@pytest.mark.parametrize("backend", ["pi", "exact"])
def test_right_values_with_a_wrong_policy_fail(tamper, spec, backend):
    tamper(backend, with_fields(rule=lambda valuation: Rule.pure(valuation.model.process.choice_start[:-1])))
    check = mdpdsl.check(mdpdsl.loads(spec), "pi,exact")
    assert not check.ok and f"the policy of {backend} does not attain" in check.format()


def test_a_missing_tie_fails(tamper):
    def played_only(valuation):
        return lambda: np.isin(np.arange(valuation.model.process.n_choices), valuation.rule.choice)

    tamper("pi", with_fields(find_optimal=played_only))
    check = mdpdsl.check(mdpdsl.loads(CORNER), "pi,exact")
    assert not check.ok and "pi has {down}, exact has {down, right}" in check.format()


def test_floats_with_no_action_in_common_fail(tamper):
    tamper("pi", with_fields(find_optimal=lambda valuation: lambda: ~valuation.optimal))
    assert not mdpdsl.check(mdpdsl.loads(RACING), "pi,vi").ok


def test_auto_joins_the_usual_backends_where_none_gets_there():
    spec = "discount 0.99999\nstates 0..9\naction a:\n    state' ~ uniform(0..9)\n    reward sqrt(2) * 50"
    report = mdpdsl.check(mdpdsl.loads(spec), budget=0.2)
    assert [run.backend for run in report.specs[0].runs if run.status == "agrees"] == ["auto"]
    assert report.ok
    assert not mdpdsl.check(mdpdsl.loads(spec), "pi")


def test_a_shortfall_fails_only_if_no_backend_gets_there():
    racing = mdpdsl.loads(RACING)
    check = mdpdsl.check(racing, "vi,exact", 1e-30)
    assert check.ok and statuses(check) == {"vi": "short", "exact": "agrees"}
    check = mdpdsl.check(racing, "vi,pi", 1e-30)
    assert not check.ok and "no backend reached the tolerance" in check.format()


@pytest.mark.parametrize(("error", "ok"), [(UnsuitableBackend("too costly"), True), (IndexError("too costly"), False)])
def test_declining_is_no_failure_but_crashing_is(tamper, error, ok):
    tamper("pi", raising(error))
    check = mdpdsl.check(mdpdsl.loads(RACING), "pi,exact")
    assert check.ok == ok and "too costly" in check.format()


def test_claims_in_the_spec_and_in_a_file(tmp_path):
    (tmp_path / "racing.mdp").write_text(RACING + "expect V(cool) == 7/2\n")
    (tmp_path / "key.mdp").write_text("expect V(warm) == 3\n")
    check = mdpdsl.check(tmp_path, "exact", claims=tmp_path / "key.mdp")
    (spec,) = json.loads(check.format("json"))["specs"]
    assert not check.ok and [claim["holds"] for claim in spec["claims"]] == [True, False]
    assert "key.mdp:1:" in check.format() and "5/2" in check.format()


def test_a_refused_spec_raises_alone_and_is_reported_among_others(tmp_path):
    with pytest.raises(mdpdsl.SpecError, match=r"no \.mdp file"):
        mdpdsl.check(tmp_path)
    (tmp_path / "a.mdp").write_text(
        "discount 1\nstates a, b\ntransitions:\n    a -> b reward 1\n    b -> a reward -1\n"
    )
    with pytest.raises(mdpdsl.SpecError):
        mdpdsl.check(tmp_path)
    (tmp_path / "b.MDP").write_text(RACING)
    check = mdpdsl.check(tmp_path, "exact")
    assert [(spec.ok, spec.refusal is None) for spec in check.specs] == [(False, False), (True, True)]
