"""Errors as data: where, what, one case that shows it, and a fix."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib import import_module
from itertools import islice
from types import ModuleType

_LINE_WIDTH = 120
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class Source:
    """A file's text, with "\\n" for line ends, and the name that messages call it by."""

    name: str
    text: str = field(repr=False)

    def line(self, number: int) -> str:
        return "".join(self.text.split("\n", number)[number - 1 : number])


@dataclass(frozen=True)
class Span:
    """A stretch of one line. Lines and columns count from 1; without `end_column` it runs to the line's end."""

    source: Source
    line: int
    column: int = 1
    end_column: int | None = None

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"

    def excerpt(self) -> list[str]:
        """The source line, cut to a readable width, and an underline."""
        text = self.source.line(self.line).replace("\t", " ").rstrip()
        begin = self.column - 1
        end = len(text) if self.end_column is None else self.end_column - 1
        left = max(0, begin - _LINE_WIDTH // 2) if len(text) > _LINE_WIDTH else 0
        right = left + _LINE_WIDTH
        before = printable(("..." if left else "") + text[left:begin])
        shown = before + printable(text[begin:right]) + ("..." if len(text) > right else "")
        underline = " " * terminal_width(before) + "^" * max(
            1, terminal_width(printable(text[begin : min(end, right)]))
        )
        return [f"  {self.line} | {shown}".rstrip(), f"  {' ' * len(str(self.line))} | {underline}"]


@dataclass(frozen=True)
class Diagnostic:
    message: str
    span: Span | None = None
    case: str | None = None  # such as "in state stock=8, action order(3), with sold=0"
    help: str | None = None

    def __str__(self) -> str:
        lines = [f"{self.span}: error: {self.message}" if self.span else f"error: {self.message}"]
        if self.span:
            lines += self.span.excerpt()
        if self.case:
            lines.append(f"  {self.case}")
        if self.help:
            lines.append(f"  help: {self.help}")
        return printable("\n".join(lines))


class SpecError(ValueError):
    """The input is refused. `diagnostics` has each independent cause; `line` and `column` are the first one's."""

    def __init__(self, *causes: Diagnostic | str) -> None:
        super().__init__(*causes)
        self.diagnostics = tuple(Diagnostic(cause) if isinstance(cause, str) else cause for cause in causes)
        span = self.diagnostics[0].span
        self.line = span.line if span else None
        self.column = span.column if span else None

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


class UnsuitableBackend(SpecError):
    """The model is fine, but this backend cannot take it."""


class Note(UserWarning):
    """What users should know about an input that was accepted. The command line prints it after `note:`."""


def abridged(text: str) -> str:
    """A numeral for a message. Long runs of digits lose their middle, so that a fraction still reads as one."""
    text = re.sub(r"(\d{8})\d{9,}(\d{8})", r"\1...\2", text)
    return text if len(text) <= 60 else f"{text[:57]}..."


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    """A `help` text with the nearest known name, if one is close."""
    from difflib import get_close_matches

    spellings = {candidate.casefold(): candidate for candidate in islice(known, 20_000)}
    nearest = get_close_matches(name.casefold()[:200], spellings, n=1)
    return f"did you mean {spellings[nearest[0]]}?" if nearest else None


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        command = f'in a clone of mdpdsl, run: pip install ".[{extra}]"'
        raise UnsuitableBackend(Diagnostic(f"{module.partition('.')[0]} is not installed", help=command)) from error


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that a file cannot drive the terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def terminal_width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
