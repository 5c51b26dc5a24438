"""The evaluator. It computes an expression for all the rows of a scope at once.

What a row does not evaluate cannot fail in it, so a branch is computed in a scope of only the rows that take it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar, TypeVarTuple

import numpy as np

from mdpdsl.compiler.blocks import reserve
from mdpdsl.compiler.evaluation import rest, rounded
from mdpdsl.compiler.evaluation.scope import CURRENT, Scope
from mdpdsl.compiler.values import operators, scalars
from mdpdsl.compiler.values.errors import EvaluationError, TooLarge
from mdpdsl.compiler.values.estimates import repeated
from mdpdsl.compiler.values.functions import BUILTINS
from mdpdsl.compiler.values.lotteries import REST, explode
from mdpdsl.compiler.values.operators import truth
from mdpdsl.compiler.values.scalars import UNSET, Scalar, Sentinel
from mdpdsl.compiler.values.scattering import Piece, scatter
from mdpdsl.compiler.values.vectors import (
    Coded,
    Condition,
    Fractions,
    Value,
    Vector,
    apply,
    collection,
    flags,
    settled,
    single,
    take,
    tolist,
)
from mdpdsl.core.arrays import Bools, Ints
from mdpdsl.core.limits import MAX_TURNS
from mdpdsl.language import syntax
from mdpdsl.language.syntax import AssignTarget, Call, Collection, Expression, Generator, Name, Operation, is_name

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_MANY = 64  # turns of a comprehension
_MANY_ROWS, _MOST_HOISTED = 4096, 8


@dataclass(eq=False, repr=False)
class Given(Expression):
    """A value that no text spells: one from Python, or one that has been computed already."""

    value: Scalar
    has_floats: bool = False


def evaluate(node: Expression, scope: Scope) -> Value:
    try:
        return _EVALUATORS[type(node)](node, scope)
    except EvaluationError as error:
        raise error.within(node.at, scope) from None
    except MemoryError:
        raise TooLarge("this needs more than memory holds").within(node.at, scope) from None


def constant(node: Expression, scope: Scope) -> Scalar:
    """The value of an expression in a scope that has only single values, as that of the constants has."""
    return single(evaluate(node, scope))


def checked(node: syntax.Node, scope: Scope, function: Callable[[*Arguments], T], *values: *Arguments) -> T:
    """A function of some values, with a node to blame if it fails."""
    try:
        return function(*values)
    except EvaluationError as error:
        raise error.within(node.at, scope) from None


def condition(node: Expression, scope: Scope) -> Condition:
    return checked(node, scope, truth, evaluate(node, scope))


def numeric(node: Expression, scope: Scope) -> Value:
    return checked(node, scope, operators.number, evaluate(node, scope))


def rows_where(node: Expression | None, scope: Scope) -> Ints:
    """The rows in which a condition holds. With none, all."""
    held = True if node is None else condition(node, scope)
    return np.arange(scope.size if held else 0) if isinstance(held, bool) else np.flatnonzero(held.numerators)


def destructure(target: AssignTarget, value: Value, scope: Scope) -> Iterator[tuple[AssignTarget, Value]]:
    if target.name:
        yield target, value
        return
    parts = checked(target, scope, operators.unpack, value, len(target.targets))
    for inner, part in zip(target.targets, parts, strict=True):
        yield from destructure(inner, part, scope)


def count_turns(domain: Expression, value: Value, scope: Scope) -> int:
    """How often the body of a loop over this value runs, with the loops around it."""
    turns: int = scope.turns * checked(domain, scope, operators.longest, value)
    if turns > MAX_TURNS:
        message = f"this makes {scalars.show(turns)} turns of a loop, and the limit is {MAX_TURNS:,}"
        raise TooLarge(message).within(domain.at, scope)
    return turns


def turns(
    generators: Sequence[Generator],
    scope: Scope,
    wanted: Callable[[Scope], Scope | None],
    domain: "Value | None" = None,
) -> Iterator[Scope]:
    """A scope for each turn of a comprehension, of the rows that take it and are still `wanted`.

    `domain` is that of the first generator, if it is known already.
    """
    if not generators:
        yield scope
        return
    generator = generators[0]
    domain = evaluate(generator.domain, scope) if domain is None else domain
    count = count_turns(generator.domain, domain, scope)
    for held, value in operators.entries(domain):
        rows = None if held is True else np.flatnonzero(operators.mask(held, scope.size))
        if rows is not None and not len(rows):
            continue
        here, value = (scope, value) if rows is None else (scope.at(rows), take(value, rows))
        inner = wanted(_turn(generator, value, here, count))
        for test in generator.conditions:
            inner = inner and inner.where(condition(test, inner))
        if inner:
            yield from turns(generators[1:], inner, wanted)


def _turn(generator: Generator, value: Value, scope: Scope, count: int) -> Scope:
    inner = scope.binding({leaf.name: part for leaf, part in destructure(generator.target, value, scope)})
    inner.turns = count
    return inner


def _name(node: Name, scope: Scope) -> Value:
    name, environment = node.name, scope.environment
    value = scope.find(name)
    if value is None:
        return _global(name, scope) if name not in environment.constants else environment.constants[name]
    if value is UNSET or (type(value) is Coded and Sentinel in value.pool.kinds):
        operators.first_failure(apply(lambda x: x is UNSET, value), lambda: _unassigned(name))
        return settled(value)
    return value


def _global(name: str, scope: Scope) -> Value:
    environment = scope.environment
    if (value := scope.find(CURRENT + name.rstrip("'"))) is not None:
        return value
    if name in environment.words:
        return name
    if name == "stage":
        raise EvaluationError("stage needs a horizon")
    if name in environment.extras:
        return environment.extras[name]()
    raise _unassigned(name)


def _unassigned(name: str) -> EvaluationError:
    return EvaluationError(f"{name} has no value here: it is assigned only on other paths")


def _unary(node: Operation, scope: Scope) -> Value:
    if node.operators[0] == "not":
        return operators.negate(condition(node.operands[0], scope))
    return operators.ARITHMETIC[node.operators[0]](0, numeric(node.operands[0], scope))


def _chain(node: Operation, scope: Scope) -> Value:
    first = node.operands[0]
    done, value = (scope.size >= _MANY_ROWS and _hoisted(node, scope)) or (1, evaluate(first, scope))
    for symbol, operand in zip(node.operators[done - 1 :], node.operands[done:], strict=True):
        other = evaluate(operand, scope)
        if symbol == "[]" and type(value) is tuple and type(other) is Fractions and _is_constant(first, value, scope):
            value = operators.look_up(value, other, scope.environment.pools)
        elif symbol == "**":
            value = operators.power(value, other, node.at)
        else:
            value = operators.ARITHMETIC[symbol](value, other)
    return value


def _hoisted(node: Operation, scope: Scope) -> tuple[int, Value] | None:
    """The most operands at the start of a chain that an outer scope can compute, and their result.

    In `wage + (1 + r) * a - k`, all but k is computed once for each state, and not for each of its actions.
    """
    for count in range(min(len(node.operands), _MOST_HOISTED), 1, -1):
        if found := scope.outer(syntax.free_names(*node.operands[:count])):
            start = syntax.Binary(node.at, node.operators[: count - 1], node.operands[:count])
            with suppress(EvaluationError):  # perhaps in a row that is not among ours
                return count, repeated(evaluate(start, found[0]), found[1])
            break
    return None


def _is_constant(node: Expression, value: Value, scope: Scope) -> bool:
    return isinstance(node, Name) and scope.environment.constants.get(node.name) is value


def _comparison(node: Operation, scope: Scope) -> Value:
    left, inner = evaluate(node.operands[0], scope), scope
    for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
        right = evaluate(operand, inner)
        if symbol == "~=":
            held: Condition = rounded.mismatch(single(left), operand) is None
        else:
            held = checked(node, inner, operators.RELATIONS[symbol], left, right)
        if inner is scope and operand is node.operands[-1]:
            return held
        if (narrower := inner.where(held)) is None:
            return False
        left, inner = right if narrower is inner else take(right, narrower.trace(None, inner)), narrower
    return inner.marks(scope)


def _logic(node: Operation, scope: Scope) -> Value:
    is_and, undecided = node.operators[0] == "and", scope
    for operand in node.operands:
        held = condition(operand, undecided)
        if (narrower := undecided.where(held if is_and else operators.negate(held))) is None:
            return not is_and
        undecided = _flattened(narrower, scope)
    held = undecided.marks(scope)
    return held if is_and else operators.negate(held)


def _flattened(inner: Scope, scope: Scope) -> Scope:
    """The same rows directly below a scope, so that a long chain of conditions is not a long chain of scopes."""
    return inner if scope in (inner, inner.parent) else scope.at(inner.trace(None, scope))


def _conditional(node: Operation, scope: Scope) -> Value:
    pieces: list[Piece] = []
    others = scope
    for value, test in zip(node.operands[::2], [*node.operands[1::2], None], strict=True):
        held = True if test is None else condition(test, others)
        if chosen := others.where(held):
            if chosen is scope:
                return evaluate(value, scope)
            pieces.append((chosen.trace(None, scope), evaluate(value, chosen)))
            if (remaining := others.where(operators.negate(held))) is None:
                break
            others = _flattened(remaining, scope)
    return scatter(scope.size, pieces)


def _call(node: Call, scope: Scope) -> Value:
    environment = scope.environment
    if function := environment.functions.get(node.name):
        return evaluate(function.value, arguments_of(function, node, scope))
    is_action = node.name in environment.families
    if not is_action and node.name in ("any", "all") and syntax.is_comprehension(node.arguments[0]):
        return _quantifier(node.arguments[0], node.name == "all", scope)
    read = _label if node.name == "price" and not is_action else evaluate
    arguments = [read(argument, scope) for argument in node.arguments]
    if is_action:
        return apply(lambda *values: environment.label(node.name, values), *arguments)
    keywords = {k.name: (_label if k.name in ("policy", "of") else evaluate)(k.value, scope) for k in node.keywords}
    return environment.builtins[node.name](node.at, arguments, keywords)


def arguments_of(function: syntax.Definition, call: Call, scope: Scope) -> Scope:
    """The scope of a function's body."""
    given = [*zip(function.parameters, call.arguments, strict=False), *((k.name, k.value) for k in call.keywords)]
    return scope.binding({name: evaluate(value, scope) for name, value in given}, is_sealed=True)


