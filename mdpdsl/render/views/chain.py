"""What `chain` prints."""

from typing import Any

import numpy as np

from mdpdsl.core.arrays import Ints
from mdpdsl.core.columns import Column
from mdpdsl.questions.working.markov_chain import MOST_FATES, NEVER, STOP, Chain
from mdpdsl.render.document import Document, Heading, Table, Text
from mdpdsl.render.formats import Tabulation
from mdpdsl.render.mathematics import math, word
from mdpdsl.render.parts.quantities import Quantities, error_bound, number_columns, number_record
from mdpdsl.render.parts.records import state_object
from mdpdsl.render.parts.sums import Style
from mdpdsl.render.views.model import title

_MOST_ENDINGS = 40


def document(chain: Chain) -> Document:
    name = f"The Markov chain of policy {chain.policy}" if chain.policy else "The Markov chain"
    arithmetic = "in exact arithmetic" if chain.is_exact else "in floating point, with only proven digits shown"
    blocks: Document = [title(chain.model), Text(f"{name}, {arithmetic}.")]
    settling, n_fates = chain.settling, len(_fates(chain))
    if settling and n_fates == len(settling.classes) == 1:
        blocks.append(Text("No episode ever ends."))
    else:
        blocks += _from_beginning(chain)
        if settling and not (chain.beginning and chain.beginning.state is not None):
            rows = np.flatnonzero(~chain.model.terminal)
            blocks += [
                Heading("From each state, with the length in decisions"),
                *_quantities(chain, rows, _prospects(chain)).blocks(),
            ]
            if n_fates > MOST_FATES:
                blocks.append(Text(f"It has {n_fates:,} endings. --state S gives their chances from a state."))
    return blocks + _long_run(chain)


def data(chain: Chain) -> dict[str, Any]:
    beginning, numbers = chain.beginning, _prospects(chain) | _shares(chain)
    columns = [*numbers.values(), *([beginning.chances, beginning.length, beginning.time] if beginning else [])]
    head: dict[str, Any] = {"policy": chain.policy, "error_bound": error_bound(columns, chain.is_exact)}
    if beginning:
        head["from"] = "start" if beginning.state is None else state_object(chain.model.states, beginning.state)
        head |= number_record(beginning.length, chain.is_exact, "length")[0]
        head |= number_record(beginning.time, chain.is_exact, "time")[0] if chain.model.process.timing else {}
        chances = number_record(beginning.chances, chain.is_exact, "probability")
        kinds = ["state"] * len(chain.last_states) + [STOP] * chain.can_stop + [NEVER] * len(chances)
        head["endings"] = [{"ending": a, "kind": b} | c for a, b, c in zip(_fates(chain), kinds, chances, strict=False)]
    if chain.settling:
        head["periods"] = chain.settling.periods.tolist()
        head["states"] = _everything(chain).records()
    return head


def sheet(chain: Chain) -> Tabulation:
    """A row for each state; with a horizon, for each ending."""
    if chain.settling:
        return _everything(chain).sheet()
    endings = data(chain)["endings"]
    return list(endings[0]), [list(ending.values()) for ending in endings]


def _fates(chain: Chain) -> list[str]:
    n_classes = len(chain.settling.classes) if chain.settling else 0
    classes = [f"stays in class {k + 1}" if n_classes > 1 else f"{NEVER} ends" for k in range(n_classes)]
    stop = f"{STOP} statement" if STOP in chain.model.states else STOP
    return [*map(chain.model.states.label, chain.last_states.tolist()), *[stop] * chain.can_stop, *classes]


def _prospects(chain: Chain) -> dict[str, Column]:
    chances = {f"P({fate})": column for fate, column in zip(_fates(chain), chain.chances, strict=False)}
    if chain.lengths is None or chain.times is None:
        return {}
    return {"length": chain.lengths} | ({"time": chain.times} if chain.model.process.timing else {}) | chances


def _shares(chain: Chain) -> dict[str, Column]:
    if chain.settling is None:
        return {}
    return {"stationary": chain.settling.stationary} | (
        {"long_run": chain.beginning.long_run} if chain.beginning else {}
    )


def _quantities(chain: Chain, rows: Ints, numbers: dict[str, Column], with_class: bool = False) -> Quantities:
    labels = {}
    if with_class and chain.settling:
        labels["class"] = [number + 1 or None for number in chain.settling.classes.of_state[rows].tolist()]
    taken = {name: column.take(rows) for name, column in numbers.items()}
    return Quantities(chain.model.states, rows, chain.is_exact, taken, labels)


def _everything(chain: Chain) -> Quantities:
    return _quantities(chain, np.arange(len(chain.model.states)), _prospects(chain) | _shares(chain), with_class=True)


def _from_beginning(chain: Chain) -> Document:
    if (beginning := chain.beginning) is None:
        return []
    fates, is_long = _fates(chain), len(beginning.chances) > _MOST_ENDINGS
    shown = np.argsort(-beginning.chances.floats, kind="stable")[:_MOST_ENDINGS] if is_long else np.arange(len(fates))
    names = ["ending" if chain.settling else "last state", *(fates[k] for k in shown.tolist())]
    columns = [names, *number_columns("probability", beginning.chances.take(shown), chain.is_exact)]
    where = "the start" if beginning.state is None else f"state {chain.model.states.describe(beginning.state)}"
    length = math(word("number of decisions"), Style(chain.is_exact).result(beginning.length))
    rest = [Text(f"These are the likeliest of {len(fates):,}. JSON has them all.")] * is_long
    time = math(word("time"), Style(chain.is_exact).result(beginning.time))
    means = [Text(("Expected ", mean)) for mean in ([length, time] if chain.model.process.timing else [length])]
    return [Heading(f"From {where}"), Table.of_columns(columns, "lr"), *rest, *means]


def _long_run(chain: Chain) -> Document:
    if chain.settling is None or not len(classes := chain.settling.classes):
        return []
    numbers, periods = _shares(chain), chain.settling.periods
    if chain.beginning and len(classes) == 1 and not chain.beginning.chances.floats[:-1].any():
        del numbers["long_run"]  # it is the stationary distribution again
    rows = classes.states[np.argsort(classes.of_state[classes.states], kind="stable")]
    remarks = []
    if len(classes) > 1:
        remarks.append(f"Each of the {len(classes):,} recurrent classes has its own stationary distribution.")
    if "long_run" in numbers:
        remarks.append("The long run also counts the chance of getting there.")
    if chain.model.process.timing:
        remarks.append("These are shares of time, not of decisions.")
    elif len(periodic := np.flatnonzero(periods > 1)):
        subject = "The chain" if len(classes) == 1 else f"Class {periodic[0] + 1}"
        others = f", and {len(periodic) - 1:,} more are periodic" * (len(periodic) > 1)
        remarks.append(f"{subject} has period {periods[periodic[0]]}{others}, so these are shares of time, not limits.")
    if len(rows) < len(chain.model.states):
        remarks.append("No other state is recurrent.")
    table = _quantities(chain, rows, numbers, with_class=len(classes) > 1).blocks(rank_by="stationary")
    return [Heading("In the long run"), *table, *[Text(" ".join(remarks))] * bool(remarks)]
