"""The work that is shown for constraints and time, against figures found by hand."""

import json
import re
from fractions import Fraction

import pytest
from scipy.optimize import linprog

import mdpdsl
from tests.solving import wider_models as wider

QUEUE = mdpdsl.load("example:service_rate")
MACHINE = mdpdsl.load("example:machine_breakdowns")
# The optimal rates are 2 and then 4 against arrivals at 2, so these are the shares of time by birth and death.
SHARES = [Fraction(weight, 95) for weight in (32, 32, 16, 8, 4, 2, 1)]


def test_explain_shows_the_rates_and_the_step():
    text = str(mdpdsl.explain("example:service_rate", 1, action="serve(4)", interest="1/10"))
    assert "The rates sum to 6, so the mean time = 1/6" in text and "6 / (1/10 + 6) = 60/61" in text
    # It costs 1 + 16/2 for each unit of time, which is worth 9 / (1/10 + 6).
    assert re.search(r"\n0 +4 +2/3 +1/6 +60/61 +90/61 ", text)


def test_a_chain_counts_time():
    assert [mdpdsl.chain(QUEUE).stationary(n) for n in range(7)] == SHARES
    assert mdpdsl.chain("example:service_rate", interest="1/10").long_run(6) == SHARES[6]
    body = "state n in 0..2\nstart 2\nterminal 0\naction a:\n  x ~ race({1: 3 * n})\n  n' -= 1\n"
    for head in "interest 1\n", "horizon 5\n":
        dying = mdpdsl.chain(mdpdsl.loads(head + body))
        assert (dying.length(), dying.time(), dying.probability(0)) == (2, Fraction(1, 6) + Fraction(1, 3), 1)
    with pytest.raises(mdpdsl.SpecError, match="no time passes"):
        mdpdsl.chain(mdpdsl.loads("discount 1\nstates s\naction a: duration 0"))


def test_occupancy_is_a_rate_in_continuous_time():
    assert mdpdsl.occupancy(QUEUE).measure(2, "serve(4)") == SHARES[2] * (2 + 4)


def test_occupancy_shares_a_state_under_a_constraint():
    """The mixture that has 1/20 is 11/35 of a policy that keeps a worn machine and 24/35 of one that replaces it."""
    found = mdpdsl.occupancy(MACHINE)
    assert found.measure("worn", "nothing") == Fraction(11, 35) * Fraction(7, 11)
    assert found.measure("worn", "replace") == Fraction(24, 35) * Fraction(7, 16)
    assert (found.action("worn"), found.objective, found.values.sum()) == (None, 2600, pytest.approx(1))


def test_no_deterministic_policy_is_optimal_under_the_constraint():
    listed = json.loads(mdpdsl.policies(MACHINE).format("json"))["policies"]
    assert [each["constraints"][0]["met"] for each in listed] == [False] * 4 + [True] * 2
    assert not any(each["optimal"] for each in listed)
    slack = mdpdsl.policies(MACHINE.with_constants(allowed="1/10"))
    assert [each.is_optimal for each in slack.policies] == [False, True, False, False, False, False]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("head", ["discount 3/4", "discount 3/4\nminimize", "horizon 3"])
def test_the_printed_programs_have_the_optimum(head, seed):
    """scipy solves the text of each."""
    text = wider.spec(wider.random_steps(seed, (None, 2)), head)
    typical = mdpdsl.evaluate(mdpdsl.loads(text), "uniform")
    bounds = f"subject to fuel <= {typical.of('fuel').value()}\nsubject to fun >= {typical.of('fun').value()}\n"
    model = mdpdsl.loads(text + bounds)
    lines = json.loads(mdpdsl.equations(model, lp=True).format("json"))["equations"]
    for part in "The linear program", "Its dual":
        program = [line["text"] for line in lines if line["part"] == part]
        assert solved(program) == pytest.approx(float(mdpdsl.solve(model).value()), abs=1e-7)
    assert mdpdsl.occupancy(model).objective == mdpdsl.solve(model).value()


def solved(program):
    (aim, objective), rows = program[0].split(" ", 1), [re.split(" (<=|>=|=) ", row) for row in program[2:-1]]
    names = sorted(set(re.findall(r"\w+\([^)]*\)", " ".join(program))))

    def dense(side, sign):
        terms = re.findall(r"(- ?)?(?:([\d/.]+) \* )?(\w+\([^)]*\))", side)
        weights = {name: Fraction(weight or 1) * (-1 if minus else 1) for minus, weight, name in terms}
        return [sign * weights.get(name, 0) for name in names]

    signs = {"<=": [1], ">=": [-1], "=": [1, -1]}
    A, b = zip(*((dense(a, k), k * Fraction(b)) for a, relation, b in rows for k in signs[relation]), strict=True)
    sign = 1 if aim == "minimize" else -1
    return sign * linprog(dense(objective, sign), A, b, bounds=[(None if x[0] == "V" else 0, None) for x in names]).fun


@pytest.mark.parametrize("name", ["answer.csv", "answer.json"])
def test_a_solution_with_quantities_is_an_answer_file(tmp_path, name):
    (tmp_path / name).write_text(mdpdsl.solve("example:deep_sea_treasure").format(name.partition(".")[2]))
    assert mdpdsl.grade("example:deep_sea_treasure", tmp_path / name).ok


def test_the_chain_of_a_policy_that_tosses_coins_keeps_its_time(tmp_path):
    """One action pays 1 and is discounted by 1/2, and the other pays nothing and by 1/8."""
    model = mdpdsl.loads("discount 1/2\nstates s\naction a: reward 1\naction b: duration 3")
    [path] = mdpdsl.convert(model, tmp_path / "chain.npz", "uniform")
    assert mdpdsl.solve(path).value("s") == Fraction(1, 2) / (1 - Fraction(5, 16))


@pytest.mark.parametrize(("claim", "words"), [("V(new) > 0", "needs a policy"), ("price(value) > 0", "has no price")])
def test_claims_that_constraints_leave_without_a_meaning(claim, words):
    with pytest.raises(mdpdsl.SpecError, match=words):
        mdpdsl.check(mdpdsl.loads(mdpdsl.examples("machine_breakdowns") + f"expect {claim}\n"), ["exact"])
