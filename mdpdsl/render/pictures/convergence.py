"""Each backend's distance from V*, step by step."""

from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from mdpdsl.backends.registry import find_backend
from mdpdsl.core.model import Model
from mdpdsl.questions.experiments.convergence import convergence
from mdpdsl.render.document import counted
from mdpdsl.render.pictures.canvas import COLOURS, MUTED, Picture, chart, drawable, legend, new_picture, title_of

_ITERATIVE = ("vi", "gs", "pi", "mpi", "prioritized", "rtdp", "lp")


def convergence_of(model: Model, backends: Sequence[str] = _ITERATIVE, tolerance: float = 1e-6) -> Picture:
    found = convergence(model, backends, tolerance)
    picture = new_picture(7.6, 4.3, title_of(model))
    axes = chart(picture.subplots(), "step", "largest distance from V*")
    floor, key = max(found.floor, tolerance / 1000, 1e-300), {}
    for k, (backend, errors) in enumerate(found.errors.items()):
        steps, shown = np.arange(1, len(errors) + 1), np.maximum(drawable(np.array(errors)), floor)
        style = {"color": COLOURS[k % len(COLOURS)], "marker": "osD^v<>"[k % 7], "markersize": 5, "fillstyle": "none"}
        marked = list(range(len(errors))) if len(errors) <= 12 else [len(errors) - 1]
        label = f"{backend}: {counted(len(errors), 'step')}" + ", unfinished" * (
            not errors[-1] <= max(tolerance, floor)
        )
        label += " (at the start)" * (not find_backend(backend).covers_all_states)
        key[label] = axes.plot(steps, shown, markevery=marked, **style)[0]  # type: ignore[arg-type]
    if tolerance:
        key["tolerance"] = axes.axhline(tolerance, color=MUTED, linestyle="--", linewidth=1)
    axes.set(xscale="log", yscale="log")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if axes.get_xlim()[1] < 500 else (1,)))
    axes.set_xlim(0.9, max(2.2, axes.get_xlim()[1]))
    axes.xaxis.set_minor_formatter(NullFormatter())
    if any(errors[-1] <= floor for errors in found.errors.values()):
        axes.text(
            0.995,
            floor,
            f"{floor:.0e} or less",
            transform=axes.get_yaxis_transform(),
            size=7.5,
            color=MUTED,
            ha="right",
            va="center",
        )
    legend(picture, list(key.values()), list(key), loc="outside right center")
    return picture
