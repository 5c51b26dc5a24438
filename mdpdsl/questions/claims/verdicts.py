"""Verifying the `expect` lines of a spec, and those of a separate file."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any

from mdpdsl.compiler.constants import is_infinity, layered
from mdpdsl.compiler.criterion import changes_criterion, overridden
from mdpdsl.compiler.evaluation.expressions import constant
from mdpdsl.compiler.evaluation.headroom import headroom
from mdpdsl.compiler.evaluation.scope import Globals, Scope
from mdpdsl.compiler.findings import located
from mdpdsl.compiler.outline import CRITERIA, Outline
from mdpdsl.compiler.program import CheckedSpec
from mdpdsl.compiler.spec import Spec
from mdpdsl.compiler.values import scalars
from mdpdsl.compiler.values.errors import Undecided
from mdpdsl.core.diagnostics import Source, Span, SpecError
from mdpdsl.core.model import Model, Overrides
from mdpdsl.language.parser import parse
from mdpdsl.language.syntax import Claim, Definition, Expression, Literal, Node
from mdpdsl.questions.claims.changes import as_written
from mdpdsl.questions.claims.failures import why_false
from mdpdsl.questions.claims.functions import Questions
from mdpdsl.questions.claims.solutions import Answers

_CLOSENESS = 1e-9  # relative; a bound must be this tight before the numbers that it cannot tell apart may tie
_UNPROVEN_TIE = "this takes numbers for equal that agree within their error bounds; the tie is not proven"


@dataclass(frozen=True)
class Verdict:
    text: str  # the claim as written, without `expect`
    span: Span
    holds: bool
    detail: tuple[str, ...] = ()  # why it does not, or what is not proven about it


def verify_claims(model: Model, extra: Source | None = None) -> list[Verdict]:
    """The spec's claims, on the spec as written; then those of `extra`. One that is malformed raises SpecError."""
    return list(each_verdict(model, extra))


def each_verdict(model: Model, extra: Source | None = None) -> Iterator[Verdict]:
    """As `verify_claims`, one at a time, for a caller that may lose interest."""
    return (judge.verdict(claim) for judge in _judges(model, extra) for claim in judge.claims)


@headroom()
def _judges(model: Model, extra: Source | None) -> list["_Judge"]:
    variants, judges = _Variants(model), []
    if isinstance(model.origin, Spec) and model.origin.program.outline.claims:
        written = as_written(model)
        judges.append(_Judge(variants if written is model else _Variants(written), None))
    judges += [_Judge(variants, _claims_file(extra, model))] if extra else []
    return judges


