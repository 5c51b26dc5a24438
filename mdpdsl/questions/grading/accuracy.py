"""When a written number is right: within the tolerance, or rounded correctly to the digits that it shows."""

import math
import re
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from mdpdsl.core.arrays import Bools, Floats, Ints
from mdpdsl.core.columns import TINY, ULP, Column
from mdpdsl.core.numbers import ZERO, Number, Rational, parse_rational
from mdpdsl.questions.answers.reading import Written
from mdpdsl.questions.arguments import check_count
from mdpdsl.solving.settings import Settings

_RELATIVE = 1e-9
_DECIMAL = re.compile(r"[+-]?\d*\.(\d+)")


@dataclass(frozen=True)
class Truth:
    """Numbers that are exact, or known to within a bound."""

    column: Column
    bound: float | None

    def take(self, index: Ints) -> "Truth":
        return Truth(self.column.take(index), self.bound)

    def at(self, index: int) -> Number:
        return self.column.exact_at(np.array([index]))[0] if self.bound is None else float(self.column.floats[index])


class Doubt(IntEnum):
    """Whether the bound on the truth leaves some entry too close to call."""

    NONE = 0
    SLIGHT = 1  # the truth is known to a relative 1e-9, so the entry is on the very edge, and is accepted
    GRAVE = 2


@dataclass(frozen=True)
class Judgement:
    right: Bools  # with the benefit of any doubt
    doubt: Doubt


@dataclass(frozen=True)
class Accuracy:
    tolerance: float = 1e-6
    digits: int = 2

    def __post_init__(self) -> None:
        Settings(tolerance=self.tolerance)  # refuses a bad one
        check_count("digits", self.digits, 0, math.inf)

    def of_values(self, written: Written, truth: Truth) -> Judgement:
        """A truth that is exactly half way may be rounded either way. A blank is nan, which equals nothing."""
        places = np.full(len(written), np.nan)
        with np.errstate(all="ignore"):
            gap = np.abs(written.floats - truth.column.floats) + written.error()
        far = np.flatnonzero(written.given & ~(gap < self.tolerance / 4))  # the digits of the others do not matter
        usual = max((len(plain[1]) for plain in map(_DECIMAL.fullmatch, written.numerals[far]) if plain), default=0)
        places[far] = [self._last_place(numeral, usual) for numeral in written.numerals[far]]
        return self._within(Truth(written, None), truth, places)

    def reach(self, numeral: str) -> float:
        """No truth that is further than this from the numeral can make it right."""
        with np.errstate(all="ignore"):
            return float(np.fmax(self.tolerance, np.power(10.0, replace(self, digits=0)._last_place(numeral, 0))))

    def of_earnings(self, earned: Truth, best: Truth) -> Judgement:
        return self._within(earned, best, np.full(len(best.column), np.nan))

    def _last_place(self, numeral: str, usual: int) -> float:
        """The power of ten of the last digit; nan for a fraction, an infinity or too few significant digits.

        Spreadsheets and Python drop closing zeros, so a number with too few gets the `usual` decimals of its sheet.
        """
        mantissa, _, exponent = numeral.strip().lower().partition("e")
        whole, _, decimals = mantissa.lstrip("+-").partition(".")
        if not exponent and len((whole + decimals).lstrip("0")) < self.digits:
            decimals = decimals.ljust(usual, "0")
        if "/" in numeral or whole == "inf" or len((whole + decimals).lstrip("0")) < self.digits:
            return math.nan
        return int(exponent or 0) - len(decimals)

    def _within(self, first: Truth, second: Truth, places: Floats) -> Judgement:
        """In floats where they leave no doubt, and otherwise exactly if both sides are."""
        a, b = first.column.floats, second.column.floats
        with np.errstate(all="ignore"):
            reach, gap = np.fmax(self.tolerance, 10.0**places / 2), np.abs(a - b)
            doubt = first.column.error() + second.column.error() + 8 * ULP * reach + TINY
            doubt += (first.bound or 0.0) + (second.bound or 0.0)
            is_finite = np.isfinite(a) & np.isfinite(b)
            right = np.where(is_finite, gap <= reach + doubt, a == b)
            unsure = np.where(is_finite, np.abs(gap - reach) <= doubt, a == b)
        if first.bound is None and second.bound is None:
            close = np.flatnonzero(unsure)
            right[close] = self._exactly(first.column, second.column, close, places)
            return Judgement(right, Doubt.NONE)
        unsure &= is_finite
        is_grave = (doubt[unsure] > _RELATIVE * np.abs(b[is_finite]).max(initial=self.tolerance)).any()
        return Judgement(right, Doubt.GRAVE if is_grave else Doubt.SLIGHT if unsure.any() else Doubt.NONE)

    def _exactly(self, first: Column, second: Column, index: Ints, places: Floats) -> list[bool]:
        tolerance = parse_rational(repr(float(self.tolerance)))
        halves = (ZERO if math.isnan(place) else Rational(10) ** int(place) / 2 for place in places[index].tolist())
        return [
            type(a) is type(b) and a == b if float in (type(a), type(b)) else abs(a - b) <= max(tolerance, half)
            for a, b, half in zip(first.exact_at(index), second.exact_at(index), halves, strict=True)
        ]
