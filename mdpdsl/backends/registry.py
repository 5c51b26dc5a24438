"""The backends by name, with what each can do. Other packages register theirs under `mdpdsl.backends`."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from pkgutil import resolve_name

from mdpdsl.backends.job import Job
from mdpdsl.core.diagnostics import Diagnostic, SpecError, did_you_mean
from mdpdsl.numerics.problem import Problem, Step


@dataclass(frozen=True)
class Backend:
    name: str
    function: str  # imported on first use, with the libraries that it needs
    is_exact: bool = False
    inducts: bool = False  # a horizon is backward induction; the others get all stages as one problem
    covers_all_states: bool = True  # or only those that matter from the start, with no horizon and no average
    solves_programs: bool = False  # under constraints, it takes the program over occupation measures as it is
    needs: str | None = None  # an optional package

    def steps(self, problem: Problem, job: Job) -> Iterable[Step]:
        """Ever better steps. They need not stop: the caller does, once it has proven one of them good enough.

        Raises UnsuitableBackend to decline a problem, and GaveUp when it can do no more.
        """
        steps: Iterable[Step] = resolve_name(self.function)(problem, job)
        return steps


FAST = Backend("fast", "mdpdsl.backends.fast:steps", inducts=True)
EXACT = Backend("exact", "mdpdsl.backends.exact:steps", is_exact=True, inducts=True)
_BUILT_IN = (
    Backend("vi", "mdpdsl.backends.classic:vi", inducts=True),
    Backend("gs", "mdpdsl.backends.classic:gs"),
    Backend("pi", "mdpdsl.backends.classic:pi"),
    Backend("mpi", "mdpdsl.backends.classic:mpi"),
    Backend("prioritized", "mdpdsl.backends.classic:prioritized"),
    Backend("rtdp", "mdpdsl.backends.classic:rtdp", covers_all_states=False),
    FAST,
    EXACT,
    Backend("lp", "mdpdsl.backends.lp:steps", solves_programs=True),
    Backend("storm", "mdpdsl.backends.storm:steps", needs="stormpy"),
    Backend("quantecon", "mdpdsl.backends.quantecon:steps", needs="quantecon"),
)


def backend_names() -> list[str]:
    """Those that are installed."""
    installed = [backend for backend in _BUILT_IN if backend.needs is None or find_spec(backend.needs)]
    return list(dict.fromkeys(backend.name for backend in installed + _registered()))


def find_backend(name: str) -> Backend:
    for backends in (lambda: _BUILT_IN), _registered:  # reading the entry points takes a while
        for backend in backends():
            if backend.name == name:
                return backend
    known = ["auto", *backend_names()]
    help = did_you_mean(name, known) or f"the backends are {', '.join(known)}"
    raise SpecError(Diagnostic(f"there is no backend {name}", help=help))


def _registered() -> list[Backend]:
    from importlib.metadata import entry_points

    return [Backend(entry.name, entry.value) for entry in entry_points(group="mdpdsl.backends")]
