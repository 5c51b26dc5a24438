"""`action`: its arguments, and its body, which is run along all paths at once."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace

import numpy as np

from mdpdsl.compiler.blocks import reserve
from mdpdsl.compiler.evaluation.expressions import checked, count_turns, destructure, evaluate, numeric, rows_where
from mdpdsl.compiler.evaluation.scope import Scope, action_label
from mdpdsl.compiler.findings import WITNESS
from mdpdsl.compiler.outline import Outline
from mdpdsl.compiler.rules.accumulator import Accumulator, ChoiceOutcomes, Purpose, RuleContext
from mdpdsl.compiler.rules.liveness import Liveness, read_by_target
from mdpdsl.compiler.rules.paths import ASSIGNED, Paths, united
from mdpdsl.compiler.rules.postdecision import CutBody
from mdpdsl.compiler.rules.rule import ActionCodes, ChoiceRule
from mdpdsl.compiler.values import amounts, lotteries, operators, scalars, weights
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.grouping import Key, grouped, repeats
from mdpdsl.compiler.values.scalars import Scalar, Sentinel
from mdpdsl.compiler.values.vectors import Bundle, Value, Vector, each, vector
from mdpdsl.core.arrays import Ints
from mdpdsl.language import syntax
from mdpdsl.language.syntax import Assignment, Name, Node

_COPIES_PER_ROW = 4  # copied outcomes that take the memory of one that is computed


class ActionRule(ChoiceRule):
    def __init__(self, action: syntax.Action, codes: ActionCodes, outline: Outline) -> None:
        self.action, self.at, self.codes = action, action.at, codes
        self.races = {step: race.arguments[0] for step in syntax.steps(action.body) if (race := outline.race(step))}
        self.live, self.cut = Liveness(action.body), CutBody(action.body, outline)
        self.arguments: dict[int, tuple[Scalar, ...]] = {}  # of each of its actions
        self._known: dict[tuple[Scalar, ...], int] = {}

    @property
    def actions(self) -> Set[int]:
        return self.arguments.keys()

    def argument(self, action: int, name: str) -> "Scalar | None":
        pairs = zip(self.action.parameters, self.arguments[action], strict=True)
        return next((value for parameter, value in pairs if parameter.name == name), None)

    def offers(self, states: Scope) -> tuple[Ints, Ints]:
        scope, parameters = states, self.action.parameters
        for parameter in parameters:
            domain = evaluate(parameter.value, scope)
            rows, values = checked(parameter.value, scope, lotteries.explode, domain, scope.size, "actions")
            if not len(rows):
                return rows, rows
            scope = scope.at(rows).binding({parameter.name: values, WITNESS + parameter.name: values})
        if not len(available := rows_where(self.action.guard, scope)):
            return available, available
        scope = scope.only(available)
        rows = scope.trace(None, states)
        if not parameters:
            return rows, np.full(len(rows), self._code())
        which, codes = checked(self.action, scope, each, self._code, *(scope[p.name] for p in parameters))
        if len(again := repeats(Key(rows, states.size), Key(which, len(codes)))):
            name = action_label(self.action.name, self.arguments[codes[which[again[0]]]])
            raise EvaluationError(f"the action {name} is given twice", rows=again).within(self.at, scope)
        return rows, np.array(codes)[which]

    def _code(self, *arguments: Scalar) -> int:
        if arguments not in self._known:
            self._known[arguments] = code = self.codes.code(action_label(self.action.name, arguments))
            self.arguments.setdefault(code, arguments)
        return self._known[arguments]

    def run(self, choices: Scope, actions: Ints, context: RuleContext) -> ChoiceOutcomes:
        if self.action.parameters:
            which, member = grouped(Key(actions, len(self.codes.codes)))
            columns = zip(*map(self.arguments.__getitem__, actions[member].tolist()), strict=True)
            names = (parameter.name for parameter in self.action.parameters)
            choices = choices.binding({n: vector(column).take(which) for n, column in zip(names, columns, strict=True)})
        if context.purpose is Purpose.EXPECTATION and self.cut.chance and not context.clock:
            with suppress(EvaluationError):  # the run below meets it again, in the order written, and blames it well
                return self._run_in_two(choices, context)
        accumulator = Accumulator(choices, context, self.at)
        return accumulator.finish(_Body(accumulator, self.live, self.races).run(self.action.body, accumulator.start()))

    def _run_in_two(self, choices: Scope, context: RuleContext) -> ChoiceOutcomes:
        """The decision for each choice, and then chance for each post-decision state."""
        cut, context = self.cut, replace(context, rewards=self.cut.late)
        every = Accumulator(choices, context, self.at)
        for reward in cut.early:
            every.pay(reward, every.start(), is_sealed=True)
        paths = _Body(every, cut.live, {}).run(cut.decision, every.start())
        assert paths
        if not (groups := cut.alike(paths := paths.in_order())):
            return every.finish(_Body(every, cut.live, {}).run(cut.chance, paths))
        few = Accumulator(choices.at(groups.member), context, self.at)
        start = few.start()
        start.names = paths.take(groups.member).names
        outcomes = every.shared(few.finish(_Body(few, cut.live, {}).run(cut.chance, start)), groups)
        reserve(int(outcomes.sizes.sum()) // _COPIES_PER_ROW)
        return outcomes


class _Body:
    """Each method takes the paths that reach a statement, and gives those that leave it, or None."""

    def __init__(self, accumulator: Accumulator, live: Liveness, races: Mapping[Node, syntax.Expression]) -> None:
        self.accumulator, self.live, self.races = accumulator, live, races
        self.keeps_witnesses = accumulator.context.purpose is Purpose.BLAME

    def run(self, block: Sequence[Node], paths: Paths | None) -> Paths | None:
        for step in block:
            if paths is None:
                break
            paths = getattr(self, type(step).__name__.lower())(step, paths)
            if paths:
                paths.keep(self.live.after[step])
        return paths

    def reward(self, step: syntax.Reward, paths: Paths) -> Paths:
        self.accumulator.pay(step, paths)
        return paths

    def duration(self, step: syntax.Duration, paths: Paths) -> Paths:
        def negative(time: Scalar) -> EvaluationError:
            return EvaluationError(f"a duration must be 0 or more, not {scalars.show(time)}")

        duration = operators.add(numeric(step.value, paths.scope), 0)
        is_negative = checked(step.value, paths.scope, operators.less, weights.present_value(duration), 0)
        checked(step.value, paths.scope, operators.first_failure, is_negative, negative, duration)
        self.accumulator.wait(paths, duration)
        return paths

    def stop(self, step: syntax.Stop, paths: Paths) -> Paths | None:
        stopped, others = paths.split(rows_where(step.guard, paths.scope))
        if stopped:
            self.accumulator.stop(stopped)
        return others

    def branch(self, step: syntax.Branch, paths: Paths) -> Paths | None:
        parts: list[Paths] = []
        others: Paths | None = paths
        was_whole, stops = paths.is_whole, self.accumulator.stops
        for test, block in zip([*step.conditions, None], step.blocks, strict=True):
            if others:
                chosen, others = others.split(rows_where(test, others.scope))
                if chosen := self.run(block, chosen):
                    chosen.keep(self.live.after[step])
                    parts.append(chosen)
        result = united(parts)
        if result and len(parts) > 1 and result.has_drawn:
            result.is_whole = was_whole and stops == self.accumulator.stops
        return result

    def loop(self, step: syntax.Loop, paths: Paths) -> Paths | None:
        domain = evaluate(step.domain, paths.scope)
        if isinstance(domain, Vector):
            help = "loop over a constant domain that is long enough, with an if inside"
            raise EvaluationError("the domain of a for must be constant", help).within(step.domain.at, paths.scope)
        choices = self.accumulator.choices
        around, choices.turns = choices.turns, count_turns(step.domain, domain, paths.scope)
        current: Paths | None = paths
        for value in scalars.items(domain):
            if current is None:
                break
            current.scope.turns = choices.turns
            assign(step, value, current.scope, self.keeps_witnesses)
            current = self.run(step.body, current)
        choices.turns = around
        if current:
            current.scope.turns = around
        return current

    def assignment(self, step: Assignment, paths: Paths) -> Paths:
        if step.operator != "~":
            assign(step, evaluate(step.value, paths.scope), paths.scope, self.keeps_witnesses)
            return paths
        paths = paths.merged()
        if rates := self.races.get(step):
            distribution, rate = checked(rates, paths.scope, weights.shares, evaluate(rates, paths.scope), "rate")
            self.accumulator.race(paths, rate)
        else:
            distribution = evaluate(step.value, paths.scope)
        is_rounded = paths.scope.environment.reads_floats(step.value)
        rows, outcome, probability = checked(
            step.value, paths.scope, lotteries.draw, distribution, len(paths), is_rounded
        )
        paths.keep(self.live.after[step] | read_by_target(step))
        columns = sum(len(value.items) if type(value) is Bundle else 1 for value in paths.names.values())
        checked(step.value, paths.scope, reserve, len(rows), "outcomes", columns)
        drawn = paths.take(rows)
        drawn.is_whole, drawn.has_drawn = paths.is_whole, True
        if self.accumulator.context.purpose is not Purpose.SUCCESSORS:
            times = amounts.deferred_product if self.accumulator.context.defers else amounts.times
            drawn.weight = checked(step.value, drawn.scope, times, drawn.weight, probability, len(rows))
        assign(step, outcome, drawn.scope, self.keeps_witnesses)
        return drawn


def assign(step: Assignment | syntax.Loop, value: Value, scope: Scope, keeps_witnesses: bool = False) -> None:
    """Assign to names of a scope. `keeps_witnesses` also records each draw, for an error's message to show."""
    operator = getattr(step, "operator", "in")
    for target, part in list(destructure(step.target, value, scope)):
        label, index = target.name, evaluate(target.index, scope) if target.index else None
        if index is not None or operator in ("+=", "-="):
            before = evaluate(Name(target.at, target.name), scope)
        if operator in ("+=", "-="):
            old = before if index is None else checked(target, scope, operators.index, before, index)
            part = checked(step, scope, operators.ARITHMETIC[operator[0]], old, part)
        whole = part if index is None else checked(target, scope, operators.replaced, before, index, part)
        scope.names[target.name] = whole
        if keeps_witnesses:
            label += f"[{index}]" if type(index) is int else ""
            if target.name.endswith("'") and isinstance(step, Assignment):
                scope.names[ASSIGNED + label] = Sentinel(label, step.value.at)
            if operator in ("~", "in"):
                scope.names[f"{WITNESS}{label} {step.at.start}"] = part
