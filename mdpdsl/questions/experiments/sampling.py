"""Playing many episodes at once, a step at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from mdpdsl.core.arrays import Floats, Ints, members, owners
from mdpdsl.core.model import Model
from mdpdsl.core.numbers import to_float
from mdpdsl.core.policy import Policy, Rule
from mdpdsl.core.process import END, Timeline


class Lottery:
    """A distribution over each group of items."""

    def __init__(self, start: Ints, weights: Floats) -> None:
        self._first, self._last = start[:-1], start[1:] - 1
        totals = np.concatenate([[0], np.cumsum(weights)])
        self._totals, self._low, self._width = totals[1:], totals[self._first], np.diff(totals[start])
        self._rounds = int((self._last - self._first).max()).bit_length()

    def draw(self, groups: Ints, random: np.random.Generator) -> Ints:
        """An item of each of these groups, by a binary search within the group."""
        item = self._first[groups]
        if self._rounds:
            last, mark = self._last[groups], self._low[groups] + self._width[groups] * random.random(len(groups))
            for bit in reversed(range(self._rounds)):
                probe = np.minimum(item + (1 << bit), last)
                item = np.where(self._totals[probe - 1] <= mark, probe, item)
        return item


@dataclass(frozen=True, eq=False)
class Moves:
    """All that can happen in one step of a rule: an item for each outcome of each choice that some states play."""

    model: Model  # at this stage
    lottery: Lottery  # with a group for each of the states
    choice: Ints
    successor: Ints  # or END
    reward: Floats  # in the user's sign
    timeline: Timeline | None

    @classmethod
    def of(cls, model: Model, rule: Rule, states: Ints) -> "Moves":
        played, start = members(rule.start, states)
        outcomes = model.outcomes(rule.choice[played])
        source = played[owners(outcomes.start)]
        lottery = Lottery(
            outcomes.start[start].astype(np.intp), outcomes.probability.floats * rule.weight.floats[source]
        )
        successor, reward = outcomes.successor.astype(np.intp), model.signed(outcomes.reward).floats
        return cls(model, lottery, rule.choice[source], successor, reward, outcomes.timeline)

    def lived(self, drawn: Ints, random: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        """With a time drawn for each race: what these items pay, what that is worth at their start, and their times."""
        timeline, interest = self.timeline, float(self.model.criterion.interest or 0)
        if timeline is None:  # the horizon, where values are collected
            return self.reward[drawn], self.reward[drawn], np.zeros(len(drawn))
        paid, worth, time = np.zeros((3, len(drawn)))
        for leg in timeline.legs:
            paid += leg.paid.floats[drawn]
            worth += leg.paid.floats[drawn] * discount_over(self.model, time)
            time += leg.fixed.floats[drawn] + leg.random.floats[drawn] * random.standard_exponential(len(drawn))
        flow, sign = timeline.flow.floats[drawn], -1 if self.model.minimize else 1
        annuity = -np.expm1(-interest * time) / interest if interest else time
        return sign * (paid + flow * time), sign * (worth + flow * annuity), time


def discount_over(model: Model, time: Floats) -> Floats:
    interest = model.criterion.interest
    return np.asarray(to_float(model.discount) ** time if interest is None else np.exp(-to_float(interest) * time))


@dataclass(frozen=True, eq=False)
class Turn:
    """One step of the episodes that are still running. In a terminal state, that is to collect its value."""

    time: int
    episodes: Ints  # in order
    moves: Moves
    drawn: Ints  # each episode's position in `moves`
    survivors: Ints  # the episodes that go on
    states: Ints  # and where they are now


def play(model: Model, policy: Policy, episodes: int, random: np.random.Generator) -> Iterator[Turn]:
    """From the model's start until every episode is over, which may be never."""
    assert model.start is not None
    beginnings = Lottery(np.array([0, len(model.start.states)]), model.start.probability.floats)
    running, states = np.arange(episodes), model.start.states[beginnings.draw(np.zeros(episodes, np.intp), random)]
    varies = model.is_staged or len(policy.rules) > 1
    fixed = None if varies or model.horizon == 0 else Moves.of(model, policy.at(0), np.arange(len(model.states)))
    for time in count():
        if fixed and time != model.horizon:
            moves, groups = fixed, states
        else:
            rules = model.at(time)
            rule = Rule.uniform(rules.process) if time == model.horizon else policy.at(time)
            occupied = np.zeros(len(model.states), bool)
            occupied[states] = True
            moves, groups = Moves.of(rules, rule, np.flatnonzero(occupied)), (np.cumsum(occupied) - 1)[states]
        drawn = moves.lottery.draw(groups, random)
        states, survivors = moves.successor[drawn], running
        if not (goes_on := states != END).all():
            states, survivors = states[goes_on], running[goes_on]
        yield Turn(time, running, moves, drawn, survivors, states)
        if not len(running := survivors):
            return
