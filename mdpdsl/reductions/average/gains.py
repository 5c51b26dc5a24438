"""The best long-run reward per step within each end component, in floats, by any backend.

A backend needs one fixed point, so it gets a discounted problem: that of correcting the current bias h, with rewards
r + P h - h. If v solves it, h + discount * v has residuals (1 - discount) v, which are flatter. This is a resolvent
step, so it converges for periodic chains too, and sooner the nearer the discount is to 1.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mdpdsl.core.arrays import Floats, Ints, objects
from mdpdsl.core.columns import Floating
from mdpdsl.core.numbers import ONE, Rational, binary_value
from mdpdsl.core.process import Process
from mdpdsl.numerics.bellman import action_values
from mdpdsl.numerics.graphs.components import Components
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.rounding import magnitude, rounding_error
from mdpdsl.numerics.tuning import LONGEST_VIEW
from mdpdsl.proof.certificate import certify_gains
from mdpdsl.reductions.answer import BEYOND_FLOATS, Effort, Solver
from mdpdsl.reductions.shaping import Shaping


@dataclass(frozen=True)
class Gains:
    low: Floats  # for each component; proven, and earned by the policy
    high: Floats
    policy: Ints  # for each state, and meaningful in the components
    bias: Floats  # likewise: the h that proves the bounds, or after refinement its last correction
    effort: Effort

    @property
    def width(self) -> float:
        return float(np.nan_to_num(self.high - self.low, nan=np.inf, posinf=np.inf).max(initial=0))


def narrowing_gains(components: Components, solver: Solver) -> Iterator[Gains]:
    """Ever narrower intervals. The last, if the caller goes so far, says why there are no more."""
    process, member_of = components.inside, components.of_state[components.states]
    first = np.searchsorted(components.states, components.first)
    bias, view, effort, width = np.zeros(process.n_states), 16, Effort(), np.inf
    while True:
        gains = _proven(components, process, bias, effort)
        if gains.width > width / 8:
            view *= 4
        width = gains.width
        is_rounding = width <= 8 * rounding_error(process, bias)
        if is_rounding and magnitude(bias) > 64 * magnitude(gains.high) and not effort.stopped and solver.may_refine():
            # A slow chain's bias dwarfs its gain. Shaped by that bias, exactly, the rewards are near the gain.
            process = Shaping(Problem(process, ONE), objects(map(binary_value, bias.tolist()))).problem.process
            bias, is_rounding = np.zeros_like(bias), False
        if is_rounding or not width < np.inf or view > LONGEST_VIEW:
            gains = replace(gains, effort=effort + Effort(stopped=BEYOND_FLOATS))
        yield gains
        if gains.effort.stopped:
            return
        centre = bias + ((gains.low + gains.high) / 2)[member_of]
        excess = action_values(Problem(process, ONE), bias) - centre[process.state_of]
        correction = Problem(replace(process, reward=Floating(excess / width)), ONE - Rational(1, view))
        answer = solver.to_within(view / 32, in_floats=True).solve(correction)
        bias = bias + correction.gamma * width * answer.value.floats
        bias, effort = bias - bias[first][member_of], effort + answer.effort


def _proven(components: Components, inside: Process, bias: Floats, effort: Effort) -> Gains:
    states, n = components.states, components.process.n_states
    lows, highs, inner_policy = certify_gains(inside, bias)
    low, high = np.full(len(components), np.inf), np.full(len(components), -np.inf)
    np.minimum.at(low, components.of_state[states], lows)
    np.maximum.at(high, components.of_state[states], highs)
    reward, pays = components.inside.reward, np.zeros(len(components), bool)
    may_pay = (reward.signs != 0) | (reward.radius is not None and reward.radius > 0)
    pays[components.of_state[states[inside.state_of[may_pay]]]] = True
    low[~pays] = high[~pays] = 0  # exactly, as a relative tolerance needs
    policy, whole_bias = np.zeros(n, np.int64), np.zeros(n)
    policy[states], whole_bias[states] = np.flatnonzero(components.inner)[inner_policy], bias
    return Gains(low, high, policy, whole_bias, effort)
