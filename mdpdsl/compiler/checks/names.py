"""Every name means something, every call fits its function, and each is allowed where it stands."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from mdpdsl.compiler.evaluation import rounded
from mdpdsl.compiler.evaluation.scope import Globals
from mdpdsl.compiler.findings import Findings
from mdpdsl.compiler.outline import RACE, Outline
from mdpdsl.compiler.values.functions import BUILTINS
from mdpdsl.compiler.values.signature import Signature
from mdpdsl.core.diagnostics import did_you_mean
from mdpdsl.core.limits import MAX_HEIGHT, MAX_NESTING, MAX_TURNS
from mdpdsl.core.model import VALUE
from mdpdsl.language import syntax
from mdpdsl.language.syntax import Call, Collection, Expression, Name, Node, Place

QUESTIONS = ("V", "Q", "best", "gain", "bias", "price")
OPTIONS = ("policy", "sweeps", "stage", "of")
_ANYWHERE, _IN_CLAIMS = ("bool", "uniform"), ("inf", "states", "optimal")
BUILT_IN_NAMES = frozenset([*_ANYWHERE, *_IN_CLAIMS, "stage", "rest"])

# What an expression may need, and the place where it stands must offer.
STATE, NEXT_STATE, STAGE, CLAIM, HORIZON, AVERAGE = "state", "next state", "stage", "claim", "horizon", "average"

_LACKS = {
    STATE: "{name} is a state variable, and {place} has no current state",
    NEXT_STATE: "{name} is the next state, which {place} cannot read",
    STAGE: "{place} cannot read stage",
    CLAIM: "{name} may be used only in a claim",
    HORIZON: "{name} needs a horizon",
    AVERAGE: "{name} needs the average criterion",
}
_FOREIGN = {
    "True": "write true",
    "False": "write false",
    "range": "write a..b, which includes b",
    "int": "write floor",
    "exponential": "for an exponential wait, write x ~ race({done: RATE})",
} | dict.fromkeys(["real", "rationals", "float"], "a variable that holds any exact number is: state x in rational")


@dataclass
class Uses:
    """What a statement relies on, through the functions that it calls too."""

    needs: dict[str, tuple[str, Place]] = field(default_factory=dict)  # the first name that has each need
    is_sound: bool = True
    height: int = 0
    depth: int = 0  # of calls
    size: int = 0


class NameCheck:
    def __init__(self, outline: Outline, environment: Globals, findings: Findings) -> None:
        self.outline, self.environment, self.findings = outline, environment, findings
        self.of_definition: dict[str, Uses] = {}
        self.has_horizon = False
        self.quantities = list(outline.quantities)

    def expressions(
        self,
        roots: Iterable[Expression | None],
        bound: Iterable[str] = (),
        uses: Uses | None = None,
        race: Call | None = None,
    ) -> Uses:
        uses = uses or Uses()
        for root in filter(None, roots):
            allowed: set[Node] = set()  # names with a meaning of their own where they stand
            below = 0
            for node, inner in syntax.walk(root, frozenset(bound)):
                uses.size += 1
                if isinstance(node, Name):
                    if node.name not in inner and node not in allowed:
                        self._name(node, inner, uses)
                elif race and node is race:
                    self._race(race, uses)
                elif isinstance(node, Call):
                    below = max(below, self._call(node, inner, uses, allowed))
                elif isinstance(node, Collection):
                    shares = node.values or (node.items if node.kind == "list" else ())
                    allowed.update(share for share in shares if syntax.is_name(share, "rest") and self._is_free("rest"))
                elif isinstance(node, syntax.Compare) and "~=" in node.operators:
                    self._rounded(node, uses)
            uses.height = max(uses.height, root.height + below)
            if uses.is_sound and (uses.height > MAX_HEIGHT or uses.depth > MAX_NESTING):
                self._fail(uses, root.at, f"with the functions that it calls, this is nested over {MAX_NESTING} deep")
            if uses.is_sound and uses.size > MAX_TURNS:
                self._fail(uses, root.at, f"with the functions that it calls, this takes over {MAX_TURNS:,} steps")
        return uses

    def allow(self, uses: Uses, place: str, offered: Iterable[str]) -> Uses:
        lacking = uses.needs.keys() - set(offered)
        if {STAGE, HORIZON} <= lacking:  # one of them is enough to say
            lacking.remove(HORIZON if self.has_horizon else STAGE)
        for need in lacking - ({AVERAGE} if CLAIM in lacking else set()):
            name, at = uses.needs[need]
            help = {HORIZON: "add a line such as: horizon 10", AVERAGE: "add the line: average"}.get(need)
            self._fail(uses, at, _LACKS[need].format(name=name, place=place), help)
        return uses

    def action(self, action: syntax.Action) -> Uses:
        head, bound = Uses(), set[str]()
        for parameter in action.parameters:
            self.expressions([parameter.value], bound, head)
            bound.add(parameter.name)
        self.expressions([action.guard], bound, head)
        self.allow(head, "the first line of an action", head.needs.keys() - {NEXT_STATE})
        self._block(action.body, bound, head)
        return head

    def _block(self, block: Sequence[Node], bound: set[str], uses: Uses) -> None:
        """`bound` grows by the locals that the block may assign."""
        for step in block:
            self.expressions(syntax.operands(step), bound, uses, race=self.outline.race(step))
            if isinstance(step, syntax.Assignment | syntax.Loop):
                for target in step.target.leaves():
                    is_read = bool(target.index) or getattr(step, "operator", "=") in ("+=", "-=")
                    self._target(target, is_read, bound, uses)
            if isinstance(step, syntax.Loop):
                inner = (part for part in syntax.steps(step.body) if isinstance(part, syntax.Assignment | syntax.Loop))
                bound.update(name for part in inner for name in part.target.names() if self._is_free(name))
                self._block(step.body, bound, uses)
            for inner_block in step.blocks if isinstance(step, syntax.Branch) else ():
                self._block(inner_block, bound, uses)

    def _target(self, target: syntax.AssignTarget, is_read: bool, bound: set[str], uses: Uses) -> None:
        name = target.name
        if name in self.environment.variables:
            self._fail(uses, target.at, f"{name} is the current state, and never changes", f"assign to {name}'")
        elif name.endswith("'") or (is_read and name not in bound):
            self._name(Name(target.at, name), bound, uses)
        if not name.endswith("'"):
            bound.add(name)

    def _is_free(self, name: str) -> bool:
        return not (name in self.outline.constants or name.rstrip("'") in self.environment.variables or "'" in name)

    def _name(self, node: Name, bound: Iterable[str], uses: Uses) -> None:
        name, environment = node.name, self.environment
        if name.rstrip("'") in environment.variables:
            uses.needs.setdefault(NEXT_STATE if name.endswith("'") else STATE, (name, node.at))
        elif name in self.outline.constants:
            self._inherit(name, uses)
        elif name == "stage" and (self.has_horizon or name not in environment.words):
            uses.needs.setdefault(STAGE, (name, node.at))
            uses.needs.setdefault(HORIZON, (name, node.at))
        elif name in environment.words or name in _ANYWHERE or name[0] == "#":
            pass
        elif name in _IN_CLAIMS or name in self.outline.policies:
            uses.needs.setdefault(CLAIM, (name, node.at))
        elif name.endswith("'"):
            nearest = did_you_mean(name, (f"{variable}'" for variable in environment.variables))
            self._fail(uses, node.at, f"unknown name {name}: only a state variable has a prime", nearest)
        elif name in environment.functions or name in environment.builtins:
            self._fail(uses, node.at, f"{name} is a function", f"call it: {name}(...)")
        else:
            self._fail(uses, node.at, f"unknown name {name}", self._remedy(name, bound))

    def _remedy(self, name: str, bound: Iterable[str]) -> str:
        if name == "rational":
            return "rational is the whole domain of a state variable: state x in rational"
        if name in self.quantities:
            return f"{name} is a quantity, which only a constraint can bound, and a claim read as V(of={name})"
        if name == "rest":
            return "rest is a whole probability, and cannot be part of an expression"
        if f'"{name}"' in self.outline.source.text:
            return f'write "{name}" with its quotes'
        environment = self.environment
        known = [*bound, *environment.variables, *self.outline.constants, *environment.functions, *environment.words]
        return _FOREIGN.get(name) or did_you_mean(name, known) or f'define it, or if it is a word, write "{name}"'

    def _inherit(self, name: str, uses: Uses) -> Uses:
        inner = self.of_definition.get(name, Uses(is_sound=False))
        uses.is_sound &= inner.is_sound
        return inner

    def _call(self, node: Call, bound: Iterable[str], uses: Uses, allowed: set[Node]) -> int:
        """Gives the height of the function's body."""
        name, environment = node.name, self.environment
        if function := environment.functions.get(name):
            self._fit(node, Signature(function.parameters, function.parameters), uses)
            inner = self._inherit(name, uses)
            uses.needs = inner.needs | uses.needs
            uses.size, uses.depth = uses.size + inner.size, max(uses.depth, inner.depth + 1)
            return inner.height
        if name in environment.families:
            if node.keywords or len(node.arguments) not in environment.families[name]:
                count = min(environment.families[name])
                self._fail(uses, node.at, f"the action {name} takes {count} argument{'s' * (count > 1)}, without names")
        elif name == "price":
            self._price(node, bound, uses, allowed)
        elif name == RACE:
            self._fail(uses, node.at, "a race is the whole right side of a draw", "write x ~ race({a: RATE, b: RATE})")
        elif name in QUESTIONS:
            self._question(node, bound, uses, allowed)
        elif name in environment.builtins:
            self._fit(node, BUILTINS[name].signature, uses)
        elif name in environment.words or not self._is_free(name) or name in bound:
            self._fail(uses, node.at, f"{name} takes no arguments", "index with [...], and multiply with *")
        else:
            known = [*environment.functions, *environment.families, *environment.builtins, *QUESTIONS]
            at = node.at._replace(end=node.at.start + node.at.text.index(name) + len(name))
            self._fail(uses, at, f"unknown name {name}", _FOREIGN.get(name) or did_you_mean(name, known))
        return 0

    def _question(self, node: Call, bound: Iterable[str], uses: Uses, allowed: set[Node]) -> None:
        uses.needs.setdefault(CLAIM, (node.name, node.at))
        if node.name in ("gain", "bias"):
            uses.needs.setdefault(AVERAGE, (node.name, node.at))
        known = [*OPTIONS, *self.environment.variables, *["action"] * (node.name == "Q")]
        for keyword in node.keywords:
            value = keyword.value
            if keyword.name not in known:
                help = did_you_mean(keyword.name, known) or f"it takes {', '.join(known)}"
                self._fail(uses, keyword.at, f"{node.name} has no argument {keyword.name}", help)
            elif keyword.name == "stage" and "stage" not in self.environment.variables:
                uses.needs.setdefault(HORIZON, ("stage", keyword.at))
            elif keyword.name == "of" and "of" not in self.environment.variables:
                self._quantity(value, bound, uses, allowed)
            elif keyword.name == "policy" and isinstance(value, Name) and value.name not in bound:
                policies = [*self.outline.policies, "uniform", "optimal"]
                if value.name in policies or value.name not in self.outline.constants:
                    allowed.add(value)
                if (
                    value.name not in [*policies, *self.outline.constants]
                    and "policy" not in self.environment.variables
                ):
                    help = did_you_mean(value.name, policies) or f"the policies are {', '.join(policies)}"
                    self._fail(uses, value.at, f"unknown policy {value.name}", help)

    def _price(self, node: Call, bound: Iterable[str], uses: Uses, allowed: set[Node]) -> None:
        uses.needs.setdefault(CLAIM, (node.name, node.at))
        self._fit(node, Signature(["NAME"], ["NAME"], unnamed=1), uses)
        for argument in node.arguments:
            self._quantity(argument, bound, uses, allowed)

    def _quantity(self, node: Expression, bound: Iterable[str], uses: Uses, allowed: set[Node]) -> None:
        known = [VALUE, *self.quantities]
        if isinstance(node, Name) and node.name not in bound:
            allowed.add(node)
            if node.name not in known:
                help = did_you_mean(node.name, known) or f"the quantities are {', '.join(known)}"
                self._fail(uses, node.at, f"there is no quantity {node.name}", help)

    def _race(self, node: Call, uses: Uses) -> None:
        self._fit(node, Signature(["{a: RATE, ...}"], ["{a: RATE, ...}"], unnamed=1), uses)
        tables = (table for table in node.arguments if isinstance(table, Collection))
        for rate in (rate for table in tables for rate in table.values or table.items):
            if syntax.is_name(rate, "rest") and self._is_free("rest"):
                self._fail(uses, rate.at, "rates have no rest, since they need not sum to 1", "write the rate itself")

    def _rounded(self, node: syntax.Compare, uses: Uses) -> None:
        uses.needs.setdefault(CLAIM, ("~=", node.at))
        for symbol, right in zip(node.operators, node.operands[1:], strict=True):
            if symbol == "~=" and (part := rounded.unwritten(right)):
                message = "the right side of ~= must be a number as written, or lists of them"
                self._fail(uses, part.at, message, "its digits say how close is close; otherwise use ==")

    def _fit(self, node: Call, signature: Signature, uses: Uses) -> None:
        if misfit := signature.misfit(len(node.arguments), [keyword.name for keyword in node.keywords]):
            self._fail(uses, node.at, f"{node.name} {misfit}", f"write {node.name}({signature})")

    def _fail(self, uses: Uses, at: Place, message: str, help: str | None = None) -> None:
        uses.is_sound = False
        self.findings.add(at, message, help)
