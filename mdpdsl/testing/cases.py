"""The models that a solver is tried on."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import offsets
from mdpdsl.core.columns import exact_column
from mdpdsl.core.model import Criterion, Model
from mdpdsl.core.numbers import ONE, ZERO, Rational
from mdpdsl.core.states import States
from mdpdsl.formats.building import Distributions, Skeleton, build
from mdpdsl.formats.library import examples
from mdpdsl.formats.loading import load
from mdpdsl.formats.memory.padding import Padded

# What a solver may claim, and the settings that random models take in turn. The first suits a bundled model too.
CRITERIA = {
    "discounted": [Criterion(Rational(p, 1000)) for p in (900, 500, 990, 950, 100, 900, 800, 999)],
    "myopic": [Criterion(ZERO)],
    "total": [Criterion(ONE)],
    "average": [Criterion(average=True)],
    "horizon": [Criterion(Rational(p, 10), horizon) for p, horizon in ((10, 4), (9, 3), (10, 1), (5, 2), (9, 10))],
}
_LARGEST_BUNDLED = 2 * 10**6  # entries of P
_LARGEST_BORROWED = 64  # states of a model that is tried under a costlier criterion than its own


class Row(NamedTuple):
    """An action in a state."""

    reward: Rational
    successors: dict[int, Rational]


@dataclass(frozen=True, eq=False)
class Case:
    """An exact model in which every state has every action, and nothing ends."""

    name: str
    criterion: Criterion
    rows: list[list[Row]]  # by state and action

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows[0])

    @cached_property
    def model(self) -> Model:
        (n, n_actions), rows = self.shape, [row for state in self.rows for row in state]
        actions, action = list(map(str, range(n_actions))), np.tile(np.arange(n_actions), n)
        skeleton = Skeleton(
            self.name, States.named(range(n)), actions, np.arange(n + 1) * n_actions, action, self.criterion
        )
        start = offsets(np.array([len(row.successors) for row in rows]))
        probability = exact_column(p for row in rows for p in row.successors.values())
        successor = np.array([state for row in rows for state in row.successors])
        reward = exact_column(row.reward for row in rows)
        return build(skeleton, Distributions(start, probability, skeleton.describe), successor, reward)


def kind_of(criterion: Criterion) -> str:
    if criterion.average or criterion.horizon is not None:
        return "average" if criterion.average else "horizon"
    return "myopic" if criterion.discount == 0 else "total" if criterion.discount == 1 else "discounted"


def random_cases(kind: str, seed: int, count: int) -> Iterator[Case]:
    """From one state up to a dozen, so that a fault tends to show first on a small model."""
    draw, settings = random.Random(seed), CRITERIA[kind]
    for k in range(count):
        n, n_actions = draw.randint(1, 2 + 10 * k // count), draw.randint(1, 4)
        low, high = draw.choice([(0, 10), (-10, 0), (-10, 10), (0, 1), (-100, 100)])
        rows = [[_random_row(draw, n, low, high) for _ in range(n_actions)] for _ in range(n)]
        if kind == "total":  # the last state is the end
            rows = [[_leaky(draw, row, n) for row in state] for state in rows] + [[Row(ZERO, {n: ONE})] * n_actions]
        if k % 4 == 3:  # a free loop ties with the best action at discount 1, and splits the chain
            state, action = draw.randrange(n), draw.randrange(n_actions)
            rows[state][action] = Row(ZERO, {state: ONE})
        yield Case(f"random model {k + 1} of seed {seed}", settings[k % len(settings)], rows)


def _random_row(draw: random.Random, n: int, low: int, high: int) -> Row:
    successors = sorted(draw.sample(range(n), draw.randint(1, min(n, 3))))
    cuts = [0, *sorted(draw.sample(range(1, 10), len(successors) - 1)), 10]
    chances = (Rational(b - a, 10) for a, b in pairwise(cuts))
    return Row(Rational(draw.randint(low, high)), dict(zip(successors, chances, strict=True)))


def _leaky(draw: random.Random, row: Row, end: int) -> Row:
    """An action that gains may end the episode, so that no cycle gains for ever."""
    if row.reward <= 0 and draw.random() < 0.5:
        return row
    if draw.random() < 0.5:
        return Row(row.reward, {end: ONE})
    return Row(row.reward, {state: p / 2 for state, p in row.successors.items()} | {end: ONE / 2})


def bundled_names() -> list[str]:
    return [entry.name for hard in (False, True) for entry in examples(hard=hard).entries]


def bundled_cases(kind: str) -> Iterator[Case]:
    """Each bundled model that arrays can hold exactly, under its own criterion if that is of this kind."""
    for name in bundled_names():
        if (case := _bundled(name)) is None:
            continue
        if kind_of(case.criterion) == kind:
            yield case
        elif kind == "discounted" or len(case.rows) <= _LARGEST_BORROWED:
            yield replace(case, criterion=CRITERIA[kind][0])


@cache
def _bundled(name: str) -> Case | None:
    model = load(f"example:{name}")
    too_large = len(model.states) ** 2 * len(model.action_names) > _LARGEST_BUNDLED
    is_plain = not (model.features or model.is_staged or model.exists is not None or model.horizon == 0)
    if too_large or not is_plain or model.approximation:
        return None
    padded = Padded.of(model, "arrays")
    process, (choices, _) = padded.process, padded.grid()
    successor, probability = process.successor.tolist(), process.probability.exact.tolist()
    rows = [
        Row(reward, dict(zip(successor[first:last], probability[first:last], strict=True)))
        for reward, (first, last) in zip(process.reward.exact, pairwise(process.outcome_start.tolist()), strict=True)
    ]
    return Case(f"example:{name}", model.criterion, [[rows[choice] for choice in state] for state in choices.tolist()])
