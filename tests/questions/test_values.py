from dataclasses import replace

import pytest
from sympy import Rational

import mdpdsl
from mdpdsl.questions import properties
from tests.small_specs import RACING


def test_a_model_a_path_or_an_example(tmp_path):
    (path := tmp_path / "racing.mdp").write_text(RACING)
    assert [mdpdsl.solve(mdp).value("cool") for mdp in (mdpdsl.loads(RACING), path, str(path))] == [Rational(7, 2)] * 3
    assert mdpdsl.evaluate("example:gridworld_4x4", "uniform").value(3) == -22  # Sutton and Barto, Figure 4.1
    with pytest.raises(mdpdsl.SpecError, match="a model or a path"):
        mdpdsl.solve(3)


def test_a_shortfall_warns_at_the_callers_line():
    with pytest.warns(mdpdsl.ToleranceWarning) as caught:
        solution = mdpdsl.solve(mdpdsl.loads(RACING), "vi", 1e-30)
    assert caught[0].filename == __file__ and not solution.ok
    assert abs(solution.value("cool") - 3.5) <= solution.error_bound


def test_ctrl_c_is_raised_again_with_the_solution(monkeypatch):
    solve = properties.optimum
    monkeypatch.setattr(properties, "optimum", lambda *args: replace(solve(*args), interrupted=True))
    with pytest.raises(KeyboardInterrupt) as interrupt:
        mdpdsl.solve(mdpdsl.loads(RACING))
    assert interrupt.value.solution.value("cool") == Rational(7, 2)
