"""Know a stay again by its values, in any export and under any id."""

import hashlib
from dataclasses import replace

import numpy as np

from pipelines.features.time_series import TimeSeries

_HOURS, _LEAST_VALUES = 12, 10


def stay_hashes(series: TimeSeries, n_variables: int) -> np.ndarray:
    """(stays,): a one-way hash of each one's first hours, or 0 if too few values set it apart."""

    def of_batch(some: TimeSeries) -> np.ndarray:
        by_stay = np.split(some.values[:, :n_variables], some.lengths.cumsum())[:-1]
        return np.array([_hash(each.ravel()) for each in by_stay], np.int64)

    every = series.view(np.arange(len(series)))
    return replace(every, lengths=series.lengths.clip(max=_HOURS)).by_batch(of_batch)


def _hash(values: np.ndarray) -> int:
    places = np.flatnonzero(~np.isnan(values))
    if len(places) < _LEAST_VALUES:
        return 0
    content = np.stack([places, values[places].astype(float).round(2) + 0.0]).tobytes()
    return int.from_bytes(hashlib.sha256(content).digest()[:6])
