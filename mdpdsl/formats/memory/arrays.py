"""Models as arrays: a matrix for each action, or one sparse matrix with a row for each choice."""

import math
from collections.abc import Callable, Iterable
from typing import Unpack

import numpy as np

from mdpdsl.core.arrays import Array, Bools, Ints, offsets, owners
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import Model
from mdpdsl.formats.building import Skeleton
from mdpdsl.formats.memory.arguments import (
    ModelOptions,
    NumberLike,
    Numbers,
    as_array,
    as_indices,
    as_rewards,
    is_sparse,
    skeleton_of,
)
from mdpdsl.formats.memory.axes import check_axes, transposing
from mdpdsl.formats.memory.labels import Alignment, require_positions
from mdpdsl.formats.memory.matrices import SparseRows, StoredRows
from mdpdsl.formats.memory.padding import ExportedArrays, Padded


def from_arrays(P: Numbers, R: Numbers, discount: NumberLike | None = None, **options: Unpack[ModelOptions]) -> Model:
    """`P[a, s, s']`, with `R[s]`, `R[s, a]` or `R[a, s, s']`. Either may be a list of sparse matrices or DataFrames.

    A reward of -inf makes an action unavailable. In a state whose rows are all 0, the episode ends.
    """
    labels = Alignment(options)
    P, R = labels.plain(P, "P", "ast"), labels.plain(R, "R", "s", "sa", "ast")
    options = labels.options()
    stack, n_actions = _stacked(P, "P")
    n = stack.width
    if stack.shape != (n_actions * n, n) or not n:
        raise SpecError(
            f"P has the shape {(n_actions, stack.shape[0] // n_actions, n)}, but P[a, s, s'] needs (A, S, S)"
        )
    state, action = np.repeat(np.arange(n), n_actions), np.tile(np.arange(n_actions), n)
    row = action * n + state  # of the stack
    rewards = None if _holds_sparse(R) else as_array(R, "R")
    if rewards is not None and rewards.shape in [(n,), (n, n_actions)]:
        by_choice = np.broadcast_to(rewards.reshape(n, -1), (n, n_actions)).ravel()
        names = lambda s, a: f"P[{a}, {s}", (lambda s, a: f"R[{s}, {a}]") if rewards.ndim == 2 else "R[{}]".format
        return from_pairs(stack.take(row), by_choice, state, action, names, discount, options)
    if rewards is not None and rewards.shape != (n_actions, n, n):
        expected = f"R[s] {(n,)}, R[s, a] {(n, n_actions)} or R[a, s, s'] {(n_actions, n, n)}"
        hint = transposing("R", rewards.shape, (n, n_actions), (n_actions, n, n))
        raise SpecError(Diagnostic(f"R has the shape {rewards.shape}, but this P needs {expected}", help=hint))
    matrix = stack.take(row).copied()
    by_outcome, barred = _outcome_rewards(R if rewards is None else rewards, matrix, row, n, barring_reward(options))
    if barred.any():
        by_outcome = by_outcome[np.repeat(~barred, np.diff(matrix.start))]
        matrix, state, action = matrix.take(np.flatnonzero(~barred)), state[~barred], action[~barred]

    def index(choice: int) -> str:
        return f"P[{action[choice]}, {state[choice]}"

    def reward_name(entry: int) -> str:
        choice = owners(matrix.start)[entry]
        return f"R[{action[choice]}, {state[choice]}, {matrix.column[entry]}]"

    skeleton = _skeleton(matrix, state, action, (n, n_actions), index, discount, options)
    return matrix.build(skeleton, index, as_rewards(by_outcome, reward_name), options.get("normalize", False), True)


