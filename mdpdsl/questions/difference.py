"""Are two models the same? States and actions are matched by name, so order and style do not matter."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Unpack, cast

import numpy as np

from mdpdsl.core.arrays import Bools, Ints, members, owners
from mdpdsl.core.columns import Column, Floating, Joined, repeated
from mdpdsl.core.model import Feature, Model, Start
from mdpdsl.core.numbers import ONE, ZERO, Number, rational
from mdpdsl.core.process import Timing
from mdpdsl.core.result import Result
from mdpdsl.core.states import Label, States, Variable, spell
from mdpdsl.formats.loading import Loading
from mdpdsl.formats.registry import LANGUAGE, by_name
from mdpdsl.questions.arguments import ModelLike, as_model
from mdpdsl.questions.matching import ABSENT, action_codes, find_choices, find_states, positions, states_with
from mdpdsl.solving.settings import Settings

MOST_LISTED = 20


@dataclass(frozen=True)
class Difference:
    what: str
    first: Number | str
    second: Number | str
    state: str | None = None
    action: str | None = None
    next_state: str | None = None
    stage: int | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Differences(Result):
    view = "differences"

    first: Model
    second: Model
    count: int
    differences: Sequence[Difference]  # the first of them
    tolerance: float

    @property
    def ok(self) -> bool:
        """Whether the models are the same."""
        return self.count == 0

    def __bool__(self) -> bool:
        """So that `assert diff(a, b)` can fail."""
        return self.ok


def diff(
    first: ModelLike,
    second: ModelLike,
    tolerance: float = 0.0,
    *,
    decimals: int | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> Differences:
    """Compare criteria, constraints, states, starts, actions, probabilities, values, and what steps pay and take.

    Probabilities, rewards and values that are within `tolerance` of each other are equal.
    """
    Settings(tolerance=tolerance)  # refuses a bad one
    a, b = _loaded(first, second, loading), _loaded(second, first, loading)
    listed = list(_criteria(a, b))
    count, pair = len(listed), _Pair(a, b, _counterparts(a.states, b.states), tolerance)
    for groups in pair.sections():
        count += sum(len(group.state) for group in groups)
        ranked = sorted(
            (state, rank, k)
            for rank, group in enumerate(groups)
            for k in np.argsort(group.state, kind="stable")[:MOST_LISTED].tolist()
            for state in [group.state[k]]
        )
        listed += [groups[rank].describe(k) for _, rank, k in ranked[: MOST_LISTED - len(listed)]]
    return Differences(a, b, count, listed, tolerance).presented(decimals=decimals, title=title)


def _loaded(mdp: ModelLike, other: ModelLike, loading: Loading) -> Model:
    """Between a spec and a table, the constants are meant for the one and the terminal states for the other."""
    own, theirs = map(_options, (mdp, other))
    kept = {name: value for name, value in loading.items() if name not in theirs - own}
    return as_model(mdp, "diff", *Feature, **cast(Loading, kept))


def _options(mdp: ModelLike) -> set[str]:
    """Those of `load` that this format takes, and some other does not."""
    return set((by_name(mdp) if isinstance(mdp, str | os.PathLike) else LANGUAGE).options)


def _criteria(a: Model, b: Model) -> Iterator[Difference]:
    def terms(model: Model) -> dict[str, Number | str]:
        return {
            "criterion": "average" if model.criterion.average else "total",
            "discount": model.discount if model.criterion.interest is None else "none",
            "interest": "none" if model.criterion.interest is None else model.criterion.interest,
            "horizon": "none" if model.horizon is None else str(model.horizon),
            "objective": "minimize" if model.minimize else "maximize",
            "proper": "yes" if model.criterion.proper else "no",
            **{f"quantity {name}": "cost" if each.minimize else "reward" for name, each in model.quantities.items()},
            **{f"subject to {each.quantity} {each.relation}": each.bound for each in model.constraints},
        }

    mine, theirs = terms(a), terms(b)
    for what in mine | theirs:
        if (first := mine.get(what, "none")) != (second := theirs.get(what, "none")):
            yield Difference(what, first, second)


def _timing(model: Model) -> Timing:
    process = model.process
    discounted = process.probability * repeated(model.discount, len(process.successor))
    return process.timing or Timing(repeated(ONE, process.n_choices), discounted)


def _counterparts(a: States, b: States) -> Ints:
    """Each state of `a` in `b`, or ABSENT. Variables are matched by name, or if their names differ by position."""
    if len(a.slots) != len(b.slots):  # a table may spell out the tuples that rules keep in several variables
        if len(a.slots) == 1:
            return find_states(b, list(a), to_the_end=True)
        return _inverse(_counterparts(b, a), len(a)) if len(b.slots) == 1 else np.full(len(a), ABSENT)
    names, others = ([slot for variable in each.variables for slot in variable.slots] for each in (a, b))
    order = list(map(names.index, others)) if sorted(names) == sorted(others) else range(len(names))
    codes = []
    for k, slot in zip(order, b.slots, strict=True):
        column = a.codes[k]
        if a.slots[k].domain != slot.domain:
            used, column = np.unique(column, return_inverse=True)
            column = np.array([_position(slot, a.slots[k].domain[code]) for code in used.tolist()])[column]
        codes.append(column)
    return _inverse(_inverse(states_with(b, codes), len(b)), len(a))  # no two may have the same counterpart


def _position(variable: Variable, value: Label) -> int:
    """The number 1 and the word "1" are one name."""
    return next((place for place in map(variable.position, (value, spell(value))) if place is not None), ABSENT)


def _inverse(counterpart: Ints, size: int) -> Ints:
    inverse, matched = np.full(size, ABSENT), np.flatnonzero(counterpart != ABSENT)
    inverse[counterpart[matched]] = matched
    return inverse


@dataclass(frozen=True)
class _Group:
    """Differences of one kind. Only those that are listed are put into words."""

    state: Ints  # of each, in the first model
    describe: Callable[[int], Difference]


class _Pair:
    def __init__(self, a: Model, b: Model, in_b: Ints, tolerance: float, stage: int | None = None) -> None:
        self.a, self.b, self.in_b, self.tolerance, self.stage = a, b, in_b, tolerance, stage
        # The states of both, numbered as in the first model, and after them those of the second alone.
        in_a, n = _inverse(in_b, len(b.states)), len(a.states)
        self.in_a, self.size = np.where(in_a == ABSENT, n + np.arange(len(in_a)), in_a), n + len(in_a)

    def sections(self) -> Iterator[list[_Group]]:
        a, b, shared = self.a, self.b, self.in_b != ABSENT
        alone = np.concatenate([np.flatnonzero(~shared), self.in_a[self.in_a >= len(shared)]])
        yield [self._presence("state", alone, alone < len(shared))]
        yield [self._starts()]
        horizons = [model.horizon for model in (a, b) if model.horizon is not None]
        is_staged = a.is_staged or b.is_staged or a.exists is not None or b.exists is not None
        for stage in range(min(horizons) if is_staged else 1 - (0 in horizons)):
            yield self._at(stage, stage, stage if is_staged else None)
        if a.horizon is not None and b.horizon is not None:
            yield self._at(a.horizon, b.horizon, a.horizon, "final value")

    def _at(self, first: int, second: int, stage: int | None, worth: str = "terminal value") -> list[_Group]:
        pair = _Pair(self.a.at(first), self.b.at(second), self.in_b, self.tolerance, stage)
        a, b, states = pair.a, pair.b, np.flatnonzero(self.in_b != ABSENT)
        in_a, in_b = (
            np.ones(len(states), bool) if model.exists is None else model.exists[at][index]
            for model, at, index in [(a, first, states), (b, second, self.in_b[states])]
        )
        groups = [pair._presence("state", states[in_a != in_b], in_a[in_a != in_b])]
        states = states[in_a & in_b]
        ends, ends_too = a.terminal[states], b.terminal[self.in_b[states]]
        groups.append(pair._presence("terminal", states[ends != ends_too], ends[ends != ends_too]))
        over = states[ends & ends_too]
        if worth == "final value" and 0 not in (first, second):  # a terminal state's value was compared before
            over = over[~self.a.at(first - 1).terminal[over] | (self.a.exists is not None)]
        groups.append(pair._rewards(worth, a.process.choice_start[over], b.process.choice_start[self.in_b[over]]))
        return groups + pair._actions(states[~ends & ~ends_too])

    def _actions(self, states: Ints) -> list[_Group]:
        a, b = self.a, self.b
        mine, theirs = members(a.process.choice_start, states)[0], members(b.process.choice_start, self.in_b[states])[0]
        codes = action_codes(b, a.action_names)[a.action[mine]]
        found = find_choices(b, self.in_b[a.process.state_of[mine]], codes)
        lost, extra = mine[found == ABSENT], theirs[_inverse(found, b.process.n_choices)[theirs] == ABSENT]
        mine, found = mine[found != ABSENT], found[found != ABSENT]
        return [
            self._presence(
                "action", a.process.state_of[lost], np.ones(len(lost), bool), lambda k: a.action_name(lost[k])
            ),
            self._presence(
                "action",
                self.in_a[b.process.state_of[extra]],
                np.zeros(len(extra), bool),
                lambda k: b.action_name(extra[k]),
            ),
            self._by_outcome("probability", mine, found, a.process.probability, b.process.probability),
            self._rewards("cost" if a.minimize else "reward", mine, found),
            *self._quantities(mine, found),
            *self._times(mine, found),
        ]

    def _quantities(self, mine: Ints, theirs: Ints) -> Iterator[_Group]:
        a, b = self.a, self.b
        for name in filter(b.quantities.__contains__, a.quantities):
            first = a.quantities[name].reward.take(a.first_choice + mine)
            second = b.quantities[name].reward.take(b.first_choice + theirs)
            yield self._by_choice(name, mine, *(-x if a.quantities[name].minimize else x for x in (first, second)))

    def _times(self, mine: Ints, theirs: Ints) -> Iterator[_Group]:
        if self.a.process.timing or self.b.process.timing:
            first, second = _timing(self.a), _timing(self.b)
            yield self._by_choice("duration", mine, first.duration.take(mine), second.duration.take(theirs))
            if self.a.discount == self.b.discount and first.discounted is not None and second.discounted is not None:
                yield self._by_outcome("discounted probability", mine, theirs, first.discounted, second.discounted)

    def _by_outcome(self, what: str, mine: Ints, theirs: Ints, own: Column, other: Column) -> _Group:
        """The chance of stopping is what is left, so it differs only if one of the probabilities does."""
        p, q = self.a.process, self.b.process
        (left, start), (right, their_start) = members(p.outcome_start, mine), members(q.outcome_start, theirs)
        keys, first, second = self._unequal_by_key(
            owners(start).astype(np.int64) * self.size + p.successor[left],
            own.take(left),
            owners(their_start).astype(np.int64) * self.size + self.in_a[q.successor[right]],
            other.take(right),
        )
        choices, successors = mine[keys // self.size], keys % self.size

        def describe(k: int) -> Difference:
            difference = self._about(choices[k], what, self._number(first, k), self._number(second, k))
            return replace(difference, next_state=self._label(successors[k]))

        return _Group(p.state_of[choices], describe)

    def _rewards(self, what: str, mine: Ints, theirs: Ints) -> _Group:
        """Both in the first model's sign, so that a forgotten `minimize` is one difference."""
        columns = self.a.process.reward.take(mine), self.b.process.reward.take(theirs)
        return self._by_choice(what, mine, *map(self.a.signed, columns))

    def _by_choice(self, what: str, mine: Ints, *columns: Column) -> _Group:
        at = np.flatnonzero(self._unequal(*columns))
        first, second = (column.take(at) for column in columns)
        return _Group(
            self.a.process.state_of[mine[at]],
            lambda k: self._about(mine[at[k]], what, self._number(first, k), self._number(second, k)),
        )

    def _starts(self) -> _Group:
        nowhere = Start(np.zeros(0, np.int64), repeated(ZERO, 0))
        a, b = self.a.start or nowhere, self.b.start or nowhere
        states, first, second = self._unequal_by_key(a.states, a.probability, self.in_a[b.states], b.probability)
        return _Group(
            states,
            lambda k: Difference("start", self._number(first, k), self._number(second, k), self._label(states[k])),
        )

    def _presence(
        self, what: str, states: Ints, in_first: Bools, action: Callable[[int], str | None] = lambda k: None
    ) -> _Group:
        def describe(k: int) -> Difference:
            first, second = ("yes", "no") if in_first[k] else ("no", "yes")
            return Difference(what, first, second, self._label(states[k]), action(k), stage=self.stage)

        return _Group(states, describe)

    def _unequal_by_key(self, keys: Ints, first: Column, others: Ints, second: Column) -> tuple[Ints, Column, Column]:
        """The keys at which two sparse columns differ, in order, and both numbers there."""
        found = np.arange(len(keys)) if np.array_equal(keys, others) else positions(others, keys)
        both, extra = np.flatnonzero(found != ABSENT), np.flatnonzero(_inverse(found, len(others)) == ABSENT)
        differs = found == ABSENT
        differs[both] = self._unequal(first.take(both), second.take(found[both]))
        mine = np.concatenate([np.flatnonzero(differs), np.full(len(extra), ABSENT)])
        theirs, keys = np.concatenate([found[differs], extra]), np.concatenate([keys[differs], others[extra]])
        order, zero = np.argsort(keys, kind="stable"), repeated(ZERO, 1)
        return keys[order], Joined([zero, first]).take(mine[order] + 1), Joined([zero, second]).take(theirs[order] + 1)

    def _unequal(self, first: Column, second: Column) -> Bools:
        with np.errstate(all="ignore"):
            gap, slack = np.abs(first.floats - second.floats), first.error() + second.error() + self.tolerance
            unequal = np.asarray(gap > slack)
        if not (self._is_approximate or self._has_floats):
            close = np.flatnonzero(~unequal)
            unequal[close] = abs(first.exact_at(close) - second.exact_at(close)) > np.array(rational(self.tolerance))
        return unequal

    @property
    def _is_approximate(self) -> bool:
        return bool(self.a.irrational or self.b.irrational)

    @property
    def _has_floats(self) -> bool:
        """A float from an array stands for any number that rounds to it."""
        return any(isinstance(model.process.probability, Floating) for model in (self.a, self.b))

    def _number(self, column: Column, k: int) -> Number:
        return float(column.floats[k]) if self._is_approximate else column.exact_at(np.array([k]))[0]

    def _about(self, choice: int, what: str, first: Number, second: Number) -> Difference:
        action = self.a.action_name(choice)
        return Difference(what, first, second, self._label(self.a.process.state_of[choice]), action, stage=self.stage)

    def _label(self, state: int) -> str:
        n = len(self.a.states)
        return self.a.states.describe(state) if state < n else self.b.states.describe(state - n)
