"""Type inference: what an expression may hold, as far as can be told without running it.

The answer is a set of words, `NUMBER`, and tuples of such sets; or None, for anything.
"""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from mdpdsl.compiler.evaluation.scope import Globals
from mdpdsl.compiler.values import scalars
from mdpdsl.compiler.values.scalars import Scalar, Sentinel, Set, TableValue
from mdpdsl.core.states import Variable
from mdpdsl.language import syntax
from mdpdsl.language.syntax import AssignTarget, Binary, Call, Collection, Conditional, Expression, Literal, Name

Possibility: TypeAlias = "str | Sentinel | tuple[Inferred, ...]"
Inferred: TypeAlias = "frozenset[Possibility] | None"

NUMBER = Sentinel("a number")
NUMBERS = frozenset([NUMBER])
_NUMERIC = frozenset(
    ["abs", "floor", "ceil", "round", "clamp", "len", "sum", "prod", "any", "all", "comb", "factorial"]
)
_COUNTS = frozenset(["bernoulli", "binomial", "geometric", "poisson", "negative_binomial", "hypergeometric", "between"])


class TypeInference:
    def __init__(self, environment: Globals, variables: Mapping[str, Variable]) -> None:
        self.environment, self.variables = environment, variables
        self.sources: dict[str, list[tuple[str, Expression, tuple[int, ...]]]] = {}  # how each local is given a value
        self._known: dict[str, Inferred] = {}

    def within(self, action: syntax.Action | None) -> "TypeInference":
        if action is None:
            return self
        inner = TypeInference(self.environment, self.variables)
        for parameter in action.parameters:
            inner.sources[parameter.name] = [("in", parameter.value, ())]
        for step in syntax.steps(action.body):
            if isinstance(step, syntax.Assignment):
                inner._assign(step.target, step.operator, step.value, ())
            elif isinstance(step, syntax.Loop):
                inner._assign(step.target, "in", step.domain, ())
        return inner

    def _assign(self, target: AssignTarget, how: str, value: Expression, path: tuple[int, ...]) -> None:
        if target.name:
            self.sources.setdefault(target.name, []).append(("?" if target.index else how, value, path))
        for k, part in enumerate(target.targets):
            self._assign(part, how, value, (*path, k))

    def word(self, node: Expression, bound: frozenset[str]) -> str | None:
        """The word that a node spells, if it does."""
        if isinstance(node, Literal):
            return node.value if type(node.value) is str else None
        if not isinstance(node, Name) or node.name in bound or self.is_variable(node, bound):
            return None
        return (
            node.name if node.name in self.environment.words and node.name not in self.environment.constants else None
        )

    def is_variable(self, node: Expression, bound: frozenset[str]) -> bool:
        if isinstance(node, Binary) and node.operators[0] == "[]":
            return self.is_variable(node.operands[0], bound)
        if not isinstance(node, Name) or node.name in bound:
            return False
        return node.name in self.sources or node.name.rstrip("'") in self.environment.variables

    def is_number(self, node: Expression, bound: frozenset[str]) -> bool:
        return bound.isdisjoint(syntax.free_names(node)) and self.of(node) == NUMBERS

    def of(self, node: Expression) -> Inferred:
        if isinstance(node, Literal):
            return _abstract([node.value])
        if isinstance(node, Name):
            return self._name(node.name)
        if isinstance(node, Conditional):
            return _union(map(self.of, node.operands[::2]))
        if isinstance(node, Collection):
            return frozenset([tuple(map(self.of, node.items))]) if node.kind == "list" and not node.generators else None
        if isinstance(node, Call):
            if node.name in self.environment.functions or node.name in self.environment.families:
                return None
            is_extreme = node.name in ("min", "max") and any(self.of(part) == NUMBERS for part in node.arguments)
            return NUMBERS if is_extreme or node.name in _NUMERIC else None
        if isinstance(node, Binary) and node.operators[0] == "[]":
            return _parts(self.of(node.operands[0]), slice(None))
        if isinstance(node, Binary):
            is_sum = node.operators[0] in "+-" and any(self.of(part) == NUMBERS for part in node.operands)
            is_product = set(node.operators) & {"/", "//", "%", "**"} or {*map(self.of, node.operands)} == {NUMBERS}
            return NUMBERS if node.operators[0] != ".." and (is_sum or is_product) else None
        return NUMBERS

    def _name(self, name: str) -> Inferred:
        if name not in self._known:
            self._known[name] = None  # for a local that is defined through itself
            sources = self.sources.get(name, ())
            given = [self._given(*source) for source in sources]
            outer = self._global(name)
            self._known[name] = _union(given if sources and outer is None else [outer, *given])
            if name.endswith("'") and outer is not None:
                self._known[name] = outer | (self._known[name] or frozenset())
        return self._known[name]

    def _global(self, name: str) -> Inferred:
        if variable := self.variables.get(name.rstrip("'")):
            held = _abstract(variable.domain)
            return held if variable.length is None else frozenset([(held,) * variable.length])
        if name in self.environment.constants:
            return _abstract([self.environment.constants[name]])
        return frozenset([name]) if name in self.environment.words and name not in self.sources else None

    def _given(self, how: str, node: Expression, path: tuple[int, ...]) -> Inferred:
        held = self._members(node, how == "~") if how in ("in", "~") else self.of(node)
        if how == "?" or (how in ("+=", "-=") and held != NUMBERS):
            return None
        for k in path:
            held = _parts(held, slice(k, k + 1))
        return held

    def _members(self, node: Expression, is_drawn: bool) -> Inferred:
        """What iterating a collection gives, or drawing from a distribution."""
        if isinstance(node, Conditional):
            return _union(self._members(branch, is_drawn) for branch in node.operands[::2])
        if isinstance(node, Collection) and not node.generators:
            return NUMBERS if is_drawn and node.kind == "list" else _union(map(self.of, node.items))
        if isinstance(node, Call) and node.name not in self.environment.functions:
            if node.name == "uniform" and node.arguments:
                return self._members(node.arguments[0], False)
            if node.name in ("race", "normalize") and node.arguments:
                return self._members(node.arguments[0], is_drawn)
            return NUMBERS if node.name in _COUNTS else None
        if isinstance(node, Name) and node.name not in self.sources:
            value = (False, True) if node.name == "bool" else self.environment.constants.get(node.name)
            if type(value) is tuple or isinstance(value, Set | TableValue):
                return NUMBERS if is_drawn and type(value) is tuple else _abstract(scalars.items(value))
        return NUMBERS if syntax.is_range(node) else None


def _abstract(values: Iterable[Scalar], depth: int = 3) -> Inferred:
    if type(values) is range:
        return NUMBERS
    held: set[Possibility] = set()
    for value in values:
        if type(value) is tuple and depth and len(value) <= 1000:
            held.add(tuple(_abstract([part], depth - 1) for part in value))
        elif type(value) is str or scalars.is_number(value):
            held.add(value if type(value) is str else NUMBER)
        else:
            return None
    return frozenset(held)


def _parts(held: Inferred, which: slice) -> Inferred:
    if held is None or not all(type(value) is tuple for value in held):
        return None
    return _union(part for value in held if type(value) is tuple for part in value[which])


def _union(parts: Iterable[Inferred]) -> Inferred:
    whole: set[Possibility] = set()
    for part in parts:
        if part is None:
            return None
        whole |= part
    return frozenset(whole)
