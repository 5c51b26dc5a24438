"""A table whose rows depend on the stage."""

from dataclasses import dataclass

import numpy as np

from mdpdsl.core.arrays import Bools, Ints
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.limits import MAX_ITEMS
from mdpdsl.core.model import NO_ACTION, Start
from mdpdsl.core.numbers import ZERO
from mdpdsl.core.process import END
from mdpdsl.formats.table.rows import OutcomeRows


@dataclass(frozen=True, eq=False)
class StagedRows:
    """Rows for every state at every stage, counted from 0. At the horizon each is terminal, with its final value."""

    rows: OutcomeRows
    stage: Ints  # of each row
    first: int  # as the table numbers its stages
    exists: Bools  # [stage, state]

    @property
    def horizon(self) -> int:
        return len(self.exists) - 1

    @classmethod
    def of(cls, rows: OutcomeRows, start: Start | None) -> "StagedRows":
        """A row with a blank stage holds at each. A state may lack rows at a stage where it cannot occur."""
        n, decides = len(rows.states), rows.action != NO_ACTION
        is_dated = np.array([*map(bool, rows.sheet.columns["stage"]), False])[rows.row]
        stage = _stages(rows)
        listed = np.unique(stage[is_dated & decides]).tolist() or [0]
        first, horizon = listed[0], len(listed)
        if listed[-1] - first >= horizon:
            gap = next(first + k for k, number in enumerate(listed) if number != first + k)
            raise SpecError(Diagnostic(f"there are no rows for stage {gap}", rows.sheet.header))
        rows.refuse(is_dated & ((stage < first) | (stage > first + horizon)), "stage", "no episode gets to this stage")
        copies = np.where(is_dated, 1, horizon + ~decides)
        if max(copies.sum(), n * horizon) > max(MAX_ITEMS, len(stage)):
            raise SpecError(Diagnostic(f"at all its stages, this table has over {MAX_ITEMS:,} rows", rows.sheet.header))
        index = np.repeat(np.arange(len(copies)), copies)
        stage = np.where(is_dated[index], stage[index] - first, np.arange(len(index)) - index.searchsorted(index))
        rows, exists = rows.take(index), np.zeros((horizon + 1, n), bool)
        exists[stage, rows.state] = True
        missing_stage, missing_state = np.nonzero(~exists)
        exists[horizon] = True
        for k in np.flatnonzero((rows.successor != END) & ~exists[np.minimum(stage + 1, horizon), rows.successor])[:1]:
            cell = rows.cell(k, "next_state")
            raise cell.error(f"state {cell.text} has no rows at stage {first + stage[k] + 1}")
        if start is not None and not exists[0, start.states].all():
            raise SpecError(Diagnostic(f"a start state has no rows at stage {first}", rows.sheet.header))
        return cls(rows.with_terminals(missing_state), np.append(stage, missing_stage), first, exists)


def _stages(rows: OutcomeRows) -> Ints:
    column = rows.numbers("stage", ZERO)
    is_whole = np.array([number.q == 1 and abs(number) < 2**31 for number in column.pool.exact])
    rows.refuse(
        ~is_whole[column.codes], "stage", "a stage is a whole number; --columns ignore=HEADING sets a column aside"
    )
    return column.floats.astype(np.int64)
