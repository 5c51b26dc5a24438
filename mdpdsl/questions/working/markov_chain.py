"""Under a policy, how does an episode end, how long does it take, and where is the time spent if it never ends?"""

from dataclasses import dataclass, replace
from math import inf
from typing import TYPE_CHECKING, Unpack, overload

import numpy as np

from mdpdsl.compiler.criterion import changes_criterion
from mdpdsl.core.arrays import Bools, Ints
from mdpdsl.core.columns import Column, Extended, Joined, as_number, repeated
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import Feature, Model, Overrides, Start
from mdpdsl.core.numbers import ONE, ZERO
from mdpdsl.core.process import Process, Timing
from mdpdsl.core.result import Result
from mdpdsl.formats.cells import FrameLike
from mdpdsl.formats.files import FilePath
from mdpdsl.formats.loading import Loading, opened
from mdpdsl.formats.registry import GYMNASIUM, TABLE
from mdpdsl.numerics.chains.flows import Flow, Settling, indicator, total
from mdpdsl.numerics.graphs.search import search_backward
from mdpdsl.questions.arguments import ModelLike, as_model, check_count, rules_at
from mdpdsl.questions.policies import resolve_policy
from mdpdsl.questions.working.backups import is_exact_affordable, staged_visits
from mdpdsl.questions.working.distribution import StateDistributions, distributions
from mdpdsl.solving.solution import UserNumber
from mdpdsl.solving.task import Task

if TYPE_CHECKING:
    from sympy import Expr

MOST_FATES = 8  # the most endings whose chances are given for every state; each costs a linear system
STOP, NEVER = "stop", "never"


@dataclass(frozen=True, eq=False)
class Beginning:
    """What follows from one state, or from the start."""

    state: int | None
    chances: Column  # of each fate
    length: Column  # one number
    time: Column  # one number
    long_run: Column  # for each state


@dataclass(frozen=True, eq=False, repr=False)
class Chain(Result):
    """The fates of an episode are, in order: each of `last_states`, a `stop` if it can, and each recurrent class.

    The discount plays no part. A length counts decisions, and a time adds up their durations. Both are infinite if
    the episode may never end.
    """

    view = "chain"

    model: Model
    policy: str | None  # None where no state has a choice
    is_exact: bool
    last_states: Ints  # the terminal ones; with a horizon, all that the episode may end in
    can_stop: bool
    settling: Settling | None = None  # None with a horizon
    beginning: Beginning | None = None
    lengths: Column | None = None  # from each state
    times: Column | None = None
    chances: tuple[Column, ...] = ()  # of each fate from each state, unless there are many fates

    def probability(self, ending: object) -> UserNumber:
        """Of ending in a terminal state, by `"stop"`, or `"never"`: a `sympy.Rational` if exact, otherwise a float."""
        chances, first = self._beginning().chances, len(self.last_states)
        if isinstance(ending, str) and ending in (STOP, NEVER) and ending not in self.model.states:
            fates = slice(first, first + self.can_stop) if ending == STOP else slice(first + self.can_stop, None)
            return as_number(total(chances.take(fates)), 0, self.is_exact)
        fate = np.flatnonzero(self.last_states == self.model.states.index(ending))
        if not len(fate) and self.settling:
            raise SpecError(f"state {self.model.states.describe(self.model.states.index(ending))} is not terminal")
        return as_number(total(chances.take(fate)), 0, self.is_exact)

    def length(self, state: object = None) -> "float | Expr":
        return self._expected(self._beginning().length if state is None else self.lengths, state)

    def time(self, state: object = None) -> "float | Expr":
        return self._expected(self._beginning().time if state is None else self.times, state)

    def stationary(self, state: object) -> UserNumber:
        """A state's share of the time within its recurrent class; 0 if it is in none."""
        if self.settling is None:
            raise SpecError("with a horizon there is no long run")
        return as_number(self.settling.stationary, self.model.states.index(state), self.is_exact)

    def long_run(self, state: object) -> UserNumber:
        """A state's share of the time, counting the chance of getting to its class."""
        return as_number(self._beginning().long_run, self.model.states.index(state), self.is_exact)

    def _expected(self, column: Column | None, state: object) -> "float | Expr":
        if column is None:
            raise SpecError("with a horizon, pass the state to chain")
        return as_number(column, 0 if state is None else self.model.states.index(state), self.is_exact)

    def _beginning(self) -> Beginning:
        if self.beginning is None:
            raise SpecError(f"{self.model.name} has no start, so pass a state to chain")
        return self.beginning


