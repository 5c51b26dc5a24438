"""The solution that another question builds on."""

from mdpdsl.backends.registry import find_backend
from mdpdsl.core.diagnostics import UnsuitableBackend
from mdpdsl.core.model import Model
from mdpdsl.core.policy import Policy
from mdpdsl.questions.tradeoffs.constrained import optimum
from mdpdsl.solving.optimum import policy_value
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.solution import Solution


def solved(model: Model, policy: Policy | None, settings: Settings) -> Solution:
    """The optimum or the policy's values, for a question that needs all of them: Ctrl-C leaves nothing to show."""
    if settings.backend != "auto" and not find_backend(settings.backend).covers_all_states:
        raise UnsuitableBackend(f"{settings.backend} proves only some of the states, and this needs them all")
    solution = optimum(model, settings) if policy is None else policy_value(model, policy, settings)
    if solution.interrupted:
        raise KeyboardInterrupt
    return solution
