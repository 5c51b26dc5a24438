"""A question about a network, from either language."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.limits import MAX_STAGES
from mdpdsl.core.numbers import Rational
from mdpdsl.core.query import NUMERIC_FOLDS, TRUTH_FOLDS
from mdpdsl.guarded.network import Rewards
from mdpdsl.guarded.terms import NUMBER, Term
from mdpdsl.language.syntax import Place


@dataclass(frozen=True)
class Objective:
    """What a state's value is: the probability of `hold U goal`, or of `G hold`; or the reward until `goal`, in total,
    or on average.
    """

    kind: Literal["until", "always", "reach", "total", "average"]
    hold: Term | None = None
    goal: Term | None = None
    rewards: Rewards = field(default_factory=Rewards)
    minimize: bool = False
    first_step: int = 0
    last_step: int | None = None


@dataclass(frozen=True)
class Property:
    """The values are compared with the threshold, if there is one, and then folded over some states."""

    objective: Objective
    threshold: tuple[str, Rational] | None = None
    fold: str | None = None
    over: Term | None = None  # None for the initial states


@dataclass(frozen=True)
class ListedProperty:
    """One that cannot be read, or is not supported, is refused only when it is asked for."""

    at: Place
    name: str | None
    text: str
    read: Callable[[], Property]


def unsupported(at: Place, feature: str) -> SpecError:
    """The one message for what is valid PRISM or JANI, but beyond mdpdsl."""
    known = "P of F, G and U, R of F, C and S, T and S, with bounds in steps, on an mdp, a dtmc or a ctmc"
    return at.error(f"{feature} are not supported", f"mdpdsl answers {known}")


def step_bound(term: Term, shift: int = 0) -> int:
    """`shift` makes an exclusive bound inclusive."""
    if not 0 <= (steps := term.integer() + shift) <= MAX_STAGES:
        raise term.at.error(f"a bound must leave from 0 to {MAX_STAGES:,} steps")
    return steps


def threshold(relation: str, term: Term, is_probability: bool) -> tuple[str, Rational]:
    if not isinstance(value := term.expect(NUMBER).constant(), int | Rational):
        raise term.at.error("a threshold must be an exact number")
    if is_probability and not 0 <= value <= 1:
        raise term.at.error("the threshold of a probability must be between 0 and 1")
    return relation, Rational(value)


def check_fold(at: Place, asked: Property) -> Property:
    folds = [*(TRUTH_FOLDS if asked.threshold else NUMERIC_FOLDS), "first", "state"]
    if asked.fold not in folds:
        kind = "true or false" if asked.threshold else "a number"
        raise at.error(f"{asked.fold} is not a filter for a property that is {kind}", f"use {', '.join(folds)}")
    return asked
