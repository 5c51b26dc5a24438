"""A finite horizon. Stage H, where every state pays its final value and ends, is a stage like the others."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TypeAlias

import numpy as np

from mdpdsl.algorithms.backward_induction import backward_induction
from mdpdsl.backends.exact import goes_by_the_book
from mdpdsl.backends.fast.stages import repeated_backups
from mdpdsl.backends.job import Job
from mdpdsl.backends.precision.doubled import Doubled, DoubledBackup
from mdpdsl.core.arrays import Array, Floats, Ints
from mdpdsl.core.columns import TINY, Exact, Floating
from mdpdsl.core.diagnostics import SpecError, UnsuitableBackend
from mdpdsl.core.progress import announce
from mdpdsl.numerics.bellman import backup, first_marked
from mdpdsl.numerics.problem import GaveUp, Problem, zeros
from mdpdsl.numerics.q_values import best_choices
from mdpdsl.numerics.rounding import UNIT, magnitude, rounded_up
from mdpdsl.numerics.tuning import CALL_ENTRIES, MOST_STAGE_VALUES, MOST_UNROLLED_ENTRIES
from mdpdsl.proof.certificate import discount_slack
from mdpdsl.proof.stages import has_radius, stage_error, stage_policy, stage_share
from mdpdsl.reductions.answer import BEYOND_FLOATS, Answer, Effort
from mdpdsl.reductions.unrolling import Unrolling
from mdpdsl.solving.runner import Runner

Staged: TypeAlias = Callable[[int], Answer]  # each stage's policy is found when it is asked for


@dataclass(frozen=True)
class Stages:
    at: Callable[[int], Problem]
    horizon: int
    are_alike: bool  # but for the horizon itself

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
    if runner.aim < answers(0).bound < np.inf and not runner.relative and runner.may_refine():
        return _in_doubled_floats(stages, runner.job)
    return answers


def _runs(stages: Stages, job: Job, longest: int) -> Iterator[range]:
    """Runs of stages, last first. Stage H is a run of its own. Raises `GaveUp` if the budget will run out."""
    for last in stages.horizon + 1, *range(stages.horizon, 0, -longest):
        done = stages.horizon + 1 - last
        announce(f"stage {last - 1:,}", done / (stages.horizon + 1))
        job.keep_to_budget()
        if done > 1 and job.spent > job.budget / 16:
            job.expect(job.spent * last / done)
        yield range(max(0, last - (longest if done else 1)), last)


def _countdown(stages: Stages, job: Job) -> Iterator[Problem]:
    runs = _runs(stages, job, max(1, 1000 // stages.at(0).process.size))
    return (stages.at(stage) for run in runs for stage in reversed(run))


def _in_floats(stages: Stages, job: Job, stopped: str = BEYOND_FLOATS) -> Staged:
    process = stages.at(0).process
    values, bound, worst = np.zeros((stages.horizon + 2, process.n_states)), 0.0, 0.0
    share, signs = 0.0, set[int]()
    # A run of stages is backed up in one call and shares one bound, so it is kept short beside the horizon.
    longest = max(1, min(stages.horizon // 64, CALL_ENTRIES // process.size))
    for run in _runs(stages, job, longest if stages.are_alike and not has_radius(process) else 1):
        problem, own = stages.at(run.start), values[run.start : run.stop]
        repeated_backups(problem, values[run.start : run.stop + 1], stages.horizon)
        error = stage_error(problem, own.ravel(), values[run.stop], 0.0)
        worst = max(worst, rounded_up(error * _worth(problem, len(run)) + problem.gamma * bound))
        bound = rounded_up(error * _worth(problem, len(run)) + problem.gamma ** len(run) * bound)
        if job.relative:
            share, reward = share + len(run) * stage_share(problem.process), problem.process.reward
            signs |= {int(reward.signs.min()), int(reward.signs.max())}
    share = 1.1 * share if share < 0.01 and not signs >= {-1, 1} else 0.0  # the shares compound
    worst = max(worst, rounded_up(share * magnitude(values))) if share else worst
    return partial(_float_stage, stages, values, worst, share, Effort(stages.horizon, stopped))


def _worth(problem: Problem, steps: int) -> float:
    """The factor by which an error adds up, if it is made at each of these steps."""
    return min(steps, 1 / discount_slack(problem)) if discount_slack(problem) > 0 else steps


def _float_stage(stages: Stages, values: Floats, bound: float, share: float, effort: Effort, stage: int) -> Answer:
    """With a `share`, no error is more than that of its value, but for underflow."""
    own = values[stage] if bound < np.inf else np.nan_to_num(values[stage], posinf=0, neginf=0)
    policy = stage_policy(stages.at(stage), values[stage], values[stage + 1], relative=share > 0)
    errors = share * np.abs(own) + 2 * TINY * (stages.horizon + 1 + bound / UNIT) if share else None
    return Answer(Floating(own), policy, bound, False, effort, errors=errors)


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
