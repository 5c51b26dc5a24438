"""Long-run average reward: the gain, the bias of a policy that earns it, and the choices that conserve both."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from mdpdsl.algorithms.multichain_policy_iteration import without_rewards
from mdpdsl.backends.exact import goes_by_the_book
from mdpdsl.backends.fast.spreading import spreading_policy_iteration
from mdpdsl.backends.job import Job
from mdpdsl.backends.registry import FAST
from mdpdsl.core.arrays import Bools
from mdpdsl.core.columns import Column, Exact, Floating, repeated
from mdpdsl.core.numbers import ONE
from mdpdsl.core.process import Process
from mdpdsl.numerics.chains.long_run import LongRun, cut_at
from mdpdsl.numerics.graphs.components import end_components
from mdpdsl.numerics.linear import LinearSolver
from mdpdsl.numerics.problem import GaveUp, Problem
from mdpdsl.numerics.q_values import best_choices
from mdpdsl.numerics.rounding import RELATIVE, rounded_up, rounding_error
from mdpdsl.numerics.tuning import BIAS_CLOSENESS, BIAS_ROUNDS
from mdpdsl.proof.weights import certify
from mdpdsl.reductions.answer import Answer, Effort
from mdpdsl.reductions.average import best_gain
from mdpdsl.reductions.average.bias import best_bias, likely_best_bias
from mdpdsl.reductions.time import Uniformisation, charged
from mdpdsl.solving.runner import Runner


@dataclass(frozen=True)
class Bias:
    column: Column
    bound: float


def solve_average(process: Process, runner: Runner) -> tuple[Answer, Bias | None]:
    """The gain, and the bias too if it is exact."""
    if not runner.backend.is_exact:
        components = end_components(process)
        answer = best_gain(components, runner)
        is_done = answer.is_within(runner.aim, runner.relative) and not answer.effort.interrupted
        has_transients = is_done and not components.inner.all()
        return _with_better_bias(process, answer, runner) if has_transients else answer, None
    solve: LinearSolver | None = None
    if goes_by_the_book(Problem(process, ONE), runner.job):
        from mdpdsl.numerics.linear.matrices import solve_in_sympy

        guide, solve = None, solve_in_sympy
    else:
        guide = best_gain(end_components(process), replace(runner, backend=FAST))
        if guide.effort.interrupted:
            return guide, None
    try:
        best = best_bias(process, guide.policy if guide else process.first_choices, runner.keep_to_budget, solve)
    except GaveUp as reason:
        answer = guide or best_gain(end_components(process), Runner(FAST, Job(runner.job.tolerance)))
        return replace(answer, effort=replace(answer.effort, stopped=str(reason))), None
    effort = Effort(guide.effort.steps, guided=True) if guide else Effort()
    return Answer(Exact(best.gain), best.policy, 0.0, True, effort, best.conserving), Bias(Exact(best.bias), 0.0)


def solve_semi_markov(process: Process, runner: Runner) -> tuple[Answer, Bias]:
    """The gain per unit of time, and a bias whose mean over time is 0."""
    try:
        uniform = Uniformisation(process, runner)
    except GaveUp as reason:
        return Answer.nothing(process, str(reason)), Bias(Floating(np.zeros(process.n_states)), np.inf)
    answer, bias = solve_average(uniform.process, runner)
    if uniform.has_instants:
        return answer, _bias_of_chain(process.select(answer.policy), answer, runner)
    bias = bias or bias_in_floats(uniform.process.select(answer.policy))
    return answer, _settled(bias.column * repeated(uniform.step, process.n_states), bias.bound * float(uniform.step))


def _bias_of_chain(chain: Process, answer: Answer, runner: Runner) -> Bias:
    """Uniformisation moves time between steps where some take none. So count by steps, and subtract the mean."""
    assert chain.timing
    per_step, helper = charged(chain, answer), runner.helper(answer.is_exact)
    bias = (solve_average(per_step, helper)[1] if answer.is_exact else None) or bias_in_floats(per_step)
    over_time = Uniformisation(replace(chain, reward=bias.column * chain.timing.duration), runner)
    mean, _ = solve_average(over_time.process, helper)
    return _settled(bias.column + -mean.value, 2 * bias.bound + mean.bound)


def _settled(bias: Column, bound: float) -> Bias:
    if not bound:
        return Bias(Exact(bias.exact), 0.0)
    return Bias(Floating(bias.floats), rounded_up(bound + bias.error().max()))


def conserving_choices(process: Process, answer: Answer, find_bias: Callable[[], Bias], is_optimal: bool) -> Bools:
    """The choices that satisfy both optimality equations for the best bias, or for a given policy's.

    In floats, it is all that cannot be ruled out. The second equation only counts among exact ties on the first, and
    the best bias jumps at ties. So it rules nothing out, unless the policy has one recurrent class, and so one gain.
    """
    best = best_choices(without_rewards(process), answer.value, answer.margin)
    if answer.is_exact:
        return best_choices(Problem(process, ONE), find_bias().column, None, best)
    best[answer.policy] = True
    if np.count_nonzero(best) == process.n_states:
        return best
    run = LongRun(process.select(answer.policy))
    # Ending is a recurrent class of its own, and may tie with the policy's.
    if not run.is_unichain or answer.bound == np.inf or (len(run.classes) and process.ends[best].any()):
        return best
    if not is_optimal:
        return best_choices(Problem(process, ONE), find_bias().column, find_bias().bound, best)
    kept = np.flatnonzero(best)
    best[kept] = _best_until(process.restrict(best), run.is_anchor, answer)
    best[answer.policy] = True
    return best


def _best_until(process: Process, is_anchor: Bools, answer: Answer) -> Bools:
    """If all good policies keep returning to the anchor, the bias is a total reward, and is certified like one."""
    gain = answer.value.floats
    charge = Floating(np.full(process.n_choices, -gain[0]), np.full(process.n_choices, answer.bound + np.ptp(gain)))
    episodes = Problem(replace(cut_at(process, is_anchor), reward=process.reward + charge), ONE)
    for totals in islice(spreading_policy_iteration(episodes), BIAS_ROUNDS):
        if not totals.residual > rounding_error(process, totals.values):
            break
    bound = certify(episodes, totals, lambda proof: False).bound
    return best_choices(episodes, Floating(totals.values), bound)


def _with_better_bias(process: Process, answer: Answer, runner: Runner) -> Answer:
    """The gain is blind to what is earned on the way. Take the policy that floats find best, if it keeps the gain."""
    policy = likely_best_bias(process, answer.policy, BIAS_CLOSENESS, max(4, min(BIAS_ROUNDS, 10**6 // process.size)))
    if np.array_equal(policy, answer.policy):
        return answer
    checker = Runner(FAST, Job(runner.aim / 4, relative=runner.relative))
    earned = best_gain(end_components(process.select(policy)), checker)
    if earned.effort.interrupted:
        return replace(answer, effort=answer.effort + earned.effort)
    loss = (answer.value.floats - earned.value.floats).clip(min=0) + earned.state_errors
    errors = np.maximum(answer.state_errors, loss * (1 + RELATIVE))
    better = replace(answer, policy=policy, bound=max(answer.bound, rounded_up(errors.max())), errors=errors)
    return better if better.is_within(runner.aim, runner.relative) else answer


def bias_in_floats(chain: Process) -> Bias:
    run = LongRun(chain)
    gain = run.limit(chain.reward.floats)
    bias = run.deviation(chain.reward.floats - gain)
    return Bias(Floating(np.nan_to_num(bias, posinf=0, neginf=0)), run.bias_bound(gain, bias))
