"""What can happen in one state, and why is each action worth what it is?"""

from dataclasses import dataclass
from functools import cached_property
from typing import Unpack

import numpy as np

from mdpdsl.core.arrays import Ints
from mdpdsl.core.diagnostics import SpecError, UnsuitableBackend
from mdpdsl.core.model import Feature, Model
from mdpdsl.core.process import Outcomes
from mdpdsl.core.result import Result
from mdpdsl.formats.loading import Loading
from mdpdsl.questions.arguments import ModelLike, as_model, rules_at
from mdpdsl.questions.policies import resolve_policy
from mdpdsl.questions.solutions import solved
from mdpdsl.questions.working.backups import Backup, outcomes_by_choice, solve_closely
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.solution import Solution


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    """One state's actions and outcomes. `solution` has their values, unless `no_values` says why there are none."""

    view = "explanation"

    model: Model  # at this stage
    state: int
    stage: int
    choices: Ints  # the actions shown
    solution: Solution | None
    no_values: str | None
    shortfall: str | None  # why a backend or a tolerance that was named fell short

    @property
    def ok(self) -> bool:
        return self.shortfall is None

    @cached_property
    def outcomes(self) -> dict[int, Outcomes]:
        return outcomes_by_choice(self.model, self.choices)

    @cached_property
    def backup(self) -> Backup | None:
        return Backup.of_solution(self.solution, self.stage) if self.solution else None


def explain(
    mdp: ModelLike,
    state: object = None,
    policy: object = None,
    *,
    stage: int | None = None,
    action: object = None,
    decimals: int | None = None,
    backend: str = "auto",
    tolerance: float | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> Explanation:
    """Each action's outcomes and rewards in a state, by default the start, and the sum that gives its Q.

    The values are V*, or those of the policy. By default they are as close as is affordable; with a `backend` or a
    `tolerance` they are those of `solve`. `action` and `decimals` choose what it prints.
    """
    whole = as_model(mdp, "explain", *Feature, **loading)
    if state is None and (whole.start is None or len(whole.start.states) > 1):
        raise SpecError(f"{whole.name} has no single start, so name a state, such as {whole.states.label(0)}")
    index = int(whole.start.states[0]) if whole.start and state is None else whole.states.index(state)
    model = rules_at(whole, stage, index)
    choices = np.array(list(model.actions(index).values()) if action is None else [model.choice(index, action)], int)
    played = None if policy is None else resolve_policy(whole, policy)
    settings = Settings(backend, 1e-6 if tolerance is None else tolerance)
    is_named = backend != "auto" or tolerance is not None
    try:
        found = solved(whole, played, settings) if is_named else solve_closely(whole, played)
        solution, no_values = found.showing(stage=stage), None
    except UnsuitableBackend:
        raise
    except SpecError as error:  # a model with no total is just the kind that needs debugging
        solution, no_values = None, error.diagnostics[0].message
    shortfall = solution.shortfall if solution and is_named else None
    return Explanation(model, index, stage or 0, choices, solution, no_values, shortfall).presented(
        decimals=decimals, title=title
    )
