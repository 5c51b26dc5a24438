"""A table of episodes, and the model that counting its transitions gives."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mdpdsl.core.arrays import offsets
from mdpdsl.core.columns import exact_column
from mdpdsl.core.diagnostics import SpecError
from mdpdsl.core.model import NO_ACTION, Criterion, Model
from mdpdsl.core.numbers import ZERO, Rational, simplest_fraction, to_float
from mdpdsl.core.process import END
from mdpdsl.core.spelling import Spellings, folded
from mdpdsl.core.states import States
from mdpdsl.formats.building import Distributions, Skeleton, build
from mdpdsl.formats.cells import FrameLike, read_table
from mdpdsl.formats.files import FilePath
from mdpdsl.formats.misspellings import is_slip
from mdpdsl.formats.notes import refuse_unread
from mdpdsl.formats.sheet import Cell, Sheet, read_sheet, title_key
from mdpdsl.questions.naming import ActionNames, locate_states, with_brackets_quoted

MOST_STEPS = 50_000
UNNAMED = "step"  # the action of a row that names none

_COLUMNS = ["episode", "step", "state", "action", "reward", "cost", "next_state", "done"]
_ALIASES = {"t": "step", "time": "step", "s": "state", "a": "action", "r": "reward", "s'": "next_state"}
_ALIASES |= {"next": "next_state", "terminated": "done", "terminal": "done"}
_TRUTHS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": False}


@dataclass(frozen=True)
class Transition:
    state: int
    action: str | None  # None where the row names none
    reward: Rational  # as written, so a cost under `minimize`
    next_state: int  # or END
    cell: Cell  # of its state, for messages


@dataclass(frozen=True)
class Experience:
    name: str
    states: States
    minimize: bool
    episodes: dict[str, list[Transition]]

    @property
    def transitions(self) -> list[Transition]:
        return [step for episode in self.episodes.values() for step in episode]

    def counted_model(self, discount: Rational) -> Model:
        """Each outcome has the frequency with which it was seen. A state that was never left is terminal.

        So is one whose rows name no action and end the episode, which is how `simulate` writes a terminal value.
        """
        seen: dict[int, dict[str | None, Counter[tuple[int, Rational]]]] = defaultdict(lambda: defaultdict(Counter))
        for step in self.transitions:
            seen[step.state][step.action][step.next_state, step.reward] += 1
        has_actions = any(action for actions in seen.values() for action in actions)
        codes: dict[str, int] = {}
        choices: list[tuple[int, int, Counter[tuple[int, Rational]]]] = []
        for state in range(len(self.states)):
            for name, counts in (seen.get(state) or {None: Counter([(END, ZERO)])}).items():
                only_ends = len(seen.get(state, ())) <= 1 and all(following == END for following, _ in counts)
                is_terminal = name is None and only_ends and (has_actions or state not in seen)
                action = NO_ACTION if is_terminal else codes.setdefault(name or UNNAMED, len(codes))
                choices.append((state, action, counts))
        owners, actions, tallies = zip(*choices, strict=True)
        first, criterion = offsets(np.bincount(owners)), Criterion(discount)
        skeleton = Skeleton(self.name, self.states, list(codes), first, np.array(actions), criterion, self.minimize)
        chances = exact_column(Rational(count, counts.total()) for counts in tallies for count in counts.values())
        successors, rewards = zip(*(outcome for counts in tallies for outcome in counts), strict=True)
        rows = Distributions(offsets(np.array(list(map(len, tallies)))), chances, skeleton.describe)
        return build(skeleton, rows, np.array(successors), exact_column(rewards), per_outcome=True)


def read_episodes(table: FilePath | FrameLike, spec: Model | None) -> Experience:
    """Without a column `episode`, each ends at a blank next state. Without `next_state`, that is the next row's."""
    sheet = read_sheet(
        with_brackets_quoted(read_table(table)),
        _COLUMNS,
        ["state"],
        ["reward", "cost"],
        lambda title: _ALIASES.get(title_key(title)),
    )
    refuse_unread(sheet, ", ".join(_COLUMNS))
    if ("reward" in sheet.columns) == ("cost" in sheet.columns):
        raise SpecError(f"{sheet.source.name} needs one column reward, or one column cost")
    if not 0 < len(sheet) <= MOST_STEPS:
        raise SpecError(f"{sheet.source.name} has {len(sheet):,} steps, and learn takes from 1 to {MOST_STEPS:,}")
    if spec and "cost" in sheet.columns and not spec.minimize:
        raise SpecError(f"{sheet.source.name} has costs, but {spec.name} maximizes reward")
    states, index = _states(sheet, spec)
    actions, episodes = _actions(sheet, spec, index), {}
    left = set(index if spec else sheet.columns["state"])
    for label, rows in _episode_rows(sheet).items():
        steps = []
        for row, after in pairwise([*rows, None]):
            assert row is not None
            own = sheet.columns.get("next_state")
            meant = "" if after is None else sheet.columns["state"][after]
            following = own[row] if own else meant
            ends, cell = not following or _is_done(sheet, row), Cell(sheet, row, "state")
            if ends and after is not None:
                raise cell.error(f"episode {label} ends here, but has more rows", "give those another episode")
            if following not in left and is_slip(following, meant):
                raise Cell(sheet, row, "next_state").error(f"{following} is never left", f"did you mean {meant}?")
            next_state = END if ends else index[following]
            steps.append(Transition(index[cell.text], actions[row], _reward(sheet, row), next_state, cell))
        episodes[label] = steps
    return Experience(sheet.source.name, states, spec.minimize if spec else "cost" in sheet.columns, episodes)


