"""A JANI model as a network. An automaton's location is one more variable."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from mdpdsl.core.diagnostics import did_you_mean
from mdpdsl.core.limits import MAX_SLOTS
from mdpdsl.core.states import Variable
from mdpdsl.guarded import network, terms
from mdpdsl.guarded.jani.document import JsonObject
from mdpdsl.guarded.jani.expressions import Expressions
from mdpdsl.guarded.namespace import Namespace
from mdpdsl.guarded.network import Destination, GuardedCommand, ModelType, Network, Rewards, Synchronisation, Update
from mdpdsl.guarded.properties import unsupported
from mdpdsl.guarded.terms import ARRAY, BOOLEAN, NUMBER, Term, leaves, literal, operation
from mdpdsl.language.syntax import Place

_TYPES: dict[str, ModelType] = {"mdp": "mdp", "dtmc": "dtmc", "ctmc": "ctmc"}
_BEYOND = dict.fromkeys(["ta", "pta", "sta", "ha", "pha", "sha"], "clocks")
_BEYOND |= dict.fromkeys(["ma", "ctmdp"], "Markov automata and continuous-time MDPs")


class Automata:
    def __init__(self, model: JsonObject, names: Namespace) -> None:
        self.model, self.names = model, names
        if (type := model.get("type", str)) not in _TYPES:
            raise unsupported(model.at, _BEYOND.get(type, f"models of the type {type}"))
        model.only(
            *("jani-version", "name", "metadata", "type", "features", "actions", "constants", "variables"),
            *("restrict-initial", "properties", "automata", "system", "functions"),
        )
        self.type, self.expressions = _TYPES[type], Expressions(names, _by_name(model, "functions"))
        self.variables: list[Variable] = []
        self.starts: list[Term] = []
        self.transients: dict[str, Term] = {}
        self.defaults: dict[str, Term] = {}
        for constant in model.objects("constants"):
            value = partial(self.expressions.member, constant, "value") if "value" in constant else None
            names.define_constant(constant.at, constant.get("name", str), _base_type(constant), value)

    def network(self) -> Network:
        model, system = self.model, self.model.get("system", JsonObject).only("elements", "syncs")
        for declaration in model.objects("variables"):
            self._declare(declaration, declaration.get("name", str), self.expressions)
        self.starts.append(self.expressions.wrapped(model, "restrict-initial", True))
        automata = _by_name(model, "automata")
        elements = [self._element(element, automata) for element in system.objects("elements")]
        uses = Counter(variable.get("name", str) for each in elements for variable in each.objects("variables"))
        edges = [self._edges(automaton, self._title(elements, k), uses) for k, automaton in enumerate(elements)]
        if not self.variables:
            self.variables.append(Variable("state", range(1)))
        steps = [step for own in edges for step in own.pop(None, [])]
        for sync in system.objects("syncs"):
            actions = sync.only("synchronise", "result").get("synchronise", list)
            named = [action for action in actions if action is not None]
            if len(actions) != len(edges) or not named or not all(isinstance(action, str) for action in named):
                raise sync.at.error("a synchronisation has an action or null for each element, and at least one action")
            taken = [own.get(action, []) for own, action in zip(edges, actions, strict=True) if action is not None]
            parts = [[step.parts[0][0] for step in part] for part in taken]
            label = sync.get("result", str, "")
            steps.append(Synchronisation(label, parts, label or named[0]))
        if not system.objects("syncs") and any(edges):
            message = "edges with actions run only in synchronisations, and the system has none"
            raise system.at.error(message, 'list them under "syncs"')
        rewards = {name: partial(self.rewards, name) for name, value in self.defaults.items() if value.kind == NUMBER}
        initial = operation(model.at, "and", *self.starts)
        return Network(
            model.at, self.type, self.names, self.variables, initial, steps, rewards, self.transients, self.defaults
        )

    def rewards(self, name: str) -> Rewards:
        """A transient number as PRISM's reward structure: its value in a state, and what a step makes of it."""
        value = terms.variable(self.model.at, name, NUMBER)
        return Rewards(value, step=operation(value.at, "-", value, self.defaults[name]))

    def _element(self, element: JsonObject, automata: dict[str, JsonObject]) -> JsonObject:
        if element.only("automaton", "input-enable").each("input-enable", str):
            raise unsupported(element.at, "input-enabled actions")
        if (name := element.get("automaton", str)) not in automata:
            raise element.at.error(f"there is no automaton {name}", did_you_mean(name, automata))
        members = "name", "variables", "restrict-initial", "locations", "initial-locations", "edges", "functions"
        return automata[name].only(*members)

    def _title(self, elements: Sequence[JsonObject], k: int) -> str:
        """The name of an automaton, with a number where the system has it more than once."""
        return elements[k].get("name", str) + f"_{k + 1}" * (elements.count(elements[k]) > 1)

    def _declare(self, declaration: JsonObject, name: str, expressions: Expressions) -> Term:
        """The term that stands for a new variable."""
        at, type = declaration.only("name", "type", "transient", "initial-value").at, declaration["type"]
        start = expressions.member(declaration, "initial-value") if "initial-value" in declaration else None
        is_transient, is_array = declaration.get("transient", bool, False), _base_type(declaration) == "array"
        if start is None and (is_transient or is_array):
            raise at.error(f"{name} needs an initial value")
        while isinstance(type, JsonObject) and type.get("kind", str) == "array":
            declaration, type = type, type["base"]
        base = _base_type(declaration, "base" if is_array else "type")
        kind, items = (
            BOOLEAN if base == "bool" else NUMBER,
            leaves(start.expect(ARRAY)) if start and is_array else [start],
        )
        if not 0 < len(items) <= MAX_SLOTS:
            raise at.error(f"an array must have from 1 to {MAX_SLOTS:,} items")
        variable = Variable(name, network.BOOLEANS, len(items) if is_array else None)
        if base == "real" and not is_transient:
            raise unsupported(at, "real variables in the state")
        if base == "int" and not is_transient:
            is_bounded = isinstance(type, JsonObject)
            ends = (expressions.member(type, end) if is_bounded and end in type else None for end in _BOUNDS)
            variable = replace(variable, domain=network.domain(at, name, *ends))
        slots = [terms.variable(at, slot, kind) for slot in variable.slots]
        for slot, term, item in zip(variable.slots, slots, items, strict=True):
            if item and is_transient:
                self.transients[slot] = self.defaults[slot] = literal(at, item.expect(kind).constant())
            elif item:
                self.starts.append(operation(at, "==", term, item))
        self.variables += [variable] * (not is_transient)
        whole = _shaped(start, iter(slots)) if start and is_array else slots[0]
        self.names.define(at, name, lambda: whole)
        return whole

    def _edges(self, automaton: JsonObject, title: str, uses: Counter[str]) -> dict[str | None, list[Synchronisation]]:
        """Each edge as a step of its own, by its action."""
        functions = {**self.expressions.functions, **_by_name(automaton, "functions")}
        local: dict[str, Term] = {}
        expressions = Expressions(self.names, functions, local)
        locations = _Locations(automaton, self.names.unused(title))
        if len(locations.names) > 1:
            self.variables.append(Variable(locations.variable, tuple(locations.names)))
            self.names.define(automaton.at, locations.variable, lambda: locations.term)
        for declaration in automaton.objects("variables"):
            name = declaration.get("name", str)
            shown = name if uses[name] == 1 and name not in self.names else self.names.unused(f"{title}_{name}")
            local[name] = self._declare(declaration, shown, expressions)
        first = [locations.is_at(automaton.at, name) for name in automaton.each("initial-locations", str)]
        self.starts += [operation(automaton.at, "or", *first), expressions.wrapped(automaton, "restrict-initial", True)]
        for name, location in locations.names.items():
            self._set_transients(location, locations.is_at(location.at, name), expressions)
        edges: dict[str | None, list[Synchronisation]] = {}
        for k, edge in enumerate(automaton.objects("edges"), 1):
            step = Synchronisation("", [[self._command(edge, locations, expressions)]], f"{title}.{k}")
            edges.setdefault(edge.get("action", str) if "action" in edge else None, []).append(step)
        return edges

    def _set_transients(self, location: JsonObject, is_here: Term, expressions: Expressions) -> None:
        if "time-progress" in location:
            raise unsupported(location.at, "clocks")
        for assignment in location.only("name", "transient-values").objects("transient-values"):
            for update in _updates(assignment, expressions):
                if update.name not in self.transients:
                    raise assignment.at.error(f"a location sets only transient variables, and {update.name} is none")
                if not update.value.reads.isdisjoint(self.transients):
                    raise assignment.at.error("the value of a transient variable cannot depend on another")
                applies = operation(assignment.at, "and", is_here, update.condition or is_here)
                before = self.transients[update.name]
                self.transients[update.name] = operation(assignment.at, "?", applies, update.value, before)

    def _command(self, edge: JsonObject, locations: "_Locations", expressions: Expressions) -> GuardedCommand:
        at = edge.only("location", "action", "rate", "guard", "destinations", "assignments").at
        source, ends = edge.get("location", str), edge.objects("destinations")
        if not ends or ("rate" in edge and self.type != "ctmc"):
            raise at.error("only an edge of a ctmc has a rate" if ends else "an edge needs a destination")
        weights = network.distribution(at, [expressions.wrapped(end, "probability", 1) for end in ends])
        if "rate" in edge:  # where it is 0, the probabilities are often 0/0
            rate, zero = operation(at, "weight", expressions.wrapped(edge, "rate", 1)), literal(at, 0)
            is_zero = operation(at, "==", rate, zero)
            weights = [operation(at, "?", is_zero, zero, operation(at, "*", rate, weight)) for weight in weights]
        destinations = []
        for weight, end in zip(weights, ends, strict=True):
            written = [
                *edge.objects("assignments"),
                *end.only("location", "probability", "assignments").objects("assignments"),
            ]
            updates = [update for assignment in written for update in _updates(assignment, expressions)]
            if (target := end.get("location", str)) != source:
                updates.append(Update(locations.variable, locations.position(end.at, target)))
            destinations.append(Destination(weight, updates))
        guard = operation(at, "and", locations.is_at(at, source), expressions.wrapped(edge, "guard", True))
        return GuardedCommand(at, guard, destinations)


