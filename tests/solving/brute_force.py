"""Small random models, and their answers by trying every policy in Python's own fractions.

A model here is a list of states; a state is a list of (reward, {successor: probability}); what is missing from 1 ends
the episode. Nothing is shared with the solvers: even gain and bias come from a discount within 1e-400 of 1.
"""

import itertools
import math
import random
from fractions import Fraction

import numpy as np

from mdpdsl.core.arrays import offsets
from mdpdsl.core.columns import exact_column
from mdpdsl.core.model import Criterion, Model, Start
from mdpdsl.core.numbers import ONE, rational
from mdpdsl.core.process import Process
from mdpdsl.core.states import States

EPSILON = Fraction(1, 10**400)


def random_table(seed):
    rng = random.Random(seed)
    n = rng.randint(1, 4)
    rewards = rng.choice(
        [
            [0, 0, 1, -1],
            [0, 0, 0, -1, -2, 3],
            [-1, -2, 1],
            [0, 0, 0, 0, 5],
            [-1, -3],
            [Fraction(k, 10) for k in (1, 2, -3)],
        ]
    )
    scales = rng.choice([[1]] * 5 + [[1, 10**12], [1, Fraction(1, 10**20)], [10**25]])
    weights = rng.choice([[1], [1], [1, 2, 7], [1, 1, 10**9]])
    ending = rng.choice([0, 0.2, 0.4])

    def choice():
        targets = [None if rng.random() < ending else rng.randrange(n) for _ in range(rng.choice([1, 1, 2, 3]))]
        shares = {target: rng.choice(weights) for target in targets}
        row = {target: Fraction(share, sum(shares.values())) for target, share in shares.items() if target is not None}
        return Fraction(rng.choice(rewards) * rng.choice(scales)), row

    return [[choice() for _ in range(rng.randint(1, 3))] for _ in range(n)]


def to_model(table, discount=1, horizon=None, average=False):
    choices = [choice for state in table for choice in state]
    process = Process(
        offsets(np.array([len(state) for state in table])),
        offsets(np.array([len(row) for _, row in choices])),
        np.array([successor for _, row in choices for successor in row], int),
        exact_column(rational(p) for _, row in choices for p in row.values()),
        exact_column(rational(reward) for reward, _ in choices),
        np.array([sum(row.values()) < 1 for _, row in choices]),
    )
    action = np.array([k for state in table for k in range(len(state))])
    names = [str(k) for k in range(action.max() + 1)]
    criterion, start = Criterion(rational(discount), horizon, average), Start(np.array([0]), exact_column([ONE]))
    return Model("random", States.named(range(len(table))), names, action, process, criterion, start=start)


def policies(table):
    return itertools.product(*(range(len(state)) for state in table))


def discounted(table, policy, discount):
    n = len(table)
    rows = []
    for s, (reward, row) in enumerate(table[s][a] for s, a in enumerate(policy)):
        rows.append([(s == t) - discount * Fraction(row.get(t, 0)) for t in range(n)] + [reward])
    for i in range(n):
        rows[i] = [x / rows[i][i] for x in rows[i]]
        for j in set(range(n)) - {i}:
            rows[j] = [x - rows[j][i] * y for x, y in zip(rows[j], rows[i], strict=True)]
    return [row[-1] for row in rows]


def gain_and_bias(table, policy):
    values = discounted(table, policy, 1 - EPSILON)
    gains = [(value * EPSILON).limit_denominator(10**150) for value in values]
    return [(g, (value - g / EPSILON).limit_denominator(10**150)) for g, value in zip(gains, values, strict=True)]


def total(table, policy):
    """Each state's total, None where it has none; and the states on cycles whose rewards cancel."""
    chosen = [table[s][a] for s, a in enumerate(policy)]
    reach = [{s} for s in range(len(table))]
    for _ in table:
        reach = [seen.union(*(chosen[t][1] for t in seen)) for seen in reach]
    closed = [all(sum(chosen[t][1].values()) == 1 for t in seen) for seen in reach]
    recurrent = {s for s, seen in enumerate(reach) if closed[s] and all(s in reach[t] for t in seen)}
    series = gain_and_bias(table, policy)
    level = {s for s in recurrent if series[s][0] == 0 and any(chosen[t][0] for t in reach[s])}
    values = []
    for s, seen in enumerate(reach):
        gains, loses = (any(sign * series[t][0] > 0 for t in seen & recurrent) for sign in (1, -1))
        values.append(None if seen & level else -math.inf if loses else math.inf if gains else series[s][1])
    return values, level


def best_total(table):
    """None if the model has no total."""
    results = [total(table, policy) for policy in policies(table)]
    best = [max((v[s] for v, _ in results if v[s] is not None), default=-math.inf) for s in range(len(table))]
    risks_both = any({math.inf, -math.inf} <= {best[t] for t in row} for state in table for _, row in state)
    return None if risks_both or any(best[s] < 0 for _, level in results for s in level) else best


def proper_total(table, policy):
    """-inf where the policy may never end, which is where it gains by a reward of 1 for each step."""
    counting = gain_and_bias([[(1, row) for _, row in state] for state in table], policy)
    pairs = zip(counting, gain_and_bias(table, policy), strict=True)
    return [-math.inf if steps else own for (steps, _), (_, own) in pairs]


def best_proper(table):
    """inf where one can go round a cycle that gains for as long as one likes, and still be sure to end."""
    best = list(map(max, zip(*(proper_total(table, policy) for policy in policies(table)), strict=True)))
    safe = [[(r, row) for r, row in state if all(best[t] > -math.inf for t in row)] or [(0, {})] for state in table]
    totals = [gain_and_bias(safe, policy) for policy in policies(safe)]
    for _ in table:
        for s, state in enumerate(safe):
            if any(each[s][0] > 0 for each in totals) or any(best[t] == math.inf for _, row in state for t in row):
                best[s] = math.inf
    return best


def q_values(table, values, discount=1):
    return [
        [reward + sum(discount * p * values[t] for t, p in row.items()) for reward, row in state] for state in table
    ]


def best_actions(q):
    return [{a for a, x in enumerate(state) if x == max(state)} for state in q]
