"""`V`, `Q`, `best`, `gain`, `bias` and `price`: the functions through which a claim asks about a model."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial, reduce
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from mdpdsl.compiler.checks.names import OPTIONS, QUESTIONS
from mdpdsl.compiler.evaluation.scope import NAMES, Scope
from mdpdsl.compiler.policies import ActionValues, compile_policy
from mdpdsl.compiler.program import CheckedSpec
from mdpdsl.compiler.states.declarations import no_state_help
from mdpdsl.compiler.states.space import Space
from mdpdsl.compiler.values import numbers, scalars
from mdpdsl.compiler.values.errors import EvaluationError, Undecided
from mdpdsl.compiler.values.functions import count
from mdpdsl.compiler.values.scalars import UNIFORM, Scalar, Set, show
from mdpdsl.core.arrays import Ints, members
from mdpdsl.core.columns import Column, Floating, exact_column
from mdpdsl.core.diagnostics import SpecError, did_you_mean
from mdpdsl.core.limits import MAX_STAGES
from mdpdsl.core.numbers import rational
from mdpdsl.core.policy import Policy, Rule
from mdpdsl.language.syntax import Place
from mdpdsl.questions.claims.solutions import Answers
from mdpdsl.solving.solution import Solution
from mdpdsl.solving.valuation import Valuation


class _Subject(NamedTuple):
    """What one call looks at."""

    valuation: Valuation
    bound: float
    stage: int
    solution: Solution | None  # None after some sweeps


class Questions:
    def __init__(self, answers: Answers, program: CheckedSpec) -> None:
        self.answers, self.model, self.program = answers, answers.model, program
        self.actions = ActionValues(self.model, program.environment.words)
        self.is_approximate = bool(self.model.approximation)  # or some policy that a claim names is
        self._policy = cache(self._find_policy)
        self._of = cache(self._aimed_at)
        self._states = cache(lambda: tuple(self.model.states))

    def scope(self, closeness: float) -> Scope:
        """Numbers whose bounds overlap, and are within a relative `closeness`, tie. Call it in a context of its own."""
        environment = self.program.environment
        numbers.closeness.set(closeness)
        policies = {
            name: partial(str, name) for name in (*self.program.outline.policies, "optimal", *self.model.every_quantity)
        }
        extras: dict[str, Callable[[], Scalar]] = {**NAMES, **policies, "inf": lambda: math.inf, "states": self._states}
        builtins: dict[str, Any] = {**environment.builtins, **{name: partial(self._ask, name) for name in QUESTIONS}}
        return replace(environment, builtins=builtins, extras=extras, label=self.actions.label).scope()

    def _ask(self, name: str, at: Place, arguments: list[Scalar], keywords: dict[str, Scalar]) -> Scalar:
        variables = self.program.environment.variables
        if name == "price":
            return self._price(arguments[0])
        if "of" in keywords and (arguments or "of" not in variables):
            return self._of(keywords.pop("of"))._ask(name, at, arguments, keywords)
        options = {key: keywords.pop(key) for key in OPTIONS if key in keywords and (arguments or key not in variables)}
        if name in ("gain", "bias") and not (self.model.criterion.average and "sweeps" not in options):
            raise EvaluationError(f"{name} needs the average criterion, and takes no sweeps")
        action = None
        if name == "Q":
            if not arguments and ("action" not in keywords or "action" in variables):
                raise EvaluationError("Q needs an action", "write Q(STATE, ACTION)")
            action = keywords.pop("action") if "action" in keywords and "action" not in variables else arguments.pop()
        is_start = name in ("V", "gain") and not (arguments or keywords or options)
        if self.model.constraints and "policy" not in options and not is_start:
            message = "under constraints only V() is an optimum, so this needs a policy"
            raise EvaluationError(message, "add policy=optimal, or of=value to set the constraints aside")
        view = self._view(**options)
        is_optimum = view.solution and not view.solution.evaluated
        needs_bias = self.model.criterion.average and is_optimum and name not in ("V", "gain")
        if needs_bias and not (view.valuation.is_exact or self.answers.has_best_bias):
            raise Undecided("floating point has found the best gain, but not the best bias")
        weights = self._located(arguments, keywords, view.stage)
        if name == "best":
            if len(weights) > 1:
                raise EvaluationError("best needs one state, and start has several")
            return self._best(view, weights[0][0])
        read = partial(self._q, view, action) if action is not None else partial(self._value, view, name == "bias")
        return scalars.total(scalars.multiply(weight, read(state)) for state, weight in weights)

    def _aimed_at(self, quantity: Scalar) -> "Questions":
        """The same questions and policies, with another objective."""
        if quantity not in self.model.every_quantity:
            raise EvaluationError(f"there is no quantity {show(quantity)}")
        other = Questions(self.answers.of(str(quantity)), self.program)
        other._policy = self._policy
        return other

    def _price(self, quantity: Scalar) -> Scalar:
        constraints = self.model.constraints
        if not (own := [k for k, each in enumerate(constraints) if each.quantity == quantity]):
            raise EvaluationError(f"{show(quantity)} has no price, since no constraint bounds it")
        if (solution := self.answers.solution(None)).is_exact:
            return scalars.total(_number(exact_column(map(rational, solution.prices)), k, 0.0, True) for k in own)
        try:
            low, high = np.sum([self.answers.price_range(constraints[k]) for k in own], axis=0)
        except SpecError:
            raise Undecided("floating point cannot bound a price where a constraint leaves no room") from None
        return _number(Floating(np.array([(low + high) / 2])), 0, 0.51 * abs(high - low), False)

    def _view(
        self, policy: "Scalar | None" = None, sweeps: "Scalar | None" = None, stage: "Scalar | None" = None
    ) -> _Subject:
        horizon = self.model.horizon
        if stage is not None and horizon is None:
            raise EvaluationError("stage needs a horizon")
        stage = scalars.integer(stage or 0, "a stage")
        if not 0 <= stage <= (horizon or 0):
            raise EvaluationError(f"there is no stage {show(stage)}: the stages are 0..{horizon}")
        played = None if policy is None else self._policy("uniform" if policy is UNIFORM else policy)
        self.is_approximate |= bool(played and played.approximate)
        if sweeps is None:
            solution = self.answers.solution(played)
            return _Subject(solution.at(stage), solution.error_bound, stage, solution)
        if (swept := count(sweeps, "sweeps")) > MAX_STAGES:
            raise EvaluationError(f"sweeps is {show(sweeps)}, and the limit is {MAX_STAGES:,}")
        return _Subject(*self.answers.swept(swept, played, stage), stage, None)

    def _find_policy(self, name: Scalar) -> Policy:
        model, known = self.model, self.program.outline.policies
        if name in known:
            return compile_policy(known[str(name)], self.program, model)
        if name == "optimal":
            return self.answers.solution(None).policy
        if name == "uniform":
            stages = range(model.horizon or 1) if model.is_staged else [-1]
            return Policy(str(name), [Rule.uniform(model.at(stage).process) for stage in stages])
        raise EvaluationError(f"unknown policy {show(name)}", did_you_mean(show(name), [*known, "uniform", "optimal"]))

    def _located(self, arguments: list[Scalar], keywords: dict[str, Scalar], stage: int) -> list[tuple[int, Scalar]]:
        """The state that a call names, or those of `start`, each with its weight."""
        model, start = self.model, self.model.start
        if arguments or keywords:
            weights: list[tuple[int, Scalar]] = [(self._state(arguments, keywords), 1)]
        elif start is None:
            raise EvaluationError("there is no start, so name a state")
        else:
            is_exact = start.probability.radius is None
            weights = [
                (int(state), _number(start.probability, k, 0.0, is_exact)) for k, state in enumerate(start.states)
            ]
        for state, _ in weights:
            if model.exists is not None and not model.exists[stage, state]:
                raise EvaluationError(f"state {model.states.describe(state)} cannot occur at stage {stage}")
        return weights

    def _state(self, arguments: list[Scalar], keywords: dict[str, Scalar]) -> int:
        states, names = self.model.states, [variable.name for variable in self.model.states.variables]
        state = arguments[0] if len(arguments) == 1 else tuple(arguments)
        if keywords:
            if keywords.keys() != set(names[len(arguments) :]):
                raise EvaluationError(f"a state needs each of its variables once: {', '.join(names)}")
            values = [*arguments, *(keywords[name] for name in names[len(arguments) :])]
            state = values[0] if len(names) == 1 else tuple(values)
        found = states.find(scalars.nameable(state, "a state"))
        if found is None:
            space = Space(states.variables)
            is_combination = space.keys_of(state, 1)[0] >= 0
            help = "it is excluded, or start cannot reach it" if is_combination else no_state_help(space, state)
            raise EvaluationError(f"there is no state {show(state)}", help)
        return found

    def _value(self, view: _Subject, is_bias: bool, state: int) -> Scalar:
        valuation = view.valuation
        column, bound = (valuation.bias, valuation.bias_bound) if is_bias else (valuation.value, view.bound)
        assert column is not None
        value = _number(column, state, bound, valuation.is_exact)
        is_zero = _may_be_zero(value) and _earns_nothing(view, _played(view, view.stage, np.array([state])))
        return 0 if is_zero else value

    def _q(self, view: _Subject, action: Scalar, state: int) -> Scalar:
        try:
            choice = view.valuation.model.choice(state, scalars.nameable(action, "an action"))
        except SpecError as error:
            raise EvaluationError(error.diagnostics[0].message, error.diagnostics[0].help) from None
        return self._choice_value(view, choice)

    def _choice_value(self, view: _Subject, choice: int) -> Scalar:
        valuation = view.valuation
        value = _number(valuation.q, choice, view.bound + valuation.bias_bound, valuation.is_exact)
        return 0 if _may_be_zero(value) and _earns_nothing(view, np.array([choice])) else value

    def _best(self, view: _Subject, state: int) -> Set:
        valuation = view.valuation
        actions = valuation.model.actions(state)
        if valuation.is_exact or not actions:
            return Set(self.actions.value(name) for name, choice in actions.items() if valuation.optimal[choice])
        gain: Scalar = 0
        if self.model.criterion.average and view.solution:
            gain = self._value(view, False, state)
            actions = self._keeping_gain(view, actions)
        # Under `average` Q has the gain subtracted, which would leave nothing to be relatively close to.
        q = {name: scalars.add(self._choice_value(view, choice), gain) for name, choice in actions.items()}
        leader = max(actions, key=lambda name: valuation.q.floats[actions[name]] * (-1) ** self.model.minimize)
        return Set(self.actions.value(name) for name in actions if name == leader or scalars.equal(q[name], q[leader]))

    def _keeping_gain(self, view: _Subject, actions: dict[str, int]) -> dict[str, int]:
        """The actions that meet the first optimality equation: no other is proven to lead to a better gain."""
        process, ahead = self.model.process, dict[str, scalars.Scalar]()
        for name, choice in actions.items():
            first, last = process.outcome_start[choice : choice + 2].tolist()
            ahead[name] = scalars.total(
                scalars.multiply(_number(process.probability, k, 0.0, False), self._value(view, False, int(state)))
                for k, state in enumerate(process.successor[first:last], first)
            )
        best = reduce(partial(scalars.extreme, -1 if self.model.minimize else 1), ahead.values())
        is_level = {
            name: _may_be_zero(scalars.subtract(best, gain)) or scalars.equal(gain, best)
            for name, gain in ahead.items()
        }
        return {name: choice for name, choice in actions.items() if is_level[name]}


def _number(column: Column, index: int, bound: float, is_exact: bool) -> Scalar:
    if is_exact:
        (exact,) = column.exact_at(np.array([index]))
        if not isinstance(exact, float):
            return int(exact.p) if exact.q == 1 else exact
    middle = float(exact if is_exact else column.floats[index])
    if math.isnan(middle) or (math.isinf(bound) and not is_exact):
        raise Undecided("no bound could be proven for this value")
    if math.isinf(middle):
        return middle
    radius = bound + 4 * math.ulp(middle) * (middle != 0) + (0.0 if column.radius is None else column.radius[index])
    return numbers.real(arb(middle, float(radius)), None)


def _may_be_zero(value: Scalar) -> bool:
    return type(value) is numbers.Real and bool(value.ball.contains(0))


def _played(view: _Subject, stage: int, states: Ints) -> Ints:
    """The choices that may give these states their values."""
    solution = view.solution
    valuation = solution.at(stage) if solution else view.valuation
    if solution and solution.evaluated and valuation.rule:
        return valuation.rule.choice[members(valuation.rule.start, states)[0]]
    choices = members(valuation.model.process.choice_start, states)[0]
    is_over = valuation.model.terminal[valuation.model.process.state_of[choices]]
    return choices[valuation.optimal[choices] | is_over] if solution else choices


def _earns_nothing(view: _Subject, choices: Ints) -> bool:
    """Whether no reward can follow these choices. No bound proves that a value is 0 to a relative 1e-9; this does."""
    model, stage = view.valuation.model, view.stage
    seen = np.zeros(len(model.states), bool)
    while len(choices):
        rows = (view.solution.at(stage).model if view.solution else model).process.select(choices)
        if rows.reward.floats.any() or (rows.reward.radius is not None and rows.reward.radius.any()):
            return False
        states = np.unique(rows.successor)
        if not len(states):
            return True
        if model.horizon is None:
            states = states[~seen[states]]
            seen[states] = True
        elif not view.solution:
            return False
        stage += model.horizon is not None
        choices = _played(view, stage, states)
    return True
