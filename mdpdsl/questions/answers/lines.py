"""An answer as on paper: `V(1,1) = 9`, `pi(cool) = fast`, `Q(cool, fast) = 3.5`, or `cool: 3.5`."""

import re
from collections import defaultdict
from typing import NamedTuple

from mdpdsl.core.diagnostics import Source, Span
from mdpdsl.core.model import Model
from mdpdsl.core.spelling import plain
from mdpdsl.formats.notes import is_remark, set_aside
from mdpdsl.questions.answers.columns import kind_of, value_and_action
from mdpdsl.questions.answers.entries import Entries, Part, Responses, action_cells, after_working, numerals, part_named
from mdpdsl.questions.naming import ActionNames

_SIGN = r"(?:=|≈|~=|:|->|→)"
_CALL = re.compile(rf"(?<![^\s,;])([^\s,;()\[\]=]{{1,20}}) ?[(\[]((?:[^()\[\]]|\([^()]*\)){{1,200}})[)\]]\s*{_SIGN}")
_BARE = re.compile(rf"\s*([^=:,;\t]+?|\([^=:]*\))\s*{_SIGN}\s*(\S.*)")
_OPENING_CALL = re.compile(r"\s*(\w\S{0,19}?)\(([^()]{1,200})\)(?=\s+[^\s=≈~:→-]|\s+-?\d)")  # with no sign after it
_MARKUP = {  # of LaTeX and Markdown, and its plain form
    r"\\[dt]?frac\{(\d+)\}\{(\d+)\}": r"\1/\2",
    r"\\(?:text\w*|mathrm)\{([^{}]*)\}": r"\1",
    r"\\approx": "≈",
    r"(?m)^ *(?:[-*•]|\\item) |\$|\\\\|&(?= *[=≈])": "",
}
_LAST_COMMA = re.compile(r",(?![^(]*\))(?=(?:[^,()]|\([^()]*\))*\Z)")
_STAGE = re.compile(r"\d+")
_TOP = 50  # lines, by which the form is recognised


class _Line(NamedTuple):
    number: int
    state: str
    cell: str
    action: str = ""  # of a Q
    stage: str | None = None


def has_lines(model: Model, source: Source) -> bool:
    lines = _unmarked("\n".join(source.text.split("\n", _TOP)[:_TOP]))
    if any(part_named(call[1]) for line in lines for call in _CALL.finditer(line)):
        return True
    return any(bare[1].strip() in model.states for bare in map(_BARE.fullmatch, lines) if bare)


def line_entries(model: Model, source: Source) -> Entries:
    """A line that gives nothing is a title or a remark, and is named in a note. With a horizon, V_2 is at stage 2."""
    names, parts, aside = ActionNames(model), defaultdict[Part, list[_Line]](list), []
    unclear: list[_Line] = []

    def add(part: Part, line: _Line) -> None:
        if part == Part.VALUES and (both := value_and_action(line.cell, names)):
            parts[Part.ACTIONS].append(line._replace(cell=both[1]))
            line = line._replace(cell=both[0])
        is_worked = part == Part.ACTIONS and not names.meanings(line.cell)
        parts[part].append(line._replace(cell=after_working(line.cell)) if is_worked else line)

    for number, line in enumerate(_unmarked(source.text), 1):
        if (call := _OPENING_CALL.match(line)) and part_named(call[1]) and call[2] in model.states:
            line = f"{call[0]} = {line[call.end() :].strip().removeprefix('is ')}"
        calls = [(call, part) for call in _CALL.finditer(line) if (part := part_named(call[1]))]
        for (call, part), end in zip(calls, [call.start() for call, _ in calls[1:]] + [None], strict=False):
            state, action = [*_LAST_COMMA.split(call[2], 1), ""][:2] if part == Part.Q else (call[2], "")
            stage = _STAGE.search(call[1]) if model.horizon is not None else None
            cell = line[call.end() : end].strip().rstrip(",;.")
            add(part, _Line(number, state.strip(), cell, action.strip(), stage[0] if stage else None))
        if calls or not line.strip():
            continue
        bare = _BARE.fullmatch(line)
        label, cell = (bare[1].strip(), bare[2].strip()) if bare else _after_state(line)
        kind = Part.VALUES if value_and_action(cell, names) else kind_of([after_working(cell)], names)
        if kind and (label in model.states or (bare and not is_remark(label))):
            add(kind, _Line(number, label, cell))
        elif label in model.states:
            unclear.append(_Line(number, label, cell))
        else:
            aside.append(f"line {number}")
    for each in unclear:  # count it as a bad cell of a part that the sheet answers anyway
        is_action = Part.ACTIONS in parts and (Part.VALUES not in parts or each.cell[0].isalpha())
        parts[Part.ACTIONS if is_action else Part.VALUES].append(each)
    columns = [_responses(model, source, part, lines) for part, lines in parts.items()]
    return Entries(source.name, columns, set_aside(aside[:20]))


def _unmarked(text: str) -> list[str]:
    for pattern, replacement in _MARKUP.items():
        text = re.sub(pattern, replacement, text)
    return plain(text).split("\n")


def _after_state(line: str) -> tuple[str, str]:
    """Of `(1, 2) 9` or `cool 3.5`, which has no sign between the two."""
    found = re.fullmatch(r"\s*(\([^()]*\)|\S+)\s+(\S+)\s*", line)
    return (found[1], found[2]) if found else ("", "")


def _responses(model: Model, source: Source, part: Part, lines: list[_Line]) -> Responses:
    numbers, states, texts, actions, stages = zip(*lines, strict=True)
    cells = action_cells(texts, model.action_names) if part == Part.ACTIONS else numerals(source, [texts], numbers)[0]
    return Responses(part, states, cells, actions, stages if any(stages) else None, lambda k: Span(source, numbers[k]))
