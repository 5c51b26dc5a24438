"""Mathematics, built once for every format: `math("V(", word("cool"), ") = ", exact(value))`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mdpdsl.render.escaping import html_text, latex_text

if TYPE_CHECKING:
    from sympy import Expr

_TOKEN = re.compile(r"[VQ]\*|\.\.\.|[0-9]+(?:\.[0-9]+)?|[A-Za-z]+|[<>~!]=|->|<- |\S")
_ROOT = re.compile(r"\{\\left(\([^()]*)\\right\)\}")  # the arguments of CRootOf
_LONGEST_UNBROKEN = 100  # characters of a formula
_GREEK = ("alpha", "beta", "gamma", "delta", "epsilon", "theta", "lambda", "mu", "rho", "sigma", "tau")
_SIGNS = {  # as typed: in LaTeX, and in MathML
    "V*": ("V^*", "<msup><mi>V</mi><mo>*</mo></msup>"),
    "Q*": ("Q^*", "<msup><mi>Q</mi><mo>*</mo></msup>"),
    "-": ("-", "<mo>−</mo>"),
    "*": (r"\cdot ", "<mo>⋅</mo>"),
    "<=": (r"\le ", "<mo>≤</mo>"),
    ">=": (r"\ge ", "<mo>≥</mo>"),
    "!=": (r"\ne ", "<mo>≠</mo>"),
    "~=": (r"\approx ", "<mo>≈</mo>"),
    "<-": (r"\gets ", "<mo>←</mo>"),
    "->": (r"\to ", "<mo>→</mo>"),
    "...": (r"\dots ", "<mo>…</mo>"),
    "{": (r"\{", '<mo stretchy="false">{</mo>'),
    "}": (r"\}", '<mo stretchy="false">}</mo>'),
    ",": (r",\allowbreak ", "<mo>,</mo>"),
    "inf": (r"\infty ", "<mi>∞</mi>"),
    "alpha": (r"\alpha ", "<mi>α</mi>"),
    "gamma": (r"\gamma ", "<mi>γ</mi>"),
    "pi": (r"\pi ", "<mi>π</mi>"),
}


@dataclass(frozen=True)
class Math:
    """Without `mathml`, a page shows the plain form."""

    plain: str
    latex: str
    mathml: str | None = None

    @property
    def markup(self) -> str:
        return f"<mtext>{html_text(self.plain)}</mtext>" if self.mathml is None else self.mathml


def math(*parts: "str | Math") -> Math:
    """The parts in a row. A string is our own notation, such as `max`, `*`, `<=` or `V*`; users' text needs `word`."""
    pieces = [_notation(part) if isinstance(part, str) else part for part in parts]
    return Math(
        "".join(piece.plain for piece in pieces),
        "".join(piece.latex for piece in pieces),
        "".join(piece.markup for piece in pieces),
    )


def joined(separator: str, parts: Iterable["str | Math"]) -> Math:
    between = _notation(separator)
    return math(*[piece for part in parts for piece in (between, part)][1:])


def word(text: str) -> Math:
    """A name from a spec, or prose, inside mathematics."""
    return Math(text, rf"\textrm{{{latex_text(text)}}}", f"<mtext>{html_text(text).replace(' ', '&nbsp;')}</mtext>")


def fraction(top: str, bottom: str) -> Math:
    """Of two runs of digits."""
    return Math(f"{top}/{bottom}", rf"\frac{{{top}}}{{{bottom}}}", f"<mfrac><mn>{top}</mn><mn>{bottom}</mn></mfrac>")


def subscript(base: "str | Math", index: "str | Math") -> Math:
    base, index = math(base), math(index)
    mathml = f"<msub><mrow>{base.markup}</mrow><mrow>{index.markup}</mrow></msub>"
    return Math(f"{base.plain}_{index.plain}", f"{base.latex}_{{{index.latex}}}", mathml)


def power(base: Math, exponent: int) -> Math:
    base = base if re.fullmatch(r"[0-9.]+", base.plain) else math("(", base, ")")
    mathml = f"<msup><mrow>{base.markup}</mrow><mn>{exponent}</mn></msup>"
    return Math(f"{base.plain}^{exponent}", f"{base.latex}^{{{exponent}}}", mathml)


def formula(expression: "Expr") -> Math:
    """A sympy expression, or an element of one of sympy's fields."""
    import sympy

    expression = expression.as_expr()
    names = {symbol: symbol.name for symbol in expression.free_symbols}
    spelt = {symbol: word(name).latex for symbol, name in names.items() if len(name) > 1 or not name.isascii()}
    spelt |= {symbol: f"\\{name}" for symbol, name in names.items() if name in _GREEK}
    spelt |= {
        symbol: r"\gamma" for symbol, name in names.items() if name == "discount" and "gamma" not in names.values()
    }

    def latex(part: "Expr") -> str:
        text = sympy.latex(part, symbol_names=spelt, mul_symbol=r"\, ")  # or two words would run together
        return _ROOT.sub(r"\1)", text.replace(r"\operatorname", r"\mathrm"))  # with no package, and breakable

    plain, mathml = str(expression), sympy.mathml(expression, printer="presentation")
    top, bottom = sympy.fraction(expression)
    if len(plain) <= _LONGEST_UNBROKEN or bottom == 1:
        return Math(plain, latex(expression), mathml)
    return Math(plain, rf"({latex(top)})\,/\allowbreak\,({latex(bottom)})", mathml)  # TeX breaks no fraction


def _notation(text: str) -> Math:
    forms = [_token(token) for token in map(str.strip, _TOKEN.findall(text))]
    return Math(text, "".join(latex for latex, _ in forms), "".join(mathml for _, mathml in forms))


def _token(token: str) -> tuple[str, str]:
    if token in _SIGNS:
        return _SIGNS[token]
    if token[0].isdigit():
        return token, f"<mn>{token}</mn>"
    if token.isalpha():
        return token if len(token) == 1 else rf"\mathrm{{{token}}}", f"<mi>{token}</mi>"
    return token, f'<mo stretchy="false">{html_text(token)}</mo>'