def _label(node: Expression, scope: Scope) -> Value:
    """Where a claim asks for a policy or a quantity, that comes before a constant of the same name."""
    name = node.name if isinstance(node, Name) else ""
    return name if name in scope.environment.extras and scope.find(name) is None else evaluate(node, scope)


def _quantifier(comprehension: Collection, is_all: bool, scope: Scope) -> Value:
    """`any` or `all` of a comprehension, which stops in each row at the item that decides it."""
    is_open: Bools = np.ones(scope.size, bool)

    def wanted(inner: Scope) -> Scope | None:
        return inner if scope.size == 1 else inner.where(flags(is_open[inner.trace(None, scope)]))

    for inner in turns(comprehension.generators, scope, wanted):
        held = condition(comprehension.items[0], inner)
        if decided := inner.where(operators.negate(held) if is_all else held):
            is_open[decided.trace(None, scope)] = False
            if not is_open.any():
                return not is_all
    return is_all if is_open.all() else flags(is_open if is_all else ~is_open)


def _in_one_go(node: Collection, first_domain: Value, scope: Scope) -> "Value | None":
    """A long comprehension in one row, with a row for each turn instead. None if it is short, or has an error."""
    is_claim = scope.environment.builtins is not BUILTINS  # whose functions take single values
    length = checked(node.generators[0].domain, scope, operators.longest, first_domain)
    if scope.size > 1 or is_claim or length ** min(len(node.generators), 2) < _MANY:
        return None
    inner = scope
    try:
        for generator in node.generators:
            domain = first_domain if inner is scope else evaluate(generator.domain, inner)
            count = count_turns(generator.domain, domain, inner)
            rows, value = explode(domain, inner.size, "items")
            if not len(rows):
                return None
            inner = _turn(generator, value, inner.at(rows), count)
            for test in generator.conditions:
                inner = inner.only(rows_where(test, inner)) if inner.size else inner
            if not inner.size:
                return None
        parts = [[tolist(evaluate(part, inner), inner.size) for part in side] for side in (node.items, node.values)]
    except TooLarge:
        raise
    except EvaluationError:
        return None
    return collection(node.kind, parts[0][0], parts[1][0] if node.values else ())


