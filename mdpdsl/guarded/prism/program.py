"""A PRISM program as a network."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from mdpdsl.core.diagnostics import Source, did_you_mean
from mdpdsl.core.states import Variable
from mdpdsl.guarded import network, terms
from mdpdsl.guarded.namespace import Namespace
from mdpdsl.guarded.network import Destination, GuardedCommand, ModelType, Network, Rewards, Synchronisation, Update
from mdpdsl.guarded.prism.parser import Names, Passage, Tree, whole
from mdpdsl.guarded.terms import BOOLEAN, NUMBER, Term, literal, operation
from mdpdsl.language.syntax import Place

_TYPES: dict[str, ModelType] = {"nondeterministic": "mdp", "probabilistic": "dtmc", "stochastic": "ctmc"}
_TYPES |= {name: name for name in _TYPES.values()}


def read_program(source: Source, names: Namespace) -> Network:
    return _Program(Passage(whole(source), "program"), names).network()


def define(text: Passage, statement: Tree, names: Namespace) -> None:
    """A constant, a formula or a label, which a file of properties may have too."""
    *types, name, value = statement.children
    definition = None if value is None else partial(text.term, value, names.term)
    if statement.data == "constant":
        type = {"const": "int", "int": "int", "bool": "bool"}.get(types[0].children[-1], "real")
        names.define_constant(text.place(name), str(name), type, definition)
    elif statement.data == "label":
        names.define(text.place(name), str(name), lambda: text.term(value, names.term).expect(BOOLEAN))
    elif definition:
        names.define(text.place(name), str(name), definition)


class _Program:
    def __init__(self, text: Passage, names: Namespace) -> None:
        self.text, self.names, self.top = text, names, Place(text.at.source, 0, 0)
        self.statements: dict[str, list[Tree]] = defaultdict(list)
        for statement in text.tree.children:
            self.statements["module" if statement.data == "renamed" else statement.data].append(statement)
            if statement.data in ("constant", "formula", "label"):
                define(text, statement, names)
        for kind, word in ("model_type", "model type"), ("initial", "init"), ("system", "system"):
            for second in self.statements[kind][1:]:
                raise text.place(second).error(f"this is a second {word}")
        self.type = next((_TYPES[tree.children[0]] for tree in self.statements["model_type"]), _TYPES["mdp"])
        self.formulas = {str(tree.children[0]): tree.children[1] for tree in self.statements["formula"]}
        self.modules = self._modules()
        self.owners: dict[str, str | None] = {}  # the module of each variable; None for a global one

    def network(self) -> Network:
        declared: list[tuple[Tree, str | None, dict[str, str]]]
        declared = [(tree.children[0], None, {}) for tree in self.statements["global"]]
        for module, (body, renaming) in self.modules.items():
            declared += [(tree, module, renaming) for tree in body if tree.data == "variable"]
        if not declared:
            raise self.top.error("the model has no variables")
        for tree, owner, renaming in declared:
            self._declare(tree, owner, renaming)
        variables, starts = zip(*(self._variable(tree, renaming) for tree, _, renaming in declared), strict=True)
        initial = operation(self.top, "and", *starts)
        for tree in self.statements["initial"]:
            initial = self.text.term(tree.children[0], self.names.term).expect(BOOLEAN)
        alone = {module: self._steps(module) for module in self.modules}
        steps = self._system(dict(alone))
        rewards = self._rewards({step.label for own in (steps, *alone.values()) for step in own})
        return Network(self.top, self.type, self.names, variables, initial, steps, rewards)

    def _modules(self) -> dict[str, tuple[Sequence[Tree], dict[str, str]]]:
        """The body of each, and its renaming."""
        plain = {tree.children[0]: tree.children[1:] for tree in self.statements["module"] if tree.data == "module"}
        modules: dict[str, tuple[Sequence[Tree], dict[str, str]]] = {}
        for tree in self.statements["module"]:
            name, *body = tree.children
            renaming: dict[str, str] = {}
            if name in modules:
                raise self.text.place(name).error(f"there is already a module {name}")
            if tree.data == "renamed":
                base, *pairs = body
                if base not in plain:
                    message = f"there is no module {base} that is written out"
                    raise self.text.place(base).error(message, did_you_mean(base, plain))
                for old, new in (pair.children for pair in pairs):
                    if old in renaming:
                        raise self.text.place(old).error(f"{old} is renamed twice")
                    renaming[str(old)] = str(new)
                body = plain[base]
                for kept in {part.children[0] for part in body if part.data == "variable"} - renaming.keys():
                    raise self.text.place(name).error(f"{name} must rename the variable {kept} of {base}")
            modules[str(name)] = body, renaming
        return modules

    def _renamed(self, renaming: Mapping[str, str]) -> Names:
        """Formulas are written out before a module is renamed, so the renaming reaches into them."""
        expanded: dict[str, Term] = {}

        def term(at: Place, name: str) -> Term:
            if name not in self.formulas:
                return self.names.term(at, renaming.get(name, name))
            if name not in expanded:
                self.names.term(at, name)  # refuses one that refers to itself
                expanded[name] = self.text.term(self.formulas[name], term)
            return expanded[name]

        return term if renaming else self.names.term

    def _declare(self, tree: Tree, owner: str | None, renaming: Mapping[str, str]) -> None:
        written, type, _ = tree.children
        at, name = self.text.place(written), renaming.get(written, str(written))
        self.owners[name], kind = owner, BOOLEAN if type.children == ["bool"] else NUMBER
        self.names.define(at, name, lambda: terms.variable(at, name, kind))

    def _variable(self, tree: Tree, renaming: Mapping[str, str]) -> tuple[Variable, Term]:
        """A variable, and the condition that it has its initial value."""
        written, type, start = tree.children
        at, name, names = self.text.place(written), renaming.get(written, str(written)), self._renamed(renaming)
        if start is not None and self.statements["initial"]:
            raise self.text.place(start).error("a variable cannot have an initial value beside init ... endinit")
        value = None if start is None else self.text.term(start, names)
        if type.children == ["bool"]:
            variable, value = Variable(name, network.BOOLEANS), value or literal(at, False)
        else:
            bounds = [self.text.term(end, names) for end in type.children] if type.data == "bounds" else [None, None]
            values = network.domain(at, name, *bounds)
            variable = Variable(name, values)
            value = terms.within(value, values, f"the initial {name}") if value else bounds[0] or literal(at, 0)
        return variable, operation(at, "==", self.names.term(at, name), literal(value.at, value.constant()))

    def _steps(self, module: str) -> list[Synchronisation]:
        """What a module does alone. A command without a label is named by its number in the module."""
        body, renaming = self.modules[module]
        names, steps = self._renamed(renaming), dict[str, tuple[str, list[GuardedCommand]]]()
        for k, tree in enumerate((tree for tree in body if tree.data == "command"), 1):
            written, guard, *ends = tree.children
            at, label = self.text.place(guard), renaming.get(written, str(written or ""))
            weights = [
                self.text.term(end.children[0], names) if end.data != "updates" else literal(at, 1) for end in ends
            ]
            if self.type == "ctmc":
                weights = [operation(weight.at, "weight", weight) for weight in weights]
            else:
                weights = network.distribution(at, weights)
            destinations = [
                Destination(weight, self._updates(end if end.data == "updates" else end.children[1], module, names))
                for weight, end in zip(weights, ends, strict=True)
            ]
            command = GuardedCommand(at, self.text.term(guard, names).expect(BOOLEAN), destinations)
            steps.setdefault(label or f"{module}.{k}", (label, []))[1].append(command)
        return [Synchronisation(label, [commands], name) for name, (label, commands) in steps.items()]

    def _updates(self, tree: Tree, module: str, names: Names) -> list[Update]:
        updates: dict[str, Update] = {}
        for primed, value in (update.children for update in tree.children):
            at, written = self.text.place(primed), primed.rstrip("' \t")
            name = self.modules[module][1].get(written, written)
            if name not in self.owners:
                raise at.error(f"there is no variable {name}", did_you_mean(name, self.owners))
            if self.owners[name] not in (None, module):
                raise at.error(f"{module} cannot update {name}, which belongs to {self.owners[name]}")
            if name in updates:
                raise at.error(f"{name} is updated twice")
            updates[name] = Update(name, self.text.term(value, names).expect(self.names.term(at, name).kind))
        return list(updates.values())

    def _system(self, modules: dict[str, list[Synchronisation]]) -> list[Synchronisation]:
        def composed(tree: Tree) -> list[Synchronisation]:
            first, *others = tree.children
            if tree.data == "instance":
                if first not in modules:
                    raise self.text.place(first).error(f"there is no module {first}, or it is in the system twice")
                return modules.pop(first)
            if tree.data in ("hiding", "relabelling"):
                is_hiding = tree.data == "hiding"
                new = (
                    dict.fromkeys(others[0].children, "")
                    if is_hiding
                    else dict(zip(others[::2], others[1::2], strict=True))
                )
                return [_relabelled(step, str(new.get(step.label, step.label))) for step in composed(first)]
            shared = set(others[0].children if tree.data == "synchronised" else ())
            return _parallel(composed(first), composed(others[-1]), None if tree.data == "parallel" else shared)

        for tree in self.statements["system"]:
            steps = composed(tree.children[0])
            if modules:
                raise self.text.place(tree).error(f"the system leaves out the module {min(modules)}")
            return steps
        steps = []
        for own in modules.values():
            steps = _parallel(steps, own, None)
        return steps

    def _rewards(self, labels: set[str]) -> dict[str, Callable[[], Rewards]]:
        """One without a name goes by its number."""
        structures: dict[str, Callable[[], Rewards]] = {}
        for k, (label, *items) in enumerate((tree.children for tree in self.statements["rewards"]), 1):
            if (name := label[1:-1] if label else str(k)) in structures:
                raise (self.text.place(label) if label else self.top).error(f"there are two rewards called {name}")
            structures[name] = partial(self._structure, items, labels)
        return structures

    def _structure(self, items: Sequence[Tree], labels: set[str]) -> Rewards:
        amounts: dict[str | None, list[Term]] = defaultdict(list)
        for item in items:
            at = self.text.place(item)
            guard, value = (self.text.term(part, self.names.term) for part in item.children[-2:])
            label = str(item.children[0] or "") if item.data == "step_reward" else None
            if label and label not in labels:
                raise at.error(f"no command has the label {label}", did_you_mean(label, labels))
            amounts[label].append(operation(at, "?", guard, value.expect(NUMBER), literal(at, 0)))
        totals = {label: operation(parts[0].at, "+", *parts) for label, parts in amounts.items()}
        return Rewards(totals.get(None), {label: total for label, total in totals.items() if label is not None})


def _relabelled(step: Synchronisation, label: str) -> Synchronisation:
    return replace(step, label=label, name=label or step.name)


def _parallel(
    left: list[Synchronisation], right: list[Synchronisation], shared: set[str] | None
) -> list[Synchronisation]:
    """Both sides take a shared label together. By default they share those that both have."""
    if shared is None:
        shared = {step.label for step in left} & {step.label for step in right} - {""}
    steps = []
    for step in left:
        partners = [other.parts for other in right if other.label == step.label] if step.label in shared else [[]]
        steps += [replace(step, parts=[*step.parts, *parts]) for parts in partners]
    return steps + [step for step in right if step.label not in shared]
