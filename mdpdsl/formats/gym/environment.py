"""A model as a Gymnasium environment."""

from functools import cached_property
from typing import SupportsIndex

import gymnasium
import numpy as np

from mdpdsl.core.arrays import Array, Floats, owners
from mdpdsl.core.model import NO_ACTION, Model
from mdpdsl.core.numbers import to_float
from mdpdsl.core.process import END
from mdpdsl.formats.exporting import action_names
from mdpdsl.formats.memory.dictionaries import ListedOutcome

_BLOCK = 64  # choices whose outcomes are fetched together
_MOST_KEPT = 10**7  # outcomes


class ModelEnvironment(gymnasium.Env[SupportsIndex, SupportsIndex]):
    """An observation is a position in `states`, and an action one in `actions`. Costs are negative rewards.

    The step that reaches a terminal state, or the horizon, also pays the discounted value there. An action that
    `info["action_mask"]` rules out is played as the state's first.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.states, self.actions = model, model.states, action_names(model)
        self.discount = to_float(model.discount)
        self.observation_space = gymnasium.spaces.Discrete(len(self.states))
        self.action_space = gymnasium.spaces.Discrete(len(self.actions))
        self._stages: dict[int, Model] = {}
        self._blocks: dict[tuple[int, int], tuple[list[int], list[Array]]] = {}
        self._outcomes_kept = 0
        self._state: int | None = None
        self._stage, self._over = 0, False

    @cached_property
    def initial_state_distrib(self) -> Floats:
        """The model's `start`, or else every state that is not terminal."""
        start, weights = self.model.start, np.zeros(len(self.states))
        if start is not None:
            weights[start.states] = start.probability.floats
        else:
            terminal = self._at(0).terminal
            weights[terminal.all() | ~terminal] = 1
        return np.asarray(weights / weights.sum())

    @cached_property
    def P(self) -> dict[int, dict[int, list[ListedOutcome]]] | None:
        """The table that Gymnasium's own toy environments have. A horizon does not fit in one."""
        if self.model.horizon is not None:
            return None

        def listed(state: int, action: int) -> list[ListedOutcome]:
            return list(zip(*(column.tolist() for column in self._steps(0, state, action)), strict=True))

        return {s: {a: listed(s, a) for a in range(len(self.actions))} for s in range(len(self.states))}

    def reset(
        self, *, seed: int | None = None, options: dict[str, object] | None = None
    ) -> tuple[int, dict[str, object]]:
        """`options={"state": ...}` starts in the state of that name."""
        super().reset(seed=seed)
        if options and "state" in options:
            self._state = self.states.index(options["state"])
        else:
            self._state = self._draw(self._start_totals)
        self._stage, self._over = 0, False
        return self._state, self._info(self._state)

    def step(self, action: SupportsIndex) -> tuple[int, float, bool, bool, dict[str, object]]:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        if not (hasattr(action, "__index__") and 0 <= action.__index__() < len(self.actions)):
            raise gymnasium.error.InvalidAction(f"the action must be in 0..{len(self.actions) - 1}, not {action!r}")
        reward = 0.0
        if not self._over:
            probability, *columns = self._steps(self._stage, self._state, int(action))
            drawn = self._draw(probability.cumsum())
            self._state, reward, self._over = (column.item(drawn) for column in columns)
            self._stage = self._after(self._stage)
        return self._state, reward, self._over, False, self._info(self._state)

    @cached_property
    def _start_totals(self) -> Floats:
        return self.initial_state_distrib.cumsum()

    def _draw(self, totals: Floats) -> int:
        return int(totals[:-1].searchsorted(self.np_random.random() * totals[-1], "right"))

    def _at(self, stage: int) -> Model:
        stage = stage if self.model.is_staged or stage == self.model.horizon else 0
        if stage not in self._stages:
            self._stages[stage] = self.model.at(stage)
        return self._stages[stage]

    def _choices(self, stage: int, state: int) -> tuple[int, list[int]]:
        """The state's first choice, and the action of each."""
        model = self._at(stage)
        first, last = model.process.choice_start[state : state + 2].tolist()
        return first, model.action[first:last].tolist()

    def _info(self, state: int) -> dict[str, object]:
        """Where there is no decision every action is allowed, so that sampling with the mask never fails."""
        _, actions = self._choices(self._stage, state)
        mask = np.zeros(len(self.actions), np.int8)
        mask[slice(None) if actions == [NO_ACTION] else actions] = 1
        return {"action_mask": mask} | ({} if self.model.horizon is None else {"stage": self._stage})

    def _steps(self, stage: int, state: int, action: int) -> list[Array]:
        """The columns of an action's outcomes: probability, next observation, reward, and whether it is over."""
        first, actions = self._choices(stage, state)
        block, row = divmod(first + (actions.index(action) if action in actions else 0), _BLOCK)
        key = stage if self.model.is_staged else stage + 1 == self.model.horizon, block
        if key not in self._blocks:
            if self._outcomes_kept > _MOST_KEPT:
                self._blocks, self._outcomes_kept = {}, 0
            self._blocks[key] = self._block(stage, block)
            self._outcomes_kept += self._blocks[key][0][-1]
        start, columns = self._blocks[key]
        return [column[start[row] : start[row + 1]] for column in columns]

    def _block(self, stage: int, block: int) -> tuple[list[int], list[Array]]:
        model, following = self._at(stage), self._at(self._after(stage))
        choices = np.arange(block * _BLOCK, min((block + 1) * _BLOCK, model.process.n_choices))
        outcomes = model.outcomes(choices)
        stops = outcomes.successor == END
        successor = np.where(stops, model.process.state_of[choices][owners(outcomes.start)], outcomes.successor)
        arrives = ~stops & following.terminal[successor]
        value = following.process.reward.floats[following.process.choice_start[successor]]
        reward = outcomes.reward.floats + self.discount * np.where(arrives, value, 0)
        return outcomes.start.tolist(), [outcomes.probability.floats, successor, reward, stops | arrives]

    def _after(self, stage: int) -> int:
        return min(stage + 1, self.model.horizon or 0)
