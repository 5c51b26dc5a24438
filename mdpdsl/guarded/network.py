"""A model as guarded commands that synchronise."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from mdpdsl.core.states import Variable
from mdpdsl.guarded.namespace import Namespace
from mdpdsl.guarded.terms import Term, operation
from mdpdsl.language.syntax import Place

INTEGERS = range(-(2**31), 2**31)  # the domain of a variable that has no bounds
BOOLEANS = (False, True)

ModelType: TypeAlias = Literal["mdp", "dtmc", "ctmc"]


@dataclass(frozen=True)
class Update:
    """The updates of a step run level by level, and those of one level all at once."""

    name: str
    value: Term
    level: int = 0
    condition: Term | None = None  # for an item of an array, that the index picks it


@dataclass(frozen=True)
class Destination:
    weight: Term  # a probability, or in continuous time a rate
    updates: Sequence[Update] = ()
    reward: Term | None = None


@dataclass(frozen=True)
class GuardedCommand:
    at: Place
    guard: Term
    destinations: Sequence[Destination]


@dataclass(frozen=True)
class Synchronisation:
    """One enabled command of each part runs, all in one step, and their weights multiply."""

    label: str  # "" for none
    parts: Sequence[Sequence[GuardedCommand]]
    name: str  # of the action


@dataclass(frozen=True)
class Rewards:
    state: Term | None = None  # for each step, or unit of time, in a state
    labelled: Mapping[str, Term] = field(default_factory=dict)  # for a step with this label, from a state
    step: Term | None = None  # for any step, from the values that it gives to transient variables


@dataclass(frozen=True)
class Network:
    """In a term, a variable whose domain is of words stands for its position there."""

    at: Place
    type: ModelType
    names: Namespace
    variables: Sequence[Variable]
    initial: Term
    synchronisations: Sequence[Synchronisation]
    rewards: Mapping[str, Callable[[], Rewards]]
    transients: Mapping[str, Term] = field(default_factory=dict)  # the value of each in a state
    defaults: Mapping[str, Term] = field(default_factory=dict)  # and in a step that does not assign it
    ticks: Sequence[Update] = ()  # what changes even in a deadlock

    def deadlock(self) -> Term:
        """The condition that no step is enabled."""
        parts = ([[command.guard for command in part] for part in step.parts] for step in self.synchronisations)
        steps = [operation(self.at, "and", *[operation(self.at, "or", *part) for part in step]) for step in parts]
        return operation(self.at, "not", operation(self.at, "or", *steps))


def distribution(at: Place, probabilities: Sequence[Term]) -> list[Term]:
    """The probabilities of a command, which fail where they are no distribution."""
    total = operation(at, "whole", operation(at, "+", *probabilities))
    weights = [operation(probability.at, "weight", probability) for probability in probabilities]
    return weights if total.value == 1 else [operation(at, "/", weight, total) for weight in weights]


def domain(at: Place, name: str, low: Term | None, high: Term | None) -> range:
    values = range(low.integer() if low else INTEGERS.start, high.integer() + 1 if high else INTEGERS.stop)
    if not values:
        raise at.error(f"{name} has no values: its lower bound is above its upper bound")
    if max(-values.start, values.stop) >= 2**60:
        raise at.error(f"the bounds of {name} must be within ±2^60")
    return values
