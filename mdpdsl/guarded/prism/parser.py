"""PRISM text to lark's trees, and their expressions to terms."""

import re
from collections.abc import Callable
from functools import cache, reduce
from typing import Any, TypeAlias, cast

import lark
from lark import Token

from mdpdsl.core.diagnostics import Source, SpecError
from mdpdsl.core.numbers import Rational
from mdpdsl.core.resources import data_folder, grammar_cache
from mdpdsl.guarded.properties import unsupported
from mdpdsl.guarded.terms import BOOLEAN, Term, literal, negation, number, operation
from mdpdsl.language.syntax import Place

Names: TypeAlias = Callable[[Place, str], Term]

# What a word means where the grammar does not expect it.
_BEYOND = {
    "clocks": "pta|popta|clock|invariant",
    "games": "smg|csg|tsg|stpg|tptg|player",
    "partially observable models": "pomdp|observables|observable",
    "Markov automata and continuous-time MDPs": "ma|ctmdp",
    "interval models": "imdp|idtmc|ipomdp",
    "transition systems without probabilities": "lts",
}
_OPERATORS = {"|": "or", "&": "and", "=": "==", "^": "**"}
_FUNCTIONS = {"floor": 1, "ceil": 1, "round": 1, "abs": 1, "pow": 2, "mod": 2, "log": 2, "min": None, "max": None}
_TERMINALS = {"NAME": "a name", "NUMBER": "a number", "LABEL": "a label", "PRIMED": "x'", "$END": "the end"}
_TERMINALS |= {"FUNCTION": "a function", "OPERATOR": "P, R, T or S", "EXTREME": "min or max"}


class Tree(lark.Tree[Any]):
    """Like a token, it knows where it is: from the first to the last token that it keeps."""

    children: list[Any]  # trees, tokens, and None for what is left out, as each rule of the grammar says

    def __init__(self, data: str, children: list[Any]) -> None:
        super().__init__(data, children)
        self.start_pos: int = next((child.start_pos for child in children if child is not None), 0)
        self.end_pos: int = next((child.end_pos for child in reversed(children) if child is not None), 0)


class Passage:
    """A stretch of a source, parsed by one of the grammar's rules."""

    def __init__(self, at: Place, rule: str) -> None:
        self.at = at
        try:
            self.tree = cast(Tree, _parser().parse(at.text, rule))
        except lark.UnexpectedInput as error:
            raise self._explained(error) from None

    def place(self, node: Tree | Token) -> Place:
        return Place(self.at.source, self.at.start + (node.start_pos or 0), self.at.start + (node.end_pos or 0))

    def term(self, node: Tree, names: Names) -> Term:
        at = self.place(node)
        if isinstance(node, Token):
            if node.type == "NUMBER":
                return number(at, str(node))
            return literal(at, node == "true") if node in ("true", "false") else names(at, str(node))
        children = node.children
        if node.data == "call":
            name, *arguments = children[2:-1:2] if children[0] == "func" else children[:-1:2]
            return _call(at, str(name), [self.term(argument, names) for argument in arguments])
        if node.data in ("group", "negation", "minus"):
            inner = self.term(children[1], names)
            if node.data == "minus":
                return operation(at, "-", literal(at, 0), inner)
            return inner if node.data == "group" else operation(at, "not", inner)
        symbol, operands = str(children[1]), [self.term(operand, names) for operand in children[::2]]
        if symbol == "=>":
            return operation(at, "or", negation(operands[0]), operands[1])
        if symbol == "<=>":
            return operation(at, "==", *(operand.expect(BOOLEAN) for operand in operands))
        return operation(at, _OPERATORS.get(symbol, symbol), *operands)

    def _explained(self, error: lark.UnexpectedInput) -> SpecError:
        source, token = self.at.source, getattr(error, "token", None)
        is_end = token is not None and token.type == "$END"
        start = self.at.start + (token.end_pos or 0 if token is not None and is_end else error.pos_in_stream or 0)
        word = "" if is_end else re.match(r"\w+|.?", source.text[start : start + 40], re.S)[0]  # type: ignore[index]
        at = Place(source, start, start + len(word))
        for feature, words in _BEYOND.items():
            if re.fullmatch(words, word):
                return unsupported(at, feature)
        if re.search(r"->\s*\[[^\[\];]*,", source.text[max(start - 20, 0) : start + 80]) and word == "[":
            return unsupported(at, "interval models")
        spelling = {terminal.name: terminal.pattern.value for terminal in _parser().terminals} | _TERMINALS
        accepted = error.interactive_parser.accepts() if error.interactive_parser else ()  # type: ignore[no-untyped-call]
        expected = sorted(spelling[name] for name in accepted)
        if {"&", "a name"} & set(expected) and len(expected) > 6:  # spare the reader a list of every operator
            closers = [text for text in expected if text in (";", ")", "]", "->", ":", "..", "endinit")]
            expected = [*closers, "an operator"] if "&" in expected else [*closers, "an expression"]
        help = f"expected {' or '.join(expected)}" if expected else None
        return at.error("the text ends too soon" if is_end else f"{word} is not expected here", help)


def whole(source: Source) -> Place:
    return Place(source, 0, len(source.text))


def _call(at: Place, name: str, arguments: list[Term]) -> Term:
    if name not in _FUNCTIONS:
        raise at.error(f"there is no function {name}", f"the functions are {', '.join(_FUNCTIONS)}")
    if (count := _FUNCTIONS[name]) is None:
        return reduce(lambda a, b: operation(at, name, a, b), arguments)
    if len(arguments) != count:
        raise at.error(f"{name} takes {count} argument{'s' * (count > 1)}, not {len(arguments)}")
    if name == "round":  # halves go up
        return operation(at, "floor", operation(at, "+", arguments[0], literal(at, Rational(1, 2))))
    return operation(at, {"pow": "**", "mod": "%"}.get(name, name), *arguments)


@cache
def _parser() -> lark.Lark:
    grammar = (data_folder("grammars") / "prism.lark").read_text("utf-8")
    return lark.Lark(
        grammar, parser="lalr", start=["program", "property"], tree_class=Tree, cache=grammar_cache("prism")
    )
