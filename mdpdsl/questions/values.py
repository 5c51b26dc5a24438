"""What is a state worth, at best or under a policy?"""

import math
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.model import Feature, Model
from mdpdsl.core.policy import Policy
from mdpdsl.core.result import Presentation, Result
from mdpdsl.formats.cells import FrameLike
from mdpdsl.formats.files import FilePath
from mdpdsl.formats.loading import Loading
from mdpdsl.guarded.errors import PropertyNeeded
from mdpdsl.questions.arguments import ModelLike, as_model, as_names, rules_at
from mdpdsl.questions.policies import resolve_policy
from mdpdsl.questions.properties import answer_each, decided
from mdpdsl.questions.solutions import solved
from mdpdsl.questions.working.stages import AllStages
from mdpdsl.solving.optimum import policy_value
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.solution import Solution, ToleranceWarning

if TYPE_CHECKING:
    from mdpdsl.questions.teaching.roster import ByStudent


class Options(Loading, Presentation, total=False):
    """The keywords of `solve` and `evaluate` that leave the type of the result alone."""

    relative: bool
    initial: Solution | ArrayLike | None
    sweeps: int | None
    budget: float | None
    state: object
    q: bool
    of: str | None
    symbolic: str | Sequence[str]


@overload
def solve(
    mdp: ModelLike,
    backend: str = ...,
    tolerance: float = ...,
    *,
    roster: FilePath | FrameLike,
    stage: int | None = ...,
    **options: Unpack[Options],
) -> "ByStudent[Solution]": ...
@overload
def solve(
    mdp: ModelLike, backend: str = ..., tolerance: float = ..., *, stage: Literal["all"], **options: Unpack[Options]
) -> AllStages: ...
@overload
def solve(
    mdp: ModelLike, backend: str = ..., tolerance: float = ..., *, stage: int | None = ..., **options: Unpack[Options]
) -> Solution: ...
def solve(
    mdp: ModelLike,
    backend: str = "auto",
    tolerance: float = 1e-6,
    *,
    relative: bool = False,
    initial: Solution | ArrayLike | None = None,
    sweeps: int | None = None,
    budget: float | None = None,
    state: object = None,
    stage: int | Literal["all"] | None = None,
    q: bool = False,
    of: str | None = None,
    symbolic: str | Sequence[str] = (),
    roster: FilePath | FrameLike | None = None,
    decimals: int | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> Result:
    """V*, a policy that attains it, and every optimal action, as a `Solution`.

    A `relative` tolerance is a share of each value. `initial` is an earlier solution, or values, to begin from.
    `state`, `stage` and `q` choose what it prints. With `symbolic` names, the values are formulas in them.
    `of` makes a named quantity the objective, constraints aside. Under constraints, the values are those of the
    policy, which is optimal from the start.
    `stage="all"` gives a table of every stage, and a `roster` gives a mapping from each student to their solution.
    The path of a PRISM or JANI model with several properties gives the solution of each, unless one is chosen.
    If the tolerance is not reached this warns. On Ctrl-C, the `KeyboardInterrupt` has what was proven as `solution`.
    """
    settings = Settings(backend, tolerance, sweeps, budget, relative, independent=True)

    def answer(model: Model) -> Solution:
        aimed = model if of is None else model.of(of)
        if symbolic:
            found = _formulas(aimed, symbolic, None, stage)
        else:
            found = with_quantities(decided(aimed, _beginning_from(initial, aimed, settings)))
        return found if of is None else replace(found, set_aside=model.constraints)

    try:
        model = as_model(mdp, "solve", *Feature, **loading)
    except PropertyNeeded as several:
        if q or symbolic or any(option is not None for option in (state, stage, roster)):
            raise
        return answer_each(several, answer).presented(decimals=decimals, title=title)
    return _delivered(answer, model, roster, state, stage, q).presented(decimals=decimals, title=title)


@overload
def evaluate(
    mdp: ModelLike,
    policy: object,
    backend: str = ...,
    tolerance: float = ...,
    *,
    roster: FilePath | FrameLike,
    stage: int | None = ...,
    **options: Unpack[Options],
) -> "ByStudent[Solution]": ...
@overload
def evaluate(
    mdp: ModelLike,
    policy: object,
    backend: str = ...,
    tolerance: float = ...,
    *,
    stage: Literal["all"],
    **options: Unpack[Options],
) -> AllStages: ...
@overload
def evaluate(
    mdp: ModelLike,
    policy: object,
    backend: str = ...,
    tolerance: float = ...,
    *,
    stage: int | None = ...,
    **options: Unpack[Options],
) -> Solution: ...
def evaluate(
    mdp: ModelLike,
    policy: object,
    backend: str = "auto",
    tolerance: float = 1e-6,
    *,
    relative: bool = False,
    initial: Solution | ArrayLike | None = None,
    sweeps: int | None = None,
    budget: float | None = None,
    state: object = None,
    stage: int | Literal["all"] | None = None,
    q: bool = False,
    of: str | None = None,
    symbolic: str | Sequence[str] = (),
    roster: FilePath | FrameLike | None = None,
    decimals: int | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> Result:
    """V and Q of a policy, as a `Solution`. The other arguments are those of `solve`.

    The policy is a name from the spec, `uniform`, `optimal`, an action, `"STATE: ACTION, ..."`, an answer file or a
    `Solution`; or a mapping, a function or a sequence that gives each state an action or `{action: probability}`.
    """
    model = as_model(mdp, "evaluate", *Feature, **loading)
    settings = Settings(backend, tolerance, sweeps, budget, relative, independent=True)

    def answer(model: Model) -> Solution:
        aimed = model if of is None else replace(model.of(of), constraints=model.constraints)
        if not symbolic:
            played = resolve_policy(model, policy, tolerance)
            return with_quantities(policy_value(aimed, played, _beginning_from(initial, aimed, settings)))
        # A declared policy goes by name, since its probabilities may depend on the symbols.
        if isinstance(policy, str) and model.origin is not None and policy in model.origin.policy_names:
            return _formulas(aimed, symbolic, policy, stage)
        return _formulas(aimed, symbolic, resolve_policy(model, policy), stage)

    return _delivered(answer, model, roster, state, stage, q).presented(decimals=decimals, title=title)


def _beginning_from(initial: Solution | ArrayLike | None, model: Model, settings: Settings) -> Settings:
    """It is only a guess, so where it has no finite value, 0 will do."""
    if initial is None:
        return settings
    try:
        values = initial.values if isinstance(initial, Solution) else np.asarray(initial, float)
    except (TypeError, ValueError):
        raise SpecError(f"initial must be a solution or an array of numbers, not {type(initial).__name__}") from None
    if values.shape != (len(model.states),):
        size = " x ".join(f"{length:,}" for length in values.shape) or "1"
        raise SpecError(f"initial has {size} values, and {model.name} has {len(model.states):,} states")
    return replace(settings, initial=np.nan_to_num(values, posinf=0, neginf=0))


def with_quantities(solution: Solution) -> Solution:
    """What its policy totals of each other quantity. At discount 1, some may have no total."""
    model, found = solution.model, dict(solution.quantities)
    names = [] if solution.interrupted else [name for name in model.quantities if name not in found]
    for name in names:
        with suppress(SpecError):
            backend = "exact" if solution.is_exact else "fast"
            settings = Settings(backend, solution.tolerance, budget=math.inf, relative=solution.relative)
            found[name] = solved(model.of(name), solution.policy, settings)
    return replace(solution, quantities={name: found[name] for name in model.quantities if name in found})


def _formulas(model: Model, names: str | Sequence[str], policy: Policy | str | None, stage: object) -> Solution:
    from mdpdsl.questions.formulas.symbolic import symbolic_solution

    model.refuse_features("--symbolic", [Feature.QUANTITIES, Feature.TIME])
    if stage == "all":
        raise SpecError("formulas are for one stage at a time")
    return symbolic_solution(model, as_names(names), policy)


def _delivered(
    answer: Callable[[Model], Solution],
    model: Model,
    roster: FilePath | FrameLike | None,
    state: object,
    stage: int | Literal["all"] | None,
    q: bool,
) -> Result:
    if roster is not None:
        from mdpdsl.questions.teaching.roster import Roster

        return Roster(model, roster).each(lambda variant: _delivered(answer, variant, None, state, stage, q))
    first = 0 if stage == "all" else stage
    rules_at(model, first, None if state is None else model.states.index(state))  # refuses before a long solve
    solution = answer(model).showing(state, first, q)
    if solution.interrupted:
        interrupt = KeyboardInterrupt()
        interrupt.solution = solution  # type: ignore[attr-defined]
        raise interrupt
    if solution.shortfall:
        warnings.warn(solution.shortfall, ToleranceWarning, stacklevel=3)
    return AllStages(solution) if stage == "all" else solution
