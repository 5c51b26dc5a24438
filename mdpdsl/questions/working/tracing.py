"""What does an algorithm do, step by step, as on paper?"""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from math import inf
from typing import NamedTuple, Unpack

import numpy as np

from mdpdsl.backends.cost import exact_cost
from mdpdsl.core.arrays import Array, Ints
from mdpdsl.core.columns import Column, Extended, as_number, exact_column, repeated
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import NO_ACTION, Criterion, Feature, Model
from mdpdsl.core.numbers import ZERO, Number, Rational, rational, to_float
from mdpdsl.core.progress import announce
from mdpdsl.core.result import Result
from mdpdsl.formats.loading import Loading
from mdpdsl.numerics.tuning import AFFORDABLE_COST, DEFAULT_SWEEPS
from mdpdsl.questions.arguments import ModelLike, as_model, by_state, check_count
from mdpdsl.questions.policies import resolve_policy
from mdpdsl.questions.working import steps as trace_steps
from mdpdsl.questions.working.backups import finite_part, solve_closely
from mdpdsl.questions.working.steps import TraceStep
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.solution import UserNumber
from mdpdsl.solving.task import Task

DEFAULT_STEPS = 10
MOST_STEPS = 10**4

_USE_PI = "use --backend pi"
_MOST_VALUES = 10**7  # kept, over all steps
_MOST_WORK = 10**10  # entries visited, where a sweep counts as 10,000 at least


@dataclass(frozen=True)
class TracedMethod:
    """An algorithm that can be traced, and what sets it apart from value iteration."""

    title: str
    in_place: bool = False
    is_relative: bool = False  # it subtracts one state's value after each sweep
    improves: bool = False  # each step has a policy, which the next one improves
    solves: bool = False  # for that policy's values, where others sweep


METHODS = {
    "vi": TracedMethod("Value iteration"),
    "gs": TracedMethod("Value iteration", in_place=True),
    "rvi": TracedMethod("Relative value iteration", is_relative=True),
    "pi": TracedMethod("Policy iteration", improves=True, solves=True),
    "mpi": TracedMethod("Policy iteration", improves=True),
}


class Gap(NamedTuple):
    """A distance between values, and a bound on its error."""

    size: Number
    bound: float = 0.0


@dataclass(frozen=True, eq=False, repr=False)
class Trace(Result):
    """`steps[K]` is step K, with its `valuation`, and a `bound` on the rounding if it is in floats."""

    view = "trace"

    model: Model
    backend: str
    policy: str | None  # the name of the one that is evaluated, or that comes first
    sweeps: int  # in each step
    theta: Rational | None
    order: Ints | None = None  # of the states in a sweep in place, where one was chosen
    reference: int = 0  # the state that relative values keep at 0
    steps: Sequence[TraceStep] = ()
    distance: Gap | None = None  # of the last step from the true values, after `theta` or a stable policy
    no_distance: str | None = None  # why there are no true values
    shortfall: str | None = None
    shown_state: int | None = None
    shows_q: bool = False

    @property
    def ok(self) -> bool:
        return self.shortfall is None

    @property
    def method(self) -> TracedMethod:
        return METHODS[self.backend]

    @property
    def evaluates(self) -> bool:
        return self.policy is not None and not self.method.improves

    @property
    def grows(self) -> bool:
        """Whether the values are undiscounted totals under `average`, which grow by the gain in each sweep."""
        return self.model.criterion.average and not self.method.solves

    def value(self, state: object, step: int = -1) -> UserNumber:
        """A `sympy.Rational` if exact, otherwise a float. By default at the last step."""
        return as_number(self.steps[step].values, self.model.states.index(state), self.steps[step].is_exact)

    def action(self, state: object, step: int = -1) -> str | None:
        """The one that a sweep chose, or that a step's policy plays. None where there is not just one."""
        valuation = self.steps[step].valuation
        choice = int(valuation.choice[self.model.states.index(state)])
        return None if choice == NO_ACTION else valuation.model.action_name(choice)

    def change(self, step: int) -> Gap:
        """The largest change in a step; or where the values grow, the largest less the least."""
        new, old = self.steps[step], self.steps[step - 1]
        changes = _differences(new.values, old.values, new.is_exact and old.is_exact)
        size = changes.max() - changes.min() if self.grows else np.abs(changes).max()
        return Gap(size, 2 * (new.bound + old.bound))


