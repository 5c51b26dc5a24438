"""What the writers share: a model as rows that never stop, and its names and numbers as text."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import count

import numpy as np

from mdpdsl.core.arrays import Array, Floats, Ints, group_sums, objects, owners
from mdpdsl.core.columns import Column, Exact, Floating, Pooled, Ratios
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import NO_ACTION, Feature, Model
from mdpdsl.core.numbers import Rational, parse_rational
from mdpdsl.core.process import END, Outcomes
from mdpdsl.core.states import Label, spell

MAX_ITEMISED = 5 * 10**6
INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")  # a name that is read as a number, and written back the same
_NPZ = "an .npz file holds every model"
ROUNDED = "The model's numbers are approximate, and are written here to the precision of a float."


def cannot_hold(target: str, what: str, help: str = _NPZ) -> SpecError:
    return SpecError(Diagnostic(f"{target} cannot hold {what}", help=help))


def require_model(model: object) -> None:
    if not isinstance(model, Model):
        raise SpecError(Diagnostic(f"expected a model, not {type(model).__name__}", help="call mdpdsl.load first"))


def refuse_features(model: Model, target: str, honoured: Collection[Feature] = ()) -> None:
    require_model(model)
    model.refuse_features(target, honoured, help=_NPZ)


def refuse_stages(model: Model, target: str, honoured: Collection[Feature] = ()) -> None:
    refuse_features(model, target, honoured)
    if model.is_staged or model.exists is not None:
        raise cannot_hold(target, "a horizon whose rules or states depend on the stage")


def final_values(model: Model) -> Column:
    """Each state's value at the horizon, in the maximising sign."""
    assert model.horizon is not None
    return model.at(model.horizon).process.reward


def expected_outcomes(model: Model) -> Outcomes:
    """Every choice in full, with its expected reward on each outcome."""
    process = model.process
    if process.ends.any():
        return replace(model, itemise=None).outcomes(np.arange(process.n_choices))
    start = process.outcome_start  # so that each column keeps its class, and `pooled` can use its quick path
    return Outcomes(start, process.successor, process.probability, process.reward.take(owners(start)))


