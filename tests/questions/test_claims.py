from dataclasses import replace

import pytest

from mdpdsl import loads
from mdpdsl.core.diagnostics import Source, SpecError
from mdpdsl.questions.claims import solutions as claim_answers
from mdpdsl.questions.claims.verdicts import verify_claims
from tests.compiler.support import compiled

# By hand, at discount 1/2: V(cool) = 2 + (V(cool) + V(warm)) / 4 and V(warm) = V(cool) - 1, so they are 7/2 and 5/2.
RACING = """\
const pay = 2
discount 1/2
states cool, warm, overheated
start ~ {cool: 1/4, warm: rest}
terminal overheated
transitions:
    cool, slow -> cool                    reward 1
    cool, fast -> {cool: 1/2, warm: 1/2}  reward pay
    warm, slow -> {cool: 1/2, warm: 1/2}  reward 1
    warm, fast -> overheated              reward -10
policy careful = slow
def gap(s) = V(s) - V(s, policy=careful)
def is_unbounded(s) = V(s) == inf
"""
GRID = """\
horizon 2
minimize
state row in 0..1
state col in 0..2
start (0, 0)
terminal (1, 2) value 5
final 10
action move(by in 0..1, jump in bool):
    row', col' = max(row, jump), min(col + by, 2)
    cost by + 2 * jump
"""
ROOTS = """\
discount 1/2
states a, b, idle, end
terminal end
transitions:
    a, one -> a        reward sqrt(2)
    a, same -> a       reward sqrt(8) / 2
    a, worse -> a      reward sqrt(2) - 1e-11
    b, one -> a        cost sqrt(2)
    idle, one -> idle
    idle, worse -> end cost 1
"""


def verdict(spec, claim):
    (found,) = verify_claims(compiled(f"{spec}expect {claim}"))
    return found


@pytest.mark.parametrize(
    ("spec", "claim"),
    [
        (RACING, "[V(s) for s in states] == [7/2, 5/2, 0] and V() == 11/4 and V(state=warm) == 5/2"),
        (RACING, "Q(cool, slow) == 11/4 and Q(warm, fast) == -10 and best(cool) == {fast} and best(overheated) == {}"),
        (RACING, "gap(cool) == 3/2 and best(cool, policy=careful) == {fast} and V(cool, policy=optimal) == 7/2"),
        (RACING, "[V(warm, policy=p, sweeps=1) for p in [careful, uniform]] == [1, -9/2]"),
        (RACING, "V(cool, sweeps=0) == 0 and V(cool, sweeps=2) == 11/4 and Q(cool, fast, sweeps=1) == 11/4"),
        (RACING, "V(cool) ~= 4 and V(cool) ~= 3 and not V(cool) ~= 3.6 and [[-V(warm)], 1234] ~= [[-2.50], 1.2e3]"),
        (RACING, "V(cool) == 2 == 2 * pay and best(cool) == {slow, fast} with pay = pay - 1"),
        (RACING, "is_unbounded(cool) and V(cool) + 1 > 1e999 > -inf and max(V(cool), 0) == inf with discount = 1"),
        (
            RACING,
            "V(cool) == 7/2 and V(cool, stage=1) == 2 and best(cool, stage=2) == {} with horizon = 2, discount = 1",
        ),
        (RACING, "gain(cool) == gain() == 3/2 and bias(cool) - bias(warm) == 1 with average = true"),
        (GRID, "V() == V(0, 0) == V((0, 0)) == V(col=0, row=0) == V(0, col=0) == 9 and V(0, 0, stage=2) == 10"),
        (GRID, "best(1, 1) == {move(0, false), move(true, 0)} and Q(1, 1, move(1, false)) == 6 and len(states) == 6"),
        (GRID, "V(0, 0, policy=uniform, stage=1) == 23/2 and V(1, 2, stage=2) == 5"),
        (GRID, "V(0, 0) == 0 with horizon = inf, discount = 1/2"),
        (ROOTS, "V(a) == 2 * sqrt(2) != V(a) + 1e-11 and V(a) <= 2 * sqrt(2) and V(a) ~= 2.82842712"),
        (ROOTS, "best(a) == {one, same} and round(V(a), 10) == 2.8284271247 and V(a, sweeps=1) == sqrt(2)"),
        (
            ROOTS.replace("end cost 1", "end reward 1"),
            "gain(b) == sqrt(2) and best(a) == {one, same} with average = true",
        ),
        (ROOTS, "V(end) == 0 == V(idle) and best(idle) == {one} and abs(V(b)) < 1e-9 and V(a, sweeps=0) == 0"),
    ],
)
def test_claims_that_hold(spec, claim):
    found = verdict(spec, claim)
    assert (found.holds, found.text) == (True, claim)
    assert found.detail == () or "sqrt" in spec
    condition, _, changes = claim.partition(" with ")
    assert not verdict(spec, f"not ({condition}){changes and ' with ' + changes}").holds


