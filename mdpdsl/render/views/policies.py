"""What `policies` prints: a row for each policy, with its actions and its values."""

import numpy as np

from mdpdsl.questions.working.enumeration import ListedPolicy, PolicyTable
from mdpdsl.render.document import Document, Inline, Table, Text
from mdpdsl.render.formats import Tabulation, stacked
from mdpdsl.render.parts.records import state_records, state_sheet
from mdpdsl.render.parts.sums import Style, applied
from mdpdsl.render.parts.totals import MET, total_fields
from mdpdsl.render.views.model import title
from mdpdsl.solving.solution import Solution


def document(table: PolicyTable) -> Document:
    model = table.model
    deciding, valued = np.flatnonzero(np.diff(model.process.choice_start) > 1), np.flatnonzero(~model.terminal)
    totalled = list(model.quantities) if model.start else []

    def row(number: int, policy: ListedPolicy) -> list[Inline]:
        values: list[Inline] = ["no total"] * (len(valued) + len(totalled) + len(model.constraints))
        if solution := policy.solution:
            values = [*Style(solution.is_exact, 14).numbers(solution.at().value.take(valued), solution.error_bound)]
            values += [_total(solution.quantities.get(name)) for name in totalled]
            values += [MET[solution.meets(constraint)] for constraint in model.constraints]
        actions = [model.action_name(choice) or "" for choice in policy.choice[deciding].tolist()]
        return [str(number), *actions, *values, "optimal" * policy.is_optimal]

    name = "gain" if model.criterion.average else "V"
    header: list[Inline] = ["policy", *map(model.states.label, deciding.tolist())]
    header += [*(applied(name, model, state) for state in valued.tolist()), *totalled, *map(str, model.constraints), ""]
    rows = [row(number, policy) for number, policy in enumerate(table.policies, 1)]
    notes = ["Every deterministic policy, and its values."]
    notes += ["Each plays the same at every stage, so none need be optimal."] * (model.horizon is not None)
    notes += ["The totals of the quantities are from the start."] * bool(totalled)
    notes += ["Under constraints, the optimal policy may have to toss a coin."] * bool(model.constraints)
    if not all(policy.solution.is_exact for policy in table.policies if policy.solution):
        notes.append("In floating point, a policy counts as optimal unless the bounds rule it out.")
    align = "r" + "l" * len(deciding) + "r" * (len(valued) + len(totalled)) + "l"
    return [title(model), Text(" ".join(notes)), Table(header, rows, align, is_grid=True)]


def data(table: PolicyTable) -> dict[str, object]:
    return {
        "policies": [
            {
                "policy": number,
                "optimal": policy.is_optimal,
                "error_bound": policy.solution and (policy.solution.error_bound or 0),
                "states": policy.solution and state_records(policy.solution.at()),
            }
            | (total_fields(policy.solution) if policy.solution else {})
            for number, policy in enumerate(table.policies, 1)
        ]
    }


def sheet(table: PolicyTable) -> Tabulation:
    """A row for each state of each policy that has a total."""
    return stacked(
        ({"policy": number, "optimal": int(policy.is_optimal)}, state_sheet(policy.solution.at()))
        for number, policy in enumerate(table.policies, 1)
        if policy.solution
    )


def _total(solution: Solution | None) -> Inline:
    return Style(solution.is_exact, 14).number(*solution.at_start) if solution else "no total"
