"""A model in the PRISM language, with the property that gives V* at its start.

PRISM has no discount, no stop and no terminal value. Each is a move to one more state, "done": after a step with
chance 1 - discount, after a stop, and from a terminal state, which pays its value on the way.
"""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mdpdsl.core.arrays import Bools, Ints
from mdpdsl.core.diagnostics import Note, printable
from mdpdsl.core.model import NO_ACTION, Model
from mdpdsl.core.numbers import ONE
from mdpdsl.core.process import END, Process
from mdpdsl.formats.exporting import ROUNDED, cannot_hold, expected_outcomes, numeral, numerals, start_weights
from mdpdsl.numerics.bellman import backup
from mdpdsl.numerics.graphs.components import Components, end_components
from mdpdsl.numerics.graphs.search import search_backward
from mdpdsl.numerics.problem import Problem

_UNTIL_DONE = 'F "done"'
_DOUBLE_DIGITS = 308  # of the largest number that PRISM reads
_MOST_SWEEPS = 2000
_MOST_BUILT = 10**7  # outcomes of the model that Storm builds, once each state is paired with `patience`


def write(model: Model) -> dict[str, str]:
    path, resting, patience = _measure(model)
    n, horizon = len(model.states), model.horizon
    commands = [*_begin(model), *(c for stage in _stages(model) for c in _commands(model, *stage, patience))]
    comments = [ROUNDED] * bool(model.approximation) + [f"s={s} is {model.states.describe(s)}" for s in range(n)]
    starts = "s" + (f"<{n}" if model.start is None else f"={n + 1 if _spreads(model) else model.start.states[0]}")
    variables = [f"  s : [0..{n + 1}];"]
    if horizon is not None:
        variables, starts = [*variables, f"  stage : [0..{horizon or 1}];"], f"{starts} & stage=0"
    if patience:
        variables += [f"  patience : [0..{patience.most}];  // rules out the policies that lose for ever"]
        starts += f" & patience={patience.most}"
    commands += [_Command("rest", f"s={state}", f"(s'={n})") for state in resting]
    rewards = dict.fromkeys(f"  [{c.label}] {c.place} : {_literal(c.reward)};" for c in commands if c.reward != "0")
    program = [
        *("// " + printable(comment).replace("\n", " ") for comment in comments),
        "mdp\n",
        f"const double discount = {_literal(numeral(model.discount))};\n",
        "module process",
        *variables,
        *(f"  [{c.label}] {c.place}{c.condition} -> {c.updates};" for c in commands),
        f"  [] s={n} -> true;",
        "endmodule\n",
        f"init {starts} endinit\n",
        f'label "done" = s={n};\n',
        'rewards "value"',
        *(rewards or ["  true : 0;"]),
        "endrewards\n",
    ]
    if refused := _beyond_prism(path, [command.reward for command in commands]):
        warnings.warn(
            f"Storm takes this export, but PRISM itself will refuse {' and '.join(refused)}", Note, stacklevel=4
        )
    where = "each state" if model.start is None else "the start"
    query = f'R{{"value"}}{"min" if model.minimize else "max"}=? [ {path} ]'
    return {".prism": "\n".join(program), ".props": f"// The optimal value of {where}.\n{query}\n"}


@dataclass(frozen=True)
class _Command:
    label: str
    place: str  # the guard on the state and the stage
    updates: str
    reward: str = "0"
    condition: str = ""  # the rest of the guard


@dataclass(frozen=True, eq=False)
class _Patience:
    """A counter that makes every policy end, and keeps the best one, with no solving.

    A step within a cycle names the successor that it hopes for. Getting it spends one unit, and any other restores
    them all, so no policy can stay for ever. A policy that ends has a path out of the cycle with no repeated state.
    It can afford to hope for that path, and so is kept.
    """

    cyclic: Bools  # for each choice
    way_out: Ints  # for each state, the fewest steps to one that can leave its cycle or rest
    most: int

    @classmethod
    def of(cls, process: Process, cycles: Components, resting: Ints) -> "_Patience | None":
        """None if some cycle may gain, or loses and has no way out."""
        paying = cycles.only(cycles.holding(process.reward.signs > 0))
        if len(paying) and not _always_loses(paying.inside):
            return None
        exits = np.isin(np.arange(process.n_states), np.append(process.state_of[~cycles.inner], resting))
        search = search_backward(process, exits, cycles.inner)
        most = int(np.bincount(cycles.of_state[cycles.states]).max())
        return cls(cycles.inner, search.distance, most) if search.reached.all() else None

    def variants(self, choice: int, successors: list[int], updates: list[str]) -> Iterator[tuple[str, list[str]]]:
        """The guard and the updates of each command that a choice becomes."""
        restoring = [f"{update}&(patience'={self.most})" for update in updates]
        if not self.cyclic[choice]:
            yield "", restoring
            return
        for k, hope in enumerate(successors):
            spending = f"{updates[k]}&(patience'=patience-1)"
            yield f" & patience>{self.way_out[hope]}", [*restoring[:k], spending, *restoring[k + 1 :]]


def _always_loses(process: Process) -> bool:
    """Whether every cycle's mean is clearly negative: none exceeds the most that a backup raises any values by."""
    problem, values = Problem(process, ONE), np.zeros(process.n_states)
    for _ in range(_MOST_SWEEPS):
        rise = backup(problem, values) - values
        if rise.max() < -1e-9 * (np.abs(values).max() + np.abs(process.reward.floats).max()):
            return True
        values = values + rise / 2  # half a step, or a periodic cycle would never settle
    return False


