"""Whether circling in an end component gains, loses or breaks even. The sign is never taken from rounded numbers.

The rewards' own signs decide most components, and proven bounds on the gain most of the others. What is left has a
best mean so near 0 that it takes exact arithmetic, which is spent on as few states as possible.
"""

from dataclasses import dataclass, replace

import numpy as np

from mdpdsl.core.arrays import Array, Bools, Floats, Ints, objects
from mdpdsl.core.columns import Column, repeated
from mdpdsl.core.numbers import ONE, ZERO, simplest_near
from mdpdsl.core.process import Process
from mdpdsl.numerics.bellman import action_values
from mdpdsl.numerics.graphs.components import OUTSIDE, Components, end_components
from mdpdsl.numerics.graphs.search import UNREACHED, search_backward
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.rounding import magnitude
from mdpdsl.reductions.answer import Solver
from mdpdsl.reductions.average.bias import best_bias
from mdpdsl.reductions.average.gains import Gains, narrowing_gains
from mdpdsl.reductions.collapse import Collapse
from mdpdsl.reductions.shaping import Shaping


class NoTotal(Exception):
    """The total reward is undefined, or cannot be decided, because of these choices."""

    BOTH, ZERO_MEAN, UNDECIDED = "both", "zero mean", "undecided"

    def __init__(self, kind: str, choices: Ints) -> None:
        self.kind, self.choices = kind, choices


@dataclass(frozen=True)
class Cycles:
    """A component gains if it has a `circling` state. Elsewhere a cycle loses, unless its choices are `zero_mean`."""

    circling: Ints  # for some states, a choice that gains if the rest walk back to those states; else UNREACHED
    zero_mean: Bools  # for each choice; each of these has r + P h = h
    potential: Array  # that h, exactly

    def gaining(self, components: Components) -> Bools:
        """For each component."""
        return np.bincount(components.of_state[self.circling != UNREACHED], minlength=len(components)) > 0

    def updated(self, components: Components, later: "Cycles") -> "Cycles":
        """With the later findings in these components."""
        there = components.of_state != OUTSIDE
        return Cycles(
            np.where(there, later.circling, self.circling),
            np.where(there[components.process.state_of], later.zero_mean, self.zero_mean),
            np.where(there, later.potential, self.potential),
        )


def refuse_zero_mean(cycles: Components, is_negative: Bools) -> None:
    """Where leaving a zero-mean cycle is worth less than 0, circling is ahead now and then, and has no limit."""
    at_fault = cycles.of_state[is_negative & (cycles.of_state != OUTSIDE)]
    if len(at_fault):
        raise NoTotal(NoTotal.ZERO_MEAN, cycles.inner_choices(at_fault[0]))


def possible_signs(reward: Column, solver: Solver) -> tuple[Bools, Bools]:
    """Where a reward may be positive, and where negative. An irrational one that is too near 0 may be either."""
    unsure = reward.straddles_zero
    either = unsure.any() and solver.is_approximate()
    return (reward.signs > 0) | (unsure & either), (reward.signs < 0) | (unsure & either)


def classify(components: Components, solver: Solver) -> Cycles:
    """A cycle in which every reward is 0 may be missed among the zero-mean ones."""
    cycles, mixed = _by_signs(components, *possible_signs(components.process.reward, solver))
    if not len(mixed):
        return cycles
    helper = solver.helper()
    gains = _signed_gains(mixed, helper)
    cycles = replace(cycles, circling=np.where(mixed.members(gains.low > 0), gains.policy, cycles.circling))
    close = mixed.only(~((gains.low > 0) | (gains.high < 0)))
    if not len(close):
        return cycles
    helper.keep_to_budget()
    if solver.is_approximate():
        raise NoTotal(NoTotal.UNDECIDED, close.inner_choices(0))
    return cycles.updated(close, _near_zero(close, gains, helper))


def _no_cycles(process: Process) -> Cycles:
    n = process.n_states
    return Cycles(np.full(n, UNREACHED), np.zeros(process.n_choices, bool), np.full(n, ZERO, object))


