"""What is a state worth, at best or under a policy?"""

import warnings
from collections.abc import Sequence
from typing import Any, Unpack

from mdpdsl.backends.registry import find_backend
from mdpdsl.core.diagnostics import UnsuitableBackend
from mdpdsl.core.model import Model
from mdpdsl.core.policy import Policy
from mdpdsl.formats.loading import Loading
from mdpdsl.questions.arguments import ModelLike, as_model, as_names, rules_at
from mdpdsl.questions.policies import resolve_policy
from mdpdsl.solving.optimum import optimise, policy_value
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.solution import Solution, ToleranceWarning


def solve(
    mdp: ModelLike,
    backend: str = "auto",
    tolerance: float = 1e-6,
    *,
    sweeps: int | None = None,
    budget: float | None = None,
    state: Any = None,
    stage: int | None = None,
    q: bool = False,
    symbolic: str | Sequence[str] = (),
    decimals: int | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> Any:
    """V*, a policy that attains it, and every optimal action, as a `Solution`.

    `state`, `stage` and `q` choose what it prints. With `symbolic` names, the values are formulas in them.
    If the tolerance is not reached this warns. On Ctrl-C, the `KeyboardInterrupt` has what was proven as `solution`.
    """
    model, settings = as_model(mdp, **loading), Settings(backend, tolerance, sweeps, budget, independent=True)
    rules_at(model, stage, None if state is None else model.states.index(state))  # refuses before a long solve
    if symbolic:
        return _formulas(model, symbolic, None, state, stage, q).presented(decimals=decimals, title=title)
    return _delivered(optimise(model, settings), state, stage, q).presented(decimals=decimals, title=title)


def evaluate(
    mdp: ModelLike,
    policy: Any,
    backend: str = "auto",
    tolerance: float = 1e-6,
    *,
    sweeps: int | None = None,
    budget: float | None = None,
    state: Any = None,
    stage: int | None = None,
    q: bool = False,
    symbolic: str | Sequence[str] = (),
    decimals: int | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> Any:
    """V and Q of a policy, as a `Solution`. The other arguments are those of `solve`.

    The policy is a name from the spec, `uniform`, `optimal`, an action, `"STATE: ACTION, ..."`, an answer file or a
    `Solution`; or a mapping, a function or a sequence that gives each state an action or `{action: probability}`.
    """
    model, settings = as_model(mdp, **loading), Settings(backend, tolerance, sweeps, budget, independent=True)
    rules_at(model, stage, None if state is None else model.states.index(state))  # refuses before a long solve
    if not symbolic:
        return _delivered(
            policy_value(model, resolve_policy(model, policy, tolerance), settings), state, stage, q
        ).presented(decimals=decimals, title=title)
    is_declared = isinstance(policy, str) and model.origin is not None and policy in model.origin.policy_names
    # A declared policy goes by name, since its probabilities may depend on the symbols.
    return _formulas(
        model, symbolic, policy if is_declared else resolve_policy(model, policy), state, stage, q
    ).presented(decimals=decimals, title=title)


def _formulas(model: Model, names: str | Sequence[str], policy: Any, state: Any, stage: int | None, q: bool) -> Any:
    from mdpdsl.questions.formulas.symbolic import symbolic_solution

    return symbolic_solution(model, as_names(names), policy, state=state, stage=stage, q=q)


def _delivered(solution: Solution, state: Any, stage: int | None, q: bool) -> Solution:
    solution = solution.showing(state, stage, q)
    if solution.interrupted:
        interrupt = KeyboardInterrupt()
        interrupt.solution = solution  # type: ignore[attr-defined]
        raise interrupt
    if solution.shortfall:
        warnings.warn(solution.shortfall, ToleranceWarning, stacklevel=3)
    return solution


def solved(model: Model, policy: Policy | None, settings: Settings) -> Solution:
    """The optimum or the policy's values, for a question that needs all of them: Ctrl-C leaves nothing to show."""
    if settings.backend != "auto" and not find_backend(settings.backend).covers_all_states:
        raise UnsuitableBackend(f"{settings.backend} proves only some of the states, and this needs them all")
    solution = optimise(model, settings) if policy is None else policy_value(model, policy, settings)
    if solution.interrupted:
        raise KeyboardInterrupt
    return solution
