"""Collecting independent errors, and the case that shows each."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from mdpdsl.compiler.evaluation.scope import CURRENT
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.scalars import UNSET, Scalar, show
from mdpdsl.compiler.values.vectors import item
from mdpdsl.core.arrays import Ints
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.limits import MAX_ERRORS
from mdpdsl.language.syntax import Place

WITNESS = "?"  # "?name place" holds a draw or an argument, for messages alone


class Findings:
    def __init__(self) -> None:
        self.diagnostics: list[Diagnostic] = []

    def __len__(self) -> int:
        return len(self.diagnostics)

    def add(self, at: Place, message: str, help: str | None = None, case: str | None = None) -> None:
        if len(self) <= 10 * MAX_ERRORS:
            self.diagnostics.append(at.diagnostic(message, help, case))

    @contextmanager
    def catching(self) -> Iterator[None]:
        try:
            with located():
                yield
        except SpecError as error:
            self.diagnostics += error.diagnostics

    def refuse(self) -> None:
        """Raise what has been found, in the order of the text."""
        if self.diagnostics:
            unique: dict[object, Diagnostic] = {}
            for found in self.diagnostics:
                unique.setdefault((found.message, found.span), found)
            ordered = sorted(unique.values(), key=lambda d: (d.span.line, d.span.column) if d.span else (0, 0))
            raise SpecError(*ordered[:MAX_ERRORS])


@contextmanager
def located(at: Place | None = None) -> Iterator[None]:
    """Turn a failed evaluation into an error, at this place if it has none."""
    try:
        yield
    except EvaluationError as error:
        raise SpecError(diagnosis(error.within(at) if at else error)) from None


def diagnosis(error: EvaluationError, action: str | None = None) -> Diagnostic:
    return Diagnostic(error.message, error.at and error.at.span, _case(error, action), error.help)


def _case(error: EvaluationError, action: str | None) -> str | None:
    """Such as "in state stock=8, action order(3), with sold=0"."""
    scope = error.scope
    row = 0 if error.rows is None else int(error.rows[0])
    seen: dict[str, Scalar] = {}
    while scope:
        seen = {name: item(value, row) for name, value in scope.names.items() if name[0] in (WITNESS, CURRENT)} | seen
        row = row if scope.rows is None else int(scope.rows[row])
        scope = scope.parent
    state = {name[1:]: value for name, value in seen.items() if name[0] == CURRENT}
    draws = [(name[1:].split()[0], value) for name, value in seen.items() if name[0] == WITNESS and value is not UNSET]
    parts = [f"in state {describe_state(state)}"] if state else []
    parts += [f"action {action}"] if action else []
    parts += ["with " + ", ".join(f"{name}={show(value)}" for name, value in draws[-12:])] if draws else []
    return ", ".join(parts) or None


def describe_state(values: dict[str, Scalar]) -> str:
    return ", ".join(("" if name == "state" else f"{name}=") + show(value, limit=64) for name, value in values.items())


def failing(error: EvaluationError) -> Ints:
    """The rows of the outermost scope in which something failed."""
    assert error.scope
    return np.unique(error.scope.trace(error.rows))