_BOUNDS = "lower-bound", "upper-bound"


class _Locations:
    def __init__(self, automaton: JsonObject, variable: str) -> None:
        self.names, self.variable = _by_name(automaton, "locations"), variable
        self._positions = {name: k for k, name in enumerate(self.names)}
        self.term = terms.variable(automaton.at, variable, NUMBER) if len(self.names) > 1 else literal(automaton.at, 0)

    def position(self, at: Place, name: str) -> Term:
        if name not in self.names:
            raise at.error(f"there is no location {name}", did_you_mean(name, self.names))
        return literal(at, self._positions[name])

    def is_at(self, at: Place, name: str) -> Term:
        return operation(at, "==", self.term, self.position(at, name))


def _by_name(owner: JsonObject, key: str) -> dict[str, JsonObject]:
    found: dict[str, JsonObject] = {}
    for item in owner.objects(key):
        if found.setdefault(name := item.get("name", str), item) is not item:
            raise item.at.error(f"{name} is declared twice")
    return found


def _base_type(declaration: JsonObject, key: str = "type") -> str:
    """int, real, bool or array."""
    type = declaration[key]
    if isinstance(type, JsonObject):
        type = type["base"] if (kind := type.get("kind", str)) == "bounded" else kind
    if type in ("clock", "continuous"):
        raise unsupported(declaration.at, "clocks")
    if type in ("datatype", "option"):
        raise unsupported(declaration.at, "datatypes and options")
    if type not in ("int", "real", "bool", "array"):
        raise declaration.at.error("a type is bool, int, real, or of the kind bounded or array")
    return str(type)


