import numpy as np
import pytest

from mdpdsl.compiler.states import reachability
from tests.compiler.support import compiled, refusal, rules


def test_only_what_is_reached_is_evaluated():
    model = compiled("""
        discount 1
        state x in 0..9
        start 1
        reachable
        terminal 8, 9
        action double:
            x' ~ {2 * x: 1, 3: 0}
            reward 1 / x
    """)
    assert list(model.states) == [1, 2, 4, 8]


def test_with_a_horizon_a_state_exists_only_when_it_can_occur():
    model = compiled("horizon 2\nstate x in 0..2\nstart 0\nreachable\nfinal 6 / x\naction up: x' ~ {x + 1: 1}")
    assert np.array_equal(model.exists, np.eye(3))
    assert rules(model, 1) == {0: {None: (0, {})}, 1: {"up": (0, {2: 1})}, 2: {None: (0, {})}}
    assert model.final.floats[2] == 3


def test_more_combinations_than_int64_holds():
    model = compiled("""
        discount 1
        state on[70] in bool
        start [false] * 70
        reachable
        terminal [true, true] + [false] * 68 value 1
        action flip(i in {0, 1, 69}):
            on'[i] = not on[i]
    """)
    assert [(s[0], s[1], s[69]) for s in model.states] == [(a, b, c) for a in (0, 1) for b in (0, 1) for c in (0, 1)]
    assert list(np.flatnonzero(model.terminal)) == [6]
    assert list(model.process.successor[:3]) == [4, 2, 1]


@pytest.mark.parametrize(
    ("step", "following"),
    [
        ("x + 3", lambda x: x + 3),
        ("x + {0: 2, 2: 5, 3: 1}[x % 4]", lambda x: x + {0: 2, 2: 5, 3: 1}[x % 4]),
        ("x + 2 + 0 // (1 - x % 2)", lambda x: x + 2),
        ("(21 * x + 7) % 2000", lambda x: (21 * x + 7) % 2000),
    ],
)
def test_guesses_in_a_long_search_add_no_state_and_no_error(step, following):
    model = compiled(
        f"discount 1\nstate x in 0..10**12\nstart 0\nreachable\nterminal when x > 9000\naction a: x' = {step}"
    )
    expected, x = set(), 0
    while x not in expected:
        expected.add(x)
        x = x if x > 9000 else following(x)
    assert list(model.states) == sorted(expected)


@pytest.mark.parametrize("top", ["10**6", "10**15"])
@pytest.mark.parametrize("horizon", [None, 700])
def test_a_long_random_search_in_several_variables(top, horizon):
    model = compiled(f"""
        {f"horizon {horizon}" if horizon else "discount 1"}
        state phase in 0..{top}
        state x in 0..{top}
        start (0, 0)
        reachable
        terminal when x >= 1300
        action a:
            x' += 2
            phase' ~ {{x' % 7: 1/2, 9: 1/2}} if x % 28 else {{0: 1}}
    """)
    expected = {(phase, x) for x in range(2, 1301, 2) for phase in ((x % 7, 9) if (x - 2) % 28 else [0])}
    assert list(model.states) == sorted(expected | {(0, 0)})
    if horizon:
        assert [model.states[s][1] for s in np.flatnonzero(model.exists[600])] == [1200, 1200]


def test_a_search_without_a_pattern_walks_ahead(monkeypatch):
    levels, step = [], reachability.BreadthFirstSearch._step
    monkeypatch.setattr(reachability.BreadthFirstSearch, "_step", lambda *given: levels.append(1) or step(*given))
    model = compiled("""
        discount 1
        state x[2] in 0..2**31
        start [1, 0]
        reachable
        terminal when x[1] == 6000
        action a(k in 48270..48271) when k % 2:
            for i in 1..2:
                x'[0] = k * x'[0] % 2147483647
            lucky ~ bernoulli(1/2)
            if lucky:
                stop
            x'[1] += 1
    """)
    assert set(model.states) == {(pow(48271, 2 * k, 2147483647), k) for k in range(6001)}
    assert len(levels) < 2000


def test_states_that_share_a_mark_are_told_apart(monkeypatch):
    monkeypatch.setattr(reachability, "_MARKS", 7)
    model = compiled(
        "discount 1\nstates 0..4999\nstart 1\nreachable\naction a(k in 0..1): state' = (2*state + k) % 5000"
    )
    assert list(model.states) == list(range(5000))


def test_a_search_that_explodes_is_refused(monkeypatch):
    monkeypatch.setattr(reachability, "MAX_WAITING", 10**7)
    error = refusal("discount 1\nstate on[40] in bool\nstart [0] * 40\nreachable\naction a(i in 0..39): on'[i] = true")
    assert (error.line, "too many choices" in str(error)) == (4, True)


def test_a_search_without_end_is_refused(monkeypatch):
    monkeypatch.setattr(reachability, "MAX_REACHED", 10**5)
    for step in "x + 1: 1", "2 * x: 1/2, 2 * x + 1: 1/2":
        error = refusal(f"discount 1\nstate x in 0..10**15\nstart 1\nreachable\naction a: x' ~ {{{step}}}")
        assert (error.line, "too many states" in str(error)) == (4, True)


def test_an_error_deep_in_a_search():
    error = refusal("discount 1\nstate x in 0..5000\nstart 0\nreachable\naction a: x' = x + 1")
    assert error.diagnostics[0].case == "in state x=5000, action a"


def test_a_guess_that_cannot_be_tried_loses_no_state(monkeypatch):
    monkeypatch.setattr(reachability, "_ATTEMPTS", 0)
    model = compiled("discount 1\nstate x in 0..9999\nstart 0\nreachable\nterminal 600\naction a: x' = x + 1")
    assert list(model.states) == list(range(601))


def test_an_excluded_state_cannot_be_reached():
    assert "excluded" in str(
        refusal("discount 1\nstates 0..5\nexclude when state == 2\nstart 0\nreachable\naction a: state' += 1")
    )


def test_the_positions_of_tic_tac_toe():
    """There are 5,478 legal positions, and 958 of them end the game."""
    model = compiled("""
        const lines = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
        discount 1
        state board[9] in {empty, x, o}
        start [empty] * 9
        reachable
        def wins(mark) = any(all(board[i] == mark for i in line) for line in lines)
        terminal when wins(x) or wins(o) or empty not in board
        action play(i in 0..8) when board[i] == empty:
            board'[i] = x if sum(cell == empty for cell in board) % 2 else o
    """)
    assert (len(model.states), model.terminal.sum()) == (5478, 958)
