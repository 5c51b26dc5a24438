"""The best bias among the policies of best gain: exactly, or as a guess in floats."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice

from mdpdsl.algorithms.multichain_policy_iteration import multichain_policy_iteration, without_rewards
from mdpdsl.core.arrays import Array, Bools, Ints
from mdpdsl.core.columns import Exact, Floating
from mdpdsl.core.numbers import ONE
from mdpdsl.core.process import Process
from mdpdsl.numerics.chains.long_run import LongRun
from mdpdsl.numerics.linear import LinearSolver
from mdpdsl.numerics.linear.lifting import solve_exactly
from mdpdsl.numerics.problem import Problem
from mdpdsl.numerics.q_values import best_choices
from mdpdsl.numerics.rounding import magnitude
from mdpdsl.numerics.tuning import BIAS_ROUNDS
from mdpdsl.reductions.ties import first_written


@dataclass(frozen=True)
class BestBias:
    gain: Array
    bias: Array
    policy: Ints
    conserving: Bools  # the choices that satisfy both optimality equations


def best_bias(
    process: Process, policy: Ints, tick: Callable[[], None] = lambda: None, solve: LinearSolver | None = None
) -> BestBias:
    """From this first policy. The linear systems are solved by lifting, unless `solve` is given."""

    def solve_in_time(chain: Problem, b: Array) -> Array:
        tick()
        return solve(chain, b) if solve else solve_exactly(chain, b, tick).exact

    def best(problem: Problem, term: Array, among: Bools | None) -> Bools:
        return best_choices(problem, Exact(term), None, among)

    long_run = partial(LongRun, solve_exactly=solve_in_time)
    last = deque(multichain_policy_iteration(process, policy, long_run, best), maxlen=1)[0]
    gain, bias = last.values.gain, last.values.bias
    conserving = best(Problem(process, ONE), bias, best(without_rewards(process), gain, None))

    def has_lower_bias(policy: Ints, chain: Process) -> Bools:
        """A conserving policy has the best bias where that bias has mean 0 in every class that it can reach."""
        run = long_run(chain)
        return run.classes.members(run.means(bias) != 0)

    return BestBias(gain, bias, first_written(process, last.policy, conserving, has_lower_bias), conserving)


def likely_best_bias(process: Process, policy: Ints, closeness: float, rounds: int = BIAS_ROUNDS) -> Ints:
    """The same iteration in floats, where numbers that agree to a relative `closeness` tie. It proves nothing."""
    size = magnitude(process.reward.floats[policy])

    def best(problem: Problem, term: Array, among: Bools | None) -> Bools:
        return best_choices(problem, Floating(term), closeness * max(magnitude(term), size), among)

    return deque(islice(multichain_policy_iteration(process, policy, LongRun, best), rounds), maxlen=1)[0].policy
