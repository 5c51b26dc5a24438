"""An economist's loop: a model is built and solved again for each value of a constant.

Each spec in models/ has a twin here, which builds its arrays in numpy as QuantEcon's lectures do.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

import mdpdsl
from benchmarks.measuring import Comparison, measure
from benchmarks.peers import timed

MODELS = Path(__file__).parent / "models"


class Pairs(NamedTuple):
    """The arguments of QuantEcon's `DiscreteDP`."""

    reward: np.ndarray
    P: sp.csr_matrix | np.ndarray
    discount: float
    state: np.ndarray
    action: np.ndarray


def _saving(reward: np.ndarray, where: tuple[np.ndarray, ...], shock: np.ndarray, discount: float) -> Pairs:
    """A state is a level and a shock. The action is the next level, and the shock follows a Markov chain."""
    (level, now, chosen), n = where, len(shock)
    rows = sp.csr_matrix(shock)[now]
    columns = np.repeat(chosen * n, np.diff(rows.indptr)) + rows.indices
    P = sp.csr_matrix((rows.data, columns, rows.indptr), (len(now), (level[-1] + 1) * n))
    return Pairs(reward, P, discount, level * n + now, chosen)


def _utility(eaten: np.ndarray, sigma: float) -> np.ndarray:
    return np.log(eaten) if sigma == 1 else eaten ** (1 - sigma) / (1 - sigma)


def household(r: float, sigma: float, points: int = 500) -> Pairs:
    grid, income, shock = np.linspace(0, 18, points), np.array([0.1, 1]), np.array([[0.9, 0.1], [0.1, 0.9]])
    eaten = income[:, None] + (1 + r) * grid[:, None, None] - grid
    a, s, k = np.nonzero(eaten > 0)
    columns = (2 * k[:, None] + np.arange(2)).ravel()
    P = sp.csr_matrix((shock[s].ravel(), columns, 2 * np.arange(len(s) + 1)), (len(s), 2 * points))
    return Pairs(_utility(eaten[a, s, k], sigma), P, 0.96, 2 * a + s, k)


def growth(alpha: float, points: int = 300) -> Pairs:
    capital, z = np.linspace(0.5, 8, points), np.arange(5)
    weights = np.exp(-((z[:, None] - z) ** 2.0))
    wealth = np.outer(capital**alpha, np.exp(0.1 * (z - 2))) + 0.9 * capital[:, None]
    eaten = wealth[:, :, None] - capital
    where = np.nonzero(eaten > 0)
    return _saving(_utility(eaten[where], 2.5), where, weights / weights.sum(1, keepdims=True), 0.95)


def firm(price: float, points: int = 150, levels: int = 25) -> Pairs:
    capital, d = np.linspace(1, 21, points), np.arange(levels)
    investment = capital - 0.9 * capital[:, None]
    spent = price * investment + 0.25 * investment**2 / capital[:, None] + 0.05 * (1 - np.eye(points))
    reward = np.outer(capital**0.6, 0.5 + d / levels)[:, :, None] - spent[:, None, :]
    walk = sum(p * np.eye(levels)[(d + step).clip(0, levels - 1)] for step, p in [(-1, 0.25), (0, 0.5), (1, 0.25)])
    return _saving(reward.ravel(), tuple(np.indices(reward.shape).reshape(3, -1)), walk, 0.96)


def job_search(benefit: float, points: int = 600) -> Pairs:
    w = np.arange(points)
    offers = (w + 1.0) * (points - w) / ((w + 1.0) * (points - w)).sum()
    work = np.hstack([np.tile(0.2 * offers, (points, 1)), 0.8 * np.eye(points)])
    wait = np.hstack([np.tile(offers, (points, 1)), np.zeros((points, points))])
    paid = np.log(np.linspace(10, 20, points))
    reward = np.concatenate([np.column_stack([paid, np.full(points, np.log(benefit))]).ravel(), paid])
    P = np.vstack([np.stack([work, wait], 1).reshape(2 * points, -1), work])
    return Pairs(reward, P, 0.98, np.append(np.repeat(w, 2), points + w), np.append(np.tile([0, 1], points), 0 * w))


RATES = np.linspace(0.005, 0.04, 8)
LOOPS: dict[str, tuple[Callable[..., Pairs], list[dict[str, float]]]] = {
    "household, log utility": (household, [{"r": r, "sigma": 1} for r in RATES]),
    "household, power utility": (household, [{"r": r, "sigma": 2.5} for r in RATES]),
    "growth": (growth, [{"alpha": alpha} for alpha in np.linspace(0.3, 0.4, 8)]),
    "firm": (firm, [{"price": price} for price in np.linspace(0.9, 1.1, 8)]),
    "job search": (job_search, [{"benefit": benefit} for benefit in np.linspace(2, 12, 8)]),
}


def economics() -> Iterator[Comparison]:
    """Eight values of the constant, each from the spec or from numpy to the values."""
    for name, (twin, settings) in LOOPS.items():
        ours = measure(partial(mdpdsl.load, MODELS / f"{twin.__name__}.mdp"), partial(_ours, settings=settings))
        for is_warm in (True, False) if twin is household else (True,):
            theirs = measure(lambda twin=twin: twin, partial(_theirs, settings=settings, is_warm=is_warm))
            assert np.abs(ours.answer - theirs.answer).max() <= 1.1e-6  # our bound, and theirs
            start = "" if is_warm else ", peer from cold"
            yield Comparison(f"loop, {name}{start}", ours, "numpy and QuantEcon", theirs, 2)


def _ours(model: mdpdsl.Model, settings: list[dict[str, float]]) -> tuple[float, np.ndarray]:
    return _loop(lambda each, before: mdpdsl.solve(model.with_constants(**each), initial=before).values, settings)


def _theirs(twin: Callable[..., Pairs], settings: list[dict[str, float]], is_warm: bool) -> tuple[float, np.ndarray]:
    from quantecon.markov import DiscreteDP

    def solve(each: dict[str, float], before: np.ndarray | None) -> np.ndarray:
        return DiscreteDP(*twin(**each)).solve("mpi", before if is_warm else None, epsilon=1e-7).v

    return _loop(solve, settings)


def _loop(solve: Callable[..., np.ndarray], settings: list[dict[str, float]]) -> tuple[float, np.ndarray]:
    """Each solve begins from the values of the one before."""

    def run() -> np.ndarray:
        answers = [None]
        for each in settings:
            answers.append(solve(each, answers[-1]))
        return np.array(answers[1:])

    return timed(run)
