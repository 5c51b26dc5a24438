"""What `explain` prints."""

from collections.abc import Iterator

import numpy as np

from mdpdsl.core.arrays import Ints
from mdpdsl.core.columns import Column
from mdpdsl.core.process import END
from mdpdsl.questions.working.explanation import Explanation
from mdpdsl.render.document import Document, Equations, Heading, Inline, Table, Text, counted
from mdpdsl.render.formats import Tabulation
from mdpdsl.render.mathematics import Math, math, subscript, word
from mdpdsl.render.parts.quantities import number_record
from mdpdsl.render.parts.records import state_object
from mdpdsl.render.parts.steps import quantities, race_text, rate_column, time_columns
from mdpdsl.render.parts.sums import Style, applied, q_sum, value_sum
from mdpdsl.render.views.model import title

_MOST_ACTIONS, _MOST_OUTCOMES = 60, 30


def document(explanation: Explanation) -> Document:
    model, state, choices = explanation.model, explanation.state, explanation.choices
    place = f"State {model.states.describe(state)}" + f" at stage {explanation.stage}" * (model.horizon is not None)
    if model.terminal[state]:
        value = _style(explanation).result(model.signed(model.process.reward.take(model.process.choice_start[[state]])))
        why = "has no decision left" if explanation.stage == model.horizon else "is terminal"
        name = _name(explanation, "V", explanation.stage)
        return [title(model), Text((f"{place} {why}: ", math(applied(name, model, state), value)))]
    blocks: Document = [title(model), Text(f"{place} has {counted(len(model.actions(state)), 'action')}.")]
    most = _MOST_OUTCOMES if len(choices) > 1 else 100 * _MOST_OUTCOMES
    for choice in choices[:_MOST_ACTIONS].tolist():
        blocks += _action(explanation, choice, most)
    if len(choices) > _MOST_ACTIONS:
        blocks.append(
            Text(f"These are the first {_MOST_ACTIONS}. --action A shows another, and JSON and CSV have all.")
        )
    return blocks + _conclusion(explanation)


def data(explanation: Explanation) -> dict[str, object]:
    model, backup, state = explanation.model, explanation.backup, np.array([explanation.state])
    head: dict[str, object] = {"state": state_object(model.states, explanation.state)}
    if model.horizon is not None:
        head["stage"] = explanation.stage
    if backup and explanation.solution:
        valuation = backup.valuation
        head |= {"error_bound": backup.bound or 0} | _record(explanation, valuation.value, state)
        if valuation.bias is not None:
            head |= _record(explanation, valuation.bias, state, "bias")
        head["action"] = explanation.solution.action(model.states[explanation.state])
        head["optimal_actions"] = _best(explanation)
    else:
        head |= {"value": None, "exact": None, "no_values": explanation.no_values}

    def action(choice: int) -> dict[str, object]:
        q = _record(explanation, backup.valuation.q, np.array([choice]), "q") if backup else {}
        outcomes = [
            {"next_state": None if successor == END else state_object(model.states, successor)} | numbers
            for successor, numbers in _outcome_records(explanation, choice)
        ]
        amounts = quantities(model, np.array([choice]))
        paid = {name: number_record(amount, not model.approximation)[0] for name, amount in amounts.items()}
        q |= {"quantities": paid} if paid else {}
        return {"action": model.action_name(choice)} | q | {"outcomes": outcomes}

    return head | {"actions": list(map(action, explanation.choices.tolist()))}


def sheet(explanation: Explanation) -> Tabulation:
    model, backup, rows = explanation.model, explanation.backup, []
    for choice in explanation.choices.tolist():
        q = _record(explanation, backup.valuation.q, np.array([choice]), "q") if backup else {}
        for name, amount in quantities(model, np.array([choice])).items():
            q |= number_record(amount, not model.approximation, f"mean({name})")[0]
        for successor, numbers in _outcome_records(explanation, choice):
            names = model.states.label(explanation.state), model.action_name(choice)
            following = None if successor == END else model.states.label(successor)
            rows.append(dict(zip(["state", "action", "next_state"], [*names, following], strict=True)) | numbers | q)
    header = list(max(rows, key=len, default=["state", "action", "next_state"]))  # only a race has rates
    return header, [list(map(row.get, header)) for row in rows]


def _style(explanation: Explanation) -> Style:
    return Style(not explanation.model.approximation)


def _value_style(explanation: Explanation) -> Style:
    return Style(bool(explanation.solution and explanation.solution.is_exact))


def _record(explanation: Explanation, column: Column, index: Ints, key: str = "value") -> dict[str, object]:
    return number_record(column.take(index), _value_style(explanation).is_exact, key)[0]


def _name(explanation: Explanation, letter: str, stage: int) -> Math:
    """`V*`, `V` for a policy, or `V_2` at a stage."""
    if explanation.model.horizon is not None:
        return subscript(letter, str(stage))
    is_optimal = explanation.solution and not explanation.solution.evaluated
    return math(letter + "*" * bool(is_optimal and not explanation.model.criterion.average))