def own_outcomes(model: Model) -> Outcomes:
    """Every choice in full, with each outcome's own reward, unless that alone would make the list enormous."""
    choices = np.arange(model.process.n_choices)
    sample = choices[:: len(choices) // 61 + 1]
    estimate = len(model.outcomes(sample).successor) * len(choices) / len(sample)
    if model.itemise and estimate <= max(MAX_ITEMISED, 4 * model.process.size):
        return model.outcomes(choices)
    return expected_outcomes(model)


def action_names(model: Model) -> list[str]:
    """For the formats in which every state needs an action, even if all are terminal."""
    return list(model.action_names) or ["stay"]


def end_state(states: list[Label]) -> str:
    """A new name for the state that is added where a format has no `stop`."""
    taken = set(map(spell, states))
    return next(name for name in ("end" + "_" * k for k in count()) if name not in taken)


def pooled(column: Column) -> tuple[Ints, Array]:
    """Codes into the column's distinct exact numbers, so that each is converted once."""
    if isinstance(column, Pooled) and len(column.pool) <= len(column):
        return column.codes, column.pool.exact
    if isinstance(column, Floating) or (isinstance(column, Ratios) and column.numerators.dtype != object):
        keys = column.numbers if isinstance(column, Floating) else column.numerators
        _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
        return codes, column.exact_at(first)
    seen: dict[str, int] = {}  # text hashes much faster than a rational
    codes = np.fromiter((seen.setdefault(text, len(seen)) for text in map(str, column.exact)), np.int32, len(column))
    return codes, column.exact[np.unique(codes, return_index=True)[1]]


def python_numbers(model: Model, column: Column, exact: bool) -> Array:
    """A new array of floats, or of `Fraction`s."""
    if not exact:
        return _nearest_floats(model, column)
    if model.approximation:
        raise SpecError(replace(model.approximation, help="the model is approximate, so leave out exact=True"))
    codes, pool = pooled(column)
    return objects(Fraction(int(number.p), int(number.q)) for number in pool)[codes]


def _nearest_floats(model: Model, column: Column) -> Floats:
    """Arithmetic in floats would give 1 - 0.99 as 0.010000000000000009, which does not read back as 1/100."""
    floats = column.floats.copy()
    if column.radius is not None and not model.irrational:
        drifted = np.flatnonzero(column.radius)
        floats[drifted] = Exact(column.exact_at(drifted)).floats
    if not np.isfinite(floats).all():
        raise cannot_hold("a float", "a reward above 1e308", "ask for fractions with exact=True")
    return floats


def numeral(number: Rational) -> str:
    """A decimal where that is exact and no longer than a float's, and otherwise a fraction."""
    if number.q == 1 or 10**40 % number.q != 0:
        return str(number)
    digits = str(abs(number.p) * 10**40 // number.q).rjust(41, "0")
    return f"{'-' * (number < 0)}{digits[:-40]}.{digits[-40:].rstrip('0')}"


def numerals(model: Model, column: Column, start: Ints | None = None) -> list[str]:
    """The numbers as text. Those of an approximate model are rounded, so that each group in `start` sums to 1."""
    if model.approximation:
        column = _rounded(column) if start is None else _summing_to_one(column, start)
    codes, pool = pooled(column)
    return objects(map(numeral, pool))[codes].tolist()  # type: ignore[no-any-return]


def _rounded(column: Column) -> Column:
    distinct, codes = np.unique(column.floats, return_inverse=True)
    return Pooled(codes, Exact(objects(parse_rational(repr(x)) for x in distinct.tolist())))


def _summing_to_one(column: Column, start: Ints) -> Column:
    """The likeliest outcome of each group takes up what rounding loses."""
    exact = _rounded(Floating(column.floats.clip(0))).exact.copy()
    likeliest = np.lexsort((column.floats, owners(start)))[start[1:] - 1]
    exact[likeliest] += 1 - group_sums(exact, start)
    return Exact(exact)


@dataclass(frozen=True, eq=False)
class OutcomeListing:
    """A model as a table of text in the user's sign, for the formats that have a row for each outcome.

    Where an action can stop, a terminal state is added last.
    """

    model: Model
    target: str

    @cached_property
    def outcomes(self) -> Outcomes:
        return own_outcomes(self.model)

    @cached_property
    def states(self) -> list[Label]:
        """Integers and words."""
        states: list[Label] = [state if type(state) is int else spell(state) for state in self.model.states]
        for name, times in Counter(map(str, states)).most_common(1):
            if times > 1:
                raise cannot_hold(self.target, f"two states that are both written {name}")
        stops = self.model.process.ends & (self.model.action != NO_ACTION)
        return [*states, end_state(states)] if stops.any() else states

    def rows(self) -> list[tuple[int, int, int, str, str]]:
        """(state, action code, successor, probability, reward). A terminal state has one, with NO_ACTION."""
        model, outcomes, n = self.model, self.outcomes, len(self.model.states)
        choice = owners(outcomes.start)
        rows = zip(
            model.process.state_of[choice].tolist(),
            model.action[choice].tolist(),
            np.where(outcomes.successor == END, n, outcomes.successor).tolist(),
            numerals(model, outcomes.probability, outcomes.start),
            numerals(model, model.signed(outcomes.reward)),
            strict=True,
        )
        return [*rows, *[(n, NO_ACTION, n, "1", "0")] * (len(self.states) - n)]


def start_weights(model: Model) -> dict[int, str]:
    if model.start is None:
        return {}
    weights = numerals(model, model.start.probability, np.array([0, len(model.start.states)]))
    return dict(zip(model.start.states.tolist(), weights, strict=True))
