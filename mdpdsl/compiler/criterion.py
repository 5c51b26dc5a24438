"""What is optimised: the discount, the horizon, or the long-run average."""

from typing import Any

from mdpdsl.compiler.constants import as_expression, is_infinity
from mdpdsl.compiler.evaluation.headroom import headroom
from mdpdsl.compiler.findings import located
from mdpdsl.compiler.program import CheckedSpec
from mdpdsl.compiler.values import amounts, numbers, scalars
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.numbers import Formula
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.limits import MAX_STAGES
from mdpdsl.core.model import Criterion, Overrides
from mdpdsl.core.numbers import ONE, Rational
from mdpdsl.language.syntax import Expression, Place


@headroom()
def overridden(criterion: Criterion | None, overrides: Overrides) -> Criterion:
    """The criterion of a model that is not a spec. None means that its file gives none."""
    if criterion is None and not changes_criterion(overrides):
        raise SpecError(Diagnostic("the model has no discount", help="give --discount, --horizon or --average"))
    program = CheckedSpec.empty(Overrides(discount=overrides.discount))
    changed = _changed(criterion or Criterion(), overrides, program)
    if at := irrational_discount(program, changed):
        raise at.error("only a spec may have an irrational discount", "round(x, digits) makes a number exact")
    return changed


def changes_criterion(overrides: Overrides) -> bool:
    return overrides.average or overrides.discount is not None or overrides.horizon is not None


def has_horizon(program: CheckedSpec) -> bool:
    overrides = program.overrides
    if overrides.horizon is not None:
        return not is_infinity(overrides.horizon)
    return "horizon" in program.outline.settings and not overrides.average


def criterion_of(program: CheckedSpec) -> Criterion:
    outline, overrides = program.outline, program.overrides
    discount, horizon, average = map(outline.settings.get, ("discount", "horizon", "average"))
    if average and (other := discount or horizon):
        at = max(average.at, other.at, key=lambda place: place.start)
        raise at.error(f"average cannot be used with {other.keyword}", "keep one of them")
    if not (discount or horizon or average or changes_criterion(overrides)):
        constant = outline.constants.get("discount")
        help = "a constant alone does not set it: add the line: discount discount" if constant else None
        at = constant.at if constant else outline.top
        raise at.error("the spec has no discount", help or "add a line such as: discount 0.9, horizon 10, or average")
    if (final := outline.settings.get("final")) and not horizon and overrides.horizon is None:
        raise final.at.error("final needs a horizon", "add a line such as: horizon 10")
    written = Overrides(
        discount=discount.value if discount and overrides.discount is None else None,
        horizon=horizon.value if horizon and overrides.horizon is None else None,
    )
    criterion = Criterion(average=True) if average else _changed(Criterion(), written, program)
    criterion = _changed(criterion, overrides, program)
    if not program.field:
        return criterion
    if "discount" not in program.symbols:
        return Criterion(program.field(criterion.discount), criterion.horizon, criterion.average)
    if criterion.average:
        raise SpecError("the discount cannot be symbolic: the average criterion has none")
    return Criterion(program.symbol("discount", 1).element, criterion.horizon)


def _changed(criterion: Criterion, overrides: Overrides, program: CheckedSpec) -> Criterion:
    keeps_horizon = overrides.horizon is None
    drops_horizon = not keeps_horizon and is_infinity(overrides.horizon)
    if overrides.average:
        if overrides.discount is not None or not (keeps_horizon or drops_horizon):
            given = overrides.horizon if overrides.discount is None else overrides.discount
            span = given.at.span if isinstance(given, Expression) else None
            raise SpecError(Diagnostic("average cannot be used with a discount or a horizon", span))
        return Criterion(average=True)
    if not changes_criterion(overrides):
        return criterion
    discount = ONE if criterion.average else criterion.discount
    horizon = criterion.horizon if keeps_horizon else None
    if overrides.discount is not None:
        discount = _discount(*_evaluated(overrides.discount, "discount", program))
    if not (keeps_horizon or drops_horizon):
        horizon = _horizon(*_evaluated(overrides.horizon, "horizon", program))
    return Criterion(discount, horizon)


def _evaluated(given: Any, name: str, program: CheckedSpec) -> tuple[Any, Place]:
    expression = as_expression(given, f"--{name}")
    return program.value(expression, name), expression.at


def _discount(value: Any, at: Place) -> Any:
    with located(at):
        now = value.value if type(value) is Formula else scalars.number(value)
        if numbers.sign(now) < 0 or numbers.compare(now, 1) > 0:
            raise EvaluationError(f"the discount must be between 0 and 1, not {scalars.show(now)}")
    if type(value) is numbers.Real:
        return _nearest(value)
    return amounts.element(value)


def _nearest(value: numbers.Real) -> Any:
    """An irrational discount, to 60 digits. `irrational_discount` tells the model that it is approximate."""
    return Rational(numbers.floor(scalars.multiply(value, 10**60)), 10**60)


def irrational_discount(program: CheckedSpec, criterion: Criterion) -> Place | None:
    setting = program.outline.settings.get("discount")
    given = setting and setting.value if program.overrides.discount is None else program.overrides.discount
    if given is None or criterion.average:
        return None
    value, _ = _evaluated(given, "discount", program)
    return value.at if type(value) is numbers.Real else None


def _horizon(value: Any, at: Place) -> int:
    with located(at):
        horizon = scalars.integer(value, "the horizon")
        if not 0 <= horizon <= MAX_STAGES:
            raise EvaluationError(f"the horizon must be in 0..{MAX_STAGES:,} stages, not {scalars.show(horizon)}")
    return horizon
