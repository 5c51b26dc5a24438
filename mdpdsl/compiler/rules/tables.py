"""`transitions:`. The rows with one state and one action are a choice."""

from collections.abc import Iterator, Set
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from mdpdsl.compiler.evaluation.expressions import checked, evaluate, numeric
from mdpdsl.compiler.evaluation.scope import Scope
from mdpdsl.compiler.rules.accumulator import Accumulator, ChoiceOutcomes, Purpose, RuleContext
from mdpdsl.compiler.rules.paths import TALLY, Paths, united
from mdpdsl.compiler.rules.rows import EntryKind, TableEntries
from mdpdsl.compiler.rules.rule import ChoiceRule
from mdpdsl.compiler.states.space import NOWHERE, ranks
from mdpdsl.compiler.values import amounts, lotteries, operators
from mdpdsl.compiler.values.errors import EvaluationError
from mdpdsl.compiler.values.grouping import Key, partition, repeats
from mdpdsl.compiler.values.scattering import joined
from mdpdsl.compiler.values.vectors import Value, flags, take
from mdpdsl.core.arrays import Ints, members, owners
from mdpdsl.core.limits import MAX_ERRORS
from mdpdsl.language.syntax import Name, Place, Reward, Transitions, is_name


class TableRule(ChoiceRule):
    """The choices whose first row is in one table. Their other rows may be in any."""

    errors_shown = MAX_ERRORS

    def __init__(self, table: Transitions, entries: TableEntries) -> None:
        self.at, self.entries = table.at, entries
        last = max(rows.starts[-1] for rows in table.groups)
        self.is_own = (entries.written > table.at.start) & (entries.written <= last)

    @property
    def actions(self) -> Set[int]:
        return set(self.entries.action[self.is_own].tolist())

    def offers(self, states: Scope) -> tuple[Ints, Ints]:
        entries = self.entries
        places = ranks(entries.states, entries.space.current_keys(states))
        rows = np.flatnonzero(places != NOWHERE)
        choices, start = members(entries.choice_start, places[rows])
        is_own = self.is_own[choices]
        return rows[owners(start)][is_own], entries.action[choices][is_own]

    def place(self, state: Scope, action: int) -> Place:
        entries = self.entries
        (choice,) = entries.choices(entries.space.current_keys(state), np.array([action]))
        return entries.place(int(entries.entry_start[choice]))

    def run(self, choices: Scope, actions: Ints, context: RuleContext) -> ChoiceOutcomes:
        entries = self.entries
        chosen, start = members(entries.entry_start, entries.choices(entries.space.current_keys(choices), actions))
        owner = owners(start).astype(np.intp)
        batches = [_Batch(entries, chosen[part], owner[part], choices) for _, part in partition(entries.kind[chosen])]
        try:
            _settle(batches, choices)
        except EvaluationError as error:
            if error.at is None:
                first = 0 if error.rows is None else error.rows[0]
                own = chosen[start[first] : start[first + 1]].tolist()
                if len(own) > 1 and any(entries.kinds[entries.kind[entry]].probability is None for entry in own):
                    error.help = "a row without prob has probability 1"
                error.within(entries.place(own[0]), choices)
            raise
        accumulator = Accumulator(choices, context, self.at)
        paths = united([paths for batch in batches if (paths := batch.possible(context.purpose))])
        assert paths
        paths.is_whole = True
        payments = {_tally(reward): reward for batch in batches for reward in batch.kind.rows.pattern.rewards}
        for tally, reward in payments.items():
            if tally in paths.names:
                accumulator.pay(replace(reward, at=self.at, is_cost=False, value=Name(self.at, tally)), paths)
                del paths.names[tally]
        return accumulator.finish(paths)


