"""The statements about states: their variables, `exclude`, and `start`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.blocks import capacity, in_blocks
from mdpdsl.compiler.evaluation.expressions import checked, constant, rows_where
from mdpdsl.compiler.evaluation.scope import Scope
from mdpdsl.compiler.findings import located
from mdpdsl.compiler.program import CheckedSpec
from mdpdsl.compiler.states.rationals import ROOM, OpenSpace
from mdpdsl.compiler.states.space import NOWHERE, Sites, Space
from mdpdsl.compiler.values import lotteries, scalars
from mdpdsl.compiler.values.scalars import Scalar, show
from mdpdsl.compiler.values.vectors import WORD_LIMIT, Vector, item, vector
from mdpdsl.core.arrays import Array, Bools, Ints
from mdpdsl.core.diagnostics import did_you_mean
from mdpdsl.core.limits import MAX_ERRORS, MAX_SLOTS, MAX_STATES
from mdpdsl.core.states import Label, Variable
from mdpdsl.language.syntax import Collection, Expression, Name, Place, StateVariable

STATE_BYTES = 60  # the least that a state costs, with its one choice and one outcome


class StartStates(NamedTuple):
    keys: Array
    probability: Vector


def state_space(program: CheckedSpec) -> Space:
    outline = program.outline
    declarations = list(outline.variables.values())
    if not declarations:
        raise outline.top.error("the spec has no states", "add a line such as: states a, b, or: state x in 0..9")
    if len(declarations) > 1 and any(declaration.is_listed for declaration in declarations):
        help = "declare each variable with: state NAME in DOMAIN"
        raise declarations[1].at.error("states gives the only state variable, so there cannot be another", help)
    variables = [_variable(declaration, program) for declaration in declarations]
    if "reachable" not in outline.settings:
        digits = 0.0
        for declaration, variable in zip(declarations, variables, strict=True):
            digits += math.log10(variable.size) * (variable.length or 1)
            count = round(10**digits) if digits < 15 else None
            help = "with start and reachable, only the states that can occur are kept"
            expect_states(count, declaration.at, f"with {variable.name} there are", f"about 10^{digits:.0f}", help)
    return (OpenSpace if any(variable.domain is ROOM for variable in variables) else Space)(variables)


def expect_states(count: int | None, at: Place, subject: str, vast: str = "", help: str | None = None) -> None:
    most, reason = capacity(MAX_STATES, STATE_BYTES)
    if count is None or count > most:
        raise at.error(f"{subject} {vast if count is None else f'{count:,}'} states, and {reason}", help)


def _variable(declaration: StateVariable, program: CheckedSpec) -> Variable:
    scope, length = program.environment.scope(), None
    if declaration.length:
        with located(declaration.length.at):
            length = scalars.integer(constant(declaration.length, scope), "the length of a state variable")
        if not 1 <= length <= MAX_SLOTS:
            message = f"the length of {declaration.name} must be in 1..{MAX_SLOTS:,}, not {show(length)}"
            raise declaration.length.at.error(message)
    if program.is_rational(declaration):
        if "reachable" not in program.outline.settings:
            raise declaration.domain.at.error(
                "a variable in rational needs reachable", "add start, and the line: reachable"
            )
        return Variable(declaration.name, ROOM, length)
    with located(declaration.domain.at):
        domain = _domain(declaration, scope)
    if not 0 < scalars.size(domain) < WORD_LIMIT:
        how = "too many values" if domain else "no values"
        raise declaration.domain.at.error(f"{declaration.name} has {how}: its domain is {show(domain)}")
    return Variable(declaration.name, domain, length)


def _domain(declaration: StateVariable, scope: Scope) -> tuple[Label, ...] | range:
    node = declaration.domain
    written = node.items if isinstance(node, Collection) and not node.generators and not node.values else None
    if written is None:
        return _distinct([(node, constant(node, scope))], is_whole=True)
    constants = scope.environment.constants
    parts = [(part, constant(part, scope)) for part in written]
    is_whole = (
        declaration.is_listed and len(parts) == 1 and not (scalars.is_number(parts[0][1]) or type(parts[0][1]) is str)
    )
    if is_whole and isinstance(written[0], Collection):
        return _domain(StateVariable(declaration.at, declaration.name, None, written[0]), scope)
    for part in written if declaration.is_listed and not is_whole else ():
        if isinstance(part, Name) and part.name in constants:
            raise part.at.error(f"the constant {part.name} is named like a state", "rename one of them")
    return _distinct(parts, is_whole)


def _distinct(parts: Sequence[tuple[Expression, Scalar]], is_whole: bool) -> tuple[Label, ...] | range:
    """The values of a domain, from the whole collection or from its items, among which a range gives several."""
    if is_whole and type(whole := parts[0][1]) is range:
        return whole
    seen: dict[Label, None] = {}
    for node, part in parts:
        for value in scalars.items(part) if is_whole or type(part) is range else [part]:
            value = value if type(value) is str else scalars.nameable(value, "a state")
            if value in seen:
                raise node.at.error(f"the state {show(value)} is repeated")
            seen[value] = None
    return tuple(seen)


def excluded(program: CheckedSpec, space: Space, keys: Array) -> Bools:
    found = np.zeros(len(keys), bool)

    def test(block: Ints) -> None:
        scope = Sites(space, program.environment, space.codes(keys[block])).scope(block - block[0])
        for exclusion in program.outline.exclusions:
            if len(remaining := np.flatnonzero(~found[block])):
                found[block[remaining[rows_where(exclusion.value, scope.only(remaining))]]] = True

    if program.outline.exclusions:
        with located():
            list(in_blocks(len(keys), test))
    return found


def named_states(program: CheckedSpec, space: Space, states: Vector, places: Sequence[Place]) -> Array:
    """The keys of some states that a statement names, NOWHERE for a mistake. With one place, it names them all."""
    with located(places[0]):
        keys = space.keys_of(states, len(states))
    wrong = keys == NOWHERE
    wrong[~wrong] = excluded(program, space, keys[~wrong])
    for k in np.flatnonzero(wrong)[: min(len(places), MAX_ERRORS)].tolist():
        state, at = item(states, k), places[min(k, len(places) - 1)]
        help = "it is excluded" if keys[k] != NOWHERE else no_state_help(space, state)
        program.findings.add(at, f"there is no state {show(state)}", help)
    return np.where(wrong, NOWHERE, keys)


def no_state_help(space: Space, state: Scalar) -> str:
    if type(state) is range:
        return f"for several states, use a condition: {space.variables[0].name} in {show(state)}"
    domain = space.variables[0].domain
    words = (value for value in domain if type(value) is str) if type(domain) is tuple else ()
    return (did_you_mean(state, words) if type(state) is str and len(space.sizes) == 1 else None) or space.extent()


def start_states(program: CheckedSpec, space: Space) -> StartStates | None:
    start, scope = program.outline.settings.get("start"), program.environment.scope()
    if start is None or start.value is None:
        if reachable := program.outline.settings.get("reachable"):
            raise reachable.at.error("reachable needs a start", "add a line: start STATE")
        return None
    with located():
        value = constant(start.value, scope)
        if start.keyword == "start" and type(value) is scalars.TableValue:
            raise start.value.at.error("this is a distribution, not a state", "write start ~ DISTRIBUTION")
        table = scalars.TableValue([value], [1]) if start.keyword == "start" else value
        table = checked(start.value, scope, lotteries.distribution, table, scope.environment.reads_floats(start.value))
    return StartStates(named_states(program, space, vector(table.keys), [start.value.at]), vector(table.values))
