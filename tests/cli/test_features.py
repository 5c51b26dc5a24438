"""Every command against everything that a model may have beyond a plain MDP: it is honoured, or refused by name."""

import re
from pathlib import Path

import pytest

from mdpdsl.cli import Commands

SPEC = """
const toll = 1
{criterion}
states home, away, lost
start home
terminal lost

action rest when state == home:
    reward {wage}
    {resting}

action go:
    cost toll
    {going}
    reward 8 when state == home and {wage} > 0
    state' = away if state == home else {then}
{last}
"""
PLAIN = {"criterion": "discount 1/2", "wage": 1, "resting": "pass", "going": "pass", "then": "home", "last": ""}
FUEL, AVERAGE = {"going": "cost fuel: 3"}, {"criterion": "average"}
TOTAL = {"criterion": "discount 1", "wage": 0, "then": "lost"}

# A feature's name in a refusal, a spec, and a change to it in that feature alone.
FEATURES = {
    "quantity": ("named quantities", FUEL, {"going": "cost fuel: 4"}),
    "constraint": ("constraints", FUEL | {"last": "subject to fuel <= 2"}, {"last": "subject to fuel <= 1"}),
    "duration": ("time", {"going": "duration 1"}, {"going": "duration 2"}),
    "race": ("time", {"criterion": "interest 1", "going": "x ~ race({1: 3})"}, {"going": "x ~ race({1: 4})"}),
    "gain": ("time", AVERAGE | {"going": "duration 1"}, {"going": "duration 2"}),
    "proper": ("proper", TOTAL | {"last": "proper"}, {"last": ""}),
}
FEATURES["race"][1]["resting"] = "x ~ race({1: 1})"  # a step of one unit would make the discount irrational
ALL, TIME = set(FEATURES), {"duration", "race", "gain"}

# A command line, the features that it refuses, and those that cannot matter to what it is asked.
COMMANDS = {
    "solve": (set(), set()),
    "solve --symbolic toll": ({"constraint", "proper"}, {"quantity"}),
    "evaluate --policy optimal": (set(), set()),
    "check --backend exact": (set(), set()),
    "pareto --of fuel,value": (set(), set()),
    "explain": (set(), set()),
    "trace": ({"constraint", "gain", "proper"}, {"quantity"}),
    "trace --backend pi": ({"constraint"}, {"quantity"}),
    "equations": ({"constraint"}, {"quantity"}),
    "equations --lp": (set(), {"quantity"}),
    "chain": (set(), {"quantity", "duration", "race", "gain"}),
    "chain --policy uniform": (set(), {"quantity", "constraint", "proper"}),
    "occupancy": (set(), {"quantity"}),
    "policies": (set(), set()),
    "learn episodes.csv --method q --alpha 1 --spec": (ALL - {"quantity"}, {"quantity"}),
    "show": (set(), set()),
    "show --matrices": (ALL - {"proper"}, set()),
    "show -o out.svg": (ALL - {"proper"}, set()),
    "grade {} answer.csv": ({"constraint"}, {"quantity"}),
    "diff {} first.mdp": (set(), set()),
    "regions --over toll=0..1": ({"constraint", "proper"}, {"quantity"}),
    "sweep --over toll=1,2 --jobs 1": (set(), {"quantity"}),
    "simulate --episodes 20 --max-steps 20": (set(), set()),
    "report -o out.html": (set(), {"quantity"}),
    "convert {} out.npz": (set(), set()),
    "convert {} out.npz --policy optimal": (set(), set()),
    "convert {} out.mdp": (TIME, set()),
    "convert {} out.csv": (ALL, set()),
    "convert {} out.prism": (ALL - {"proper"}, set()),
}


def test_the_table_has_every_command():
    assert {line.split()[0] for line in COMMANDS} == set(Commands().list_commands(None)) - {"examples", "lsp"}


@pytest.mark.parametrize("feature", FEATURES)
@pytest.mark.parametrize("line", COMMANDS)
def test_a_feature_changes_the_result_or_is_refused(run, line, feature):
    (refused, irrelevant), (name, parts, change) = COMMANDS[line], FEATURES[feature]
    if "fuel" in line and "fuel" not in parts.get("going", ""):
        parts = parts | {"criterion": parts.get("criterion", PLAIN["criterion"]) + "\ncost fuel: state == away"}
    Path("first.mdp").write_text(SPEC.format_map(PLAIN | parts))
    Path("episodes.csv").write_text("episode,state,action,reward,next_state\n1,home,go,7,away\n")
    Path("answer.csv").write_text("state,value\nhome,100\naway,100\nlost,0\n")
    words = (line if "{}" in line else f"{line} {{}}").format("m.mdp").split()

    def result(parts):
        """Without what merely repeats the spec: the title, and in a page the listing."""
        Path("m.mdp").write_text(SPEC.format_map(PLAIN | parts))
        status, out, err = run(*words)
        if line.startswith("convert") and status == 0:
            out = run("solve", words[2], "--format", "json", *["--props", "out.props"] * ("prism" in line)).out
        elif Path("out.html").exists():
            out = re.search(r'type="application/json".*?</script>', Path("out.html").read_text("utf-8"), re.DOTALL)[0]
        return status, out if line.startswith(("show", "check", "pareto")) else out.removeprefix(title(out)), err

    status, out, err = result(parts)
    if feature in refused:
        assert status == 2 and f"cannot take a model with {name}" in err.replace("named quantities or ", "")
        assert not list(Path().glob("out.*"))
        return
    assert status == line.startswith("grade"), err
    if feature not in irrelevant and not line.startswith(("check", "show -o")):
        assert result(parts | change)[:2] != (status, out)


def title(out):
    return out.partition("\n")[0] if out.startswith("m.mdp: ") else ""
