"""A spec with its overrides applied: names resolved, constants known, and every statement checked."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from mdpdsl.compiler import constants
from mdpdsl.compiler.checks.inference import TypeInference
from mdpdsl.compiler.checks.names import AVERAGE, CLAIM, HORIZON, NEXT_STATE, QUESTIONS, STAGE, STATE, NameCheck, Uses
from mdpdsl.compiler.checks.words import Vocabulary, check_comparisons, check_constant_names
from mdpdsl.compiler.evaluation.expressions import Given, constant
from mdpdsl.compiler.evaluation.scope import Globals
from mdpdsl.compiler.findings import Findings, located
from mdpdsl.compiler.outline import CRITERIA, Outline
from mdpdsl.compiler.values import scalars
from mdpdsl.compiler.values.numbers import Formula
from mdpdsl.compiler.values.scalars import Scalar
from mdpdsl.core.diagnostics import Source, SpecError, did_you_mean
from mdpdsl.core.model import Overrides
from mdpdsl.core.numbers import Rational
from mdpdsl.core.states import Variable
from mdpdsl.language import syntax
from mdpdsl.language.syntax import Expression, Node

if TYPE_CHECKING:
    from sympy.polys.domains import FractionField


class CheckedSpec:
    """`findings` collects the errors, and a statement that has one, or relies on one that has, is not sound.

    `given` has the names of a model that came from elsewhere. `symbols` are constants to leave as symbols.
    `earlier` is the same spec under other overrides, which lends the constants that they do not affect.
    """

    def __init__(
        self,
        outline: Outline,
        overrides: Overrides,
        given: Globals | None = None,
        symbols: Sequence[str] = (),
        earlier: "CheckedSpec | None" = None,
    ) -> None:
        self.outline, self.overrides, self.symbols = outline, overrides, list(dict.fromkeys(symbols))
        self.findings = Findings()
        self.findings.diagnostics += outline.findings.diagnostics
        self.field = self._field()
        self.chains = chains = constants.definitions(outline, overrides.constants)
        originals = [definition.value for name, definition in outline.constants.items() if name in overrides.constants]
        self.vocabulary = Vocabulary(outline, [*originals, *(link for chain in chains.values() for link in chain)])
        self.environment = self._environment(given or Globals())
        self.names = NameCheck(outline, self.environment, self.findings)
        self.names.has_horizon = "horizon" in outline.settings or overrides.horizon is not None
        self.uses: dict[Node, Uses] = {}
        graph, unchanged = constants.dependencies(outline, chains), set[str]()
        for name in constants.in_order(outline, graph, self.findings):
            if earlier and earlier.chains.get(name) == chains.get(name) and graph[name] <= unchanged:
                unchanged.add(name)
            self._define(name, chains.get(name), earlier if name in unchanged else None)
        self._follow_floats()

    @classmethod
    def empty(cls, overrides: Overrides) -> "CheckedSpec":
        return cls(Outline(Source("", ""), []), overrides)

    def is_sound(self, statements: Iterable[Node | None]) -> bool:
        return all(self.uses[statement].is_sound for statement in statements if statement)

    def needs(self, need: str, statements: Iterable[Node]) -> bool:
        return any(need in self.uses[statement].needs for statement in statements)

    def is_rational(self, variable: syntax.StateVariable) -> bool:
        return syntax.is_name(variable.domain, "rational") and "rational" not in self.outline.constants

    def value(self, expression: Expression, place: str = "a constant") -> Scalar:
        """A constant expression that is not among the statements, checked and evaluated."""
        findings = Findings()
        check = NameCheck(self.outline, self.environment, findings)
        check.of_definition = self.names.of_definition
        is_sound = check.allow(check.expressions([expression]), place, ()).is_sound
        (findings if findings or is_sound else self.findings).refuse()
        with located():
            return constant(expression, self.environment.scope())

    def symbol(self, name: str, value: Scalar) -> Formula:
        value = value.value if type(value) is Formula else value
        assert self.field
        if type(value) is bool or not isinstance(value, (int, Rational)):
            raise SpecError(f"{name} cannot be symbolic: it is {scalars.describe(value)}, not an exact number")
        return Formula(self.field.gens[self.symbols.index(name)], value)

    def check_rules(self, has_horizon: bool) -> None:
        outline, names = self.outline, self.names
        timed = [STATE, STAGE] + [HORIZON] * has_horizon
        for variable in outline.variables.values():
            domain = None if self.is_rational(variable) else variable.domain
            self._check(variable, [variable.length, domain], "the domain of a state variable", ())
        for constraint in outline.constraints:
            self._check(constraint, [constraint.bound], "a constraint's bound", ())
        for keyword, setting in outline.settings.items():
            self._check(setting, [setting.value], keyword, [*timed, HORIZON] if keyword == "final" else ())
        for exclusion in outline.exclusions:
            self._check(exclusion, [exclusion.value], "exclude", [STATE])
        for terminal in outline.terminals:
            listed = names.allow(names.expressions(terminal.states), "a list of terminal states", ())
            uses = names.expressions([terminal.guard, terminal.value], uses=Uses(is_sound=listed.is_sound))
            self.uses[terminal] = names.allow(uses, "terminal", timed)
        for reward in outline.rewards:
            self._check(reward, syntax.operands(reward), "a reward", [*timed, NEXT_STATE])
        for table in outline.tables:
            parts = [part for rows in table.groups for part in rows.pattern.expressions()]
            self._check(table, parts, "a row", [*timed, NEXT_STATE])
        for action in outline.actions:
            self.uses[action] = names.allow(names.action(action), "an action", [*timed, NEXT_STATE])

    def check_policies(self) -> None:
        """One that reads `stage` may be meant for a claim that gives a horizon."""
        changed = {item.name for claim in self.outline.claims for item in claim.overrides}
        offered = [STATE, STAGE] + [HORIZON] * (self.names.has_horizon or HORIZON in changed)
        for policy in self.outline.policies.values():
            self._check(policy, [policy.value], "a policy", offered)

    def check_claims(self) -> None:
        """They may be meant for the criterion of the spec, or for that of the overrides."""
        outline = self.outline
        offered = {HORIZON} if self.names.has_horizon else set()
        offered |= {AVERAGE} if AVERAGE in outline.settings or self.overrides.average else set()
        for claim in outline.claims:
            changed = {item.name for item in claim.overrides}
            self._check(claim, [claim.condition], "a claim", {CLAIM} | ((offered | changed) & {HORIZON, AVERAGE}))
            if _is_never_boolean(claim.condition, self.environment):
                self.findings.add(claim.condition.at, "a claim must be true or false", "compare it with == or ~=")
            for item in claim.overrides:
                known = [*outline.constants, *CRITERIA]
                if item.name not in known:
                    self.findings.add(item.at, f"there is no constant {item.name}", did_you_mean(item.name, known))
                elif not (item.name == "horizon" and constants.is_infinity(item.value)):
                    new_words = self.vocabulary.declared_by(item.value)
                    self.names.allow(self.names.expressions([item.value], new_words), "with", ())

    def check_words(self, variables: Sequence[Variable]) -> None:
        outline = self.outline
        inference = TypeInference(self.environment, {variable.name: variable for variable in variables})
        self.vocabulary.check_mixing(inference, self.findings)
        check_constant_names(outline, {variable.name: variable.domain for variable in variables}, self.findings)
        for definition in (*outline.functions.values(), *outline.policies.values()):
            check_comparisons([definition.value], inference, self.findings, definition.parameters)
        for action in outline.actions:
            roots = [part for step in syntax.steps(action.body) for part in syntax.operands(step)]
            roots += [parameter.value for parameter in action.parameters]
            check_comparisons(filter(None, [action.guard, *roots]), inference.within(action), self.findings)
        others = [setting.value for setting in (*outline.settings.values(), *outline.exclusions)]
        others += [part for terminal in outline.terminals for part in (terminal.guard, terminal.value)]
        others += [part for reward in outline.rewards for part in syntax.operands(reward)]
        others += [part for rows in outline.groups for part in rows.pattern.expressions()]
        check_comparisons(filter(None, others), inference, self.findings)

    def _check(self, statement: Node, roots: Sequence[Expression | None], place: str, offered: Iterable[str]) -> None:
        self.uses[statement] = self.names.allow(self.names.expressions(roots), place, offered)

    def _field(self) -> "FractionField | None":
        for name in self.symbols:
            self.outline.expect_constant(name, "discount")
        if not self.symbols:
            return None
        import sympy

        return sympy.QQ.frac_field(*map(sympy.Symbol, self.symbols))

    def _environment(self, given: Globals) -> Globals:
        outline, families = self.outline, dict(given.families)
        for action in outline.actions:
            if action.parameters:
                families.setdefault(str(action.name), set()).add(len(action.parameters))
        variables = given.variables | outline.variables.keys()
        for name, definition in (outline.constants | outline.functions).items():
            if name in variables:
                message = f"{name} is named like a state variable"
                self.findings.add(definition.at, message, "rename one of them")
        return Globals({}, outline.functions, frozenset(variables), self.vocabulary.words | given.words, families)

    def _define(self, name: str, chain: Sequence[Expression] | None, lender: "CheckedSpec | None") -> None:
        names, environment = self.names, self.environment
        for link in chain or [self.outline.functions[name].value]:
            if link.has_floats if isinstance(link, Given) else environment.reads_floats(link):
                environment.from_floats.add(name)
        if chain is None:
            function = self.outline.functions[name]
            uses = names.expressions([function.value], function.parameters)
            names.of_definition[name] = names.allow(uses, "a function", uses.needs.keys() - {NEXT_STATE})
            return
        uses = names.allow(names.expressions(chain[1:], [name], names.expressions(chain[:1])), "a constant", ())
        if uses.is_sound and lender:
            environment.constants[name] = lender.environment.constants[name]
        elif uses.is_sound:
            with self.findings.catching():
                value = constant(chain[0], environment.scope())
                for link in chain[1:]:
                    value = constant(link, environment.scope().binding({name: value}))
                with located(chain[-1].at):
                    scalars.expect_items(scalars.weight(value))
                self.environment.constants[name] = self.symbol(name, value) if name in self.symbols else value
        names.of_definition[name] = Uses(is_sound=name in self.environment.constants)

    def _follow_floats(self) -> None:
        """Add the locals that are computed from floats to the names that hold them."""
        for step in (step for action in self.outline.actions for step in syntax.steps(action.body)):
            if (
                isinstance(step, syntax.Assignment)
                and step.operator != "~"
                and self.environment.reads_floats(step.value)
            ):
                self.environment.from_floats |= step.target.names()


def _is_never_boolean(node: Expression, environment: Globals) -> bool:
    if isinstance(node, syntax.Call):
        return node.name in QUESTIONS and node.name not in environment.functions
    if isinstance(node, syntax.Binary | syntax.Unary):
        return node.operators[0] not in ("[]", "not")
    return isinstance(node, syntax.Collection) or (isinstance(node, syntax.Literal) and type(node.value) is not bool)
