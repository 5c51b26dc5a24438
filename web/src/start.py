"""Run first in the worker. It puts off loading what most specs do without, and names what cannot be loaded."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec

sys.path.insert(0, "/site")
os.environ["XDG_CACHE_HOME"] = "/site/cache"

from mdpdsl.core.diagnostics import Diagnostic, UnsuitableBackend


class NotInBrowser(UnsuitableBackend, ImportError):
    """So that a check skips the backend, with this reason."""


class Importer:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name in ("highspy", "pulp", "scipy"):
            raise NotInBrowser(Diagnostic(f"this needs {name}, which does not run here", help="install mdpdsl itself"))
        if name == "sympy" and "/sympy.zip" not in sys.path:  # it is large, and few specs need it
            fetch_now("sympy.zip")  # noqa: F821 - from worker.js
            sys.path.append("/sympy.zip")


def import_part_of_flint() -> None:
    """Linking its forty modules would take half of the start-up time, so the others wait until they are asked for."""
    flint = sys.modules["flint"] = module_from_spec(find_spec("flint"))
    flags = sys.getdlopenflags()
    sys.setdlopenflags(flags | os.RTLD_GLOBAL)  # else each module copies all the symbols of libflint
    flint.ctx = import_module("flint.pyflint").ctx
    for name in "fmpz", "fmpq", "fmpq_mat", "arb":
        setattr(flint, name, getattr(import_module(f"flint.types.{name}"), name))
    sys.setdlopenflags(flags)

    def import_the_rest(name: str) -> object:
        del flint.__getattr__
        flint.__loader__.exec_module(flint)
        return getattr(flint, name)

    flint.__getattr__ = import_the_rest


sys.meta_path.insert(0, Importer())
import_part_of_flint()
