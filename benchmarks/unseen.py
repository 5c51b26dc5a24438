"""Families of models that `fast` was not tuned on."""

import numpy as np
import scipy.sparse as sp

from benchmarks.arrays import Model, expand, grid, pack
from benchmarks.economics import household


def shuffled(model: Model, seed: int = 7) -> Model:
    """The same model, with its states in random order."""
    order = np.random.default_rng(seed).permutation(model.P.shape[1])
    counts = np.diff(model.choice_start)[order]
    state, rank = expand(counts)
    choices = model.choice_start[order][state] + rank
    rows = model.P[choices]
    P = sp.csr_matrix((rows.data, np.argsort(order)[rows.indices], rows.indptr), rows.shape).sorted_indices()
    return Model(np.append(0, np.cumsum(counts)), P, model.reward[choices], model.discount)


def cave(n: int, goals: int = 12, seed: int = 3) -> Model:
    """An n x n x n cube with several goals and a random cost for each move. One move in four goes astray."""
    rng, counts = np.random.default_rng(seed), np.full(n**3, 6)
    counts[rng.choice(n**3, goals, replace=False)] = 1
    state, move = expand(counts)
    live = counts[state] > 1
    steps = np.vstack([np.eye(3, dtype=int), -np.eye(3, dtype=int)])
    places = (np.stack(np.unravel_index(state, (n,) * 3), 1)[:, None] + steps).clip(0, n - 1)
    probability = np.where(np.arange(6) == move[:, None], 0.75, 0.05) * live[:, None]
    return pack(counts, places @ [n * n, n, 1], probability, -rng.integers(1, 20, len(state)) * live, 1)


def growth(capitals: int, shocks: int = 7, gamma: float = 0.95) -> Model:
    """Stochastic growth: choose next year's capital, and consume the rest with logarithmic utility."""
    capital, productivity = np.linspace(0.05, 8, capitals), np.exp(np.linspace(-0.2, 0.2, shocks))
    persistence = np.exp(-(np.subtract.outer(np.arange(shocks), np.arange(shocks)) ** 2.0))
    wealth = (np.outer(capital**0.36, productivity) + 0.9 * capital[:, None]).ravel()
    counts = np.searchsorted(capital, wealth)
    state, saved = expand(counts)
    probability = (persistence / persistence.sum(1, keepdims=True))[state % shocks]
    utility = np.log(wealth[state] - capital[saved])
    return pack(counts, saved[:, None] * shocks + np.arange(shocks), probability, utility, gamma)


def fleet(n: int, gamma: float = 0.995) -> Model:
    """Two machines that wear at random, up to level n - 1. Each may be replaced, and both together cost less."""
    counts = np.full(n * n, 4)
    state, action = expand(counts)
    a, b = np.where(action & 1, 0, state // n), np.where(action & 2, 0, state % n)
    wear_a, wear_b = np.divmod(np.arange(9), 3)
    target = (a[:, None] + wear_a).clip(0, n - 1) * n + (b[:, None] + wear_b).clip(0, n - 1)
    cost = (a + b) / n + np.array([0, 40, 40, 60])[action]
    return pack(counts, target, np.outer([0.3, 0.5, 0.2], [0.2, 0.5, 0.3]).ravel(), -cost, gamma)


def far_goals(n: int, goals: int = 5, seed: int = 0) -> Model:
    """A slippery grid with random costs, on which the discount of 0.95 hides the goals from most states."""
    rng, (start, P, reward, discount) = np.random.default_rng(seed), grid(n, 0.95)
    live = ~np.isin(expand(np.diff(start))[0], rng.choice(n * n, goals))
    P = sp.csr_matrix(P.multiply(live[:, None]))
    P.eliminate_zeros()
    return Model(start, P, reward * live * rng.integers(1, 10, len(live)), discount)


def savings(n: int) -> Model:
    """The household, with n states."""
    pairs = household(0.03, 1, n // 2)
    return Model(np.append(0, np.bincount(pairs.state).cumsum()), pairs.P, pairs.reward, pairs.discount)
