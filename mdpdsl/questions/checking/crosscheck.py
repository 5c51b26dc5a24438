"""Do independent methods agree on a model, and do its claims hold?"""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Unpack

from mdpdsl.backends.registry import backend_names
from mdpdsl.core.diagnostics import Source, SpecError, UnsuitableBackend
from mdpdsl.core.model import Feature, Model
from mdpdsl.core.progress import announce
from mdpdsl.core.result import Result
from mdpdsl.formats.cells import FRAME_NAME, is_frame
from mdpdsl.formats.files import FilePath, read_source
from mdpdsl.formats.loading import Loading
from mdpdsl.guarded.errors import PropertyNeeded
from mdpdsl.questions.arguments import ModelLike, as_model, as_names
from mdpdsl.questions.checking.agreement import Disagreement, compare
from mdpdsl.questions.checking.auditing import Audit, audit_best
from mdpdsl.questions.claims.verdicts import Verdict, verify_claims
from mdpdsl.questions.tradeoffs.constrained import optimum
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.solution import Solution

DEFAULT_BACKENDS = ("vi", "pi", "exact", "lp")

_GUIDED = "guided by fast, since a start of its own is too costly at this size"
_NOT_AUDITED = Audit("skipped", "the spec was refused")


@dataclass(frozen=True)
class Run:
    """How one backend fared."""

    backend: str
    status: str  # agrees, disagrees, short (of the tolerance), skipped or crashed
    seconds: float
    error_bound: float | None = None
    distance: float | None = None  # from the exact answer
    reason: str | None = None


@dataclass(frozen=True)
class SpecCheck:
    name: str
    model: Model | None = None
    runs: Sequence[Run] = ()
    disagreements: Sequence[Disagreement] = ()
    claims: Sequence[Verdict] = ()
    refusal: SpecError | None = None
    audit: Audit = _NOT_AUDITED

    @property
    def agreed(self) -> bool:
        """Some backend reached the tolerance, and none is in doubt."""
        statuses = {run.status for run in self.runs}
        return "agrees" in statuses and not statuses & {"disagrees", "crashed"}

    @property
    def ok(self) -> bool:
        return self.agreed and self.audit.status != "fails" and all(claim.holds for claim in self.claims)


@dataclass(frozen=True, eq=False, repr=False)
class Check(Result):
    view = "check"

    specs: Sequence[SpecCheck]
    tolerance: float

    @property
    def ok(self) -> bool:
        return all(spec.ok for spec in self.specs)

    def __bool__(self) -> bool:
        """So that `assert check(mdp)` can fail."""
        return self.ok

    @property
    def model(self) -> Model | None:
        """Of the only spec, whose notation the output follows."""
        return self.specs[0].model if len(self.specs) == 1 else None

    @property
    def refusals(self) -> list[SpecError]:
        return [spec.refusal for spec in self.specs if spec.refusal]

    @property
    def inputs(self) -> list[str]:
        return [spec.name for spec in self.specs]


