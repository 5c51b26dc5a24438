"""Is this answer right? One sheet, or a class's folder."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal, TypeAlias, Unpack, overload

from mdpdsl.core.diagnostics import Diagnostic, Source, SpecError
from mdpdsl.core.model import Feature, Model
from mdpdsl.core.progress import announce
from mdpdsl.core.result import Result
from mdpdsl.formats.cells import WORKBOOKS, FrameLike, is_frame
from mdpdsl.formats.files import FilePath
from mdpdsl.formats.loading import Loading
from mdpdsl.questions.answers.dictionaries import given_entries, json_entries
from mdpdsl.questions.answers.entries import Entries, Part
from mdpdsl.questions.answers.reading import AnswerSheet, read_entries
from mdpdsl.questions.arguments import ModelLike, as_model, as_names, check_count
from mdpdsl.questions.grading.accuracy import Accuracy
from mdpdsl.questions.grading.exercise import Exercise
from mdpdsl.questions.grading.marking import Marker
from mdpdsl.questions.grading.marks import Mark
from mdpdsl.questions.grading.template import BlankSheet
from mdpdsl.questions.learning.replay import Learning, learn
from mdpdsl.questions.policies import resolve_policy
from mdpdsl.questions.teaching.roster import ByStudent, Roster, about

MOST_SWEEPS = 10_000

_SHEETS = (".csv", ".tsv", ".json", ".txt", *WORKBOOKS)
_OTHER_WORKBOOKS = (".xls", ".ods", ".numbers")  # refused, so that nobody's work is passed over in silence

Submission: TypeAlias = "FilePath | Result | FrameLike | Sequence[Submission]"
_Given: TypeAlias = FilePath | Result | FrameLike | Entries  # one answer


@dataclass(frozen=True, eq=False, repr=False)
class Grades(Result):
    view = "grades"

    exercise: Exercise  # with a roster, that of the first student
    accuracy: Accuracy
    parts: Sequence[Part]
    marks: Sequence[Mark]
    passed_over: Sequence[str] = ()  # the files in a folder that are no kind of answer
    roster: Roster | None = None

    @property
    def model(self) -> Model:
        return self.roster.model if self.roster else self.exercise.model

    @property
    def ok(self) -> bool:
        return all(mark.ok for mark in self.marks)

    def __bool__(self) -> bool:
        """So that `assert grade(...)` can fail."""
        return self.ok

    @property
    def absent(self) -> list[str]:
        """The students of the roster who have no sheet here."""
        present = {mark.student for mark in self.marks}
        return [student for student in (self.roster.constants if self.roster else ()) if student not in present]

    @property
    def refusals(self) -> list[SpecError]:
        return [mark.refusal for mark in self.marks if mark.refusal]

    @property
    def inputs(self) -> list[str]:
        return [mark.name for mark in self.marks]


class GradeOptions(Loading, total=False):
    """The keywords of `grade`, beside those of `load`."""

    ask: str | Sequence[str] | None
    values: object
    actions: object
    q: object
    bias: object
    tolerance: float | None
    digits: int
    policy: object
    sweeps: int | None
    stage: int | Literal["all"] | None
    method: str | None
    alpha: object
    roster: FilePath | FrameLike | None
    backend: str
    decimals: int | None
    title: str | None


@overload
def grade(
    mdp: ModelLike | Learning, *answers: Submission, template: Literal[False] = False, **options: Unpack[GradeOptions]
) -> Grades: ...
@overload
def grade(
    mdp: ModelLike | Learning, *, template: Literal[True], **options: Unpack[GradeOptions]
) -> BlankSheet | ByStudent[BlankSheet]: ...
def grade(
    mdp: ModelLike | Learning,
    *answers: Submission,
    template: bool = False,
    ask: str | Sequence[str] | None = None,
    values: object = None,
    actions: object = None,
    q: object = None,
    bias: object = None,
    tolerance: float | None = None,
    digits: int = 2,
    policy: object = None,
    sweeps: int | None = None,
    stage: int | Literal["all"] | None = None,
    method: str | None = None,
    alpha: object = None,
    roster: FilePath | FrameLike | None = None,
    backend: str = "auto",
    decimals: int | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> Grades | BlankSheet | ByStudent[BlankSheet]:
    """Judge answer files, folders of them or results; or `values`, `actions`, `q` and `bias`, as mappings or sequences.

    The exercise is about V*; or about a `policy`, or so many synchronous `sweeps`; or about what `learn` gave, or gives
    by this `method` and `alpha` if `mdp` is a table of episodes. `ask` names the parts that are wanted, and `stage` one
    that must be answered. `template` gives the blank sheet instead. With a `roster`, each file is about its student's
    variant. An unreadable answer raises `SpecError` if it is the only one, and is otherwise reported with the rest.
    """
    Accuracy(tolerance or 0, digits)  # refuses bad ones before any work
    check_count("sweeps", sweeps, 0, MOST_SWEEPS)
    subject = _subject(mdp, method, alpha, loading)
    model, learning = (subject.model, subject) if isinstance(subject, Learning) else (subject, None)
    if learning and not (policy is None and sweeps is None and roster is None):
        raise SpecError("an exercise on episodes takes no policy, sweeps or roster")
    students = None if roster is None else Roster(model, roster)

    @cache
    def exercise_of(student: str | None) -> Exercise:
        own = students.variant(student) if students and student else model
        played = None if policy is None else resolve_policy(own, policy)
        return Exercise(own, tolerance, played, sweeps, backend, learning)

    first = exercise_of(next(iter(students.constants)) if students else None)
    asked = first.parts(as_names(ask)) if ask else None
    _stages(first.model, stage)  # refuses one that there is not
    if template:
        if answers:
            raise SpecError("a template is the blank sheet, so it takes no answers")

        def blank(own: Model) -> BlankSheet:
            return BlankSheet(own, asked or first.usual_parts, _stages(own, stage))

        return (students.each(blank) if students else blank(model)).presented(decimals=decimals, title=title)
    passed_over: list[str] = []
    given: list[_Given] = list(_expanded(answers, passed_over, [model.name, roster]))
    if parts := {part: each for part, each in zip(Part, (values, actions, q, bias), strict=True) if each is not None}:
        given.append(given_entries(model, parts))
    if not given:
        raise SpecError("there is no answer to grade")
    asked, marks = _marked(given, exercise_of, students, asked, stage, digits)
    grades = Grades(first.calibrated, Accuracy(first.allowance, digits), asked, marks, passed_over, students)
    return grades.presented(decimals=decimals, title=title)


def _subject(mdp: ModelLike | Learning, method: str | None, alpha: object, loading: Loading) -> Model | Learning:
    if method is None and alpha is not None:
        raise SpecError("alpha is for an exercise on episodes, so give a method too")
    if method is None:
        if isinstance(mdp, Learning) and not loading:
            return mdp
        return as_model(mdp, "grade", Feature.TIME, Feature.PROPER, **loading)  # type: ignore[arg-type]
    if isinstance(mdp, Result) or any(value for name, value in loading.items() if name != "discount"):
        raise SpecError("with a method, grade takes a table of episodes and a discount")
    return learn(mdp, method, alpha, loading.get("discount"))


def _stages(model: Model, stage: int | str | None) -> list[int] | None:
    if stage is None:
        return None
    model.check_stage(0 if stage == "all" else stage)  # type: ignore[arg-type]
    return list(range(model.horizon or 1)) if stage == "all" else [int(stage)]


def _marked(
    answers: Sequence[_Given],
    exercise_of: Callable[[str | None], Exercise],
    roster: Roster | None,
    asked: list[Part] | None,
    stage: int | str | None,
    digits: int,
) -> tuple[list[Part], list[Mark]]:
    """Every sheet is read before any is marked, since what one of them answers is by default asked of all."""

    @cache
    def marker_of(student: str | None) -> Marker:
        with about(student) if student else nullcontext():
            exercise = exercise_of(student).calibrated
        return Marker(exercise, Accuracy(exercise.allowance, digits))

    read: list[tuple[str | None, AnswerSheet | Mark]] = []
    for answer in answers:
        name, student = os.fspath(answer) if isinstance(answer, str | os.PathLike) else "<answer>", None
        announce(f"reading {name}", len(read) / len(answers))
        try:
            student = roster.author(name) if roster else None
            model = exercise_of(student).model
            read.append((student, AnswerSheet(model, _entries(model, answer), stage if isinstance(stage, int) else 0)))
        except SpecError as refusal:
            if len(answers) == 1:
                raise
            read.append((student, Mark(name, refusal=refusal)))
    sheets = [(student, sheet) for student, sheet in read if isinstance(sheet, AnswerSheet)]
    if asked is None:
        usual = exercise_of(sheets[0][0]).gradable_parts if sheets else []
        asked = [part for part in usual if any(part in sheet.entries.answered for _, sheet in sheets)] or [Part.VALUES]
    named = {each for _, sheet in sheets for each in sheet.stages}
    marks: list[Mark] = []
    for student, sheet in read:
        announce("marking", len(marks) / len(read))
        if isinstance(sheet, AnswerSheet):
            model = sheet.model
            wanted = _stages(model, stage) or [each for each in named if each <= (model.horizon or 0)] or [0]
            sheet = marker_of(student).mark(sheet, asked, sorted({*wanted, *sheet.stages}))
        marks.append(replace(sheet, student=student))
    return asked, marks


def _expanded(answers: Iterable[object], passed_over: list[str], others: Sequence[object]) -> Iterator[_Given]:
    for answer in answers:
        if isinstance(answer, str | os.PathLike) and os.path.isdir(answer):
            yield from _in_folder(Path(answer), passed_over, others)
        elif isinstance(answer, str | os.PathLike | Result) or is_frame(answer):
            yield answer
        elif isinstance(answer, list | tuple):
            yield from _expanded(answer, passed_over, others)
        else:
            message = f"an answer is a file, a folder or a solution, not {type(answer).__name__}"
            raise SpecError(Diagnostic(message, help="pass mappings and arrays as values= and actions="))


def _in_folder(folder: Path, passed_over: list[str], others: Sequence[object]) -> list[Path]:
    """`others` are the run's other inputs, which may lie there too."""
    inputs = {Path(other).resolve() for other in others if isinstance(other, str | os.PathLike)}
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if not path.is_dir() and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        if path.resolve() not in inputs
    ]
    passed_over += [str(path) for path in files if path.suffix.lower() not in (*_SHEETS, *_OTHER_WORKBOOKS, ".mdp")]
    if not (paths := [path for path in files if path.suffix.lower() in _SHEETS + _OTHER_WORKBOOKS]):
        raise SpecError(f"there is no answer file ({', '.join(_SHEETS)}) in the folder {folder}")
    return paths


def _entries(model: Model, answer: _Given) -> Entries:
    if isinstance(answer, Entries):
        return answer
    if isinstance(answer, Result):
        return json_entries(model, Source("<solution>", answer.format("json")))
    if isinstance(answer, str | os.PathLike) and Path(answer).suffix.lower() in _OTHER_WORKBOOKS:
        raise SpecError(Diagnostic(f"{answer} is a kind of workbook that mdpdsl cannot read", help="save it as .xlsx"))
    return read_entries(model, answer)
