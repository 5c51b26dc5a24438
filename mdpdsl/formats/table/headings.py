"""What each column of a table is. One that could change the answer is read or refused, and any other is noted."""

import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from mdpdsl.core.diagnostics import Diagnostic, Note, SpecError, did_you_mean
from mdpdsl.formats.sheet import Header, Sheet, is_numeral, named_positions, title_key

ColumnRoles: TypeAlias = str | Mapping[str, str | Iterable[str]]  # as `state=FROM,next_state=TO`, or a mapping

IGNORE, AS_MEANT = "ignore", "sic"
NUMERIC = ("probability", "count", "reward", "cost", "start", "discount")
TRUTH = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True)
TRUTH |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0", ""), False)

# Each role, and the other titles that it goes by, as `title_key` gives them and without what follows in brackets.
_ROLES = {
    "state": "s|from|source|origin|(from|source|current)state|statefrom",
    "action": "a|act|decision",
    "next_state": "s'|sprime|snext|nexts|to|next|target|destination|successor|(to|target|new)state|state(to|next|')",
    "probability": "p|pr|prob|proba|(transition|trans)prob(ability)?|percent(age)?",
    "count": "n|counts|freq(uency)?",
    "reward": "r|rewards|(immediate|expected)reward",
    "cost": "costs|(immediate|expected)cost",
    "done": "(is)?(dones?|terminated|terminal|finished)|stops?|ends|gameover",
    "discount": "gamma|γ|discountfactor",
    "stage": "stages",
    "start": "(start|initial)prob(ability)?",
    AS_MEANT: AS_MEANT,
}
# Titles that are refused: what each may be, the role that would honour it, and the truth value that makes it harmless.
_UNSUPPORTED = {
    "t|step|timestep|period|epoch": ("the stage", "stage", True),
    "time|duration|tau|τ|(holding|sojourn)time|rate": (
        "a stage, a duration or a rate; a spec can have each",
        "stage",
        True,
    ),
    "(is)?(available|allowed|feasible|legal|valid|enabled)": ("a mask; delete the rows that it rules out", "", True),
    "truncated|timeout": ("a time limit, which is --horizon", "", False),
    "final|(final|terminal|salvage)(value|reward|cost)": (
        "a terminal value, which needs a row with no action",
        "",
        False,
    ),
    "end|(is)?absorbing|episodes?(end|over|done)(ed|s)?|endofepisode|(done|terminal)(flag|state)": (
        "whether the episode ends",
        "done",
        False,
    ),
    "beta|β|discountrate": ("the discount", "discount", True),
}
_AMOUNT = "reward|cost|bonus|penalty|payoff|profit|revenue"


@dataclass(frozen=True)
class Headings:
    """The titles that `--columns` gives to roles, and those that it sets aside."""

    given: Mapping[str, str]
    ignored: list[str]

    @classmethod
    def of(cls, columns: ColumnRoles) -> "Headings":
        given: dict[str, str] = {}
        ignored: list[str] = []
        for role, title in _pairs(columns):
            if role not in (*_ROLES, IGNORE) or not title:
                hint = did_you_mean(role, _ROLES) if title else None
                usage = f"write ROLE=HEADING,... where a ROLE is {', '.join(_ROLES)} or {IGNORE}"
                raise SpecError(Diagnostic(f"--columns cannot take {role}={title}", help=hint or usage))
            if role in given or title in [*given.values(), *ignored]:
                raise SpecError(f"--columns gives {role if role in given else title} twice")
            if role == IGNORE:
                ignored.append(title)
            else:
                given[role] = title
        return cls(given, ignored)

    def role(self, title: str) -> str | None:
        key = title_key(title)
        if named := [role for role, given in self.given.items() if title_key(given) == key]:
            return named[0]
        if key in map(title_key, self.ignored):
            return IGNORE
        key = "p" if re.fullmatch(r"T(\(.*\))?", title) else _bare(title)  # T(s, a, s'), as in Russell and Norvig
        return next((role for role, rest in _ROLES.items() if re.fullmatch(f"{title_key(role)}|{rest}", key)), None)

    def score(self, titles: list[str]) -> int:
        return len({self.role(title) for title in titles if not is_numeral(title)} - {None})

    def named(self, header: Header) -> dict[str, int]:
        """The position of each title that `--columns` names."""
        found = named_positions(header, [*self.given.values(), *self.ignored])
        for title in {*self.given.values(), *self.ignored} - found.keys():
            hint = did_you_mean(title, header.titles) or _listed(header)
            raise SpecError(Diagnostic(f"--columns names {title}, but there is no such column", header.span, help=hint))
        return found

    def positions(self, header: Header) -> dict[str, int]:
        """For each role, the column that `--columns` names, else the one of that name, else one known to mean it."""
        named = self.named(header)
        rest = ["" if position in named.values() else title for position, title in enumerate(header.titles)]
        taken = {*self.given, *("reward", "cost") * bool(self.given.keys() & {"reward", "cost"})}
        taken |= {"probability"} if "count" in self.given else set()
        positions = named_positions(replace(header, titles=rest), [role for role in _ROLES if role not in taken])
        taken |= {*positions, *("reward", "cost") * bool(positions.keys() & {"reward", "cost"})}
        for position, title in enumerate(rest):
            role = self.role(title)
            if role and role not in taken and positions.setdefault(role, position) != position:
                message = f"both {rest[positions[role]]} and {title} could be the {role}"
                raise SpecError(Diagnostic(message, header.span, help=f"choose one, as in --columns {role}={title}"))
        positions |= {role: named[title] for role, title in self.given.items()}
        return {role: k for role, k in positions.items() if role != "count" or "probability" not in positions}

    def check_unread(self, sheet: Sheet, normalizes: bool) -> None:
        """Refuse a column that may have a meaning, and name the others. One with no title only numbers the rows."""
        aside = []
        for position, cells in sheet.unread.items():
            title = sheet.titles[position]
            if self.role(title) == IGNORE or (position == 0 and title in ("", "Unnamed: 0")):
                continue
            if refusal := _unsupported(title, cells) or (
                not self.role(title) and _missing(sheet, title, cells, normalizes)
            ):
                hint = f"--columns {refusal[1]}={title} reads it so, and " * bool(refusal[1])
                hint += f"--columns {IGNORE}={title} sets it aside"
                raise SpecError(Diagnostic(refusal[0], sheet.header, help=hint if title else "give it a heading"))
            aside.append(title or f"number {position + 1}")
        set_aside(sheet, "column", aside)


