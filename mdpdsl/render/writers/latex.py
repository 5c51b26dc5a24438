"""LaTeX that needs no package. The file compiles alone, and can also be `\\input` or pasted into a document."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from math import ceil

from mdpdsl.render.document import (
    GAP,
    Block,
    Document,
    Equations,
    Heading,
    Inline,
    Table,
    Text,
    Verbatim,
    inline,
    plain,
)
from mdpdsl.render.escaping import latex_text
from mdpdsl.render.mathematics import Math

_OPENING = r"""% Compile this file alone, or \input it.
\ifdefined\section \let\mdpdslend\relax \else
\documentclass{article} \usepackage[margin=2cm]{geometry} \begin{document} \def\mdpdslend{\end{document}}
\fi
% A table is set in the largest size at which it fits the line.
\def\mdpdsltry#1#2#3{\ifdim\wd0>\linewidth \setbox0\hbox{#1\tabcolsep=#2\def\arraystretch{1.3}#3}\fi}
\def\mdpdslfit#1{{\setbox0\hbox to 2\linewidth{\hfil}\mdpdsltry{}{6pt}{#1}\mdpdsltry\small{4pt}{#1}%
\mdpdsltry\footnotesize{3pt}{#1}\mdpdsltry\scriptsize{2pt}{#1}\mdpdsltry\tiny{1pt}{#1}\medskip\leavevmode\box0}}"""
_CHARACTERS_ACROSS = 90
_MOST_ACROSS = 110  # characters that still fit in small type
_PROSE = 24  # a column wider than this may wrap
_ROWS_DOWN = 20  # a tabular cannot break across pages, and the first should fit below the title


def write(document: Document) -> str:
    """The first heading is the title, and the others are of a lower rank."""
    blocks = [_block(block, "subsubsection" if k else "subsection") for k, block in enumerate(document)]
    return "\n\n".join([_OPENING, *blocks, r"\mdpdslend"]) + "\n"


def _block(block: Block, rank: str) -> str:
    match block:
        case Heading(text):
            return rf"\{rank}*{{\raggedright {_inline(text)}}}"
        case Text(text):
            return _flush_left([_inline(text)])
        case Verbatim(text):
            return _flush_left([rf"\texttt{{{latex_text(line).replace(' ', '~')}}}" for line in text.split("\n")])
        case Equations(lines):  # inline mathematics, since TeX can break that across lines
            return _flush_left([rf"\hangindent=2em ${line.latex}$\smallskip" for line in lines])
        case Table():
            table = replace(block, rows=[list(map(_as_wide_as_typeset, row)) for row in block.rows])
            parts = [table] if _room_for_prose(table) else _evenly_split(table)
            return _flush_left([page for part in parts for page in _tabulars(part)])


def _flush_left(paragraphs: list[str]) -> str:
    return "\\begin{flushleft}\n" + "\\par\n".join(paragraphs) + "\n\\end{flushleft}"


def _inline(content: Inline) -> str:
    return inline(content, latex_text, lambda part: f"${part.latex}$" if part.latex else "")


def _as_wide_as_typeset(cell: Inline) -> Inline:
    """Widths are judged by the plain text, which is far longer than an arrow, or than a fraction set on two lines."""
    if isinstance(cell, Math) and (fraction := re.fullmatch(r"(-?)\\frac\{(\d+)\}\{(\d+)\}", cell.latex)):
        return replace(cell, plain=fraction[1] + max(fraction[2], fraction[3], key=len))
    if not isinstance(cell, Math) or "arrow}" not in cell.latex:
        return cell
    return replace(cell, plain=re.sub(r"\\[a-z]+", "", cell.latex).replace("{}", "-"))


def _evenly_split(table: Table) -> list[Table]:
    """Into as few parts as fit, but narrower ones if that takes no more, so that no column is left alone."""
    parts = table.split(_MOST_ACROSS)
    narrower = table.split(_MOST_ACROSS * 3 // 4) if len(parts) > 1 else parts
    return narrower if len(narrower) == len(parts) else parts


def _room_for_prose(table: Table) -> dict[int, int]:
    """Where a table is too wide because of long texts or formulas, the width that each of those columns can wrap to."""
    widths = [size + GAP for size in table.widths]
    prose = [k for k, size in enumerate(widths) if size > _PROSE and not table.is_grid]
    spare = _CHARACTERS_ACROSS - sum(size for k, size in enumerate(widths) if k not in prose)
    if not prose or sum(widths) <= _CHARACTERS_ACROSS or spare < len(prose) * _PROSE / 2:
        return {}
    return dict.fromkeys(prose, spare // len(prose) - GAP)


def _tabulars(table: Table) -> list[str]:
    room = _room_for_prose(table)
    sides = [
        rf"p{{{room[k] / _CHARACTERS_ACROSS * 0.9:.2f}\linewidth}}"
        if k in room
        else side + "|" * (table.is_grid and not k)
        for k, side in enumerate(table.sides)
    ]
    opening = rf"\mdpdslfit{{\begin{{tabular}}{{{''.join(sides)}}}"
    pages: list[list[str]] = [[]]
    used = 0
    for row in table.rows:
        height = _height(row, room)
        if used and used + height + _height(table.header, room) > _ROWS_DOWN + 1:
            pages, used = [*pages, []], 0
        pages[-1].append(_row(row, room))
        used += height
    return ["\n".join([opening, _row(table.header, room), r"\hline", *rows, r"\end{tabular}}"]) for rows in pages]


def _height(cells: Sequence[Inline], room: dict[int, int]) -> int:
    """In lines, where a letter may have become a code point."""
    sizes = {k: len(plain(cells[k])) + len("U+0000 ") * _inline(cells[k]).count("U+") for k in room}
    return max([1, *(ceil(size / room[k]) for k, size in sizes.items())])


def _row(cells: Sequence[Inline], wrapped: Collection[int]) -> str:
    """In a ragged cell, `\\\\` would end only the line."""
    texts = (r"\raggedright " * (k in wrapped) + _inline(cell) for k, cell in enumerate(cells))
    return " & ".join(texts) + (r" \tabularnewline" if wrapped else r" \\")
