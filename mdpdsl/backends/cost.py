"""A rough price for exact arithmetic, to decide whether it is worth trying."""

import numpy as np

from mdpdsl.core.model import Criterion
from mdpdsl.core.process import Process
from mdpdsl.numerics.tuning import AFFORDABLE_COST


def exact_cost(process: Process, n_states: int, criterion: Criterion) -> float:
    """About the bits in the answer: each value's denominator grows with every state, or stage, that it depends on."""
    if process.size > AFFORDABLE_COST / 50:
        return np.inf
    stored = process.stored.probability
    sample = np.linspace(0, len(stored) - 1, min(64, len(stored))).astype(int)
    longest = max((p.denominator.bit_length() for p in stored.exact_at(sample)), default=1)
    bits = longest + criterion.discount.denominator.bit_length() - 1
    if criterion.horizon is not None:
        entries = process.size * n_states / process.n_states * criterion.horizon
        return float(entries * (50 + criterion.horizon * bits / 20))
    elimination = 1 if bits < 48 else 1 + n_states / 5  # rows too long for floats to guide
    return float((n_states**2 * bits * elimination + 50 * process.size) * (10 if criterion.average else 1))
