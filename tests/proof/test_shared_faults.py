"""Each stage that the backends share is broken on purpose, and `check` must notice."""

import importlib
import inspect
import sys
import textwrap

import pytest

import mdpdsl
from tests.small_specs import RACING

WAIT_OR_QUIT = "discount 1\nstates s, out\nterminal out\ntransitions:\n    s, wait -> s\n    s, quit -> out cost 1\n"
PACE_OR_QUIT = WAIT_OR_QUIT.replace("s, out", "s, t, out").replace("s, wait -> s", "s, pace -> t\n    t, pace -> s")
PACE_OR_WIN = PACE_OR_QUIT.replace("cost 1", "reward 1")
MILL = WAIT_OR_QUIT.replace("s, wait -> s", "s, wait -> s reward 1")
TRAP = "discount 1\nstates s, pit, out\nterminal out\ntransitions:\n    s, go -> out\n    pit, stay -> pit cost 1\n"
SWING = """discount 1
states a, b, out
terminal out
transitions:
    a, on -> b reward 1
    b, on -> a reward -1
    a, leave -> out reward 5
"""
FORK = """average
states fork, poor, rich
transitions:
    fork, left -> poor
    fork, right -> rich
    poor, stay -> poor reward 1
    rich, stay -> rich reward 2
"""
STAGED = "horizon 2\nstates 0..2\nterminal 2 value 7\naction on:\n    state' = state + 1\n    reward stage + 1\n"
COSTLY = RACING + "minimize\n"
PROPER = WAIT_OR_QUIT + "proper\n"

# A function, a piece of its source and what replaces it, and a model that the fault gives a wrong answer on.
FAULTS = {
    "the backup discounts the reward": (
        "numerics.bellman:action_values",
        "reward = process.reward.seen_as(values) if",
        "reward = process.reward.seen_as(values) * problem.discount_for(values) if",
        RACING,
    ),
    "the certificate forgets the discount": ("proof.certificate:discount_slack", "return ", "return 9e9 * ", RACING),
    "an idle component may not stay": ("reductions.total:solve_total", "not must_end", "False", PACE_OR_QUIT),
    "a proper policy may stay": ("reductions.total:solve_total", "not must_end", "True", PROPER),
    "staying pays": ("reductions.total:solve_total", "repeated(ZERO,", "repeated(ZERO + 2,", PACE_OR_WIN),
    "a tie may wait for ever": ("reductions.ties:first_written", "if failing.any()", "if False", PACE_OR_WIN),
    "a loop that pays is dropped": ("reductions.total.idle:ending_when_idle", "& is_free", "", MILL),
    "inf is taken for -inf": ("reductions.total.infinite:FiniteStates", "[np.inf, -np.inf]", "[-np.inf] * 2", MILL),
    "-inf is taken for inf": ("reductions.total.infinite:FiniteStates", "[np.inf, -np.inf]", "[np.inf] * 2", TRAP),
    "a cost is taken for 0": ("reductions.total.cycles:possible_signs", "signs < 0", "signs < -1", TRAP),
    "a trap is missed": ("reductions.total.infinite:cannot_be_sure", "~search_backward", "search_backward", TRAP),
    "finite values are lost": ("reductions.restriction:Restriction.lift", "Extended(value,", "Extended(-value,",
        TRAP.replace("s, go -> out", "s, go -> out reward 3")),
    "the potential is lost": ("reductions.shaping:Shaping", "+ self._potential\n", "+ -self._potential\n", SWING),
    "a stage reads itself": ("reductions.unrolling:Unrolling", "self._horizon - stage", "stage", STAGED),
    "any component will do": ("reductions.average:best_gain", "len(components) == 1 and", "", FORK),
    "the sign does not come back": ("solving.valuation:look_ahead", "model.signed(value)", "value", COSTLY),
    "the final values are lost": ("core.model:Model.at", "self._final()", "repeated(ZERO, n)", STAGED),
}  # fmt: skip


def break_on_purpose(monkeypatch, target, old, new):
    """Compile the function or class again with the fault, and put it wherever the package has the original."""
    module_name, _, path = target.partition(":")
    module = owner = importlib.import_module(f"mdpdsl.{module_name}")
    *outer, name = path.split(".")
    owner = getattr(module, outer[0]) if outer else module
    original = getattr(owner, name)
    source = textwrap.dedent(inspect.getsource(original))
    assert old in source
    scope = dict(vars(module))
    exec(source.replace(old, new, 1), scope)
    users = [each for key, each in sys.modules.items() if key.startswith("mdpdsl.")]
    for user in {owner, *users}:
        if vars(user).get(name) is original:
            monkeypatch.setattr(user, name, scope[name])


@pytest.mark.parametrize("fault", FAULTS)
def test_check_fails(fault, monkeypatch):
    *edit, spec = FAULTS[fault]
    model = mdpdsl.loads(spec)
    report = mdpdsl.check(model)
    assert report.ok and report.specs[0].audit.status == "holds"
    break_on_purpose(monkeypatch, *edit)
    report = mdpdsl.check(model, budget=0.2)
    assert not report.ok
    assert "crashed" not in {run.status for run in report.specs[0].runs}  # which would be luck, and no check
