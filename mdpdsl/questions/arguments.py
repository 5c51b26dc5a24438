"""The arguments that several questions take, checked and put into one form."""

import os
from collections.abc import Sequence
from math import inf
from numbers import Integral
from typing import TypeAlias, Unpack

import numpy as np

from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import Feature, Model
from mdpdsl.formats.cells import FrameLike, is_frame
from mdpdsl.formats.loading import Loading, load

ModelLike: TypeAlias = Model | str | os.PathLike[str] | FrameLike


def as_model(mdp: ModelLike, question: str, /, *honoured: Feature, **loading: Unpack[Loading]) -> Model:
    """A model as it is, or loaded from a path, a DataFrame, `example:NAME` or `gym:ID`.

    A feature that the question does not say it honours is refused. Named quantities alone change no answer.
    """
    if isinstance(mdp, str | os.PathLike) or is_frame(mdp):
        mdp = load(mdp, **loading)
    elif not isinstance(mdp, Model):
        raise SpecError(f"expected a model or a path, not {type(mdp).__name__}")
    elif loading:
        raise SpecError(f"{mdp.name} is loaded already, so pass {', '.join(loading)} to load")
    mdp.refuse_features(question, [Feature.QUANTITIES, *honoured])
    return mdp


def as_names(names: str | Sequence[str]) -> list[str]:
    """A list, or text with commas, without repeats."""
    return list(dict.fromkeys(name.strip() for name in (names.split(",") if isinstance(names, str) else names)))


def check_count(name: str, count: object, least: int, most: float) -> None:
    if count is not None and not (isinstance(count, Integral) and least <= int(count) <= most):
        allowed = f"{least} or more" if most == inf else f"from {least} to {most:,}"
        raise SpecError(f"{name} must be a whole number, {allowed}, not {count!r}")


def rules_at(model: Model, stage: int | None, state: int | None) -> Model:
    """The model at a stage that a user names, where this state must be able to occur."""
    if stage is not None:
        model.check_stage(stage)
    if state is not None and model.exists is not None and not model.exists[stage or 0, state]:
        stages = np.flatnonzero(model.exists[:, state])
        message = f"state {model.states.describe(state)} cannot occur at stage {stage or 0}"
        raise SpecError(Diagnostic(message, help=f"it first occurs at stage {stages[0]}" if len(stages) else None))
    return model.at(stage or 0)


def by_state(model: Model, given: object, subject: str, noun: str) -> dict[int, object]:
    """A mapping from states, or a sequence in their order, by the index of the state. The names are for messages."""
    if hasattr(given, "items"):  # a pandas Series goes by its index too
        pairs = list(given.items())
        cells = {model.states.index(state): cell for state, cell in pairs}
        if len(cells) < len(pairs):
            raise SpecError(f"{subject} names a state twice")
        return cells
    if isinstance(given, str) or not isinstance(given, Sequence | np.ndarray) or getattr(given, "ndim", 1) == 0:
        raise SpecError(f"{subject} needs a mapping or a sequence of {noun}, not {type(given).__name__}")
    if len(given) != len(model.states):
        raise SpecError(f"{subject} has {len(given):,} {noun}, and the model has {len(model.states):,} states")
    return dict(enumerate(given))
