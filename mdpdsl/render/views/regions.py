"""What `regions` prints: what changes at each threshold, and then each piece."""

from itertools import pairwise

import numpy as np

from mdpdsl.questions.formulas.parametric import End, Region, Regions
from mdpdsl.render.document import Document, Heading, Inline, Table, Text, counted
from mdpdsl.render.formats import Tabulation
from mdpdsl.render.mathematics import Math, formula, math
from mdpdsl.render.numbers import decimal, exact_text
from mdpdsl.render.parts.records import state_records
from mdpdsl.render.views import formulas
from mdpdsl.render.views.model import title

_MOST_CHANGES = 2
_LONGEST_END = 24  # characters; a longer number is shown as a decimal where it is not the subject


def document(regions: Regions) -> Document:
    symbol = formula(regions.symbol)
    stage = "" if regions.model.horizon is None else f", at stage {regions[0].stage}"
    span = math(formula(regions[0].low.exact), " <= ", symbol, " <= ", formula(regions[-1].high.exact))
    blocks: Document = [title(regions.model), Text((f"{counted(len(regions), 'region')} for ", span, f"{stage}."))]
    if len(regions) > 1:
        rows: list[list[Inline]] = [
            [decimal(left.high.value), what_changes(left, right), _exactly(left.high, regions.is_in_full)]
            for left, right in pairwise(regions)
        ]
        blocks.append(Table([symbol, "what changes", "exactly"], rows, "rl"))
    for piece in regions:
        low, high = (" <= " if end.is_included else " < " for end in (piece.low, piece.high))
        blocks += [Heading(math(_short(piece.low), low, symbol, high, _short(piece.high))), *formulas.listing(piece)]
    return blocks + [
        Text(("At ", math(symbol, " = ", formulas.number(point)), " itself the formulas do not hold: use solve there."))
        for point in regions.exceptions
    ]


def data(regions: Regions) -> dict[str, object]:
    pieces = [
        _ends(piece) | {"states": state_records(piece.at(), piece.shown_state, piece.shows_q)} for piece in regions
    ]
    stage = {} if regions.model.horizon is None else {"stage": regions[0].stage}
    exceptions = list(map(exact_text, regions.exceptions))
    return {"over": regions.symbol.name, **stage, "exceptions": exceptions, "regions": pieces}


def sheet(regions: Regions) -> Tabulation:
    """A row for each state of each piece."""
    sheets = [(_ends(piece), *formulas.sheet(piece)) for piece in regions]
    rows = [[*ends.values(), *row] for ends, _, states in sheets for row in states]
    return [*sheets[0][0], *sheets[0][1]], rows


def _ends(piece: Region) -> dict[str, object]:
    ends = {"from": piece.low, "to": piece.high}
    return (
        {key: exact_text(end.exact) for key, end in ends.items()}
        | {f"{key}_value": end.value for key, end in ends.items()}
        | {f"{key}_included": end.is_included for key, end in ends.items()}
    )


def _exactly(end: End, is_in_full: bool) -> Inline:
    if is_in_full or _length(end) <= 2 * _LONGEST_END:
        return formula(end.exact)
    return f"{'a long fraction' if end.root.is_rational else 'irrational'}; --exact gives it"


def _short(end: End) -> Math:
    longest = _LONGEST_END // 2 if end.root.is_rational else _LONGEST_END
    return formula(end.exact) if _length(end) <= longest else math(decimal(end.value), "...")


def _length(end: End) -> float:
    return np.inf if end.root.polynomial.degree() > 2 else len(str(end.exact))


def what_changes(left: Region, right: Region) -> str:
    before, after = left.at(), right.at()
    if not np.array_equal(np.isinf(before.value.floats), np.isinf(after.value.floats)):
        return "which values are infinite"
    model, changed = before.model, np.flatnonzero(before.choice != after.choice)
    changes = [
        f"{model.states.label(state)}: {' to '.join(str(model.action_name(v.choice[state])) for v in (before, after))}"
        for state in changed[:_MOST_CHANGES].tolist()
    ]
    more = [f"{len(changed) - len(changes):,} more"] * (len(changed) > len(changes))
    return "; ".join(changes + more) or ("the values" if left.model.horizon is None else "a later decision")
