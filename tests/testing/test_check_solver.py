import itertools
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import mdpdsl
from mdpdsl.testing import SolverFailure, check_solver


@pytest.fixture(autouse=True)
def one_thread():
    """On a busy machine, BLAS's threads wait for each other far longer than they work."""
    with threadpool_limits(1):
        yield


def policy_iteration(P, R, discount, rounds=10**6):
    states, policy = np.arange(len(R)), np.zeros(len(R), int)
    for _ in range(rounds):
        values = np.linalg.solve(np.eye(len(R)) - discount * P[policy, states], R[states, policy])
        q = R + discount * (P @ values).T
        better = q.max(axis=1) > q[states, policy] + 1e-10
        if not better.any():
            break
        policy = np.where(better, q.argmax(axis=1), policy)
    return values, policy


def value_iteration(P, R, discount, theta=1e-6):
    values = np.zeros(len(R))
    while True:
        q = R + discount * (P @ values).T
        previous, values = values, q.max(axis=1)
        if np.abs(values - previous).max() < theta:
            return values, q.argmax(axis=1)


def backward_induction(P, R, discount, horizon):
    values, policy = np.zeros(len(R)), []
    for _ in range(horizon):
        q = R + discount * (P @ values).T
        values, policy = q.max(axis=1), [q.argmax(axis=1), *policy]
    return values, policy


def failure(solver, **options):
    """The message, and the model in it, whose claims hold."""
    with pytest.raises(SolverFailure) as caught:
        check_solver(solver, **options)
    model, lines = mdpdsl.loads(caught.value.spec), str(caught.value).splitlines()
    assert sum(len(line) // 120 + 1 for line in lines) <= 40
    if str(caught.value) != caught.value.spec:
        saved = Path(lines[-1].partition("saved as ")[2])
        assert saved.read_text() == caught.value.spec
        saved.unlink()
    assert mdpdsl.check(model).ok
    return str(caught.value), model


def test_a_correct_policy_iteration_passes_and_meets_many_models():
    sizes = []
    check_solver(lambda P, R, discount: sizes.append(len(R)) or policy_iteration(P, R, discount))
    assert len(sizes) > 130 and min(sizes) == 1 and max(sizes) >= 500


def test_stopping_at_a_small_change_is_caught_on_one_state():
    message, model = failure(value_iteration)
    assert "its values are wrong" in message and len(model.states) == 1
    values, _ = value_iteration(*mdpdsl.to_arrays(model), float(model.discount))
    assert abs(values - mdpdsl.solve(model).values).max() > 1e-6
    assert f"solver's values: {values.tolist()}" in message


def test_the_tolerance_is_respected():
    def nearly(P, R, discount):
        values, policy = policy_iteration(P, R, discount)
        return values + 1e-4, policy

    failure(nearly, tolerance=9e-5)
    check_solver(nearly, tolerance=2e-4, random_models=10)


def test_right_values_with_a_wrong_policy_are_caught():
    message, model = failure(lambda P, R, discount: (policy_iteration(P, R, discount)[0], R.argmax(axis=1)))
    assert "its policy does not earn them" in message and len(model.states) <= 3


def test_a_cap_on_rounds_is_caught_by_a_bundled_model():
    message, model = failure(lambda *model: policy_iteration(*model, rounds=8), random_models=5)
    assert "shrunk from example:" in message and len(model.states) <= 30


@pytest.mark.parametrize(
    ("solver", "cause"),
    [
        (lambda P, R, discount: 1 / 0, "raises ZeroDivisionError"),
        (lambda P, R, discount: None, "does not return (values, policy)"),
        (lambda P, R, discount: (R[:, 0] * np.nan, [0] * len(R)), "it gives nan"),
        (lambda P, R, discount: (R[:, 0], [-1] * len(R)), "actions must be in"),
    ],
)
def test_broken_solvers_are_reported(solver, cause):
    assert cause in failure(solver)[0]


def test_a_horizon():
    check_solver(backward_induction, criteria="horizon", random_models=10)

    def stationary(*model, horizon):
        values, policy = backward_induction(*model, horizon)
        return values, [policy[0]] * horizon

    assert "does not earn" in failure(stationary, criteria="horizon")[0]


def test_a_total_needs_a_policy_that_makes_progress():
    message, model = failure(lambda *model: value_iteration(*model, theta=1e-12), criteria="total")
    assert "does not earn" in message and model.discount == 1


def test_the_average_is_tried_with_gains_that_differ_between_states():
    def one_gain(P, R, discount):
        assert discount is None
        solution = mdpdsl.solve(mdpdsl.from_arrays(P, R, average=True), backend="exact")
        return np.full(len(R), solution.values.max()), [int(solution.action(s)) for s in range(len(R))]

    assert len(failure(one_gain, criteria=["average"])[1].states) == 2


def test_a_check_that_could_not_fail_is_refused():
    for options in {"criteria": []}, {"criteria": "undiscounted"}, {"tolerance": 0}:
        with pytest.raises(mdpdsl.SpecError):
            check_solver(policy_iteration, **options)


def test_a_failure_that_does_not_repeat_is_still_reported():
    calls = itertools.count()
    message, _ = failure(lambda *model: policy_iteration(*model) if next(calls) != 5 else None)
    assert "random model" in message


def test_pymdptoolbox():
    toolbox = pytest.importorskip("mdptoolbox.mdp")

    def solver(method):
        def run(P, R, discount):
            algorithm = method(P, R, discount)
            algorithm.run()
            return algorithm.V, algorithm.policy

        return run

    assert "its values are wrong" in failure(solver(toolbox.ValueIteration))[0]
    check_solver(solver(toolbox.PolicyIteration))


def test_quantecon_at_its_default_cap():
    markov = pytest.importorskip("quantecon.markov")

    def solver(P, R, discount):
        result = markov.DiscreteDP(R, P.swapaxes(0, 1), discount).solve("vi", epsilon=1e-7)
        return result.v, result.sigma

    message, model = failure(solver)
    assert "its values are wrong" in message and float(model.discount) >= 0.95
