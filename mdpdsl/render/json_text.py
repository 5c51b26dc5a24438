"""JSON that any parser reads: no bare Infinity or NaN, and a line for each record."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from mdpdsl.core.numbers import Rational


@dataclass(frozen=True)
class Records:
    """A list whose items are JSON text already, because a million dictionaries are too slow to build."""

    lines: list[str]


def json_text(data: object, indent: str = "") -> str:
    """Infinity is the string "inf", nan is null, and a `Rational` is a string such as "7/2"."""
    if isinstance(data, str):
        return json.dumps(data)
    if isinstance(data, Mapping):
        items = (f"{json_text(str(key))}: {json_text(value, indent)}" for key, value in data.items())
        return f"{{{', '.join(items)}}}"
    if isinstance(data, list | tuple):
        if not any(isinstance(item, Mapping) for item in data):
            return f"[{', '.join(json_text(item, indent) for item in data)}]"
        data = Records([json_text(item, indent + "  ") for item in data])
    if isinstance(data, Records):
        lines = f",\n{indent}  ".join(data.lines)
        return f"[\n{indent}  {lines}]" if lines else "[]"
    return _scalar(data.item() if isinstance(data, np.generic) else data)


def _scalar(data: object) -> str:
    if isinstance(data, float):
        return repr(data) if math.isfinite(data) else "null" if math.isnan(data) else f'"{data}"'
    if isinstance(data, Decimal):
        return str(data)
    return json.dumps(str(data) if type(data) is Rational else data)
