import itertools
import math
import os
import random
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog

import mdpdsl
from tests.solving import brute_force
from tests.solving import wider_models as wider

SEEDS = range(int(os.environ.get("SEEDS", 12)))
COSTS = (0, 0, -1, -2, -3)


def by_factor(factor):
    return lambda steps, policy, name: wider.values(steps, policy, name, factor)[0]


def in_total(steps, policy, name):
    total = brute_force.total(wider.table(steps, name, lambda time: 1), policy)[0][0]
    return None if total in (math.inf, -math.inf) else total


def if_proper(steps, policy, name):
    total = brute_force.proper_total(wider.table(steps, name, lambda time: 1), policy)[0]
    return None if total == -math.inf else total


# A criterion, the options of its random models, and what a policy totals from the start; None for no finite total.
CRITERIA = {
    "discounted": ("discount 9/10", {"ending": 0.1}, by_factor(lambda time: Fraction(9, 10))),
    "durations": ("discount 1/2", {"times": (None, 1, 2, 3)}, by_factor(lambda time: Fraction(1, 2) ** time)),
    "horizon": (
        "horizon 2",
        {"most": 2},
        lambda steps, rules, name: wider.over_stages(steps, rules, name, lambda t: 1)[0],
    ),
    "total": ("discount 1", {"ending": 0.4, "amounts": COSTS}, in_total),
    "proper": ("discount 1\nproper", {"ending": 0.3, "amounts": COSTS}, if_proper),
    "average": ("average", {}, lambda steps, policy, name: wider.gain_and_bias(steps, policy, name)[0][0]),
    "per time": (
        "average",
        {"times": (1, 2, 5)},
        lambda steps, policy, name: wider.gain_and_bias(steps, policy, name)[0][0],
    ),
}


def every_total(criterion, seed):
    head, options, total = CRITERIA[criterion]
    steps = wider.random_steps(seed, **options)
    policies = brute_force.policies(steps)
    policies = itertools.product(policies, repeat=2) if criterion == "horizon" else policies
    points = {tuple(total(steps, policy, name) for name in wider.NAMES) for policy in policies}
    return steps, head, points


def best_mixture(points, bounds):
    """By scipy's linear program over every deterministic policy. None if none meets the bounds."""
    rows = [[sign * point[k] for point in points] for k, sign, _ in bounds]
    right = [sign * bound for _, sign, bound in bounds]
    found = linprog([-point[0] for point in points], rows, right, [[1] * len(points)], [1])
    return -found.fun if found.success else None


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_constraints_against_every_policy(criterion, seed):
    steps, head, points = every_total(criterion, seed)
    rng, count = random.Random(seed), 1 + seed % 2
    points = sorted({point[: 1 + count] for point in points if None not in point[: 1 + count]})
    if not points:
        return
    first, second, share = rng.choice(points), rng.choice(points), rng.choice([0, Fraction(1, 3), Fraction(1, 2)])
    bounds = [
        (k, -wider.SIGNS[wider.NAMES[k]], share * first[k] + (1 - share) * second[k]) for k in range(1, 1 + count)
    ]
    bounds = [(k, sign, bound - sign * Fraction(seed % 5 == 0, 7)) for k, sign, bound in bounds]
    lines = [f"subject to {wider.NAMES[k]} {'<=' if sign > 0 else '>='} {bound}" for k, sign, bound in bounds]
    model, expected = mdpdsl.loads(wider.spec(steps, "\n".join([head, *lines]))), best_mixture(points, bounds)
    try:
        exact = mdpdsl.solve(model, "exact" if seed % 4 == 0 else "auto")
    except mdpdsl.SpecError as refusal:
        is_stationary = "no stationary policy need be optimal" not in str(refusal)
        assert (
            ("can be reached" in str(refusal) and expected is None)
            if is_stationary
            else head in ("average", "discount 1")
        )
        return
    assert float(exact.value()) == pytest.approx(expected, abs=1e-8)
    for k, sign, bound in bounds:
        assert sign * (exact.of(wider.NAMES[k]).value() - bound) <= 0
        looser = [(i, s, b + s * Fraction(i == k, 10**4)) for i, s, b in bounds]
        assert float(exact.price(wider.NAMES[k])) == pytest.approx(
            (best_mixture(points, looser) - expected) * 10**4, abs=1e-4
        )
    checked = mdpdsl.check(model, ["exact", ("vi", "pi", "lp", "fast")[seed // 2 % 4]])
    assert checked.ok, checked
    assert checked.specs[0].runs[1].error_bound <= 1e-6, checked
    assert checked.specs[0].audit.status == "holds" or head == "discount 1"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_corners_against_every_policy(criterion, seed):
    steps, head, points = every_total(criterion, seed)
    points = {(fuel, value) for value, fuel, _ in points if None not in (fuel, value)}
    if not points:
        return

    def is_beaten(fuel, value):
        others = [point for point in points if point != (fuel, value)]
        mixes = [
            a[1] + (b[1] - a[1]) * (fuel - a[0]) / (b[0] - a[0]) for a in others for b in others if a[0] < fuel < b[0]
        ]
        return any(best >= value for best in [*mixes, *(v for f, v in others if f <= fuel)])

    expected = sorted(point for point in points if not is_beaten(*point))
    model = mdpdsl.loads(wider.spec(steps, head))
    corners = mdpdsl.pareto(model, "fuel,value").corners
    assert [(each.values["fuel"], each.values["value"]) for each in corners] == expected
    earned = mdpdsl.evaluate(model, corners[-1].policy)
    assert (earned.of("fuel").value(), earned.value()) == expected[-1]
    rough = mdpdsl.pareto(model, ["value", "fuel"], "fast")
    found = [total for each in rough.corners for total in (each.values["fuel"], each.values["value"])]
    assert found == pytest.approx([float(total) for point in expected for total in point], abs=rough.error_bound)
    assert rough.error_bound <= 1e-6


@pytest.mark.parametrize("head", ["discount 0.97", "average"])
def test_two_constraints_in_floats_against_scipy(head):
    """Large enough for the rough solves, and the guesses from earlier ones, to matter."""
    model = mdpdsl.loads(f"""{head}
state s in 0..599
start 0
action a(k in 0..2):
    j ~ uniform(0..2)
    s' = (s + 1) % 600 if j == 0 else (7 * s * s + 31 * k + 101 * j) % 600
    reward (37 * s + 11 * k * (s + 5)) % 19
    cost u: (5 * s + k * (s + 2)) % 7
    cost w: (3 * s + k * k * (s + 1)) % 5
subject to u <= {2.5 if head == "average" else 80}
subject to w <= {1.5 if head == "average" else 55}
""")
    process, is_average = model.process, head == "average"
    flow = np.kron(np.eye(600), np.ones(3)) - float(model.discount) * process.matrix().toarray().T
    flow, entering = (np.vstack([flow, np.ones(1800)]), np.eye(601)[-1]) if is_average else (flow, np.eye(600)[0])
    costs = [-each.reward.floats for each in model.quantities.values()]
    best = linprog(-process.reward.floats, costs, [float(each.bound) for each in model.constraints], flow, entering)
    found = mdpdsl.solve(model, "fast")
    assert found.ok and found.value() == pytest.approx(-best.fun, abs=1e-5)
    assert found.prices == pytest.approx(-best.ineqlin.marginals, rel=0.01) and min(found.prices) > 0
