"""The k-partition of one class: grown greedily, then revised to shorten its message."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import chdtri

from calchas_model._coding import universal_bits
from calchas_model._piecewise import Curve, CurveFitter

# A subset grows by this fraction of its size between fits. The paper's 0, a fit after every
# series, makes training quadratic at best.
GROWTH = 0.5

_MIN_SAVING_BITS = 1e-3  # so that rounding error decides nothing


@dataclass(frozen=True)
class Subset:
    """Series of one class that share a process, and the curve induced from them."""

    members: np.ndarray  # ascending indices into the class's series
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
    subsets = _shorten(series, subsets, fitter, redundancy)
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
    distance = _chi_square(pool, pool.mean(axis=0), fitter.expected_variance)
    taken[np.isclose(distance, distance.min(), atol=0).argmax()] = True  # the last two always tie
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


def _shorten(
    series: np.ndarray, subsets: list[Subset], fitter: CurveFitter, redundancy: float
) -> list[Subset]:
    """Move series and dissolve subsets, for as long as that shortens the message.

    Greedy growth lets early subsets take series that suit later ones better. Its test also turns
    away some series of every process, and each of those starts a subset.
    """
    shortest = message_bits(subsets, redundancy)

    def accept(trial: list[Subset]) -> bool:
        nonlocal subsets, shortest
        bits = message_bits(trial, redundancy)
        if bits > shortest - _MIN_SAVING_BITS:
            return False
        subsets, shortest = trial, bits
        return True

    improved = True
    while improved and len(subsets) > 1:
        improved = accept(_reassign(series, subsets, np.arange(len(series)), fitter))
        for subset in sorted(subsets, key=lambda subset: len(subset.members)):
            others = [other for other in subsets if other is not subset]
            if 0 < len(others) < len(subsets):  # one refitted in this pass waits for the next
                improved |= accept(_reassign(series, others, subset.members, fitter))
    return subsets


def _reassign(
    series: np.ndarray, subsets: list[Subset], movers: np.ndarray, fitter: CurveFitter
) -> list[Subset]:
    """Put each of `movers` in the nearest subset, and refit the subsets that change."""
    owner = np.empty(len(series), dtype=np.intp)
    for i, subset in enumerate(subsets):
        owner[subset.members] = i
    weight = 1 / np.sqrt(fitter.expected_variance)
    points = (series[movers] * weight).reshape(len(movers), -1)
    centres = (np.stack([s.curve.mean for s in subsets]) * weight).reshape(len(subsets), -1)
    owner[movers] = cdist(points, centres, "sqeuclidean").argmin(axis=1)

    groups = np.split(np.argsort(owner, kind="stable"), np.bincount(owner).cumsum()[:-1])
    return [
        old
        if np.array_equal(members, old.members)
        else Subset(members, fitter.fit(series[members]))
        for old, members in zip(subsets, groups, strict=False)
        if len(members)
    ]


def _chi_square(series: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return ((series - mean) ** 2 / variance).sum(axis=(1, 2))
