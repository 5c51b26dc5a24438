"""An answer in JSON or in Python: what `solve` writes, a list of records, or a plain dictionary or list."""

import ast
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

from mdpdsl.core.diagnostics import Diagnostic, Source, Span, SpecError
from mdpdsl.core.model import Model
from mdpdsl.formats.notes import is_remark, set_aside
from mdpdsl.questions.answers.columns import TitledColumns, kind_of
from mdpdsl.questions.answers.entries import Entries, Part, Responses, action_cells, numerals, part_named, with_exact
from mdpdsl.questions.answers.tables import grid_responses
from mdpdsl.questions.arguments import by_state
from mdpdsl.questions.naming import ActionNames

_OPENING = re.compile(r"\s*(\{|\[\s*[\[{])")
_ASSIGNMENT = re.compile(r"(?m)^(\w+) *= *(?:(?:np\.)?array\()?[\[{]")
_NUMPY = re.compile(r"\b(?:np\.)?(?:array|float\d+|int\d+|str_)(?=\()")
_GAP = re.compile(r"(?<=[\d.\]n'])\s+(?=[-\d\[n'])")  # between the cells of a printed array


def is_literal(source: Source) -> bool:
    assigns = any(map(part_named, _ASSIGNMENT.findall(source.text)))
    return assigns or source.name.lower().endswith(".json") or bool(_OPENING.match(source.text))


def json_entries(model: Model, source: Source) -> Entries:
    data = _parsed(source)
    if isinstance(data, dict) and isinstance(data.get("stages"), list):
        data = [record for stage in data["stages"] for record in _records(source, stage)]
    elif isinstance(data, dict) and "states" in data and "states" not in model.states:
        data = _records(source, data)
    if isinstance(data, dict) and data and all(_is_record(model, each) for each in data.values()):
        data = [{"state": state, **record} for state, record in data.items()]
    if isinstance(data, list) and data and all(isinstance(record, dict) for record in data):
        return _from_records(model, source, data)
    keys = [key for key in data if key not in model.states] if isinstance(data, dict) else []
    if isinstance(data, dict) and (parts := {key: part for key in keys if (part := part_named(str(key)))}):
        aside = [str(key) for key in data if key not in parts]
        if unknown := [key for key in aside if not is_remark(key)]:
            raise SpecError(f"{source.name} has the key {unknown[0]}, which is not understood")
        columns = [_responses(model, source, data[key], part) for key, part in parts.items()]
        return Entries(source.name, columns, set_aside(aside))
    return Entries(source.name, [_responses(model, source, data, None)])


def given_entries(model: Model, given: Mapping[Part, object]) -> Entries:
    """Each part is a mapping from states, or a sequence in their order. A state's Q is a mapping from actions."""
    source, columns = Source("<answer>", ""), []
    for part, each in given.items():
        cells = by_state(model, each, "the answer", "entries")
        columns.append(_responses(model, source, {model.states[state]: cell for state, cell in cells.items()}, part))
    return Entries(source.name, columns)


def _parsed(source: Source) -> object:
    try:
        try:
            return json.loads(source.text, parse_float=Decimal, object_pairs_hook=_without_repeats)
        except json.JSONDecodeError as error:
            span = Span(source, error.lineno, error.colno, error.colno + 1)
            refusal = SpecError(Diagnostic(f"this is not valid JSON: {error.msg.lower()}", span))
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise SpecError(f"cannot read {source.name}: {error}") from error
    try:
        return _python_literal(source.text.strip())
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        raise refusal from None


