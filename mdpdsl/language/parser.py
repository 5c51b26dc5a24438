"""Source text to statements, through lark. Parsers keep no state between calls, so threads may share them."""

from contextlib import suppress
from functools import cache
from typing import TypeVar, cast

import lark

from mdpdsl.core.diagnostics import Diagnostic, Source, SpecError
from mdpdsl.core.limits import MAX_ERRORS
from mdpdsl.core.resources import data_folder, grammar_cache
from mdpdsl.language.builder import Builder
from mdpdsl.language.lexer import STATEMENTS, Lexer, Token, UnclosedBracket, normalised
from mdpdsl.language.mistakes import explain
from mdpdsl.language.rows import RowSplitter, Shape, Split, blanked
from mdpdsl.language.syntax import Expression, Node, SimilarRows, TransitionRow, Transitions

N = TypeVar("N", bound=Node)

_OPENERS = frozenset(STATEMENTS)


def parse(source: Source) -> list[Node]:
    """The statements of a file. Raises SpecError with every syntax error."""
    statements, errors = parse_partly(source)
    if errors:
        raise SpecError(*errors)
    return statements


def parse_partly(source: Source) -> tuple[list[Node], list[Diagnostic]]:
    """The statements that can be read, and the errors of the others."""
    parser = _SourceParser(Lexer(normalised(source)))
    return parser.statements(), parser.errors


def parse_expression(source: Source) -> Expression:
    """One expression, such as the value in `--set`."""
    lexer = Lexer(normalised(source))
    lexer.margin()
    lexer.position = min(lexer.position, len(lexer.text) - 1)
    expression = _parsed(lexer.line(frozenset()), "lone_expression", Expression)
    if lexer.margin() is not None:
        raise lexer.place(lexer.position, len(lexer.text)).error("one expression is expected, on one line")
    return expression


class _SourceParser:
    def __init__(self, lexer: Lexer) -> None:
        self.lexer = lexer
        self.errors: list[Diagnostic] = []

    def statements(self) -> list[Node]:
        found = []
        with suppress(UnclosedBracket):
            while (margin := self.lexer.margin()) is not None and len(self.errors) < MAX_ERRORS:
                start = self.lexer.position
                try:
                    found.append(self._statement(margin))
                except SpecError as error:
                    self._recover(error, start, margin)
        return found

    def _statement(self, margin: str) -> Node:
        tokens = self.lexer.line(_OPENERS)
        if tokens[0].type != "transitions":
            tokens += self.lexer.block(margin)
        statement = _parsed(tokens, "statement", Node)
        if isinstance(statement, Transitions):
            self._read_rows(statement, len(margin))
        return statement

    def _read_rows(self, table: Transitions, margin: int) -> None:
        lexer, shapes, errors = self.lexer, dict[Shape, SimilarRows](), len(self.errors)
        splitter = RowSplitter(lexer.text)
        while True:
            split = splitter.split(lexer.position)
            if split and (rows := shapes.get(split.shape)):
                rows.starts.append(split.match.start("state"))
                rows.blanks += split.blanks
                lexer.position = split.match.end()
                continue
            indentation, start = lexer.margin(), lexer.position
            if indentation is None or len(indentation) <= margin or len(self.errors) >= MAX_ERRORS:
                break
            try:
                table.groups.append(self._new_shape(split, shapes))
            except SpecError as error:
                self._recover(error, start, indentation)
        if not table.groups and len(self.errors) == errors:
            self.errors.append(table.at.diagnostic("this table has no rows", "indent the rows below transitions:"))

    def _new_shape(self, split: Split | None, shapes: dict[Shape, SimilarRows]) -> SimilarRows:
        tokens = self.lexer.line(frozenset())
        if split and split.match.end() == self.lexer.position and all(token.type != "RUN" for token in tokens):
            with suppress(SpecError):  # which the row as it is written will explain better
                pattern = _parsed(blanked(tokens, split), "row", TransitionRow)
                shapes[split.shape] = SimilarRows(pattern.at, pattern, [pattern.at.start], split.blanks)
                return shapes[split.shape]
        row = _parsed(tokens, "row", TransitionRow)
        return SimilarRows(row.at, row, [row.at.start], [])

    def _recover(self, error: SpecError, start: int, margin: str) -> None:
        """Note an error, and go on at the next line that is not part of the same statement."""
        self.errors += error.diagnostics
        if isinstance(error, UnclosedBracket):
            raise error
        lexer = self.lexer
        if lexer.position == start:
            lexer.skip_line()
        while (here := lexer.margin()) is not None:
            if len(here) <= len(margin) and lexer.text[lexer.position + len(here)] not in ")]}":
                break
            lexer.skip_line()


def _parsed(tokens: list[Token], rule: str, kind: type[N]) -> N:
    parser, terminals = _parser()
    state = parser.parse_interactive(start=rule).parser_state
    end = Token("$END", "", tokens[-1].at)
    for k, token in enumerate([*tokens, end]):
        try:
            renamed = cast(lark.Token, Token(terminals.get(token.type, token.type), *token[1:]))  # lark needs its type
            result = state.feed_token(renamed, token is end)
        except lark.UnexpectedToken as error:
            spelling = {name: text for text, name in terminals.items()}
            expected = {spelling.get(name, name) for name in error.expected}
            raise SpecError(explain([*tokens, end], k, expected, rule)) from None
    assert isinstance(result, kind)
    return result


@cache
def _parser() -> tuple[lark.Lark, dict[str, str]]:
    """The parser, and the grammar's name for each keyword and operator."""
    parser = lark.Lark(
        (data_folder("grammars") / "mdp.lark").read_text("utf-8"),
        parser="lalr",
        lexer="basic",
        start=["statement", "row", "lone_expression"],
        keep_all_tokens=True,
        maybe_placeholders=False,
        transformer=Builder(),
        cache=grammar_cache("mdp"),
    )
    return parser, {terminal.pattern.value: terminal.name for terminal in parser.terminals}
