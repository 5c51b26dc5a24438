"""The blank sheet of an exercise."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Unpack

from mdpdsl.core.model import Model
from mdpdsl.core.result import Presentation, Result
from mdpdsl.questions.answers.entries import Part


@dataclass(frozen=True, eq=False, repr=False)
class BlankSheet(Result):
    view = "template"

    model: Model
    parts: Collection[Part]
    stages: Sequence[int] | None  # None where the sheet needs no column for them

    def format(self, format: str = "table", **presentation: Unpack[Presentation]) -> str:
        """It is there to be filled in and graded, so its plain form is CSV."""
        return super().format("csv" if format == "table" else format, **presentation)
