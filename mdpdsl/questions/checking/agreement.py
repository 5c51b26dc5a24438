"""Whether solutions of one model can all be true: their proven intervals overlap, and their actions fit."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np

from mdpdsl.backends.registry import EXACT
from mdpdsl.core.arrays import Bools, Floats
from mdpdsl.core.columns import TINY, ULP
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.numbers import Number, binary_value, to_float
from mdpdsl.core.policy import Policy
from mdpdsl.solving.optimum import policy_value
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.solution import Solution
from mdpdsl.solving.valuation import Valuation


@dataclass(frozen=True)
class Contender:
    """What one party says a state is worth."""

    name: str
    value: Number
    bound: float


@dataclass(frozen=True)
class Disagreement:
    backends: tuple[str, ...]  # those in doubt
    message: str
    sides: tuple[Contender, ...] = ()


@dataclass(frozen=True)
class Agreement:
    disagreements: list[Disagreement] = field(default_factory=list)  # the first of each kind, for each backend
    distances: dict[str, float] = field(default_factory=dict)  # from the exact answer, where there is one


def compare(solutions: Mapping[str, Solution], tolerance: float) -> Agreement:
    """At every stage. Intervals that each hold the exact answer overlap, so with one there is no need for pairs."""
    if not solutions:
        return Agreement()
    model = next(iter(solutions.values())).model
    exact = [name for name, solution in solutions.items() if solution.is_exact and solution.error_bound == 0]
    truth = EXACT.name if EXACT.name in exact else next(iter(exact), None)
    pairs = [(name, truth) for name in solutions if name != truth] if truth else list(combinations(solutions, 2))
    if model.constraints:
        return _compare_optima(solutions, pairs, truth)
    earned, faults = _earnings(solutions, tolerance)
    found: dict[tuple[str, ...], Disagreement] = {}
    distances = dict.fromkeys(solutions, 0.0) if truth else {}
    for stage in range(1 if model.horizon is None else model.horizon + 1):
        answers = {name: _Answer(name, solution, stage) for name, solution in solutions.items()}
        for one, other in pairs:
            doubted = (one,) if truth else (one, other)
            for kind, message, sides in _conflicts(answers[one], answers[other]):
                found.setdefault((kind, *doubted), Disagreement(doubted, message, sides))
            if truth:
                distances[one] = max(distances[one], float(answers[one].gaps(answers[other]).max()))
        for name, value in earned.items():
            claimed, real = answers[name], _Answer("its policy", value, stage)
            allowed = 0.0 if claimed.is_truth else tolerance
            if (state := _first(claimed.apart(real, allowed) & claimed.is_attainable)) is not None:
                message = f"the policy of {name} does not attain its value {claimed.place(state)}"
                sides = claimed.side(state), real.side(state)
                found.setdefault(("policy", name), Disagreement((name,), message, sides))
    return Agreement([*found.values(), *faults], distances)


def _compare_optima(
    solutions: Mapping[str, Solution], pairs: Iterable[tuple[str, str]], truth: str | None
) -> Agreement:
    """Under constraints only the value of the start is unique. Each solution is its own policy, evaluated."""
    sides = {name: Contender(name, *solution.at_start) for name, solution in solutions.items()}
    found = Agreement(distances=dict.fromkeys(solutions, 0.0) if truth else {})
    for one, other in ((sides[one], sides[other]) for one, other in pairs):
        first, second = (binary_value(x.value) if isinstance(x.value, float) else x.value for x in (one, other))
        if truth:
            found.distances[one.name] = to_float(abs(first - second))
        if one.bound + other.bound < np.inf and abs(first - second) > binary_value(one.bound + other.bound):
            doubted = (one.name,) if truth else (one.name, other.name)
            found.disagreements.append(Disagreement(doubted, "the constrained optima differ", (one, other)))
    return found


def _earnings(solutions: Mapping[str, Solution], tolerance: float) -> tuple[dict[str, Solution], list[Disagreement]]:
    """What each policy really earns. A backend that stopped short promises nothing of its policy."""
    earned, faults = {}, []
    evaluated: dict[bytes, Solution] = {}
    for name, solution in solutions.items():
        if not solution.ok:
            continue
        policy = solution.policy
        key = _fingerprint(policy)
        try:
            if key not in evaluated:
                evaluated[key] = policy_value(
                    solution.model, policy, Settings(tolerance=tolerance, relative=solution.relative)
                )
        except SpecError as error:
            faults.append(Disagreement((name,), f"the policy of {name} has no value: {error.diagnostics[0].message}"))
            continue
        if evaluated[key].interrupted:
            raise KeyboardInterrupt
        earned[name] = evaluated[key]
    return earned, faults


def _fingerprint(policy: Policy) -> bytes:
    return b"".join(rule.choice.astype(np.int64).tobytes() + rule.weight.floats.tobytes() for rule in policy.rules)


@dataclass(frozen=True, eq=False)
class _Answer:
    """One stage of a solution."""

    name: str
    solution: Solution
    stage: int

    @cached_property
    def valuation(self) -> Valuation:
        return self.solution.at(self.stage)

    @property
    def is_truth(self) -> bool:
        return self.valuation.is_exact and self.solution.error_bound == 0

    @cached_property
    def bounds(self) -> Floats:
        return self.valuation.bounds(np.arange(len(self.known)), self.solution.error_bound)

    @cached_property
    def known(self) -> Bools:
        known = self.valuation.known
        return np.ones(len(self.valuation.value), bool) if known is None else known

    @property
    def is_attainable(self) -> Bools:
        """Among proper policies, inf is only approached, by circling longer and longer."""
        model = self.solution.model
        return np.asarray((model.signed(self.valuation.value).floats < np.inf) | (not model.criterion.proper))

    @cached_property
    def remainder(self) -> Floats:
        """What the floats leave out of exact values; nan where they overflow."""
        value = self.valuation.value
        if not self.valuation.is_exact:
            return np.zeros(len(value))
        pairs = zip(value.exact.tolist(), value.floats.tolist(), strict=True)
        return np.array([_remainder(number, nearest) for number, nearest in pairs])

    def gaps(self, other: "_Answer") -> Floats:
        """How far apart the values are, in the states that both report."""
        mine, theirs = self.valuation.value.floats, other.valuation.value.floats
        with np.errstate(all="ignore"):
            gaps = np.abs(np.where(mine == theirs, 0, mine - theirs) + (self.remainder - other.remainder))
        return np.where(self.known & other.known, np.where(np.isnan(gaps), np.inf, gaps), 0)

    def apart(self, other: "_Answer", allowed: float = 0.0) -> Bools:
        """Where the intervals surely miss each other."""
        sizes = np.nan_to_num(np.abs(self.valuation.value.floats), posinf=0) if self.solution.relative else 1
        reach = np.maximum(self.bounds, allowed * sizes) + other.bounds
        if self.is_truth and other.is_truth:
            return np.asarray((self.valuation.value.exact != other.valuation.value.exact) & self.known & other.known)
        rounding = 4 * ULP * np.nan_to_num(np.abs(self.remainder) + np.abs(other.remainder)) + TINY
        if self.valuation.is_exact and other.valuation.is_exact:
            rounding[np.isnan(self.remainder + other.remainder)] = np.inf
        return np.asarray(self.gaps(other) > reach * (1 + 4 * ULP) + rounding)

    def side(self, state: int) -> Contender:
        value = self.valuation.value
        number = value.exact_at(np.array([state]))[0] if self.valuation.is_exact else float(value.floats[state])
        return Contender(self.name, number, float(self.bounds[state]))

    def place(self, state: int) -> str:
        model = self.solution.model
        return f"in state {model.states.describe(state)}" + f", at stage {self.stage}" * (model.horizon is not None)

    def best(self, state: int) -> str:
        names = [name for name, c in self.valuation.model.actions(state).items() if self.valuation.optimal[c]]
        return f"{self.name} has {{{', '.join(names[:12])}{', ...' * (len(names) > 12)}}}"


def _conflicts(one: _Answer, other: _Answer) -> Iterator[tuple[str, str, tuple[Contender, ...]]]:
    if (state := _first(one.apart(other))) is not None:
        yield "values", f"the values differ {one.place(state)}", (one.side(state), other.side(state))
    if (state := _first(_incompatible(one, other) & one.known & other.known)) is not None:
        yield "actions", f"the optimal actions differ {one.place(state)}: {one.best(state)}, {other.best(state)}", ()


def _incompatible(one: _Answer, other: _Answer) -> Bools:
    """An approximate set holds every true action. So it holds an exact set, and shares some action with any other."""
    model, mine, theirs = one.valuation.model, one.valuation.optimal, other.valuation.optimal
    first_choice = model.process.choice_start[:-1]
    missed = (theirs & ~mine & other.is_truth) | (mine & ~theirs & one.is_truth)
    share_none = ~np.logical_or.reduceat(mine & theirs, first_choice) & ~model.terminal
    return np.asarray(np.logical_or.reduceat(missed, first_choice) | share_none)


def _remainder(number: Number, nearest: float) -> float:
    if isinstance(number, float):
        return 0.0
    return to_float(number - binary_value(nearest)) if np.isfinite(nearest) else np.nan


def _first(marked: Bools) -> int | None:
    return int(marked.argmax()) if marked.any() else None
