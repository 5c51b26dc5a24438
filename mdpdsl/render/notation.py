"""The notation of the result that is being laid out: it holds for every number and heading in it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from mdpdsl.core.model import Model
from mdpdsl.core.result import Result

_NOT_RULES = re.compile(r"(#|//|^\s*expect\b).*", re.MULTILINE)
_DECIMAL, _FRACTION = re.compile(r"(?<!\.)\.\d"), re.compile(r"\d */ *\d")
_SAMPLE = 20_000  # characters of a spec


@dataclass(frozen=True)
class Notation:
    decimals: int | None = None  # round results to this many places
    title: str | None = None
    prefers_decimals: bool = False  # to fractions, where they are exact and short


_current = ContextVar("notation", default=Notation())  # noqa: B039 - it is frozen


def notation() -> Notation:
    return _current.get()


@contextmanager
def notation_of(result: Result) -> Iterator[None]:
    """A result that is part of another keeps whatever it does not set itself."""
    outer, model = notation(), result if isinstance(result, Model) else getattr(result, "model", None)
    decimals = result.presentation.get("decimals", outer.decimals)
    prefers_decimals = decimals is not None or _is_in_decimals(getattr(result, "as_written", ""), model)
    token = _current.set(Notation(decimals, result.presentation.get("title", outer.title), prefers_decimals))
    try:
        yield
    finally:
        _current.reset(token)


def _is_in_decimals(text: str, model: Model | None) -> bool:
    """Whether the numbers that the user typed, here and in the spec, have decimals, and no more fractions."""
    if model and model.origin:
        from mdpdsl.questions.claims.changes import changes  # this loads the compiler, which other models do not need

        text = " ".join([text, *changes(model).values(), _NOT_RULES.sub("", model.origin.source.text[:_SAMPLE])])
    return len(_DECIMAL.findall(text)) >= max(1, len(_FRACTION.findall(text)))
