"""`state NAME in rational`: a domain that holds whichever exact numbers the search meets."""

from collections.abc import Sequence
from dataclasses import replace

from mdpdsl.compiler.states.space import NOWHERE, Domain, Space
from mdpdsl.compiler.values.errors import TooLarge
from mdpdsl.compiler.values.numbers import Formula
from mdpdsl.compiler.values.scalars import Scalar
from mdpdsl.compiler.values.vectors import Vector, vector
from mdpdsl.core.arrays import Ints
from mdpdsl.core.limits import MAX_RATIONAL_DIGITS, MAX_RATIONALS
from mdpdsl.core.numbers import Rational
from mdpdsl.core.states import Variable

ROOM = range(MAX_RATIONALS)  # the domain of such a variable until the search is over
UNBOUNDED = "add a horizon, or round(x, digits) to keep to a grid"


class OpenDomain(Domain):
    """A number takes the next position when it is first met."""

    def __init__(self) -> None:
        self.numbers: list[int | Rational] = []
        self._known: dict[str, int] = {}  # text hashes much faster than a rational
        super().__init__(self.numbers)

    def __str__(self) -> str:
        return "the rational numbers"

    def at(self, positions: Ints) -> Vector:
        return vector([self.numbers[position] for position in positions.tolist()])

    def position(self, value: Scalar) -> int:
        if type(value) is Formula:
            return super().position(value)
        if not isinstance(value, int | Rational):
            return NOWHERE
        number = value if isinstance(value, Rational) else int(value)
        position = self._known.setdefault(text := str(Rational(number)), len(self.numbers))
        if position == len(self.numbers):
            if len(text) > MAX_RATIONAL_DIGITS:
                raise TooLarge(f"this state has more than {MAX_RATIONAL_DIGITS:,} digits", UNBOUNDED)
            if position == MAX_RATIONALS:
                raise TooLarge(f"this variable takes more than {MAX_RATIONALS:,} values", UNBOUNDED)
            self.numbers.append(number)
        return position


class OpenSpace(Space):
    def __init__(self, variables: Sequence[Variable]) -> None:
        super().__init__(variables)
        self.open = {variable.name: OpenDomain() for variable in variables if variable.domain is ROOM}
        self.domains |= self.open

    def closed(self) -> Space:
        """With the numbers that have been met as the domains, in order of size."""
        domains = {name: tuple(sorted(domain.numbers)) for name, domain in self.open.items()}
        return Space([replace(each, domain=domains.get(each.name, each.domain)) for each in self.variables])
