"""The shapes in which one variable's series differ, as piecewise polynomials.

They are learnt from all classes at once. A disjunct's directions are mixtures of them.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from calchas_model._coding import parameter_bits, universal_bits
from calchas_model._factors import NOISE_FLOOR, Posterior, Sample, infer, square_root
from calchas_model._piecewise import CurveFitter, Moments

_MAX_ROUNDS = 25
_SETTLED_BITS = 0.005  # a round that saves less than this for each value is the last
# Many sets of pieces fit a faint shape about equally well, so naming one overstates its cost.
_CURVE_DISCOUNT = 0.7


@dataclass(frozen=True)
class Shapes:
    """A variable's average curve, and the shapes of which each series adds its own amounts."""

    curves: np.ndarray  # (timesteps, 1 + shapes), the average first
    piece_degree: np.ndarray  # (timesteps, 1 + shapes)
    noise: float
    model_bits: float
    # The amounts have mean 0 and variance 1 over all series. Within a class they are its offsets
    # plus `spread` times standard scores, so a shape that tells classes apart is found early.
    offsets: np.ndarray  # (classes, shapes)
    spread: np.ndarray  # (shapes, shapes)

    @property
    def count(self) -> int:
        return self.curves.shape[1] - 1

    def infer(self, sample: Sample, labels: np.ndarray) -> Posterior:
        average, shapes = self.curves[:, 0], self.curves[:, 1:]
        means = (average + self.offsets @ shapes.T)[labels]
        return infer(sample, means, shapes @ self.spread, np.full(len(average), self.noise))

    def extended(self, shape: np.ndarray) -> Self:
        return replace(
            self,
            curves=np.column_stack([self.curves, shape]),
            offsets=np.pad(self.offsets, ((0, 0), (0, 1))),
            spread=block_diag(self.spread, 1.0),
        )


@dataclass(frozen=True)
class _Fit:
    shapes: Shapes
    posterior: Posterior
    bits: float
    slack: float  # about what more rounds would save, which a further shape must not be credited


def learn_shapes(
    series: np.ndarray, labels: np.ndarray, fitter: CurveFitter, max_shapes: int
) -> Shapes:
    """Add shapes to the model of (series, timesteps) for as long as its message gets shorter."""
    flat, offsets = np.zeros((series.shape[1], 1)), np.zeros((labels.max() + 1, 0))
    start = Shapes(
        flat, np.where(np.arange(len(flat))[:, None], -1, 0), 1.0, 0.0, offsets, np.eye(0)
    )
    has_values = ~np.isnan(series).all(axis=1)
    if not has_values.any():
        return start
    sample, labels = Sample.of(series[has_values]), labels[has_values]
    fit = _settle(start, sample, labels, fitter)
    # With as many shapes as series, every series would be fitted exactly.
    limit = min(max_shapes, fit.posterior.n_values.max(), len(labels) - 2)
    while fit.shapes.count < limit and fit.shapes.noise > NOISE_FLOOR:
        start = fit.shapes.extended(_widest_shape(sample, fit.posterior.residuals))
        trial = _settle(start, sample, labels, fitter)
        if trial.bits >= fit.bits - fit.slack:
            break
        fit = trial
    return fit.shapes


def _widest_shape(sample: Sample, residuals: np.ndarray) -> np.ndarray:
    """The residuals' first principal component, from the pairs of steps that series have."""
    n_pairs = sample.seen.T @ sample.seen * sample.repeats
    variances, axes = np.linalg.eigh(residuals.T @ residuals / (n_pairs + 1))
    return axes[:, -1] * np.sqrt(max(variances[-1], 0.0))


def _settle(shapes: Shapes, sample: Sample, labels: np.ndarray, fitter: CurveFitter) -> _Fit:
    """Expectation-maximisation, until the message has about stopped shortening."""
    best = _Fit(shapes, shapes.infer(sample, labels), np.inf, 0.0)
    for n_rounds in range(1, _MAX_ROUNDS + 1):
        shapes = _refit(best.shapes, sample, labels, best.posterior, fitter)
        posterior = shapes.infer(sample, labels)
        bits = posterior.bits + shapes.model_bits
        saving = best.bits - bits
        if saving <= 0:
            return replace(best, slack=0.0)
        best = _Fit(shapes, posterior, bits, slack=saving * n_rounds / 2)
        if saving < _SETTLED_BITS * sample.total(posterior.n_values):
            break
    return best


def _refit(
    shapes: Shapes, sample: Sample, labels: np.ndarray, posterior: Posterior, fitter: CurveFitter
) -> Shapes:
    """Fit each curve in turn to what the others leave, by message length."""
    n_series, n_curves = len(labels), shapes.count + 1
    amounts = shapes.offsets[labels] + posterior.scores @ shapes.spread.T
    scores = np.column_stack([np.ones(n_series), amounts])
    products = scores[:, :, None] * scores[:, None]
    products[:, 1:, 1:] += shapes.spread @ posterior.covariance @ shapes.spread.T
    seen = np.broadcast_to(sample.seen, sample.values.shape)
    gram = (seen.T @ products.reshape(n_series, -1)).reshape(-1, n_curves, n_curves)
    cross = sample.values.T @ scores  # (timesteps, curves)

    # Making the scores standard again saves most of the rounds (parameter-expanded EM). Turning
    # to the principal axes puts the widest shape first.
    turn = np.linalg.cholesky(products.mean(axis=0))
    turn[:, 1:] = turn[:, 1:] @ np.linalg.svd(shapes.curves @ turn[:, 1:], full_matrices=False).Vh.T
    back = np.linalg.inv(turn)
    curves, gram, cross = shapes.curves @ turn, back @ gram @ back.T, cross @ back.T

    fits = []
    for j in range(n_curves):
        weight = gram[:, j, [j]]
        gradient = cross[:, [j]] - (gram[:, j] * curves).sum(axis=1, keepdims=True)
        target = curves[:, [j]] + gradient / np.where(weight > 0, weight, 1.0)
        moments = Moments(weight, target, np.full(target.shape, shapes.noise))
        fits.append(fitter.fit(moments, np.array([shapes.noise])))
        curves[:, [j]] = fits[-1].mean

    explained = np.einsum("tj,tj->", curves, 2 * cross - np.einsum("tjk,tk->tj", gram, curves))
    noise = ((sample.values**2).sum() - explained) / gram[:, 0, 0].sum()

    membership = labels == np.arange(len(shapes.offsets))[:, None]
    sizes = membership.sum(axis=1, keepdims=True)
    offsets = membership @ scores @ back[1:].T / np.maximum(sizes, 1)
    within = np.eye(shapes.count) - offsets.T @ (offsets * sizes) / n_series
    n_parameters = shapes.count * (len(offsets) - 1)
    bits = universal_bits(n_curves) + n_parameters * parameter_bits(n_series)
    return Shapes(
        curves,
        piece_degree=np.column_stack([fit.piece_degree for fit in fits]),
        noise=max(noise, NOISE_FLOOR),
        model_bits=float(bits) + _CURVE_DISCOUNT * sum(fit.model_bits[0] for fit in fits),
        offsets=offsets,
        spread=square_root(within),
    )
