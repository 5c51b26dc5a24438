"""Where no decision is made: `terminal` and `final`."""

import numpy as np

from mdpdsl.compiler.evaluation.expressions import checked, constant, numeric, rows_where
from mdpdsl.compiler.evaluation.scope import Scope
from mdpdsl.compiler.program import CheckedSpec
from mdpdsl.compiler.rules.accumulator import (
    DISCOUNT,
    DURATION,
    EARNED,
    PROBABILITY,
    ChoiceOutcomes,
    Purpose,
    RuleContext,
    leg_name,
)
from mdpdsl.compiler.rules.rule import ChoiceRule
from mdpdsl.compiler.states.declarations import named_states
from mdpdsl.compiler.states.space import Numbering, Space
from mdpdsl.compiler.values import amounts, operators
from mdpdsl.compiler.values.amounts import Amount
from mdpdsl.compiler.values.grouping import partition
from mdpdsl.compiler.values.scattering import Piece, scatter
from mdpdsl.compiler.values.vectors import Value, vector
from mdpdsl.core.arrays import Ints
from mdpdsl.core.model import NO_ACTION, VALUE
from mdpdsl.core.process import END
from mdpdsl.language.syntax import Expression, Place


class Absence(ChoiceRule):
    """The one row of a state at a stage where it cannot occur."""

    def __init__(self, program: CheckedSpec) -> None:
        self.at = program.outline.top

    def offers(self, states: Scope) -> tuple[Ints, Ints]:
        return np.arange(states.size), np.full(states.size, NO_ACTION)

    def values(self, states: Scope) -> Value:
        return 0

    def run(self, choices: Scope, actions: Ints, context: RuleContext) -> ChoiceOutcomes:
        ends, everyone = np.ones(choices.size, bool), np.arange(choices.size)
        time: dict[str, Amount] = {DURATION: 1} if context.clock else {}
        if context.purpose is not Purpose.ITEMS:
            return ChoiceOutcomes(everyone[:0], everyone[:0], ends, {VALUE: self.values(choices), **time}, {})
        paid = self.values(choices) if context.itemised == VALUE else 0
        items: dict[str, Amount] = {PROBABILITY: 1, EARNED: paid}
        items |= {leg_name("paid", 0): paid, DISCOUNT: 1} if context.clock else {}
        return ChoiceOutcomes(everyone, np.full(choices.size, END), ends, {}, items)


class Terminals(Absence):
    def __init__(self, program: CheckedSpec, space: Space) -> None:
        super().__init__(program)
        self.space, self.lines = space, program.outline.terminals
        self.is_cost = "minimize" in program.outline.settings
        listed = [(k, state) for k, line in enumerate(self.lines) for state in line.states]
        self.listed: Numbering | None = None
        with program.findings.catching():
            if listed:
                states = vector([constant(state, program.environment.scope()) for _, state in listed])
                keys, first = np.unique(named_states(program, space, states, [state.at for _, state in listed]), True)
                self.listed = Numbering(space, keys)
                self.line_of = np.array([*(listed[k][0] for k in first.tolist()), len(self.lines)])

    def matches(self, states: Scope) -> Ints:
        """For each row, the first line that matches it; one past the last if it is not terminal."""
        found = np.full(states.size, len(self.lines))
        if self.listed:
            found = self.line_of[self.listed.find(self.space.current_keys(states))]
        for k, line in enumerate(self.lines):
            if line.guard and len(rows := np.flatnonzero(found > k)):
                found[rows[rows_where(line.guard, states.only(rows))]] = k
        return found

    def offers(self, states: Scope) -> tuple[Ints, Ints]:
        rows = np.flatnonzero(self.matches(states) < len(self.lines))
        return rows, np.full(len(rows), NO_ACTION)

    def values(self, states: Scope, final: Expression | None = None) -> Value:
        """In the maximising sign. `final` is the value of the states that are not terminal."""
        nodes = [*(line.value for line in self.lines), final]
        pieces: list[Piece] = [(slice(None), 0)]
        for k, rows in partition(self.matches(states)):
            if node := nodes[k]:
                pieces.append((rows, numeric(node, states.only(rows))))
                checked(node, states.only(rows), amounts.expect_finite, pieces[-1][1])
        values = scatter(states.size, pieces)
        return operators.subtract(0, values) if self.is_cost else values

    def place(self, state: Scope, action: int) -> Place:
        return self.lines[int(self.matches(state)[0])].at
