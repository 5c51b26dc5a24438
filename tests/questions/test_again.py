"""Solving in a loop: `initial`, and the policy as an array."""

import numpy as np
import pytest

import mdpdsl
from tests.compiler.support import compiled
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


def test_an_argument_of_the_policy():
    """The reward is greatest at k = x, the word `up`, and a share of 1/2. Resting pays more, in state 3 alone."""
    spec = """
        const last = 2
        discount 0.5
        state x in 0..last
        terminal when x == 4
        action go(k in 0..4, way in {down, up}, share in {1/2, 1}): reward (way == up) - abs(k - x) - share
        action idle when x == 3: reward 9
    """
    short, long = (mdpdsl.solve(compiled(spec).with_constants(last=last)) for last in (2, 4))
    assert short.argument("k").tolist() == [0, 1, 2] and short.argument("k").dtype.kind == "i"
    assert short.argument("share").tolist() == [0.5] * 3
    np.testing.assert_array_equal(long.argument("k"), [0, 1, 2, np.nan, np.nan])
    assert long.argument("way").tolist() == ["up", "up", "up", None, None]
    with pytest.raises(mdpdsl.SpecError, match="no action has an argument shares"):
        short.argument("shares")
