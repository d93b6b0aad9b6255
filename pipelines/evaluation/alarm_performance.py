"""What one model's hourly alarms would mean on a ward."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pipelines.config.study import Study
from pipelines.decisions.thresholds import for_burden
from pipelines.decisions.timeline import BURDEN, Timeline
from pipelines.evaluation.bootstrap import Estimate, Sample
from pipelines.evaluation.counts import AlarmCounts
from pipelines.evaluation.disclosure import Disclosure
from pipelines.evaluation.risk_quality import Risks
from pipelines.evaluation.rivals import at_burden
from pipelines.evaluation.rounding import Measure, Measures, Range, exact, min_rows
from pipelines.evaluation.subgroups import Hits, subgroup_table
from pipelines.features.onsets import Onsets

_LEADS_SHOWN = 4
"""In horizons."""
_BURDENS = (2, 5, 10, 20, 30, 50, 75, 100, 150, 200, 300)
_THRESHOLD_COLUMNS = [
    BURDEN, "threshold", "sensitivity", "ppv", "sensitivity_least", "sensitivity_most", "ppv_least",
    "ppv_most",
]  # fmt: skip
LEAD, EARLIER_ALERTS = "median_lead_hours", "median_earlier_alerts"


@dataclass(frozen=True)
class AlarmPerformance:
    """An alarm's test results. A stay that several repeats tested appears once per repeat."""

    study: Study
    stays: pd.DataFrame
    timeline: Timeline
    sample: Sample
    risks: np.ndarray
    alarm: np.ndarray
    hours_late: np.ndarray
    """In a trial, how long after its hour's end each row was logged."""

    @classmethod
    def of(cls, rows: pd.DataFrame, cohort: pd.DataFrame, study: Study) -> "AlarmPerformance":
        """`rows` are one model's predictions."""
        hour, ids = rows["hour"].to_numpy(), pd.factorize(rows["stay_id"])[0]
        is_first = (np.diff(ids, prepend=-1) != 0) | (np.diff(hour, prepend=0) != 1)
        stays, stay = (
            rows.loc[is_first, ["stay_id"]].merge(cohort, how="left"),
            is_first.cumsum() - 1,
        )
        onsets = Onsets(hour, stays["onset_hour"].to_numpy(float)[stay], study.horizon_hours)
        timeline = Timeline(stay, onsets, study.alarm.snooze_hours)
        stays["label"] = (np.bincount(stay, timeline.targets) > 0).astype(int)
        sample = Sample.of(stays["subject_id"], study.seed)[stay]
        return cls(study, stays, timeline, sample, *_issued(rows, timeline))

    def by(self, rows: pd.DataFrame) -> "AlarmPerformance":
        """The performance of another model on the same rows."""
        issued = _issued(rows, self.timeline)
        return AlarmPerformance(self.study, self.stays, self.timeline, self.sample, *issued)

    def __getitem__(self, rows: np.ndarray) -> "AlarmPerformance":
        parts = self.timeline[rows], self.sample[rows], self.risks[rows], self.alarm[rows]
        return AlarmPerformance(self.study, self.stays, *parts, self.hours_late[rows])

    @cached_property
    def quality(self) -> Risks:
        is_scored = self.timeline.at_risk & ~(self.hours_late > self.timeline.onsets.lead)
        return Risks(self.risks, self.timeline.targets, self.sample)[is_scored]

    @cached_property
    def rates(self) -> dict[str, np.ndarray]:
        return self.timeline.rates(self.alarm, self.sample.total)

    @cached_property
    def measures(self) -> Measures:
        """The rates and the medians. One that would reveal a small group is rounded."""
        counts, rates = AlarmCounts.of(self.timeline, self.alarm), self.rates
        ranges, least = self._ranges(self.alarm), self.study.min_cell
        wholes = {
            "sensitivity": counts.n_onsets,
            "specificity": counts.n_negative_hours,
            "ppv": counts.n_alerts,
            BURDEN: counts.n_hours,
        }
        found = {
            name: Measure.share(rates[name], ranges[name], max(n, least), 2400 ** (name == BURDEN))
            for name, n in wholes.items()
        }
        medians = exact(self._medians())
        # By the range, since the choice would otherwise tell where in it the count lies.
        if least > 1 and round(ranges["sensitivity"].least * counts.n_onsets) < least:
            units = {LEAD: self.timeline.onsets.horizon, EARLIER_ALERTS: 1}
            medians = {k: Measure.median(each.resamples, units[k]) for k, each in medians.items()}
        return found | medians | {"utility": Measure(rates["utility"])}

    def _medians(self) -> dict[str, np.ndarray]:
        """Of the onsets caught: hours since the stay's first alert, and alerts before the horizon.

        The first alarm inside the horizon would only say how long the horizon is.
        """
        timeline, alerts = self.timeline, self.timeline.alerts(self.alarm)
        first = timeline.firsts(
            alerts & np.isin(timeline.stay, timeline.stay[self.alarm & timeline.targets])
        )
        n_earlier = np.bincount(timeline.stay, alerts & ~timeline.targets)[timeline.stay[first]]
        median = self.sample[first].median
        leads = timeline.onsets.lead[first] - self.hours_late[first]
        return {LEAD: median(leads), EARLIER_ALERTS: median(n_earlier)}

    def _ranges(self, alarm: np.ndarray, always: bool = False) -> dict[str, Range]:
        min_cell = min_rows(*self.onsets_caught(alarm))
        return AlarmCounts.of(self.timeline, alarm).ranges(min_cell, always)

    @property
    def disclosure(self) -> Disclosure:
        return Disclosure(self.sample.patients, self.study.min_cell)

    def onsets_caught(self, alarm: np.ndarray) -> tuple[Disclosure, np.ndarray]:
        """A row for each onset, and whether it had an alarm in time."""
        timeline = self.timeline
        onsets = timeline.firsts(timeline.targets)
        return self.disclosure[onsets], np.isin(
            timeline.stay[onsets], timeline.stay[alarm & timeline.targets]
        )

    def lead_times(self) -> pd.DataFrame:
        """For each number of hours before onset, the share of monitored stays with the alarm on."""
        timeline, rows = self.timeline, []
        span = max(1, timeline.onsets.horizon // 6)
        for lead in range(0, _LEADS_SHOWN * timeline.onsets.horizon, span):
            own = np.floor(timeline.onsets.lead) == lead
            if not any(self.disclosure[own & (self.alarm == each)].is_small for each in (0, 1)):
                rows.append((lead, *Estimate.of(self.sample.mean(self.alarm, own))))
        return pd.DataFrame(rows, columns=["hours_before_onset", *Estimate._fields]).dropna()

    def burden_curve(self) -> pd.DataFrame:
        """Sensitivity at the alarm's own alert rate, and at round rates not too close to it."""
        own = self._point(self.alarm, always=False) | {"is_operating_point": True}
        others = [
            self._point(at_burden(self.timeline, self.risks, burden))
            | {"is_operating_point": False}
            for burden in self._burdens
            if abs(burden - own[BURDEN]) > 0.15 * own[BURDEN]
        ]
        table = pd.DataFrame([own, *others]).drop_duplicates(BURDEN).sort_values(BURDEN)
        return table[[BURDEN, "sensitivity", "is_operating_point"]]

    def threshold_table(self) -> pd.DataFrame:
        """For round alert rates: the threshold, to four significant figures, and its results."""
        risks = [
            float(f"{for_burden(self.timeline, self.risks, b).risk:.4g}") for b in self._burdens
        ]
        rows = [self._point(self.risks >= risk) | {"threshold": risk} for risk in risks]
        table = pd.DataFrame(rows, columns=_THRESHOLD_COLUMNS).drop_duplicates(BURDEN)
        return table[table[BURDEN] > 0]

    @property
    def _burdens(self) -> list[int]:
        """Alert rates that the snooze allows, and that have enough alerts to report exactly."""
        least = 2400 * self.study.min_cell / self.timeline.at_risk.sum()
        most = self.timeline.burden(self.timeline.at_risk)
        return [burden for burden in _BURDENS if least <= burden < most]

    def _point(self, alarm: np.ndarray, always: bool = True) -> dict[str, float]:
        ranges = self._ranges(alarm, always)
        point = {BURDEN: 2400 * ranges[BURDEN].middle}
        for name in "sensitivity", "ppv":
            shown = ranges[name]
            point |= {name: shown.middle, f"{name}_least": shown.least, f"{name}_most": shown.most}
        return point

    def subgroups(self) -> pd.DataFrame:
        labels = self.stays["label"].to_numpy(bool)

        def measure(stays: np.ndarray) -> dict[str, np.ndarray]:
            own = self[stays[self.timeline.stay]]
            firsts = own.timeline.firsts(own.timeline.at_risk)
            return {
                "n_stays": own.sample.total(firsts),
                "prevalence": own.sample.mean(labels[own.timeline.stay], firsts),
                "auroc": own.quality.areas["auroc"],
                "observed_to_expected": own.quality.observed_to_expected,
                **{key: own.rates[key] for key in ("sensitivity", "ppv", BURDEN)},
            }

        caught = Hits(labels, self.onsets_caught(self.alarm)[1])
        hits = dict.fromkeys(("sensitivity", "ppv"), (caught,))
        return subgroup_table(self.stays, self.study, measure, hits)


def _issued(rows: pd.DataFrame, timeline: Timeline) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Risks, alarms and delays. An alarm that was held up until after the onset is none."""
    risks, alarm = rows["risk"].to_numpy(), rows["alarm"].to_numpy()
    if "hours_late" not in rows:
        return risks, alarm, np.broadcast_to(0.0, len(rows))
    late = rows["hours_late"].to_numpy()
    # The utility counts the hours just after an onset too, if they are issued as they finish.
    is_held_up = (late > timeline.onsets.lead) & (timeline.at_risk | (late > 1))
    return risks, alarm & ~is_held_up, late
