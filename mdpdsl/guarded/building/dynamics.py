"""The reachable part of a network, with its exact numbers and the names of its actions."""

import numpy as np

from mdpdsl.compiler.values import amounts, operators
from mdpdsl.compiler.values.amounts import Amount, ColumnWriter
from mdpdsl.compiler.values.grouping import Key, grouped
from mdpdsl.compiler.values.scattering import scatter
from mdpdsl.compiler.values.vectors import Value
from mdpdsl.core.arrays import Bools, Ints, owners
from mdpdsl.core.columns import TINY, Column, repeated
from mdpdsl.core.model import NO_ACTION
from mdpdsl.core.numbers import ZERO
from mdpdsl.core.process import Process
from mdpdsl.guarded.building import chains
from mdpdsl.guarded.building.exploration import explore
from mdpdsl.guarded.building.kernels import HALTED
from mdpdsl.guarded.building.slots import Slots
from mdpdsl.guarded.building.steps import all_steps
from mdpdsl.guarded.network import Network, Rewards
from mdpdsl.guarded.terms import Term, substituted
from mdpdsl.language.syntax import Place

CHAIN_ACTION = "step"


class Dynamics:
    """`process` has the transitions, and `reward` what each choice pays. The episode ends where `halt` holds.

    A chain in continuous time becomes the chain of its jumps or, if `is_timed`, one whose steps are all equally long.
    """

    def __init__(self, network: Network, rewards: Rewards, halt: Term, is_timed: bool) -> None:
        self.network, self.slots = network, Slots(network.variables)
        self.irrational: Place | None = None
        is_uniformised = is_timed and network.type == "ctmc"
        steps = all_steps(network, rewards, halt, is_uniformised)
        self.commands = [(step.name, command.at) for step in steps for part in step.parts for command in part]
        self.found = found = explore(network, self.slots, steps)
        size, ends = len(found.command), found.command == HALTED
        self.halted: Bools = ends[found.choice_start[:-1]]
        weight, for_step = found.amount(found.weight), found.amount(found.reward)
        for_state = amounts.take(self._values(rewards.state, ~self.halted), owners(found.choice_start))
        if is_uniformised:
            weight = chains.uniformised(found, weight)
        elif network.type == "ctmc" or found.is_merged:
            weight, stay = chains.embedded(found, weight)
            for_step = amounts.times(for_step, stay, size)
            for_state = amounts.times(for_state, stay, size) if network.type == "ctmc" else for_state
        self.reward = amounts.plus(for_state, for_step, size)
        transitions = found.outcome_start, found.successor, self.column(weight, len(found.weight), TINY)
        self.process = Process(found.choice_start, *transitions, repeated(ZERO, size), ends)

    def holds(self, condition: Term | None, among: Bools | None = None) -> Bools:
        """False outside `among`, and everywhere without a condition."""
        n = len(self.halted)
        return operators.mask(self._values(condition, np.ones(n, bool) if among is None else among), n)

    def column(self, amount: Amount, size: int, least: float | None = None) -> Column:
        amounts.expect_finite(amount)
        writer = ColumnWriter(self.network.names.field)
        writer.write(amount, size)
        self.irrational = self.irrational or writer.irrational
        return writer.column(least)

    def actions(self, command: Ints, state: Ints) -> tuple[list[str], Ints]:
        """The names, and that of each choice. Where a state has several of one name, the later ones are numbered."""
        if self.network.type != "mdp":
            return [CHAIN_ACTION], np.where(command == HALTED, NO_ACTION, 0)
        numbers: dict[str, int] = {}
        name_of = np.array([numbers.setdefault(name, len(numbers)) for name, _ in self.commands])
        choices = np.flatnonzero(command != HALTED)
        name, state, place = name_of[command[choices]], state[choices], np.arange(len(choices))
        is_first = (np.diff(name, prepend=-1) != 0) | (np.diff(state, prepend=-1) != 0)
        repeat = place - np.maximum.accumulate(place * is_first)
        kinds = grouped(Key(name, len(numbers)), Key(repeat, int(repeat.max(initial=0)) + 1))
        action = np.full(len(command), NO_ACTION, np.int32)
        action[choices] = kinds.of_row
        names, pairs = list(numbers), zip(name[kinds.member].tolist(), repeat[kinds.member].tolist(), strict=True)
        return [f"{names[k]}/{again + 1}" if again else names[k] for k, again in pairs], action

    def _values(self, term: Term | None, states: Bools) -> Value:
        """0 in the other states."""
        if term is None or not len(rows := np.flatnonzero(states)):
            return 0
        value = self.slots.evaluated(substituted(term, self.network.transients), self.found.keys.take(rows, axis=0))
        return scatter(len(states), [(slice(None), 0), (rows, value)])
