"""Under a policy, where is an episode after so many steps?"""

from collections.abc import Sequence
from dataclasses import dataclass

from mdpdsl.core.columns import Column, as_number, repeated
from mdpdsl.core.model import Model
from mdpdsl.core.numbers import ZERO
from mdpdsl.core.result import Result
from mdpdsl.numerics.chains.flows import Flow, indicator
from mdpdsl.questions.working.backups import is_exact_affordable, staged_visits
from mdpdsl.solving.solution import UserNumber
from mdpdsl.solving.task import Task

_MOST_EXACT = 10**5  # outcomes, in all the steps together


@dataclass(frozen=True, eq=False, repr=False)
class StateDistributions(Result):
    """The chance of each state after 0, 1, ... steps. An episode stays in a terminal state, and a `stop` leaves all."""

    view = "distribution"

    model: Model
    policy: str | None
    is_exact: bool
    steps: Sequence[Column]

    def probability(self, state: object, step: int = -1) -> UserNumber:
        """A `sympy.Rational` if exact, otherwise a float. By default after the last step."""
        return as_number(self.steps[step], self.model.states.index(state), self.is_exact)


def distributions(task: Task, weights: Column, count: int) -> StateDistributions:
    model = task.model
    is_exact = is_exact_affordable(task) and count * model.at(0).process.size <= _MOST_EXACT
    settled = Flow(task.problem().process, is_exact).settled
    ended, steps = repeated(ZERO, len(weights)), []
    for step, arriving in enumerate(staged_visits(task, weights, count, is_exact, discounted=False)):
        steps.append(settled(ended + arriving))
        ended = settled(ended + arriving * indicator(model.at(step).terminal))
    return StateDistributions(model, task.policy.name if task.policy else None, is_exact, steps)
