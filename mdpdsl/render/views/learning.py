"""What `learn` prints: each update as on paper, the estimates, and how far they are from the truth."""

from itertools import groupby

import numpy as np

from mdpdsl.core.arrays import Ints
from mdpdsl.core.columns import Column, Extended, exact_column
from mdpdsl.core.numbers import Rational
from mdpdsl.questions.learning.methods import MOST_TERMS, EstimateUpdate
from mdpdsl.questions.learning.replay import Learning
from mdpdsl.questions.working.backups import finite_part
from mdpdsl.render.document import Document, Equations, Heading, Inline, Table, Text, counted
from mdpdsl.render.formats import Tabulation
from mdpdsl.render.mathematics import Math, joined, math, power, word
from mdpdsl.render.notation import notation
from mdpdsl.render.numbers import exact
from mdpdsl.render.parts.listing import MOST_ROWS, Listing
from mdpdsl.render.parts.quantities import number_record
from mdpdsl.render.parts.records import state_records, state_sheet
from mdpdsl.render.parts.sums import Style, applied, product, total
from mdpdsl.render.views.model import DISCOUNT, transitions

_NAMES = {
    "mc": "First-visit Monte Carlo",
    "every-visit": "Every-visit Monte Carlo",
    "td": "TD(0)",
    "sarsa": "SARSA",
    "q": "Q-learning",
}
_STYLE = Style(longest=14)


def document(learning: Learning) -> Document:
    experience, model = learning.experience, learning.model
    size = f"{counted(len(experience.episodes), 'episode')}, {counted(len(experience.transitions), 'step')}, "
    blocks: Document = [
        Heading((f"{notation().title or experience.name}: {size}", math(DISCOUNT, exact(model.discount))))
    ]
    if learning.method == "model":
        blocks += [Heading("The model, by counting"), *transitions(model, 0, MOST_ROWS)]
    else:
        blocks += _updates(learning)
    listing = Listing(learning.valuation, learning.error_bound, "V", q=learning.learns_q, best="greedy")
    return [*blocks, Heading("The estimates"), *listing.blocks(), *_errors(learning)]


def data(learning: Learning) -> dict[str, object]:
    head: dict[str, object] = {"backend": learning.method, "error_bound": learning.error_bound or 0}
    if compared := _compared(learning):
        states, _, errors, is_exact = compared
        head["distance"] = number_record(_largest(errors), is_exact)[0] if len(states) else None
    return head | {"states": state_records(learning.valuation, q=learning.learns_q)}


def sheet(learning: Learning) -> Tabulation:
    return state_sheet(learning.valuation, q=learning.learns_q)


def _updates(learning: Learning) -> Document:
    pace = ", averaging the returns" if learning.alpha is None else math(", alpha = ", exact(learning.alpha))
    blocks: Document = [Text((_NAMES[learning.method], pace, ", from all zeros."))]
    for label, updates in groupby(learning.updates, lambda pair: pair[0]):
        lines = [line for _, update in updates for line in _update(learning, update)]
        blocks += [Heading(f"Episode {label}"), Equations(lines)]
    if learning.update_count > len(learning.updates):
        blocks.append(Text(f"These are the first {len(learning.updates)} of {learning.update_count:,} updates."))
    if learning.cut_off and learning.method not in ("td", "q"):
        effect = "its last step has no next action, and gives no update"
        effect = effect if learning.method == "sarsa" else "its returns have only the rewards that are listed"
        blocks.append(Text(f"Where an episode is cut off, as episode {learning.cut_off[0]} is, {effect}."))
    return blocks


def _update(learning: Learning, update: EstimateUpdate) -> list[Math]:
    """`V(A) <- 0 + 1/2 * [1 + 9/10 * 0 - 0] = 1/2`. Monte Carlo first has a line for the return."""
    model, target, lines = learning.model, update.target, []
    discount, rewards = exact(model.discount), list(map(exact, target.rewards))
    name = applied("Q" if target.key[1] else "V", model, *target.key)
    if learning.method in ("mc", "every-visit"):
        weights = [math("1"), discount, *(power(discount, k) for k in range(2, len(rewards)))]
        terms = rewards if model.discount == 1 else list(map(product, weights, rewards))
        terms = terms[:MOST_TERMS] + [math("...")] * (len(terms) > MOST_TERMS)
        lines.append(math("G = ", total(terms), _result(target.value) if len(terms) > 1 else ""))
        aim = _operand(target.value)
    else:
        ahead = list(map(_operand, target.ahead))
        if len(ahead) > 1:
            ahead = ahead[:MOST_TERMS] + [math("...")] * (len(ahead) > MOST_TERMS)
            ahead = [math("min(" if model.minimize else "max(", joined(", ", ahead), ")")]
        aim = total([*rewards, *(product(discount, value) for value in ahead)])
    old = _operand(update.old)
    error = math("[", aim, " - ", math("(", old, ")") if update.old < 0 else old, "]")
    return [*lines, math(name, " <- ", old, " + ", product(exact(update.step_size), error), _result(update.new))]


def _operand(number: Rational) -> Math:
    return _STYLE.operands(exact_column([number]))[0]


def _result(number: Rational) -> Math:
    return _STYLE.result(exact_column([number]))


def _compared(learning: Learning) -> tuple[Ints, Column, Column, bool] | None:
    """The spec's states that have actions, their true values, the errors, and whether all are exact."""
    if learning.truth is None:
        return None
    states, is_exact = np.flatnonzero(~learning.truth.model.terminal), learning.truth.is_exact
    estimate, truth = (value.take(states) for value in (learning.valuation.value, learning.truth.at().value))
    errors = finite_part(estimate) + -finite_part(truth)
    if isinstance(estimate, Extended) or isinstance(truth, Extended):
        with np.errstate(invalid="ignore"):
            gaps = estimate.floats - truth.floats
        errors = Extended(errors, np.where(np.isinf(gaps), gaps, 0))
    return states, truth, errors, is_exact and learning.valuation.is_exact


def _largest(errors: Column) -> Column:
    worst = errors.take(np.array([np.abs(errors.floats).argmax()]))
    return -worst if worst.floats[0] < 0 else worst


def _errors(learning: Learning) -> Document:
    if not (compared := _compared(learning)) or not len(compared[0]):
        return []
    assert learning.truth is not None
    (states, truth, errors, is_exact), shown = compared, slice(MOST_ROWS)
    style, bound = Style(is_exact, 14), learning.truth.error_bound + learning.error_bound
    name: Inline = f"V of policy {learning.truth.evaluated}" if learning.truth.evaluated else math("V*")
    columns: list[list[Inline]] = [
        ["state", *map(learning.model.states.label, states[shown].tolist())],
        ["estimate", *_STYLE.numbers(learning.valuation.value.take(states[shown]), learning.error_bound)],
        [name, *style.numbers(truth.take(shown), bound)],
        ["error", *style.numbers(errors.take(shown), bound)],
    ]
    largest = Text(("The largest ", math(word("error"), style.result(_largest(errors), bound))))
    return [Heading("Against the spec"), Table.of_columns(columns, "lr"), largest]
