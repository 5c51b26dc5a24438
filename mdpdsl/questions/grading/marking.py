"""The mark of one answer: its values against the truth, and its policy by what it earns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from mdpdsl.core.arrays import Bools, Ints
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.numbers import ZERO, Number, parse_rational, to_float
from mdpdsl.core.policy import Policy, Rule
from mdpdsl.core.states import spell
from mdpdsl.numerics.graphs.components import OUTSIDE, end_components
from mdpdsl.questions.answers.reading import AnswerSheet, Plays, Written
from mdpdsl.questions.grading.accuracy import Accuracy, Doubt, Truth
from mdpdsl.questions.grading.exercise import Exercise
from mdpdsl.questions.grading.slips import Slip, Slips
from mdpdsl.questions.matching import ABSENT

MOST_FAULTS = 100  # of each kind, listed for one answer; all are counted


@dataclass(frozen=True)
class Fault:
    kind: str  # value or action
    state: str
    stage: int | None
    written: str | None
    expected: Any  # a number, or the names of the optimal actions
    reason: str
    loss: Number | None = None  # what the policy loses from this state


@dataclass
class Tally:
    right: int = 0
    asked: int = 0


@dataclass
class Mark:
    """`values` and `actions` are None where the answer has none. Losses are exact where the solution is."""

    name: str
    stages: Sequence[int] = ()  # those that were graded, with a horizon
    values: Tally | None = None
    actions: Tally | None = None
    loss: Number | None = None  # in the state where it is largest; nan if the policy has no total
    loss_at_start: Number | None = None
    faults: list[Fault] = field(default_factory=list)
    slip: Slip | None = None
    refusal: SpecError | None = None
    doubt: Doubt = Doubt.NONE
    bound: float = 0.0  # on the error of the losses and expected values, where they are floats

    @property
    def ok(self) -> bool:
        return not self.faults and self.refusal is None and self.doubt < Doubt.GRAVE

    @property
    def score(self) -> float | None:
        """The share of the values and actions that are right."""
        if self.refusal or self.doubt == Doubt.GRAVE:
            return None
        tallies = [tally for tally in (self.values, self.actions) if tally]
        asked = sum(tally.asked for tally in tallies)
        return sum(tally.right for tally in tallies) / asked if asked else 1.0


class Marker:
    def __init__(self, exercise: Exercise, accuracy: Accuracy) -> None:
        self.exercise, self.model, self.accuracy = exercise, exercise.model, accuracy
        self._slips = Slips(exercise, accuracy)

    def mark(self, sheet: AnswerSheet) -> Mark:
        mark, earned = Mark(sheet.entries.name, () if self.model.horizon is None else sheet.stages), None
        if sheet.entries.actions is not None and self.exercise.asks_for_optimum:
            earned = self._mark_policy(mark, sheet)
        elif sheet.entries.values is None:
            raise SpecError(f"{mark.name} has no values, and this exercise asks for nothing else")
        if sheet.entries.values is not None:
            self._mark_values(mark, sheet, earned if mark.faults else None)
        return self._exact.mark(sheet) if mark.doubt and not self.exercise.insists else mark

    @cached_property
    def _exact(self) -> "Marker":
        return Marker(self.exercise.exactly, self.accuracy)

    def _mark_values(self, mark: Mark, sheet: AnswerSheet, earned: Exercise | None) -> None:
        mark.values, slips = Tally(), []
        for stage in sheet.stages:
            written, truth = _sharpened(sheet, stage, self.accuracy), self.exercise.truth(stage)
            comparison = self.accuracy.of_values(written, truth)
            asked = self._asked(stage)
            wrong = ~comparison.right & (asked | (written.given & self._exists(stage)))
            mark.doubt, mark.bound = max(mark.doubt, comparison.doubt), max(mark.bound, truth.bound or 0.0)
            mark.values.asked += int((asked | wrong).sum())
            mark.values.right += int((asked & ~wrong).sum())
            for state in _listed(mark, "value", wrong):
                text = written.numerals[state]
                reason = self._why_not(text, state, truth)
                mark.faults.append(Fault("value", *self._place(state, stage), text, truth.at(state), reason))
            if (wrong := wrong & written.given).any():
                slips.append(self._slips.explaining(written, wrong, stage, earned.truth(stage) if earned else None))
        mark.slip = slips[0] if len(set(slips)) == 1 else None

    def _why_not(self, text: str | None, state: int, truth: Truth) -> str:
        if text is None:
            return "missing"
        alone = Written(np.array([text], object)), truth.take(np.array([state]))
        is_coarse = replace(self.accuracy, digits=0).of_values(*alone).right[0]
        return f"fewer than {self.accuracy.digits} significant digits" if is_coarse else "wrong"

    def _mark_policy(self, mark: Mark, sheet: AnswerSheet) -> Exercise | None:
        """Where the answer is silent, or names an action that is not there, the optimal policy stands in."""
        model, rules = self.model, list(self.exercise.solution.policy.rules)
        plays = {stage: sheet.plays(stage, model.at(stage)) for stage in sheet.stages if stage != model.horizon}
        for stage, each in plays.items():
            rules[stage] = each.rule(rules[stage].choice)
        earned = self._earnings(Policy(mark.name, rules))
        mark.actions, mark.loss = Tally(), ZERO if earned else np.nan
        for stage in reversed(plays):  # a later mistake is no fault of the actions before it
            blamed = self._blamed(rules[stage], stage, self._losing(mark, earned, stage), not mark.faults)
            asked = self._asked(stage)
            wrong = asked & (blamed | (plays[stage].choice == ABSENT))
            mark.actions.asked += int(asked.sum())
            mark.actions.right += int((asked & ~wrong).sum())
            cells = sheet.cells(sheet.entries.actions, stage)
            states = _listed(mark, "action", wrong)
            mark.faults[:0] = [self._fault(state, stage, cells[state], plays[stage], earned) for state in states]
        if mark.faults and mark.loss == 0:  # only thanks to the stand-in
            mark.loss = None
        elif earned and model.start and 0 in plays:
            losses, chances = self._losses(earned, 0, model.start.states), model.start.probability
            if float in map(type, losses):
                mark.loss_at_start = float(np.dot(list(map(to_float, losses)), chances.floats))
            else:
                mark.loss_at_start = sum(losses * chances.exact, ZERO)
        return earned

    def _earnings(self, policy: Policy) -> Exercise | None:
        """None if the policy has no total."""
        pairs = zip(policy.rules, self.exercise.solution.policy.rules, strict=True)
        if all(np.array_equal(theirs.choice, ours.choice) for theirs, ours in pairs):
            return self.exercise
        earned = replace(self.exercise, policy=policy)
        try:
            earned.truth(0)
        except SpecError:
            return None
        return earned

    def _losing(self, mark: Mark, earned: Exercise | None, stage: int) -> Bools:
        """The states from which the policy loses more than the tolerance. The largest loss goes into the mark."""
        asked = self._asked(stage)
        if earned is None:
            return asked
        comparison = self.accuracy.of_earnings(earned.truth(stage), self.exercise.truth(stage))
        losing = asked & ~comparison.right
        worst = self._losses(earned, stage, self._worst(earned, stage, losing if losing.any() else asked))
        mark.loss, mark.doubt = max([mark.loss, *worst], key=to_float), max(mark.doubt, comparison.doubt)
        mark.bound = earned.solution.error_bound + self.exercise.solution.error_bound
        return np.asarray(losing)

    def _blamed(self, rule: Rule, stage: int, losing: Bools, is_unexplained: bool) -> Bools:
        """A state may lose through another's mistake. At fault are worse actions, and ties that only go round."""
        best = self.exercise.solution.at(stage)
        is_tied = np.logical_and.reduceat(best.optimal[rule.choice], rule.start[:-1])
        departs = (np.diff(rule.start) > 1) | (rule.choice[rule.start[:-1]] != best.choice)
        blamed = losing & ~is_tied
        if losing.any() and self.model.horizon is None and self.model.discount == 1:
            blamed |= losing & departs & (end_components(rule.chain(self.model.process), is_tied).of_state != OUTSIDE)
        return np.asarray(losing & departs if is_unexplained and not blamed.any() else blamed)

    def _fault(self, state: int, stage: int, written: Any, plays: Plays, earned: Exercise | None) -> Fault:
        rules, best = self.model.at(stage), self.exercise.solution.at(stage)
        names = [name for name, choice in rules.actions(state).items() if best.optimal[choice]]
        place = "action", *self._place(state, stage), None if written is None else _spelt(written)
        if plays.choice[state] == ABSENT:
            return Fault(*place, names, "missing" if written is None else "not available")
        loss = self._losses(earned, stage, np.array([state]))[0] if earned else np.nan
        if best.optimal[list(plays.mixtures.get(state, [plays.choice[state]]))].all():
            return Fault(*place, [rules.action_name(best.choice[state])], "ties, but does not earn V*", loss)
        return Fault(*place, names, "not optimal", loss)

    def _worst(self, earned: Exercise, stage: int, among: Bools) -> Ints:
        with np.errstate(all="ignore"):
            gap = np.abs(self.exercise.truth(stage).column.floats - earned.truth(stage).column.floats)
        return np.flatnonzero(among)[np.argsort(np.nan_to_num(gap[among]))[-1:]]

    def _losses(self, earned: Exercise, stage: int, states: Ints) -> Any:
        pairs = ((self.exercise.truth(stage).at(state), earned.truth(stage).at(state)) for state in states.tolist())
        return np.array([_distance(*pair) for pair in pairs], object)

    def _exists(self, stage: int) -> Bools:
        return np.ones(len(self.model.states), bool) if self.model.exists is None else self.model.exists[stage]

    def _asked(self, stage: int) -> Bools:
        """The states that an answer may not leave out. At the horizon, those that were not terminal before it."""
        return self._exists(stage) & ~self.model.at(0 if stage == self.model.horizon else stage).terminal

    def _place(self, state: int, stage: int) -> tuple[str, int | None]:
        return self.model.states.label(state), None if self.model.horizon is None else stage


