"""The rewards and the endings of some choices, gathered while their paths are followed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from mdpdsl.compiler.evaluation.expressions import numeric, rows_where
from mdpdsl.compiler.evaluation.scope import Scope
from mdpdsl.compiler.findings import describe_state
from mdpdsl.compiler.rules.paths import ASSIGNED, EARNED, Paths
from mdpdsl.compiler.states.space import NOWHERE, Space, slots_of
from mdpdsl.compiler.values import amounts, operators, scattering
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.grouping import Key, grouped
from mdpdsl.compiler.values.scalars import UNSET, TableValue, describe, show
from mdpdsl.compiler.values.vectors import Vector, item, take
from mdpdsl.core.arrays import Array, Bools, Ints
from mdpdsl.core.process import END
from mdpdsl.language.syntax import Place, Reward, free_names


class Purpose(Enum):
    SUCCESSORS = auto()  # for the search of `reachable`
    EXPECTATION = auto()
    ITEMS = auto()  # each outcome with its own reward
    BLAME = auto()  # one choice again, keeping its draws for the message


class ChoiceOutcomes(NamedTuple):
    """The outcomes of some choices, in their order. `reward` is for each choice, or in ITEMS for each outcome."""

    choice: Ints
    successor: Array
    probability: Any
    reward: Any
    ends: Bools


@dataclass(frozen=True)
class RuleContext:
    """What every rule needs in order to finish its paths."""

    space: Space
    rewards: Sequence[Reward]  # those of the top level
    locate: Callable[[Array], Array]  # from keys to states
    n_states: int
    purpose: Purpose


class Accumulator:
    def __init__(self, choices: Scope, context: RuleContext, at: Place) -> None:
        self.choices, self.context, self.at = choices, context, at
        self.reward: Any = 0
        self.ends = np.zeros(choices.size, bool)
        self.stops = 0
        self.stopped: list[Paths] = []

    def start(self) -> Paths:
        return Paths(self.choices, np.arange(self.choices.size), 1, {}, is_whole=True)

    def pay(self, reward: Reward, paths: Paths, is_sealed: bool = False) -> None:
        """A sealed reward is one of the top level, which sees no locals or arguments."""
        purpose = self.context.purpose
        if purpose is Purpose.SUCCESSORS:
            return
        is_certain = paths.is_whole and paths.names.keys().isdisjoint(free_names(reward.value, reward.guard))
        if is_certain and purpose is Purpose.EXPECTATION:  # once for each choice, then, and not for each path
            paths = self.start()
        primed = {name: value for name, value in paths.names.items() if name[-1] == "'"}
        scope = paths.scope.binding(primed, is_sealed=True) if is_sealed else paths.scope
        if not len(rows := rows_where(reward.guard, scope)):
            return
        amount = numeric(reward.value, scope.only(rows))
        amount = operators.subtract(0, amount) if reward.is_cost else amount
        if purpose is Purpose.ITEMS:
            if len(rows) < len(paths):
                amount = scattering.scatter(len(paths), [(slice(None), 0), (rows, amount)])
            paths.names[EARNED] = operators.add(paths.value(EARNED), amount)
            return
        try:
            self.reward = amounts.plus(self.reward, paths.expected(amount, rows), self.choices.size)
            amounts.expect_finite(self.reward)
        except EvaluationError as error:
            error.rows = None
            raise error.within(reward.at, self.choices) from None

    def stop(self, paths: Paths) -> None:
        self._pay_top_level(paths)
        self.ends[paths.choice], self.stops = True, self.stops + 1
        if self.context.purpose is Purpose.ITEMS:
            self.stopped.append(paths)

    def finish(self, paths: Paths | None) -> ChoiceOutcomes:
        """Merge the paths that end alike."""
        parts, successors = self.stopped, [np.full(len(part), END) for part in self.stopped]
        if paths:
            parts, successors = [*parts, paths], [*successors, self._successors(paths)]
            self._pay_top_level(paths)
        if not parts:
            return ChoiceOutcomes(np.zeros(0, np.intp), np.zeros(0, np.intp), 1, self.reward, self.ends)
        sizes, purpose = [len(part) for part in parts], self.context.purpose
        choice, successor = _end_to_end([part.choice for part in parts]), _end_to_end(successors)
        if purpose is Purpose.SUCCESSORS:
            return ChoiceOutcomes(choice, successor, 1, 0, self.ends)
        weight = amounts.joined([part.weight for part in parts], sizes)
        earned = scattering.joined([part.value(EARNED) for part in parts], sizes)
        order = (
            successor if purpose is not Purpose.ITEMS else np.where(successor == END, self.context.n_states, successor)
        )
        keys = [Key(choice, self.choices.size), Key(order, self.context.n_states + 1)]
        groups, member = grouped(*keys, *([earned.key()] if isinstance(earned, Vector) else []))
        are_distinct = len(member) == len(choice)
        weight = amounts.take(weight, member) if are_distinct else amounts.sums(weight, groups, len(member))
        reward = take(earned, member) if purpose is Purpose.ITEMS else self.reward
        return ChoiceOutcomes(choice[member], successor[member], weight, reward, self.ends)

    def _pay_top_level(self, paths: Paths) -> None:
        for reward in self.context.rewards:
            self.pay(reward, paths, is_sealed=True)

    def _successors(self, paths: Paths) -> Array:
        space = self.context.space
        values = [paths.value(name + "'") for name in space.domains]
        try:
            keys = space.find(values, len(paths))
        except EvaluationError as error:
            raise error.within(self._blamed(paths, error.rows, ""), paths.scope) from None
        states = self.context.locate(keys)
        if states.min() < 0:
            rows = np.flatnonzero((keys == NOWHERE) if keys.min() < 0 else states < 0)
            raise self._stray(paths, rows, [item(value, int(rows[0])) for value in values])
        return states

    def _stray(self, paths: Paths, rows: Ints, values: Sequence[Any]) -> EvaluationError:
        """Why the next state in the first of these rows is not a state."""
        space = self.context.space
        for variable, value in zip(space.variables, values, strict=True):
            domain, name = space.domains[variable.name], variable.name + "'"
            for k, slot in enumerate(slots_of(variable, value)):
                if domain.position(slot) != NOWHERE:
                    continue
                label = name if variable.length is None else f"{name}[{k}]"
                message, help = f"{label} would be {show(slot)}, outside {domain}", _range_help(domain.values, slot)
                if slot is UNSET:
                    message, help = f"{name} must be a list of {variable.length}, not {describe(value)}", None
                return EvaluationError(message, help, rows).within(self._blamed(paths, rows, name, label), paths.scope)
        state = describe_state(dict(zip(space.domains, values, strict=True)))
        error = EvaluationError(f"the next state would be {state}, which is excluded", rows=rows)
        return error.within(self._blamed(paths, rows, ""), paths.scope)

    def _blamed(self, paths: Paths, rows: Ints | None, *targets: str) -> Place:
        """The last assignment to one of these targets on a path. An empty target stands for them all."""
        names = [name for name in paths.names if name[0] == ASSIGNED and (name[1:] in targets or "" in targets)]
        places = [item(paths.names[name], 0 if rows is None else int(rows[0])) for name in names]
        return max((at for at in places if at is not UNSET), key=lambda at: at.start, default=self.at)


def _range_help(domain: Sequence[Any], value: Any) -> str | None:
    if type(value) is TableValue:
        return "draw from a distribution with ~, not ="
    if type(domain) is not range or type(value) is not int:
        return None
    bounded = f"min(..., {domain[-1]})" if value > domain[-1] else f"max(..., {domain[0]})"
    return f"a next state is never clamped: rule this case out, or write {bounded}"


def _end_to_end(arrays: Sequence[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
