"""What `trace` prints: sweeps side by side, or each step with its working."""

from collections.abc import Sequence
from itertools import groupby, islice, starmap

import numpy as np

from mdpdsl.core.arrays import Ints, members, objects
from mdpdsl.core.model import NO_ACTION
from mdpdsl.core.numbers import to_float
from mdpdsl.core.policy import Policy
from mdpdsl.questions.grid import Grid
from mdpdsl.questions.working.backups import outcomes_by_choice
from mdpdsl.questions.working.equations import BellmanEquations
from mdpdsl.questions.working.steps import TraceStep
from mdpdsl.questions.working.tracing import Gap, Trace
from mdpdsl.render.document import Document, Equations, Heading, Inline, Table, Text, counted, shortened
from mdpdsl.render.formats import Tabulation, stacked
from mdpdsl.render.mathematics import Math, math, subscript
from mdpdsl.render.notation import notation
from mdpdsl.render.numbers import exact_text, rounded, upper_bound
from mdpdsl.render.parts.grid import tied
from mdpdsl.render.parts.listing import MOST_ROWS, Listing
from mdpdsl.render.parts.quantities import number_record
from mdpdsl.render.parts.records import actions_of, shown_states, state_records, state_sheet
from mdpdsl.render.parts.sums import Style, applied, q_sum, value_sum
from mdpdsl.render.views.equations import bellman_lines
from mdpdsl.render.views.model import title
from mdpdsl.solving.task import Task

_SIDE_BY_SIDE, _IN_FULL, _OF_MANY_STATES = 50, 15, 6  # steps, of which the last two are always shown
_MANY_STATES = 150
_MOST_SUMS = 200  # in one step
_MOST_SWITCHES = 40
_MOST_EQUATIONS = 30


def document(trace: Trace) -> Document:
    model, states = trace.model, _states(trace)
    is_grid = trace.shown_state is None and Grid.fitting(model.states, states) is not None
    in_full = is_grid or trace.shows_q or trace.method.solves
    numbers = list(range(len(trace.steps)))
    most = _IN_FULL if in_full or trace.theta else _SIDE_BY_SIDE
    most = _OF_MANY_STATES if in_full and len(states) > _MANY_STATES else most
    shown = numbers if len(numbers) <= most else numbers[: most - 2] + numbers[-2:]
    blocks: Document = [title(model), Text(_method(trace))]
    blocks += [block for k in shown for block in _step(trace, k)] if in_full else _tables(trace, shown, states)
    if len(shown) < len(numbers):
        left_out = f"Steps {most - 2} to {len(numbers) - 3:,} are left out."
        blocks.append(Text(f"{left_out} JSON and CSV have them all, and --steps K ends at step K."))
    return blocks + _verdict(trace)


def data(trace: Trace) -> dict[str, object]:
    def record(k: int) -> dict[str, object]:
        step = trace.steps[k]
        head: dict[str, object] = {"step": k} | ({} if step.stage is None else {"stage": step.stage})
        if k and step.stage is None:
            head["change"] = _gap_record(trace.change(k))
        if step.subtracted is not None:
            head["subtracted"] = number_record(step.subtracted, step.is_exact)[0]
        q = trace.shows_q and step.valuation.rule is not None
        return head | {"rounding": step.bound or 0, "states": state_records(step.valuation, trace.shown_state, q)}

    head: dict[str, object] = {"backend": trace.backend} | ({"policy": trace.policy} if trace.policy else {})
    if trace.distance:
        head["distance"] = _gap_record(trace.distance)
    if trace.shortfall:
        head["shortfall"] = trace.shortfall
    return head | {"steps": list(map(record, range(len(trace.steps))))}


def sheet(trace: Trace) -> Tabulation:
    def part(k: int, step: TraceStep) -> tuple[dict[str, int], Tabulation]:
        counter = "trace_step" if any(variable.name == "step" for variable in trace.model.states.variables) else "step"
        labels = {counter: k} | ({} if step.stage is None else {"stage": step.stage})
        return labels, state_sheet(step.valuation, trace.shown_state, trace.shows_q and step.valuation.rule is not None)

    return stacked(starmap(part, enumerate(trace.steps)))


