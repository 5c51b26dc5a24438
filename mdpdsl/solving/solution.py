"""What `solve` and `evaluate` return."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from mdpdsl.core.arrays import Array, Floats, Ints
from mdpdsl.core.columns import Column, as_number
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.model import NO_ACTION, Constraint, Model
from mdpdsl.core.numbers import Number, Rational, binary_value, to_sympy
from mdpdsl.core.policy import Policy
from mdpdsl.core.result import Result
from mdpdsl.solving.conclusion import Conclusion, conclude
from mdpdsl.solving.start import at_start, value_at_start
from mdpdsl.solving.valuation import Valuation

if TYPE_CHECKING:
    from sympy import Expr

UserNumber: TypeAlias = "Expr | float"  # from sympy if exact


class ToleranceWarning(RuntimeWarning):
    """A backend stopped before it reached the tolerance. The solution's `error_bound` still holds."""


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Result):
    """Values, with a policy that attains them. No value is further than `error_bound` from the truth."""

    view = "solution"

    model: Model
    backend: str
    error_bound: float
    tolerance: float
    find_stage: Callable[[int], Valuation]
    shortfall: str | None = None  # why the tolerance was not reached, and what would reach it
    interrupted: bool = False  # by Ctrl-C
    evaluated: str | None = None  # the policy's name, if these are its values and not the optimal ones
    seconds: float = 0.0
    steps: int = 0
    states_backed_up: int | None = None  # by a backend that does not visit them all
    guided: bool = False  # whether another method told the backend where to begin
    relative: bool = False  # whether the tolerance is a share of each value
    quantities: Mapping[str, "Solution"] = field(default_factory=dict)  # the others, under this policy
    prices: Sequence[Number] = ()  # of each constraint, if this is the constrained optimum
    multipliers: Sequence[Rational] = ()  # the prices that prove it, which may be higher where it has a kink
    set_aside: Sequence[Constraint] = ()  # those of the spec, where another quantity was made the objective
    stage: int = 0  # the one shown, and the default of each method
    shown_state: int | None = None  # show this state alone
    shows_q: bool = False

    def showing(self, state: object = None, stage: int | None = None, q: bool = False) -> "Solution":
        """The same solution, printed for one state, for another stage, or with Q."""
        shown = replace(self, stage=self._checked(stage), shows_q=q)
        return shown if state is None else replace(shown, shown_state=shown._locate(state, None)[1])

    def at(self, stage: int | None = None) -> Valuation:
        stage = self._checked(stage)
        if stage not in self._stages:
            self._stages[stage] = self.find_stage(stage)
        return self._stages[stage]

    @property
    def ok(self) -> bool:
        return self.shortfall is None

    @property
    def is_exact(self) -> bool:
        return self.at().is_exact

    @property
    def values(self) -> Floats:
        """In the order of `model.states`; nan for a state that is not reported."""
        valuation = self.at()
        floats = valuation.value.floats
        return floats.copy() if valuation.known is None else np.where(valuation.known, floats, np.nan)

    @property
    def actions(self) -> Ints:
        """For each state, the position in `action_names` of what it plays; -1 where `action` gives None."""
        valuation = self.at()
        plays = (valuation.choice != NO_ACTION) & (True if valuation.known is None else valuation.known)
        return np.where(plays, valuation.model.action[valuation.choice].astype(np.int64), NO_ACTION)

    def argument(self, name: str) -> Array:
        """For each state, one argument of the action that it plays. Where that has none: nan, or among words None."""
        if not self.model.origin:
            raise SpecError(f"{self.model.name} has no spec, so its actions have no arguments")
        return self.model.origin.argument(name, np.where(self.actions == NO_ACTION, NO_ACTION, self.at().choice))

    @property
    def action_names(self) -> list[str]:
        return list(self.model.action_names)

    @property
    def policy(self) -> Policy:
        """The policy that earns these values, for `evaluate` and `simulate`."""
        rules = (self.at(stage).rule for stage in range(self.model.horizon or 1))
        return Policy(self.evaluated or "optimal", [rule for rule in rules if rule is not None])

    @property
    def at_start(self) -> tuple[Number, float]:
        """The value of the start, and a bound on its error."""
        return at_start(self.at(0), self.error_bound)

    @cached_property
    def conclusion(self) -> Conclusion:
        """The answer to the property of a PRISM or JANI model."""
        if self.model.query is None:
            raise SpecError(f"{self.model.name} has no property")
        return conclude(self.model.query, self.at(0), self.error_bound, is_optimal=not self.evaluated)

    def of(self, quantity: str) -> "Solution":
        """What this policy totals of a named quantity."""
        if self.model.of(quantity).objective == self.model.objective:
            return self
        if quantity not in self.quantities:
            raise SpecError(f"{quantity} has no total under this policy")
        return self.quantities[quantity].showing(stage=self.stage)

    def price(self, quantity: str) -> UserNumber:
        """How much the constrained optimum improves for each unit of slack in the bounds on a quantity."""
        prices = [p for p, each in zip(self.prices, self.model.constraints, strict=False) if each.quantity == quantity]
        if not prices:
            raise SpecError(f"{quantity} has no price, since this is not an optimum under a constraint on it")
        return to_sympy(sum(prices)) if self.is_exact else sum(prices)

    def meets(self, constraint: Constraint) -> bool | None:
        """None if the policy's total is too close to the bound to tell, or if there is none."""
        own = self if constraint.quantity == self.model.objective else self.quantities.get(constraint.quantity)
        if own is None:
            return None
        (value, error), sign = own.at_start, -1 if constraint.is_upper else 1
        if isinstance(value, float) and not abs(value) + error < np.inf:
            return sign * value > 0 if error < np.inf else None
        slack = sign * ((binary_value(value) if isinstance(value, float) else value) - constraint.bound)
        return True if slack >= binary_value(error) else False if slack < -binary_value(error) else None

    def probabilities(self, state: object, stage: int | None = None) -> dict[str, UserNumber]:
        """Of each action that the policy plays."""
        valuation, index = self._locate(state, stage)
        rule, name = valuation.rule, valuation.model.action_name
        items = range(rule.start[index], rule.start[index + 1]) if rule else ()
        return {played: self._number(rule.weight, k) for k in items if rule and (played := name(rule.choice[k]))}

    def value(self, state: object = None, stage: int | None = None) -> UserNumber:
        """V, or the gain under `average`: a `sympy.Rational` if exact, otherwise a float.

        By default it is that of `start`, or the answer to a property, which for a threshold is True or False.
        """
        if state is not None:
            valuation, index = self._locate(state, stage)
            return self._number(valuation.value, index)
        if self.model.query and self._checked(stage) == 0:
            answer = self.conclusion.single()
            return answer if isinstance(answer, bool) or not self.is_exact else to_sympy(answer)
        start = self.model.start
        if start is None:
            raise SpecError(f"{self.model.name} has no start, so name a state")
        valuation = self.at(stage)
        if valuation.known is not None and not valuation.known[start.states].all():
            self._locate(self.model.states[start.states[valuation.known[start.states].argmin()]], stage)
        mean = value_at_start(valuation)
        return to_sympy(mean) if self.is_exact else mean

    def gain(self, state: object = None) -> UserNumber:
        if not self.model.criterion.average:
            raise SpecError("gain needs the average criterion")
        return self.value(state)

    def bias(self, state: object) -> UserNumber:
        valuation, index = self._locate(state, None)
        if valuation.bias is None:
            raise SpecError("bias needs the average criterion")
        return self._number(valuation.bias, index)

    def q(self, state: object, action: object, stage: int | None = None) -> UserNumber:
        valuation, index = self._locate(state, stage)
        return self._number(valuation.q, valuation.model.choice(index, action))

    def action(self, state: object, stage: int | None = None) -> str | None:
        """None in a terminal state, and where an evaluated policy mixes actions."""
        valuation, index = self._locate(state, stage)
        choice = int(valuation.choice[index])
        return None if choice == NO_ACTION else valuation.model.action_name(choice)

    def optimal_actions(self, state: object, stage: int | None = None) -> list[str]:
        """In the order written. From floats, these are all that the bound cannot rule out."""
        valuation, index = self._locate(state, stage)
        return [name for name, choice in valuation.model.actions(index).items() if valuation.optimal[choice]]

    @cached_property
    def _stages(self) -> dict[int, Valuation]:
        return {}

    def _checked(self, stage: int | None) -> int:
        if stage is None or stage == self.stage:
            return self.stage
        self.model.check_stage(stage)
        return stage

    def _locate(self, state: object, stage: int | None) -> tuple[Valuation, int]:
        stage = self._checked(stage)
        valuation, index = self.at(stage), self.model.states.index(state)
        if valuation.known is not None and not valuation.known[index]:
            why = f"was not proven by {self.backend}" if self.model.exists is None else f"cannot occur at stage {stage}"
            raise SpecError(f"state {self.model.states.describe(index)} {why}")
        return valuation, index

    def _number(self, column: Column, index: int) -> UserNumber:
        return as_number(column, index, self.is_exact)
