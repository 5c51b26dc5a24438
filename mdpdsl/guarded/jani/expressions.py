"""JANI's expressions as terms. Functions are written out, and an array is a list of terms."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from mdpdsl.core.diagnostics import did_you_mean
from mdpdsl.core.limits import MAX_NESTING, MAX_SLOTS
from mdpdsl.guarded.jani.document import JsonObject, Numeral
from mdpdsl.guarded.namespace import Namespace
from mdpdsl.guarded.properties import unsupported
from mdpdsl.guarded.terms import BOOLEAN, Term, literal, negation, number, operation
from mdpdsl.language.syntax import Place

RELATIONS = {"=": "==", "≠": "!=", "<": "<", "≤": "<=", ">": ">", "≥": ">="}
_BINARY = (
    RELATIONS | {"∨": "or", "∧": "and", "pow": "**"} | {op: op for op in ("+", "-", "*", "/", "%", "min", "max", "log")}
)
_UNARY = {"¬": "not", "ln": "log"} | {op: op for op in ("floor", "ceil", "abs", "exp")}
_BEYOND = {
    "properties within properties": "filter Pmin Pmax Emin Emax Smin Smax",
    "LTL formulas": "U W R F G",
    "the quantifiers ∀ and ∃": "∀ ∃",
    "derivatives": "der",
    "nondeterministic selections": "nondet",
    "datatypes and options": "dv da ov oa empty",
    "trigonometric functions": "sin cos tan cot sec csc asin acos atan sinh cosh tanh",
}


@dataclass(frozen=True)
class Expressions:
    """What names mean in one place of a model."""

    names: Namespace
    functions: Mapping[str, JsonObject]
    local: Mapping[str, Term] = field(default_factory=dict)  # an automaton's variables
    bound: Mapping[str, Term] = field(default_factory=dict)  # a function's parameters, and an array's index
    depth: int = 0  # of calls

    def member(self, owner: JsonObject, key: str) -> Term:
        return self.term(owner.at, owner[key])

    def wrapped(self, owner: JsonObject, key: str, default: bool | int) -> Term:
        """A member of the form {"exp": ...}, which may be left out."""
        if key not in owner:
            return literal(owner.at, default)
        return self.member(owner.get(key, JsonObject).only("exp"), "exp").expect(literal(owner.at, default).kind)

    def term(self, at: Place, written: object) -> Term:
        if isinstance(written, str):
            return self.bound.get(written) or self.local.get(written) or self.names.term(at, written)
        if isinstance(written, bool):
            return literal(at, written)
        if isinstance(written, Numeral):
            return number(at, written.text)
        if not isinstance(written, JsonObject):
            raise at.error("an expression is expected here")
        if "distribution" in written:
            raise unsupported(written.at, "samples from distributions")
        if "constant" in written:
            if written["constant"] != "e":
                raise unsupported(written.at, "named constants other than e")
            return operation(written.at, "exp", literal(written.at, 1))
        return self._operation(written, written.get("op", str))

    def _operation(self, node: JsonObject, op: str) -> Term:
        at = node.at
        if op in _BINARY:
            return operation(at, _BINARY[op], self.member(node, "left"), self.member(node, "right"))
        if op in _UNARY:
            return operation(at, _UNARY[op], self.member(node, "exp"))
        if op == "ite":
            test = self.member(node, "if").expect(BOOLEAN)
            if test.value is not None:  # so that a recursion on constants ends
                return self.member(node, "then" if test.value else "else")
            return operation(at, "?", test, self.member(node, "then"), self.member(node, "else"))
        if op == "⇒":
            return operation(at, "or", negation(self.member(node, "left")), self.member(node, "right"))
        if op in ("sgn", "trc"):
            x, zero = self.member(node, "exp"), literal(at, 0)
            below = literal(at, -1) if op == "sgn" else operation(at, "ceil", x)
            above = (
                operation(at, "min", operation(at, "ceil", x), literal(at, 1))
                if op == "sgn"
                else operation(at, "floor", x)
            )
            return operation(at, "?", operation(at, "<", x, zero), below, above)
        if op == "aa":
            return operation(at, "[]", self.member(node, "exp"), self.member(node, "index"))
        if op == "av":
            return operation(at, "array", *[self.term(at, item) for item in node.get("elements", list)])
        if op == "ac":
            if not 0 <= (length := self.member(node, "length").integer()) <= MAX_SLOTS:
                raise at.error(f"the length of an array must be in 0..{MAX_SLOTS:,}")
            scopes = (replace(self, bound={**self.bound, node.get("var", str): literal(at, k)}) for k in range(length))
            return operation(at, "array", *[scope.member(node, "exp") for scope in scopes])
        if op == "call":
            return self._call(node)
        if op in ("initial", "deadlock"):
            return self.names.term(at, '"init"' if op == "initial" else '"deadlock"')
        for feature, ops in _BEYOND.items():
            if op in ops.split():
                raise unsupported(at, feature)
        raise at.error(f"there is no operator {op}")

    def _call(self, node: JsonObject) -> Term:
        if (name := node.get("function", str)) not in self.functions:
            raise node.at.error(f"there is no function {name}", did_you_mean(name, self.functions))
        if self.depth == MAX_NESTING:
            raise unsupported(node.at, "functions whose recursion depends on the state")
        function, arguments = self.functions[name], [self.term(node.at, given) for given in node.get("args", list)]
        parameters = [parameter.get("name", str) for parameter in function.objects("parameters")]
        if len(parameters) != len(arguments):
            raise node.at.error(f"{name} takes {len(parameters)} arguments, not {len(arguments)}")
        inner = replace(self, bound=dict(zip(parameters, arguments, strict=True)), depth=self.depth + 1)
        return inner.member(function, "body")
