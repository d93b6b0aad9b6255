"""The piecewise polynomial of shortest message for one subset of series."""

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
class Curve:
    """A piecewise polynomial for each variable, sampled at every step."""

    mean: np.ndarray  # (timesteps, variables)
    variance: np.ndarray  # (timesteps, variables)
    piece_degree: np.ndarray  # (timesteps, variables): the degree where a piece starts, else -1
    model_bits: float
    data_bits: float


@dataclass(frozen=True)
class Polynomials:
    """The polynomial of shortest message on each of a list of intervals."""

    degree: np.ndarray  # (intervals,)
    coefficients: np.ndarray  # (intervals, terms), zero above the degree
    variance: np.ndarray  # (intervals,)
    model_bits: np.ndarray  # (intervals,)
    data_bits: np.ndarray  # (intervals,)


class CurveFitter:
    """Fits curves to subsets of series that share a length and an expected noise."""

    def __init__(self, n_timesteps: int, max_degree: int, expected_variance: np.ndarray) -> None:
        self.n_timesteps = n_timesteps
        self.max_degree = min(max_degree, n_timesteps - 1)
        self.expected_variance = expected_variance  # (variables,)
        self.basis = _orthonormal_bases(n_timesteps, self.max_degree)  # (lengths, terms, timesteps)
        self.starts, lasts = np.triu_indices(n_timesteps)
        self.lengths = lasts - self.starts + 1  # (intervals,)

    def fit(self, series: np.ndarray) -> Curve:
        """Fit (series, timesteps, variables), read only through each step's mean and variance."""
        mean, spread = series.mean(axis=0), series.var(axis=0)
        curves = [
            self._fit_variable(len(series), mean[:, v], spread[:, v], expected)
            for v, expected in enumerate(self.expected_variance)
        ]
        return Curve(
            mean=np.hstack([curve.mean for curve in curves]),
            variance=np.hstack([curve.variance for curve in curves]),
            piece_degree=np.hstack([curve.piece_degree for curve in curves]),
            model_bits=sum(curve.model_bits for curve in curves),
            data_bits=sum(curve.data_bits for curve in curves),
        )

    def least_squares(self, mean: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients and squared error per series, each (terms, intervals).

        The basis is orthonormal, so a fit of lower degree keeps the leading coefficients.
        """
        padded = np.concatenate([mean, np.zeros(self.n_timesteps - 1)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, self.n_timesteps)
        coefficients = (self.basis @ windows.T)[self.lengths - 1, :, self.starts].T
        running = np.concatenate([[0.0], np.cumsum(mean**2 + spread)])
        total = running[self.starts + self.lengths] - running[self.starts]
        return coefficients, np.maximum(total - np.cumsum(coefficients**2, axis=0), 0.0)

    def _fit_variable(
        self, n_series: int, mean: np.ndarray, spread: np.ndarray, expected: float
    ) -> Curve:
        coefficients, error = self.least_squares(mean, spread)
        best = encode_polynomials(coefficients, error, self.lengths, n_series, expected)
        start_bits = bounded_bits(self.n_timesteps - 1)
        cost = np.full((self.n_timesteps, self.n_timesteps + 1), np.inf)
        cost[self.starts, self.starts + self.lengths] = (
            best.model_bits + best.data_bits + start_bits
        )
        index = np.zeros(cost.shape, dtype=np.intp)
        index[self.starts, self.starts + self.lengths] = np.arange(len(self.starts))

        fitted, variance = np.empty((2, self.n_timesteps, 1))
        piece_degree = np.full((self.n_timesteps, 1), -1)
        # The first piece's start is known. Its share of `start_bits` pays for the number of pieces.
        model_bits = data_bits = 0.0
        for start, stop in cheapest_intervals(cost):
            i, length = index[start, stop], stop - start
            fitted[start:stop, 0] = best.coefficients[i] @ self.basis[length - 1, :, :length]
            variance[start:stop] = best.variance[i]
            piece_degree[start] = best.degree[i]
            model_bits += best.model_bits[i] + start_bits
            data_bits += best.data_bits[i]
        return Curve(fitted, variance, piece_degree, model_bits, data_bits)


def cheapest_intervals(cost: np.ndarray) -> list[tuple[int, int]]:
    """Cover the steps with intervals [start, stop) of least total `cost[start, stop]`."""
    n_timesteps = len(cost)
    total = np.zeros(n_timesteps + 1)
    last_start = [0] * (n_timesteps + 1)
    for stop in range(1, n_timesteps + 1):
        candidates = total[:stop] + cost[:stop, stop]
        last_start[stop] = int(candidates.argmin())
        total[stop] = candidates[last_start[stop]]

    intervals, stop = [], n_timesteps
    while stop > 0:
        intervals.append((last_start[stop], stop))
        stop = last_start[stop]
    return intervals[::-1]


def encode_polynomials(
    coefficients: np.ndarray, error: np.ndarray, lengths: np.ndarray, n_series: int, expected: float
) -> Polynomials:
    """Choose each interval's degree and precision, and round its coefficients to it."""
    n_terms, n_intervals = coefficients.shape
    degrees = np.arange(n_terms)[:, None]  # (degrees, 1)
    # A row for each coefficient of each degree; `per_degree` sums the rows of one polynomial.
    degree_of, term_of = np.tril_indices(n_terms)
    per_degree = (degrees == degree_of).astype(float)  # (degrees, rows)
    exact = coefficients[term_of]  # (rows, intervals)
    n_points = n_series * lengths
    standard_error = np.sqrt(expected / n_series)

    def average_bits(precision: np.ndarray) -> np.ndarray:
        # Real rounding is jagged in the precision. Its average error, step ** 2 / 12, is smooth.
        step = standard_error * np.exp2(precision)  # (degrees, intervals)
        mean_square = (error + (degrees + 1) * step**2 / 12.0) / lengths
        noise_bits = 0.5 * n_points * (1 + VARIANCE_PRIOR_WEIGHT)
        noise_bits = noise_bits * np.log2(_map_variance(mean_square, expected) / expected)
        return per_degree @ signed_bits(exact / step[degree_of]) + noise_bits

    low, high = (np.full(error.shape, float(bound)) for bound in _PRECISIONS)
    precision = np.round(golden_section(average_bits, low, high, _SEARCH_STEPS))
    step = (standard_error * np.exp2(precision))[degree_of]  # (rows, intervals)
    integers = np.round(exact / step)
    mean_square = (error + per_degree @ (integers * step - exact) ** 2) / lengths
    variance = _map_variance(mean_square, expected)  # (degrees, intervals)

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

    degree = np.where(degrees < lengths, model_bits + data_bits, np.inf).argmin(axis=0)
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


def _map_variance(mean_square: np.ndarray, expected: float) -> np.ndarray:
    """The variance that minimises equation (1)'s length plus `_variance_bits`."""
    return (mean_square + VARIANCE_PRIOR_WEIGHT * expected) / (1 + VARIANCE_PRIOR_WEIGHT)


def _variance_bits(ratio: np.ndarray, n_points: np.ndarray) -> np.ndarray:
    """An inverse-gamma prior on variance / expected variance: zero at 1, growing on both sides."""
    return 0.5 * VARIANCE_PRIOR_WEIGHT * n_points * (np.log(ratio) + 1 / ratio - 1) / np.log(2)


def _orthonormal_bases(n_timesteps: int, max_degree: int) -> np.ndarray:
    """Orthonormal polynomials on each length of interval, zero-padded: (lengths, terms, steps)."""
    bases = np.zeros((n_timesteps, max_degree + 1, n_timesteps))
    for length in range(1, n_timesteps + 1):
        degree = min(max_degree, length - 1)
        vandermonde = np.polynomial.legendre.legvander(np.linspace(-1, 1, length), degree)
        bases[length - 1, : degree + 1, :length] = np.linalg.qr(vandermonde).Q.T
    return bases