@overload
def chain(
    mdp: ModelLike,
    policy: object = None,
    state: object = None,
    *,
    steps: None = None,
    decimals: int | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> Chain: ...
@overload
def chain(
    mdp: ModelLike,
    policy: object = None,
    state: object = None,
    *,
    steps: int,
    decimals: int | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> StateDistributions: ...
def chain(
    mdp: ModelLike,
    policy: object = None,
    state: object = None,
    *,
    steps: int | None = None,
    decimals: int | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> Chain | StateDistributions:
    """The chance of each ending, the expected length and the stationary distribution, from `state` or the start.

    The policy is any that `evaluate` takes, and by default the optimal one. With `steps`, it gives instead the
    distribution of the state after each of them.
    """
    model = as_model(mdp, "chain", *Feature, **loading) if isinstance(mdp, Model) else _loaded(mdp, policy, loading)
    check_count("steps", steps, 0, inf if model.horizon is None else model.horizon)
    index = None if state is None else model.states.index(state)
    weights = initial_weights(model, index)
    if weights is None and (steps is not None or model.horizon is not None):
        raise SpecError(Diagnostic("with steps or a horizon, the chain needs a start", help="name one with --state"))
    if policy is None and model.process.n_choices > model.process.n_states:
        policy = "optimal"
    task = Task(_undiscounted(model), None if policy is None else resolve_policy(model, policy))
    bare = Chain(model, task.policy.name if task.policy else None, is_exact_affordable(task), np.arange(0), False)
    found: Chain | StateDistributions
    with np.errstate(all="ignore"):
        if weights is not None and steps is not None:
            found = distributions(task, weights, steps)
        elif weights is not None and model.horizon is not None:
            found = _staged(bare, task, index, weights)
        else:
            found = _endless(bare, task.problem().process, index, weights)
    return found.presented(decimals=decimals, title=title)


def _loaded(mdp: FilePath | FrameLike, policy: object, loading: Loading) -> Model:
    """The criterion only serves to find the optimal policy, so otherwise a format that has none may do without."""
    source = opened(mdp, **loading)
    try:
        return source.build()
    except SpecError:
        if source.kind not in (TABLE, GYMNASIUM) or changes_criterion(source.overrides):
            raise
        model = source.overridden(Overrides(discount=1)).build()
        is_optimal = policy is None or (isinstance(policy, str) and policy == "optimal")
        if is_optimal and model.process.n_choices > model.process.n_states:
            raise
        return model


def _undiscounted(model: Model) -> Model:
    """So that its rows are probabilities, where each step would have its own discount in them."""
    timing = model.process.timing
    return replace(model, process=replace(model.process, timing=Timing(timing.duration))) if timing else model


def initial_weights(model: Model, state: int | None) -> Column | None:
    """The chance of beginning in each state: in this one if it is given, otherwise by `start` if there is one."""
    rules_at(model, None, state)
    start = model.start if state is None else Start(np.array([state]), repeated(ONE, 1))
    if start is None:
        return None
    position = np.zeros(len(model.states), np.int64)
    position[start.states] = np.arange(1, len(start.states) + 1)
    return Joined([repeated(ZERO, 1), start.probability]).take(position)


def _endless(bare: Chain, process: Process, state: int | None, weights: Column | None) -> Chain:
    terminal, settling = bare.model.terminal, Settling(process, bare.is_exact)
    flow, stops = settling.transient, _stops(process, terminal)
    last_states, can_stop = np.flatnonzero(terminal), bool((process.ends & ~terminal).any())
    if process.timing and len(instant := np.flatnonzero(~settling.classes.holding(process.timing.duration.signs > 0))):
        where = bare.model.states.describe(settling.classes.first[instant[0]])
        raise SpecError(f"there is no long run: from state {where} the policy goes on for ever, and no time passes")
    deciding = indicator(~terminal & ~settling.recurrent)
    waiting = settling.time_of(deciding)
    never_ends = np.where(search_backward(process, settling.recurrent).reached, np.inf, 0)
    beginning, chances = None, []
    if weights is not None:
        visits = flow.visits(weights)
        fates = [visits.take(last_states), *[total(visits * stops)] * can_stop, settling.by_class(visits)]
        may_never_end = never_ends[weights.signs > 0].max(keepdims=True)
        length, time = (Extended(total(visits * each), may_never_end) for each in (deciding, waiting))
        beginning = Beginning(state, Joined(fates), length, time, settling.time_of(settling.long_run(visits)))
    if 1 < len(last_states) + can_stop + len(settling.classes) <= MOST_FATES:
        targets = [indicator(np.arange(len(terminal)) == last) for last in last_states] + [stops] * can_stop
        targets += [indicator(settling.classes.of_state == number) for number in range(len(settling.classes))]
        chances = list(map(flow.totals, targets))
    lengths = Extended(flow.totals(deciding), never_ends)
    times = Extended(flow.totals(waiting), never_ends) if process.timing else lengths
    found = replace(bare, last_states=last_states, can_stop=can_stop, settling=settling, beginning=beginning)
    return replace(found, lengths=lengths, times=times, chances=tuple(chances))


def _staged(bare: Chain, task: Task, state: int | None, weights: Column) -> Chain:
    nothing, settled = repeated(ZERO, len(weights)), Flow(task.problem().process, bare.is_exact).settled
    ended = stopped = deciding = waiting = nothing
    for stage, chances in enumerate(staged_visits(task, weights, task.stages.horizon, bare.is_exact, discounted=False)):
        terminal, process = bare.model.at(stage).terminal, task.problem(stage).process
        ended = settled(ended + chances * indicator(terminal))
        stopped = settled(stopped + chances * _stops(process, terminal))
        going_on = chances * indicator(~terminal)
        deciding = settled(deciding + going_on)
        waiting = settled(waiting + (going_on * process.timing.duration if process.timing else going_on))
    last_states, can_stop = np.flatnonzero(ended.signs > 0), bool((stopped.signs > 0).any())
    fates = Joined([ended.take(last_states), *[total(stopped)] * can_stop])
    beginning = Beginning(state, fates, total(deciding), total(waiting), nothing)
    return replace(bare, last_states=last_states, can_stop=can_stop, beginning=beginning)


def _stops(process: Process, terminal: Bools) -> Column:
    """The chance that each state's step ends the episode."""
    rest = repeated(ONE, process.n_states) + -process.probability.sums(process.outcome_start)
    return rest * indicator(process.ends & ~terminal)
