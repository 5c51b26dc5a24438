"""Models as nested dictionaries, `P[s][a]`."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple, TypeAlias, Unpack

import numpy as np

from mdpdsl.core.arrays import objects, offsets, owners
from mdpdsl.core.diagnostics import Diagnostic, SpecError, did_you_mean
from mdpdsl.core.model import NO_ACTION, Model
from mdpdsl.core.process import END
from mdpdsl.core.spelling import folded
from mdpdsl.core.states import Label, spell
from mdpdsl.formats.building import Distributions, build
from mdpdsl.formats.exporting import (
    action_names,
    cannot_hold,
    final_values,
    own_outcomes,
    python_numbers,
    refuse_stages,
)
from mdpdsl.formats.memory.arguments import (
    ModelOptions,
    NumberLike,
    as_column,
    as_name,
    as_rewards,
    skeleton_of,
    tolerance_for,
)
from mdpdsl.formats.memory.labels import LabelledAxis, is_labelled
from mdpdsl.formats.misspellings import NameUse

Nested: TypeAlias = Iterable[object]  # dictionaries or lists, in one another
ListedOutcome: TypeAlias = tuple[float | Fraction, Label, float | Fraction, bool]  # as in Gymnasium's tables


class _GivenOutcome(NamedTuple):
    probability: object
    next_state: Hashable
    reward: object
    done: bool


def from_dict(
    P: Nested, R: Nested | None = None, discount: NumberLike | None = None, **options: Unpack[ModelOptions]
) -> Model:
    """`P[s][a]` is a list of `(probability, next_state, reward[, done])`, or a mapping `{next_state: probability}`.

    A mapping takes its reward from `R[s]`, `R[s][a]` or `R[s][a][next_state]`. A state with no actions is terminal.
    """
    given = {state: dict(_items(actions, f"P[{state!r}]")) for state, actions in _items(P, "P")}
    if not given:
        raise SpecError("P has no state")
    named: ModelOptions = {"name": "<dict>", **options}
    keys, named["states"] = _ordered(list(given), "state", options.get("states"))
    table = _NestedTable({state: given[state] for state in keys}, R)
    choices = list(table.choices())
    actions = list({action: None for state, action, _ in choices if state not in table.terminal})
    if all(isinstance(action, int | np.integer) for action in actions):
        actions = [actions[k] for k in np.argsort(np.array(actions)).tolist()]
    actions, named["actions"] = _ordered(actions, "action", options.get("actions"))
    codes = {action: code for code, action in enumerate(actions)}
    action = np.array([NO_ACTION if state in table.terminal else codes[action] for state, action, _ in choices])
    sizes = np.array([1 if state in table.terminal else len(row) for state, row in table.states.items()])
    skeleton = skeleton_of(len(sizes), len(actions), offsets(sizes), action, discount, named)
    start = offsets(np.array([len(outcomes) for _, _, outcomes in choices]))
    probability, successor, reward = map(objects, zip(*(each for _, _, row in choices for each in row), strict=True))
    successor = successor.astype(np.int32)

    reached = np.isin(np.arange(len(keys)), np.append(successor, skeleton.start.states if skeleton.start else END))
    use = NameUse(
        list(map(spell, skeleton.states)), skeleton.action_names, owners(skeleton.choice_start), action, reached
    )
    for slip in use.twins():
        if f"{slip.column}s" not in options:
            hint = f"did you mean {slip.meant}? If not, list both in {slip.column}s="
            raise SpecError(Diagnostic(slip.evidence, help=hint))

    def place(choice: int) -> str:
        return "P[{!r}][{!r}]".format(*choices[choice])

    def naming(what: str) -> Callable[[int], str]:
        return lambda entry: f"a {what} in {place(int(start.searchsorted(entry, 'right')) - 1)}"

    chances, normalize = as_column(probability, naming("probability")), options.get("normalize", False)
    rows = Distributions(start, chances, place, tolerance_for(probability), normalize=normalize)
    return build(skeleton, rows, successor, as_rewards(reward, naming("reward")), per_outcome=True)


def _ordered(
    keys: list[Hashable], noun: str, names: Iterable[object] | None
) -> tuple[list[Hashable], Sequence[object]]:
    """The keys in the order of their names, and those names. Keys that are neither names nor 0, 1, 2... are renamed."""
    if names is None:
        return keys, keys
    names = list(names)
    own, theirs = ([spell(as_name(name)) for name in each] for each in (keys, names))
    if len(own) != len(theirs):
        return keys, names  # for the error about their number
    if set(map(folded, own)).isdisjoint(map(folded, theirs)):
        is_numbered = set(own) == set(map(str, range(len(own))))
        places = list(map(int, own)) if is_numbered else list(range(len(own)))
    else:
        places = LabelledAxis.of(noun, names).places(keys, "P")
    return [keys[k] for k in np.argsort(places).tolist()], names


@dataclass
class _NestedTable:
    """Reads the nested dictionaries."""

    states: dict[Hashable, dict[Hashable, object]]
    rewards: object
    terminal: dict[Hashable, object] = field(default_factory=dict)  # their values

    def choices(self) -> Iterator[tuple[Hashable, Hashable, list[tuple[object, int, object]]]]:
        """(state, action, [(probability, successor, reward)])."""
        self._check_rewarded_states()
        index = {state: k for k, state in enumerate(self.states)}
        rows = {s: {a: self._outcomes(s, a) for a in actions} for s, actions in self.states.items()}
        for state, actions in rows.items():
            if all(row == [(1, state, 0, True)] for row in actions.values()):
                self.terminal[state] = 0 if actions else self._terminal_value(state)
        worthless = {state for state, value in self.terminal.items() if value == 0}
        for state, actions in rows.items():
            if state in self.terminal:
                yield state, None, [(1, END, self.terminal[state])]
                continue
            for action, row in actions.items():
                yield (
                    state,
                    action,
                    [(p, END if done and to not in worthless else index[to], r) for p, to, r, done in row],
                )

    def _check_rewarded_states(self) -> None:
        """A terminal state that R lacks is worth 0, so a misspelt key would lose its value."""
        if is_labelled(self.rewards) and hasattr(self.rewards, "T"):
            self.rewards = self.rewards.T.to_dict()  # by the index first
        if isinstance(self.rewards, Mapping):
            for key in self.rewards.keys() - self.states.keys():
                hint = did_you_mean(str(key), map(str, self.states))
                raise SpecError(Diagnostic(f"R has the key {key!r}, which is not a state of P", help=hint))

    def _outcomes(self, state: Hashable, action: Hashable) -> list[_GivenOutcome]:
        given, place = self.states[state][action], f"P[{state!r}][{action!r}]"
        try:
            listed = [(p, to) for to, p in given.items()] if hasattr(given, "items") else given
            outcomes = [self._outcome(state, action, *outcome) for outcome in listed]  # type: ignore[attr-defined]
            unknown = [to for _, to, _, done in outcomes if to not in self.states and not done]
        except TypeError as error:
            forms = "a list of (probability, next_state, reward[, done]), or {next_state: probability}"
            raise SpecError(f"{place} must be {forms}") from error
        if not outcomes:
            raise SpecError(Diagnostic(f"{place} has no outcome", help="leave out an action that is unavailable"))
        for to in unknown:
            hint = did_you_mean(str(to), map(str, self.states)) or f"if it is terminal, add P[{to!r}] = {{}}"
            raise SpecError(Diagnostic(f"{place} leads to {to!r}, which is not a state of P", help=hint))
        return outcomes

    def _outcome(
        self, state: Hashable, action: Hashable, p: object, to: Hashable, reward: object = None, done: object = False
    ) -> _GivenOutcome:
        if (reward is None) == (self.rewards is None):
            cause = "has no reward, and no R is given" if reward is None else "has rewards, and R is given too"
            raise SpecError(f"P[{state!r}][{action!r}] {cause}")
        if done not in (True, False):  # Python takes even the text "False" for true
            raise SpecError(f"in P[{state!r}][{action!r}], done is {done!r:.60}, not True or False")
        return _GivenOutcome(p, to, self._reward(state, action, to) if reward is None else reward, bool(done))

    def _reward(self, *keys: Hashable) -> object:
        found, place = self.rewards, "R"
        for key in keys:
            if not isinstance(found, Mapping | list | tuple | np.ndarray) and place != "R":
                break
            place += f"[{key!r}]"
            try:
                found = found[key]  # type: ignore[index]
            except (LookupError, TypeError) as error:
                raise SpecError(f"{place} is missing") from error
        return found

    def _terminal_value(self, state: Hashable) -> object:
        unlisted = isinstance(self.rewards, Mapping) and state not in self.rewards
        value = 0 if self.rewards is None or (unlisted and not _has_default(self.rewards)) else self._reward(state)
        return 0 if isinstance(value, Mapping | list | tuple) and not value else value


def _has_default(mapping: object) -> bool:
    return getattr(mapping, "default_factory", None) is not None


def _items(container: object, place: str) -> Iterable[tuple[Hashable, object]]:
    if not isinstance(container, Mapping | list | tuple):
        raise SpecError(f"{place} must be a dictionary or a list, not {type(container).__name__}")
    return container.items() if isinstance(container, Mapping) else enumerate(container)


def to_dict(model: Model, *, exact: bool = False) -> dict[Label, dict[str, list[ListedOutcome]]]:
    """`P[state][action] = [(probability, next_state, reward, done)]`, by name. Costs become negative rewards.

    In a terminal state every action pays the state's value, and is done.
    """
    refuse_stages(model, "a dictionary")
    if model.horizon is not None and final_values(model).signs.any():
        raise cannot_hold("a dictionary", "the final values at a horizon")
    outcomes, states = own_outcomes(model), list(model.states)
    probability, reward = (python_numbers(model, c, exact).tolist() for c in (outcomes.probability, outcomes.reward))
    successor, start, done = outcomes.successor.tolist(), outcomes.start.tolist(), [*model.terminal.tolist(), True]
    for state in np.flatnonzero(model.terminal).tolist():
        done[state] = reward[start[model.process.choice_start[state]]] == 0

    def listed(state: int, choice: int) -> list[ListedOutcome]:
        return [
            (probability[k], states[state if successor[k] == END else successor[k]], reward[k], done[successor[k]])
            for k in range(start[choice], start[choice + 1])
        ]

    def actions(state: int) -> dict[str, int]:
        return model.actions(state) or dict.fromkeys(action_names(model), model.process.choices(state)[0])

    return {name: {a: listed(s, choice) for a, choice in actions(s).items()} for s, name in enumerate(states)}
