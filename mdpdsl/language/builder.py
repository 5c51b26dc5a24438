"""One method for each rule of the grammar, which lark calls to build the syntax tree as it parses."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partialmethod
from typing import Any, NamedTuple, TypeAlias, TypeVar

from mdpdsl.core.limits import MAX_HEIGHT, MAX_NESTING
from mdpdsl.core.numbers import Rational, parse_rational
from mdpdsl.language import syntax
from mdpdsl.language.lexer import STEPS, Token
from mdpdsl.language.syntax import AssignTarget, Collection, Expression, Literal, Name, Named, Node, Place, Word

Matched: TypeAlias = Any  # of what lark matched for a rule: only the grammar knows the type at each position
Parts: TypeAlias = list[Matched]
E = TypeVar("E", bound=Expression)


class _Fragment(NamedTuple):
    """What a helper rule hands to the rule above it."""

    rule: str
    at: Place
    content: Matched


def literal_value(text: str) -> Word | Rational:
    """A number, a boolean, or a word with or without quotes. Raises ValueError for a number that is too long."""
    if text[0] in "\"'":
        return text[1:-1]
    if text[0] not in "-.0123456789":
        return {"true": True, "false": False}.get(text, text)
    if text.isdigit() and len(text) < 100:
        return int(text)
    number = parse_rational(text.replace("_", "").replace(" ", ""))
    return int(number) if number.denominator == 1 else number


class Builder:
    def constant(self, parts: Parts) -> Node:
        return syntax.Definition(parts[1].at, parts[0].value, parts[1].value, parts[-2])

    policy = constant

    def function(self, parts: Parts) -> Node:
        parameters = [part for part in parts[2:] if isinstance(part, Token) and part.type == "NAME"]
        _refuse_repeats([(token.value, token.at) for token in parameters])
        return syntax.Definition(parts[1].at, "def", parts[1].value, parts[-2], [token.value for token in parameters])

    def setting(self, parts: Parts) -> Node:
        return syntax.Setting(_extent(parts[:-1]), parts[0].value, parts[1] if len(parts) == 3 else None)

    def exclude(self, parts: Parts) -> Node:
        return syntax.Setting(_extent(parts[:-1]), "exclude", parts[1].content)

    def start(self, parts: Parts) -> Node:
        return syntax.Setting(_extent(parts[:-1]), "start ~" if len(parts) == 4 else "start", parts[-2])

    def states(self, parts: Parts) -> Node:
        domain = _grown(Collection(parts[1].at, "list", parts[1].content))
        return syntax.StateVariable(_extent(parts[:-1]), "state", None, domain, is_listed=True)

    def variable(self, parts: Parts) -> Node:
        return syntax.StateVariable(_extent(parts[1:-1]), parts[1].value, _find(parts, "length"), parts[-2])

    def terminal(self, parts: Parts) -> Node:
        value = parts[3] if len(parts) == 5 else None
        return syntax.Terminal(_extent(parts[:-1]), _find(parts, "items") or [], _find(parts, "guard"), value)

    def transitions(self, parts: Parts) -> Node:
        return syntax.Transitions(parts[0].at, [])

    def action(self, parts: Parts) -> Node:
        parameters, guard = _find(parts, "parameters") or [], _find(parts, "guard")
        if parameters and type(parts[1].value) is not str:
            raise parts[1].at.error("an action with arguments needs a word for its name")
        return syntax.Action(_extent(parts[1:-2]), parts[1].value, parameters, guard, parts[-1].content)

    def claim(self, parts: Parts) -> Node:
        return syntax.Claim(_extent(parts[1:-1]), parts[1], _named(parts))

    def line(self, parts: Sequence[Node | Token]) -> Node | Token:
        return parts[0]

    nothing = line

    def length(self, parts: Parts) -> _Fragment:
        return _Fragment("length", _extent(parts), parts[1])

    def guard(self, parts: Parts) -> _Fragment:
        return _Fragment("guard", _extent(parts), parts[1])

    def parameters(self, parts: Parts) -> _Fragment:
        return _Fragment("parameters", _extent(parts), _named(parts))

    def named(self, parts: Parts) -> Node:
        return Named(_extent(parts), parts[0].value, parts[2])

    parameter = named

    def payment(self, parts: Parts) -> Node:
        quantity = None if isinstance(parts[1], Expression) else Name(parts[1].at, parts[1].value)
        if quantity and quantity.name[0] == "#":  # taken for a blank, so the row must be read as it is written
            raise quantity.at.error("a quantity needs a name")
        (value,) = _expressions(parts)
        return syntax.Reward(_extent(parts), parts[0].value == "cost", value, None, quantity, parts[-1] is not value)

    def reward(self, parts: Parts) -> Node:
        payment: syntax.Reward = parts[0]
        return replace(payment, at=_extent(parts), guard=_find(parts, "guard"))

    def duration(self, parts: Parts) -> Node:
        return syntax.Duration(_extent(parts), parts[1])

    def constraint(self, parts: Parts) -> Node:
        return syntax.SubjectTo(
            _extent(parts[:-1]), Name(parts[2].at, parts[2].value), parts[3].value == "<=", parts[4]
        )

    def row(self, parts: Parts) -> Node:
        clauses = [part.content for part in parts if isinstance(part, _Fragment) and part.rule == "clause"]
        rewards = [part for part in parts if isinstance(part, syntax.Reward)]
        _refuse_repeats([(keyword.value, keyword.at) for keyword, _ in clauses] + list(map(_heading, rewards)))
        outcomes, probability = _find(parts, "spread"), clauses[0][1] if clauses else None
        if outcomes and probability:
            raise probability.at.error("a row with a table of outcomes has no prob", "put it in the table")
        has_action = parts[1].value == ","
        outcomes = outcomes or [(parts[4 if has_action else 2], probability)]
        rewards = [replace(reward, at=reward.value.at) for reward in rewards]
        return syntax.TransitionRow(_extent(parts[:-1]), parts[0], parts[2] if has_action else None, outcomes, rewards)

    def spread(self, parts: Parts) -> _Fragment:
        return _Fragment("spread", _extent(parts), [part.content for part in parts if isinstance(part, _Fragment)])

    def pair(self, parts: Parts) -> _Fragment:
        return _Fragment("pair", _extent(parts), (parts[0], parts[2]))

    share = pair

    def clause(self, parts: Parts) -> _Fragment:
        return _Fragment("clause", _extent(parts), parts)

    def label(self, parts: Parts) -> Node:
        if parts[0].value[0] == "#":
            return self.name(parts)
        if parts[-1].type == "NUMBER" and not (parts[-1].value.isdigit() and len(parts[-1].value) < 60):
            raise _extent(parts).error("a state or an action here is a word, a quoted word or an integer")
        return _literal("".join(token.value for token in parts), _extent(parts))

    def block(self, parts: Parts) -> _Fragment:
        return _Fragment("block", parts[0].at, [part for part in parts if isinstance(part, Node)])

    def branch(self, parts: Parts) -> Node:
        conditions = _expressions(parts)
        blocks = [part.content for part in parts if isinstance(part, _Fragment)]
        return syntax.Branch(_extent(parts[:2]), conditions, blocks + [[]] * (len(blocks) == len(conditions)))

    def loop(self, parts: Parts) -> Node:
        return syntax.Loop(_extent(parts[:4]), _local(_plain(parts[1])), parts[3], parts[5].content)

    def assignment(self, parts: Parts) -> Node:
        target, operator, value = parts
        if operator.value in ("+=", "-=") and not target.name:
            raise target.at.error(f"{operator.value} takes one name")
        return syntax.Assignment(_extent(parts), _local(target), operator.value, value)

    def stop(self, parts: Parts) -> Node:
        return syntax.Stop(_extent(parts), _find(parts, "guard"))

    def targets(self, parts: Sequence[AssignTarget]) -> AssignTarget:
        target = parts[0] if len(parts) == 1 else AssignTarget(_extent(parts), "", targets=parts[::2])
        _refuse_repeats([(leaf.name, leaf.at) for leaf in target.leaves() if not leaf.index and leaf.name != "_"])
        return target

    def target(self, parts: Parts) -> Node:
        return AssignTarget(_extent(parts), parts[0].value, _find(parts, "length"))

    def nested_targets(self, parts: Sequence[AssignTarget]) -> AssignTarget:
        return parts[1]

    def bare_tuple(self, parts: Parts) -> Node:
        return _grown(Collection(_extent(parts), "list", _expressions(parts)))

    def _operation(self, kind: type[syntax.Operation], parts: Parts) -> Node:
        operators = [part.value.replace("^", "**") for part in parts if isinstance(part, Token)]
        return _grown(kind(_extent(parts), operators, _expressions(parts)))

    conditional = partialmethod(_operation, syntax.Conditional)
    logic = partialmethod(_operation, syntax.Logic)
    unary = partialmethod(_operation, syntax.Unary)
    compare = partialmethod(_operation, syntax.Compare)
    chain = partialmethod(_operation, syntax.Binary)

    def comparator(self, parts: Parts) -> Token:
        return Token("comparator", " ".join(token.value for token in parts), _extent(parts))

    def literal(self, parts: Parts) -> Node:
        return _literal(parts[0].value, parts[0].at)

    def name(self, parts: Parts) -> Node:
        return Name(parts[0].at, parts[0].value)

    def run(self, parts: Parts) -> Node:
        source, start, _ = parts[0].at
        items: list[Expression] = []
        for piece in parts[0].value.split(","):
            text, end = piece.strip(), start + len(piece.rstrip())
            at = Place(source, end - len(text), end)
            is_name = text[0] not in '"-0123456789' and text not in ("true", "false")
            items.append(Name(at, text) if is_name else _literal(text, at))
            start += len(piece) + 1
        return Collection(parts[0].at, "run", items)

    def index(self, parts: Parts) -> Node:
        return _grown(syntax.Binary(_extent(parts), ["[]"], [parts[0], parts[2]]))

    def call(self, parts: Parts) -> Node:
        arguments = _find(parts, "arguments") or []
        keywords = _named(arguments)
        if keywords and not isinstance(arguments[-1], Named):
            raise arguments[-1].at.error("an argument without a name cannot follow one with a name")
        return _grown(syntax.Call(_extent(parts), parts[0].value, _expressions(arguments), keywords))

    def parenthesised(self, parts: Parts) -> Node:
        items = _find(parts, "items") or []
        if len(items) != 1 or items[0].at != parts[1].at:
            return self.bracketed(parts)
        inner: Expression = items[0]
        inner.at = _extent(parts)
        return inner

    def bracketed(self, parts: Parts) -> Node:
        kind, inner = "set" if parts[0].value == "{" else "list", parts[1]
        if isinstance(inner, Collection):
            return _grown(Collection(_extent(parts), kind, inner.items, (), inner.generators))
        return _grown(Collection(_extent(parts), kind, _find(parts, "items") or []))

    def table(self, parts: Parts) -> Node:
        keys, values = zip(*(part.content for part in parts if isinstance(part, _Fragment)), strict=True)
        generators = [part for part in parts if isinstance(part, syntax.Generator)]
        return _grown(Collection(_extent(parts), "table", _expressions(keys), values, generators))

    def items(self, parts: Parts) -> _Fragment:
        return _Fragment("items", _extent(parts), _expressions(parts))

    def arguments(self, parts: Parts) -> _Fragment:
        return _Fragment("arguments", _extent(parts), [part for part in parts if isinstance(part, Node)])

    def comprehension(self, parts: Parts) -> Node:
        return _grown(Collection(_extent(parts), "list", parts[:1], (), parts[1:]))

    def generator(self, parts: Parts) -> Node:
        return syntax.Generator(_extent(parts), _plain(parts[1]), parts[3], parts[5::2])


def _extent(parts: Sequence[Node | Token | _Fragment]) -> Place:
    return Place(parts[0].at.source, parts[0].at.start, parts[-1].at.end)


def _find(parts: Parts, rule: str) -> Matched:
    return next((part.content for part in parts if isinstance(part, _Fragment) and part.rule == rule), None)


def _expressions(parts: Sequence[object]) -> list[Expression]:
    found: list[Expression] = []
    for part in parts:
        if isinstance(part, Expression):
            found += part.items if isinstance(part, Collection) and part.kind == "run" else [part]
    return found


def _named(parts: Parts) -> list[Named]:
    named = [part for part in parts if isinstance(part, Named)]
    _refuse_repeats([(item.name, item.at) for item in named])
    return named


def _heading(reward: syntax.Reward) -> tuple[str, Place]:
    """Such as `cost fuel per time`, and the place of its first word."""
    keyword = "cost" if reward.is_cost else "reward"
    heading = keyword + (f" {reward.quantity.name}" if reward.quantity else "") + " per time" * reward.is_per_time
    return heading, reward.at._replace(end=reward.at.start + len(keyword))


def _refuse_repeats(names: list[tuple[str, Place]]) -> None:
    seen = set()
    for name, at in names:
        if name in seen:
            raise at.error(f"{name} is given twice")
        seen.add(name)


def _plain(target: AssignTarget) -> AssignTarget:
    for leaf in target.leaves():
        if leaf.index or leaf.name.endswith("'"):
            raise leaf.at.error("the variable of a for is a plain name")
    return target


def _local(target: AssignTarget) -> AssignTarget:
    for leaf in target.leaves():
        if leaf.name in STEPS:
            raise leaf.at.error(f"{leaf.name} starts a statement, so it cannot be assigned to", "choose another name")
    return target


def _literal(text: str, at: Place) -> Literal:
    try:
        return Literal(at, literal_value(text))
    except ValueError as error:
        raise at.error(str(error)) from None


def _grown(node: E) -> E:
    node.height = 1 + max((part.height for part in node.parts()), default=0)
    if isinstance(node, Collection):
        node.height += len(node.generators)
    if node.height > MAX_HEIGHT:
        raise node.at.error(f"this expression is nested more than {MAX_NESTING} deep")
    return node
