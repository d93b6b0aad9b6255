"""Know a stay again by its values, in any export and under any id."""

import hashlib
from dataclasses import replace

import numpy as np

from pipelines.features.time_series import TimeSeries

_HOURS, _LEAST_VALUES = 12, 10


def stay_hashes(series: TimeSeries, n_variables: int) -> np.ndarray:
    """(stays,): a one-way hash of each one's first hours, or 0 if too few values set it apart."""
    hashes = np.zeros(len(series), np.int64)
    first_hours = replace(
        series.view(np.arange(len(series))), lengths=series.lengths.clip(0, _HOURS)
    )
    for stays, some in first_hours.batches():
        for stay, hours in zip(stays, np.split(some.values, some.starts[1:]), strict=False):
            values = hours[:, :n_variables].ravel()
            places = np.flatnonzero(~np.isnan(values))
            if len(places) >= _LEAST_VALUES:
                content = np.stack([places, values[places].astype(float).round(2) + 0.0]).tobytes()
                hashes[stay] = int.from_bytes(hashlib.sha256(content).digest()[:6])
    return hashes
