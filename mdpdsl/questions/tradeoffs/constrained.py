"""The best policy that meets the constraints, and the proof, which trusts nothing about how the policy was found.

The policy is evaluated in the model itself. That shows it to be feasible, and what it earns bounds the optimum on one
side. For any prices p >= 0, the unconstrained optimum of R_0 + sum of p(i) (R_i - bound(i)) bounds it on the other.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress

import numpy as np

from mdpdsl.backends.registry import EXACT, FAST, find_backend
from mdpdsl.core.arrays import Bools
from mdpdsl.core.diagnostics import Diagnostic, SpecError, UnsuitableBackend
from mdpdsl.core.model import Constraint, Feature, Model
from mdpdsl.core.numbers import ONE, ZERO, Number, Rational, binary_value, to_float
from mdpdsl.core.policy import Rule
from mdpdsl.numerics.problem import GaveUp
from mdpdsl.numerics.rounding import rounded_up
from mdpdsl.numerics.tuning import UNGUIDED_LP_ENTRIES
from mdpdsl.questions.tradeoffs.columns import ColumnGeneration, Infeasible, Plan, Unbounded
from mdpdsl.questions.tradeoffs.measures import Measures
from mdpdsl.questions.tradeoffs.vertices import Oracle
from mdpdsl.solving.optimum import optimise, policy_value
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.solution import Solution
from mdpdsl.solving.valuation import Valuation

_SHARE = 16  # of the tolerance, what one solve may use up
_ROUNDS = 3  # of drawing back from the bounds
_NO_STATIONARY = "no stationary policy need be optimal under constraints"


def optimum(model: Model, settings: Settings) -> Solution:
    """V*; or under constraints the optimal policy, evaluated, whose `error_bound` holds for the optimum too."""
    if not model.constraints:
        return optimise(model, settings)
    if settings.relative:
        model.refuse_features("--relative", set(Feature) - {Feature.CONSTRAINTS}, "give an absolute --tolerance")
    started = time.perf_counter()
    with np.errstate(all="ignore"):
        solution = _Search(model, settings).solution()
        if settings.backend == "auto" and not solution.ok and not model.approximation:
            with suppress(UnsuitableBackend):
                solution = _Search(model, replace(settings, backend=EXACT.name, frugal=True)).solution()
    return replace(solution, seconds=time.perf_counter() - started)


def direction(model: Model, constraint: Constraint) -> int:
    """1 if the constraint asks for more of what the model maximises for that quantity, and otherwise -1."""
    return 1 if model.every_quantity[constraint.quantity].minimize == constraint.is_upper else -1


@dataclass(frozen=True)
class _Trial:
    """A plan's policy, evaluated. Numbers are in the signs of the rewards, of which more is better."""

    plan: Plan
    solutions: dict[str, Solution]
    totals: list[Number]
    errors: list[float]


