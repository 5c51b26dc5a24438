"""The syntax tree. Every node knows its place in the source, and none is changed once parsing is over."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeGuard

from mdpdsl.core.diagnostics import Diagnostic, Source, Span, SpecError

if TYPE_CHECKING:
    from mdpdsl.core.numbers import Rational

Word: TypeAlias = str | int  # or a whole number or a boolean, which can name a state or an action too


class Place(NamedTuple):
    """The characters `start` .. `end - 1` of a source."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def span(self) -> Span:
        """Its first line."""
        text = self.source.text
        margin = text.rfind("\n", 0, self.start) + 1
        end_column = None if "\n" in self.text else self.end - margin + 1
        return Span(self.source, text.count("\n", 0, margin) + 1, self.start - margin + 1, end_column)

    def diagnostic(self, message: str, help: str | None = None, case: str | None = None) -> Diagnostic:
        return Diagnostic(message, self.span, case, help)

    def error(self, message: str, help: str | None = None, case: str | None = None) -> SpecError:
        return SpecError(self.diagnostic(message, help, case))


@dataclass(eq=False, repr=False)
class Node:
    at: Place


class Expression(Node):
    @cached_property
    def free_names(self) -> frozenset[str]:
        return frozenset(node.name for node, bound in walk(self) if isinstance(node, Name) and node.name not in bound)

    height = 1  # of the tree below, which the parser fills in

    def parts(self) -> Sequence["Expression"]:
        return ()


@dataclass(eq=False, repr=False)
class Literal(Expression):
    value: "Word | Rational"


@dataclass(eq=False, repr=False)
class Name(Expression):
    name: str  # with its prime, if it has one


@dataclass(eq=False, repr=False)
class Operation(Expression):
    operators: Sequence[str]
    operands: Sequence[Expression]

    def parts(self) -> Sequence[Expression]:
        return self.operands


class Unary(Operation):
    """`-a`, `+a` or `not a`."""


class Binary(Operation):
    """`a + b - c`, from left to right. Also `a ** b`, `a..b`, and `a[b]`, whose operator is "[]"."""


class Compare(Operation):
    """`a < b <= c`."""


class Logic(Operation):
    """`a and b and c`, or the same with `or`."""


class Conditional(Operation):
    """`a if b else c if d else e`."""


@dataclass(eq=False, repr=False)
class AssignTarget(Node):
    """What is assigned: a name, one element of it, or with no name several targets."""

    name: str
    index: Expression | None = None
    targets: Sequence["AssignTarget"] = ()

    def leaves(self) -> list["AssignTarget"]:
        return [self] if self.name else [leaf for target in self.targets for leaf in target.leaves()]

    def names(self) -> set[str]:
        return {leaf.name for leaf in self.leaves()}


@dataclass(eq=False, repr=False)
class Generator(Node):
    target: AssignTarget
    domain: Expression
    conditions: Sequence[Expression]


@dataclass(eq=False, repr=False)
class Collection(Expression):
    """A list, set or table. With `generators` it is a comprehension, and has one item."""

    kind: str  # "list", "set" or "table"
    items: Sequence[Expression]  # a table's keys
    values: Sequence[Expression] = ()
    generators: Sequence[Generator] = ()

    def parts(self) -> Sequence[Expression]:
        inner = [part for generator in self.generators for part in (generator.domain, *generator.conditions)]
        return [*inner, *self.items, *self.values]


@dataclass(eq=False, repr=False)
class Named(Node):
    """`name = value` in a call or after `with`, and `name in value` among an action's parameters."""

    name: str
    value: Expression


@dataclass(eq=False, repr=False)
class Call(Expression):
    name: str
    arguments: Sequence[Expression]
    keywords: Sequence[Named]

    def parts(self) -> Sequence[Expression]:
        return [*self.arguments, *(keyword.value for keyword in self.keywords)]


@dataclass(eq=False, repr=False)
class Assignment(Node):
    target: AssignTarget
    operator: str  # "=", "+=", "-=", or "~" for a draw
    value: Expression


@dataclass(eq=False, repr=False)
class Reward(Node):
    is_cost: bool
    value: Expression
    guard: Expression | None = None
    quantity: Name | None = None  # None for the objective
    is_per_time: bool = False


@dataclass(eq=False, repr=False)
class Duration(Node):
    value: Expression


@dataclass(eq=False, repr=False)
class Stop(Node):
    guard: Expression | None


