"""What does a policy earn when it is really played?"""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Unpack

import numpy as np

from mdpdsl.core.arrays import Bools, Floats, Ints, group_sums
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.limits import MAX_EPISODES, MAX_SHOWN_EPISODES
from mdpdsl.core.model import NO_ACTION, Feature, Model
from mdpdsl.core.numbers import Number, to_float
from mdpdsl.core.policy import Policy
from mdpdsl.core.process import END, Process
from mdpdsl.core.progress import announce
from mdpdsl.core.result import Result
from mdpdsl.formats.loading import Loading
from mdpdsl.numerics.graphs.search import search_backward
from mdpdsl.questions.arguments import ModelLike, as_model, check_count
from mdpdsl.questions.experiments.sampling import Turn, discount_over, play
from mdpdsl.questions.policies import resolve_policy
from mdpdsl.questions.values import evaluate, solve
from mdpdsl.reductions.time import discounted
from mdpdsl.solving.solution import Solution, ToleranceWarning
from mdpdsl.solving.start import starting_at, value_at_start

_MAX_STEPS = 100_000
_STEPS_FOR_A_GAIN = 2 * 840  # the length of any cycle of up to 8 steps divides each half
_STEPS_WITH_NO_WAY_OUT = 1000
_STEPS_SHOWN = 1000
_STEPS_BETWEEN_LOOKS = 16


@dataclass(frozen=True)
class EpisodeStep:
    """A step of an episode. The last may have no action: it collects a terminal or final value."""

    state: int
    action: str | None
    reward: float
    next_state: int | None
    time: float | None = None  # at which it begins, where steps take time


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Result):
    """Sampled episodes, beside the value that they estimate. Under `minimize`, a return is a cost."""

    view = "simulation"

    solution: Solution  # of the policy played
    seed: int
    returns: Floats  # of each episode; under `average`, its mean reward per step
    lengths: Ints  # the actions that each took
    ended: Bools  # False for one that was cut off
    cut_off_bound: float  # on how far the steps that were not played could move the mean
    shown: Sequence[Sequence[EpisodeStep]]

    @property
    def model(self) -> Model:
        return self.solution.model

    @property
    def episodes(self) -> int:
        return len(self.returns)

    @property
    def mean(self) -> float:
        return _mean_and_error(self.returns)[0]

    @property
    def standard_error(self) -> float:
        """Of the mean; nan for one episode."""
        return _mean_and_error(self.returns)[1]

    @property
    def cut_off(self) -> int:
        """How many episodes had not ended. The mean includes what they had earned."""
        return int(np.count_nonzero(~self.ended))

    @property
    def value(self) -> float:
        """The policy's true value at the start."""
        return to_float(self.start_value)

    @property
    def start_value(self) -> Number:
        return value_at_start(self.solution.at())

    @property
    def ok(self) -> bool:
        return self.solution.ok

    @property
    def is_truncated(self) -> bool:
        """Whether the steps that were not played matter, so that the mean does not estimate the true value."""
        noise = max(float(np.nan_to_num(self.standard_error)), 1e-9 * abs(self.mean))
        return self.cut_off_bound > noise and not self.solution.model.criterion.average

    @property
    def warning(self) -> str | None:
        if not self.is_truncated:
            return None
        counts = f"{self.cut_off:,} of {self.episodes:,} episodes were cut off"
        return f"{counts}, so the mean does not estimate the true value; a larger --max-steps plays them further"

    @property
    def shortfall(self) -> str | None:
        return self.solution.shortfall or self.warning


