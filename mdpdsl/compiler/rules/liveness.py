"""Which locals may still be read after each statement. Paths that differ only in the others can merge."""

from collections.abc import Sequence

from mdpdsl.language import syntax
from mdpdsl.language.syntax import Assignment, Branch, Loop, Node


class Liveness:
    def __init__(self, body: Sequence[Node], at_the_end: frozenset[str] = frozenset()) -> None:
        self.after: dict[Node, frozenset[str]] = {}
        self.before = self._before(body, at_the_end, is_final=True)

    def _before(self, block: Sequence[Node], live: frozenset[str], is_final: bool) -> frozenset[str]:
        for step in reversed(block):
            if is_final:
                self.after[step] = live
            if isinstance(step, Assignment):
                live = live - step.target.names() | read_by_target(step)
            elif isinstance(step, Branch):
                live = frozenset().union(*(self._before(inner, live, is_final) for inner in step.blocks))
            elif isinstance(step, Loop):
                live |= self._before(step.body, frozenset(), is_final=False) - step.target.names()
                if is_final:
                    self._before(step.body, live, is_final)
            live |= syntax.free_names(*syntax.operands(step))
        return live


def read_by_target(step: Assignment) -> set[str]:
    """The names that the left side reads: in its indexes, and those that it changes only in part."""
    targets = step.target.leaves()
    changed = {target.name for target in targets if target.index or step.operator in ("+=", "-=")}
    return changed | syntax.free_names(*(target.index for target in targets))
