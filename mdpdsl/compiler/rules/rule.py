"""What actions, tables and terminal states have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Set

from mdpdsl.compiler.evaluation.scope import Scope
from mdpdsl.compiler.rules.accumulator import ChoiceOutcomes, RuleContext
from mdpdsl.compiler.values.scalars import Scalar
from mdpdsl.core.arrays import Ints
from mdpdsl.language.syntax import Place


class ActionCodes:
    """A code for each action's name, in the order in which they are met."""

    def __init__(self) -> None:
        self.codes: dict[str, int] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self.codes)

    def code(self, name: str) -> int:
        return self.codes.setdefault(name, len(self.codes))


class ChoiceRule(ABC):
    at: Place
    errors_shown = 1  # for different choices that fail in one way

    @property
    def actions(self) -> Set[int]:
        """Those that it has offered."""
        return frozenset()

    @abstractmethod
    def offers(self, states: Scope) -> tuple[Ints, Ints]:
        """The choices that it gives, in the order written: the row of each, and its action."""

    @abstractmethod
    def run(self, choices: Scope, actions: Ints, context: RuleContext) -> ChoiceOutcomes:
        """The outcomes of some of its choices. `choices` has the state of each."""

    def argument(self, action: int, name: str) -> "Scalar | None":
        """Of one of its actions, if that has it."""
        return None

    def place(self, state: Scope, action: int) -> Place:
        """Where one choice is written."""
        return self.at