@pytest.mark.parametrize(
    ("claim", "detail"),
    [
        ("V(cool) == 3", ["the left side, V(cool), is 7/2 (3.5)", "the right side is 3"]),
        ("true and 1 < V(warm) < 2", ["the left side, V(warm), is 5/2 (2.5)", "the right side is 2"]),
        ("V(cool) ~= 3.40", ["the left side, V(cool), is 7/2 (3.5)", "the right side is 3.40"]),
        ("[[V(s) for s in states]] == [[3.5, 2, 0]]", [..., ..., "element [0][1] is 5/2 (2.5), not 2"]),
        ("[V(cool), V(warm)] ~= [3.5, 2.4]", [..., ..., "element [1] is 5/2 (2.5), not 2.4"]),
        ("best(cool) == {slow}", [..., ..., "only the left has {fast}", "only the right has {slow}"]),
        ("all(V(s) > 3 for s in states)", ["with s = warm:", "the left side, V(s), is 5/2 (2.5)", ...]),
        ("is_unbounded(warm)", ["in is_unbounded(warm):", ..., "the right side is inf"]),
    ],
)
def test_why_a_claim_fails(claim, detail):
    found = verdict(RACING, claim)
    assert not found.holds and found.span.line == 14
    assert [... if wanted is ... else line for line, wanted in zip(found.detail, detail, strict=True)] == detail


def test_a_tie_that_is_not_proven_is_marked_and_refutes_nothing():
    tied, ordered = (verdict(ROOTS, f"Q(a, one) {sign} Q(a, same) + 1e-30") for sign in ("==", "<"))
    assert tied.holds and "not proven" in tied.detail[0]
    assert not ordered.holds and ordered.detail[0].startswith("undecided")
    assert verdict(ROOTS, "Q(a, worse) < Q(a, one)").detail == ()


def test_a_spec_s_claims_are_decided_as_written_and_a_file_s_on_the_changed_model():
    model = loads(RACING + "expect V(cool) == 7/2", {"pay": 1})
    assert [found.holds for found in verify_claims(model, Source("key.mdp", "expect V(cool) == 2"))] == [True, True]
    undiscounted = loads(RACING.replace("discount 1/2", "") + "expect V(cool) == 7/2", {"pay": 1}, discount="1/2")
    assert verify_claims(undiscounted)[0].holds


def test_what_the_bound_cannot_settle_is_undecided():
    for claim in "V(b) == 0.5e-20 + 0.5e-20", "V(b) != 1e-20":
        found = verdict(ROOTS, claim)
        assert not found.holds and found.detail[0].startswith("undecided")


