"""The expected noise, which the paper takes as prior knowledge, estimated from the series."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import pdist

from calchas_model._piecewise import Moments

# In units of a variable's own variance: far above rounding error, far below any real noise.
VARIANCE_FLOOR = 1e-10
# With one series in each class there is no scatter. This is small enough to keep their shapes.
_UNSEEN_VARIANCE = 0.01

_MAX_SERIES = 500  # per class, since Ward's method is quadratic
_MAX_GROUPS = 16
_MIN_SERIES_PER_GROUP = 3  # on average


@dataclass(frozen=True)
class Noise:
    """What a disjunct is not expected to explain."""

    variance: np.ndarray  # (variables,)
    # How many of a series' errors are worth one independent error. The paper assumes 1.
    redundancy: float = 1.0


def estimate_noise(series_by_class: list[np.ndarray]) -> Noise:
    """Pool the scatter of each class's series around a few rough group means.

    Differences between neighbouring steps would miss whatever lasts, such as a patient's own
    baseline, and every patient would then be a process. The scatter around one mean per class
    would hide real processes.
    """
    residuals, n_free, n_free_values = [], 0, 0
    for series in map(_thin, series_by_class):
        group = _rough_groupings(_filled(series))[-1]
        for members in (series[group == g] for g in np.unique(group)):
            moments = Moments.of(members)
            residuals.append(np.nan_to_num(members - moments.mean))
            n_free += len(members) - 1
            n_free_values += np.maximum(moments.count - 1, 0).sum(axis=0)
    pooled = np.concatenate(residuals)  # (series, steps, variables)
    variance = (pooled**2).sum(axis=(0, 1)) / np.maximum(n_free_values, 1)
    unseen = 1.0 if n_free else _UNSEEN_VARIANCE  # a rare variable is given all its own variance
    variance = np.where(n_free_values, np.maximum(variance, VARIANCE_FLOOR), unseen)
    if n_free == 0:
        return Noise(variance)
    return Noise(variance, max(1.0, _effective_variance(pooled / np.sqrt(variance), n_free)))


def rough_partitions(series: np.ndarray) -> list[np.ndarray]:
    """Each series' group among 2, 3, ... groups, for as many as could be separate processes."""
    sample = _filled(_thin(series))
    partitions = []
    for group in _rough_groupings(sample)[1:]:
        distances = [np.nansum((series - m) ** 2, axis=(1, 2)) for m in _means(sample, group)]
        partitions.append(np.unique(np.argmin(distances, axis=0), return_inverse=True)[1])
    return partitions


def _filled(series: np.ndarray) -> np.ndarray:
    """With each gap at its step's mean, where it pulls towards no group."""
    return np.where(np.isnan(series), Moments.of(series).mean, series)


def _means(series: np.ndarray, group: np.ndarray) -> np.ndarray:
    return np.stack([series[group == g].mean(axis=0) for g in range(group.max() + 1)])


def _thin(series: np.ndarray) -> np.ndarray:
    """At most `_MAX_SERIES` series, spread evenly from the most typical to the least."""
    if len(series) <= _MAX_SERIES:
        return series
    distance = np.nansum((series - Moments.of(series).mean) ** 2, axis=(1, 2))
    ranks = (np.arange(_MAX_SERIES) + 0.5) * len(series) / _MAX_SERIES
    return series[np.argsort(distance, kind="stable")[ranks.astype(np.intp)]]


def _rough_groupings(series: np.ndarray) -> list[np.ndarray]:
    """Ward's groups of complete series: one group, then two, up to the best number.

    Twice as many groups must halve the effective variance. Separate processes do that, and so
    does a family with one parameter; a cloud that varies in several directions does not.
    """
    n_series = len(series)
    groupings = [np.zeros(n_series, dtype=np.intp)]
    max_groups = min(_MAX_GROUPS, n_series // _MIN_SERIES_PER_GROUP)
    if max_groups < 2:
        return groupings

    tree = ward(pdist(series.reshape(n_series, -1)))
    groupings += [fcluster(tree, n, criterion="maxclust") - 1 for n in range(2, max_groups + 1)]
    costs = []
    for group in groupings:
        means = _means(series, group)
        variance = _effective_variance(series - means[group], n_series - len(means))
        costs.append(len(means) * max(variance, VARIANCE_FLOOR))
    return groupings[: int(np.argmin(costs)) + 1]


def _effective_variance(residuals: np.ndarray, n_free: int) -> float:
    """tr(C ** 2) / tr(C) for the residuals' covariance C.

    A sum of squared residuals is about this times a chi-square variable (Satterthwaite's
    approximation). It is the variance for independent errors, and grows with their correlation.
    """
    flat = residuals.reshape(len(residuals), -1)
    gram = (flat.T @ flat if flat.shape[1] < len(flat) else flat @ flat.T) / n_free
    trace = np.trace(gram)
    if n_free < 2 or trace == 0:
        return 0.0
    # A sample covariance overstates tr(C ** 2); this is unbiased for Gaussian errors.
    correction = n_free**2 / ((n_free - 1) * (n_free + 2))
    return float(correction * ((gram**2).sum() - trace**2 / n_free) / trace)
