"""Compiling a spec, and what its model can still ask of it."""

import copyreg
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mdpdsl.compiler.assembly import Assembly
from mdpdsl.compiler.checks.names import STAGE
from mdpdsl.compiler.constants import as_expression, layered
from mdpdsl.compiler.criterion import changes_criterion, criterion_of, has_horizon
from mdpdsl.compiler.evaluation.headroom import headroom
from mdpdsl.compiler.findings import located
from mdpdsl.compiler.outline import CRITERIA, Outline
from mdpdsl.compiler.policies import compile_policy
from mdpdsl.compiler.program import CheckedSpec
from mdpdsl.compiler.rules.rulebook import ABSENT, Rulebook
from mdpdsl.compiler.states.declarations import start_states, state_space
from mdpdsl.compiler.states.rationals import OpenSpace
from mdpdsl.compiler.states.reachability import BreadthFirstSearch
from mdpdsl.compiler.states.space import Space
from mdpdsl.compiler.values import scalars
from mdpdsl.compiler.values.grouping import Key, grouped
from mdpdsl.compiler.values.numbers import Formula, Real
from mdpdsl.compiler.values.scalars import Scalar
from mdpdsl.core.arrays import Array, Ints, objects
from mdpdsl.core.diagnostics import Diagnostic, Source, Span, SpecError, did_you_mean
from mdpdsl.core.limits import MAX_NESTING
from mdpdsl.core.model import NO_ACTION, Criterion, Model, Overrides
from mdpdsl.core.numbers import Rational, to_float
from mdpdsl.core.policy import Policy
from mdpdsl.core.states import Label
from mdpdsl.language.parser import parse

_FEW_STATES = 10**5  # up to here, the sound rules of a faulty spec are run too, so that all errors come together


@headroom()
def compile_spec(source: Source, overrides: Overrides = Overrides()) -> Model:  # noqa: B008
    """Raises SpecError, with every independent error that was found."""
    outline = Outline(source, parse(source))
    model = _compiled(outline, overrides, checks_claims=True)
    if not (overrides.constants or changes_criterion(overrides)):  # a policy need not suit other constants
        assert isinstance(model.origin, Spec)
        model.origin.check_policies()
    return model


@headroom()
def constant_value(text: str) -> Label:
    """The value of an expression that names nothing."""
    expression = as_expression(text, "value")
    with located(expression.at):
        value = CheckedSpec.empty(Overrides()).value(expression)
        return scalars.nameable(tuple(value.members) if type(value) is scalars.Set else value, "a value")


class Spec:
    """The `Origin` of a compiled model."""

    def __init__(self, assembly: Assembly, model: Model) -> None:
        self.assembly, self._model = assembly, model
        self._policies: dict[str, Policy] = {}

    @property
    def program(self) -> CheckedSpec:
        return self.assembly.program

    @property
    def source(self) -> Source:
        return self.program.outline.source

    @property
    def policy_names(self) -> Sequence[str]:
        return list(self.program.outline.policies)

    @headroom()
    def policy(self, name: str) -> Policy:
        if name not in self.policy_names:
            help = did_you_mean(name, self.policy_names)
            raise SpecError(Diagnostic(f"{self.source.name} has no policy {name}", help=help))
        if name not in self._policies:
            self._policies[name] = compile_policy(self.program.outline.policies[name], self.program, self._model)
        return self._policies[name]

    def check_policies(self) -> None:
        for name, definition in self.program.outline.policies.items():
            if self._model.horizon is not None or not self.program.needs(STAGE, [definition]):
                with self.program.findings.catching():
                    self.policy(name)
        self.program.findings.refuse()

    def span(self, choice: int) -> Span | None:
        return self.assembly.span(choice)

    def argument(self, name: str, choices: Ints) -> Array:
        known = [parameter.name for action in self.program.outline.actions for parameter in action.parameters]
        if name not in known:
            raise SpecError(Diagnostic(f"no action has an argument {name}", help=did_you_mean(name, known)))
        rulebook, actions = self.assembly.rulebook, self.assembly.action[choices]
        rules = np.where(choices == NO_ACTION, ABSENT, self.assembly.rule[choices])
        groups = grouped(Key(rules, len(rulebook.rules)), Key(actions - NO_ACTION, len(self._model.action_names) + 1))
        pairs = zip(rules[groups.member].tolist(), actions[groups.member].tolist(), strict=True)
        return _as_array([rulebook.rules[rule].argument(action, name) for rule, action in pairs])[groups.of_row]

    def recompile(self, overrides: Overrides) -> Model:
        program = self.program
        return _compiled(program.outline, layered(program.overrides, overrides), program.symbols, earlier=program)

    def symbolic(self, names: Sequence[str]) -> Model:
        model = _compiled(self.program.outline, self.program.overrides, names)
        if model.irrational:
            raise SpecError(replace(model.irrational, message="this number is irrational, so there are no formulas"))
        return model

    @headroom()
    def constant(self, name: str) -> object:
        self.program.outline.expect_constant(name)
        return _plain(self.program.environment.constants[name])


