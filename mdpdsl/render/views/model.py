"""A model: its size and criterion, and its outcomes. The forms for people stop after the first few."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mdpdsl.core.arrays import Array, Ints, owners
from mdpdsl.core.columns import Column
from mdpdsl.core.model import NO_ACTION, VALUE, Model
from mdpdsl.core.process import END
from mdpdsl.core.states import Variable, spell
from mdpdsl.render.document import Document, Heading, Inline, Table, Text, counted
from mdpdsl.render.formats import Tabulation, as_records
from mdpdsl.render.mathematics import Math, math, word
from mdpdsl.render.notation import notation
from mdpdsl.render.numbers import exact, exact_text
from mdpdsl.render.parts.steps import quantities, time_columns

_MOST_ROWS = 40
DISCOUNT = replace(word("discount "), latex=r"\gamma = ")


def title(model: Model, constraints: bool = True) -> Heading:
    """`racing.mdp: 3 states, discount 1/2`, to head any result about the model."""
    parts: list[str | Math] = [f"{notation().title or model.name}: {counted(len(model.states), 'state')}"]
    subject = model.objective if model.objective != VALUE else "cost" if model.minimize else "reward"
    if model.query:
        return Heading((*parts, f", for {model.query.title}"))
    if model.criterion.average:
        parts.append(f", average {subject}" + " per unit of time" * bool(model.process.timing))
    if model.horizon is not None:
        parts.append(f", horizon {model.horizon}")
    if model.criterion.interest is not None:
        parts += [", interest ", exact(model.criterion.interest)]
    elif not model.criterion.average and (model.horizon is None or model.discount != 1):
        parts += [", ", math(DISCOUNT, exact(model.discount))]
    if model.criterion.proper:
        parts.append(", proper")
    if (model.minimize or model.objective != VALUE) and not model.criterion.average:
        parts.append(f", {'minimizing' if model.minimize else 'maximizing'} {subject}")
    for k, each in enumerate(model.constraints if constraints else ()):
        parts += [f"{' and' if k else ', subject to'} {each.quantity} ", math(f"{each.relation} ", exact(each.bound))]
    return Heading(tuple(parts))


def document(model: Model) -> Document:
    staged = [Text("The rules differ by stage, and these are those of stage 0.")] * model.is_staged
    return [title(model), Text(summary(model)), *staged, *transitions(model, 0, _MOST_ROWS)]


def summary(model: Model) -> str:
    variables = "; ".join(map(_declaration, model.states.variables))
    transitions = counted(len(model.at(0).process.successor), "transition")
    return f"{variables}. {counted(len(model.action_names), 'action')}, {transitions}."


def transitions(model: Model, stage: int, most: int) -> Document:
    outcomes = _outcomes(model.at(stage), _choices(model, stage)[: most + 1], most + 1)
    rows: list[list[Inline]] = [
        [
            state,
            *(("(terminal)", "") if action is None else (action, following or "(end)")),
            *("" if x is None else exact(x) for x in xs),
        ]
        for state, action, following, *xs in outcomes
    ]
    header = ["state", "action", "next state", *_number_names(model)]
    notes = ["These are the first outcomes. JSON and CSV have them all."] * (len(rows) > most)
    if model.process.timing:
        worth = ", and what is paid is its worth when the step begins" * (model.discount != 1)
        notes.append(f"A time is the mean for that outcome{worth}.")
    notes += ["A named quantity has its mean over the action's outcomes."] * bool(model.quantities)
    return [Table(header, rows[:most], "lllr"), *map(Text, notes)]


def data(model: Model, stage: int | None = None) -> dict[str, Any]:
    return {
        "name": model.name,
        "discount": None if model.criterion.average else model.discount,
        "horizon": model.horizon,
        "average": model.criterion.average,
        "minimize": model.minimize,
        **({"proper": True} if model.criterion.proper else {}),
        **({} if model.criterion.interest is None else {"discount": None, "interest": model.criterion.interest}),
        **({"constraints": list(map(str, model.constraints))} if model.constraints else {}),
        "outcomes": as_records(sheet(model, stage)),
    }


def sheet(model: Model, only_stage: int | None = None) -> Tabulation:
    def rows(stage: int) -> Iterator[list[Any]]:
        for state, action, following, *xs in _outcomes(model.at(stage), _choices(model, stage)):
            numbers = (x if x is None or isinstance(x, float) else exact_text(x) for x in xs)
            yield [*[stage] * model.is_staged, state, action, following, *numbers]

    header = [*["stage"] * model.is_staged, "state", "action", "next_state", *_number_names(model)]
    stages = range(model.process.n_states // len(model.states)) if only_stage is None else [only_stage]
    return header, (row for stage in stages for row in rows(stage))


def _choices(model: Model, stage: int) -> Ints:
    """Those of the states that can occur at this stage."""
    process = model.at(stage).process
    if model.exists is None or not model.is_staged:
        return np.arange(process.n_choices)
    return np.flatnonzero(model.exists[stage][process.state_of])


def _number_names(model: Model) -> list[str]:
    times = time_columns(model, model.at(0).outcomes(np.arange(1))) if model.process.timing else {}
    return ["probability", "cost" if model.minimize else "reward", *times, *(f"mean({x})" for x in model.quantities)]


def _outcomes(model: Model, choices: Ints, most: int | None = None) -> Iterator[tuple[Any, ...]]:
    """A terminal state's row has only its value. An outcome that ends the episode has no next state."""
    outcomes = model.outcomes(choices)
    kept = slice(0, most)

    def numbers(column: Column) -> Array:
        return column.floats[kept] if model.approximation else column.exact_at(kept)

    def of_actions(column: Column) -> list[object]:
        return np.where(model.action[choice] == NO_ACTION, None, numbers(column)).tolist()  # type: ignore[call-overload,no-any-return]

    choice, successor = choices[owners(outcomes.start)[kept]], outcomes.successor[kept]
    state = model.process.state_of[choice]
    labels = {index: model.states.label(index) for index in np.union1d(state, successor).tolist() if index != END}
    return zip(
        map(labels.get, state.tolist()),
        map(model.action_name, choice.tolist()),
        map(labels.get, successor.tolist()),
        of_actions(outcomes.probability),
        numbers(model.signed(outcomes.reward)).tolist(),
        *map(of_actions, (*time_columns(model, outcomes).values(), *quantities(model, choice).values())),
        strict=True,
    )


def _declaration(variable: Variable) -> str:
    name, domain = variable.name + (f"[{variable.length}]" if variable.length else ""), variable.domain
    if isinstance(domain, range):
        return f"{name} in {domain[0]}..{domain[-1]}"
    return f"{name} in {{{', '.join(map(spell, domain[:8]))}{', ...' * (len(domain) > 8)}}}"
