"""What `occupancy` prints."""

import numpy as np

from mdpdsl.core.arrays import owners
from mdpdsl.core.columns import Joined
from mdpdsl.questions.working.occupation import Occupancy
from mdpdsl.render.document import Document, Text
from mdpdsl.render.formats import Tabulation
from mdpdsl.render.mathematics import math, word
from mdpdsl.render.parts.quantities import Quantities, error_bound, number_record
from mdpdsl.render.parts.sums import Style
from mdpdsl.render.views.model import title


def document(occupancy: Occupancy) -> Document:
    model, table = occupancy.model, _quantities(occupancy, only_visited=True)
    meaning = "The expected discounted number of times" if model.discount != 1 else "The expected number of times"
    meaning += " that"
    if model.criterion.average:
        meaning = f"The long-run {'rate' if model.process.timing else 'share of the steps'} at which"
    opening = f"{meaning} an optimal policy takes each action, from {_origin(occupancy)}."
    how = "exactly" if occupancy.is_exact else "within a proven error"
    target = ("weighted ", "best gain" if model.criterion.average else math("V*"))
    target = ("constrained ", "optimum") if model.constraints else target
    objective = math(word("objective"), Style(occupancy.is_exact).result(occupancy.earned))
    checked = Text((f"Verified {how}: the flow constraints hold, and the objective equals the ", *target, "."))
    return [
        title(model),
        Text(opening),
        *table.blocks(rank_by="occupancy"),
        Text(("All others have 0, and the ", objective)),
        checked,
    ]


def data(occupancy: Occupancy) -> dict[str, object]:
    table = _quantities(occupancy, only_visited=False)
    bound = error_bound([*table.numbers.values(), occupancy.earned], occupancy.is_exact)
    head = {"vertex": "highs" if occupancy.by_highs else "solve", "error_bound": bound}
    return head | number_record(occupancy.earned, occupancy.is_exact, "objective")[0] | {"states": table.records()}


def sheet(occupancy: Occupancy) -> Tabulation:
    return _quantities(occupancy, only_visited=False).sheet()


def _origin(occupancy: Occupancy) -> str:
    if occupancy.state is not None:
        return f"state {occupancy.model.states.describe(occupancy.state)}"
    return "the start" if occupancy.model.start else "a uniformly drawn state"


def _quantities(occupancy: Occupancy, only_visited: bool) -> Quantities:
    model, layers = occupancy.model, occupancy.layers
    n = len(model.states)
    places = np.concatenate([stage * n + owners(layer.rule.start) for stage, layer in enumerate(layers)])
    visited = np.concatenate([layer.visited for layer in layers])[places]
    kept = np.flatnonzero(visited) if only_visited else np.arange(len(visited))
    stages, states = np.divmod(places[kept], n)
    codes = np.concatenate([layer.model.action[layer.rule.choice] for layer in layers])
    names = np.array([*model.action_names, None], object)  # NO_ACTION is the last
    labels = {"stage": stages.tolist()} if model.horizon is not None else {}
    labels["action"] = np.where(visited, names[codes], names[-1])[kept].tolist()
    measures = Joined([layer.played for layer in layers]).take(kept)
    return Quantities(model.states, states, occupancy.is_exact, {"occupancy": measures}, labels)
