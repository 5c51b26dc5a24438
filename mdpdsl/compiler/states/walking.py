"""Guesses for a thin search that has no pattern: follow the actions from one state to the next, in single values.

Without arrays a step is many times cheaper. The search checks these guesses in bulk as it does any others, so an error
here only ends a path, and tables and exclusions are passed over.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from mdpdsl.compiler.evaluation.expressions import condition, constant
from mdpdsl.compiler.evaluation.scope import CURRENT, Scope
from mdpdsl.compiler.program import CheckedSpec
from mdpdsl.compiler.rules.actions import assign
from mdpdsl.compiler.states.space import NOWHERE, Space, slots_of
from mdpdsl.compiler.values import lotteries, scalars, weights
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.scalars import Scalar
from mdpdsl.compiler.values.vectors import Value, item, single
from mdpdsl.core.arrays import Array
from mdpdsl.language import syntax


class Walker:
    """`nodes` is the space of the states, with the stage in front where there is a horizon."""

    def __init__(self, program: CheckedSpec, space: Space, nodes: Space) -> None:
        self.program, self.space, self.nodes = program, space, nodes
        self.steps_left = 0

    def walk(self, frontier: Array, steps: int) -> Array:
        """The nodes that a breadth-first search meets within this many statements."""
        keys = frontier.tolist()
        values = self.space.values(self.space.codes((frontier % self.space.size).astype(self.space.key_type)))
        queue = [(key, {name: item(value, k) for name, value in values.items()}) for k, key in enumerate(keys)]
        seen, self.steps_left = set(keys), steps
        for node, state in queue:
            stage = node // self.space.size
            first = 0 if self.nodes is self.space else (stage + 1) * self.space.size
            with suppress(EvaluationError):
                for following in self._successors(state, stage):
                    key = self._key(following)
                    if key != NOWHERE and first + key < self.nodes.size and first + key not in seen:
                        seen.add(first + key)
                        queue.append((first + key, following))
        return np.array(list(seen), frontier.dtype)

    def _key(self, state: dict[str, Scalar]) -> int:
        key, sizes = 0, iter(self.space.sizes)
        for variable in self.space.variables:
            domain = self.space.domains[variable.name]
            for slot in slots_of(variable, state[variable.name]):
                if (position := domain.position(single(slot))) == NOWHERE:
                    return NOWHERE
                key = key * next(sizes) + position
        return key

    def _successors(self, state: dict[str, Scalar], stage: int) -> Iterator[dict[str, Scalar]]:
        outline = self.program.outline
        names: dict[str, Value] = {CURRENT + name: value for name, value in ({"stage": stage} | state).items()}
        here = Scope(self.program.environment, 1, names)
        if self.steps_left <= 0 or any(line.guard and condition(line.guard, here) for line in outline.terminals):
            return
        for action in outline.actions:
            paths = [here.binding({})]
            for parameter in action.parameters:
                choices = ((path, x) for path in paths for x in self._few(constant(parameter.value, path)))
                paths = [here.binding(path.names | {parameter.name: x}) for path, x in choices]
            paths = [path for path in paths if not action.guard or condition(action.guard, path)]
            for path in self._run(action.body, paths):
                yield {name: single(path.names.get(name + "'", value)) for name, value in state.items()}

    def _run(self, block: Sequence[syntax.Node], paths: list[Scope]) -> list[Scope]:
        for step in block:
            self.steps_left -= len(paths)
            paths = [after for path in paths if self.steps_left > 0 for after in self._step(step, path)]
        return paths

    def _step(self, step: syntax.Node, path: Scope) -> list[Scope]:
        if isinstance(step, syntax.Stop):
            return [] if not step.guard or condition(step.guard, path) else [path]
        if isinstance(step, syntax.Branch):
            holds = (k for k, test in enumerate(step.conditions) if condition(test, path))
            return self._run(step.blocks[next(holds, -1)], [path])
        if isinstance(step, syntax.Loop):
            paths = [path]
            for value in self._few(constant(step.domain, path)):
                paths = self._run(step.body, [self._assigned(step, value, each) for each in paths])
            return paths
        if not isinstance(step, syntax.Assignment):
            return [path]
        race = self.program.outline.race(step)
        value = single(weights.normalize(constant(race.arguments[0], path))) if race else constant(step.value, path)
        outcomes = self._few(tuple(lotteries.distribution(value, True).keys)) if step.operator == "~" else [value]
        return [self._assigned(step, outcome, path) for outcome in outcomes]

    def _assigned(self, step: syntax.Assignment | syntax.Loop, value: Scalar, path: Scope) -> Scope:
        after = Scope(path.environment, 1, dict(path.names), path.parent)
        assign(step, value, after)
        return after

    def _few(self, collection: Scalar) -> Sequence[Scalar]:
        items = scalars.items(collection)[: max(self.steps_left, 0)]
        self.steps_left -= len(items)
        return items
