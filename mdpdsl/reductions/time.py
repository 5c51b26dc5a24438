"""A semi-Markov process as one whose steps all take a unit of time (Puterman, sections 11.3 and 11.4)."""

from dataclasses import replace

import numpy as np

from mdpdsl.core.arrays import Floats, offsets, owners
from mdpdsl.core.columns import Column, Derived, Floating, Joined, Ratios, repeated
from mdpdsl.core.numbers import ONE, Rational, binary_value, simplest_between
from mdpdsl.core.process import Process
from mdpdsl.numerics.problem import GaveUp, Problem
from mdpdsl.reductions.answer import Answer, Solver


def discounted(process: Process, discount: Rational) -> Problem:
    """Where each step has a discount of its own, that becomes part of its row, which then sums to less than 1.

    To the solver, what a row lacks is a chance of ending. Nothing that follows episodes may be given these rows.
    """
    timing = process.timing
    if timing is None or timing.discounted is None:
        return Problem(process, discount)
    kept = np.flatnonzero(positive := timing.discounted.signs > 0)  # all, unless the discount is 0
    start, ends = offsets(positive)[process.outcome_start], process.ends | (timing.duration.signs > 0)
    weights = timing.discounted if positive.all() else timing.discounted.take(kept)
    return Problem(Process(process.choice_start, start, process.successor[kept], weights, process.reward, ends), ONE)


class Uniformisation:
    """Schweitzer's transformation (1971), which makes a gain per unit of time a gain per step.

    A choice that takes T and pays r becomes one that pays r / T, moves as before with probability `step` / T, and
    otherwise stays. Every policy keeps its gain, and its bias is `step` times the new one.
    """

    def __init__(self, process: Process, solver: Solver) -> None:
        assert process.timing
        self.has_instants = bool((process.timing.duration.signs == 0).any())
        duration = (
            _all_positive(process, process.timing.duration, solver) if self.has_instants else process.timing.duration
        )
        self.rate, self.step = reciprocal(duration), _just_below(duration)
        moves = self.rate * repeated(self.step, process.n_choices)
        choice = owners(process.outcome_start)
        order = np.argsort(np.concatenate([choice, np.arange(process.n_choices)]), kind="stable")
        self.process = Process(
            process.choice_start,
            process.outcome_start + np.arange(process.n_choices + 1),
            np.concatenate([process.successor, process.state_of])[order],
            Joined([process.probability * moves.take(choice), repeated(ONE, len(moves)) + -moves]).take(order),
            process.reward * self.rate,
            process.ends,
        )


def charged(process: Process, answer: Answer) -> Process:
    """Each choice pays for the time that it takes beyond one unit, so that r - g here is the true r - g T."""
    if process.timing is None:
        return process
    gain = answer.value if answer.is_exact else Floating(answer.value.floats, np.full(process.n_states, answer.bound))
    extra_time = process.timing.duration + repeated(-ONE, process.n_choices)
    return replace(process, reward=process.reward + -(gain.take(process.state_of) * extra_time), timing=None)


def _all_positive(process: Process, duration: Column, solver: Solver) -> Column:
    """Durations with the same long-run mean under every policy, none of which is 0.

    Adding f(s) - E f(s') to each changes no mean. Let f be a small multiple of the most steps of no time that can be
    expected in a row: such a step then gets a positive share, and a real one gives up less than it has.
    """
    instant = duration.signs == 0
    outcomes = np.flatnonzero(instant[owners(process.outcome_start)])
    runs = Process(
        process.choice_start,
        offsets(np.diff(process.outcome_start) * instant),
        process.successor[outcomes],
        process.probability.take(outcomes),
        Ratios(instant.astype(np.int64), 1),
        process.ends | ~instant,
    )
    longest = solver.helper().solve(Problem(runs, ONE))
    if not longest.bound < 1 / 8:
        raise GaveUp("there can be too many steps in a row that take no time")
    counts = np.rint(4 * longest.value.floats).astype(np.int64)
    unit = _just_below(duration.take(np.flatnonzero(~instant))) / (2 * int(counts.max()))
    f = Ratios(counts, 1) * repeated(unit, len(counts))
    ahead = (process.probability * f.take(process.successor)).sums(process.outcome_start)
    return duration + f.take(process.state_of) + -ahead


def reciprocal(positive: Column) -> Column:
    def radius() -> Floats:
        x, error = positive.floats, positive.error()
        return np.where(2 * error < x, 2 * error / x / x, np.inf)

    return Derived(len(positive), lambda: 1 / positive.floats, lambda index: 1 / positive.exact_at(index), radius)


def _just_below(positive: Column) -> Rational:
    """A simple fraction that is a little less than each of these numbers."""
    least = float((positive.floats - positive.error()).min(initial=1e300))
    if not least > 0:
        raise GaveUp("a duration is too close to 0 for floats")
    return simplest_between(binary_value(0.75 * least), binary_value(0.95 * least))
