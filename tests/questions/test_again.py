"""Solving in a loop: `initial`, and the policy as an array."""

import numpy as np
import pytest

import mdpdsl
from tests.small_specs import RACING


@pytest.mark.parametrize("backend", ["vi", "gs", "pi", "mpi", "fast"])
@pytest.mark.parametrize("aim", ["", "minimize\n"])
def test_an_earlier_answer_saves_steps_and_a_wrong_one_changes_nothing(backend, aim):
    model = mdpdsl.loads(RACING + aim)
    exact, cold = mdpdsl.solve(model, "exact"), mdpdsl.solve(model, backend)
    assert mdpdsl.solve(model, backend, initial=exact).steps == 1 <= cold.steps
    for guess in [1e9, -1e9, 5], [np.nan, np.inf, 0]:
        solution = mdpdsl.solve(model, backend, initial=guess)
        assert np.abs(solution.values - exact.values).max() <= solution.error_bound <= 1e-6


@pytest.mark.parametrize(("guess", "message"), [([1, 2], "initial has 2 values"), ("best", "an array of numbers")])
def test_a_guess_that_does_not_fit_is_refused(guess, message):
    with pytest.raises(mdpdsl.SpecError, match=message):
        mdpdsl.solve(mdpdsl.loads(RACING), initial=guess)


def test_actions_are_positions_among_the_names():
    solution = mdpdsl.solve(mdpdsl.loads(RACING))
    assert solution.action_names == ["slow", "fast"]
    assert solution.actions.tolist() == [1, 0, -1]
