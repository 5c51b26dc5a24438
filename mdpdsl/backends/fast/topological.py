"""Component by component, downstream first (Dai, Mausam, Weld and Goldsmith, 2011).

Once its successors are solved, a single state needs one backup, and most components a few rounds of policy iteration.
One that is too large for that, or converges slowly, is handed to a stronger method.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from mdpdsl.backends.fast.compact import Subproblem
from mdpdsl.backends.job import Job
from mdpdsl.core.arrays import Bools, Floats, Ints
from mdpdsl.numerics.inplace import Position, Rows
from mdpdsl.numerics.jit import inlined, kernel
from mdpdsl.numerics.parts import Workspace, cut_out, entries_within, iterate
from mdpdsl.numerics.problem import Problem, Step
from mdpdsl.numerics.residuals import residual_of
from mdpdsl.numerics.rounding import SMALLEST, magnitude, rounding_error
from mdpdsl.numerics.tuning import HANDOVER_ENTRIES, HANDOVER_STATES


def by_components(problem: Problem, job: Job, solve: Callable[[Problem, float], Iterable[Step]]) -> Iterator[Step]:
    """A step for each pass over the model, each to a smaller residual. `solve` takes a part and such a residual."""
    process, parts, rows = problem.process, problem.decomposition, Rows.of(problem)
    values, policy = problem.first_values.copy(), process.first_choices
    floor, target = rounding_error(process, np.ones(1)) / 4, job.tolerance / 2 / problem.effective_horizon
    space, graph = Workspace.of(problem), (parts.order, parts.start)
    place = space.part.place if space else np.full(process.n_states, -1, np.int32)
    while True:
        done, residual, share = 0, 0.0, max(target, floor)
        aims, unit = ((share * SMALLEST, share), share) if job.relative else ((target + SMALLEST, floor), target)
        while True:
            done, change = _sweep(4 * rows.size, rows, process.ends, *graph, done, values, policy, space, aims)
            residual = max(residual, change * unit)
            if done == len(parts.start) - 1:
                break
            # Slow components come in crowds, and handing them over one at a time would cost more than solving them.
            end = min(int(parts.start.searchsorted(parts.start[done] + HANDOVER_STATES)), len(parts.start) - 1)
            part = Subproblem(problem, parts.members(done, end), values, place)
            for step in solve(part.problem, target):
                job.keep_to_budget()
                change, rounding = residual_of(part.problem, step, job.relative)
                if not change > max(target, rounding / 2):
                    break
            part.copy_back(step, values, policy)
            done, residual = end, max(residual, change)
        yield Step(values.copy(), residual, policy.copy(), residual if job.relative else None)
        if target <= floor * (1 if job.relative else magnitude(values)):
            return
        problem, target = replace(problem, initial=values), target / 100


@kernel
def _sweep(
    rows: Rows,
    ends: Bools,
    order: Ints,
    start: Ints,
    first: int,
    values: Floats,
    policy: Ints,
    space: Workspace | None,
    aims: tuple[float, float],
) -> tuple[int, float]:
    """Solve the components from the `first`. Returns the first that it leaves unsolved, and the largest last change
    before it, as a multiple of what the `aims` allow: an amount plus a share of the value.
    """
    residual, (absolute, relative) = 0.0, aims
    for component in range(first, len(start) - 1):
        begin, end = start[component], start[component + 1]
        if end - begin == 1:
            values[order[begin]], policy[order[begin]] = _settled(rows, ends, order[begin], values)
            continue
        if space is None:
            return component, residual
        states = order[begin:end]
        entries = entries_within(rows, states, space.part)
        if not entries:
            return component, residual
        cut_out(rows, ends, states, values, True, space.part)
        for i, state in enumerate(states):
            space.values[i] = values[state]
        change = iterate(space, len(states), entries, absolute, relative, 8 + HANDOVER_ENTRIES / entries)
        if not change <= 1:
            return component, residual
        for i, state in enumerate(states):
            values[state] = space.values[i]
            policy[state] = rows.choice_start[state] + (space.policy[i] - space.part.rows.choice_start[i])
        residual = max(residual, change)
    return len(start) - 1, residual


@inlined
def _settled(rows: Rows, ends: Bools, state: Position, values: Floats) -> tuple[float, Position]:
    """The backup of a state, repeated for ever while the others keep their values; and its choice."""
    best, best_choice = -np.inf, rows.choice_start[state]
    for choice in range(rows.choice_start[state], rows.choice_start[state + np.uint32(1)]):
        future = stay = moving = 0.0
        for k in range(rows.outcome_start[choice], rows.outcome_start[choice + np.uint32(1)]):
            if rows.successor[k] == state:
                stay += rows.probability[k]
            else:
                future, moving = future + rows.probability[k] * values[rows.successor[k]], moving + rows.probability[k]
        q = rows.reward[choice] + rows.discount * future
        if stay:  # where it can, it adds up the other outcomes, since 1 - stay may round to nothing
            leaving = 1 - rows.discount * stay if ends[choice] else 1 - rows.discount + rows.discount * moving
            q = q / leaving if leaving > 0 else -np.inf if q < 0 else values[state]
        if q > best:
            best, best_choice = q, choice
    return best, best_choice
