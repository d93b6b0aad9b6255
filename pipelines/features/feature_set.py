"""Describe the hours so far of a stay as one row of a table, for each hour of each stay."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Set
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from pipelines.features.preparation import Preparation
from pipelines.features.time_series import TimeSeries
from pipelines.runtime.mapped import rows_from

STEPS_PER_UNIT = 20
"""Features are whole twentieths, in one byte each. Normal scores, and their changes, fit."""
VALUES, FREQUENCY, HOUR = "values", "measurement_frequency", "hour"
"""What a feature tells: the patient's state, how often the staff measured it, or the hour."""

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class FeatureSet(ABC):
    preparation: Preparation

    @abstractmethod
    def table(self, series: TimeSeries, memory: Arrays) -> np.ndarray:
        """(rows, features). No row depends on a later one.

        The series go on from `memory`, which is brought up to their ends.
        """

    def initial_memory(self, n_stays: int) -> Arrays:
        """Of stays that have not begun. It is empty if the features need a stay from its start."""
        return {}

    def only(self, table: np.ndarray, kinds: Set[str]) -> np.ndarray:
        """The features of those kinds, if this set tells its kinds apart."""
        return table


@dataclass(frozen=True)
class Inputs:
    """Some stays, in the forms that a model can read. Each is worked out when first asked for."""

    series: TimeSeries
    preparation: Preparation
    features_of: Callable[[np.ndarray | None], np.ndarray]
    """The `features` of some rows, or of all. A learner that draws a sample reads no others."""

    @classmethod
    def of_table(
        cls,
        series: TimeSeries,
        preparation: Preparation,
        make_table: Callable[[], np.ndarray],
        select: Callable[[np.ndarray], np.ndarray],
    ) -> "Inputs":
        """The table is made once, by the first fold that needs it. `select` picks its columns."""
        make_once, lock = cache(make_table), threading.Lock()

        def features_of(rows: np.ndarray | None) -> np.ndarray:
            with lock:
                table = make_once()
            return select(table if rows is None else rows_from(table, rows))

        return cls(series, preparation, features_of)

    @cached_property
    def features(self) -> np.ndarray:
        """(rows, features), in steps of 1 / `STEPS_PER_UNIT`."""
        return self.features_of(None)

    @cached_property
    def imputed(self) -> TimeSeries:
        """The series with their gaps filled, as `Preparation.inputs` gives them."""
        return TimeSeries(self.series.map(self.preparation.inputs), self.series.lengths)

    def take(self, stays: np.ndarray) -> "Inputs":
        own = self.series.rows_of(stays)
        return Inputs(
            self.series.view(stays),
            self.preparation,
            lambda rows: self.features_of(own if rows is None else own[rows]),
        )
