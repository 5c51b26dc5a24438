"""Long tables, read quickly. A row's states, actions and numbers are blanks; what is left is its shape.

The grammar parses each shape once, and the rows of that shape are then only columns of text.
"""

import re
from itertools import accumulate
from typing import NamedTuple, TypeAlias

from mdpdsl.language.lexer import BLANK_LINES, NUMBER, RESERVED, WORD, Lexer, Token
from mdpdsl.language.syntax import Place, SimilarRows

_LABEL = rf'{WORD}+|-?[0-9]{{1,59}}+|"[^"\n]*+"'
_VALUE = rf'(?=[0-9.])(?<![\w.])(?>{NUMBER})(?![\w%])|"[^"\n]*+"'

Shape: TypeAlias = tuple[object, ...]  # the margin, whether a table follows the arrow, then the text between blanks


class Split(NamedTuple):
    match: re.Match[str]
    shape: Shape
    blanks: list[str]  # the state, the action, the successor, and then those in the tail

    def extents(self) -> list[tuple[int, int]]:
        """Where each blank is, or (-1, -1) if it is not written."""
        lengths = [len(str(piece)) for pair in zip(self.shape[2:], self.blanks[3:], strict=False) for piece in pair]
        edges = list(accumulate(lengths, initial=self.match.start("tail")))
        return [*map(self.match.span, ("state", "action", "successor")), *zip(edges[1::2], edges[2::2], strict=True)]


class RowSplitter:
    def __init__(self, text: str) -> None:
        self.text, gap = text, r"[ \t]*+"
        choice = rf"(?P<state>{_LABEL}){gap}(?:,{gap}(?P<action>{_LABEL}){gap})?"
        head = rf"{choice}(?:->|→){gap}(?:(?P<successor>{_LABEL})(?=[ \t\n#])|(?=\{{))"
        tail = r"""(?P<tail>(?>(?:[^#"\n{]++|"[^"\n]*+"|\{(?>(?:[^{}#"]++|"[^"\n]*+")*)\})*))"""
        self._row = re.compile(rf"(?:{BLANK_LINES})??([ \t]++){head}{tail}(?:#[^\n]*+)?\n")
        self._values = re.compile(rf"({_VALUE})")
        self._keys_and_values = re.compile(rf"((?<![\w.])(?<!cost )(?<!reward )(?:{_LABEL})(?={gap}:)|{_VALUE})")

    def split(self, position: int) -> Split | None:
        """The row at a position. None if it is not of the plain kind."""
        match = self._row.match(self.text, position)
        if not match:
            return None
        margin, state, action, successor, tail = match.groups()
        pieces = (self._values if successor or tail.count("{") > 1 else self._keys_and_values).split(tail)
        blanks = [state, action or "step", successor or state, *pieces[1::2]]
        if not RESERVED.isdisjoint(blanks) or ("'" in tail and "'" in tail.replace("state'", "")):
            return None
        if action and not (action.isascii() or action.isidentifier() or action[0] == '"'):
            return None
        return Split(match, (margin, not successor, *pieces[::2]), blanks)


def blanked(tokens: list[Token], split: Split) -> list[Token]:
    """A row's tokens, with the name "#k" for blank k."""
    places = {start: (k, end) for k, (start, end) in enumerate(split.extents()) if start >= 0}
    kept, covered = [], 0
    for token in tokens:
        if token.at.start in places:
            k, covered = places[token.at.start]
            kept.append(Token("NAME", f"#{k}", token.at._replace(end=covered)))
        elif token.at.start >= covered:
            kept.append(token)
    if split.match["action"] is None:
        kept[1:1] = [Token(",", ",", kept[0].at), Token("NAME", "#1", kept[0].at)]
    return kept


def relocated(at: Place, rows: SimilarRows, row: int) -> Place:
    """A place in the pattern of some rows, moved to the same part of one of them."""
    if row == 0:
        return at
    text = Lexer(at.source).text
    splits = [RowSplitter(text).split(text.rfind("\n", 0, rows.starts[k]) + 1) for k in (0, row)]
    old, new = ([edge for extent in split.extents() for edge in extent] for split in splits if split)
    if old[4] < 0:  # a table follows the arrow, and spaces before it may differ
        old[4:6], new[4:6] = ([split.match.start("tail")] * 2 for split in splits if split)
    edges = [(a, b) for a, b in zip(old, new, strict=True) if a >= 0 and b >= 0]
    start, end = (next(b + spot - a for a, b in reversed(edges) if a <= spot) for spot in (at.start, at.end))
    return Place(at.source, start, max(end, start + 1))
