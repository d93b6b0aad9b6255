"""The features that a study adds with functions of its own, named in `training.features`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipelines.cohort.reading import are_whole_numbers
from pipelines.features.time_series import TimeSeries
from pipelines.runtime.errors import UserError
from pipelines.runtime.mapped import release_pages
from pipelines.runtime.plug_ins import called, loaded

MAX_FEATURES = 200
_STAYS_AT_ONCE, _STAYS_CHECKED = 5000, 24
_CUTS = (0.0, 0.2, 0.5, 0.8)
"""The shares of a stay after which its future is rewritten."""


@dataclass(frozen=True)
class OwnFeatures:
    functions: Sequence[str]
    variables: list[str]

    def names(self, series: TimeSeries, ids: pd.Series) -> list[str]:
        """Of their columns. It refuses a function that could not give the same at the bedside."""
        # The most charted stays have a value of most variables, and the others are typical.
        n_values = series.n_values.sum(axis=1)
        drawn = np.random.default_rng(0).permutation(len(series))[:_STAYS_CHECKED]
        stays = np.union1d(np.argsort(n_values)[-_STAYS_CHECKED:], drawn)
        hourly = self._frame(series.take(stays), ids.iloc[stays])
        names = [name for each in self.functions for name in _checked(each, hourly)]
        if len({*names, *self.variables}) < len(names) + len(self.variables):
            raise UserError(
                "The columns from `training.features` need names that differ from each other, and "
                "from the variables'. Return only the new columns."
            )
        if len(names) > MAX_FEATURES:
            raise UserError(f"`training.features` may add {MAX_FEATURES} columns at most.")
        return names

    def fill(self, series: TimeSeries, ids: pd.Series, names: list[str]) -> None:
        """The series' last columns."""
        for first in range(0, len(series) * bool(names), _STAYS_AT_ONCE):
            stays = np.arange(first, min(first + _STAYS_AT_ONCE, len(series)))
            if len(hourly := self._frame(series.take(stays), ids.iloc[stays])):
                found = pd.concat([_columns(each, hourly) for each in self.functions], axis=1)
                if sorted(found.columns) != sorted(names):
                    raise UserError(
                        f"{', '.join(self.functions)} must always give the columns "
                        f"{', '.join(names)}. If you have changed them, train the model again."
                    )
                series.table[series.rows_of(stays), -len(names) :] = found[names]
                release_pages()

    def example(self, means: np.ndarray, names: list[str]) -> np.ndarray:
        """Their values for two invented stays, by which a later change in the code is noticed."""
        steps = np.arange(60 * len(means)).reshape(60, -1)
        values = np.where(np.sin(steps**2) < 0.5, means * np.exp(np.cos(steps**2 / 3) / 2), np.nan)
        series = TimeSeries(values, np.array([48, 12]))
        self.fill(series, pd.Series([1, 2]), names)
        return series.values[:, len(means) - len(names) :]

    def _frame(self, series: TimeSeries, ids: pd.Series) -> pd.DataFrame:
        if pd.api.types.is_string_dtype(ids) and are_whole_numbers(ids):  # A live ward's are text.
            ids = ids.astype("int64")
        index = pd.MultiIndex.from_arrays(
            [ids.array[series.stay], series.hour], names=["stay_id", "hour"]
        )
        values = series.values[:, : len(self.variables)].astype(float)
        return pd.DataFrame(values, index, self.variables)


def _columns(function: str, hourly: pd.DataFrame) -> pd.DataFrame:
    make = loaded(function)
    with called(function):
        found = make(hourly.copy())
    if isinstance(found, pd.Series):
        found = found.to_frame(function.partition(":")[2] if found.name is None else found.name)
    if not (isinstance(found, pd.DataFrame) and found.index.nlevels == 2 and len(found.columns)):
        raise UserError(f"{function} must return a data frame with the index that it was given.")
    if len(found) != len(hourly) or not hourly.index.isin(found.index).all():
        raise UserError(f"{function} must return one row for each row that it was given.")
    try:
        numbers = found.reindex(hourly.index).astype(float).rename(columns=str)
    except (TypeError, ValueError):
        raise UserError(f"{function} must return numbers, or true and false.") from None
    return numbers.where(np.abs(numbers) < np.finfo(np.float32).max)


def _checked(function: str, hourly: pd.DataFrame) -> list[str]:
    whole, rng = _columns(function, hourly), np.random.default_rng(0)

    def require_same(changed: pd.DataFrame, rows: np.ndarray, fault: str) -> None:
        found = _columns(function, changed).reindex(hourly.index[rows], columns=whole.columns)
        is_same = np.isclose(found, whole[rows], 1e-6, 1e-9, equal_nan=True).all(axis=0)
        if not is_same.all():
            name = whole.columns[int(is_same.argmin())]
            raise UserError(
                f"The feature {name} from {function} {fault}. A feature may "
                "use only the same stay's values up to that hour."
            )

    stay = pd.factorize(hourly.index.get_level_values("stay_id"))[0]
    hour = hourly.index.get_level_values("hour").to_numpy()
    require_same(hourly, hour >= 0, "differs from one call to the next")
    others = np.abs(hourly.mean().fillna(1).to_numpy()) * rng.uniform(0.5, 2, hourly.shape)
    others[rng.random(hourly.shape) < 0.3] = np.nan
    for is_kept in stay % 2 == stay[0] % 2, stay == stay[-1]:
        require_same(hourly[is_kept], is_kept, "changes with the other stays")
    for share in _CUTS:
        is_past = hour <= share * np.bincount(stay)[stay]
        rewritten = pd.DataFrame(
            np.where(is_past[:, None], hourly, others), hourly.index, hourly.columns
        )
        for changed in rewritten, hourly[is_past]:
            require_same(changed, is_past, "looks into the future: later hours change it")
    return list(whole.columns)
