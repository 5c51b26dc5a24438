"""The backup and the linear solve in sympy's exact matrices. They share no arithmetic with the other methods."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from sympy import QQ
from sympy.polys.matrices import DomainMatrix

from mdpdsl.core.arrays import Array, objects, owners
from mdpdsl.core.numbers import Rational, rational
from mdpdsl.numerics.problem import Problem


class Matrices:
    """A problem as the column r and the matrix discount * P, with a row for each choice."""

    def __init__(self, problem: Problem) -> None:
        self._reward, self._moves = _column(problem.process.reward.exact), _moves(problem)

    def action_values(self, values: Array) -> Array:
        denominator, whole = _column(values).clear_denoms()  # sums of long fractions would each need a gcd
        return _numbers(self._reward + self._moves * whole / denominator)


def backup_in_sympy() -> Callable[[Problem, Array], Array]:
    """A backup that keeps its last problem's matrices, since most stages of a horizon are the same."""
    matrices = lru_cache(maxsize=1)(Matrices)
    return lambda problem, v: np.maximum.reduceat(matrices(problem).action_values(v), problem.process.choice_start[:-1])


def solve_in_sympy(chain: Problem, b: Array) -> Array:
    """The x for which (I - discount * P) x = b."""
    system = DomainMatrix.eye(len(b), QQ) - _moves(chain)
    return _numbers(system.to_dense().lu_solve(_column(b).to_dense()))


def _moves(problem: Problem) -> DomainMatrix:
    p = problem.process
    rows: dict[int, dict[int, Rational]] = {}
    entries = zip(owners(p.outcome_start).tolist(), p.successor.tolist(), p.probability.exact, strict=True)
    for choice, successor, probability in entries:
        row = rows.setdefault(choice, {})
        row[successor] = row.get(successor, QQ.zero) + _element(problem.discount * probability)
    return DomainMatrix.from_dod(rows, (p.n_choices, p.n_states), QQ)


def _column(numbers: Array) -> DomainMatrix:
    return DomainMatrix.from_dod({i: {0: _element(x)} for i, x in enumerate(numbers)}, (len(numbers), 1), QQ)


def _numbers(column: DomainMatrix) -> Array:
    return objects(map(rational, column.to_list_flat()))


def _element(number: Rational) -> Rational:
    """sympy's rationals are flint's, like ours, unless SYMPY_GROUND_TYPES says otherwise."""
    return number if QQ.of_type(number) else QQ(int(number.numerator), int(number.denominator))
