"""What the names in a text mean, for completion, hover and going to a definition. Nothing here evaluates a spec."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from typing import NamedTuple
from unicodedata import normalize

from mdpdsl.compiler.checks.words import Vocabulary
from mdpdsl.compiler.outline import Outline
from mdpdsl.core.diagnostics import Diagnostic, Source, Span
from mdpdsl.editing.glossary import Symbol, built_ins, keywords
from mdpdsl.language import syntax
from mdpdsl.language.lexer import CLAUSES, NUMBER, RESERVED, STATEMENTS, STEPS, STRING, WORD
from mdpdsl.language.parser import parse_partly
from mdpdsl.language.syntax import Node, Place

_TOKEN = re.compile(rf"(?P<comment>#.*)|{STRING}|{NUMBER}|(?P<word>{WORD})")
_KINDS = {"const": "constant", "def": "function", "policy": "policy"}
_MOST_REPAIRS = 3


class Extent(NamedTuple):
    """The characters `start` .. `end - 1` of one line of the editor's text. All three count from 0."""

    line: int
    start: int
    end: int

    @classmethod
    def of(cls, span: Span, lines: Sequence[str]) -> "Extent":
        """A span counts a letter with its accent as one character, where the editor's text may have two."""
        line = min(span.line, len(lines)) - 1
        text = lines[line]

        def position(column: int) -> int:
            return bisect_right(range(1, len(text) + 1), column - 1, key=lambda k: len(normalize("NFC", text[:k])))

        start = position(span.column)
        return cls(line, start, max(start, position(span.end_column) if span.end_column else len(text.rstrip())))


class _Binding(NamedTuple):
    symbol: Symbol
    at: Place | None  # None for a word, which is declared where it is first listed
    scope: range


class Symbols:
    """A cursor is a line and a character, as in `Extent`."""

    def __init__(self, text: str) -> None:
        self._lines = split_lines(text)
        self._text = Source("", "\n".join(self._lines).replace("\ufeff", " "))

    def completions(self, line: int, character: int) -> list[Symbol]:
        before = self._line(line)[:character]
        if any(token["comment"] for token in _TOKEN.finditer(before)):
            return []
        head = re.sub(rf"{WORD}$", "", before)
        if not head and not self._is_in_brackets(line):
            return keywords(STATEMENTS)
        words = [*RESERVED, *(CLAUSES if head.strip() else STEPS)]
        offered = [*(binding.symbol for binding in self._visible(line, character)), *built_ins(), *keywords(words)]
        first: dict[str, Symbol] = {}
        for symbol in offered:
            first.setdefault(symbol.name, symbol)
        return list(first.values())

    def hover(self, line: int, character: int, constants: Mapping[str, str]) -> tuple[Extent, Symbol] | None:
        """`constants` are the values that an `Analysis` found."""
        if not (at := self._word_at(line, character)):
            return None
        name, binding = self._name(at), self._binding(at)
        opening = keywords([name] if at.start == 0 and name in STATEMENTS else [])
        others = [*built_ins(), *keywords([*RESERVED, *STEPS, *CLAUSES])]
        known = [*opening, *([binding.symbol] if binding else []), *others]
        symbol = next((symbol for symbol in known if symbol.name == name), None)
        if symbol and symbol.kind == "constant" and name in constants:
            value = f"const {name} = {constants[name]}"
            symbol = symbol._replace(
                detail=value, about="" if value == symbol.detail else f"Written as: {symbol.detail}"
            )
        return (at, symbol) if symbol else None

    def definition(self, line: int, character: int) -> Extent | None:
        if not (at := self._word_at(line, character)) or not (binding := self._binding(at)):
            return None
        outline, name = self._outline, binding.symbol.name
        anywhere = Place(outline.source, 0, len(outline.source.text))
        places = [binding.at] if binding.at else [*(variable.at for variable in outline.variables.values()), anywhere]
        found = next(filter(None, (_find(name, place) for place in places)), binding.at)
        return Extent.of(found.span, self._lines) if found else None

    @cached_property
    def _outline(self) -> Outline:
        return Outline(self._text, parse_broken(self._text)[0])

    @cached_property
    def _bindings(self) -> list[_Binding]:
        """In the order in which the language looks a name up: the innermost scope first, and words last."""
        outline, text = self._outline, self._outline.source.text
        everywhere, found = range(len(text) + 1), list[_Binding]()
        starts = [text.rfind("\n", 0, statement.at.start) + 1 for statement in outline.statements]
        for statement, start, end in zip(outline.statements, starts, [*starts[1:], len(text) + 1], strict=False):
            whole = Place(outline.source, start, end)
            found += _locals(statement, whole)
            if symbol := _declared(statement, _first_line(whole)):
                found.append(_Binding(symbol, statement.at, everywhere))
        words = Vocabulary(outline, [constant.value for constant in outline.constants.values()]).words
        return sorted(found, key=lambda binding: len(binding.scope)) + [
            _Binding(Symbol(word, "action" if word in outline.action_names else "word", word), None, everywhere)
            for word in sorted(words)
            if re.fullmatch(WORD, word)
        ]

    def _visible(self, line: int, character: int) -> Iterator[_Binding]:
        lines = self._outline.source.text.split("\n")[: line + 1]  # a repaired line may be shorter than the editor's
        offset = sum(len(each) + 1 for each in lines[:-1]) + min(character, len(lines[-1]))
        return (binding for binding in self._bindings if offset in binding.scope)

    def _binding(self, at: Extent) -> _Binding | None:
        return next((each for each in self._visible(at.line, at.start) if each.symbol.name == self._name(at)), None)

    def _line(self, line: int) -> str:
        return "".join(self._lines[line : line + 1])

    def _name(self, at: Extent) -> str:
        return normalize("NFC", self._line(at.line)[at.start : at.end])

    def _word_at(self, line: int, character: int) -> Extent | None:
        words = (token for token in _TOKEN.finditer(self._line(line)) if token["word"])
        return next((Extent(line, *word.span()) for word in words if word.start() <= character <= word.end()), None)

    def _is_in_brackets(self, line: int) -> bool:
        marks = _TOKEN.sub("", "\n".join(self._lines[:line]))
        return sum(map(marks.count, "([{")) > sum(map(marks.count, ")]}"))


