"""The Storm model checker, by its value iteration on the expected reward until a last, absorbing state."""

from collections.abc import Iterator
from types import ModuleType

import numpy as np

from mdpdsl.backends.job import Job
from mdpdsl.core.arrays import Floats
from mdpdsl.core.diagnostics import UnsuitableBackend, import_extra
from mdpdsl.numerics.bellman import action_values, backup, distance
from mdpdsl.numerics.bounds import ceiling
from mdpdsl.numerics.linear.floats import stochastic_matrix
from mdpdsl.numerics.problem import GaveUp, Problem, Step, zeros
from mdpdsl.numerics.tuning import STORM_ENTRIES_A_SECOND


def steps(problem: Problem, job: Job) -> Iterator[Step]:
    stormpy, process = import_extra("stormpy", "storm"), problem.process
    logging = import_extra("stormpy.developer", "storm")
    logging.set_log_level(logging.LogLevel.OFF)  # it would write among our results, on standard output
    # Storm takes no negative reward. Measured from a ceiling on V, every reward is a cost.
    pays = process.reward.floats.min() >= 0
    base, sign = (zeros(problem), 1) if pays else (ceiling(problem), -1)
    if base is None:
        raise UnsuitableBackend("at discount 1, Storm needs rewards of one sign")
    amounts = np.maximum(sign * (action_values(problem, base) - base[process.state_of]), 0)
    query = stormpy.parse_properties(f'R{"max" if pays else "min"}=? [F "over"]')[0]
    model, environment = _model(stormpy, problem, amounts), stormpy.Environment()
    solver = environment.solver().min_max()
    solver.method, solver.relative_termination_criterion = stormpy.environments.MinMaxMethod.VALUE_ITERATION, False
    # Storm cannot be stopped from outside, so its share of the budget is given to it in sweeps.
    solver.maximal_number_of_iterations = int(min(job.budget, 1e4) * STORM_ENTRIES_A_SECOND / (process.size + 100)) + 1
    for tighter in 10, 10**4, 10**7:
        solver.precision = stormpy.Rational(max(job.tolerance, 1e-12) / problem.effective_horizon / tighter)
        try:
            result = stormpy.model_checking(model, query, environment=environment)
            values = base + sign * np.array(result.get_finite_value_vector())[:-1]
        except RuntimeError as error:
            raise GaveUp(f"Storm failed: {error}") from error
        yield Step(values, distance(backup(problem, values), values))
    raise GaveUp("that is all that can be proven of Storm's answer")


def _model(stormpy: ModuleType, problem: Problem, amounts: Floats) -> object:
    process, over = problem.process, problem.process.n_states
    entries = stochastic_matrix(process, problem.gamma).tocoo()
    builder = stormpy.datastructures.SparseMatrixBuilder[float](*entries.shape, entries.nnz, True, True, over + 1)
    builder.add_next_values(
        entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), process.choice_start.tolist()
    )
    labels = stormpy.models.StateLabeling(over + 1)
    for name, state in {"init": 0, "over": over}.items():
        labels.add_label(name)
        labels.add_label_to_state(name, state)
    rewards = {"": stormpy.models.SparseRewardModel[float](None, [*amounts.tolist(), 0.0])}
    return stormpy.models.SparseMdp[float](
        stormpy.models.SparseModelComponents[float](builder.build(), labels, rewards)
    )
