"""The answer to a property."""

from mdpdsl.core.numbers import Number, to_float
from mdpdsl.render.mathematics import Math, math, word
from mdpdsl.render.numbers import decimal, exact_text, exact_with_decimal
from mdpdsl.solving.conclusion import Conclusion


def conclusion_text(conclusion: Conclusion, places: int) -> Math:
    """`true`, `1/3 ~= 0.333333`, or the range `[2, 5]`."""
    low, high, bound = conclusion
    if isinstance(low, bool) or isinstance(high, bool):
        return word(str(low).lower() if low == high else "undecided")
    if low != high:
        return math("[", decimal(low, bound, places), ", ", decimal(high, bound, places), "]")
    return decimal(low, bound, places) if isinstance(low, float) else exact_with_decimal(low)


def conclusion_record(conclusion: Conclusion, is_exact: bool) -> dict[str, object]:
    """`value` and `exact` are null where there is no single answer. A `range` then has the least and the largest."""
    low, high, _ = conclusion
    if low != high:
        return {"value": None, "exact": None, "range": [_plain(low), _plain(high)]}
    return {"value": _plain(low), "exact": exact_text(low) if is_exact and not isinstance(low, bool) else None}


def _plain(answer: bool | Number) -> bool | float:
    return answer if isinstance(answer, bool) else to_float(answer)
