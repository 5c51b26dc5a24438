"""One message for arrays whose axes are in another order."""

from itertools import permutations

import numpy as np

from mdpdsl.core.arrays import Array
from mdpdsl.core.diagnostics import Diagnostic, SpecError

_ROUNDING = 0.01  # by which printed probabilities may miss 1


def check_axes(table: Array, name: str, wanted: list[str]) -> None:
    """Refuse transitions whose shape or sums show another order of the axes `wanted`: a, s and s'."""
    if table.ndim != 3 or table.dtype.kind not in "fiu":
        return
    orders = [order for order in permutations(range(3)) if _is_square(table.transpose(order), wanted)]
    if (0, 1, 2) in orders and _sums_to_one(table, 2):
        return
    fitting = [order for order in orders if _sums_to_one(table, order[-1])]
    if not fitting and (0, 1, 2) not in orders:
        fitting = orders
    if not fitting:
        return
    # Where several fit, the likeliest keeps s before s'.
    order = max(fitting, key=lambda order: order[wanted.index("s")] < order[-1])
    found = ", ".join(wanted[order.index(axis)] for axis in range(3))
    other = {"s, a, s'": ", or use from_quantecon", "a, s, s'": ", or use from_arrays"}.get(found, "")
    message = f"{name} has the shape {table.shape} and seems to be {name}[{found}], not {name}[{', '.join(wanted)}]"
    raise SpecError(Diagnostic(message, help=f"pass np.transpose({name}, {order}){other}"))


def transposing(name: str, shape: tuple[int, ...], *wanted: tuple[int, ...]) -> str | None:
    """A `help` text, if another order of the axes gives one of the `wanted` shapes."""
    orders = [order for order in permutations(range(min(len(shape), 3))) if tuple(shape[k] for k in order) in wanted]
    return f"its axes are in another order: pass np.transpose({name}, {orders[0]})" if orders else None


def _is_square(table: Array, wanted: list[str]) -> bool:
    return bool(table.shape[wanted.index("s")] == table.shape[-1])


def _sums_to_one(table: Array, axis: int) -> bool:
    """Rows of zeros aside."""
    with np.errstate(all="ignore"):
        sums = table.sum(axis=axis)
        return bool(sums.any() and ((np.abs(sums - 1) <= _ROUNDING) | (sums == 0)).all())
