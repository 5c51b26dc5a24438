"""From the text of a table to a model."""

import warnings
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from mdpdsl.compiler.criterion import changes_criterion, overridden
from mdpdsl.core.arrays import Ints, offsets
from mdpdsl.core.diagnostics import Diagnostic, Note, Source, SpecError
from mdpdsl.core.model import Criterion, Model, Overrides, Start
from mdpdsl.core.numbers import ONE, ZERO
from mdpdsl.core.states import spell
from mdpdsl.formats.building import FLOAT_TOLERANCE, Distributions, Skeleton, build
from mdpdsl.formats.sheet import Cell, Header, Sheet, no_header, title_key
from mdpdsl.formats.table.headings import (
    NUMERIC,
    ColumnRoles,
    Headings,
    missing_columns,
    set_aside,
    varies_within_states,
)
from mdpdsl.formats.table.matrix import read_matrix
from mdpdsl.formats.table.rows import OutcomeRows
from mdpdsl.formats.table.stages import StagedRows

_REQUIRED = ["state", "next_state"]


def parse(
    source: Source,
    overrides: Overrides,
    terminal: Iterable[object] | int = (),
    normalize: bool = False,
    columns: ColumnRoles | None = None,
) -> Model:
    sheet, is_matrix = _outcome_sheet(source, Headings.of(columns or {}), normalize)
    if {"reward", "cost"} <= sheet.columns.keys():
        hint = "keep one, as in --columns reward=HEADING"
        raise SpecError(
            Diagnostic("there may be a column reward or a column cost, and not both", sheet.header, help=hint)
        )
    normalize = normalize or "count" in sheet.columns
    named = [terminal] if isinstance(terminal, str | int) else terminal
    rows = OutcomeRows.read(sheet, [spell(name).strip() for name in named])
    start = rows.start(normalize)
    is_staged = "stage" in sheet.columns and varies_within_states(sheet, sheet.columns["stage"])
    if not is_staged:
        rows.check_terminals(rows.state)
        set_aside(sheet, "column", ["stage"] * any(sheet.columns.get("stage", ())))  # it only describes the states
    rows.check_spelling(start, normalize and not is_matrix)
    if is_staged:
        return _staged_model(StagedRows.of(rows, start), overrides, start, normalize)
    criterion = _criterion(rows, overrides)
    try:
        return _model(rows, rows.state, criterion, start, normalize)
    except SpecError:
        rows.check_spelling(start, rescaled=not is_matrix)  # a second spelling splits a sum, and is the real cause
        raise


def _outcome_sheet(source: Source, headings: Headings, normalize: bool) -> tuple[Sheet, bool]:
    """A row for each outcome, with columns named by their roles; and whether the file is a from/to matrix."""
    header = Header.find(source, headings.score)
    titles = header.titles if header else []
    roles = set(map(headings.role, titles))
    is_surely_long = roles >= {*_REQUIRED} and (
        roles & {"probability", "count"} or "nextstate" in map(title_key, titles)
    )
    if not is_surely_long and (matrix := read_matrix(source, headings)):  # it may have a state named target
        return matrix, True
    if header is None:
        raise no_header(source, [*_REQUIRED, "action", "probability", "reward"])
    positions = headings.positions(header)
    if missing := [role for role in _REQUIRED if role not in positions]:
        raise missing_columns(header, missing)
    sheet = header.sheet(positions, NUMERIC)
    if not len(sheet):
        raise SpecError(Diagnostic("there are no rows below the header", sheet.header))
    headings.check_unread(sheet, normalize or "count" in positions)
    return sheet, False


def _criterion(rows: OutcomeRows, overrides: Overrides, horizon: int | None = None) -> Criterion:
    """A table needs none from the command line if it has a discount or stages, or pays nothing."""
    cells = [
        Cell(rows.sheet, row, "discount") for row, text in enumerate(rows.sheet.columns.get("discount", ())) if text
    ]
    for cell in {cell.text: cell for cell in reversed(cells)}.values():
        if cell.finite() != cells[0].finite() or not 0 <= cell.finite() <= 1:
            hint = "in a spec, a step with a duration has a discount of its own"
            raise cell.error("the discount must be one number in 0..1, the same in every row", hint)
    pays = rows.numbers(_amounts(rows.sheet), ZERO).pool.signs.any()
    if cells or horizon or not (pays or changes_criterion(overrides)):
        return overridden(Criterion(cells[0].finite() if cells else ONE, horizon), overrides)
    return overridden(None, overrides)


def _model(rows: OutcomeRows, group: Ints, criterion: Criterion, start: Start | None, normalize: bool) -> Model:
    """`group` is each row's state, or its state in its stage's copy of them. Actions keep the order of their rows."""
    _, first, choice = np.unique(
        group * (len(rows.action_names) + 1) + rows.action, return_index=True, return_inverse=True
    )
    order = np.lexsort((first[choice], group))
    bounds = np.append(np.flatnonzero(np.diff(choice[order], prepend=-1)), len(order))
    rows, heads, amounts = rows.take(order), bounds[:-1], _amounts(rows.sheet)
    choices = offsets(np.bincount(group[order][heads])), rows.action[heads]
    skeleton = Skeleton(
        rows.sheet.source.name, rows.states, rows.action_names, *choices, criterion, amounts == "cost", start
    )
    weights = "count" if "count" in rows.sheet.columns else "probability"

    def describe(choice: int) -> str:
        is_chain = "action" not in rows.sheet.columns
        return f"state {rows.states.label(rows.state[heads[choice]])}" if is_chain else skeleton.describe(choice)

    checks = Distributions(bounds, rows.numbers(weights, ONE), describe, FLOAT_TOLERANCE, normalize=normalize)
    checks = replace(checks, span=lambda entry: rows.cell(entry, weights).span)
    return build(skeleton, checks, rows.successor, rows.numbers(amounts, ZERO), per_outcome=True)


def _staged_model(staged: StagedRows, overrides: Overrides, start: Start | None, normalize: bool) -> Model:
    rows, horizon, sheet = staged.rows, staged.horizon, staged.rows.sheet
    criterion = _criterion(rows, overrides, horizon)
    if criterion.horizon != horizon:
        raise SpecError(Diagnostic(f"the column stage makes the horizon {horizon}, and it cannot change", sheet.header))
    if staged.first:
        warnings.warn(f"{sheet.source.name}: its stage {staged.first} is stage 0 here", Note, stacklevel=2)
    group = staged.stage * len(rows.states) + rows.state
    rows.check_terminals(group)
    before, last = np.flatnonzero(staged.stage < horizon), np.argsort(group)[-len(rows.states) :]
    model = _model(rows.take(before), group[before], criterion, start, normalize)
    final = model.signed(rows.take(last).numbers(_amounts(sheet), ZERO))
    return replace(model, final=final, exists=None if staged.exists.all() else staged.exists)


def _amounts(sheet: Sheet) -> str:
    return "cost" if "cost" in sheet.columns else "reward"
