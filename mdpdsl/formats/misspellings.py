"""Names that look like slips of the hand, in a format where any new name makes a new state or action."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations, islice

import numpy as np

from mdpdsl.core.arrays import Bools, Ints
from mdpdsl.core.model import NO_ACTION
from mdpdsl.core.spelling import Spellings

_SUMMARY = re.compile(r"(?i)((grand |sub-?|row |column )?totals?|sum|average|mean|count)\W*")
_WORD = re.compile(r"[^\W\d_A-Z]{3,}")
_MOST_SUSPECTS = 1000  # a file with more was not typed
_LONGEST = 60  # name that anyone types


@dataclass(frozen=True)
class Misspelling:
    row: int  # the first with the name
    column: str  # state or action
    evidence: str
    meant: str


@dataclass(frozen=True, eq=False)
class NameUse:
    """Where the rows of a table use its names."""

    states: Sequence[str]
    actions: Sequence[str]
    state: Ints  # for each row
    action: Ints
    reached: Bools  # for each state, whether a row leads to it or it may be the start
    rescaled: bool = False  # rows are divided by their sums, so a right sum is no evidence that names are meant

    @cached_property
    def menus(self) -> list[frozenset[int]]:
        """The actions of each state."""
        menus: list[set[int]] = [set() for _ in self.states]
        for state, action in set(zip(self.state.tolist(), self.action.tolist(), strict=True)):
            menus[state].add(action)
        return list(map(frozenset, menus))

    def misspellings(self) -> Iterator[Misspelling]:
        return chain(self.twins(), self._mistyped_states(), self._mistyped_actions())

    def twins(self) -> Iterator[Misspelling]:
        return chain(self._twin_states(), self._twin_actions())

    def _twin_states(self) -> Iterator[Misspelling]:
        """Names that fold alike are one name, unless the rows show two states, as they do for genotypes Aa and aa."""
        for odd, usual in _twins(self.states, self.state):
            could_merge = self.rescaled or self.menus[odd].isdisjoint(self.menus[usual])
            if not self.reached[odd] and self.reached[usual]:
                yield self._slip("state", odd, usual, "no row leads to {}")
            elif could_merge and NO_ACTION not in self.menus[odd] | self.menus[usual]:
                yield self._slip("state", odd, usual, "{} and {} look like one state")

    def _twin_actions(self) -> Iterator[Misspelling]:
        """They are two actions only if some state has both."""
        for odd, usual in _twins(self.actions, self.action):
            if self.rescaled or not any({odd, usual} <= menu for menu in set(self.menus)):
                yield self._slip("action", odd, usual, "{} and {} look like one action")

    def _mistyped_states(self) -> Iterator[Misspelling]:
        """Nothing leads to the state, and its actions are missing from a state whose name is one letter away."""
        names, menus, usual = self.states, self.menus, Counter(self.menus)
        unreached = np.flatnonzero(~self.reached).tolist()
        suspects = [s for s in unreached if NO_ACTION not in menus[s] and len(menus[s]) < len(self.actions)]
        for odd, twin in _near_pairs(names, sorted(suspects, key=lambda state: usual[menus[state]])):
            could_merge = NO_ACTION not in menus[twin] and menus[odd].isdisjoint(menus[twin])
            if could_merge and (menus[odd] | menus[twin] in usual or _differ_in_a_word(names[odd], names[twin])):
                yield self._slip("state", odd, twin, "no row leads to {}")

    def _mistyped_actions(self) -> Iterator[Misspelling]:
        """One state has the action, and with the one a letter away would have the same actions as another state."""
        names, usual = self.actions, set(self.menus)
        uses = Counter(action for menu in self.menus for action in menu - {NO_ACTION})
        holder = {action: menu for menu in self.menus for action in sorted(menu) if uses[action] == 1}
        for odd, twin in _near_pairs(names, reversed(holder)):
            if (
                twin not in holder[odd]
                and _differ_in_a_word(names[odd], names[twin])
                and holder[odd] ^ {odd, twin} in usual
            ):
                yield self._slip("action", odd, twin, "no other state has the action {}")

    def _slip(self, column: str, odd: int, meant: int, evidence: str) -> Misspelling:
        names, codes = (self.states, self.state) if column == "state" else (self.actions, self.action)
        return Misspelling(
            int((codes == odd).argmax()), column, evidence.format(names[odd], names[meant]), names[meant]
        )


def is_summary(name: str) -> bool:
    return bool(_SUMMARY.fullmatch(name))


def is_slip(name: str, meant: str) -> bool:
    """Whether they are one letter apart in a word."""
    return not set(_shortenings(name)).isdisjoint(_shortenings(meant)) and _differ_in_a_word(name, meant)


def _twins(names: Sequence[str], codes: Ints) -> Iterator[tuple[int, int]]:
    """Pairs that fold alike, the one with fewer rows first. In a single letter, case counts."""
    if clashes := Spellings(names).clashes():
        used, first, uses = (part.tolist() for part in np.unique(codes, return_index=True, return_counts=True))
        ranks = {names[code]: (n, -row, code) for code, row, n in zip(used, first, uses, strict=True) if code >= 0}
        pairs = (
            pair for twins in clashes for pair in combinations(sorted(ranks.keys() & twins, key=ranks.__getitem__), 2)
        )
        for odd, usual in islice(pairs, _MOST_SUSPECTS):
            if len(odd) > 1 or odd.swapcase() != usual:
                yield ranks[odd][2], ranks[usual][2]


def _near_pairs(names: Sequence[str], suspects: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Each suspect with each name that is the same once either loses a letter, which covers a swap of two."""
    holders = defaultdict(list)
    for suspect in islice(suspects, _MOST_SUSPECTS):
        for key in _shortenings(names[suspect]):
            holders[key].append(suspect)
    for twin, name in enumerate(names if holders else ()):
        near = dict.fromkeys(suspect for key in _shortenings(name) for suspect in holders.get(key, ()))
        yield from ((suspect, twin) for suspect in near if suspect != twin)


def _shortenings(name: str) -> list[str]:
    name = name.casefold()
    return [name, *(name[:k] + name[k + 1 :] for k in range(len(name) if 1 < len(name) <= _LONGEST else 0))]


def _differ_in_a_word(name: str, twin: str) -> bool:
    """As `wram` does from `warm`, but not `s1` from `s2`, `roomA` from `roomB` or `win` from `bin`."""
    return max(len(name), len(twin)) > 3 and _WORD.sub("", name) == _WORD.sub("", twin)
