"""The built-in distributions. Each is a function that gives a table of outcomes; add one with `@builtin`."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, repeat

from flint import arb

from mdpdsl.compiler.values import numbers, operators, reals, scalars
from mdpdsl.compiler.values.errors import EvaluationError, TooLarge
from mdpdsl.compiler.values.estimates import exact
from mdpdsl.compiler.values.functions import builtin, clamp, comb, count
from mdpdsl.compiler.values.numbers import Numeric, Real
from mdpdsl.compiler.values.quotients import Quotients
from mdpdsl.compiler.values.scalars import Scalar, TableValue, divide, multiply, show, subtract
from mdpdsl.compiler.values.vectors import Bundle, Fractions, Value, apply, collection
from mdpdsl.core.limits import MAX_VALUE_BYTES
from mdpdsl.core.numbers import Rational
from mdpdsl.language.syntax import Place

_SHORT = 64  # outcomes that are worth handling one by one, for all rows at once


@builtin()
def uniform(outcomes: Value, /) -> Value:
    size = operators.length(outcomes)
    is_empty = operators.equal(size, 0)
    operators.first_failure(is_empty, lambda: EvaluationError("uniform of nothing: the domain is empty"))
    if type(outcomes) is not Bundle or operators.longest(outcomes) > _SHORT:
        return apply(_uniform, outcomes)
    present, items = zip(*operators.entries(outcomes), strict=True)
    return collection("table", items, [operators.divide.precisely(1, size)] * len(items), present)


def _uniform(outcomes: Scalar) -> TableValue:
    scalars.expect_items(size := scalars.size(outcomes), "outcomes")
    return TableValue(scalars.items(outcomes), (divide(1, size),) * size, is_distribution=True)


@builtin()
def bernoulli(p: Value, /) -> Value:
    p = exact(p)
    if type(p) not in (Fractions, Quotients) or not operators.mask(operators.equal(clamp(p, 0, 1), p), 1).all():
        apply(_chance, p)
    return collection("table", [True, False], [p, operators.subtract.precisely(1, p)])


@builtin(single=True)
@lru_cache(256)
def binomial(n: Scalar, p: Scalar) -> TableValue:
    n, p = count(n, "the n of binomial"), _chance(p)
    successes, failures = _powers(p, n), _powers(subtract(1, p), n)
    ways = accumulate(range(n), lambda way, k: way * (n - k) // (k + 1), initial=1)
    return _table(range(n + 1), [multiply(way, multiply(successes[k], failures[n - k])) for k, way in enumerate(ways)])


@builtin(single=True)
@lru_cache(256)
def geometric(p: Scalar, max: Scalar) -> TableValue:
    """Trials up to the first success."""
    last, p = count(max, "max", least=1), _chance(p)
    *failures, tail = _powers(subtract(1, p), last - 1)
    return _table(range(1, last + 1), [*(multiply(p, failure) for failure in failures), tail])


@builtin(single=True)
@lru_cache(256)
def poisson(mean: Scalar, max: Scalar, *, at: Place) -> TableValue:
    last = count(max, "max")
    if numbers.sign(mean := scalars.number(mean)) < 0:
        raise EvaluationError(f"the mean of poisson must be at least 0, not {show(mean)}")
    if last == 0 or mean == 0:
        return _table([0], [1])
    _expect_table(last, 2000)
    mean, rate = numbers.finite(mean), numbers.ball(mean)
    masses = list(accumulate(range(1, last), lambda term, k: term * rate / k, initial=(-rate).exp()))
    terms = [reals.accurate(Real(mass, at, _poisson_mass, (mean, k))) for k, mass in enumerate(masses)]
    left = 1 - sum(masses, arb(0))  # if that is small, it is mostly rounding
    tail = Real(left if left > 1e-30 else _poisson_tail(rate, last), at, _poisson_tail, (mean, last))
    return _table(range(last + 1), [*terms, reals.accurate(tail)])


@builtin(single=True)
@lru_cache(256)
def negative_binomial(successes: Scalar, p: Scalar, max: Scalar) -> TableValue:
    """Failures before that many successes. `max` takes the whole tail."""
    r, last, p = count(successes, "the successes of negative_binomial", least=1), count(max, "max"), _chance(p)
    first, failures = numbers.power(p, r, None), _powers(subtract(1, p), last)
    ways = accumulate(range(last), lambda way, k: way * (r + k) // (k + 1), initial=1)
    masses = [multiply(way, multiply(first, failure)) for way, failure in zip(ways, failures, strict=True)][:last]
    return _table(range(last + 1), [*masses, subtract(1, scalars.total(masses))])


@builtin(single=True)
@lru_cache(256)
def hypergeometric(population: Scalar, successes: Scalar, draws: Scalar) -> TableValue:
    """Successes among some draws without replacement."""
    size, good, drawn = count(population, "the population"), count(successes, "successes"), count(draws, "draws")
    if good > size or drawn > size:
        raise EvaluationError(f"successes and draws must be at most the population, {show(size)}")
    outcomes = range(max(0, drawn - (size - good)), min(good, drawn) + 1)
    _expect_table(len(outcomes), 1000 + 2 * min(drawn, size - drawn) * math.log2(size + 1))
    every = comb(size, drawn)
    return _table(outcomes, [divide(multiply(comb(good, k), comb(size - good, drawn - k)), every) for k in outcomes])


@builtin(single=True)
def normal_cdf(x: Scalar, /, mean: Scalar = 0, sd: Scalar = 1, *, at: Place) -> Scalar:
    """The chance that a normal variable is at most x."""
    z = scalars.number(divide(subtract(scalars.number(x), scalars.number(mean)), _positive(sd, "sd")))
    return Rational(1, 2) if z == 0 else numbers.computed(_normal, at, z)


@builtin(single=True)
def gamma_cdf(x: Scalar, /, shape: Scalar, scale: Scalar = 1, *, at: Place) -> Scalar:
    """The chance that a gamma variable, whose mean is shape * scale, is at most x."""
    shape, z = _positive(shape, "the shape"), scalars.number(divide(scalars.number(x), _positive(scale, "the scale")))
    return 0 if numbers.sign(z) <= 0 else numbers.computed(_poisson_tail, at, z, shape)


def _positive(value: Scalar, role: str) -> Numeric:
    if numbers.sign(number := scalars.number(value)) <= 0:
        raise EvaluationError(f"{role} must be above 0, not {show(number)}")
    return number


def _normal(z: arb) -> arb:
    return (-z / arb(2).sqrt()).erfc() / 2


def _poisson_mass(mean: arb, k: arb) -> arb:
    return (-mean).exp() * mean**k / (k + 1).gamma()


def _poisson_tail(mean: arb, first: arb | int) -> arb:
    return mean.gamma_lower(first, regularized=1)


reals.IN_SYMPY[_normal] = lambda sympy, z: (1 + sympy.erf(z / sympy.sqrt(2))) / 2
reals.IN_SYMPY[_poisson_mass] = lambda sympy, mean, k: sympy.exp(-mean) * mean**k / sympy.factorial(k)
reals.IN_SYMPY[_poisson_tail] = lambda sympy, mean, first: sympy.lowergamma(first, mean) / sympy.gamma(first)


def _chance(p: Scalar) -> Numeric:
    now = numbers.current(p := scalars.number(p))
    if numbers.sign(now) < 0 or numbers.compare(now, 1) > 0:
        raise EvaluationError(f"a probability must be between 0 and 1, not {show(now)}")
    return p


def _powers(base: Scalar, highest: int) -> list[Scalar]:
    scalars.expect_items(highest, "outcomes")
    _expect_table(highest, 1000 + (highest * math.log2(int(base.q)) if type(base) is Rational else 0))
    return list(accumulate([1, *repeat(base, highest)], multiply))


def _expect_table(outcomes: int, bits_each: float) -> None:
    if outcomes > 8 * MAX_VALUE_BYTES / bits_each:
        raise TooLarge(f"the probabilities of {show(outcomes)} outcomes have too many digits to hold")


def _table(outcomes: Sequence[int], probabilities: Sequence[Scalar]) -> TableValue:
    kept = [(outcome, p) for outcome, p in zip(outcomes, probabilities, strict=True) if p != 0]
    return TableValue(tuple(outcome for outcome, _ in kept), tuple(p for _, p in kept), is_distribution=True)
