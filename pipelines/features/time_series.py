"""Stays' hourly values as one array, in which no stay is padded to another's length."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from pipelines.cohort.places import columns_among, with_places
from pipelines.config.categories import common_word
from pipelines.runtime.mapped import filled, release_pages, row_slices, rows_from
from pipelines.runtime.threads import in_threads

_HOURS_AT_ONCE, HOURS_PER_BATCH = 50_000, 250_000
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

    table: np.ndarray
    """It holds the `values`, and may be mapped from a file."""
    lengths: np.ndarray
    """(stays,)"""
    first_hours: np.ndarray | None = None
    """(stays,): the first hour to predict for, where a record or the time at risk begins later."""
    offsets: np.ndarray | None = None
    """(stays,): each one's first row in the table, if that has other stays too."""

    @classmethod
    def observe(
        cls,
        stays: pd.DataFrame,
        lengths: np.ndarray,
        hourly: Iterable[pd.DataFrame],
        variables: Sequence[str],
        static_features: Sequence[str] = (),
        dtype: type = np.float64,
        n_more: int = 0,
        folder: Path | None = None,
    ) -> "TimeSeries":
        """It leaves `n_more` columns empty. A large table is kept in `folder`.

        A static feature, such as `age` or `sex=female`, is the same in all of a stay's rows.
        """
        shape = lengths.sum(), len(variables) + len(static_features) + n_more
        series = cls(table := filled(shape, np.nan, dtype, folder), lengths)
        for batch, stay in with_places(stays, hourly):
            column = columns_among(variables, batch)
            hour, value = batch["hour"].to_numpy(), batch["value"].to_numpy()
            used = (stay >= 0) & (column >= 0) & (hour < lengths[stay])
            table.put(((series.starts[stay] + hour) * shape[1] + column)[used], value[used])
            release_pages()
        if static_features:
            static = np.column_stack([_static_values(stays, each) for each in static_features])
            stay = series.stay
            for rows in row_slices(len(table)):
                table[rows, len(variables) : shape[1] - n_more] = static[stay[rows]]
        return series

    @cached_property
    def values(self) -> np.ndarray:
        """(rows, columns): the variables, NaN where not measured, and then the static features.

        They are all in memory. Work on a whole cohort goes `by_batch`.
        """
        return self.table if self.offsets is None else rows_from(self.table, self.rows_in_table)

    @property
    def rows_in_table(self) -> np.ndarray:
        return _ranges(self._offsets, self.lengths)

    @property
    def _offsets(self) -> np.ndarray:
        return self.starts if self.offsets is None else self.offsets

    @property
    def n_rows(self) -> int:
        return int(self.lengths.sum())

    @cached_property
    def n_values(self) -> np.ndarray:
        """(stays, columns): in how many hours each is known."""
        return self.by_stay(lambda values: (~np.isnan(values)).astype(np.int32))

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
        return np.arange(self.n_rows) - self.starts.repeat(self.lengths)

    @cached_property
    def is_recorded(self) -> np.ndarray:
        return self.hour >= (0 if self.first_hours is None else self.each_hour(self.first_hours))

    def each_hour(self, of_stays: np.ndarray) -> np.ndarray:
        """(rows,), from (stays,)."""
        return of_stays.repeat(self.lengths)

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
        return _ranges(self.starts[stays], self.lengths[stays])

    def view(self, stays: np.ndarray) -> "TimeSeries":
        """Those stays. No value is read until it is asked for."""
        firsts = None if self.first_hours is None else self.first_hours[stays]
        return TimeSeries(self.table, self.lengths[stays], firsts, self._offsets[stays])

    def take(self, stays: np.ndarray) -> "TimeSeries":
        """A copy of those stays."""
        some = self.view(stays)
        return TimeSeries(some.values, some.lengths, some.first_hours)

    def batches(self) -> list[np.ndarray]:
        """The places of all the stays in order, in parts that fit in memory."""
        cuts = np.flatnonzero(np.diff(self.starts // HOURS_PER_BATCH)) + 1
        return np.split(np.arange(len(self)), cuts)

    def by_batch(self, function: Callable[["TimeSeries"], np.ndarray]) -> np.ndarray:
        """What the function gives for each batch of stays, one after the other."""
        parts = in_threads(lambda stays: function(self.take(stays)), self.batches())
        return np.concatenate(list(parts))

    def by_stay(
        self, function: Callable[[np.ndarray], np.ndarray], reduction: np.ufunc = np.add
    ) -> np.ndarray:
        """(stays, ...): a function of the values, reduced over each stay's hours."""
        return self.by_batch(lambda some: reduction.reduceat(function(some.values), some.starts))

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
                result = np.empty((self.n_rows, *found.shape[1:]), found.dtype)
            result[self.rows_of(group)] = found
        assert result is not None
        return result


def _ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.arange(lengths.sum()) + (starts - (lengths.cumsum() - lengths)).repeat(lengths)


def _static_values(stays: pd.DataFrame, feature: str) -> np.ndarray:
    name, _, category = feature.partition("=")
    own = static_column(stays, name)
    cells = own.astype("str").str.lower() == category.lower() if category else own
    return cells.astype(float).where(own.notna()).to_numpy()
