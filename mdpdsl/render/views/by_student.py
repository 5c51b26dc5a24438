"""What a command prints with `--roster`: each student's result in turn, under their name and their constants."""

from mdpdsl.core.result import Result
from mdpdsl.questions.teaching.roster import ByStudent
from mdpdsl.render.document import Document, Text
from mdpdsl.render.formats import Tabulation, document_of, stacked, view_of


def document(results: ByStudent[Result]) -> Document:
    blocks: Document = []
    for student in results:
        title, *body = document_of(results.handout(student))
        constants = ", ".join(f"{name} = {value}" for name, value in results.roster.constants[student].items())
        blocks += [title, Text(f"With {constants}."), *body]
    return blocks


def data(results: ByStudent[Result]) -> dict[str, object]:
    return {
        "students": [
            {"student": student, "constants": results.roster.constants[student], **view_of(result).data(result)}
            for student, result in results.items()
        ]
    }


def sheet(results: ByStudent[Result]) -> Tabulation:
    return stacked(({"student": student}, view_of(result).sheet(result)) for student, result in results.items())
