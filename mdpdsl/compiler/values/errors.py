"""The exception of a failed evaluation, which gathers its context on the way out."""

from typing import TYPE_CHECKING

from mdpdsl.core.arrays import Ints
from mdpdsl.language.syntax import Place

if TYPE_CHECKING:
    from mdpdsl.compiler.evaluation.scope import Scope


class EvaluationError(Exception):
    """`rows` are those that fail, None for all, and the message is about the first of them.

    An operation knows only its rows. The evaluator adds the place, and the scope whose rows they are.
    """

    def __init__(self, message: str, help: str | None = None, rows: Ints | None = None) -> None:
        super().__init__(message)
        self.message, self.help, self.rows = message, help, rows
        self.at: Place | None = None
        self.scope: Scope | None = None

    def within(self, at: Place, scope: "Scope | None" = None) -> "EvaluationError":
        self.at, self.scope = self.at or at, self.scope or scope
        return self


class TooLarge(EvaluationError):
    """A limit is passed."""


class Undecided(EvaluationError):
    """An approximate number is not known closely enough for this."""
