"""The steps of a network as the search takes them: each is the sum of what its commands do."""

import math
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, groupby, product
from operator import attrgetter

from mdpdsl.core.states import Variable
from mdpdsl.guarded.network import Destination, GuardedCommand, Network, Rewards, Synchronisation, Update
from mdpdsl.guarded.properties import Objective
from mdpdsl.guarded.terms import NUMBER, Term, factors, literal, operation, substituted, variable
from mdpdsl.language.syntax import Place

DEADLOCK = "deadlock"
_MOST_DESTINATIONS = 10**5  # of a synchronisation that is multiplied out


def all_steps(network: Network, rewards: Rewards, halt: Term, with_loops: bool) -> list[Synchronisation]:
    """First where to halt, then the model's steps with those of one name together, and last a deadlock's loop."""
    at, named = network.at, dict[str, list[Synchronisation]]()
    for step in network.synchronisations:
        named.setdefault(step.name, []).append(_independent(network, step, rewards))
    halts = [GuardedCommand(at, condition, ()) for condition in factors(substituted(halt, network.transients), "or")]
    loop = Synchronisation("", [[_always(at, network.ticks)]], DEADLOCK)
    return [Synchronisation("", [halts], ""), *chain.from_iterable(named.values()), *[loop] * (1 + with_loops)]


def with_step_counter(network: Network, objective: Objective) -> tuple[Network, Objective]:
    """A lower bound on the steps, as one more variable that counts up to it."""
    at, first, name = network.at, objective.first_step, network.names.unused("step")
    count, last = variable(at, name, NUMBER), literal(at, first)
    ticks = [Update(name, operation(at, "min", operation(at, "+", count, literal(at, 1)), last))]
    network = replace(
        network,
        variables=[*network.variables, Variable(name, range(first + 1))],
        initial=operation(at, "and", network.initial, operation(at, "==", count, literal(at, 0))),
        synchronisations=[
            replace(step, parts=[*step.parts, [_always(at, ticks)]]) for step in network.synchronisations
        ],
        ticks=ticks,
    )
    assert objective.hold
    if objective.goal:
        return network, replace(objective, goal=operation(at, "and", operation(at, "==", count, last), objective.goal))
    return network, replace(objective, hold=operation(at, "or", operation(at, "<", count, last), objective.hold))


def _always(at: Place, updates: Sequence[Update]) -> GuardedCommand:
    return GuardedCommand(at, literal(at, True), [Destination(literal(at, 1), updates)])


def _independent(network: Network, step: Synchronisation, rewards: Rewards) -> Synchronisation:
    """The same steps without transient variables or levels. No two parts assign one variable, and their rewards add."""
    paying = rewards.step.reads if rewards.step else frozenset()
    parts = [_multiplied_out(step)] if _is_entangled(network, step, paying) else step.parts

    def pay(assigned: dict[str, Term], is_first: bool) -> Term:
        """The first part pays what the step pays anyway, and the one that assigns the transients pays the change."""
        amounts = [literal(network.at, 0)]
        if is_first and step.label in rewards.labelled:
            amounts.append(substituted(rewards.labelled[step.label], network.transients))
        if rewards.step and (is_first or not paying.isdisjoint(assigned)):
            amounts.append(substituted(rewards.step, ChainMap(assigned, dict(network.defaults))))
            if not is_first:
                amounts[-1] = operation(network.at, "-", amounts[-1], substituted(rewards.step, network.defaults))
        return operation(network.at, "+", *amounts) if len(amounts) > 1 else amounts[0]

    def plain(destination: Destination, is_first: bool) -> Destination:
        assigned = _assigned(network, destination.updates)
        updates = [Update(name, value) for name, value in assigned.items() if name not in network.transients]
        return Destination(substituted(destination.weight, network.transients), updates, pay(assigned, is_first))

    def command(old: GuardedCommand, is_first: bool) -> GuardedCommand:
        guard = substituted(old.guard, network.transients)
        return GuardedCommand(old.at, guard, [plain(destination, is_first) for destination in old.destinations])

    return replace(step, parts=[[command(old, k == 0) for old in part] for k, part in enumerate(parts)])


def _is_entangled(network: Network, step: Synchronisation, paying: frozenset[str]) -> bool:
    updates = [[u for command in part for to in command.destinations for u in to.updates] for part in step.parts]
    names = [{update.name for update in part} for part in updates]
    stored = [name for part in names for name in part if name not in network.transients]
    return len(step.parts) > 1 and (
        len({update.level for part in updates for update in part}) > 1
        or len(set(stored)) < len(stored)
        or sum(not paying.isdisjoint(part) for part in names) > 1
    )


def _multiplied_out(step: Synchronisation) -> list[GuardedCommand]:
    if math.prod(sum(len(command.destinations) for command in part) for part in step.parts) > _MOST_DESTINATIONS:
        message = f"the commands of {step.name} share variables, and combine in over {_MOST_DESTINATIONS:,} ways"
        raise step.parts[0][0].at.error(message)
    combined = []
    for commands in product(*step.parts):
        at = commands[0].at
        destinations = [
            Destination(operation(at, "*", *[to.weight for to in ends]), [u for to in ends for u in to.updates])
            for ends in product(*[command.destinations for command in commands])
        ]
        combined.append(GuardedCommand(at, operation(at, "and", *[c.guard for c in commands]), destinations))
    return combined


def _assigned(network: Network, updates: Sequence[Update]) -> dict[str, Term]:
    """The last value of each variable, in terms of the state before the step."""
    assigned: dict[str, Term] = {}
    for _, level in groupby(sorted(updates, key=attrgetter("level")), attrgetter("level")):
        before, now = {**network.transients, **assigned}, dict[str, Term]()
        for update in level:
            name, at, value = update.name, update.value.at, substituted(update.value, before)
            if update.condition:
                kept = now.get(name) or assigned.get(name) or network.defaults.get(name)
                value = operation(
                    at, "?", substituted(update.condition, before), value, kept or variable(at, name, value.kind)
                )
            now[name] = operation(at, "agreed", value, now[name]) if name in now and not update.condition else value
        assigned |= now
    return assigned
