"""Adapt a risk to a new site by logistic recalibration (Cox, 1958): a new intercept and slope."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from pipelines.decisions.deployed import Adjustment, DeployedModel
from pipelines.decisions.timeline import BURDEN

_SLOPE_PRECISION = 10
"""Holds the slope near 1 when there are few outcomes."""
_LEVEL_PRECISION = 3
"""Hospitals' log-odds are expected to differ by about 0.6, which is one over its root."""
_OUTCOMES_TO_TRUST = {"utility": 100, "ppv": 30, BURDEN: 0, "risk": 0}
"""With so many local outcomes, the local threshold for that target weighs as much as the old one.

The risk at which an alarm has its highest utility hardly differs between hospitals, and a burden
needs no outcomes.
"""


def fit_adjustment(
    risks: np.ndarray, targets: np.ndarray, n_outcomes: int, old: DeployedModel | None = None
) -> Adjustment:
    """The hours before one outcome together count as one case. It is shrunk toward `old`."""
    x, weight = logit(risks.clip(1e-9, 1 - 1e-9)), n_outcomes / targets.sum()
    centre, before = x.mean(), (old and old.adjustment) or Adjustment(0, 1)
    prior = np.array([before.intercept + before.slope * centre, before.slope])
    precision = np.array([_LEVEL_PRECISION * (old is not None), _SLOPE_PRECISION])

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        z, pull = line[0] + line[1] * (x - centre), precision * (line - prior)
        error = weight * (expit(z) - targets)
        misfit = weight * (np.logaddexp(0, z) - targets * z).sum()
        return misfit + pull @ (line - prior) / 2, pull + np.array(
            [error.sum(), error @ (x - centre)]
        )

    bounds = [(None, None), (0.05, None)]  # The order of risks stays as it is.
    level, slope = minimize(loss, [logit(targets.mean()), 1], jac=True, bounds=bounds).x
    return Adjustment(float(level - slope * centre), float(slope))


def shrunk_threshold(
    local: float, target: str, n_outcomes: int, line: Adjustment, old: DeployedModel | None
) -> float:
    """A weighted mean of the local threshold and the old model's, as log-odds."""
    weight = _OUTCOMES_TO_TRUST.get(target, 10)
    if old is None or not weight:
        return local
    known = logit(old.threshold)
    if target not in _OUTCOMES_TO_TRUST:  # To flag the same patients, it moves with the risks.
        before = old.adjustment or Adjustment(0, 1)
        known = line.intercept + line.slope * (known - before.intercept) / before.slope
    pair = logit(np.clip(local, 1e-9, 1 - 1e-9)), np.clip(known, -30, 30)
    return float(expit(np.average(pair, weights=[n_outcomes, weight])))
