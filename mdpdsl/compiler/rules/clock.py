"""Time within a step: how much has passed on each path, and how that discounts what follows."""

from dataclasses import dataclass

from mdpdsl.compiler.rules.paths import Paths
from mdpdsl.compiler.values import operators
from mdpdsl.compiler.values.functions import BUILTINS
from mdpdsl.compiler.values.numbers import Numeric
from mdpdsl.compiler.values.vectors import Value
from mdpdsl.language.syntax import Place

# Among the names of paths. All stay rational, so that paths that have waited alike can merge.
_FIXED = "#fixed"  # the sum of the durations
_RANDOM = "#random"  # the sum of the races' mean times
_RACES = "#races"  # 1 less the product of the races' discounts
_IS_TIMED = "#timed"  # 1 after a duration or a race


@dataclass(frozen=True)
class Clock:
    """How time is discounted: either `discount` for each unit, or compounded at the rate `interest`."""

    discount: Numeric | None
    interest: Numeric | None
    at: Place

    @property
    def discounts(self) -> bool:
        return not (type(self.discount) is int and self.discount == 1)

    def wait(self, paths: Paths, duration: Value) -> None:
        paths.add(_FIXED, duration)
        paths.names[_IS_TIMED] = 1

    def race(self, paths: Paths, rate: Value) -> None:
        """The time T to the first ring is exponential, whichever clock rings, and E[exp(-A T)] = L / (A + L)."""
        paths.add(_RANDOM, operators.divide(1, rate))
        if self.interest is not None:
            lost = operators.divide(self.interest, operators.add(self.interest, rate))
            paths.add(_RACES, operators.multiply(operators.subtract(1, paths.value(_RACES)), lost))
        paths.names[_IS_TIMED] = 1

    def unit_left(self, paths: Paths) -> Value:
        """1 on the paths that have met no duration and no race, and 0 on the others."""
        return operators.subtract(1, paths.value(_IS_TIMED))

    def has_run(self, paths: Paths) -> bool:
        return _IS_TIMED in paths.names

    def elapsed(self, paths: Paths) -> Value:
        return operators.add(paths.value(_FIXED), paths.value(_RANDOM))

    def discount_so_far(self, paths: Paths) -> Value:
        if not (self.discounts and self.has_run(paths)):
            return 1
        if self.interest is None:
            assert self.discount is not None
            return operators.power(self.discount, paths.value(_FIXED), self.at)
        exponent = operators.subtract(0, operators.multiply(self.interest, paths.value(_FIXED)))
        return operators.multiply(BUILTINS["exp"](self.at, [exponent], {}), operators.subtract(1, paths.value(_RACES)))

    def annuity(self, paths: Paths) -> Value:
        """What a flow of 1 per unit of time has been worth so far."""
        if self.interest is None:
            return self.elapsed(paths)
        return operators.divide(operators.subtract(1, self.discount_so_far(paths)), self.interest)
