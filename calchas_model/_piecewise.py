"""The piecewise polynomial of shortest message for one subset of series."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.utils import gen_batches

from calchas_model._coding import bounded_bits
from calchas_model._polynomial import Regression, encode_polynomials

_BATCH_PAIRS = 8000  # of breakpoints, over the variables that are fitted together
_DEPENDENT = 1e-9  # a term with less of its square norm left is a mix of the lower terms


@dataclass(frozen=True)
class Curve:
    """A piecewise polynomial for each variable, sampled at every step."""

    mean: np.ndarray  # (timesteps, variables)
    variance: np.ndarray  # (timesteps, variables)
    piece_degree: np.ndarray  # (timesteps, variables): the degree where a piece starts, else -1
    model_bits: np.ndarray  # (variables,)
    data_bits: np.ndarray  # (variables,)


@dataclass(frozen=True)
class Moments:
    """Each step's count, mean and variance: all that a fit needs of any number of series."""

    count: np.ndarray  # (timesteps, variables), as are the others
    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, series: np.ndarray) -> Self:
        """Of the values that are not NaN. A step that has none gets zeros."""
        seen = ~np.isnan(series)
        count = seen.sum(axis=0)
        values = np.where(seen, series, 0.0)
        mean = values.sum(axis=0) / np.maximum(count, 1)
        values -= mean
        values *= seen
        return cls(count, mean, np.einsum("i...,i...->...", values, values) / np.maximum(count, 1))