def _as_pickled(assembly: Assembly) -> tuple[Callable[..., Assembly], tuple[object, ...]]:
    """An assembly holds functions and interval numbers, so it travels as its spec, and is compiled again."""
    program = assembly.program
    return _reassembled, (program.outline.source, program.overrides, program.symbols)


@headroom()
def _reassembled(source: Source, overrides: Overrides, symbols: Sequence[str]) -> Assembly:
    spec = _compiled(Outline(source, parse(source)), overrides, symbols).origin
    assert isinstance(spec, Spec)
    return spec.assembly


copyreg.pickle(Assembly, _as_pickled)


def _as_array(values: Sequence["Scalar | None"]) -> Array:
    """Integers if all are those, or else floats if all are numbers or missing, or else objects."""
    if all(isinstance(value, int) for value in values):
        return np.array(values)
    numbers = [value for value in values if value is None or isinstance(value, int | Rational)]
    if len(numbers) < len(values):
        return objects(values)
    return np.array([np.nan if number is None else to_float(Rational(number)) for number in numbers])


def _plain(value: Scalar) -> object:
    if type(value) is scalars.TableValue:
        return {key: _plain(scalars.index(value, key)) for key in value.members}
    if type(value) in (tuple, scalars.Set):
        return tuple(map(_plain, scalars.items(value)))
    return float(value.ball) if type(value) is Real else value.value if type(value) is Formula else value


@headroom()
def _compiled(
    outline: Outline,
    overrides: Overrides,
    symbols: Sequence[str] = (),
    checks_claims: bool = False,
    earlier: CheckedSpec | None = None,
) -> Model:
    try:
        return _checked(CheckedSpec(outline, overrides, symbols=symbols, earlier=earlier), checks_claims)
    except MemoryError:
        message = "this model is larger than memory holds"
    except RecursionError:
        message = f"the values or definitions of this spec are nested more than {MAX_NESTING} deep"
    raise next((variable.at for variable in outline.variables.values()), outline.top).error(message)


def _checked(program: CheckedSpec, checks_claims: bool) -> Model:
    criterion, space = check_without_building(program, checks_claims)
    if space is not None:
        with program.findings.catching():
            if model := _assembled(program, criterion, space):
                return model
    program.findings.refuse()
    raise AssertionError("a statement that is not sound has an error")


def check_without_building(program: CheckedSpec, checks_claims: bool) -> tuple[Criterion | None, Space | None]:
    """The checks that visit no state. Errors go to `program.findings`, and what they leave unknown is None."""
    outline, findings = program.outline, program.findings
    program.check_rules(has_horizon(program))
    program.check_policies()
    if checks_claims:
        program.check_claims()
    criterion = space = None
    if program.is_sound(map(outline.settings.get, CRITERIA)):
        with findings.catching():
            criterion = criterion_of(program)
    if program.is_sound(outline.variables.values()):
        with findings.catching():
            space = state_space(program)
            program.check_words(space.variables)
    return criterion, space


def _assembled(program: CheckedSpec, criterion: Criterion | None, space: Space) -> Model | None:
    outline = program.outline
    shared = [*outline.settings.values(), *outline.exclusions, *outline.terminals, *outline.rewards, *outline.tables]
    if not program.is_sound([*shared, *outline.constraints]):
        return None
    if isinstance(space, OpenSpace):
        start = start_states(program, space)
        if program.findings or criterion is None or start is None:
            return None
        BreadthFirstSearch(program, space, criterion.horizon).reach(start.keys)
        space = space.closed()
    before = len(program.findings)
    rulebook = Rulebook(program, space)
    is_misnamed, start = len(program.findings) > before, start_states(program, space)
    if criterion is None or is_misnamed or (program.findings and space.size * (criterion.horizon or 1) > _FEW_STATES):
        return None
    assembly = Assembly(program, space, criterion, rulebook, start)
    model = assembly.model()
    return replace(model, origin=Spec(assembly, model))
