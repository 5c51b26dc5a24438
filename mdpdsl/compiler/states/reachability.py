"""`reachable`: a breadth-first search from `start`, in which a node is a state, or a stage and a state.

Expanding a frontier costs much the same whether it has one node or a thousand, so a long thin search would crawl.
It therefore also expands guesses, in bulk, and keeps those that the frontier really leads to.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from mdpdsl.compiler.blocks import capacity
from mdpdsl.compiler.program import CheckedSpec
from mdpdsl.compiler.rules.accumulator import Purpose, RuleContext
from mdpdsl.compiler.rules.rulebook import CHOICE_BYTES, Rulebook, RuleErrors
from mdpdsl.compiler.states.declarations import excluded
from mdpdsl.compiler.states.guessing import Trail
from mdpdsl.compiler.states.rationals import OpenSpace
from mdpdsl.compiler.states.space import NOWHERE, Sites, Space, ranks
from mdpdsl.compiler.states.walking import Walker
from mdpdsl.core.arrays import Array, Bools, Ints, offsets
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.limits import MAX_DEPTH, MAX_RATIONAL_DEPTH, MAX_REACHED, MAX_WAITING
from mdpdsl.core.progress import announce
from mdpdsl.core.states import Variable

_CHUNK = 2**16  # nodes that are expanded together, if each has a few outcomes
_MARKS = 2**26 - 5  # a prime
_NODE_BYTES = 200
_ATTEMPTS = 8  # at a chunk of guesses, each without those that failed


class BreadthFirstSearch:
    def __init__(self, program: CheckedSpec, space: Space, horizon: int | None) -> None:
        self.program, self.space, self.horizon = program, space, horizon
        self.rulebook = Rulebook(program, space)
        self.context = RuleContext(space, (), lambda keys: keys, 0, Purpose.SUCCESSORS)
        self.nodes = space if horizon is None else Space([Variable("", range(horizon + 1), None), *space.variables])
        self.seen, self.trail = _Seen(self.nodes.size), Trail(Walker(program, space, self.nodes))
        self.choices_each = self.outcomes_each = 1.0  # of the nodes that were expanded last

    def reach(self, start: Array) -> Array:
        """The sorted nodes. One that is excluded is left out, for the compiler to complain where it is entered."""
        frontier = self.seen.add(start.astype(self.nodes.key_type))
        is_open = isinstance(self.space, OpenSpace)  # whose positions follow no order that a guess could use
        depth = MAX_RATIONAL_DEPTH if is_open and self.horizon is None else MAX_DEPTH
        for _ in range(depth):
            frontier = self._step(self._leap(frontier) if not is_open and self.trail.is_due(frontier) else frontier)
            if not len(frontier):
                nodes = np.sort(np.concatenate(self.seen.runs), kind="stable")
                return nodes[~excluded(self.program, self.space, self._keys(nodes))]
        raise self._too_much(f"some states are over {depth:,} steps from start, which is the limit")

    def _step(self, frontier: Array) -> Array:
        """The next level."""
        found, waiting = [frontier[:0]], len(frontier)
        for chunk in self._chunks(frontier):
            faults = RuleErrors()
            _, successors = self._expand(chunk, faults)
            faults.refuse()
            found.append(self.seen.add(successors))
            waiting += len(found[-1]) - len(chunk)
            announce(f"searching: {self.seen.count:,} states")
            self._check_size(waiting)
        return np.concatenate(found)

    def _leap(self, frontier: Array) -> Array:
        """Walk from the frontier through the guesses. Gives what it meets and has not expanded: the new frontier."""
        guesses = self.seen.without(self.trail.guesses(self.outcomes_each))
        tried = [self._try(chunk) for chunk in self._chunks(_sorted_set(np.concatenate([guesses, frontier])))]
        nodes, sources, successors = map(np.concatenate, zip(*tried, strict=True))
        before, roots, targets = self.seen.count, ranks(nodes, frontier), ranks(nodes, successors)
        sources = ranks(nodes, sources)
        is_met = _reached(len(nodes), roots, sources, targets)
        self.seen.add(nodes[is_met])
        beyond = self.seen.add(successors[is_met[sources] & (targets == NOWHERE)])
        self.trail.learn(self.seen.count - before)
        self._check_size(len(beyond))
        return np.concatenate([frontier[roots == NOWHERE], beyond])

    def _try(self, nodes: Array) -> tuple[Array, Array, Array]:
        """Those of some nodes that can be expanded without an error, and both ends of their edges."""
        with suppress(SpecError):
            for _ in range(_ATTEMPTS):
                faults = RuleErrors(is_lenient=True)
                owners, successors = self._expand(nodes, faults)
                if not faults.sites:
                    return nodes, nodes[owners], successors
                if not len(nodes := np.delete(nodes, np.concatenate(faults.sites))):
                    break
        return nodes[:0], nodes[:0], nodes[:0]

    def _expand(self, nodes: Array, faults: RuleErrors) -> tuple[Ints, Array]:
        """The successors of some nodes, each with the place of the node that leads to it."""
        keys, node_type = self._keys(nodes), self.nodes.key_type
        stages = None if self.horizon is None else (nodes // self.space.size).astype(np.int64)
        present = ~excluded(self.program, self.space, keys) & (True if stages is None else stages != self.horizon)
        sites = Sites(self.space, self.program.environment, self.space.codes(keys), stages)
        choices = self.rulebook.choices(sites, present, faults)
        results = list(self.rulebook.results(sites, choices, self.context, faults))
        owners = np.concatenate([choices.site[:0], *(choices.site[block[result.choice]] for block, result in results)])
        successors = np.concatenate([nodes[:0], *(result.successor.astype(node_type) for _, result in results)])
        if stages is not None:
            successors += (stages[owners] + 1).astype(node_type) * self.space.size
        self.choices_each, self.outcomes_each = len(choices.site) / len(nodes), max(len(owners) / len(nodes), 1)
        return owners, successors

    def _chunks(self, nodes: Array) -> Iterator[Array]:
        size = int(_CHUNK / max(self.outcomes_each / 4, 1)) + 1
        return (nodes[first : first + size] for first in range(0, len(nodes), size))

    def _keys(self, nodes: Array) -> Array:
        return nodes if self.horizon is None else (nodes % self.space.size).astype(self.space.key_type)

    def _check_size(self, waiting: int) -> None:
        """The nodes that wait are taken to have at least half as many choices each as the last ones had."""
        most, reason = capacity(MAX_REACHED, _NODE_BYTES)
        if self.seen.count > most:
            raise self._too_much(f"start can reach too many states: {reason}")
        most, reason = capacity(MAX_WAITING // len(self.space.sizes), CHOICE_BYTES)
        if waiting > _CHUNK and waiting * self.choices_each / 2 > most:
            raise self._too_much(f"the states that start can reach have too many choices: {reason}")

    def _too_much(self, message: str) -> SpecError:
        help = "narrow a variable's domain, or end the episode sooner"
        return self.program.outline.settings["reachable"].at.error(message, help)


class _Seen:
    """A set of nodes, as a few sorted runs, each much shorter than the one before.

    Searching a long run is slow, so each node also sets a bit in a hash table: one whose bit is not set is new.
    """

    def __init__(self, size: int) -> None:
        self.marks = np.zeros(min(size, _MARKS), bool)
        self.runs: list[Array] = []
        self.count = 0

    def without(self, nodes: Array) -> Array:
        """Those that are not in the set, sorted and once each."""
        nodes = _sorted_set(nodes)
        is_new = ~self.marks[self._mark(nodes)]
        suspects = np.flatnonzero(~is_new)
        for run in reversed(self.runs):
            suspects = suspects[ranks(run, nodes[suspects]) == NOWHERE]
        is_new[suspects] = True
        return nodes[is_new]

    def add(self, nodes: Array) -> Array:
        """Gives those that are new."""
        run = fresh = self.without(nodes)
        while self.runs and len(self.runs[-1]) < 4 * len(run) + 1024:
            run = np.concatenate([self.runs.pop(), run])
        self.runs.append(np.sort(run, kind="stable"))
        self.marks[self._mark(fresh)] = True
        self.count += len(fresh)
        return fresh

    def _mark(self, nodes: Array) -> Ints:
        return (nodes % len(self.marks)).astype(np.intp, copy=False)


def _sorted_set(nodes: Array) -> Array:
    """Several times faster than `np.unique`, which hashes."""
    nodes = np.sort(nodes, kind="stable")
    return np.concatenate([nodes[:1], nodes[1:][nodes[1:] != nodes[:-1]]])


def _reached(count: int, roots: Ints, sources: Ints, targets: Ints) -> Bools:
    """Which of `count` vertices the edges lead to from the roots. A root or a target may be NOWHERE."""
    start, ends = offsets(np.bincount(sources, minlength=count)).data, targets[np.argsort(sources, kind="stable")].data
    is_met, stack = bytearray(count), roots.tolist()
    while stack:
        if (vertex := stack.pop()) != NOWHERE and not is_met[vertex]:
            is_met[vertex] = True
            stack += ends[start[vertex] : start[vertex + 1]]
    return np.frombuffer(is_met, bool)
