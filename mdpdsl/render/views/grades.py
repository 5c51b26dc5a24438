"""What `grade` prints: the faults of each answer, and then a summary if there are several."""

import warnings
from dataclasses import asdict

from mdpdsl.core.diagnostics import Note
from mdpdsl.core.numbers import Number, to_float
from mdpdsl.questions.answers.entries import Part
from mdpdsl.questions.grading.accuracy import Doubt
from mdpdsl.questions.grading.grades import Grades
from mdpdsl.questions.grading.marks import KINDS, Mark, Mistake, Tally
from mdpdsl.render.document import Document, Heading, Inline, Table, Text, counted, shortened
from mdpdsl.render.formats import Tabulation
from mdpdsl.render.mathematics import Math
from mdpdsl.render.numbers import decimal, exact_text, exact_with_decimal
from mdpdsl.render.views.model import title

_FAULTS_OF_ONE, _FAULTS_OF_MANY = 40, 5
_LONGEST = 40  # characters of what was written
_DOUBTS = {
    Doubt.SLIGHT: "an entry was accepted that, as far as floats can tell, is on the very edge of what is allowed",
    Doubt.GRAVE: "the true values are not proven closely enough to judge every entry",
}


def document(grades: Grades) -> Document:
    blocks: Document = [title(grades.model), Text(_rules(grades))]
    lists = {"Not graded, since they are no kind of answer file": grades.passed_over, "No sheet from": grades.absent}
    others = [Text(f"{label}: {', '.join(names)}.") for label, names in lists.items() if names]
    if len(grades.marks) == 1:
        return blocks + _details(grades.marks[0], _FAULTS_OF_ONE) + others
    blocks += [block for mark in grades.marks if mark.notes or not mark.ok for block in _details(mark, _FAULTS_OF_MANY)]
    marks = grades.marks
    columns: list[list[Inline]] = [["answer", *(mark.name for mark in marks)], ["result", *map(_result, marks)]]
    columns += [[part, *(_share(mark.tallies.get(part)) for mark in marks)] for part in grades.parts]
    columns += [["loss", *(_shown(mark.loss, mark) for mark in marks)], ["slip", *map(_slip, marks)]]
    table = Table.of_columns(columns, "ll" + "r" * (len(grades.parts) + 1) + "l")
    right = f"Right: {sum(mark.ok for mark in marks):,} of {counted(len(marks), 'answer')}."
    return [*blocks, Heading("Summary"), table, Text(right), *others]


def data(grades: Grades) -> dict[str, object]:
    answers = [
        {
            "answer": mark.name,
            **({"student": mark.student} if grades.roster else {}),
            "ok": mark.ok,
            "result": _result(mark),
            "score": mark.score,
            "stages": mark.stages,
            **{part: asdict(mark.tallies[part]) if part in mark.tallies else None for part in _counted_parts(grades)},
            "loss": _float(mark.loss),
            "loss_at_start": _float(mark.loss_at_start),
            "slip": mark.slip and mark.slip.name,
            "note": _note(mark),
            "faults": list(map(_record, mark.faults)),
        }
        for mark in grades.marks
    ]
    head = {"ok": grades.ok, **asdict(grades.accuracy), "asked": grades.parts, "passed_over": grades.passed_over}
    return head | ({"absent": grades.absent} if grades.roster else {}) | {"answers": answers}


def sheet(grades: Grades) -> Tabulation:
    """A row of marks for each answer, and with a roster for each student who has none."""
    if grades.passed_over:
        warnings.warn(
            f"not graded, since they are no kind of answer file: {', '.join(grades.passed_over)}", Note, stacklevel=2
        )
    counts = [(part, count) for part in _counted_parts(grades) for count in ("right", "asked")]
    header = ["student", "answer", "result", "score", *map("_".join, counts), "loss", "slip", "note"]
    rows = [
        [
            *(mark.student, mark.name, _result(mark), mark.score),
            *(getattr(mark.tallies.get(part), count, None) for part, count in counts),
            *(_float(mark.loss), mark.slip and mark.slip.name, _note(mark)),
        ]
        for mark in grades.marks
    ]
    rows += [[student, None, "absent", *[None] * (len(header) - 3)] for student in grades.absent]
    return (header, rows) if grades.roster else (header[1:], [row[1:] for row in rows])


def _counted_parts(grades: Grades) -> list[Part]:
    return [part for part in Part if part in (Part.VALUES, Part.ACTIONS, *grades.parts)]