def check(
    mdp: ModelLike | Iterable[ModelLike],
    backends: str | Sequence[str] | None = None,
    tolerance: float = 1e-6,
    claims: FilePath | None = None,
    *,
    relative: bool = False,
    sweeps: int | None = None,
    budget: float | None = None,
    decimals: int | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> Check:
    """Solve by several backends, compare V* and the policies, audit them, and verify each claim.

    `mdp` is a model, a path, a folder, or several of these, and `claims` a file with more claims. `backends` may be
    "all". If it is not given, and none of the usual backends reaches the tolerance, `auto` joins them.
    A refused spec raises `SpecError` if it is the only one, and is otherwise reported with the rest.
    """
    names = as_names(backends or DEFAULT_BACKENDS)
    names = as_names([each for name in names for each in (backend_names() if name == "all" else [name])])
    settings = [Settings(name, tolerance, sweeps, budget, relative, frugal=True, independent=True) for name in names]
    extra = None if claims is None else read_source(claims)
    given = mdp if isinstance(mdp, Iterable) and not (isinstance(mdp, str) or is_frame(mdp)) else [mdp]
    specs = [spec for item in given for spec in _specs(item, claims)]
    if not specs:
        raise SpecError("there is no spec to check")
    checks: list[SpecCheck] = []
    waiting: deque[tuple[str, Callable[[], Model]]] = deque(
        (
            spec.name if isinstance(spec, Model) else FRAME_NAME if is_frame(spec) else str(spec),
            partial(as_model, spec, "check", *Feature, **loading),
        )
        for spec in specs
    )
    while waiting:
        name, build = waiting.popleft()
        announce(f"checking {name}", len(checks) / (len(checks) + len(waiting) + 1))
        try:
            checks.append(_check(name, build(), settings, extra, may_fall_back=not backends))
        except PropertyNeeded as several:
            waiting.extendleft((f"{name}, {asked}", build) for asked, build in reversed(several.models))
        except SpecError as refusal:
            if not (checks or waiting):
                raise
            checks.append(SpecCheck(name, refusal=refusal))
    return Check(checks, tolerance).presented(decimals=decimals, title=title)


def _specs(item: ModelLike, claims: FilePath | None) -> Iterator[ModelLike]:
    if not isinstance(item, str | os.PathLike) or not os.path.isdir(item):
        yield item
        return
    paths = [
        path
        for path in sorted(Path(item).rglob("*.[mM][dD][pP]"))
        if not path.is_dir() and not any(part.startswith(".") for part in path.relative_to(item).parts)
        if claims is None or path.resolve() != Path(claims).resolve()
    ]
    if not paths:
        raise SpecError(f"there is no .mdp file in the folder {item}")
    yield from paths


def _check(
    name: str, model: Model, settings: Sequence[Settings], extra: Source | None, may_fall_back: bool
) -> SpecCheck:
    verdicts = verify_claims(model, extra)
    attempts = [_attempt(model, each) for each in settings]
    if may_fall_back and not any(run.status == "agrees" for run, _ in attempts):
        attempts.append(_attempt(model, replace(settings[0], backend="auto")))
    runs = [run for run, _ in attempts]
    solutions = {run.backend: solution for run, solution in attempts if solution is not None}
    agreement = compare(solutions, settings[0].tolerance)
    doubted = {backend for disagreement in agreement.disagreements for backend in disagreement.backends}
    runs = [replace(run, distance=agreement.distances.get(run.backend)) for run in runs]
    runs = [replace(run, status="disagrees") if run.backend in doubted else run for run in runs]
    return SpecCheck(name, model, runs, agreement.disagreements, verdicts, audit=audit_best(solutions.values()))


def _attempt(model: Model, settings: Settings) -> tuple[Run, Solution | None]:
    began = time.perf_counter()
    try:
        solution = optimum(model, settings)
    except Exception as error:
        return Run(settings.backend, _status(error), time.perf_counter() - began, reason=_reason(error)), None
    if solution.interrupted:
        raise KeyboardInterrupt
    status, seconds = "agrees" if solution.ok else "short", time.perf_counter() - began
    reason = solution.shortfall or (_GUIDED if solution.guided else None)
    return Run(settings.backend, status, seconds, solution.error_bound, reason=reason), solution


def _status(error: Exception) -> str:
    """Of a backend that raised. A fault of the model itself is raised again."""
    if isinstance(error, UnsuitableBackend | MemoryError):
        return "skipped"
    if isinstance(error, SpecError):
        raise error
    return "crashed"


def _reason(error: Exception) -> str:
    if isinstance(error, SpecError):
        cause = error.diagnostics[0]
        return cause.message + (f" ({cause.span})" if cause.span else "") + (f"; {cause.help}" if cause.help else "")
    return (
        "it needs more memory than there is" if isinstance(error, MemoryError) else f"{type(error).__name__}: {error}"
    )
