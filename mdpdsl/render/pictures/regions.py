"""V* over a parameter, with a numbered line wherever the optimal policy changes."""

from itertools import pairwise
from pathlib import PurePath

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mdpdsl.core.arrays import Floats, Ints
from mdpdsl.core.numbers import Number, Rational, rational, to_float
from mdpdsl.numerics.symbolic.rational_functions import RationalFunction
from mdpdsl.questions.formulas.parametric import Region, Regions
from mdpdsl.render.document import counted
from mdpdsl.render.parts.records import shown_states
from mdpdsl.render.pictures.canvas import (
    COLOURS,
    INK,
    MUTED,
    Picture,
    chart,
    drawable,
    legend,
    literal,
    mark_infinite,
    new_picture,
)
from mdpdsl.render.views.regions import what_changes

_SAMPLES = 300
_MOST_CURVES = len(COLOURS)
_MOST_LISTED = 16
_NEAR_A_POLE = 0.05  # of the range: the part that may run off the picture
_LEAST_GAP = 0.027  # of the range, between two numbers


def draw(regions: Regions, state: object = None) -> Picture:
    model, low, high = regions.model, regions[0].low.value, regions[-1].high.value
    states, listing = _states(regions, state), _listing(regions)
    picture = new_picture(
        8, 4.3 + 0.18 * len(listing), f"{PurePath(model.name).name}: {counted(len(regions), 'region')}"
    )
    axes = chart(picture.subplots(), regions.symbol.name, "gain" if model.criterion.average else "V*")
    poles = np.array([float(point) for point in regions.exceptions])
    calm: list[Floats] = []
    curves: list[Line2D] = []
    for k, piece in enumerate(regions):
        count = 2 + int(_SAMPLES * (piece.high.value - piece.low.value) / (high - low))
        x = np.linspace(piece.low.value, piece.high.value, count)
        values, curves = _values(piece, states, x), []
        for row, colour in zip(values, COLOURS, strict=False):
            curves += axes.plot(x, drawable(row), color=colour)
            mark_infinite(axes, x[[count // 2]], row[[count // 2]])
        calm.append(drawable(values[:, (np.abs(x[:, None] - poles) > _NEAR_A_POLE * (high - low)).all(1)]).ravel())
        if k % 2:
            axes.axvspan(x[0], x[-1], color=MUTED, alpha=0.1, linewidth=0)
    _frame(axes, low, high, np.concatenate(calm))
    _number_thresholds(axes, [piece.high.value for piece in regions[:-1]], low, high)
    labels = list(map(model.states.label, states.tolist()))
    legend(axes, curves, labels, longest=24, title="state", loc="upper left", bbox_to_anchor=(1, 1))
    picture.supxlabel("\n".join(listing), x=0.08, ha="left", size=8.5, color=INK, linespacing=1.45)
    return picture


def _states(regions: Regions, state: object) -> Ints:
    """The one asked for; or those that decide something, and if they are many the start and a spread of others."""
    model, valuation = regions.model, regions[0].at()
    shown = shown_states(valuation, regions[0].shown_state if state is None else model.states.index(state))
    deciding = shown[~valuation.model.terminal[shown]]
    shown = deciding if len(deciding) else shown
    if len(shown) <= _MOST_CURVES:
        return shown
    return np.union1d(
        shown[np.linspace(0, len(shown) - 1, 5, dtype=int)], model.start.states[:1] if model.start else shown[:1]
    )


def _values(piece: Region, states: Ints, x: Floats) -> Floats:
    """Exactly, since floats would cancel in a polynomial of high degree."""

    def value(formula: RationalFunction | Number, point: Rational) -> float:
        try:
            return to_float(formula((point,)) if isinstance(formula, RationalFunction) else formula)
        except ZeroDivisionError:
            return np.nan

    points = list(map(rational, x.tolist()))
    return np.array([[value(formula, point) for point in points] for formula in piece.at().value.exact_at(states)])


def _frame(axes: Axes, low: float, high: float, values: Floats) -> None:
    axes.set_xlim(low, high)
    axes.grid(False, axis="x")
    finite = values[np.isfinite(values)]
    if len(finite) and (margin := 0.08 * np.ptp(finite)):
        axes.set_ylim(finite.min() - margin, finite.max() + margin)


def _number_thresholds(axes: Axes, thresholds: list[float], low: float, high: float) -> None:
    """Numbers that would overlap are moved apart, each with a leader to its line."""
    places = (np.array(thresholds[:_MOST_LISTED]) - low) / (high - low)
    steps = _LEAST_GAP * np.arange(len(places))
    rightward = np.maximum.accumulate(places - steps) + steps
    leftward = np.minimum.accumulate((places - steps)[::-1])[::-1] + steps
    for threshold in thresholds:
        axes.axvline(threshold, color=MUTED, linewidth=0.7)
    leader = {"arrowstyle": "-", "color": MUTED, "linewidth": 0.7, "shrinkA": 0, "shrinkB": 0, "relpos": (0.5, 0)}
    for number, (place, moved) in enumerate(zip(places, (leftward + rightward) / 2, strict=True), 1):
        axes.annotate(
            str(number),
            (place, 1),
            (moved, 1.04),
            "axes fraction",
            arrowprops=leader,
            ha="center",
            va="bottom",
            size=8.5,
        )


def _listing(regions: Regions) -> list[str]:
    pairs = list(pairwise(regions))
    lines = [
        literal(f"{number}.  at {left.high.value:.5g},  {what_changes(left, right)}", 110)
        for number, (left, right) in enumerate(pairs[:_MOST_LISTED], 1)
    ]
    more = [f"and {len(pairs) - len(lines):,} more"] * (len(pairs) > len(lines))
    return lines + more or ["One policy is optimal throughout."]
