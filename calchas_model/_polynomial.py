"""The message for one polynomial: its degree, precision, coefficients, variance and errors."""

from dataclasses import dataclass

import numpy as np

from calchas_model._coding import bounded_bits, golden_section, signed_bits

# Observations at the expected variance that the prior adds for each real one. The chi-square
# tail does not charge a disjunct for being wide, so a weak prior lets one capture every series.
VARIANCE_PRIOR_WEIGHT = 3.0

# Coefficients are multiples of their standard error times 2 ** precision, in this range.
_PRECISIONS = (-3, 4)
_SEARCH_STEPS = 6  # narrows that range to less than half a bit


@dataclass(frozen=True)
class Regression:
    """Least squares on each of a list of intervals, in a basis orthonormal over its points.

    A fit of lower degree therefore keeps the leading coefficients.
    """

    coefficients: np.ndarray  # (terms, intervals)
    error: np.ndarray  # (degrees, intervals): the sum of squares
    usable: np.ndarray  # (degrees, intervals): whether enough steps have data
    factor: np.ndarray  # (terms, terms, intervals): Cholesky's, of the plain basis's Gram matrix
    n_points: np.ndarray  # (intervals,)


@dataclass(frozen=True)
class Polynomials:
    """The polynomial of shortest message on each of a list of intervals."""

    degree: np.ndarray  # (intervals,)
    coefficients: np.ndarray  # (intervals, terms), zero above the degree
    variance: np.ndarray  # (intervals,)
    model_bits: np.ndarray  # (intervals,)
    data_bits: np.ndarray  # (intervals,)


def encode_polynomials(fit: Regression, expected: np.ndarray) -> Polynomials:
    """Choose each interval's degree and precision, and round its coefficients to it."""
    coefficients, error, n_points = fit.coefficients, fit.error, fit.n_points
    n_terms, n_intervals = coefficients.shape
    degrees = np.arange(n_terms)[:, None]  # (degrees, 1)
    # A row for each coefficient of each degree; `per_degree` sums the rows of one polynomial.
    degree_of, term_of = np.tril_indices(n_terms)
    per_degree = (degrees == degree_of).astype(float)  # (degrees, rows)
    exact = coefficients[term_of]  # (rows, intervals)
    standard_error = np.sqrt(expected)

    def average_bits(precision: np.ndarray) -> np.ndarray:
        # Real rounding is jagged in the precision. Its average error, step ** 2 / 12, is smooth.
        step = standard_error * np.exp2(precision)  # (degrees, intervals)
        mean_square = (error + (degrees + 1) * step**2 / 12.0) / n_points
        noise_bits = 0.5 * n_points * (1 + VARIANCE_PRIOR_WEIGHT)
        noise_bits = noise_bits * np.log2(map_variance(mean_square, expected) / expected)
        return per_degree @ signed_bits(exact / step[degree_of]) + noise_bits

    low, high = (np.full(error.shape, float(bound)) for bound in _PRECISIONS)
    precision = np.round(golden_section(average_bits, low, high, _SEARCH_STEPS))
    step = (standard_error * np.exp2(precision))[degree_of]  # (rows, intervals)
    integers = np.round(exact / step)
    mean_square = (error + per_degree @ (integers * step - exact) ** 2) / n_points
    variance = map_variance(mean_square, expected)  # (degrees, intervals)

    # Equation (1). The data's own precision adds the same length to every model, so is left out.
    data_bits = (
        0.5 * n_points * (np.log2(2 * np.pi * variance) + mean_square / variance / np.log(2))
    )
    # The variance's prior is charged per point, so it is counted with the data.
    data_bits += _variance_bits(variance / expected, n_points)
    model_bits = (
        bounded_bits(n_terms - 1)
        + bounded_bits(_PRECISIONS[1] - _PRECISIONS[0])
        + per_degree @ signed_bits(integers)
    )

    # With no usable degree, an interval has no data and gets the first: a constant of zero.
    degree = np.where(fit.usable, model_bits + data_bits, np.inf).argmin(axis=0)
    chosen = degree, np.arange(n_intervals)
    rounded = np.zeros((n_terms, n_terms, n_intervals))  # (degrees, terms, intervals)
    rounded[degree_of, term_of] = integers * step
    return Polynomials(
        degree,
        rounded[degree, :, chosen[1]],
        variance[chosen],
        model_bits[chosen],
        data_bits[chosen],
    )


def map_variance(mean_square: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The variance that minimises equation (1)'s length plus `_variance_bits`."""
    return (mean_square + VARIANCE_PRIOR_WEIGHT * expected) / (1 + VARIANCE_PRIOR_WEIGHT)


def _variance_bits(ratio: np.ndarray, n_points: np.ndarray) -> np.ndarray:
    """An inverse-gamma prior on variance / expected variance: zero at 1, growing on both sides."""
    return 0.5 * VARIANCE_PRIOR_WEIGHT * n_points * (np.log(ratio) + 1 / ratio - 1) / np.log(2)
