"""What a sweep's scores add up to, over its repeats."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from pipelines.protocols.thesis import gain

TITLES = {
    "earliest": "EARLIEST",
    "lstm_fh": "LSTM-FH",
    "lstm_s": "LSTM-s",
    "optimal_stopping": "Optimal stopping",
}
BASELINES = ("lstm_fh", "lstm_s")


@dataclass(frozen=True, eq=False)
class Results:
    """One data set's scores."""

    name: str
    scores: pd.DataFrame
    overlap: float = 0
    """Test series over training series, if the repeats are splits of the same series."""

    @classmethod
    def by_dataset(cls, scores: pd.DataFrame, overlap: float = 0) -> dict[str, Self]:
        groups = scores.groupby("dataset", sort=False)
        return {str(name): cls(str(name), rows, overlap) for name, rows in groups}

    @cached_property
    def test(self) -> pd.DataFrame:
        return self.scores[self.scores["split"] == "test"]

    def runs(self, model: str) -> pd.DataFrame:
        return self.test[self.test["model"] == model]

    def curve(self, model: str) -> pd.DataFrame:
        """By setting: the means over repeats, and their standard deviations as `*_sd`."""
        measures = [name for name in ("accuracy", "earliness", "rmse") if name in self.test]
        groups = self.runs(model).groupby("setting")[measures]
        return groups.mean().join(groups.std().add_suffix("_sd"))

    def halts(self, model: str, setting: float) -> np.ndarray:
        """The share of positive series that halt at each step."""
        runs = self.runs(model)
        return np.mean(runs["halts"][runs["setting"] == setting].to_list(), axis=0)

    def leads(self) -> pd.DataFrame:
        """By λ: EARLIEST's accuracy less that of the closer baseline at the same earliness.

        `low` and `high` bound a 95% interval over the repeats, which are compared in pairs.
        """
        both = pd.concat([self._leads_over(baseline) for baseline in BASELINES])
        return both.groupby("setting").min().join(self.curve("earliest")["earliness"])

    def costs(self, time_cost: float) -> pd.Series:
        """By model: the test cost at the setting that each repeat's validation split chose.

        Optimal stopping is simply given the `time_cost`.
        """
        scores = self.scores[
            (self.scores["model"] != "optimal_stopping") | (self.scores["setting"] == time_cost)
        ]
        scores = scores.assign(cost=1 - scores["accuracy"] + time_cost * scores["earliness"])
        cost = scores.pivot(index=["model", "repeat", "setting"], columns="split", values="cost")
        chosen = cost["validation"].groupby(["model", "repeat"]).idxmin()
        return cost.loc[chosen.to_list(), "test"].groupby("model").mean()

    def _leads_over(self, baseline: str) -> pd.DataFrame:
        leads = {}
        for setting, own in self.runs("earliest").groupby("setting"):
            lead = gain(own, self.runs(baseline), self.overlap)
            margin = np.nan if lead.margin is None else lead.margin
            leads[setting] = {
                "lead": lead.mean,
                "low": lead.mean - margin,
                "high": lead.mean + margin,
            }
        return pd.DataFrame.from_dict(leads, orient="index").rename_axis("setting")