def _by_signs(components: Components, pays: Bools, costs: Bools) -> tuple[Cycles, Components]:
    """A cycle that pays and never costs gains. Also returns the components that this leaves open."""
    process, pays = components.process, pays & components.inner
    cycles = _no_cycles(process)
    if pays.any():
        free = end_components(process, components.inner & ~costs) if costs[components.inner].any() else components
        paying = np.flatnonzero(pays & free.inner)[::-1]
        cycles.circling[process.state_of[paying]] = paying
        walk = search_backward(process, cycles.circling != UNREACHED, free.inner).choices
        cycles = replace(cycles, circling=np.maximum(cycles.circling, walk))
    return cycles, components.only(components.holding(pays) & ~cycles.gaining(components))


def _signed_gains(components: Components, helper: Solver) -> Gains:
    """Narrowed until no interval holds 0, if floats can do that."""
    for gains in narrowing_gains(components, helper):
        if ((gains.low > 0) | (gains.high < 0)).all():
            break
    if gains.effort.interrupted:
        raise KeyboardInterrupt
    return gains


def _near_zero(close: Components, gains: Gains, helper: Solver) -> Cycles:
    """Decide exactly the cycles of the choices that floats find to lose nothing, and prove that all others lose."""
    process = close.process
    drift = action_values(Problem(process, ONE), gains.bias) - gains.bias[process.state_of]
    suspects = end_components(process, close.inner & ~(drift < -(1000 * gains.width + 1e-9 * magnitude(gains.bias))))
    cycles = _exactly(suspects, gains.bias, helper)
    unproven = close.only(_may_hide_more(close, suspects, cycles.potential, helper) & ~cycles.gaining(close))
    return cycles.updated(unproven, _by_best_bias(unproven, helper)) if len(unproven) else cycles


def _exactly(components: Components, bias: Floats, helper: Solver) -> Cycles:
    """Shaped by the fractions that the bias suggests, the rewards' signs usually decide."""
    process, states = components.process, components.states
    if not len(components):
        return _no_cycles(process)
    potential = np.full(process.n_states, ZERO, object)
    relative = bias[states] - bias[components.first[components.of_state[states]]]
    distinct, codes = np.unique(np.nan_to_num(relative), return_inverse=True)
    reach = 1e-11 * magnitude(distinct)
    potential[states] = objects(simplest_near(x, reach) for x in distinct.tolist())[codes]
    signs = np.zeros(process.n_choices, np.int8)
    signs[components.inner] = Shaping(Problem(components.inside, ONE), potential[states]).problem.process.reward.signs
    cycles, mixed = _by_signs(components, signs > 0, signs < 0)
    cycles = replace(cycles, zero_mean=components.inner & (signs == 0), potential=potential)
    return cycles.updated(mixed, _by_best_bias(mixed, helper)) if len(mixed) else cycles


def _by_best_bias(components: Components, helper: Solver) -> Cycles:
    process, inside, choices = components.process, components.inside, np.flatnonzero(components.inner)
    guide = np.searchsorted(choices, _signed_gains(components, helper).policy[components.states])
    best = best_bias(inside, guide, helper.keep_to_budget)
    cycles = _no_cycles(process)
    cycles.circling[components.states] = np.where(best.gain > 0, choices[best.policy], UNREACHED)
    cycles.zero_mean[choices] = best.conserving & (best.gain == 0)[inside.state_of]
    cycles.potential[components.states] = best.bias
    return cycles


def _may_hide_more(close: Components, suspects: Components, potential: Array, helper: Solver) -> Bools:
    """For each component, whether a cycle that is not within one suspect may fail to lose.

    After shaping, no step within a suspect pays, unless it gains. So collapsing the suspects can only raise the other
    cycles' means, and a loss that is proven afterwards held before.
    """
    process, others = close.process, close.inner & ~suspects.inner
    if not others.any():
        return np.zeros(len(close), bool)
    collapse = Collapse(Shaping(Problem(process, ONE), potential).problem, suspects, repeated(ZERO, len(suspects)))
    rest = end_components(collapse.problem.process, others[collapse.origin])
    doubtful = rest.members(~(_signed_gains(rest, helper).high < 0) if len(rest) else np.zeros(0, bool))
    return close.holding(doubtful[collapse.node][process.state_of])
