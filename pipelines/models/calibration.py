"""Weigh a model's parts into one calibrated probability at each hour."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from pipelines.models.folds import thinned

_N_KNOTS = 4
_PRIOR_PRECISION = 5
"""Holds the weights near a plain mean of the parts when there are few stays."""
_MOST_OF_A_CLASS = 150_000
"""Rows. A sample of so many, which weigh more for it, settles the few weights as well as all."""


def fit_weights(log_odds: np.ndarray, hour: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(hours, 1 + parts): an intercept and the parts' weights, from (rows, parts).

    A logistic regression whose coefficients are interpolated between a few hours, mostly early.
    No weight is negative, so a part that knows nothing cannot be read upside down.
    """
    n_hours, n_parts = hour.max() + 1, log_odds.shape[1]
    place = np.sqrt(np.linspace(0, 1, n_hours)) * (_N_KNOTS - 1)
    knots = np.maximum(0, 1 - np.abs(place[:, None] - np.arange(_N_KNOTS)))
    base = logit(targets.mean())
    prior = np.tile([base, *[1 / n_parts] * n_parts], _N_KNOTS)
    share = np.mean(hour == hour.min())  # A stay's hours count as one case between them.
    rng = np.random.default_rng(0)
    drawn = [thinned(np.flatnonzero(targets == each), _MOST_OF_A_CLASS, rng) for each in (0, 1)]
    rows = np.concatenate([own for own, _ in drawn])
    weight = np.concatenate([np.full(len(own), share / kept) for own, kept in drawn])
    terms, hour, targets = np.insert(log_odds[rows] - base, 0, 1, axis=1), hour[rows], targets[rows]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        z = np.einsum("rp,rp->r", terms, (knots @ flat.reshape(_N_KNOTS, -1))[hour])
        misfit, error = weight @ (np.logaddexp(0, z) - targets * z), weight * (expit(z) - targets)
        slope = knots.T @ np.column_stack([np.bincount(hour, error * t, n_hours) for t in terms.T])
        pull = _PRIOR_PRECISION * (flat - prior)
        return misfit + pull @ (flat - prior) / 2, slope.ravel() + pull

    bounds = [(None, None), *[(0, None)] * n_parts] * _N_KNOTS
    weights = knots @ minimize(loss, prior, jac=True, bounds=bounds).x.reshape(_N_KNOTS, -1)
    weights[:, 0] -= base * weights[:, 1:].sum(axis=1)
    return weights


def calibrated(
    log_odds: np.ndarray, hour: np.ndarray, weights: np.ndarray, added: np.ndarray | float = 0
) -> np.ndarray:
    """(rows,): the probability. An hour later than any in training is weighed as the last."""
    hour = hour.clip(max=len(weights) - 1)
    parts = sum(each * own[hour] for each, own in zip(log_odds.T, weights.T[1:], strict=True))
    return expit(weights[hour, 0] + parts + added)


def log_losses(targets: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """Of each row."""
    return -np.log(np.abs(~targets - risks).clip(1e-9))
