"""Adapt a risk to a new site by logistic recalibration (Cox, 1958): a new intercept and slope."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from pipelines.decisions.deployed import Adjustment

_SLOPE_PRECISION = 10
"""Holds the slope near 1 when there are few outcomes. The intercept is free."""


def fit_adjustment(risks: np.ndarray, targets: np.ndarray, n_outcomes: int) -> Adjustment:
    """Fit a logistic recalibration. The hours before one outcome together count as one case."""
    x, weight = logit(risks.clip(1e-9, 1 - 1e-9)), n_outcomes / targets.sum()
    centre = x.mean()

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        z, pull = line[0] + line[1] * (x - centre), _SLOPE_PRECISION * (line[1] - 1)
        error = weight * (expit(z) - targets)
        misfit = weight * (np.logaddexp(0, z) - targets * z).sum()
        return misfit + pull * (line[1] - 1) / 2, np.array(
            [error.sum(), error @ (x - centre) + pull]
        )

    bounds = [(None, None), (0.05, None)]  # The order of risks stays as it is.
    level, slope = minimize(loss, [logit(targets.mean()), 1], jac=True, bounds=bounds).x
    return Adjustment(float(level - slope * centre), float(slope))
