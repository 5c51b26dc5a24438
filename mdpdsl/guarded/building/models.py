"""A network and a property as a model, whose values are the property's, with PRISM's meaning."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mdpdsl.compiler.findings import located
from mdpdsl.compiler.values import amounts, operators
from mdpdsl.compiler.values.amounts import ColumnWriter
from mdpdsl.compiler.values.grouping import Key, grouped
from mdpdsl.compiler.values.scattering import scatter
from mdpdsl.compiler.values.vectors import Fractions
from mdpdsl.core.arrays import Bools, Ints, offsets, owners
from mdpdsl.core.columns import TINY, Column, repeated
from mdpdsl.core.model import NO_ACTION, Criterion, Model, Start
from mdpdsl.core.numbers import ONE, ZERO, Rational
from mdpdsl.core.process import Process
from mdpdsl.core.query import Query
from mdpdsl.guarded.building import chains, qualitative
from mdpdsl.guarded.building.exploration import explore
from mdpdsl.guarded.building.kernels import HALTED
from mdpdsl.guarded.building.slots import Slots
from mdpdsl.guarded.building.steps import all_steps, with_step_counter
from mdpdsl.guarded.network import Network, Synchronisation
from mdpdsl.guarded.properties import Property
from mdpdsl.guarded.terms import Term, literal, negation, operation, substituted
from mdpdsl.language.syntax import Place
from mdpdsl.numerics.graphs.components import end_components

CHAIN_ACTION = "step"


class Construction:
    """The search stops where the property is settled, unless a filter asks about states that may lie beyond."""

    def __init__(self, network: Network, asked: Property) -> None:
        objective = replace(asked.objective, minimize=asked.objective.minimize and network.type == "mdp")
        if objective.first_step:
            if asked.over:
                raise asked.over.at.error(
                    "with a lower bound on the steps, a filter can only be over the initial states"
                )
            network, objective = with_step_counter(network, objective)
        self.network, self.asked, self.objective = network, asked, objective
        self.irrational: Place | None = None
        at, never = network.at, literal(network.at, False)
        self.settled = operation(
            at, "or", objective.goal or never, negation(objective.hold) if objective.hold else never
        )
        self.is_uniformised = network.type == "ctmc" and objective.kind == "average"
        self.steps = all_steps(network, objective.rewards, never if asked.over else self.settled, self.is_uniformised)
        self.slots = Slots(network.variables)
        self.found = explore(network, self.slots, self.steps)

    def model(self, title: str) -> tuple[Model, Ints]:
        """The model, and the command of each of its choices."""
        found, objective, n = self.found, self.objective, len(self.found.keys)
        with located(self.network.at):
            process, reward = self._numbers()
            terminal = (
                self._holds(self.settled) if self.asked.over else found.command[found.choice_start[:-1]] == HALTED
            )
            process, kept = _ending(process, terminal)
            query = self._query(title, process, terminal)
            goal = terminal & self._holds(objective.goal, terminal) if objective.kind == "until" else np.zeros(n, bool)
            is_proper = objective.kind == "reach" and objective.minimize
            if objective.kind == "always" and objective.last_step is None:
                # Staying for ever is worth 1, so the episode ends with that where it is the best, or all there is.
                goal, is_proper = qualitative.safe_states(process, terminal, objective.minimize), objective.minimize
                process, still_kept = _ending(process, terminal := terminal | goal)
                kept = kept[still_kept]
            reward = amounts.times(amounts.take(reward, kept), _ones(~process.ends), len(kept))
            reward = amounts.plus(reward, _ones(goal[process.state_of]), len(kept))
            if objective.kind == "reach" and not objective.minimize:
                # Missing the goal is worth infinity, so each step of a cycle that avoids it pays.
                cyclic = end_components(process).inner
                reward = amounts.plus(amounts.times(reward, _ones(~cyclic), len(kept)), _ones(cyclic), len(kept))
            process = replace(process, reward=self._signed(reward, len(kept)))
            is_proper = is_proper and not _every_cycle_costs(process)
            has_final = objective.kind == "always" and objective.last_step is not None
            final = self._signed(_ones(~terminal), n) if has_final else None
            start = Start(found.initial, self._column(Rational(1, len(found.initial)), len(found.initial)))
        command = np.where(process.ends, HALTED, found.command[kept])
        field = self.network.names.field
        model = Model(
            self.network.at.source.name,
            self.slots.states(found.keys),
            *self._actions(command, process),
            process,
            Criterion(field(ONE) if field else ONE, objective.last_step, objective.kind == "average", is_proper),
            minimize=objective.minimize,
            start=start,
            final=final,
            irrational=self.irrational
            and self.irrational.diagnostic("this number is irrational, so the model is approximate"),
            query=query,
        )
        return model, command

    def _numbers(self) -> tuple[Process, Any]:
        """The transitions, and what each choice pays."""
        found, size = self.found, len(self.found.command)
        ends, state_reward = found.command == HALTED, 0
        if self.objective.rewards.state:
            state_reward = amounts.take(
                self._where(self.objective.rewards.state, ~ends[found.choice_start[:-1]]), owners(found.choice_start)
            )
        weight, step_reward = found.amount(found.weight), found.amount(found.reward)
        if self.is_uniformised:
            weight = chains.uniformised(found, weight)
        elif self.network.type == "ctmc" or found.is_merged:
            weight, per_weight = chains.embedded(found, weight)
            step_reward = amounts.times(step_reward, per_weight, size)
            if self.network.type == "ctmc":  # paid for each unit of time
                state_reward = amounts.times(state_reward, per_weight, size)
        probability = self._column(weight, len(found.weight), TINY)
        process = Process(
            found.choice_start, found.outcome_start, found.successor, probability, repeated(ZERO, size), ends
        )
        return process, amounts.plus(state_reward, step_reward, size)

    def _where(self, term: Term, states: Bools) -> Any:
        """Its value in these states, and 0 in the others."""
        if not len(rows := np.flatnonzero(states)):
            return 0
        value = self.slots.evaluated(substituted(term, self.network.transients), self.found.keys[rows])
        return scatter(len(states), [(slice(None), 0), (rows, value)])

    def _holds(self, condition: Term | None, among: Bools | None = None) -> Bools:
        n = len(self.found.keys)
        return operators.mask(
            condition is not None and self._where(condition, np.ones(n, bool) if among is None else among), n
        )

    def _column(self, amount: Any, size: int, least: float | None = None) -> Column:
        amounts.expect_finite(amount)
        writer = ColumnWriter(self.network.names.field)
        writer.write(amount, size)
        self.irrational = self.irrational or writer.irrational
        return writer.column(least)

    def _signed(self, amount: Any, size: int) -> Column:
        return self._column(amounts.times(-1 if self.objective.minimize else 1, amount, size), size)

    def _query(self, title: str, process: Process, terminal: Bools) -> Query:
        asked, objective, at = self.asked, self.objective, self.network.at
        states = np.flatnonzero(self._holds(asked.over)) if asked.over else self.found.initial
        if not len(states) or (asked.fold == "state" and len(states) > 1):
            needed = "exactly" if asked.fold == "state" else "at least"
            raise (asked.over.at if asked.over else at).error(
                f"the filter needs {needed} one state, and has {len(states):,}"
            )
        states, sides = states[:1] if asked.fold == "first" else states, None
        if asked.threshold and asked.threshold[1] in (0, 1) and objective.hold and objective.last_step is None:
            is_until = objective.kind == "until"
            goal = self._holds(objective.goal, terminal) if is_until else terminal
            never, surely = qualitative.certainties(process, goal, objective.minimize == is_until)
            is_zero, is_one = (never, surely) if is_until else (surely, never)
            sides = (is_one[states] - 1 if asked.threshold[1] else 1 - is_zero[states]).astype(np.int8)
        default = "forall" if asked.threshold else "range"
        return Query(
            title, states, default if asked.fold in (None, "first", "state") else asked.fold, asked.threshold, sides
        )

    def _actions(self, command: Ints, process: Process) -> tuple[list[str], Ints]:
        """Where a state has several choices with one name, the later ones are numbered."""
        if self.network.type != "mdp":
            return [CHAIN_ACTION], np.where(command == HALTED, NO_ACTION, 0)
        names = list(dict.fromkeys(step.name for step in self.steps))
        number = {name: k for k, name in enumerate(names)}
        name_of = np.repeat([number[step.name] for step in self.steps], list(map(_count_commands, self.steps)))
        choices = np.flatnonzero(command != HALTED)
        name, owner, place = name_of[command[choices]], process.state_of[choices], np.arange(len(choices))
        is_first = np.append(True, (name[1:] != name[:-1]) | (owner[1:] != owner[:-1]))[: len(choices)]
        repeat = place - np.maximum.accumulate(place * is_first)
        kinds = grouped(Key(name, len(names)), Key(repeat, int(repeat.max(initial=0)) + 1))
        action = np.full(len(command), NO_ACTION, np.int32)
        action[choices] = kinds.of_row
        pairs = zip(name[kinds.member].tolist(), repeat[kinds.member].tolist(), strict=True)
        return [f"{names[k]}/{again + 1}" if again else names[k] for k, again in pairs], action


def command_places(steps: Sequence[Synchronisation]) -> list[Place]:
    return [command.at for step in steps for part in step.parts for command in part]


def _count_commands(step: Synchronisation) -> int:
    return sum(map(len, step.parts))


def _every_cycle_costs(process: Process) -> bool:
    """If so, a policy that may never end is worth infinity anyway, and the model needs no `proper`."""
    signs = process.reward.signs
    return not (signs > 0).any() and not len(end_components(process, signs == 0))


def _ones(marks: Bools) -> Any:
    return int(marks[0]) if marks.all() or not marks.any() else Fractions(marks.astype(np.int64), 1, 1)


def _ending(process: Process, terminal: Bools) -> tuple[Process, Ints]:
    """The process in which these states have one choice, which leads nowhere; and where each choice came from."""
    if process.leads_nowhere[terminal].all():
        return process, np.arange(process.n_choices)
    is_kept = ~terminal[process.state_of]
    is_kept[process.first_choices] = True
    kept = np.flatnonzero(is_kept)
    outcome_start = np.append(process.outcome_start, len(process.successor))
    extended = replace(process, outcome_start=outcome_start, ends=np.append(process.ends, True))
    rows = np.where(terminal[process.state_of[kept]], process.n_choices, kept)
    extended = replace(extended, reward=repeated(ZERO, process.n_choices + 1))
    return extended.select(rows, offsets(is_kept)[process.choice_start]), kept
