"""The arrays that models see: each stay's hours by its variables, with the gaps filled."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pipelines.dataset.inputs import Preparation, observe, traits_of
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
    return (sums["sum"] / sums["count"]).reindex(every_pair).reset_index(name="mean")


def require_means(means: pd.DataFrame) -> None:
    """The thesis's protocol has no mask, so it cannot leave a variable unknown."""
    if unseen := means.loc[means["mean"].isna(), "variable"].unique().tolist():
        raise UserError(
            f"A training split has no value of {', '.join(unseen)}, so there is no mean to fill "
            "its gaps. In studies.toml, pin `variables` that are charted more often."
        )


@dataclass(frozen=True)
class Series:
    """A study's series. They are held once, and prepared for one repeat when asked for."""

    observed: np.ndarray
    """(stays, hours, variables + traits) in the cohort's order, NaN where nothing was charted."""
    labels: np.ndarray
    stay_ids: np.ndarray
    patients: np.ndarray
    """A number that a patient's stays share."""
    variables: list[str]
    traits: list[str]
    rows: dict[tuple[int, str], np.ndarray]
    """The stays in each repeat and split."""
    means: np.ndarray
    """(repeats, variables)"""
    is_clinical: bool
    _preparations: dict[int, Preparation] = field(default_factory=dict, init=False)

    @classmethod
    def assemble(
        cls,
        cohort: pd.DataFrame,
        hourly: pd.DataFrame,
        splits: pd.DataFrame,
        means: pd.DataFrame,
        hours: int,
        is_clinical: bool = False,
    ) -> "Series":
        stays = pd.Index(cohort["stay_id"])
        by_repeat = means.set_index(["repeat", "variable"])["mean"].unstack()
        variables, traits = list(by_repeat.columns), traits_of(cohort) if is_clinical else []
        rows = {
            (part["repeat"].iloc[0], part["split"].iloc[0]): stays.get_indexer(part.index)
            for _, part in splits.set_index("stay_id").groupby(["repeat", "split"])
        }
        return cls(
            observe(cohort, hourly, variables, traits, hours),
            cohort["label"].to_numpy(),
            stays.to_numpy(),
            pd.factorize(cohort["subject_id"])[0],
            variables,
            traits,
            rows,
            by_repeat.to_numpy(),
            is_clinical,
        )

    @property
    def repeats(self) -> range:
        return range(len(self.means))

    @property
    def hours(self) -> int:
        return int(self.observed.shape[1])

    def preparation(self, repeat: int) -> Preparation:
        if repeat not in self._preparations:
            self._preparations[repeat] = Preparation.learn(
                self.variables,
                self.traits,
                self.means[repeat],
                *self.part(repeat, TRAIN),
                self.is_clinical,
            )
        return self._preparations[repeat]

    def part(self, repeat: int, split: str) -> tuple[np.ndarray, np.ndarray]:
        """One split's series as observed, and its labels."""
        rows = self.rows[repeat, split]
        return self.observed[rows], self.labels[rows]

    def inputs(self, repeat: int, split: str) -> tuple[np.ndarray, np.ndarray]:
        """One split's series as the networks read them, and its labels."""
        observed, labels = self.part(repeat, split)
        return self.preparation(repeat).inputs(observed), labels
