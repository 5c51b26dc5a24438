"""What was asked, and its true answer, worked out once for a whole class."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from mdpdsl.core.arrays import Bools
from mdpdsl.core.diagnostics import Diagnostic, SpecError, UnsuitableBackend
from mdpdsl.core.model import Model
from mdpdsl.core.policy import Policy
from mdpdsl.questions.answers.entries import Part, part_named
from mdpdsl.questions.grading.accuracy import Truth
from mdpdsl.questions.learning.replay import Learning
from mdpdsl.questions.solutions import solved
from mdpdsl.questions.working.backups import backup_error
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.solution import Solution
from mdpdsl.solving.sweeps import after_sweeps
from mdpdsl.solving.valuation import Valuation

_FEW = 20_000  # choices and outcomes, in all stages: few enough to try exact arithmetic first
_USUAL_TOLERANCE = 1e-6
_SHARE = 1e-4  # the default tolerance is at most this share of the largest value


@dataclass(frozen=True, eq=False)
class Exercise:
    """Find V*; or the values of `policy`; or either after so many `sweeps`; or what some episodes teach."""

    model: Model
    tolerance: float | None  # None for one that follows the size of the values
    policy: Policy | None = None
    sweeps: int | None = None
    backend: str = "auto"
    estimate: Learning | None = None
    insists: bool = False  # solve exactly where that is affordable, and otherwise as closely as floats can
    _truths: dict[tuple[int, Part], Truth] = field(default_factory=dict, init=False)

    @property
    def asks_for_optimum(self) -> bool:
        return self.policy is None and self.sweeps is None and self.estimate is None

    @property
    def possible_parts(self) -> list[Part]:
        has_q = self.sweeps != 0 and (self.estimate is None or self.estimate.valuation.rule is not None)
        has_bias = self.model.criterion.average and self.sweeps is None
        return [part for part, exists in zip(Part, (True, has_q, has_q, has_bias), strict=True) if exists]

    @property
    def gradable_parts(self) -> list[Part]:
        """Without being asked for. Beside a policy's values, actions may be that policy or its improvement."""
        return [part for part in self.possible_parts if part != Part.ACTIONS or self.policy is None]

    @property
    def usual_parts(self) -> list[Part]:
        if self.estimate and self.estimate.learns_q:
            return [Part.Q]
        return [Part.VALUES, *[Part.ACTIONS] * (self.asks_for_optimum and len(self.model.action_names) > 1)]

    def parts(self, names: Sequence[str]) -> list[Part]:
        """Those that a teacher asks for."""
        possible = self.possible_parts
        if unknown := [name for name in names if part_named(name) not in possible]:
            raise SpecError(Diagnostic(f"this exercise cannot ask for {unknown[0]}", help=f"use {', '.join(possible)}"))
        return [part for part in possible if part in map(part_named, names)]

    @cached_property
    def allowance(self) -> float:
        """The tolerance. Values that are too small for a float, and not 0, allow no error."""
        if self.tolerance is not None:
            return self.tolerance
        size, truth = self._size()
        if _SHARE * size < _USUAL_TOLERANCE and truth.bound is not None:
            size, truth = self.exactly._size()
        if size > (truth.bound or 0):
            return min(_USUAL_TOLERANCE, float(f"{_SHARE * size:.2g}"))
        is_tiny = truth.bound is None and (truth.column.exact[np.isfinite(truth.column.floats)] != 0).any()
        return 0.0 if is_tiny else _USUAL_TOLERANCE

    @cached_property
    def calibrated(self) -> "Exercise":
        """Solved closely enough for its allowance."""
        self.truth(0)  # so that a model with no values is refused once, and not for each answer
        return self if self.allowance in (self.tolerance, _USUAL_TOLERANCE) else replace(self, tolerance=self.allowance)

    @property
    def has_one_gain(self) -> bool:
        truth = self.truth(0)
        return bool(np.ptp(truth.column.floats) <= 2 * (truth.bound or 0))

    @property
    def has_open_bias(self) -> bool:
        """Whether tied actions may have a better bias than the one that floating point has found."""
        if not (self.model.criterion.average and self.asks_for_optimum) or self.solution.is_exact:
            return False
        return bool(self.solution.at().optimal.sum() > (~self.model.terminal).sum())

    @cached_property
    def exactly(self) -> "Exercise":
        return replace(self, insists=True)

    @cached_property
    def solution(self) -> Solution:
        """Far closer than the tolerance, so that its own error seldom matters."""
        solve, aim = partial(solved, self.model, self.policy), self.tolerance or _USUAL_TOLERANCE
        if self.backend != "auto" and not self.insists and (solution := solve(Settings(self.backend, aim / 1000))).ok:
            return solution
        if self.insists or self.model.process.size * (self.model.horizon or 1) <= _FEW:
            with suppress(UnsuitableBackend):
                if (solution := solve(Settings("exact", frugal=True))).is_exact:
                    return solution
        solution = solve(Settings("fast", 0 if self.insists else aim / 1000))
        return solution if solution.error_bound <= aim / 4 else solve(Settings("auto", aim / 4))

    def truth(self, stage: int, part: Part = Part.VALUES) -> Truth:
        if (stage, part) not in self._truths:
            valuation, bound = self.looking_ahead(stage) if part == Part.Q else self._valuation(stage, self.sweeps)
            column = valuation.q if part == Part.Q else valuation.bias if part == Part.BIAS else valuation.value
            assert column is not None
            if part != Part.VALUES and not valuation.is_exact:
                sizes = np.abs(np.concatenate([valuation.value.floats, column.floats]))
                bound += valuation.bias_bound + backup_error(valuation.model.process, sizes[np.isfinite(sizes)])
            self._truths[stage, part] = Truth(column, None if valuation.is_exact else bound)
        return self._truths[stage, part]

    def looking_ahead(self, stage: int) -> tuple[Valuation, float]:
        """With the Q and the best actions that are asked for. Those of sweep K come from the values before it."""
        return self._valuation(stage, self.sweeps and self.sweeps - 1)

    def _valuation(self, stage: int, sweeps: int | None) -> tuple[Valuation, float]:
        if self.estimate:
            return self.estimate.valuation, self.estimate.error_bound
        if sweeps is None:
            return self.solution.at(stage), self.solution.error_bound
        return after_sweeps(self.model, sweeps, self.policy, stage)

    def _size(self) -> tuple[float, Truth]:
        """Of the largest finite value that is asked for, and those values."""
        truth = self.truth(0).take(np.flatnonzero(asked_states(self.model, 0)))
        sizes = np.abs(truth.column.floats)
        return float(sizes[np.isfinite(sizes)].max(initial=0)), truth


def asked_states(model: Model, stage: int) -> Bools:
    """Those that an answer may not leave out. At the horizon, those that were not terminal before it."""
    deciding = ~model.at(0 if stage == model.horizon else stage).terminal
    return deciding if model.exists is None else deciding & model.exists[stage]
