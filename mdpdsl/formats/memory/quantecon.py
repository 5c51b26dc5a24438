"""Models as the arguments of QuantEcon's `DiscreteDP`."""

from typing import TYPE_CHECKING, Unpack

import numpy as np

from mdpdsl.core.arrays import Array, Ints
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import Model
from mdpdsl.formats.memory.arguments import ModelOptions, NumberLike, Numbers, as_array, as_indices
from mdpdsl.formats.memory.arrays import from_pairs
from mdpdsl.formats.memory.axes import check_axes, transposing
from mdpdsl.formats.memory.labels import Alignment, require_positions
from mdpdsl.formats.memory.matrices import StoredRows
from mdpdsl.formats.memory.padding import ExportedArrays, Padded

if TYPE_CHECKING:
    from quantecon.markov import DiscreteDP


def from_quantecon(
    R: "Numbers | DiscreteDP",
    Q: Numbers | None = None,
    discount: NumberLike | None = None,
    s_indices: Numbers | None = None,
    a_indices: Numbers | None = None,
    **options: Unpack[ModelOptions],
) -> Model:
    """A `DiscreteDP`, or its arguments: `R[s, a]` and `Q[s, a, s']`, or a row of each for every listed pair."""
    if Q is None:
        problem: DiscreteDP = R
        if not hasattr(problem, "beta") or s_indices is not None or a_indices is not None:
            raise SpecError("from_quantecon takes a DiscreteDP alone, or R and Q")
        discount = problem.beta if discount is None and not options.get("average") else discount
        return from_quantecon(problem.R, problem.Q, discount, problem.s_indices, problem.a_indices, **options)
    if s_indices is not None or a_indices is not None:
        require_positions(options, R=R, Q=Q, s_indices=s_indices, a_indices=a_indices)
        state, action = as_indices(s_indices, "s_indices"), as_indices(a_indices, "a_indices")
        return _from_listed_pairs(as_array(R, "R"), StoredRows.of(Q, "Q"), state, action, discount, options)
    labels = Alignment(options)
    rewards, table = as_array(labels.plain(R, "R", "sa"), "R"), as_array(labels.plain(Q, "Q", "sat"), "Q")
    if rewards.ndim != 2 or not rewards.size:
        raise SpecError(f"R has the shape {rewards.shape}, but without s_indices and a_indices it needs (S, A)")
    check_axes(table, "Q", ["s", "a", "s'"])
    n, n_actions = rewards.shape
    if table.shape != (n, n_actions, n):
        message = f"Q has the shape {table.shape}, but this R needs Q[s, a, s'] {(n, n_actions, n)}"
        raise SpecError(Diagnostic(message, help=transposing("R", rewards.shape, table.shape[:2])))
    state, action = np.divmod(np.arange(rewards.size), n_actions)
    stored, names = StoredRows.of(table.reshape(-1, n), "Q"), ("Q[{}, {}".format, "R[{}, {}]".format)
    return from_pairs(stored, rewards.ravel(), state, action, names, discount, labels.options())


def _from_listed_pairs(
    rewards: Array, matrix: StoredRows, state: Ints, action: Ints, discount: NumberLike | None, options: ModelOptions
) -> Model:
    n_pairs, n = matrix.shape
    for name, array in ("R", rewards), ("s_indices", state), ("a_indices", action):
        if array.shape != (n_pairs,):
            raise SpecError(f"{name} has the shape {array.shape}, but Q has {n_pairs} rows")
    if (outside := (state < 0) | (state >= n) | (action < 0) | (action > 10**7)).any():
        k = outside.argmax()
        raise SpecError(f"pair {k} is state {state[k]}, action {action[k]}, which is out of range for {n} states")

    def row(s: int, a: int) -> int:
        return int(((state == s) & (action == a)).argmax())

    names = (lambda s, a: f"Q[{row(s, a)}"), (lambda s, a: f"R[{row(s, a)}]")
    keys = state << 24 | action
    if (keys[1:] > keys[:-1]).all():
        return from_pairs(matrix, rewards, state, action, names, discount, options)
    order = np.argsort(keys, kind="stable")
    for k in order[1:][np.diff(keys[order]) == 0][:1]:
        raise SpecError(f"state {state[k]}, action {action[k]} is listed twice")
    return from_pairs(matrix.take(order), rewards[order], state[order], action[order], names, discount, options)


def to_quantecon(model: Model, *, dense: bool = False) -> ExportedArrays:
    """The arguments of `DiscreteDP`: `(R, Q, beta, s_indices, a_indices)`, or `(R, Q, beta)` with -inf if `dense`."""
    padded = Padded.of(model, "QuantEcon's arrays")
    if dense:
        table, rewards, available = padded.dense(exact=False)
        rewards[~available & available.any(axis=1, keepdims=True)] = -np.inf
        return padded.layout(rewards, table, padded.discount, available=available)
    order = np.lexsort((padded.action, padded.process.state_of))
    matrix, rewards = padded.sparse(padded.process.select(order))
    pairs = padded.process.state_of[order].astype(int), padded.action[order].clip(0).astype(int)
    return padded.layout(rewards, matrix, padded.discount, *pairs, action=padded.action[order])
