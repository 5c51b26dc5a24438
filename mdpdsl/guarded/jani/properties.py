"""The properties of a JANI model."""

from dataclasses import replace
from functools import partial

from mdpdsl.guarded.jani.document import JsonObject
from mdpdsl.guarded.jani.expressions import RELATIONS, Expressions
from mdpdsl.guarded.network import Network, Rewards
from mdpdsl.guarded.properties import (
    ListedProperty,
    Objective,
    Property,
    check_fold,
    step_bound,
    threshold,
    unsupported,
)
from mdpdsl.guarded.terms import BOOLEAN, NUMBER, Term, literal, operation, substituted

_QUERIES = ("Pmin", "Pmax", "Emin", "Emax", "Smin", "Smax")
_FOLDS = {"∀": "forall", "∃": "exists"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_BEYOND = dict.fromkeys(["time-bounds", "time-instant"], "bounds in real time")
_BEYOND |= dict.fromkeys(["reward-bounds", "reward-instants"], "bounds on rewards")


def listed_properties(model: JsonObject, expressions: Expressions, network: Network) -> list[ListedProperty]:
    read = _JaniProperties(expressions, network).property
    return [
        ListedProperty(item.at, item.get("name", str), "", partial(read, item, "expression"))
        for item in model.objects("properties")
    ]


def _is_query(written: object) -> bool:
    return isinstance(written, JsonObject) and written.members.get("op") in _QUERIES


class _JaniProperties:
    def __init__(self, expressions: Expressions, network: Network) -> None:
        self.expressions, self.network = expressions, network

    def property(self, owner: JsonObject, key: str) -> Property:
        node = owner[key]
        op = node.get("op", str) if isinstance(node, JsonObject) else None
        if op == "filter" and key == "expression":
            states, fold = node["states"], node.get("fun", str)
            is_initial = isinstance(states, JsonObject) and states.members.get("op") == "initial"
            found = replace(self.property(node, "values"), over=None if is_initial else self._condition(node, "states"))
            return found if fold == "values" else check_fold(node.at, replace(found, fold=_FOLDS.get(fold, fold)))
        if op in _QUERIES:
            return Property(self._objective(node))
        if op in RELATIONS and _is_query(node["left"]) != _is_query(node["right"]):
            query, bound = ("left", "right") if _is_query(node["left"]) else ("right", "left")
            relation = RELATIONS[op] if query == "left" else _MIRRORED.get(RELATIONS[op], RELATIONS[op])
            return Property(
                self._objective(node[query]), threshold(relation, self.expressions.member(node, bound), False)
            )
        raise unsupported(node.at if isinstance(node, JsonObject) else owner.at, "expressions around a property")

    def _objective(self, node: JsonObject) -> Objective:
        op = node["op"]
        objective = {"P": self._probability, "E": self._expectation, "S": self._long_run}[op[0]](node)
        return replace(objective, minimize=op[1:] == "min")

    def _probability(self, node: JsonObject) -> Objective:
        path = self._timeless(node.only("op", "exp").get("exp", JsonObject))
        if (op := path["op"]) not in ("U", "F", "G"):
            raise unsupported(path.at, "LTL formulas")
        first, last = 0, None
        if "step-bounds" in path.only("op", "step-bounds", *(("left", "right") if op == "U" else ["exp"])):
            bounds = path.get("step-bounds", JsonObject).only("lower", "lower-exclusive", "upper", "upper-exclusive")
            if "lower" in bounds:
                first = step_bound(self.expressions.member(bounds, "lower"), bounds.get("lower-exclusive", bool, False))
            if "upper" in bounds:
                last = step_bound(self.expressions.member(bounds, "upper"), -bounds.get("upper-exclusive", bool, False))
        if op == "G":
            return Objective("always", self._condition(path, "exp"), first_step=first, last_step=last)
        hold = self._condition(path, "left") if op == "U" else literal(path.at, True)
        goal = self._condition(path, "right" if op == "U" else "exp")
        return Objective("until", hold, goal, first_step=first, last_step=last)

    def _expectation(self, node: JsonObject) -> Objective:
        self._timeless(node).only("op", "exp", "accumulate", "reach", "step-instant")
        if not node.each("accumulate", str):
            raise unsupported(node.at, "instantaneous rewards")
        rewards = self._rewards(node, self.expressions.member(node, "exp").expect(NUMBER))
        if "step-instant" not in node:
            return (
                Objective("reach", None, self._condition(node, "reach"), rewards)
                if "reach" in node
                else Objective("total", rewards=rewards)
            )
        if "reach" in node:
            raise unsupported(node.at, "rewards with both a goal and a bound")
        return Objective("total", rewards=rewards, last_step=step_bound(self.expressions.member(node, "step-instant")))

    def _long_run(self, node: JsonObject) -> Objective:
        at, value = node.only("op", "exp", "accumulate").at, self.expressions.member(node, "exp")
        if value.kind == BOOLEAN:
            return Objective("average", rewards=Rewards(operation(at, "?", value, literal(at, 1), literal(at, 0))))
        if "accumulate" in node:
            return Objective("average", rewards=self._rewards(node, value.expect(NUMBER)))
        change = operation(at, "-", value, substituted(value, self.network.defaults))
        is_transient = value.reads <= self.network.transients.keys()
        return Objective("average", rewards=Rewards(value, step=change if is_transient else None))

    def _rewards(self, node: JsonObject, value: Term) -> Rewards:
        """In discrete time, a state pays for `time` as it does for `exit`."""
        when, is_continuous = set(node.each("accumulate", str)), self.network.type == "ctmc"
        if not when <= {"steps", "time", "exit"}:
            raise node.at.error('"accumulate" takes steps, time and exit')
        if "steps" in when and not value.reads <= self.network.transients.keys():
            raise unsupported(node.at, "rewards for steps that read the state")
        state = value if "time" in when or ("exit" in when and not is_continuous) else None
        labels = {step.label for step in self.network.synchronisations} if "exit" in when and is_continuous else set()
        on_exit = dict.fromkeys(labels, value)
        return Rewards(state, on_exit, value if "steps" in when else None)

    def _timeless(self, node: JsonObject) -> JsonObject:
        for member, feature in _BEYOND.items():
            if member in node:
                raise unsupported(node.at, feature)
        return node

    def _condition(self, owner: JsonObject, key: str) -> Term:
        return self.expressions.member(owner, key).expect(BOOLEAN)
