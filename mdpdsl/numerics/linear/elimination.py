"""Sparse elimination, for any exact numbers: fractions that floats cannot guide, and formulas."""

import heapq
from collections.abc import Callable

from mdpdsl.core.arrays import Array, Element, objects, owners
from mdpdsl.core.numbers import Rational
from mdpdsl.numerics.problem import Problem

_CONSTANT = -1  # stands among the states for the term that multiplies none


def eliminate(
    chain: Problem, b: Array, convert: Callable[[Rational], Element], tick: Callable[[Element], None] = lambda _: None
) -> Array:
    """Substitute the states away, first those that add the fewest entries (Markowitz, 1957), and then back in.

    `convert` brings a number into the field of the answer, and `tick` sees each state's constant term and value.
    Raises ZeroDivisionError if the system is singular.
    """
    p, zero, one, discount = chain.process, convert(Rational(0)), convert(Rational(1)), convert(chain.discount)
    rows = {state: {_CONSTANT: convert(x)} for state, x in enumerate(b)}  # x(state) is the sum of these multiples
    readers: dict[int, set[int]] = {state: set() for state in (_CONSTANT, *rows)}
    entries = zip(owners(p.outcome_start).tolist(), p.successor.tolist(), p.probability.exact, strict=True)
    for i, j, probability in entries:
        rows[i][j] = rows[i].get(j, zero) + discount * convert(probability)
        readers[j].add(i)

    def fill(state: int) -> int:
        return (len(rows[state]) - 1) * len(readers[state])

    removed, pending = {}, sorted((fill(state), state) for state in rows)
    while rows:
        promised, state = heapq.heappop(pending)
        if state not in rows or promised != fill(state):
            continue
        own = rows.pop(state)
        leaving = one - own.pop(state, zero)
        own = removed[state] = {j: share / leaving for j, share in own.items()}
        earlier = readers.pop(state) - {state}
        for i in earlier:
            row, weight = rows[i], rows[i].pop(state)
            for j, share in own.items():
                row[j] = row.get(j, zero) + weight * share
        for j in own.keys() - {_CONSTANT}:
            readers[j].discard(state)
            readers[j] |= earlier
        for neighbour in earlier.union(own) - {_CONSTANT}:
            heapq.heappush(pending, (fill(neighbour), neighbour))
        tick(own[_CONSTANT])
    x = {_CONSTANT: one}
    for state, row in reversed(removed.items()):
        x[state] = sum((share * x[j] for j, share in row.items()), zero)
        tick(x[state])
    return objects(x[state] for state in range(len(b)))
