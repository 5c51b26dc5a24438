"""Expressions over the state variables, typed, with constants folded, for the compiler's evaluator."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeAlias, cast

from mdpdsl.compiler.evaluation.expressions import constant
from mdpdsl.compiler.findings import located
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.numbers import Real, tidy
from mdpdsl.compiler.values.scalars import Scalar
from mdpdsl.core.limits import MAX_HEIGHT
from mdpdsl.core.numbers import Rational, parse_rational
from mdpdsl.guarded.checks import GLOBALS
from mdpdsl.language import syntax
from mdpdsl.language.syntax import Place

Kind: TypeAlias = Literal["a number", "true or false", "an array"]
NUMBER: Kind = "a number"
BOOLEAN: Kind = "true or false"
ARRAY: Kind = "an array"

_LONGEST_KEY = 10**7
_LOGIC = ("and", "or")
_ORDERS = ("<", "<=", ">", ">=")
_EQUALITIES = ("==", "!=")
_ARITHMETIC = ("+", "-", "*", "/", "%", "**", "[]")


@dataclass(eq=False, slots=True)
class Term:
    """Terms with the same `key` have the same value in every state. An array is always a list of its items."""

    node: syntax.Expression
    kind: Kind
    key: str
    reads: frozenset[str] = frozenset()
    operator: str = ""
    operands: Sequence["Term"] = ()
    height: int = 1

    @property
    def at(self) -> Place:
        return self.node.at

    @property
    def value(self) -> "Scalar | None":
        """Of a literal, and otherwise None."""
        return self.node.value if isinstance(self.node, syntax.Literal) else None

    def expect(self, kind: Kind) -> "Term":
        if self.kind != kind:
            raise self.at.error(f"this is {self.kind}, where {kind} is needed")
        return self

    def constant(self) -> Scalar:
        if self.reads:
            raise self.at.error(f"this must be constant, but it depends on {min(self.reads)}")
        with located():
            return constant(self.node, GLOBALS.scope())

    def integer(self) -> int:
        if type(value := self.constant()) is not int:
            raise self.at.error("this must be a whole number")
        return value


def key_of(value: Scalar) -> str:
    """Irrational numbers are never known to be equal, and Python refuses to write a long integer in decimal."""
    return f"real{id(value)}" if type(value) is Real else hex(value) if type(value) is int else repr(value)


def literal(at: Place, value: Scalar) -> Term:
    node = syntax.Literal(at, cast(Rational, value))  # the evaluator hands back any value as it is
    return Term(node, BOOLEAN if type(value) is bool else NUMBER, key_of(value))


def number(at: Place, text: str) -> Term:
    try:
        return literal(at, int(text) if len(text) < 19 and text.isdigit() else tidy(parse_rational(text)))
    except ValueError as error:
        raise at.error(str(error)) from None


def variable(at: Place, name: str, kind: Kind) -> Term:
    return Term(syntax.Name(at, name), kind, f"${name!r}", frozenset([name]))


def operation(at: Place, operator: str, *operands: Term) -> Term:
    """An operator or a function of the spec language, `?` for `a ? b : c`, or `array`."""
    if operator in _LOGIC:
        return _logic(at, operator, operands)
    if operator == "?":
        return _conditional(at, *operands)
    if operator == "[]":
        return _item(at, *operands)
    if operator == "not" and operands[0].operator == "not":
        return operands[0].operands[0]
    like_first = operator in (*_EQUALITIES, "array", "agreed") and operands
    kind = operands[0].kind if like_first else BOOLEAN if operator == "not" else NUMBER
    for operand in operands:
        operand.expect(kind)
    is_condition = operator in _ORDERS or operator in _EQUALITIES
    return _combined(at, operator, operands, ARRAY if operator == "array" else BOOLEAN if is_condition else kind)


def negation(term: Term) -> Term:
    return operation(term.at, "not", term)


def within(value: Term, domain: range, subject: str) -> Term:
    """The value, which fails unless it is in the domain."""
    return operation(value.at, "within", value, *(literal(value.at, x) for x in (domain.start, domain.stop, subject)))


def substituted(term: Term, values: Mapping[str, Term]) -> Term:
    if not any(name in values for name in term.reads):
        return term
    if isinstance(term.node, syntax.Name):
        return values[term.node.name]
    return operation(term.at, term.operator, *[substituted(operand, values) for operand in term.operands])


def factors(term: Term, operator: str = "and") -> list[Term]:
    """The conditions whose `and`, or whose `or`, a condition is, in the order of evaluation."""
    if term.operator == operator:
        parts = term.operands
    elif term.operator == "not" and (inner := term.operands[0]).operator in _LOGIC and inner.operator != operator:
        parts = [negation(part) for part in inner.operands]
    else:
        return [] if term.value is (operator == "and") else [term]
    return [factor for part in parts for factor in factors(part, operator)]


def leaves(term: Term) -> list[Term]:
    """The numbers or truth values of a term, however deep its arrays are nested."""
    return [leaf for item in term.operands for leaf in leaves(item)] if term.kind == ARRAY else [term]


def _logic(at: Place, operator: str, operands: Sequence[Term]) -> Term:
    neutral, kept = operator == "and", list[Term]()
    for operand in operands:
        if operand.expect(BOOLEAN).value is not neutral:
            kept += operand.operands if operand.operator == operator else [operand]
    if not kept or any(operand.value is not None for operand in kept):
        return literal(at, neutral != bool(kept))
    return kept[0] if len(kept) == 1 else _combined(at, operator, kept, BOOLEAN)


def _conditional(at: Place, test: Term, yes: Term, no: Term) -> Term:
    no.expect(yes.kind)
    if test.expect(BOOLEAN).value is not None:
        return yes if test.value else no
    if yes.kind == ARRAY:
        return operation(at, "array", *[_conditional(at, test, *pair) for pair in _columns(at, [yes, no])])
    return _combined(at, "?", (test, yes, no), yes.kind)


def _item(at: Place, array: Term, index: Term) -> Term:
    if not (items := array.expect(ARRAY).operands):
        raise at.error("this array is empty")
    if (checked := within(index, range(len(items)), "the index")).value is not None:
        return items[checked.integer()]
    if items[0].kind == ARRAY:
        columns = (operation(at, "array", *column) for column in _columns(at, items))
        return operation(at, "array", *[_item(at, column, index) for column in columns])
    return _combined(at, "[]", (array, checked), items[0].kind)


def _columns(at: Place, arrays: Sequence[Term]) -> list[tuple[Term, ...]]:
    if len({len(array.operands) for array in arrays}) > 1:
        raise at.error("the state decides between arrays of different lengths here, which is not supported")
    return list(zip(*(array.operands for array in arrays), strict=True))


def _combined(at: Place, operator: str, operands: Sequence[Term], kind: Kind) -> Term:
    node = _node(at, operator, [operand.node for operand in operands])
    reads = frozenset().union(*[operand.reads for operand in operands])
    if not reads and kind != ARRAY:
        with suppress(EvaluationError):  # which is an error only if some state needs the value
            return literal(at, constant(node, GLOBALS.scope()))
    keys, height = [operand.key for operand in operands], 1 + max([0, *[operand.height for operand in operands]])
    if height > MAX_HEIGHT or sum(map(len, keys)) > _LONGEST_KEY:
        raise at.error("this expression is too large, with the formulas and functions in it written out")
    return Term(node, kind, f"{operator}({','.join(keys)})", reads, operator, operands, height)


def _node(at: Place, operator: str, parts: list[syntax.Expression]) -> syntax.Expression:
    between = [operator] * (len(parts) - 1)
    if operator in _LOGIC:
        return syntax.Logic(at, between, parts)
    if operator in _ORDERS or operator in _EQUALITIES:
        return syntax.Compare(at, between, parts)
    if operator in _ARITHMETIC:
        return syntax.Binary(at, between, parts)
    if operator == "not":
        return syntax.Unary(at, [operator], parts)
    if operator == "?":
        return syntax.Conditional(at, ["if", "else"], [parts[1], parts[0], parts[2]])
    return syntax.Collection(at, "list", parts) if operator == "array" else syntax.Call(at, operator, parts, ())