def _collection(node: Collection, scope: Scope) -> Value:
    domain = evaluate(node.generators[0].domain, scope) if node.generators else None
    if domain is not None and (found := _in_one_go(node, domain, scope)) is not None:
        return found
    items, values, present = list[Value](), list[Value](), list[Condition]()
    for inner in turns(node.generators, scope, lambda inner: inner, domain):
        for k, key in enumerate(node.items):
            value = _part(node.values[k], inner, is_share=True) if node.values else 0
            item, here = (
                _outcome(node, key, value, inner) if node.values else (_part(key, inner, is_share=False), inner)
            )
            if here is None:
                continue
            if here.size < scope.size:
                rows = here.trace(None, scope)
                item = scatter(scope.size, [(rows, item)])
                value = value if inner.size == scope.size else scatter(scope.size, [(inner.trace(None, scope), value)])
            items.append(item)
            values += [value] if node.values else []
            present.append(here.marks(scope))
        if scope.size > 1:
            reserve(scope.size * len(items) // 16, "items")
    parts = values if node.values else items
    if any(part is rest.LEFT_OVER for part in parts):
        named = evaluate(Name(node.at, REST), scope) if rest.is_named(scope) else None
        parts[:] = rest.resolved(parts, present, named)
    whole = collection(node.kind, items, values, present)
    scalars.expect_items(1 if isinstance(whole, Vector) else scalars.weight(whole))
    return whole


def _part(node: Expression, scope: Scope, is_share: bool) -> Value:
    is_rest = is_name(node, REST) and (is_share or not rest.is_named(scope))
    return rest.LEFT_OVER if is_rest else evaluate(node, scope)


def _outcome(table: Collection, key: Expression, share: Value, scope: Scope) -> tuple[Value, Scope | None]:
    """A table's key, and the rows that have it. An outcome of probability 0 cannot fail, so it is left out."""
    try:
        return evaluate(key, scope), scope
    except EvaluationError:
        if share is rest.LEFT_OVER:
            others = (numeric(value, scope) for value in table.values if not is_name(value, REST))
            share = operators.subtract(1, operators.total(others))
        possible = scope.where(operators.negate(operators.equal(share, 0)))
        if possible is scope:
            raise
        return evaluate(key, possible) if possible else UNSET, possible


_EVALUATORS: dict[type, Callable[..., Value]] = {
    syntax.Literal: lambda node, _: node.value,
    Given: lambda node, _: node.value,
    syntax.Name: _name,
    syntax.Unary: _unary,
    syntax.Binary: _chain,
    syntax.Compare: _comparison,
    syntax.Logic: _logic,
    syntax.Conditional: _conditional,
    syntax.Call: _call,
    syntax.Collection: _collection,
}
