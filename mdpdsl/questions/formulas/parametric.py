"""Where the optimal policy changes, as one constant varies.

Solving exactly at a point gives a policy, and polynomials that keep their signs while it stays optimal. Their nearest
roots end its piece. Whatever is left of the range is treated alike, so no piece is missed, however narrow.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NoReturn, Unpack, overload

import numpy as np
import sympy

from mdpdsl.compiler.spec import constant_value
from mdpdsl.core.arrays import Array
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.model import Feature, Model
from mdpdsl.core.numbers import Rational, rational, to_float
from mdpdsl.core.progress import announce
from mdpdsl.core.result import Result
from mdpdsl.formats.loading import Loading
from mdpdsl.numerics.symbolic.algebraic import Root, simple_number_between
from mdpdsl.numerics.symbolic.rational_functions import RationalFunction
from mdpdsl.questions.arguments import ModelLike, as_model, rules_at
from mdpdsl.questions.formulas.conditions import stretch
from mdpdsl.questions.formulas.derivation import Derivation
from mdpdsl.questions.formulas.family import Family, refusing_large
from mdpdsl.questions.formulas.symbolic import Formulas, formula_fields
from mdpdsl.solving.settings import Settings
from mdpdsl.solving.valuation import Valuation

SECONDS = 120


@dataclass(frozen=True)
class End:
    root: Root
    is_included: bool  # whether the piece's formulas hold at the end itself

    @cached_property
    def exact(self) -> sympy.Expr:
        """A fraction, radicals or a `CRootOf`."""
        return self.root.as_sympy()

    @property
    def value(self) -> float:
        return to_float(self.root.approximation())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Region(Formulas):
    """A piece of the range, with one optimal policy and one formula for each value."""

    low: End
    high: End

    @property
    def conditions(self) -> Sequence[sympy.Rel]:
        [symbol], ends = self.symbols.values(), [(self.low, ">"), (self.high, "<")]
        return [
            sympy.Rel(symbol, end.exact, relation + "=" * end.is_included, evaluate=False) for end, relation in ends
        ]


@dataclass(frozen=True, eq=False, repr=False)
class Regions(Result, Sequence[Region]):
    """The pieces, from left to right."""

    view = "regions"

    model: Model
    symbol: sympy.Symbol
    pieces: Sequence[Region]
    is_in_full: bool = False  # whether long roots are written out

    def __len__(self) -> int:
        return len(self.pieces)

    @overload
    def __getitem__(self, index: int) -> Region: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Region]: ...
    def __getitem__(self, index: int | slice) -> Region | Sequence[Region]:
        return self.pieces[index]

    @property
    def thresholds(self) -> list[sympy.Expr]:
        """The points between the pieces, as sympy's numbers."""
        return [piece.high.exact for piece in self.pieces[:-1]]

    @property
    def exceptions(self) -> list[sympy.Expr]:
        """The single points that no piece covers, such as a pole at discount 1."""
        ends = [
            self.pieces[0].low,
            *(end for piece in self.pieces for end in (piece.low, piece.high)),
            self.pieces[-1].high,
        ]
        pairs = zip(ends[::2], ends[1::2], strict=True)
        return [left.exact for left, right in pairs if not (left.is_included or right.is_included)]


def regions(
    mdp: ModelLike,
    over: str | Mapping[str, object],
    *,
    state: object = None,
    stage: int | None = None,
    q: bool = False,
    budget: float | None = None,
    exact: bool = False,
    decimals: int | None = None,
    title: str | None = None,
    **loading: Unpack[Loading],
) -> Regions:
    """The optimal policy and V* on each piece of a range: `"gamma=0..1"`, or `{"gamma": (0, 1)}`.

    The name is a constant or `discount`. `state` and `q` choose what is printed. With a horizon, the pieces are those
    of one `stage`. `budget` is in seconds. A threshold that is a long root prints as a decimal, unless `exact` is set.
    """
    model, (name, low, high) = as_model(mdp, "regions", Feature.TIME, **loading), _range(over)
    seconds = Settings(budget=budget).budget or SECONDS
    rules_at(model, stage, None if state is None else model.states.index(state))  # refuses what there is not
    with refusing_large(model):
        family = Family(model, [name], seconds)
        pieces = _Joiner(family, stage or 0, q).joined(_cover(family, Root.of(low), Root.of(high)))
    shown = [_region(model, piece, stage or 0).showing(state, None, q) for piece in pieces]
    found = Regions(shown[0].model if family.has_more_states else model, family.field.symbols[0], shown, exact)  # type: ignore[arg-type]
    return found.presented(decimals=decimals, title=title)


def _range(over: str | Mapping[str, object]) -> tuple[str, Rational, Rational]:
    name = ""
    ends: object = None
    if isinstance(over, str):
        name, _, ends = over.partition("=")
    elif isinstance(over, Mapping) and len(over) == 1:
        [(name, ends)] = over.items()
    parts = ends.split("..") if isinstance(ends, str) else ends
    if not name.strip() or not isinstance(parts, list | tuple) or len(parts) != 2:
        raise SpecError(
            Diagnostic("regions takes one name and its range", help="write NAME=LO..HI, as in discount=0..1")
        )
    low, high = map(_end_of_range, parts)
    if not low < high:
        raise SpecError(f"the range {low}..{high} of {name.strip()} is empty: its first end must be the lower")
    return name.strip(), low, high


def _end_of_range(given: object) -> Rational:
    value = constant_value(given) if isinstance(given, str) else given
    try:
        if not isinstance(value, str | bool):
            return rational(value)
    except (TypeError, ValueError):
        pass
    raise SpecError(f"an end of the range must be a finite, exact number, not {given}")


