"""The ways in which a user can name a policy."""

import os
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from inspect import signature
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from mdpdsl.core.diagnostics import Diagnostic, SpecError, did_you_mean
from mdpdsl.core.model import Model, squeezed
from mdpdsl.core.numbers import ONE
from mdpdsl.core.policy import Policy, Rule
from mdpdsl.questions.arguments import by_state
from mdpdsl.questions.plays import choice_weights, weighted_rule
from mdpdsl.questions.tradeoffs.constrained import optimum
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.solution import Solution, ToleranceWarning

_BETWEEN_PAIRS = re.compile(r",(?![^(]*\))")  # a comma outside brackets


def resolve_policy(model: Model, policy: object, tolerance: float = 1e-6) -> Policy:
    """Any policy that `evaluate` takes, or a `Policy`. `optimal` is so within `tolerance`."""
    is_optimal = getattr(policy, "model", None) is model or (isinstance(policy, str) and policy == "optimal")
    if model.query and model.query.for_policies and not is_optimal:
        message = "for this property, the model gives the values of the optimal policy only"
        raise SpecError(Diagnostic(message, help=f"for another policy, ask for {model.query.for_policies}"))
    if isinstance(policy, Solution):
        return _of_solution(model, policy)
    if isinstance(policy, Policy):
        return _fitting(model, policy)
    if isinstance(policy, str | os.PathLike):
        return _named(model, policy, tolerance)
    if callable(policy):
        if model.horizon is not None and "stage" in signature(policy).parameters:
            return _tabulated(model, lambda state, stage: policy(model.states[state], stage=stage), by_stage=True)
        return _tabulated(model, lambda state, stage: policy(model.states[state]))
    if isinstance(policy, Sequence | np.ndarray) or hasattr(policy, "items"):
        plays = by_state(model, policy, "the policy", "actions")
        return _tabulated(model, lambda state, stage: plays.get(state))
    raise SpecError(f"a policy is a name, a file, a mapping, a function or a sequence, not {type(policy).__name__}")


def _named(model: Model, name: str | os.PathLike[str], tolerance: float) -> Policy:
    declared = model.origin.policy_names if model.origin else ()
    if model.origin and name in declared:
        return model.origin.policy(str(name))
    if name == "uniform":
        return Policy("uniform", [Rule.uniform(model.at(stage).process) for stage in _stages(model)])
    if name == "optimal":
        best = optimum(model, Settings(tolerance=tolerance))
        if best.interrupted:
            raise KeyboardInterrupt
        if best.shortfall:
            warnings.warn(best.shortfall, ToleranceWarning, stacklevel=4)
        return best.policy
    if isinstance(name, str) and not os.path.isfile(name) and (spelt_out := _spelt_out(model, name)):
        return replace(spelt_out, name=name)
    if isinstance(name, os.PathLike) or name == "-" or Path(name).suffix or os.path.exists(name):
        from mdpdsl.questions.answers.reading import read_policy

        return read_policy(model, name)
    known = [*declared, "uniform", "optimal"]
    choices = f"""use {", ".join(known)}, an action, "STATE: ACTION, ...", or an answer file"""
    hint = did_you_mean(name, chain(known, model.action_names)) or choices
    raise SpecError(Diagnostic(f"{model.name} has no policy {name}", help=hint))


def _spelt_out(model: Model, text: str) -> Policy | None:
    """`slow`, played wherever there is a choice; or `cool: fast, warm: slow`. None for any other text."""
    if squeezed(text) in map(squeezed, model.action_names):
        decides = np.diff(model.process.choice_start).reshape(-1, len(model.states)) > 1
        return _tabulated(model, lambda state, stage: text if decides[stage, state] else None)
    pairs = [pair.rpartition(":") for pair in _BETWEEN_PAIRS.split(text.strip("{} "))]
    if not all(colon for _, colon, _ in pairs) or squeezed(pairs[0][2]) not in map(squeezed, model.action_names):
        return None
    plays = {state.strip(): action.strip() for state, _, action in pairs}
    if len(plays) < len(pairs):
        raise SpecError("the policy names a state twice")
    return resolve_policy(model, plays)


def _of_solution(model: Model, solution: Solution) -> Policy:
    """By name where the models differ, since the same position may then be another action."""
    other = solution.model
    if other is model:
        return solution.policy
    if (model.states.variables, model.horizon) != (other.states.variables, other.horizon) or not all(
        map(np.array_equal, _layout(model), _layout(other))
    ):
        stage_of = (lambda stage: None) if other.horizon is None else (lambda stage: stage)
        return _tabulated(
            model, lambda state, stage: solution.action(model.states[state], stage_of(stage)), other.horizon is not None
        )
    return solution.policy


def _layout(model: Model) -> tuple[ArrayLike, ...]:
    return model.states.codes, model.process.choice_start, model.action, model.action_names


def _fitting(model: Model, policy: Policy) -> Policy:
    def fits(stage: int) -> bool:
        rule, process = policy.at(stage), model.at(stage).process
        if len(rule.start) != process.n_states + 1 or rule.choice.max() >= process.n_choices:
            return False
        return np.array_equal(
            process.state_of[rule.choice], np.repeat(np.arange(process.n_states), np.diff(rule.start))
        )

    if len(policy.rules) not in (1, model.horizon) or not all(map(fits, _stages(model, len(policy.rules) > 1))):
        raise SpecError(f"the policy {policy.name} belongs to another model")
    return policy


def _stages(model: Model, by_stage: bool = False) -> range:
    """Those that need a rule of their own."""
    return range((model.horizon or 1) if by_stage or model.is_staged else 1)


def _tabulated(model: Model, play: Callable[[int, int], object], by_stage: bool = False) -> Policy:
    def rule(stage: int) -> Rule:
        rules = model.at(stage)
        plays = [
            {choice: ONE} if is_terminal else choice_weights(rules, state, play(state, stage))
            for state, (choice, is_terminal) in enumerate(zip(rules.process.choice_start, rules.terminal, strict=False))
        ]
        return weighted_rule(plays)

    return Policy("given", [rule(stage) for stage in _stages(model, by_stage)])
