"""Write a Markov decision process in a small language, and get values and policies that are proven."""

import re
from importlib import import_module
from pathlib import Path

__version__ = "0.1.0"

# The stub lists the public names for editors. Each is imported on first use, so a command loads only what it needs.
_STUB = Path(__file__).with_suffix(".pyi").read_text("utf-8")
_HOMES = {name: module for module, name in re.findall(r"^from (\S+) import (\w+)", _STUB, re.MULTILINE)}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return (
        import_module(f"{__name__}.{name}") if _HOMES[name] == __name__ else getattr(import_module(_HOMES[name]), name)
    )


def __dir__() -> list[str]:
    return __all__
