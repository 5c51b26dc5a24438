"""The columns of a table that are only notes, and those that nobody knows."""

import re
from collections.abc import Sequence

from mdpdsl.core.diagnostics import Diagnostic, Span, SpecError
from mdpdsl.formats.sheet import Sheet, title_key

_NOTE = re.compile(r"#.*|(note|comment|remark|working|reason)s?|(student|first|last|sur)?(name|id)|student|e?mail")


def is_note(title: str, cells: Sequence[object]) -> bool:
    """Whether its title says so, or it has no title and only numbers the rows."""
    if title:
        return bool(_NOTE.fullmatch(title_key(title)))
    return any(all(cell == str(k) for k, cell in enumerate(cells, first)) for first in (0, 1))


def is_remark(label: str) -> bool:
    """Whether `label: ...` on a sheet is about the student or the question, and so no answer."""
    return is_note(label, []) or label.casefold() in ("gamma", "γ", "discount", "date", "problem", "homework")


def set_aside(names: Sequence[str]) -> list[str]:
    """The note on them, if there are any."""
    return [f"Set aside: {', '.join(names)}."] * bool(names)


def refuse_unread(sheet: Sheet, known: str) -> None:
    """A column that nobody reads might have changed the answer."""
    for position, cells in sheet.unread.items():
        if not is_note(sheet.titles[position], cells):
            raise unknown_column(sheet.titles[position], position, sheet.span_at(sheet.header.line, position), known)


def unknown_column(title: str, position: int, span: Span | None, known: str) -> SpecError:
    message = f"the column {title[:60]} is not understood" if title else f"column {position + 1} has no title"
    help = f"the columns are {known}; begin a title with # to set its column aside"
    return SpecError(Diagnostic(message, span, help=help))
