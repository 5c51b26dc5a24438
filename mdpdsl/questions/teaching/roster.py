"""A class, in which each student has the same spec with constants of their own."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import PurePath
from typing import Generic, TypeVar

from mdpdsl.compiler.spec import Spec
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.model import Model, Overrides
from mdpdsl.core.progress import announce
from mdpdsl.core.result import Result
from mdpdsl.core.spelling import folded
from mdpdsl.formats.cells import FrameLike, read_table
from mdpdsl.formats.files import FilePath
from mdpdsl.formats.notes import refuse_unread
from mdpdsl.formats.sheet import Cell, is_numeral, read_sheet
from mdpdsl.questions.claims.changes import changes
from mdpdsl.questions.naming import with_brackets_quoted

MOST_STUDENTS = 10_000

_CRITERIA = ("discount", "horizon")
_WORD = re.compile(r"[^\W_]+")

R = TypeVar("R", bound=Result)


@dataclass(frozen=True, eq=False, repr=False)
class ByStudent(Result, Mapping[str, R], Generic[R]):
    """A result for each student of a roster, by name."""

    view = "by_student"

    roster: "Roster"
    results: Mapping[str, R]

    def __getitem__(self, student: str) -> R:
        return self.results[student]

    def __iter__(self) -> Iterator[str]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def handout(self, student: str) -> R:
        """That student's result, with their name in its title."""
        title = f"{self.presentation.get('title') or self.roster.model.name}, for {student}"
        return self[student].presented(decimals=self.presentation.get("decimals"), title=title)

    @property
    def ok(self) -> bool:
        return all(getattr(result, "ok", True) for result in self.values())

    @property
    def shortfall(self) -> str | None:
        found = {student: getattr(result, "shortfall", None) for student, result in self.items()}
        return next((f"for {student}, {shortfall}" for student, shortfall in found.items() if shortfall), None)


class Roster:
    """A table with a column `student`, and one for each constant that varies, or for `discount` or `horizon`."""

    def __init__(self, model: Model, table: FilePath | FrameLike) -> None:
        if not isinstance(model.origin, Spec):
            raise SpecError(f"a roster changes the constants of a spec, and {model.name} is not one")
        self.model, self._spec = model, model.origin
        self._known = self._spec.program.outline.constants
        names = list(dict.fromkeys([*self._known, *_CRITERIA]))
        sheet = read_sheet(with_brackets_quoted(read_table(table)), [*names, "student"], ["student"], names)
        refuse_unread(sheet, ", ".join(["student", *names[:20]]))
        if both := sheet.columns.keys() & changes(model):
            raise SpecError(f"{min(both)} is both set and in the roster")
        if not 0 < len(sheet) <= MOST_STUDENTS or len(sheet.columns) == 1:
            raise SpecError(f"{sheet.source.name} needs some constant, and from 1 to {MOST_STUDENTS:,} students")
        self.constants: dict[str, dict[str, str]] = {}  # of each student, as written
        self._by_words: dict[tuple[str, ...], str] = {}
        self._by_letters: dict[str, set[str]] = defaultdict(set)
        for row in sheet.rows():
            student = row.pop("student")
            if not (words := _words(student.text)) or re.search(r"[/\\]|\A\.", student.text):
                raise student.error("a student needs a name that can be part of a file's name")
            if words in self._by_words:
                raise student.error(f"{self._by_words[words]} is in the roster already")
            self._by_words[words] = student.text
            for k in range(len(words)):  # the surname may come first
                self._by_letters[_letters(words[k:] + words[:k])].add(student.text)
            self.constants[student.text] = {name: _expression(cell) for name, cell in row.items()}

    def variant(self, student: str) -> Model:
        given = self.constants[student]
        criterion = {name: given[name] for name in _CRITERIA if name in given and name not in self._known}
        constants = {name: value for name, value in given.items() if name not in criterion}
        with about(student):
            return self._spec.recompile(Overrides(constants, criterion.get("discount"), criterion.get("horizon")))

    def each(self, question: Callable[[Model], R]) -> ByStudent[R]:
        results: dict[str, R] = {}
        for student in self.constants:
            announce(f"the variant of {student}", len(results) / len(self.constants))
            variant = self.variant(student)
            with about(student):
                results[student] = question(variant)
        return ByStudent(self, results)

    def author(self, path: FilePath) -> str:
        """The student whose name is in the file's, as in `hw3_Ada_Lovelace.csv` or `lovelaceada2.csv`, or its folder's.

        A name that is part of a longer one there, as Ann is of Ann Lee, does not count.
        """
        names = PurePath(path).stem, PurePath(path).parent.name
        for words in (*map(_words, names), *map(_parted, names)):
            runs = {
                (i, j): found for j in range(len(words) + 1) for i in range(j) if (found := self._named(words[i:j]))
            }
            whole = [found for (i, j), found in runs.items() if sum(a <= i and j <= b for a, b in runs) == 1]
            if len(students := sorted({student for found in whole for student in found})) == 1:
                return students[0]
            if students:
                raise SpecError(f"the name of {path} could mean {' or '.join(students)}")
        raise SpecError(f"the name of {path} has no student of the roster")

    def _named(self, words: tuple[str, ...]) -> set[str]:
        return {self._by_words[words]} if words in self._by_words else self._by_letters.get(_letters(words), set())


@contextmanager
def about(student: str) -> Iterator[None]:
    """Say whose variant is refused."""
    try:
        yield
    except SpecError as error:
        causes = (replace(cause, message=f"for {student}, {cause.message}") for cause in error.diagnostics)
        raise type(error)(*causes) from None


def _words(name: str) -> tuple[str, ...]:
    return tuple(map(folded, _WORD.findall(unicodedata.normalize("NFC", name))))


def _parted(name: str) -> tuple[str, ...]:
    """Also where words are run together. Numbers go, since the 3 of `hw3` is not student 3."""
    return _words(re.sub(r"(?<=[a-z])(?=[A-Z])|\d+", " ", name))


def _letters(words: tuple[str, ...]) -> str:
    """Without the spaces and accents that file names lose."""
    return re.sub("[\\u0300-\\u036f]", "", unicodedata.normalize("NFD", folded(" ".join(words))))


def _expression(cell: Cell) -> str:
    """A decimal comma would otherwise make a pair."""
    if not cell.text:
        raise cell.error(f"this student has no {cell.column}")
    if cell.text.endswith("%") and cell.finite():
        return f"{Decimal(cell.numeral):f}"
    return cell.numeral if is_numeral(cell.text) else cell.text
