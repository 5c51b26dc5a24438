"""Cassandra's text format, where a later entry replaces an earlier one and `*` stands for every state or action."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from itertools import product
from typing import TypeAlias

import numpy as np
from lark import Lark, Token, Tree, UnexpectedInput

from mdpdsl.compiler.criterion import overridden
from mdpdsl.core.arrays import Ints, offsets
from mdpdsl.core.columns import exact_column
from mdpdsl.core.diagnostics import Diagnostic, Source, Span, SpecError, did_you_mean
from mdpdsl.core.limits import MAX_ITEMS
from mdpdsl.core.model import Criterion, Model, Overrides, Start
from mdpdsl.core.numbers import ONE, ZERO, Rational, parse_rational
from mdpdsl.core.resources import data_folder
from mdpdsl.core.states import States
from mdpdsl.formats.building import Distributions, Skeleton, build, start_distribution

_Part: TypeAlias = Token | Tree[Token]  # a word, or numbers

_TOLERANCE = 1e-5  # these files write a third as 0.333333
_ANY = -1
_NO_REWARD = -1, ZERO
_SIGN = re.compile(r"([+-])\s+")  # pomdp-solve reads a sign as a token of its own
_PLACE = re.compile(r"#.*|([^\s:#]+)")


def parse(source: Source, overrides: Overrides, normalize: bool = False) -> Model:
    source = replace(source, text=unicodedata.normalize("NFC", source.text))
    reader = _CassandraText(source)
    statements = reader.statements()
    for setting in statements:
        if setting.data == "setting":
            reader.note(_word(setting.children[0]), setting.children[1:])
    tables = _Tables(reader, reader.names("states"), reader.names("actions"))
    for entry in statements:
        if entry.data == "entry":
            tables.enter(_word(entry.children[0]), entry.children[1])
    return tables.model(overridden(reader.criterion(), overrides), normalize)


def _word(part: _Part) -> Token:
    assert isinstance(part, Token)  # the grammar puts one here
    return part


@cache
def _parser() -> Lark:
    return Lark((data_folder("grammars") / "cassandra.lark").read_text("utf-8"), parser="lalr")


@dataclass(frozen=True)
class _Names:
    kind: str
    names: Sequence[int | str]  # a range, if only their number is given
    positions: dict[str, int]


@dataclass
class _CassandraText:
    """The file's tokens, and its settings."""

    source: Source
    settings: dict[str, tuple[Token, list[_Part]]] = field(default_factory=dict)  # the keyword, and what follows it

    def statements(self) -> list[Tree[Token]]:
        text = self.source.text
        if observed := re.search(r"(?m)^[^#\n]*?\bobservations\s*:", text):
            span = Span(self.source, text.count("\n", 0, observed.start()) + 1)
            message = "this is a POMDP, and mdpdsl solves only fully observed models"
            raise SpecError(Diagnostic(message, span, help="delete `observations:` and the O entries to solve its MDP"))
        try:
            return [child for child in _parser().parse(text).children if isinstance(child, Tree)]
        except UnexpectedInput as error:
            ended = getattr(getattr(error, "token", None), "type", None) == "$END"
            message = f"{'the file ends too soon' if ended else 'this is not expected here'}, in Cassandra's format"
            raise SpecError(Diagnostic(message, Span(self.source, max(error.line, 1), max(error.column, 1)))) from error

    def span(self, token: Token) -> Span:
        assert token.line and token.column
        return Span(self.source, token.line, token.column, token.column + len(token.partition("\n")[0].strip()))

    def error(self, token: Token, message: str, help: str | None = None) -> SpecError:
        return SpecError(Diagnostic(message, self.span(token), help=help))

    def note(self, keyword: Token, rest: list[_Part]) -> None:
        name = re.split(r"\W", keyword)[0]
        if name in self.settings:
            raise self.error(keyword, f"{name} is given twice")
        self.settings[name] = keyword, rest

    def numbers(self, part: _Part) -> list[Rational]:
        """A word has none."""
        numbers: list[Rational] = []
        for line in map(_word, part.children if isinstance(part, Tree) else ()):
            try:
                numbers += map(_number, _SIGN.sub(r"\1", line).split())
            except ValueError as error:
                raise self.error(line, str(error)) from error
        return numbers

    def names(self, kind: str) -> _Names:
        if kind not in self.settings:
            raise SpecError(Diagnostic(f"`{kind}:` is missing, in Cassandra's format", Span(self.source, 1)))
        tokens = list(map(_word, self.settings[kind][1]))
        if tokens[0].type == "INDEX":
            if not 0 < int(tokens[0][:20]) <= MAX_ITEMS:
                raise self.error(tokens[0], f"the number of {kind} must be in 1..{MAX_ITEMS:,}")
            return _Names(kind, range(int(tokens[0][:20])), {})
        positions: dict[str, int] = {}
        for token in tokens:
            if token in positions:
                raise self.error(token, f"two {kind} are named {token}")
            positions[str(token)] = len(positions)
        return _Names(kind, tuple(positions), positions)

    def position(self, token: Token, name: str, among: _Names) -> int:
        if name == "*":
            return _ANY
        position = int(name[:20]) if name.isdecimal() else among.positions.get(name)
        if position is None or position >= len(among.names):
            hint = did_you_mean(name, among.positions) or f"they are numbered 0..{len(among.names) - 1}"
            raise self.error(token, f"{name} is not one of the {among.kind}", hint)
        return position

    def criterion(self) -> Criterion | None:
        if "discount" not in self.settings:
            return None
        keyword, (tree,) = self.settings["discount"]
        discount, *others = self.numbers(tree)
        if others or not 0 <= discount <= 1:
            raise self.error(keyword, "the discount must be one number in 0..1")
        return Criterion(discount)

    def minimizes(self) -> bool:
        word = _word(self.settings["values"][1][0]) if "values" in self.settings else None
        if word and word not in ("reward", "rewards", "cost", "costs"):
            raise self.error(word, f"values are reward or cost, not {word}")
        return word in ("cost", "costs")

    def start(self, states: _Names) -> Start | None:
        if "start" not in self.settings:
            return None
        (keyword, given), every = self.settings["start"], range(len(states.names))
        if isinstance(given[0], Tree):
            if len(weights := self.numbers(given[0])) == len(every) and weights != [ZERO]:
                return start_distribution(every, weights, _TOLERANCE, self.span(keyword))
            if len(weights) > 1:
                raise self.error(keyword, f"start needs one state or {len(every)} numbers, not {len(weights)}")
            given = given[0].children
        uniform = given == ["uniform"] and "uniform" not in states.positions
        named = set(every) if uniform else {self.position(token, token.strip(), states) for token in map(_word, given)}
        chosen = sorted(set(every) - named if "exclude" in keyword else named)
        return start_distribution(chosen, [ONE / len(chosen) for _ in chosen], 0, self.span(keyword))


