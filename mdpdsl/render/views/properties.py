"""What `solve` prints for all the properties of a PRISM or JANI model."""

from mdpdsl.core.diagnostics import SpecError
from mdpdsl.questions.properties import PropertyAnswers
from mdpdsl.render.document import Document, Heading, Inline, Table
from mdpdsl.render.formats import Tabulation
from mdpdsl.render.notation import notation
from mdpdsl.render.numbers import places_for, upper_bound
from mdpdsl.render.parts.conclusions import conclusion_record, conclusion_text
from mdpdsl.solving.solution import Solution

_HEADER = ["property", "value", "exact", "error_bound", "states", "refusal"]


def document(answers: PropertyAnswers) -> Document:
    rows = [[str(k), title, *_cells(answer)] for k, (title, answer) in enumerate(answers.answers, 1)]
    heading = Heading(f"{notation().title or answers.name}: {len(rows)} properties")
    return [heading, Table(["", "property", "value", "error at most", "states"], rows, "rllr")]


def data(answers: PropertyAnswers) -> dict[str, object]:
    return {"properties": [{"property": title, **_record(answer)} for title, answer in answers.answers]}


def sheet(answers: PropertyAnswers) -> Tabulation:
    records = [{"property": title, **_record(answer)} for title, answer in answers.answers]
    for record in records:
        record["value"] = str(record["range"]) if "range" in record else record.get("value")
    return _HEADER, [[record.get(key) for key in _HEADER] for record in records]


def _cells(answer: Solution | SpecError) -> list[Inline]:
    if isinstance(answer, SpecError):
        return ["refused", "", ""]
    conclusion = answer.conclusion
    value = conclusion_text(conclusion, places_for(answer.tolerance))
    return [value, upper_bound(conclusion.error_bound), f"{len(answer.model.states):,}"]


def _record(answer: Solution | SpecError) -> dict[str, object]:
    if isinstance(answer, SpecError):
        return {"refusal": answer.diagnostics[0].message}
    size = {"error_bound": answer.conclusion.error_bound or 0, "states": len(answer.model.states)}
    return conclusion_record(answer.conclusion, answer.is_exact) | size
