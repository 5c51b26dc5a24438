"""The built-in functions. To add one, write it here with `@builtin`: its signature is what a spec may pass.

A function takes single values or vectors. The easy way to serve both is `@builtin(single=True)`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, cmp_to_key, partial, reduce
from typing import Any, TypeVar

import numpy as np
from flint import fmpz

from mdpdsl.compiler.values import balls, numbers, operators, scalars
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.estimates import estimated
from mdpdsl.compiler.values.operators import Binary, both, choose, either, entries, negate, number, truth
from mdpdsl.compiler.values.signature import Signature
from mdpdsl.compiler.values.vectors import Vector, apply
from mdpdsl.core.arrays import Floats
from mdpdsl.core.numbers import Rational
from mdpdsl.language.syntax import Place

F = TypeVar("F", bound=Callable[..., Any])
HALF = Rational(1, 2)


@dataclass(frozen=True)
class Builtin:
    function: Callable[..., Any]
    single: bool = False  # written for single values only
    monotone: Callable[[Floats], Floats] | None = None  # the same function in floats, if it is monotone

    @cached_property
    def signature(self) -> Signature:
        return Signature.of(self.function)

    def __call__(self, at: Place, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if self.monotone and len(arguments) == 1 and not keywords:
            found = estimated(partial(self.function, at=at), partial(balls.monotone, self.monotone), *arguments)
            if found is not None:
                return found
        if self.signature.wants_place:
            keywords = {**keywords, "at": at}
        if not self.single:
            return self.function(*arguments, **keywords)

        def call(*values: Any) -> Any:
            named = dict(zip(keywords, values[len(arguments) :], strict=True))
            return self.function(*values[: len(arguments)], **named)

        return apply(call, *arguments, *keywords.values())


BUILTINS: dict[str, Builtin] = {}


def builtin(single: bool = False, monotone: Callable[[Floats], Floats] | None = None) -> Callable[[F], F]:
    def register(function: F) -> F:
        BUILTINS[function.__name__.rstrip("_")] = Builtin(function, single, monotone)
        return function

    return register


@builtin()
def min_(first: Any, /, *others: Any) -> Any:
    return reduce(operators.minimum, others, first) if others else _extreme(operators.minimum, first, "min")


@builtin()
def max_(first: Any, /, *others: Any) -> Any:
    return reduce(operators.maximum, others, first) if others else _extreme(operators.maximum, first, "max")


def _extreme(pick: Binary, values: Any, name: str) -> Any:
    limits = operators.ends(values)
    best, is_found = (pick(*limits), operators.at_most(*limits)) if limits else (None, False)
    for held, value in () if limits else entries(values):
        best = value if best is None else choose(is_found, best, value)
        best, is_found = pick(best, choose(held, value, best)), either(is_found, held)
    operators.first_failure(negate(is_found), lambda: EvaluationError(f"{name} of nothing: the collection is empty"))
    return best


@builtin()
def abs_(x: Any, /) -> Any:
    return operators.maximum(operators.add(number(x), 0), operators.subtract(0, x))


@builtin()
def floor(x: Any, /) -> Any:
    return operators.floor_divide(x, 1)


@builtin()
def ceil(x: Any, /) -> Any:
    return operators.subtract(0, floor(operators.subtract(0, x)))


@builtin()
def round_(x: Any, /, digits: Any = 0) -> Any:
    """Halves go away from zero."""
    scale = operators.power(10, operators.integer(digits, "the number of digits"))
    scaled = operators.multiply(number(x), scale)
    up, down = (floor(operators.add(operators.maximum(y, 0), HALF)) for y in (scaled, operators.subtract(0, scaled)))
    return operators.divide(operators.subtract(up, down), scale)


@builtin()
def clamp(x: Any, /, low: Any, high: Any) -> Any:
    def backwards(a: Any, b: Any) -> EvaluationError:
        return EvaluationError(f"clamp has a low end of {scalars.show(a)}, above its high end of {scalars.show(b)}")

    operators.first_failure(operators.less(number(high), number(low)), backwards, low, high)
    return operators.minimum(operators.maximum(x, low), high)


@builtin()
def len_(collection: Any, /) -> Any:
    return operators.length(collection)


@builtin()
def sum_(values: Any, /) -> Any:
    if not isinstance(values, Vector):
        return scalars.total(scalars.items(values))
    return reduce(operators.add, (number(choose(held, value, 0)) for held, value in entries(values)), 0)


@builtin()
def prod(values: Any, /) -> Any:
    if not isinstance(values, Vector):
        return scalars.folded(lambda a, b: scalars.multiply(a, scalars.number(b)), scalars.items(values), 1)
    return reduce(operators.multiply, (number(choose(held, value, 1)) for held, value in entries(values)), 1)


@builtin()
def any_(values: Any, /) -> Any:
    return reduce(either, (truth(choose(held, value, False)) for held, value in entries(values)), False)


@builtin()
def all_(values: Any, /) -> Any:
    return reduce(both, (truth(choose(held, value, True)) for held, value in entries(values)), True)


@builtin(single=True)
def sorted_(values: Any, /) -> Any:
    items = scalars.items(values)
    return tuple(sorted(items, key=None if all(type(x) is int for x in items) else cmp_to_key(scalars.order)))


@builtin(single=True)
def comb(n: Any, k: Any, /) -> Any:
    n, k = count(n, "the n of comb"), scalars.integer(k, "the k of comb")
    k = min(k, n - k)
    if k <= 0:
        return int(k == 0)
    numbers.expect_bits(k if k > numbers.MAX_BITS else k * (math.log2(n) - math.log2(k)))
    return numbers.tidy(int(fmpz(n - k + 1).rising(k) // fmpz.fac_ui(k)))


@builtin(single=True)
def factorial(n: Any, /) -> Any:
    n = count(n, "the argument of factorial")
    numbers.expect_bits(n if n > numbers.MAX_BITS else math.lgamma(n + 1) / math.log(2))
    return int(fmpz.fac_ui(n))


@builtin(single=True, monotone=np.sqrt)
def sqrt(x: Any, /, *, at: Place) -> Any:
    if numbers.sign(scalars.number(x)) < 0:
        raise EvaluationError(f"{scalars.show(x)} has no square root")
    return numbers.power(x, HALF, at)


@builtin(single=True, monotone=np.exp)
def exp(x: Any, /, *, at: Place) -> Any:
    return 1 if scalars.number(x) == 0 else numbers.real(numbers.ball(x).exp(), at)


@builtin(single=True, monotone=np.log)
def log(x: Any, /, base: Any = None, *, at: Place) -> Any:
    if numbers.sign(scalars.number(x)) <= 0:
        raise EvaluationError(f"{scalars.show(x)} has no logarithm")
    natural = 0 if x == 1 else numbers.real(numbers.ball(x).log(), at)
    if base is None:
        return natural
    result = scalars.divide(natural, log(base, at=at))
    if {type(x), type(base)} <= numbers.RATIONALS and numbers.compare(result, nearest := round_(result, 2)) == 0:
        return nearest if numbers.power(base, nearest, at) == x else result
    return result


def count(value: Any, role: str, least: int = 0) -> int:
    whole = scalars.integer(value, role)
    if whole < least:
        raise EvaluationError(f"{role} must be at least {least}, not {scalars.show(whole)}")
    return whole
