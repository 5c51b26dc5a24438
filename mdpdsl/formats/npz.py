"""A whole model as numpy arrays in one file, with no pickle. docs/formats.md lists the arrays of each version."""

import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import count, takewhile
from typing import NotRequired, TypeAlias, TypedDict

import numpy as np
from numpy.lib.npyio import NpzFile

from mdpdsl.compiler.criterion import overridden
from mdpdsl.core.arrays import Array, Ints, owners
from mdpdsl.core.columns import Column, Floating, Pooled, exact_column
from mdpdsl.core.diagnostics import Diagnostic, SpecError
from mdpdsl.core.limits import MAX_OUTCOMES, MAX_STAGES, MAX_STATES
from mdpdsl.core.model import NO_ACTION, Constraint, Criterion, Model, Overrides, Quantity, Start
from mdpdsl.core.numbers import parse_rational
from mdpdsl.core.process import END, Outcomes, Timeline, Timing
from mdpdsl.core.states import Label, States, Variable
from mdpdsl.formats.building import FLOAT_TOLERANCE, Distributions, Skeleton, build
from mdpdsl.formats.exporting import own_outcomes, pooled
from mdpdsl.formats.files import FilePath, read_bytes

VERSION = 2  # a model with no `features` is still written as version 1, which older releases read
_DAMAGE = ValueError, LookupError, TypeError, AttributeError, OverflowError, RuntimeError, OSError, EOFError

_Described: TypeAlias = int | str | dict[str, str] | list["_Described"]  # a value in JSON
_Domain: TypeAlias = dict[str, int] | list[_Described]


class _Header(TypedDict):
    """The keys that the criterion and the quantities are read from. A damaged file may hold anything under them."""

    discount: str
    horizon: int | None
    average: bool
    minimize: bool
    proper: NotRequired[bool]
    interest: NotRequired[str | None]
    objective: str
    quantities: list[tuple[str, bool]]
    constraints: list[tuple[str, str, str]]


def write(model: Model) -> dict[str, bytes]:
    process, outcomes, criterion = model.process, own_outcomes(model), model.criterion
    header = {
        "variables": [[each.name, _domain_to_json(each.domain), each.length] for each in model.states.variables],
        "actions": list(model.action_names),
        "discount": str(criterion.discount),
        "horizon": criterion.horizon,
        "average": criterion.average,
        "minimize": model.minimize,
        "approximate": model.irrational and model.irrational.message,
    }
    arrays = {
        "format_version": np.array(VERSION if model.features else 1),
        "header": _text_array(json.dumps(header | (_header_of_features(model) if model.features else {}))),
        "state_codes": model.states.codes,
        "choice_start": process.choice_start,
        "action": model.action,
        "outcome_start": outcomes.start,
        "successor": outcomes.successor.astype(np.int32),
        **_column_arrays(model, "probability", outcomes.probability, isinstance(process.probability, Floating)),
        **_column_arrays(model, "reward", outcomes.reward),
    }
    if model.start is not None:
        arrays |= {"start_states": model.start.states, **_column_arrays(model, "start", model.start.probability)}
    if model.final is not None:
        arrays |= _column_arrays(model, "final", model.final)
    if model.exists is not None:
        arrays["exists"] = model.exists
    for name, column in _columns_of_features(model, outcomes).items():
        arrays |= _column_arrays(model, name, column)
    content = io.BytesIO()
    np.savez(content, **arrays)  # type: ignore[arg-type]
    return {".npz": content.getvalue()}


def _header_of_features(model: Model) -> dict[str, object]:
    return {
        "proper": model.criterion.proper,
        "interest": None if model.criterion.interest is None else str(model.criterion.interest),
        "objective": model.objective,
        "quantities": [[name, quantity.minimize] for name, quantity in model.quantities.items()],
        "constraints": [[each.quantity, each.relation, str(each.bound)] for each in model.constraints],
    }


def _columns_of_features(model: Model, outcomes: Outcomes) -> dict[str, Column]:
    process, columns = model.process, dict[str, Column]()
    for k, quantity in enumerate(model.quantities.values()):
        columns |= {f"quantity_{k}": quantity.reward} | (
            {} if quantity.final is None else {f"final_{k}": quantity.final}
        )
    if process.timing:
        columns["duration"] = process.timing.duration
        if process.timing.discounted is not None:
            order = np.lexsort((process.successor, owners(process.outcome_start)))
            columns["discounted"] = process.timing.discounted.take(order)
    timeline = outcomes.timeline.columns if outcomes.timeline else []
    return columns | {f"timeline_{k}": column for k, column in enumerate(timeline)}


def read(path: FilePath, overrides: Overrides) -> Model:
    return decode(str(path), read_bytes(path), overrides)


