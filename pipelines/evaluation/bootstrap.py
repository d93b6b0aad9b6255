"""Intervals from a bootstrap over patients.

A resample is a column of weights: how often it drew each stay's patient. A statistic takes all the
columns at once, and the first column, of ones, gives its value on the data as they are.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

N_RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% percentile interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Estimate":
        """From a statistic's value in each column. A resample that leaves it undefined is NaN."""
        low, high = np.nanquantile(values[1:], [0.025, 0.975])
        return cls(float(values[0]), float(low), float(high))


def resample(patients: pd.Series, seed: int) -> np.ndarray:
    """(rows, 1 + N_RESAMPLES) weights. The rows of one patient are drawn together."""
    codes, distinct = pd.factorize(patients, sort=True)
    n, rng = len(distinct), np.random.default_rng(seed)
    counts = np.ones((1 + N_RESAMPLES, n), np.uint8)
    for row in counts[1:]:
        row[:] = np.bincount(rng.integers(n, size=n), minlength=n)
    return counts.T[codes]


def mean(values: np.ndarray, weights: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
    """The mean of `values` (..., rows) in each resample, over the rows that `among` marks."""
    if among is not None:
        values, weights = values[..., among], weights[among]
    return ratio(values.astype(float) @ weights, weights.sum(axis=0))


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """NaN where a resample drew nobody to divide by."""
    return numerator / np.where(denominator > 0, denominator, np.nan)
