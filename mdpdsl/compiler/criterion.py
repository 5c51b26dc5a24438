"""What is optimised: the discount or the interest, the horizon, or the long-run average."""

from dataclasses import replace

from mdpdsl.compiler.constants import as_expression, is_infinity, layered
from mdpdsl.compiler.evaluation.headroom import headroom
from mdpdsl.compiler.findings import located
from mdpdsl.compiler.program import CheckedSpec
from mdpdsl.compiler.rules.clock import Clock
from mdpdsl.compiler.values import amounts, numbers, scalars
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.functions import exp
from mdpdsl.compiler.values.numbers import Numeric
from mdpdsl.compiler.values.scalars import Scalar
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.limits import MAX_STAGES
from mdpdsl.core.model import Criterion, Overrides
from mdpdsl.core.numbers import Rational
from mdpdsl.language.syntax import Expression, Place

_ONLY_TOTAL = "proper needs discount 1, with no horizon"


@headroom()
def overridden(criterion: Criterion | None, overrides: Overrides) -> Criterion:
    """The criterion of a model that is not a spec. None means that its file gives none."""
    if criterion is None and not changes_criterion(overrides):
        raise SpecError(Diagnostic("the model has no discount", help="give --discount, --horizon or --average"))
    program = CheckedSpec.empty(replace(overrides, constants={}))
    changed = _changed(criterion or Criterion(), overrides, program)
    if at := irrational_discount(program):
        raise at.error("only a spec may have an irrational discount", "give a discount that is an exact number")
    if changed.proper and not _is_total(changed):
        raise SpecError(_ONLY_TOTAL)
    return changed


def changes_criterion(overrides: Overrides) -> bool:
    return replace(overrides, constants={}) != Overrides()


def has_horizon(program: CheckedSpec) -> bool:
    overrides = program.overrides
    if overrides.horizon is not None:
        return not is_infinity(overrides.horizon)
    return "horizon" in program.outline.settings and not overrides.average


def criterion_of(program: CheckedSpec) -> Criterion:
    outline, overrides = program.outline, program.overrides
    discount, interest, horizon, average = map(outline.settings.get, ("discount", "interest", "horizon", "average"))
    for one, other in (average, discount or interest or horizon), (interest, discount):
        if one and other:
            at = max(one.at, other.at, key=lambda place: place.start)
            raise at.error(f"{one.keyword} cannot be used with {other.keyword}", "keep one of them")
    if not (discount or interest or horizon or average or changes_criterion(overrides)):
        constant = outline.constants.get("discount")
        help = "a constant alone does not set it: add the line: discount discount" if constant else None
        at = constant.at if constant else outline.top
        raise at.error("the spec has no discount", help or "add a line such as: discount 0.9, horizon 10, or average")
    if (final := outline.settings.get("final")) and not horizon and overrides.horizon is None:
        raise final.at.error("final needs a horizon", "add a line such as: horizon 10")
    proper = outline.settings.get("proper")
    criterion = _changed(Criterion(proper=bool(proper)), _in_force(program), program)
    if proper and not _is_total(criterion):
        raise proper.at.error(_ONLY_TOTAL, "under any other criterion, remove this line")
    if outline.continuous and criterion.interest is None and (criterion.discount != 1 or "discount" in program.symbols):
        help = "write interest A, under which a unit of time discounts by exp(-A)"
        raise outline.continuous[0].at.error("race and per time need interest, average or discount 1", help)
    if not program.field:
        return criterion
    if "discount" not in program.symbols:
        return replace(criterion, discount=program.field(criterion.discount))
    if criterion.average or criterion.interest is not None or proper:
        reason = "the average criterion has none" if criterion.average else "proper" if proper else "interest"
        raise SpecError(f"the discount cannot be symbolic: {reason}{' sets it' * (not criterion.average)}")
    return replace(criterion, discount=program.symbol("discount", 1).element)


def _is_total(criterion: Criterion) -> bool:
    return criterion.discount == 1 and criterion.horizon is None and not criterion.average


def _in_force(program: CheckedSpec) -> Overrides:
    """The spec's own lines, under what overrides them."""
    settings = program.outline.settings
    written = {name: setting.value for name, setting in settings.items()}
    own = Overrides({}, written.get("discount"), written.get("horizon"), "average" in settings, written.get("interest"))
    return layered(own, program.overrides)


