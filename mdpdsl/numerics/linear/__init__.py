"""Linear systems x = b + discount * P x, where P is a chain: a process with one choice in each state."""

from collections.abc import Callable
from typing import TypeAlias

from mdpdsl.core.arrays import Array
from mdpdsl.numerics.problem import Problem

LinearSolver: TypeAlias = Callable[[Problem, Array], Array]  # from the chain and b, to x
