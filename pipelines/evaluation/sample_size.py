"""How many stays it takes to develop a model of a binary outcome, and to validate one.

The criteria are those of Riley and others: BMJ 2020;368:m441 for development, and Statistics in
Medicine 2021;40:4230 for validation.
"""

import math

import numpy as np
from scipy.special import expit, logit, ndtri

NAGELKERKE_R2 = 0.15
"""The share of the variance that a model is taken to explain, as Riley advises if none is known."""
AUROC = 0.75
"""Of the model that is to be validated."""
_SHRINKAGE, _OPTIMISM, _MARGIN = 0.9, 0.05, 0.05
_Z = 1.96


def to_develop(prevalence: float, n_parameters: int, cox_snell_r2: float | None = None) -> int:
    """Little shrinkage, little optimism in R², and a precise overall risk."""
    p = prevalence
    most = 1 - (p**p * (1 - p) ** (1 - p)) ** 2
    r2 = cox_snell_r2 or NAGELKERKE_R2 * most
    needed = [
        n_parameters / ((shrinkage - 1) * math.log(1 - r2 / shrinkage))
        for shrinkage in (_SHRINKAGE, r2 / (r2 + _OPTIMISM * most))
    ]
    return math.ceil(max(*needed, (_Z / _MARGIN) ** 2 * p * (1 - p)))


def to_validate(prevalence: float, auroc: float = AUROC) -> dict[str, int]:
    """For 95% intervals 0.2 wide for observed ÷ expected and the slope, and 0.1 for the AUROC."""
    p, c = prevalence, auroc
    sizes = np.arange(2, 10**6)
    spread = (sizes / 2 - 1) * ((1 - c) / (2 - c) + c / (1 + c))
    variance = c * (1 - c) * (1 + spread) / (sizes**2 * p * (1 - p))
    return {
        "observed_to_expected": math.ceil((1 - p) / (p * (0.1 / _Z) ** 2)),
        "calibration_slope": math.ceil(_slope_variance(p, c) / (0.1 / _Z) ** 2),
        "auroc": int(sizes[variance <= 0.0255**2].min(initial=sizes[-1])),
    }


def _slope_variance(prevalence: float, auroc: float) -> float:
    """For one stay, if the log-odds are calibrated and normal within each class."""
    sd, (nodes, weights) = np.sqrt(2) * ndtri(auroc), np.polynomial.hermite_e.hermegauss(60)
    log_odds = logit(prevalence) + np.array([[-0.5], [0.5]]) * sd**2 + sd * nodes
    density = np.outer([1 - prevalence, prevalence], weights / weights.sum())
    information = density * expit(log_odds) * expit(-log_odds)
    a, ab, b = ((information * log_odds**power).sum() for power in range(3))
    return float(a / (a * b - ab**2))
