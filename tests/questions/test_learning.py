import json
import random
from fractions import Fraction

import pytest

from mdpdsl import SpecError, grade, learn, loads, simulate
from mdpdsl.cli import main
from tests.small_specs import RACING

HEADER = "episode,state,action,reward,next_state\n"
# Sutton and Barto's example 6.4: Monte Carlo has V(A) = 0, and the counted model has 3/4.
PREDICTOR = HEADER + "1,A,,0,B\n1,B,,0,\n" + "".join(f"{k},B,,1,\n" for k in range(2, 8)) + "8,B,,0,\n"
LOOP = HEADER + "1,a,x,1,a\n1,a,y,2,b\n1,b,x,4,\n2,a,y,0,b\n2,b,y,-2,\n"


@pytest.fixture
def table(tmp_path):
    def writing(text, name="episodes.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return writing


def test_you_are_the_predictor(table):
    for method, first in ("mc", "0"), ("model", "3/4"):
        found = learn(table(PREDICTOR), method, discount=1)
        assert (str(found.value("A")), str(found.value("B"))) == (first, "3/4")


@pytest.mark.parametrize(
    ("method", "alpha", "a", "b"),
    [
        # At discount 1/2 the returns from a are 3 and 4, and then -1. Those from b are 4 and -2.
        ("mc", None, "1", "1"),
        ("every-visit", None, "2", "1"),
        ("every-visit", "1/2", "7/8", "0"),  # a: 3/2, 11/4, 7/8
        ("td", "1/2", "9/8", "0"),  # a: 1/2, 5/4, and then (5/4 + 0 + 2/2) / 2
        ("model", None, "3", "4"),  # b plays x; then a has 1 + 4/2 from y, and 1 + 3/2 from x
    ],
)
def test_values_by_hand(table, method, alpha, a, b):
    found = learn(table(LOOP), method, alpha, "1/2")
    assert (str(found.value("a")), str(found.value("b"))) == (a, b)


def test_sarsa_follows_the_next_action_and_q_learning_the_best(table):
    sarsa, q = (learn(table(LOOP), method, "1/2", "1/2") for method in ("sarsa", "q"))
    assert (str(sarsa.q("a", "y")), str(q.q("a", "y")), str(q.q("b", "y"))) == ("1/2", "1", "-1")
    assert "Q(a, y) <- 1 + 1/2 * [0 + 1/2 * max(2, 0) - 1] = 1" in repr(q)
    assert json.loads(q.format("json"))["states"][1]["q"]["x"] == {"value": 2.0, "exact": "2"}


@pytest.mark.parametrize("seed", range(5))
def test_q_learning_against_a_plain_loop(table, seed):
    draw, rows = random.Random(seed), []
    for episode in range(40):
        rows.append((episode, draw.randrange(4), draw.choice("xy"), draw.randint(-5, 5), draw.choice(["", 0, 1, 2, 3])))
    q = {(state, action): Fraction(0) for _, state, action, _, _ in rows}
    for _, state, action, reward, following in rows:
        ahead = max((value for (other, _), value in q.items() if other == following), default=0)
        q[state, action] = Fraction(9, 10) * q[state, action] + (reward + Fraction(9, 10) * ahead) / 10
    found = learn(table(HEADER + "".join(",".join(map(str, row)) + "\n" for row in rows)), "q", "0.1", "0.9")
    assert {key: str(found.q(*key)) for key in q} == {key: str(value) for key, value in q.items()}


def test_a_spec_gives_the_actions_and_the_truth(table):
    """Slow has not been tried at cool, so its Q of 0 is the best there, although fast has cost 4."""
    found = learn(table(HEADER + "1,Cool,fast,-4,cool\n1,cool,fast,-4,cool\n"), "q", 1, spec=loads(RACING))
    assert (found.q("cool", "fast"), found.action("cool")) == (-4, "slow")
    assert json.loads(found.format("json"))["distance"] == {"value": 3.5, "exact": "7/2"}


@pytest.mark.parametrize("method", ["mc", "td", "sarsa", "q", "model"])
def test_what_simulate_writes_is_read_with_its_terminal_value_and_its_costs(table, method):
    spec = "discount 1/2\nminimize\nstates 0..2\nstart 0\nterminal 2 value 8\naction go:\n    state' = state + 1\n"
    model = loads(spec + "    cost 1/3\n")
    episodes = table(simulate(model, episodes=3, show=3).format("csv"))
    found = learn(episodes, method, None if method in ("mc", "model") else 1, spec=model)
    assert str(found.value(0)) == "5/2" and "The largest error = 0" in repr(found)


def test_results_are_graded_like_any_other(table, capsys):
    episodes, sheet = table(LOOP), table("V(a) = 1.125\nV(b) = 0.5\n", "sheet.txt")
    assert grade(learn(episodes, "td", 0.5, 0.5), sheet).marks[0].score == 0.5
    flags = ["--method", "q", "--alpha", "1/2", "--discount", "1/2"]
    assert main(["learn", str(episodes), *flags, "-o", str(key := sheet.with_name("key.csv"))]) == 0
    assert main(["grade", str(episodes), str(key), *flags]) == 0
    assert main(["grade", str(episodes), str(key), *flags[2:], "--method", "sarsa"]) == 1
    samples = table(HEADER + "1,cool,fast,2,cool\n2,cool,fast,2,warm\n3,warm,slow,1,cool\n4,warm,slow,1,warm\n")
    assert grade(loads(RACING), learn(samples, "model", discount=0.5))


@pytest.mark.parametrize(
    ("text", "method", "cause"),
    [
        (HEADER + "1,a,x,1,b\n1,c,x,1,\n", "mc", ":3:3: error: the step before led to b"),
        (HEADER + "1,a,x,1,\n1,a,x,1,\n", "td", "episode 1 ends here"),
        (HEADER + "1,a,,1,b\n1,b,,1,\n", "q", "needs the action"),
        (HEADER + "1,cool,x,1,Cool\n", "td", "may be one name"),
        (HEADER + "1,a,x,one,\n", "td", "not a number"),
        ("state,reward,next_state,weight\na,1,,3\n", "td", "the column weight"),
    ],
)
def test_doubtful_episodes_are_refused(table, text, method, cause):
    with pytest.raises(SpecError, match=cause):
        learn(table(text), method, 0.5, 1)


def test_a_done_column_ends_the_episode(table):
    assert learn(table("s,r,s',done\n(0,1),1,(0,1),true\n(0,1),1,(0,1),true\n"), "td", 1, 1).value("(0,1)") == 1


def test_a_mistyped_next_state_is_not_taken_for_a_terminal_one(tmp_path):
    (path := tmp_path / "e.csv").write_text("episode,state,reward,next_state\n1,cool,0,wram\n1,warm,1,\n")
    with pytest.raises(SpecError, match="did you mean warm"):
        learn(path, "td", alpha=1, discount=1)
