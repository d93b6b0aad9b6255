"""A random-effects meta-analysis of one measure over hospitals (Riley and others, 2016)."""

from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.optimize import brentq

from pipelines.evaluation.bootstrap import UNKNOWN, Estimate


class Summary(NamedTuple):
    mean: Estimate
    """Of all such hospitals, with its confidence interval."""
    next_hospital: Estimate
    """The same value, with the interval in which one more hospital's own is expected to lie."""


def random_effects(values: np.ndarray, errors: np.ndarray) -> Summary:
    """From each hospital's estimate and standard error. A prediction interval needs three."""
    k = len(values)
    if k < 2:
        return Summary(UNKNOWN, UNKNOWN)

    def excess(between: float) -> float:
        weights = 1 / (errors**2 + between)
        return weights @ (values - np.average(values, weights=weights)) ** 2 - (k - 1)

    # Paule and Mandel's variance between hospitals. With it, Hartung and Knapp's standard error is
    # never above the plain one, so the plain one is used with their t distribution.
    between = brentq(excess, 0, 2 * values.var(ddof=1)) if excess(0) > 0 else 0
    weights = 1 / (errors**2 + between)
    mean, variance = float(np.average(values, weights=weights)), 1 / weights.sum()

    def interval(variance: float, freedom: int) -> Estimate:
        margin = stats.t.ppf(0.975, freedom) * np.sqrt(variance)
        return Estimate(mean, mean - margin, mean + margin) if freedom else UNKNOWN

    # The prediction interval is that of Higgins, Thompson and Spiegelhalter (2009).
    return Summary(interval(variance, k - 1), interval(variance + between, k - 2))
