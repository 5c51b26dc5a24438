"""What are the answers to all the properties of a PRISM or JANI model?"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from mdpdsl.core.diagnostics import Diagnostic, SpecError, did_you_mean
from mdpdsl.core.model import Model
from mdpdsl.core.progress import announce
from mdpdsl.core.result import Result
from mdpdsl.guarded.errors import PropertyNeeded
from mdpdsl.questions.tradeoffs.constrained import optimum
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.solution import Solution, ToleranceWarning


@dataclass(frozen=True, eq=False, repr=False)
class PropertyAnswers(Result):
    """The solution of each property, or why it was refused. Index it by a property's name, or its number from 1."""

    view = "properties"

    name: str
    answers: Sequence[tuple[str, Solution | SpecError]]  # by title

    def __getitem__(self, property: str | int) -> Solution:
        names = [title.partition(": ")[0] for title, _ in self.answers]
        for k, (title, answer) in enumerate(self.answers):
            if property in (k + 1, title, names[k]):
                if isinstance(answer, SpecError):
                    raise answer
                return answer
        raise SpecError(Diagnostic(f"{self.name} has no property {property}", help=did_you_mean(str(property), names)))

    @property
    def refusals(self) -> list[SpecError]:
        return list({str(answer): answer for _, answer in self.answers if isinstance(answer, SpecError)}.values())

    @property
    def shortfall(self) -> str | None:
        short = ((title, each) for title, each in self.answers if isinstance(each, Solution) and each.shortfall)
        return "\n".join(f"{title}: {each.shortfall}" for title, each in short) or None

    @property
    def ok(self) -> bool:
        return not (self.refusals or self.shortfall)


def decided(model: Model, settings: Settings) -> Solution:
    """The optimum. Where floats cannot tell it from a property's threshold, `auto` goes on to fractions."""

    def is_undecided(solution: Solution) -> bool:
        has_threshold = model.query is not None and model.query.threshold is not None
        return has_threshold and solution.ok and solution.conclusion.low != solution.conclusion.high

    solution = optimum(model, settings)
    if is_undecided(solution) and settings.backend == "auto" and not model.approximation:
        solution = optimum(model, replace(settings, backend="exact"))
    why = "the value is within the error bound of the threshold; lower --tolerance, or use --backend exact"
    return replace(solution, shortfall=why) if is_undecided(solution) else solution


def answer_each(asked: PropertyNeeded, solve: Callable[[Model], Solution]) -> PropertyAnswers:
    """If none can be answered, the refusals are raised."""
    answers: list[tuple[str, Solution | SpecError]] = []
    for title, build in asked.models:
        announce(f"answering {title}", len(answers) / len(asked.models))
        try:
            answers.append((title, solution := solve(build())))
        except SpecError as refusal:
            answers.append((title, refusal))
        else:
            if solution.interrupted:
                raise KeyboardInterrupt
    found = PropertyAnswers(asked.name, answers)
    if not any(isinstance(answer, Solution) for _, answer in answers):
        raise SpecError(*(cause for refusal in found.refusals for cause in refusal.diagnostics))
    if found.shortfall:
        warnings.warn(found.shortfall, ToleranceWarning, stacklevel=3)
    return found
