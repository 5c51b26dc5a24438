"""Whether a solver's answer to one model is right."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from mdpdsl.core.arrays import Floats, Ints
from mdpdsl.core.columns import ULP
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.numbers import to_float
from mdpdsl.core.policy import Policy, Rule
from mdpdsl.core.progress import listening
from mdpdsl.formats.memory.arrays import to_arrays
from mdpdsl.solving.optimum import optimise, policy_value
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.valuation import Valuation
from mdpdsl.testing.cases import Case

UserSolver: TypeAlias = Callable[..., object]  # as `check_solver` describes it

_ROUNDINGS = 64  # that a fair solver's error may amount to
_SLOWEST = 1e-5  # convergence rate that is still fair to an iterative solver
_SHOWN_STATES = 4  # whose values fit on a line
_SINGULAR = 1e-14


def _quietly() -> AbstractContextManager[None]:
    """The bar counts models, not the rounds of a solve."""
    return listening(lambda activity, fraction: None)


@dataclass(frozen=True)
class Fault:
    kind: str  # a smaller model must show the same one
    details: list[str]
    error: Exception | None = None


@dataclass(frozen=True, eq=False)
class Trial:
    case: Case
    tolerance: float

    @cached_property
    def truth(self) -> Valuation:
        with _quietly():
            return optimise(self.case.model, Settings(backend="exact")).at()

    @cached_property
    def is_fair(self) -> bool:
        """Whether the values are finite, and float64 can reach the tolerance in a reasonable number of sweeps."""
        try:
            values = self.truth.value.floats
        except SpecError:  # it has no total
            return False
        model, (P, R) = self.case.model, to_arrays(self.case.model)
        rate = 1 / model.horizon if model.horizon else 1 - to_float(model.discount)
        if rate == 0:
            states = np.arange(len(values))
            chain = P[model.action[self.truth.choice], states]
            gaps = np.linalg.svd(np.eye(len(values)) - chain, compute_uv=False)
            rate = gaps[gaps > _SINGULAR].min(initial=1)
        scale = max(np.abs(values).max(), np.abs(R).max())
        return bool(rate >= _SLOWEST and _ROUNDINGS * ULP * scale / rate <= self.tolerance)

    def fault(self, solver: UserSolver) -> Fault | None:
        criterion, (P, R) = self.case.criterion, to_arrays(self.case.model)
        discount = None if criterion.average else to_float(criterion.discount)
        try:
            answer = solver(P, R, discount, **({"horizon": criterion.horizon} if criterion.horizon else {}))
        except Exception as error:
            return Fault(f"it raises {type(error).__name__}", [f"It says: {error}"], error)
        try:
            values, policy = self._understood(answer)
        except (TypeError, ValueError) as error:
            return Fault("it does not return (values, policy)", [f"{error}", f"It returned: {answer!r:.300}"])
        return self._wrong_value(values, policy) or self._wrong_policy(values, policy)

    def _understood(self, answer: object) -> tuple[Floats, Ints]:
        (n, n_actions), horizon = self.case.shape, self.case.criterion.horizon
        if not isinstance(answer, Iterable):
            raise TypeError("That is no pair.")
        values, policy = (np.asarray(part, np.float64) for part in answer)
        if values.size != n:
            raise ValueError(f"The values need the shape {(n,)}, not {values.shape}.")
        if policy.shape != (horizon, n) if horizon else policy.size != n:
            raise ValueError(f"The policy needs the shape {(horizon, n) if horizon else (n,)}, not {policy.shape}.")
        if not np.isin(policy, np.arange(n_actions)).all():
            raise ValueError(f"The policy's actions must be in 0..{n_actions - 1}.")
        return values.ravel(), policy.astype(int).reshape(-1, n)

    def _wrong_value(self, values: Floats, policy: Ints) -> Fault | None:
        state, gap = self._furthest(values)
        if gap <= self.tolerance:
            return None
        headline = f"In state {state} it gives {values[state]}, which is {gap:.3g} from the right value."
        return Fault("its values are wrong", [headline, *self._comparison(values, policy, state)])

    def _wrong_policy(self, values: Floats, policy: Ints) -> Fault | None:
        model, kind = self.case.model, "its values are right, but its policy does not earn them"
        rules = [Rule.pure(model.process.choice_start[:-1] + actions) for actions in policy]
        try:
            with _quietly():
                earned = policy_value(model, Policy("the solver's", rules), Settings(backend="exact")).values
        except SpecError as error:
            return Fault(kind, [error.diagnostics[0].message, *self._comparison(values, policy)])
        state, gap = self._furthest(earned)
        if gap <= self.tolerance:
            return None
        headline = f"From state {state} the policy earns {earned[state]}, a loss of {gap:.3g}."
        return Fault(kind, [headline, *self._comparison(values, policy, state)])

    def _furthest(self, values: Floats) -> tuple[int, float]:
        gaps = np.abs(values - self.truth.value.floats)
        state = int(gaps.argmax())  # which is a nan, if there is one
        return state, float(gaps[state])

    def _comparison(self, values: Floats, policy: Ints, state: int = 0) -> list[str]:
        """Of a larger model, only the states from this one on."""
        best, n, horizon = self.case.model.action[self.truth.choice], len(values), self.case.criterion.horizon
        first = max(0, min(state, n - _SHOWN_STATES))
        shown = slice(first, first + _SHOWN_STATES)
        return [
            *[f"These are states {first}..{first + _SHOWN_STATES - 1} of {n}."] * (n > _SHOWN_STATES),
            f"right values:    {self.truth.value.floats[shown].tolist()}",
            f"solver's values: {values[shown].tolist()}",
            f"a right policy:  {best[shown].tolist()}" + " at stage 0" * bool(horizon),
            f"solver's policy: {(policy[:, shown] if horizon else policy[0, shown]).tolist()}",
        ]