def _columns(explanation: Explanation, choice: int) -> tuple[Ints, dict[str, Column], dict[str, Column]]:
    """The next states, the model's numbers for them, and their values."""
    model, backup = explanation.model, explanation.backup
    outcomes = explanation.outcomes[choice]
    own = rate_column(outcomes) | {"probability": outcomes.probability} | time_columns(model, outcomes)
    own["cost" if model.minimize else "reward"] = model.signed(outcomes.reward)
    following, values = np.maximum(outcomes.successor, 0), {}
    if backup and backup.valuation.bias is not None:
        values = {"next_gain": backup.valuation.value.take(following), "next_bias": backup.reads.take(following)}
    elif backup:
        values = {"next_value": backup.reads.take(following)}
    return outcomes.successor, own, values


def _outcome_records(explanation: Explanation, choice: int) -> Iterator[tuple[int, dict[str, object]]]:
    successors, own, values = _columns(explanation, choice)
    given = [number_record(column, _style(explanation).is_exact, key) for key, column in own.items()]
    found = [number_record(column, _value_style(explanation).is_exact, key) for key, column in values.items()]
    for k, successor in enumerate(successors.tolist()):
        record = {key: number for column in given for key, number in column[k].items()}
        yield successor, record | {key: None if successor == END else x for c in found for key, x in c[k].items()}


def _action(explanation: Explanation, choice: int, most: int) -> Document:
    model, backup, style = explanation.model, explanation.backup, _style(explanation)
    successors, own, values = _columns(explanation, choice)
    shown = successors[:most].tolist()
    columns: list[list[Inline]] = [["next state", *("(stop)" if s == END else model.states.label(s) for s in shown)]]
    columns += [[name, *style.given(column.take(slice(most)))] for name, column in own.items()]
    for key, column in values.items():
        assert backup is not None
        name = _name(explanation, "V", explanation.stage + 1) if key == "next_value" else key.removeprefix("next_")
        cells = _value_style(explanation).numbers(column.take(slice(most)), backup.bound)
        columns.append([name, *("" if s == END else cell for s, cell in zip(shown, cells, strict=True))])
    span = model.span(choice)
    blocks: Document = [Heading(f"{model.action_name(choice)}" + (f" (line {span.line})" if span else ""))]
    blocks.append(Table.of_columns(columns, "lr"))
    if len(successors) > most:
        rest = "--action A shows more" if most == _MOST_OUTCOMES else "JSON and CSV have all"
        blocks.append(Text(f"These are the first of {len(successors):,} outcomes. {rest}."))
    blocks += race_text(model, explanation.outcomes[choice], style)
    for quantity, amount in quantities(model, np.array([choice])).items():
        blocks.append(Text(("Expected ", math(word(quantity), style.result(amount)))))
    if backup:
        name = applied(_name(explanation, "Q", explanation.stage), model, explanation.state, model.action_name(choice))
        total = q_sum(backup, choice, explanation.outcomes[choice], _value_style(explanation))
        blocks.append(Equations([math(name, " = ", total)]))
    return blocks


def _best(explanation: Explanation) -> list[str]:
    assert explanation.solution is not None
    return explanation.solution.optimal_actions(explanation.model.states[explanation.state])


def _conclusion(explanation: Explanation) -> Document:
    model, state, solution, backup = explanation.model, explanation.state, explanation.solution, explanation.backup
    if not (solution and backup):
        return [Text(f"There are no values to add up, since {explanation.no_values}.")]
    style, valuation, best = _value_style(explanation), backup.valuation, _best(explanation)
    is_average = valuation.bias is not None
    # Under `average`, only the actions that keep the best gain compete on Q.
    gains_differ = is_average and float(np.ptp(valuation.value.floats)) > 0
    is_optimal = not solution.evaluated and not gains_differ
    name = "bias" if is_average else _name(explanation, "V", explanation.stage)
    lines = [math(applied(name, model, state), value_sum(backup, state, style, is_optimal, backup.bound))]
    if is_average:
        gain = style.result(valuation.value.take(np.array([state])), solution.error_bound)
        lines.append(math(applied("gain", model, state), gain))
    played = solution.action(model.states[state])
    text = f"{'Greedy' if solution.evaluated else 'Best'}: {', '.join(best)}."
    if solution.prices:
        text = f"The values are those of the policy that is optimal from the start. It plays {' or '.join(best)} here."
    elif solution.evaluated:
        text = f"Policy {solution.evaluated} {f'plays {played}' if played else 'mixes actions'} here. {text}"
    elif len(best) > 1:
        text += f" The optimal policy plays {played}."
    text += " Each Q is the reward plus the next bias, less the gain" * is_average
    text += (" for the time that the step takes." if model.process.timing else ".") * is_average
    text += " A reward is what it is worth when the step begins." * bool(model.process.timing and model.discount != 1)
    text += " An action that leads to a better gain wins, whatever its Q." * gains_differ
    text += " The values are in floating point, and only proven digits are shown." * (not solution.is_exact)
    return [Heading("Together"), Equations(lines), Text(text)]
