"""From a PRISM or JANI file to the model of one of its properties."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from mdpdsl.compiler.constants import layered
from mdpdsl.compiler.criterion import changes_criterion, overridden
from mdpdsl.compiler.evaluation.headroom import headroom
from mdpdsl.compiler.findings import located
from mdpdsl.core.arrays import Array, Ints
from mdpdsl.core.diagnostics import Diagnostic, Source, Span, SpecError, did_you_mean
from mdpdsl.core.model import Model, Overrides
from mdpdsl.core.numbers import ONE
from mdpdsl.core.policy import Policy
from mdpdsl.guarded.building.models import build_model
from mdpdsl.guarded.errors import PropertyNeeded
from mdpdsl.guarded.jani.automata import Automata
from mdpdsl.guarded.jani.document import read_json
from mdpdsl.guarded.jani.properties import listed_properties
from mdpdsl.guarded.namespace import Namespace
from mdpdsl.guarded.network import Network, Rewards
from mdpdsl.guarded.prism.parser import whole
from mdpdsl.guarded.prism.program import read_program
from mdpdsl.guarded.prism.properties import read_properties, written_property
from mdpdsl.guarded.properties import ListedProperty, Objective, Property
from mdpdsl.language.syntax import Place

Reader = Callable[[Source, Namespace], tuple[Network, list[ListedProperty]]]


def parse_prism(
    source: Source, overrides: Overrides, property: str | int | None = None, props: Source | None = None
) -> Model:
    return GuardedOrigin(_prism, source, overrides, property, props).build()


def parse_jani(
    source: Source, overrides: Overrides, property: str | int | None = None, props: Source | None = None
) -> Model:
    return GuardedOrigin(_jani, source, overrides, property, props).build()


def _prism(source: Source, names: Namespace) -> tuple[Network, list[ListedProperty]]:
    return read_program(source, names), []


def _jani(source: Source, names: Namespace) -> tuple[Network, list[ListedProperty]]:
    model = read_json(source)
    automata = Automata(model, names)
    network = automata.network()
    return network, listed_properties(model, automata.expressions, network)


@dataclass(frozen=True, eq=False)
class GuardedOrigin:
    """The `Origin` of a PRISM or JANI model: all that it takes to build it again."""

    reader: Reader
    source: Source
    overrides: Overrides
    chosen: str | int | None
    props: Source | None
    places: Sequence[Place] = ()  # of each command
    command: Ints | None = None  # of each choice
    policy_names: Sequence[str] = ()

    @headroom()
    def build(self, symbols: Sequence[str] = ()) -> Model:
        try:
            with located(Place(self.source, 0, 0)), _collector_paused():
                return self._built(symbols)
        except MemoryError:
            raise SpecError(f"{self.source.name} is larger than memory holds") from None
        except RecursionError:
            raise SpecError(f"the expressions of {self.source.name} are nested too deep") from None

    def policy(self, name: str) -> Policy:
        raise SpecError(f"{self.source.name} has no policy {name}")

    def span(self, choice: int) -> Span | None:
        at = self.places[self.command[choice]] if self.command is not None and self.command[choice] >= 0 else None
        return at.span if at and at.start else None

    def argument(self, name: str, choices: Ints) -> Array:
        raise SpecError(f"the actions of {self.source.name} have no arguments")

    def recompile(self, overrides: Overrides) -> Model:
        return replace(self, overrides=layered(self.overrides, overrides)).build()

    def symbolic(self, names: Sequence[str]) -> Model:
        model = self.build(names)
        if model.irrational:
            raise SpecError(replace(model.irrational, message="this number is irrational, so there are no formulas"))
        return model

    @headroom()
    def constant(self, name: str) -> object:
        return self._read(())[0].names.value(name)

    def _read(self, symbols: Sequence[str]) -> tuple[Network, list[ListedProperty]]:
        names = Namespace(self.overrides.constants, symbols)
        network, listed = self.reader(self.source, names)
        names.define(network.at, '"init"', lambda: network.initial)
        names.define(network.at, '"deadlock"', network.deadlock)
        listed = read_properties(self.props, network) if self.props else listed
        names.check_given()
        return network, listed

    def _built(self, symbols: Sequence[str]) -> Model:
        network, listed = self._read(symbols)
        has_criterion = changes_criterion(self.overrides)
        if has_criterion and self.chosen is None and not self.props:
            rewards = next(iter(network.rewards.values()), Rewards)()
            title, asked = "", Property(Objective("total", rewards=rewards))
        else:
            chosen = self._choose(network, listed)
            title, asked = _title(chosen), chosen.read()
        if has_criterion and (asked.objective.kind != "total" or network.type == "ctmc"):
            help = "only R=? [ C ] of an mdp or a dtmc takes another criterion"
            raise SpecError(Diagnostic("here the property sets the discount and the horizon", help=help))
        model, places, command = build_model(network, asked, title)
        if has_criterion:
            model = replace(model, criterion=overridden(replace(model.criterion, discount=ONE), self.overrides))
        origin = replace(self, places=places, command=command)
        return replace(model, origin=origin, query=None if has_criterion else model.query)

    def _choose(self, network: Network, listed: Sequence[ListedProperty]) -> ListedProperty:
        chosen, holder = self.chosen, (self.props or self.source).name
        if isinstance(chosen, str):
            if len(named := [each for each in listed if each.name == chosen.strip().strip('"')]) > 1:
                raise named[1].at.error(f"there are two properties called {chosen}", "choose one by its number")
            if named:
                return named[0]
            if "[" in chosen or "?" in chosen:
                return written_property(whole(Source("--property", chosen.strip().removesuffix(";"))), network)
        if not listed:
            help = """give --props FILE, or a property's text, such as --property 'Pmax=? [ F "goal" ]'"""
            raise SpecError(
                Diagnostic(f"{holder} has no {'properties' if chosen is None else f'property {chosen}'}", help=help)
            )
        numbered = {str(k): each for k, each in enumerate(listed, 1)}
        if str(chosen).strip() in numbered or (chosen is None and len(listed) == 1):
            return numbered.get(str(chosen).strip(), listed[0])
        known = [each.name or k for k, each in numbered.items()]
        help = f"choose one with --property: {', '.join(known[:20])}"
        if chosen is None:
            models = [(_title(each), replace(self, chosen=int(k)).build) for k, each in numbered.items()]
            raise PropertyNeeded(
                Diagnostic(f"{holder} has {len(listed)} properties", help=help), self.source.name, models
            )
        raise SpecError(Diagnostic(f"{holder} has no property {chosen}", help=did_you_mean(str(chosen), known) or help))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A generated file makes millions of objects that all stay alive. Searching them for cycles doubles the time."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def _title(listed: ListedProperty) -> str:
    return ": ".join(filter(None, [listed.name, listed.text]))
