"""Work out something for every row of a split, a batch of stays at a time, on several cores."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from pipelines.features.feature_set import FeatureSet, Inputs
from pipelines.features.time_series import TimeSeries
from pipelines.models.learner import Learner
from pipelines.runtime.progress import Progress, unwatched
from pipelines.runtime.threads import in_threads


def features_in_batches(
    features: FeatureSet, series: TimeSeries, progress: Progress
) -> Iterator[np.ndarray]:
    def of_batch(stays: np.ndarray) -> np.ndarray:
        return features.table(series.take(stays), features.initial_memory(len(stays)))

    return _mapped(of_batch, series, progress)


def log_odds_in_batches(
    fits: Sequence[Learner], inputs: Inputs, fold_of: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """The fits' mean or, given each stay's fold, those of the fit that did not see it."""

    def of_batch(stays: np.ndarray) -> np.ndarray:
        some = inputs.take(stays)
        if fold_of is None:
            return np.mean([_from_start(each, some) for each in fits], axis=0)
        found = np.empty(some.series.n_rows)
        for fold in np.unique(fold_of[stays]):
            own = np.flatnonzero(fold_of[stays] == fold)
            found[some.series.rows_of(own)] = _from_start(fits[fold], some.take(own))
        return found

    return _mapped(of_batch, inputs.series, unwatched)


def _from_start(fit: Learner, inputs: Inputs) -> np.ndarray:
    return fit.log_odds(inputs, fit.initial_memory(len(inputs.series)))


def _mapped(
    function: Callable[[np.ndarray], np.ndarray], series: TimeSeries, progress: Progress
) -> Iterator[np.ndarray]:
    batches = series.batches()
    for n_done, found in enumerate(in_threads(function, batches), start=1):
        progress(n_done / len(batches))
        yield found