def _rules(grades: Grades) -> str:
    exercise, accuracy = grades.exercise, grades.accuracy
    subject = f"V of policy {exercise.policy.name}" if exercise.policy else "V*" if exercise.sweeps is None else "V"
    if exercise.model.criterion.average and exercise.sweeps is None:
        subject = f"the gain of policy {exercise.policy.name}" if exercise.policy else "the best gain"
    if exercise.estimate:
        subject = f"what {exercise.estimate.method} learns"
    subject += "" if exercise.sweeps is None else f" after {counted(exercise.sweeps, 'sweep')}"
    subject += " of each student's variant" * bool(grades.roster)
    digits = counted(accuracy.digits, "significant digit")
    return f"Graded against {subject}: within {accuracy.tolerance:g}, or rounded correctly to at least {digits}."


def _details(mark: Mark, most: int) -> Document:
    blocks: Document = [Heading(f"{mark.name}: {_result(mark)}")]
    if mark.refusal:
        return [*blocks, Text(_note(mark) or "")]
    if mark.stages:
        first, last = mark.stages[0], mark.stages[-1]
        stages = f"stage {first}" if first == last else f"{len(mark.stages):,} stages, from {first} to {last}"
        blocks.append(Text(f"This is {stages}."))
    blocks += map(Text, mark.notes)
    blocks += [Text(f"Not placed: {fault.reason}") for fault in mark.faults if fault.kind == "row"][:most]
    right = "that may be right" if mark.doubt == Doubt.GRAVE else "right"
    for part, tally in mark.tallies.items():
        faults = [fault for fault in mark.faults if fault.kind == KINDS[part]][:most]
        more = f" The first {len(faults)} faults:" * (tally.asked - tally.right > len(faults))
        blocks.append(Text(f"{part.capitalize()} {right}: {tally.right:,} of {tally.asked:,}.{more}"))
        blocks += [_faults(faults, mark)] if faults else []
    if mark.loss is not None and mark.loss != mark.loss:
        blocks.append(Text("The policy has no total reward."))
    elif mark.loss and any(fault.loss for fault in mark.faults):
        at_start = () if mark.loss_at_start is None else (", and ", _shown(mark.loss_at_start, mark), " at the start")
        blocks.append(Text(("The policy loses up to ", _shown(mark.loss, mark), *at_start, ".")))
    if mark.slip:
        blocks.append(Text(f"Likely slip: {mark.slip.explanation}."))
    if mark.doubt:
        blocks.append(Text(f"{_DOUBTS[mark.doubt].capitalize()}."))
    return blocks


def _faults(faults: list[Mistake], mark: Mark) -> Table:
    columns: dict[str, list[Inline]] = {
        "stage": ["" if fault.stage is None else str(fault.stage) for fault in faults],
        "state": [fault.state or "" for fault in faults],
        "action": [fault.action or "" for fault in faults],
        "written": [shortened(fault.written or "", _LONGEST) for fault in faults],
        "expected": [
            shortened(", ".join(f.expected), _LONGEST) if isinstance(f.expected, list) else _shown(f.expected, mark)
            for f in faults
        ],
        "loss": [_shown(fault.loss, mark) for fault in faults],
        "fault": [fault.reason for fault in faults],
    }
    return Table.of_columns([name, *cells] for name, cells in columns.items() if any(cells))


def _record(fault: Mistake) -> dict[str, object]:
    record = vars(fault) | {"loss": _float(fault.loss)}
    if fault.expected is None or isinstance(fault.expected, list):
        return record
    exact = None if isinstance(fault.expected, float) else exact_text(fault.expected)
    return record | {"expected": to_float(fault.expected), "exact": exact}


def _result(mark: Mark) -> str:
    return "unreadable" if mark.refusal else "right" if mark.ok else "wrong" if mark.faults else "undecided"


def _note(mark: Mark) -> str | None:
    if not mark.refusal:
        strays = [fault.reason for fault in mark.faults if fault.kind == "row"]
        notes = [mark.slip.explanation if mark.slip else None, _DOUBTS.get(mark.doubt), *strays[:1], *mark.notes]
        return "; ".join(filter(None, notes)) or None
    cause = mark.refusal.diagnostics[0]
    return (f"line {cause.span.line}: " if cause.span else "") + cause.message


def _slip(mark: Mark) -> str:
    return mark.slip.name.replace("_", " ") if mark.slip else ""


def _share(tally: Tally | None) -> str:
    return f"{tally.right}/{tally.asked}" if tally else ""


def _shown(number: Number | None, mark: Mark) -> str | Math:
    if number is None:
        return ""
    return decimal(number, mark.bound) if isinstance(number, float) else exact_with_decimal(number, 16)


def _float(number: Number | None) -> float | None:
    return None if number is None or number != number else to_float(number)
