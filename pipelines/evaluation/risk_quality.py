"""How good a risk is: whether it ranks rows, means what it says, and is worth acting on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score

from pipelines.evaluation.bootstrap import N_RESAMPLES, Estimate, Sample, ratio
from pipelines.evaluation.disclosure import Disclosure

_MAX_LEVELS = 1000
_CALIBRATION_BINS, _CURVE_POINTS = 10, 50
# In log-odds. A sharp threshold would draw a step in the decision curve for each single stay.
_THRESHOLD_BLUR = 0.1


@dataclass(frozen=True)
class Risks:
    risks: np.ndarray
    targets: np.ndarray
    """Booleans."""
    sample: Sample

    def __getitem__(self, rows: np.ndarray) -> "Risks":
        return Risks(self.risks[rows], self.targets[rows], self.sample[rows])

    @cached_property
    def areas(self) -> dict[str, np.ndarray]:
        """AUROC and average precision. The values are scikit-learn's, and the resamples ours."""
        risks, targets = self.risks, self.targets
        if targets.all() or not targets.any():
            return dict.fromkeys(["auroc", "auprc"], np.full(1 + N_RESAMPLES, np.nan))
        # Both curves turn only at the positives' risks.
        levels = np.unique(-risks[targets])
        levels = levels[:: -(-len(levels) // _MAX_LEVELS)]

        def counted(side: str, among: np.ndarray) -> np.ndarray:
            """(levels + 1, resamples): the rows that each level lets through, and then all."""
            first = np.searchsorted(levels, -risks[among], side)  # type: ignore[call-overload]
            return self.sample[among].tally(first, len(levels) + 1).cumsum(axis=0)

        true, false = counted("left", targets), counted("left", ~targets)
        gained = np.diff(true, axis=0, prepend=0)
        outranked_by = (false + counted("right", ~targets)) / 2
        auroc = 1 - ratio((gained * outranked_by).sum(axis=0), true[-1] * false[-1])
        auprc = ratio((gained * true / (true + false).clip(min=1)).sum(axis=0), true[-1])
        # With levels left out, the resamples are all off by what the data themselves are.
        return {
            "auroc": (auroc - auroc[0] + roc_auc_score(targets, risks)).clip(0, 1),
            "auprc": (auprc - auprc[0] + average_precision_score(targets, risks)).clip(0, 1),
        }

    @cached_property
    def calibration(self) -> dict[str, np.ndarray]:
        return {
            "calibration_slope": self._slope(),
            "observed_to_expected": self.observed_to_expected,
            "brier": self.sample.mean((self.risks - self.targets) ** 2),
        }

    @property
    def observed_to_expected(self) -> np.ndarray:
        return ratio(self.sample.total(self.targets), self.sample.total(self.risks))

    def calibration_curve(self, min_cell: int) -> pd.DataFrame:
        """For each group of similar risks, the mean predicted `risk` and the observed rate."""
        bands = self._bands(_CALIBRATION_BINS, min_cell)
        rows = [
            (self.risks[own].mean(), *Estimate.of(self.sample.mean(self.targets, own)))
            for own in bands
        ]
        return pd.DataFrame(rows, columns=["risk", *Estimate._fields])

    def operating_curve(self, min_cell: int) -> pd.DataFrame:
        """The ROC and precision-recall curves, in steps of many patients."""
        is_called, rows = np.zeros(len(self.risks), bool), []
        for band in reversed(self._bands(_CURVE_POINTS, min_cell)):
            is_called = is_called | band
            hits, misses = is_called[self.targets], is_called[~self.targets]
            rows.append((hits.mean(), 1 - misses.mean(), self.targets[is_called].mean()))
        return pd.DataFrame(rows, columns=["sensitivity", "specificity", "ppv"])

    def decision_curve(self, min_cell: int) -> pd.DataFrame:
        """Net benefit per row at each threshold: the decision curve of Vickers and Elkin.

        It is smoothed, and runs to five times the outcome's odds while enough patients lie above.
        """
        prevalence, rows = self.targets.mean(), []
        for threshold in np.linspace(0, expit(logit(prevalence) + np.log(5)), 61)[1:]:
            if Disclosure(self.sample.patients, min_cell)[self.risks >= threshold].is_small:
                break
            odds = threshold / (1 - threshold)
            alerts = expit((self._log_odds - logit(threshold)) / _THRESHOLD_BLUR)
            benefit = Estimate.of(self.sample.mean(alerts * np.where(self.targets, 1, -odds)))
            rows.append((threshold, *benefit, prevalence - (1 - prevalence) * odds))
        return pd.DataFrame(rows, columns=["threshold", *Estimate._fields, "alert_on_all"])

    @cached_property
    def _log_odds(self) -> np.ndarray:
        return logit(self.risks.astype(float).clip(1e-6, 1 - 1e-6))

    def _slope(self) -> np.ndarray:
        """The calibration slope. Each bootstrap resample is approximated by one Newton step."""
        x, y = self._log_odds - self._log_odds.mean(), self.targets
        # No slope is finite unless the classes' risks overlap.
        if y.all() or not y.any() or x[y].min() >= x[~y].max() or x[~y].min() >= x[y].max():
            return np.full(1 + N_RESAMPLES, np.nan)
        fit = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8).fit(x[:, None], y)
        fitted = fit.predict_proba(x[:, None])[:, 1]
        g0, g1 = (self.sample.total((y - fitted) * x**power) for power in (0, 1))
        h0, h1, h2 = (self.sample.total(fitted * (1 - fitted) * x**power) for power in (0, 1, 2))
        return fit.coef_.item() + ratio(h0 * g1 - h1 * g0, h0 * h2 - h1**2)

    def _bands(self, n_bands: int, min_cell: int) -> list[np.ndarray]:
        """Masks of rows, by rising risk, each with enough patients of both classes."""
        if not self.targets.any():  # As when a trial logged each onset's hours only after it.
            return []
        step = np.searchsorted(np.quantile(self.risks, np.arange(1, 500) / 500), self.risks)
        rows = Disclosure(self.sample.patients, min_cell)
        least = min(rows[self.targets == each].n_patients for each in (0, 1)) / (n_bands + 1)
        runs = rows.pooled(step, 500, self.targets, least)
        # A patient's hours fall in many runs, which leaves more of them than were asked for.
        bands = np.array_split(np.arange(len(runs)), min(len(runs), n_bands + 1)) if runs else []
        return [np.isin(step, [part for at in band for part in runs[at]]) for band in bands]