def _measure(model: Model) -> tuple[str, list[int], _Patience | None]:
    """The property's path; the states that can circle for nothing, and so may as well end; and any counter.

    Reward until "done" is infinite for a policy that may never get there. C takes no negative reward, nor a minimum.
    """
    if model.criterion.average:
        return "S", [], None
    if model.discount < 1 or model.horizon is not None:
        return _UNTIL_DONE, [], None
    process, signs = model.process, model.signed(model.process.reward).signs
    cycles = end_components(process)
    resting = end_components(process, cycles.inner & (signs == 0) & (not model.criterion.proper)).states
    if not len(cycles) or (model.minimize and ((signs >= 0).all() or (signs[cycles.inner] > 0).all())):
        return _UNTIL_DONE, resting.tolist(), None
    if (signs >= 0).all() and not model.criterion.proper:
        return "C", [], None
    what = "proper" if model.criterion.proper else f"negative {'costs' if model.minimize else 'rewards'} at discount 1"
    if (patience := _Patience.of(process, cycles, resting)) is None:
        raise cannot_hold("PRISM", f"{what} with a cycle that may gain or has no way out", "pass a --discount below 1")
    if patience.most * process.longest_row * len(process.successor) > _MOST_BUILT:
        costs = "add `minimize` and negate any terminal values, to get costs; or " * (not model.minimize)
        raise cannot_hold(
            "PRISM", f"{what} with a cycle of {patience.most:,} states", f"{costs}pass a --discount below 1"
        )
    return _UNTIL_DONE, resting.tolist(), patience


def _spreads(model: Model) -> bool:
    return model.start is not None and len(model.start.states) > 1


def _begin(model: Model) -> Iterator[_Command]:
    """A start distribution is a first step that is neither paid nor discounted."""
    if _spreads(model):
        updates = " + ".join(f"{_literal(weight)}:(s'={state})" for state, weight in start_weights(model).items())
        yield _Command("", f"s={len(model.states) + 1}", updates)


def _stages(model: Model) -> Iterator[tuple[int, str]]:
    """A stage for each set of rules, and when those rules apply."""
    if model.horizon is None:
        yield 0, ""
        return
    if model.is_staged:
        yield from ((stage, f" & stage={stage}") for stage in range(model.horizon))
    elif model.horizon:
        yield 0, f" & stage<{model.horizon}"
    yield model.horizon, f" & stage={model.horizon}"


def _commands(whole: Model, stage: int, when: str, patience: _Patience | None) -> Iterator[_Command]:
    model = whole.at(stage)
    outcomes, done = expected_outcomes(model), f"(s'={len(model.states)})"
    chances = [_literal(text) for text in numerals(whole, outcomes.probability, outcomes.start)]
    rewards = numerals(whole, model.signed(model.process.reward))
    tick = "&(stage'=stage+1)" * (model.horizon is not None)
    successors = outcomes.successor.tolist()
    targets = [done if to == END else f"(s'={to}){tick}" for to in successors]
    labels = [
        f"a{code}_{re.sub(r'[^0-9A-Za-z]+', '_', name)}".rstrip("_") for code, name in enumerate(model.action_names)
    ]
    start, moves = outcomes.start.tolist(), np.diff(model.process.outcome_start) > 0
    for choice, (state, action) in enumerate(zip(model.process.state_of.tolist(), model.action.tolist(), strict=True)):
        updates = [f"{chances[k]}:{targets[k]}" for k in range(start[choice], start[choice + 1])]
        if model.discount == 0 or not moves[choice]:
            updates = [done]
        elif model.discount < 1:
            updates = [*(f"discount*{update}" for update in updates), f"(1-discount):{done}"]
        label = "terminal" if action == NO_ACTION else labels[action]
        row = successors[start[choice] : start[choice + 1]]
        for condition, variant in patience.variants(choice, row, updates) if patience else [("", updates)]:
            yield _Command(label, f"s={state}{when}", " + ".join(variant), rewards[choice], condition)


def _beyond_prism(path: str, rewards: list[str]) -> list[str]:
    huge = any(len(top) - len(bottom) >= _DOUBLE_DIGITS for top, _, bottom in (r.partition("/") for r in set(rewards)))
    found = {
        "its long-run average, R=? [ S ], of an MDP": path == "S",
        "its negative rewards": any(reward.startswith("-") for reward in rewards),
        f"its rewards of 1e{_DOUBLE_DIGITS} or more": huge,
    }
    return [what for what, is_there in found.items() if is_there]


def _literal(number: str) -> str:
    """PRISM's integers have 32 bits, so a longer one is written as a decimal.

    Its decimals are doubles, so in a very long fraction the point of both parts moves left. That keeps it exact.
    """
    sign, top, bottom = number[: number.startswith("-")], *number.lstrip("-").partition("/")[::2]
    if bottom and max(len(top), len(bottom)) >= _DOUBLE_DIGITS:
        top = top.rjust(len(bottom) + 1, "0")
        return f"{sign}{top[: -len(bottom)]}.{top[-len(bottom) :]}/0.{bottom}"
    return re.sub(r"(?<![\d.])(\d{10,})(?![\d.])", r"\1.0", number)
