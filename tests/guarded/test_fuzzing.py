"""Whatever is done to a file, it gives a model or a refusal, and never another exception."""

import copy
import random
import re
from contextlib import suppress

import pytest

import mdpdsl
from tests.guarded.random_programs import properties
from tests.guarded.support import DIE, ROUTES, load
from tests.guarded.test_jani import COUPONS
from tests.guarded.test_properties import QUEUE, WALK

EXTRA = """const double c = 0.5; formula f = x>0 ? min(x,1) : mod(x,2); global g : bool init true;
module a x : [0..2]; [t] f=0 & g -> c : (x'=1) + 1-c : (x'=2); [] x>0 -> (g'=!g); endmodule
module b = a [x=y] endmodule label "goal" = x=1; label "safe" = y<2; system a || b{t<-u}/{u} endsystem
rewards "r" [t] true : pow(2,x); endrewards"""
WORDS = ["0", "-1", "1e400", "1e-9999999", "0/0", "9" * 30, "pow(2,0.5)", '"', "é", "\0", "filter(", "init", "int"]
VALUES = [
    None,
    True,
    -1,
    0,
    0.5,
    1e300,
    "",
    "N",
    "have",
    "k",
    "real",
    [],
    {},
    [[]],
    {"op": []},
    {"op": "av", "elements": []},
]


def mutated_text(draw, text):
    tokens = re.findall(r'\w+\'?|"\w*"|\s+|[-<>=.]+|.', text)
    for _ in range(draw.randint(1, 2)):
        k = draw.choice([k for k, token in enumerate(tokens) if not token.isspace()])
        alike = [token for token in tokens if token[:1].isalnum() == tokens[k][:1].isalnum()]
        tokens[k] = draw.choice(["", tokens[k] * 2, draw.choice(WORDS), draw.choice(alike), draw.choice(alike)])
    return "".join(tokens)


def mutated_json(draw, model):
    model, places = copy.deepcopy(model), []

    def visit(node):
        for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            places.append((node, key))
            visit(node[key])

    for automaton in model["automata"]:
        automaton["edges"] = list(automaton["edges"])
    visit(model)
    (node, key), (other, its_key) = draw.sample(places, 2)
    if draw.random() < 0.2:
        del node[key]
    else:
        node[key] = copy.deepcopy(draw.choice([draw.choice(VALUES), other[its_key]]))
    return model


def fuzz_prism(draw):
    text = draw.choice([DIE, ROUTES, QUEUE, WALK, "mdp " + EXTRA, "mdp " + EXTRA])
    property = draw.choice(["Pmax=? [ F false ]", "Rmin=? [ S ]"])
    if EXTRA in text:
        property = draw.choice([*properties("mdp"), 'filter(max, Pmin=? [ F[1,2] "goal" ], "init")'])
    is_in_property = EXTRA in text and draw.random() < 0.5
    with suppress(mdpdsl.SpecError):
        load(text, mutated_text(draw, property)) if is_in_property else load(mutated_text(draw, text), property)


def fuzz_jani(draw):
    with suppress(mdpdsl.SpecError):
        load(mutated_json(draw, COUPONS), draw.randint(1, 7))


@pytest.mark.parametrize("fuzz", [fuzz_prism, fuzz_jani])
def test_a_damaged_file_is_read_or_refused(fuzz, monkeypatch):
    monkeypatch.setattr("mdpdsl.guarded.building.exploration.MAX_REACHED", 2000)
    for seed in range(250):
        fuzz(random.Random(seed))


@pytest.mark.parametrize("nested", ["(" * 20_000 + "0" + ")" * 20_000, "s" + "+s" * 3000], ids=["brackets", "sum"])
def test_deep_nesting_is_refused(nested):
    with pytest.raises(mdpdsl.SpecError, match=r"too deep|too large"):
        load(DIE.replace("(d'=1)", f"(d'={'-' * 30_000 * nested.startswith('(')}{nested})"), "P=? [ F d=1 ]")
