"""The states that a network can reach, and their choices."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mdpdsl.compiler.blocks import capacity
from mdpdsl.compiler.findings import located
from mdpdsl.compiler.values import amounts, scalars
from mdpdsl.compiler.values.amounts import Amount
from mdpdsl.compiler.values.grouping import Key, grouped
from mdpdsl.compiler.values.scalars import Scalar
from mdpdsl.compiler.values.vectors import Coded, Pool, settled
from mdpdsl.core.arrays import Ints, members, offsets
from mdpdsl.core.limits import MAX_OUTCOMES, MAX_REACHED
from mdpdsl.core.progress import announce
from mdpdsl.guarded.building import kernels
from mdpdsl.guarded.building.kernels import CHOICES, FAILURE, NODES, OUTCOMES, STATES
from mdpdsl.guarded.building.sieve import Sieve
from mdpdsl.guarded.building.slots import Slots
from mdpdsl.guarded.building.tables import Lookup, Tables
from mdpdsl.guarded.network import Network, Synchronisation, Update
from mdpdsl.guarded.terms import BOOLEAN, factors, literal, operation, within

_FIRST_ROWS = 2**10
_GROWTH = 4
_STATE_BYTES, _OUTCOME_BYTES = 200, 60


@dataclass(frozen=True)
class Exploration:
    """The states are in their sorted order. Weights and rewards are codes into `amounts`."""

    keys: Ints
    initial: Ints
    choice_start: Ints
    command: Ints  # for each choice, counted through all the steps; HALTED where the search stopped
    reward: Ints  # for each choice, the sum of weight times reward
    outcome_start: Ints
    successor: Ints
    weight: Ints
    amounts: Sequence[Scalar]
    is_merged: bool  # whether some state of a chain has several commands enabled

    def amount(self, codes: Ints) -> Amount:
        return amounts.prepared(settled(Coded(codes, Pool(self.amounts))))


def explore(network: Network, slots: Slots, steps: Sequence[Synchronisation]) -> Exploration:
    """`steps` are independent. The first says where to halt, and the last what to do where nothing is enabled."""
    lookups, structure = _flattened(slots, steps)
    initial = slots.satisfying(network.initial)
    tables = Tables(slots, lookups, initial)
    store, done, per_state = _Store(network, initial), 0, len(slots.domains) + len(lookups) // 32
    while done < store.tally[STATES]:
        announce(f"searching: {store.tally[STATES]:,} states")
        last = done + min(tables.batch, done + 64)  # short calls at first, since they are not compiled
        if tables.untabulated:
            last = min(last, int(store.tally[STATES]))
            tables.prepare(store.keys[done:last])
        work = int(store.tally[STATES]) * per_state + 10 * int(store.tally[OUTCOMES])
        lookup = tables.windows, tables.lookups, tables.strides, tables.entries
        done = int(kernels.expand(work, done, last, network.type != "mdp", slots.layout, *lookup, *structure, *store))
        if store.tally[FAILURE] != kernels.NO_FAILURE:
            slots.evaluated(lookups[store.tally[FAILURE]].term, store.keys[done : done + 1])
            raise AssertionError("a term that failed in its table fails again")
        if store.tally[kernels.IS_OUTSIDE]:
            tables.widen(store.keys[done : store.tally[STATES]])
        if store.tally[kernels.IS_FULL]:
            store.grow()
    with located(network.at):
        return _sorted(store, slots, len(initial), _amounts(tables.amounts, store.nodes[: store.tally[NODES]]))


class _Store:
    """The arrays that the kernel fills, in the order of its arguments."""

    def __init__(self, network: Network, initial: Ints) -> None:
        self.at, self.width = network.at, initial.shape[1]
        self.tally = np.zeros(FAILURE + 1, np.int64)
        self.tally[STATES], self.tally[FAILURE] = len(initial), kernels.NO_FAILURE
        self.keys = _enlarged(np.pad(initial, [(0, 0), (0, 1)]))
        self.nodes: Ints = np.zeros((_FIRST_ROWS, 3), np.int64)
        self.choices: Ints = np.zeros((_FIRST_ROWS, 4), np.int32)
        self.outcomes: Ints = np.zeros((_FIRST_ROWS, 2), np.int32)
        self.key_buckets = _buckets(self.keys, len(initial), self.width)
        self.node_buckets = _buckets(self.nodes, 0, 3)

    def __iter__(self) -> Iterator[Ints]:
        hashed = self.keys, self.key_buckets, self.nodes, self.node_buckets
        return iter((*hashed, self.choices, self.outcomes, self.tally))

    def grow(self) -> None:
        states, nodes, choices, outcomes = self.tally[[STATES, NODES, CHOICES, OUTCOMES]].tolist()
        for count, what, limit, size in (
            (states, "states", MAX_REACHED, _STATE_BYTES + 16 * self.width),
            (outcomes, "transitions", MAX_OUTCOMES // _GROWTH, _OUTCOME_BYTES),
        ):
            most, reason = capacity(limit, size)
            if count > most:
                raise self.at.error(f"the model has too many {what}: {reason}", "try smaller constants")
        if states == len(self.keys):
            self.keys = _enlarged(self.keys, MAX_REACHED + 1)
            self.key_buckets = _buckets(self.keys, states, self.width)
        if 2 * nodes > len(self.nodes):
            self.nodes = _enlarged(self.nodes)
            self.node_buckets = _buckets(self.nodes, nodes, 3)
        if choices == len(self.choices):
            self.choices = _enlarged(self.choices)
        if outcomes == len(self.outcomes):
            self.outcomes = _enlarged(self.outcomes)


def _enlarged(rows: Ints, most: int = MAX_OUTCOMES) -> Ints:
    larger = np.zeros((min(max(_GROWTH * len(rows), _FIRST_ROWS), most), rows.shape[1]), rows.dtype)
    larger[: len(rows)] = rows
    return larger


def _buckets(rows: Ints, count: int, width: int) -> Ints:
    """A hash table that stays at most half full."""
    buckets = np.zeros(2 << (len(rows) - 1).bit_length(), np.int32)
    kernels.index_rows(4 * count, rows, buckets, count, width)
    return buckets


def _flattened(slots: Slots, steps: Sequence[Synchronisation]) -> tuple[list[Lookup], list[Ints]]:
    """The lookups; and the sieve, the commands and the destinations as the kernel takes them."""
    listed = [(s, p, command) for s, step in enumerate(steps) for p, part in enumerate(step.parts) for command in part]
    sieve, lookups = Sieve(slots, len(listed)), list[Lookup]()
    commands, destinations = [], list[tuple[int, int]]()
    for k, (step, part, command) in enumerate(listed):
        first = len(lookups)
        lookups += [Lookup(test) for test in factors(command.guard) if not sieve.absorbs(k, test)]
        ends = len(destinations), len(destinations) + len(command.destinations)
        commands.append((first, len(lookups), *ends, step, part, len(steps[step].parts)))
        for to in command.destinations:
            first = len(lookups)
            lookups += [Lookup(to.weight, True), Lookup(to.reward or literal(command.at, 0), True)]
            lookups += [_position(slots, update) for update in to.updates]
            destinations.append((first, len(lookups)))
    return lookups, [*sieve.arrays(), np.array(commands, np.int64), np.array(destinations, np.int64)]


def _position(slots: Slots, update: Update) -> Lookup:
    value, domain = update.value, slots.domains[update.name]
    if type(value.value) is int and value.value in domain:
        value = literal(value.at, domain.index(value.value))
    elif value.kind != BOOLEAN:
        assert isinstance(domain, range)
        value = within(value, domain, f"{update.name}'")
        value = operation(value.at, "-", value, literal(value.at, domain.start)) if domain.start else value
    return Lookup(value, slot=slots.number[update.name])


def _amounts(given: Sequence[Scalar], nodes: Ints) -> list[Scalar]:
    """The value of each code."""
    values: list[Scalar] = [0] * (2 * max(len(given), len(nodes)))
    values[: 2 * len(given) : 2] = given
    for k, (how, a, b) in enumerate(nodes.tolist()):
        values[2 * k + 1] = (scalars.add if how == kernels.SUM else scalars.multiply)(values[a], values[b])
    return values


def _sorted(store: _Store, slots: Slots, n_initial: int, values: Sequence[Scalar]) -> Exploration:
    keys, choices = store.keys[: store.tally[STATES], :-1], store.choices[: store.tally[CHOICES]]
    rank, order = grouped(*(Key(keys[:, word], 2**bits) for word, bits in enumerate(slots.bits)))
    kept, choice_start = members(offsets(np.bincount(choices[:, kernels.OWNER])), order)
    taken, outcome_start = members(np.append(choices[:, kernels.FIRST_OUTCOME], store.tally[OUTCOMES]), kept)
    choices, outcomes = choices.take(kept, axis=0), store.outcomes.take(taken, axis=0)
    return Exploration(
        keys.take(order, axis=0),
        np.sort(rank[:n_initial]),
        choice_start,
        np.ascontiguousarray(choices[:, kernels.COMMAND]),
        choices[:, kernels.REWARD],
        outcome_start,
        rank.astype(np.int32).take(outcomes[:, kernels.SUCCESSOR]),
        outcomes[:, kernels.WEIGHT],
        values,
        bool(store.tally[kernels.IS_MERGED]),
    )
