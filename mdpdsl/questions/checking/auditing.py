"""Handing the best of a check's answers to the audit."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import inf, isfinite

from mdpdsl.core.columns import Column
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.numbers import ONE, ZERO, Number, Rational, binary_value, to_float
from mdpdsl.numerics.tuning import AUDITED_ENTRIES
from mdpdsl.proof.audit import AuditFailed, AuditUndecided, Reported, audit
from mdpdsl.questions.tradeoffs.constrained import direction
from mdpdsl.questions.tradeoffs.vertices import weighted_sum
from mdpdsl.solving.optimum import optimise
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.solution import Solution
from mdpdsl.solving.task import Task
from mdpdsl.solving.valuation import Valuation


@dataclass(frozen=True)
class Audit:
    status: str  # holds, fails or skipped
    reason: str


def audit_best(solutions: Iterable[Solution]) -> Audit:
    """The one with the least bound is audited, and the comparison ties the others to it."""
    whole = [each for each in solutions if each.model.horizon is not None or each.at().known is None]
    best = min(whole, key=lambda solution: solution.error_bound, default=None)
    if best is None or not (bound := max(best.error_bound, best.at().bias_bound)) < inf:
        return Audit("skipped", "no backend has a bound for every state")
    if (size := Task(best.model).size) > AUDITED_ENTRIES:
        return Audit("skipped", f"too costly for {size:,} entries")
    try:
        checked = _under_constraints(best) if best.model.constraints else _audited(best)
    except AuditFailed as fault:
        return Audit("fails", f"the answer of {best.backend} is wrong: {fault}")
    except AuditUndecided as reason:
        return Audit("skipped", str(reason))
    return Audit("holds", f"checked {checked}" + f", within the bound of {best.backend}" * bool(bound))


def _audited(solution: Solution) -> str:
    model, bound = solution.model, max(solution.error_bound, solution.at().bias_bound)
    if not bound < inf:
        raise AuditUndecided("a part of the answer has no bound")
    policy = solution.policy if solution.evaluated else None
    stages = [_reported(solution.at(stage), bool(policy)) for stage in range((model.horizon or 0) + 1)]
    # Both sides of an equation may be off by the bound, and the policy may lose twice that.
    return audit(model, stages, 4 * binary_value(bound), policy)


def _under_constraints(best: Solution) -> str:
    """The policy's totals, and the optimum of the model with its constraints priced, each on the model as compiled."""
    model, slack = best.model, 8 * binary_value(best.error_bound)
    columns, weights, charge = [model.of(model.objective)], [ONE], ZERO
    _audited(best)
    for constraint, price in zip(model.constraints, best.multipliers, strict=True):
        _audited(own := best.of(constraint.quantity))
        sign = -1 if constraint.is_upper else 1
        if sign * (_start(own) - constraint.bound) < -binary_value(own.at_start[1]):
            raise AuditFailed(f"its policy does not meet {constraint}")
        columns.append(model.of(constraint.quantity))
        weights.append(price * direction(model, constraint))
        charge += price * sign * constraint.bound
    process = replace(model.process, reward=weighted_sum([each.process.reward for each in columns], weights))
    final = (
        None if model.horizon is None else weighted_sum([x.at(model.horizon).process.reward for x in columns], weights)
    )
    try:
        priced = replace(model, process=process, final=final, minimize=False, constraints=(), itemise=None)
        dual = optimise(priced, Settings("exact" if best.is_exact else "auto", best.tolerance))
    except SpecError as error:
        raise AuditUndecided(f"with its constraints priced, {error.diagnostics[0].message}") from None
    _audited(dual)
    earned, slack = _start(best) * (-1 if model.minimize else 1), slack + binary_value(dual.at_start[1])
    if not isfinite(to_float(dual.at_start[0])) or abs(_start(dual) - charge - earned) > slack:
        if model.discount == 1 and model.horizon is None and not (model.criterion.average or model.criterion.proper):
            raise AuditUndecided("the prices do not rule out the policies that never end")
        raise AuditFailed("the prices do not prove its value")
    return "the policy's totals, the constraints, and the optimum with the constraints priced"


def _start(solution: Solution) -> Rational:
    value, _ = solution.at_start
    return binary_value(value) if isinstance(value, float) else value


def _reported(valuation: Valuation, is_evaluated: bool) -> Reported:
    def numbers(column: Column) -> list[Number]:
        if valuation.is_exact:
            return list(column.exact)
        return [binary_value(x) if isfinite(x) else x for x in column.floats.tolist()]

    assert valuation.rule is not None
    first = valuation.model.process.choice_start[:-1]
    policy = 0 * first if is_evaluated else valuation.rule.choice - first
    return Reported(
        numbers(valuation.value), policy.tolist(), () if valuation.bias is None else numbers(valuation.bias)
    )
