"""Each operator and built-in function, for one value and for a value in each state."""

from fractions import Fraction

import pytest

from mdpdsl.compiler.spec import constant_value
from mdpdsl.compiler.values.functions import BUILTINS
from mdpdsl.core.diagnostics import SpecError
from tests.compiler.support import compiled, fraction, refusal, rules

# With `two` as a constant, and as a variable.
TRUTHS = [
    "[negative_binomial(two, 1/2, max=3)[k] for k in 0..3] == [1/4, 1/4, 3/16, 5/16]",
    "[hypergeometric(5, 3, two)[k] for k in 0..2] == [1/10, 6/10, 3/10] and len(hypergeometric(5, 4, two)) == 2",
    "round(normal_cdf(two), 6) == 0.977250 and normal_cdf(two, two, sd=3) == 1/2 and 1 - normal_cdf(20 * two) > 0",
    "round(normal_cdf(1, mean=two, sd=1/2), 6) == 0.022750",
    "abs(gamma_cdf(two, 2, scale=1/2) - (1 - 5 * exp(-4))) < 1e-40 and gamma_cdf(-two, 1/2) == 0",
    "normalize({1: two, 5: 6})[5] == 3/4 and normalize([1, two, 1]) == [1/4, 1/2, 1/4]",
    "between(two, [0, 1, 5])[1] == 3/4 and between(two, [0, 1, 5])[2] == 1/4 and between(two, [1, 2])[1] == 1",
    "0.1 + 0.2 == 0.3 and 1 / (two + 1) * 3 == 1",
    "-two ** 2 == -4 and two ^ 3 ^ 2 == 512 and two ** -1 == 0.5",
    "-7 // two == -4 and -7 % two == 1 and 7.5 % two == 1.5 and 7 % -two == -1",
    "two ** 64 * two ** 64 - 1 == 340282366920938463463374607431768211455",
    "two * 2**61 * 2 + two == 2**63 + 2 and (two + 2**70) / 2**70 > 1",
    "1_000 == 1e3 == 10 ** (two + 1) and .5 == 1 / two == 5.e-1",
    "{(1, 2): 5, (2, 1): 6}[two, 1] == 6",
    "prod(1..100 * two) == factorial(200) and sum(1 / (k * k + k) for k in 1..100 * two) == 200/201",
    "1 < two <= 2 != 3 and not 1 < two < 2",
    "true + true == two and (two > 1) * 5 == 5 and true in {1, two} and 1 in [two == 2] and true in 0..two",
    "(two and 3) == true and (0 or two - 2) == false and (0 or two) + 1 == 2",
    "(two == 2 or 1 / (two - 2) > 0) and not (two != 2 and [0][two] == 0) and not 3 < two < 1 / 0",
    "(1 if two == 1 else 2 if two == 2 else 1 / 0) == 2",
    "[k for k in two - 1..two + 1] == [1, 2, 3] and len(two..1) == 0 and 0..two == (0, 1, 2)",
    "2.5 not in 0..two + 1 and 4 / two in 0..two and 10**12 in two..10**13",
    "(1, two) == [1, 2] and (two,) != two and [] == () and [1] + [two] == [1, 2] and [0] * two == [0, 0]",
    "(1, two) < (1, 3) and sorted([(two, 1), (1, 5)]) == [(1, 5), (2, 1)]",
    "{1, two, 2} == {2, 1} and len({1, two, 2}) == 2 and len({}) == 0 and {two} <= {1, 2} and {1, two} - {1} == {2}",
    "[k for k in {3, two, 5}] == [3, 2, 5] and [k for k in {7: 0, two: 1}] == [7, 2] and two in {2: 0}",
    "{k: k * k for k in 0..3}[two] == 4 and {(1, 2): 5}[[1, two]] == 5 and {1: 0.25, two: rest}[2] == 0.75",
    '["..#", "#.."][two - 2][two] == "#" and "abc"[two] in "cd" and len("abc" * two) == 6',
    "[a + b for a, b in [(1, two), (3, 4)] if a < b for _ in 1..two] == [3, 3, 7, 7]",
    "min(two, 1, 5) == 1 and max(two, 1/3) == 2 and min({5, two}) == 2 and max(0..two) == 2",
    "max(k for k in 0..5 if k < two) == 1 and min([(two, 0), (2, -1)]) == (2, -1)",
    "abs(-two) == abs(two) == 2 and floor(-5 / two) == -3 and ceil(-5 / two) == -2",
    "round(5 / two) == 3 and round(-5 / two) == -3 and round(1 / two) == 1 and round(two / 3, 2) == 0.67",
    "round(625 * two, -2) == 1300 and round(two / 16, digits=2) == 0.13",
    "clamp(two, 3, 5) == 3 and clamp(two, 0, 1) == 1 and clamp(two, 0, 5) == 2",
    "sum([]) == 0 and sum(1 / k for k in 1..two) == 1.5 and prod([]) == 1 and prod(k for k in two..4) == 24",
    "any([0, two]) and not any([]) and all([]) and not all([two, 0])",
    "any([1, 2][k] == two for k in 0..5) and not all([1, 2][k] < two for k in 0..5)",
    "sum(i * j for i in 1..100 for j in 1..i if j < two) == 5050 and [k for k in 0..99 if k > 50 * two] == []",
    "{k % two: 0.01 for k in 1..100}[0] == 1/2 and [[i, [j for j in 0..i]] for i in 0..99][two] == [2, [0, 1, 2]]",
    "{100 // k: k / 4950 for k in 0..99}[25 * two] == 1 / 2475",
    "sorted({3, two, 1}) == [1, 2, 3]",
    "comb(5, two) == 10 and comb(two, 3) == 0 and comb(10**20, two) == 10**20 * (10**20 - 1) / 2",
    "factorial(two + 3) == 120 and factorial(two - 2) == 1",
    "sqrt(9 / two**2) == 3/2 and (4 * two) ** (2/3) == 4 and exp(two - 2) == 1 and log(two - 1) == 0",
    "log(8, two) == 3 and floor(log(8) / log(two)) == 3 and sqrt(two) * sqrt(two) == 2",
    "round(sqrt(two), 30) == 1.414213562373095048801688724210 and sqrt(10**40 + two) > 10**20",
    "round(exp(two), 10) == 7.3890560989 and round(log(two), 10) == 0.6931471806",
    "uniform(1..two)[1] == 1/2 and uniform([1, 1, two])[1] == 2/3 and bernoulli(1 / (two + 1))[false] == 2/3",
    "binomial(two, 0.1) == {0: 0.81, 1: 0.18, 2: 0.01} and binomial(two, 1) == {2: 1}",
    "geometric(1/3, max=two + 1) == {1: 1/3, 2: 2/9, 3: 4/9}",
    "poisson(two, max=2) == {0: exp(-2), 1: 2 * exp(-2), 2: 1 - 3 * exp(-2)} and poisson(two, max=0) == {0: 1}",
]

