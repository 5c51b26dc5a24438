"""The values after a given number of synchronous sweeps from 0."""

from itertools import islice

from mdpdsl.algorithms.value_iteration import value_iteration
from mdpdsl.core.arrays import Array
from mdpdsl.core.columns import column_of
from mdpdsl.core.model import Feature, Model
from mdpdsl.core.policy import Policy
from mdpdsl.numerics.problem import zeros
from mdpdsl.proof.stages import certify_stage
from mdpdsl.solving.task import Task
from mdpdsl.solving.valuation import Valuation, look_ahead


def after_sweeps(model: Model, count: int, policy: Policy | None = None, stage: int = 0) -> tuple[Valuation, float]:
    """Exact unless the model is approximate, and so with an error bound. Q looks one step further ahead."""
    if model.criterion.average:
        model.refuse_features("a sweep under average", set(Feature) - {Feature.TIME})
    task = Task(model, policy)
    values, bound = _swept(task, count, stage)
    following, following_bound = (values, bound) if model.horizon is None else _swept(task, count, stage + 1)
    bound = max(bound, following_bound)
    margin = bound if task.approximation else None
    return look_ahead(model.at(stage), column_of(values), column_of(following), margin, task.rule(stage)), bound


def _swept(task: Task, count: int, stage: int) -> tuple[Array, float]:
    values, bound, horizon = zeros(task.problem(), exact=not task.approximation), 0.0, task.model.horizon
    if horizon is None:
        sweeps = ((0, step.values) for step in islice(value_iteration(task.problem(), values), count))
    else:
        last = min(stage + count - 1, horizon)
        sweeps = ((last - k, swept) for k, swept in enumerate(task.stages.backward(values, stage, last)))
    for at, swept in sweeps:
        if task.approximation:
            bound = certify_stage(task.problem(at), swept, values, bound).bound
        values = swept
    return values, bound