class _Batch:
    """Entries of one kind."""

    def __init__(self, entries: TableEntries, chosen: Ints, owner: Ints, choices: Scope) -> None:
        self.entries, self.chosen = entries, chosen
        self.kind: EntryKind = entries.kinds[entries.kind[chosen[0]]]
        self.primed = entries.space.variables[0].name + "'"
        names: dict[str, Value] = {name: take(column, entries.row[chosen]) for name, column in self.kind.blanks.items()}
        names[self.primed] = entries.domain.at(entries.successor[chosen])
        self.paths = Paths(choices, owner, 1, names, has_drawn=True)
        self.share: Value = 1
        self.is_rest = is_name(self.kind.probability, lotteries.REST)

    def weigh(self, share: "Value | None" = None) -> None:
        """Take this probability, or the one that is written."""
        if node := self.kind.probability:
            with self.relocating(self.paths, self.chosen):
                share = evaluate(node, self.paths.scope) if share is None else share
                self.share = checked(node, self.paths.scope, lotteries.possible_share, share)

    def possible(self, purpose: Purpose) -> Paths | None:
        """Those of positive probability, with their rewards. All batches are paid at once, as there may be many."""
        possible = np.flatnonzero(operators.mask(lotteries.is_possible(self.share), len(self.paths)))
        if paths := self.paths.split(possible)[0]:
            paths.weight = amounts.prepared(take(self.share, possible))
            with self.relocating(paths, self.chosen[possible]):
                for reward in self.kind.rows.pattern.rewards if purpose is not Purpose.SUCCESSORS else ():
                    _note(reward, paths)
            for name in self.kind.blanks:
                del paths.names[name]
        return paths

    @contextmanager
    def relocating(self, paths: Paths, chosen: Ints) -> Iterator[None]:
        """Move an error from the pattern to the row that has it."""
        try:
            yield
        except EvaluationError as error:
            assert error.scope
            row = error.scope.trace(error.rows, paths.scope)[0]
            error.at = self.entries.place(int(chosen[row]), error.at)
            raise


def _tally(reward: Reward) -> str:
    """The local name under which an entry holds what its row pays to one quantity, at once or per time."""
    return f"{TALLY}row {reward.quantity and reward.quantity.name} {reward.is_per_time}"


def _note(reward: Reward, paths: Paths) -> None:
    combine, scope = operators.subtract if reward.is_cost else operators.add, paths.scope
    total = checked(reward, scope, combine, paths.value(_tally(reward)), numeric(reward.value, scope))
    checked(reward, scope, amounts.expect_finite, total)
    paths.names[_tally(reward)] = total


def _settle(batches: list[_Batch], choices: Scope) -> None:
    """Give every entry its probability, and check that those of each choice sum to 1."""
    written, rests = [b for b in batches if not b.is_rest], [b for b in batches if b.is_rest]
    total: Value = 0
    if written:
        for batch in written:
            batch.weigh()
        weights = joined([batch.share for batch in written], [len(batch.paths) for batch in written])
        total = amounts.precise_sums(weights, np.concatenate([batch.paths.choice for batch in written]), choices.size)
    has_rest = np.zeros(choices.size, bool)
    if rests:
        owner = np.concatenate([batch.paths.choice for batch in rests])
        if len(again := repeats(Key(owner, choices.size))):
            raise EvaluationError("only one probability may be rest", rows=np.unique(owner[again]))
        has_rest[owner] = True
    nodes = (batch.kind.probability for batch in written)
    plain, is_rounded = np.flatnonzero(~has_rest), any(map(choices.environment.reads_floats, filter(None, nodes)))
    try:
        is_whole = not len(plain) or lotteries.sums_to_one(take(total, plain), is_rounded)
    except EvaluationError as error:
        error.rows = plain if error.rows is None else plain[error.rows]
        raise
    for batch in () if is_whole else written:
        divisor = take(operators.choose(flags(has_rest), 1, total), batch.paths.choice)
        batch.share = operators.divide.precisely(batch.share, divisor)
    for batch in rests:
        batch.weigh(operators.subtract(1, take(total, batch.paths.choice)))