def decode(name: str, encoded: bytes, overrides: Overrides) -> Model:
    content = io.BytesIO(encoded)
    try:
        if not zipfile.is_zipfile(content):
            raise ValueError("it is not a zip archive")
        content.seek(0)
        with np.load(content, allow_pickle=False) as archive:
            _check_version(archive, name)
            model = _model(name, dict(archive))
    except SpecError:
        raise
    except (*_DAMAGE, zipfile.BadZipFile, zlib.error, MemoryError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise SpecError(f"{name} is damaged, or is not an .npz model: {cause}") from error
    return model.with_criterion(overridden(model.criterion, overrides))


def _check_version(archive: NpzFile, name: str) -> None:
    if "format_version" not in archive:
        message = f"{name} has no format_version, so mdpdsl did not write it"
        raise SpecError(Diagnostic(message, help="read your own arrays in Python, with mdpdsl.from_arrays"))
    if (version := int(archive["format_version"])) not in range(1, VERSION + 1):
        message = f"{name} has format version {version}, and this release reads versions up to {VERSION}"
        raise SpecError(Diagnostic(message, help="upgrade mdpdsl"))
    _require(archive.zip and sum(member.file_size for member in archive.zip.infolist()) <= 32 * MAX_OUTCOMES, "size")


def _model(name: str, arrays: dict[str, Array]) -> Model:
    header = json.loads(arrays["header"].tobytes())
    criterion, states = _criterion(header), _states(header["variables"], arrays["state_codes"])
    n, horizon, action_names = len(states), criterion.horizon, [str(action) for action in header["actions"]]
    _require(len(set(action_names)) == len(action_names), "actions")
    action, successor = _indices(arrays, "action", NO_ACTION, len(action_names)), _indices(arrays, "successor", END, n)
    choice_start = _offsets(arrays, "choice_start", len(action))
    outcome_start = _offsets(arrays, "outcome_start", len(successor))
    _require(len(choice_start) - 1 in (n, n * (horizon or 1)) and len(outcome_start) == len(action) + 1, "offsets")
    terminal = action == NO_ACTION
    _require((np.repeat(np.diff(choice_start), np.diff(choice_start))[terminal] == 1).all(), "terminal states")
    _require((successor[np.repeat(terminal, np.diff(outcome_start))] == END).all(), "terminal states")
    irrational = Diagnostic(f"{name} is approximate: {header['approximate']}") if header["approximate"] else None
    skeleton = Skeleton(
        name, states, action_names, choice_start, action, criterion, False, _start(arrays, n), irrational
    )
    probability = _column(arrays, "probability", len(successor))
    rows = Distributions(outcome_start, probability, skeleton.describe, FLOAT_TOLERANCE)
    outcomes = Outcomes(outcome_start, successor, probability, _column(arrays, "reward", len(successor)))
    model = build(skeleton, rows, successor, outcomes.reward, per_outcome=True)
    if int(arrays["format_version"]) > 1:
        model = _with_time(_with_quantities(model, header, arrays), outcomes, arrays)
    final, exists = _column(arrays, "final", n) if "final" in arrays else None, arrays.get("exists")
    _require(exists is None or (exists.dtype == bool and exists.shape == (header["horizon"] + 1, n)), "exists")
    return replace(model, minimize=header["minimize"], final=final, exists=exists)


def _with_quantities(model: Model, header: _Header, arrays: dict[str, Array]) -> Model:
    quantities, objective = dict[str, Quantity](), str(header["objective"])
    for k, (name, minimize) in enumerate(header["quantities"]):
        _require(type(name) is str and name not in (objective, *quantities) and type(minimize) is bool, "quantities")
        final = _column(arrays, f"final_{k}", len(model.states)) if f"final_{k}" in arrays else None
        quantities[name] = Quantity(_column(arrays, f"quantity_{k}", model.process.n_choices), minimize, final)
    constraints = []
    for name, relation, bound in header["constraints"]:
        _require(name in (objective, *quantities) and relation in ("<=", ">=") and model.start, "constraints")
        constraints.append(Constraint(name, relation == "<=", parse_rational(bound)))
    return replace(model, objective=objective, quantities=quantities, constraints=constraints)


def _with_time(model: Model, outcomes: Outcomes, arrays: dict[str, Array]) -> Model:
    if "duration" not in arrays:
        return model
    process, duration = model.process, _column(arrays, "duration", model.process.n_choices)
    discounted = _column(arrays, "discounted", len(process.successor)) if model.discount < 1 else None
    _require(duration.floats.min() >= 0, "duration")
    if discounted is not None:
        most = process.probability.floats + process.probability.error() + discounted.error()
        _require(((discounted.floats >= 0) & (discounted.floats <= most)).all(), "discounted")
    model = replace(model, process=replace(process, timing=Timing(duration, discounted)))
    names = takewhile(arrays.__contains__, (f"timeline_{k}" for k in count()))
    timeline = [_column(arrays, name, len(outcomes.successor)) for name in names]
    return replace(model, itemise=replace(outcomes, timeline=Timeline.of(timeline)).select) if timeline else model


def _criterion(header: _Header) -> Criterion:
    discount, horizon, average = parse_rational(header["discount"]), header["horizon"], header["average"]
    _require(type(average) is bool and type(header["minimize"]) is bool and 0 <= discount <= 1, "criterion")
    _require(horizon is None or (type(horizon) is int and 0 <= horizon <= MAX_STAGES), "horizon")
    _require(not average or (horizon is None and discount == 1), "criterion")
    proper, interest = header.get("proper", False), header.get("interest")
    _require(proper is False or (proper is True and discount == 1 and horizon is None and not average), "criterion")
    return Criterion(discount, horizon, average, proper, None if interest is None else parse_rational(interest))


def _states(described: list[tuple[str, _Domain, int | None]], codes: Ints) -> States:
    _require(all(length is None or length <= len(codes) for _, _, length in described), "variables")
    states = States(tuple(Variable(str(name), _domain(domain), length) for name, domain, length in described), codes)
    _require(codes.dtype.kind in "iu" and codes.ndim == 2 and 0 < len(states) <= MAX_STATES, "state_codes")
    for slot, row in zip(states.slots, codes, strict=True):
        _require(row.min() >= 0 and row.max() < len(slot.domain), "state_codes")
    steps = np.diff(codes.astype(np.int64))
    _require((steps[(steps != 0).argmax(axis=0), np.arange(len(states) - 1)] > 0).all(), "order of states")
    return states


def _start(arrays: dict[str, Array], n: int) -> Start | None:
    if "start_states" not in arrays:
        return None
    states = _indices(arrays, "start_states", 0, n)
    weights = _column(arrays, "start", len(states))
    rows = Distributions(
        np.array([0, len(states)]), weights, lambda _: "the start", FLOAT_TOLERANCE, may_be_empty=False
    )
    return Start(states, rows.checked()[0])


def _column_arrays(model: Model, name: str, column: Column, floating: bool = False) -> dict[str, Array]:
    """Floats, with a radius if they have one; or codes into a list of fractions."""
    if model.irrational and column.radius is not None:
        return {name: column.floats, f"{name}_radius": column.radius}
    if floating or isinstance(column, Floating):
        return {name: column.floats}
    codes, pool = pooled(column)
    return {name: codes.astype(np.min_scalar_type(len(pool))), f"{name}_pool": _text_array(" ".join(map(str, pool)))}


def _column(arrays: dict[str, Array], name: str, size: int) -> Column:
    numbers, radius = arrays[name], arrays.get(f"{name}_radius")
    _require(numbers.shape == (size,), name)
    if f"{name}_pool" in arrays:
        pool = exact_column(map(parse_rational, arrays[f"{name}_pool"].tobytes().decode().split()))
        return Pooled(_indices(arrays, name, 0, len(pool)), pool)
    _require(numbers.dtype == np.float64 and np.isfinite(numbers).all(), name)
    _require(radius is None or (radius.dtype == np.float64 and radius.shape == (size,) and (radius >= 0).all()), name)
    return Floating(numbers, radius)


def _indices(arrays: dict[str, Array], name: str, low: int, high: int) -> Ints:
    array = arrays[name]
    _require(array.dtype.kind in "iu" and array.ndim == 1 and low <= array.min() and array.max() < high, name)
    return array.astype(np.int32, copy=False)


def _offsets(arrays: dict[str, Array], name: str, total: int) -> Ints:
    start = _indices(arrays, name, 0, total + 1)
    _require(start[0] == 0 and start[-1] == total and (np.diff(start) > 0).all(), name)
    return start


def _require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"invalid {what}")


def _text_array(text: str) -> Array:
    return np.frombuffer(text.encode(), np.uint8)


def _domain_to_json(domain: Sequence[Label]) -> _Domain:
    if isinstance(domain, range) and domain.step == 1:
        return {"from": domain.start, "to": domain.stop - 1}
    return [_value_to_json(value) for value in domain]


def _domain(described: _Domain) -> Sequence[Label]:
    return (
        range(described["from"], described["to"] + 1) if isinstance(described, dict) else tuple(map(_value, described))
    )


def _value_to_json(value: Label) -> _Described:
    if isinstance(value, tuple):
        return [_value_to_json(part) for part in value]
    return value if isinstance(value, int | str) else {"fraction": str(value)}


def _value(described: _Described) -> Label:
    if isinstance(described, list):
        return tuple(map(_value, described))
    return described if isinstance(described, int | str) else parse_rational(described["fraction"])
