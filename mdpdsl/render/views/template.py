"""What `grade --template` writes: a row for each state that has a mark to give."""

from mdpdsl.questions.answers.entries import Part
from mdpdsl.questions.grading.exercise import asked_states
from mdpdsl.questions.grading.template import BlankSheet
from mdpdsl.render.document import Document, Table
from mdpdsl.render.formats import Tabulation, as_records
from mdpdsl.render.views.model import title

_TITLES = {Part.VALUES: "value", Part.ACTIONS: "action", Part.BIAS: "bias"}
_GAP = "_" * 10  # to write on


def document(blank: BlankSheet) -> Document:
    header, rows = sheet(blank)
    cells = [[_GAP if cell is None else str(cell) for cell in row] for row in rows]
    return [title(blank.model), Table(header, cells, is_grid=True)]


def data(blank: BlankSheet) -> dict[str, object]:
    return {"states": as_records(sheet(blank))}


def sheet(blank: BlankSheet) -> Tabulation:
    """A dash marks an action that its state does not have."""
    model, titles = blank.model, [title for part, title in _TITLES.items() if part in blank.parts]
    actions = model.action_names if Part.Q in blank.parts else []
    rows = []
    for stage in blank.stages or [0]:
        rules = model.at(stage)
        for state in asked_states(model, stage).nonzero()[0].tolist():
            place = [stage, model.states.label(state)] if blank.stages else [model.states.label(state)]
            available = rules.actions(state)
            rows.append([*place, *[None] * len(titles), *(None if name in available else "-" for name in actions)])
    return [*["stage"] * bool(blank.stages), "state", *titles, *(f"q({name})" for name in actions)], rows
