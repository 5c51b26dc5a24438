"""When two names that people typed may be one name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from decimal import Context, Decimal

_WIDE = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if not chr(code).isalpha()}
_PLAIN = _WIDE | str.maketrans("。【】“”‘’−–⁄\u3000\u00a0\u202f", ".[]\"\"''--/   ")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_QUOTED = re.compile(r"""(?<!\w)(["'])(.*?)\1""")
_NUMBER = re.compile(r"(?<![\w.])[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]{1,4})?(?![\w.])")
_GAP = re.compile(r"[\s_]+|(?<=[^\W\d_])-(?=[^\W\d_])")
_LONGEST = 1000  # name that is folded; nobody types a longer one


def plain(text: str) -> str:
    """The text with full-width digits and punctuation, curly quotes and the minus sign as their ASCII twins."""
    return text if text.isascii() else text.translate(_PLAIN)


def folded(name: str) -> str:
    """What a name shares with its other spellings: `cool`, `COOL`, `cool.` and `ｃｏｏｌ`; or `1`, `1.0` and `01`.

    Case, width, quotes, spaces, underscores, hyphens in words and a closing full stop go, and numbers count by value.
    Signs and other symbols stay, so `A+`, `A-` and `A` differ, and so do `1 23` and `12 3`.
    """
    if len(name) > _LONGEST:
        return name
    if name.isascii() and name.isalnum() and name[0].isalpha():
        return name.lower()
    text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", plain(name)).casefold())
    text = _NUMBER.sub(_by_value, _QUOTED.sub(r"\2", text).strip().rstrip(" .,;:、"))
    return _GAP.sub(_unless_between_digits, text) or name


class Spellings:
    """Known names, to be found by any spelling."""

    def __init__(self, names: Iterable[str]) -> None:
        self._twins: dict[str, list[str]] = defaultdict(list)
        for name in dict.fromkeys(names):
            self._twins[folded(name)].append(name)

    def matches(self, typed: str) -> list[str]:
        """The name itself if it is known, and otherwise each known name that folds as it does."""
        twins = self._twins.get(folded(typed), [])
        return [typed] if typed in twins else twins

    def clashes(self) -> list[list[str]]:
        """Each group of names that fold to the same thing."""
        return [twins for twins in self._twins.values() if len(twins) > 1]


def _by_value(number: re.Match[str]) -> str:
    value = Decimal(number[0]).normalize(Context(prec=_LONGEST))
    return f"{value:f}" if value else "0"


def _unless_between_digits(gap: re.Match[str]) -> str:
    text = gap.string
    return " " if text[: gap.start()][-1:].isdigit() and text[gap.end() :][:1].isdigit() else ""
