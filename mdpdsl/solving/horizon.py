"""A finite horizon. Stage H, where every state pays its final value and ends, is a stage like the others."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TypeAlias

import numpy as np

from mdpdsl.algorithms.backward_induction import backward_induction
from mdpdsl.backends.exact import goes_by_the_book
from mdpdsl.backends.job import Job
from mdpdsl.backends.precision.doubled import Doubled, DoubledBackup
from mdpdsl.core.arrays import Array, Floats, Ints
from mdpdsl.core.columns import Exact, Floating
from mdpdsl.core.diagnostics import SpecError, UnsuitableBackend
from mdpdsl.core.progress import announce
from mdpdsl.numerics.bellman import backup, first_marked
from mdpdsl.numerics.problem import GaveUp, Problem, zeros
from mdpdsl.numerics.q_values import best_choices
from mdpdsl.numerics.rounding import UNIT, magnitude, rounded_up
from mdpdsl.numerics.tuning import MOST_STAGE_VALUES, MOST_UNROLLED_ENTRIES
from mdpdsl.proof.certificate import stage_error, stage_policy
from mdpdsl.reductions.answer import BEYOND_FLOATS, Answer, Effort
from mdpdsl.reductions.unrolling import Unrolling
from mdpdsl.solving.runner import Runner

Staged: TypeAlias = Callable[[int], Answer]  # each stage's policy is found when it is asked for


@dataclass(frozen=True)
class Stages:
    at: Callable[[int], Problem]
    horizon: int

    def backward(self, values: Array, first: int = 0, last: int | None = None) -> Iterator[Array]:
        """The values at each stage from `last` down to `first`, given those that follow."""
        stages = reversed(range(first, (self.horizon if last is None else last) + 1))
        return backward_induction(map(self.at, stages), values, backup)


def solve_horizon(stages: Stages, runner: Runner) -> Staged:
    n_values = (stages.horizon + 1) * stages.at(0).process.n_states
    if n_values > MOST_STAGE_VALUES:
        raise SpecError(
            f"the horizon needs {n_values:,} values, one for each state and stage; the limit is {MOST_STAGE_VALUES:,}"
        )
    if not runner.backend.inducts:
        return _unrolled(stages, runner)
    try:
        answers = _in_rationals(stages, runner.job) if runner.backend.is_exact else _in_floats(stages, runner.job)
    except GaveUp as reason:
        if runner.backend.is_exact:
            return _in_floats(stages, Job(), str(reason))
        return partial(_nothing, stages, str(reason))
    if runner.aim < answers(0).bound < np.inf and runner.may_refine():
        return _in_doubled_floats(stages, runner.job)
    return answers


def _countdown(stages: Stages, job: Job) -> Iterator[Problem]:
    """Each stage, from the last, for as long as the budget will see it through."""
    stride = max(1, 1000 // stages.at(0).process.size)
    for done in range(stages.horizon + 1):
        if done % stride == 0:
            announce(f"stage {stages.horizon - done:,}", done / (stages.horizon + 1))
            job.keep_to_budget()
            if done > 1 and job.spent > job.budget / 16:
                job.expect(job.spent * (stages.horizon + 1 - done) / done)
        yield stages.at(stages.horizon - done)


def _in_floats(stages: Stages, job: Job, stopped: str = BEYOND_FLOATS) -> Staged:
    def bounded_backup(problem: Problem, following: tuple[Floats, float]) -> tuple[Floats, float]:
        values = backup(problem, following[0])
        return values, stage_error(problem, values, *following)

    after = zeros(stages.at(0))
    values, bounds = zip(*backward_induction(_countdown(stages, job), (after, 0.0), bounded_backup), strict=True)
    return partial(_float_stage, stages, [*reversed(values), after], max(bounds), Effort(stages.horizon, stopped))


def _float_stage(stages: Stages, values: Sequence[Floats], bound: float, effort: Effort, stage: int) -> Answer:
    own = values[stage] if bound < np.inf else np.nan_to_num(values[stage], posinf=0, neginf=0)
    return Answer(Floating(own), stage_policy(stages.at(stage), values[stage], values[stage + 1]), bound, False, effort)


def _in_doubled_floats(stages: Stages, job: Job) -> Staged:
    """For horizons so long that the stages' rounding errors add up to more than the tolerance."""
    backup_of = lru_cache(maxsize=1)(DoubledBackup)

    def doubled_backup(problem: Problem, following: tuple[Doubled, Ints, float]) -> tuple[Doubled, Ints, float]:
        values, policy, error = backup_of(problem)(following[0])
        return values, policy.astype(np.int32), following[2] + error

    after = Doubled(zeros(stages.at(0)), zeros(stages.at(0))), stages.at(0).process.first_choices, 0.0
    induction = backward_induction(_countdown(stages, job), after, doubled_backup)
    found = [(values.high + values.low, policy, error) for values, policy, error in induction][::-1]
    bound = rounded_up(found[0][2] * (1 + 1e-6) + 4 * UNIT * np.max([magnitude(floats) for floats, _, _ in found]))
    effort = Effort(stages.horizon, BEYOND_FLOATS)
    return [Answer(Floating(floats), policy, bound, False, effort) for floats, policy, _ in found].__getitem__


def _in_rationals(stages: Stages, job: Job) -> Staged:
    after = zeros(stages.at(0), exact=True)
    exact_backup: Callable[[Problem, Array], Array] = backup
    if goes_by_the_book(stages.at(0), job):
        from mdpdsl.numerics.linear.matrices import backup_in_sympy

        exact_backup = backup_in_sympy()
    values = list(backward_induction(_countdown(stages, job), after, exact_backup))
    return partial(_exact_stage, stages, [*reversed(values), after])


def _exact_stage(stages: Stages, values: Sequence[Array], stage: int) -> Answer:
    problem = stages.at(stage)
    policy = first_marked(problem.process, best_choices(problem, Exact(values[stage + 1]), None))
    return Answer(Exact(values[stage]), policy, 0.0, True, Effort(stages.horizon))


def _unrolled(stages: Stages, runner: Runner) -> Staged:
    size = stages.at(0).process.size * stages.horizon
    if size > MOST_UNROLLED_ENTRIES / (10 if runner.job.frugal else 1):
        raise UnsuitableBackend(f"too costly: {runner.backend.name} would need all stages at once, {size:,} entries")
    unrolling = Unrolling([stages.at(stage) for stage in range(stages.horizon, -1, -1)])
    return partial(unrolling.lift, runner.solve(unrolling.problem))


def _nothing(stages: Stages, why: str, stage: int) -> Answer:
    return Answer.nothing(stages.at(stage).process, why)
