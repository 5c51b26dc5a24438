"""Users' matrices, dense or sparse, and the one pass that copies and checks their rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mdpdsl.core.arrays import Array, Floats, Ints, members, offsets, owners
from mdpdsl.core.columns import ULP, Column, Floating
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.model import Model
from mdpdsl.formats.building import Distributions, Skeleton, build
from mdpdsl.formats.memory.arguments import Numbers, as_array, as_column, is_sparse, tolerance_for
from mdpdsl.numerics.jit import ALWAYS, is_worth_compiling, kernel
from mdpdsl.numerics.threads import in_halves


@dataclass(frozen=True, eq=False)
class StoredRows:
    """Rows in the user's own memory, not yet checked. Row k has `size[k]` entries, from `first[k]` on."""

    name: str
    first: Ints
    size: Ints
    column: Ints
    entry: Array
    width: int
    tolerance: float  # how far from 1 rounding to the entries' type can take a sum

    @classmethod
    def of(cls, matrix: Numbers, name: str) -> "StoredRows":
        if is_sparse(matrix) and matrix.ndim == 2:
            csr = matrix.tocsr()
            start, column, entry, width = csr.indptr, csr.indices, as_array(csr.data, name), csr.shape[1]
            if start[0] < 0 or (np.diff(start) < 0).any() or start[-1] > min(len(column), len(entry)):
                raise _invalid(name, csr.shape)
        else:
            dense = as_array(matrix, name)
            if dense.ndim != 2:
                raise SpecError(f"{name} must be a matrix, but its shape is {dense.shape}")
            stored, width = dense != 0, dense.shape[1]
            columns = np.broadcast_to(np.arange(width, dtype=np.int32), dense.shape)
            start, column, entry = offsets(np.count_nonzero(stored, axis=1)), columns[stored], dense[stored]
        return cls(name, start[:-1], np.diff(start), column, entry, width, tolerance_for(entry))

    @classmethod
    def stacked(cls, parts: Sequence["StoredRows"], name: str) -> "StoredRows":
        """One below another. The loosest tolerance holds, which the common type of the entries may no longer show."""
        shifts = offsets(np.array([len(part.entry) for part in parts])).tolist()
        first = np.concatenate(
            [part.first.astype(np.int64) + shift for part, shift in zip(parts, shifts, strict=False)]
        )
        size, column, entry = map(np.concatenate, zip(*((p.size, p.column, p.entry) for p in parts), strict=True))
        return cls(name, first, size, column, entry, parts[0].width, max(part.tolerance for part in parts))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.first), self.width

    def take(self, rows: Ints) -> "StoredRows":
        return replace(self, first=self.first[rows], size=self.size[rows])

    def copied(self) -> "SparseRows":
        start = offsets(self.size)
        if self.entry.dtype == np.float64 and is_worth_compiling(int(start[-1]), vectorised=True):
            column, entry, verdicts = np.empty(start[-1], np.int32), np.empty(start[-1]), []
            arguments = self.first.astype(np.int64), self.column, self.entry, self.width, start, column, entry
            in_halves(
                lambda *rows: verdicts.append(_copy_if_sound(ALWAYS, *arguments, *rows)), len(self.first), len(entry)
            )
            if all(verdicts):
                return SparseRows(start, column, entry, self.tolerance, is_sound=True)
        kept = np.repeat(self.first - start[:-1], self.size) + np.arange(start[-1])
        column, entry = self.column[kept], self.entry[kept]
        if column.min(initial=0) < 0 or column.max(initial=-1) >= self.width:
            raise _invalid(self.name, self.shape)
        if not (stored := entry != 0).all():  # a row of stored zeros is as empty as any other
            start, column, entry = offsets(stored)[start], column[stored], entry[stored]
        return SparseRows(start, column.astype(np.int32, copy=False), entry, self.tolerance)


@dataclass(frozen=True, eq=False)
class SparseRows:
    """Our own copy of the entries that are not 0."""

    start: Ints
    column: Ints
    entry: Array
    tolerance: float
    is_sound: bool = False  # each row is known to be a distribution with no column twice, or empty

    def take(self, rows: Ints) -> "SparseRows":
        kept, start = members(self.start, rows)
        return replace(self, start=start, column=self.column[kept], entry=self.entry[kept])

    def build(
        self,
        skeleton: Skeleton,
        index: Callable[[int], str],
        reward: Column,
        normalize: bool,
        per_outcome: bool = False,
    ) -> Model:
        """The model whose choices are these rows. `index` says how the user would write a row, such as `P[0, 2`."""

        def entry_name(row: int, entry: int) -> str:
            return f"{index(row)}, {self.column[entry]}]"

        def row_name(row: int) -> str:
            return f"{index(row)}, :] ({skeleton.describe(row)})"

        is_ready = self.entry.dtype == np.float64
        probability = (
            Floating(self.entry) if is_ready else as_column(self.entry, lambda k: entry_name(owners(self.start)[k], k))
        )
        rows = Distributions(self.start, probability, row_name, self.tolerance, entry_name, normalize=normalize)
        return build(skeleton, replace(rows, is_sound=self.is_sound), self.column, reward, per_outcome)


@kernel
def _copy_if_sound(
    first: Ints,
    column: Ints,
    entry: Floats,
    width: int,
    start: Ints,
    new_column: Ints,
    new_entry: Floats,
    low: int,
    high: int,
) -> bool:
    """Copy the rows `low` .. `high - 1`, and give up at one that `build` would have to repair or refuse."""
    last_row = np.zeros(width, np.int32)  # the last row in which each column was seen, counting from 1
    for row in range(low, high):
        source, target, size = np.uint64(first[row]), np.uint64(start[row]), np.uint64(start[row + 1] - start[row])
        total, faults, descents, previous = 0.0, 0, 0, np.int64(-1)
        for k in range(size):
            successor, chance = column[source + k], entry[source + k]
            new_column[target + k], new_entry[target + k] = successor, chance
            total += chance
            faults += (successor < 0) | (successor >= width) | (not chance > 0)
            descents += successor <= previous
            previous = np.int64(successor)
        if faults or (size and not abs(total - 1) <= (size + 4) * ULP):
            return False
        for k in range(size if descents else np.uint64(0)):
            if last_row[column[source + k]] == row + 1:
                return False
            last_row[column[source + k]] = row + 1
    return True


def _invalid(name: str, shape: tuple[int, int]) -> SpecError:
    return SpecError(f"{name} is not a valid sparse matrix: an index is outside its shape {shape}")
