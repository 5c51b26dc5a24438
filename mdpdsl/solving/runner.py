"""Runs a backend on a problem with one fixed point, and stops it once the certifier is satisfied, or it cannot be."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from mdpdsl.backends.fast.waves import padded
from mdpdsl.backends.job import Job
from mdpdsl.backends.registry import EXACT, FAST, Backend
from mdpdsl.core.arrays import Bools, Floats, Ints
from mdpdsl.core.columns import Floating, exact_column
from mdpdsl.core.process import Process
from mdpdsl.core.progress import announce
from mdpdsl.numerics.graphs.search import search_backward
from mdpdsl.numerics.linear.floats import solve_chain
from mdpdsl.numerics.problem import GaveUp, Problem, Step, zeros
from mdpdsl.numerics.q_values import best_choices
from mdpdsl.numerics.residuals import residual_of
from mdpdsl.numerics.rounding import rounded_up, rounding_error
from mdpdsl.numerics.tuning import DENSE_STATES, LEAST_HELPER_SECONDS
from mdpdsl.proof.certificate import Certificate, certify_exactly
from mdpdsl.proof.weights import Methods, certify
from mdpdsl.reductions.answer import BEYOND_FLOATS, INTERRUPTED, Answer, Effort
from mdpdsl.reductions.ties import first_written
from mdpdsl.solving.forecast import Forecast
from mdpdsl.solving.precision import beyond_floats


@dataclass(frozen=True)
class Runner:
    """The `Solver` that reductions are handed."""

    backend: Backend
    job: Job
    goes_beyond_floats: bool = False
    approximation: Callable[[], object] = lambda: None  # of the model; for float arrays it is costly to find out

    @property
    def aim(self) -> float:
        """Half the tolerance, since a policy may lose twice the bound."""
        return self.job.tolerance / 2

    @property
    def relative(self) -> bool:
        return self.job.relative

    def to_within(self, tolerance: float, in_floats: bool = False) -> "Runner":
        job = replace(self.job, tolerance=tolerance, relative=self.relative and not in_floats)
        return replace(self, job=job, goes_beyond_floats=self.goes_beyond_floats and not in_floats)

    def helper(self, exact: bool = False) -> "Runner":
        return Runner(EXACT if exact else FAST, Job(tolerance=0, budget=max(self.job.budget, LEAST_HELPER_SECONDS)))

    def keep_to_budget(self) -> None:
        self.job.keep_to_budget()

    def is_approximate(self) -> bool:
        return self.approximation() is not None

    def may_refine(self) -> bool:
        return self.goes_beyond_floats and not self.is_approximate()

    def solve(self, problem: Problem) -> Answer:
        if not problem.process.n_states:  # every value was infinite
            return Answer(exact_column([]), problem.process.first_choices, 0.0, self.backend.is_exact, Effort())
        answer = self._run(problem)
        if answer.bound > self.aim and self.goes_beyond_floats and not (answer.effort.interrupted or self.relative):
            answer = beyond_floats(problem, answer, self)
        if answer.is_exact or (self._will_do(answer) and not self.backend.is_exact):
            answer = replace(answer, effort=replace(answer.effort, stopped=None))
        return answer if self.relative else _with_first_ties(problem, answer)  # which judges ties absolutely

    def _run(self, problem: Problem) -> Answer:
        """The last step, proven. `effort.stopped` says why the iteration ended, in case it falls short."""
        count, last = 0, Step(zeros(problem), math.inf)
        answer, proven, effort = None, None, Effort(stopped=BEYOND_FLOATS)
        trigger = self.aim / problem.effective_horizon  # the residual at which a proof may succeed
        forecast = Forecast(problem, self.job)
        try:
            for count, last in enumerate(self.backend.steps(problem, self.job), 1):
                residual, rounding = residual_of(problem, last, self.relative and last.lower is None)
                has_settled = residual != math.inf and not residual > rounding
                if residual <= trigger or has_settled:
                    answer, proven = self._proof(problem, last), last
                    if self._will_do(answer) or has_settled:
                        break
                    # At discount 1 the number of steps was a guess, and the failed proof gives a better one.
                    miss = 1e-3 if self.relative else max(1e-3, min(0.5, self.aim / answer.bound))
                    trigger = residual * miss if problem.discount == 1 else trigger / 2
                announce(
                    f"{self.backend.name}: step {count:,}" + f", residual {residual:.1e}" * bool(residual < math.inf)
                )
                self.job.keep_to_budget()
                forecast.check(count, last._replace(residual=residual), max(trigger, rounding))
        except GaveUp as reason:
            effort = Effort(stopped=str(reason))
        except KeyboardInterrupt:
            effort = INTERRUPTED
        if answer is None or proven is not last:
            answer = self._proof(
                problem, _without_noise(problem, last) if self.relative else last, hurry=effort.interrupted
            )
        return replace(answer, effort=replace(effort, steps=count, backed_up=last.backed_up, guided=last.guided))

    def _proof(self, problem: Problem, step: Step, hurry: bool = False) -> Answer:
        if step.exact is not None and (proof := certify_exactly(problem, step.exact)):
            return Answer(step.exact, proof.policy, 0.0, True, Effort(), proof.playable)
        if step.lower is not None:
            return self._bracket_proof(problem, step.lower, step.values)
        values = np.asarray(step.values, float)

        def answer(proof: Certificate) -> Answer:
            shown = Floating(values if proof.bound < math.inf else np.nan_to_num(values, posinf=0, neginf=0))
            return Answer(shown, proof.policy, proof.bound, False, Effort(), proof.playable, errors=proof.errors)

        def is_enough(proof: Certificate) -> bool:
            return hurry or self._will_do(answer(proof))

        problem = self._with_exact_zeros(problem) if problem.discount == 1 or self.relative else problem
        methods = Methods(_roughly, padded)
        return answer(certify(problem, step._replace(values=values), is_enough, self.aim, self.relative, methods))

    def _with_exact_zeros(self, problem: Problem) -> Problem:
        """A reward that was added up from outcomes has a radius even where it is 0, which would spoil a plateau."""
        reward = problem.process.reward
        if reward.radius is None or not reward.straddles_zero.any() or self.is_approximate():
            return problem
        sharpened = Floating(reward.floats * (reward.signs != 0), reward.radius * (reward.signs != 0))
        return replace(problem, process=replace(problem.process, reward=sharpened))

    def _will_do(self, answer: Answer) -> bool:
        return answer.is_within(self.aim, self.relative)

    def _bracket_proof(self, problem: Problem, lower: Floats, upper: Floats) -> Answer:
        """Report the start, and whichever other states have ends as close as the tolerance asks."""
        above = certify(problem, Step(upper), lambda proof: proof.above <= self.aim / 4).above
        proof = certify(problem, Step(lower), lambda proof: proof.below <= self.aim / 4)
        radius = np.abs(upper - lower) / 2 + max(above, proof.below)
        known = radius <= self.aim
        known[problem.start] = True
        bound = rounded_up(radius.max(where=known, initial=0))
        middle = Floating(np.nan_to_num((upper + lower) / 2, posinf=0, neginf=0), np.where(known, 0, radius))
        return Answer(middle, proof.policy, bound, False, Effort(), proof.playable, known)


def _without_noise(problem: Problem, step: Step) -> Step:
    """A linear solve leaves rounding noise where its policy never meets a reward, and a relative error of 100%."""
    if step.policy is None or step.exact is not None:
        return step
    chain = problem.process.select(step.policy)
    is_noise = np.abs(step.values) <= rounding_error(chain, step.values)
    is_noise &= ~search_backward(chain, chain.reward.floats != 0).reached
    return step._replace(values=np.where(is_noise, 0.0, step.values), share=None)


def _roughly(counting: Problem) -> Iterable[Step]:
    """The expected steps that a proof needs for its weights, whichever the backend is."""
    return FAST.steps(counting, Job(tolerance=counting.effective_horizon / 2))


def _with_first_ties(problem: Problem, answer: Answer) -> Answer:
    """An iterative method's remaining error breaks ties at random. On a small model it is cheap to undo that."""
    process = problem.process
    if answer.is_exact or answer.known is not None or answer.bound == np.inf or process.n_states > DENSE_STATES:
        return answer

    def earns_less(policy: Ints, rows: Process) -> Bools:
        chain = Problem(rows, problem.discount)
        earned = solve_chain(chain, rows.reward.floats)
        below = certify(chain, Step(earned), lambda proof: proof.below < answer.bound / 100).below
        return np.full(len(earned), not (answer.value.floats - earned).max() + below < answer.bound)

    policy = first_written(process, answer.policy, best_choices(problem, answer.value, answer.bound), earns_less)
    return answer if np.array_equal(policy, answer.policy) else replace(answer, policy=policy, playable=None)
