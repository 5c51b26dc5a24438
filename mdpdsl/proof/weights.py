"""The search for a proof: weights or a bracket that the certificate will accept. A mistake here only widens a bound."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from mdpdsl.algorithms.policy_iteration import policy_iteration_in_floats
from mdpdsl.core.arrays import Bools, Floats, Ints
from mdpdsl.core.columns import TINY, Floating
from mdpdsl.numerics.bellman import best_values
from mdpdsl.numerics.graphs.search import search_backward
from mdpdsl.numerics.problem import Problem, Step
from mdpdsl.numerics.residuals import residual_of
from mdpdsl.numerics.tuning import DIRECT_ENTRIES, FIRST_SWEEPS, TIED_SHARE, WEIGHT_ROUNDS, WIDENING_SWEEPS
from mdpdsl.proof.bracket import ABOVE, BELOW, Side, certify_bracket
from mdpdsl.proof.certificate import Certificate, Residuals, certify_by_discount, discount_slack
from mdpdsl.proof.widening import Margins, Pad, widened


class Methods(NamedTuple):
    """What the search may borrow from a backend."""

    solve: Callable[[Problem], Iterable[Step]] = policy_iteration_in_floats  # for weights, to a residual of 1/4
    padded: Callable[[Problem, Floats, Pad], Floats | None] = lambda *_: None  # for an end of a bracket


_PLAIN = Methods()


def certify(
    problem: Problem,
    step: Step,
    is_enough: Callable[[Certificate], bool],
    aim: float | None = None,
    relative: bool = False,
    methods: Methods = _PLAIN,
) -> Certificate:
    """The first proof of the step's values that is good enough, or else the best.

    The rest only guides the search. With an `aim`, the error that will do, it also looks for a bracket. If `relative`,
    that error is a share of each value.
    """
    best = None
    for proof in _proofs(problem, step, aim, relative, methods) if np.isfinite(step.values).all() else ():
        if best is not None and not is_enough(proof):
            proof = replace(proof if proof.below < best.below else best, above=min(proof.above, best.above))
        if is_enough(best := proof):
            break
    return best or Certificate(np.inf, np.inf, problem.first_policy if step.policy is None else step.policy)


def _proofs(problem: Problem, step: Step, aim: float | None, relative: bool, methods: Methods) -> Iterator[Certificate]:
    """Cheapest first."""
    process, values, slack = problem.process, step.values, discount_slack(problem)
    if slack > 0:
        yield certify_by_discount(problem, values)
    if slack > 1e-5 and not relative:
        return
    if ((process.reward.floats < 0) | process.ends).all() and not process.ends.all():
        # Where every step costs, the values themselves count the steps that are left.
        least_cost = -process.reward.floats.max(where=~process.ends, initial=-np.inf)
        yield Residuals(problem, values).weigh(max(values.max(), 0) + least_cost - values)[0]
    if aim is None:
        yield from _by_steps(Residuals(problem, values), step.policy, methods)
    else:
        yield from _by_search(problem, step, aim, relative, methods)


def _by_search(problem: Problem, step: Step, aim: float, relative: bool, methods: Methods) -> Iterator[Certificate]:
    """Brackets and weights, in the order in which they are likely to be quickest."""
    values, (residual, rounding) = step.values, residual_of(problem, step, relative)
    margins = Margins(16 * np.nan_to_num(residual + rounding, posinf=0), aim / 2.5, relative)

    def by_bracket(margins: Margins, sweeps: int, spread: Floats | float = 0.0) -> Iterator[Certificate]:
        return _by_bracket(problem, values, margins, [values - spread, values + spread], sweeps)

    if is_large := problem.process.size > DIRECT_ENTRIES:
        yield from by_bracket(margins, FIRST_SWEEPS)
    pad = Pad(TINY, residual + 4 * rounding) if relative else Pad(residual + 4 * rounding)
    rows, is_near, spread = Residuals(problem, values), is_large and residual < aim / 100, np.zeros(len(values))
    by_padding = _by_padding(rows, values, margins._replace(pad=pad), methods) if is_near else ()
    if np.count_nonzero(_tight(rows)) > (1 + TIED_SHARE) * len(values):  # weights would be slow to fail on a plateau
        yield from by_padding
    for proof in _by_steps(rows, step.policy, methods):
        yield proof
        if relative and proof.errors is not None:  # which leaves only the tiny values to a bracket
            spread = np.where(proof.errors < np.abs(values), proof.errors, 0)
    yield from by_bracket(margins, 4, spread)  # few enough to need no compiler
    yield from by_padding  # unless that is spent
    yield from by_bracket(margins, WIDENING_SWEEPS)
    if spread.any():
        yield from by_bracket(margins, WIDENING_SWEEPS, spread)
    if relative and values.min() < 0 < values.max():
        # Where values cancel, a share of a large one is too much for the small ones that it leads to.
        yield from by_bracket(Margins(0.0, margins.shared * np.abs(values[values != 0]).min(), False), WIDENING_SWEEPS)


def _by_padding(rows: Residuals, values: Floats, margins: Margins, methods: Methods) -> Iterator[Certificate]:
    """Values that were swept up from below are a lower end already."""
    problem, (amount, share) = rows.problem, margins.pad
    is_below = best_values(problem.process, rows.high).min() >= 0
    if (upper := methods.padded(problem, values, margins.pad)) is None:
        return
    if (lower := values.copy() if is_below else methods.padded(problem, values, Pad(-amount, -share))) is not None:
        yield from _by_bracket(problem, values, margins, [lower, upper], WIDENING_SWEEPS)


def _by_bracket(
    problem: Problem, values: Floats, margins: Margins, ends: list[Floats], sweeps: int
) -> Iterator[Certificate]:
    sides = [Side.of(problem, BELOW), Side.of(problem, ABOVE)]
    if widened(problem, sides, ends, margins, sweeps) and (proof := certify_bracket(problem, values, sides, ends)):
        yield proof


def _by_steps(rows: Residuals, hint: Ints | None, methods: Methods) -> Iterator[Certificate]:
    """w = the longest expected time to the end, over the rows that may be best. One policy's time is not enough."""
    problem, tight = rows.problem, _tight(rows)
    if hint is not None:
        tight[hint] = True
    for _ in range(WEIGHT_ROUNDS):
        steps = _longest_steps(problem, tight, methods)
        if steps is None:
            return
        proof, failed = rows.weigh(steps)
        yield proof
        if not (failed & ~tight).any():
            return
        tight |= failed


def _tight(rows: Residuals) -> Bools:
    """The choices that may be best."""
    return rows.high >= 2 * min(0.0, best_values(rows.problem.process, rows.low).min())


def _longest_steps(problem: Problem, kept: Bools, methods: Methods) -> Floats | None:
    process = problem.process.restrict(kept)
    counting = Problem(replace(process, reward=Floating(np.ones(process.n_choices))), problem.discount)
    if problem.discount == 1 and not search_backward(process, to_end=True).reached.all():
        return None
    for step in islice(methods.solve(counting), process.n_states + 100):
        if not step.residual > 0.25:  # every row then has m >= 0.75, which is as good as 1
            break
    return step.values if np.isfinite(step.values).all() and step.values.min() >= 0 else None
