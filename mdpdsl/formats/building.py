"""From rows of outcomes, in whatever format they came, to a checked model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mdpdsl.core.arrays import Array, Bools, Ints, group_sums, members, offsets, owners
from mdpdsl.core.columns import ULP, Column, Exact, Floating, Joined, Pooled, exact_column, repeated
from mdpdsl.core.diagnostics import Diagnostic, Span, SpecError
from mdpdsl.core.model import Criterion, Model, Start
from mdpdsl.core.numbers import ZERO, Rational, rational, simplest_fraction, to_float
from mdpdsl.core.process import END, Outcomes, Process
from mdpdsl.core.states import States

FLOAT_TOLERANCE = 1e-9  # how far from 1 a row of floats may sum, and be rescaled


@dataclass(frozen=True, eq=False)
class Distributions:
    """Groups of probabilities that should each sum to 1, and how to tell the user which one does not."""

    start: Ints
    probability: Column
    describe: Callable[[int], str]  # a group
    tolerance: float = 0.0
    describe_entry: Callable[[int, int], str] | None = None  # a group, and an entry of the whole column
    span: Callable[[int], Span | None] = lambda entry: None
    may_be_empty: bool = True
    normalize: bool = False  # each group is divided by its sum
    is_sound: bool = False  # known to be positive, to sum to 1, and to name each successor once and END never

    def checked(self) -> tuple[Column, Diagnostic | None]:
        """The probabilities, rescaled where they just miss 1, and the place that this makes approximate."""
        column = self.probability
        if isinstance(column, Floating):
            return self._checked_floats(column), None
        self._refuse_entries(column.signs < 0, column.exact)
        sums = group_sums(column.exact, self.start)
        missed = self._missed(sums != 1, sums)
        if len(missed) and self.normalize:
            return Exact(column.exact / np.repeat(sums, np.diff(self.start))), None
        return self._rescale_exactly(missed, sums) if len(missed) else (column, None)

    def _checked_floats(self, column: Floating) -> Column:
        if not column.floats.min(initial=0) >= 0:
            self._refuse_entries(~(column.floats >= 0), column.floats)
        with np.errstate(over="ignore"):
            sums = group_sums(column.floats, self.start)
        sizes = np.diff(self.start)
        missed = self._missed(np.abs(sums - 1) > (sizes + 4) * ULP, sums)
        if not len(missed):
            return column
        scale = np.ones(len(sums))
        scale[missed] = sums[missed]
        return Floating(column.floats / np.repeat(scale, sizes), column.spread)

    def _missed(self, off: Bools, sums: Array) -> Ints:
        """The groups that miss 1 and may be rescaled. Any other miss is refused."""
        groups = np.flatnonzero(off)
        if self.may_be_empty:
            groups = groups[self.start[groups] < self.start[groups + 1]]
        gaps = np.abs(sums[groups] - 1)
        is_far = gaps > (rational(self.tolerance) if gaps.dtype == object else self.tolerance)
        is_hopeless = (sums[groups] == 0) | (sums[groups] == np.inf if gaps.dtype != object else False)
        for group in groups[is_hopeless if self.normalize else is_far][:1]:
            hint = (
                None if is_hopeless[groups == group] else "--normalize, or normalize=True, divides each row by its sum"
            )
            raise SpecError(replace(self._about_sum(group, sums[group]), help=hint))
        return groups

    def _rescale_exactly(self, groups: Ints, sums: Array) -> tuple[Column, Diagnostic | None]:
        """Floats that were written out, such as 0.3333333333333333, mean what they would in an array."""
        exact, inexact = self.probability.exact.copy(), None
        for group in groups.tolist():
            row = exact[self.start[group] : self.start[group + 1]]
            simple = [] if inexact else [simplest_fraction(to_float(number)) for number in row]
            if sum(simple) == 1:
                row[:] = simple
            else:
                row /= sums[group]
                inexact = inexact or self._about_sum(group, sums[group])
        return Exact(exact), inexact

    def _about_sum(self, group: int, total: Rational | float) -> Diagnostic:
        message = f"the probabilities of {self.describe(group)} sum to {_shown(total)}, not 1"
        return Diagnostic(message, self.span(self.start[group]) if total != 0 or self.may_be_empty else None)

    def _refuse_entries(self, bad: Bools, numbers: Array) -> None:
        if bad.any():
            entry = int(bad.argmax())
            group = int(self.start.searchsorted(entry, "right")) - 1
            place = self.describe_entry(group, entry) if self.describe_entry else self.describe(group)
            message = f"{place} has the probability {_shown(numbers[entry])}, which is not in 0..1"
            raise SpecError(Diagnostic(message, self.span(entry)))


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Everything about a model but its outcomes. A terminal state has one choice, whose action is NO_ACTION."""

    name: str
    states: States
    action_names: Sequence[str]
    choice_start: Ints
    action: Ints
    criterion: Criterion
    minimize: bool = False
    start: Start | None = None
    irrational: Diagnostic | None = None

    def describe(self, choice: int) -> str:
        state = (int(self.choice_start.searchsorted(choice, "right")) - 1) % len(self.states)
        return f"action {self.action_names[self.action[choice]]} in state {self.states.describe(state)}"


