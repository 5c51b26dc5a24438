"""Which way each action leads on a board, judged by its outcomes and never by its name."""

from dataclasses import dataclass

import numpy as np

from mdpdsl.core.arrays import Bools, Floats, Ints, group_sums, members, owners
from mdpdsl.core.model import NO_ACTION, Model

_MOST_MOVES = 16
_SAMPLE = 5000  # states, from which an action's usual effect is learned
_LONGEST_STEP = 2  # cells, in a move's usual effect
_LEAST_DRIFT = 0.3
_LEAST_ANGLE = np.radians(25)  # between two moves


@dataclass(frozen=True, eq=False)
class _Displacements:
    """The outcomes of some choices, as displacements x + iy. It is nan off the board, or if only the panel changes."""

    start: Ints
    step: np.ndarray
    probability: Floats
    leaves: Bools  # for each choice: whether it may end the episode or leave the panel

    def sums(self, items: np.ndarray) -> np.ndarray:
        return group_sums(items, self.start)

    @property
    def drift(self) -> np.ndarray:
        """The step that is more likely than not, if there is one, and otherwise the mean."""
        step = np.nan_to_num(self.step)
        likely = self.sums(step * (self.probability > 0.5 + 1e-9))
        return np.where(likely != 0, likely, np.round(self.sums(step * self.probability), 9))

    @property
    def stay(self) -> Floats:
        return np.asarray(np.round(self.sums((self.step == 0) * self.probability), 9))

    @property
    def lost(self) -> Floats:
        """The chance of no step on the board."""
        return np.asarray(np.round(1 - self.sums((np.abs(self.step) > 0) * self.probability), 9))


@dataclass(frozen=True, eq=False)
class _UsualMove:
    """What an action does where nothing is in its way."""

    drift: complex
    lost: float
    steps: np.ndarray


class Compass:
    """The actions that are moves: they take short steps, and each in a direction of its own."""

    def __init__(self, model: Model, states: Ints, position: np.ndarray, panel: Ints | int = 0) -> None:
        """Each of the states is at a position x + iy, in one of the board's panels."""
        self._model = model
        self._position, self._panel = np.full(len(model.states), np.nan, complex), np.full(len(model.states), -1)
        self._position[states], self._panel[states] = position, panel
        self._moves = self._find_moves(states)

    def __bool__(self) -> bool:
        return bool(self._moves)

    @property
    def usual_steps(self) -> dict[int, complex]:
        """Of each move, by its position in `action_names`."""
        return {action: move.drift for action, move in self._moves.items()}

    def headings(self, choices: Ints) -> np.ndarray:
        """The displacement of each choice, as x + iy; nan for one that is no move.

        Where a wall or an ending takes part of a move, only a slip sideways may be left. It points as the move does.
        """
        steps, actions = self._steps(choices), self._model.action[choices]
        drift, stay, lost, headings = steps.drift, steps.stay, steps.lost, np.full(len(choices), np.nan, complex)
        for action, move in self._moves.items():
            is_usual = steps.sums((~np.isin(np.nan_to_num(steps.step), [*move.steps, 0])).astype(int)) == 0
            is_blocked = is_usual & (move.lost < lost) & (stay < 1)
            headings = np.where(actions == action, np.where(is_blocked, move.drift, drift), headings)
        return np.where((headings == 0) & (stay == 0), np.nan, headings)

    def _steps(self, choices: Ints) -> _Displacements:
        process = self._model.process
        outcomes, start = members(process.outcome_start, choices)
        source, target = process.state_of[choices][owners(start)], process.successor[outcomes]
        step, is_elsewhere = self._position[target] - self._position[source], self._panel[source] != self._panel[target]
        step[is_elsewhere & (step == 0)] = np.nan
        leaves = process.ends[choices] | (group_sums(is_elsewhere.astype(int), start) > 0)
        return _Displacements(start, step, process.probability.take(outcomes).floats, leaves)

    def _find_moves(self, states: Ints) -> dict[int, _UsualMove]:
        sample = states if len(states) <= _SAMPLE else np.random.default_rng(0).choice(states, _SAMPLE, replace=False)
        choices, _ = members(self._model.process.choice_start, sample)
        actions = self._model.action[choices]
        codes = np.unique(actions[actions != NO_ACTION]).tolist()
        found = {code: self._usual(choices[actions == code]) for code in codes} if len(codes) <= _MOST_MOVES else {}
        moves = {code: move for code, move in found.items() if move}
        angles = np.sort(np.angle([move.drift for move in moves.values()]))
        directions = np.count_nonzero(np.diff(angles, append=angles[:1] + 2 * np.pi) >= _LEAST_ANGLE)
        return moves if directions >= max(2, len(moves) * 3 / 4) and 2 * len(moves) >= len(codes) else {}

    def _usual(self, choices: Ints) -> _UsualMove | None:
        """The commonest effect where the action is least hindered, if that is a move."""
        steps = self._steps(choices)
        drift, stay = steps.drift, steps.stay
        inside = ~steps.leaves if not steps.leaves.all() else drift != 0
        if not inside.any():
            return None
        calm = np.flatnonzero(inside & (stay == stay[inside].min()))
        # A rare choice that never stays put may be a teleport, so it does not show how the action usually moves.
        moving = np.flatnonzero(inside & (stay < 1))
        usual = calm if 10 * len(calm) >= len(moving) else moving
        _, first, counts = np.unique(drift[usual], return_index=True, return_counts=True)
        row = usual[first[counts.argmax()]]
        own = steps.step[steps.start[row] : steps.start[row + 1]]
        longest = np.nan_to_num(np.maximum(np.abs(own.real), np.abs(own.imag))).max(initial=0)
        taken = np.unique(steps.step[(drift == drift[row])[owners(steps.start)]])
        is_move = longest <= _LONGEST_STEP and abs(drift[row]) >= _LEAST_DRIFT
        return _UsualMove(drift[row], steps.lost[row], taken) if is_move else None