class _Variants:
    """The model under each `with`, and what has been solved for it."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._known: dict[frozenset[tuple[str, object]], Answers] = {frozenset(): Answers(model)}

    def under(self, changes: Mapping[str, object], overrides: Overrides) -> Answers:
        key = frozenset(changes.items())
        if key not in self._known:
            model = self.model
            if isinstance(model.origin, Spec):
                self._known[key] = Answers(model.origin.recompile(overrides))
            else:
                self._known[key] = Answers(model.with_criterion(overridden(model.criterion, overrides)))
        return self._known[key]


class _Judge:
    """The claims of the spec itself, or with an `outline` those of a separate file."""

    def __init__(self, variants: _Variants, outline: Outline | None) -> None:
        self.variants, self.outline = variants, outline
        origin = variants.model.origin
        self.own = origin.program if isinstance(origin, Spec) else None
        self.base = self._program(Overrides()) if outline or not self.own else self.own
        self.claims = self.base.outline.claims
        self._questions: dict[frozenset[tuple[str, str]], Questions] = {}
        if outline:
            self.base.check_claims()
            self.base.findings.refuse()

    @headroom()
    def verdict(self, claim: Claim) -> Verdict:
        key = frozenset((item.name, item.value.at.text) for item in claim.overrides)
        if key not in self._questions:
            self._questions[key] = self._questions_for(claim)
        questions = self._questions[key]
        with located(claim.at):
            holds, detail = copy_context().run(_decided, claim, questions)
        return Verdict(claim.at.text, claim.at.span, holds, tuple(detail))

    def _questions_for(self, claim: Claim) -> Questions:
        changes = {item.name: item.value for item in claim.overrides}
        if not self.outline:
            texts = {name: value.at.text for name, value in changes.items()}
            answers = self.variants.under(texts, self._overrides(changes, self.base))
            assert isinstance(answers.model.origin, Spec)
            return Questions(answers, answers.model.origin.program)
        program = self._program(self._overrides(changes, self.base)) if changes else self.base
        program.findings.refuse()
        values = self._for_the_model(changes, program)
        literals = {name: v if v == math.inf else Literal(changes[name].at, v) for name, v in values.items()}
        return Questions(self.variants.under(values, self._overrides(literals, self.own)), program)

    def _for_the_model(self, changes: Mapping[str, Expression], program: CheckedSpec) -> dict[str, Any]:
        """The changes that concern it, as values, since the spec does not know the constants of a separate file."""
        values = {}
        for name, value in changes.items():
            if self.own and name in self.own.outline.constants:
                values[name] = program.environment.constants[name]
            elif name in CRITERIA:
                values[name] = math.inf if is_infinity(value) else program.value(value)
        return values

    def _overrides(self, changes: Mapping[str, Expression], program: CheckedSpec | None) -> Overrides:
        constants = {name: value for name, value in changes.items() if program and name in program.outline.constants}
        average = "average" in changes and self.base.value(changes["average"], "with")
        if type(average) is not bool:
            raise changes["average"].at.error(f"average is true or false, not {scalars.describe(average)}")
        overrides = Overrides(
            constants, changes.get("discount"), changes.get("horizon"), average, changes.get("interest")
        )
        if "average" in changes and self.variants.model.criterion.average and not changes_criterion(overrides):
            raise changes["average"].at.error("without average the claim has no criterion", "give it a discount")
        return overrides

    def _program(self, overrides: Overrides) -> CheckedSpec:
        assert self.outline
        model = self.variants.model
        below = self.own.overrides if self.own else Overrides(horizon=model.horizon, average=model.criterion.average)
        program = CheckedSpec(self.outline, layered(below, overrides), None if self.own else _names_of(model))
        program.names.quantities = list(model.quantities)
        program.check_policies()
        program.check_words(model.states.variables)
        return program


def _decided(claim: Claim, questions: Questions) -> tuple[bool, Sequence[str]]:
    """By proof if there is one. A tie that is not proven may bear a claim out, with a remark, but never refutes it."""
    try:
        scope = questions.scope(closeness=0)
        return (True, []) if _holds(claim, scope) else (False, why_false(claim.condition, scope))
    except Undecided as problem:
        reason = f"undecided: {problem.message}"
    if questions.answers.try_harder():
        return _decided(claim, questions)
    with suppress(Undecided):
        if questions.is_approximate:
            scope = questions.scope(_CLOSENESS)
            if _holds(claim, scope):
                return True, [_UNPROVEN_TIE]
            return False, [reason, "if they are equal, the claim fails:", *why_false(claim.condition, scope)]
    return False, [reason]


def _holds(claim: Claim, scope: Scope) -> bool:
    value = constant(claim.condition, scope)
    if type(value) is not bool:
        message = f"a claim must be true or false, and this is {scalars.describe(value)}"
        raise claim.condition.at.error(message, "compare it with == or ~=")
    return value


def _claims_file(source: Source, model: Model) -> Outline:
    """Its statements, after those of the spec but for its claims, and the policies that the file replaces."""
    statements = parse(source)
    if strays := [statement for statement in statements if not isinstance(statement, Claim | Definition)]:
        message = "a claims file may hold only expect, const, def and policy"
        raise SpecError(*(stray.at.diagnostic(message) for stray in strays[:5]))
    added = Outline(source, statements)
    if not added.claims:
        raise added.top.error("this file has no claims", "each is a line that starts with expect")
    inherited: list[Node] = []
    if isinstance(model.origin, Spec):
        outline = model.origin.program.outline
        replaced = {*outline.claims, *(outline.policies.get(name) for name in added.policies)}
        inherited = [statement for statement in outline.statements if statement not in replaced]
    return Outline(source, [*inherited, *statements])


def _names_of(model: Model) -> Globals:
    """The words of a model that has no spec."""
    words, families = set[str](), dict[str, set[int]]()
    for variable in model.states.variables:
        if not isinstance(variable.domain, range):
            words.update(value for value in variable.domain if type(value) is str)
    for action in model.action_names:
        name, bracket, _ = action.partition("(")
        if bracket and action.endswith(")"):
            families[name] = set(range(1, max(action.count(",") + 1, *families.get(name, {0})) + 1))
            words.update(part.strip("() ") for part in action[len(name) :].split(","))
        else:
            words.add(action)
    variables = frozenset(variable.name for variable in model.states.variables)
    return Globals(variables=variables, words={word for word in words if word.isidentifier()}, families=families)
