"""An action's body, cut at the post-decision state: what is settled before any draw, and what chance does next.

Many choices reach the same post-decision state, as all that save the same amount do, and chance is followed from each
such state only once (Powell, Approximate Dynamic Programming, section 4.6).
"""

from collections.abc import Iterator, Sequence

from mdpdsl.compiler.evaluation.scope import CURRENT
from mdpdsl.compiler.outline import Outline
from mdpdsl.compiler.rules.liveness import Liveness, read_by_target
from mdpdsl.compiler.rules.paths import Paths
from mdpdsl.compiler.values.estimates import Estimates
from mdpdsl.compiler.values.grouping import Groups, Key, grouped
from mdpdsl.compiler.values.vectors import Vector
from mdpdsl.language import syntax
from mdpdsl.language.syntax import Assignment, Expression, Node, Stop, free_names


class CutBody:
    """Running `decision` and then `chance` has the effect of the body, if no step takes time.

    Of the rewards of the top level, those that read the next state are `late`, and the others `early`.
    """

    def __init__(self, body: Sequence[Node], outline: Outline) -> None:
        self.decision, self.chance = _cut(body)
        primed = {name + "'" for name in outline.variables}
        self.early = [reward for reward in outline.rewards if primed.isdisjoint(free_names(*syntax.operands(reward)))]
        self.late = [reward for reward in outline.rewards if reward not in self.early]
        self.live = Liveness([*self.decision, *self.chance])
        read_late = [part for reward in self.late for part in syntax.operands(reward)]
        read = [part for step in syntax.steps(self.chance) for part in syntax.operands(step)]
        self._names = sorted(Liveness(self.chance, frozenset(primed)).before | free_names(*read_late))
        self._variables = sorted(set(self._names).union(*_read_by_calls([*read, *read_late], outline)))

    def alike(self, paths: Paths) -> Groups | None:
        """The paths after `decision` that agree on all that is still to be read. None unless many do."""
        values = [*(paths.scope.find(CURRENT + name) for name in self._variables), *map(paths.value, self._names)]
        vectors = {id(value): value for value in values if isinstance(value, Vector)}.values()
        if any(type(value) is Estimates for value in vectors):  # telling them apart would cost more than it saves
            return None
        groups = grouped(*[value.key() for value in vectors] or [Key(0 * paths.choice, 1)])
        return groups if 2 * len(groups.member) <= len(paths) else None


def _cut(body: Sequence[Node]) -> tuple[list[Node], list[Node]]:
    """A statement moves ahead of the draws if it shares no assigned name with any that it passes."""
    decision, chance = list[Node](), list[Node]()
    read_later, written_later, may_have_stopped = set[str](), set[str](), False
    for statement in body:
        steps = list(syntax.steps([statement]))
        assignments = [step for step in steps if isinstance(step, Assignment)]
        read = free_names(*(part for step in steps for part in syntax.operands(step)))
        read = read.union(*map(read_by_target, assignments))
        written = set[str]().union(*(s.target.names() for s in steps if isinstance(s, Assignment | syntax.Loop)))
        may_have_stopped |= any(isinstance(step, Stop) for step in steps)
        is_random = may_have_stopped or any(step.operator == "~" for step in assignments)
        if is_random or written_later & (read | written) or read_later & written:
            chance.append(statement)
            read_later |= read
            written_later |= written
        else:
            decision.append(statement)
    return decision, chance


def _read_by_calls(roots: list[Expression], outline: Outline) -> Iterator[set[str]]:
    """The names that each function reads, of those that these expressions call, directly or not."""
    uncalled = dict(outline.functions)
    for root in roots:
        for node, _ in syntax.walk(root):
            if isinstance(node, syntax.Call) and (function := uncalled.pop(node.name, None)):
                roots.append(function.value)
                yield free_names(function.value) - set(function.parameters)
