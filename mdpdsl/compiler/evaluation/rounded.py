"""`~=`: agreement with a number as a book prints it, to half a unit of its last digit."""

from mdpdsl.compiler.values import numbers, scalars
from mdpdsl.compiler.values.numbers import Numeric
from mdpdsl.compiler.values.scalars import Scalar
from mdpdsl.core.spelling import plain
from mdpdsl.language.syntax import Collection, Expression, Literal, Unary


def as_written(node: Expression) -> tuple[Numeric, Numeric] | None:
    """A signed number, and half a unit of its last digit. None if the node is anything else."""
    if isinstance(node, Unary) and node.operators[0] != "not" and (inner := as_written(node.operands[0])):
        return scalars.number(scalars.subtract(0, inner[0])) if node.operators[0] == "-" else inner[0], inner[1]
    if not isinstance(node, Literal) or isinstance(node.value, str | bool):
        return None
    digits, _, exponent = plain(node.at.text).strip("() \t\n").lower().replace("−", "-").partition("e")
    return node.value, scalars.divide(numbers.power(10, int(exponent or 0) - len(digits.partition(".")[2]), None), 2)


def unwritten(node: Expression) -> Expression | None:
    """The first part of a right side that is neither a number as written nor a list."""
    if isinstance(node, Collection) and node.kind == "list" and not node.generators:
        return next(filter(None, map(unwritten, node.items)), None)
    return None if as_written(node) else node


def mismatch(value: Scalar, written: Expression, path: str = "") -> tuple[str, Scalar, Expression] | None:
    """The first element that does not round to what is written: its indexes, its value and the writing."""
    if isinstance(written, Collection):
        if not scalars.is_list(value) or scalars.size(value) != len(written.items):
            return path, value, written
        pairs = enumerate(zip(scalars.items(value), written.items, strict=True))
        return next(filter(None, (mismatch(*pair, f"{path}[{k}]") for k, pair in pairs)), None)
    centre, half = as_written(written) or (0, 0)
    low, high = scalars.subtract(centre, half), scalars.add(centre, half)
    is_within = scalars.order(scalars.number(value), low) >= 0 >= scalars.order(value, high)
    return None if is_within else (path, value, written)
