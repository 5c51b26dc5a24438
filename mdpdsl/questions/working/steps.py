"""The steps of each textbook algorithm, on the model as it is written, from the generators that the backends use."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

import numpy as np

from mdpdsl.algorithms.modified_policy_iteration import modified_policy_iteration
from mdpdsl.algorithms.policy_iteration import policy_iteration
from mdpdsl.algorithms.value_iteration import gauss_seidel, relative_value_iteration, value_iteration
from mdpdsl.core.arrays import Array, Ints
from mdpdsl.core.columns import Column, Extended, column_of
from mdpdsl.core.model import Model
from mdpdsl.core.policy import Policy, Rule
from mdpdsl.core.process import Process
from mdpdsl.numerics.bellman import backup as bellman_backup
from mdpdsl.numerics.bellman import first_marked
from mdpdsl.numerics.graphs.search import search_backward
from mdpdsl.numerics.problem import zeros
from mdpdsl.numerics.rounding import magnitude
from mdpdsl.questions.working.backups import Backup, backup_error, ending_policy, solve_closely
from mdpdsl.solving.solution import Solution
from mdpdsl.solving.task import Task
from mdpdsl.solving.valuation import Valuation

_FIRST_WRITTEN_NEVER_ENDS = (
    "The actions written first would never end from some states, so there the first policy heads for the end."
)
_NEVER_ENDS = (
    "From some states this policy never ends, so at discount 1 its equations have no single solution. "
    "Its values are what it earns in total."
)
_STUCK = "Every action looks infinitely bad in some states, so improvement is stuck. There we head for the end instead."


@dataclass(frozen=True, eq=False)
class TraceStep:
    """One step. Its `valuation` is like that of `solve` where a sweep chose the actions, and otherwise `evaluate`'s."""

    values: Column  # in the user's sign; the gain, in policy iteration under `average`
    is_exact: bool
    bound: float  # on the rounding error, where the values are floats
    find_backup: Callable[[], Backup] | None  # None before the first sweep
    find_valuation: Callable[[], Valuation] | None = None  # where it is not the backup's
    stage: int | None = None
    next_policy: Ints | None = None  # in policy iteration; None once the policy is stable
    notes: tuple[str, ...] = ()
    subtracted: Column | None = None  # from every value, in relative value iteration; one number

    @cached_property
    def backup(self) -> Backup | None:
        """The sums of the sweep that gave these values; or, in policy iteration, those that improve on them."""
        return self.find_backup() if self.find_backup else None

    @cached_property
    def valuation(self) -> Valuation:
        if self.find_valuation:
            return self.find_valuation()
        assert self.backup is not None
        return self.backup.valuation


def sweeps(task: Task, values: Array, order: Ints | None) -> Iterator[TraceStep]:
    """Value iteration, which for the chain of a policy is its evaluation. With an order, it is in place."""
    problem, model, rule = task.problem(), task.model, task.rule(0)
    turn = None if order is None else np.argsort(order)
    # In place, an error is handed on within the sweep too.
    depth = 1 if order is None else min(len(values), 1 / (1 - problem.gamma or 1e-300))
    yield (step := _initial(model, values, rule))
    for swept in value_iteration(problem, values) if order is None else gauss_seidel(problem, values, order):
        bound = _rounding(problem.process, step.bound, depth, values, swept.values)
        new, margin = column_of(swept.values), bound if values.dtype != object else None
        backup = partial(_sweep, model, new, column_of(values), margin, rule, turn)
        greedy = partial(_ahead, model, new, margin, rule) if rule else None
        yield (step := TraceStep(model.signed(new), margin is None, bound, backup, greedy))
        values = swept.values


def relative_sweeps(task: Task, values: Array, reference: int) -> Iterator[TraceStep]:
    """Relative value iteration. A step's sums are those of its sweep, before the subtraction."""
    problem, model, rule = task.problem(), task.model, task.rule(0)

    def valuation(backup: Callable[[], Backup], relative: Column) -> Valuation:
        return replace(backup().valuation, value=relative)

    yield (step := _initial(model, values, rule))
    for relative in relative_value_iteration(problem, values, reference):
        swept = bellman_backup(problem, values)
        bound = _rounding(problem.process, step.bound, 4, values, swept)  # the reference's error joins each state's
        new, margin = model.signed(column_of(relative.values)), bound if values.dtype != object else None
        backup = partial(_sweep, model, column_of(swept), column_of(values), margin, rule)
        step = TraceStep(new, margin is None, bound, backup, partial(valuation, backup, new))
        yield replace(step, subtracted=model.signed(column_of(swept[[reference]])))
        values = relative.values


def backward_induction(task: Task, is_exact: bool) -> Iterator[TraceStep]:
    """Step 0 is the horizon itself, where the values are the final ones."""
    whole, values, bound = task.model, zeros(task.problem(), is_exact), 0.0

    def backup(stage: int, new: Array, old: Array, margin: float | None) -> Backup:
        found = _sweep(whole.at(stage), column_of(new), column_of(old), margin, task.rule(stage))
        known = None if whole.exists is None else whole.exists[stage]
        return replace(found, valuation=replace(found.valuation, known=known))

    for stage, new in zip(range(task.stages.horizon, -1, -1), task.stages.backward(values), strict=True):
        bound = _rounding(task.problem(stage).process, bound, 1, values, new)
        find = partial(backup, stage, new, values, None if is_exact else bound)
        yield TraceStep(whole.signed(column_of(new)), is_exact, bound, find, stage=stage)
        values = new


