"""Gymnasium environments, in and out."""

import ast
import copy
import inspect
import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol, TypeAlias, TypeVar, Unpack, cast

import numpy as np

from mdpdsl.core.diagnostics import Diagnostic, SpecError, import_extra
from mdpdsl.core.model import Model, Overrides
from mdpdsl.core.numbers import Rational, parse_rational, rational, to_float
from mdpdsl.formats.exporting import refuse_features
from mdpdsl.formats.memory.arguments import ModelOptions, NumberLike
from mdpdsl.formats.memory.dictionaries import from_dict

if TYPE_CHECKING:
    import gymnasium

    from mdpdsl.formats.gym.environment import ModelEnvironment

Observation = TypeVar("Observation")
Action = TypeVar("Action")
_Event: TypeAlias = tuple[Hashable, float, bool]  # next state, reward, and whether it is over

_PROBE_STEPS = 3000
_FALSE_ALARM = 1e-14  # for each frequency that is compared with the table
_NOT_RULES = {"max_episode_steps", "render_mode", "disable_env_checker"}
_ONLY_WATCHING = {
    *("Env", "Wrapper", "TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics"),
    *("RecordVideo", "RenderCollection", "HumanRendering"),
}


class _Tabular(Protocol):
    """An environment that lists its transitions, as Gymnasium's toy ones do."""

    P: Mapping[Hashable, Mapping[Hashable, Sequence[tuple[float, Hashable, float, bool]]]]
    render_mode: str | None

    def reset(self, *, seed: int | None = None) -> tuple[Hashable, object]: ...

    def step(self, action: Hashable) -> tuple[Hashable, float, bool, bool, object]: ...


def from_gymnasium(
    env: "gymnasium.Env[Observation, Action]", discount: NumberLike | None = None, **options: Unpack[ModelOptions]
) -> Model:
    """The model in an environment's `P` table. A time limit is no part of it: pass `horizon` for that."""
    core = cast(_Tabular, getattr(env, "unwrapped", env))
    name = getattr(getattr(env, "spec", None), "id", type(core).__name__)
    if getattr(core, "P", None) is None:
        raise SpecError(f"{name} has no P table of its transitions, so its model is unknown")
    defaults: ModelOptions = {"name": f"gym:{name}"}
    if (weights := getattr(core, "initial_state_distrib", None)) is not None:
        names = list(options.get("states", range(len(weights))))
        defaults["start"] = {state: weight for state, weight in zip(names, weights, strict=False) if weight}
    model = from_dict(core.P, None, discount, **(defaults | options))
    if cause := _wrapper_effect(env) or _hidden_rule(core) or _observed_difference(core):
        raise SpecError(f"the P table of {name} does not describe it: {cause}")
    return model


def load_environment(name: str, overrides: Overrides) -> Model:
    gymnasium = import_extra("gymnasium", "gym")
    if ":" in name:  # Gymnasium would import the module that it names
        raise SpecError(Diagnostic(f"gym:{name} names a module", help="make it in Python, and call from_gymnasium"))
    options = {option: _python_value(value) for option, value in overrides.constants.items()}
    for option in options.keys() & _NOT_RULES:
        raise SpecError(Diagnostic(f"{option} is no part of the model", help="a time limit is --horizon"))
    try:
        with warnings.catch_warnings(action="ignore"):
            env = gymnasium.make(name, **options)
    except Exception as error:  # an environment checks its options in its own way, if at all
        cause = f"there is no {error}" if isinstance(error, KeyError) else str(error).partition(" was raised")[0]
        raise SpecError(f"Gymnasium cannot make {name}: {cause}") from error
    for option, parameter in inspect.signature(type(env.unwrapped)).parameters.items():
        if isinstance(parameter.default, bool) and options.get(option) not in (None, True, False):
            raise SpecError(f"{option} is true or false, not {options[option]}")  # Python takes any word for true
    discount, horizon = (cast(str | None, given) for given in (overrides.discount, overrides.horizon))
    return from_gymnasium(env, discount, horizon=horizon, average=overrides.average)