@pytest.mark.parametrize(
    ("spec", "claim", "words"),
    [
        (RACING, "gap(cool)", "true or false"),
        (RACING, "V(slow) > 0", "there is no state slow"),
        (RACING, "Q(overheated, slow) > 0", "it is terminal"),
        (RACING, "V(cool, sweeps=-1) > 0", "at least 0"),
        (RACING, "V(cool, sweeps=10**13) > 0", "limit"),
        (RACING, "best() == {}", "start has several"),
        (RACING, "V(cool) - V(warm) > 0 with discount = 1", "inf"),
        (RACING, "V(cool) > 0 with discount = 2", "between 0 and 1"),
        (RACING, "V(cool) > 0 with discount = 1, average = true", "average cannot"),
        (GRID, "V(0) > 0", "row in 0..1, col in 0..2"),
        (GRID, "V(row=0) > 0", "each of its variables"),
        (GRID, "V(0, 0, stage=3) > 0", "0..2"),
        (GRID + "reachable\n", "V(0, 1) > 0", "cannot occur at stage 0"),
        (ROOTS, "V() > 0", "no start"),
    ],
)
def test_malformed_claims(spec, claim, words):
    with pytest.raises(SpecError, match=words) as caught:
        verdict(spec, claim)
    assert caught.value.line == spec.count("\n") + 1


def test_a_bias_from_floats_is_the_best_one_or_undecided():
    """Both policies gain sqrt(2). The tour is paid earlier, so its bias is sqrt(2) / 2 where staying has 0."""
    rows = ["home, stay -> home reward sqrt(2)", "home, tour -> away reward sqrt(8)"]
    for order in rows, rows[::-1]:
        spec = "average\nstates home, away\ntransitions:\n  " + "\n  ".join([*order, "away, back -> home\n"])
        assert not verdict(spec, "bias(home) < 0.1").holds
        found = verdict(spec, "bias(home) == sqrt(2) / 2")
        assert found.holds or found.detail[0].startswith("undecided")


def test_each_variant_is_solved_once(monkeypatch):
    solved, optimum = [], claim_answers.optimum
    monkeypatch.setattr(claim_answers, "optimum", lambda *given: solved.append(given) or optimum(*given))
    verify_claims(compiled(RACING + "expect V(cool) > V(warm)\nexpect V() > 0 with pay = 3\n" * 2))
    assert len(solved) == 2


KEY = """
const half = 1/2
def twice(s) = 2 * V(s)
policy careful = {cool: slow, warm: fast}
expect twice(cool) == 7 and best(warm) == {slow}
expect V(warm, policy=careful) == -10
expect V(cool) == 2 with discount = half - 1/2
expect half == 1 with half = 1
expect V(cool) == 0
"""


@pytest.mark.parametrize("has_spec", [True, False])
def test_a_claims_file(has_spec):
    model = compiled(RACING + "expect V(warm, policy=careful) == 2")
    verdicts = verify_claims(model if has_spec else replace(model, origin=None), Source("key.mdp", KEY))
    expected = [("spec.mdp", True)] * has_spec + [("key.mdp", True)] * 4 + [("key.mdp", False)]
    assert [(found.span.source.name, found.holds) for found in verdicts] == expected


def test_a_claims_file_reads_and_changes_the_constants_of_the_spec():
    key = Source("key.mdp", "const low = 1\nexpect pay == 2 and gap(cool) == 3/2\nexpect V(cool) == 2 with pay = low")
    assert [found.holds for found in verify_claims(compiled(RACING), key)] == [True, True]


def test_actions_with_arguments_in_a_model_without_a_spec():
    key = Source("key.mdp", "expect move(1, false) in best(row=1, col=1, stage=1)")
    assert verify_claims(replace(compiled(GRID), origin=None), key)[0].holds


@pytest.mark.parametrize(
    "text", ["discount 1\nexpect true", "# nothing", "expect V(cold) > 0", "const pay = 1\nexpect true"]
)
def test_a_bad_claims_file(text):
    with pytest.raises(SpecError, match=r"key\.mdp:1:"):
        verify_claims(compiled(RACING), Source("key.mdp", text))


def test_each_claim_has_its_own_overrides_and_the_least_cost_is_best():
    model = compiled("""
        const fare = 1
        discount 1/2
        minimize
        states home
        action walk: cost sqrt(2)
        action ride: cost fare
        expect best(home) == {ride} with fare = 1.4
        expect best(home) == {walk} with fare = 1.5
    """)
    assert [verdict.holds for verdict in verify_claims(model)] == [True, True]
