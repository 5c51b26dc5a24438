"""Write a Markov decision process in a small language, and get values and policies that are proven."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each name is imported on first use, so that a command pays only for the libraries that it needs.
_HOMES = {
    "Model": "core.model",
    "SpecError": "core.diagnostics",
    "load": "formats.loading",
    "loads": "formats.loading",
    "examples": "formats.library",
    "convert": "questions.conversion",
    "save": "formats.saving",
    "from_arrays": "formats.memory.arrays",
    "to_arrays": "formats.memory.arrays",
    "from_sparse": "formats.memory.arrays",
    "to_sparse": "formats.memory.arrays",
    "from_quantecon": "formats.memory.quantecon",
    "to_quantecon": "formats.memory.quantecon",
    "from_dict": "formats.memory.dictionaries",
    "to_dict": "formats.memory.dictionaries",
    "from_gymnasium": "formats.gym",
    "to_gymnasium": "formats.gym",
    "Solution": "solving.solution",
    "ToleranceWarning": "solving.solution",
    "solve": "questions.values",
    "evaluate": "questions.values",
    "check": "questions.checking.crosscheck",
    "occupancy": "questions.working.occupation",
    "trace": "questions.working.tracing",
    "explain": "questions.working.explanation",
    "equations": "questions.working.equations",
    "chain": "questions.working.markov_chain",
    "policies": "questions.working.enumeration",
    "show": "questions.teaching.statement",
    "learn": "questions.learning.replay",
    "grade": "questions.grading.grades",
    "diff": "questions.difference",
    "pareto": "questions.tradeoffs.frontier",
    "regions": "questions.formulas.parametric",
    "simulate": "questions.experiments.simulation",
    "sweep": "questions.experiments.sweeping",
    "report": "render.page",
    "load_ipython_extension": "notebook",
}
__all__ = [*_HOMES, "testing"]


def __getattr__(name: str) -> Any:
    if name == "testing":
        return import_module(".testing", __name__)
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
