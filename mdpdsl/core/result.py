"""What every answer can do: print itself, in a terminal or a notebook."""

from copy import copy
from importlib import import_module
from numbers import Integral
from types import ModuleType
from typing import TYPE_CHECKING, ClassVar, Self, TypedDict, Unpack

from mdpdsl.core.diagnostics import SpecError

if TYPE_CHECKING:
    from pandas import DataFrame

    from mdpdsl.render.pictures.canvas import Picture

MOST_DECIMALS = 50


class Presentation(TypedDict, total=False):
    """How a result is shown to people. JSON and CSV stay in full."""

    decimals: int | None  # round results to this many places, but never the model's own numbers
    title: str | None  # in place of the model's path


class Result:
    """`view` names the module in `render.views` that lays this result out. It is loaded only when one is shown."""

    view: ClassVar[str]
    presentation: Presentation = {}  # noqa: RUF012 - replaced, never changed

    def presented(self, **presentation: Unpack[Presentation]) -> Self:
        """The same result, shown with these `decimals` or this `title`."""
        check_presentation(presentation)
        given = {name: value for name, value in presentation.items() if value is not None}
        if not given:
            return self
        result = copy(self)
        object.__setattr__(result, "presentation", {**self.presentation, **given})  # results are frozen
        return result

    def format(self, format: str = "table", **presentation: Unpack[Presentation]) -> str:
        """The text that the command prints: table, json, csv, markdown, latex or html."""
        return str(_render("formats").formatted(self.presented(**presentation), format))

    def to_pandas(self) -> "DataFrame":
        """The rows of the CSV form, as a DataFrame."""
        return _render("formats").data_frame(self)

    def plot(self, **options: object) -> "Picture":
        """A matplotlib figure, of the kind that fits the model."""
        picture: Picture = _render("pictures").plot(self, **options)
        return picture

    def __repr__(self) -> str:
        return self.format().rstrip("\n")

    def _repr_html_(self) -> str:
        return self.format("html")


def check_presentation(presentation: Presentation) -> None:
    if unknown := presentation.keys() - Presentation.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    decimals = presentation.get("decimals")
    if decimals is not None and not (isinstance(decimals, Integral) and 0 <= decimals <= MOST_DECIMALS):
        raise SpecError(f"decimals must be a whole number, from 0 to {MOST_DECIMALS}, not {decimals!r}")


def _render(module: str) -> ModuleType:
    return import_module(f"mdpdsl.render.{module}")
