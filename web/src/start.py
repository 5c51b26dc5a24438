"""Run first in the worker. It stands in for the libraries that are not packed with the others."""

import os
import sys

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


sys.meta_path.insert(0, Importer())
