"""Time other solvers on a model in arrays. Conversion, unless asked for, and JIT compilation are not timed.

A time counts only if the values are within 1e-6 of the truth, so always check them: several
settings here are fast because they stop early. Some never finish: use a subprocess and a timeout.
"""

import tempfile
import time
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from benchmarks.arrays import Model, expand, garnet


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def _closed(model: Model, always: bool = False) -> Model:
    """Send the missing probability, if there is any, to a new last state that is worth 0."""
    start, P, reward, discount = model
    leak = np.append(1 - P @ np.ones(P.shape[1]), 1)
    leak[leak < 1e-12] = 0
    if not (always or leak[:-1].any()):
        return model
    P = sp.hstack([sp.vstack([P, sp.csr_matrix((1, P.shape[1]))]), sp.csr_matrix(leak[:, None])], format="csr")
    return Model(np.append(start, start[-1] + 1), P, np.append(reward, 0), discount)


def _split(items: list[Any], offsets: np.ndarray) -> list[list[Any]]:
    return [items[a:b] for a, b in pairwise(offsets.tolist())]


def quantecon(
    model: Model, method: str = "mpi", k: int = 20, epsilon: float = 1e-6, intake: bool = False
) -> tuple[float, np.ndarray]:
    """`method` is vi, pi or mpi (with `k` sweeps). `intake` times its constructor too. It refuses discount 1."""
    from quantecon.markov import DiscreteDP

    def prepare(m: Model) -> Callable[[], Any]:
        construct = partial(DiscreteDP, m.reward, m.P, m.discount, *expand(np.diff(m.choice_start)))
        problem = None if intake else construct()
        return lambda: (problem or construct()).solve(method, epsilon=epsilon, max_iter=10**7, k=k)

    prepare(garnet(10, 0.5))()  # compiles its kernels
    seconds, result = timed(prepare(_closed(model)))
    return seconds, result.v[: model.P.shape[1]]


def mdpsolver(model: Model, algorithm: str = "mpi", tolerance: float = 1e-6, **more: Any) -> tuple[float, np.ndarray]:
    """`more` is update (standard, gs, sor), parIterLim, SORrelaxation or parallel. It refuses discount 1."""
    from mdpsolver import model as Solver

    start, P, reward, discount = _closed(model)
    solver = Solver()
    solver.mdp(
        discount=discount,
        rewards=_split(reward.tolist(), start),
        tranMatProbs=_split(_split(P.data.tolist(), P.indptr), start),
        tranMatColumns=_split(_split(P.indices.tolist(), P.indptr), start),
    )
    seconds, _ = timed(lambda: solver.solve(algorithm=algorithm, tolerance=tolerance, **more))
    return seconds, np.array(solver.getValueVector())[: model.P.shape[1]]


def _storm_query(model: Model, target: str) -> tuple[int, Any]:
    """Storm wants rewards >= 0, so costs are minimised. Returns the sign and the property."""
    import stormpy

    sign = 1 if model.reward.min() >= 0 else -1
    if (sign * model.reward).min() < 0:
        raise ValueError("Storm needs rewards of one sign")
    return sign, stormpy.parse_properties(f"R{'max' if sign > 0 else 'min'}=? [{target}]")[0]


def _storm_method(environment: Any, method: str, linear: str | None) -> Any:
    from stormpy import environments

    environment.solver().min_max().method = getattr(environments.MinMaxMethod, method.upper())
    if linear:
        environment.solver().set_linear_equation_solver_type(getattr(environments.EquationSolverType, linear.upper()))
    return environment


def storm(
    model: Model,
    method: str = "topological",
    sound: bool = False,
    precision: float | None = None,
    linear: str | None = None,
) -> tuple[float, np.ndarray]:
    """`method` names a MinMaxMethod, or is "discounted" for Storm's own discounted value iteration.

    Otherwise the discount becomes a chance of ending. `precision` is absolute; None leaves Storm's
    relative 1e-6. `linear` names the EquationSolverType that policy_iteration uses. stormpy's own
    default is sound=True, precision=None.
    """
    import stormpy

    native = method == "discounted"
    start, P, reward, _ = _closed(model if native else model._replace(P=model.P * model.discount), always=not native)
    sign, query = _storm_query(model, f"Cdiscount={model.discount}" if native else 'F "end"')
    entries, states = P.tocoo(), P.shape[1]
    builder = stormpy.datastructures.SparseMatrixBuilder[float](*P.shape, P.nnz, True, True, states)
    builder.add_next_values(entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), start[:-1].tolist())
    labels = stormpy.models.StateLabeling(states)
    for label, state in ("init", 0), ("end", states - 1):
        labels.add_label(label)
        labels.add_label_to_state(label, state)
    rewards = {"": stormpy.models.SparseRewardModel[float](None, (sign * reward).tolist())}
    mdp = stormpy.models.SparseMdp[float](stormpy.models.SparseModelComponents[float](builder.build(), labels, rewards))

    environment = stormpy.environments.sound() if sound else stormpy.Environment()
    _storm_method(environment, "value_iteration" if native else method, linear)
    if precision is not None:
        for solver in environment.solver().min_max(), environment.solver().native():
            solver.precision, solver.relative_termination_criterion = stormpy.Rational(precision), False
    seconds, result = timed(lambda: stormpy.model_checking(mdp, query, environment=environment))
    return seconds, sign * np.array(result.get_finite_value_vector())[: model.P.shape[1]]


