"""Weigh a risk model's parts into one calibrated probability at each hour."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

_N_KNOTS = 4
_MAX_SHARPENING = 1.25
_PRIOR_PRECISION = 5
"""Holds the weights near a plain mean of the parts when there are few stays."""


def fit_weights(log_odds: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(hours, 1 + parts): an intercept and the parts' weights, from (stays, hours, parts).

    A logistic regression whose coefficients are interpolated between a few hours, mostly early.
    No weight is negative, so a part that knows nothing cannot be read upside down.
    """
    _, n_hours, n_parts = log_odds.shape
    place = np.sqrt(np.linspace(0, 1, n_hours)) * (_N_KNOTS - 1)
    knots = np.maximum(0, 1 - np.abs(place[:, None] - np.arange(_N_KNOTS)))
    base = logit(labels.mean())
    terms = np.insert(log_odds - base, 0, 1, axis=2)
    prior = np.tile([base, *[1 / n_parts] * n_parts], _N_KNOTS)
    outcomes = labels[:, None]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        z = np.einsum("shp,hp->sh", terms, knots @ flat.reshape(_N_KNOTS, -1))
        # A stay's hours count as one case between them.
        misfit = (np.logaddexp(0, z) - outcomes * z).sum() / n_hours
        slope = knots.T @ np.einsum("shp,sh->hp", terms, expit(z) - outcomes) / n_hours
        pull = _PRIOR_PRECISION * (flat - prior)
        return misfit + pull @ (flat - prior) / 2, slope.ravel() + pull

    bounds = [(None, None), *[(0, None)] * n_parts] * _N_KNOTS
    weights = knots @ minimize(loss, prior, jac=True, bounds=bounds).x.reshape(_N_KNOTS, -1)
    weights[:, 0] -= base * weights[:, 1:].sum(axis=1)
    return weights


def sharpened(weights: np.ndarray, members: np.ndarray, fold_of: np.ndarray) -> np.ndarray:
    """The weights for the mean of all members, from those that were fitted on one at a time.

    A member's own noise flattens the fitted slope (regression dilution), and the mean has less of
    it. `members` is (folds, stays, hours, parts), for some training stays in the folds `fold_of`.
    """
    n_folds = len(members)
    if n_folds < 3:
        return weights
    log_odds = _weighed(members, weights)
    has_seen = (np.arange(n_folds)[:, None] != fold_of)[:, :, None]
    # Members that have all seen a stay differ on it by noise alone.
    noise = log_odds.var(axis=0, where=has_seen, ddof=1).mean(axis=0) * (1 - 1 / n_folds)
    held_out = log_odds[fold_of, np.arange(len(fold_of))]
    reliability = 1 - noise / held_out.var(axis=0).clip(min=1e-12)
    gain = 1 / reliability.clip(min=1 / _MAX_SHARPENING)
    result = weights * gain[:, None]
    result[:, 0] -= (gain - 1) * held_out.mean(axis=0)
    return result


def calibrated(log_odds: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(stays, hours): the outcome's probability."""
    return expit(_weighed(log_odds, weights[: log_odds.shape[1]]))


def _weighed(log_odds: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weights[:, 0] + (log_odds * weights[:, 1:]).sum(axis=-1)
