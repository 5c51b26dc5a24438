"""How each backend closes in on V*, step by step."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from mdpdsl.backends.job import Job
from mdpdsl.backends.registry import FAST, find_backend
from mdpdsl.core.arrays import Floats
from mdpdsl.core.diagnostics import SpecError, UnsuitableBackend
from mdpdsl.core.model import Model
from mdpdsl.core.progress import announce
from mdpdsl.numerics.problem import GaveUp, Problem
from mdpdsl.reductions.answer import Answer
from mdpdsl.solving.runner import Runner
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.task import Task

_MOST_STEPS = 10**5


@dataclass(frozen=True)
class Convergence:
    errors: dict[str, list[float]]  # for each backend, the largest distance from V* after each of its steps
    floor: float  # distances below this cannot be told from 0


@dataclass(frozen=True)
class _Recorder(Runner):
    """Keeps what a criterion reduces the model to, which is what the backends are given."""

    solved: list[tuple[Problem, Answer]] = field(default_factory=list)

    def solve(self, problem: Problem) -> Answer:
        answer = super().solve(problem)
        self.solved.append((problem, answer))
        return answer


def convergence(model: Model, backends: Sequence[str], tolerance: float = 1e-6) -> Convergence:
    """Each backend runs until it is within the tolerance, or its time is up. One that declines is left out."""
    if model.criterion.average:
        raise SpecError("under average a backend solves a series of problems, so there is no one curve to draw")
    task = Task(model)
    recorder = _Recorder(FAST, Settings(tolerance=0).job(task.size))
    with np.errstate(all="ignore"):
        task.solve(recorder)
        if not recorder.solved:
            raise SpecError(f"{model.name} leaves a backend nothing to do")
        problem, answer = recorder.solved[-1]
        errors = {}
        for name in backends:
            job = Settings(name, tolerance, frugal=True).job(task.size)
            errors[name] = _errors(name, problem, replace(job, budget=job.budget / 4), answer)
    return Convergence({name: each for name, each in errors.items() if each}, answer.bound)


def _errors(backend: str, problem: Problem, job: Job, truth: Answer) -> list[float]:
    errors: list[float] = []
    with suppress(GaveUp, UnsuitableBackend):
        for step in islice(find_backend(backend).steps(problem, job), _MOST_STEPS):
            distances: Floats = np.abs(np.asarray(step.values, float) - truth.value.floats)
            errors.append(float(distances[slice(None) if step.lower is None else problem.start].max(initial=0)))
            if not errors[-1] > max(job.tolerance, truth.bound):
                break
            announce(f"{backend}: step {len(errors):,}")
            job.keep_to_budget()
    return errors
