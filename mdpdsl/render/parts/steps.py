"""What a step has beside its chances and rewards: the time that it takes, and the named quantities that it pays."""

import numpy as np

from mdpdsl.core.arrays import Ints
from mdpdsl.core.columns import Column
from mdpdsl.core.model import Model
from mdpdsl.core.process import Outcomes
from mdpdsl.reductions.time import reciprocal
from mdpdsl.render.document import Document, Text
from mdpdsl.render.mathematics import Math, math, word
from mdpdsl.render.parts.sums import Style


def quantities(model: Model, choices: Ints) -> dict[str, Column]:
    """What each choice is expected to pay of each, in the user's sign."""
    paid = {name: each.reward.take(model.first_choice + choices) for name, each in model.quantities.items()}
    return {name: -amount if model.quantities[name].minimize else amount for name, amount in paid.items()}


def time_columns(model: Model, outcomes: Outcomes) -> dict[str, Column]:
    """For each outcome, the mean time to it, and the mean discount over that time."""
    if (timeline := outcomes.timeline) is None:
        return {}
    return {"time": timeline.duration} | ({"discount": timeline.discount} if model.discount != 1 else {})


def rate_column(outcomes: Outcomes) -> dict[str, Column]:
    """Of each outcome of one choice, if that is a single race."""
    if (timeline := outcomes.timeline) is None or any(leg.fixed.signs.any() for leg in timeline.legs):
        return {}
    races = np.count_nonzero([leg.random.signs for leg in timeline.legs], axis=0)
    is_race = (races == 1).all() and len(set(timeline.duration.exact)) == 1
    return {"rate": outcomes.probability * reciprocal(timeline.duration)} if is_race else {}


def race_text(model: Model, outcomes: Outcomes, style: Style) -> Document:
    """How the rates of one choice amount to a step."""
    if not (outcomes.timeline and rate_column(outcomes)):
        return []
    time, discount = (column.take(slice(1)) for column in (outcomes.timeline.duration, outcomes.timeline.discount))
    [rate] = style.given(reciprocal(time))
    parts: list[str | Math] = ["The rates sum to ", rate, ", so the ", math(word("mean time"), style.result(time))]
    if model.criterion.interest is not None:
        ratio = math(" = ", rate, " / (", style.unrounded(model.criterion.interest), " + ", rate, ")")
        parts += [", and the ", math(word("discount"), ratio, style.result(discount))]
    return [Text((*parts, ". Each chance is a rate over that sum."))]
