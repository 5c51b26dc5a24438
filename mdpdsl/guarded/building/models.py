"""A network and a property as a model, whose optimal values are the property's, with PRISM's meaning."""

from dataclasses import replace

import numpy as np

from mdpdsl.compiler.values import amounts
from mdpdsl.compiler.values.amounts import Amount
from mdpdsl.compiler.values.vectors import Fractions
from mdpdsl.core.arrays import Bools, Ints, offsets
from mdpdsl.core.columns import repeated
from mdpdsl.core.model import Criterion, Model, Start
from mdpdsl.core.numbers import ONE, ZERO, Rational
from mdpdsl.core.process import Process
from mdpdsl.core.query import Query
from mdpdsl.guarded.building import qualitative
from mdpdsl.guarded.building.dynamics import Dynamics
from mdpdsl.guarded.building.kernels import HALTED
from mdpdsl.guarded.building.steps import with_step_counter
from mdpdsl.guarded.network import Network
from mdpdsl.guarded.properties import Property
from mdpdsl.guarded.terms import literal, negation, operation
from mdpdsl.language.syntax import Place
from mdpdsl.numerics.graphs.components import end_components

_APPROXIMATE = "this number is irrational, so the model is approximate"
_COMPLEMENT = "the opposite event: G safe has the chance 1 less that of F !safe"


def build_model(network: Network, asked: Property, title: str) -> tuple[Model, list[Place], Ints]:
    """The model, the place of each command, and the command of each choice.

    The search stops where the property is settled, unless a filter asks about states that may lie beyond.
    """
    objective = replace(asked.objective, minimize=asked.objective.minimize and network.type == "mdp")
    if objective.first_step:
        if asked.over:
            raise asked.over.at.error("with a lower bound on the steps, a filter must be over the initial states")
        network, objective = with_step_counter(network, objective)
    kind, never = objective.kind, literal(network.at, False)
    settled = operation(network.at, "or", objective.goal or never, negation(objective.hold or negation(never)))
    dynamics = Dynamics(network, objective.rewards, never if asked.over else settled, is_timed=kind == "average")
    terminal = dynamics.holds(settled) if asked.over else dynamics.halted
    won = dynamics.holds(objective.goal if kind == "until" else None, terminal)
    process, kept = _ending(dynamics.process, terminal)
    query = _query(dynamics, asked, title, process, won if kind == "until" else terminal)
    is_for_ever = kind == "always" and objective.last_step is None
    if is_for_ever:  # staying safe is worth 1, which a total can only pay at an end
        won = qualitative.safe_states(process, terminal, under_every_policy=objective.minimize)
        process, kept = _ending(dynamics.process, terminal | won)
        query = replace(query, for_policies=_COMPLEMENT if network.type == "mdp" else None)
    pays_one = won[process.state_of]
    if kind == "reach" and not objective.minimize:  # to miss the goal for ever is worth infinity, so cycles pay
        pays_one = end_components(process).inner
        can_leave = np.isin(process.state_of[~pays_one], process.state_of[pays_one], kind="table").any()
        query = replace(query, for_policies="Rmin or Tmin, which it earns too" if can_leave else None)
    sign, size = -1 if objective.minimize else 1, len(kept)
    reward = amounts.times(amounts.take(dynamics.reward, kept), _ones(~process.ends & ~pays_one), size)
    reward = amounts.plus(reward, _ones(pays_one), size)
    process = replace(process, reward=dynamics.column(amounts.times(sign, reward, size), size))
    must_end = objective.minimize and (kind == "reach" or is_for_ever) and not _every_cycle_costs(process)
    has_final, n = kind == "always" and not is_for_ever, len(terminal)
    final = dynamics.column(amounts.times(sign, _ones(~terminal), n), n) if has_final else None
    command, field = np.where(process.ends, HALTED, dynamics.found.command[kept]), network.names.field
    has_start = len(query.states) == 1 or query.fold == "avg"  # so that the value at the start is the property's
    share = dynamics.column(Rational(1, len(query.states)), len(query.states))
    model = Model(
        network.at.source.name,
        dynamics.slots.states(dynamics.found.keys),
        *dynamics.actions(command, process.state_of),
        process,
        Criterion(field(ONE) if field else ONE, objective.last_step, kind == "average", must_end),
        minimize=objective.minimize,
        start=Start(query.states, share) if has_start else None,
        final=final,
        irrational=dynamics.irrational and dynamics.irrational.diagnostic(_APPROXIMATE),
        query=query,
    )
    return model, [at for _, at in dynamics.commands], command


def _every_cycle_costs(process: Process) -> bool:
    """If so, a policy that may never end is worth infinity anyway, and the model needs no `proper`."""
    signs = process.reward.signs
    return not (signs > 0).any() and not len(end_components(process, signs == 0))


def _query(dynamics: Dynamics, asked: Property, title: str, process: Process, deciding: Bools) -> Query:
    """`deciding` are the terminal states where U succeeds, or where G fails."""
    objective, states = asked.objective, dynamics.found.initial
    states = np.flatnonzero(dynamics.holds(asked.over)) if asked.over else states
    if not len(states) or (asked.fold == "state" and len(states) > 1):
        message = f"the filter needs {'exactly' if asked.fold == 'state' else 'at least'} one state"
        raise (asked.over or dynamics.network).at.error(f"{message}, and has {len(states):,}")
    states, sides = states[:1] if asked.fold == "first" else states, None
    if asked.threshold and asked.threshold[1] in (0, 1) and objective.hold and objective.last_step is None:
        is_until = objective.kind == "until"
        never, surely = qualitative.certainties(process, deciding, minimize=objective.minimize == is_until)
        is_zero, is_one = (never, surely) if is_until else (surely, never)
        sides = is_one[states] - 1 if asked.threshold[1] else 1 - is_zero[states]
    whole = "forall" if asked.threshold else "range"
    return Query(title, states, whole if asked.fold in (None, "first", "state") else asked.fold, asked.threshold, sides)


def _ones(marks: Bools) -> Amount:
    return int(marks[0]) if marks.all() or not marks.any() else Fractions(marks.astype(np.int64), 1, 1)


def _ending(process: Process, terminal: Bools) -> tuple[Process, Ints]:
    """The process in which these states have one choice, which leads nowhere; and where each choice came from."""
    size = process.n_choices
    if process.leads_nowhere[terminal].all():
        return process, np.arange(size)
    is_kept = ~terminal[process.state_of]
    is_kept[process.first_choices] = True
    kept, outcome_start = np.flatnonzero(is_kept), np.append(process.outcome_start, len(process.successor))
    ends = np.append(process.ends, True)
    with_empty_row = replace(process, outcome_start=outcome_start, reward=repeated(ZERO, size + 1), ends=ends)
    rows = np.where(terminal[process.state_of[kept]], size, kept)
    return with_empty_row.select(rows, offsets(is_kept)[process.choice_start]), kept