def storm_build(prism_path: str, constants: str, exact: bool = False) -> tuple[float, tuple[int, int, int]]:
    """Parse and build a PRISM file with constants such as "n=1000". Counts states, choices and entries."""
    import stormpy

    def build() -> Any:
        program = stormpy.parse_prism_program(prism_path)
        query = stormpy.parse_properties("Rmin=? [C]", program)
        program, query = stormpy.instantiate_constants(program, constants, query)
        return stormpy.build_model[stormpy.Rational if exact else float](program, query)

    seconds, mdp = timed(build)
    return seconds, (mdp.nr_states, mdp.nr_choices, mdp.nr_transitions)


def storm_exact(model: Model, method: str = "topological", linear: str | None = None) -> tuple[float, float, list[str]]:
    """Seconds to load the model in rationals, seconds to solve it, and the values as "p/q".

    Each float is read as the nearest fraction with a denominator of at most 10^6.
    """
    import stormpy

    def exact(x: float) -> Fraction:
        return Fraction(x).limit_denominator(10**6)

    start, P, reward, discount = model
    sign, query = _storm_query(model, 'F "end"')
    end, scaled = P.shape[1], {p: exact(p) * exact(discount) for p in set(P.data.tolist())}
    rows = _split(list(zip(P.indices.tolist(), map(scaled.get, P.data.tolist()), strict=True)), P.indptr)
    lines = ["@type: MDP", "@parameters", "", "@reward_models", "r", "@nr_states", f"{end + 1}"]
    lines += ["@nr_choices", f"{len(rows) + 1}", "@model"]
    for state, (first, last) in enumerate(pairwise(start.tolist())):
        lines.append(f"state {state} [0]{' init' * (state == 0)}")
        for c in range(first, last):
            lines.append(f"\taction {c - first} [{exact(sign * reward[c])}]")
            lines += [f"\t\t{t} : {p}" for t, p in [*rows[c], (end, 1 - sum(p for _, p in rows[c]))] if p]
    lines += [f"state {end} [0] end", "\taction 0 [0]", f"\t\t{end} : 1", ""]
    with tempfile.NamedTemporaryFile("w", suffix=".drn") as file:
        print("\n".join(lines), file=file, flush=True)
        load, mdp = timed(lambda: stormpy.build_model_from_drn[stormpy.Rational](file.name))
    environment = _storm_method(stormpy.environments.exact(), method, linear)
    solve, result = timed(lambda: stormpy.model_checking(mdp, query, environment=environment))
    return load, solve, [str(v if sign > 0 else -v) for v in result.get_finite_value_vector()[:end]]


def plain_lp(model: Model) -> tuple[float, np.ndarray]:
    """The textbook program, built with pulp and solved by HiGHS with its default options. Building is timed."""
    import pulp

    def solve() -> np.ndarray:
        start, P, reward, discount = model
        program = pulp.LpProblem("plain", pulp.LpMinimize)
        v = [program.add_variable(f"v{state}") for state in range(P.shape[1])]
        program.setObjective(pulp.lpSum(v))
        rows = _split(list(zip(P.indices.tolist(), P.data.tolist(), strict=True)), P.indptr)
        for choice, state in enumerate(np.repeat(np.arange(len(v)), np.diff(start))):
            future = pulp.lpSum(discount * p * v[successor] for successor, p in rows[choice])
            program.addConstraint(v[state] - future >= float(reward[choice]), f"c{choice}")
        program.solve(pulp.HiGHS(msg=False))
        return np.array([x.varValue for x in v])

    return timed(solve)
