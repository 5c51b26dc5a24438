"""Why a claim is false: the part that fails, both sides of it, and the element that differs."""

from collections.abc import Sequence

from mdpdsl.compiler.evaluation import rounded
from mdpdsl.compiler.evaluation.expressions import arguments_of, condition, constant, turns
from mdpdsl.compiler.evaluation.scope import Scope
from mdpdsl.compiler.values import operators, scalars
from mdpdsl.compiler.values.scalars import Scalar, Set, TableValue, show
from mdpdsl.compiler.values.vectors import single
from mdpdsl.core.numbers import Rational, to_float
from mdpdsl.language.syntax import Call, Collection, Compare, Conditional, Expression, Logic, Unary, is_comprehension


def why_false(node: Expression, scope: Scope) -> list[str]:
    if isinstance(node, Logic):
        failing = (operand for operand in node.operands if not condition(operand, scope))
        parts = [next(failing)] if node.operators[0] == "and" else list(failing)
        return [line for part in parts for line in why_false(part, scope)]
    if isinstance(node, Conditional):
        tests = [*node.operands[1::2], None]
        chosen = next(k for k, test in enumerate(tests) if test is None or condition(test, scope))
        return why_false(node.operands[2 * chosen], scope)
    if isinstance(node, Compare):
        return _comparison(node, scope)
    if isinstance(node, Unary) and isinstance(inner := node.operands[0], Compare):
        return [
            f"{_written(inner)} is true",
            *_sides(inner.operands, [constant(part, scope) for part in inner.operands]),
        ]
    if isinstance(node, Call) and (function := scope.environment.functions.get(node.name)):
        inner_scope = arguments_of(function, node, scope)
        return [f"in {_written(node)}:", *why_false(function.value, inner_scope)]
    if isinstance(node, Call) and node.name == "all" and is_comprehension(node.arguments[0]):
        return _counterexample(node.arguments[0], scope)
    return [f"{_written(node)} is false"]


def _counterexample(comprehension: Collection, scope: Scope) -> list[str]:
    test, generators = comprehension.items[0], comprehension.generators
    inner = next(turn for turn in turns(generators, scope, lambda turn: turn) if not condition(test, turn))
    names = dict.fromkeys(leaf.name for generator in generators for leaf in generator.target.leaves())
    return [f"with {', '.join(f'{name} = {show(single(inner[name]))}' for name in names)}:", *why_false(test, inner)]


def _comparison(node: Compare, scope: Scope) -> list[str]:
    for symbol, *sides in zip(node.operators, node.operands, node.operands[1:], strict=False):
        left, right = (constant(side, scope) for side in sides)
        lines = _sides(sides, [left, right], is_rounded=symbol == "~=")
        if symbol == "~=":
            if found := rounded.mismatch(left, sides[1]):
                path, value, written = found
                return [*lines, *[f"element {path} is {_shown(value)}, not {_written(written)}"] * bool(path)]
        elif not operators.RELATIONS[symbol](left, right):
            return [*lines, *(_difference(left, right, "") if symbol == "==" else [])]
    raise AssertionError("a false comparison has a false link")


def _sides(nodes: Sequence[Expression], values: list[Scalar], is_rounded: bool = False) -> list[str]:
    lines = []
    for k, (node, value) in enumerate(zip(nodes, values, strict=True)):
        text, shown = _written(node), _written(node) if is_rounded and k else _shown(value)
        side = "left" if k == 0 else "right"
        is_plain = text in (shown, show(value)) or len(text) > 50
        lines.append(f"the {side} side is {shown}" if is_plain else f"the {side} side, {text}, is {shown}")
    return lines


def _difference(left: Scalar, right: Scalar, path: str) -> list[str]:
    if scalars.is_list(left) and scalars.is_list(right):
        if scalars.size(left) != scalars.size(right):
            where = f"element {path} has" if path else "the left side has"
            return [f"{where} {scalars.size(left)} items, not {scalars.size(right)}"]
        k, pair = next((k, pair) for k, pair in enumerate(zip(left, right, strict=True)) if not scalars.equal(*pair))
        return _difference(pair[0], pair[1], f"{path}[{k}]")
    if path:
        return [f"element {path} is {_shown(left)}, not {_shown(right)}"]
    if type(left) is type(right) is Set:
        surplus = ("left", scalars.subtract(left, right)), ("right", scalars.subtract(right, left))
        return [f"only the {side} has {show(items)}" for side, items in surplus if scalars.size(items)]
    if type(left) is TableValue and type(right) is TableValue and left.members.keys() == right.members.keys():
        key = next(k for k in left.members if not scalars.equal(scalars.index(left, k), scalars.index(right, k)))
        return _difference(scalars.index(left, key), scalars.index(right, key), f"[{show(key)}]")
    return ["only one side is a set, such as {a}"] if Set in (type(left), type(right)) else []


def _shown(value: Scalar) -> str:
    if type(value) is not Rational:
        return show(value)
    decimal = f"{to_float(value):.12g}"
    return f"{value} ({decimal})" if value.height_bits() < 100 else f"about {decimal}"


def _written(node: Expression) -> str:
    return " ".join(node.at.text.split())
