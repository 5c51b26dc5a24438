"""A model as plain arrays know it: no terminal states, no `stop`, and the same actions everywhere."""

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from mdpdsl.core.arrays import Array, Bools, Ints, owners
from mdpdsl.core.columns import Joined, repeated
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import NO_ACTION, Model
from mdpdsl.core.numbers import ONE, ZERO, to_float
from mdpdsl.core.process import END, Process
from mdpdsl.core.states import Label
from mdpdsl.formats.exporting import (
    action_names,
    end_state,
    expected_outcomes,
    final_values,
    python_numbers,
    refuse_stages,
)

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

MAX_DENSE_ENTRIES = 25 * 10**7


class ExportedArrays(tuple[Any, ...]):  # each layout has its own items
    """The arrays of a layout, as a tuple, with what they do not say as attributes."""

    states: list[Label]
    actions: list[str]
    discount: float | Fraction
    horizon: int | None
    average: bool
    final: Array | None  # each state's value at the horizon
    sign: int  # -1 where costs were negated: the model's V is this times that of the arrays
    available: Bools  # [state, action]: false for padding
    action: Ints  # in a layout with a row for each choice, its position in `actions`


@dataclass(frozen=True, eq=False)
class Padded:
    """A process whose rows sum to 1, with the model's values. If need be it has one more state, the end."""

    model: Model
    process: Process
    action: Ints

    @classmethod
    def of(cls, model: Model, target: str, empty_rows_end: bool = False) -> "Padded":
        """A terminal state that is worth 0 loops. Any other pays its value, and goes to the end."""
        refuse_stages(model, target)
        process, n = model.process, len(model.states)
        if not (process.ends & (np.diff(process.outcome_start) > 0 if empty_rows_end else True)).any():
            return cls(model, process, model.action)
        outcomes = expected_outcomes(model)
        terminal = np.flatnonzero(model.action == NO_ACTION)
        looping = terminal[process.reward.take(terminal).signs == 0]
        successor = np.where(outcomes.successor == END, n, outcomes.successor)
        successor[outcomes.start[looping]] = process.state_of[looping]
        added = int((successor == n).any())
        closed = Process(
            np.append(process.choice_start, [process.n_choices + 1] * added),
            np.append(outcomes.start, [len(successor) + 1] * added),
            np.append(successor, [n] * added),
            Joined([outcomes.probability, repeated(ONE, added)]),
            Joined([process.reward, repeated(ZERO, added)]),
            np.zeros(process.n_choices + added, bool),
        )
        return cls(model, closed, np.append(model.action, np.full(added, NO_ACTION)))

    def grid(self) -> tuple[Ints, Bools]:
        """The choice for each state and action, and whether it is the model's. A missing one is the state's first."""
        process, real = self.process, np.flatnonzero(self.action != NO_ACTION)
        _refuse_dense(process.n_states * len(action_names(self.model)))
        choice = np.repeat(process.choice_start[:-1, None], len(action_names(self.model)), axis=1)
        available = np.zeros(choice.shape, bool)
        choice[process.state_of[real], self.action[real]] = real
        available[process.state_of[real], self.action[real]] = True
        return choice, available

    def dense(self, exact: bool) -> tuple[Array, Array, Bools]:
        """P[s, a, s'], R[s, a], and which actions are the model's."""
        n = self.process.n_states
        _refuse_dense(n * n * len(action_names(self.model)))
        choice, available = self.grid()
        rows = self.process.select(choice.ravel())
        zero = python_numbers(self.model, repeated(ZERO, 1), exact)
        matrix = np.repeat(zero, choice.size * n).reshape(choice.size, n)
        matrix[owners(rows.outcome_start), rows.successor] = python_numbers(self.model, rows.probability, exact)
        rewards = python_numbers(self.model, rows.reward, exact)
        return matrix.reshape(*choice.shape, n), rewards.reshape(choice.shape), available

    def sparse(self, process: Process) -> tuple["csr_matrix", Array]:
        """A CSR matrix with these rows, and their rewards."""
        from scipy.sparse import csr_matrix

        parts = python_numbers(self.model, process.probability, exact=False), process.successor, process.outcome_start
        matrix = csr_matrix(parts, shape=(process.n_choices, self.process.n_states), copy=True)
        matrix.sort_indices()
        return matrix, python_numbers(self.model, process.reward, exact=False)

    def layout(self, *arrays: object, exact: bool = False, **attributes: Array) -> ExportedArrays:
        model, added = self.model, self.process.n_states - len(self.model.states)
        layout = ExportedArrays(arrays)
        layout.states, layout.actions = list(model.states), action_names(self.model)
        layout.states += [end_state(layout.states)] if added else []
        layout.discount = python_numbers(model, repeated(model.discount, 1), exact)[0] if exact else self.discount
        layout.horizon, layout.average = model.horizon, model.criterion.average
        layout.sign, layout.final = -1 if model.minimize else 1, None
        if model.horizon is not None:
            layout.final = python_numbers(model, Joined([final_values(model), repeated(ZERO, added)]), exact)
        vars(layout).update(attributes)
        return layout

    @property
    def discount(self) -> float:
        return to_float(self.model.discount)


def _refuse_dense(entries: int) -> None:
    if entries > MAX_DENSE_ENTRIES:
        message = f"dense arrays would have {entries:,} entries, and the limit is {MAX_DENSE_ENTRIES:,}"
        raise SpecError(Diagnostic(message, help="use to_sparse"))
