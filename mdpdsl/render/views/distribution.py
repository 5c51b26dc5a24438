"""What `chain --steps` prints."""

import numpy as np

from mdpdsl.core.columns import Joined
from mdpdsl.questions.working.distribution import StateDistributions
from mdpdsl.render.document import Document, Inline, Table, Text
from mdpdsl.render.formats import Tabulation
from mdpdsl.render.parts.listing import MOST_ROWS
from mdpdsl.render.parts.quantities import Quantities, error_bound
from mdpdsl.render.parts.sums import Style
from mdpdsl.render.views.model import title

_MOST_STEPS = 12  # the first ones and the last


def document(result: StateDistributions) -> Document:
    model, last = result.model, len(result.steps) - 1
    shown = sorted({*range(min(_MOST_STEPS - 1, last)), last})
    likeliest = np.max([result.steps[k].floats for k in shown], axis=0)
    states = np.sort(np.argsort(-likeliest, kind="stable")[:MOST_ROWS])
    columns: list[list[Inline]] = [["state \\ step", *map(model.states.label, states.tolist())]]
    columns += [[str(k), *Style(result.is_exact, 14).numbers(result.steps[k].take(states))] for k in shown]
    under = f" under policy {result.policy}" if result.policy else ""
    notes = [f"The chance of each state after each step{under}."]
    notes += ["An episode stays in a terminal state."] * bool(model.at(0).terminal.any())
    notes += ["The rest is the chance of having stopped."] * bool(result.steps[-1].floats.sum() < 1 - 1e-12)
    notes += ["JSON and CSV have every step and state."] * (len(shown) <= last or len(states) < len(likeliest))
    return [title(model), Text(" ".join(notes)), Table.of_columns(columns, "lr", is_grid=True)]


def data(result: StateDistributions) -> dict[str, object]:
    bound = error_bound(list(result.steps), result.is_exact)
    return {"policy": result.policy, "error_bound": bound, "states": _quantities(result).records()}


def sheet(result: StateDistributions) -> Tabulation:
    return _quantities(result).sheet()


def _quantities(result: StateDistributions) -> Quantities:
    steps, states = np.divmod(np.arange(len(result.steps) * len(result.model.states)), len(result.model.states))
    chances = {"probability": Joined(result.steps)}
    return Quantities(result.model.states, states, result.is_exact, chances, {"step": steps.tolist()})
