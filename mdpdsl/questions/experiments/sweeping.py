"""How does the value change over a grid of constants?"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import islice, product
from typing import Unpack, cast

from mdpdsl.compiler.spec import constant_value
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.limits import MAX_POINTS
from mdpdsl.core.model import Overrides
from mdpdsl.core.numbers import Number, Rational, rational, to_float
from mdpdsl.core.progress import announce, listening
from mdpdsl.core.result import Result
from mdpdsl.core.states import spell
from mdpdsl.formats.loading import Loading, sorted_options
from mdpdsl.questions.arguments import ModelLike
from mdpdsl.questions.experiments.executors import running
from mdpdsl.questions.experiments.portable import Portable
from mdpdsl.questions.policies import resolve_policy
from mdpdsl.questions.tradeoffs.constrained import optimum
from mdpdsl.solving.optimum import policy_value
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.start import starting_at

_CRITERIA = ("discount", "interest", "horizon")
_PIECE = re.compile(r""""[^"]*"|'[^']*'|.""", re.DOTALL)
_RANGE = re.compile(r"""([^\[{"':]+?)\.\.([^\[{"':]+)(?::(.+))?""")


@dataclass(frozen=True)
class Choice:
    """One value of a swept name."""

    given: object  # as `load` takes it
    label: str
    number: Rational | None  # where it is one


@dataclass(frozen=True)
class Point:
    """What was found at one combination of values."""

    number: Number = math.nan
    is_exact: bool = False
    error_bound: float = math.nan
    actions: Sequence[str] = ()  # those that are optimal where episodes begin, if that is one state
    quantity: str = "V*"
    shortfall: str | None = None
    error: SpecError | None = None

    @property
    def value(self) -> float:
        return to_float(self.number)


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Result):
    """A point for each combination of `over`, the last name changing fastest."""

    view = "sweep"

    name: str
    over: Mapping[str, Sequence[Choice]]
    points: Sequence[Point]
    state: str | None  # None for the start
    policy: str | None  # None for the optimal one

    def __iter__(self) -> Iterator[tuple[tuple[Choice, ...], Point]]:
        return zip(product(*self.over.values()), self.points, strict=True)

    @property
    def values(self) -> list[float]:
        """nan where a point failed."""
        return [point.value for point in self.points]

    @property
    def ok(self) -> bool:
        return not any(point.error or point.shortfall for point in self.points)

    @property
    def shortfall(self) -> str | None:
        lines = [f"at {self._describe(choices)}: {point.shortfall}" for choices, point in self if point.shortfall]
        return "\n".join(lines[:3]) or None

    @property
    def refusals(self) -> list[str]:
        """The first few errors in full. Every point's own is in `points`."""
        return [f"at {self._describe(choices)}:\n{point.error}" for choices, point in self if point.error][:3]

    def _describe(self, choices: Sequence[Choice]) -> str:
        return ", ".join(f"{name}={choice.label}" for name, choice in zip(self.over, choices, strict=True))


