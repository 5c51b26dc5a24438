"""Small random specs with named quantities and time, and what each policy totals in Python's own fractions.

A step pays when it ends. One of mean time t is discounted by G^t if it is a duration, and by 1 / (1 + A t) if it is a
race. Gains and biases come from an interest of 1e-400.
"""

import random
from fractions import Fraction
from typing import NamedTuple

from tests.solving import brute_force

NAMES = ("value", "fuel", "fun")
SIGNS = {"value": 1, "fuel": -1, "fun": 1}


class Step(NamedTuple):
    paid: dict
    row: dict
    time: Fraction | None


def random_steps(seed, times=(None,), ending=0.0, amounts=(-2, -1, 0, 0, 1, 2, 3), most=3):
    rng = random.Random(seed)
    n = rng.randint(2, most)

    def step():
        targets = [None if rng.random() < ending else rng.randrange(n) for _ in range(rng.choice([1, 2, 3]))]
        shares = {target: rng.choice([1, 1, 2, 5]) for target in targets}
        row = {target: Fraction(share, sum(shares.values())) for target, share in shares.items() if target is not None}
        return Step({name: SIGNS[name] * rng.choice(amounts) for name in NAMES}, row, rng.choice(times))

    return [[step() for _ in range(rng.randint(1, 3))] for _ in range(n)]


def spec(steps, head, races=False):
    lines = [head, f"state s in 0..{len(steps) - 1}", "start 0"]
    for s, actions in enumerate(steps):
        for a, (paid, row, time) in enumerate(actions):
            outcomes = {**row, -1: 1 - sum(row.values())}
            table = ", ".join(f"{t}: {p / time if races and time else p}" for t, p in outcomes.items())
            lines += [f"action a{a} when s == {s}:", f"  t ~ {'race' * bool(races and time)}({{{table}}})"]
            lines += [f"  duration {time}"] * (time is not None and not (races and time))
            lines += [f"  reward {paid['value']}", f"  cost fuel: {paid['fuel']}", f"  reward fun: {paid['fun']}"]
            lines += ["  stop when t == -1", "  s' = t"]
    return "\n".join(lines) + "\n"


def table(steps, name, factor):
    """For `brute_force`, with each step's discount in its row. An untimed step pays first."""

    def choice(paid, row, time):
        discount = factor(1 if time is None else time)
        return paid[name] * (1 if time is None else discount), {t: p * discount for t, p in row.items()}

    return [[choice(*step) for step in actions] for actions in steps]


def values(steps, policy, name, factor):
    return brute_force.discounted(table(steps, name, factor), policy, 1)


def gain_and_bias(steps, policy, name="value"):
    epsilon = brute_force.EPSILON
    timed = [[step._replace(time=1 if step.time is None else step.time) for step in actions] for actions in steps]
    found = values(timed, policy, name, lambda time: 1 / (1 + epsilon * time))
    gains = [(value * epsilon).limit_denominator(10**150) for value in found]
    return [(g, (value - g / epsilon).limit_denominator(10**150)) for g, value in zip(gains, found, strict=True)]


def over_stages(steps, rules, name, factor):
    rows, found = table(steps, name, factor), [0] * len(steps)
    for rule in reversed(rules):
        found = [q[a] for q, a in zip(brute_force.q_values(rows, found), rule, strict=True)]
    return found