@dataclass(frozen=True)
class _Piece:
    derivation: Derivation
    reach: tuple[Root, Root]  # as far as the derivation holds, which may be into a neighbour
    low: Root
    high: Root
    has_low: bool = True
    has_high: bool = True
    has_q: bool = True  # false if it joins two whose later decisions change the Q of an action that is not played


def _cover(family: Family, low: Root, high: Root) -> list[_Piece]:
    pieces: list[_Piece] = []
    gaps = [(low, high, False)]
    while gaps:
        left, right, has_failed = gaps.pop()
        announce(f"{len(pieces):,} pieces found")
        family.field.keep_to_limits()
        point, derivation = simple_number_between(left, right), None
        try:
            derivation = None if family.is_on_edge((point,)) else Derivation(family, (point,))
        except SpecError as error:
            if has_failed:  # once may be a single point, such as one where a cycle breaks even
                cause = error.diagnostics[0]
                raise SpecError(
                    replace(cause, message=f"at {family.field.names[0]} = {point}, {cause.message}")
                ) from None
            has_failed = True
        first = last = Root.of(point)
        # A tie at this very point says nothing about either side of it.
        if derivation and all(formula((point,)) for formula, _ in derivation.conditions):
            bounds = stretch([*family.domain, *derivation.conditions], point, low, high)
            first, last, has_failed = max(left, bounds[0].at), min(right, bounds[1].at), False
            pieces.append(_Piece(derivation, (bounds[0].at, bounds[1].at), first, last))
        gaps += [(a, b, has_failed) for a, b in [(left, first), (last, right)] if a < b]
    return sorted(pieces, key=lambda piece: piece.low)


class _Joiner:
    """Decides which piece holds at each end, and makes one of two neighbours that do not differ."""

    def __init__(self, family: Family, stage: int, keeps_q: bool) -> None:
        self.family, self.stage, self.keeps_q = family, stage, keeps_q

    def joined(self, pieces: list[_Piece]) -> list[_Piece]:
        holds = [self._holds(pieces[0].low, pieces[:1]) * 2]
        holds += [self._holds(left.high, [left, right]) for left, right in pairwise(pieces)]
        holds += [self._holds(pieces[-1].high, pieces[-1:])]
        joined: list[_Piece] = []
        for piece, (before, after) in zip(pieces, pairwise(holds), strict=True):
            piece = replace(piece, has_low=before[1], has_high=after[0])
            while joined and piece.has_low and (kept := self._covering(joined[-1], piece)):
                has_q = joined[-1].has_q and piece.has_q and self._have_one_q(joined[-1], piece)
                if self.keeps_q and not has_q:
                    break
                left, kept = joined.pop(), replace(kept, has_q=has_q)
                piece = replace(kept, low=left.low, has_low=left.has_low, high=piece.high, has_high=piece.has_high)
            joined.append(piece)
        return joined

    def _have_one_q(self, left: _Piece, right: _Piece) -> bool:
        has_later_stages = self.family.model.horizon is not None
        return not has_later_stages or np.array_equal(left.derivation.q(self.stage), right.derivation.q(self.stage))

    def _covering(self, left: _Piece, right: _Piece) -> _Piece | None:
        """The one whose policy and formulas serve for both."""
        a, b = (piece.derivation.stages[self.stage] for piece in (left, right))
        if not np.array_equal(a.value, b.value) or (a.bias is not None and not np.array_equal(a.bias, b.bias)):  # type: ignore[arg-type]
            return None
        is_same = np.array_equal(a.choice, b.choice) and np.array_equal(a.tied, b.tied)
        return left if is_same or not left.reach[1] < right.high else None if left.low < right.reach[0] else right

    def _holds(self, end: Root, pieces: Sequence[_Piece]) -> list[bool]:
        """Values are continuous, unless the model is not valid at the point, or nothing is discounted there."""
        family, model = self.family, self.family.model
        values = [piece.derivation.stages[self.stage].value for piece in pieces]
        is_edge = any(kind != ">=" and end.is_root_of(each.dense[0]) for each, kind in family.domain)
        if not (is_edge or family.follows_the_graph):
            return [True] * len(pieces)
        if not end.is_rational:
            return [not is_edge and all(_meet(a, b, end) for a, b in zip(*values, strict=True))] * 2
        try:
            truth = model.signed(family.solve((end.low,)).at(self.stage).value).exact
        except SpecError:
            return [False] * len(pieces)
        return [_gives(formulas, end.low, truth) for formulas in values]


def _meet(a: RationalFunction | float, b: RationalFunction | float, at: Root) -> bool:
    if isinstance(a, float) or isinstance(b, float):
        return a == b
    return at.is_root_of((a - b).dense[0])


def _gives(formulas: Array, point: Rational, numbers: Array) -> bool:
    try:
        values = [each if isinstance(each, float) else each((point,)) for each in formulas]
    except ZeroDivisionError:
        return False
    return all(type(a) is type(b) and a == b for a, b in zip(values, numbers, strict=True))


def _refuse_q() -> NoReturn:
    raise SpecError("Q changes its formula within this region: ask for q in regions, which then splits it")


def _region(model: Model, piece: _Piece, stage: int) -> Region:
    fields = formula_fields(model, piece.derivation, None)
    find_any = fields["find_stage"]

    def find_stage(asked: int) -> Valuation:
        if asked != stage:  # a later stage may change its policy within the piece
            raise SpecError(f"these regions are those of stage {stage}: ask for stage {asked} in regions")
        return find_any(stage) if piece.has_q else replace(find_any(stage), find_q=_refuse_q)

    fields["find_stage"] = find_stage
    return Region(**fields, stage=stage, low=End(piece.low, piece.has_low), high=End(piece.high, piece.has_high))
