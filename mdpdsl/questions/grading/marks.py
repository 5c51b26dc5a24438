"""What is found in one answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mdpdsl.core.arrays import Bools
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.numbers import Number
from mdpdsl.questions.answers.entries import Part
from mdpdsl.questions.grading.accuracy import Doubt
from mdpdsl.questions.grading.slips import Slip

MOST_FAULTS = 100  # of each kind, listed for one answer; all are counted
KINDS = {Part.VALUES: "value", Part.ACTIONS: "action", Part.Q: "q", Part.BIAS: "bias"}  # of a mistake in each part


@dataclass(frozen=True)
class Mistake:
    kind: str  # one of KINDS; or "row", for an entry that is about no state or action of the model
    state: str | None
    stage: int | None
    written: str | None
    expected: Number | list[str] | None  # a number, or the names of the best actions
    reason: str
    loss: Number | None = None  # what the policy loses from this state
    action: str | None = None  # of a Q


@dataclass
class Tally:
    right: int = 0
    asked: int = 0

    def count(self, asked: Bools, wrong: Bools) -> None:
        self.asked += int(asked.sum())
        self.right += int((asked & ~wrong).sum())


@dataclass
class Mark:
    """Losses are exact where the solution is."""

    name: str
    stages: Sequence[int] = ()  # those that were graded, with a horizon
    tallies: dict[Part, Tally] = field(default_factory=dict)  # of the parts that were asked for
    loss: Number | None = None  # in the state where it is largest; nan if the policy has no total
    loss_at_start: Number | None = None
    faults: list[Mistake] = field(default_factory=list)
    slip: Slip | None = None
    refusal: SpecError | None = None
    doubt: Doubt = Doubt.NONE
    bound: float = 0.0  # on the error of the losses and expected values, where they are floats
    notes: list[str] = field(default_factory=list)  # on how the answer was read
    student: str | None = None  # with a roster

    @property
    def values(self) -> Tally | None:
        return self.tallies.get(Part.VALUES)

    @property
    def actions(self) -> Tally | None:
        return self.tallies.get(Part.ACTIONS)

    @property
    def ok(self) -> bool:
        return not self.faults and self.refusal is None and self.doubt < Doubt.GRAVE

    @property
    def score(self) -> float | None:
        """The share of what was asked for that is right."""
        if self.refusal or self.doubt == Doubt.GRAVE:
            return None
        asked = sum(tally.asked for tally in self.tallies.values())
        return sum(tally.right for tally in self.tallies.values()) / asked if asked else 1.0

    def room_for(self, part: Part, wrong: Bools) -> list[int]:
        """Those of the wrong entries that can still be listed."""
        room = MOST_FAULTS - sum(fault.kind == KINDS[part] for fault in self.faults)
        return list(np.flatnonzero(wrong)[:room].tolist())
