"""What one model's hourly alarms would mean on a ward."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pipelines.config.study import Study
from pipelines.dataset.onsets import Onsets
from pipelines.evaluation.bootstrap import UNKNOWN, Estimate, Sample, table_of
from pipelines.evaluation.disclosure import Disclosure
from pipelines.evaluation.groups import groupings
from pipelines.evaluation.risk_quality import Risks
from pipelines.evaluation.thresholds import candidates
from pipelines.evaluation.watch import BURDEN, Watch

_LEADS_SHOWN = 4
"""In horizons."""


@dataclass(frozen=True)
class Alarms:
    """A stay that several repeats tested is here once for each."""

    study: Study
    stays: pd.DataFrame
    watch: Watch
    sample: Sample
    risks: np.ndarray
    alarm: np.ndarray

    @classmethod
    def of(cls, rows: pd.DataFrame, cohort: pd.DataFrame, study: Study) -> "Alarms":
        """`rows` are one model's predictions."""
        hour, ids = rows["hour"].to_numpy(), pd.factorize(rows["stay_id"])[0]
        is_first = (np.diff(ids, prepend=-1) != 0) | (np.diff(hour, prepend=0) != 1)
        stays, stay = (
            rows.loc[is_first, ["stay_id"]].merge(cohort, how="left"),
            is_first.cumsum() - 1,
        )
        onsets = Onsets(hour, stays["onset_hour"].to_numpy(float)[stay], study.horizon_hours)
        watch = Watch(stay, onsets, study.alarm.snooze_hours)
        stays["label"] = (np.bincount(stay, watch.targets) > 0).astype(int)
        sample = Sample.of(stays["subject_id"], study.seed)[stay]
        return cls(study, stays, watch, sample, rows["risk"].to_numpy(), rows["alarm"].to_numpy())

    def by(self, rows: pd.DataFrame) -> "Alarms":
        """Another model's, for the same rows."""
        risks, alarm = rows["risk"].to_numpy(), rows["alarm"].to_numpy()
        return Alarms(self.study, self.stays, self.watch, self.sample, risks, alarm)

    def __getitem__(self, rows: np.ndarray) -> "Alarms":
        parts = self.watch[rows], self.sample[rows], self.risks[rows], self.alarm[rows]
        return Alarms(self.study, self.stays, *parts)

    @cached_property
    def quality(self) -> Risks:
        return Risks(self.risks, self.watch.targets, self.sample)[self.watch.at_risk]

    @cached_property
    def rates(self) -> dict[str, np.ndarray]:
        caught = self.watch.firsts(self.alarm & self.watch.targets)
        lead = self.sample[caught].median(self.watch.onsets.lead[caught])
        return self.watch.rates(self.alarm, self.sample.total) | {"median_lead_hours": lead}

    @property
    def disclosure(self) -> Disclosure:
        return Disclosure(self.sample.patients, self.study.min_cell)

    def onsets_caught(self, alarm: np.ndarray) -> tuple[Disclosure, np.ndarray]:
        """A row for each onset, and whether it had an alarm in time."""
        watch = self.watch
        onsets = watch.firsts(watch.targets)
        return self.disclosure[onsets], np.isin(
            watch.stay[onsets], watch.stay[alarm & watch.targets]
        )

    def shown(self) -> pd.DataFrame:
        """The rates. One that would give away a small group is a range, or withheld."""
        found = {name: Estimate.of(values) for name, values in self.rates.items()}
        onsets, is_caught = self.onsets_caught(self.alarm)
        found["sensitivity"] = onsets.share(is_caught, found["sensitivity"])
        if onsets[is_caught].is_small:
            found |= dict.fromkeys(["ppv", "median_lead_hours", "utility"], UNKNOWN)
        if self.disclosure[self.alarm & self.watch.at_risk].is_small:
            found |= dict.fromkeys([BURDEN, "specificity"], UNKNOWN)
        return table_of(found)

    def lead_times(self) -> pd.DataFrame:
        """Of the stays that were watched so long before their onsets, the share under alarm."""
        watch, rows = self.watch, []
        span = max(1, watch.onsets.horizon // 6)
        for lead in range(0, _LEADS_SHOWN * watch.onsets.horizon, span):
            own = np.floor(watch.onsets.lead) == lead
            if not any(self.disclosure[own & (self.alarm == each)].is_small for each in (0, 1)):
                rows.append((lead, *Estimate.of(self.sample.mean(self.alarm, own))))
        return pd.DataFrame(rows, columns=["hours_before_onset", *Estimate._fields]).dropna()

    def burden_curve(self) -> pd.DataFrame:
        """Sensitivity against burden, in steps that each catch enough more patients to show."""
        rows, shown = [], np.zeros(self.watch.firsts(self.watch.targets).sum(), bool)
        for risk in candidates(self.risks[self.watch.at_risk], 50)[::-1]:
            onsets, is_caught = self.onsets_caught(self.risks >= risk)
            if not (onsets[is_caught & ~shown].is_small or onsets[~is_caught].is_small):
                rows.append((self.watch.burden(self.risks >= risk), is_caught.mean()))
                shown = is_caught
        return pd.DataFrame(rows, columns=[BURDEN, "sensitivity"])

    def subgroups(self) -> pd.DataFrame:
        rows, labels = [], self.stays["label"].to_numpy(bool)
        onsets, is_caught = self.onsets_caught(self.alarm)
        for title, names, group_of in groupings(self.stays, labels, self.study.min_cell):
            is_hidden = onsets.withheld(group_of[labels], len(names), is_caught)
            for group, name in enumerate(names):
                own = self[group_of[self.watch.stay] == group]
                firsts = own.watch.firsts(own.watch.at_risk)
                found = {
                    "n_stays": own.sample.total(firsts),
                    "prevalence": own.sample.mean(labels[own.watch.stay], firsts),
                    "auroc": own.quality.areas["auroc"],
                    "observed_to_expected": own.quality.observed_to_expected,
                    **{key: own.rates[key] for key in ("sensitivity", "ppv", BURDEN)},
                }
                for measure, values in found.items():
                    is_shown = not (is_hidden[group] and measure in ("sensitivity", "ppv"))
                    estimate = Estimate.of(values) if is_shown else UNKNOWN
                    rows.append((title, name, measure, *estimate))
        return pd.DataFrame(rows, columns=["trait", "group", "measure", *Estimate._fields])
