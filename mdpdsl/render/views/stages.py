"""What `--stage all` prints: a column for each stage, with the value and the action in each state."""

import numpy as np

from mdpdsl.questions.working.stages import AllStages
from mdpdsl.render.document import Document, Inline, Table, Text
from mdpdsl.render.formats import Tabulation, stacked
from mdpdsl.render.parts.grid import tied
from mdpdsl.render.parts.listing import MOST_ROWS
from mdpdsl.render.parts.records import state_records, state_sheet
from mdpdsl.render.parts.sums import Style
from mdpdsl.render.views import solution as solution_view
from mdpdsl.render.views.model import title

_MOST_STAGES = 60  # half from each end


def document(result: AllStages) -> Document:
    model, solution, stages = result.model, result.solution, result.stages
    states = np.arange(len(model.states)) if solution.shown_state is None else np.array([solution.shown_state])
    shown = sorted({*stages[: _MOST_STAGES // 2], *stages[-_MOST_STAGES // 2 :]})
    is_cut, states = len(shown) < len(stages) or len(states) > MOST_ROWS, states[:MOST_ROWS]

    def column(stage: int) -> list[Inline]:
        valuation = solution.at(stage)
        values = Style(valuation.is_exact, 14).numbers(valuation.value.take(states), solution.error_bound)
        cells: list[Inline] = [str(stage)]
        for state, value in zip(states.tolist(), values, strict=True):
            actions = valuation.model.actions(state).items()
            names = [name for name, choice in actions if choice == valuation.choice[state]]
            names += [name for name, c in actions if valuation.optimal[c] and not (solution.evaluated or name in names)]
            is_known = valuation.known is None or valuation.known[state]
            cells.append("" if not is_known else (value, f" {tied(names)}") if names else value)
        return cells

    subject = f"V of policy {solution.evaluated}, and its action" if solution.evaluated else "V* and the best actions"
    note = f"{subject} at each stage." + " JSON and CSV have the rest." * is_cut
    columns: list[list[Inline]] = [["state \\ stage", *map(model.states.label, states.tolist())], *map(column, shown)]
    return [title(model), Text(note), Table.of_columns(columns, is_grid=True)]


def data(result: AllStages) -> dict[str, object]:
    solution = result.solution
    head = {key: value for key, value in solution_view.data(solution).items() if key not in ("stage", "states")}
    return head | {
        "stages": [
            {"stage": stage, "states": state_records(solution.at(stage), solution.shown_state, solution.shows_q)}
            for stage in _stages(result)
        ]
    }


def sheet(result: AllStages) -> Tabulation:
    """It is an answer file for every stage."""
    solution = result.solution
    return stacked(
        ({"stage": stage}, state_sheet(solution.at(stage), solution.shown_state, solution.shows_q))
        for stage in _stages(result)
    )


def _stages(result: AllStages) -> list[int]:
    """Those at which the state that is shown can occur."""
    exists, state = result.model.exists, result.solution.shown_state
    return [stage for stage in result.stages if exists is None or state is None or exists[stage, state]]