def truncated_rounds(task: Task, values: Array, count: int) -> Iterator[TraceStep]:
    """Modified policy iteration. The task's policy, if it has one, is the first."""
    model, problem = task.model, Task(task.model).problem()

    def rounds(values: Array) -> Iterator[tuple[Array, Rule]]:
        if task.policy:
            values = next(islice(value_iteration(task.problem(), values), count - 1, None)).values
            yield values, task.policy.at(0)
        for step in modified_policy_iteration(problem, values, count):
            assert step.policy is not None
            yield step.values, Rule.pure(step.policy)

    yield (step := _initial(model, values, None))
    for new, rule in rounds(values):
        peak = np.array([count * magnitude(problem.process.reward.floats)])  # of the sweeps in between
        bound = _rounding(rule.chain(problem.process), step.bound, count, values, peak)
        column, margin = column_of(new), bound if new.dtype != object else None
        backup = partial(Backup.of_sweep, model, column, column, margin, rule)
        yield (step := TraceStep(model.signed(column), margin is None, bound, backup))
        values = new


def policies(task: Task) -> Iterator[TraceStep]:
    """Policy iteration. A tie keeps the current action, so it cannot cycle."""
    model, process, notes = task.model, task.model.process, []
    is_total = model.discount == 1 and not model.criterion.average
    first = process.choice_start[:-1]
    if task.policy is None and is_total:
        first = ending_policy(process, first, np.ones(process.n_choices, bool))
        notes += [_FIRST_WRITTEN_NEVER_ENDS] * (not np.array_equal(first, process.choice_start[:-1]))
    given = task.policy or Policy("first", [Rule.pure(first)])

    def evaluate(choices: Ints) -> Solution:
        is_given = choices is given.at(0).choice  # only that one may mix its actions
        return solve_closely(model, given if is_given else Policy("improved", [Rule.pure(choices)]))

    def improve(choices: Ints, solution: Solution) -> Ints:
        valuation, rule = solution.at(), solution.policy.at(0)
        if is_total and not search_backward(rule.chain(process), to_end=True).reached.all():
            notes.append(_NEVER_ENDS)
        improved = _improved(valuation, rule, is_total)
        if is_total and np.array_equal(improved, choices) and isinstance(valuation.value, Extended):
            is_lost = model.signed(valuation.value).floats == -np.inf
            improved = ending_policy(process, improved, is_lost[process.state_of])
            notes.extend([_STUCK] * (not np.array_equal(improved, choices)))
        return improved

    for this in policy_iteration(given.at(0).choice, evaluate, improve):
        solution, following = this.values, None if this.is_stable else this.improved
        backup = partial(Backup.of_solution, solution)
        step = TraceStep(solution.at().value, solution.is_exact, solution.error_bound, backup)
        yield replace(step, next_policy=following, notes=tuple(notes))
        notes.clear()


def _improved(valuation: Valuation, rule: Rule, is_total: bool) -> Ints:
    model, process = valuation.model, valuation.model.process
    best = valuation.optimal | model.terminal[process.state_of]
    current, is_mixed = rule.choice[rule.start[:-1]], np.diff(rule.start) > 1
    improved = np.where(best[current] & ~is_mixed, current, first_marked(process, best))
    # A state that mixed has no action to keep, and its first tie may make no progress.
    return (
        ending_policy(process, improved, best & is_mixed[process.state_of]) if is_total and is_mixed.any() else improved
    )


def _initial(model: Model, values: Array, rule: Rule | None) -> TraceStep:
    column, margin = column_of(values), None if values.dtype == object else 0.0
    bound = 0.0 if margin is None or not values.any() else float(column.error().max())

    def valuation() -> Valuation:
        ahead = _ahead(model, column, margin, rule)
        return ahead if rule else replace(ahead, find_optimal=lambda: np.zeros(model.process.n_choices, bool))

    return TraceStep(model.signed(column), margin is None, bound, None, valuation)


def _ahead(model: Model, values: Column, margin: float | None, rule: Rule | None) -> Valuation:
    return Backup.of_sweep(model, values, values, margin, rule).valuation


def _sweep(
    model: Model, new: Column, old: Column, margin: float | None, rule: Rule | None, turn: Ints | None = None
) -> Backup:
    """Without a rule, each state plays the first of its best actions."""
    backup = Backup.of_sweep(model, new, old, margin, rule, turn)
    if rule:
        return backup
    best = backup.valuation.find_optimal()
    chosen = Rule.pure(first_marked(model.process, best))
    return replace(backup, valuation=replace(backup.valuation, rule=chosen, find_optimal=lambda: best))


def _rounding(process: Process, before: float, backups: float, old: Array, new: Array) -> float:
    """A backup never magnifies an error, so each only adds its own."""
    if old.dtype == object:
        return 0.0
    return before + backups * backup_error(process, np.array([magnitude(old) + magnitude(new)]))
