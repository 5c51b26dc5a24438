"""A model, or the Markov chain that a policy induces, in another format."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np

from mdpdsl.core.arrays import Ints, members, offsets, owners
from mdpdsl.core.columns import Joined
from mdpdsl.core.diagnostics import Diagnostic
from mdpdsl.core.model import NO_ACTION, Feature, Model
from mdpdsl.core.policy import Policy, Rule
from mdpdsl.core.process import Outcomes
from mdpdsl.formats.building import merged
from mdpdsl.formats.files import FilePath
from mdpdsl.formats.loading import Loading, files_named
from mdpdsl.formats.saving import format_to_write, source_of, write_model
from mdpdsl.formats.table.rows import ONLY_ACTION
from mdpdsl.questions.arguments import ModelLike, as_model
from mdpdsl.questions.policies import resolve_policy


def convert(source: ModelLike, target: FilePath, policy: object = None, **loading: Unpack[Loading]) -> list[Path]:
    """`load` the source and `save` it; or with any policy that `evaluate` takes, save the chain that it induces."""
    format_to_write(target)
    model = as_model(source, "convert", *Feature, **loading)
    inputs = [each for each in (source, policy) if isinstance(each, str | os.PathLike)]
    inputs += [source_of(model), *files_named(loading)]
    return write_model(model if policy is None else induced_chain(model, resolve_policy(model, policy)), target, inputs)


def induced_chain(model: Model, policy: Policy) -> Model:
    """The model with one choice in each state. It keeps its action's name, unless the policy tosses coins."""
    rule = _over_all_stages(model, policy)
    played = model.action[rule.choice[rule.start[:-1]]]
    rounded = Diagnostic(f"the policy {policy.name} has irrational probabilities") if policy.approximate else None

    def followed(quantity: Model) -> Model:
        is_itemised = quantity.itemise or not rule.is_pure
        itemise = partial(_outcomes_under, replace(quantity, origin=None), rule) if is_itemised else None
        return replace(quantity, process=rule.chain(quantity.process), itemise=itemise)

    chain = replace(
        followed(model),
        action_names=model.action_names if rule.is_pure else [ONLY_ACTION],
        action=played if rule.is_pure else np.where(played == NO_ACTION, NO_ACTION, 0),
        irrational=model.approximation or rounded,
        quantities={name: followed(model.of(name)).every_quantity[name] for name in model.quantities},
        origin=None,
    )
    return merged(chain)


def _over_all_stages(model: Model, policy: Policy) -> Rule:
    """One rule for a copy of the states at each stage that differs, in the choices of the whole process."""
    stages = range(max(model.process.n_states // len(model.states), len(policy.rules)))
    rules = [policy.at(stage) for stage in stages]
    if all(np.array_equal(rule.choice, rules[0].choice) and rule.is_pure for rule in rules) and not model.is_staged:
        return rules[0]
    return Rule(
        offsets(np.concatenate([np.diff(rule.start) for rule in rules])),
        np.concatenate([rule.choice + model.at(stage).first_choice for stage, rule in enumerate(rules)]),
        Joined([rule.weight for rule in rules]),
    )


def _outcomes_under(model: Model, rule: Rule, states: Ints) -> Outcomes:
    played, start = members(rule.start, states)
    outcomes = model.outcomes(rule.choice[played])
    weight = rule.weight.take(played[owners(outcomes.start)])
    return replace(outcomes, start=outcomes.start[start], probability=outcomes.probability * weight)
