"""Weigh a risk model's parts into one calibrated probability at each hour."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

_PRIOR_PRECISION = 10
"""Holds the weights near a plain mean of the parts when there are few stays."""


def fit_weights(log_odds: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(hours, 1 + parts): an intercept and the parts' weights, from (stays, hours, parts).

    A logistic regression whose coefficients move from those of the first hour to those of the last.
    No weight is negative, so a part that knows nothing cannot be read upside down.
    """
    _, n_hours, n_parts = log_odds.shape
    lateness = np.log(np.arange(1, n_hours + 1)) / np.log(max(n_hours, 2))
    ends = np.column_stack([1 - lateness, lateness])
    base = logit(labels.mean())
    terms = np.insert(log_odds - base, 0, 1, axis=2)
    prior = np.tile([base, *[1 / n_parts] * n_parts], 2)
    outcomes = labels[:, None]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        z = np.einsum("shp,hp->sh", terms, ends @ flat.reshape(2, -1))
        # A stay's hours count as one case between them.
        misfit = (np.logaddexp(0, z) - outcomes * z).sum() / n_hours
        slope = ends.T @ np.einsum("shp,sh->hp", terms, expit(z) - outcomes) / n_hours
        pull = _PRIOR_PRECISION * (flat - prior)
        return misfit + pull @ (flat - prior) / 2, slope.ravel() + pull

    bounds = [(None, None), *[(0, None)] * n_parts] * 2
    weights = ends @ minimize(loss, prior, jac=True, bounds=bounds).x.reshape(2, -1)
    weights[:, 0] -= base * weights[:, 1:].sum(axis=1)
    return weights


def calibrated(log_odds: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(stays, hours): the outcome's probability."""
    weights = weights[: log_odds.shape[1]]
    return expit(weights[:, 0] + (log_odds * weights[:, 1:]).sum(axis=2))
