"""The k-partition of one class: grown greedily, then pruned to the shortest message."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from calchas_model._coding import universal_bits
from calchas_model._piecewise import Curve, CurveFitter

# A subset grows by this fraction of its size between fits. The paper's 0, a fit after every
# series, makes training quadratic at best.
GROWTH = 0.5


@dataclass(frozen=True)
class Subset:
    """Series of one class that share a process, and the curve induced from them."""

    members: np.ndarray  # indices into the class's series
    curve: Curve


def induce_k_model(
    series: np.ndarray, fitter: CurveFitter, significance: float, redundancy: float, n_points: int
) -> list[Subset]:
    """Partition one class's (series, timesteps, variables), largest subset first.

    `n_points` counts the values of a series that can vary.
    """
    limit = redundancy * chdtri(max(n_points / redundancy, 1.0), significance)
    subsets = []
    remaining = np.arange(len(series))
    while len(remaining):
        subsets.append(_grow(series, remaining, fitter, limit))
        remaining = np.setdiff1d(remaining, subsets[-1].members, assume_unique=True)
    subsets = _prune(series, subsets, fitter, redundancy)
    return sorted(subsets, key=lambda subset: -len(subset.members))


def message_bits(subsets: list[Subset], redundancy: float) -> float:
    """The number of disjuncts, their curves, which one each series follows, and its errors."""
    sizes = np.array([len(subset.members) for subset in subsets])
    return float(
        universal_bits(len(subsets))
        + sum(subset.curve.model_bits for subset in subsets)
        - sizes @ np.log2(sizes / sizes.sum())
        + sum(subset.curve.data_bits for subset in subsets) / redundancy
    )


def _grow(series: np.ndarray, remaining: np.ndarray, fitter: CurveFitter, limit: float) -> Subset:
    """Start from the most typical series, and add the nearest while they pass the test."""
    pool = series[remaining]
    taken = np.zeros(len(pool), dtype=bool)
    taken[_chi_square(pool, pool.mean(axis=0), fitter.expected_variance).argmin()] = True
    while True:
        curve = fitter.fit(pool[taken])
        size = int(taken.sum())
        # A newcomer's error also holds the curve's own, at most 1 / size of the variance.
        statistic = _chi_square(pool, curve.mean, curve.variance) / (1 + 1 / size)
        passing = np.flatnonzero(~taken & (statistic <= limit))
        if not len(passing):
            return Subset(remaining[taken], curve)
        rms_order = np.argsort(
            _chi_square(pool[passing], curve.mean, fitter.expected_variance), kind="stable"
        )
        taken[passing[rms_order[: max(1, int(GROWTH * size))]]] = True


def _prune(
    series: np.ndarray, subsets: list[Subset], fitter: CurveFitter, redundancy: float
) -> list[Subset]:
    """Dissolve subsets, smallest first, while that shortens the message.

    The test turns away some series of every process, and each of those starts a subset.
    """
    kept = dict(enumerate(subsets))
    shortest = message_bits(subsets, redundancy)
    n_before = None
    while len(kept) != n_before:
        n_before = len(kept)
        for key in sorted(kept, key=lambda key: len(kept[key].members)):
            if len(kept) == 1:
                break
            trial = _dissolve(series, kept, key, fitter)
            if (bits := message_bits(list(trial.values()), redundancy)) < shortest:
                kept, shortest = trial, bits
    return list(kept.values())


def _dissolve(
    series: np.ndarray, subsets: dict[int, Subset], key: int, fitter: CurveFitter
) -> dict[int, Subset]:
    """Hand each member of one subset to the nearest other, and refit those that grew."""
    others = dict(subsets)
    orphans = others.pop(key).members
    values = series[orphans]
    errors = [_chi_square(values, s.curve.mean, fitter.expected_variance) for s in others.values()]
    nearest = np.array(list(others))[np.argmin(errors, axis=0)]
    for host in np.unique(nearest):
        members = np.concatenate([others[host].members, orphans[nearest == host]])
        others[host] = Subset(members, fitter.fit(series[members]))
    return others


def _chi_square(series: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return ((series - mean) ** 2 / variance).sum(axis=(1, 2))