@dataclass(eq=False, repr=False)
class Branch(Node):
    conditions: Sequence[Expression]
    blocks: Sequence[Sequence[Node]]  # one for each condition, then the `else`, which may be empty


@dataclass(eq=False, repr=False)
class Loop(Node):
    target: AssignTarget
    domain: Expression
    body: Sequence[Node]


@dataclass(eq=False, repr=False)
class Definition(Node):
    """`const`, `def` or `policy`."""

    keyword: str
    name: str
    value: Expression
    parameters: Sequence[str] = ()


@dataclass(eq=False, repr=False)
class Setting(Node):
    """A statement that is its keyword and at most one expression. The keyword of `start ~` is "start ~"."""

    keyword: str
    value: Expression | None


@dataclass(eq=False, repr=False)
class SubjectTo(Node):
    quantity: Name
    is_upper: bool
    bound: Expression


@dataclass(eq=False, repr=False)
class StateVariable(Node):
    name: str
    length: Expression | None
    domain: Expression
    is_listed: bool = False  # by `states`, whose items are then the domain


@dataclass(eq=False, repr=False)
class Terminal(Node):
    states: Sequence[Expression]
    guard: Expression | None
    value: Expression | None


@dataclass(eq=False, repr=False)
class Action(Node):
    name: Word
    parameters: Sequence[Named]
    guard: Expression | None
    body: Sequence[Node]


@dataclass(eq=False, repr=False)
class TransitionRow(Node):
    state: Expression
    action: Expression | None
    outcomes: Sequence[tuple[Expression, Expression | None]]  # a successor and its probability
    rewards: Sequence[Reward]

    def expressions(self) -> list[Expression]:
        shares = [share for _, share in self.outcomes if share and not is_name(share, "rest")]
        return shares + [reward.value for reward in self.rewards]


@dataclass(eq=False, repr=False)
class SimilarRows(Node):
    """Rows that differ only in their states, actions and numbers. `pattern` has the name "#k" for blank k."""

    pattern: TransitionRow
    starts: list[int]  # where each row is in the source
    blanks: list[str]  # the text of each blank, row after row

    def column(self, name: str) -> list[str]:
        """The text of one blank in every row."""
        return self.blanks[int(name[1:]) :: len(self.blanks) // len(self.starts)]


@dataclass(eq=False, repr=False)
class Transitions(Node):
    groups: list[SimilarRows]


@dataclass(eq=False, repr=False)
class Claim(Node):
    condition: Expression
    overrides: Sequence[Named]


def walk(root: Expression, bound: frozenset[str] = frozenset()) -> Iterator[tuple[Expression, frozenset[str]]]:
    """Every node of an expression in the order written, with the names that are bound around it."""
    stack = [(root, bound)]
    while stack:
        node, bound = stack.pop()
        yield node, bound
        below = []
        if is_comprehension(node):
            for generator in node.generators:
                below.append((generator.domain, bound))
                bound = bound | generator.target.names()
                below += [(condition, bound) for condition in generator.conditions]
            below += [(part, bound) for part in (*node.items, *node.values)]
        else:
            below = [(part, bound) for part in node.parts()]
        stack += reversed(below)


def free_names(*roots: Expression | None) -> set[str]:
    """The names that these expressions read from around them."""
    return set[str]().union(*(root.free_names for root in roots if root))


def steps(block: Sequence[Node]) -> Iterator[Node]:
    """Every statement of a block, the nested ones included."""
    for step in block:
        yield step
        for inner in step.blocks if isinstance(step, Branch) else [step.body] if isinstance(step, Loop) else []:
            yield from steps(inner)


def operands(step: Node) -> list[Expression]:
    """The expressions of one statement in an action, without those of the blocks below it."""
    found: Sequence[Expression | None] = ()
    if isinstance(step, Assignment):
        found = [step.value, *(leaf.index for leaf in step.target.leaves())]
    elif isinstance(step, Reward):
        found = [step.guard, step.value]
    elif isinstance(step, Duration):
        found = [step.value]
    elif isinstance(step, Stop):
        found = [step.guard]
    elif isinstance(step, Branch):
        found = step.conditions
    elif isinstance(step, Loop):
        found = [step.domain]
    return [expression for expression in found if expression]


def is_comprehension(node: Node) -> TypeGuard[Collection]:
    return isinstance(node, Collection) and bool(node.generators)


def is_range(node: Node) -> bool:
    return isinstance(node, Binary) and node.operators[0] == ".."


def is_name(node: Node | None, name: str) -> bool:
    return isinstance(node, Name) and node.name == name
