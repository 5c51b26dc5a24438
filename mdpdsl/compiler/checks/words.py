"""Which bare words a spec declares, and the two checks that keep a typo from becoming one."""

from collections.abc import Collection as Names
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mdpdsl.compiler.checks.inference import NUMBERS, TypeInference
from mdpdsl.compiler.checks.names import BUILT_IN_NAMES
from mdpdsl.compiler.findings import Findings
from mdpdsl.compiler.outline import Outline
from mdpdsl.compiler.values.scalars import BRACKETED_RANGE, Set, show
from mdpdsl.core.diagnostics import did_you_mean
from mdpdsl.core.states import Label
from mdpdsl.language import syntax
from mdpdsl.language.syntax import (
    AssignTarget,
    Call,
    Collection,
    Conditional,
    Expression,
    Literal,
    Name,
    Node,
    is_range,
    walk,
)


class WordList(NamedTuple):
    """The keys or members of one literal, and the names among them that declare a word."""

    items: Sequence[Expression]
    words: list[Name]
    action: syntax.Action | None = None


class Vocabulary:
    def __init__(self, outline: Outline, constants: Iterable[Expression]) -> None:
        self.outline = outline
        self.taken = {*outline.constants, *outline.variables}
        self.listings: list[WordList] = []
        self.firm = {name for name in outline.action_names if type(name) is str}
        for variable in outline.variables.values():
            if variable.is_listed:
                self.firm.update(name.name for name in self._new(variable.domain.parts(), ()))
                self.firm.update(_quoted(variable.domain.parts()))
            self._literals(variable.domain, frozenset())
        for value in constants:
            self._literals(value, frozenset())
        for action in outline.actions:
            self._action(action)
        self.words = self.firm | {name.name for listing in self.listings for name in listing.words}

    def declared_by(self, value: Expression) -> set[str]:
        """The words that would be declared if this were a constant's value."""
        return Vocabulary(self.outline, [value]).words if any(type(n) is Collection for n, _ in walk(value)) else set()

    def _new(self, items: Iterable[Expression], bound: Names[str]) -> Iterator[Name]:
        for item in items:
            if isinstance(item, Name):
                is_stage = item.name == "stage" and "horizon" in self.outline.settings
                if not (item.name in self.taken or item.name in bound or item.name.endswith("'") or is_stage):
                    yield item
            elif isinstance(item, Conditional):
                yield from self._new(item.operands[::2], bound)
            elif isinstance(item, Collection) and item.kind == "list" and not item.generators:
                yield from self._new(item.items, bound)

    def _note(self, items: Sequence[Expression], bound: Names[str], action: syntax.Action | None) -> None:
        self.listings.append(WordList(items, list(self._new(items, bound)), action))
        self.firm.update(_quoted(items))

    def _literals(self, root: Expression, outer: frozenset[str], action: syntax.Action | None = None) -> None:
        compared: set[Expression] = set()
        for node, bound in walk(root, outer):
            if isinstance(node, syntax.Compare):
                compared.update(node.operands)
            elif isinstance(node, Collection) and node.kind != "list" and not node.generators and node not in compared:
                self._note(node.items, bound, action)

    def _action(self, action: syntax.Action) -> None:
        bound: frozenset[str] = frozenset()
        for parameter in action.parameters:
            self._literals(parameter.value, bound, action)
            bound |= {parameter.name}
        for step in syntax.steps(action.body):
            if isinstance(step, syntax.Assignment) and step.operator == "~":
                for items, inner in self._outcomes(step.value, bound, set()):
                    self._drawn(step.target, items, inner, action)
            if isinstance(step, syntax.Assignment | syntax.Loop):
                bound |= step.target.names()

    def _outcomes(
        self, node: Expression, bound: frozenset[str], visited: set[str]
    ) -> Iterator[tuple[Sequence[Expression], frozenset[str]]]:
        """The lists of outcomes that a distribution spells out."""
        if isinstance(node, Conditional):
            for branch in node.operands[::2]:
                yield from self._outcomes(branch, bound, visited)
        elif isinstance(node, Collection) and node.kind == "table":
            yield from _written(node, bound)
        elif isinstance(node, Call) and node.name in self.outline.functions:
            if node.name not in visited:
                visited.add(node.name)
                function = self.outline.functions[node.name]
                yield from self._outcomes(function.value, frozenset(function.parameters), visited)
        elif isinstance(node, Call) and node.name in ("race", "normalize") and node.arguments:
            yield from self._outcomes(node.arguments[0], bound, visited)
        elif isinstance(node, Call) and node.name == "uniform" and node.arguments:
            yield from _written(node.arguments[0], bound)

    def _drawn(
        self, target: AssignTarget, items: Sequence[Expression], bound: Names[str], action: syntax.Action
    ) -> None:
        if target.name and not target.name.endswith("'"):
            self._note(items, bound, action)
        tuples = [item.items for item in items if isinstance(item, Collection) and not item.generators]
        for k, part in enumerate(target.targets):
            self._drawn(part, [parts[k] for parts in tuples if k < len(parts)], bound, action)

    def check_mixing(self, inference: TypeInference, findings: Findings) -> None:
        """A literal may not mix new words with numbers."""

        def is_mixed(listing: WordList) -> bool:
            known, words = inference.within(listing.action), set[Node](listing.words)
            others = (item for item in listing.items if item not in words)
            return not words.isdisjoint(listing.items) and any(known.of(item) == NUMBERS for item in others)

        mixed = [listing for listing in self.listings if is_mixed(listing)]
        clean = (listing for listing in self.listings if listing not in mixed)
        declared = self.firm | {name.name for listing in clean for name in listing.words}
        for listing in mixed:
            for name in listing.words:
                if name.name not in declared:
                    message = f"unknown name {name.name}: a new word cannot be declared among numbers"
                    findings.add(name.at, message, self._remedy(name.name, listing, declared))

    def _remedy(self, name: str, listing: WordList, declared: set[str]) -> str:
        known = [*self.taken, *declared, *(_locals_of(listing.action) if listing.action else ())]
        names = (item.name for item in listing.items if isinstance(item, Name))
        note = next((f"; {other} is a constant" for other in names if other in self.outline.constants), "")
        return did_you_mean(name, known) or f'if it is meant as a word, write "{name}"{note}'