class CurveFitter:
    """Fits curves of one length.

    `max_starts` thins the steps at which a piece may start, though never so far that a piece
    could not pass through every step before the next.
    """

    def __init__(self, n_timesteps: int, max_degree: int, max_starts: int | None = None) -> None:
        self.n_timesteps = n_timesteps
        fewest = -(-n_timesteps // (max_degree + 1))
        self._max_starts = min(max(max_starts or n_timesteps, fewest), n_timesteps)
        self._basis = _orthonormal_bases(n_timesteps, min(max_degree, n_timesteps - 1))
        self._products = self._basis[:, None] * self._basis
        self._windows = np.add.outer(np.arange(n_timesteps), np.arange(n_timesteps))

    def fit(self, moments: Moments, expected: np.ndarray) -> Curve:
        """The curves of shortest message, given each variable's expected noise variance."""
        size = max(1, _BATCH_PAIRS // self._max_starts**2)
        curves = [
            self._fit_batch(
                Moments(*(a[:, batch] for a in vars(moments).values())), expected[batch]
            )
            for batch in gen_batches(len(expected), size)
        ]
        fields = zip(*(vars(curve).values() for curve in curves), strict=True)
        return Curve(*(np.concatenate(field, axis=-1) for field in fields))

    def _fit_batch(self, moments: Moments, expected: np.ndarray) -> Curve:
        steps, variables = np.arange(self.n_timesteps), np.arange(len(expected))
        seen = moments.count > 0
        useful = np.flatnonzero(seen.any(axis=1))
        stride = max(1, -(-len(useful) // self._max_starts))
        edges = np.concatenate([[0], useful[stride::stride], [self.n_timesteps]])
        first, last = np.triu_indices(len(edges) - 1)
        starts, stops = edges[first], edges[last + 1]
        fit = self.least_squares(moments, starts, stops)
        best = encode_polynomials(fit, np.tile(expected, len(starts)))
        # The first piece's start is known. Its share of these bits pays for the number of pieces.
        model_bits = best.model_bits + bounded_bits(self.n_timesteps - 1)
        cost = np.full((len(edges) - 1, len(edges), len(expected)), np.inf)
        cost[first, last + 1] = (model_bits + best.data_bits).reshape(len(starts), -1)
        index = np.zeros(cost.shape[:2], dtype=np.intp)
        index[first, last + 1] = np.arange(len(starts))

        interval = index[cheapest_cover(cost)].repeat(np.diff(edges), axis=0)  # (steps, variables)
        chosen, offset = interval * len(expected) + variables, steps[:, None] - starts[interval]
        upper = fit.factor.T[chosen] + np.eye(len(fit.factor)) * ~fit.usable.T[chosen][..., None]
        plain = np.linalg.solve(upper, best.coefficients[chosen][..., None])[..., 0]
        fitted = (plain * self._basis.T[offset, (stops - starts - 1)[interval]]).sum(axis=-1)
        # A polynomial can go anywhere at a step that no series has, so those are bridged.
        for v in np.flatnonzero(seen.any(axis=0) & ~seen.all(axis=0)):
            fitted[:, v] = np.interp(steps, steps[seen[:, v]], fitted[seen[:, v], v])
        is_paid = (offset == 0) & seen.any(axis=0)
        return Curve(
            mean=fitted,
            variance=best.variance[chosen],
            piece_degree=np.where(offset == 0, best.degree[chosen], -1),
            model_bits=(model_bits[chosen] * is_paid).sum(axis=0),
            data_bits=(best.data_bits[chosen] * is_paid).sum(axis=0),
        )

    def least_squares(self, moments: Moments, starts: np.ndarray, stops: np.ndarray) -> Regression:
        """Fit every degree to each variable on each interval, weighting a step by its count."""
        firsts, which = np.unique(starts, return_inverse=True)

        def over_intervals(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
            windows = np.concatenate([values, np.zeros_like(values)])[self._windows[:, firsts]]
            sums = np.tensordot(basis, windows, 1)  # (..., lengths, starts, variables)
            return sums[..., stops - starts - 1, which, :].reshape(*basis.shape[:-2], -1)

        gram = over_intervals(self._products, moments.count)
        coefficients = over_intervals(self._basis, moments.count * moments.mean)
        # Cholesky's method on all intervals at once, which goes on where one of them is singular.
        factor, usable = np.zeros_like(gram), np.ones(coefficients.shape, dtype=bool)
        for j in range(len(gram)):
            column = gram[j:, j] - (factor[j:, :j] * factor[j, :j]).sum(axis=1)
            usable[j:] &= column[0] > _DEPENDENT * gram[0, 0]
            scale = usable[j] / np.sqrt(np.where(usable[j], column[0], 1.0))
            factor[j:, j] = column * scale
            coefficients[j] -= (factor[j, :j] * coefficients[:j]).sum(axis=0)
            coefficients[j] *= scale

        per_step = np.stack([moments.count, moments.count * (moments.mean**2 + moments.spread)])
        running = np.cumsum(np.concatenate([0 * per_step[:, :1], per_step], axis=1), axis=1)
        n_points, total = (running[:, stops] - running[:, starts]).reshape(2, -1)
        error = np.maximum(total - np.cumsum(coefficients**2, axis=0), 0.0)
        return Regression(coefficients, error, usable, factor, np.maximum(n_points, _DEPENDENT))


def cheapest_cover(cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cover the steps with intervals [start, stop) of least total `cost[start, stop, variable]`.

    Returns the start and the stop of the interval that holds each (step, variable).
    """
    n_steps, _, n_variables = cost.shape
    total = np.zeros((n_steps + 1, n_variables))
    last_start = np.zeros((n_steps + 1, n_variables), dtype=np.intp)
    for stop in range(1, n_steps + 1):
        candidates = total[:stop] + cost[:stop, stop]
        last_start[stop], total[stop] = candidates.argmin(axis=0), candidates.min(axis=0)

    starts, stops = np.empty((2, n_steps, n_variables), dtype=np.intp)
    for v, links in enumerate(last_start.T.tolist()):
        stop = n_steps
        while stop:
            start = links[stop]
            starts[start:stop, v], stops[start:stop, v] = start, stop
            stop = start
    return starts, stops


def overlay(piece_degrees: np.ndarray) -> np.ndarray:
    """The pieces of a sum of curves, from the (curves, timesteps) pieces of each."""
    starts, steps = piece_degrees >= 0, np.arange(piece_degrees.shape[1])
    latest_start = np.maximum.accumulate(starts * steps, axis=1)
    degree = np.take_along_axis(piece_degrees, latest_start, axis=1).max(axis=0)
    cuts = np.flatnonzero(starts.any(axis=0))
    combined = np.full(len(steps), -1)
    combined[cuts] = np.minimum(degree[cuts], np.diff(cuts, append=len(steps)) - 1)
    return combined


def _orthonormal_bases(n_timesteps: int, max_degree: int) -> np.ndarray:
    """Orthonormal polynomials on each length of interval, zero-padded: (terms, lengths, steps)."""
    bases = np.zeros((max_degree + 1, n_timesteps, n_timesteps))
    for length in range(1, n_timesteps + 1):
        degree = min(max_degree, length - 1)
        vandermonde = np.polynomial.legendre.legvander(np.linspace(-1, 1, length), degree)
        bases[: degree + 1, length - 1, :length] = np.linalg.qr(vandermonde).Q.T
    return bases
