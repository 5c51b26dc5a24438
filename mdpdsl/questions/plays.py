"""What a policy plays in one state, as users write it: an action, or actions with probabilities."""

from collections.abc import Mapping, Sequence

import numpy as np

from mdpdsl.core.arrays import offsets
from mdpdsl.core.columns import exact_column
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.model import Model
from mdpdsl.core.numbers import ONE, ZERO, Rational, rational
from mdpdsl.core.policy import Rule

_ROUNDING = Rational(1, 10**6)  # what single-precision probabilities may miss 1 by


def weighted_rule(plays: Sequence[Mapping[int, Rational]]) -> Rule:
    """From each state's choices and their probabilities."""
    return Rule(
        offsets(np.array([len(weights) for weights in plays])),
        np.array([choice for weights in plays for choice in weights]),
        exact_column(weight for weights in plays for weight in weights.values()),
    )


def _action(model: Model, action: object) -> object:
    """A whole number is a position in `action_names`, as other solvers return it, unless it could be a name."""
    if isinstance(action, bool) or not isinstance(action, int | float | np.number) or not float(action).is_integer():
        return action
    position, names = int(action), model.action_names
    is_name = any(name.lstrip("-").isdigit() for name in names)
    return position if is_name or position not in range(len(names)) else names[position]


def choice_weights(model: Model, state: int, play: object) -> dict[int, Rational]:
    """The probability of each choice that a state plays. A state with one action needs none named."""
    if play is None:
        if len(choices := model.process.choices(state)) > 1:
            raise SpecError(f"the policy has no action for state {model.states.describe(state)}")
        return {choices[0]: ONE}
    if isinstance(play, list | np.ndarray):  # a row of probabilities, by the position of the action
        if len(play) != len(model.action_names):
            raise SpecError(f"a row of the policy needs a probability for each of {len(model.action_names)} actions")
        play = dict(zip(model.action_names, play, strict=True))
    if not isinstance(play, Mapping):
        return {model.choice(state, _action(model, play)): ONE}
    where = f"in state {model.states.describe(state)}, the policy's probabilities"
    weights: dict[int, Rational] = {}
    for action, probability in play.items():
        try:
            weight = rational(probability)
        except (TypeError, ValueError):
            raise SpecError(f"{where} include {probability!r}, which is not a number") from None
        if weight < 0:
            raise SpecError(f"{where} include {probability}, which is negative")
        if weight > 0:
            choice = model.choice(state, _action(model, action))
            weights[choice] = weights.get(choice, ZERO) + weight
    total = sum(weights.values(), ZERO)
    is_rounded = any(isinstance(probability, float | np.floating) for probability in play.values())
    if abs(total - 1) > (_ROUNDING if is_rounded else 0):
        raise SpecError(f"{where} sum to {total}, not 1")
    return {choice: weights[choice] / total for choice in sorted(weights)}
