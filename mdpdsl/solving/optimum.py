"""Solving a model: choose the backend, and hand the criterion to its reduction."""

import math
import time
from dataclasses import replace

import numpy as np

from mdpdsl.backends.registry import EXACT, FAST, Backend, find_backend
from mdpdsl.core.diagnostics import Diagnostic, UnsuitableBackend
from mdpdsl.core.model import Feature, Model
from mdpdsl.core.policy import Policy
from mdpdsl.numerics.threads import one_blas_thread
from mdpdsl.numerics.tuning import AFFORDABLE_COST, CHEAP_COST
from mdpdsl.solving.runner import Runner
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.solution import Solution
from mdpdsl.solving.task import Task


def optimise(model: Model, settings: Settings) -> Solution:
    """V*, and a policy that attains it. Constraints are a question of their own, which calls this."""
    model.refuse_features("this", set(Feature) - {Feature.CONSTRAINTS})
    return _solve(Task(model, None, settings.initial, settings.relative), settings)


def policy_value(model: Model, policy: Policy, settings: Settings) -> Solution:
    """What a policy earns. Only its own actions count, so it may have a total where the model has none."""
    return _solve(Task(model, policy, settings.initial, settings.relative), settings)


def _solve(task: Task, settings: Settings) -> Solution:
    started = time.perf_counter()
    # An overflow ends in a bound of inf, which says all there is to say.
    with np.errstate(all="ignore"), one_blas_thread(len(task.model.states)):
        solution = _automatically(task, settings) if settings.backend == "auto" else _as_named(task, settings)
    return replace(solution, seconds=time.perf_counter() - started)


def _as_named(task: Task, settings: Settings) -> Solution:
    model, backend = task.model, find_backend(settings.backend)
    if not backend.covers_all_states and (model.horizon is not None or model.criterion.average):
        raise UnsuitableBackend(f"{backend.name} solves discounted and total reward only")
    if backend.is_exact and (why := task.approximation):
        advice = "use a floating-point backend, or round(x, digits) to make the number exact"
        raise UnsuitableBackend(
            Diagnostic(f"exact cannot solve an approximate model: {why.message}", why.span, why.case, advice)
        )
    if backend.is_exact and settings.frugal and not task.affords_fractions(AFFORDABLE_COST):
        raise UnsuitableBackend(f"too costly for {len(model.states):,} states")
    solution = task.solve(Runner(backend, settings.job(task.size)))
    if solution.shortfall and not solution.interrupted:
        return replace(solution, shortfall=f"{solution.shortfall}; {_advice(task, backend)}")
    return solution


def _automatically(task: Task, settings: Settings) -> Solution:
    """Exactly if that is cheap. Otherwise in floats, then in higher precision, and exactly as a last resort."""

    def exactly() -> Solution:
        return task.solve(Runner(EXACT, replace(settings.job(task.size), independent=False)))

    def in_floats() -> Solution:
        return task.solve(Runner(FAST, replace(settings.job(task.size), budget=math.inf), goes_beyond_floats=True))

    attempt, fallback = (exactly, in_floats) if task.affords_fractions(CHEAP_COST) else (in_floats, exactly)
    first = attempt()
    if first.ok or first.interrupted:
        return first
    if task.approximation:
        return replace(first, shortfall=f"{first.shortfall}; raise --tolerance, or round(x, digits) to make it exact")
    second = fallback()
    is_better = second.ok or second.error_bound < first.error_bound / 2
    return second if is_better else replace(first, interrupted=second.interrupted)


def _advice(task: Task, backend: Backend) -> str:
    if backend.is_exact:
        return "--backend auto gives a proven floating-point answer"
    if not task.approximation:
        return f"--backend {'exact' if task.affords_fractions(CHEAP_COST) else 'auto'} will get there"
    return "--backend auto gets as close as floats allow"
