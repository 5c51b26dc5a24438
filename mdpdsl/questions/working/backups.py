"""What the questions that show their work share: a backup in full, and the best arithmetic that is affordable."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mdpdsl.core.arrays import Bools, Floats, Ints, owners
from mdpdsl.core.columns import Column, Extended, Joined
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.model import Model
from mdpdsl.core.numbers import ONE
from mdpdsl.core.policy import Policy, Rule
from mdpdsl.core.process import Outcomes, Process
from mdpdsl.core.progress import announce
from mdpdsl.numerics.chains.flows import Flow
from mdpdsl.numerics.graphs.search import search_backward
from mdpdsl.numerics.rounding import RELATIVE, input_error, magnitude, rounded_up, rounding_error
from mdpdsl.numerics.tuning import AFFORDABLE_COST
from mdpdsl.questions.solutions import solved
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.solution import Solution
from mdpdsl.solving.task import Task
from mdpdsl.solving.valuation import Valuation, look_ahead

_MOST_STAGES, _MOST_VALUES = 10**4, 10**7


@dataclass(frozen=True, eq=False)
class Backup:
    """The sums behind a valuation's Q. `reads` has the values of the next states, in the user's sign."""

    valuation: Valuation
    reads: Column  # the bias, under `average`; in place, the new values and then the old ones
    bound: float = 0.0  # on the error of `reads`
    turn: Ints | None = None  # in place, when each state is backed up

    @classmethod
    def of_solution(cls, solution: Solution, stage: int = 0) -> "Backup":
        valuation, horizon = solution.at(stage), solution.model.horizon
        if valuation.bias is not None:
            return cls(valuation, valuation.bias, max(solution.error_bound, valuation.bias_bound))
        following = valuation if horizon in (None, stage) else solution.at(stage + 1)
        return cls(valuation, following.value, solution.error_bound)

    @classmethod
    def of_sweep(
        cls, model: Model, new: Column, old: Column, bound: float | None, rule: Rule | None, turn: Ints | None = None
    ) -> "Backup":
        """From maximising values. No bound means that they are exact."""
        process, reads = model.process, old if turn is None else Joined([new, old])
        if turn is not None:
            state = process.state_of[owners(process.outcome_start)]
            process = replace(process, successor=_in_place(process.successor, state, turn))
        valuation = look_ahead(replace(model, process=process), new, reads, bound, rule)
        return cls(replace(valuation, model=model), model.signed(reads), bound or 0.0, turn)

    def read(self, state: int, successors: Ints) -> Column:
        """What the sums of one state take its successors to be worth."""
        return self.reads.take(successors if self.turn is None else _in_place(successors, state, self.turn))

    def q_bound(self, choices: Ints) -> float:
        if self.valuation.is_exact:
            return 0.0
        values = np.concatenate([self.reads.floats, self.valuation.value.floats])
        rounding = backup_error(self.valuation.model.process.select(choices), values[np.isfinite(values)])
        return self.bound * (1 if self.valuation.bias is None else 2) + rounding


def backup_error(process: Process, values: Floats) -> float:
    """What one backup in floats adds to the error of values of this size."""
    irrational = input_error(process, values)
    rounding = rounding_error(process, values) + RELATIVE * (magnitude(values) + magnitude(process.reward.floats))
    return rounded_up(rounding + (0 if irrational is None else irrational.max(initial=0)))


def is_exact_affordable(task: Task) -> bool:
    return task.affords_fractions(AFFORDABLE_COST / 5)


def solve_closely(model: Model, policy: Policy | None = None) -> Solution:
    """Exactly where that is affordable, and otherwise as closely as floats allow."""
    settings = Settings("exact") if is_exact_affordable(Task(model, policy)) else Settings("fast", tolerance=0)
    return solved(model, policy, settings)


def ending_policy(process: Process, policy: Ints, others: Bools) -> Ints:
    """The policy, with one of these other choices wherever it cannot end without."""
    allowed = others.copy()
    allowed[policy] = True
    walk = search_backward(process, allowed=allowed, to_end=True)
    ends = search_backward(process.select(policy), to_end=True).reached
    return np.where(walk.reached & ~ends, walk.choices, policy)


def outcomes_by_choice(model: Model, choices: Ints) -> dict[int, Outcomes]:
    """All in one request, since each runs the spec's rules again."""
    if not len(choices):
        return {}
    found = model.outcomes(choices)
    return {choice: found.select(np.array([k])) for k, choice in enumerate(choices.tolist())}


def staged_visits(task: Task, weights: Column, count: int, is_exact: bool, discounted: bool) -> Iterator[Column]:
    """The chance of each state after 0, 1, ... `count` steps."""
    if count > _MOST_STAGES or count * len(weights) > _MOST_VALUES:
        raise SpecError(f"the limit here is {_MOST_STAGES:,} stages, and {_MOST_VALUES:,} pairs of a state and a stage")
    flow = None
    for stage in range(count):
        announce(f"stage {stage:,}", stage / count)
        yield weights
        problem = task.problem(stage)
        if flow is None or flow.chain is not problem.process:  # it keeps its transpose
            flow = Flow(problem.process, is_exact, problem.discount if discounted else ONE)
        weights = flow.transposed.times(weights)
    yield weights


def finite_part(column: Column) -> Column:
    """It has the radius, which a column with infinities does not show."""
    return column.finite if isinstance(column, Extended) else column


def _in_place(successors: Ints, state: Ints | int, turn: Ints) -> Ints:
    """Only the states before this one have their new values yet."""
    return successors + len(turn) * (turn[successors] >= turn[state])
