"""From risks to calls."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pipelines.features.time_series import TimeSeries

if TYPE_CHECKING:
    from pipelines.decisions.deployed import DeployedModel


class Caller(ABC):
    """How a protocol acts on a model's risks."""

    @abstractmethod
    def columns(
        self, deployed: "DeployedModel", series: TimeSeries, risks: np.ndarray
    ) -> dict[str, Any]:
        """The decision columns that follow `risk` in a prediction. No row uses a later hour."""

    @abstractmethod
    def is_raised(self, table: pd.DataFrame) -> pd.Series:
        """The rows of a prediction at which someone would be called to the bed."""

    @abstractmethod
    def summary(self, table: pd.DataFrame) -> str:
        """Summarise a table of predictions for the terminal."""

    def resumed(
        self, deployed: "DeployedModel", rows: pd.DataFrame, last_alerts: np.ndarray
    ) -> pd.DataFrame:
        """New rows, as they follow those that were really given out.

        `last_alerts` has, for each row, the hour of its stay's latest such alert, or NaN.
        """
        return rows

    def doubts(self, stays: pd.DataFrame, table: pd.DataFrame, hours: int) -> Iterator[str]:
        """Warnings to show the user about these predictions."""
        yield from ()


class OneCall(Caller):
    """`halted` turns true at the hour of a stay's call, and `label` is that call."""

    def columns(
        self, deployed: "DeployedModel", series: TimeSeries, risks: np.ndarray
    ) -> dict[str, Any]:
        hours, stay, hour = deployed.study.hours, series.stay, series.hour
        # A rule reads whole windows. What fills the hours that are still to come changes nothing.
        place, shape = stay * hours + hour, (len(series) * hours, series.values.shape[1])
        window = TimeSeries(np.full(shape, np.nan), np.full(len(series), hours), series.first_hours)
        path = np.full(len(window.values), 0.5)
        window.values[place], path[place] = series.values, risks
        seen = deployed.model.hours_to_call(deployed.setting, window, path)
        labels = (deployed.adjusted(path[window.starts + seen - 1]) > deployed.threshold).astype(
            np.int64
        )
        halted = hour + 1 >= seen[stay]
        return {"halted": halted, "label": pd.arrays.IntegerArray(labels[stay], ~halted)}

    def is_raised(self, table: pd.DataFrame) -> pd.Series:
        return table["label"].fillna(0).eq(1) & ~table.duplicated(["stay_id", "halted"])

    def summary(self, table: pd.DataFrame) -> str:
        calls = table.groupby("stay_id")["label"].last()
        return (
            f"{_so_many(len(calls), 'stay')}: {calls.eq(1).sum():,} called positive, "
            f"{calls.eq(0).sum():,} negative and {calls.isna().sum():,} still waiting."
        )

    def doubts(self, stays: pd.DataFrame, table: pd.DataFrame, hours: int) -> Iterator[str]:
        calls = table[table["halted"]].drop_duplicates("stay_id")
        if n_late := calls["ended"].sum():
            yield (
                f"Stays that were called only after they had ended: {n_late:,}. The model made "
                "these predictions after the stay's end, with no new readings. The column ended "
                "marks those hours."
            )
        is_waiting = ~stays["stay_id"].isin(calls["stay_id"])
        if n_overdue := (is_waiting & (stays["hours_to_export"] >= hours)).sum():
            yield (
                "Stays with no call, whose window ended before the source's last reading: "
                f"{n_overdue:,}. Earlyward treats these stays as still in progress. If they have "
                "ended, give them an end time."
            )


class HourlyAlarm(Caller):
    """`alarm` holds while the risk is at or above the threshold. A low risk closes no case."""

    def columns(
        self, deployed: "DeployedModel", series: TimeSeries, risks: np.ndarray
    ) -> dict[str, Any]:
        alarm, snooze = (
            (deployed.adjusted(risks) >= deployed.threshold) & series.is_recorded,
            deployed.study.alarm.snooze_hours,
        )
        return {"alarm": alarm, "alert": alerts(alarm, series.stay, series.hour, snooze)}

    def is_raised(self, table: pd.DataFrame) -> pd.Series:
        return table["alert"]

    def resumed(
        self, deployed: "DeployedModel", rows: pd.DataFrame, last_alerts: np.ndarray
    ) -> pd.DataFrame:
        """Late data can put an alarm into a past hour. Nobody saw it, so it silences nothing."""
        hour, snooze = rows["hour"].to_numpy(), deployed.study.alarm.snooze_hours
        may_alert = rows["alarm"].to_numpy() & ~(hour <= last_alerts + snooze)
        return rows.assign(alert=alerts(may_alert, pd.factorize(rows["stay_id"])[0], hour, snooze))

    def summary(self, table: pd.DataFrame) -> str:
        alerted = table.loc[table["alert"], "stay_id"]
        return (
            f"{_so_many(table['stay_id'].nunique(), 'stay')} and {_so_many(len(table), 'hour')}: "
            f"{_so_many(len(alerted), 'alert')}, in {_so_many(alerted.nunique(), 'stay')}."
        )


def _so_many(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def alerts(alarm: np.ndarray, stay: np.ndarray, hour: np.ndarray, snooze: int) -> np.ndarray:
    """Mark the alarm hours that raise an alert.

    After an alert, further alerts are silenced for `snooze` hours. Rows must be sorted by stay, and
    then by hour.
    """
    rows, found = np.flatnonzero(alarm), np.zeros(len(alarm), bool)
    # On this clock, a stay begins more than a snooze after the last one ends.
    clock = stay[rows].astype(np.int64) * (hour.max(initial=0) + snooze + 1) + hour[rows]
    at = np.flatnonzero(np.diff(clock, prepend=-snooze - 1) > snooze)
    while len(at):
        found[rows[at]] = True
        at = np.searchsorted(clock, clock[at] + snooze + 1)
        at = at[at < len(rows)]
        at = at[~found[rows[at]]]
    return found