def build(skeleton: Skeleton, rows: Distributions, successor: Ints, reward: Column, per_outcome: bool = False) -> Model:
    """The model with a row for each choice. Rewards are in the user's sign, for each choice or `per_outcome`.

    A row may hold zeros, END and repeated successors. An empty row ends the episode.
    """
    probability, inexact = (rows.probability, None) if rows.is_sound else rows.checked()
    start, reward = rows.start, _negated(reward) if skeleton.minimize else reward
    if not (rows.is_sound or probability.floats.min(initial=1) > 0 or (probability.signs > 0).all()):
        kept, start = _subset(probability.signs > 0, start)
        successor, probability = successor[kept], probability.take(kept)
        reward = reward.take(kept) if per_outcome else reward
    itemise = None
    if per_outcome and _varies_within_rows(reward, start):
        itemise = partial(_itemised, Outcomes(start, successor, probability, reward))
        reward = _expected(probability, reward, start)
    elif per_outcome:
        reward = reward.take(start[:-1])
    process = Process(skeleton.choice_start, start, successor, probability, reward, start[1:] == start[:-1])
    shared = (
        skeleton.name,
        skeleton.states,
        skeleton.action_names,
        skeleton.action,
        process,
        skeleton.criterion,
        skeleton.minimize,
    )
    model = Model(*shared, skeleton.start, irrational=skeleton.irrational or inexact, itemise=itemise)
    return model if rows.is_sound else merged(_without_end(model))


def start_distribution(
    states: Sequence[int],
    weights: Sequence[Rational],
    tolerance: float,
    span: Span | None = None,
    normalize: bool = False,
) -> Start:
    bounds = np.array([0, len(states)])
    rows = Distributions(
        bounds, exact_column(weights), lambda _: "the start", tolerance, None, lambda _: span, False, normalize
    )
    probability, _ = rows.checked()
    order = np.argsort(states)
    kept = order[probability.signs[order] > 0]
    return Start(np.array(states)[kept], probability.take(kept))


def _shown(number: Rational | float) -> str:
    """A fraction if it is short. A sum that is nearly 1 shows how nearly."""
    if len(text := str(number)) <= 12 or isinstance(number, float):
        return text
    return f"1 {'+-'[number < 1]} {to_float(abs(number - 1)):.3g}" if to_float(number) == 1 else str(to_float(number))


def _negated(column: Column) -> Column:
    """As `-column`, but of the same kind."""
    if isinstance(column, Floating):
        return Floating(0.0 - column.floats, column.spread)
    return Pooled(column.codes, -column.pool) if isinstance(column, Pooled) else -column