def _gap_record(gap: Gap) -> dict[str, object]:
    return {"value": to_float(gap.size), "exact": None if gap.bound else exact_text(gap.size)}


def _states(trace: Trace) -> Ints:
    return np.arange(len(trace.model.states)) if trace.shown_state is None else np.array([trace.shown_state])


def _style(trace: Trace, k: int) -> Style:
    return Style(trace.steps[k].is_exact, longest=14)


def _indexed(name: str, trace: Trace, k: int) -> Math:
    """`V_2`, by the stage if there is a horizon."""
    stage = trace.steps[k].stage
    return subscript(name, str(k if stage is None else stage))


def _method(trace: Trace) -> str:
    model, method = trace.model, trace.method
    if model.horizon is not None:
        name = "Backward induction" + (f" for policy {trace.policy}" if trace.policy else "")
    elif trace.evaluates:
        name = f"Evaluation of policy {trace.policy}"
    else:
        name = method.title + (f" from policy {trace.policy}" if trace.policy else "")
    name += f", with {counted(trace.sweeps, 'sweep')} for each policy" * (method.improves and not method.solves)
    name += ", in place" * method.in_place
    if all(step.is_exact for step in trace.steps):
        text = f"{name}, in exact arithmetic."
    else:
        why = "the model is approximate" if model.approximation else "fractions would be too costly"
        text = f"{name}, in floating point since {why}. Only proven digits are shown."
    if trace.order is not None:
        text += f" The order is {shortened(', '.join(map(model.states.label, trace.order[:100].tolist())), 200)}."
    if method.is_relative:
        state = model.states.describe(trace.reference)
        return f"{text} After each sweep, the value of {state} is subtracted from all. That amount estimates the gain."
    return text + " The sweeps are undiscounted, so the values grow by the gain." * (
        trace.grows and not method.in_place
    )


def _tables(trace: Trace, shown: list[int], states: Ints) -> Document:
    """Values, and then actions, with a line for each step."""
    model, notes = trace.model, []
    if len(states) > MOST_ROWS:
        notes = [
            Text(f"These are the first and last of {len(states):,} states. Use --state S, JSON or CSV for others.")
        ]
        states = np.concatenate([states[:5], states[-5:]])
    has_stages = model.horizon is not None
    corner = "stage" if has_stages else "step"
    counters = {k: str(trace.steps[k].stage if has_stages else k) for k in shown}

    def table(shown: Sequence[int], labels: list[str], rows: list[list[Inline]], align: str) -> Table:
        if len(labels) <= max(9, len(shown)):
            lines = [[counters[k], *row] for k, row in zip(shown, rows, strict=True)]
            return Table([corner, *labels], lines, "r" + align, is_grid=True)
        lines = [list(line) for line in zip(labels, *rows, strict=True)]
        return Table([f"state \\ {corner}", *(counters[k] for k in shown)], lines, "l" + align, is_grid=True)

    labels, values = list(map(model.states.label, states.tolist())), [_values(trace, k, states) for k in shown]
    if trace.method.is_relative:
        labels.append("subtracted")
        values = [[*row, _subtracted(trace, k)] for k, row in zip(shown, values, strict=True)]
    if not has_stages:
        labels.append("span" if trace.grows else "change")
        values = [[*row, _gap(trace, k, trace.change(k)) if k else ""] for k, row in zip(shown, values, strict=True)]
    blocks: Document = [Heading("Values"), table(shown, labels, values, "r")]
    numbers = (number for k in shown if trace.steps[k].is_exact for number in trace.steps[k].values.exact_at(states))
    if notation().decimals is None and not all(map(_style(trace, 0).is_fraction, numbers)):
        blocks.append(Text("Long fractions are rounded here. JSON and CSV have them in full."))
    deciding = states if has_stages else states[~model.terminal[states]]
    if trace.evaluates or len(shown) == 1 or model.process.n_choices == model.process.n_states or not len(deciding):
        return [*blocks, *notes]
    actions = [_actions(trace, k, deciding) for k in shown[1:]]
    heading = "The policy of each step" if trace.method.improves else f"Best actions in each {corner}"
    labels = list(map(model.states.label, deciding.tolist()))
    return [*blocks, Heading(heading), table(shown[1:], labels, actions, "l"), *notes]


