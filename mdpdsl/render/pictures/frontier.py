"""A trade-off: its corners, the edges between them, and any bounds that the spec puts on the two quantities."""

import numpy as np

from mdpdsl.core.numbers import to_float
from mdpdsl.questions.tradeoffs.frontier import Frontier
from mdpdsl.render.document import counted
from mdpdsl.render.pictures.canvas import COLOURS, INK, MUTED, Picture, chart, drawable, legend, new_picture, title_of

_MOST_NUMBERED = 12


def draw(frontier: Frontier) -> Picture:
    model, count = frontier.model, len(frontier.corners)
    picture = new_picture(6.4, 4.6, f"{title_of(model)}\n{counted(count, 'corner')}")
    labels = (f"{name} ({'less' if model.of(name).minimize else 'more'} is better)" for name in frontier.names)
    axes = chart(picture.subplots(), *labels)
    x, y = (drawable(np.array([to_float(each.totals[name]) for each in frontier.corners])) for name in frontier.names)
    axes.plot(x, y, "o-", color=COLOURS[0], markersize=5 if count <= 50 else 1.5)
    for k in range(count if count <= _MOST_NUMBERED else 0):
        axes.annotate(str(k + 1), (x[k], y[k]), xytext=(-9, 5), textcoords="offset points", color=INK, fontsize=8.5)
    rulers = dict(zip(frontier.names, (axes.axvline, axes.axhline), strict=True))
    bounds = [each for each in model.constraints if each.quantity in rulers]
    lines = [rulers[each.quantity](to_float(each.bound), color=MUTED, linestyle="--", linewidth=1) for each in bounds]
    if lines:
        legend(picture, lines, list(map(str, bounds)), loc="outside lower center", ncols=len(lines))
    return picture
