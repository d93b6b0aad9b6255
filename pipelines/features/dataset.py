"""What models learn from: each stay's time series and targets, and its split in each repeat."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from pipelines.cohort.splits import SPLITS, TRAIN
from pipelines.config.protocol import Design
from pipelines.features.follow_up import follow_up_of
from pipelines.features.onsets import Onsets
from pipelines.features.own import OwnFeatures
from pipelines.features.preparation import Preparation
from pipelines.features.time_series import TimeSeries, static_column
from pipelines.runtime.batches import Batches
from pipelines.runtime.mapped import rows_from

_CATEGORIES = ("sex", "unit_type")
_HOURS_FOR_PREPARATION = 1_000_000
"""Of a larger training split, evenly spaced stays give the means and percentiles."""


@dataclass(frozen=True)
class Split:
    """The stays of one split of one repeat."""

    stays: np.ndarray
    """Their positions in the cohort."""
    series: TimeSeries
    labels: np.ndarray
    patients: np.ndarray
    """A number that a patient's stays share."""
    at_risk: np.ndarray
    """(rows,): whether the hour is trained on and scored."""
    targets: np.ndarray
    """(rows,)"""
    onset_hours: np.ndarray
    horizon: int
    hospitals: np.ndarray | None = None
    """A number that a hospital's stays share, if the model is meant for other hospitals."""

    @cached_property
    def leads(self) -> np.ndarray:
        """(rows,): the hours from the prediction to the onset."""
        return Onsets(self.series.hour, self.series.each_hour(self.onset_hours), self.horizon).lead


@dataclass(frozen=True)
class Dataset:
    """The series are held once, in the cohort's order, and imputed for a repeat when asked for."""

    series: TimeSeries
    labels: np.ndarray
    patients: np.ndarray
    splits: np.ndarray
    """(repeats, stays): a position in `SPLITS`, or -1 for a stay that was not drawn."""
    preparations: list[Preparation]
    at_risk: np.ndarray
    targets: np.ndarray
    onset_hours: np.ndarray
    horizon: int
    hospitals: np.ndarray | None = None

    @property
    def repeats(self) -> range:
        return range(len(self.splits))

    @property
    def hours(self) -> int:
        return int(self.series.lengths.max())

    def split(self, repeat: int, name: str) -> Split:
        stays = np.flatnonzero(self.splits[repeat] == SPLITS.index(name))
        rows = self.series.rows_of(stays)
        return Split(
            stays, self.series.view(stays), self.labels[stays], self.patients[stays],
            self.at_risk[rows], self.targets[rows], self.onset_hours[stays], self.horizon,
            None if self.hospitals is None else self.hospitals[stays],
        )  # fmt: skip


def assemble_dataset(
    stays: pd.DataFrame,
    hourly: Batches,
    splits: pd.DataFrame,
    design: Design,
    min_cell: int,
    horizon: int = 0,
    is_by_hospital: bool = False,
    functions: Sequence[str] = (),
    folder: Path | None = None,
) -> Dataset:
    """`functions` give the study's own features. Large series are kept in `folder`."""
    variables = sorted({name for batch in hourly for name in batch["variable"].unique()})
    follow_up, static = follow_up_of(design), static_features_of(stays, design, min_cell)
    observe = partial(follow_up.observe, stays, follow_up.lengths(stays), hourly, variables, static)
    own_features = OwnFeatures(functions, variables)
    names = own_features.names(observe(0, folder), stays["stay_id"]) if functions else []
    series = observe(len(names), folder)
    own_features.fill(series, stays["stay_id"], names)
    labels, stay = stays["label"].to_numpy(), series.stay
    at_risk, targets = follow_up.targets(stays, stay, series.hour, horizon)
    drawn = np.full((splits["repeat"].nunique(), len(stays)), -1, np.int8)
    places = pd.Index(stays["stay_id"]).get_indexer(pd.Index(splits["stay_id"]))
    drawn[splits["repeat"], places] = pd.Index(SPLITS).get_indexer(pd.Index(splits["split"]))
    patients, preparations = pd.factorize(stays["subject_id"])[0], []
    for own in drawn == SPLITS.index(TRAIN):
        step = -(-series.lengths[own].sum() // _HOURS_FOR_PREPARATION)
        rows = series.rows_of(np.flatnonzero(own)[::step])
        rows = rows[at_risk[rows]]
        learnt = rows_from(series.table, rows), labels[own], design.gaps, patients[stay[rows]]
        prepared = Preparation.learn(variables, static, *learnt, min_cell)
        example = own_features.example(prepared.means, names) if names else None
        preparations.append(replace(prepared, own_features=names, own_example=example))
    onsets = stays.reindex(columns=["onset_hour"])["onset_hour"].to_numpy(float)
    hospitals = (
        pd.factorize(stays["hospital"], use_na_sentinel=False)[0] if is_by_hospital else None
    )
    return Dataset(
        series, labels, patients, drawn, preparations, at_risk, targets, onsets, horizon, hospitals
    )


def lengths_of(stays: pd.DataFrame, design: Design) -> np.ndarray:
    return follow_up_of(design).lengths(stays)


def as_learnt(stays: pd.DataFrame, design: Design, horizon: int) -> pd.DataFrame:
    return follow_up_of(design).labelled(stays, horizon)


def static_features_of(stays: pd.DataFrame, design: Design, min_cell: int) -> list[str]:
    more = [name for name in follow_up_of(design).more_static_features if stays[name].notna().any()]
    return ([] if design.n_variables else _static_features(stays, min_cell)) + more


def _static_features(stays: pd.DataFrame, min_cell: int) -> list[str]:
    """What is known of a stay from its start. A rare category is not even named."""
    names = ["age"] if stays["age"].notna().any() else []
    for column in _CATEGORIES:
        n_patients = stays["subject_id"].groupby(static_column(stays, column)).nunique()
        names += [f"{column}={name}" for name in n_patients.index[n_patients >= min_cell]]
    return names
