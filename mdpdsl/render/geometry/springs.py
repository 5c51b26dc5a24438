"""Placing the nodes of a small graph, by stress majorisation (Gansner, Koren and North, 2004)."""

from functools import lru_cache

import numpy as np

from mdpdsl.core.arrays import Floats, Ints

_TRIES, _ROUNDS = 24, 150
_LARGE, _SMALL = 0.72, 0.33  # the room that a node needs around it


@lru_cache(4)  # while a spec is being typed, most edits leave its graph the same
def arranged(is_large: tuple[bool, ...], edges: tuple[tuple[int, int], ...]) -> np.ndarray:
    """A place x + iy for each node. Edges are about 1 long, the whole is wider than tall, and node 0 is on the left."""
    if (count := len(is_large)) == 1:
        return np.zeros(1, complex)
    pairs = np.array(sorted({(min(edge), max(edge)) for edge in edges}), int).reshape(-1, 2)
    distances, random = _distances(count, pairs), np.random.default_rng(0)
    weights = np.divide(1, distances**2, out=np.zeros_like(distances), where=distances > 0)
    inverse = np.linalg.pinv(np.diag(weights.sum(1)) - weights)
    places = random.normal(size=(_TRIES, count)) + 1j * random.normal(size=(_TRIES, count))
    for _ in range(_ROUNDS):
        places = (weights * distances * _directions(places)).sum(-1) @ inverse
    stress = (weights * (np.abs(_gaps(places)) - distances) ** 2).sum((1, 2))
    places = _spread(places, np.where(is_large, _LARGE, _SMALL))
    best = places[np.argmin(stress + [_crossings(each, pairs) for each in places])]
    best *= np.exp(-0.5j * np.angle((best**2).sum()))
    return np.asarray(-best.conjugate() if best[0].real > 0 else best)


def _gaps(places: np.ndarray) -> np.ndarray:
    return np.asarray(places[..., :, None] - places[..., None, :])


def _directions(places: np.ndarray) -> np.ndarray:
    gaps = _gaps(places)
    return np.asarray(gaps / (np.abs(gaps) + 1e-12))


def _distances(count: int, pairs: Ints) -> Floats:
    """Along the edges. Parts that no edge joins sit side by side."""
    distances = np.full((count, count), np.inf)
    distances[pairs[:, 0], pairs[:, 1]] = distances[pairs[:, 1], pairs[:, 0]] = 1
    np.fill_diagonal(distances, 0)
    for through in range(count):
        distances = np.minimum(distances, distances[:, through, None] + distances[through])
    return np.where(np.isinf(distances), max(1.3, 0.7 * distances[np.isfinite(distances)].max()), distances)


def _crossings(places: np.ndarray, pairs: Ints) -> int:
    a, b = places[pairs[:, 0], None], places[pairs[:, 1], None]
    straddles = ((b - a).conjugate() * (a.T - a)).imag * ((b - a).conjugate() * (b.T - a)).imag < -1e-9
    return int((straddles & straddles.T).sum()) // 2


def _spread(places: np.ndarray, room: Floats) -> np.ndarray:
    """Push apart the nodes that overlap."""
    least = room[:, None] + room
    for _ in range(_ROUNDS // 3):
        places = places + (np.maximum(0, least - np.abs(_gaps(places))) * _directions(places)).sum(-1) / 4
    return np.asarray(places - places.mean(-1, keepdims=True))
