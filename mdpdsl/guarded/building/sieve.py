"""Trying the guards of all commands at once, as far as they test one small variable at a time."""

import numpy as np

from mdpdsl.compiler.evaluation.expressions import evaluate
from mdpdsl.compiler.values import operators
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.core.arrays import Bools, Ints, offsets
from mdpdsl.guarded.building.kernels import MASK_BITS
from mdpdsl.guarded.building.slots import Slots
from mdpdsl.guarded.terms import Term

_MOST_WORDS = 2**20  # in the masks of one slot
_MOST_VALUES = 2**14


class Sieve:
    """Each value of a slot has a mask, with a bit for each command that it allows."""

    def __init__(self, slots: Slots, n_commands: int) -> None:
        self.slots = slots
        sizes = np.minimum(n_commands - np.arange(0, n_commands, MASK_BITS), MASK_BITS)
        self.everything = (1 << sizes.astype(np.int64)) - 1
        self.masks: dict[str, Ints] = {}
        self._failing: dict[str, Bools] = {}

    def absorbs(self, command: int, test: Term) -> bool:
        """Take over one factor of a command's guard, if it is of that kind."""
        if len(test.reads) != 1:
            return False
        (slot,) = test.reads
        size = len(self.slots.domains[slot])
        if size > min(_MOST_VALUES, _MOST_WORDS // len(self.everything)):
            return False
        if test.key not in self._failing:
            try:
                held = evaluate(test.node, self.slots.scope({slot: np.arange(size)}, size))
            except EvaluationError:
                return False
            self._failing[test.key] = ~operators.mask(held, size)
        if slot not in self.masks:
            self.masks[slot] = np.tile(self.everything, (size, 1))
        self.masks[slot][self._failing[test.key], command // MASK_BITS] &= ~(1 << command % MASK_BITS)
        return True

    def arrays(self) -> tuple[Ints, Ints]:
        """Each slot that has masks with the row of its first, and the masks. Row 0 allows every command."""
        first = offsets(np.array([1, *map(len, self.masks.values())]))[1:-1]
        sieved = np.column_stack([np.array([self.slots.number[slot] for slot in self.masks], np.int64), first])
        return sieved, np.vstack([self.everything, *self.masks.values()])
