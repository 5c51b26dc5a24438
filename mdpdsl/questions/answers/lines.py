"""An answer as on paper: `V(1,1) = 9`, `pi(cool) = fast`, `Q(cool, fast) = 3.5`, or `cool: 3.5`."""

import re
from collections import defaultdict
from typing import NamedTuple

from mdpdsl.core.diagnostics import Diagnostic, Source, Span, SpecError
from mdpdsl.core.model import Model
from mdpdsl.core.spelling import plain
from mdpdsl.questions.answers.columns import kind_of
from mdpdsl.questions.answers.entries import Entries, Part, Responses, action_cells, numerals, part_named
from mdpdsl.questions.naming import ActionNames
from mdpdsl.questions.notes import is_note

_SIGN = r"(?:=|≈|~=|:|->|→)"
_CALL = re.compile(rf"(?<![^\s,;])([^\s,;()\[\]=]{{1,20}}) ?[(\[]((?:[^()\[\]]|\([^()]*\)){{1,200}})[)\]]\s*{_SIGN}")
_BARE = re.compile(rf"\s*([^=:,;\t]+?|\([^=:]*\))\s*{_SIGN}\s*(\S.*)")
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
    lines = plain(source.text).split("\n", _TOP)[:_TOP]
    if any(part_named(call[1]) for line in lines for call in _CALL.finditer(line)):
        return True
    return any(bare[1].strip() in model.states for bare in map(_BARE.fullmatch, lines) if bare)


def line_entries(model: Model, source: Source) -> Entries:
    """A line that gives nothing is a title or a remark, and is named in a note. With a horizon, V_2 is at stage 2."""
    names, parts, aside = ActionNames(model), defaultdict[Part, list[_Line]](list), []
    for number, line in enumerate(plain(source.text).split("\n"), 1):
        calls = [(call, part) for call in _CALL.finditer(line) if (part := part_named(call[1]))]
        for (call, part), end in zip(calls, [call.start() for call, _ in calls[1:]] + [None], strict=False):
            state, action = [*_LAST_COMMA.split(call[2], 1), ""][:2] if part == Part.Q else (call[2], "")
            stage = _STAGE.search(call[1]) if model.horizon is not None else None
            cell = line[call.end() : end].strip().rstrip(",;.")
            parts[part].append(_Line(number, state.strip(), cell, action.strip(), stage[0] if stage else None))
        if calls or not line.strip():
            continue
        if (bare := _BARE.fullmatch(line)) and (kind := kind_of([bare[2].strip()], names)) and not _is_remark(bare[1]):
            parts[kind].append(_Line(number, bare[1].strip(), bare[2].strip()))
        elif bare and bare[1].strip() in model.states:
            raise SpecError(Diagnostic("this is neither a value nor an action", Span(source, number)))
        else:
            aside.append(str(number))
    columns = [_responses(model, source, part, lines) for part, lines in parts.items()]
    return Entries(source.name, columns, [f"Set aside: line {', '.join(aside[:20])}."] * bool(aside))


def _is_remark(label: str) -> bool:
    return is_note(label.strip(), []) or label.strip().casefold() in ("gamma", "γ", "discount")


def _responses(model: Model, source: Source, part: Part, lines: list[_Line]) -> Responses:
    numbers, states, texts, actions, stages = zip(*lines, strict=True)
    cells = action_cells(texts, model.action_names) if part == Part.ACTIONS else numerals(source, [texts], numbers)[0]
    return Responses(part, states, cells, actions, stages if any(stages) else None, lambda k: Span(source, numbers[k]))