_number = lru_cache(maxsize=4096)(parse_rational)


@dataclass
class _Tables:
    """T and R so far. A reward stays a pattern, so that `*` costs nothing until the outcomes are known."""

    reader: _CassandraText
    states: _Names
    actions: _Names
    rows: dict[tuple[int, int], dict[int, Rational]] = field(default_factory=dict)  # by action and state
    last_entry: dict[tuple[int, int], Token] = field(default_factory=dict)
    rewards: dict[tuple[int, ...], tuple[int, Rational]] = field(default_factory=dict)  # with their place in the file
    work: int = 0

    def enter(self, table: Token, body: _Part) -> None:
        _, *places = filter(None, _PLACE.findall(table))
        if table[0] == "R" and places[3:] == ["*"]:  # any observation
            places = places[:3]
        if len(places) > 3:
            raise self.reader.error(table, "an entry names at most an action, a state and a next state")
        axes = self.actions, self.states, self.states
        pattern = [self.reader.position(table, name, among) for name, among in zip(places, axes, strict=False)]
        if table[0] == "R":
            self._enter_rewards(table, pattern, body)
        elif len(pattern) == 3 and pattern[2] != _ANY:
            (probability,) = self._numbers(table, body, 1)
            for key in self._expand(table, pattern[0], pattern[1], 1):
                self.rows.setdefault(key, {})[pattern[2]] = probability
        else:
            for state, row in self._rows(table, pattern, body):
                for key in self._expand(table, pattern[0], state, len(row) + 1):
                    self.rows[key] = dict(row)

    def _rows(self, table: Token, pattern: list[int], body: _Part) -> Iterator[tuple[int, dict[int, Rational]]]:
        """Whole rows, each for one state or for any."""
        n, state = len(self.states.names), pattern[1] if len(pattern) > 1 else _ANY
        if len(pattern) == 3 or body == "uniform":
            probability = self._numbers(table, body, 1)[0] if len(pattern) == 3 else ONE / n
            yield state, dict.fromkeys(range(n if probability else 0), probability)
        elif body == "identity" and len(pattern) == 1:
            yield from ((s, {s: ONE}) for s in range(n))
        elif body == "reset":
            if (start := self.reader.start(self.states)) is None:
                raise self.reader.error(_word(body), "reset needs a start")
            yield state, dict(zip(start.states.tolist(), start.probability.exact, strict=True))
        else:
            sources = range(n) if len(pattern) == 1 else [state]
            numbers = self._numbers(table, body, len(sources) * n)
            for k, source in enumerate(sources):
                yield source, {to: p for to, p in enumerate(numbers[k * n : (k + 1) * n]) if p}

    def _enter_rewards(self, table: Token, pattern: list[int], body: _Part) -> None:
        n, free = len(self.states.names), 3 - len(pattern)
        if free == 1 and len(self.reader.numbers(body)) == 1:
            pattern, free = [*pattern, _ANY], 0
        numbers = self._numbers(table, body, n**free)
        for rest, reward in zip(product(*[range(n)] * free), numbers, strict=True):
            self.rewards[*pattern, *rest] = table.start_pos or 0, reward

    def _numbers(self, table: Token, body: _Part, count: int) -> list[Rational]:
        numbers = self.reader.numbers(body)
        if len(numbers) != count:
            raise self.reader.error(
                table, f"this entry needs {count} number{'s' * (count > 1)}, not {len(numbers) or body}"
            )
        return numbers

    def _expand(self, table: Token, action: int, state: int, size: int) -> Iterator[tuple[int, int]]:
        actions = range(len(self.actions.names)) if action == _ANY else [action]
        states = range(len(self.states.names)) if state == _ANY else [state]
        self.work += len(actions) * len(states) * size
        if self.work > MAX_ITEMS:
            raise self.reader.error(table, f"the entries up to here set more than {MAX_ITEMS:,} probabilities")
        for key in product(actions, states):
            self.last_entry[key] = table
            yield key

    def model(self, criterion: Criterion, normalize: bool) -> Model:
        n, n_actions, reader = len(self.states.names), len(self.actions.names), self.reader
        keys, sizes = [], []
        for state, action in product(range(n), range(n_actions)):
            if not (row := self.rows.get((action, state))):
                message = f"no T entry gives action {self.actions.names[action]} in state {self.states.names[state]}"
                raise reader.error(reader.settings["actions"][0], message, "every action needs a row in every state")
            keys += [(action, state, to) for to in sorted(row)]
            sizes.append(len(row))
        skeleton = Skeleton(
            reader.source.name,
            States.named(self.states.names),
            list(map(str, self.actions.names)),
            np.arange(n + 1) * n_actions,
            np.tile(np.arange(n_actions), n),
            criterion,
            reader.minimizes(),
            reader.start(self.states),
        )
        probability = exact_column(self.rows[action, state][to] for action, state, to in keys)
        rows = Distributions(offsets(np.array(sizes)), probability, skeleton.describe, _TOLERANCE, normalize=normalize)
        rows = replace(rows, span=lambda entry: reader.span(self.last_entry[keys[entry][:2]]))
        outcomes = np.array(keys)
        return build(skeleton, rows, outcomes[:, 2], exact_column(self._rewards_of(outcomes)), per_outcome=True)

    def _rewards_of(self, outcomes: Ints) -> Iterator[Rational]:
        """For each action, state and next state, the reward of the last entry that matches."""
        wildcards = {tuple(place == _ANY for place in pattern) for pattern in self.rewards}
        matches = [
            [self.rewards.get(pattern, _NO_REWARD) for pattern in map(tuple, np.where(wild, _ANY, outcomes).tolist())]
            for wild in wildcards or [(True,)]
        ]
        return (max(each)[1] for each in zip(*matches, strict=True))
