"""Which hours of a stay a protocol predicts for, and what the target of each hour is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from pipelines.config.protocol import Design
from pipelines.features.onsets import HOURS_AFTER_ONSET, Onsets
from pipelines.features.time_series import TimeSeries
from pipelines.runtime.batches import Batches


class FollowUp(ABC):
    """Its folder of `sql/follow_up/` says how many hours the source has of each stay."""

    more_static_features: ClassVar[tuple[str, ...]] = ()
    """Columns of the cohort that a model reads beside age, sex and care unit."""
    precision: ClassVar[type] = np.float64

    def observe(
        self,
        stays: pd.DataFrame,
        lengths: np.ndarray,
        hourly: Batches,
        variables: Sequence[str],
        static_features: Sequence[str],
        n_more: int = 0,
        folder: Path | None = None,
    ) -> TimeSeries:
        columns = variables, static_features, self.precision, n_more
        found = TimeSeries.observe(stays, lengths, hourly, *columns, folder)
        first = stays["first_hour"].to_numpy(int)
        return replace(found, first_hours=first) if first.any() else found

    @abstractmethod
    def least_room(self, n_variables: int, n_repeats: int) -> tuple[int, int]:
        """The bytes of memory and of disk for each hour. Measured studies have needed more."""

    @abstractmethod
    def lengths(self, cohort: pd.DataFrame) -> np.ndarray:
        """(stays,): the hours of each stay that are trained on or scored."""

    @abstractmethod
    def hours_until_end(self, hours_to_end: np.ndarray, limit: int) -> np.ndarray:
        """(stays,): the most hours to predict for. An end that is not known yet is NaN."""

    @abstractmethod
    def labelled(self, cohort: pd.DataFrame, horizon: int) -> pd.DataFrame:
        """The cohort with the label that models can learn, and that splits are stratified by."""

    @abstractmethod
    def targets(
        self, cohort: pd.DataFrame, stay: np.ndarray, hour: np.ndarray, horizon: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """For these hours of the stays at these positions: is each at risk, and its target."""

    @abstractmethod
    def first_scored_hour(self, cohort: pd.DataFrame) -> pd.Series:
        """Of the predictions that stand for a stay, where only some are exported."""


class Window(FollowUp):
    """The first hours of every stay. Each hour's target is the stay's label."""

    def least_room(self, n_variables: int, n_repeats: int) -> tuple[int, int]:
        return 20 * n_variables, 4 * n_variables  # Its networks read all the stays at once.

    def lengths(self, cohort: pd.DataFrame) -> np.ndarray:
        return cohort["n_hours"].to_numpy(int)

    def hours_until_end(self, hours_to_end: np.ndarray, limit: int) -> np.ndarray:
        return np.full(len(hours_to_end), limit)

    def labelled(self, cohort: pd.DataFrame, horizon: int) -> pd.DataFrame:
        return cohort

    def targets(
        self, cohort: pd.DataFrame, stay: np.ndarray, hour: np.ndarray, horizon: int
    ) -> tuple[np.ndarray, np.ndarray]:
        return hour >= cohort["first_hour"].to_numpy()[stay], cohort["label"].to_numpy(bool)[stay]

    def first_scored_hour(self, cohort: pd.DataFrame) -> pd.Series:
        return cohort["n_hours"] - 1


class WholeStay(FollowUp):
    """Every hour until the onset or the stay's end. The target is an onset within the horizon."""

    more_static_features = ("hours_before_icu",)
    precision = np.float32  # Whole stays are many times the rows of a window.

    def least_room(self, n_variables: int, n_repeats: int) -> tuple[int, int]:
        return 120 + 20 * n_repeats, (4 + 5 * n_repeats) * n_variables

    def lengths(self, cohort: pd.DataFrame) -> np.ndarray:
        until_onset = np.floor(cohort["onset_hour"]) + 1 + HOURS_AFTER_ONSET
        return np.fmin(cohort["n_hours"], until_onset).to_numpy(int)

    def hours_until_end(self, hours_to_end: np.ndarray, limit: int) -> np.ndarray:
        return np.fmin(np.ceil(hours_to_end).clip(min=1), limit)

    def labelled(self, cohort: pd.DataFrame, horizon: int) -> pd.DataFrame:
        """No alarm can call a death that comes weeks after the stay, so that is no label."""
        return cohort.assign(label=(cohort["onset_hour"] < cohort["n_hours"] + horizon).astype(int))

    def targets(
        self, cohort: pd.DataFrame, stay: np.ndarray, hour: np.ndarray, horizon: int
    ) -> tuple[np.ndarray, np.ndarray]:
        onsets = Onsets(hour, cohort["onset_hour"].to_numpy(float)[stay], horizon)
        return onsets.at_risk & (hour >= cohort["first_hour"].to_numpy()[stay]), onsets.targets

    def first_scored_hour(self, cohort: pd.DataFrame) -> pd.Series:
        return cohort["first_hour"]


_FOLLOW_UPS = {"window": Window(), "whole_stay": WholeStay()}


def follow_up_of(design: Design) -> FollowUp:
    return _FOLLOW_UPS[design.follow_up]