def split_lines(text: str) -> list[str]:
    """At the line ends that editors know, which are fewer than those of `str.splitlines`."""
    return re.split(r"\r\n?|\n", text)


def parse_broken(source: Source) -> tuple[list[Node], list[Diagnostic]]:
    """As much of a text as can be read, and its syntax errors.

    An error would cost its whole action, and an open bracket the rest of the text. So each faulty line is replaced: in
    a block by `pass`, and at the top by a mark that makes the parser skip just that statement.
    """
    statements, errors = parse_partly(source)
    lines, left, repaired = source.text.split("\n"), errors, set[int]()
    for _ in range(_MOST_REPAIRS):
        faulty = {min(error.span.line, len(lines)) - 1 for error in left if error.span} - repaired
        if not faulty:
            break
        for k in faulty:
            margin = lines[k].removesuffix(lines[k].lstrip())
            opens_block = k + 1 < len(lines) and re.match(rf"{margin}\s+\S", lines[k + 1])
            lines[k] = margin + ("?" if not margin else "if true:" if opens_block else "pass")
        repaired |= faulty
        statements, left = parse_partly(Source(source.name, "\n".join(lines)))
    return statements, errors


def _declared(statement: Node, line: str) -> Symbol | None:
    match statement:
        case syntax.Definition(keyword=keyword, name=name):
            return Symbol(name, _KINDS.get(keyword, keyword), line)
        case syntax.StateVariable(name=name):
            return Symbol(name, "variable", line)
        case syntax.Action(name=str(name)):
            return Symbol(name, "action", line)
    return None


def _locals(statement: Node, whole: Place) -> Iterator[_Binding]:
    def binding(name: str, at: Place, scope: Place) -> _Binding:
        return _Binding(Symbol(name, "local", _first_line(at).strip()), at, range(scope.start, scope.end))

    if isinstance(statement, syntax.Definition):
        yield from (binding(name, whole._replace(start=statement.at.end), whole) for name in statement.parameters)
    if isinstance(statement, syntax.Action):
        yield from (binding(parameter.name, parameter.at, whole) for parameter in statement.parameters)
    for node in () if isinstance(statement, syntax.Transitions) else _nodes(statement):
        if isinstance(node, syntax.Assignment | syntax.Loop):
            yield from (binding(leaf.name, leaf.at, whole) for leaf in node.target.leaves() if leaf.name[-1] != "'")
        elif syntax.is_comprehension(node):
            leaves = (leaf for generator in node.generators for leaf in generator.target.leaves())
            yield from (binding(leaf.name, leaf.at, node.at._replace(end=node.at.end + 1)) for leaf in leaves)


def _nodes(root: Node) -> Iterator[Node]:
    """Every node below this one, in the order written."""
    stack: list[object] = [root]
    while stack:
        if isinstance(item := stack.pop(), Node):
            yield item
            stack += (getattr(item, field.name) for field in fields(item)[:0:-1])
        elif isinstance(item, list):
            stack += reversed(item)


def _first_line(place: Place) -> str:
    return place.source.line(place.span.line)[:200].rstrip()


def _find(name: str, place: Place) -> Place | None:
    tokens = _TOKEN.finditer(place.source.text, place.start, place.end)
    return next((Place(place.source, *token.span()) for token in tokens if token[0] in (name, f'"{name}"')), None)
