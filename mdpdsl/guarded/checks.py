"""What must hold of a command when it runs, as functions for the evaluator, which gives a failure its place."""

from mdpdsl.compiler.evaluation.scope import Globals
from mdpdsl.compiler.values import operators
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.functions import BUILTINS, Builtin
from mdpdsl.compiler.values.numbers import Formula
from mdpdsl.compiler.values.scalars import Scalar, show
from mdpdsl.compiler.values.vectors import Value
from mdpdsl.core.numbers import Rational

ROUNDING = Rational(1, 10**5)  # by which PRISM lets a command's probabilities miss 1, as three times 0.333333 does


def within(value: Value, start: int, stop: int, subject: str) -> Value:
    value = operators.integer(value, subject)
    outside = operators.negate(operators.contains(range(start, stop), value))
    message = f"outside {start}..{stop - 1}"
    operators.first_failure(outside, lambda x: EvaluationError(f"{subject} would be {show(x)}, {message}"), value)
    return value


def agreed(first: Value, second: Value) -> Value:
    """The value that two assignments of one step give to one variable."""
    clash = EvaluationError("this variable is given two different values in one step")
    operators.first_failure(operators.negate(operators.equal(first, second)), lambda: clash)
    return first


def weight(value: Scalar) -> Scalar:
    if operators.less(current_value(value), 0):
        raise EvaluationError(f"a probability or a rate cannot be negative, and this is {show(current_value(value))}")
    return value


def whole(total: Scalar) -> Scalar:
    """The sum of a command's probabilities."""
    if operators.less(current_value(total), 1 - ROUNDING) or operators.less(1 + ROUNDING, current_value(total)):
        raise EvaluationError(f"the probabilities of this command sum to {show(current_value(total))}, not 1")
    return total


def current_value(number: Scalar) -> Scalar:
    return number.value if type(number) is Formula else number


_CHECKS = Builtin(within), Builtin(agreed), Builtin(weight, single=True), Builtin(whole, single=True)
GLOBALS = Globals(builtins=BUILTINS | {check.function.__name__: check for check in _CHECKS})
