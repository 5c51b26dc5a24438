"""What all pictures share: a figure that needs no pyplot, colours, and text that stays text."""

import io
import math
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from pathlib import PurePath
from typing import Any

import numpy as np
from matplotlib import font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from PIL import Image

from mdpdsl.core.arrays import Floats
from mdpdsl.core.diagnostics import Note
from mdpdsl.core.model import Model
from mdpdsl.render.document import plain
from mdpdsl.render.escaping import abridged
from mdpdsl.render.views.model import title

INK, MUTED, FAINT, WALL, ACCENT = "#1c2430", "#66707f", "#c5cad3", "#59616e", "#1f66b3"
# Okabe and Ito's colours, which most colour-blind readers can tell apart, and then some more.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#7a5bb0", "#8c6d31", "#999933", "#444444")

_DPI = 130
_LARGEST = 1e300  # beyond this, matplotlib overflows as it lays out an axis


class Picture(Figure):
    """A notebook shows it, whether or not pyplot is in use."""

    def _repr_png_(self) -> bytes:
        return self.encoded("png")

    def small_png(self) -> bytes:
        """In 256 colours, which takes about a third of the room."""
        content = io.BytesIO()
        Image.open(io.BytesIO(self.encoded("png"))).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(
            content, "png"
        )
        return content.getvalue()

    def encoded(self, format: str) -> bytes:
        """As png, svg or pdf, with no date inside."""
        content, undated = io.BytesIO(), {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
        with own_settings(), warnings.catch_warnings(record=True, action="always") as caught:
            self.savefig(content, format=format, dpi=_DPI, metadata=undated.get(format))
        codes = re.findall(r"Glyph (\d+) .* missing", "\n".join(str(warning.message) for warning in caught or ()))
        if missing := "".join(dict.fromkeys(chr(int(code)) for code in codes)):  # matplotlib warns once for each
            advice = "so the picture shows boxes. Install a font that has them, such as one of the Noto family."
            warnings.warn(f"no font has the characters {missing[:20]}, {advice}", Note, stacklevel=2)
        return content.getvalue()


def own_settings() -> AbstractContextManager[None]:
    """Whatever the user's matplotlibrc says, names are never handed to TeX."""
    return rc_context({"text.usetex": False, "text.parse_math": True})


def new_picture(width: float, height: float, heading: str) -> Picture:
    picture = Picture(
        figsize=(width, height), layout=ConstrainedLayoutEngine(h_pad=0.07, w_pad=0.07), facecolor="white"
    )
    lines = [literal(line, int(width * 13)) for line in heading.split("\n")]
    picture.suptitle("\n".join(lines), fontsize=10.5, color=INK)
    return picture


def title_of(model: Model) -> str:
    """A picture gets passed around, so it names the file and not its folder."""
    return plain(title(replace(model, name=PurePath(model.name).name)).text)


def literal(text: str, longest: int = 60) -> str:
    """Matplotlib would read what is between two dollar signs as mathematics."""
    return abridged(text, longest).replace("$", r"\$")


def chart(axes: Axes, x: str = "", y: str = "") -> Axes:
    """Quiet axes, with these labels."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(MUTED)
    axes.tick_params(labelsize=8.5, color=MUTED, labelcolor=INK)
    axes.grid(color=FAINT, linewidth=0.5, alpha=0.6)
    axes.set_axisbelow(True)
    axes.set_xlabel(literal(x), color=INK)
    axes.set_ylabel(literal(y), color=INK)
    return axes


def name_ticks(axis: Axis, values: Sequence[Any], label: Callable[[int], str], inches: float) -> None:
    """Name the places 0, 1, ... of an axis, or as many of them as fit."""
    count, is_across = len(values), isinstance(axis, XAxis)
    longest = max(len(literal(label(place), 24)) for place in np.linspace(0, count - 1, min(count, 30), dtype=int))
    needed = 0.075 * longest + 0.07 if is_across else 0.16
    is_slanted = is_across and longest > 5 and count * needed > inches and not isinstance(values, range)
    room = max(2, int(inches / (0.2 if is_slanted else needed)))
    places: Sequence[int] = range(0, count, math.ceil(count / room))
    if isinstance(values, range) and count > room:
        round_values = MaxNLocator(min(room, 10), integer=True, steps=[1, 2, 5, 10]).tick_values(values[0], values[-1])
        places = [values.index(value) for value in map(int, round_values) if value in values] or places
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_slanted else {}
    axis.set_ticks(places, [literal(label(place), 24) for place in places], **slant)


def legend(
    owner: Axes | Figure, handles: Sequence[Any], labels: Sequence[str], longest: int = 60, **options: Any
) -> None:
    drawn = owner.legend(handles, ["-"] * len(labels), frameon=False, fontsize=8.5, title_fontsize=8.5, **options)
    for text, label in zip(drawn.get_texts(), labels, strict=True):  # a legend may drop a label that begins with _
        text.set_text(literal(label, longest))


def drawable(values: Floats) -> Floats:
    """nan where a value is off any scale."""
    return np.where(np.abs(values) <= _LARGEST, values, np.nan)


def mark_infinite(axes: Axes, x: Floats, values: Floats, colour: str = INK) -> None:
    """A triangle at the top or bottom edge for each value that is off the scale."""
    for sign, edge, marker in (1, 0.97, "^"), (-1, 0.03, "v"):
        if len(places := x[sign * values > _LARGEST]):
            style = {"color": colour, "transform": axes.get_xaxis_transform()}
            axes.plot(places, np.full(len(places), edge), marker, **style)  # type: ignore[arg-type]
            name = "∞" if np.isinf(values[sign * values > _LARGEST]).all() else "huge"
            axes.text(places[0], edge, f"   {'+' if sign > 0 else '−'}{name}", va="center", fontsize=9, **style)  # type: ignore[arg-type]


def with_fonts(picture: Picture) -> Picture:
    """Give each text the installed fonts that have its letters."""
    for text in picture.findobj(Text):
        if not text.get_text().isascii():
            families = dict.fromkeys(filter(None, map(_family_with, text.get_text())))
            text.set_fontfamily(["DejaVu Sans", *families])
    return picture


@cache
def _family_with(character: str) -> str | None:
    """None where the default font has it, or no font does."""
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda font: (font.name != "DejaVu Sans", font.name))
    usable = (
        font for font in fonts if font.weight == 400 and font.style == "normal" and "Last Resort" not in font.name
    )
    name = next(
        (font.name for font in usable if font_manager.get_font(font.fname).get_char_index(ord(character))), None
    )
    return None if name == "DejaVu Sans" else name
