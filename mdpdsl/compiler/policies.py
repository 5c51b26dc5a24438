"""`policy NAME = E`: from what E gives in each state to the choices that are played there."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.blocks import in_blocks
from mdpdsl.compiler.checks.names import STAGE
from mdpdsl.compiler.evaluation.expressions import checked, evaluate
from mdpdsl.compiler.evaluation.scope import Scope, action_label
from mdpdsl.compiler.findings import located
from mdpdsl.compiler.program import CheckedSpec
from mdpdsl.compiler.states.declarations import no_state_help
from mdpdsl.compiler.states.space import NOWHERE, Sites, Space
from mdpdsl.compiler.values import amounts, lotteries, operators, scalars
from mdpdsl.compiler.values.amounts import Amount, ColumnWriter
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.grouping import Key, grouped, partition
from mdpdsl.compiler.values.scalars import UNIFORM, UNSET, Scalar, show
from mdpdsl.compiler.values.scattering import Piece, scatter
from mdpdsl.compiler.values.vectors import (
    Bundle,
    Fractions,
    Value,
    Vector,
    apply,
    array,
    distinct,
    item,
    spread,
    take,
    vector,
)
from mdpdsl.core.arrays import Array, Ints, members, offsets, owners
from mdpdsl.core.columns import TINY
from mdpdsl.core.diagnostics import did_you_mean
from mdpdsl.core.model import NO_ACTION, Model
from mdpdsl.core.policy import Policy, Rule
from mdpdsl.core.states import spell
from mdpdsl.language.syntax import Definition


class ActionValues:
    """A model's actions as values of the language: an integer, or the word that is its name."""

    def __init__(self, model: Model, words: set[str]) -> None:
        self.names, self.words = model.action_names, words

    @cached_property
    def _codes(self) -> dict[str, int]:
        exact = {name: code for code, name in enumerate(self.names)}
        return {_as_numbers(name): code for name, code in exact.items()} | exact

    def code(self, value: Scalar) -> int:
        if type(value) is not str and not (isinstance(value, int) and abs(value) < 10**100):
            return NOWHERE
        return self._codes.get(name := spell(value), self._codes.get(_as_numbers(name), NOWHERE))

    def value(self, name: str) -> int | str:
        if name not in self.words and re.fullmatch(r"0|-?[1-9][0-9]{0,99}|true|false", name):
            return name == "true" if name.isalpha() else int(name)
        return name

    def label(self, name: str, arguments: tuple[Scalar, ...]) -> str:
        """As the model spells it, where true may have been written for 1."""
        code = self.code(written := action_label(name, arguments))
        return written if code == NOWHERE else self.names[code]


def _as_numbers(name: str) -> str:
    return re.sub(r"\b(true|false)\b", lambda match: str(int(match[0] == "true")), name).replace(" ", "")


def compile_policy(definition: Definition, program: CheckedSpec, model: Model) -> Policy:
    horizon, n = model.horizon, len(model.states)
    reads_stage = program.needs(STAGE, [definition])
    stages = range(horizon) if horizon and (model.is_staged or reads_stage) else None
    reader = _PolicyReader(definition, program, model, stages)
    weights, counts, choices = ColumnWriter(program.field), [], []
    with located(definition.value.at):
        for block, (rows, choice, probability) in in_blocks(len(reader.sites), reader.play):
            counts.append(np.bincount(rows, minlength=len(block)))
            choices.append(choice)
            weights.write(probability, len(rows))
    start, choice, weight = offsets(np.concatenate(counts)), np.concatenate(choices), weights.column(least=TINY)
    rules = []
    for stage in stages or range(1):
        own = start[stage * n : (stage + 1) * n + 1]
        first = model.process.choice_start[stage * n] if model.is_staged else 0
        rules.append(Rule(own - own[0], choice[own[0] : own[-1]] - first, weight.take(slice(own[0], own[-1]))))
    return Policy(definition.name, rules, approximate=weights.irrational is not None)


class _Plays(NamedTuple):
    """Choices of positive probability, each with the row that plays it."""

    rows: Ints
    choice: Ints
    probability: Amount


