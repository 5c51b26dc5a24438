"""Solving in exact rationals, quickly: floats guess the digits of the answer, and integers keep the remainder."""

import math
from collections.abc import Callable
from random import Random  # numpy's takes a browser half a second to load

import numpy as np
from flint import fmpz

from mdpdsl.core.arrays import Array, Ints, group_sums, objects, owners
from mdpdsl.core.columns import Column, Exact, Ratios
from mdpdsl.core.numbers import ONE, Rational, simplest_between
from mdpdsl.numerics.linear.elimination import eliminate
from mdpdsl.numerics.linear.floats import factorise
from mdpdsl.numerics.problem import GaveUp, Problem
from mdpdsl.numerics.tuning import LIFTING_PROBES, MOST_DIGITS

_TOO_LONG = "the fractions would not fit in memory"


def solve_exactly(chain: Problem, b: Array, tick: Callable[[], None] = lambda: None) -> Column:
    """`tick` is called now and then, and may raise `GaveUp`."""
    lifted = _Lifting(chain, b).solve(tick)
    if lifted is not None:
        return lifted
    bits = 0

    def watch(number: Rational) -> None:
        nonlocal bits
        tick()
        bits += number.height_bits()
        if bits > 16 * MOST_DIGITS:
            raise GaveUp(_TOO_LONG)

    return Exact(eliminate(chain, b, Rational, watch))


def over_one_denominator(numbers: Array) -> Ratios | None:
    """None if that would make them far longer, as it does 1/1, 1/2, 1/3, ..."""
    denominator, longest = fmpz(1), 0
    for each in (number.denominator for number in numbers):
        if denominator % each:
            denominator, longest = denominator.lcm(each), max(longest, each.bit_length())
            if len(numbers) * (denominator.bit_length() - 2 * longest) > MOST_DIGITS:
                return None
    return Ratios(objects(x.numerator * (denominator // x.denominator) for x in numbers), int(denominator))


class _Lifting:
    """Long division of b by the matrix, one float solve to a digit (Wan, 2006), then the fractions with those digits.

    With its rows scaled to integers, the matrix leaves a remainder that fits in int64, so products may wrap round.
    """

    def __init__(self, chain: Problem, b: Array) -> None:
        self.chain, self.start, self.successor = chain, chain.process.outcome_start, chain.process.successor
        entries = chain.process.probability.exact * chain.discount
        denominators = [int(entry.denominator) for entry in entries]
        bounds = self.start.tolist()
        self.scale = objects(math.lcm(*denominators[bounds[i] : bounds[i + 1]]) for i in range(len(b)))
        self.entries = objects(int(entry.numerator) for entry in entries * self.scale[owners(self.start)])
        self.b = b * self.scale + Rational(0)

    def solve(self, tick: Callable[[], None]) -> Ratios | None:
        """None where the rows are too long, or the matrix too badly conditioned, for floats to find a digit."""
        b = None if max(self.scale) >= 2**52 else over_one_denominator(self.b)
        if b is None:
            return None
        divide, n = factorise(self.chain), len(self.scale)
        condition = np.abs(divide(np.ones(n))).max()
        bits = next((bits for bits in (32, 16, 8) if condition < 2.0 ** (49 - bits)), None)
        if bits is None:
            return None
        scale, entries = self.scale.astype(np.int64), self.entries.astype(np.int64)
        dividend = _split(b.numerators, bits)
        remainder = np.zeros(n, np.int64)
        digits: list[Ints] = []
        attempt_at = len(dividend) + 128 // bits
        most = len(dividend) + (2 * sum(s.bit_length() for s in self.scale) + 512) // bits  # det <= product of scales
        while attempt_at <= 2 * most:
            tick()
            if len(digits) * n > MOST_DIGITS:
                raise GaveUp(_TOO_LONG)
            brought_down = dividend[len(digits)] if len(digits) < len(dividend) else 0
            digit = np.rint(divide((remainder * 2.0**bits + brought_down) / scale))
            if not np.abs(digit).max() < 2.0**53:
                return None
            digits.append(digit.astype(np.int64))
            remainder = (remainder << bits) + brought_down - self._times(scale, entries, digits[-1])
            is_whole = len(digits) >= len(dividend) and not remainder.any()
            if is_whole or len(digits) == attempt_at:
                if found := self._reconstruct(b, digits, bits, len(digits) - len(dividend), is_whole):
                    return found
                attempt_at = len(digits) * 3 // 2 + 1
        return None

    def _times(self, scale: Array, entries: Array, x: Array) -> Array:
        return np.asarray(scale * x - group_sums(entries * x[self.successor], self.start))

    def _reconstruct(self, b: Ratios, digits: list[Ints], bits: int, places: int, is_whole: bool) -> Ratios | None:
        """Find the common denominator from a few random sums of the unknowns, then check the result exactly."""
        denominator, unit = fmpz(1), fmpz(1) << (bits * places)
        if is_whole:
            denominator = unit
        else:
            n = len(self.scale)
            chosen = np.frombuffer(Random(0).randbytes(n * LIFTING_PROBES), np.uint8).reshape(n, -1) % 2.0
            for probe in _join(_column_sums(digits, chosen), bits):
                centre, reach = Rational(probe * denominator % unit, unit), Rational(denominator * n * 64, unit)
                factor = simplest_between(centre + ONE - reach, centre + ONE + reach).denominator if reach < 1 else 1
                if reach * factor * factor * 2**16 > 1:  # any number is that near to so long a fraction
                    return None
                denominator *= factor
        needed = min(places, denominator.bit_length() // bits + 1 + 32 // bits)
        half = (fmpz(1) << (bits * needed)) // 2
        leading = _join(digits[: len(digits) - places + needed], bits)
        numerators = objects((x * denominator + half) >> (bits * needed) for x in leading)
        if (self._times(self.scale, self.entries, numerators) == b.numerators * denominator).all():
            return Ratios(numerators, int(denominator * b.denominator))
        return None


def _column_sums(digits: list[Ints], chosen: Array) -> list[Ints]:
    """`digits @ chosen` in integers. In two halves it is exact in floats, which are far quicker to multiply."""
    sums: list[Ints] = []
    for first in range(0, len(digits), 256):
        high, low = np.divmod(np.array(digits[first : first + 256]), 2**26)
        sums.extend(((high @ chosen).astype(np.int64) << 26) + (low @ chosen).astype(np.int64))
    return sums


def _split(integers: Array, bits: int) -> list[Ints]:
    """Signed digits, the leading one first."""
    count = max(x.bit_length() for x in integers) // bits + 1
    packed = b"".join(abs(int(x)).to_bytes(count * bits // 8) for x in integers)
    unsigned = np.frombuffer(packed, f">u{bits // 8}").reshape(len(integers), count).astype(np.int64)
    return list(unsigned.T * np.where(integers < 0, -1, 1))


def _join(digits: list[Ints], bits: int) -> list[fmpz]:
    """The integers with these digits, which may be negative or larger than the base."""
    packed = np.empty((len(digits), len(digits[0])), f">u{bits // 8}")
    carry = np.zeros(len(digits[0]), np.int64)
    for place in reversed(range(len(digits))):
        carry = carry + digits[place]
        packed[place] = carry & (2**bits - 1)
        carry >>= bits
    columns = zip(carry.tolist(), packed.T, strict=True)
    return [fmpz((top << (bits * len(digits))) + int.from_bytes(column.tobytes())) for top, column in columns]
