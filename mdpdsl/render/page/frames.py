"""The steps that a page's slider goes through, for each method. Whatever is left out is said in `gap`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mdpdsl.core.diagnostics import SpecError
from mdpdsl.questions.working.backups import Backup
from mdpdsl.questions.working.tracing import Trace, trace
from mdpdsl.render.document import counted
from mdpdsl.solving.solution import Solution
from mdpdsl.solving.valuation import Valuation

_MOST_STEPS = 30
_MOST_STAGES = 400
_MOST_CELLS = 40_000  # over all the stages
_MOST_SWEPT = 3 * 10**7  # entries, over all the steps of value iteration
_LARGEST_FOR_POLICIES = 3 * 10**6  # entries


@dataclass(frozen=True, eq=False)
class Frame:
    title: str
    note: str
    valuation: Valuation
    bound: float
    backup: Backup | None
    shows_ties: bool = False  # or else only what is played


class Reel(NamedTuple):
    """The frames of one method, which are made as they are asked for."""

    name: str
    frames: Iterator[Frame]
    gap: str = ""
    leads_to_solution: bool = True


def final_frame(solution: Solution) -> Frame:
    frame = _stage(solution, solution.stage)
    name = f"Policy {solution.evaluated}" if solution.evaluated else "The solution"
    if solution.model.constraints:
        note = "It is optimal from the start, and these are its own values. Q looks one step ahead of them."
        return replace(frame, title="The best policy within the constraints", note=note)
    if solution.model.horizon is None:
        return replace(frame, title=name, note="Q looks one step ahead of these values.")
    return replace(frame, title=f"{name}, at stage {solution.stage}")


def reels(solution: Solution, n_shown: int) -> Iterator[Reel]:
    """A method that cannot be traced on this model is left out."""
    model, policy = solution.model, solution.policy if solution.evaluated else None
    if model.horizon is not None:
        yield _backward(solution, model.horizon, n_shown)
        return
    process = model.process
    with suppress(SpecError):
        yield _sweeps(trace(model, "vi", policy, min(_MOST_STEPS, _MOST_SWEPT // process.size)))
    if process.size <= _LARGEST_FOR_POLICIES and process.n_choices > process.n_states:
        with suppress(SpecError):
            yield _policies(trace(model, "pi", policy, min(_MOST_STEPS, _LARGEST_FOR_POLICIES * 2 // process.size)))


def _stage(solution: Solution, stage: int) -> Frame:
    note = "No decision is left." if stage == solution.model.horizon else "Q reads the next stage's values."
    backup = Backup.of_solution(solution, stage)
    return Frame(f"Stage {stage}", note, solution.at(stage), solution.error_bound, backup, not solution.evaluated)


def _backward(solution: Solution, horizon: int, n_shown: int) -> Reel:
    stride = max(1, -(-horizon // min(_MOST_STAGES, _MOST_CELLS // n_shown)))
    stages = range(horizon, 0 if solution.stage == 0 else -1, -stride)
    gap = f"The slider shows one stage in {stride}." if stride > 1 else ""
    return Reel("Backward induction", (_stage(solution, stage) for stage in stages), gap)


def _sweeps(traced: Trace) -> Reel:
    def frame(k: int) -> Frame:
        step = traced.steps[k]
        if k == 0:
            return Frame("Before the first sweep", "Every value begins at 0.", step.valuation, step.bound, None)
        title, note = f"After {counted(k, 'sweep')}", "Q reads the values before this sweep."
        return Frame(title, note, step.valuation, step.bound, step.backup, not traced.evaluates)

    last = len(traced.steps) - 1
    settled = next((k for k in range(1, last + 1) if not traced.grows and traced.change(k).size == 0), None)
    gap = "" if settled else f"The slider skips from sweep {last} to the solution."
    return Reel("Evaluation" if traced.evaluates else "Value iteration", map(frame, range((settled or last) + 1)), gap)


def _policies(traced: Trace) -> Reel:
    def frame(k: int) -> Frame:
        step, note = traced.steps[k], "No action beats the current one, so this policy is stable."
        if step.next_policy is not None:
            changed = np.count_nonzero((step.next_policy != step.valuation.choice) & ~traced.model.terminal)
            note = f"The next policy changes {counted(int(changed), 'state')}."
        return Frame(f"Policy {k}", " ".join([*step.notes, note]), step.valuation, step.bound, step.backup)

    count = len(traced.steps)
    gap = "" if traced.steps[-1].next_policy is None else f"The slider skips the policies after policy {count - 1}."
    return Reel("Policy iteration", map(frame, range(count)), gap, leads_to_solution=traced.policy is None)