def trace(
    mdp: ModelLike,
    backend: str = "vi",
    policy: object = None,
    steps: int | None = None,
    theta: object = None,
    *,
    sweeps: int | None = None,
    values: object = None,
    order: str | Sequence[object] | None = None,
    reference: object = None,
    tolerance: float | None = None,
    state: object = None,
    q: bool = False,
    decimals: int | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> Trace:
    """The steps of `vi`, `gs`, `rvi`, `pi` or `mpi`; with a horizon, of backward induction.

    `pi` and `mpi` begin with the policy, if one is given, and the others evaluate it. It stops after `steps` steps, or
    at a change below `theta`. `values` are the first ones: an answer file, a mapping from states, or a sequence.
    `gs` takes the states in this `order`, or in `"reverse"`; `rvi` keeps the `reference` state at 0.
    Steps in floats fall short if their rounding passes `tolerance`. `state`, `q` and `decimals` choose what it prints.
    """
    model = as_model(mdp, "trace", Feature.TIME, Feature.PROPER, **loading)
    backend = "vi" if backend == "auto" else backend
    allowed = inf if tolerance is None else Settings(tolerance=tolerance).tolerance
    method = _method(model, backend, theta, sweeps, values)
    if (order is not None and not method.in_place) or (reference is not None and not method.is_relative):
        raise SpecError("an order is for --backend gs, and a reference state for --backend rvi")
    check_count("steps", steps, 0, inf)
    check_count("sweeps", sweeps, 1, inf)
    shown_state = None if state is None else model.states.index(state)
    task = Task(model, None if policy is None else resolve_policy(model, policy))
    per_step = (sweeps or DEFAULT_SWEEPS) if method.improves and not method.solves else 1
    plan = Trace(model, backend, task.policy.name if task.policy else None, per_step, _theta(theta))
    plan = replace(
        plan, order=_order(model, order), reference=0 if reference is None else model.states.index(reference)
    )
    with np.errstate(all="ignore"):
        traced = _run(plan, task, model.signed(_first_values(model, values)), steps)
        is_stable = method.solves and traced.steps[-1].next_policy is None
        if theta is not None or is_stable:
            traced = _measured(traced, task)
    if traced.ok and traced.steps[-1].bound > allowed:
        traced = replace(traced, shortfall=f"the rounding in this trace may be more than the tolerance {allowed:g}")
    return replace(traced, shown_state=shown_state, shows_q=q).presented(decimals=decimals, title=title)


def _run(plan: Trace, task: Task, first: Column, steps: int | None) -> Trace:
    """In fractions if they stay short enough, which a run in floats finds out where `theta` decides the length."""
    model, most = plan.model, _most_steps(plan)
    if model.horizon is not None:
        steps = min(model.horizon, model.horizon if steps is None else steps)
    if most == 0 or (steps or 0) > most:
        raise SpecError(Diagnostic(f"a trace of this size can have {most:,} steps at most", help="solve has no limit"))
    is_open = plan.theta is not None or plan.method.solves
    count = steps if steps is not None else most if is_open else min(most, DEFAULT_STEPS)

    def run(is_exact: bool, count: int) -> Trace:
        generated = _generate(plan, task, first.exact if is_exact else first.floats)
        return _collect(plan, islice(generated, count + 1), is_limit=steps is None and is_open, settles=steps is None)

    if plan.method.solves:  # each policy is solved in the arithmetic that suits it
        return run(False, count)
    exact_steps = bisect_right(range(1, count + 1), AFFORDABLE_COST, key=lambda k: _exact_cost(plan, k))
    if exact_steps == count and not task.approximation:
        return run(True, count)
    rough = run(False, count)
    if len(rough.steps) > exact_steps or task.approximation:
        return rough
    exact = run(True, exact_steps)
    return exact if len(exact.steps) <= exact_steps else rough


def _generate(plan: Trace, task: Task, first: Array) -> Iterator[TraceStep]:
    if plan.model.horizon is not None:
        return trace_steps.backward_induction(task, first.dtype == object)
    if plan.method.solves:
        return trace_steps.policies(task)
    if plan.method.is_relative:
        return trace_steps.relative_sweeps(task, first, plan.reference)
    if plan.method.improves:
        return trace_steps.truncated_rounds(task, first, plan.sweeps)
    order = np.arange(len(first)) if plan.order is None else plan.order
    return trace_steps.sweeps(task, first, order if plan.method.in_place else None)


def _collect(plan: Trace, generated: Iterator[TraceStep], is_limit: bool, settles: bool) -> Trace:
    """`is_limit` says that running out of steps is a failure, and `settles` that a step with no change ends it."""
    steps = [next(generated)]
    traced = replace(plan, steps=steps)
    settles = settles and not plan.method.solves and not plan.grows
    for step in generated:
        announce(f"step {len(steps):,}")
        steps.append(step)
        is_given = plan.method.improves and plan.policy and len(steps) == 2  # nothing has been improved yet
        if (plan.theta is not None or settles) and not is_given:
            change = traced.change(len(steps) - 1).size
            theta = plan.theta or ZERO
            if change == 0 or (change < to_float(theta) if isinstance(change, float) else change < theta):
                return traced
    if not is_limit or (plan.method.solves and steps[-1].next_policy is None):
        return traced
    return replace(
        traced, shortfall=f"the trace had not stopped at step {len(steps) - 1:,}, the most that this trace can keep"
    )


def _measured(traced: Trace, task: Task) -> Trace:
    """With the distance from the true values."""
    try:
        truth = solve_closely(task.model, task.policy if traced.evaluates else None)
    except SpecError as error:
        return replace(traced, no_distance=error.diagnostics[0].message)
    last = traced.steps[-1]
    values, bound, is_exact = last.values, last.bound + truth.error_bound, last.is_exact and truth.is_exact
    if traced.grows:
        if len(traced.steps) == 1:
            return traced
        values, bound = values + -traced.steps[-2].values, bound + traced.steps[-2].bound
        if last.subtracted is not None:
            values, bound = values + last.subtracted.take(np.zeros(len(values), int)), bound + last.bound
    size = np.abs(_differences(values, truth.at().value, is_exact)).max()
    rounding = 0.0 if is_exact else float((finite_part(values) + finite_part(truth.at().value)).error().max())
    return replace(traced, distance=Gap(size, bound + rounding))


def _differences(a: Column, b: Column, is_exact: bool) -> Array:
    """Equal infinities do not differ."""
    if not isinstance(a, Extended) and not isinstance(b, Extended):
        return np.asarray(a.exact - b.exact if is_exact else a.floats - b.floats)
    a, b = (x if isinstance(x, Extended) else Extended(x, np.zeros(len(x))) for x in (a, b))
    if (a.infinite != b.infinite).any():
        return np.array([inf])
    return np.where(a.infinite == 0, _differences(a.finite, b.finite, is_exact), np.array(ZERO if is_exact else 0.0))


def _most_steps(plan: Trace) -> int:
    size = max(10**4, plan.model.at(0).process.size)
    return min(MOST_STEPS, max(1, _MOST_VALUES // len(plan.model.states)), _MOST_WORK // (size * plan.sweeps))


def _exact_cost(plan: Trace, steps: int) -> float:
    """That of backward induction. In place, fractions also grow within a sweep, and the loop is slower."""
    model, count, in_place = plan.model, steps * plan.sweeps, plan.method.in_place
    depth = count + len(model.states) * in_place
    cost = exact_cost(model.process, len(model.states), Criterion(model.discount, depth))
    return cost * count / depth * (8 if in_place else 2)


def _first_values(model: Model, values: object) -> Column:
    if values is None:
        return repeated(ZERO, len(model.states))
    if isinstance(values, str | os.PathLike):
        from mdpdsl.questions.answers.reading import read_values

        return read_values(model, values)
    given = by_state(model, values, "step 0", "values")
    if missing := [state for state in np.flatnonzero(~model.terminal).tolist() if state not in given]:
        raise SpecError(f"the first values leave out state {model.states.describe(missing[0])}")
    own = model.signed(model.process.reward.take(model.process.choice_start[:-1])).exact
    return exact_column(_number("a first value", given.get(state, value)) for state, value in enumerate(own))


def _method(model: Model, backend: str, theta: object, sweeps: int | None, values: object) -> TracedMethod:
    """Whatever it cannot honour is refused."""
    if (method := METHODS.get(backend)) is None:
        raise SpecError(Diagnostic(f"there is no trace of {backend}", help=f"use {', '.join(METHODS)}"))
    if not method.solves:  # plain sweeps cannot honour `proper`, or an average per unit of time
        honoured = [Feature.QUANTITIES, *[Feature.TIME] * (not model.criterion.average)]
        model.refuse_features(f"a trace of {backend}" + " under average" * model.criterion.average, honoured, _USE_PI)
    if sweeps is not None and (method.solves or not method.improves):
        raise SpecError(Diagnostic("only mpi has sweeps within a step", help="--steps sets the number of steps"))
    if values is not None and method.solves:
        raise SpecError(Diagnostic("pi begins with a policy, not with values", help="use --policy, or --backend mpi"))
    is_variant = method.in_place or method.is_relative or method.improves
    if model.horizon is not None and (is_variant or theta is not None or values is not None):
        misfit = backend if is_variant else "theta" if theta is not None else "first values"
        message = f"with a horizon the trace is backward induction from the final values, with no {misfit}"
        raise SpecError(Diagnostic(message, help="use --backend vi alone, or drop the horizon with --horizon inf"))
    if model.criterion.average and theta is not None and (method.in_place or method.improves):
        raise SpecError("under average, theta needs vi or rvi, since only there do the changes approach the gain")
    if method.is_relative and (not model.criterion.average or model.process.ends.any()):
        raise SpecError("rvi is for the average criterion, in a model where no episode ends")
    return method


def _order(model: Model, order: str | Sequence[object] | None) -> Ints | None:
    """Terminal states that are left out come first, so that the others see their values."""
    if order is None:
        return None
    if isinstance(order, str) and order == "reverse":
        return np.arange(len(model.states))[::-1].copy()
    named = re.split(r";" if ";" in order else r",(?![^(]*\))", order) if isinstance(order, str) else order
    listed = np.array([model.states.index(state.strip() if isinstance(state, str) else state) for state in named], int)
    counts = np.bincount(listed, minlength=len(model.states))
    if len(odd := np.flatnonzero((counts > 1) | ((counts == 0) & ~model.terminal))):
        state = model.states.describe(int(odd[0]))
        raise SpecError(f"the order must have each state once, and has {state} {counts[odd[0]]} times")
    return np.concatenate([np.flatnonzero(counts == 0), listed])


def _theta(theta: object) -> Rational | None:
    number = None if theta is None else _number("theta", theta)
    if number is not None and number <= 0:
        raise SpecError(f"theta must be above 0, not {theta}")
    return number


def _number(name: str, value: object) -> Rational:
    try:
        return rational(value)
    except (TypeError, ValueError):
        raise SpecError(f"{name} must be a finite number, not {value!r}") from None
