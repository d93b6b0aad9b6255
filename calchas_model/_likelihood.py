"""The paper's likelihood, Pr(chi-square >= the observed statistic), in log space."""

import numpy as np
from scipy.special import gammaincc, gammaln

_UNDERFLOW = 1e-280
_FRACTION_DEPTH = 12  # ample wherever the tail underflows


def log_chi_square_tail(statistic: np.ndarray, degrees_of_freedom: int) -> np.ndarray:
    """log Pr(chi-square >= statistic), finite and decreasing however far out it lies."""
    if degrees_of_freedom == 0:
        return np.zeros_like(statistic)
    a, x = degrees_of_freedom / 2, statistic / 2
    tail = gammaincc(a, x)
    log_tail = np.log(np.maximum(tail, _UNDERFLOW))

    far = tail < _UNDERFLOW
    if far.any():
        # Legendre's continued fraction for the incomplete gamma function, from the bottom up.
        x = x[far]
        fraction = x + 2 * _FRACTION_DEPTH + 1 - a
        for i in range(_FRACTION_DEPTH, 0, -1):
            fraction = x + 2 * i - 1 - a - i * (i - a) / fraction
        log_tail[far] = a * np.log(x) - x - gammaln(a) - np.log(fraction)
    return log_tail
