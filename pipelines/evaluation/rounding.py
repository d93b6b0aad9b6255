"""Give a rate as a range where its exact value would reveal a small count of patients.

If an alarm misses 3 of 60 onsets, its sensitivity is "at least 83%", as it is for any 1 to 10
misses. The ranges depend only on the total, so two tables that show one count show one range.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipelines.evaluation.bootstrap import Estimate, table_of
from pipelines.evaluation.disclosure import Disclosure

_LEAST_COUNTS = 4
"""Every range holds at least so many possible counts."""
_Z = 1.96


class Range(NamedTuple):
    least: float
    most: float

    @property
    def is_exact(self) -> bool:
        return not self.least < self.most

    @property
    def middle(self) -> float:
        return (self.least + self.most) / 2

    def over(self, whole: float) -> "Range":
        return Range(self.least / whole, self.most / whole) if whole else Range(np.nan, np.nan)


def count_range(count: int, whole: int, min_cell: int, always: bool = False) -> Range:
    """The range to publish for a count. Zero and the total are exact, as they identify nobody.

    `always` also rounds a large count, since two of those may differ by a small one.
    """
    if min_cell == 1 or count in (0, whole):
        return Range(count, count)
    small, width = max(min_cell - 1, _LEAST_COUNTS), max(_LEAST_COUNTS, whole // 8)
    if whole <= max(small, 2 * _LEAST_COUNTS):  # Halves do not reveal the whole either.
        return Range(0, whole / 2) if count < whole / 2 else Range(whole / 2, whole)
    if whole <= 2 * small + 1:
        first, last = 1, whole - 1
    elif count <= small:
        first, last = 1, small
    elif count >= whole - small:
        first, last = whole - small, whole - 1
    elif always:
        first, last, width = small + 1, whole - small - 1, _LEAST_COUNTS
    else:
        return Range(count, count)
    length = last - first + 1
    n_ranges = max(1, length // width)
    at = (count - first) * n_ranges // length
    least, beyond = (first + math.ceil(each * length / n_ranges) for each in (at, at + 1))
    return Range(0 if least == 1 else least, whole if beyond == whole else beyond - 1)


def min_rows(rows: Disclosure, is_part: np.ndarray) -> int:
    """`min_cell` in rows: larger where the part or the rest is many rows of a few patients."""
    few = [len(each.patients) for each in (rows[is_part], rows[~is_part]) if each.is_small]
    small = rows.min_cell - 1
    return 1 + small * max([1, *(math.ceil(n / small) for n in few)])


@dataclass(frozen=True)
class Measure:
    """A statistic in each bootstrap resample, and the range that stands for it if it is rounded."""

    resamples: np.ndarray
    range: Range | None = None
    margin: float = 0
    """Of the range's 95% interval. The bootstrap's own would reveal the exact value."""
    limits: tuple[float, float] = (-np.inf, np.inf)

    @classmethod
    def share(cls, resamples: np.ndarray, shown: Range, n: int, scale: float = 1) -> "Measure":
        """`shown` is a share of `n`. Its margin is Agresti and Coull's."""
        if shown.is_exact:
            return cls(resamples, limits=(0, scale))
        p = (shown.middle * n + 2) / (n + 4)
        margin = scale * _Z * math.sqrt(p * (1 - p) / (n + 4))
        return cls(resamples, Range(scale * shown.least, scale * shown.most), margin, (0, scale))

    @classmethod
    def median(cls, resamples: np.ndarray, unit: float) -> "Measure":
        """Of a few patients: a range from 0 to `unit`, or from there on between two doublings."""
        if not resamples[0] > 0:
            return cls(resamples[[0, 0]].repeat([1, len(resamples) - 1]))
        most = unit * 2 ** max(0, math.ceil(math.log2(resamples[0] / unit)))
        return cls(resamples, Range(0 if most == unit else most / 2, most))

    @classmethod
    def sum(cls, *terms: tuple[float, "Measure"], constant: float = 0) -> "Measure":
        """Each term is a weight and a measure. If one is rounded, so is their sum."""
        resamples = constant + np.sum([w * each.resamples for w, each in terms], axis=0)
        if all(each.range is None for _, each in terms):
            return cls(resamples)
        ends = [np.sort(np.multiply(w, each.range or [each.resamples[0]] * 2)) for w, each in terms]
        margins = [
            w * (each.margin if each.range else _Z * np.nanstd(each.resamples)) for w, each in terms
        ]
        return cls(resamples, Range(*(constant + np.sum(ends, axis=0))), math.hypot(*margins))

    def __sub__(self, other: "Measure") -> "Measure":
        limits = self.limits[0] - other.limits[1], self.limits[1] - other.limits[0]
        return replace(Measure.sum((1, self), (-1, other)), limits=limits)

    @property
    def for_pages(self) -> Estimate:
        """A rounded measure has no value, and its range in place of an interval."""
        return Estimate(np.nan, *self.range) if self.range else Estimate.of(self.resamples)

    @property
    def for_summary(self) -> Estimate:
        """A rounded measure has the middle of its range, and an interval around all of it."""
        if not self.range:
            return Estimate.of(self.resamples)
        ends = np.clip(np.add(self.range, [-self.margin, self.margin]), *self.limits)
        return Estimate(self.range.middle, *ends.tolist())

    @property
    def sign(self) -> int:
        """1 or -1 if the exact 95% interval lies above or below 0, and otherwise 0."""
        exact = Estimate.of(self.resamples)
        return int(exact.low > 0) - int(exact.high < 0)


Measures = dict[str, Measure]


def exact(resamples: dict[str, np.ndarray]) -> Measures:
    return {name: Measure(each) for name, each in resamples.items()}


def page_table(measures: Measures) -> pd.DataFrame:
    return table_of({name: each.for_pages for name, each in measures.items()})


def differences_table(differences: Measures) -> pd.DataFrame:
    return page_table(differences).assign(sign=[each.sign for each in differences.values()])


def by_model(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["model"]).reset_index("model").reset_index(drop=True)


def summary_table(models: dict[str, Measures], has_small_class: bool = False) -> pd.DataFrame:
    """`model, measure, value, low, high`. A long fraction would reveal a small class's size."""
    table = by_model(
        {
            model: table_of({name: each.for_summary for name, each in measures.items()})
            for model, measures in models.items()
        }
    )
    return table.round(2) if has_small_class else table
