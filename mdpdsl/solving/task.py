"""From a model, or a policy in it, to the reduction for its criterion; and from the answer back to names and signs."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from mdpdsl.backends.cost import exact_cost
from mdpdsl.core.arrays import Bools, Floats
from mdpdsl.core.columns import Column, Floating, column_of
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import Model
from mdpdsl.core.numbers import ONE
from mdpdsl.core.policy import Policy, Rule
from mdpdsl.core.process import Process
from mdpdsl.numerics.problem import GaveUp, Problem, zeros
from mdpdsl.numerics.q_values import q_column
from mdpdsl.reductions.answer import Answer
from mdpdsl.reductions.time import charged, discounted
from mdpdsl.reductions.total import solve_proper, solve_total
from mdpdsl.reductions.total.cycles import NoTotal
from mdpdsl.solving.average import Bias, bias_in_floats, conserving_choices, solve_average, solve_semi_markov
from mdpdsl.solving.horizon import Staged, Stages, solve_horizon
from mdpdsl.solving.runner import Runner
from mdpdsl.solving.solution import Solution
from mdpdsl.solving.valuation import Valuation, look_ahead


@dataclass(frozen=True)
class Task:
    """Optimise a model, or evaluate a policy, which is to optimise the chain that the policy leaves."""

    model: Model
    policy: Policy | None = None
    initial: Floats | None = field(default=None, compare=False)  # values to begin from, in the user's sign
    relative: bool = False  # whether to report a bound for each state

    @property
    def approximation(self) -> Diagnostic | None:
        if self.policy and self.policy.approximate:
            return self.model.approximation or Diagnostic(f"policy {self.policy.name} has irrational probabilities")
        return self.model.approximation

    @property
    def size(self) -> int:
        return self.model.process.size * (1 if self.model.is_staged else self.model.horizon or 1)

    def affords_fractions(self, most: float) -> bool:
        """Whether the model is approximate is costly to find out, so that is asked last."""
        cost = exact_cost(self.model.process, len(self.model.states), self.model.criterion)
        return cost <= most and not self.approximation

    def problem(self, stage: int = 0) -> Problem:
        is_first = stage != self.model.horizon and (not stage or self.stages.are_alike)
        return self._first_problem if is_first else self._problem(stage)

    @cached_property
    def stages(self) -> Stages:
        vary = self.model.is_staged or (self.policy and len(self.policy.rules) > 1)
        return Stages(self.problem, self.model.horizon or 0, are_alike=not vary)

    def rule(self, stage: int) -> Rule | None:
        return self.policy.at(stage) if self.policy and stage != self.model.horizon else None

    def solve(self, runner: Runner) -> Solution:
        criterion, backend = self.model.criterion, runner.backend
        solve = self._average if criterion.average else self._endless if criterion.horizon is None else self._horizon
        answer, find_stage = solve(replace(runner, approximation=lambda: self.approximation))
        effort, tolerance = answer.effort, runner.job.tolerance
        arrived = answer.is_exact if backend.is_exact else answer.is_within(tolerance, runner.relative)
        falls_short = effort.interrupted or not arrived
        aim = "an exact answer" if backend.is_exact else f"the {'relative ' * runner.relative}tolerance {tolerance:g}"
        return Solution(
            self.model,
            backend.name,
            answer.bound,
            tolerance,
            find_stage,
            shortfall=f"{backend.name} did not reach {aim}: {effort.stopped or 'rounding'}" if falls_short else None,
            interrupted=effort.interrupted,
            evaluated=self.policy.name if self.policy else None,
            steps=effort.steps,
            states_backed_up=effort.backed_up,
            guided=effort.guided,
            relative=runner.relative,
        )

    def _endless(self, runner: Runner) -> tuple[Answer, Callable[[int], Valuation]]:
        problem, solve = self.problem(), solve_proper if self.model.criterion.proper else solve_total
        try:
            answer = runner.solve(problem) if problem.discount < 1 else solve(problem, runner)
        except GaveUp as reason:
            answer = Answer.nothing(problem.process, str(reason))
        except NoTotal as error:
            raise SpecError(self._no_total(error)) from None
        return answer, partial(self._valuation, answer, answer.value)

    def _horizon(self, runner: Runner) -> tuple[Answer, Callable[[int], Valuation]]:
        answers = solve_horizon(self.stages, runner)
        first, exists = answers(0), self.model.exists
        # One bound covers all stages, and so does one share. Otherwise a later stage may miss a relative tolerance.
        must_look = runner.relative and not first.is_exact and not (runner.backend.inducts and first.errors is not None)
        for stage in range(max(1, self.stages.horizon * must_look)):
            worst = replace(answers(stage) if stage else first, known=None if exists is None else exists[stage])
            if not worst.is_within(runner.job.tolerance, runner.relative):
                break
        return worst, partial(self._stage_valuation, answers)

    def _average(self, runner: Runner) -> tuple[Answer, Callable[[int], Valuation]]:
        process = self.problem().process
        answer, bias = (solve_semi_markov if process.timing else solve_average)(process, runner)
        return answer, partial(self._average_valuation, answer, bias)

    def _stage_valuation(self, answers: Staged, stage: int) -> Valuation:
        answer, exists, is_last = answers(stage), self.model.exists, stage == self.model.horizon
        following = column_of(zeros(self.problem(), answer.is_exact)) if is_last else answers(stage + 1).value
        return self._valuation(replace(answer, known=None if exists is None else exists[stage]), following, stage)

    def _average_valuation(self, answer: Answer, bias: Bias | None, stage: int) -> Valuation:
        relative = _RelativeValues(self, answer, bias)
        valuation = self._valuation(answer, answer.value, stage)
        return replace(valuation, find_q=relative.q, find_optimal=relative.optimal, find_bias=relative.bias)

    def _valuation(self, answer: Answer, following: Column, stage: int) -> Valuation:
        rule = self.rule(stage) or Rule.pure(answer.policy)
        valuation = look_ahead(self.model.at(stage), answer.value, following, answer.margin, rule, answer.known)
        return replace(valuation, errors=answer.errors if self.relative else None)

    @cached_property
    def _first_problem(self) -> Problem:
        return self._problem(0)

    def _problem(self, stage: int) -> Problem:
        process, rule, start = self.model.at(stage).process, self.rule(stage), self.model.start
        initial = None if self.initial is None else self.model.signed(Floating(self.initial)).floats
        problem = discounted(rule.chain(process) if rule else process, self.model.discount)
        return replace(problem, start=start.states if start else None, initial=initial)

    def _no_total(self, error: NoTotal) -> Diagnostic:
        model, rule = self.model, self.rule(0)
        choices = rule.choice[rule.start[error.choices]] if rule else error.choices
        states = [model.states.describe(state) for state in np.unique(model.process.state_of[choices])[:9].tolist()]
        cycle = "; ".join(states[:8] + ["..."] * (len(states) > 8))
        span, advice = model.span(int(choices[0])), "use a discount below 1, a horizon, or average"
        if error.kind == NoTotal.BOTH:
            actor = f"policy {self.policy.name}" if self.policy else f"action {model.action_name(int(choices[0]))}"
            message = f"there is no total reward: in state {cycle}, {actor} can lead both to inf and to -inf"
        elif error.kind == NoTotal.ZERO_MEAN:
            message = (
                f"there is no total reward: the rewards cancel on the cycle through {cycle}, so their sum never settles"
            )
        else:
            message = (
                f"the model is approximate, and the cycle through {cycle} has a mean too close to 0 to tell its sign"
            )
        return Diagnostic(message, span, help=advice)


@dataclass(frozen=True)
class _RelativeValues:
    """What rests on the bias. In floats that can cost more than the gain did, so it waits until it is asked for."""

    task: Task
    answer: Answer
    known: Bias | None

    def bias(self) -> tuple[Column, float]:
        return self.task.model.signed(self._bias.column), self._bias.bound

    def q(self) -> Column:
        gain = self.answer.value.take(self._process.state_of)
        return self.task.model.signed(q_column(Problem(self._process, ONE), self._bias.column) + -gain)

    def optimal(self) -> Bools:
        return conserving_choices(self._process, self.answer, lambda: self._bias, is_optimal=self.task.policy is None)

    @cached_property
    def _bias(self) -> Bias:
        return self.known or bias_in_floats(self.task.problem().process.select(self.answer.policy))

    @cached_property
    def _process(self) -> Process:
        return charged(self.task.model.process, self.answer)
