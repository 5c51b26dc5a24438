"""End components: sets of states and choices that a policy can stay in for ever, visiting all of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdpdsl.core.arrays import Bools, Ints, frozen, group_sums
from mdpdsl.core.process import Process
from mdpdsl.numerics.graphs.search import incoming
from mdpdsl.numerics.graphs.strong import Decomposition, decompose
from mdpdsl.numerics.jit import kernel

OUTSIDE = -1


@dataclass(frozen=True, eq=False)
class Components:
    """The maximal end components. In a Markov chain they are its recurrent classes."""

    process: Process
    of_state: Ints  # numbered from 0 in the order of their first states; OUTSIDE for the other states
    inner: Bools  # the choices that stay within their component
    first: Ints  # the first state of each

    def __len__(self) -> int:
        return len(self.first)

    @cached_property
    def states(self) -> Ints:
        return np.flatnonzero(self.of_state != OUTSIDE)

    def holding(self, choices: Bools) -> Bools:
        """For each component, whether one of its inner choices is among these."""
        return np.bincount(self.of_state[self.process.state_of[choices & self.inner]], minlength=len(self)) > 0

    def inner_choices(self, component: int) -> Ints:
        return np.flatnonzero(self.inner & (self.of_state == component)[self.process.state_of])

    def members(self, chosen: Bools) -> Bools:
        """For each state, whether it is in a chosen component."""
        return np.append(chosen, False)[self.of_state]

    def only(self, chosen: Bools) -> "Components":
        kept = self.members(chosen)
        of_state = np.append(np.where(chosen, np.cumsum(chosen) - 1, OUTSIDE), OUTSIDE)[self.of_state]
        return Components(self.process, of_state, self.inner & kept[self.process.state_of], self.first[chosen])

    @cached_property
    def inside(self) -> Process:
        """The inner choices alone, over `states` renumbered from 0."""
        return self.process.within(self.of_state != OUTSIDE, self.inner)


def end_components(process: Process, allowed: Bools | None = None, known: Decomposition | None = None) -> Components:
    """Drop the choices that leave their strongly connected component, until none does.

    `known` is the decomposition of the whole graph, where that is at hand.
    """
    inner = ~process.ends if allowed is None else allowed & ~process.ends
    graph = (process.choice_start, process.outcome_start, process.successor)
    if known:
        _drop_leaving(process.size, *graph, known.label.copy(), inner)
    label: Ints = np.zeros(process.n_states, np.int32)
    reach = 0
    while inner.any():
        parts, count = decompose(process, inner), np.count_nonzero(inner)
        label = parts.label.copy()
        changed = _drop_leaving(process.size, *graph, label, inner)
        if np.count_nonzero(inner) == count:
            break
        if 2 * np.count_nonzero(inner) > count:  # at this rate, whole passes could be too many
            start, source = incoming(process, inner.copy(), np.arange(process.n_choices))
            _peel(process.size, *graph, process.state_of, start, source, inner, changed, reach)
            reach = min(2 * reach + 16, process.size)
    owners = process.state_of[inner]
    states = owners[np.diff(owners, prepend=-1) > 0]
    _, first, number = np.unique(label[states], return_index=True, return_inverse=True)
    of_state = np.full(process.n_states, OUTSIDE)
    of_state[states] = np.argsort(np.argsort(first))[number]
    return Components(process, of_state, inner, states[np.sort(first)])


def cannot_avoid(process: Process, risky: Bools) -> Bools:
    """The states from which every policy may come to a risky choice. Any cycle must hold one, or be collapsed."""
    safe_choices = group_sums((~risky).astype(np.int32), process.choice_start)
    trapped = safe_choices == 0
    if trapped.any():
        start, source = incoming(process, ~risky, np.arange(process.n_choices))
        _spread_risk(process.size, start, source, process.state_of, safe_choices.astype(np.int64), trapped)
    return frozen(trapped)


@kernel
def _drop_leaving(choice_start: Ints, outcome_start: Ints, successor: Ints, label: Ints, inner: Bools) -> Ints:
    """Also drops the choices into states that have none left, while that thins them out.

    Returns the states that lost a choice, and may still be led into.
    """
    changed, alive = np.zeros(len(label), np.bool_), np.arange(len(label) - 1, -1, -1).astype(np.int32)
    count, before, passes = len(label), np.inf, 0
    while count < 0.9 * before:
        before, count, passes = count, 0, passes + 1
        for state in alive[: int(before)]:
            stays = False
            for choice in range(choice_start[state], choice_start[state + 1]):
                for k in range(outcome_start[choice], outcome_start[choice + 1]):
                    if inner[choice] and label[successor[k]] != label[state]:
                        inner[choice], changed[state] = False, True
                stays |= inner[choice]
            alive[count], count = state, count + stays
            if not stays:
                label[state] = -passes
    return np.flatnonzero(changed & ((label >= 0) | (label == -passes)))


@kernel
def _peel(
    choice_start: Ints,
    outcome_start: Ints,
    successor: Ints,
    state_of: Ints,
    start: Ints,
    source: Ints,
    inner: Bools,
    changed: Ints,
    reach: int,
) -> None:
    """Look a short way ahead of each state that lost a choice. A closed set found there cannot be left, so no choice
    into it is inner. Without this, a chain of n small components would take n passes over the whole model.
    """
    seen_in = np.zeros(len(choice_start) - 1, np.int64)
    found = np.empty(len(seen_in), np.int64)
    sealed_in = np.full(len(seen_in), len(seen_in) + 1)  # the smallest closed set that the state was found in
    pending, is_pending = list(changed), np.zeros(len(seen_in), np.bool_)
    search = 0
    while pending:
        search += 1
        found[0] = pending.pop()
        is_pending[found[0]] = False
        seen_in[found[0]], count, done, work = search, 1, 0, 0
        while done < count and work <= reach:
            for choice in range(choice_start[found[done]], choice_start[found[done] + 1]):
                if work > reach:
                    break
                if inner[choice]:
                    for k in range(outcome_start[choice], outcome_start[choice + 1]):
                        work += 1
                        if seen_in[successor[k]] != search:
                            seen_in[successor[k]], found[count] = search, successor[k]
                            count += 1
            done += 1
        for state in found[: count if work <= reach else 0]:
            if count < sealed_in[state]:
                sealed_in[state] = count
                for choice in source[start[state] : start[state + 1]]:
                    before = np.int64(state_of[choice])
                    if inner[choice] and seen_in[before] != search:
                        inner[choice] = False
                        if not is_pending[before]:
                            is_pending[before] = True
                            pending.append(before)


@kernel
def _spread_risk(start: Ints, source: Ints, state_of: Ints, choices_left: Ints, trapped: Bools) -> None:
    risky = np.zeros(len(state_of), np.bool_)
    pending = list(np.flatnonzero(trapped))
    while pending:
        state = pending.pop()
        for choice in source[start[state] : start[state + 1]]:
            if not risky[choice]:
                risky[choice] = True
                choices_left[state_of[choice]] -= 1
                if choices_left[state_of[choice]] == 0 and not trapped[state_of[choice]]:
                    trapped[state_of[choice]] = True
                    pending.append(np.int64(state_of[choice]))
