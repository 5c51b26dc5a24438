"""pandas labels, which say what each row and column is, whatever order they are in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mdpdsl.core.diagnostics import Diagnostic, SpecError, did_you_mean
from mdpdsl.core.spelling import Spellings
from mdpdsl.core.states import Label, spell
from mdpdsl.formats.memory.arguments import ModelOptions, Numbers, as_name

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass
class LabelledAxis:
    """The order of the states, or of the actions: that of `states=` or `actions=`, or else of the first labels."""

    noun: str
    names: list[Label] | None
    is_given: bool
    unlabelled: str | None = None  # an argument that goes by position
    reordered: str | None = None  # an argument whose labels are in another order

    @classmethod
    def of(cls, noun: str, given: Iterable[object] | None) -> "LabelledAxis":
        return cls(noun, None if given is None else list(map(as_name, given)), given is not None)

    def places(self, labels: Iterable[object], where: str, may_lack: bool = False) -> list[int]:
        """The position of each label among the names. 0, 1, 2... are positions already, unless they are names."""
        found = list(map(as_name, labels))
        numbered = list(map(str, range(len(found))))
        texts, is_numbered = list(map(spell, found)), sorted(map(spell, found)) == sorted(numbered)
        if self.names is None and not is_numbered:
            self.names = found
        names = numbered if self.names is None else list(map(spell, self.names))
        if texts == numbered and (self.names is None or not set(texts) <= set(names)):
            self.unlabelled = where if self.names is not None else self.unlabelled
            return list(range(len(found)))
        if self.names is None:
            self.names = list(range(len(found)))
        places = self._positions(texts, names, where, may_lack)
        if not may_lack and places != sorted(places):
            self.reordered = where
        return places

    def holds(self, labels: Iterable[object]) -> bool:
        return self.names is not None and {spell(as_name(label)) for label in labels} == set(map(spell, self.names))

    def check(self) -> None:
        if self.unlabelled and self.reordered and not self.is_given:
            message = f"{self.reordered} has its {self.noun}s in another order, and {self.unlabelled} has no labels"
            raise SpecError(Diagnostic(message, help=f"pass {self.noun}s= in the order of {self.unlabelled}"))

    def _positions(self, labels: list[str], names: list[str], where: str, may_lack: bool) -> list[int]:
        spellings, position = Spellings(names), {name: k for k, name in enumerate(names)}
        places: dict[int, None] = {}
        for label in labels:
            if len(twins := spellings.matches(label)) != 1:
                hint = did_you_mean(label, names) or f"they are {', '.join(names[:8])}{', ...' * (len(names) > 8)}"
                raise SpecError(
                    Diagnostic(f"{where} has the label {label}, which is not one of the {self.noun}s", help=hint)
                )
            if position[twins[0]] in places:
                raise SpecError(f"{where} has the label {label} twice")
            places[position[twins[0]]] = None
        for name in [] if may_lack else [name for name in names if position[name] not in places][:1]:
            raise SpecError(f"{where} has no label for the {self.noun} {name}")
        return list(places)


class Alignment:
    """Turns labelled arguments into plain arrays with one order of states and one of actions."""

    def __init__(self, options: ModelOptions) -> None:
        self._options = options
        self._axes = {
            "s": LabelledAxis.of("state", options.get("states")),
            "a": LabelledAxis.of("action", options.get("actions")),
        }

    def plain(self, numbers: Numbers, name: str, *layouts: str) -> Numbers:
        """A layout has a letter for each axis: s for states, a for actions, and t for next states.

        The one with as many axes as the argument applies. Next states may be left out of P, as `crosstab` leaves them.
        """
        layout = next((each for each in layouts if len(each) == _depth(numbers)), "")
        if layout and is_labelled(numbers):
            return self._of_pandas(numbers, name, layout)
        if layout and isinstance(numbers, Mapping):
            places = self._axis(layout[0]).places(numbers, name)
            items = sorted(zip(places, numbers.items(), strict=True))
            return [self.plain(part, f"{name}[{key!r}]", layout[1:]) for _, (key, part) in items]
        is_nested = isinstance(numbers, list | tuple) and any(map(is_labelled, numbers))
        for letter in layout[: 1 if is_nested else None]:
            self._axis(letter).unlabelled = name
        if layout and is_nested and isinstance(numbers, Sequence):
            return [self.plain(part, f"{name}[{k}]", layout[1:]) for k, part in enumerate(numbers)]
        return numbers

    def options(self) -> ModelOptions:
        """With the names that the labels gave."""
        options = self._options.copy()
        for axis in self._axes.values():
            axis.check()
        if (states := self._axes["s"].names) is not None:
            options["states"] = states
        if (actions := self._axes["a"].names) is not None:
            options["actions"] = actions
        return options

    def _axis(self, letter: str) -> LabelledAxis:
        return self._axes["a" if letter == "a" else "s"]

    def _of_pandas(self, table: "DataFrame", name: str, layout: str) -> Numbers:
        states = self._axes["s"]
        if layout == "sa" and states.holds(table.columns) and not states.holds(table.index):
            table = table.T
        places, shape = [], []
        for letter, labels in zip(layout, table.axes, strict=True):
            axis, may_lack = self._axis(letter), letter == "t" and not name.startswith("R")
            places.append(axis.places(labels, name, may_lack))
            shape.append(len(axis.names or labels) if may_lack and axis.unlabelled != name else len(labels))
        values = table.to_numpy()
        array = np.zeros(shape, values.dtype)
        array[np.ix_(*places)] = values
        return array


def is_labelled(numbers: object) -> bool:
    return hasattr(numbers, "axes") and hasattr(numbers, "to_numpy")


def require_positions(options: ModelOptions, **arguments: Numbers | None) -> None:
    """Where the rows are choices they go by position, so labels must agree with that."""
    tables: dict[str, DataFrame] = {name: table for name, table in arguments.items() if is_labelled(table)}
    hint = "put them in one order and pass .to_numpy(); or pass a DataFrame of transitions to mdpdsl.load"
    for name, table in tables.items():
        first, other = next(iter(tables.items()))
        if len(table) == len(other) and not table.index.equals(other.index):
            raise SpecError(Diagnostic(f"{first} and {name} label their rows differently", help=hint))
        columns = [spell(as_name(label)) for label in getattr(table, "columns", ())]
        states = [spell(as_name(state)) for state in options.get("states", ())]
        if columns not in (states, list(map(str, range(len(columns))))):
            raise SpecError(
                Diagnostic(f"the columns of {name} have labels, but not those of states=, in order", help=hint)
            )


def _depth(numbers: object) -> int:
    if isinstance(numbers, Mapping):
        return 1 + _depth(next(iter(numbers.values()), None))
    if isinstance(numbers, list | tuple) or (
        isinstance(numbers, np.ndarray) and numbers.dtype == object and numbers.ndim
    ):
        return 1 + _depth(next(iter(numbers), None))
    return int(getattr(numbers, "ndim", 0))