def simulate(
    mdp: ModelLike,
    policy: object = "optimal",
    episodes: int = 10_000,
    seed: int = 0,
    *,
    state: object = None,
    max_steps: int | None = None,
    show: int = 0,
    backend: str = "auto",
    tolerance: float = 1e-6,
    sweeps: int | None = None,
    budget: float | None = None,
    decimals: int | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> Simulation:
    """Play episodes from `start`, or from `state`. The policy is anything that `evaluate` takes.

    An episode is cut off after `max_steps` actions. The first `show` episodes are kept step by step.
    The other arguments are those of `solve`, which finds the true value.
    """
    check_count("episodes", episodes, 1, MAX_EPISODES)
    check_count("show", show, 0, MAX_SHOWN_EPISODES)
    check_count("the seed", seed, 0, math.inf)
    check_count("the limit on steps", max_steps, 1, math.inf)
    given = as_model(mdp, "simulate", *Feature, **loading)
    model = starting_at(given, state)
    if given.process.timing and not given.itemise:
        raise SpecError(f"{given.name} has the mean time of each step, but not the times that simulate must draw")
    if (policy is None or (isinstance(policy, str) and policy == "optimal")) and (
        state is None or not given.constraints
    ):
        solution = solve(model, backend, tolerance, sweeps=sweeps, budget=budget)
        played = solution.policy
    else:
        played = resolve_policy(given, "optimal" if policy is None else policy)
        solution = evaluate(model, played, backend, tolerance, sweeps=sweeps, budget=budget)
    run = _Simulator(model, played, int(episodes), max_steps, [[] for _ in range(min(show, episodes))])
    with np.errstate(all="ignore"):
        simulation = run.simulation(solution, int(seed))
    if simulation.warning and max_steps is None:
        warnings.warn(simulation.warning, ToleranceWarning, stacklevel=2)
    return simulation.presented(decimals=decimals, title=title)


@dataclass
class _Simulator:
    model: Model
    policy: Policy
    episodes: int
    max_steps: int | None
    shown: list[list[EpisodeStep]]
    returns: Floats = field(init=False)
    clock: Floats = field(init=False)  # of each episode, where steps take time

    def simulation(self, solution: Solution, seed: int) -> Simulation:
        self.returns, lengths = np.zeros(self.episodes), np.zeros(self.episodes, np.int64)
        random, is_timed = np.random.default_rng(seed), bool(self.model.process.timing)
        self.clock, quarters = np.zeros(self.episodes * is_timed), np.zeros((2, 2, self.episodes * is_timed))
        for turn in play(self.model, self.policy, self.episodes, random):
            moves, episodes, drawn = turn.moves, turn.episodes, turn.drawn
            going, states = turn.survivors, turn.states
            if turn.time == self._limit:  # no more actions, but arriving in a terminal state still counts
                acts = moves.model.action[moves.choice[drawn]] != NO_ACTION
                going, states = episodes[acts], moves.model.process.state_of[moves.choice[drawn[acts]]]
                episodes, drawn = episodes[~acts], drawn[~acts]
            these = slice(None) if len(episodes) == self.episodes else episodes
            if is_timed:
                paid, worth, taken = moves.lived(drawn, random)
                self._record(turn, episodes, drawn, paid)
                self.returns[these] += discount_over(self.model, self.clock[these]) * worth
                self.clock[these] += taken
                if self.model.criterion.average and turn.time >= self._limit // 2:
                    quarters[:, int(4 * turn.time >= 3 * self._limit), these] += paid, taken
            else:
                self._record(turn, episodes, drawn, paid := moves.reward[drawn])
                self.returns[these] += self._weight(turn.time) * paid
            if len(going) < len(turn.episodes):
                over = np.flatnonzero(moves.successor[drawn] == END)
                lengths[episodes[over]] = turn.time + (moves.model.action[moves.choice[drawn[over]]] != NO_ACTION)
            time = min(turn.time + 1, self._limit)
            if turn.time == self._limit or (time % _STEPS_BETWEEN_LOOKS == 0 and self._is_enough(time, going, states)):
                break
        ended = np.ones(self.episodes, bool)
        ended[going], lengths[going] = False, time
        if self.model.criterion.average:
            self.returns = _per_unit_of_time(*quarters) if is_timed else self.returns
            self.returns[ended] = 0
        return Simulation(
            solution, seed, self.returns, lengths, ended, self._remainder(time, going, states), self.shown
        )

    @cached_property
    def _limit(self) -> int:
        if self.max_steps is None and self.model.horizon is not None:
            return self.model.horizon
        return self.max_steps or (_STEPS_FOR_A_GAIN if self.model.criterion.average else _MAX_STEPS)

    @cached_property
    def _discount(self) -> float:
        return to_float(self.model.discount)

    def _weight(self, time: int) -> float:
        """A gain is measured over the second half of the steps, when the start matters less."""
        if self.model.criterion.average:
            return (time >= self._limit // 2) / (self._limit - self._limit // 2)
        return self._discount**time

    def _record(self, turn: Turn, episodes: Ints, drawn: Ints, paid: Floats) -> None:
        moves = turn.moves
        if self.shown and turn.time < _STEPS_SHOWN:
            for episode, item, reward in zip(
                episodes[: episodes.searchsorted(len(self.shown))], drawn, paid, strict=False
            ):
                choice, successor = int(moves.choice[item]), int(moves.successor[item])
                state, action = int(moves.model.process.state_of[choice]), moves.model.action_name(choice)
                following = None if successor == END else successor
                time = float(self.clock[episode]) if len(self.clock) else None
                self.shown[episode].append(EpisodeStep(state, action, float(reward) + 0.0, following, time))

    def _is_enough(self, time: int, going: Ints, states: Ints) -> bool:
        """Whether more steps can only change the mean by far less than its error, or can never finish the job."""
        announce(f"step {time:,}: {len(states):,} episodes are running", 1 - len(states) / self.episodes)
        if self.max_steps or self.model.horizon is not None or self.model.criterion.average:
            return False
        if ((self._discounts(time, going) > 1e-12) & self._can_end[states]).any():  # one that can end gets time to
            return False
        if self._discount == 1 and time >= _STEPS_WITH_NO_WAY_OUT:
            return True
        mean, error = _mean_and_error(self.returns)
        return self._remainder(time, going, states) <= max(1e-15 * abs(mean), float(np.nan_to_num(error)) / 100)

    def _remainder(self, time: int, going: Ints, states: Ints) -> float:
        """From the rewards alone, so that the simulation stays independent of the solver."""
        if not len(states):
            return 0.0
        if self.model.horizon is not None or self.model.criterion.average:
            return math.inf
        share = float((self._can_earn[states] * self._discounts(time, going)).sum()) / self.episodes
        if self._discount == 1:
            return math.inf if share else 0.0
        return share and share * self._largest_reward * self._steps_that_count

    def _discounts(self, time: int, going: Ints) -> Floats:
        return discount_over(self.model, self.clock[going] if len(self.clock) else np.array([time]))

    @cached_property
    def _steps_that_count(self) -> float:
        """A bound on the sum of all the discounts to come: if k steps always discount by d, it is k / (1 - d)."""
        if not self._chain.timing:
            return 1 / (1 - self._discount)
        rows, left = discounted(self._chain, self.model.discount).process, np.ones(self._chain.n_states)
        for steps in range(1, _STEPS_WITH_NO_WAY_OUT):
            left = group_sums(rows.probability.floats * left[rows.successor], rows.outcome_start)
            if left.max() < 1 - 1e-9:
                return steps / (1 - float(left.max()))
        return math.inf

    @cached_property
    def _chain(self) -> Process:
        return self.policy.at(0).chain(self.model.process)

    @cached_property
    def _largest_reward(self) -> float:
        return float(np.abs(self._chain.reward.floats).max())

    @cached_property
    def _can_end(self) -> Bools:
        return search_backward(self._chain, to_end=True).reached

    @cached_property
    def _can_earn(self) -> Bools:
        return search_backward(self._chain, self._chain.reward.floats != 0).reached


def _per_unit_of_time(paid: Floats, taken: Floats) -> Floats:
    """From two stretches of each episode. A ratio of sums is biased, and the jackknife removes most of that."""
    whole = np.nan_to_num(paid.sum(axis=0) / taken.sum(axis=0), posinf=0, neginf=0)
    return np.asarray(np.where((taken > 0).all(axis=0), 2 * whole - (paid / taken).mean(axis=0), whole))


def _mean_and_error(returns: Floats) -> tuple[float, float]:
    """About the first return and to scale, so that equal returns give no error and huge ones do not overflow."""
    with np.errstate(all="ignore"):
        deviations = returns - returns[0]
        scale = float(np.abs(deviations).max()) or 1.0
        deviations /= scale
        spread = float(deviations.std(ddof=1)) if len(returns) > 1 else math.nan
        return float(returns[0] + scale * deviations.mean()), scale * spread / math.sqrt(len(returns))
