"""Pictures of results, with matplotlib. A result's is drawn by `draw`, in the module that its `view` names."""

import os
import sys
from contextlib import suppress
from importlib import import_module
from inspect import signature
from pathlib import PurePath
from typing import TYPE_CHECKING

from mdpdsl.core.diagnostics import Diagnostic, SpecError, import_extra
from mdpdsl.core.result import Result
from mdpdsl.formats.files import FilePath
from mdpdsl.render.notation import notation_of

if TYPE_CHECKING:
    from mdpdsl.render.pictures.canvas import Picture

_DRAWN = ("solution", "model", "check", "frontier", "regions", "sweep", "simulation", "statement", "trace")
_FORMATS = ("png", "svg", "pdf")


def plot(result: Result, **options: object) -> "Picture":
    """A matplotlib figure."""
    if result.view not in _DRAWN:
        raise SpecError(Diagnostic("this result has no picture", help=f"these have one: {', '.join(_DRAWN)}"))
    import_matplotlib()
    from mdpdsl.render.pictures.canvas import own_settings, with_fonts

    draw = import_module(f"{__name__}.{result.view}").draw
    known = list(signature(draw).parameters)[1:]
    if "options" not in known and (unknown := [name for name in options if name not in known]):
        advice = f"its options are {', '.join(known)}" if known else "it has no options"
        raise SpecError(Diagnostic(f"the picture of a {result.view} has no option {unknown[0]}", help=advice))
    with notation_of(result), own_settings():
        return with_fonts(draw(result, **options))


def import_matplotlib() -> None:
    """Our pictures need no backend, but the import fails on one that is missing, as a notebook's may be in a shell."""
    backend = None if "matplotlib" in sys.modules else os.environ.pop("MPLBACKEND", None)
    try:
        settings = import_extra("matplotlib", "plot").rcParams
    finally:
        os.environ.update({"MPLBACKEND": backend} if backend else {})
    if backend:
        with suppress(ValueError):
            settings["backend"] = backend  # for the user's own plots


def picture_format(path: FilePath) -> str | None:
    """png, svg or pdf, if the path's suffix names one."""
    suffix = PurePath(path).suffix.lower()[1:]
    return suffix if suffix in _FORMATS else None
