"""The features of a window: summaries of all the hours so far."""

import numpy as np
from sklearn.utils import gen_batches

from pipelines.features.feature_set import STEPS_PER_UNIT, Arrays, FeatureSet
from pipelines.features.time_series import TimeSeries

_MEMORY_HOURS = 8  # an hour this long ago weighs 1/e in the recent mean and the recent rate
_STAYS_AT_ONCE = _BLOCK = 256


class PrefixSummaries(FeatureSet):
    """Each variable's latest, lowest, highest and mean value since the start, and its frequency."""

    def table(self, series: TimeSeries, memory: Arrays) -> np.ndarray:
        n_variables = len(self.preparation.variables)
        return series.map(lambda dense: summarise_prefixes(self._inputs(dense), n_variables))

    def _inputs(self, dense: np.ndarray) -> np.ndarray:
        inputs = self.preparation.inputs(dense)
        if self.preparation.gaps != "training mean":
            return inputs
        # Every hour then has a value, so the variables serve as their own masks.
        return np.concatenate([inputs, inputs[..., : len(self.preparation.variables)]], axis=2)


def summarise_prefixes(inputs: np.ndarray, n_variables: int) -> np.ndarray:
    """(stays, hours, summaries) from inputs that are carried forward. No hour needs a later one."""
    batches = gen_batches(len(inputs), _STAYS_AT_ONCE)
    return np.concatenate([_summarise(inputs[stays], n_variables) for stays in batches])


def _summarise(inputs: np.ndarray, n_variables: int) -> np.ndarray:
    latest, static_features, mask = np.split(inputs, [n_variables, -n_variables], axis=2)
    hours = np.arange(1, inputs.shape[1] + 1, dtype=np.float32)[:, None]
    is_measured = mask > 0
    first = np.take_along_axis(latest, is_measured.argmax(axis=1, keepdims=True), axis=1)
    lowest = np.minimum.accumulate(np.where(is_measured, latest, np.inf), axis=1)
    highest = np.maximum.accumulate(np.where(is_measured, latest, -np.inf), axis=1)
    summaries = [
        latest,
        np.minimum(lowest, latest),
        np.maximum(highest, latest),
        np.where(np.isfinite(lowest), latest - first, 0),
    ]
    for memory in np.inf, _MEMORY_HOURS:
        count, total, elapsed = (
            _weighed_sums(each, memory) for each in (mask, latest * mask, hours[None] ** 0)
        )
        mean = np.divide(total, count, out=latest.copy(), where=count > 0)
        # The root sets a test that was ordered once well apart from one that never was.
        summaries += [mean, 3 * np.sqrt(count / elapsed)]
    summaries += [static_features, np.broadcast_to(np.log(hours), (*inputs.shape[:2], 1))]
    steps = np.rint(STEPS_PER_UNIT * np.concatenate(summaries, axis=2))
    return steps.clip(-128, 127).astype(np.int8)


def _weighed_sums(values: np.ndarray, memory: float) -> np.ndarray:
    """Running sums in which later hours weigh more, on a scale that only their ratios are free of.

    The weights start afresh in each block of hours, or they would overflow.
    """
    weights = np.exp(np.arange(1, _BLOCK + 1, dtype=np.float32)[:, None] / memory)
    sums, carried = [], np.float32(0)
    for block in np.split(values, range(_BLOCK, values.shape[1], _BLOCK), axis=1):
        sums.append(carried + (block * weights[: block.shape[1]]).cumsum(axis=1))
        carried = sums[-1][:, -1:] / weights[-1]
    return np.concatenate(sums, axis=1)
