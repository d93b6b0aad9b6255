"""The k-partition of one class: grown greedily, then revised to shorten its message."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from calchas_model._coding import partition_bits
from calchas_model._model import Processes
from calchas_model._noise import Noise
from calchas_model._piecewise import Curve, CurveFitter, Moments

# A subset grows by this fraction of its size between fits. The paper's 0, a fit after every
# series, makes training quadratic at best.
GROWTH = 0.5
# The search for a partition tries about this many pairs of breakpoints over all variables, on a
# coarser grid if need be. The curves of the partition that it finds are then fitted exactly.
SEARCH_PAIRS = 6000

_MIN_SAVING_BITS = 1e-3  # so that rounding error decides nothing
_SETTLED_BITS = 0.02  # for each series: moves that save less are not repeated


@dataclass(frozen=True)
class Subset:
    """Series of one class that share a process, and the curve induced from them."""

    members: np.ndarray  # ascending indices into the class's series
    curve: Curve


def induce_k_models(
    by_class: list[np.ndarray], max_degree: int, noise: Noise, significance: float
) -> Processes:
    """The paper's method, on each class's (series, timesteps, variables)."""
    _, n_timesteps, n_variables = by_class[0].shape
    rough = CurveFitter(n_timesteps, max_degree, math.isqrt(SEARCH_PAIRS // n_variables) + 1)
    exact = CurveFitter(n_timesteps, max_degree)
    k_models = [
        [
            Subset(each.members, exact.fit(Moments.of(series[each.members]), noise.variance))
            for each in Search(series, rough, noise).induce(significance)
        ]
        for series in by_class
    ]
    subsets = [subset for k_model in k_models for subset in k_model]
    return Processes(
        owner=np.repeat(np.arange(len(k_models)), list(map(len, k_models))),
        n_series=np.array([len(subset.members) for subset in subsets]),
        mean=np.stack([subset.curve.mean for subset in subsets]),
        variance=np.stack([subset.curve.variance for subset in subsets]),
        piece_degree=np.stack([subset.curve.piece_degree for subset in subsets]),
        directions=np.zeros((len(subsets), n_timesteps, n_variables, 0)),
        group=np.zeros(n_variables, dtype=np.intp),
        power=np.zeros(0),
        is_even=np.zeros((len(subsets), 0), dtype=bool),
    )


@dataclass(frozen=True)
class Search:
    """The search for the k-model of one class."""

    series: np.ndarray  # (series, timesteps, variables)
    fitter: CurveFitter
    noise: Noise

    def induce(self, significance: float) -> list[Subset]:
        """The subsets, largest first."""
        n_values = (~np.isnan(self.series)).sum(axis=(1, 2))
        redundancy = self.noise.redundancy
        limits = redundancy * chdtri(np.maximum(n_values / redundancy, 1.0), significance)
        subsets = []
        # A series with no values would pass any test, even as the first of a subset.
        remaining = np.flatnonzero(n_values)
        while len(remaining):
            subsets.append(self._grow(remaining, limits[remaining], n_values[remaining]))
            remaining = np.setdiff1d(remaining, subsets[-1].members, assume_unique=True)
        if not subsets:
            return [self._subset(np.arange(len(self.series)))]
        subsets.sort(key=lambda subset: -len(subset.members))
        subsets = self._shorten(self._reassign(subsets, np.flatnonzero(n_values == 0)))
        return sorted(subsets, key=lambda subset: -len(subset.members))

    def message_bits(self, subsets: list[Subset]) -> float:
        """The number of disjuncts, which one each series follows, their curves, and the errors."""
        return (
            partition_bits([len(subset.members) for subset in subsets])
            + sum(subset.curve.model_bits.sum() for subset in subsets)
            + sum(subset.curve.data_bits.sum() for subset in subsets) / self.noise.redundancy
        )

    def _subset(self, members: np.ndarray) -> Subset:
        moments = Moments.of(self.series[members])
        return Subset(members, self.fitter.fit(moments, self.noise.variance))

    def _grow(self, remaining: np.ndarray, limits: np.ndarray, n_values: np.ndarray) -> Subset:
        """Start from the most typical series, and add the nearest while they pass the test."""
        pool = self.series[remaining]
        distances = _Distances(pool)
        taken = np.zeros(len(pool), dtype=bool)
        mean_square = distances.to(Moments.of(pool).mean, self.noise.variance) / n_values
        taken[np.isclose(mean_square, mean_square.min()).argmax()] = True  # the last two always tie
        while True:
            subset = self._subset(remaining[taken])
            curve, size = subset.curve, len(subset.members)
            # A newcomer's error also holds the curve's own, at most 1 / size of the variance.
            statistic = distances.to(curve.mean, curve.variance) / (1 + 1 / size)
            passing = np.flatnonzero(~taken & (statistic <= limits))
            if not len(passing):
                return subset
            mean_square = distances.to(curve.mean, self.noise.variance) / n_values
            nearest = passing[np.argsort(mean_square[passing], kind="stable")]
            taken[nearest[: max(1, int(GROWTH * size))]] = True

    def _shorten(self, subsets: list[Subset]) -> list[Subset]:
        """Move series and dissolve subsets, for as long as that shortens the message.

        Greedy growth lets early subsets take series that suit later ones better. Its test also
        turns away some series of every process, and each of those starts a subset.
        """
        shortest = self.message_bits(subsets)

        def accept(trial: list[Subset]) -> bool:
            nonlocal subsets, shortest
            bits = self.message_bits(trial)
            if bits > shortest - _MIN_SAVING_BITS:
                return False
            subsets, shortest = trial, bits
            return True

        n_before = 0
        while 1 < len(subsets) != n_before:
            n_before, before = len(subsets), np.inf
            while before - shortest > _SETTLED_BITS * len(self.series):
                before = shortest
                accept(self._reassign(subsets, np.arange(len(self.series))))
            for subset in sorted(subsets, key=lambda subset: len(subset.members)):
                others = [other for other in subsets if other is not subset]
                if 0 < len(others) < len(subsets):  # one refitted in this pass waits for the next
                    accept(self._reassign(others, subset.members))
        return subsets

    def _reassign(self, subsets: list[Subset], movers: np.ndarray) -> list[Subset]:
        """Put each of `movers` in the nearest subset, and refit the subsets that change."""
        owner = np.empty(len(self.series), dtype=np.intp)
        for i, subset in enumerate(subsets):
            owner[subset.members] = i
        distances = _Distances(self.series[movers])
        errors = [distances.to(subset.curve.mean, self.noise.variance) for subset in subsets]
        owner[movers] = np.argmin(errors, axis=0)

        groups = np.split(np.argsort(owner, kind="stable"), np.bincount(owner).cumsum()[:-1])
        return [
            old if np.array_equal(members, old.members) else self._subset(members)
            for old, members in zip(subsets, groups, strict=False)
            if len(members)
        ]


class _Distances:
    """Chi-square statistics of some series, at a cost that follows the values they have."""

    def __init__(self, series: np.ndarray) -> None:
        flat = series.reshape(len(series), np.prod(series.shape[1:]))
        self._n_series = len(series)
        self._rows, self._cells = np.nonzero(~np.isnan(flat))
        self._values = flat[self._rows, self._cells]

    def to(self, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
        variance = np.broadcast_to(variance, mean.shape).ravel()[self._cells]
        terms = (self._values - mean.ravel()[self._cells]) ** 2 / variance
        return np.bincount(self._rows, terms, self._n_series)
