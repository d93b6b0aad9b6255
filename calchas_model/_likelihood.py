"""Likelihoods in log space: the paper's chi-square tail, and a density."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaincc, gammaln, log_ndtr

_UNDERFLOW = 1e-280
_FRACTION_DEPTH = 12  # ample wherever the tail underflows
_KNEE_SD = 4.0  # standard deviations of chi-square above its mean
_EVEN_SHARE = 0.95  # the rest of an even score stays Gaussian, since its ends are only estimates


def log_chi_square_tail(statistic: np.ndarray, degrees_of_freedom: ArrayLike) -> np.ndarray:
    """log Pr(chi-square >= statistic), finite and decreasing however far out it lies."""
    # With no values the statistic is 0, whose tail is 1 for any degrees of freedom.
    a, x = np.broadcast_arrays(np.maximum(degrees_of_freedom, 1) / 2, statistic / 2)
    tail = gammaincc(a, x)
    log_tail = np.log(np.maximum(tail, _UNDERFLOW))

    far = tail < _UNDERFLOW
    if far.any():
        # Legendre's continued fraction for the incomplete gamma function, from the bottom up.
        a, x = a[far], x[far]
        fraction = x + 2 * _FRACTION_DEPTH + 1 - a
        for i in range(_FRACTION_DEPTH, 0, -1):
            fraction = x + 2 * i - 1 - a - i * (i - a) / fraction
        log_tail[far] = a * np.log(x) - x - gammaln(a) - np.log(fraction)
    return log_tail


def log_density(
    chi_square: np.ndarray, log_determinant: np.ndarray, n_values: np.ndarray
) -> np.ndarray:
    """Gauss's density, continued as a power law where Gaussian series hardly ever reach.

    Otherwise one mistyped reading would decide a call. The mass that this adds is the same for
    every disjunct, and is left out.
    """
    knee = n_values + _KNEE_SD * np.sqrt(2 * np.maximum(n_values, 1))
    distance = np.minimum(chi_square, knee) + knee * np.log(np.maximum(chi_square / knee, 1.0))
    return -0.5 * (distance + log_determinant + n_values * np.log(2 * np.pi))


def log_even_ratio(score: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """What a log density gains if its one score is spread evenly over a range, not normally.

    Both priors have variance 1. The arguments are the score's posterior under the normal one.
    """
    variance = np.clip(variance, 1e-12, 1 - 1e-9)
    # Without its prior, a series measures its score as `estimate` with this standard error.
    error, total = np.sqrt(variance / (1 - variance)), np.sqrt(1 / (1 - variance))
    estimate = np.minimum(np.abs(score) / (1 - variance), 20 * total)
    end = np.sqrt(3.0)
    near, far = log_ndtr((end - estimate) / error), log_ndtr((-end - estimate) / error)
    even = near + np.log1p(-np.exp(far - near)) - np.log(2 * end)
    normal = -0.5 * (estimate / total) ** 2 - np.log(total * np.sqrt(2 * np.pi))
    return np.logaddexp(np.log(1 - _EVEN_SHARE), np.log(_EVEN_SHARE) + even - normal)
