"""A model with some constants left as symbols, which is a model for each of their values."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property
from typing import cast

import numpy as np
from flint import fmpq_poly

from mdpdsl.core.arrays import Element, group_sums, objects, offsets
from mdpdsl.core.columns import Column, Exact
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import Model, Start
from mdpdsl.core.numbers import ONE, rational
from mdpdsl.core.policy import Policy
from mdpdsl.core.process import Process, Timing
from mdpdsl.numerics.problem import GaveUp
from mdpdsl.numerics.symbolic.rational_functions import FunctionField, Point
from mdpdsl.questions.formulas.conditions import SignCondition
from mdpdsl.questions.solutions import solved
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.solution import Solution

MOST_SYMBOLS = 8
MOST_STATES = 1_000
MOST_ENTRIES = 100_000  # choices and outcomes, in all stages


class Family:
    """`model` and `policy` hold `RationalFunction`s. A policy that goes by name may depend on the symbols."""

    def __init__(self, model: Model, names: Sequence[str], seconds: float, policy: Policy | str | None = None) -> None:
        _refuse_unsuitable(model, names)
        origin = model.origin
        symbolic = origin.symbolic(names) if origin else model
        # With `reachable`, a probability that is now 0 may hide states that the formulas need.
        self.has_more_states = not np.array_equal(symbolic.action, model.action)
        if self.has_more_states and isinstance(policy, Policy):
            advice = "name a policy of the spec, or set the constants so that no probability is 0"
            raise SpecError(Diagnostic("the policy leaves out states that other values can reach", help=advice))
        if isinstance(policy, str):
            assert symbolic.origin
            policy = symbolic.origin.policy(policy)
        if policy and policy.approximate:
            raise SpecError(f"policy {policy.name} has irrational probabilities, so there are no formulas")
        self.field = field = FunctionField(names, seconds)
        self.point: Point = tuple(
            rational(origin.constant(name)) if origin and name != "discount" else model.discount for name in names
        )
        convert = cache(field.convert)
        self.model, self.policy = _mapped(symbolic, convert), policy and _mapped_policy(policy, convert)
        if not origin:
            self.model = replace(
                self.model, criterion=replace(model.criterion, discount=cast(Element, field.convert(fmpq_poly([0, 1]))))
            )
        if timing := self.model.process.timing:
            if convert(self.model.discount).constant is None or (timing.discounted is None) != (model.discount == 1):
                raise SpecError("where steps take time, neither the discount nor an interest of 0 can be symbolic")
            if model.criterion.average and (timing.duration.exact == 0).any():
                raise SpecError("under average there are no formulas if some step takes no time")

    @cached_property
    def folded(self) -> Model:
        """Where each step has a discount of its own, the model with that in its rows."""
        model, timing = self.model, self.model.process.timing
        if timing is None or timing.discounted is None:
            return model
        process = replace(model.process, probability=timing.discounted, timing=None)
        return replace(model, process=process, criterion=replace(model.criterion, discount=ONE))

    @property
    def follows_the_graph(self) -> bool:
        """Whether values can jump where a probability reaches 0, because nothing discounts a long wait."""
        return self.model.horizon is None and self.model.discount == 1

    @cached_property
    def domain(self) -> dict[SignCondition, str]:
        """Where the model is valid and has one shape, and what it is that fails elsewhere."""
        model, convert, process = self.model, self.field.convert, self.model.process
        chances = [*process.probability.exact, *(1 - group_sums(process.probability.exact, process.outcome_start))]
        chances += [weight for rule in (self.policy.rules if self.policy else ()) for weight in rule.weight.exact]
        chances += list(model.start.probability.exact) if model.start else []
        every = [*process.reward.exact, *(() if model.final is None else model.final.exact), model.discount]
        waits = list(process.timing.duration.exact) if process.timing else []
        if process.timing and (discounted := process.timing.discounted) is not None:
            chances += list(discounted.exact)
            waits += list(group_sums(process.probability.exact - discounted.exact, process.outcome_start))
        every += [*chances, *waits]
        chances, numbers = (list(dict.fromkeys(map(convert, each))) for each in (chances, every))
        discount, relation = convert(model.discount), ">" if self.follows_the_graph else ">="
        domain = {SignCondition(convert(number.bottom), "!="): "the model divides by zero" for number in numbers}
        domain |= {SignCondition(chance, relation): "a probability is negative" for chance in chances}
        for relation, fault in (">", "negative"), ("!=", "0"):
            domain |= {SignCondition(convert(wait), relation): f"a time or the interest is {fault}" for wait in waits}
        domain[SignCondition(discount, ">=")] = "the discount is negative"
        domain[SignCondition(1 - discount, ">" if model.horizon is None else ">=")] = "the discount is above 1"
        return {condition: fault for condition, fault in domain.items() if condition.formula.constant is None}

    def is_on_edge(self, point: Point) -> bool:
        return any(formula.top(*point) == 0 for formula, _ in self.domain)

    def fault(self, point: Point) -> str | None:
        """Why there is no model here."""
        for (formula, relation), fault in self.domain.items():
            if formula(point) == 0 if relation == "!=" else formula(point) < 0:
                return fault
        return None

    def solve(self, point: Point) -> Solution:
        """Exactly: the optimum at a point, or the policy's values."""
        if fault := self.fault(point):
            raise SpecError(fault)
        value = cache(lambda number: self.field.convert(number)(point))
        model = _mapped(self.model, value)
        model, settings = replace(model, process=_without_zeros(model.process)), Settings("exact")
        policy = self.policy and _mapped_policy(self.policy, value)
        solution = solved(model, policy, settings)
        if not solution.is_exact:
            raise GaveUp("it cannot be solved exactly in good time")
        return solution