def _values(trace: Trace, k: int, states: Ints) -> list[Inline]:
    step, exists = trace.steps[k], trace.model.exists
    cells = objects(_style(trace, k).numbers(step.values.take(states), step.bound))
    return list(cells if exists is None else np.where(exists[step.stage, states], cells, ""))


def _subtracted(trace: Trace, k: int) -> str | Math:
    step = trace.steps[k]
    return "" if step.subtracted is None else _style(trace, k).numbers(step.subtracted, step.bound)[0]


def _actions(trace: Trace, k: int, states: Ints) -> list[Inline]:
    valuation = trace.steps[k].valuation
    model, rule = valuation.model, valuation.rule
    assert rule is not None

    def cell(state: int) -> str:
        played = rule.choice[rule.start[state] : rule.start[state + 1]]
        actions = model.actions(state).items()
        names = [name for name, c in actions if (c in played if trace.method.improves else valuation.optimal[c])]
        return tied(names)

    return list(map(cell, states.tolist()))


def _gap(trace: Trace, k: int, gap: Gap) -> Math:
    if (decimals := notation().decimals) is not None:  # a small change should not look like none
        return rounded(gap.size, gap.bound, decimals, significant=2)
    return _style(trace, k).number(gap.size, gap.bound)


def _step(trace: Trace, k: int) -> Document:
    step = trace.steps[k]
    improves = trace.method.improves
    listing = Listing(
        step.valuation,
        step.bound,
        "V",
        trace.shown_state,
        best="greedy" if improves or trace.evaluates else "best",
    )
    blocks: Document = [Heading(f"Step {k}" + ("" if step.stage is None else f": stage {step.stage}"))]
    sums = _sums(trace, k) if trace.shows_q else []
    if trace.method.solves:
        return [*blocks, *_system(trace, k), *listing.blocks(), *sums, *map(Text, step.notes), *_switches(trace, k)]
    if step.subtracted is not None:
        sums.append(Text(("Subtract ", _subtracted(trace, k), " from every value.")))
    blocks += listing.blocks() + sums if improves else sums + listing.blocks()
    if k and step.stage is None:
        name = "The span of the changes" if trace.grows else "The largest change"
        blocks.append(Text((f"{name} is ", _gap(trace, k, trace.change(k)), ".")))
    return blocks


def _sums(trace: Trace, k: int) -> Document:
    step, style = trace.steps[k], _style(trace, k)
    if step.backup is None:
        return []
    model, rule = step.backup.valuation.model, step.backup.valuation.rule
    assert rule is not None
    states = shown_states(step.backup.valuation, trace.shown_state)
    states = states[~model.terminal[states]]
    items, start = members(rule.start, states) if trace.evaluates else actions_of(model, states)
    count = max(1, int(start[1:].searchsorted(_MOST_SUMS, "right")))
    choices = (rule.choice[items] if trace.evaluates else items)[: start[: count + 1][-1]]
    lines: list[Math] = []
    outcomes = outcomes_by_choice(model, choices)
    for state, group in groupby(outcomes, lambda choice: int(model.process.state_of[choice])):
        for choice in islice(group, _MOST_SUMS):
            name = applied(_indexed("Q", trace, k), model, state, model.action_name(choice))
            lines.append(math(name, " = ", q_sum(step.backup, choice, outcomes[choice], style)))
        if not trace.method.improves:
            value = value_sum(step.backup, state, style, not trace.evaluates, step.bound)
            lines.append(math(applied(_indexed("V", trace, k), model, state), value))
    rest = [Text("For the sums of another state, use --state S.")] * (count < len(states))
    return [Equations(lines), *rest] if lines else []


