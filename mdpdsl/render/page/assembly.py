"""Filling in page.html. Every text from a spec is escaped here, or reaches the script as JSON."""

import base64
import hashlib
import json
from collections.abc import Mapping
from importlib.resources import files
from string import Template
from typing import Any

from pygments import highlight
from pygments.formatters import HtmlFormatter

from mdpdsl import __version__
from mdpdsl.core.diagnostics import printable
from mdpdsl.core.model import Model
from mdpdsl.language.highlighting import MdpLexer
from mdpdsl.questions.checking.crosscheck import Check
from mdpdsl.render.document import Text
from mdpdsl.render.escaping import html_text
from mdpdsl.render.page.explorer import explorer_data
from mdpdsl.render.page.sections import checked, section
from mdpdsl.render.pictures.canvas import Picture, title_of
from mdpdsl.render.views.check import changes_note
from mdpdsl.render.writers.html import STYLE, fragment
from mdpdsl.solving.solution import Solution

_MOST_LINES, _MOST_CHARACTERS = 500, 40_000  # of the spec


def assembled(solution: Solution, picture: Picture, check: Check, drawing: Mapping[str, Any]) -> str:
    model, script = solution.model, _asset("explorer.js") + _asset("page.js")
    name, _, summary = title_of(model).rpartition(": ")
    banner, details = checked(check)
    *_, data = explorer_data(solution, drawing)
    return Template(_asset("page.html")).substitute(
        name=html_text(name),
        summary=html_text(summary),
        changes=fragment(changes_note(model)),
        verdict=banner,
        picture=_base64(picture.small_png()),
        picture_width=round(picture.get_figwidth() * 100),
        explorer=_asset("explorer.html"),
        values=section(solution),
        check=details,
        spec=fragment(changes_note(model)) + _spec(model),
        version=__version__,
        style=STYLE + _asset("explorer.css") + _asset("page.css"),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )


def _asset(name: str) -> str:
    return (files(__package__) / name).read_text("utf-8")


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _spec(model: Model) -> str:
    if model.origin is None:
        return section(model)
    text = model.origin.source.text
    shown = "".join(text[:_MOST_CHARACTERS].splitlines(keepends=True)[:_MOST_LINES])
    lines = highlight(printable(shown), MdpLexer(stripnl=False), HtmlFormatter(nowrap=True)).splitlines()
    listing = "".join(f'<span class="line">{line}\n</span>' for line in lines)
    rest = [Text(f"This is the beginning. The spec has {len(text.splitlines()):,} lines.")] * (shown != text)
    return f'<pre class="spec" tabindex="0">{listing}</pre>' + (fragment(list(rest)) if rest else "")