def missing_columns(header: Header, roles: list[str]) -> SpecError:
    hint = f"{_listed(header)}; say which is which with --columns {','.join(f'{role}=HEADING' for role in roles)}"
    return SpecError(Diagnostic(f"there is no column {', '.join(roles)}", header.span, help=hint))


def set_aside(sheet: Sheet, noun: str, titles: list[str]) -> None:
    if titles:
        what = f"{noun}s {', '.join(titles)[:300]} are" if len(titles) > 1 else f"{noun} {titles[0][:300]} is"
        warnings.warn(f"{sheet.source.name}: the {what} set aside", Note, stacklevel=2)


def varies_within_states(sheet: Sheet, cells: list[str]) -> bool:
    return len(set(zip(sheet.columns["state"], cells, strict=True))) > len(set(sheet.columns["state"]))


def _unsupported(title: str, cells: list[str]) -> tuple[str, str] | None:
    """A message, and the role that the column could be given."""
    for pattern, (what, role, harmless) in _UNSUPPORTED.items():
        if re.fullmatch(pattern, _bare(title)) and any(
            TRUTH.get(x.casefold()) is not harmless for x in set(cells) if x
        ):
            return f"the column {title} may be {what}", role
    return None


def _missing(sheet: Sheet, title: str, cells: list[str], normalizes: bool) -> tuple[str, str] | None:
    """A table may lack these roles, unless a column could be one. Unless rescaled, the sums would show an action."""
    texts = set(cells) - {""}
    is_numeric = 2 * sum(any(map(str.isdigit, text)) for text in texts) >= len(texts)
    for roles, could_be in [
        (("probability", "count"), is_numeric),
        (("reward", "cost"), is_numeric),
        (("action",), normalizes and varies_within_states(sheet, cells)),
    ]:
        if could_be and sheet.columns.keys().isdisjoint(roles):
            return f"there is no column {roles[0]}, and {title or 'a column with no heading'} could be it", roles[0]
    if is_numeric and re.search(_AMOUNT, title_key(title)) and any(re.search("[1-9]", text) for text in texts):
        return f"the column {title} may be a part of the reward; add it in", "reward"
    return None


def _pairs(columns: ColumnRoles) -> list[tuple[str, str]]:
    if isinstance(columns, str):
        pairs = (item.partition("=")[::2] for item in re.split(r",(?=\s*\w+\s*=)", columns))
        return [(role.strip(), title.strip()) for role, title in pairs]
    if not isinstance(columns, Mapping):
        raise SpecError(f"columns is a mapping from roles to headings, not {type(columns).__name__}")
    listed = {role: each if isinstance(each, list | tuple | set) else [each] for role, each in columns.items()}
    return [(str(role), str(title)) for role, titles in listed.items() for title in titles]


def _bare(title: str) -> str:
    """`P(s' | s, a)` is `p`, and `Cost ($)` is `cost`."""
    return re.sub(r"[(\[].*[)\]]$|[.?]", "", title_key(title[:200]))


def _listed(header: Header) -> str:
    return f"the header has {', '.join(filter(None, header.titles))}"[:200]
