"""States in a row: their values, and below them every marked action."""

from collections.abc import Sequence
from typing import Any, TypeGuard

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mdpdsl.core.arrays import Floats, Ints
from mdpdsl.core.numbers import Rational, to_float
from mdpdsl.core.states import States
from mdpdsl.render.geometry.board import slot_names, varying
from mdpdsl.render.geometry.marks import Marks, short_label
from mdpdsl.render.pictures.canvas import (
    ACCENT,
    COLOURS,
    INK,
    Picture,
    chart,
    drawable,
    legend,
    mark_infinite,
    name_ticks,
    new_picture,
)

_WIDTH = 7.6
_MOST_DOTS = 60  # on the curve of values
_MOST_AS_VECTORS = 3000


def line(states: States, shown: Ints, marks: Marks, title: str, quantity: str, flip: bool) -> Picture:
    names = marks.names
    below = (
        0
        if len(marks.action_names) == 1 or not names.short
        else 2.2
        if names.numbers and len(names.short) > 6
        else min(4, 0.45 + 0.2 * len(names.short))
    )
    picture = new_picture(_WIDTH, 3.9 + below, title)
    heights = [2.7, below] if below else [1]
    panels = picture.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    name, numbers = _positions(states, shown)
    x = np.arange(len(shown), dtype=float) if numbers is None else numbers
    key = _values(chart(panels[0], y=quantity), x, marks, is_ordered=numbers is not None)
    if below:
        key |= _actions(chart(panels[1], y=names.title), x, marks, below)
    chart(panels[-1], name, names.title if below else quantity)
    if numbers is None:
        name_ticks(panels[-1].xaxis, shown, lambda place: short_label(states[shown[place]]), _WIDTH - 1)  # type: ignore[arg-type]
    elif (numbers == np.round(numbers)).all():
        panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    panels[-1].xaxis.set_inverted(flip)
    picture.align_ylabels()
    if key:
        legend(picture, list(key.values()), list(key), loc="outside lower center", ncols=3)
    return picture


def _positions(states: States, shown: Ints) -> tuple[str, Floats | None]:
    """What the axis is called, and the states' numbers if one numeric variable tells them apart."""
    slots = list(varying(states, shown))
    if len(slots) == 1:
        domain, codes = states.slots[slots[0]].domain, states.codes[slots[0], shown]
        name = slot_names(states)[slots[0]]
        if isinstance(domain, range) and max(abs(domain[0]), abs(domain[-1])) < 2**50:
            return name, domain.start + domain.step * codes.astype(float)
        if not isinstance(domain, range) and _are_numbers(domain):
            return name, np.array([to_float(value) for value in domain])[codes]
    return ", ".join(variable.name for variable in states.variables), None


def _are_numbers(domain: Sequence[Any]) -> TypeGuard[Sequence[Rational]]:
    return all(type(value) in (int, Rational) and abs(value) < 2**50 for value in domain)


def _values(axes: Axes, x: Floats, marks: Marks, is_ordered: bool) -> dict[str, Any]:
    values, order = drawable(marks.value), np.argsort(x)
    inner = order[~marks.terminal[order]]
    if is_ordered and len(x) <= _MOST_AS_VECTORS:
        axes.plot(x[inner], values[inner], "o-" if len(x) <= _MOST_DOTS else "-", color=ACCENT, markersize=4)
    else:
        axes.plot(x[inner], values[inner], "o", color=ACCENT, **_dots(len(x)))
    mark_infinite(axes, x, marks.value)
    if not marks.terminal.any():
        return {}
    ends = marks.terminal
    return {"terminal": axes.plot(x[ends], values[ends], "s", color=INK, fillstyle="none", **_dots(int(ends.sum())))[0]}


def _actions(axes: Axes, x: Floats, marks: Marks, inches: float) -> dict[str, Any]:
    names, height = marks.names, np.zeros(len(marks.action_names))
    if names.numbers:
        height[list(names.numbers)] = list(names.numbers.values())
        axes.yaxis.set_major_locator(MaxNLocator(min(6, len(names.numbers)), integer=True, min_n_ticks=1))
    else:
        height[list(names.short)] = np.arange(len(names.short))
        short = list(names.short.values())
        name_ticks(axes.yaxis, short, short.__getitem__, inches)
    if not names.numbers:
        axes.set_ylim(len(names.short) - 0.4, -0.6)
    axes.margins(y=0.06 if inches > 2 else 0.25)
    drawn = {}
    for label, kept, colour in ("as good", ~marks.is_played, COLOURS[1]), ("played", marks.is_played, ACCENT):
        if kept.any():
            dots = _dots(len(x)) | {"rasterized": kept.sum() > _MOST_AS_VECTORS}
            drawn[label] = axes.plot(x[marks.item[kept]], height[marks.action[kept]], "o", color=colour, **dots)[0]
    return dict(reversed(drawn.items())) if len(drawn) > 1 else {}


def _dots(count: int) -> dict[str, Any]:
    return {"markersize": 6 if count <= 40 else 3.2 if count <= 200 else 1.5, "rasterized": count > _MOST_AS_VECTORS}
