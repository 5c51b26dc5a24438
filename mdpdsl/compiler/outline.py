"""The statements of a spec, sorted by kind. They may come in any order, so this is the first step."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeVar

from mdpdsl.compiler.findings import Findings
from mdpdsl.core.diagnostics import Diagnostic, Source, SpecError, did_you_mean
from mdpdsl.language import syntax
from mdpdsl.language.builder import literal_value
from mdpdsl.language.syntax import Definition, Literal, Node, Place, Setting

N = TypeVar("N")

CRITERIA = ("discount", "horizon", "average")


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

    @property
    def top(self) -> Place:
        """Where to report what is missing: the first statement."""
        return self.statements[0].at if self.statements else Place(self.source, 0, 1)

    @property
    def groups(self) -> list[syntax.SimilarRows]:
        return [rows for table in self.tables for rows in table.groups]

    @cached_property
    def action_names(self) -> set[Any]:
        names = {action.name for action in self.actions}
        for rows in self.groups:
            label = rows.pattern.action
            if label is None or isinstance(label, Literal):
                names.add(label.value if label else "step")
            else:
                names.update(map(literal_value, set(rows.column("#1"))))
        return names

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
        first: dict[str, Any] = {}
        for name, item in items:
            if first.setdefault(name, item) is not item:
                at, before = item.at, first[name].at  # type: ignore[attr-defined]
                where = f"line {before.span.line}" + ("" if before.source is at.source else f" of {before.source.name}")
                what = "states" if getattr(item, "is_listed", False) else name
                self.findings.add(at, f"{what} is repeated: it is already given on {where}")
        return first
