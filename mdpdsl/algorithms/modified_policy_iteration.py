"""Modified policy iteration (Puterman, section 6.5): policy iteration in which evaluating is a few sweeps of

    v <- r + discount * P v

on the policy's own rows. With one sweep it is value iteration, and with infinitely many it is policy iteration.
"""

from collections.abc import Callable, Iterator

from mdpdsl.core.arrays import Array
from mdpdsl.numerics.bellman import action_values, distance, greedy
from mdpdsl.numerics.problem import Problem, Step


def modified_policy_iteration(
    problem: Problem, values: Array, sweeps: int, tick: Callable[[], None] = lambda: None
) -> Iterator[Step]:
    """Each policy, with the values after its sweeps. `tick` is called before each sweep, and may raise to stop it."""
    _, policy = greedy(problem, values)
    while True:
        chain = problem.under(policy)
        for _ in range(sweeps):
            tick()
            previous, values = values, action_values(chain, values)
            if (values == previous).all():
                break
        backed_up, improved = greedy(problem, values)
        yield Step(values, distance(backed_up, values), policy)
        policy = improved