class _PolicyReader:
    """Its methods take rows of a scope, with the state of the process for each, and give what those rows play."""

    def __init__(self, definition: Definition, program: CheckedSpec, model: Model, stages: range | None) -> None:
        self.definition, self.model, self.space = definition, model, Space(model.states.variables)
        self.actions = ActionValues(model, program.environment.words)
        environment = replace(program.environment, label=self.actions.label)
        self.sites = Sites(self.space, environment, model.states.codes, stages)

    def play(self, block: Ints) -> _Plays:
        states = block % self.model.process.n_states
        first = self.model.process.choice_start[states]
        is_over = self.model.action[first] == NO_ACTION
        parts = [_Plays(np.flatnonzero(is_over), first[is_over], 1)]
        if len(deciding := np.flatnonzero(~is_over)):
            scope = self.sites.scope(block[deciding])
            value = evaluate(self.definition.value, scope)
            played = checked(self.definition.value, scope, self._read, value, scope, states[deciding], True)
            parts.append(played._replace(rows=deciding[played.rows]))
        rows, choice, weight = _together(parts)
        which, member = grouped(Key(rows, len(block)), Key(choice, self.model.process.n_choices))
        return _Plays(rows[member], choice[member], amounts.sums(weight, which, len(member)))

    def _read(self, value: Value, scope: Scope, states: Ints, may_map: bool = False) -> _Plays:
        kinds = ("table" if value.kind == "table" else "action") if type(value) is Bundle else apply(_kind, value)
        readers: dict[str, Callable[[Value, Scope, Ints], _Plays]] = {
            "action": self._action,
            "uniform": self._uniform,
            "omitted": self._omitted,
            "table": self._table if may_map else self._mixture,
        }
        which, found = distinct(spread(kinds, scope.size))
        parts = []
        for k, rows in partition(which):
            inner = scope.only(rows)
            played = checked(
                self.definition.value, inner, readers[str(found[k][0])], take(value, rows), inner, states[rows]
            )
            parts.append(played._replace(rows=rows[played.rows]))
        return _together(parts)

    def _action(self, value: Value, scope: Scope, states: Ints) -> _Plays:
        codes = array(apply(self.actions.code, value), scope.size)
        choices, start = members(self.model.process.choice_start, states)
        owner = owners(start)
        hits = np.flatnonzero(self.model.action[choices] == codes[owner])
        if len(hits) < scope.size:
            rows = np.delete(np.arange(scope.size), owner[hits])
            wanted, known = item(value, int(rows[0])), list(self.model.actions(states[rows[0]]))
            help = f"the actions there are {', '.join(known[:12])}{', ...' * (len(known) > 12)}"
            is_word = type(wanted) is str and "(" not in wanted and codes[rows[0]] == NOWHERE
            nearest = did_you_mean(str(wanted), known) if is_word else None
            message = f"the policy {self.definition.name} picks {show(wanted)}, which is not an available action"
            raise EvaluationError(message, nearest or help, rows)
        return _Plays(np.arange(scope.size), choices[hits], 1)

    def _uniform(self, _: Value, scope: Scope, states: Ints) -> _Plays:
        choices, start = members(self.model.process.choice_start, states)
        return _Plays(
            owners(start), choices, take(operators.divide.precisely(1, Fractions(np.diff(start))), owners(start))
        )

    def _omitted(self, _: Value, scope: Scope, states: Ints) -> _Plays:
        start = self.model.process.choice_start
        if len(rows := np.flatnonzero(start[states + 1] - start[states] > 1)):
            raise EvaluationError(
                f"the policy {self.definition.name} leaves out a state that has several actions", rows=rows
            )
        return _Plays(np.arange(scope.size), start[states], 1)

    def _mixture(self, table: Value, scope: Scope, states: Ints) -> _Plays:
        rows, action, probability = lotteries.draw(
            table, scope.size, scope.environment.reads_floats(self.definition.value)
        )
        played = checked(self.definition.value, inner := scope.at(rows), self._action, action, inner, states[rows])
        return _Plays(rows, played.choice, probability)

    def _mapping(self, table: Value, scope: Scope, states: Ints) -> _Plays:
        keys = self.space.current_keys(scope)
        if type(table) is Bundle:
            pieces: list[Piece] = [(slice(None), UNSET)]
            for state, value, held in zip(table.items, table.values, table.present, strict=True):
                is_here = self._keys(spread(state, scope.size)) == keys
                rows = np.flatnonzero(is_here & operators.mask(held, scope.size))
                pieces += [(rows, take(value, rows))] if len(rows) else []
            return self._read(scatter(scope.size, pieces), scope, states)
        which, tables = distinct(spread(table, scope.size))
        by_key = [
            dict(zip(self._keys(vector(named)).tolist(), named, strict=True))
            for named in (scalars.items(t) for (t,) in tables)
        ]

        def entry(k: int, key: int) -> Scalar:
            return scalars.index(tables[k][0], by_key[k][key]) if key in by_key[k] else UNSET

        return self._read(apply(entry, Fractions(which), Fractions(keys)), scope, states)

    def _keys(self, states: Vector) -> Array:
        keys = self.space.keys_of(states, len(states))
        if (keys == NOWHERE).any():
            state = item(states, int((keys == NOWHERE).argmax()))
            raise EvaluationError(f"there is no state {show(state)}", no_state_help(self.space, state))
        return keys

    def _table(self, table: Value, scope: Scope, states: Ints) -> _Plays:
        """A table may give the probabilities of actions, or the actions of states, but not both."""
        readings, errors = [], []
        for reader in self._mixture, self._mapping:
            try:
                readings.append(reader(table, scope, states))
            except EvaluationError as error:
                errors.append(error)
        if len(readings) == 2:
            message = "this table could give the probabilities of actions, or the actions of states"
            raise EvaluationError(message, "write {...}[state] to map states")
        if readings:
            return readings[0]
        first = item(table, 0)
        assert type(first) is scalars.TableValue
        has_actions = all(self.actions.code(key) != NOWHERE for key in first.keys)
        is_numeric = all(map(scalars.is_number, first.values))
        raise errors[0 if is_numeric and (has_actions or any(type(x) is not int for x in first.values)) else 1]


def _kind(value: Scalar) -> str:
    if type(value) is scalars.TableValue:
        return "table"
    return "uniform" if value is UNIFORM else "omitted" if value is UNSET else "action"


def _together(parts: list[_Plays]) -> _Plays:
    parts = [part for part in parts if len(part.rows)]
    rows, choices = np.concatenate([part.rows for part in parts]), np.concatenate([part.choice for part in parts])
    return _Plays(rows, choices, amounts.joined([part.probability for part in parts], [len(p.rows) for p in parts]))
