"""Why a risk is what it is: what it would lose if a variable had been ordinary all along."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit

from pipelines.decisions.deployed import DeployedModel
from pipelines.features.time_series import TimeSeries
from pipelines.runtime.progress import Progress

N_LEADING = 3
_HOURS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Explanation:
    names: list[str]
    values: np.ndarray
    """(rows, names), NaN where nothing was measured."""
    latest: np.ndarray
    contributions: np.ndarray
    """(rows, names), in log-odds."""

    def __getitem__(self, rows: np.ndarray) -> "Explanation":
        return Explanation(
            self.names, self.values[rows], self.latest[rows], self.contributions[rows]
        )

    def leading(self) -> pd.DataFrame:
        """`variable_1, value_1, contribution_1` and so on, the largest either way first."""
        rows, columns = np.arange(len(self.values)), {}
        order = np.argsort(-np.abs(self.contributions), axis=1, kind="stable")
        for rank, at in enumerate(order.T[:N_LEADING], start=1):
            counts = self.contributions[rows, at] != 0
            columns[f"variable_{rank}"] = pd.Series(np.array(self.names)[at]).where(counts)
            columns[f"value_{rank}"] = pd.Series(
                self.latest[rows, at].astype(float).round(4)
            ).where(counts)
            columns[f"contribution_{rank}"] = pd.Series(self.contributions[rows, at]).where(counts)
        return pd.DataFrame(columns)


def explain(
    model: DeployedModel, series: TimeSeries, risks: np.ndarray, progress: Progress
) -> Explanation:
    """Each variable's measurements are replaced in turn by its training median.

    They stay at their hours, so a contribution is of the values and not of the choice to measure.
    """
    prepared = model.preparation
    names = [*prepared.variables, *["age"] * ("age" in prepared.static_features)]
    n_columns, n_own = len(prepared.columns), len(prepared.own_features)
    places = np.r_[: len(names), n_columns - n_own : n_columns]
    names += prepared.own_features
    values, medians = series.values[:, places], np.median(prepared.quantiles, axis=0)[places]
    latest = pd.DataFrame(values).groupby(series.stay).ffill().to_numpy()
    contributions = np.zeros(values.shape)
    # A stay is copied once for each of its variables. The copies go through the hours together.
    stays, columns = np.nonzero(~np.isnan(latest[series.starts + series.lengths - 1]))
    copies = TimeSeries(np.empty((0, 0)), series.lengths[stays])
    as_given, n_done, n_rows = _log_odds(model.adjusted(risks)), 0, copies.lengths.sum()
    for group in copies.groups(_HOURS_AT_ONCE):
        progress(n_done / n_rows)
        some, rows = series.take(stays[group]), series.rows_of(stays[group])
        column = columns[group].repeat(some.lengths)
        measured = np.flatnonzero(~np.isnan(values[rows, column]))
        some.values[measured, places[column[measured]]] = medians[column[measured]]
        without = _log_odds(model.adjusted(model.risks(some)))
        contributions[rows, column] = (as_given[rows] - without).round(6)
        n_done += len(rows)
    return Explanation(names, values, latest, contributions * ~np.isnan(latest))


def _log_odds(risks: np.ndarray) -> np.ndarray:
    return logit(risks.clip(1e-9, 1 - 1e-9))
