"""Policy iteration for the best gain, and then the best bias (Veinott, 1966; Puterman, sections 9.2 and 10.3).

Near discount 1, a policy's value is a series in 1 - discount. Its first three terms solve

    g = P g,        g + h = r + P h,        h + w = P w,

where g is the gain and h the bias. A choice is better if it raises P g; among ties, if it raises r + P h; and among
ties again, if it raises P w.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

from mdpdsl.algorithms.policy_iteration import Round, policy_iteration, switched_to
from mdpdsl.core.arrays import Array, Bools, Ints
from mdpdsl.core.columns import repeated
from mdpdsl.core.numbers import ONE, ZERO
from mdpdsl.core.process import Process
from mdpdsl.numerics.chains.long_run import LongRun
from mdpdsl.numerics.problem import Problem

# Given a problem, values and some choices (None for all), marks those of them with the largest Q in each state.
Ranking = Callable[[Problem, Array, Bools | None], Bools]


class Series:
    """Of one policy. Each term is computed when it is first needed."""

    def __init__(self, run: LongRun) -> None:
        self._run = run

    @cached_property
    def gain(self) -> Array:
        return self._run.limit(self._run.reward)

    @cached_property
    def bias(self) -> Array:
        return self._run.deviation(self._run.reward - self.gain)

    @cached_property
    def third(self) -> Array:
        return self._run.deviation(-self.bias)


def multichain_policy_iteration(
    process: Process, policy: Ints, long_run: Callable[[Process], LongRun], best: Ranking
) -> Iterator[Round[Series]]:
    """`long_run` and `best` bring the arithmetic."""
    rewarded, unrewarded = Problem(process, ONE), without_rewards(process)

    def improve(policy: Ints, series: Series) -> Ints:
        is_best = best(unrewarded, series.gain, None)
        if is_best[policy].all():
            is_best = best(rewarded, series.bias, is_best)
        if is_best[policy].all() and is_best.sum() > len(policy):
            is_best = best(unrewarded, series.third, is_best)
        return switched_to(process, policy, is_best)

    return policy_iteration(policy, lambda policy: Series(long_run(process.select(policy))), improve)


def without_rewards(process: Process) -> Problem:
    return Problem(replace(process, reward=repeated(ZERO, process.n_choices)), ONE)
