"""Total reward at discount 1, with rewards of both signs and policies that never end.

The Bellman equations may have many solutions here, or none. Three reductions, one after another, leave a problem in
which some policy ends and every cycle loses, and that has one fixed point (Bertsekas and Tsitsiklis, 1991):

1. `Collapse` makes one state of each set in which one can circle for nothing.
2. `FiniteStates` sets aside the states that are worth inf or -inf.
3. `ZeroMeanCycles` makes one state of each cycle whose rewards cancel.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from mdpdsl.core.arrays import Bools, Ints
from mdpdsl.core.columns import Extended, repeated
from mdpdsl.core.numbers import ZERO
from mdpdsl.core.process import Process
from mdpdsl.numerics.graphs.components import OUTSIDE, Components, end_components
from mdpdsl.numerics.graphs.search import UNREACHED, search_backward
from mdpdsl.numerics.problem import GaveUp, Problem
from mdpdsl.reductions.answer import Answer, Solver
from mdpdsl.reductions.collapse import Collapse
from mdpdsl.reductions.restriction import Restriction
from mdpdsl.reductions.ties import first_written
from mdpdsl.reductions.total.cycles import NoTotal, classify, possible_signs
from mdpdsl.reductions.total.idle import ending_when_idle
from mdpdsl.reductions.total.infinite import FiniteStates, cannot_be_sure
from mdpdsl.reductions.total.zero_mean import ZeroMeanCycles


def solve_total(problem: Problem, solver: Solver, must_end: bool = False) -> Answer:
    """With `must_end`, staying in a cycle for ever is no option. Every state must then be able to end."""
    pays, costs = possible_signs(problem.process.reward, solver)
    problem = problem if must_end else ending_when_idle(problem, ~(pays | costs))
    process, components = problem.process, problem.end_components
    if not len(components):
        return solver.solve(problem)
    is_idle = not (components.inner & (pays | costs)).any()
    idle = components if is_idle else end_components(process, components.inner & ~pays & ~costs)
    if len(idle):
        collapse = Collapse(problem, idle, repeated(ZERO, len(idle)), np.full(len(idle), not must_end))
        with _choices_being(collapse.origin):
            busy = None if is_idle else collapse.problem.end_components
            collapsed = _solve_busy(collapse.problem, busy, solver, must_end)
        answer, may_idle = collapse.lift(collapsed), collapse.may_stay(collapsed)
    else:
        answer, may_idle = _solve_busy(problem, components, solver, must_end), np.zeros(process.n_states, bool)
    fails = partial(_earns_less, answer, may_idle, pays | costs, solver)
    return replace(answer, policy=first_written(process, answer.policy, answer.good_choices(process), fails))


def solve_proper(problem: Problem, solver: Solver) -> Answer:
    """Only the policies that end with probability 1 count, and a state that has none is worth -inf."""
    nowhere = np.zeros(problem.process.n_states, bool)
    sure = Restriction(problem, np.where(cannot_be_sure(problem, nowhere), -np.inf, 0.0))
    with _choices_being(sure.origin):
        return sure.lift(solve_total(sure.problem, solver, must_end=True))


def _solve_busy(problem: Problem, components: Components | None, solver: Solver, must_end: bool) -> Answer:
    """Every cycle that is left has some reward that is not 0."""
    if not components:
        return solver.solve(problem)
    finite = FiniteStates(problem, components, classify(components, solver))
    with _choices_being(finite.origin):
        leaving = ZeroMeanCycles(finite.problem, finite.zero_mean, finite.potential)
        answer = leaving.lift(solver.solve(leaving.problem))
        if not must_end:
            leaving.refuse_if_circling_wins(answer, solver)
    return finite.lift(answer)


@contextmanager
def _choices_being(original: Ints) -> Iterator[None]:
    """A refusal from a reduced problem is raised again with the choices that it stands for."""
    try:
        yield
    except NoTotal as error:
        raise NoTotal(error.kind, original[error.choices]) from None


def _earns_less(answer: Answer, may_idle: Bools, nonzero: Bools, solver: Solver, policy: Ints, chain: Process) -> Bools:
    """Where a policy of tied choices misses V: it circles where V is finite, or never gains where V is inf."""
    infinite = answer.value.infinite if isinstance(answer.value, Extended) else np.zeros(chain.n_states)
    classes = end_components(chain)
    idles = classes.members(~classes.holding(nonzero[policy])) & may_idle
    fails = (classes.of_state != OUTSIDE) & (infinite == 0) & ~idles
    if (infinite > 0).any():
        try:
            gains = classify(classes.only(infinite[classes.first] > 0), solver).circling != UNREACHED
        except (NoTotal, GaveUp):
            return np.asarray(infinite >= 0)
        fails |= (infinite > 0) & ~search_backward(chain, gains).reached
    return np.asarray(fails)
