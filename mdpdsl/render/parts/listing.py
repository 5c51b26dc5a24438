"""A valuation for people: a table, a grid where the states are two integers, or a summary where they are many."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from mdpdsl.core.arrays import Floats, Ints
from mdpdsl.core.columns import Column
from mdpdsl.core.model import NO_ACTION
from mdpdsl.core.numbers import Rational
from mdpdsl.core.states import spell
from mdpdsl.numerics.rounding import RELATIVE, input_error, rounding_error
from mdpdsl.questions.grid import Grid
from mdpdsl.render.document import Document, Heading, Inline, Table, Text, counted, plain
from mdpdsl.render.mathematics import math
from mdpdsl.render.notation import notation
from mdpdsl.render.numbers import LONGEST_FRACTION, PLACES, decimal, digits, exact, is_formula, is_fraction
from mdpdsl.render.parts.grid import action_grid, grid_table
from mdpdsl.render.parts.records import actions_of, shown_states
from mdpdsl.solving.valuation import Valuation

MOST_ROWS = 300

_ROWS_OF_A_SUMMARY = 10
_ROWS_BESIDE_A_GRID = 40
_DIGITS_IN_A_GRID = 7
_DIGITS_OF_ONE_STATE = 400
_MOST_TIES = 12


@dataclass(frozen=True)
class Listing:
    """`Listing(valuation).blocks()` lays a valuation out in whichever way suits it."""

    valuation: Valuation
    bound: float = 0.0  # of the values, where they are floats
    name: str = "V*"  # of the values; "V" for those of a policy, or of a step
    state: int | None = None  # show this one alone
    q: bool = False
    places: int = PLACES
    best: str | None = "best"  # what to call the actions with the best Q; None leaves them out
    others: Sequence[tuple[str, Column, float]] = ()  # named quantities: each one's values, and their bound

    @property
    def is_long(self) -> bool:
        return len(shown_states(self.valuation, self.state)) > MOST_ROWS

    def blocks(self) -> Document:
        shown = shown_states(self.valuation, self.state)
        grid = None if self.q or self.state is not None else Grid.fitting(self.valuation.model.states, shown)
        if grid:
            return self._grids(grid, shown)
        if self.is_long:
            return self._summary(shown)
        return self.table(shown) + (self._q_table(shown) if self.q else [])

    def table(self, shown: Ints) -> Document:
        """A row for each of these states."""
        quantities = self._quantities(shown)
        numbers = [
            each for name, column, bounds in quantities for each in self._number_columns(name, column, shown, bounds)
        ]
        return [_table(self._state_columns(shown), numbers, self._action_columns(shown))]

    def _quantities(self, shown: Ints) -> list[tuple[Inline, Column, Floats]]:
        """What each state has: its name, its numbers, and their bounds in these states."""
        value, bias = self.valuation.value, self.valuation.bias
        others = [(name, column, np.full(len(shown), bound)) for name, column, bound in self.others]
        if bias is None:
            return [(math(self.name), value, self._value_bounds(shown)), *others]
        return [
            ("gain", value, self._value_bounds(shown)),
            ("bias", bias, np.full(len(shown), self.valuation.bias_bound)),
            *others,
        ]

    def _value_bounds(self, shown: Ints) -> Floats:
        """A terminal state's value is given, so it needs no proof."""
        model = self.valuation.model
        if not self.bound:
            return np.zeros(len(shown))
        bounds = self.valuation.bounds(shown, self.bound)
        given = model.signed(model.process.reward.take(model.process.choice_start[shown]))
        is_given = model.terminal[shown] & (self.valuation.value.floats[shown] == given.floats)
        return np.where(is_given, np.where(given.signs == 0, 0, np.fmin(given.error(), bounds)), bounds)

    def _state_columns(self, shown: Ints) -> list[list[Inline]]:
        states = self.valuation.model.states
        assignments = [states.assignment(index) for index in shown.tolist()]
        return [[each.name, *(spell(values[each.name]) for values in assignments)] for each in states.variables]

    def _number_columns(self, name: Inline, column: Column, index: Ints, bounds: Floats) -> list[list[Inline]]:
        """Fractions, and beside them decimals; or whichever of the two says anything."""
        if not self.valuation.is_exact:
            pairs = zip(column.floats[index].tolist(), bounds.tolist(), strict=True)
            return [[name, *(decimal(number, reach, self.places) for number, reach in pairs)]]
        numbers = column.exact_at(index).tolist()
        decimals = [exact(x) if is_formula(x) else decimal(x, 0, self.places) for x in numbers]
        if notation().decimals is not None:
            return [[name, *decimals]]
        longest = LONGEST_FRACTION if self.state is None else _DIGITS_OF_ONE_STATE
        fractions: list[Inline] = [name, *(exact(number, longest) for number in numbers)]
        helps = any(is_fraction(number) and digits(number) <= longest for number in numbers)
        return [fractions, ["decimal", *decimals]] if helps and not _has_formula(numbers) else [fractions]

    def _action_columns(self, shown: Ints) -> list[list[Inline]]:
        if self.valuation.rule is None:
            return []
        states = shown.tolist()
        columns: list[list[Inline]] = [["action", *map(self._played, states)]]
        best = [self._best(state) for state in states] if self.best else []
        if any(names and names != [played] for names, played in zip(best, columns[0][1:], strict=False)):
            columns.append([f"{self.best} actions", *map(self._listed, best)])
        return columns

    def _played(self, state: int) -> Inline:
        model, rule = self.valuation.model, self.valuation.rule
        assert rule is not None
        items = np.arange(rule.start[state], rule.start[state + 1])
        names = [model.action_name(choice) or "-" for choice in rule.choice[items].tolist()]
        if len(names) == 1:
            return names[0]
        weights = rule.weight.exact_at(items).tolist()
        if len(names) == len(model.process.choices(state)) and len(set(weights)) == 1:
            return "uniform"
        chances = (exact(weight, 12) for weight in weights)
        parts = [part for name, chance in zip(names, chances, strict=True) for part in (", ", f"{name}: ", chance)]
        return tuple(parts[1:])

    def _best(self, state: int) -> list[str]:
        return [name for name, choice in self.valuation.model.actions(state).items() if self.valuation.optimal[choice]]

    def _listed(self, names: list[str]) -> str:
        if len(names) <= _MOST_TIES or self.state is not None:
            return ", ".join(names)
        return f"{', '.join(names[: _MOST_TIES - 2])} and {len(names) - _MOST_TIES + 2:,} more"

    def _q_table(self, shown: Ints) -> Document:
        valuation = self.valuation
        choices, _ = actions_of(valuation.model, shown)
        if not len(choices):
            return []
        left_out = 0 if self.state is not None else max(0, len(choices) - 10 * MOST_ROWS)
        choices = choices[: len(choices) - left_out]
        bounds = np.zeros(len(choices)) if valuation.is_exact else self._q_bounds(choices)
        names = self._state_columns(valuation.model.process.state_of[choices])
        names.append(["action", *(valuation.model.action_name(choice) or "" for choice in choices.tolist())])
        numbers = self._number_columns(math(self.name.replace("V", "Q")), valuation.q, choices, bounds)
        marks: list[Inline] = ["", *(self.best or "" if best else "" for best in valuation.optimal[choices])]
        table = _table(names, numbers, [marks])
        return [table, Text(f"JSON and CSV have the other {counted(left_out, 'row')}.")] if left_out else [table]

    def _q_bounds(self, choices: Ints) -> Floats:
        """The error of the values, and the rounding of one more backup."""
        valuation, process = self.valuation, self.valuation.model.process.select(choices)
        values = np.abs(valuation.value.floats) + (0 if valuation.bias is None else np.abs(valuation.bias.floats))
        values = values[np.isfinite(values)]
        rounding = rounding_error(process, values) + RELATIVE * np.nan_to_num(
            np.abs(valuation.q.floats[choices]), posinf=0
        )
        irrational = input_error(process, values)
        return np.asarray(self.bound + valuation.bias_bound + rounding + (0 if irrational is None else irrational))

    def _grids(self, grid: Grid, shown: Ints) -> Document:
        valuation, is_rounded, wants_exact = self.valuation, False, notation().decimals is None
        blocks: Document = []
        for name, column, bounds in self._quantities(shown):
            numbers = (column.exact_at(shown) if valuation.is_exact else column.floats[shown]).tolist()
            if _has_formula(numbers):
                return self.table(shown)
            fits = wants_exact and all(isinstance(x, float) or _fits_a_cell(x) for x in numbers)
            places = 2 if self.places == PLACES else self.places
            cells = [
                exact(number) if valuation.is_exact and fits else decimal(number, bound, places, 4)
                for number, bound in zip(numbers, bounds.tolist(), strict=True)
            ]
            is_rounded |= valuation.is_exact and wants_exact and not fits
            blocks += [Heading(name), grid_table(grid, cells)]
        if valuation.rule is not None:
            blocks += self._action_grid(grid, shown)
        if is_rounded and len(shown) <= _ROWS_BESIDE_A_GRID:
            return [*blocks, Heading("Exactly"), *self.table(shown)]
        return [*blocks, Text("The grid is rounded. --state S, JSON and CSV give fractions.")] if is_rounded else blocks

    def _action_grid(self, grid: Grid, shown: Ints) -> Document:
        of_actions = partial(action_grid, grid, self.valuation.model)
        played = [plain(self._played(state)) for state in shown.tolist()]
        best = [self._best(state) for state in shown.tolist()] if self.best else []
        if self.best != "best":
            is_uniform = set(played) - {"-"} == {"uniform"}
            blocks = [] if is_uniform else of_actions("Actions", [[name] for name in played])
            return blocks + (of_actions(f"{self.best.capitalize()} actions", best) if self.best else [])
        # An action that ties may make no progress, so the one that is played leads.
        cells = [[name, *(tie for tie in ties if tie != name)] for name, ties in zip(played, best, strict=True)]
        has_ties = any(len(names) > 1 for names in cells)
        return of_actions("Best actions" + " (the first is played)" * has_ties, cells)

    def _summary(self, shown: Ints) -> Document:
        valuation, model = self.valuation, self.valuation.model
        sample = np.concatenate([shown[: _ROWS_OF_A_SUMMARY // 2], shown[-_ROWS_OF_A_SUMMARY // 2 :]])
        blocks: Document = [Heading(f"The first and last of {counted(len(shown), 'state')}"), *self.table(sample)]
        blocks += self._q_table(sample) if self.q else []
        if not (valuation.is_exact and _has_formula(valuation.value.exact_at(sample).tolist())):
            order = np.nan_to_num(valuation.value.floats[shown])
            blocks += [Heading("Lowest and highest"), *self.table(shown[[order.argmin(), order.argmax()]])]
        choices = valuation.choice[shown]
        counts = np.bincount(model.action[choices[choices != NO_ACTION]])
        commonest = np.argsort(-counts, kind="stable")[: min(_ROWS_OF_A_SUMMARY, np.count_nonzero(counts))]
        if len(commonest):
            rows = [[model.action_names[code], f"{counts[code]:,}"] for code in commonest.tolist()]
            blocks += [Heading("Commonest actions"), Table(["action", "states"], rows, "lr")]
        return [*blocks, Text("For every state use --format csv or --format json, and for one use --state S.")]


def _table(names: list[list[Inline]], numbers: list[list[Inline]], actions: list[list[Inline]]) -> Table:
    return Table.of_columns([*names, *numbers, *actions], "l" * len(names) + "r" * len(numbers) + "l")


def _fits_a_cell(number: Rational) -> bool:
    return digits(number) <= _DIGITS_IN_A_GRID or (not is_fraction(number) and len(exact(number).plain) <= 8)


def _has_formula(numbers: list[object]) -> bool:
    return any(map(is_formula, numbers))
