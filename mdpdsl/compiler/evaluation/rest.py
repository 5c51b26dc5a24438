"""`rest` in a table or a list. Among probabilities it is what is left; elsewhere it is a name like any other."""

from collections.abc import Callable, Sequence

from mdpdsl.compiler.evaluation.scope import Scope
from mdpdsl.compiler.values import operators, scalars
from mdpdsl.compiler.values.estimates import are_numbers
from mdpdsl.compiler.values.lotteries import REST, with_rest
from mdpdsl.compiler.values.numbers import Formula, sign
from mdpdsl.compiler.values.vectors import Condition, Value, apply

LEFT_OVER = scalars.Sentinel(REST)  # until the other values are known


def is_named(scope: Scope) -> bool:
    """Whether the spec gives `rest` a meaning of its own here."""
    environment = scope.environment
    is_global = REST in environment.constants or REST in environment.words or REST in environment.variables
    return is_global or scope.find(REST) is not None


def resolved(values: Sequence[Value], present: Sequence[Condition], named: "Value | None") -> Sequence[Value]:
    """`named` is the spec's own meaning, or None. Where it stays a word, a draw still reads it as what is left."""
    others = [value for value in values if value is not LEFT_OVER]
    is_numeric = all(are_numbers([value]) or _always(scalars.is_number, value) for value in others)
    if is_numeric and (others or type(named) is not str):
        shares = with_rest([REST if value is LEFT_OVER else value for value in values], present)
        left = next(share for share, value in zip(shares, values, strict=True) if value is LEFT_OVER)
        if named is None or _always(lambda share: type(share) is Formula or sign(share) >= 0, left):
            return shares
    return [(REST if named is None else named) if value is LEFT_OVER else value for value in values]


def _always(test: Callable[..., bool], value: Value) -> bool:
    return bool(operators.mask(apply(test, value), 1).all())