def _python_literal(text: str) -> object:
    """As Python and numpy print one. Assignments such as `V = {...}` make a dictionary by name."""
    text = _NUMPY.sub("", text if "," in text else _GAP.sub(",", text))
    tree = ast.parse(re.sub(r"\bnan\b", "None", text))
    for node in ast.walk(tree):
        if isinstance(node, ast.Dict):
            _without_repeats([(ast.literal_eval(key), None) for key in node.keys if key])
    if len(tree.body) == 1 and isinstance(only := tree.body[0], ast.Expr):
        return ast.literal_eval(only.value)
    assignments = [each for each in tree.body if isinstance(each, ast.Assign)]
    if len(assignments) < len(tree.body):
        raise ValueError("not a literal")
    return _without_repeats([(ast.unparse(each.targets[0]), ast.literal_eval(each.value)) for each in assignments])


def _without_repeats(pairs: Sequence[tuple[object, object]]) -> dict[object, object]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError("an object has the same key twice")
    return record


def _records(source: Source, data: object) -> list[dict[str, object]]:
    """Those of a solution, each with its stage."""
    records = data.get("states") if isinstance(data, dict) else None
    if not isinstance(data, dict) or not isinstance(records, list) or not all(isinstance(x, dict) for x in records):
        raise _not_an_answer(source)
    if unread := [key for key, value in data.items() if part_named(str(key)) and isinstance(value, dict | list)]:
        raise SpecError(f"{source.name} has {unread[0]} beside states, so give it in each of those")
    return [{"stage": data["stage"], **record} for record in records] if "stage" in data else records


def _is_record(model: Model, cell: object) -> bool:
    return isinstance(cell, dict) and any(part_named(str(key)) and key not in model.action_names for key in cell)


def _from_records(model: Model, source: Source, records: Sequence[Mapping[str, object]]) -> Entries:
    rows = [dict(_flattened(record)) for record in records]
    titles = list(dict.fromkeys(title for row in rows for title in row))
    return TitledColumns(source, titles, [[row.get(title) for row in rows] for title in titles]).entries(model)


def _flattened(record: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    """With the titles of the CSV form."""
    for key, cell in record.items():
        if isinstance(cell, Mapping) and part_named(str(key)) == Part.Q:
            yield from ((f"q({action})", _number(each)) for action, each in cell.items())
        else:
            yield "value" if key == "exact" and "value" not in record else str(key), cell


def _number(cell: object) -> object:
    """A number, or `{"value": ..., "exact": ...}`."""
    if not isinstance(cell, Mapping):
        return cell
    value = cell.get("value", cell.get("exact"))
    return value if not isinstance(value, Decimal | int) else with_exact(str(value).lower(), cell.get("exact"))


def _responses(model: Model, source: Source, data: object, part: Part | None) -> Responses:
    """From a mapping from states, a list in their order, or a list of the grid's rows."""
    names = ActionNames(model)
    if isinstance(data, list) and data:
        rows = data if all(isinstance(row, list) and row for row in data) else [data]
        part = part or kind_of([cell for row in rows for cell in row], names) or Part.VALUES
        if part != Part.Q and (found := grid_responses(model, source, rows, part)):
            return found
    if not isinstance(data, dict):
        raise _not_an_answer(source)
    states, cells = list(data), list(data.values())
    part = part or (Part.Q if any(isinstance(cell, dict) for cell in cells) else kind_of(cells, names) or Part.VALUES)
    if part == Part.ACTIONS:
        return Responses(part, states, action_cells(cells, model.action_names))
    if part != Part.Q:
        return Responses(part, states, numerals(source, [cells])[0])
    if not all(cell is None or isinstance(cell, Mapping) for cell in cells):
        raise SpecError(f"in {source.name}, the Q of each state should be a mapping from its actions")
    triples = [(state, str(action), _number(q)) for state, row in data.items() for action, q in (row or {}).items()]
    [cells] = numerals(source, [[q for _, _, q in triples]])
    return Responses(part, [state for state, _, _ in triples], cells, [action for _, action, _ in triples])


def _not_an_answer(source: Source) -> SpecError:
    shape = 'write {"STATE": VALUE, ...}, or {"states": [{"state": ..., "value": ..., "action": ...}, ...]}'
    return SpecError(Diagnostic(f"{source.name} is not an answer", help=shape))