def sweep(
    mdp: ModelLike,
    over: Mapping[str, object],
    backend: str = "auto",
    tolerance: float = 1e-6,
    *,
    state: object = None,
    policy: str | None = None,
    executor: Executor | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    relative: bool = False,
    sweeps: int | None = None,
    budget: float | None = None,
    decimals: int | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> Sweep:
    """V* at `start` or `state`, or the value of a named `policy`, for each combination of values.

    `over` maps constants, `discount`, `interest` or `horizon` to their values,
    as a list or as text such as "1, 5..9, 0..1:0.1".
    `loading` is passed to `load`. A point that fails is kept with its error; if all do, the first error is raised.
    """
    settings, (fixed, _) = Settings(backend, tolerance, sweeps, budget, relative), sorted_options(loading)
    grid = _grid(over, fixed)
    if not isinstance(policy, str | None):
        raise SpecError("the policy of a sweep is a name from the spec, or uniform")
    stand_in = _overrides({name: 1 for name in grid if name in _CRITERIA})
    job = _Job(Portable.of(mdp, loading, stand_in), state, policy, settings)
    tasks = [dict(zip(grid, (each.given for each in choices), strict=True)) for choices in product(*grid.values())]
    points = [Point()] * len(tasks)
    with running(job.solve, tasks, executor, jobs, scheduler) as finished:
        announce(f"solving {len(tasks):,} points", 0)
        for done, (position, outcome) in enumerate(finished, 1):
            points[position] = outcome if isinstance(outcome, Point) else Point(error=_as_refusal(outcome))
            announce(f"solved {done:,} of {len(tasks):,} points", done / len(tasks))
    if points[0].error and all(point.error for point in points):
        raise points[0].error
    return Sweep(job.model.name, grid, points, None if state is None else spell(state), policy).presented(
        decimals=decimals, title=title
    )


@dataclass(frozen=True)
class _Job:
    """All that a worker is sent."""

    model: Portable
    state: object
    policy: str | None
    settings: Settings

    def solve(self, values: Mapping[str, object]) -> Point:
        with listening(lambda activity, fraction: None):  # the bar counts points
            model = self.model.load(_overrides(values))
            is_filtered = model.query and not (model.start or model.query.threshold) and self.state is None
            model = model if is_filtered else starting_at(model, self.state)
            if self.policy is None:
                solution = optimum(model, self.settings)
            else:
                self._require_named(model.origin.policy_names if model.origin else ())
                solution = policy_value(model, resolve_policy(model, self.policy), self.settings)
        if solution.interrupted:
            raise KeyboardInterrupt
        quantity = "gain" if model.criterion.average else "V" if self.policy else "V*"
        if model.start is None:
            number, bound = cast(Number, solution.conclusion.single()), solution.conclusion.error_bound
            return Point(number, solution.is_exact, bound, [], quantity, solution.shortfall)
        has_actions = len(model.start.states) == 1 and self.policy is None
        actions = solution.optimal_actions(model.states[model.start.states[0]]) if has_actions else []
        number, bound = solution.at_start
        return Point(number, solution.is_exact, bound, actions, quantity, solution.shortfall)

    def _require_named(self, declared: Sequence[str]) -> None:
        """Any other name would be read as a path, on the worker."""
        if self.policy not in (known := [*declared, "uniform", "optimal"]):
            raise SpecError(
                Diagnostic(f"{self.model.name} has no policy {self.policy}", help=f"use {', '.join(known)}")
            )


def _overrides(values: Mapping[str, object]) -> Overrides:
    constants = {name: value for name, value in values.items() if name not in _CRITERIA}
    return Overrides(constants, values.get("discount"), values.get("horizon"), interest=values.get("interest"))


def _as_refusal(error: BaseException) -> SpecError:
    return error if isinstance(error, SpecError) else SpecError(f"{type(error).__name__}: {error}")


def _grid(over: Mapping[str, object], fixed: Overrides) -> dict[str, list[Choice]]:
    if not isinstance(over, Mapping) or not over:
        raise SpecError('a sweep needs a name and its values, such as {"p": [0.1, 0.2]}')
    grid = {name: list(islice(_choices(values), MAX_POINTS + 1)) for name, values in over.items()}
    for name, choices in grid.items():
        if not choices:
            raise SpecError(f"there are no values of {name} to sweep")
        if name in (fixed.constants or {}) or (name in _CRITERIA and getattr(fixed, name) is not None):
            raise SpecError(f"{name} is both set and swept")
    _require_few(math.prod(map(len, grid.values())))
    return grid


def _require_few(points: int) -> None:
    if points > MAX_POINTS:
        raise SpecError(f"a sweep may have at most {MAX_POINTS:,} points")


def _choices(values: object) -> Iterator[Choice]:
    if isinstance(values, str):
        for item in _items(values):
            match = _RANGE.fullmatch(item)
            yield from _steps(*match.groups()) if match else [Choice(item, item, _number(item))]
    else:
        for value in values if isinstance(values, Iterable) else [values]:
            yield Choice(value, spell(value), _number(value))


def _items(text: str) -> list[str]:
    """Split at the commas that are outside brackets and quotes."""
    items, depth = [""], 0
    for piece in _PIECE.findall(text):
        depth += (piece in ("(", "[", "{")) - (piece in (")", "]", "}"))
        items[-1:] = [items[-1], ""] if piece == "," and not depth else [items[-1] + piece]
    if not all(item.strip() for item in items):
        raise SpecError(f"a value is missing in {text!r}")
    return [item.strip() for item in items]


def _steps(*texts: str | None) -> Iterator[Choice]:
    low, high, step = numbers = [_number(text or "1") for text in texts]
    written = f"{texts[0]}..{texts[1]}"
    if low is None or high is None or step is None or step <= 0 or high < low:
        raise SpecError(f"{written} needs two numbers, the lower first, and any step must be above 0")
    if texts[2] is None and any(number and number.denominator != 1 for number in numbers):
        raise SpecError(Diagnostic(f"{written} needs a step", help=f"write, say, {written}:{(high - low) / 10}"))
    count = int(((high - low) / step).floor()) + 1
    _require_few(count)
    for k in range(count):
        number = low + k * step
        short = f"{to_float(number):.15g}"
        yield Choice(str(number), short if _is_written_by(number, short) else str(number), number)


def _is_written_by(number: Rational, text: str) -> bool:
    return "inf" not in text and rational(text) == number


def _number(value: object) -> Rational | None:
    """Text that names something of the spec's is for the spec to evaluate."""
    try:
        value = constant_value(value) if isinstance(value, str) else value
        return None if isinstance(value, bool | str) else rational(value)
    except (TypeError, ValueError):
        return None
