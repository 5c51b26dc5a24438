import copy

import pytest

from tests.guarded.support import answer, load, refusal


def op(name, left, right):
    return {"op": name, "left": left, "right": right}


def item(array, index):
    return {"op": "aa", "exp": array, "index": index}


def bounded(top):
    return {"kind": "bounded", "base": "int", "lower-bound": 0, "upper-bound": top}


def variable(name, type, start, **more):
    return {"name": name, "type": type, "initial-value": start, **more}


def to(location, *assignments, p=1):
    written = [dict(zip(["ref", "value", "index"], each, strict=False)) for each in assignments]
    return {"location": location, "probability": {"exp": p}, "assignments": written}


def automaton(name, locations, *edges, **more):
    places = [{"name": each} if isinstance(each, str) else each for each in locations]
    return {"name": name, "locations": places, "initial-locations": [places[0]["name"]], "edges": edges, **more}


def named(name, values, fun="values"):
    return {"name": name, "expression": {"op": "filter", "fun": fun, "states": {"op": "initial"}, "values": values}}


# Collecting three coupons takes 3 (1 + 1/2 + 1/3) draws, each of two steps.
HAS_ALL = {"op": "call", "function": "all", "args": ["have", 3]}
ALL_BEFORE = op("∧", item("a", op("-", "n", 1)), {"op": "call", "function": "all", "args": ["a", op("-", "n", 1)]})
COUPONS = {
    "type": "dtmc",
    "constants": [{"name": "N", "type": "int", "value": 3}],
    "functions": [
        {
            "name": "all",
            "type": "bool",
            "parameters": [{"name": "a"}, {"name": "n"}],
            "body": {"op": "ite", "if": op("=", "n", 0), "then": True, "else": ALL_BEFORE},
        }
    ],
    "variables": [
        variable("have", {"kind": "array", "base": "bool"}, {"op": "ac", "var": "i", "length": "N", "exp": False}),
        variable("draws", "real", 0, transient=True),
        variable("idle", "bool", False, transient=True),
    ],
    "automata": [
        automaton(
            "buyer",
            [{"name": "buy", "transient-values": [{"ref": "idle", "value": True}]}, "file"],
            {
                "location": "buy",
                "destinations": [to("file", ("k", k), ("draws", 1), p=op("/", 1, "N")) for k in range(3)],
            },
            {"location": "file", "destinations": [to("buy", (item("have", "k"), True))]},
            variables=[variable("k", "int", 0)],
        )
    ],
    "system": {"elements": [{"automaton": "buyer"}]},
    "properties": [
        named("draws", {"op": "Emin", "exp": "draws", "accumulate": ["steps"], "reach": HAS_ALL}),
        named("steps", {"op": "Emin", "exp": 1, "accumulate": ["steps"], "reach": HAS_ALL}),
        named(
            "soon",
            {"op": "Pmin", "exp": {"op": "F", "exp": HAS_ALL, "step-bounds": {"upper": 8, "upper-exclusive": True}}},
        ),
        named("sure", op("=", 1, {"op": "Pmin", "exp": {"op": "U", "left": True, "right": HAS_ALL}}), "∀"),
        named("idle", {"op": "Smax", "exp": "idle"}),
        named("rate", {"op": "Smax", "exp": "draws", "accumulate": ["steps"]}),
        named("timed", {"op": "Pmin", "exp": {"op": "F", "exp": HAS_ALL, "time-bounds": {"upper": 8}}}),
    ],
}


@pytest.mark.parametrize(
    ("property", "value"),
    [
        *[("draws", "11/2"), ("steps", "11"), ("soon", "2/9"), ("sure", "True"), ("idle", "1/2"), ("rate", "1/2")],
        *[('R{"draws"}=? [ C<=5 ]', "3"), ('P=? [ X "idle" ]', "0")],
    ],
)
def test_arrays_functions_locations_and_transient_variables(property, value):
    assert answer(COUPONS, property) == value


def test_states_are_in_the_models_names():
    model = load(COUPONS, "draws")
    assert model.states.describe(model.start.states[0]) == "have=(false, false, false), buyer=buy, k=0"


def test_a_value_passes_between_automata_through_levels():
    sent = [to("done", ("wire", k, -1), p=p) for k, p in [(1, 0.25), (2, 0.75)]]
    received = [to("l", ("got", op("+", "got", 1), 1), ("got", op("*", "wire", 2)))]
    model = {
        "type": "mdp",
        "variables": [variable("wire", "int", 0, transient=True)],
        "automata": [
            automaton("sender", ["ready", "done"], {"location": "ready", "action": "send", "destinations": sent}),
            automaton(
                "receiver",
                ["l"],
                {"location": "l", "action": "get", "destinations": received},
                variables=[variable("got", bounded(5), 0)],
            ),
        ],
        "system": {
            "elements": [{"automaton": name} for name in ("sender", "receiver", "receiver")],
            "syncs": [{"synchronise": ["send", "get", None], "result": "left"}, {"synchronise": ["send", None, "get"]}],
        },
    }
    assert answer(model, "Pmax=? [ F receiver_3_got=5 ]") == "3/4"
    assert answer(model, "Pmin=? [ F receiver_2_got=3 | receiver_3_got=3 ]") == "1/4"
    assert load(model, "Pmax=? [ F false ]").action_names == ["left", "send", "deadlock"]


def test_a_variable_without_an_initial_value_starts_anywhere_that_is_allowed():
    model = {
        "type": "dtmc",
        "variables": [{"name": "x", "type": bounded(9)}],
        "restrict-initial": {"exp": op("=", op("%", "x", 4), 1)},
        "automata": [automaton("a", ["l"])],
        "system": {"elements": [{"automaton": "a"}]},
    }
    assert list(load(model, "P=? [ F x=1 ]").states) == [1, 5, 9]


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["type"], "pta", "clocks are not supported"),
        (["type"], "ma", "Markov automata and continuous-time MDPs are not supported"),
        (["variables", 0, "initial-value", "length"], 2, "the index would be 2, outside 0..1"),
        (["automata", 0, "variables", 0, "type"], "real", "real variables in the state are not supported"),
        (["automata", 0, "edges", 1, "location"], "fiel", "did you mean file?"),
        (["automata", 0, "edges", 1, "gaurd"], {"exp": False}, 'the member "gaurd" is not expected here'),
        (["automata", 0, "edges", 1, "action"], "a", "edges with actions run only in synchronisations"),
        (["automata", 0, "edges", 1, "destinations"], 3, '"destinations" must be a list'),
        (["automata", 0, "edges", 1, "destinations", 0, "probability"], {"exp": 0.5}, "sum to 1/2, not 1"),
        (["properties", 0, "name"], "other", "has no property draws"),
    ],
)
def test_a_faulty_model_is_refused(path, value, message):
    model = place = copy.deepcopy(COUPONS)
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    assert message in refusal(model, "draws")


def test_an_error_points_at_its_object():
    text = '{"jani-version": 1, "name": "} {", "type": "dtmc",\n "system": {"elements": [\n  {"automaton": "a"}]}}'
    assert refusal(text).startswith("m:3:3: error: there is no automaton a")
    assert refusal(text[:-2]).startswith("m:3:22: error: this is not JSON")
    assert "bounds in real time are not supported" in refusal(COUPONS, "timed")
