"""The counts behind a model's rates, and the ranges in which those rates may be shown."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pipelines.decisions.timeline import BURDEN, Timeline
from pipelines.evaluation.rounding import Range, count_range

IS_POOLED = "is_pooled"
"""Marks the rows of the metrics whose calls are added up, over repeats, in the summary."""


class CallCounts(NamedTuple):
    """The counts behind the metrics of a model that makes one prediction per stay."""

    n_positive: int
    n_true: int
    n_negative: int
    n_false: int

    @classmethod
    def of(cls, labels: np.ndarray, calls: np.ndarray) -> "CallCounts":
        is_positive = labels.astype(bool)
        rows = is_positive, is_positive & calls, ~is_positive, ~is_positive & calls
        return cls(*(int(each.sum()) for each in rows))

    def ranges(self, min_cells: tuple[int, int], always: bool = False) -> dict[str, Range]:
        """`min_cells` are for the stays with the outcome, and for those without."""
        true = count_range(self.n_true, self.n_positive, min_cells[0], always)
        false = count_range(self.n_false, self.n_negative, min_cells[1], always)
        negative = Range(self.n_negative - false.most, self.n_negative - false.least)
        n_stays = self.n_positive + self.n_negative
        return {
            "sensitivity": true.over(self.n_positive),
            "specificity": negative.over(self.n_negative),
            "ppv": Range(
                true.least / (true.least + false.most or 1),
                true.most / (true.most + false.least or 1),
            ),
            "alerts": Range(*np.add(true, false)).over(n_stays),
            "accuracy": Range(*np.add(true, negative)).over(n_stays),
        }


class AlarmCounts(NamedTuple):
    n_onsets: int
    n_caught: int
    n_hours: int
    n_alerts: int
    n_true_alerts: int
    n_negative_hours: int
    n_false_hours: int
    has_one_true_alert: bool
    """Whether the snooze lets an onset have only one, so that true alerts count patients."""

    @classmethod
    def of(cls, timeline: Timeline, alarm: np.ndarray) -> "AlarmCounts":
        targets, alerts, negative = (
            timeline.targets,
            timeline.alerts(alarm),
            timeline.at_risk & ~timeline.targets,
        )
        rows = (
            timeline.firsts(targets), timeline.firsts(alarm & targets), timeline.at_risk, alerts,
            alerts & targets, negative, negative & alarm,
        )  # fmt: skip
        return cls._make(
            [*(int(r.sum()) for r in rows), timeline.onsets.horizon <= timeline.snooze + 1]
        )

    def ranges(self, min_cell: int, always: bool = False) -> dict[str, Range]:
        """The burden is in alerts per hour at risk."""
        caught = count_range(self.n_caught, self.n_onsets, min_cell, always)
        alerts = count_range(self.n_alerts, self.n_hours, min_cell)
        always = always or not caught.is_exact
        is_per_onset = always and self.has_one_true_alert and alerts.is_exact
        true = count_range(self.n_true_alerts, self.n_alerts, min_cell, always)
        # Ranges of another kind than those of the onsets could overlap them in a single count.
        if is_per_onset and self.n_alerts - self.n_true_alerts >= min_cell:
            true = count_range(self.n_true_alerts, self.n_onsets, min_cell, always)
        negative = count_range(
            self.n_negative_hours - self.n_false_hours, self.n_negative_hours, min_cell
        )
        return {
            "sensitivity": caught.over(self.n_onsets),
            "specificity": negative.over(self.n_negative_hours),
            "ppv": Range(true.least, min(true.most, self.n_alerts)).over(self.n_alerts),
            BURDEN: alerts.over(self.n_hours),
        }


def rounded_call_metrics(metrics: pd.DataFrame, min_cell: int) -> pd.DataFrame:
    """Each row has the fields of `CallCounts`, which are taken out."""
    counts = [CallCounts(*row) for row in metrics[list(CallCounts._fields)].to_numpy().tolist()]
    always = _always(metrics, [each.ranges((min_cell, min_cell)) for each in counts])
    rows = metrics.drop(columns=[*CallCounts._fields, IS_POOLED]).to_dict("records")
    for row, own, is_always in zip(rows, counts, always, strict=True):
        ranges = own.ranges((min_cell, min_cell), is_always)
        if not ranges["accuracy"].is_exact:
            row |= {k: ranges[k].middle for k in ("accuracy", "sensitivity", "specificity")}
            balanced, in_hand = (row["sensitivity"] + row["specificity"]) / 2, 1 - row["earliness"]
            row["cost"] += row["balanced_accuracy"] - balanced
            row["balanced_accuracy"] = balanced
            row["harmonic_mean"] = 2 * balanced * in_hand / (balanced + in_hand or 1)
        if min(own.n_positive, own.n_negative) < min_cell:
            row |= _to_two_decimals(row)
    table = pd.DataFrame(rows)
    return table.assign(n_stays=table["n_stays"].where(table["n_stays"] >= min_cell))


def rounded_alarm_metrics(metrics: pd.DataFrame, min_cell: int) -> pd.DataFrame:
    """Each row has the fields of `AlarmCounts`, which are taken out."""
    counts = [AlarmCounts(*row) for row in metrics[list(AlarmCounts._fields)].to_numpy().tolist()]
    always = _always(metrics, [each.ranges(min_cell) for each in counts])
    rows = metrics.drop(columns=[*AlarmCounts._fields, IS_POOLED]).to_dict("records")
    for row, own, is_always in zip(rows, counts, always, strict=True):
        for name, shown in own.ranges(min_cell, is_always).items():
            if not shown.is_exact:
                row[name] = shown.middle * (2400 if name == BURDEN else 1)
                row |= {k: round(row[k], 2) for k in ("accuracy", "earliness")}
        if own.n_onsets < min_cell:
            row |= _to_two_decimals(row)
    return pd.DataFrame(rows)


def _always(metrics: pd.DataFrame, ranges: list[dict[str, Range]]) -> np.ndarray:
    """Whether to round every repeat, so that subtraction cannot reveal one's small count."""
    is_rounded = np.array([not all(each.is_exact for each in own.values()) for own in ranges])
    is_pooled = metrics[IS_POOLED].to_numpy(bool)
    return is_pooled & (is_rounded & is_pooled).any() & (metrics["repeat"].nunique() > 1)


def _to_two_decimals(row: dict[Hashable, Any]) -> dict[Hashable, Any]:
    """A long fraction would reveal the size of a small class."""
    return {name: round(each, 2) for name, each in row.items() if isinstance(each, float)}
