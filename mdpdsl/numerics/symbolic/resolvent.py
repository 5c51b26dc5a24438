"""The values of a chain as formulas in its discount g, without elimination, whose every step would need a gcd.

By Cramer's rule they are N(g) / D(g), where D = det(I - g P) is P's characteristic polynomial reversed. Comparing the
powers of g in (I - g P) N = D r gives N's coefficients one after another (Faddeev and LeVerrier).
"""

from flint import fmpq_mat, fmpq_poly, fmpz_mat

from mdpdsl.core.arrays import Array, objects, owners
from mdpdsl.core.process import Process
from mdpdsl.numerics.symbolic.rational_functions import FunctionField, RationalFunction


def discounted_values(chain: Process, field: FunctionField) -> tuple[Array, RationalFunction]:
    """N and D. The chain holds plain numbers, and the field's one symbol is the discount."""
    n, matrix = chain.n_states, fmpq_mat(chain.n_states, chain.n_states)
    for i, j, p in zip(
        owners(chain.outcome_start).tolist(), chain.successor.tolist(), chain.probability.exact, strict=True
    ):
        matrix[i, j] += p
    # Whole numbers are far quicker: with P = M / scale, the work is done in the symbol g / scale.
    (whole, scale), (reward, unit) = matrix.numer_denom(), fmpq_mat(n, 1, chain.reward.exact.tolist()).numer_denom()
    determinant, coefficients = whole.charpoly().coeffs()[::-1], [fmpz_mat(n, 1)]
    for coefficient in determinant[:n]:
        field.keep_to_limits()
        coefficients.append(whole * coefficients[-1] + coefficient * reward)
    tops = zip(*((column * scale ** (n - k)).entries() for k, column in enumerate(coefficients[1:])), strict=True)
    bottom = [unit * coefficient * scale ** (n - k) for k, coefficient in enumerate(determinant)]
    return objects(field.convert(fmpq_poly(list(top))) for top in tops), field.convert(fmpq_poly(bottom))
