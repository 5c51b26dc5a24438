"""A model as the set of its occupation measures, whatever its criterion, and the way back from one to a policy."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from mdpdsl.backends.job import Job
from mdpdsl.backends.registry import FAST
from mdpdsl.core.arrays import Array, Bools, Ints, group_sums, members, offsets
from mdpdsl.core.columns import Column, Exact, Joined, Ratios, repeated
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import Criterion, Model, Start
from mdpdsl.core.numbers import ONE, ZERO, Rational
from mdpdsl.core.policy import Policy, Rule
from mdpdsl.core.process import Process
from mdpdsl.core.states import States
from mdpdsl.numerics.chains.flows import Flow
from mdpdsl.numerics.graphs.components import OUTSIDE, Components, end_components
from mdpdsl.numerics.graphs.search import search_backward
from mdpdsl.reductions.time import Uniformisation, discounted
from mdpdsl.reductions.unrolling import Unrolling
from mdpdsl.solving.runner import Runner

_WHOLE = 2**52  # probabilities from floats are multiples of one over this, so that they sum to exactly 1
_MOST_ENTRIES = 10**8


class Measures:
    """`flat` is a model with no horizon and no time, of what the start can reach. A policy totals x . r in it.

    Each of `rewards` is to be made large: it is a quantity of the model, or with a sign of -1 its negative.
    """

    def __init__(self, model: Model, quantities: Sequence[tuple[str, int]]) -> None:
        assert model.start
        self.model, self._n = model, len(model.states)
        self._whole, discount = self._stationary(model)
        first = (model.horizon or 0) * self._n + model.start.states
        self._is_reached = (
            reached_from(self._whole, first) if discount else np.isin(np.arange(self._whole.n_states), first)
        )
        is_kept = self._is_reached[self._whole.state_of]
        whole = self._whole if discount else _leading_nowhere(self._whole, np.ones_like(is_kept))
        process = whole.within(self._is_reached, is_kept)
        self._origin: Ints = np.flatnonzero(is_kept)  # of each flat choice, in the whole
        rewards = [self._reward(name).take(self._origin) for name, _ in quantities]
        self.rewards = [reward if sign > 0 else -reward for reward, (_, sign) in zip(rewards, quantities, strict=True)]
        self._rate: Column | None = None
        self.idle: Components | None = None
        if model.criterion.average and process.timing:
            uniform = Uniformisation(process, Runner(FAST, Job()))
            process, self._rate = uniform.process, uniform.rate
            self.rewards = [reward * uniform.rate for reward in self.rewards]
        is_total = discount == 1 and not model.criterion.average
        process = replace(process, timing=None)
        if is_total and not model.criterion.proper and model.horizon is None:
            process = self._with_rests(process)
        start = Start((np.cumsum(self._is_reached) - 1)[first], model.start.probability)
        criterion = Criterion(discount, average=model.criterion.average, proper=is_total)
        states, action = States.named(range(process.n_states)), np.zeros(process.n_choices, np.int32)
        self.flat = Model(
            model.name, states, [""], action, process, criterion, start=start, irrational=model.approximation
        )

    @cached_property
    def initial(self) -> Column:
        """The probability of starting in each flat state."""
        start = self.flat.start
        assert start
        position = np.zeros(self.flat.process.n_states, np.int64)
        position[start.states] = 1 + np.arange(len(start.states))
        return Joined([repeated(ZERO, 1), start.probability]).take(position)

    @cached_property
    def components(self) -> Components:
        return end_components(self.flat.process)

    def reached(self, stage: int = 0) -> Bools:
        """The model's states to which some policy can lead."""
        return np.asarray(self._is_reached.reshape(-1, self._n)[-1 - stage])

    def describe(self, state: int) -> str:
        return self.model.states.describe(int(np.flatnonzero(self._is_reached)[state]) % self._n)

    def consistent(self, choices: Ints) -> Ints:
        """An optimal policy, changed so that it rests in all of an idle component or in none of it."""
        if self.idle is None:
            return choices
        rests = self.flat.process.choice_start[1:] - 1
        is_resting = (choices == rests) & (self.idle.of_state != OUTSIDE)
        chosen = np.bincount(self.idle.of_state[is_resting], minlength=len(self.idle)) > 0
        return np.where(self.idle.members(chosen), rests, choices)

    def rule(self, measure: Array, otherwise: Ints) -> Rule:
        """Play each choice in proportion to its measure. A state that has none plays `otherwise`."""
        process = self.flat.process
        frequency = measure if self._rate is None else measure * self._rate.seen_as(measure)
        frequency = np.where(frequency > 0, frequency, 0)
        is_visited = group_sums(frequency, process.choice_start) > 0
        if self.flat.criterion.average and is_visited.any():  # the others must lead to where the measure is
            strays = ~search_backward(process.select(otherwise), is_visited).reached
            otherwise = np.where(strays, search_backward(process, is_visited).choices, otherwise)
        frequency[otherwise[~is_visited]] = ONE if measure.dtype == object else 1
        shares = frequency / group_sums(frequency, process.choice_start)[process.state_of]
        if measure.dtype != object:
            shares = np.floor(shares * _WHOLE).astype(np.int64)
            largest = np.lexsort((shares, process.state_of))[process.choice_start[1:] - 1]
            shares[largest] += _WHOLE - group_sums(shares, process.choice_start)
        played = np.flatnonzero(shares > 0)
        weight = Exact(shares[played]) if measure.dtype == object else Ratios(shares[played], _WHOLE)
        return Rule(offsets(shares > 0)[process.choice_start], played, weight)

    def never_pays(self, rule: Rule, reward: Column) -> bool:
        """Whether a total is exactly 0, which no error bound can show."""
        assert self.flat.start
        visited = np.flatnonzero(reached_from(rule.chain(self.flat.process), self.flat.start.states))
        played = reward.take(rule.choice[members(rule.start, visited)[0]])
        return not (played.signs.any() or (self.flat.irrational and played.straddles_zero.any()))

    def policy(self, rule: Rule, name: str = "optimal") -> Policy:
        """In the model. A state that the start cannot reach plays its first action."""
        whole, n = self._whole, self._n
        unreached = whole.first_choices[~self._is_reached]
        choice, which = np.unique(np.concatenate([self._origin[rule.choice], unreached]), return_inverse=True)
        weight = Joined([rule.weight, repeated(ONE, len(unreached))]).take(np.argsort(which, kind="stable"))
        if len(choice) < len(which):  # a rest is one of the choices that stay
            weight = weight.sums(offsets(np.bincount(which)))
        start = np.searchsorted(choice, whole.choice_start)
        rules = []
        for layer in range(self.model.horizon, 0, -1) if self.model.horizon is not None else [0]:
            own = start[layer * n : (layer + 1) * n + 1]
            played = slice(own[0], own[-1])
            rules.append(Rule(own - own[0], choice[played] - whole.choice_start[layer * n], weight.take(played)))
        return Policy(name, rules or [Rule.pure(self.model.process.first_choices)])

    def _stationary(self, model: Model) -> tuple[Process, Rational]:
        if model.horizon is None:
            problem = discounted(model.process, model.discount)
            return problem.process, problem.discount
        if (size := model.at(0).process.size * model.horizon) > _MOST_ENTRIES:
            raise SpecError(f"this needs all stages at once, {size:,} entries, and the limit is {_MOST_ENTRIES:,}")
        problem = Unrolling(
            [discounted(model.at(t).process, model.discount) for t in range(model.horizon, -1, -1)]
        ).problem
        return problem.process, problem.discount

    def _reward(self, name: str) -> Column:
        model = self.model.of(name)
        if model.horizon is None:
            return model.process.reward
        return Joined([model.at(stage).process.reward for stage in range(model.horizon, -1, -1)])

    def _with_rests(self, process: Process) -> Process:
        """At discount 1 only policies that end have a measure, so staying for ever must become a choice that ends.

        A cycle is of no use if it makes some total -inf. Those that are left must pay nothing.
        """
        cycles = end_components(process)
        while True:
            signs = [np.where(cycles.inner, reward.signs, 0) for reward in self.rewards]
            hopeless = [(sign < 0) & ~cycles.members(cycles.holding(sign > 0))[process.state_of] for sign in signs]
            if not np.any(hopeless):
                break
            cycles = end_components(process, cycles.inner & ~np.any(hopeless, axis=0))
        if len(paying := np.flatnonzero(np.any(signs, axis=0))):
            where = self.describe(process.state_of[paying[0]])
            message = f"a policy can circle for ever through {where}, where the quantities have no finite totals"
            raise SpecError(
                Diagnostic(message, self.model.span(int(self._origin[paying[0]])), help="add the line: proper")
            )
        if not len(cycles):
            return process
        inner = np.flatnonzero(cycles.inner)
        stays = inner[np.unique(process.state_of[inner], return_index=True)[1]]
        rows = np.concatenate([np.arange(process.n_choices), stays])
        order = np.argsort(process.state_of[rows], kind="stable")
        rows, self.idle = rows[order], cycles
        self._origin, self.rewards = self._origin[rows], [reward.take(rows) for reward in self.rewards]
        longer = process.select(rows, offsets(np.bincount(process.state_of[rows])))
        return _leading_nowhere(longer, order >= process.n_choices)


def reached_from(process: Process, states: Ints) -> Bools:
    """The states to which some policy can lead from these."""
    n = process.n_states
    graph = replace(
        process,
        choice_start=np.arange(n + 1),
        outcome_start=process.outcome_start[process.choice_start],
        reward=repeated(ZERO, n),
        ends=np.zeros(n, bool),
        timing=None,
    )
    return Flow(graph, is_exact=False).reached_from(np.isin(np.arange(n), states))


def _leading_nowhere(process: Process, choices: Bools) -> Process:
    outcomes, _ = members(process.outcome_start, np.flatnonzero(~choices))
    start = offsets(np.diff(process.outcome_start) * ~choices)
    probability = process.probability.take(outcomes)
    return Process(
        process.choice_start, start, process.successor[outcomes], probability, process.reward, process.ends | choices
    )
