"""From a checked program to the arrays of a model."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np

from mdpdsl.compiler.blocks import in_blocks
from mdpdsl.compiler.checks.names import STAGE
from mdpdsl.compiler.constraints import constraints_of
from mdpdsl.compiler.criterion import clock_of, irrational_discount
from mdpdsl.compiler.evaluation.headroom import headroom
from mdpdsl.compiler.evaluation.scope import CURRENT
from mdpdsl.compiler.findings import describe_state, located
from mdpdsl.compiler.gathering import Amounts, Gathered, ListedRows, RowTable
from mdpdsl.compiler.program import CheckedSpec
from mdpdsl.compiler.rules.accumulator import (
    DISCOUNT,
    DISCOUNTED,
    DURATION,
    EARNED,
    FLOW,
    PROBABILITY,
    Purpose,
    RuleContext,
    leg_name,
)
from mdpdsl.compiler.rules.rulebook import TERMINAL, Choices, Rulebook, RuleErrors
from mdpdsl.compiler.states.declarations import StartStates, excluded, expect_states
from mdpdsl.compiler.states.reachability import BreadthFirstSearch
from mdpdsl.compiler.states.space import Numbering, Sites, Space
from mdpdsl.compiler.values import amounts
from mdpdsl.compiler.values.amounts import ColumnWriter
from mdpdsl.compiler.values.grouping import Key, repeats
from mdpdsl.compiler.values.scattering import scatter
from mdpdsl.compiler.values.vectors import Value, item
from mdpdsl.core.arrays import Array, Bools, Ints, offsets
from mdpdsl.core.columns import Column
from mdpdsl.core.diagnostics import Diagnostic, Span, SpecError
from mdpdsl.core.model import VALUE, Criterion, Model, Quantity, Start
from mdpdsl.core.process import Leg, Outcomes, Timeline, Timing
from mdpdsl.core.states import States, spell
from mdpdsl.language.syntax import Place


class Assembly:
    """It stays with the model, to tell later where a choice is written and what each of its outcomes pays."""

    def __init__(
        self, program: CheckedSpec, space: Space, criterion: Criterion, rulebook: Rulebook, start: StartStates | None
    ) -> None:
        self.program, self.space, self.criterion, self.rulebook = program, space, criterion, rulebook
        self.clock = clock_of(program)
        self.irrational: list[Place | None] = []
        self.numbering, self.exists = self._states(start)
        keys = self.numbering.keys
        self.codes = space.codes(np.arange(space.size, dtype=np.int32) if keys is None else keys)
        self.sites = Sites(space, program.environment, self.codes, self._stages())
        self.start = start and self._start(start)

    def model(self) -> Model:
        outline, faults = self.program.outline, RuleErrors()
        self._check_terminal_rows(faults)
        present = None if self.exists is None else self.exists[:-1].ravel()
        if self.criterion.horizon == 0:
            present = np.zeros(len(self.sites), bool)
        choices = self.rulebook.choices(self.sites, present, faults)
        counts = np.bincount(choices.site, minlength=len(self.sites))
        if not faults.rules and self.program.is_sound(outline.actions):
            self._check_actionless(np.flatnonzero(counts == 0), faults)
            self._check_repeated_actions(choices, faults)
        self.rule, self.action = choices.rule, choices.action
        context = replace(self._context(Purpose.EXPECTATION), defers=not self.program.field)
        gathered = self._gather(choices, context, faults)
        columns = gathered.columns
        timing = (
            Timing(columns[DURATION], columns[DISCOUNTED] if self.clock.discounts else None) if self.clock else None
        )
        self.process = gathered.process(offsets(counts), timing)
        self._check_time_passes()
        final, (constraints, irrational_bound) = self._final(), constraints_of(self.program)
        unit_discount = None if self.clock else irrational_discount(self.program)
        at = next(filter(None, [*self.irrational, unit_discount, irrational_bound]), None)
        help = "round(x, digits) makes a number exact"
        return Model(
            outline.source.name,
            States(self.space.variables, self.codes),
            list(self.rulebook.codes),
            self.action,
            self.process,
            self.criterion,
            minimize="minimize" in outline.settings,
            start=self.start,
            final=final,
            exists=self.exists,
            irrational=at and at.diagnostic("this number is irrational, so the model is approximate", help),
            itemise=self.itemise,
            quantities={
                name: Quantity(columns[name], first.is_cost, itemise=partial(self.itemise, quantity=name))
                for name, first in outline.quantities.items()
            },
            constraints=constraints,
        )

    @headroom()
    def itemise(self, wanted: Ints, quantity: str = VALUE) -> Outcomes:
        context = replace(self._context(Purpose.ITEMS), itemised=quantity)
        rows, _, columns = self._gather(self._choices(wanted), context, RuleErrors())
        outcomes = Outcomes(rows.start, rows.successor, columns[PROBABILITY], columns[EARNED])
        if not self.clock:
            return outcomes
        count = 1 + max((int(name.split()[1]) for name in columns if name.startswith("#leg")), default=0)
        legs = [Leg(*(columns[leg_name(part, leg)] for part in Leg._fields)) for leg in range(count)]
        return replace(
            outcomes, timeline=Timeline(columns[DURATION], columns[DISCOUNT], columns[FLOW + quantity], legs)
        )

    @headroom()
    def span(self, choice: int) -> Span | None:
        if self.rule[choice] < TERMINAL:
            return None
        state = self.sites.scope(self.process.state_of[[choice]])
        return self.rulebook.rules[int(self.rule[choice])].place(state, int(self.action[choice])).span

    @headroom()
    def _again(self, wanted: Ints) -> Gathered:
        """Some choices with nothing deferred."""
        return self._gather(self._choices(wanted), self._context(Purpose.EXPECTATION), RuleErrors())

    def _exactly(self, name: str, wanted: Ints) -> Array:
        """What some choices are expected to pay, in exact numbers."""
        return self._again(wanted).columns[name].exact if len(wanted) else np.zeros(0, object)

    def _exactly_by_outcome(self, listed: ListedRows, name: str, wanted: Ints) -> Array:
        """The probabilities of some listed outcomes, in exact numbers."""
        if not len(wanted):
            return np.zeros(0, object)
        rows, which = np.unique(listed.start.searchsorted(wanted, "right") - 1, return_inverse=True)
        own, _, columns = self._again(rows if listed.member is None else listed.member[rows])
        first = own.start[:-1] if own.row is None else own.start[own.row]
        return columns[name].exact_at((first - listed.start[rows])[which] + wanted)

    def _choices(self, wanted: Ints) -> Choices:
        return Choices(self.process.state_of[wanted], self.rule[wanted], self.action[wanted])

    def _states(self, start: StartStates | None) -> tuple[Numbering, Bools | None]:
        outline, space, horizon = self.program.outline, self.space, self.criterion.horizon
        if start and "reachable" in outline.settings:
            self.program.findings.refuse()
            nodes = BreadthFirstSearch(self.program, space, horizon).reach(start.keys)
            if horizon is None:
                return Numbering(space, nodes), None
            keys, state = np.unique((nodes % space.size).astype(space.key_type), return_inverse=True)
            if len(nodes) == len(keys) * (horizon + 1):
                return Numbering(space, keys), None
            self._expect_stages(len(keys))
            exists = np.zeros((horizon + 1, len(keys)), bool)
            exists[(nodes // space.size).astype(np.intp), state] = True
            return Numbering(space, keys), exists
        if not outline.exclusions:
            return Numbering(space, None), None
        keys = np.flatnonzero(~excluded(self.program, space, np.arange(space.size, dtype=np.int32)))
        if not len(keys):
            raise outline.exclusions[0].at.error("every state is excluded")
        return Numbering(space, keys), None

    def _stages(self) -> range | None:
        outline = self.program.outline
        rules = [*outline.actions, *outline.tables, *outline.rewards, *outline.terminals]
        if not self.criterion.horizon or not (self.program.needs(STAGE, rules) or self.exists is not None):
            return None
        self._expect_stages(self.numbering.count)
        return range(self.criterion.horizon)

    def _expect_stages(self, states: int) -> None:
        setting = self.program.outline.settings.get("horizon")
        at = setting.at if setting else self.program.outline.top
        expect_states(states * (self.criterion.horizon or 1), at, "the rules differ by stage, and the stages hold")

    def _start(self, start: StartStates) -> Start | None:
        if self.program.findings:
            return None
        states, which = np.unique(self.numbering.find(start.keys).astype(np.intp), return_inverse=True)
        total = amounts.sums(start.probability, which, len(states))
        probability, at = amounts.column(total, len(states), self.program.field)
        self.irrational.append(at)
        return Start(states, probability)

    def _context(self, purpose: Purpose) -> RuleContext:
        numbering = self.numbering
        return RuleContext(
            self.space, self.program.outline.rewards, numbering.find, numbering.count, purpose, self.clock
        )

    def _gather(self, choices: Choices, context: RuleContext, faults: RuleErrors) -> Gathered:
        by_choice, by_outcome = Amounts(self.program.field), Amounts(self.program.field)
        ends, table = np.zeros(len(choices.site), bool), RowTable(len(choices.site))
        for block, result in self.rulebook.results(self.sites, choices, context, faults):
            ends[block[0] : block[-1] + 1] = result.ends
            table.write(result)
            by_choice.write(result.by_choice, len(block))
            by_outcome.write(result.by_outcome, len(result.successor))
        faults.diagnostics += self.program.findings.diagnostics
        faults.refuse()
        rows = table.finished()
        columns = defaultdict(by_outcome.zeros, by_outcome.columns(partial(self._exactly_by_outcome, rows)))
        if context.purpose is Purpose.EXPECTATION:
            self.irrational += [
                writer.irrational for each in (by_outcome, by_choice) for writer in each.writers.values()
            ]
            columns |= dict.fromkeys([VALUE, *self.program.outline.quantities], by_choice.zeros())
            columns |= by_choice.columns(self._exactly)
        return Gathered(rows, ends, columns)

    def _check_time_passes(self) -> None:
        """Only a total, with or without a horizon, has a meaning when there can be no end of steps in no time."""
        process, criterion = self.process, self.criterion
        if not process.timing or criterion.horizon is not None or self.program.field:
            return
        if (criterion.average or criterion.discount < 1) and (instant := process.timing.duration.signs == 0).any():
            from mdpdsl.numerics.graphs.components import end_components

            if len(cycles := end_components(process, instant)):
                choices = cycles.inner_choices(0)
                states = [self._describe(state) for state in np.unique(process.state_of[choices])[:9].tolist()]
                message = f"the cycle through {'; '.join(states[:8] + ['...'] * (len(states) > 8))} takes no time"
                help = "give one of its steps a duration, or rule it out with when"
                raise SpecError(Diagnostic(message, self.span(int(choices[0])), help=help))

    def _final(self) -> Column | None:
        horizon, setting = self.criterion.horizon, self.program.outline.settings.get("final")
        if horizon is None or not (setting or self.sites.stages or horizon == 0):
            return None
        sites = Sites(self.space, self.program.environment, self.codes, range(horizon, horizon + 1))
        final = setting.value if setting else None

        def values(block: Ints) -> Value:
            rows = np.arange(len(block)) if self.exists is None else np.flatnonzero(self.exists[-1, block])
            found = self.rulebook.terminals.values(sites.scope(block[rows]), final) if len(rows) else 0
            return scatter(len(block), [(slice(None), 0), (rows, found)])

        writer = ColumnWriter(self.program.field)
        with located():
            for block, value in in_blocks(len(sites), values):
                writer.write(value, len(block))
        self.irrational.append(writer.irrational)
        return writer.column()

    def _describe(self, site: int) -> str:
        names = self.sites.scope(np.array([site])).names
        return describe_state({name.removeprefix(CURRENT): item(value, 0) for name, value in names.items()})

    def _check_actionless(self, idle: Ints, faults: RuleErrors) -> None:
        declaration = next(iter(self.program.outline.variables.values()))
        written = declaration.domain.parts() if declaration.is_listed else ()
        is_spelt_out = len(written) == self.space.size > 1
        for site in idle[: 5 if is_spelt_out and not self.sites.stages else 1].tolist():
            at = written[self.codes[0, site % self.numbering.count]].at if is_spelt_out else declaration.at
            others = f", nor have {len(idle) - 1:,} more" if len(idle) > (5 if is_spelt_out else 1) else ""
            help = "give it an action, or make it terminal"
            faults.add(at, f"state {self._describe(site)} has no action{others}", help)

    def _check_repeated_actions(self, choices: Choices, faults: RuleErrors) -> None:
        given = [rule.actions for rule in self.rulebook.rules[TERMINAL + 1 :]]
        if sum(map(len, given)) > len(set().union(*given)):
            keys = Key(choices.site, len(self.sites)), Key(choices.action + 1, len(self.rulebook.codes.codes) + 1)
            for row in repeats(*keys)[:1].tolist():
                site, action = choices.site[row], choices.action[row]
                alike = np.flatnonzero((choices.site == site) & (choices.action == action))
                at = self.rulebook.rules[choices.rule[alike[1]]].place(self.sites.scope(np.array([site])), int(action))
                message = f"the action {list(self.rulebook.codes)[action]} is given twice"
                faults.add(at, message, "rename one, or keep them apart with when", f"in state {self._describe(site)}")

    def _check_terminal_rows(self, faults: RuleErrors) -> None:
        entries = self.rulebook.entries
        if not entries or not len(entries.states) or self.program.needs(STAGE, self.program.outline.terminals):
            return
        states = Sites(self.space, self.program.environment, self.space.codes(entries.states))
        with faults.catching():
            for rank in self.rulebook.terminals.offers(states.scope(np.arange(len(states))))[0][:5].tolist():
                at = entries.place(int(entries.entry_start[entries.choice_start[rank]]))
                state = spell(entries.domain.values[entries.states[rank]])
                faults.add(at, f"{state} is terminal, so it cannot have rows", "remove them, or the terminal line")
