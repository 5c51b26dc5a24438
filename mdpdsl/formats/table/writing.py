"""From a model to a table with a row for each outcome."""

import numpy as np

from mdpdsl.core.model import NO_ACTION, Model
from mdpdsl.core.spelling import plain
from mdpdsl.formats.exporting import OutcomeListing, cannot_hold, start_weights
from mdpdsl.formats.misspellings import NameUse
from mdpdsl.formats.sheet import survives, write_csv
from mdpdsl.formats.table.headings import AS_MEANT
from mdpdsl.formats.table.rows import as_name


def write(model: Model) -> dict[str, str]:
    if model.horizon is not None or model.criterion.average:
        what, flag = ("the average criterion", "") if model.criterion.average else ("a horizon", "--horizon inf ")
        raise cannot_hold("a CSV model", what, f"write an .npz file, or keep the rows alone with {flag}--discount")
    listing = OutcomeListing(model, "a CSV model")
    states, actions, rows = list(map(str, listing.states)), model.action_names, listing.rows()
    for names in states, actions:
        spellings = {plain(name): name for name in names}
        for name in names:
            if not survives(name) or as_name(name) != name or spellings[plain(name)] != name:
                raise cannot_hold("a CSV model", f"the name {name!r}")
    start = start_weights(model)
    state, action, successor = np.array([row[:3] for row in rows]).T
    reached = np.isin(np.arange(len(states)), [*successor[action != NO_ACTION], *start])
    slips = NameUse(states, actions, state, action, reached).misspellings()
    vouched = {int(state[slip.row]): "yes" for slip in slips}
    notes = {name: cells for name, cells in (("start", start), (AS_MEANT, vouched)) if cells}
    header = ["state", "action", "next_state", "probability", "cost" if model.minimize else "reward", *notes]
    lines = (
        ((states[s], None, None, None, r) if a == NO_ACTION else (states[s], actions[a], states[to], p, r))
        + tuple([cells.pop(s, None) for cells in notes.values()])
        for s, a, to, p, r in rows
    )
    return {".csv": write_csv(header, lines)}
