"""Stays' hourly values as one array, in which no stay is padded to another's length."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pipelines.cohort.places import places_among
from pipelines.config.categories import common_word

_HOURS_AT_ONCE, _VALUES_AT_ONCE = 50_000, 2**21
_ROWS_PER_BLOCK = 1024


def static_column(stays: pd.DataFrame, name: str) -> pd.Series:
    """`unit_type` is the care unit in words that all sources share, so that a model can travel."""
    if name != "unit_type":
        return stays[name]
    units = stays["care_unit"]
    return units.map({each: common_word("care_unit", each) for each in units.dropna().unique()})


@dataclass(frozen=True)
class TimeSeries:
    """A **row** is one hour of one stay. A stay's rows follow each other, from its hour 0."""

    values: np.ndarray
    """(rows, columns): the variables, NaN where not measured, and then the static features."""
    lengths: np.ndarray
    """(stays,)"""
    first_hours: np.ndarray | None = None
    """(stays,): the first hour to predict for, where a record or the time at risk begins later."""

    @classmethod
    def observe(
        cls,
        stays: pd.DataFrame,
        lengths: np.ndarray,
        hourly: pd.DataFrame,
        variables: Sequence[str],
        static_features: Sequence[str] = (),
        dtype: type = np.float64,
    ) -> "TimeSeries":
        """A static feature, such as `age` or `sex=female`, is the same in all of a stay's rows."""
        shape = lengths.sum(), len(variables) + len(static_features)
        values = np.full(shape, np.nan, dtype)
        series = cls(values, lengths)
        for start in range(0, len(hourly), _VALUES_AT_ONCE):
            some = hourly.iloc[start : start + _VALUES_AT_ONCE]
            stay = places_among(stays, some)
            column = pd.Index(variables).get_indexer(pd.Index(some["variable"]))
            hour, value = some["hour"].to_numpy(), some["value"].to_numpy()
            used = (stay >= 0) & (column >= 0) & (hour < lengths[stay])
            values.put(((series.starts[stay] + hour) * shape[1] + column)[used], value[used])
        for index, feature in enumerate(static_features, start=len(variables)):
            name, _, category = feature.partition("=")
            own = static_column(stays, name)
            cells = own.astype("str").str.lower() == category.lower() if category else own
            known = cells.astype(float).where(own.notna())
            series.values[:, index] = known.to_numpy().repeat(lengths)
        return series

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> np.ndarray:
        return self.lengths.cumsum() - self.lengths

    @property
    def stay(self) -> np.ndarray:
        """(rows,): each row's stay, by its place."""
        return np.arange(len(self)).repeat(self.lengths)

    @property
    def hour(self) -> np.ndarray:
        return np.arange(len(self.values)) - self.starts.repeat(self.lengths)

    @property
    def is_recorded(self) -> np.ndarray:
        return self.hour >= (0 if self.first_hours is None else self.first_hours[self.stay])

    def backfilled(self, risks: np.ndarray) -> np.ndarray:
        """With the risk of each stay's first hour in the rows before it."""
        if self.first_hours is None:
            return risks
        first = np.minimum(self.first_hours, self.lengths - 1)[self.stay]
        return risks[np.arange(len(risks)) + (first - self.hour).clip(min=0)]

    def steps(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Hour by hour, the stays that last so long, and their rows."""
        stays = np.arange(len(self))
        for hour in range(self.lengths.max(initial=0)):
            stays = stays[self.lengths[stays] > hour]
            yield stays, self.starts[stays] + hour

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """As `steps`, but a run of hours at a time: the stays, and their rows as (hours, stays).

        Work that needs no earlier hour is then done once for a block, and not once for each hour.
        """
        stays, hour = np.flatnonzero(self.lengths), 0
        while len(stays):
            end = min(self.lengths[stays].min(), hour + max(1, _ROWS_PER_BLOCK // len(stays)))
            for some in np.split(stays, range(_ROWS_PER_BLOCK, len(stays), _ROWS_PER_BLOCK)):
                yield some, self.starts[some] + np.arange(hour, end)[:, None]
            stays, hour = stays[self.lengths[stays] > end], end

    def rows_of(self, stays: np.ndarray) -> np.ndarray:
        lengths = self.lengths[stays]
        shift = self.starts[stays] - (lengths.cumsum() - lengths)
        return np.arange(lengths.sum()) + shift.repeat(lengths)

    def take(self, stays: np.ndarray) -> "TimeSeries":
        firsts = None if self.first_hours is None else self.first_hours[stays]
        return TimeSeries(self.values[self.rows_of(stays)], self.lengths[stays], firsts)

    def dense(self) -> np.ndarray:
        """(stays, the longest one's hours, columns), with NaN after a stay's end."""
        shape = len(self), self.lengths.max(), self.values.shape[1]
        if np.prod(shape) == self.values.size:
            return self.values.reshape(shape)
        dense = np.full(shape, np.nan, self.values.dtype)
        dense[self.stay, self.hour] = self.values
        return dense

    def groups(self, n_hours: int = _HOURS_AT_ONCE) -> Iterator[np.ndarray]:
        """Stays of like length, as many at a time as fill about `n_hours` when padded."""
        order = np.argsort(-self.lengths, kind="stable")
        while len(order):
            group, order = np.split(order, [max(1, n_hours // self.lengths[order[0]])])
            yield group

    def map(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """(rows, ...), from a function of dense series in which no hour depends on a later one."""
        result = None
        for group in self.groups():
            some = self.take(group)
            found = function(some.dense())[some.stay, some.hour]
            if result is None:
                result = np.empty((len(self.values), *found.shape[1:]), found.dtype)
            result[self.rows_of(group)] = found
        assert result is not None
        return result
