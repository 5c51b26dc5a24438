"""JSON whose objects know where they are written, and check the types of their members."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

from mdpdsl.core.diagnostics import Source
from mdpdsl.language.syntax import Place

T = TypeVar("T")

_NEXT_BRACE = re.compile(r'(?:[^"{}]++|"(?:[^"\\]++|\\.)*+")*+[{}]')
_KINDS: dict[type, str] = {str: "text", list: "a list", bool: "true or false"}


class Numeral(NamedTuple):
    """A number as it is written, so that 0.1 stays exact."""

    text: str


class JsonObject:
    def __init__(self, at: Place, members: list[tuple[str, Any]]) -> None:
        self.at, self.members = at, dict(members)
        if len(self.members) < len(members):
            raise at.error("this object has a member twice")

    def __contains__(self, key: str) -> bool:
        return key in self.members

    def __getitem__(self, key: str) -> Any:
        if key not in self.members:
            raise self.at.error(f'this object needs a member "{key}"')
        return self.members[key]

    def get(self, key: str, kind: type[T], default: T | None = None) -> T:
        """Without a default, the member must be there."""
        value = self[key] if default is None else self.members.get(key, default)
        if not isinstance(value, kind):
            raise self.at.error(f'"{key}" must be {_KINDS.get(kind, "an object")}')
        return value

    def each(self, key: str, kind: type[T]) -> list[T]:
        """The items of a list, which may be left out."""
        items = self.get(key, list, [])
        if not all(isinstance(item, kind) for item in items):
            raise self.at.error(f'each item of "{key}" must be {_KINDS.get(kind, "an object")}')
        return items

    def objects(self, key: str) -> list["JsonObject"]:
        return self.each(key, JsonObject)

    def only(self, *keys: str) -> "JsonObject":
        """Refuse a member that would otherwise be dropped. The specification reserves `x-` for tools' own."""
        for key in self.members:
            if key not in keys and key != "comment" and not key.startswith("x-"):
                raise self.at.error(f'the member "{key}" is not expected here', f"expected {', '.join(keys)}")
        return self


def read_json(source: Source) -> JsonObject:
    """The decoder finishes objects in the order of their closing braces, which a second scan follows."""
    text, opened, position = source.text, list[int](), 0

    def finished(members: Sequence[tuple[str, Any]]) -> JsonObject:
        nonlocal position
        while brace := _NEXT_BRACE.match(text, position):
            position = brace.end()
            if text[position - 1] == "}":
                break
            opened.append(position - 1)
        return JsonObject(Place(source, opened.pop(), position), list(members))

    try:
        root = json.loads(text, object_pairs_hook=finished, parse_float=Numeral, parse_int=Numeral)
    except json.JSONDecodeError as error:
        raise Place(source, error.pos, error.pos + 1).error(f"this is not JSON: {error.msg.lower()}") from None
    if not isinstance(root, JsonObject):
        raise Place(source, 0, 1).error("a JANI model is one JSON object")
    return root
