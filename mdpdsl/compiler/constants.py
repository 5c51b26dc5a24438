"""Constants: what overrides them, the order in which they depend on each other, and their values."""

import math
import numbers as abstract
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

from mdpdsl.compiler.evaluation.expressions import Given
from mdpdsl.compiler.findings import Findings
from mdpdsl.compiler.outline import Outline
from mdpdsl.compiler.values.scalars import Scalar, Set, TableValue, show
from mdpdsl.core.diagnostics import Source, SpecError
from mdpdsl.core.model import Overrides
from mdpdsl.core.numbers import rational
from mdpdsl.language.parser import parse_expression
from mdpdsl.language.syntax import Call, Expression, Name, Place, free_names, walk


@dataclass(frozen=True)
class OverrideHistory:
    """Overrides of one constant, oldest first. A later one may read the one before, as in `n = n + 1`."""

    values: Sequence[object]


def layered(below: Overrides, above: Overrides) -> Overrides:
    """`average` drops the rest of the criterion below it, which drops it. `discount` and `interest` drop each other."""
    constants = dict(below.constants)
    for name, value in above.constants.items():
        may_read_earlier = name in constants and isinstance(value, str | Expression)
        constants[name] = OverrideHistory([*_history(constants[name]), value]) if may_read_earlier else value
    if above.average:
        return replace(above, constants=constants)
    rates = below if above.discount is None and above.interest is None else above
    average = below.average and rates is below and above.horizon is None
    horizon = below.horizon if above.horizon is None else above.horizon
    return Overrides(constants, rates.discount, horizon, average, rates.interest)


def _history(value: object) -> Sequence[object]:
    return value.values if isinstance(value, OverrideHistory) else [value]


def as_expression(value: object, label: str) -> Expression:
    """An override, given as text, as a Python value, or as part of a claim."""
    if isinstance(value, Expression):
        return value
    if isinstance(value, str):
        return parse_expression(Source(label, value))
    try:
        converted = _converted(value)
    except (TypeError, ValueError) as error:
        raise SpecError(f"{label}: {error}") from None
    text = show(converted)
    return Given(Place(Source(label, text), 0, len(text)), converted, _has_float(value))


def _converted(value: object) -> Scalar:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, bool | str) or (isinstance(value, range) and value.step == 1):
        return value
    if isinstance(value, Mapping):
        return TableValue(tuple(map(_converted, value)), tuple(map(_converted, value.values())))
    if isinstance(value, set | frozenset):
        return Set(sorted(map(_converted, value), key=str))
    if isinstance(value, list | tuple | range):
        return tuple(map(_converted, value))
    if not (isinstance(value, abstract.Number) or hasattr(value, "denominator")):
        raise TypeError(f"a {type(value).__name__} cannot be a constant: give a number, text or a list")
    number = rational(value)
    return int(number.p) if number.q == 1 else number


def _has_float(value: object) -> bool:
    value = value.tolist() if hasattr(value, "tolist") else value
    parts = value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else ()
    return isinstance(value, float) or any(map(_has_float, parts))


def is_infinity(value: object) -> bool:
    if isinstance(value, str):
        return value.strip() == "inf"
    return value.name == "inf" if isinstance(value, Name) else isinstance(value, float) and value == math.inf


def definitions(outline: Outline, overrides: Mapping[str, object]) -> dict[str, list[Expression]]:
    """For each constant, the expressions to evaluate in turn. There are several only if one reads the one before."""
    chains = {name: [definition.value] for name, definition in outline.constants.items()}
    for name, given in overrides.items():
        outline.expect_constant(name)
        for value in _history(given):
            expression = as_expression(value, f"--set {name}")
            chains[name] = [*chains[name], expression] if name in free_names(expression) else [expression]
    return chains


def dependencies(outline: Outline, chains: Mapping[str, Sequence[Expression]]) -> dict[str, set[str]]:
    """The constants and functions that each of them uses."""
    graph = {
        name: set(_mentions(outline, function.value, function.parameters))
        for name, function in outline.functions.items()
    }
    for name, chain in chains.items():
        graph[name] = {used for k, link in enumerate(chain) for used in _mentions(outline, link, [name] * (k > 0))}
    return graph


def in_order(outline: Outline, graph: Mapping[str, set[str]], findings: Findings) -> list[str]:
    """Constants and functions, each after those that it uses. Those in a cycle are reported, and left out."""
    graph = dict(graph)
    while True:
        try:
            sorter = TopologicalSorter({name: sorted(used & graph.keys()) for name, used in graph.items()})
            return list(sorter.static_order())
        except CycleError as error:
            cycle = error.args[1][::-1]
        definition = outline.functions.get(cycle[0]) or outline.constants[cycle[0]]
        is_function = cycle[0] in outline.functions
        through = f", through {', '.join(cycle[1:-1][:12])}" if len(cycle) > 2 else ""
        help = "there is no recursion: use a comprehension, or a for in an action"
        findings.add(definition.at, f"{cycle[0]} refers to itself{through}", help if is_function else None)
        for name in cycle[1:]:
            del graph[name]


def _mentions(outline: Outline, root: Expression, parameters: Sequence[str]) -> Iterator[str]:
    for node, bound in walk(root, frozenset(parameters)):
        if isinstance(node, Name) and node.name not in bound and node.name in outline.constants:
            yield node.name
        if isinstance(node, Call) and node.name in outline.functions:
            yield node.name