def from_sparse(
    P: Numbers,
    reward: Numbers,
    choice_start: Numbers,
    discount: NumberLike | None = None,
    **options: Unpack[ModelOptions],
) -> Model:
    """Each row of P is a choice, and state s owns the rows `choice_start[s] .. choice_start[s + 1] - 1`.

    An empty row ends the episode. The k-th choice of a state is its action k.
    """
    require_positions(options, P=P, reward=reward)
    matrix, rewards, first = StoredRows.of(P, "P"), as_array(reward, "reward"), as_indices(choice_start, "choice_start")
    n_choices, n = matrix.shape
    if rewards.shape != (n_choices,):
        hint = "P has a row for each choice: pass P.T" if rewards.shape == (n,) and n > n_choices else None
        raise SpecError(Diagnostic(f"reward has the shape {rewards.shape}, but P has {n_choices} rows", help=hint))
    if len(first) != n + 1 or not n:
        raise SpecError(f"choice_start has {len(first)} entries, but P has {n} columns, so it needs {max(n, 1) + 1}")
    if (first[0], first[-1]) != (0, n_choices):
        raise SpecError(f"choice_start runs from {first[0]} to {first[-1]}, but P's rows need 0 to {n_choices}")
    if (sizes := np.diff(first)).min() < 1:
        state = int((sizes < 1).argmax())
        message = (
            f"state {state} has no choice: choice_start[{state}] is {first[state]}, and next is {first[state + 1]}"
        )
        raise SpecError(Diagnostic(message, help="give a terminal state one empty row"))
    action = np.arange(n_choices, dtype=np.int32) - np.repeat(first[:-1].astype(np.int32), sizes)
    skeleton = skeleton_of(n, int(sizes.max()), first, action, discount, options)
    return matrix.copied().build(
        skeleton, "P[{}".format, as_rewards(rewards, "reward[{}]".format), options.get("normalize", False)
    )


def to_arrays(model: Model, *, exact: bool = False, sparse: bool = False) -> ExportedArrays:
    """`(P, R)` as `P[a, s, s']` and `R[s, a]`: floats, `Fraction`s if `exact`, or P as a list of CSR matrices.

    A missing action repeats the state's first one, so the values stay the same.
    """
    padded = Padded.of(model, "arrays")
    if exact and sparse:
        raise SpecError("a sparse matrix cannot hold fractions: choose exact or sparse")
    if not sparse:
        matrices, rewards, available = padded.dense(exact)
        return padded.layout(matrices.swapaxes(0, 1).copy(), rewards, exact=exact, available=available)
    choice, available = padded.grid()
    each, columns = zip(*(padded.sparse(padded.process.select(rows)) for rows in choice.T), strict=True)
    return padded.layout(list(each), np.column_stack(columns), available=available)


def to_sparse(model: Model) -> ExportedArrays:
    """`(P, reward, choice_start)`, as `from_sparse` takes them."""
    padded = Padded.of(model, "a sparse matrix", empty_rows_end=True)
    process = padded.process
    return padded.layout(*padded.sparse(process), process.choice_start.copy(), action=padded.action.copy())


def from_pairs(
    stored: StoredRows,
    rewards: Array,
    state: Ints,
    action: Ints,
    names: tuple[Callable[[int, int], str], Callable[[int, int], str]],
    discount: NumberLike | None,
    options: ModelOptions,
) -> Model:
    """A row and a reward for each pair, sorted by state. `names` gives the user's index of each, from the pair."""
    n_actions = int(action.max(initial=0)) + 1
    if (barred := rewards == barring_reward(options)).any():
        kept = np.flatnonzero(~barred)
        stored, rewards, state, action = stored.take(kept), rewards[kept], state[kept], action[kept]
    matrix = stored.copied()

    def index(choice: int) -> str:
        return names[0](state[choice], action[choice])

    skeleton = _skeleton(matrix, state, action, (stored.width, n_actions), index, discount, options)
    return matrix.build(
        skeleton, index, as_rewards(rewards, lambda c: names[1](state[c], action[c])), options.get("normalize", False)
    )


