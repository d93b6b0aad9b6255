"""Intervals from a bootstrap over patients.

A statistic is computed in all resamples at once, as an array whose first entry is its value on the
data as they are.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from pipelines.decisions.timeline import ratio

N_RESAMPLES = 1000


class Estimate(NamedTuple):
    """A value and its 95% interval. One that is withheld has the range that it may lie in."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Estimate":
        """The percentile interval. A resample that leaves the statistic undefined is NaN."""
        if np.isnan(values[0]) or np.isnan(values[1:]).all():
            return UNKNOWN
        return cls(float(values[0]), *np.nanquantile(values[1:], [0.025, 0.975]).tolist())


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


def table_of(estimates: dict[str, Estimate], name: str = "measure") -> pd.DataFrame:
    rows = [(key, *estimate) for key, estimate in estimates.items()]
    return pd.DataFrame(rows, columns=[name, *Estimate._fields])


def estimates(measures: dict[str, np.ndarray]) -> pd.DataFrame:
    return table_of({name: Estimate.of(values) for name, values in measures.items()})


def by_model_table(models: dict[str, dict[str, np.ndarray]]) -> pd.DataFrame:
    """`model, measure, value, low, high`."""
    tables = {name: estimates(measures) for name, measures in models.items()}
    return pd.concat(tables, names=["model"]).reset_index("model").reset_index(drop=True)


@dataclass(frozen=True)
class Sample:
    """A bootstrap clustered by patient: all of a patient's stays or hours are drawn together."""

    patients: np.ndarray
    """(rows,): each one's patient, as a row of `weights`."""
    weights: np.ndarray
    """(patients, 1 + N_RESAMPLES): how often each was drawn."""

    @classmethod
    def of(cls, patients: pd.Series, seed: int) -> "Sample":
        codes, distinct = pd.factorize(patients, sort=True)
        n, rng = len(distinct), np.random.default_rng(seed)
        weights = np.ones((n, 1 + N_RESAMPLES), np.float32)
        for column in weights.T[1:]:
            column[:] = np.bincount(rng.integers(n, size=n), minlength=n)
        return cls(codes, weights)

    def __getitem__(self, rows: np.ndarray) -> "Sample":
        return Sample(self.patients[rows], self.weights)

    def total(self, values: ArrayLike) -> np.ndarray:
        values = np.broadcast_to(np.asarray(values, float), self.patients.shape)
        by_patient = np.bincount(self.patients, values, len(self.weights))
        return np.append(by_patient.sum(), (by_patient.astype(np.float32) @ self.weights)[1:])

    def mean(self, values: ArrayLike, among: ArrayLike = True) -> np.ndarray:
        return ratio(self.total(np.where(among, values, 0)), self.total(among))

    def median(self, values: np.ndarray) -> np.ndarray:
        if not len(values):
            return np.full(1 + N_RESAMPLES, np.nan)
        levels, bins = np.unique(values, return_inverse=True)
        counts = self.tally(bins, len(levels)).cumsum(axis=0)
        below, above = (
            (counts >= counts[-1] / 2).argmax(axis=0),
            (counts > counts[-1] / 2).argmax(axis=0),
        )
        return np.where(counts[-1] > 0, (levels[below] + levels[above]) / 2, np.nan)

    def tally(self, bins: np.ndarray, n_bins: int) -> np.ndarray:
        """(bins, 1 + N_RESAMPLES): how many rows fall in each."""
        ones, shape = np.ones(len(bins), np.float32), (n_bins, len(self.weights))
        return (csr_array((ones, (bins, self.patients)), shape=shape) @ self.weights).astype(float)
