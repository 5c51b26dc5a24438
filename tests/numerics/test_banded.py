import sys

import numpy as np

import mdpdsl

GRID = """
discount 0.95
state x in 0..14
state y in 0..40
action go(d in {-1, 1}):
    x', y' ~ {(clamp(x + d, 0, 14), y): 0.6, (x, clamp(y - d, 0, 40)): 0.4}
    reward (x * y) % 7
"""


def test_a_model_too_large_to_be_dense_is_solved_without_scipy(monkeypatch):
    model = mdpdsl.loads(GRID)
    by_sweeps = mdpdsl.solve(model, "vi")
    monkeypatch.setitem(sys.modules, "scipy.sparse", None)
    solution = mdpdsl.solve(model, "pi", tolerance=1e-9)
    assert solution.ok and np.abs(solution.values - by_sweeps.values).max() <= 2e-6
