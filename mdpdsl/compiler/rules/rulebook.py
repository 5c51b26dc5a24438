"""All the rules of a spec: which choices each site has, and where each choice leads."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.blocks import SizeEstimate, capacity, in_blocks
from mdpdsl.compiler.findings import Findings, diagnosis, failing
from mdpdsl.compiler.program import CheckedSpec
from mdpdsl.compiler.rules.accumulator import ChoiceOutcomes, Purpose, RuleContext
from mdpdsl.compiler.rules.actions import ActionRule
from mdpdsl.compiler.rules.rows import TableEntries
from mdpdsl.compiler.rules.rule import ActionCodes, ChoiceRule
from mdpdsl.compiler.rules.tables import TableRule
from mdpdsl.compiler.rules.terminals import Absence, Terminals
from mdpdsl.compiler.states.space import Sites, Space
from mdpdsl.compiler.values import amounts
from mdpdsl.compiler.values.amounts import Amount, take
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.grouping import partition
from mdpdsl.core.arrays import Bools, Index, Ints
from mdpdsl.core.limits import MAX_OUTCOMES
from mdpdsl.core.progress import announce
from mdpdsl.language import syntax

ABSENT, TERMINAL = 0, 1  # the first two rules
CHOICE_BYTES, _OUTCOME_BYTES = 40, 12  # the least that each costs


class Choices(NamedTuple):
    """Sorted by site, and then as written."""

    site: Ints
    rule: Ints
    action: Ints

    def take(self, rows: Index) -> "Choices":
        return Choices(self.site[rows], self.rule[rows], self.action[rows])


class RuleErrors(Findings):
    """The errors of a pass over the rules. A rule that has one is not run again in that pass.

    A lenient pass only notes the sites that fail.
    """

    def __init__(self, is_lenient: bool = False) -> None:
        super().__init__()
        self.is_lenient = is_lenient
        self.rules: set[int] = set()
        self.sites: list[Ints] = []


class Rulebook:
    def __init__(self, program: CheckedSpec, space: Space) -> None:
        outline = program.outline
        self.codes, self.terminals = ActionCodes(), Terminals(program, space)
        self.rules: list[ChoiceRule] = [Absence(program), self.terminals]
        self.entries: TableEntries | None = None
        if outline.tables and (len(space.variables) > 1 or space.variables[0].length is not None):
            raise outline.tables[0].at.error("transitions needs exactly one state variable", "write actions instead")
        for statement in outline.statements:
            if isinstance(statement, syntax.Action) and program.is_sound([statement]):
                self.rules.append(ActionRule(statement, self.codes, outline))
            elif isinstance(statement, syntax.Transitions):
                self.entries = self.entries or TableEntries(program, space, self.codes)
                self.rules.append(TableRule(statement, self.entries))

    def choices(self, sites: Sites, present: Bools | None, faults: RuleErrors) -> Choices:
        """A site that is terminal or not `present` has one, with no action."""
        undecided, parts = np.ones(len(sites), bool), []
        for k in range(len(self.rules)):
            candidates = np.flatnonzero(undecided) if k else np.flatnonzero(False if present is None else ~present)
            if k == TERMINAL and not self.terminals.lines:
                continue
            for site, action in self._offers(k, sites, candidates.astype(np.int32), faults):
                parts.append(Choices(site, np.full(len(site), k, np.min_scalar_type(len(self.rules))), action))
                if k <= TERMINAL:
                    undecided[site] = False
            if k in faults.rules and k == TERMINAL:
                break
        nothing = Choices(np.zeros(0, np.int32), np.zeros(0, np.uint8), np.zeros(0, np.int32))
        whole = Choices(*(np.concatenate(columns) for columns in zip(nothing, *parts, strict=True)))
        del parts
        is_sorted = bool((whole.site[1:] >= whole.site[:-1]).all())
        return whole if is_sorted else whole.take(np.argsort(whole.site, kind="stable"))

    def _offers(self, k: int, sites: Sites, candidates: Ints, faults: RuleErrors) -> Iterator[tuple[Ints, Ints]]:
        rule, (most, reason) = self.rules[k], capacity(MAX_OUTCOMES, CHOICE_BYTES)

        def offers(block: Ints) -> tuple[Ints, Ints]:
            try:
                return rule.offers(sites.scope(candidates[block]))
            except EvaluationError as error:
                faults.sites.append(candidates[block][failing(error)])
                if faults.is_lenient:
                    return block[:0], block[:0]
                raise

        forecast = SizeEstimate(len(candidates), most, lambda block: len(offers(block)[0]))
        try:
            for block, (rows, actions) in in_blocks(len(candidates), offers, first=4096):
                if total := forecast.excess(block, len(rows)):
                    raise rule.at.error(f"this gives about {total:,} choices in all states, and {reason}")
                yield candidates[block].take(rows), actions.astype(np.int32)
        except EvaluationError as error:
            faults.rules.add(k)
            faults.diagnostics.append(diagnosis(error))

    def results(
        self, sites: Sites, choices: Choices, context: RuleContext, faults: RuleErrors
    ) -> Iterator[tuple[Ints, ChoiceOutcomes]]:
        """The outcomes of the choices, block by block. Once there is a fault, they are incomplete."""
        count, (most, reason) = len(choices.site), capacity(MAX_OUTCOMES, _OUTCOME_BYTES)

        def run(rows: Index) -> ChoiceOutcomes:
            return self._run(sites, choices.take(rows), context, faults)

        forecast = SizeEstimate(count, most, lambda sample: int(run(sample).sizes.sum()))
        first = 2**14 if context.purpose is Purpose.SUCCESSORS else 256
        for block, result in in_blocks(count, lambda block: run(slice(block[0], block[-1] + 1)), first):
            if total := forecast.excess(block, int(result.sizes.sum())):
                widest = np.bincount(choices.rule[block], result.sizes).argmax()
                raise self.rules[widest].at.error(f"this gives about {total:,} outcomes in all states, and {reason}")
            if context.purpose is Purpose.EXPECTATION:
                announce("compiling", block[-1] / count)
            if faults and block[-1] > 10**5:  # enough has been seen
                return
            yield block, result

    def _run(self, sites: Sites, choices: Choices, context: RuleContext, faults: RuleErrors) -> ChoiceOutcomes:
        parts, size = [], len(choices.site)
        for k, rows in partition(choices.rule):
            own = choices if len(rows) == size else choices.take(rows)
            try:
                if k not in faults.rules and not (k <= TERMINAL and context.purpose is Purpose.SUCCESSORS):
                    parts.append((rows, self.rules[k].run(sites.scope_of_choices(own.site), own.action, context)))
            except EvaluationError as error:
                faults.sites.append(own.site[failing(error)])
                if not faults.is_lenient:
                    faults.rules.add(k)
                    self._blame(self.rules[k], error, own, sites, context, faults)
        return parts[0][1] if len(parts) == 1 and len(parts[0][0]) == size else _interleaved(parts, size)

    def _blame(
        self,
        rule: ChoiceRule,
        error: EvaluationError,
        choices: Choices,
        sites: Sites,
        context: RuleContext,
        faults: RuleErrors,
    ) -> None:
        """Run a choice that failed again, alone, to learn the draws that show it."""
        names = list(self.codes)
        for row in failing(error)[: rule.errors_shown].tolist():
            one, shown = choices.take(np.array([row])), error
            try:
                rule.run(sites.scope(one.site), one.action, replace(context, purpose=Purpose.BLAME))
            except EvaluationError as again:
                shown = again
            faults.diagnostics.append(diagnosis(shown, names[one.action[0]] if one.action[0] >= 0 else None))


def _interleaved(parts: list[tuple[Ints, ChoiceOutcomes]], size: int) -> ChoiceOutcomes:
    """The results of several rules, each for some rows, in the order of the rows."""
    ends, leading = np.zeros(size, bool), [(rows, result) for rows, result in parts if len(result.choice)]
    like = np.arange(size) if any(result.like is not None for _, result in parts) else None
    for rows, result in parts:
        ends[rows] = result.ends
        if like is not None and result.like is not None:
            like[rows] = rows[result.like]
    by_choice = {}
    if sum(len(rows) for rows, _ in parts) == size:
        by_choice = _sorted_amounts([(rows, result.by_choice) for rows, result in parts])
    if not leading:
        return ChoiceOutcomes(np.zeros(0, np.intp), np.zeros(0, np.intp), ends, by_choice, {})
    choices = [rows[result.choice] for rows, result in leading]
    order = np.argsort(choice := np.concatenate(choices), kind="stable")
    by_outcome = _sorted_amounts([(own, r.by_outcome) for own, (_, r) in zip(choices, leading, strict=True)], order)
    successor = np.concatenate([result.successor for _, result in leading])
    return ChoiceOutcomes(choice[order], successor[order], ends, by_choice, by_outcome, like)


def _sorted_amounts(parts: list[tuple[Ints, dict[str, Amount]]], order: Ints | None = None) -> dict[str, Amount]:
    """Each amount of some parts, joined in the order of their rows."""
    names, sizes = dict.fromkeys(name for _, part in parts for name in part), [len(rows) for rows, _ in parts]
    if not names:
        return {}
    order = np.argsort(np.concatenate([rows for rows, _ in parts]), kind="stable") if order is None else order
    return {name: take(amounts.joined([part.get(name, 0) for _, part in parts], sizes), order) for name in names}