def _changed(criterion: Criterion, overrides: Overrides, program: CheckedSpec) -> Criterion:
    discount, interest, horizon = overrides.discount, overrides.interest, overrides.horizon
    drops_horizon = horizon is not None and is_infinity(horizon)
    given = [part for part in (discount, interest, None if drops_horizon else horizon) if part is not None]
    span = given[0].at.span if given and isinstance(given[0], Expression) else None
    if overrides.average and given:
        raise SpecError(Diagnostic("average cannot be used with a discount or a horizon", span))
    if discount is not None and interest is not None:
        raise SpecError(Diagnostic("interest cannot be used with a discount", span))
    if overrides.average:
        return Criterion(average=True, proper=criterion.proper)
    if not changes_criterion(overrides):
        return criterion
    criterion = replace(criterion, average=False)
    if discount is not None:
        value, at = _discount(discount, program)
        with located(at):
            criterion = replace(criterion, discount=stored(value), interest=None)
    if interest is not None:
        rate, at = _interest(interest, program)
        with located(at):
            rate = numbers.current(rate)
            criterion = replace(criterion, discount=stored(_per_unit(rate, at)), interest=stored(rate))
    if horizon is not None:
        criterion = replace(criterion, horizon=None if drops_horizon else _horizon(horizon, program))
    return criterion


def clock_of(program: CheckedSpec) -> Clock | None:
    """None if every step takes one unit of time, and nothing is paid `per time`."""
    if not program.outline.is_timed:
        return None
    given, top = _in_force(program), program.outline.top
    if "discount" in program.symbols:
        return Clock(program.symbol("discount", 1), None, top)
    if given.interest is not None:
        rate, at = _interest(given.interest, program)
        return Clock(1, None, at) if type(rate) is int and rate == 0 else Clock(None, rate, at)
    discount, at = (1, top) if given.discount is None else _discount(given.discount, program)
    return Clock(discount, None, at)


def irrational_discount(program: CheckedSpec) -> Place | None:
    """Where the discount over one unit of time is irrational."""
    given, value = _in_force(program), None
    if given.discount is not None:
        value, _ = _discount(given.discount, program)
    elif given.interest is not None:
        rate, at = _interest(given.interest, program)
        with located(at):
            value = _per_unit(rate, at)
    return value.at if type(value) is numbers.Real else None


def stored(value: Numeric) -> Rational:
    """A number as a model holds it. An irrational one makes the model approximate, and is kept to 60 digits.

    Near 1 those are the digits of its distance from 1, on which the values depend if it is the discount.
    """
    if type(value) is not numbers.Real:
        return amounts.element(value)
    origin = int(bool(abs(value.ball - 1) < 0.5))
    digits, _, exponent = numbers.ball(scalars.number(scalars.subtract(value, origin))).mid().mid_rad_10exp(60)
    return origin + digits * amounts.element(numbers.power(10, int(exponent), None))


def _evaluated(given: object, name: str, program: CheckedSpec) -> tuple[Scalar, Place]:
    expression = as_expression(given, f"--{name}")
    return program.value(expression, name), expression.at


def _discount(given: object, program: CheckedSpec) -> tuple[Numeric, Place]:
    value, at = _evaluated(given, "discount", program)
    with located(at):
        if numbers.sign(now := numbers.current(value := scalars.number(value))) < 0 or numbers.compare(now, 1) > 0:
            raise EvaluationError(f"the discount must be between 0 and 1, not {scalars.show(now)}")
    return value, at


def _interest(given: object, program: CheckedSpec) -> tuple[Numeric, Place]:
    value, at = _evaluated(given, "interest", program)
    with located(at):
        if numbers.sign(now := numbers.current(value := scalars.number(value))) < 0:
            raise EvaluationError(f"the interest must be 0 or more, not {scalars.show(now)}")
    return value, at


def _per_unit(interest: Numeric, at: Place) -> Numeric:
    return scalars.number(exp(scalars.subtract(0, interest), at=at))


def _horizon(given: object, program: CheckedSpec) -> int:
    value, at = _evaluated(given, "horizon", program)
    with located(at):
        horizon = scalars.integer(value, "the horizon")
        if not 0 <= horizon <= MAX_STAGES:
            raise EvaluationError(f"the horizon must be in 0..{MAX_STAGES:,} stages, not {scalars.show(horizon)}")
    return horizon
