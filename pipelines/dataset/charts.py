"""Stays' hourly values as one array, in which no stay is padded to another's length."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

_HOURS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Charts:
    """A **row** is one hour of one stay. A stay's rows follow each other, from its hour 0."""

    values: np.ndarray
    """(rows, variables + traits), NaN where nothing was measured."""
    lengths: np.ndarray
    """(stays,)"""

    @classmethod
    def observe(
        cls,
        stays: pd.DataFrame,
        lengths: np.ndarray,
        hourly: pd.DataFrame,
        variables: Sequence[str],
        traits: Sequence[str] = (),
    ) -> "Charts":
        """A trait, such as `age` or `sex=female`, is the same in all of a stay's rows."""
        charts = cls(np.full((lengths.sum(), len(variables) + len(traits)), np.nan), lengths)
        stay = pd.Index(stays["stay_id"]).get_indexer(pd.Index(hourly["stay_id"]))
        column = pd.Index(variables).get_indexer(pd.Index(hourly["variable"]))
        hour, value = hourly["hour"].to_numpy(), hourly["value"].to_numpy()
        is_used = (stay >= 0) & (column >= 0) & (hour < lengths[stay])
        charts.values[charts.starts[stay[is_used]] + hour[is_used], column[is_used]] = value[
            is_used
        ]
        for index, trait in enumerate(traits, start=len(variables)):
            name, _, category = trait.partition("=")
            values = (
                (stays[name].astype("str").str.lower() == category.lower())
                if category
                else stays[name]
            )
            known = values.astype(float).where(stays[name].notna())
            charts.values[:, index] = known.to_numpy().repeat(lengths)
        return charts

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

    def rows_of(self, stays: np.ndarray) -> np.ndarray:
        lengths = self.lengths[stays]
        shift = self.starts[stays] - (lengths.cumsum() - lengths)
        return np.arange(lengths.sum()) + shift.repeat(lengths)

    def take(self, stays: np.ndarray) -> "Charts":
        return Charts(self.values[self.rows_of(stays)], self.lengths[stays])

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
        """(rows, ...), from a function of dense charts in which no hour depends on a later one."""
        result = None
        for group in self.groups():
            some = self.take(group)
            found = function(some.dense())[some.stay, some.hour]
            if result is None:
                result = np.empty((len(self.values), *found.shape[1:]), found.dtype)
            result[self.rows_of(group)] = found
        assert result is not None
        return result
