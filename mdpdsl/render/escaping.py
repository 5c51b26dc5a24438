"""Users' text, made to stay text in each format."""

import html
import re

from mdpdsl.core.diagnostics import printable

_ARROWS = "rightarrow nearrow uparrow nwarrow leftarrow swarrow downarrow searrow"
_GREEK = "alpha beta gamma delta epsilon theta lambda mu pi rho sigma tau"
_SYMBOLS = dict(zip("→↗↑↖←↙↓↘αβγδεθλμπρστ", f"{_ARROWS} {_GREEK}".split(), strict=True))
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    # LaTeX would otherwise read these as an argument of \\, or as a ligature.
    | {character: f"{{{character}}}" for character in "[]*`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", '"': r'\texttt{"}'}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {sign: rf"\ensuremath{{\{name}}}" for sign, name in _SYMBOLS.items()}
)
_BEYOND_PDFLATEX = re.compile("(?:[^ -~À-ž]|[ÐðÞþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų])+")
_MARKDOWN = re.compile(r"[\\`*<>|$&~]|\](?=[(\[:])|(?<![^\W_])_|_(?![^\W_])|^[#+]|^-(?= |-)")


def plain_text(text: str) -> str:
    """On one line, with no control characters."""
    return printable(text).replace("\n", "\\n").replace("\t", " ")


def abridged(text: str, longest: int) -> str:
    """As plain text, without its middle if it is too long."""
    text, half = plain_text(text), longest // 2
    return text if len(text) <= longest else f"{text[: longest - half - 1]}…{text[-half:]}"


def html_text(text: str) -> str:
    return html.escape(plain_text(text))


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", plain_text(text))


def latex_text(text: str) -> str:
    """For text mode. pdflatex has no fonts for most scripts, so it gets code points where other engines get letters."""

    def either(run: re.Match[str]) -> str:
        points = " ".join(f"U+{ord(character):04X}" for character in run[0])
        return rf"\ifdefined\Umathchar {run[0]}\else{{[{points}]}}\fi{{}}"

    return _BEYOND_PDFLATEX.sub(either, re.sub("-(?=-)", "-{}", plain_text(text).translate(_LATEX)))
