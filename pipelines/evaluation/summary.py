"""What the scores add up to: curves, operating points, and how far they can be trusted."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from pipelines.dataset.splits import HELD_OUT_SHARE, TEST, VALIDATION

MIN_TEST_STAYS = 100
"""Below this, chance alone moves an accuracy by more than ten points."""
_OVERLAP = HELD_OUT_SHARE / (1 - 2 * HELD_OUT_SHARE)


@dataclass(frozen=True)
class Difference:
    mean: float
    margin: float | None
    """Half of a 95% interval. One repeat gives none."""


@dataclass(frozen=True)
class Summary:
    curves: pd.DataFrame
    """Test results of each model and setting: means and standard deviations over repeats."""
    operating_points: pd.DataFrame
    """The same for each model, at the setting that each repeat's validation split chose."""
    gain: Difference
    """EARLIEST's accuracy at its operating point, less LSTM-FH's at the same earliness."""
    n_test: int
    """Stays in the median test split."""

    @property
    def is_too_small(self) -> bool:
        return self.n_test < MIN_TEST_STAYS

    @property
    def chance_margin(self) -> float:
        """Half of the 95% interval of an accuracy near one half, on one test split."""
        return min(0.5, 1.96 * math.sqrt(0.25 / self.n_test))

    @property
    def full_window(self) -> pd.Series:
        """LSTM-FH after the last hour."""
        fixed = self.curves[self.curves["model"] == "lstm_fh"]
        return fixed.sort_values("earliness").iloc[-1]


def cost(scores: pd.DataFrame, time_cost: float) -> pd.Series:
    """Class-balanced error + time_cost × earliness, for each row."""
    return 1 - scores["balanced_accuracy"] + time_cost * scores["earliness"]


def summarise(scores: pd.DataFrame) -> Summary:
    """Its accuracies are class-balanced, as plain ones are under the thesis's protocol."""
    scores = scores.assign(accuracy=scores["balanced_accuracy"])
    test = scores[scores["split"] == TEST]
    chosen = test.merge(_choose_settings(scores[scores["split"] == VALIDATION]))
    return Summary(
        curves=_over_repeats(test, ["model", "setting"]),
        operating_points=_over_repeats(chosen, ["model"]).set_index("model"),
        gain=gain(chosen[chosen["model"] == "earliest"], test[test["model"] == "lstm_fh"]),
        n_test=int(test["n_stays"].median()),
    )


def _choose_settings(validation: pd.DataFrame) -> pd.DataFrame:
    # Each repeat chooses alone, since its test patients are other repeats' validation patients.
    best = validation.groupby(["model", "repeat"])["cost"].idxmin()
    return validation.loc[best, ["model", "repeat", "setting"]]


def _over_repeats(scores: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    groups = scores.groupby(keys, sort=False)[["accuracy", "earliness", "auroc"]]
    return groups.mean().join(groups.std().add_suffix("_sd")).reset_index()


def gain(adaptive: pd.DataFrame, fixed: pd.DataFrame, overlap: float = _OVERLAP) -> Difference:
    """In accuracy, of one point a repeat over that repeat's curve at the same earliness."""
    gains = []
    for _, point in adaptive.iterrows():
        curve = fixed[fixed["repeat"] == point["repeat"]].sort_values("earliness")
        rival = np.interp(point["earliness"], curve["earliness"], curve["accuracy"])
        gains.append(point["accuracy"] - rival)
    n = len(gains)
    if n == 1:
        return Difference(gains[0], None)
    # Repeats share training patients, so the variance of their mean is widened by the ratio of
    # test to training sizes (Nadeau and Bengio's correction).
    variance = np.var(gains, ddof=1) * (1 / n + overlap)
    return Difference(float(np.mean(gains)), stats.t.ppf(0.975, n - 1) * math.sqrt(variance))
