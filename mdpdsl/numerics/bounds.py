"""Bounds on V that take no solving: one constant for all states, but for those whose value is plain."""

import numpy as np

from mdpdsl.core.arrays import Bools, Floats
from mdpdsl.numerics.bellman import action_values, best_values, expected
from mdpdsl.numerics.graphs.components import cannot_avoid
from mdpdsl.numerics.graphs.search import leads_to, search_backward
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.rounding import rounding_error


def ceiling(problem: Problem) -> Floats | None:
    """Values that no backup raises, and so are above V. None if reward can be had at no risk of ending."""
    known, is_open, earned, leak = _split(problem)
    if (earned[leak <= 0] > 0).any():
        return None
    levels = earned[leak > 0] / leak[leak > 0]
    return np.where(is_open, levels.max() if len(levels) else 0.0, known)


def floor(problem: Problem) -> Floats | None:
    """Values that no backup lowers, and so are below V. None if some state can only lose, at no risk of ending."""
    known, is_open, earned, leak = _split(problem)
    with np.errstate(all="ignore"):
        levels = best_values(problem.process, np.where(leak > 0, earned / leak, np.where(earned >= 0, np.inf, -np.inf)))
    level = levels.min(where=is_open, initial=np.inf)
    return None if level == -np.inf else np.where(is_open, level if level < np.inf else 0.0, known)


def lowered_by_distance(problem: Problem, upper: Floats) -> Floats:
    """A lower ceiling, which steers a search to the exits: no step before one pays more than the best inner reward."""
    process = problem.process
    is_exit = process.ends | leads_to(process, process.leads_nowhere)
    has_exit = np.logical_or.reduceat(is_exit, process.choice_start[:-1])
    if has_exit.all() or not has_exit.any():
        return upper
    search = search_backward(process, has_exit)
    distance = np.where(search.reached, search.distance, len(upper))
    best_inner = process.reward.floats[~is_exit].max()
    return np.asarray(np.minimum(upper, best_inner * problem.worth_of(distance) + problem.gamma**distance * upper))


def certain_values(problem: Problem) -> Floats:
    """If only the exits pay: the largest prize, in the states that can be sure of it; the worst, where none can
    escape it; and elsewhere 0. Sweeps would only creep up to these values (Baier and Katoen, section 10.6.1).
    """
    process, (known, _, earned, leak) = problem.process, _split(problem)
    exits = np.flatnonzero(leak)
    if problem.discount < 1 or not len(exits) or earned[leak == 0].any():
        return known
    prizes = earned[exits] / leak[exits]
    extreme = prizes[np.abs(prizes).argmax()]
    is_extreme = prizes / extreme > 1 - 1e-9
    others = np.zeros(process.n_choices, bool)
    others[exits[~is_extreme]] = True
    if extreme > 0:
        missed = cannot_avoid(process, others)
    else:
        missed = search_backward(process, np.logical_or.reduceat(others, process.choice_start[:-1])).reached
    return np.where(missed | process.leads_nowhere, known, prizes.min(where=is_extreme, initial=extreme))


def _split(problem: Problem) -> tuple[Floats, Bools, Floats, Floats]:
    """The values of the states that lead nowhere, and which states are not such. With a constant c in those,
    a row's d is `earned - leak * c`; the rows of the plain states are given d = 0.
    """
    process = problem.process
    is_open = ~process.leads_nowhere
    known = np.where(is_open, 0.0, best_values(process, process.reward.floats))
    leak = 1 - expected(problem, is_open.astype(float))
    counts = is_open[process.state_of]
    leaks = counts & (leak > rounding_error(process, np.ones(1)))
    return known, is_open, np.where(counts, action_values(problem, known), 0.0), np.where(leaks, leak, 0.0)
