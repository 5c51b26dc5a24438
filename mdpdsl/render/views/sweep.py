"""What `sweep` prints: a row for each point."""

from mdpdsl.core.numbers import to_float
from mdpdsl.questions.experiments.sweeping import Choice, Point, Sweep
from mdpdsl.render.document import Document, Heading, Inline, Table, Text, counted
from mdpdsl.render.formats import Tabulation
from mdpdsl.render.mathematics import math
from mdpdsl.render.notation import notation
from mdpdsl.render.numbers import decimal, digits, exact, exact_text, is_fraction

_LONGEST_FRACTION = 24
_MOST_TIES = 4


def document(sweep: Sweep) -> Document:
    columns: dict[str, list[Inline]] = {
        "exactly": [exact(point.number) if _is_short_fraction(point) else "" for point in sweep.points],
        "best actions": [_listed(point) for point in sweep.points],
        "problem": [_problem(point) or "" for point in sweep.points],
    }
    extras = {name: cells for name, cells in columns.items() if any(cells)}
    rows = [
        [*(choice.label for choice in choices), "" if point.error else _decimal(point), *rest]
        for (choices, point), *rest in zip(sweep, *extras.values(), strict=True)
    ]
    header: list[Inline] = [*sweep.over, math(quantity(sweep)), *extras]
    align = "r" * (len(sweep.over) + 1 + ("exactly" in extras)) + "l"
    blocks: Document = [Heading(f"{notation().title or sweep.name}: {subject(sweep)}"), Table(header, rows, align)]
    failed = sum(point.error is not None for point in sweep.points)
    return [*blocks, Text(f"{failed:,} of {counted(len(sweep.points), 'point')} failed.")] if failed else blocks


def data(sweep: Sweep) -> dict[str, object]:
    points = [
        {"constants": dict(zip(sweep.over, map(_cell, choices), strict=True)), **_record(point)}
        for choices, point in sweep
    ]
    return {"ok": sweep.ok, "points": points}


def sheet(sweep: Sweep) -> Tabulation:
    keys = list(_record(Point()))
    rows = (
        [*map(_cell, choices), *(_record(point) | {"optimal_actions": " | ".join(point.actions)}).values()]
        for choices, point in sweep
    )
    return [*(f"const {name}" if name in keys else name for name in sweep.over), *keys], rows


def quantity(sweep: Sweep) -> str:
    return next(point.quantity for point in sweep.points if not point.error)


def subject(sweep: Sweep) -> str:
    """`V* at the start`."""
    policy = f" of policy {sweep.policy}" if sweep.policy else ""
    return f"{quantity(sweep)}{policy} at {'the start' if sweep.state is None else sweep.state}"


def _cell(choice: Choice) -> object:
    if choice.number is None:
        return choice.label
    return int(choice.number) if choice.number.denominator == 1 else to_float(choice.number)


def _record(point: Point) -> dict[str, object]:
    return {
        "value": None if point.error else point.value + 0.0,
        "exact": exact_text(point.number) if point.is_exact else None,
        "error_bound": None if point.error else point.error_bound or 0,
        "optimal_actions": point.actions,
        "error": _problem(point),
    }


def _decimal(point: Point) -> Inline:
    return decimal(point.number, point.error_bound)


def _is_short_fraction(point: Point) -> bool:
    return notation().decimals is None and is_fraction(point.number) and digits(point.number) <= _LONGEST_FRACTION


def _listed(point: Point) -> str:
    more = len(point.actions) - _MOST_TIES
    return ", ".join(point.actions[:_MOST_TIES]) + (f" and {more:,} more" if more > 0 else "")


def _problem(point: Point) -> str | None:
    return point.error.diagnostics[0].message if point.error else point.shortfall
