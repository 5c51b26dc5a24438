"""The built-in functions. To add one, write it here with `@builtin`: its signature is what a spec may pass.

A function takes single values or vectors. The easy way to serve both is `@builtin(single=True)`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, cmp_to_key, partial, reduce
from typing import TypeVar

import numpy as np
from flint import arb, fmpz

from mdpdsl.compiler.values import numbers, operators, scalars
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.estimates import estimated
from mdpdsl.compiler.values.numbers import EXACT, Numeric, Real
from mdpdsl.compiler.values.operators import (
    BinaryFunction,
    all_of,
    any_of,
    choose,
    either,
    entries,
    negate,
    number,
    truth,
)
from mdpdsl.compiler.values.scalars import Scalar
from mdpdsl.compiler.values.signature import Signature
from mdpdsl.compiler.values.vectors import Value, Vector, apply, single
from mdpdsl.core import balls
from mdpdsl.core.balls import Balls
from mdpdsl.core.numbers import Rational
from mdpdsl.language.syntax import Place

F = TypeVar("F", bound=Callable[..., Value])
HALF = Rational(1, 2)


@dataclass(frozen=True)
class Builtin:
    function: Callable[..., Value]
    single: bool = False  # written for single values only
    in_floats: Callable[[Balls], Balls] | None = None  # the same function of one argument, in ball arithmetic

    @cached_property
    def signature(self) -> Signature:
        return Signature.of(self.function)

    def __call__(self, at: Place, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        place = {"at": at} if self.signature.wants_place else {}
        if not self.single:
            return self.function(*arguments, **keywords, **place)

        def call(*values: Scalar) -> Scalar:
            named = dict(zip(keywords, values[len(arguments) :], strict=True))
            return single(self.function(*values[: len(arguments)], **named, **place))

        if self.in_floats and len(arguments) == 1 and not keywords:
            found = estimated(partial(apply, call), self.in_floats, *arguments)
            if found is not None:
                return found
        return apply(call, *arguments, *keywords.values())


BUILTINS: dict[str, Builtin] = {}


def builtin(single: bool = False, in_floats: Callable[[Balls], Balls] | None = None) -> Callable[[F], F]:
    def register(function: F) -> F:
        BUILTINS[function.__name__.rstrip("_")] = Builtin(function, single, in_floats)
        return function

    return register


@builtin()
def min_(first: Value, /, *others: Value) -> Value:
    return reduce(operators.minimum, others, first) if others else _extreme(operators.minimum, first, "min")


@builtin()
def max_(first: Value, /, *others: Value) -> Value:
    return reduce(operators.maximum, others, first) if others else _extreme(operators.maximum, first, "max")


def _extreme(pick: BinaryFunction, values: Value, name: str) -> Value:
    limits = operators.ends(values)
    best, is_found = (pick(*limits), operators.at_most(*limits)) if limits else (None, False)
    for held, value in () if limits else entries(values):
        best = value if best is None else choose(is_found, best, value)
        best, is_found = pick(best, choose(held, value, best)), either(is_found, held)
    operators.first_failure(negate(is_found), lambda: EvaluationError(f"{name} of nothing: the collection is empty"))
    assert best is not None
    return best


@builtin()
def abs_(x: Value, /) -> Value:
    return operators.maximum(operators.add(number(x), 0), operators.subtract(0, x))


@builtin()
def floor(x: Value, /) -> Value:
    return operators.floor_divide(x, 1)


@builtin()
def ceil(x: Value, /) -> Value:
    return operators.subtract(0, floor(operators.subtract(0, x)))


@builtin()
def round_(x: Value, /, digits: Value = 0) -> Value:
    """Halves go away from zero."""
    scale = operators.power(10, operators.integer(digits, "the number of digits"))
    scaled = operators.multiply(number(x), scale)
    up, down = (floor(operators.add(operators.maximum(y, 0), HALF)) for y in (scaled, operators.subtract(0, scaled)))
    return operators.divide(operators.subtract(up, down), scale)


@builtin()
def clamp(x: Value, /, low: Value, high: Value) -> Value:
    def backwards(a: Scalar, b: Scalar) -> EvaluationError:
        return EvaluationError(f"clamp has a low end of {scalars.show(a)}, above its high end of {scalars.show(b)}")

    operators.first_failure(operators.less(number(high), number(low)), backwards, low, high)
    return operators.minimum(operators.maximum(x, low), high)


@builtin()
def len_(collection: Value, /) -> Value:
    return operators.length(collection)


@builtin()
def sum_(values: Value, /) -> Value:
    if not isinstance(values, Vector):
        return scalars.total(scalars.items(values))
    return operators.total(number(choose(held, value, 0)) for held, value in entries(values))


@builtin()
def prod(values: Value, /) -> Value:
    if not isinstance(values, Vector):
        return scalars.folded(lambda a, b: scalars.multiply(a, scalars.number(b)), scalars.items(values), 1)
    return reduce(operators.multiply, [1, *(number(choose(held, value, 1)) for held, value in entries(values))])


@builtin()
def any_(values: Value, /) -> Value:
    return any_of(truth(choose(held, value, False)) for held, value in entries(values))


@builtin()
def all_(values: Value, /) -> Value:
    return all_of(truth(choose(held, value, True)) for held, value in entries(values))


@builtin(single=True)
def sorted_(values: Scalar, /) -> Scalar:
    items = scalars.items(values)
    whole = [item for item in items if type(item) is int]
    return tuple(sorted(whole) if len(whole) == len(items) else sorted(items, key=cmp_to_key(scalars.order)))


@builtin(single=True)
def comb(n: Scalar, k: Scalar, /) -> Scalar:
    n, k = count(n, "the n of comb"), scalars.integer(k, "the k of comb")
    k = min(k, n - k)
    if k <= 0:
        return int(k == 0)
    numbers.expect_bits(k if k > numbers.MAX_BITS else k * (math.log2(n) - math.log2(k)))
    return numbers.tidy(int(fmpz(n - k + 1).rising(k) // fmpz.fac_ui(fmpz(k))))


@builtin(single=True)
def factorial(n: Scalar, /) -> Scalar:
    n = count(n, "the argument of factorial")
    numbers.expect_bits(n if n > numbers.MAX_BITS else math.lgamma(n + 1) / math.log(2))
    return int(fmpz.fac_ui(fmpz(n)))


@builtin(single=True, in_floats=partial(balls.monotone, np.sqrt))
def sqrt(x: Scalar, /, *, at: Place) -> Scalar:
    if numbers.sign(scalars.number(x)) < 0:
        raise EvaluationError(f"{scalars.show(x)} has no square root")
    return numbers.power(scalars.number(x), HALF, at)


@builtin(single=True, in_floats=partial(balls.monotone, np.exp))
def exp(x: Scalar, /, *, at: Place) -> Scalar:
    return 1 if x == 0 else numbers.computed(arb.exp, at, scalars.number(x))


@builtin(single=True, in_floats=balls.log)
def log(x: Scalar, /, base: "Scalar | None" = None, *, at: Place) -> Numeric:
    if numbers.sign(x := scalars.number(x)) <= 0:
        raise EvaluationError(f"{scalars.show(x)} has no logarithm")
    natural = 0 if x == 1 else numbers.computed(arb.log, at, x)
    if base is None:
        return natural
    result = scalars.divide(natural, log(base, at=at))
    guess = numbers.simple_guess(result) if type(result) is Real else None
    return guess if guess is not None and isinstance(base, EXACT) and numbers.power(base, guess, at) == x else result


def count(value: Scalar, role: str, least: int = 0) -> int:
    whole = scalars.integer(value, role)
    if whole < least:
        raise EvaluationError(f"{role} must be at least {least}, not {scalars.show(whole)}")
    return whole
