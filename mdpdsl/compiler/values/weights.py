"""Distributions from numbers that are not probabilities: weights, rates, and a place on a grid."""

from functools import lru_cache
from itertools import pairwise

from mdpdsl.compiler.values import operators, scalars
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.functions import builtin
from mdpdsl.compiler.values.numbers import Formula, Numeric
from mdpdsl.compiler.values.scalars import Scalar, TableValue, describe, show
from mdpdsl.compiler.values.vectors import Bundle, Coded, Value, Vector, apply, collection, single


@builtin()
def normalize(weights: Value, /) -> Value:
    """A table or a list of weights, each divided by their sum."""
    return shares(weights, "weight")[0]


def shares(weights: Value, noun: str) -> tuple[Value, Value]:
    """A table or a list with each number divided by their sum, and that sum."""
    if type(weights) is Bundle and weights.kind in ("table", "list"):
        keys, numbers, present = weights.items, weights.values or weights.items, weights.present
    elif isinstance(weights, Vector):

        def part(each: Scalar, k: int) -> Scalar:
            return single(shares(each, noun)[k])

        return apply(part, weights, 0), apply(part, weights, 1)
    elif type(weights) is TableValue:
        keys, numbers, present = weights.keys, weights.values, [True] * len(weights.keys)
    elif scalars.is_list(weights):
        keys = numbers = scalars.items(weights)
        present = [True] * len(keys)
    else:
        raise EvaluationError(f"a table of {noun}s is expected, not {describe(weights)}", "write {a: 2, b: 3}")
    numbers = [operators.number(operators.choose(held, x, 0)) for held, x in zip(present, numbers, strict=True)]
    for number in numbers:
        is_negative = operators.less(present_value(number), 0)
        operators.first_failure(is_negative, lambda x: EvaluationError(f"a {noun} is negative: {show(x)}"), number)
    total = operators.total(numbers)
    operators.first_failure(operators.equal(present_value(total), 0), lambda: EvaluationError(f"every {noun} is 0"))
    parts = [operators.divide(number, total) for number in numbers]
    if type(weights) is TableValue or (type(weights) is Bundle and weights.kind == "table"):
        return collection("table", keys, parts, present), total
    return collection("list", parts, (), present), total


def present_value(number: Value) -> Value:
    """A formula's value with the constants as they are now, which can be compared."""
    if type(number) is Formula:
        return number.value
    return (
        apply(lambda each: single(present_value(each)), number)
        if type(number) is Coded and Formula in number.pool.kinds
        else number
    )


@builtin()
def between(x: Value, grid: Value, /) -> Value:
    """The lottery over the indexes of the grid points on either side of x, whose mean point is x."""
    if isinstance(grid, Vector):
        return apply(lambda *each: single(between(*each)), x, grid)
    points = _increasing(grid)

    def outside(number: Scalar) -> EvaluationError:
        message = f"{show(number)} is outside the grid, which runs from {show(points[0])} to {show(points[-1])}"
        return EvaluationError(message, "widen the grid, or clamp")

    x = operators.number(x)
    operators.first_failure(operators.either(operators.less(x, points[0]), operators.less(points[-1], x)), outside, x)
    lower: Value = 0
    for bit in reversed(range(len(points).bit_length())):  # a binary search, in all rows at once
        probe = operators.minimum(operators.add(lower, 2**bit), len(points) - 2)
        lower = operators.choose(operators.at_most(operators.index(points, probe), x), probe, lower)
    upper = operators.add(lower, 1)
    low, high = operators.index(points, lower), operators.index(points, upper)
    slope = apply(scalars.divide, 1, operators.subtract(high, low))  # there are few, and long divisions are slow
    share = operators.multiply(operators.subtract(x, low), slope)
    return collection("table", [lower, upper], [operators.subtract(1, share), share])


@lru_cache(16)
def _increasing(grid: Scalar) -> tuple[Numeric, ...]:
    points = tuple(map(scalars.number, scalars.items(grid))) if scalars.is_list(grid) else ()
    if len(points) < 2 or not all(scalars.less(a, b) for a, b in pairwise(points)):
        raise EvaluationError(f"a grid is a list of two or more numbers that increase, not {describe(grid)}")
    return points
