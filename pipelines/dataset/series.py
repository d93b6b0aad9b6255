"""The arrays that models see: each stay's hours by its variables, with the gaps filled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipelines.dataset.splits import TRAIN
from pipelines.errors import UserError


def training_means(hourly: pd.DataFrame, splits: pd.DataFrame) -> pd.DataFrame:
    """One row per repeat and variable: the mean hourly value in that repeat's training split."""
    totals = hourly.groupby(["stay_id", "variable"])["value"].agg(["sum", "count"]).reset_index()
    training = splits[splits["split"] == TRAIN].merge(totals, on="stay_id")
    sums = training.groupby(["repeat", "variable"])[["sum", "count"]].sum()
    every_pair = pd.MultiIndex.from_product(
        [splits["repeat"].unique(), sorted(hourly["variable"].unique())], names=sums.index.names
    )
    means = (sums["sum"] / sums["count"]).reindex(every_pair).reset_index(name="mean")
    if unseen := means.loc[means["mean"].isna(), "variable"].unique().tolist():
        raise UserError(
            f"A training split has no value of {', '.join(unseen)}, so there is no mean to fill "
            "its gaps. In studies.toml, pin `variables` that are charted more often."
        )
    return means


@dataclass(frozen=True)
class Series:
    """A study's series. They are held once, and filled with one repeat's means when asked for."""

    observed: np.ndarray
    """(stays, hours, variables), NaN where nothing was charted."""
    labels: np.ndarray
    variables: list[str]
    rows: dict[tuple[int, str], np.ndarray]
    """The stays in each repeat and split."""
    means: np.ndarray
    """(repeats, variables)"""

    @classmethod
    def assemble(
        cls,
        cohort: pd.DataFrame,
        hourly: pd.DataFrame,
        splits: pd.DataFrame,
        means: pd.DataFrame,
        hours: int,
    ) -> "Series":
        stays = pd.Index(cohort["stay_id"])
        by_repeat = means.pivot_table(index="repeat", columns="variable", values="mean")
        observed = np.full((len(stays), hours, len(by_repeat.columns)), np.nan)
        observed[
            stays.get_indexer(pd.Index(hourly["stay_id"])),
            hourly["hour"],
            by_repeat.columns.get_indexer(pd.Index(hourly["variable"])),
        ] = hourly["value"]
        rows = {
            (part["repeat"].iloc[0], part["split"].iloc[0]): stays.get_indexer(part.index)
            for _, part in splits.set_index("stay_id").groupby(["repeat", "split"])
        }
        variables = list(by_repeat.columns)
        return cls(observed, cohort["label"].to_numpy(), variables, rows, by_repeat.to_numpy())

    @property
    def repeats(self) -> range:
        return range(len(self.means))

    @property
    def hours(self) -> int:
        return int(self.observed.shape[1])

    def part(self, repeat: int, split: str) -> tuple[np.ndarray, np.ndarray]:
        """One split's series and labels."""
        rows = self.rows[repeat, split]
        observed = self.observed[rows]
        return np.where(np.isnan(observed), self.means[repeat], observed), self.labels[rows]