def _system(trace: Trace, k: int) -> Document:
    """The linear equations of a step's policy."""
    rule, states = trace.steps[k].valuation.rule, _states(trace)
    assert rule is not None
    system = BellmanEquations(Task(trace.model, Policy("", [rule])), states)
    if len(states) > _MOST_EQUATIONS or system.size > 10 * _MOST_EQUATIONS:
        return []
    return [Equations(bellman_lines(system))]


def _switches(trace: Trace, k: int) -> Document:
    """What the improvement changes, and the Qs that say why."""
    step, style = trace.steps[k], _style(trace, k)
    if step.next_policy is None or step.backup is None:
        return [Text("No action beats the current one, and a tie keeps it, so the policy is stable.")]
    valuation, model = step.valuation, trace.model
    changed = np.flatnonzero((step.next_policy != valuation.choice) & ~model.terminal)
    heading = f"The improvement changes {counted(len(changed), 'state')}"
    states = changed[:_MOST_SWITCHES] if trace.shown_state is None else changed[changed == trace.shown_state]
    if not len(states):
        return [Text(f"{heading}.")]
    old, new = valuation.choice[states], step.next_policy[states]
    current = valuation.value if valuation.bias is None else valuation.bias  # the Q of whatever a state plays
    columns = [
        list(map(model.states.label, states.tolist())),
        ["a mixture" if choice == NO_ACTION else model.action_name(choice) or "" for choice in old.tolist()],
        style.operands(current.take(states), step.backup.bound),
        [model.action_name(choice) or "" for choice in new.tolist()],
        style.operands(valuation.q.take(new), step.backup.q_bound(new)),
    ]
    table = Table(["state", "from", math("Q"), "to", math("Q")], list(zip(*columns, strict=True)), "llrlr")
    is_multichain = valuation.bias is not None and float(np.ptp(valuation.value.floats)) > 2 * step.bound
    first = " An action that leads to a better gain wins, whatever its Q." * is_multichain
    return [Text(f"{heading}{', among them these' * (len(states) < len(changed))}.{first}"), table]


def _verdict(trace: Trace) -> Document:
    last, distance = len(trace.steps) - 1, trace.distance
    truth: str | Math = "the policy's true values" if trace.evaluates else math("V*")
    if trace.model.criterion.average:
        truth = "the gain" if trace.evaluates else "the best gain"
    if trace.no_distance:
        return [Text(("It cannot be compared with ", truth, f", since {trace.no_distance}."))]
    if distance is None:
        return []
    size = rounded(distance.size, distance.bound)
    is_there = to_float(distance.size) <= distance.bound if distance.bound else distance.size == 0
    if trace.method.solves and trace.steps[last].next_policy is None:
        if is_there:
            margin = (", to within ", upper_bound(2 * distance.bound)) if distance.bound else ()
            return [Text(("It attains ", truth, *margin, "."))]
        why = "Floating point cannot tell its actions from the best ones."
        if trace.model.discount == 1 and not trace.model.criterion.average:
            why = "At discount 1, an action that only ties on Q can still be better when it is played for ever."
        return [Text(("But it is not optimal: it misses ", truth, " by up to ", size, f". {why}"))]
    parts: list[str | Math] = [f"It stops at step {last:,}"]
    if last and trace.theta is not None:
        change = trace.change(last)
        name = "the span of the changes" if trace.grows else "the largest change"
        parts += [f", where {name} is ", rounded(change.size, change.bound), " and theta is ", rounded(trace.theta)]
    subject = (
        "The estimates of the gain" if trace.method.is_relative else "The last changes" if trace.grows else "The values"
    )
    if distance.size == 0 and not distance.bound:
        return [Text((*parts, f". {subject} equal ", truth, "."))]
    return [Text((*parts, f". {subject} are then up to ", size, " away from ", truth, "."))]
