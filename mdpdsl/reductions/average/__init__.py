"""Long-run average reward, as discounted and total-reward problems.

In the long run a policy stays in an end component. `gains` finds the best gain within each, and which one to settle
in is then a question of total reward, if staying in a component pays its gain once.
"""

from dataclasses import replace

import numpy as np

from mdpdsl.algorithms.multichain_policy_iteration import without_rewards
from mdpdsl.core.arrays import Floats, Ints
from mdpdsl.core.columns import Floating
from mdpdsl.numerics.graphs.components import Components
from mdpdsl.numerics.rounding import RELATIVE, magnitude, rounded_up
from mdpdsl.reductions.answer import Answer, Effort, Solver
from mdpdsl.reductions.average.gains import Gains, narrowing_gains
from mdpdsl.reductions.collapse import Collapse


def best_gain(components: Components, solver: Solver) -> Answer:
    """The optimal gain of each state, in floats."""
    process = components.process
    if not len(components):
        return Answer(Floating(np.zeros(process.n_states)), process.first_choices, 0.0, False, Effort())
    for gains in narrowing_gains(components, solver):
        middle: Floats = np.nan_to_num((gains.low + gains.high) / 2, posinf=0, neginf=0)
        share = _share(gains, middle) if solver.relative else np.inf
        if (share if solver.relative else gains.width / 2) <= solver.aim / 4:
            break
    if len(components) == 1 and not process.ends.any():  # every policy gets there, so it only has to stay
        policy = np.where(components.of_state == 0, gains.policy, process.first_choices)
        answer = Answer(Floating(np.full(process.n_states, middle[0])), policy, 0.0, False, Effort())
    elif gains.effort.interrupted:
        answer = Answer.nothing(process, "it was interrupted")
    else:
        answer = _best_component(components, middle, gains.policy, solver.to_within(solver.aim))
    bound = rounded_up(answer.bound + gains.width / 2 + RELATIVE * magnitude(middle))
    errors = answer.state_errors * (1 + share) + share * np.abs(answer.value.floats) if share < 1 else None
    return replace(answer, bound=bound, effort=gains.effort + answer.effort, playable=None, errors=errors)


def _share(gains: Gains, middle: Floats) -> float:
    """The largest relative error of a component's gain. If the gains have one sign, it holds for any mixture too."""
    radius = np.maximum(gains.high - middle, middle - gains.low)
    if middle.min() < 0 < middle.max():
        return np.inf
    return rounded_up((radius / np.abs(middle)).max(where=radius != 0, initial=0) + RELATIVE)


def _best_component(components: Components, gain: Floats, staying: Ints, solver: Solver) -> Answer:
    process = components.process
    collapse = Collapse(without_rewards(process), components, Floating(gain))
    collapsed = solver.solve(collapse.problem)
    answer = collapse.lift(collapsed, staying)
    # Staying is a collapsed state's last choice, so it loses every tie. It should lose only to an exit written before.
    exits_first = answer.policy[~components.inner[answer.policy] & (answer.policy < staying)]
    leaves = np.isin(collapse.node, collapse.node[process.state_of[exits_first]])
    return replace(answer, policy=np.where(collapse.may_stay(collapsed) & ~leaves, staying, answer.policy))
