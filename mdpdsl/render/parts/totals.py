"""What a solution's policy totals of each quantity from the start, beside the constraints on it."""

from collections.abc import Sequence

from mdpdsl.core.model import Constraint
from mdpdsl.core.numbers import Number, to_float
from mdpdsl.render.document import Document, Inline, Table, Text
from mdpdsl.render.mathematics import math
from mdpdsl.render.numbers import decimal, exact, exact_text, exact_with_decimal, rounded
from mdpdsl.solving.solution import Solution

MET = {True: "yes", False: "no", None: "too close to tell"}


def total_blocks(solution: Solution, places: int) -> Document:
    model, rows = solution.model, list[list[Inline]]()
    missing = [
        Text(f"{name} has no total under this policy.") for name in model.quantities if name not in solution.quantities
    ]
    if model.start is None or not (solution.quantities or model.constraints):
        return [*missing]
    for name, own in {model.objective: solution, **solution.quantities}.items():
        value, bound = own.at_start
        total = exact_with_decimal(value) if own.is_exact else decimal(value, bound, places)
        cells = [_constraint_cells(solution, k) for k, each in enumerate(model.constraints) if each.quantity == name]
        if cells or own is not solution:
            rows += [[name, total, *cell] for cell in cells or [["", ""] * bool(model.constraints)]]
    header = ["quantity", "long-run mean" if model.criterion.average else "total from the start"]
    header += ["subject to", "price" if solution.prices else "met"] * bool(model.constraints)
    return [Table(header, rows, "lrlr"[: len(header)]), *missing]


def total_fields(solution: Solution) -> dict[str, object]:
    """For JSON."""
    model, fields = solution.model, dict[str, object]()
    if solution.set_aside:
        fields["set_aside"] = list(map(str, solution.set_aside))
    if model.start is None or not (model.quantities or model.constraints):
        return fields
    every = {model.objective: solution, **solution.quantities}
    totals = {
        name: _number(own.at_start[0], own.is_exact) | {"error_bound": own.at_start[1] or 0}
        for name, own in every.items()
    }
    constraints = [
        {"quantity": each.quantity, "relation": each.relation}
        | _number(each.bound, True, "bound")
        | (
            _number(solution.prices[k], solution.is_exact, "price")
            if solution.prices
            else {"met": solution.meets(each)}
        )
        for k, each in enumerate(model.constraints)
    ]
    fields |= _number(solution.at_start[0], solution.is_exact) | {"quantities": totals}
    return fields | ({"constraints": constraints} if constraints else {})


def set_aside(constraints: Sequence[Constraint]) -> Document:
    return [Text(f"This sets the constraints aside: {', '.join(map(str, constraints))}.")] if constraints else []


def _constraint_cells(solution: Solution, k: int) -> list[Inline]:
    constraint = solution.model.constraints[k]
    bound = math(f"{constraint.relation} ", exact(constraint.bound))
    if not solution.prices:
        return [bound, MET[solution.meets(constraint)]]
    price = solution.prices[k]
    return [bound, exact_with_decimal(price) if solution.is_exact else math("~= ", rounded(price, 0, 0, 4))]


def _number(number: Number, is_exact: bool, key: str = "value") -> dict[str, object]:
    return {
        key: to_float(number),
        "exact" if key == "value" else f"{key}_exact": exact_text(number) if is_exact else None,
    }