@contextmanager
def refusing_large(model: Model) -> Iterator[None]:
    try:
        yield
    except GaveUp as reason:
        advice = "use a smaller model or fewer symbols; sweep solves a large one at chosen values"
        raise SpecError(Diagnostic(f"{model.name} is too large for formulas: {reason}", help=advice)) from None


def mapped_process(process: Process, change: Callable[[Element], Element]) -> Process:
    timing = process.timing and Timing(
        _each(process.timing.duration, change),
        None if process.timing.discounted is None else _each(process.timing.discounted, change),
    )
    probability, reward = _each(process.probability, change), _each(process.reward, change)
    return replace(process, probability=probability, reward=reward, timing=timing)


def _refuse_unsuitable(model: Model, names: Sequence[str]) -> None:
    entries = model.process.size * (1 if model.is_staged else model.horizon or 1)
    for count, limit, what in [
        (len(names), MOST_SYMBOLS, "symbols"),
        (len(model.states), MOST_STATES, "states"),
        (entries, MOST_ENTRIES, "actions and outcomes"),
    ]:
        if count > limit:
            raise GaveUp(f"it has {count:,} {what}, and the limit is {limit:,}")
    if why := model.approximation:
        advice = "round(x, digits) makes a number exact"
        raise SpecError(Diagnostic(f"an approximate model has no formulas: {why.message}", why.span, why.case, advice))
    if "discount" in names and model.criterion.average:
        raise SpecError("the discount cannot be symbolic: the average criterion has none")
    if not model.origin and list(names) != ["discount"]:
        raise SpecError(f"{model.name} has no constants, so only discount can be symbolic")


def _each(column: Column, change: Callable[[Element], Element]) -> Column:
    return Exact(objects(map(change, column.exact)))


def _mapped(model: Model, change: Callable[[Element], Element]) -> Model:
    return replace(
        model,
        process=mapped_process(model.process, change),
        criterion=replace(model.criterion, discount=change(model.discount)),
        start=model.start and Start(model.start.states, _each(model.start.probability, change)),
        final=None if model.final is None else _each(model.final, change),
        itemise=None,
    )


def _mapped_policy(policy: Policy, change: Callable[[Element], Element]) -> Policy:
    rules = []
    for rule in policy.rules:
        weight = _each(rule.weight, change).exact
        kept = weight != 0
        rules.append(
            replace(rule, start=offsets(kept)[rule.start], choice=rule.choice[kept], weight=Exact(weight[kept]))
        )
    return replace(policy, rules=rules)


def _without_zeros(process: Process) -> Process:
    probability, start = process.probability.exact, process.outcome_start
    kept, ends = probability != 0, group_sums(probability, start) != 1
    return Process(
        process.choice_start,
        offsets(kept)[start],
        process.successor[kept],
        Exact(probability[kept]),
        process.reward,
        ends,
        process.timing and process.timing.take(slice(None), np.flatnonzero(kept)),
    )