class _Search:
    def __init__(self, model: Model, settings: Settings) -> None:
        self.model, self.settings = model, settings
        self.names = [model.objective, *(constraint.quantity for constraint in model.constraints)]
        self.signs = [-1 if model.minimize else 1, *(-1 if each.is_upper else 1 for each in model.constraints)]
        self.bounds = [sign * each.bound for sign, each in zip(self.signs[1:], model.constraints, strict=True)]
        directions = [1, *(direction(model, constraint) for constraint in model.constraints)]
        self.measures = Measures(model, list(zip(self.names, directions, strict=True)))
        self.oracle = Oracle(self.measures, replace(settings, tolerance=settings.tolerance / _SHARE))
        self.backend = None if settings.backend == "auto" else find_backend(settings.backend)
        if self.backend and not self.backend.covers_all_states:
            raise UnsuitableBackend(
                f"{self.backend.name} proves only some of the states, and constraints need them all"
            )
        if model.criterion.average:
            self._refuse_multichain()

    def solution(self) -> Solution:
        try:
            plan = self._plan(self.bounds)
            return self._proven(self._tried(plan, 0.0) if self.oracle.is_exact else self._drawn_back(plan))
        except Infeasible as error:
            raise SpecError(self._infeasible(error)) from None
        except Unbounded:
            message = "there is no best policy: one can earn more without limit by circling, and meet the constraints"
            raise SpecError(Diagnostic(message, help="use a discount below 1, or a horizon")) from None
        except GaveUp as reason:
            raise UnsuitableBackend(f"no policy was found for the constraints: {reason}") from None

    @cached_property
    def columns(self) -> ColumnGeneration:
        return ColumnGeneration(self.oracle)

    def _plan(self, bounds: Sequence[Rational], is_strict: bool = False) -> Plan:
        if not (self.backend and self.backend.solves_programs):
            return self.columns.solve(bounds, is_strict)
        if self.settings.frugal and self.measures.flat.process.size > UNGUIDED_LP_ENTRIES:
            raise UnsuitableBackend(f"too costly for {self.measures.flat.process.n_states:,} states")
        from mdpdsl.questions.tradeoffs.program import solve_directly

        try:
            return solve_directly(self.oracle, bounds)
        except GaveUp as reason:
            if "feasible" in str(reason) or "unbounded" in str(reason):
                self.columns.solve(bounds, is_strict)  # which raises the reason in the model's terms
            raise

    def _drawn_back(self, plan: Plan) -> _Trial:
        """Floats cannot prove that a bound is met exactly, so aim a little inside it, at little cost to the optimum."""
        margin = self._affordable_margin(plan)
        margin = min(margin, self._affordable_margin(self._inside(plan, binary_value(margin))))  # past any kink
        for _ in range(_ROUNDS):
            inner = self._inside(plan, binary_value(margin))
            trial = self._tried(inner, margin / 2)
            has_room = [new > old or not margin for new, old in zip(inner.bounds, plan.bounds, strict=True)]
            doubt = max(compress(self._doubts(trial), has_room), default=0)
            if not 0 < doubt < np.inf:
                break
            margin = 2 * (margin + doubt)
        return trial

    def _affordable_margin(self, plan: Plan) -> float:
        return self.settings.tolerance / (4 * (1 + sum(map(float, plan.prices))))

    def _inside(self, plan: Plan, margin: Rational) -> Plan:
        """With the margin on each bound that has room for it."""
        margins = [margin] * len(self.bounds)
        while any(margins):
            try:
                return self._plan([a + b for a, b in zip(plan.bounds, margins, strict=True)], is_strict=True)
            except Infeasible as error:  # this one has no room, or one before it has taken the room
                margins[max((k for k in range(error.reward) if margins[k]), default=margins.index(margin))] = ZERO
            except GaveUp:
                break
        return plan

    def _tried(self, plan: Plan, tolerance: float) -> _Trial:
        rule = self.measures.rule(plan.measure, plan.otherwise)
        policy, model = self.measures.policy(rule), self.model
        settings = Settings((EXACT if self.oracle.is_exact else FAST).name, tolerance, budget=self.settings.budget)
        solutions = {name: policy_value(model.of(name), policy, settings) for name in dict.fromkeys(self.names)}
        if any(solution.interrupted for solution in solutions.values()):
            raise KeyboardInterrupt
        totals, errors = [], []
        for name, sign, reward in zip(self.names, self.signs, self.measures.rewards, strict=True):
            total, error = solutions[name].at_start
            is_zero = 0 < error >= abs(to_float(total)) and self.measures.never_pays(rule, reward)
            totals.append(0.0 if is_zero else sign * total)
            errors.append(0.0 if is_zero else error)
        return _Trial(plan, solutions, totals, errors)

    def _doubts(self, trial: _Trial) -> list[float]:
        """By how much each constraint may be missed."""
        return [
            _excess(bound, total, error)
            for bound, total, error in zip(self.bounds, trial.totals[1:], trial.errors[1:], strict=True)
        ]

    def _proven(self, trial: _Trial) -> Solution:
        model, prices, own = self.model, trial.plan.prices, trial.solutions[self.model.objective]
        ceiling = self.oracle.ceiling([ONE, *prices])
        charge = sum((price * bound for price, bound in zip(prices, self.bounds, strict=True)), ZERO)
        gap = np.inf if ceiling is None else _excess(ceiling - charge, trial.totals[0], trial.errors[0])
        doubts, is_exact = self._doubts(trial), self.oracle.is_exact and own.is_exact
        if max(gap, *doubts) > (0 if is_exact else self.settings.tolerance):
            self._refuse_if_not_played(trial)
        if is_exact and max(gap, *doubts) > 0:
            raise AssertionError("an exact optimum failed its proof")
        unearned = sum(float(price) * doubt for price, doubt in zip(prices, doubts, strict=True))
        bound = 0.0 if is_exact else rounded_up(max(gap, own.error_bound, trial.errors[0] + unearned))
        backend, shortfall = self.oracle.settings.backend, None
        if max(doubts) > 0:
            name = self.names[1 + int(np.argmax(doubts))]
            shortfall = f"{backend} proved the bound on {name} only to within {max(doubts):.1e}"
        elif bound > self.settings.tolerance or (self.backend and self.backend.is_exact and not is_exact):
            shortfall = f"{backend} did not reach the tolerance {self.settings.tolerance:g} under the constraints"
        return replace(
            own,
            model=model,
            backend=backend,
            error_bound=bound,
            tolerance=self.settings.tolerance,
            find_stage=partial(_as_optimal, own, model),
            shortfall=shortfall,
            steps=self.oracle.solves,
            guided=self.oracle.solution([ONE, *prices]).guided,
            quantities={name: each for name, each in trial.solutions.items() if name != model.objective},
            prices=self._least(prices) if is_exact else [float(price) for price in prices],
            multipliers=prices,
        )

    def _least(self, prices: list[Rational]) -> list[Rational]:
        """Where the optimum has a kink, several prices prove it. The gain from more slack is the least of them."""
        if not self.columns.is_degenerate:
            return prices

        def ceiling(trial: list[Rational]) -> Rational | None:
            top = self.oracle.ceiling([ONE, *trial])
            return None if top is None else top - sum((p * b for p, b in zip(trial, self.bounds, strict=True)), ZERO)

        def least(k: int) -> Rational:
            slack = Rational(1, 2**20)
            while True:
                nearby = self.columns.solve([bound - slack * (i == k) for i, bound in enumerate(self.bounds)]).prices
                if ceiling(nearby) == optimum:  # they prove this optimum too, so it is linear between the two
                    return nearby[k]
                slack *= slack

        optimum = ceiling(prices)
        return [least(k) if price else price for k, price in enumerate(prices)]

    def _refuse_multichain(self) -> None:
        components, measures = self.measures.components, self.measures
        places = [f"around {measures.describe(state)}" for state in components.first[:2].tolist()]
        places += ["at an end"] * bool(measures.flat.process.ends.any())
        if len(components) != 1 or len(places) > 1:
            message = (
                f"{_NO_STATIONARY}: the model is multichain, since an episode can settle {' or '.join(places[:2])}"
            )
            raise SpecError(Diagnostic(message, self.model.constraints[0].span, help="use a discount, or a horizon"))

    def _refuse_if_not_played(self, trial: _Trial) -> None:
        """A policy that plays in proportion to a measure has that measure, unless it can stay somewhere for ever."""
        plan, flat = trial.plan, self.measures.flat
        if flat.discount < 1 or not len(self.measures.components):
            return
        for reward, total, error in zip(self.measures.rewards, trial.totals, trial.errors, strict=True):
            planned = (plan.measure * reward.seen_as(plan.measure)).sum()
            allowed = 0 if self.oracle.is_exact else 2 * error + max(self.settings.tolerance, 1e-6 * abs(planned))
            if isinstance(total, float) != isinstance(planned, float) or abs(total - planned) > allowed:
                how = "settles in one of several cycles" if flat.criterion.average else "decides whether to circle"
                message = f"{_NO_STATIONARY}: the best policy here tosses a coin once, which {how}, and remembers it"
                help = "use a discount below 1, or a horizon"
                raise SpecError(Diagnostic(message, self.model.constraints[0].span, help=help))

    def _infeasible(self, error: Infeasible) -> Diagnostic:
        *before, constraint = self.model.constraints[: error.reward]
        best = self.signs[error.reward] * error.best
        shown = str(best) if self.oracle.is_exact and len(str(best)) < 40 else f"{float(best):.8g}"
        shown += f", about {float(best):.6g}" * ("/" in shown)
        others = f" with {' and '.join(map(str, before))}" if before else ""
        extreme = "least" if constraint.is_upper else "most"
        return Diagnostic(
            f"no policy{others} has {constraint}: the {extreme} that can be reached is {shown}", constraint.span
        )


def _excess(bound: Rational, total: Number, error: float) -> float:
    """How far a bound may be above a total that is known to within an error. It is 0 only if it surely is not."""
    if isinstance(total, float) and not np.isfinite(total + error):
        return 0.0 if total == np.inf and error < np.inf else np.inf
    excess = bound - (binary_value(total) if isinstance(total, float) else total) + binary_value(error)
    return max(to_float(excess), 5e-324) if excess > 0 else 0.0


def _as_optimal(evaluated: Solution, model: Model, stage: int) -> Valuation:
    """The best actions are those that are played. Q alone would favour the ones that break the constraints."""
    valuation = evaluated.at(stage)
    played = partial(_played, valuation.rule, valuation.model.process.n_choices)
    return replace(valuation, model=model.at(stage), find_optimal=played)


def _played(rule: Rule | None, n_choices: int) -> Bools:
    return np.isin(np.arange(n_choices), rule.choice if rule else [])