def _episode_rows(sheet: Sheet) -> dict[str, list[int]]:
    """A blank in the column `episode` continues the one above."""
    episodes: dict[str, list[int]] = defaultdict(list)
    labels, following, label = sheet.columns.get("episode"), sheet.columns.get("next_state"), "1"
    for row in range(len(sheet)):
        if labels:
            label = folded(labels[row]) if labels[row] else label
        episodes[label].append(row)
        if not labels and ((following and not following[row]) or _is_done(sheet, row)):
            label = str(len(episodes) + 1)
    if "step" in sheet.columns:
        for label, rows in episodes.items():
            times = {row: Cell(sheet, row, "step").finite() for row in rows}
            rows.sort(key=times.__getitem__)
            for before, row in pairwise(rows):
                if times[before] == times[row]:
                    raise Cell(sheet, row, "step").error(f"episode {label} has this step twice")
    return episodes


def _states(sheet: Sheet, spec: Model | None) -> tuple[States, dict[str, int]]:
    """The spec's; or those that the table names, by size if they are whole numbers and otherwise as they come."""
    if "" in sheet.columns["state"]:
        raise Cell(sheet, sheet.columns["state"].index(""), "state").error("this row names no state")
    cells = _first_cells(sheet, [name for name in ("state", "next_state") if name in sheet.columns])
    if spec:
        found = dict(zip(cells, locate_states(spec.states, list(cells)).tolist(), strict=True))
        for text, state in found.items():
            if state < 0:
                raise cells[text].error(f"{spec.name} has no state {text}", "a blank next state ends an episode")
        return spec.states, found
    _refuse_twins(cells)
    if all(re.fullmatch(r"-?\d{1,18}", text) for text in cells):
        names = sorted(cells, key=int)
        return States.named(list(map(int, names))), {text: k for k, text in enumerate(names)}
    return States.named(list(cells)), {text: k for k, text in enumerate(cells)}


def _actions(sheet: Sheet, spec: Model | None, index: dict[str, int]) -> list[str | None]:
    """For each row. They are the spec's names, if there is one."""
    texts = sheet.columns.get("action", [""] * len(sheet))
    if spec is None:
        _refuse_twins(_first_cells(sheet, ["action"] * any(texts)))
        return [text or None for text in texts]
    names, actions = ActionNames(spec), list[str | None]()
    for row, (state, text) in enumerate(zip(sheet.columns["state"], texts, strict=True)):
        try:
            actions.append(spec.action_name(names.choice(index[state], text)) if text else None)
        except SpecError as error:
            raise Cell(sheet, row, "action").error(error.diagnostics[0].message, error.diagnostics[0].help) from None
    return actions


def _first_cells(sheet: Sheet, columns: Iterable[str]) -> dict[str, Cell]:
    """Each name in these columns, and where it first stands."""
    cells: dict[str, Cell] = {}
    for cell in (Cell(sheet, row, column) for row in range(len(sheet)) for column in columns):
        if cell.text:
            cells.setdefault(cell.text, cell)
    return cells


def _refuse_twins(cells: dict[str, Cell]) -> None:
    for first, second, *_ in Spellings(cells).clashes():
        raise cells[second].error(f"{second} and {first} may be one name", "spell it one way, or give --spec")


def _is_done(sheet: Sheet, row: int) -> bool:
    if "done" not in sheet.columns:
        return False
    cell = Cell(sheet, row, "done")
    if (is_done := _TRUTHS.get(folded(cell.text))) is None:
        raise cell.error(f"{cell.text[:40]} is neither true nor false")
    return is_done


def _reward(sheet: Sheet, row: int) -> Rational:
    """A float that was written out in full, as `simulate` writes 1/3, means the simplest fraction near it."""
    cell = Cell(sheet, row, "reward" if "reward" in sheet.columns else "cost")
    return simplest_fraction(to_float(cell.finite())) if cell.is_float else cell.finite()
