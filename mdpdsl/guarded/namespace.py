"""The constants, variables, formulas and labels of a model, by name."""

from collections.abc import Callable, Mapping, Sequence

from mdpdsl.compiler.constants import OverrideHistory, as_expression
from mdpdsl.compiler.evaluation.expressions import constant
from mdpdsl.compiler.findings import located
from mdpdsl.compiler.values import scalars
from mdpdsl.compiler.values.numbers import Formula
from mdpdsl.compiler.values.scalars import Scalar
from mdpdsl.core.diagnostics import Diagnostic, SpecError, did_you_mean
from mdpdsl.core.numbers import Rational
from mdpdsl.guarded import terms
from mdpdsl.guarded.checks import GLOBALS
from mdpdsl.guarded.terms import Term
from mdpdsl.language import syntax
from mdpdsl.language.syntax import Place

Definition = Callable[[], Term]
_TYPES = {"bool": terms.BOOLEAN, "array": terms.ARRAY}


class Namespace:
    """A name is worked out when it is first used, so an open constant needs a value only where it matters.

    `given` are the values of `--set`, and `symbols` the constants to leave as symbols. A label keeps its quotes.
    """

    def __init__(self, given: Mapping[str, object], symbols: Sequence[str] = ()) -> None:
        self.given, self.symbols, self.field = given, list(symbols), None
        self.constants: list[str] = []
        self._open: list[tuple[str, Place]] = []
        self._definitions: dict[str, Definition] = {}
        self._terms: dict[str, Term | None] = {}  # None while it is being worked out
        if symbols:
            import sympy

            self.field = sympy.QQ.frac_field(*map(sympy.Symbol, symbols))

    def __contains__(self, name: str) -> bool:
        return name in self._definitions

    def unused(self, name: str) -> str:
        return self.unused(f"{name}_") if name in self else name

    def define(self, at: Place, name: str, definition: Definition) -> None:
        if name in self._definitions:
            raise at.error(f"{name} is declared twice")
        self._definitions[name] = definition

    def define_constant(self, at: Place, name: str, type: str, definition: Definition | None) -> None:
        """`type` is int, real, bool or array."""
        self.define(at, name, lambda: self._constant(at, name, type, definition))
        self.constants.append(name)
        if definition is None and name not in self.given:
            self._open.append((name, at))

    def check_given(self) -> None:
        for name in [*self.given, *self.symbols]:
            self.expect_constant(name)
            self._term(name)

    def expect_constant(self, name: str) -> None:
        if name not in self.constants:
            known = f"the constants are {', '.join(self.constants[:20])}" if self.constants else None
            raise SpecError(
                Diagnostic(f"there is no constant {name}", help=did_you_mean(name, self.constants) or known)
            )

    def term(self, at: Place, name: str) -> Term:
        if name not in self._definitions:
            raise at.error(f"{name} is not declared", did_you_mean(name, self._definitions))
        if name in self._terms and self._terms[name] is None:
            raise at.error(f"{name} refers to itself")
        term = self._term(name)
        if isinstance(term.node, syntax.Name):
            return terms.variable(at, term.node.name, term.kind)
        return term if term.value is None else terms.literal(at, term.value)

    def value(self, name: str) -> Scalar:
        self.expect_constant(name)
        return self._term(name).constant()

    def _term(self, name: str) -> Term:
        if (term := self._terms.get(name)) is None:
            self._terms[name] = None
            try:
                term = self._definitions[name]()
            finally:
                del self._terms[name]
            self._terms[name] = term
        return term

    def _constant(self, at: Place, name: str, type_: str, definition: Definition | None) -> Term:
        def written() -> Term:
            if definition is None:
                settings = [f"--set {other}=..." for other, place in self._open if place.source is at.source]
                for stray in sorted(self.given.keys() - self.constants):
                    if did_you_mean(stray, [name]):
                        self.expect_constant(stray)
                raise at.error(f"the constant {name} has no value", f"give it one: {' '.join(settings[:12])}")
            return definition()

        given = self.given.get(name, OverrideHistory([]))
        for override in given.values if isinstance(given, OverrideHistory) else [given]:
            written = self._overridden(name, as_expression(override, f"--set {name}"), written)
        term = written().expect(_TYPES.get(type_, terms.NUMBER))
        value = term.constant()
        if type_ == "int" and type(value) is not int:
            raise term.at.error(f"{name} is an int, and this is {scalars.show(value)}")
        if self.field is None or name not in self.symbols:
            return term
        if not isinstance(value, int | Rational) or type_ == "bool":
            raise SpecError(f"{name} cannot be symbolic: it is {scalars.describe(value)}, not an exact number")
        return terms.literal(at, Formula(self.field.gens[self.symbols.index(name)], value))

    def _overridden(self, name: str, expression: syntax.Expression, before: Definition) -> Definition:
        """An override is in the language of specs, and may read other constants, or its own earlier value."""

        def definition() -> Term:
            at = expression.at
            for node, _ in syntax.walk(expression):
                if isinstance(node, syntax.Call) and (node.name not in GLOBALS.builtins or not node.arguments):
                    raise node.at.error(f"there is no such function as {node.at.text}")
            read = {n: before() if n == name else self.term(at, n) for n in syntax.free_names(expression)}
            with located():
                value = constant(expression, GLOBALS.scope().binding({n: t.constant() for n, t in read.items()}))
            return _as_term(at, value)

        return definition


def _as_term(at: Place, value: Scalar) -> Term:
    if type(value) is tuple:
        return terms.operation(at, "array", *[_as_term(at, item) for item in value])
    if not scalars.is_number(value):
        raise at.error(f"a constant is a number, true or false, and this is {scalars.describe(value)}")
    return terms.literal(at, value)
