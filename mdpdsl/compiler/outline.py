"""The statements of a spec, sorted by kind. They may come in any order, so this is the first step."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

from mdpdsl.compiler.findings import Findings
from mdpdsl.core.diagnostics import Diagnostic, Note, Source, SpecError, did_you_mean
from mdpdsl.core.model import VALUE
from mdpdsl.core.states import Label
from mdpdsl.language import syntax
from mdpdsl.language.builder import literal_value
from mdpdsl.language.syntax import Definition, Literal, Node, Place, Setting

N = TypeVar("N", bound=syntax.Node)

RACE = "race"
CRITERIA = ("discount", "interest", "horizon", "average")


class Outline:
    def __init__(self, source: Source, statements: Sequence[Node]) -> None:
        self.source, self.statements = statements[0].at.source if statements else source, statements
        self.findings = Findings()
        definitions = self._all(Definition)
        named = self._once([(item.name, item) for item in definitions if item.keyword != "policy"])
        self.constants = {name: item for name, item in named.items() if item.keyword == "const"}
        self.functions = {name: item for name, item in named.items() if item.keyword == "def"}
        self.policies = self._once([(item.name, item) for item in definitions if item.keyword == "policy"])
        self.variables = self._once([(item.name, item) for item in self._all(syntax.StateVariable)])
        settings = self._all(Setting)
        self.settings = self._once([(item.keyword.split()[0], item) for item in settings if item.keyword != "exclude"])
        self.exclusions = [item for item in settings if item.keyword == "exclude"]
        self.terminals = self._all(syntax.Terminal)
        self.actions = self._all(syntax.Action)
        self.tables = self._all(syntax.Transitions)
        self.rewards = self._all(syntax.Reward)
        self.claims = self._all(syntax.Claim)
        self.steps = [step for action in self.actions for step in syntax.steps(action.body)]
        in_actions = [step for step in self.steps if isinstance(step, syntax.Reward)]
        in_rows = [reward for rows in self.groups for reward in rows.pattern.rewards]
        self.payments = sorted([*self.rewards, *in_actions, *in_rows], key=lambda reward: reward.at.start)
        self.quantities = self._quantities()
        self.constraints = self._constraints()
        self._check_durations()

    @property
    def top(self) -> Place:
        """Where to report what is missing: the first statement."""
        return self.statements[0].at if self.statements else Place(self.source, 0, 1)

    @property
    def groups(self) -> list[syntax.SimilarRows]:
        return [rows for table in self.tables for rows in table.groups]

    @cached_property
    def action_names(self) -> set[Label]:
        names: set[Label] = {action.name for action in self.actions}
        for rows in self.groups:
            label = rows.pattern.action
            if label is None or isinstance(label, Literal):
                names.add(label.value if label else "step")
            else:
                names.update(map(literal_value, set(rows.column("#1"))))
        return names

    def race(self, step: Node) -> syntax.Call | None:
        """The call in `x ~ race(...)`, unless the spec has a `race` of its own."""
        call = step.value if isinstance(step, syntax.Assignment) and step.operator == "~" else None
        if not isinstance(call, syntax.Call) or call.name != RACE or RACE in self.functions:
            return None
        return None if any(action.name == RACE and action.parameters for action in self.actions) else call

    @cached_property
    def continuous(self) -> list[Node]:
        """The races and the payments `per time`."""
        return [*filter(None, map(self.race, self.steps)), *(reward for reward in self.payments if reward.is_per_time)]

    @property
    def is_timed(self) -> bool:
        return bool(self.continuous) or any(isinstance(step, syntax.Duration) for step in self.steps)

    def _quantities(self) -> dict[str, syntax.Reward]:
        """The first payment to each."""
        first: dict[str, syntax.Reward] = {}
        for reward in self.payments:
            if (name := reward.quantity) and name.name == VALUE:
                self.findings.add(name.at, "value is the objective's own name", "leave it out, or choose another")
            elif name and (before := first.setdefault(name.name, reward)).is_cost != reward.is_cost:
                kind, other = ("cost", "reward") if before.is_cost else ("reward", "cost")
                message = f"{name.name} is a {kind} on line {before.at.span.line}, so it cannot be a {other}"
                self.findings.add(name.at, message, f"write {kind} {name.name}: with a negative number")
        return first

    def _constraints(self) -> list[syntax.SubjectTo]:
        lines, known = self._all(syntax.SubjectTo), [VALUE, *self.quantities]
        self._once([(f"the {'upper' if x.is_upper else 'lower'} bound on {x.quantity.name}", x) for x in lines])
        for name in (line.quantity for line in lines if line.quantity.name not in known):
            help = did_you_mean(name.name, known) or f"a line such as `cost {name.name}: 1` adds to it"
            help = "the objective is called value" if name.name in ("cost", "reward") else help
            self.findings.add(name.at, f"there is no quantity {name.name}", help)
        for bound in (line.bound for line in lines if isinstance(line.bound, syntax.Logic | syntax.Compare)):
            self.findings.add(bound.at, "a bound is a number, not a condition", "write one constraint to a line")
        if lines and "start" not in self.settings:
            self.findings.add(lines[0].at, "a constraint needs a start", "add a line: start STATE")
        return lines

    def _check_durations(self) -> None:
        """`duration = 2` only names a local. A spec that has no time may well have meant that."""
        assignments = (step for step in self.steps if isinstance(step, syntax.Assignment))
        slip = next((step for step in assignments if "duration" in step.target.names()), None)
        if slip is None or any("duration" in syntax.free_names(*syntax.operands(step)) for step in self.steps):
            return
        message, help = "this lets no time pass: it sets a name that nothing reads", "write duration TIME"
        if self.is_timed or "interest" in self.settings:
            self.findings.add(slip.at, message, help)
        else:
            warnings.warn(f"{slip.at.span}: {message}; {help}", Note, stacklevel=2)

    def expect_constant(self, name: str, *others: str) -> None:
        """For a name that is given from outside the spec."""
        known = [*self.constants, *others]
        if name not in known:
            help = f"use --{name}" if name in CRITERIA else did_you_mean(name, known)
            listed = f"the constants are {', '.join(known[:12])}" if known else "it has no constants"
            raise SpecError(Diagnostic(f"{self.source.name} has no constant {name}", help=help or listed))

    def _all(self, kind: type[N]) -> list[N]:
        return [statement for statement in self.statements if isinstance(statement, kind)]

    def _once(self, items: Sequence[tuple[str, N]]) -> dict[str, N]:
        first: dict[str, N] = {}
        for name, item in items:
            if first.setdefault(name, item) is not item:
                at, before = item.at, first[name].at
                where = f"line {before.span.line}" + ("" if before.source is at.source else f" of {before.source.name}")
                what = "states" if getattr(item, "is_listed", False) else name
                self.findings.add(at, f"{what} is repeated: it is already given on {where}")
        return first
