"""What `show` prints: the rules, where episodes begin, and what they end with."""

import numpy as np

from mdpdsl.core.arrays import Ints
from mdpdsl.core.columns import Column
from mdpdsl.core.model import Model
from mdpdsl.core.numbers import ZERO, Number
from mdpdsl.questions.teaching.statement import Statement
from mdpdsl.render.document import Document, Heading, Inline, Table, Text
from mdpdsl.render.formats import Tabulation
from mdpdsl.render.mathematics import Math, math, subscript, word
from mdpdsl.render.numbers import exact
from mdpdsl.render.views import model as model_view

_MOST_ROWS = 1000
_MOST_LISTED = 60  # states in a sentence


def document(statement: Statement) -> Document:
    whole, stage = statement.model, statement.stage or 0
    facts: Document = [Text(model_view.summary(whole))]
    if whole.is_staged:
        facts.append(Text(f"These are the rules at stage {stage}. --stage T shows another's."))
    if whole.start:
        facts += _listed("Start", whole, whole.start.states, whole.start.probability, " with probability ", unless=1)
    rules = whole.at(stage)
    terminal = np.flatnonzero(rules.terminal & (True if whole.exists is None else whole.exists[stage]))
    facts += _listed("Terminal", whole, terminal, _paid(rules, terminal), " with value ", unless=0)
    if whole.final is not None:
        paying = np.flatnonzero(whole.final.signs)
        facts += _listed("Final values other than 0", whole, paying, whole.signed(whole.final.take(paying)), ": ")
    body = _matrices(rules) if statement.as_matrices else model_view.transitions(whole, stage, _MOST_ROWS)
    return [model_view.title(whole), *facts, *body]


def data(statement: Statement) -> dict[str, object]:
    model = statement.model
    head = model_view.data(model, statement.stage)
    if not statement.as_matrices:
        return head
    del head["outcomes"]
    P, r = _arrays(model.at(statement.stage or 0))
    return head | {"states": _labels(model), "P": P, "r": r}


def sheet(statement: Statement) -> Tabulation:
    if not statement.as_matrices:
        return model_view.sheet(statement.model, statement.stage)
    labels, (P, r) = _labels(statement.model), _arrays(statement.model.at(statement.stage or 0))
    rows = [[a, s, r[a][k], *row] for a in P for k, (s, row) in enumerate(zip(labels, P[a], strict=True)) if row]
    return ["action", "state", "cost" if statement.model.minimize else "reward", *labels], rows


def _listed(name: str, model: Model, states: Ints, numbers: Column, link: str, unless: int | None = None) -> Document:
    parts: list[str | Math] = []
    for state, number in zip(states[:_MOST_LISTED].tolist(), _numbers(model, numbers), strict=False):
        parts += ["; ", model.states.label(state)]
        parts += [] if number == unless else [link, exact(number)]
    more = f"; and {len(states) - _MOST_LISTED:,} more" * (len(states) > _MOST_LISTED)
    return [Text((f"{name}: ", *parts[1:], f"{more}."))] if parts else []


def _paid(model: Model, states: Ints) -> Column:
    return model.signed(model.process.reward.take(model.process.choice_start[states]))


def _numbers(model: Model, column: Column) -> list[Number]:
    return list((column.floats if model.approximation else column.exact).tolist())


def _labels(model: Model) -> list[str]:
    return list(map(model.states.label, range(len(model.states))))


def _arrays(model: Model) -> tuple[dict[str, list[list[Number] | None]], dict[str, list[Number | None]]]:
    """P[action][state][next state] and r[action][state], with None where a state lacks the action."""
    process, n = model.process, len(model.states)
    P: dict[str, list[list[Number] | None]] = {action: [None] * n for action in model.action_names}
    r: dict[str, list[Number | None]] = {action: [None] * n for action in model.action_names}
    chances, rewards = _numbers(model, process.probability), _numbers(model, model.signed(process.reward))
    for state in range(n):
        for action, choice in model.actions(state).items():
            row = {process.successor[k]: chances[k] for k in range(*process.outcome_start[choice : choice + 2])}
            P[action][state], r[action][state] = [row.get(other, ZERO) for other in range(n)], rewards[choice]
    return P, r


def _matrices(model: Model) -> Document:
    labels, (P, r) = _labels(model), _arrays(model)
    blocks: Document = []
    for action, matrix in P.items():
        rows: list[list[Inline]] = [[s, *map(exact, row)] for s, row in zip(labels, matrix, strict=True) if row]
        if rows:
            blocks += [Heading(subscript("P", word(action))), Table(["from \\ to", *labels], rows, "lr", is_grid=True)]
    if (model.process.ends & ~model.terminal[model.process.state_of]).any():
        blocks.append(Text("Where a row sums to less than 1, the rest is the chance that the episode ends."))
    rows = [
        [label, *("-" if r[action][state] is None else exact(r[action][state]) for action in r)]
        for state, label in enumerate(labels)
        if not model.terminal[state]
    ]
    name = ("The expected cost ", math("c(s, a)")) if model.minimize else ("The expected reward ", math("r(s, a)"))
    return [*blocks, Heading(name), Table(["state", *r], rows, "lr", is_grid=True)]
