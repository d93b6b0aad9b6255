"""What models learn from: each stay's chart and label, its splits, and how its gaps are filled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipelines.config.protocol import Design
from pipelines.dataset.charts import Charts
from pipelines.dataset.onsets import Onsets, has_onset_in_sight, hours_followed
from pipelines.dataset.preparation import Preparation
from pipelines.dataset.splits import SPLITS, TRAIN

_CATEGORIES = ("sex", "care_unit")


@dataclass(frozen=True)
class Split:
    """The stays of one split of one repeat."""

    stays: np.ndarray
    """Their places in the cohort."""
    charts: Charts
    labels: np.ndarray
    patients: np.ndarray
    """A number that a patient's stays share."""
    onset_hours: np.ndarray | None = None
    horizon: int = 0

    @property
    def onsets(self) -> Onsets:
        """Of its rows."""
        assert self.onset_hours is not None
        return Onsets(self.charts.hour, self.onset_hours[self.charts.stay], self.horizon)


@dataclass(frozen=True)
class Series:
    """The charts are held once, in the cohort's order, and imputed for a repeat when asked for."""

    charts: Charts
    labels: np.ndarray
    patients: np.ndarray
    splits: np.ndarray
    """(repeats, stays): a place in `SPLITS`, or -1 for a stay that was not drawn."""
    preparations: list[Preparation]
    onset_hours: np.ndarray | None = None
    horizon: int = 0

    @property
    def repeats(self) -> range:
        return range(len(self.splits))

    @property
    def hours(self) -> int:
        return int(self.charts.lengths.max())

    def split(self, repeat: int, name: str) -> Split:
        stays = np.flatnonzero(self.splits[repeat] == SPLITS.index(name))
        onsets = None if self.onset_hours is None else self.onset_hours[stays]
        charts, labels = self.charts.take(stays), self.labels[stays]
        return Split(stays, charts, labels, self.patients[stays], onsets, self.horizon)


def assemble_series(
    stays: pd.DataFrame,
    hourly: pd.DataFrame,
    splits: pd.DataFrame,
    design: Design,
    min_cell: int,
    horizon: int = 0,
) -> Series:
    variables = sorted(hourly["variable"].unique())
    traits = [] if design.n_variables else _traits(stays, min_cell)
    if design.follows_the_stay and stays["hours_before_icu"].notna().any():
        traits.append("hours_before_icu")
    charts = Charts.observe(
        stays, lengths_of(stays, design), hourly, variables, traits, design.follows_the_stay
    )
    labels = stays["label"].to_numpy()
    drawn = np.full((splits["repeat"].nunique(), len(stays)), -1, np.int8)
    places = pd.Index(stays["stay_id"]).get_indexer(pd.Index(splits["stay_id"]))
    drawn[splits["repeat"], places] = pd.Index(SPLITS).get_indexer(pd.Index(splits["split"]))
    onsets, is_learnt = None, charts.is_recorded
    if design.follows_the_stay:
        onsets = stays["onset_hour"].to_numpy(float)
        is_learnt &= Onsets(charts.hour, onsets[charts.stay], horizon).at_risk
    patients, preparations = pd.factorize(stays["subject_id"])[0], []
    for own in drawn == SPLITS.index(TRAIN):
        rows = own[charts.stay] & is_learnt
        learnt = charts.values[rows], labels[own], design.gaps, patients[charts.stay[rows]]
        preparations.append(Preparation.learn(variables, traits, *learnt, min_cell))
    return Series(charts, labels, patients, drawn, preparations, onsets, horizon)


def lengths_of(stays: pd.DataFrame, design: Design) -> np.ndarray:
    return hours_followed(stays) if design.follows_the_stay else stays["n_hours"].to_numpy(int)


def as_learnt(stays: pd.DataFrame, design: Design, horizon: int) -> pd.DataFrame:
    """The cohort with the label that models can learn, and that splits are stratified by."""
    return (
        stays.assign(label=has_onset_in_sight(stays, horizon).astype(int))
        if design.follows_the_stay
        else stays
    )


def _traits(stays: pd.DataFrame, min_cell: int) -> list[str]:
    """What is known of a stay from its start. A rare category is not even named."""
    traits = ["age"] if stays["age"].notna().any() else []
    for column in _CATEGORIES:
        n_patients = stays.groupby(column)["subject_id"].nunique()
        traits += [f"{column}={name}" for name in n_patients.index[n_patients >= min_cell]]
    return traits