def barring_reward(options: ModelOptions) -> float:
    """The reward, or the cost, that marks an action as unavailable."""
    return math.inf if options.get("minimize") else -math.inf


def _skeleton(
    matrix: SparseRows,
    state: Ints,
    action: Ints,
    shape: tuple[int, int],
    index: Callable[[int], str],
    discount: NumberLike | None,
    options: ModelOptions,
) -> Skeleton:
    """A row of zeros beside others probably means "unavailable", and as a way to stop it would change the values."""
    n, n_actions = shape
    counts, empty = np.bincount(state, minlength=n), np.diff(matrix.start) == 0
    skeleton = skeleton_of(n, n_actions, offsets(counts), action.astype(np.int32), discount, options)
    if not counts.all():
        raise SpecError(f"state {skeleton.states.describe(int(counts.argmin()))} has no available action")
    if empty.any() and (stray := empty & (np.bincount(state[empty], minlength=n) < counts)[state]).any():
        choice = int(stray.argmax())
        message = f"the probabilities of {index(choice)}, :] ({skeleton.describe(choice)}) sum to 0, not 1"
        raise SpecError(Diagnostic(message, help=f"an unavailable action has the reward {barring_reward(options)}"))
    return skeleton


def _holds_sparse(matrices: Numbers) -> bool:
    is_array = isinstance(matrices, np.ndarray) and matrices.dtype == object and matrices.ndim == 1
    return (
        (is_array or isinstance(matrices, list | tuple))
        and isinstance(matrices, Iterable)
        and any(map(is_sparse, matrices))
    )


def _stacked(matrices: Numbers, name: str) -> tuple[StoredRows, int]:
    """The matrices one below another, and how many they are."""
    shape = getattr(matrices, "shape", (0,))
    if (
        is_sparse(matrices)
        or len(shape) not in (1, 3)
        or not isinstance(matrices, Iterable)
        or isinstance(matrices, str)
    ):
        hint = f"for a row for each choice, use from_sparse; for a Markov chain, pass [{name}]"
        raise SpecError(
            Diagnostic(f"{name} has the shape {getattr(matrices, 'shape', ())}, but needs (A, S, S)", help=hint)
        )
    listed = [each if is_sparse(each) else as_array(each, f"{name}[{a}]") for a, each in enumerate(matrices)]
    parts = [StoredRows.of(matrix, f"{name}[{a}]") for a, matrix in enumerate(listed)]
    if not parts:
        raise SpecError(f"{name} has no action")
    for a, part in enumerate(parts):
        if part.shape != parts[0].shape:
            raise SpecError(f"{name}[{a}] has the shape {part.shape}, but {name}[0] has {parts[0].shape}")
    if name == "P" and not any(map(is_sparse, listed)):
        check_axes(np.asarray(matrices if len(shape) == 3 else listed), name, ["a", "s", "s'"])
    return StoredRows.stacked(parts, name), len(parts)


def _outcome_rewards(R: Numbers, matrix: SparseRows, row: Ints, n: int, barred_reward: float) -> tuple[Array, Bools]:
    """`R[a, s, s']` at each of the matrix's entries, and the rows that it makes unavailable."""
    choice, empty = owners(matrix.start), np.diff(matrix.start) == 0
    if _holds_sparse(R):
        from scipy.sparse import csr_array

        stack, _ = _stacked(R, "R")
        if stack.shape != (len(row), n):
            raise SpecError(f"R needs {len(row) // n} matrices of the shape {(n, n)}, as P has")
        stored = stack.copied()
        table = csr_array((stored.entry, stored.column, stored.start), stack.shape)
    else:
        table = as_array(R, "R").reshape(len(row), n)
    rewards = table[row[choice], matrix.column]
    barred = np.bincount(choice[rewards == barred_reward], minlength=len(row)) > 0
    barred[empty] = (table[row[empty]] == barred_reward).sum(axis=1) > 0
    return rewards, barred
