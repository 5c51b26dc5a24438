"""Labels and keys say what a row is, and arrays with axes in another order are told so."""

import random
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import mdpdsl
from mdpdsl.formats.memory import matrices
from tests.formats.models import refusal, values

pd = pytest.importorskip("pandas")

STATES, ACTIONS = ["well", "ill"], ["wait", "treat"]
P = np.array([[[0.9, 0.1], [0.2, 0.8]], [[0.95, 0.05], [0.7, 0.3]]])
R = np.array([[10, 8], [2, -1]])
FRAMES = [pd.DataFrame(matrix, STATES, STATES) for matrix in P]
REWARDS = pd.DataFrame(R, STATES, ACTIONS)
WELL = Fraction(3605, 41)  # wait when well and treat when ill: 0.19 w - 0.09 i = 10, and 0.73 i - 0.63 w = -1


def well(model):
    return values(model)[model.states.index("well")]


@pytest.mark.parametrize("seed", range(12))
def test_labels_count_in_any_order(seed):
    draw = random.Random(seed)

    def shuffled(frame):
        return frame.loc[draw.sample(list(frame.index), 2), draw.sample(list(frame.columns), 2)]

    frames = {action: shuffled(FRAMES[ACTIONS.index(action)]) for action in draw.sample(ACTIONS, 2)}
    rewards = shuffled(REWARDS.T if seed % 2 else REWARDS)
    assert well(mdpdsl.from_arrays(frames, rewards, 0.9)) == WELL
    named = {"states": STATES, "actions": ACTIONS}
    assert well(mdpdsl.from_arrays([frames[action] for action in ACTIONS], R, 0.9, **named)) == WELL
    assert well(mdpdsl.from_arrays(P, rewards, 0.9, **named)) == WELL
    assert well(mdpdsl.from_quantecon(rewards, P.swapaxes(0, 1), 0.9, **named)) == WELL


def test_numbers_as_labels_and_as_positions():
    plain = [pd.DataFrame(matrix) for matrix in P]
    assert well(mdpdsl.from_arrays(plain, pd.DataFrame(R), 0.9, states=STATES)) == WELL
    assert values(mdpdsl.from_arrays([plain[0], plain[1].iloc[::-1]], pd.DataFrame(R).iloc[::-1], 0.9))[0] == WELL


def test_a_crosstab_of_counts_may_lack_a_column():
    counts = pd.crosstab(pd.Series(["new", "old", "old"]), pd.Series(["old", "old", "old"]))
    model = mdpdsl.from_arrays(
        [counts], pd.Series({"old": 1, "new": 3}), 0.5, normalize=True, start=pd.Series({"new": 1})
    )
    assert mdpdsl.solve(model, "exact").value() == 4


def test_labels_that_do_not_fit_are_refused():
    assert "not one of the states" in refusal(mdpdsl.from_arrays, FRAMES, R, 0.9, states=["a", "b"])
    assert "no label for the state ill" in refusal(mdpdsl.from_arrays, FRAMES, REWARDS.iloc[:1], 0.9)
    assert "twice" in refusal(mdpdsl.from_arrays, FRAMES, REWARDS.iloc[[0, 0]], 0.9)
    assert "pass states=" in refusal(mdpdsl.from_arrays, [FRAMES[0], FRAMES[1].iloc[::-1]], R, 0.9)
    assert "have labels" in refusal(mdpdsl.from_sparse, FRAMES[0], [1, 2], [0, 1, 2], 0.9, states=STATES[::-1])
    assert "differently" in refusal(mdpdsl.from_sparse, pd.DataFrame(P[0]), pd.Series([1, 2])[::-1], [0, 1, 2], 0.9)
    assert "mask" in refusal(mdpdsl.from_arrays, P, np.ma.masked_less(R, 0), 0.9)


def test_the_keys_of_a_dictionary_count_against_names():
    by_name = {STATES[s]: {ACTIONS[a]: dict(zip(STATES, P[a, s], strict=True)) for a in (1, 0)} for s in (1, 0)}
    model = mdpdsl.from_dict(by_name, REWARDS, 0.9, states=STATES, actions=ACTIONS)
    assert well(model) == WELL and mdpdsl.solve(model).action("well") == "wait"
    by_number = {s: {a: dict(enumerate(P[a, s])) for a in (1, 0)} for s in (1, 0)}
    assert well(mdpdsl.from_dict(by_number, R, 0.9, states=STATES)) == WELL
    assert "not one of the states" in refusal(mdpdsl.from_dict, by_name, REWARDS, 0.9, states=["well", "sick"])


