"""Float-only copies of a large problem, laid out for sweeping. They serve to propose values, never to prove them.

numpy allocates the copies, since it asks for huge pages and numba does not.
"""

import numpy as np

from mdpdsl.core.arrays import Bools, Floats, Ints, frozen, offsets
from mdpdsl.core.columns import Floating
from mdpdsl.core.process import Process
from mdpdsl.numerics.inplace import Rows
from mdpdsl.numerics.jit import ALWAYS, kernel
from mdpdsl.numerics.parts import Part, cut_out
from mdpdsl.numerics.problem import Problem, Step
from mdpdsl.numerics.threads import in_halves


def compacted(problem: Problem, choices: Ints, choice_start: Ints | None = None) -> Problem:
    """As `Process.select`."""
    process = problem.process
    rows = Rows.of(Problem(process.stored, problem.discount))
    wanted = process.row_of(choices).astype(np.int64, copy=False)
    start = _gather_rows(ALWAYS, rows, wanted)
    successor, probability = np.empty(start[-1], np.int32), np.empty(start[-1])
    arguments = (rows, wanted, start, successor, probability)
    in_halves(lambda first, last: _gather_outcomes(ALWAYS, *arguments, first, last), len(choices), 3 * len(successor))
    choice_start = np.arange(len(choices) + 1, dtype=np.int32) if choice_start is None else choice_start
    numbers = Floating(probability), Floating(process.reward.floats.take(choices))
    return Problem(Process(choice_start, start, successor, *numbers, process.ends.take(choices)), problem.discount)


def near_best(problem: Problem, q: Floats, level: Floats, most: int) -> tuple[Ints, Ints] | None:
    """The choices whose Q reaches their state's level, with each state's offset; None if there are more than `most`."""
    choices, start = np.empty(most, np.int64), np.zeros(len(level) + 1, np.int32)
    fits = _filter(ALWAYS, problem.process.choice_start, q, level, choices, start)
    return (choices[: start[-1]], start) if fits else None


def places_among(choices: Ints, policy: Ints) -> Ints | None:
    """Where a policy's choices are in an ascending list; None unless all are there."""
    places = np.empty(len(policy), np.int64)
    return places if _merge(ALWAYS, choices, policy, places) == len(policy) else None


class Subproblem:
    """Some states in a given order, with the values of the others paid on leaving. Their V is the same."""

    def __init__(
        self, problem: Problem, states: Ints, values: Floats, place: Ints | None = None, unloop: bool = False
    ) -> None:
        """A `place` may be borrowed from another `Part`, so that a small part of a large model costs little.

        `unloop` divides the self-loops out, which speeds up sweeps.
        """
        p, self._states = problem.process, states
        first, after = p.choice_start[states], p.choice_start[states + 1]
        choice_start, most = offsets(after - first), (p.outcome_start[after] - p.outcome_start[first]).sum()
        self._choice_shift = first - choice_start[:-1]
        part = Part.of(problem, len(states), choice_start[-1], most, place)
        _cut_out(ALWAYS, Rows.of(problem), p.ends, frozen(states), values, unloop, part)
        _, start, successor, probability, reward, _ = part.rows
        kept, ends = slice(start[-1]), part.exits > 0
        numbers = Floating(probability[kept]), Floating(reward)
        process = Process(choice_start, start.view(np.int32), successor[kept].view(np.int32), *numbers, ends)
        self.problem = Problem(process, problem.discount, initial=None if problem.initial is None else values[states])

    def copy_back(self, step: Step, values: Floats, policy: Ints) -> None:
        assert step.policy is not None
        values[self._states], policy[self._states] = step.values, step.policy + self._choice_shift

    def restored(self, step: Step) -> Step:
        """In the original order, if this part has every state."""
        values, policy = np.empty_like(step.values), np.empty(len(step.values), np.int64)
        self.copy_back(step, values, policy)
        return step._replace(values=values, policy=policy)


@kernel
def _gather_rows(rows: Rows, choices: Ints) -> Ints:
    start = np.zeros(len(choices) + 1, np.int32)
    for i, choice in enumerate(choices):
        start[i + 1] = start[i] + (rows.outcome_start[choice + 1] - rows.outcome_start[choice])
    return start


@kernel
def _gather_outcomes(rows: Rows, choices: Ints, start: Ints, successor: Ints, p: Floats, first: int, last: int) -> None:
    at = np.uint32(start[first])
    for choice in choices[first:last]:
        for k in range(rows.outcome_start[choice], rows.outcome_start[choice + 1]):
            successor[at], p[at] = rows.successor[k], rows.probability[k]
            at += np.uint32(1)


@kernel
def _merge(choices: Ints, policy: Ints, places: Ints) -> int:
    found = 0
    for place, choice in enumerate(choices):
        if found < len(policy):
            places[found] = place
            found += choice == policy[found]
    return found


@kernel
def _filter(choice_start: Ints, q: Floats, level: Floats, choices: Ints, start: Ints) -> bool:
    count = 0
    for state in range(len(level)):
        if count + (choice_start[state + 1] - choice_start[state]) > len(choices):
            return False
        for choice in range(choice_start[state], choice_start[state + 1]):
            choices[count] = choice
            count += not q[choice] < level[state]
        start[state + 1] = count
    return True


@kernel
def _cut_out(rows: Rows, ends: Bools, states: Ints, values: Floats, unloop: bool, part: Part) -> None:
    cut_out(rows, ends, states, values, unloop, part)