FAULTS = {
    "normal_cdf(0, sd=two - 2)": "sd must be above 0, not 0",
    "gamma_cdf(1, -two)": "the shape must be above 0, not -2",
    "hypergeometric(1, two, 1)[0]": "must be at most the population, 1",
    "normalize([two, -1])[0]": "a weight is negative: -1",
    "normalize([two - 2])[0]": "every weight is 0",
    "between(two, [0, 1])[0]": "2 is outside the grid, which runs from 0 to 1",
    "between(two, [3, 1])[0]": "a grid is a list of two or more numbers that increase",
    "1 / (two - 2)": "division by zero",
    "1 // (two - 2)": "division by zero",
    "1 % (two - 2)": "division by zero",
    "(two - 2) ** -1": "division by zero",
    "[1, 2][two]": "index 2 is outside 0..1",
    "[1, two][1 - two]": "index -1 is outside 0..1",
    "[1, 2][1 / two]": "an index must be a whole number, not 1/2",
    "{1: 2}[two]": "the table has no key 2",
    "{2: 5, two: 6}[2]": "the table gives 2 more than one value",
    "sum(1 / (k - two) for k in 0..99)": "division by zero",
    "two[0]": "2 cannot be indexed",
    'two + "a"': "a number is expected, not the word a",
    'two < "a"': "2 and the word a have no order",
    '1 if "ab"[two - 1] else 0': "a condition is expected, not the word b",
    "len(two)": "a list, a set or a table is expected, not 2",
    "len(0..1 / two)": "the end of a range must be a whole number, not 1/2",
    "min(k for k in 0..1 if k > two)": "min of nothing",
    "max(two..1)": "max of nothing",
    "clamp(0, two, 1)": "clamp has a low end of 2, above its high end of 1",
    "sqrt(-two)": "-2 has no square root",
    "log(two - 2)": "0 has no logarithm",
    "(-two) ** 0.5": "a negative number has no fractional power",
    "factorial(-two)": "must be at least 0, not -2",
    "round(sqrt(two), 5000)": "not known to enough digits",
    "bernoulli(two)[true]": "a probability must be between 0 and 1, not 2",
    "uniform(two..1)[0]": "uniform of nothing",
    "sum(a for a, b in [(1, two, 3)])": "2 values are expected",
    "min(two, key=1)": "min has no argument key",
    "abs(two, 1)": "abs is given 2 arguments, but takes 1",
    "poisson(two)[0]": "poisson needs its argument max",
}

