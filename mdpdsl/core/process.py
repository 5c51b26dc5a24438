"""The numbers of a decision process, as flat arrays with no names. This is all that a solver sees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast

import numpy as np

from mdpdsl.core.arrays import Bools, Element, Index, Ints, frozen, members, offsets, owners
from mdpdsl.core.columns import Column

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_Index = TypeVar("_Index", Ints, slice)

END = -1  # the successor of an outcome that ends the episode


@dataclass(frozen=True, eq=False)
class Timing:
    """The steps of a semi-Markov process, which do not all take one unit of time (Puterman, chapter 11).

    Where the future is discounted, each step has a discount of its own in place of the criterion's.
    """

    duration: Column  # expected, for each choice; 1 in a terminal state
    discounted: Column | None = None  # for each outcome, its probability times the discount on the way to it

    def take(self, choices: Index, outcomes: Index) -> "Timing":
        return Timing(self.duration.take(choices), None if self.discounted is None else self.discounted.take(outcomes))


@dataclass(frozen=True, eq=False)
class Process:
    """A sparse matrix with a row for each choice, and a group of rows for each state. It always maximises.

    Every state has a choice: a terminal state's pays its value and leads nowhere. Stored probabilities are
    positive. They sum to 1, unless `ends` is set, in which case the rest is the chance that the episode is over.
    A model's rows name each successor once; rows that a solver derives may repeat one.
    """

    choice_start: Ints  # for each state, and one more
    outcome_start: Ints  # for each choice, and one more
    successor: Ints  # for each outcome
    probability: Column  # for each outcome
    reward: Column  # expected, for each choice
    ends: Bools  # for each choice
    timing: Timing | None = None

    def __post_init__(self) -> None:
        # One array type throughout, so that each kernel is compiled once.
        for name in "choice_start", "outcome_start", "successor":
            object.__setattr__(self, name, frozen(getattr(self, name), np.int32))
        object.__setattr__(self, "ends", frozen(self.ends, np.bool_))

    @property
    def n_states(self) -> int:
        return len(self.choice_start) - 1

    @property
    def n_choices(self) -> int:
        return len(self.outcome_start) - 1

    @property
    def size(self) -> int:
        """The work in one sweep."""
        return self.n_choices + int(self.outcome_start[-1])

    @property
    def stored(self) -> "Process":
        """The rows as they are stored, which may be fewer than the choices: see `SharedRows`."""
        return self

    def row_of(self, choices: _Index) -> _Index | Ints:
        """Where the outcomes of some choices are stored."""
        return choices

    @cached_property
    def state_of(self) -> Ints:
        """The state of each choice."""
        return frozen(owners(self.choice_start))

    @cached_property
    def longest_row(self) -> int:
        return int(np.diff(self.stored.outcome_start).max(initial=0))

    @cached_property
    def seldom_branches(self) -> bool:
        """Whether more choices have one outcome than several."""
        sizes = np.diff(self.outcome_start)
        return bool(np.count_nonzero(sizes == 1) > np.count_nonzero(sizes > 1))

    @cached_property
    def leads_nowhere(self) -> Bools:
        """For each state, whether every choice ends the episode for certain."""
        return np.asarray(np.diff(self.outcome_start[self.choice_start]) == 0)

    @property
    def first_choices(self) -> Ints:
        """The policy that plays what is written first."""
        return self.choice_start[:-1].astype(np.int64)

    def choices(self, state: int) -> range:
        return range(self.choice_start[state], self.choice_start[state + 1])

    def matrix(self) -> "csr_array":
        """The probabilities as a scipy CSR array of its own."""
        from scipy.sparse import csr_array

        arrays = (self.probability.floats, self.successor, self.outcome_start)
        matrix = csr_array(arrays, (self.n_choices, self.n_states), copy=True)
        matrix.sum_duplicates()
        return matrix

    def select(self, choices: Ints, choice_start: Ints | None = None) -> "Process":
        """These rows, grouped anew. By default each is a state of its own, so a policy selects its Markov chain."""
        stored = self.stored
        outcomes, outcome_start = members(stored.outcome_start, self.row_of(choices))
        return Process(
            np.arange(len(choices) + 1) if choice_start is None else choice_start,
            outcome_start,
            stored.successor[outcomes],
            stored.probability.take(outcomes),
            self.reward.take(choices),
            self.ends[choices],
            self.timing and self.timing.take(choices, outcomes),
        )

    def restrict(self, kept: Bools) -> "Process":
        """The same states with fewer choices. Each must keep one."""
        return self.select(np.flatnonzero(kept), offsets(kept)[self.choice_start])

    def within(self, states: Bools, kept: Bools) -> "Process":
        """These states alone, renumbered. Each must keep a choice, and no kept choice may lead elsewhere."""
        start = offsets(kept)[self.choice_start[np.flatnonzero(np.append(states, True))]]
        rows = self.select(np.flatnonzero(kept), start)
        return replace(rows, successor=(np.cumsum(states) - 1)[rows.successor])

    def slice(self, first: int, last: int) -> "Process":
        """The states `first` .. `last - 1`, with their successors numbered as before."""
        rows = slice(self.choice_start[first], self.choice_start[last])
        outcomes = slice(self.outcome_start[rows.start], self.outcome_start[rows.stop])
        return Process(
            self.choice_start[first : last + 1] - rows.start,
            self.outcome_start[rows.start : rows.stop + 1] - outcomes.start,
            self.successor[outcomes],
            self.probability.take(outcomes),
            self.reward.take(rows),
            self.ends[rows],
            self.timing and self.timing.take(rows, outcomes),
        )


class SharedRows(Process):
    """A process in which many choices reach one post-decision state, and so have the same outcomes.

    Each such row is stored once, and a backup sums it once. The whole matrix is written out only if it is asked for.
    """

    _stored: Process
    _row: Ints

    def __new__(cls, *_: object, **fields: Element) -> "SharedRows":
        """`dataclasses.replace` names every field, and gets a plain process."""
        return cast(SharedRows, Process(**fields)) if fields else super().__new__(cls)

    def __init__(self, choice_start: Ints, stored: Process, row: Ints, reward: Column, ends: Bools, /) -> None:
        starts = choice_start, offsets(np.diff(stored.outcome_start).take(row))
        choice_start, outcome_start = (frozen(start, np.int32) for start in starts)
        vars(self).update(choice_start=choice_start, outcome_start=outcome_start, reward=reward, ends=frozen(ends))
        vars(self).update(_stored=stored, _row=frozen(row))

    @property
    def stored(self) -> Process:
        return self._stored

    def row_of(self, choices: Index) -> Ints:
        return self._row[choices]

    @property
    def successor(self) -> Ints:
        return self._in_full.successor

    @property
    def probability(self) -> Column:
        return self._in_full.probability

    @cached_property
    def _in_full(self) -> Process:
        return self._stored.select(self._row)


class Leg(NamedTuple):
    """A payment, and then a wait: a fixed time, and an exponential one with the mean `random`."""

    paid: Column
    fixed: Column
    random: Column


@dataclass(frozen=True, eq=False)
class Timeline:
    """What happens when, for each of some outcomes."""

    duration: Column  # expected
    discount: Column  # expected, over that time
    flow: Column  # paid per unit of time, throughout
    legs: Sequence[Leg]

    @classmethod
    def of(cls, columns: Sequence[Column]) -> "Timeline":
        duration, discount, flow, *parts = columns
        return cls(duration, discount, flow, [Leg(*parts[k : k + 3]) for k in range(0, len(parts), 3)])

    @property
    def columns(self) -> list[Column]:
        return [self.duration, self.discount, self.flow, *(part for leg in self.legs for part in leg)]


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Some choices in full, for people and simulators: each outcome has its own reward, in the maximising sign.

    The probabilities of a choice sum to 1, since ending is an outcome here. A successor may appear once for
    each reward that it comes with.
    """

    start: Ints  # for each choice asked for, and one more
    successor: Ints  # or END
    probability: Column
    reward: Column  # with a timeline, what it is expected to be worth when the step begins
    timeline: Timeline | None = None

    def select(self, choices: Ints) -> "Outcomes":
        kept, start = members(self.start, choices)
        timeline = self.timeline and Timeline.of([column.take(kept) for column in self.timeline.columns])
        return Outcomes(start, self.successor[kept], self.probability.take(kept), self.reward.take(kept), timeline)
