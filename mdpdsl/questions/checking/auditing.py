"""Handing the best of a check's answers to the audit."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf, isfinite

from mdpdsl.core.columns import Column
from mdpdsl.core.numbers import Number, binary_value
from mdpdsl.numerics.tuning import AUDITED_ENTRIES
from mdpdsl.proof.audit import AuditFailed, AuditUndecided, Reported, audit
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
    stages = [_reported(best.at(stage)) for stage in range((best.model.horizon or 0) + 1)]
    try:
        # Both sides of an equation may be off by the bound, and the policy may lose twice that.
        checked = audit(best.model, stages, 4 * binary_value(bound))
    except AuditFailed as fault:
        return Audit("fails", f"the answer of {best.backend} is wrong: {fault}")
    except AuditUndecided as reason:
        return Audit("skipped", str(reason))
    return Audit("holds", f"checked {checked}" + f", within the bound of {best.backend}" * bool(bound))


def _reported(valuation: Valuation) -> Reported:
    def numbers(column: Column) -> list[Number]:
        if valuation.is_exact:
            return list(column.exact)
        return [binary_value(x) if isfinite(x) else x for x in column.floats.tolist()]

    assert valuation.rule is not None
    policy = valuation.rule.choice - valuation.model.process.choice_start[:-1]
    return Reported(
        numbers(valuation.value), policy.tolist(), () if valuation.bias is None else numbers(valuation.bias)
    )
