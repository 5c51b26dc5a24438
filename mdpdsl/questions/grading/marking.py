"""The mark of one answer: its numbers against the truth, and its policy by what it earns."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from mdpdsl.core.arrays import Array, Bools, Ints
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import NO_ACTION
from mdpdsl.core.numbers import ZERO, Number, Rational, to_float
from mdpdsl.core.policy import Policy, Rule
from mdpdsl.numerics.graphs.components import OUTSIDE, end_components
from mdpdsl.questions.answers.entries import Part, Unreadable
from mdpdsl.questions.answers.reading import AnswerSheet, Plays, Written, spelt
from mdpdsl.questions.grading.accuracy import Accuracy, Doubt, Truth
from mdpdsl.questions.grading.exercise import Exercise, asked_states
from mdpdsl.questions.grading.marks import KINDS, MOST_FAULTS, Mark, Mistake, Tally
from mdpdsl.questions.grading.slips import Slips
from mdpdsl.questions.matching import ABSENT


class Marker:
    def __init__(self, exercise: Exercise, accuracy: Accuracy) -> None:
        self.exercise, self.model, self.accuracy = exercise, exercise.model, accuracy
        self._slips = Slips(exercise, accuracy)

    def mark(self, sheet: AnswerSheet, parts: Collection[Part], stages: Sequence[int]) -> Mark:
        """Whatever the sheet leaves out of these parts and stages is wrong."""
        mark = Mark(sheet.entries.name, () if self.model.horizon is None else stages, notes=list(sheet.entries.notes))
        mark.tallies = {part: Tally() for part in Part if part in parts}
        if unasked := [part for part in Part if part in sheet.entries.answered and part not in parts]:
            mark.notes.append(f"Not asked for, so not graded: {', '.join(unasked)}.")
        earned, deciding = None, [stage for stage in stages if stage != self.model.horizon]
        if Part.ACTIONS in parts and self.exercise.asks_for_optimum:
            earned = self._mark_policy(mark, sheet, deciding)
        elif Part.ACTIONS in parts:
            self._mark_greedy(mark, sheet, deciding)
        earned = earned if mark.faults else None
        for part in (part for part in mark.tallies if part != Part.ACTIONS):
            self._mark_numbers(mark, sheet, part, stages, earned)
        for stray in list(sheet.strays)[:MOST_FAULTS]:
            place = f"line {stray.cause.span.line}: " if stray.cause.span else ""
            mark.faults.append(Mistake("row", None, None, stray.text, None, place + _reason(stray.cause)))
        return self._exact.mark(sheet, parts, stages) if mark.doubt and not self.exercise.insists else mark

    @cached_property
    def _exact(self) -> "Marker":
        return Marker(self.exercise.exactly, self.accuracy)

    def _mark_numbers(
        self, mark: Mark, sheet: AnswerSheet, part: Part, stages: Sequence[int], earned: Exercise | None
    ) -> None:
        """A terminal state's value may be left out, but counts if it is given and wrong."""
        tally, slips = mark.tallies[part], []
        for stage in stages:
            (written, cells), truth = sheet.numbers(part, stage), self.exercise.truth(stage, part)
            rules, asked = self.model.at(stage), asked_states(self.model, stage)
            states = rules.process.state_of if part == Part.Q else np.arange(len(asked))
            occurs = True if self.model.exists is None else self.model.exists[stage][states]
            asked = asked[states] & ~np.isnan(truth.column.floats)
            asked &= rules.action != NO_ACTION if part == Part.Q else True
            if part == Part.BIAS:
                truth = self._relative(written, truth)
            judgement = self.accuracy.of_values(written, truth)
            wrong = ~judgement.right & (asked | (np.not_equal(cells, None) & occurs))  # type: ignore[call-overload]
            mark.doubt, mark.bound = max(mark.doubt, judgement.doubt), max(mark.bound, truth.bound or 0.0)
            if part != Part.VALUES and self.exercise.has_open_bias and (wrong & written.given).any():
                mark.doubt, wrong = Doubt.GRAVE, wrong & ~written.given
            tally.count(asked | wrong, wrong)
            for k in mark.room_for(part, wrong):
                place = self._place(int(states[k]), stage)
                text, action = (
                    None if cells[k] is None else spelt(cells[k]),
                    rules.action_name(k) if part == Part.Q else None,
                )
                reason = self._why_not(cells[k], truth.take(np.array([k])))
                mark.faults.append(Mistake(KINDS[part], *place, text, truth.at(k), reason, action=action))
            if part == Part.VALUES and (wrong := wrong & written.given).any() and self.exercise.estimate is None:
                slips.append(self._slips.explaining(written, wrong, stage, earned.truth(stage) if earned else None))
        mark.slip = slips[0] if len(set(slips)) == 1 else mark.slip

    def _relative(self, written: Written, bias: Truth) -> Truth:
        """Books fix the bias at 0 in one state. Any state that the answer has at 0 may be that one."""
        size, bound = len(written), None if bias.bound is None else 2 * bias.bound
        zeros = np.flatnonzero((written.floats == 0) & self.exercise.has_one_gain)[:10]
        shifted = (Truth(bias.column + -bias.column.take(np.full(size, state)), bound) for state in zeros)
        return max([bias, *shifted], key=lambda truth: int(self.accuracy.of_values(written, truth).right.sum()))

    def _why_not(self, cell: object, truth: Truth) -> str:
        if not isinstance(cell, str):
            return _reason(cell.cause) if isinstance(cell, Unreadable) else "missing"
        is_coarse = replace(self.accuracy, digits=0).of_values(Written(np.array([cell], object)), truth).right[0]
        return f"fewer than {self.accuracy.digits} significant digits" if is_coarse else "wrong"

    def _mark_greedy(self, mark: Mark, sheet: AnswerSheet, stages: Sequence[int]) -> None:
        """Where the values are not V*, an action is right if it has the best Q."""
        for stage in stages:
            valuation, plays = self.exercise.looking_ahead(stage)[0], sheet.plays(stage, self.model.at(stage))
            rule, asked = plays.rule(valuation.model.process.first_choices), asked_states(self.model, stage)
            wrong = asked & ((plays.choice == ABSENT) | ~_plays_only(rule, valuation.optimal))
            mark.tallies[Part.ACTIONS].count(asked, wrong)
            for state in mark.room_for(Part.ACTIONS, wrong):
                mark.faults.append(self._about_action(state, stage, plays, valuation.optimal, "not greedy"))

    def _mark_policy(self, mark: Mark, sheet: AnswerSheet, stages: Sequence[int]) -> Exercise | None:
        """Where the answer is silent, or names an action that is not there, the optimal policy stands in."""
        model, rules = self.model, list(self.exercise.solution.policy.rules)
        plays = {stage: sheet.plays(stage, model.at(stage)) for stage in stages}
        for stage, each in plays.items():
            rules[stage] = each.rule(rules[stage].choice)
        earned = self._earnings(Policy(mark.name, rules))
        mark.loss = ZERO if earned else np.nan
        for stage in reversed(plays):  # a later mistake is no fault of the actions before it
            blamed = self._blamed(rules[stage], stage, self._losing(mark, earned, stage), not mark.faults)
            asked = asked_states(model, stage)
            wrong = asked & (blamed | (plays[stage].choice == ABSENT))
            mark.tallies[Part.ACTIONS].count(asked, wrong)
            states = mark.room_for(Part.ACTIONS, wrong)
            mark.faults[:0] = [self._about_policy(state, stage, plays[stage], earned) for state in states]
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
        asked = asked_states(self.model, stage)
        if earned is None:
            return asked
        judgement = self.accuracy.of_earnings(earned.truth(stage), self.exercise.truth(stage))
        losing = asked & ~judgement.right
        worst = self._losses(earned, stage, self._worst(earned, stage, losing if losing.any() else asked))
        mark.loss, mark.doubt = max([mark.loss or ZERO, *worst], key=to_float), max(mark.doubt, judgement.doubt)
        mark.bound = earned.solution.error_bound + self.exercise.solution.error_bound
        return np.asarray(losing)

    def _blamed(self, rule: Rule, stage: int, losing: Bools, is_unexplained: bool) -> Bools:
        """A state may lose through another's mistake. At fault are worse actions, and ties that never end."""
        best = self.exercise.solution.at(stage)
        is_tied = _plays_only(rule, best.optimal)
        departs = (np.diff(rule.start) > 1) | (rule.choice[rule.start[:-1]] != best.choice)
        allows_no_loss = self.accuracy.tolerance == 0 and not self.model.criterion.average
        blamed = (losing | allows_no_loss) & ~is_tied & ~best.model.terminal
        if losing.any() and self.model.horizon is None and self.model.discount == 1:
            blamed |= losing & departs & (end_components(rule.chain(self.model.process), is_tied).of_state != OUTSIDE)
        return np.asarray(losing & departs if is_unexplained and not blamed.any() else blamed)

    def _about_policy(self, state: int, stage: int, plays: Plays, earned: Exercise | None) -> Mistake:
        best = self.exercise.solution.at(stage)
        mistake = self._about_action(state, stage, plays, best.optimal, "not optimal")
        if plays.choice[state] == ABSENT:
            return mistake
        mistake = replace(mistake, loss=self._losses(earned, stage, np.array([state]))[0] if earned else np.nan)
        if not best.optimal[list(plays.mixtures.get(state, [plays.choice[state]]))].all():
            return mistake
        played = [best.model.action_name(best.choice[state]) or ""]
        return replace(mistake, expected=played, reason="ties, but does not earn V*")

    def _about_action(self, state: int, stage: int, plays: Plays, is_best: Bools, reason: str) -> Mistake:
        names, cell = (
            [name for name, c in self.model.at(stage).actions(state).items() if is_best[c]],
            plays.cells[state],
        )
        if isinstance(cell, Unreadable):
            reason = "not available" if cell.text in self.model.action_names else _reason(cell.cause)
        written = None if cell is None else spelt(cell)
        return Mistake("action", *self._place(state, stage), written, names, "missing" if cell is None else reason)

    def _worst(self, earned: Exercise, stage: int, among: Bools) -> Ints:
        with np.errstate(all="ignore"):
            gap = np.abs(self.exercise.truth(stage).column.floats - earned.truth(stage).column.floats)
        return np.flatnonzero(among)[np.argsort(np.nan_to_num(gap[among]))[-1:]]

    def _losses(self, earned: Exercise, stage: int, states: Ints) -> Array:
        pairs = ((self.exercise.truth(stage).at(state), earned.truth(stage).at(state)) for state in states.tolist())
        return np.array([_distance(*pair) for pair in pairs], object)

    def _place(self, state: int, stage: int) -> tuple[str, int | None]:
        return self.model.states.label(state), None if self.model.horizon is None else stage


def _plays_only(rule: Rule, choices: Bools) -> Bools:
    """For each state, whether it plays nothing but these."""
    return np.asarray(np.logical_and.reduceat(choices[rule.choice], rule.start[:-1]))


def _reason(cause: Diagnostic) -> str:
    """Without the state, which the row of the mistake has already."""
    message = re.sub(
        r"\Astate .* (?:has (no action)|is (answered twice))", lambda found: found[1] or found[2], cause.message
    )
    return message.removeprefix("this is ") + (f"; {cause.help}" if cause.help and "did you mean" in cause.help else "")


def _distance(a: Number, b: Number) -> Number:
    if isinstance(a, Rational) and isinstance(b, Rational):
        return abs(a - b)
    return ZERO if to_float(a) == to_float(b) else abs(to_float(a) - to_float(b))
