"""Running a solver on many models, and reporting the smallest on which it is wrong."""

import math
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from numbers import Real

from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.progress import announce
from mdpdsl.formats.exporting import numeral
from mdpdsl.formats.table_spec import spec_text
from mdpdsl.render.escaping import abridged
from mdpdsl.render.progress import showing_progress
from mdpdsl.testing.cases import CRITERIA, Case, bundled_cases, bundled_names, random_cases
from mdpdsl.testing.judging import Fault, Trial, UserSolver
from mdpdsl.testing.shrinking import shrink

_SCREEN_LINES, _SCREEN_WIDTH = 40, 120
_FEWEST_MODELS = 20  # for a pass to mean something


class SolverFailure(AssertionError):
    """`spec` has comments that say what went wrong, the model, and claims with the right answer.

    It is also the message, if it fits a screen. Otherwise the message is the comments, and names a file that has it.
    """

    spec: str


def check_solver(
    solver: UserSolver,
    tolerance: float = 1e-6,
    criteria: str | Iterable[str] = ("discounted",),
    *,
    seed: int = 0,
    random_models: int = 100,
) -> None:
    """Raise `SolverFailure` unless the solver's values, and what its policy earns, are within the tolerance of V*.

    `solver(P, R, discount)` gets dense `P[a, s, s']` and `R[s, a]`, and returns `(values, policy)`. The criteria are
    `discounted` (0 < discount < 1), `myopic` (0), `total` (1), `average` (the discount is None, and values are gains)
    and `horizon` (it also gets `horizon=H`, and returns stage 0's values and `policy[stage, s]`).
    """
    __tracebackhide__ = True
    kinds = [criteria] if isinstance(criteria, str) else list(criteria)
    if not kinds or not CRITERIA.keys() >= set(kinds):
        raise SpecError(f"the criteria must be some of {', '.join(CRITERIA)}, not {kinds}")
    if not callable(solver):
        raise SpecError(f"the solver must be a function, not {type(solver).__name__}")
    if not (isinstance(tolerance, Real) and 0 < float(tolerance) < math.inf):
        raise SpecError(f"the tolerance must be a number above 0, not {tolerance!r}")
    with showing_progress():
        for kind in kinds:
            cases = chain(random_cases(kind, seed, random_models), bundled_cases(kind))
            if failed := _first_failure(solver, _fair_trials(cases, tolerance, kind, random_models)):
                trial, fault = _smallest(solver, *failed)
                raise _failure(trial, fault) from fault.error


def _fair_trials(cases: Iterator[Case], tolerance: float, kind: str, random_models: int) -> Iterator[Trial]:
    most = random_models + len(bundled_names())
    for count, case in enumerate(cases):
        announce(f"{kind}: {case.name}", count / most)
        trial = Trial(case, tolerance)
        if trial.is_fair:
            yield trial


def _first_failure(solver: UserSolver, trials: Iterator[Trial]) -> tuple[Trial, Fault] | None:
    """A wrong answer matters more than a crash, so after a crash a few more models are tried."""
    passed = 0
    for trial in trials:
        if fault := trial.fault(solver):
            later = ((other, other.fault(solver)) for other in islice(trials, _FEWEST_MODELS if fault.error else 0))
            return next(((other, wrong) for other, wrong in later if wrong and not wrong.error), (trial, fault))
        passed += 1
    if passed < _FEWEST_MODELS:
        message = f"float64 can reach the tolerance on only {passed} of the models"
        raise SpecError(Diagnostic(message, help="pass a larger tolerance"))
    return None


def _smallest(solver: UserSolver, trial: Trial, fault: Fault) -> tuple[Trial, Fault]:
    """Each failure is kept as it was seen, since a solver that is random may not repeat it."""
    seen = {trial.case: (trial, fault)}

    def still_fails(case: Case) -> bool:
        announce(f"shrinking a failure: {len(case.rows):,} states")
        smaller = Trial(case, trial.tolerance)
        if smaller.is_fair and (found := smaller.fault(solver)) and found.kind == fault.kind:
            seen[case] = smaller, found
        return case in seen

    return seen[shrink(trial.case, still_fails)]


def _failure(trial: Trial, fault: Fault) -> SolverFailure:
    case, function = trial.case, "gain" if trial.case.criterion.average else "V"
    details = "\n".join([f"The solver fails on the model below: {fault.kind}.", *fault.details]).splitlines()
    comments = [f"# {abridged(line, _SCREEN_WIDTH - 2)}" for line in details[: _SCREEN_LINES // 2]]
    comments.append(f"# The tolerance is {trial.tolerance:g}, and the model was shrunk from {case.name}.")
    claims = [f"expect {function}({state}) == {numeral(value)}" for state, value in enumerate(trial.truth.value.exact)]
    body = "\n".join([spec_text(case.model).rstrip(), *claims])
    message = spec = "\n".join(comments) + f" This message is its spec.\n{body}"
    if sum(len(line) // _SCREEN_WIDTH + 1 for line in spec.splitlines()) > _SCREEN_LINES:
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="failure-", suffix=".mdp", delete=False) as file:
            file.write(spec)
        where = f"# It has {len(case.rows):,} states. Its spec is this error's .spec, and is saved as {file.name}"
        message = "\n".join([*comments, where])
    failure = SolverFailure(message)
    failure.spec = spec
    return failure
