"""The usual slips. Each is made on purpose, and is named only if it gives every value that the answer has."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice
from typing import TypeAlias

import numpy as np

from mdpdsl.algorithms.value_iteration import gauss_seidel, value_iteration
from mdpdsl.core.arrays import Bools, Floats
from mdpdsl.core.columns import Column, Floating, Pooled, exact_column
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.model import NO_ACTION, Model
from mdpdsl.core.numbers import ONE, ZERO, Rational
from mdpdsl.core.policy import Policy, Rule
from mdpdsl.numerics.bellman import action_values, best_values, first_reaching
from mdpdsl.numerics.problem import Step, zeros
from mdpdsl.questions.answers.reading import Written
from mdpdsl.questions.grading.accuracy import Accuracy, Truth
from mdpdsl.questions.grading.exercise import Exercise
from mdpdsl.solving.task import Task

_MOST_SWEEPS = 200
_MOST_WORK = 2 * 10**6  # entries visited by all the sweeps that are tried


@dataclass(frozen=True)
class Slip:
    name: str  # for programs
    explanation: str


_Candidate: TypeAlias = tuple[Slip, Callable[[], Truth]]  # a slip, and how to make it

_SIGN = Slip("wrong_sign", "the sign is wrong: each value is the negative of the right one")
_DIRECTION = Slip("wrong_sign", "the sign is wrong: these values take the worst action in each state, not the best")
_DISCOUNTED = Slip("first_reward_discounted", "the first reward is discounted: it should count in full")
_TERMINAL = Slip("terminal_value_left_out", "a terminal value is left out: these values take it as 0")
_TOO_FEW = Slip("one_sweep_too_few", "one sweep too few: these are the values before the last one")
_IN_PLACE = Slip("in_place", "in-place sweeps, where synchronous ones were asked for: a new value was used at once")
_OWN_POLICY = Slip("worse_policy", "right values for a worse policy: the one in this answer")
_SOME_POLICY = Slip("worse_policy", "right values for a worse policy")


class Slips:
    def __init__(self, exercise: Exercise, accuracy: Accuracy) -> None:
        self.exercise, self.model, self.accuracy = exercise, exercise.model, accuracy
        self._varied = cache(lambda vary: replace(exercise, model=vary(self.model)))
        self._sweeps = cache(self._swept)
        self._one_fewer = replace(exercise, sweeps=exercise.sweeps and exercise.sweeps - 1)

    def explaining(self, written: Written, wrong: Bools, stage: int, earned: Truth | None) -> Slip | None:
        """`wrong` marks the values that are given and wrong; `earned` is what the answer's own policy is worth."""
        compared = written.given & ~self.model.at(stage).terminal
        if not (wrong & compared).any():
            return _TERMINAL if wrong.any() and not written.floats[wrong].any() else None
        index, probe = np.flatnonzero(compared), int((wrong & compared).argmax())
        values, first = Written(written.numerals[index]), written.floats[probe]
        reach = self.accuracy.reach(written.numerals[probe]) + 1e-9 * abs(first)
        with np.errstate(all="ignore"):
            for slip, made in self._candidates(written, stage, earned):
                with suppress(SpecError):  # a varied model may have no total
                    truth = made()
                    if abs(truth.column.floats[probe] - first) > 2 * (reach + (truth.bound or 0)):
                        continue  # most slips fail here, at no cost
                    if self.accuracy.of_values(values, truth.take(index)).right.all():
                        return slip
        return None

    def _candidates(self, written: Written, stage: int, earned: Truth | None) -> Iterator[_Candidate]:
        exercise, model, truth = self.exercise, self.model, self.exercise.truth(stage)

        def varied(vary: Callable[[Model], Model]) -> Callable[[], Truth]:
            return lambda: self._varied(vary).truth(stage)

        if earned:
            yield _OWN_POLICY, lambda: earned
        yield _SIGN, lambda: Truth(-truth.column, truth.bound)
        if exercise.sweeps:
            yield _TOO_FEW, lambda: self._one_fewer.truth(stage)
        elif model.horizon is not None and stage < model.horizon:
            yield _TOO_FEW, lambda: exercise.truth(stage + 1)
        if model.discount != 1 and not model.process.timing:
            yield _DISCOUNTED, lambda: _approximately(truth.column.floats * float(model.discount), truth.bound)
            yield _DISCOUNTED, varied(_discounting_at_once)
        if model.final is not None or model.process.reward.signs[model.action == NO_ACTION].any():
            yield _TERMINAL, varied(_without_terminal_values)
        yield from self._sweeps(stage)
        if exercise.asks_for_optimum and model.horizon is None and not model.criterion.average:
            implied = replace(exercise, policy=self._implied_policy(written))
            yield _SOME_POLICY, lambda: implied.truth(stage)
        if exercise.policy is None:
            yield _DIRECTION, varied(_reversed)

    def _swept(self, stage: int) -> list[_Candidate]:
        """The sweeps that were asked for, done in place; or, where none were, sweeps that stopped too soon."""
        model, task = self.model, Task(self.model, self.exercise.policy)
        problem, count = task.problem(), self.exercise.sweeps
        values, most = zeros(problem), min(_MOST_SWEEPS, _MOST_WORK // problem.process.size)
        if model.horizon is not None:
            if count is not None or model.is_staged:
                return []
            values, count = task.problem(model.horizon).process.reward.floats, model.horizon - stage

        def first(method: Callable[..., Iterator[Step]], count: int) -> list[Callable[[], Truth]]:
            sign, steps = -1 if model.minimize else 1, islice(method(problem, values), count)
            return [cache(partial(_approximately, sign * step.values)) for step in steps]

        if count is not None:
            return [(_IN_PLACE, made) for made in first(gauss_seidel, count if count <= most else 0)[-1:]]
        return [
            (_stopped_early(k, kind), made)
            for kind, method, count in [("synchronous", value_iteration, most), ("in-place", gauss_seidel, most // 4)]
            for k, made in enumerate(first(method, count), 1)
        ]

    def _implied_policy(self, written: Written) -> Policy:
        """In each state, the action whose Bellman equation the values come nearest to satisfying."""
        problem = Task(self.model).problem()
        values = np.where(written.given, written.floats, self.exercise.truth(0).column.floats)
        values, process = np.nan_to_num(-values if self.model.minimize else values), problem.process
        with np.errstate(all="ignore"):
            fit = np.nan_to_num(-np.abs(action_values(problem, values) - values[process.state_of]), nan=-np.inf)
        return Policy("implied", [Rule.pure(first_reaching(process, fit, best_values(process, fit)))])


def _stopped_early(count: int, kind: str) -> Slip:
    return Slip("stopped_early", f"too few sweeps: these are the values after {count} {kind} sweep{'s' * (count > 1)}")


def _approximately(values: Floats, bound: float | None = None) -> Truth:
    return Truth(Floating(values), (bound or 0.0) + 1e-12 * float(np.abs(values[np.isfinite(values)]).max(initial=0)))


def _rescaled(model: Model, of_actions: Rational, of_terminals: Rational) -> Model:
    factor: Column = Pooled((model.action == NO_ACTION).astype(np.uint8), exact_column([of_actions, of_terminals]))
    return replace(model, process=replace(model.process, reward=model.process.reward * factor), itemise=None)


def _discounting_at_once(model: Model) -> Model:
    return _rescaled(model, model.discount, ONE)


def _without_terminal_values(model: Model) -> Model:
    return replace(_rescaled(model, ONE, ZERO), final=None)


def _reversed(model: Model) -> Model:
    final = None if model.final is None else -model.final
    return replace(_rescaled(model, -ONE, -ONE), minimize=not model.minimize, final=final)
