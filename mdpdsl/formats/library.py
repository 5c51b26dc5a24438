"""The bundled specs. A spec's first line is its title, and a textbook problem's second is `BOOK; PLACE`."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import overload

from mdpdsl.core.diagnostics import Diagnostic, Source, SpecError, did_you_mean
from mdpdsl.core.resources import data_folder
from mdpdsl.core.result import Result
from mdpdsl.formats.files import read_source

_HARD_CASES = "Hard cases for solvers"
_FIRST = "gridworld_4x4"


@dataclass(frozen=True)
class Entry:
    name: str
    book: str
    title: str
    place: str = ""  # in the book


@dataclass(frozen=True, eq=False, repr=False)
class Library(Result):
    """The textbook problems, book by book; or the hard cases."""

    view = "library"

    entries: tuple[Entry, ...]


@overload
def examples(name: None = None, *, hard: bool = False) -> Library: ...
@overload
def examples(name: str, *, hard: bool = False) -> str: ...
def examples(name: str | None = None, *, hard: bool = False) -> Library | str:
    """The list of textbook problems, or of the `hard` cases for solvers; or the text of any one of them."""
    if name is not None:
        return example_source(name).text
    entries = [_entry(path) for path in _paths().values() if _is_hard(path) == hard]
    sizes = Counter(entry.book for entry in entries)

    def course_order(entry: Entry) -> tuple[object, ...]:
        section = [int(number) for number in re.findall(r"\d+", entry.place)]
        return entry.name != _FIRST, -sizes[entry.book], entry.book, section, entry.name

    return Library(tuple(sorted(entries, key=course_order)))


def example_source(name: str) -> Source:
    paths, stem = _paths(), name.removeprefix("example:").removesuffix(".mdp")
    if stem not in paths:
        listing = "`mdpdsl examples` lists them"
        raise SpecError(Diagnostic(f"there is no example {name}", help=did_you_mean(stem, paths) or listing))
    return Source(f"example:{stem}", read_source(paths[stem]).text)


def _paths() -> dict[str, Path]:
    return {path.stem: path for path in data_folder("specs").rglob("*.mdp")}


def _is_hard(path: Path) -> bool:
    return path.parent.name == "hard"


def _entry(path: Path) -> Entry:
    title, reference = (line.removeprefix("# ") for line in read_source(path).text.split("\n", 2)[:2])
    if _is_hard(path):
        return Entry(path.stem, _HARD_CASES, title)
    book, _, place = reference.removesuffix(".").partition("; ")
    return Entry(path.stem, book, title, place)