DECLARATIONS = ["const two = 2\nstate other in 0..1", "state two in {2}\nstate other in 0..1"]


def paying(declarations, expression):
    return f"{declarations}\ndiscount 0\naction a:\n    reward {expression}\n"


@pytest.mark.parametrize("declarations", DECLARATIONS)
@pytest.mark.parametrize("truth", TRUTHS)
def test_truths(declarations, truth):
    model = compiled(paying(declarations, truth))
    assert [choices["a"][0] for choices in rules(model).values()] == [1, 1]
    assert not model.irrational


@pytest.mark.parametrize("declarations", DECLARATIONS)
@pytest.mark.parametrize("expression", FAULTS)
def test_faults(declarations, expression):
    (diagnostic,) = refusal(paying(declarations, expression)).diagnostics
    assert FAULTS[expression] in diagnostic.message
    assert diagnostic.span.line == 5


def test_every_builtin_is_tried():
    assert [name for name in BUILTINS if f"{name}(" not in " ".join(TRUTHS)] == []


def test_ratios_with_no_common_denominator():
    model = compiled("""
        discount 0
        state a in 1..40
        state b in {3, 1000003, 2305843009213693951}
        action pull:
            won ~ bernoulli(a / (a + b))
            reward max(won / a, 1 / b) - floor(b / a) / (a + 1) when a / b != 1/3
    """)
    for (a, b), choices in rules(model).items():
        p, loss = Fraction(a, a + b), Fraction(b // a, a + 1)
        expected = p * Fraction(1, min(a, b)) + (1 - p) / b - loss
        assert choices["pull"][0] == (0 if b == 3 * a else expected)


@pytest.mark.parametrize("first", range(10**7, 2 * 10**7, 600_001))
def test_a_sum_of_ratios_whose_denominator_overflows(first):
    model = compiled(f"discount 0\nstates s\naction a:\n  k ~ uniform(0..2)\n  reward 1 / ({first} + k)")
    assert rules(model)["s"]["a"][0] == sum(Fraction(1, first + k) for k in range(3)) / 3


def test_an_outcome_for_which_nothing_is_left_cannot_fail():
    model = compiled("discount 0\nstate x in 0..2\naction a:\n  n ~ {4 / x: rest, 7: 1 - x / 2}\n  reward n")
    assert [choices["a"][0] for choices in rules(model).values()] == [7, Fraction(11, 2), 2]


def test_a_word_may_be_declared_in_quotes():
    model = compiled("""
        discount 0
        states "a", "bool"
        const pay = {"low": 1, "high": 2}
        action go(hard in bool) when hard: reward pay[high if state == a else low]
    """)
    assert [choices["go(true)"][0] for choices in rules(model).values()] == [2, 1]


def test_a_closed_expression():
    assert constant_value("[1, 2] + [true]") == (1, 2, True)
    assert fraction(constant_value("0.5 ** 2")) == Fraction(1, 4)
    for text in "p", "1 +", "", "sqrt(2)", "1/0":
        with pytest.raises(SpecError):
            constant_value(text)