def _expected(probability: Column, reward: Column, start: Ints) -> Column:
    """Of each row. One that pays nothing gets a plain 0, where a sum would have a radius and a sign to work out."""
    pays = group_sums((reward.signs != 0) | reward.straddles_zero, start)
    outcomes, own_start = members(start, np.flatnonzero(pays))
    sums = (probability.take(outcomes) * reward.take(outcomes)).sums(own_start)
    return Joined([repeated(ZERO, 1), sums]).take(np.cumsum(pays) * pays)


def _as_fractions(column: Floating) -> Column:
    distinct, codes = np.unique(column.floats, return_inverse=True)
    return Pooled(codes, Exact(Floating(distinct).exact))


def _subset(kept: Bools, start: Ints) -> tuple[Ints, Ints]:
    """The outcomes that are kept, and the offsets of the rows among them."""
    return np.flatnonzero(kept), offsets(kept)[start]


def _varies_within_rows(column: Column, start: Ints) -> bool:
    keys = (
        column.codes if isinstance(column, Pooled) else column.floats if isinstance(column, Floating) else column.exact
    )
    return bool(_within_rows(keys[1:] != keys[:-1], start).any())


def _within_rows(between_neighbours: Bools, start: Ints) -> Bools:
    """Clear the comparisons that are between the last outcome of a row and the first of the next."""
    inner = start[start.searchsorted(1) : start.searchsorted(start[-1])]
    between_neighbours[inner - 1] = False
    return between_neighbours


def _itemised(every: Outcomes, choices: Ints) -> Outcomes:
    kept, start = members(every.start, choices)
    return Outcomes(start, every.successor[kept], every.probability.take(kept), every.reward.take(kept))


def _without_end(model: Model) -> Model:
    process = model.process
    if process.successor.min(initial=0) != END:
        return model
    kept, start = _subset(process.successor != END, process.outcome_start)
    shortened = np.diff(start) < np.diff(process.outcome_start)
    probability, irrational = process.probability.take(kept), model.irrational
    if isinstance(probability, Floating) and (shortened & (np.diff(start) > 0)).any():
        # Once the endings are taken out of a row, its sum cannot show whether it was exactly 1.
        irrational = model.approximation
        probability = probability if irrational else _as_fractions(probability)
    rows = start, process.successor[kept], probability, process.reward, process.ends | shortened
    return replace(model, process=Process(process.choice_start, *rows), irrational=irrational)


def merged(model: Model) -> Model:
    """Add up the outcomes of a row that have the same successor."""
    process = model.process
    successor, start = process.successor, process.outcome_start
    if not _within_rows(successor[1:] <= successor[:-1], start).any():
        return model
    keys = owners(start).astype(np.int64) * len(model.states) + successor
    order = np.argsort(keys, kind="stable")
    firsts, start = _subset(np.diff(keys[order], prepend=-1) != 0, start)
    if len(firsts) == len(order):
        return model

    bounds = np.append(firsts, len(order))
    several = np.flatnonzero(np.diff(bounds) > 1)

    def added(column: Column) -> Column:
        if model.approximation:
            sums = column.take(order).sums(bounds)
            return Floating(sums.floats, sums.radius)
        terms, own_bounds = members(bounds, several)  # fractions are slow, and most outcomes need no adding
        place = order[firsts]
        place[several] = len(column) + np.arange(len(several))
        return Joined([column, Exact(column.take(order[terms]).sums(own_bounds).exact)]).take(place)

    timing, successor = process.timing, successor[order[firsts]]
    if timing and timing.discounted is not None:
        timing = replace(timing, discounted=added(timing.discounted))
    rows = replace(
        process, outcome_start=start, successor=successor, probability=added(process.probability), timing=timing
    )
    return replace(model, process=rows, irrational=model.approximation)
