import json

import pytest

import mdpdsl

# Knuth and Yao's die: each face has the chance 1/6, after 11/3 tosses on average.
DIE = """\
dtmc
module die
  s : [0..7];
  d : [0..6];
  [] s=0 -> 0.5 : (s'=1) + 0.5 : (s'=2);
  [] s=1 -> 0.5 : (s'=3) + 0.5 : (s'=4);
  [] s=2 -> 0.5 : (s'=5) + 0.5 : (s'=6);
  [] s=3 -> 0.5 : (s'=1) + 0.5 : (s'=7) & (d'=1);
  [] s=4 -> 0.5 : (s'=7) & (d'=2) + 0.5 : (s'=7) & (d'=3);
  [] s=5 -> 0.5 : (s'=7) & (d'=4) + 0.5 : (s'=7) & (d'=5);
  [] s=6 -> 0.5 : (s'=2) + 0.5 : (s'=7) & (d'=6);
  [] s=7 -> true;
endmodule
label "done" = s=7;
rewards "tosses"
  [] s<7 : 1;
endrewards
"""

# Wait for nothing, pay 3 to arrive, or pay 1 for a try that arrives with the chance p and otherwise breaks down.
ROUTES = """\
mdp
const double p = 0.9;
module trip
  s : [0..2];
  [wait] s=0 -> true;
  [safe] s=0 -> (s'=1);
  [risk] s=0 -> p : (s'=1) + 1-p : (s'=2);
endmodule
label "there" = s=1;
rewards "cost"
  [safe] true : 3;
  [risk] true : 1;
endrewards
"""


def load(text, property, **constants):
    text = text if isinstance(text, str) else json.dumps({"jani-version": 1, "name": "m", **text}, indent=1)
    return mdpdsl.loads(text, constants, name="m", property=property)


def answer(text, property, **constants):
    return str(mdpdsl.solve(load(text, property, **constants), "exact").value())


def refusal(text, property="Pmax=? [ F false ]", **constants):
    with pytest.raises(mdpdsl.SpecError) as caught:
        answer(text, property, **constants)
    return str(caught.value)
