"""Is this answer right? One sheet, or a class's folder."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from mdpdsl.core.diagnostics import Diagnostic, Source, SpecError
from mdpdsl.core.model import Model
from mdpdsl.core.progress import announce
from mdpdsl.core.result import Result
from mdpdsl.formats.loading import Loading
from mdpdsl.questions.answers.entries import Entries, given_entries, json_entries, read_entries
from mdpdsl.questions.answers.reading import AnswerSheet
from mdpdsl.questions.arguments import ModelLike, as_model, check_count, rules_at
from mdpdsl.questions.grading.accuracy import Accuracy
from mdpdsl.questions.grading.exercise import Exercise
from mdpdsl.questions.grading.marking import Mark, Marker
from mdpdsl.questions.policies import resolve_policy

MOST_SWEEPS = 10_000

_SHEETS = (".csv", ".tsv", ".json")
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")  # refused, so that nobody's work is passed over in silence


@dataclass(frozen=True, eq=False, repr=False)
class Grades(Result):
    view = "grades"

    exercise: Exercise
    accuracy: Accuracy
    marks: Sequence[Mark]
    passed_over: Sequence[str] = ()  # the files in a folder that are no kind of answer

    @property
    def ok(self) -> bool:
        return all(mark.ok for mark in self.marks)

    def __bool__(self) -> bool:
        """So that `assert grade(...)` can fail."""
        return self.ok

    @property
    def refusals(self) -> list[SpecError]:
        return [mark.refusal for mark in self.marks if mark.refusal]

    @property
    def inputs(self) -> list[str]:
        return [mark.name for mark in self.marks]


def grade(
    mdp: ModelLike,
    *answers: Any,
    values: Any = None,
    actions: Any = None,
    tolerance: float = 1e-6,
    digits: int = 2,
    policy: Any = None,
    sweeps: int | None = None,
    stage: int | None = None,
    backend: str = "auto",
    **loading: Unpack[Loading],
) -> Grades:
    """Judge answer files, folders of them or `Solution`s; or `values` and `actions`, as mappings or sequences.

    The exercise is to find V* and an optimal policy. With `policy` or `sweeps` it is to find that policy's values, or
    those after so many synchronous sweeps, and only values are judged. `stage` is one that must be answered.
    `backend` finds the true values, unless its bound leaves some entry too close to call.
    An unreadable answer raises `SpecError` if it is the only one, and is otherwise reported with the rest.
    """
    model, accuracy = as_model(mdp, **loading), Accuracy(tolerance, digits)
    rules_at(model, stage, None)  # refuses a stage that there is not
    check_count("sweeps", sweeps, 0, MOST_SWEEPS)
    passed_over: list[str] = []
    given = list(_expanded(answers, passed_over))
    if values is not None or actions is not None:
        given.append(given_entries(model, values, actions))
    if not given:
        raise SpecError("there is no answer to grade")
    exercise = Exercise(model, tolerance, None if policy is None else resolve_policy(model, policy), sweeps, backend)
    exercise.truth(stage or 0)  # a fault of the model is not one of each answer
    marker, marks = Marker(exercise, accuracy), list[Mark]()
    for answer in given:
        name = answer.name if isinstance(answer, Entries) else os.fspath(answer)
        announce(f"grading {name}", len(marks) / len(given))
        try:
            marks.append(marker.mark(AnswerSheet(model, _entries(model, answer), stage)))
        except SpecError as refusal:
            if len(given) == 1:
                raise
            marks.append(Mark(name, refusal=refusal))
    return Grades(exercise, accuracy, marks, passed_over)


def _expanded(answers: Sequence[Any], passed_over: list[str]) -> Iterator[Any]:
    for answer in answers:
        if isinstance(answer, Result):
            yield json_entries(Source("<solution>", answer.format("json")))
        elif isinstance(answer, str | os.PathLike):
            yield from _in_folder(answer, passed_over) if os.path.isdir(answer) else [answer]
        elif isinstance(answer, list | tuple):
            yield from _expanded(answer, passed_over)
        else:
            message = f"an answer is a file, a folder or a solution, not {type(answer).__name__}"
            raise SpecError(Diagnostic(message, help="pass mappings and arrays as values= and actions="))


def _in_folder(folder: str | os.PathLike[str], passed_over: list[str]) -> list[Path]:
    files = [
        path
        for path in sorted(Path(folder).rglob("*"))
        if not path.is_dir() and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    ]
    passed_over += [str(path) for path in files if path.suffix.lower() not in (*_SHEETS, *_WORKBOOKS, ".mdp")]
    paths = [path for path in files if path.suffix.lower() in _SHEETS + _WORKBOOKS]
    if not paths:
        raise SpecError(f"there is no .csv or .json file in the folder {folder}")
    return paths


def _entries(model: Model, answer: Any) -> Entries:
    if isinstance(answer, Entries):
        return answer
    if Path(answer).suffix.lower() in _WORKBOOKS:
        raise SpecError(Diagnostic(f"{answer} is a workbook", help='save it as "CSV UTF-8"'))
    return read_entries(model, answer)