def _python_value(value: object) -> object:
    """What a `--set` means to an environment: a number, true or false, a list in Python's notation, or a word."""
    if isinstance(value, list):
        return [each if isinstance(each, str) else _python_value(each) for each in value]
    if type(value) is Rational:
        number = rational(value)
        return int(number.p) if number.q == 1 else to_float(number)
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        return _python_value(parse_rational(value))
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(value.capitalize() if value.isalpha() else value)
    return value


def to_gymnasium(model: Model) -> "ModelEnvironment":
    """An environment whose expected discounted return, under any policy, is the model's value."""
    refuse_features(model, "a Gymnasium environment")
    import_extra("gymnasium", "gym")
    from mdpdsl.formats.gym.environment import ModelEnvironment

    return ModelEnvironment(model)


def _wrapper_effect(env: object) -> str | None:
    while env is not getattr(env, "unwrapped", env):
        kind = type(env)
        if any(vars(base).keys() & {"step", "reset"} for base in kind.__mro__ if base.__name__ not in _ONLY_WATCHING):
            return f"the wrapper {kind.__name__} may change its steps; pass env.unwrapped to leave that out"
        env = getattr(env, "env", None)
    return None


def _hidden_rule(core: _Tabular) -> str | None:
    """Taxi's is too rare for a short run to be sure of meeting it."""
    if getattr(core, "fickle_passenger", False) and getattr(core, "fickle_probability", 1):
        return "with fickle_passenger, the destination changes outside the table"
    return None


def _observed_difference(core: _Tabular) -> str | None:
    """Play a copy at random, and compare what happens with what the table says."""
    try:
        played = _random_play(core) if _has_rules(core) else {}
    except NotImplementedError:  # it is only a table, with no rules of its own to disagree with
        return None
    for (state, action), seen in played.items():
        chances: dict[_Event, float] = defaultdict(float)
        for probability, successor, reward, *done in core.P[state][action]:
            chances[_event(successor, reward, any(done))] += float(probability)
        margin = math.sqrt(math.log(2 / _FALSE_ALARM) / (2 * seen.total()))  # Hoeffding's inequality
        for event, times in seen.items():
            if not chances[event] or abs(times / seen.total() - chances[event]) > margin:
                what = "next state {}, reward {:g} and terminated={}".format(*event)
                odds = f"{times} times in {seen.total()}, and the table's chance is {chances[event]:g}"
                return f"in state {state}, action {action} gave {what} {odds}"
    return None


def _random_play(core: _Tabular) -> dict[tuple[Hashable, Hashable], Counter[_Event]]:
    seen: dict[tuple[Hashable, Hashable], Counter[_Event]] = defaultdict(Counter)
    env, random, over = copy.copy(core), np.random.default_rng(0), False
    env.render_mode = None
    state, _ = env.reset(seed=0)
    for _ in range(_PROBE_STEPS):
        state = env.reset()[0] if over else state
        try:
            row = core.P[state]
        except (LookupError, TypeError) as error:
            raise SpecError(f"the P table does not describe the environment: it has no state {state!r}") from error
        actions = list(row.keys() if hasattr(row, "keys") else range(len(row)))
        if over := not actions:
            continue
        action = actions[random.integers(len(actions))]
        successor, reward, terminated, truncated, _ = env.step(action)
        seen[state, action][_event(successor, reward, terminated)] += 1
        state, over = successor, terminated or truncated
    return seen


def _has_rules(core: _Tabular) -> bool:
    methods = (getattr(core, name, None) for name in ("reset", "step"))
    return all(method and method.__module__ != "gymnasium.core" for method in methods)


def _event(successor: Hashable, reward: float, terminated: bool) -> _Event:
    """Rewards are compared as float32, which some environments return."""
    return (
        tuple(successor) if isinstance(successor, list | np.ndarray) else successor,
        float(np.float32(reward)),
        bool(terminated),
    )
