"""What is wrong with a text, and which of its claims hold. Each property costs more than the one before."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Literal, NamedTuple

from mdpdsl.compiler.evaluation.headroom import headroom
from mdpdsl.compiler.outline import Outline
from mdpdsl.compiler.program import CheckedSpec
from mdpdsl.compiler.spec import check_without_building
from mdpdsl.compiler.values.scalars import show
from mdpdsl.core.diagnostics import Diagnostic, Source, Span, SpecError, printable
from mdpdsl.core.model import Model, Overrides
from mdpdsl.editing.symbols import Extent, parse_broken, split_lines
from mdpdsl.formats.loading import loads
from mdpdsl.formats.registry import LANGUAGE, by_content
from mdpdsl.questions.claims.verdicts import each_verdict


class Annotation(NamedTuple):
    at: Extent
    kind: Literal["error", "holds", "fails", "unchecked"]
    message: str


class Survey(NamedTuple):
    """What can be told without visiting a state."""

    errors: list[Annotation]
    constants: dict[str, str]  # each value as a spec would write it
    size: int  # states times stages, or 0 where that is not known yet


class Analysis:
    def __init__(self, text: str, name: str = "<spec>") -> None:
        self._lines = split_lines(text)
        self.source = Source(name, "\n".join(self._lines).removeprefix("\ufeff"))

    @cached_property
    def survey(self) -> Survey:
        if by_content(self.source.text) is not LANGUAGE:
            return Survey([], {}, 0)
        statements, errors = parse_broken(self.source)
        constants, size = {}, 0
        with headroom(), suppress(RecursionError, MemoryError):  # building says why
            program = CheckedSpec(Outline(self.source, statements), Overrides())
            constants = {name: show(value, limit=40) for name, value in program.environment.constants.items()}
            try:
                if not errors:
                    criterion, space = check_without_building(program, checks_claims=True)
                    if space is not None and "reachable" not in program.outline.settings:
                        size = space.size * ((criterion and criterion.horizon) or 1)
                    program.findings.refuse()
            except SpecError as refusal:
                errors = list(refusal.diagnostics)
        return Survey(self.marked(errors), constants, size)

    @cached_property
    def built(self) -> Model | SpecError:
        try:
            return loads(self.source.text, name=self.source.name)
        except SpecError as refusal:
            return refusal

    @property
    def errors(self) -> list[Annotation]:
        """Those that the command line gives."""
        return self.marked(self.built.diagnostics) if isinstance(self.built, SpecError) else []

    @property
    def verdicts(self) -> list[Annotation]:
        return list(self.each_verdict())

    def each_verdict(self) -> Iterator[Annotation]:
        """One for each claim, up to the errors of a claim that cannot be judged."""
        try:
            for verdict in () if isinstance(self.built, SpecError) else each_verdict(self.built):
                kind: Literal["holds", "fails"] = "holds" if verdict.holds else "fails"
                yield Annotation(self._extent(verdict.span), kind, _message(f"this claim {kind}", *verdict.detail))
        except SpecError as refusal:
            yield from self.marked(refusal.diagnostics)

    def marked(self, errors: Iterable[Diagnostic]) -> list[Annotation]:
        return [
            Annotation(
                self._extent(error.span),
                "error",
                _message(error.message, error.case, error.help and f"help: {error.help}"),
            )
            for error in errors
        ]

    def _extent(self, span: Span | None) -> Extent:
        """An error that has no place goes on the first line."""
        span = span or Span(self.source, 1)
        return Extent.of(span, self._lines)


def _message(*lines: str | None) -> str:
    return printable("\n".join(filter(None, lines)))
