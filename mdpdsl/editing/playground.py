"""What the playground's worker runs. Each request is a generator of changes to the page.

The worker cannot be interrupted, so it looks for newer requests between steps. A step with nothing to show yields {}.
"""

import json
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import chdir
from contextvars import copy_context
from functools import lru_cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.model import Model
from mdpdsl.core.progress import Listener, listening
from mdpdsl.editing.analysis import Analysis
from mdpdsl.editing.symbols import Symbols
from mdpdsl.questions.checking.crosscheck import check
from mdpdsl.questions.values import solve
from mdpdsl.render.document import plain
from mdpdsl.render.notation import notation_of
from mdpdsl.render.page.diagram import diagram
from mdpdsl.render.page.explorer import explorer_data
from mdpdsl.render.page.sections import checked, section
from mdpdsl.render.views.model import title
from mdpdsl.solving.solution import Solution

Changes: TypeAlias = Generator[dict[str, object], None, None]

_MOST_STATES = 10**5  # that are built without being asked
_QUICK_TO_TRACE = 1500  # entries, up to which the steps are worked out without being asked for
_NAME = "spec"


def answer(text: str, is_insistent: bool) -> Changes:
    analysis = _analysis(text)
    marks, _, size = analysis.survey
    if size > _MOST_STATES and not is_insistent:
        yield {"marks": marks, "large": f"This model has {size:,} states, so it is not solved as you type."}
        return
    yield {"marks": marks} if marks else {}
    try:
        solution = _solution(text)
    except SpecError as refusal:
        yield {"marks": analysis.marked(refusal.diagnostics)}
        raise
    with notation_of(solution):
        model = solution.model
        is_quick = model.process.size <= _QUICK_TO_TRACE
        growing = islice(explorer_data(solution, {}), int(is_quick), 2)  # a larger board does not wait for its sums
        yield {
            "marks": [],
            "summary": plain(title(model).text).removeprefix(f"{_NAME}: "),
            "shortfall": solution.shortfall,
            "values": section(solution),
            "explorer": next(growing),
            "hasQuickSteps": is_quick,
            "headings": ", ".join([*(variable.name for variable in model.states.variables), "value", "action"]),
            "policies": [*(model.origin.policy_names if model.origin else ()), "uniform"],
        }
        for data in growing:
            yield {"explorer": data}
        yield {"diagram": diagram(solution)}


def claims(text: str) -> Changes:
    verdicts = []
    for verdict in _analysis(text).each_verdict():
        verdicts.append(verdict)
        yield {}
    yield {"marks": verdicts, "verdicts": verdicts}


def steps(text: str) -> Changes:
    with notation_of(solution := _solution(text)):
        for data in explorer_data(solution, {}):
            whole = data
            yield {}
    yield {"steps": whole}


def cross_check(text: str) -> Changes:
    yield {"html": "".join(checked(check(_model(text))))}


def mark(text: str, sheet: str, policy: str | None, sweeps: int | None) -> Changes:
    from mdpdsl.questions.grading.grades import grade

    with TemporaryDirectory() as folder, chdir(folder):
        Path("answer").write_text(sheet, "utf-8", "replace")
        yield {"html": section(grade(_model(text), "answer", policy=policy, sweeps=sweeps))}


def export(text: str, format: str) -> Changes:
    yield {"content": _solution(text).format(format)}


def completions(text: str, line: int, character: int) -> Changes:
    yield {"symbols": Symbols(text).completions(line, character)}


def hover(text: str, line: int, character: int) -> Changes:
    yield {"found": Symbols(text).hover(line, character, _analysis(text).survey.constants)}


def definition(text: str, line: int, character: int) -> Changes:
    yield {"at": Symbols(text).definition(line, character)}


_REQUESTS: dict[str, Callable[..., Changes]] = {
    request.__name__: request
    for request in (answer, claims, steps, cross_check, mark, export, completions, hover, definition)
}


def respond(name: str, arguments: str, listener: Listener) -> Iterator[str]:
    """A request, from JSON to JSON. Requests take turns, so each keeps its context to itself."""

    def changes() -> Changes:
        with listening(listener):
            try:
                yield from _REQUESTS[name](*json.loads(arguments))
            except SpecError as refusal:
                yield {"refusal": str(refusal)}

    context, running = copy_context(), changes()
    try:
        while (change := context.run(next, running, None)) is not None:
            yield json.dumps(change)
    finally:
        context.run(running.close)


@lru_cache(2)
def _analysis(text: str) -> Analysis:
    return Analysis(text, _NAME)


def _model(text: str) -> Model:
    if isinstance(built := _analysis(text).built, SpecError):
        raise built
    return built


@lru_cache(1)
def _solution(text: str) -> Solution:
    with warnings.catch_warnings(action="ignore"):  # the page shows the shortfall itself
        return solve(_model(text))