def _shaped(like: Term, items: Iterator[Term]) -> Term:
    if like.kind != ARRAY:
        return next(items)
    return operation(like.at, "array", *[_shaped(part, items) for part in like.operands])


def _updates(assignment: JsonObject, expressions: Expressions) -> Iterator[Update]:
    """One for each slot that the assignment may write."""
    at, value = assignment.only("ref", "value", "index").at, expressions.member(assignment, "value")
    level = expressions.member(assignment, "index").integer() if "index" in assignment else 0
    for condition, target in _targets(at, assignment["ref"], expressions):
        slots, values = leaves(target), leaves(value)
        if len(slots) != len(values):
            raise unsupported(at, "arrays that change their length")
        for slot, item in zip(slots, values, strict=True):
            if slot.operands or not slot.reads:
                raise at.error("only a variable can be assigned")
            yield Update(min(slot.reads), item.expect(slot.kind), level, None if condition.value else condition)


def _targets(at: Place, reference: object, expressions: Expressions) -> Iterator[tuple[Term, Term]]:
    """What a reference may mean, each with the condition that it does."""
    if not isinstance(reference, JsonObject) or reference["op"] != "aa":
        yield literal(at, True), expressions.term(at, reference)
        return
    for condition, array in _targets(at, reference["exp"], expressions):
        items = array.expect(ARRAY).operands
        index = terms.within(expressions.member(reference, "index"), range(len(items)), "the index")
        for k, item in enumerate(items):
            picked = operation(at, "and", condition, operation(at, "==", index, literal(at, k)))
            if picked.value is not False:
                yield picked, item
