"""The tabular methods of Sutton and Barto's chapters 5 and 6, on given episodes.

Each moves one estimate towards a target, by a step size alpha:

    estimate <- estimate + alpha * (target - estimate)

    Monte Carlo   V(s)      G = r + discount * r' + discount^2 * r'' + ...
    TD(0)         V(s)      r + discount * V(s')
    SARSA         Q(s, a)   r + discount * Q(s', a')
    Q-learning    Q(s, a)   r + discount * max Q(s', .)

With a step size of 1/n at the n-th update, an estimate is the mean of its targets.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeAlias

from mdpdsl.core.model import Model
from mdpdsl.core.numbers import ONE, ZERO, Rational
from mdpdsl.core.process import END
from mdpdsl.questions.learning.episodes import Transition

EstimateKey: TypeAlias = tuple[int, str | None]  # a state, and for Q an action

MOST_TERMS = 12  # of a return, that are kept to be shown


@dataclass(frozen=True)
class UpdateTarget:
    key: EstimateKey
    value: Rational
    rewards: Sequence[Rational]  # the step's own; for Monte Carlo, those that follow too
    ahead: Sequence[Rational] = ()  # the estimates at the next state, of which the best counts


@dataclass(frozen=True)
class EstimateUpdate:
    target: UpdateTarget
    step_size: Rational
    old: Rational
    new: Rational


@dataclass
class Learner:
    """Each method yields the targets of one episode. It reads the estimates as they are when a target is asked for."""

    model: Model  # for the discount, the sign and each state's actions; its probabilities are never read
    alpha: Rational | None  # None to average
    estimates: dict[EstimateKey, Rational] = field(default_factory=lambda: defaultdict(Rational))
    visits: Counter[EstimateKey] = field(default_factory=Counter)

    def update(self, target: UpdateTarget) -> EstimateUpdate:
        self.visits[target.key] += 1
        step_size, old = self.alpha or ONE / self.visits[target.key], self.estimates[target.key]
        self.estimates[target.key] = new = old + step_size * (target.value - old)
        return EstimateUpdate(target, step_size, old, new)

    def every_visit(self, episode: Sequence[Transition]) -> Iterator[UpdateTarget]:
        rewards, returns = [step.reward for step in episode], [ZERO]
        for reward in reversed(rewards):
            returns.append(reward + self.model.discount * returns[-1])
        for time, step in enumerate(episode):
            yield UpdateTarget((step.state, None), returns.pop(), rewards[time : time + MOST_TERMS + 1])

    def first_visit(self, episode: Sequence[Transition]) -> Iterator[UpdateTarget]:
        first: dict[EstimateKey, UpdateTarget] = {}
        for target in self.every_visit(episode):
            first.setdefault(target.key, target)
        yield from first.values()

    def td(self, episode: Sequence[Transition]) -> Iterator[UpdateTarget]:
        for step in episode:
            yield self._bootstrapped((step.state, None), step, [None])

    def sarsa(self, episode: Sequence[Transition]) -> Iterator[UpdateTarget]:
        """An episode that is cut off has no next action, so its last step gives no update."""
        for step, following in pairwise(episode):
            yield self._bootstrapped((step.state, step.action), step, [following.action])
        if not is_cut_off(episode, self.model):
            yield from self.q_learning(episode[-1:])

    def q_learning(self, episode: Sequence[Transition]) -> Iterator[UpdateTarget]:
        for step in episode:
            actions = [] if step.next_state == END else list(self.model.actions(step.next_state))
            yield self._bootstrapped((step.state, step.action), step, actions or [None])

    def _bootstrapped(self, key: EstimateKey, step: Transition, actions: Sequence[str | None]) -> UpdateTarget:
        ahead = [] if step.next_state == END else [self.estimates[step.next_state, action] for action in actions]
        best = (min if self.model.minimize else max)(ahead, default=ZERO)
        return UpdateTarget(key, step.reward + self.model.discount * best, [step.reward], ahead)


def is_cut_off(episode: Sequence[Transition], model: Model) -> bool:
    return episode[-1].next_state != END and not model.terminal[episode[-1].next_state]
