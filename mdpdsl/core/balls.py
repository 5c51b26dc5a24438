"""Ball arithmetic on arrays: floats with proven radii. Every operation widens the radius by its own rounding.

Of two operands, one may have a single row, which stands for all.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Bools, Floats, Ints

ULP = 2.0**-52
TINY = 1e-300  # above anything that underflow can lose

_UP = 1 + 8 * ULP  # covers the rounding of a radius itself
_LIBRARY_ULPS = 8  # numpy holds its exp, log and power to 4


class Balls(NamedTuple):
    middle: Floats
    radius: Floats

    def take(self, rows: Ints) -> "Balls":
        return Balls(self.middle.take(rows), self.radius.take(rows))

    @property
    def is_finite(self) -> bool:
        """A middle that is not finite has such a radius too, since each radius holds a share of its middle."""
        return bool(np.isfinite(self.radius.max(initial=0)))


def rounded(middle: Floats, ulps: float, is_nonzero: Bools | bool, radius: Floats | None = None) -> Balls:
    """Floats that are off by some ulps and by a radius. One that has underflowed to 0 must be marked `is_nonzero`."""
    error = np.abs(middle)
    error *= ulps * ULP
    if radius is not None:
        error += radius
        error *= _UP
    if is_nonzero is not False:
        error += TINY * is_nonzero
    return Balls(middle, error)


def add(a: Balls, b: Balls) -> Balls:
    return _sum(a.middle + b.middle, a, b)


def subtract(a: Balls, b: Balls) -> Balls:
    return _sum(a.middle - b.middle, a, b)


def _sum(middle: Floats, a: Balls, b: Balls) -> Balls:
    radius = np.abs(middle)
    radius *= ULP
    radius += a.radius
    radius += b.radius
    radius *= _UP
    return Balls(middle, radius)


def multiply(a: Balls, b: Balls) -> Balls:
    a, b = (b, a) if len(a.middle) == 1 else (a, b)
    size_a, size_b = np.abs(a.middle), np.abs(b.middle)
    size_b += b.radius
    is_nonzero = _nonzero(size_a, a.radius) & _nonzero(size_b, b.radius)
    size_a *= b.radius
    size_a += a.radius * size_b
    return rounded(a.middle * b.middle, 1, is_nonzero, size_a)


def divide(a: Balls, b: Balls) -> Balls:
    """Where the divisor may be 0 the radius is not finite."""
    middle, least = a.middle / b.middle, np.abs(b.middle)
    least -= b.radius
    is_nonzero = _nonzero(np.abs(a.middle), a.radius)
    radius = np.abs(middle)
    radius += TINY * is_nonzero
    radius *= b.radius
    radius += a.radius
    radius += 2.0**-1070 * is_nonzero  # the product above may have underflowed
    radius /= np.maximum(least, 0, out=least)
    return rounded(middle, 1, is_nonzero, radius)


def _nonzero(size: Floats, radius: Floats) -> Bools | bool:
    """Where a ball is not exactly 0. Mostly that is everywhere, which is quicker to say once."""
    return bool(size.min(initial=1) > 0) or (size > 0) | (radius > 0)


def power(a: Balls, b: Balls) -> Balls:
    """Where the base may not be positive, or is known too roughly, the radius is not finite."""
    shift = a.radius / np.maximum(a.middle - a.radius, 0) * (np.abs(b.middle) + b.radius)  # of the result's logarithm
    shift += b.radius * np.abs(np.log([a.middle.min(initial=1, where=a.middle > 0), a.middle.max(initial=1)])).max()
    middle = np.power(a.middle, b.middle)
    shift += _LIBRARY_ULPS * ULP
    shift[shift > 2**-10] = np.inf
    shift *= 1 + 2**-9  # which now bounds exp(shift) - 1, and the rounding here
    shift *= middle
    shift += TINY
    return Balls(middle, shift)


def log(a: Balls) -> Balls:
    """The slope is steepest at the ball's lower end. If that is not positive, the radius is not finite."""
    least = a.middle - a.radius
    return rounded(np.log(a.middle), _LIBRARY_ULPS, True, a.radius / np.maximum(least, 0, out=least))


def monotone(function: Callable[[Floats], Floats], a: Balls) -> Balls:
    """Outside the function's domain the radius is not finite."""
    reach = (a.radius + ULP * np.abs(a.middle) * (a.radius > 0)) * _UP
    middle, low, high = function(a.middle), function(a.middle - reach), function(a.middle + reach)
    spread = np.maximum(np.abs(high - middle), np.abs(middle - low))
    return rounded(middle, _LIBRARY_ULPS + 1, True, spread * _UP * _UP)


def extreme(pick: np.ufunc, a: Balls, b: Balls) -> Balls:
    return Balls(pick(a.middle, b.middle), np.maximum(a.radius, b.radius))


def sums(a: Balls, add_up: Callable[[Floats], Floats], sizes: Ints) -> Balls:
    """The total of each of some groups. `add_up` totals an array so, and `sizes` counts the terms of each."""
    rounding = sizes * ULP
    return Balls(add_up(a.middle), (add_up(a.radius) + rounding * add_up(np.abs(a.middle))) * (_UP + rounding))


def joined(parts: Sequence[Balls]) -> Balls:
    return Balls(np.concatenate([part.middle for part in parts]), np.concatenate([part.radius for part in parts]))