def _listed(mark: Mark, kind: str, wrong: Bools) -> Sequence[int]:
    room = MOST_FAULTS - sum(fault.kind == kind for fault in mark.faults)
    return list(map(int, np.flatnonzero(wrong)[:room]))


def _distance(a: Number, b: Number) -> Number:
    if float not in (type(a), type(b)):
        return abs(a - b)
    return ZERO if to_float(a) == to_float(b) else abs(to_float(a) - to_float(b))


def _spelt(action: Any) -> str:
    return " | ".join(f"{name}: {each}" for name, each in action.items()) if isinstance(action, dict) else spell(action)


def _sharpened(sheet: AnswerSheet, stage: int, accuracy: Accuracy) -> Written:
    """Where a float is too coarse for the tolerance, the `exact` fraction that it stands for takes its place."""
    written = sheet.values(stage)
    if sheet.entries.exact is None:
        return written
    numerals, exact = written.numerals.copy(), sheet.cells(sheet.entries.exact, stage)
    for state in np.flatnonzero(written.error() > accuracy.tolerance / 2).tolist():
        try:
            if isinstance(exact[state], str) and to_float(parse_rational(exact[state])) == written.floats[state]:
                numerals[state] = exact[state] if "/" in exact[state] else numerals[state]
        except ValueError:  # an infinity, or a column of the writer's own
            continue
    return Written(numerals)
