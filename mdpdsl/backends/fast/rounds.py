"""Policy iteration that evaluates each policy only as closely as the Bellman residual warrants."""

from collections.abc import Iterator

import numpy as np

from mdpdsl.algorithms.policy_iteration import ending
from mdpdsl.backends.fast.compact import compacted, near_best, places_among
from mdpdsl.core.arrays import Floats, Ints
from mdpdsl.numerics.bellman import action_values, best_values, first_reaching
from mdpdsl.numerics.inplace import Rows, back_up_state, q_of
from mdpdsl.numerics.jit import ALWAYS, kernel
from mdpdsl.numerics.linear.krylov import Krylov, is_scattered
from mdpdsl.numerics.problem import Problem, Step
from mdpdsl.numerics.rounding import magnitude, rounding_error
from mdpdsl.numerics.threads import in_halves
from mdpdsl.numerics.tuning import KRYLOV_ITERATIONS, STALLED_ROUNDS, SWEPT_ENTRIES


def inexact_rounds(problem: Problem, values: Floats | None, target: float) -> Iterator[Step]:
    """`target` is the residual that will probably do. It ends if it stalls."""
    improver, evaluator = _Improver(problem), _Evaluator(problem)
    values = np.zeros(problem.process.n_states) if values is None else values
    policy, record, patience = problem.first_policy, np.inf, STALLED_ROUNDS
    while patience:
        rounding = rounding_error(problem.process, values)
        improved, greedy, residual = improver.improve(values, policy, max(target, rounding))
        changed, policy = _share_changed(policy, greedy), ending(problem, greedy, policy)
        # Only a sweep of every choice can show that floats have done all they can.
        yield Step(values, residual if improver.saw_all else max(residual, 2 * rounding), policy)
        chain = improver.chain(policy)
        # Evaluate more closely as the policy settles, and where evaluating is cheap beside improving.
        forcing = min(changed, 0.1) * min(1, 8 * chain.process.size / problem.process.size) ** 2
        values = evaluator.evaluate(chain, improved, residual * forcing, max(target / 2, rounding / 4))
        record, patience = (residual, STALLED_ROUNDS) if residual < record / 2 else (record, patience - 1)


def _share_changed(old: Ints, new: Ints) -> float:
    return np.count_nonzero(old != new) / len(old)


class _Improver:
    """Greedy sweeps. Once most choices are far from the best, it sweeps a copy of the others, and all now and then."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self.saw_all = problem, True
        self._short: Problem | None = None
        self._choices: Ints = np.zeros(0, np.int64)
        self._check_at = 0.0  # the residual at which the shortlist is checked against all choices

    def improve(self, values: Floats, policy: Ints, target: float) -> tuple[Floats, Ints, float]:
        if self._short is not None:
            improved, greedy = sweep_at_once(Rows.of(self._short), values)
            residual = magnitude(improved - values)
            if residual > self._check_at:
                self.saw_all = False
                if residual <= target:  # the certifier sweeps all choices; if we hear back, it was not content
                    self._check_at = np.inf
                return improved, self._choices[greedy], residual
        return self._improve_all(values, policy)

    def chain(self, policy: Ints) -> Problem:
        """From the shortlist if possible, where the rows lie close together."""
        if self._short is not None:
            places = places_among(self._choices, policy)
            if places is not None:
                return compacted(self._short, places)
        return compacted(self._problem, policy)

    def _improve_all(self, values: Floats, policy: Ints) -> tuple[Floats, Ints, float]:
        problem, process = self._problem, self._problem.process
        is_first = not values.any()
        q = process.reward.floats if is_first else action_values(problem, values)
        improved = best_values(process, q)
        greedy, change = first_reaching(process, q, improved), improved - values
        residual = magnitude(change)
        near = None if is_first else near_best(problem, q, improved - np.ptp(change) / 2, process.n_choices // 3)
        self.saw_all, self._short = True, None
        if near:
            self._choices, self._short = near[0], compacted(problem, *near)
            has_settled = problem.gamma < 1 and _share_changed(policy, greedy) < 0.05
            self._check_at = -1.0 if has_settled else residual / 100
        return improved, greedy, residual


class _Evaluator:
    """Plain sweeps for as long as the chains mix quickly, and a Krylov method from the first that does not."""

    def __init__(self, problem: Problem) -> None:
        self._mixes = problem.gamma < 1 and not problem.process.ends.any()
        self._order: Ints | None = None

    def evaluate(self, chain: Problem, values: Floats, aim: float, floor: float) -> Floats:
        """Bring the residual down to `aim`, but not below `floor`."""
        # A factorisation does little for a large chain that jumps about, so slower sweeps still win there.
        is_hard = self._mixes and chain.process.size > SWEPT_ENTRIES and is_scattered(chain.process)
        spans, slowest, rows = [], 0.96 * chain.gamma if is_hard else 0.75, Rows.of(chain)
        while self._mixes:
            values, low, high = _backup(rows, values)
            spans.append(high - low)
            if not spans[-1] > 2 * max(aim, floor):
                # What is left is nearly constant, and sums to a geometric series (MacQueen, 1966).
                return np.asarray(values + (low + high) / 2 * chain.gamma / (1 - chain.gamma))
            lag = max(4, len(spans) // 2)
            self._mixes = len(spans) <= lag or spans[-1] < spans[-1 - lag] * slowest**lag
        krylov = Krylov(chain, self._order)
        self._order = krylov.order
        # In a chain that mixes slowly, a residual hides a larger error.
        return krylov.improve(chain.process.reward.floats, values, max(aim / 10, floor), KRYLOV_ITERATIONS)[0]


def sweep_at_once(rows: Rows, values: Floats) -> tuple[Floats, Ints]:
    """`bellman.greedy` for large models: in one pass, on two threads, and without keeping Q."""
    new, policy = np.empty_like(values), np.empty(len(values), np.int64)
    in_halves(lambda first, last: _sweep(ALWAYS, rows, values, new, policy, first, last), len(new), rows.size)
    return new, policy


@kernel
def _sweep(rows: Rows, old: Floats, new: Floats, policy: Ints, first: int, last: int) -> None:
    for state in range(np.uint32(first), np.uint32(last)):
        new[state], policy[state] = back_up_state(rows, state, old)


def _backup(chain: Rows, values: Floats) -> tuple[Floats, float, float]:
    """The new values, and their least and largest change."""
    new, extremes = np.empty_like(values), list[float]()

    def sweep(first: int, last: int) -> None:
        extremes.extend(_sweep_chain(ALWAYS, chain, values, new, first, last))

    in_halves(sweep, len(new), chain.size)
    return new, min(extremes), max(extremes)


@kernel
def _sweep_chain(chain: Rows, old: Floats, new: Floats, first: int, last: int) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for state in range(np.uint32(first), np.uint32(last)):
        new[state] = q_of(chain, state, old)
        low, high = min(low, new[state] - old[state]), max(high, new[state] - old[state])
    return low, high
