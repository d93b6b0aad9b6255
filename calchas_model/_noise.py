"""The expected noise, which the paper takes as prior knowledge, estimated from the series."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward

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
    scatters = [_rough_residuals(_thin(series)) for series in series_by_class]
    residuals = np.concatenate([residual for residual, _ in scatters])  # (series, steps, variables)
    n_free = sum(n for _, n in scatters)
    if n_free == 0:
        return Noise(np.full(residuals.shape[2], _UNSEEN_VARIANCE))
    variance = np.maximum((residuals**2).mean(axis=1).sum(axis=0) / n_free, VARIANCE_FLOOR)
    return Noise(variance, max(1.0, _effective_variance(residuals / np.sqrt(variance), n_free)))


def _thin(series: np.ndarray) -> np.ndarray:
    """At most `_MAX_SERIES` series, spread evenly from the most typical to the least."""
    if len(series) <= _MAX_SERIES:
        return series
    order = np.argsort(((series - series.mean(axis=0)) ** 2).sum(axis=(1, 2)), kind="stable")
    ranks = (np.arange(_MAX_SERIES) + 0.5) * len(series) / _MAX_SERIES
    return series[order[ranks.astype(np.intp)]]


def _rough_residuals(series: np.ndarray) -> tuple[np.ndarray, int]:
    """Residuals around Ward's groups, and their degrees of freedom.

    Twice as many groups must halve the effective variance. Separate processes do that, and so
    does a family with one parameter; a cloud that varies in several directions does not.
    """
    n_series = len(series)
    candidates = [(series - series.mean(axis=0), n_series - 1)]
    max_groups = min(_MAX_GROUPS, n_series // _MIN_SERIES_PER_GROUP)
    if max_groups < 2:
        return candidates[0]

    tree = ward(series.reshape(n_series, -1))
    for n_groups in range(2, max_groups + 1):
        group = fcluster(tree, n_groups, criterion="maxclust") - 1
        means = np.stack([series[group == g].mean(axis=0) for g in range(group.max() + 1)])
        candidates.append((series - means[group], n_series - len(means)))
    costs = [
        (n_series - n_free) * max(_effective_variance(residuals, n_free), VARIANCE_FLOOR)
        for residuals, n_free in candidates
    ]
    return candidates[int(np.argmin(costs))]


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