def test_a_dictionary_drops_nothing():
    table = {"a": {"go": {"goal": 1}}, "goal": {}}
    assert "did you mean goal?" in refusal(mdpdsl.from_dict, table, {"a": 0, "Goal": 5}, 1)
    assert values(mdpdsl.from_dict(table, defaultdict(lambda: 2), 1)) == [4, 2]
    assert "not True or False" in refusal(mdpdsl.from_dict, {0: {0: [(1, 0, 1, "False")]}}, discount=0.5)
    twins = {"cool": {"slow": [(1, "cool", 1)]}, "COOL": {"fast": [(1, "cool", 2)]}}
    assert "did you mean cool?" in refusal(mdpdsl.from_dict, twins, discount=0.5)
    assert values(mdpdsl.from_dict(twins, discount=0.5, states=["cool", "COOL"])) == [2, 3]


@pytest.mark.parametrize("order", [(1, 0, 2), (1, 2, 0), (0, 2, 1), (2, 1, 0)])
@pytest.mark.parametrize("normalize", [False, True])
def test_the_advice_on_axes_gives_the_right_array(order, normalize):
    right = np.random.default_rng(0).dirichlet(np.ones(3), (2, 3))
    given = right.transpose(order)
    message = refusal(mdpdsl.from_arrays, given, np.ones(3), 0.9, normalize=normalize)
    assert f"np.transpose(P, {tuple(np.argsort(order).tolist())})" in message


def test_other_arrays_with_axes_in_another_order():
    right = np.random.default_rng(0).dirichlet(np.ones(3), (2, 3))
    assert "np.transpose(R, (1, 0))" in refusal(mdpdsl.from_arrays, right, np.ones((2, 3)), 0.9)
    assert "use from_arrays" in refusal(mdpdsl.from_quantecon, np.ones((3, 2)), right, 0.9)


def test_normalize_is_named_and_exact():
    counts = [[[1, 2], [0, 7]]]
    assert "normalize=True" in refusal(mdpdsl.from_arrays, counts, [1, 0], 1)
    assert values(mdpdsl.from_arrays(counts, [1, 0], 1, normalize=True)) == [Fraction(3, 2), 0]
    assert values(mdpdsl.from_dict({0: {0: {0: 33.3, 1: 66.6}}, 1: {}}, [1, 0], 1, normalize=True)) == [
        Fraction(3, 2),
        0,
    ]


def test_float32_keeps_its_tolerance_beside_integers():
    mixed = [np.float32([[0.1, 0.9], [0.3, 0.7]]), np.eye(2, dtype=int)]
    for given in mixed, list(map(sparse.csr_matrix, mixed)):
        assert mdpdsl.solve(mdpdsl.from_arrays(given, [1, 1], 0.5)).values == pytest.approx(2)


def test_the_compiled_copy_agrees_with_numpy(monkeypatch):
    def outcome(matrix):
        try:
            process = mdpdsl.from_sparse(matrix, np.ones(4), np.arange(5), 0.5).process
        except mdpdsl.SpecError as error:
            return str(error)
        return [array.tolist() for array in (process.outcome_start, process.successor, process.probability.floats)]

    pytest.importorskip("numba")
    draw, seen = random.Random(0), set()
    for _ in range(150):
        matrix = sparse.csr_array(([0.5, 0.25, 0.25] * 3, [0, 1, 3, 2, 1, 0, 1, 2, 3], [0, 3, 3, 6, 9]), shape=(4, 4))
        matrix.indices[draw.randrange(9)] = draw.choice([-1, 0, 1, 2, 3, 4])
        if draw.random() < 0.5:
            matrix.data[:3] = draw.choice(
                [(0, 0, 0), (0.5, 0.5, 0), (1.5, -1, 0.5), (np.nan, 1, 0), (0.5, 0.25, 0.25 + 1e-12)]
            )
        results = []
        for is_compiled in True, False:
            monkeypatch.setattr(matrices, "is_worth_compiling", lambda *_, answer=is_compiled, **__: answer)
            results.append(outcome(matrix))
        assert results[0] == results[1]
        seen.add(type(results[0]))
    assert seen == {str, list}
