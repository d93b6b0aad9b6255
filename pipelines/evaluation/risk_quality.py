"""How good a risk is: whether it ranks stays, means what it says, and is worth acting on.

`labels` are booleans, and `weights` are a bootstrap's.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from pipelines.evaluation.bootstrap import Estimate, mean, ratio
from pipelines.evaluation.disclosure import MIN_STAYS_SHOWN, pool_neighbours

_MAX_BINS = 10
_MAX_NEWTON_STEPS = 25
# In log-odds. A sharp threshold would draw a step in the decision curve for each single stay.
_THRESHOLD_BLUR = 0.1


def auroc_and_auprc(
    risks: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Both, in each resample. AUPRC is the average precision, and a tie counts half in AUROC."""
    # Both curves turn only at the positives' risks, so one sort serves every resample.
    levels = np.unique(-risks[labels])

    def running_weight(first_level: np.ndarray, among: np.ndarray) -> np.ndarray:
        """(levels + 1, resamples): the stays counted by each level, falling, and then all."""
        rows = np.flatnonzero(among)
        tally = csr_array(
            (np.ones(len(rows), np.float32), (first_level[rows], rows)),
            shape=(len(levels) + 1, len(risks)),
        )
        return (tally @ weights).cumsum(axis=0, dtype=float)

    reaches, exceeds = (np.searchsorted(levels, -risks, side) for side in ("left", "right"))
    true, false = running_weight(reaches, labels), running_weight(reaches, ~labels)
    gained = np.diff(true, axis=0, prepend=0)
    outranked_by = (false + running_weight(exceeds, ~labels)) / 2
    auroc = 1 - ratio((gained * outranked_by).sum(axis=0), true[-1] * false[-1])
    return auroc, ratio((gained * true / (true + false).clip(min=1)).sum(axis=0), true[-1])


@dataclass(frozen=True)
class Calibration:
    slope: Estimate | None
    """None if the risks are all alike, or part the classes so well that no slope is finite."""
    observed_to_expected: Estimate
    brier: Estimate
    bins: list[tuple[float, Estimate]]
    """The mean risk of stays of like risk, and the share of them with the outcome."""


def calibration(risks: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Calibration:
    slopes = calibration_slope(risks, labels, weights)
    is_defined = np.isfinite(slopes[0]) and np.isfinite(slopes).mean() > 0.975
    return Calibration(
        Estimate.of(slopes) if is_defined else None,
        Estimate.of(mean(labels, weights) / mean(risks, weights).clip(min=1e-9)),
        Estimate.of(mean((risks - labels) ** 2, weights)),
        [
            (float(risks[own].mean()), Estimate.of(mean(labels, weights, own)))
            for own in _risk_bins(risks, labels)
        ],
    )


def calibration_slope(risks: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The slope of a logistic regression of the outcome on the risk's log-odds, by Newton's method.

    NaN in a resample where it does not converge.
    """
    x = _log_odds(risks)
    x -= x.mean()
    powers = np.stack([np.ones_like(x), x, x**2])
    intercept = logit(mean(labels, weights).clip(1e-6, 1 - 1e-6))
    slope = np.zeros_like(intercept)
    for _ in range(_MAX_NEWTON_STEPS):
        fitted = expit(intercept + np.outer(x, slope))
        g0, g1 = powers[:2] @ (weights * (labels[:, None] - fitted))
        h0, h1, h2 = powers @ (weights * fitted * (1 - fitted))
        determinant = h0 * h2 - h1**2
        determinant[determinant < 1e-9] = np.nan
        step = (h0 * g1 - h1 * g0) / determinant
        intercept += (h2 * g0 - h1 * g1) / determinant
        slope += step
        if not (abs(step) > 1e-4).any():
            break
    return np.where(abs(step) <= 1e-4, slope, np.nan)


def _risk_bins(risks: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """Masks of stays: runs of the risk's percentiles that hold enough of both classes."""
    percentile = np.searchsorted(np.quantile(risks, np.arange(1, 100) / 100), risks)
    counts = np.stack([np.bincount(percentile[own], minlength=100) for own in (labels, ~labels)], 1)
    least = max(MIN_STAYS_SHOWN, counts.sum(axis=0).min() / (_MAX_BINS + 1))
    return [np.isin(percentile, run) for run in pool_neighbours(counts, least)]


def decision_thresholds(risks: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Thresholds up to five times the outcome's odds, as far as enough stays lie above them."""
    highest = expit(logit(labels.mean()) + np.log(5))
    thresholds = np.linspace(0, highest, 61)[1:]
    return thresholds[(risks >= thresholds[:, None]).sum(axis=1) >= MIN_STAYS_SHOWN]


def net_benefit(
    risks: np.ndarray, labels: np.ndarray, weights: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    """(thresholds, resamples): true alerts less false ones at the threshold's odds, per stay.

    Vickers and Elkin's decision curve, smoothed.
    """
    thresholds = thresholds[:, None]
    alerts = expit((_log_odds(risks) - logit(thresholds)) / _THRESHOLD_BLUR)
    return mean(alerts * np.where(labels, 1, -thresholds / (1 - thresholds)), weights)


def _log_odds(risks: np.ndarray) -> np.ndarray:
    return logit(risks.astype(float).clip(1e-6, 1 - 1e-6))