def _quoted(items: Iterable[Expression]) -> set[str]:
    """A word may be declared in quotes too, but then it does not hide a built-in name."""
    words = {item.value for item in items if isinstance(item, Literal) and type(item.value) is str}
    return {word for word in words if word.isidentifier()} - BUILT_IN_NAMES


def _written(node: Expression, bound: frozenset[str]) -> Iterator[tuple[Sequence[Expression], frozenset[str]]]:
    if isinstance(node, Conditional):
        for branch in node.operands[::2]:
            yield from _written(branch, bound)
    elif isinstance(node, Collection):
        for generator in node.generators:
            if syntax.is_name(node.items[0], generator.target.name):
                yield from _written(generator.domain, bound)
            bound |= generator.target.names()
        yield node.items, bound


def _locals_of(action: syntax.Action) -> set[str]:
    targets = (step.target for step in syntax.steps(action.body) if isinstance(step, syntax.Assignment | syntax.Loop))
    return {parameter.name for parameter in action.parameters}.union(*(target.names() for target in targets))


def check_comparisons(
    roots: Iterable[Expression], inference: TypeInference, findings: Findings, parameters: Iterable[str] = ()
) -> None:
    """A variable may not be compared with a word that it can never hold."""
    for node, bound in (pair for root in roots for pair in walk(root, frozenset(parameters))):
        if not isinstance(node, syntax.Compare):
            continue
        for symbol, left, right in zip(node.operators, node.operands, node.operands[1:], strict=False):
            pairs = [(left, right), (right, left)] if symbol in ("==", "!=") else []
            if symbol in ("in", "not in") and isinstance(right, Collection) and not right.generators:
                pairs = [(left, item) for item in right.items]
            while pairs:
                variable, other = pairs.pop()
                if isinstance(variable, Collection) and isinstance(other, Collection):
                    is_plain = variable.kind == other.kind == "list" and not (variable.generators or other.generators)
                    pairs += zip(variable.items, other.items, strict=False) if is_plain else []
                elif (word := inference.word(other, bound)) is not None and inference.is_variable(variable, bound):
                    _check_holds(variable, word, other, inference, findings)
                elif "in" in symbol and is_range(other) and inference.is_number(variable, bound):
                    findings.add(other.at, f"{variable.at.text} is a number, and can never be a list", BRACKETED_RANGE)


def _check_holds(variable: Expression, word: str, written: Node, inference: TypeInference, findings: Findings) -> None:
    held = inference.of(variable)
    if held is not None and word not in held:
        words = sorted(value for value in held if type(value) is str)
        help = did_you_mean(word, words) or f"it holds {show(Set(words)) if words else 'no words'}"
        findings.add(written.at, f"{variable.at.text} can never be {show(word)}", help)


def check_constant_names(outline: Outline, states: Mapping[str, Sequence[Label]], findings: Findings) -> None:
    words = {word for domain in states.values() if len(states) == 1 and type(domain) is tuple for word in domain}
    for name, definition in outline.constants.items():
        if name in words or name in outline.action_names:
            kind = "a state" if name in words else "an action"
            findings.add(definition.at, f"the constant {name} is named like {kind}", "rename one of them")
