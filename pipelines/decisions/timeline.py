"""Stays that are watched hour by hour, and what an alarm at some of those hours would mean."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from pipelines.decisions.calls import alerts
from pipelines.features.onsets import Onsets

BURDEN = "alerts_per_100_bed_days"


class Adder(Protocol):
    def __call__(self, values: ArrayLike, /) -> np.ndarray:
        """The sum over rows: as it is, or in each of a bootstrap's resamples."""


@dataclass(frozen=True)
class Timeline:
    """Rows by stay and then by hour, up to a few hours past an onset."""

    stay: np.ndarray
    """(rows,): a number that rises from each stay to the next."""
    onsets: Onsets
    snooze: int

    def __getitem__(self, rows: np.ndarray) -> "Timeline":
        return Timeline(self.stay[rows], self.onsets[rows], self.snooze)

    @cached_property
    def at_risk(self) -> np.ndarray:
        return self.onsets.at_risk

    @cached_property
    def targets(self) -> np.ndarray:
        return self.onsets.targets

    @cached_property
    def gains(self) -> np.ndarray:
        return self.onsets.gains()

    def firsts(self, among: np.ndarray) -> np.ndarray:
        """Marks each stay's first row among these, which lets a sum over rows count stays."""
        rows, is_first = np.flatnonzero(among), np.zeros(len(among), bool)
        is_first[rows[np.diff(self.stay[rows], prepend=-1) > 0]] = True
        return is_first

    def alerts(self, alarm: np.ndarray) -> np.ndarray:
        """Mark the alerts that this alarm raises, counting only the hours at risk."""
        return alerts(alarm & self.at_risk, self.stay, self.onsets.hour, self.snooze)

    def burden(self, alarm: np.ndarray) -> float:
        return 2400 * self.alerts(alarm).sum() / max(self.at_risk.sum(), 1)

    def rates(self, alarm: np.ndarray, total: Adder = np.sum) -> dict[str, np.ndarray]:
        """Sensitivity counts onsets, specificity counts hours, and PPV counts alerts."""
        targets, negative, alerted = self.targets, self.at_risk & ~self.targets, self.alerts(alarm)
        return {
            "sensitivity": ratio(total(self.firsts(alarm & targets)), total(self.firsts(targets))),
            "specificity": ratio(total(negative & ~alarm), total(negative)),
            "ppv": ratio(total(alerted & targets), total(alerted)),
            BURDEN: 2400 * ratio(total(alerted), total(self.at_risk)),
            # No alarm at all scores 0, and the best that is possible 1.
            "utility": ratio(total(alarm * self.gains), total(self.gains.clip(min=0))),
        }


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide, giving NaN where the denominator is 0, as it can be in a bootstrap resample."""
    return numerator / np.where(denominator > 0, denominator, np.nan)
