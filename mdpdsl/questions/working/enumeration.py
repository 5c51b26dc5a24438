"""What is each deterministic policy of a small model worth?"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Unpack

import numpy as np

from mdpdsl.core.arrays import Ints
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import Feature, Model
from mdpdsl.core.policy import Policy, Rule
from mdpdsl.core.progress import announce
from mdpdsl.core.result import Result
from mdpdsl.formats.loading import Loading
from mdpdsl.questions.arguments import ModelLike, as_model
from mdpdsl.questions.values import with_quantities
from mdpdsl.questions.working.backups import solve_closely
from mdpdsl.solving.solution import Solution

MOST_POLICIES, MOST_STATES = 1024, 100


@dataclass(frozen=True, eq=False)
class ListedPolicy:
    choice: Ints  # for each state
    solution: Solution | None  # None if the policy has no total
    is_optimal: bool  # from every state, or under constraints from the start; in floats, as far as the bounds can tell


@dataclass(frozen=True, eq=False, repr=False)
class PolicyTable(Result):
    """Every stationary deterministic policy, the last state's action changing fastest."""

    view = "policies"

    model: Model
    policies: Sequence[ListedPolicy]


def policies(
    mdp: ModelLike, *, decimals: int | None = None, title: str | None = None, **loading: Unpack[Loading]
) -> PolicyTable:
    """The values of every policy that plays one action in each state, and which of them attain V*."""
    model = as_model(mdp, "policies", *Feature, **loading)
    if model.is_staged or len(model.states) > MOST_STATES:
        raise SpecError(f"policies takes up to {MOST_STATES} states, with the same rules at every stage")
    counts = np.diff(model.process.choice_start).astype(object)
    if counts.prod() > MOST_POLICIES:
        message = f"there are {counts.prod():,} policies, and the limit is {MOST_POLICIES:,}"
        raise SpecError(Diagnostic(message, help="evaluate --policy P gives the values of one"))
    best, listed = solve_closely(model), list[ListedPolicy]()
    for choice in map(np.array, product(*map(model.process.choices, range(len(model.states))))):
        announce(f"policy {len(listed) + 1:,}", len(listed) / counts.prod())
        try:
            solution = with_quantities(solve_closely(model, Policy(str(len(listed) + 1), [Rule.pure(choice)])))
        except SpecError:
            listed.append(ListedPolicy(choice, None, False))
        else:
            listed.append(ListedPolicy(choice, solution, _attains(solution, best)))
    return PolicyTable(model, listed).presented(decimals=decimals, title=title)


def _attains(solution: Solution, best: Solution) -> bool:
    if constraints := best.model.constraints:
        (earned, error), (optimum, other_error) = solution.at_start, best.at_start
        is_exact = solution.is_exact and best.is_exact
        ties = str(earned) == str(optimum) if is_exact else abs(float(earned) - float(optimum)) <= error + other_error
        return ties and False not in map(solution.meets, constraints)
    mine, target = solution.at().value, best.at().value
    if solution.is_exact and best.is_exact:
        return bool(list(map(str, mine.exact)) == list(map(str, target.exact)))  # an infinity is a float among them
    return bool(np.allclose(mine.floats, target.floats, rtol=1e-15, atol=solution.error_bound + best.error_bound))
