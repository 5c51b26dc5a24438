"""What a result looks like, in no particular format. Every string here is plain text, which the writers escape."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from mdpdsl.core.diagnostics import terminal_width
from mdpdsl.render.escaping import plain_text
from mdpdsl.render.mathematics import Math

Inline: TypeAlias = str | Math | tuple[str | Math, ...]  # a tuple is its parts in a row

GAP = 2  # between columns


@dataclass(frozen=True)
class Heading:
    text: Inline


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    text: Inline


@dataclass(frozen=True)
class Verbatim:
    """Lines whose layout matters, such as an error with its underline."""

    text: str


@dataclass(frozen=True)
class Equations:
    lines: Sequence[Math]


@dataclass(frozen=True)
class Table:
    header: Sequence[Inline]
    rows: Sequence[Sequence[Inline]]
    align: str = "l"  # l or r for each column; the last letter serves the remaining ones
    is_grid: bool = False  # its columns are alike, so a wide one may continue below

    @classmethod
    def of_columns(cls, columns: Iterable[Sequence[Inline]], align: str = "l", is_grid: bool = False) -> "Table":
        """Each column begins with its title."""
        header, *rows = zip(*columns, strict=True)
        return cls(header, rows, align, is_grid)

    @property
    def sides(self) -> str:
        return self.align.ljust(len(self.header), self.align[-1])[: len(self.header)]

    @property
    def widths(self) -> list[int]:
        return [max(width(plain(cell)) for cell in column) for column in zip(self.header, *self.rows, strict=True)]

    def split(self, limit: int) -> list["Table"]:
        """Tables of about `limit` characters across, each with the first column."""
        widths, groups = self.widths, [[0]]
        for column in range(1, len(widths)):
            if len(groups[-1]) > 1 and sum(widths[k] + GAP for k in groups[-1]) + widths[column] > limit:
                groups.append([0])
            groups[-1].append(column)
        return [self._keeping(group) for group in groups]

    def _keeping(self, columns: list[int]) -> "Table":
        header, *rows = ([row[k] for k in columns] for row in [self.header, *self.rows])
        return replace(self, header=header, rows=rows, align="".join(self.sides[k] for k in columns))


Block: TypeAlias = Heading | Text | Verbatim | Equations | Table
Document: TypeAlias = list[Block]


def inline(content: Inline, text: Callable[[str], str], mathematics: Callable[[Math], str]) -> str:
    """The content in one format, given how that format writes each kind of part."""
    parts = content if isinstance(content, tuple) else (content,)
    return "".join(text(part) if isinstance(part, str) else mathematics(part) for part in parts)


def plain(content: Inline) -> str:
    return inline(content, plain_text, lambda part: plain_text(part.plain))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."


def width(text: str) -> int:
    """In a terminal's cells."""
    return len(text) if text.isascii() else terminal_width(text)


def padded(text: str, size: int, side: str) -> str:
    room = " " * (size - width(text))
    return text + room if side == "l" else room + text


def counted(count: int, noun: str) -> str:
    """`1 state`, `1,000 states`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
