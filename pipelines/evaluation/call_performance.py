"""What one model's calls, one for each stay, would mean on a ward."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pipelines.config.study import Study
from pipelines.evaluation.bootstrap import Sample, estimates
from pipelines.evaluation.counts import CallCounts
from pipelines.evaluation.disclosure import Disclosure
from pipelines.evaluation.risk_quality import Risks
from pipelines.evaluation.rounding import Measure, Measures, min_rows, page_table
from pipelines.evaluation.subgroups import Hits, subgroup_table
from pipelines.features.scores import WardScores, with_ties_broken

_MAX_SPANS = 12


@dataclass(frozen=True)
class CallPerformance:
    """Test results of one prediction per stay. A stay appears once per repeat that tested it."""

    study: Study
    stays: pd.DataFrame
    sample: Sample
    path: np.ndarray
    """(stays, hours) of risks. They are NaN until a stay's criteria are settled."""
    calls: np.ndarray
    hours: np.ndarray
    """Seen before the call."""

    @classmethod
    def of(
        cls, rows: pd.DataFrame, cohort: pd.DataFrame, study: Study, sample: Sample | None = None
    ) -> "CallPerformance":
        """`rows` are one model's predictions, for whole windows."""
        hour = rows["hour"].to_numpy()
        is_last = hour == study.hours - 1
        last, stay = rows[is_last], is_last.cumsum() - is_last
        stays = last[["stay_id"]].merge(cohort, how="left")
        hours = study.hours + 1 - np.bincount(stay[rows["halted"].to_numpy()], minlength=len(last))
        path = np.full((len(last), study.hours), np.nan, rows["risk"].to_numpy().dtype)
        path[stay, hour] = rows["risk"]
        sample = sample or Sample.of(stays["subject_id"], study.seed)
        return cls(study, stays, sample, path, last["label"].to_numpy(bool), hours)

    @cached_property
    def labels(self) -> np.ndarray:
        return self.stays["label"].to_numpy(bool)

    @property
    def disclosure(self) -> Disclosure:
        return Disclosure(self.sample.patients, self.study.min_cell)

    @cached_property
    def at_end(self) -> Risks:
        return Risks(self.path[:, -1], self.labels, self.sample)

    @cached_property
    def at_call(self) -> Risks:
        return Risks(self.path[np.arange(len(self.path)), self.hours - 1], self.labels, self.sample)

    @cached_property
    def rates(self) -> dict[str, np.ndarray]:
        mean, labels, calls = self.sample.mean, self.labels, self.calls
        balanced, hours = (mean(calls, labels) + mean(~calls, ~labels)) / 2, mean(self.hours)
        return {
            "sensitivity": mean(calls, labels),
            "specificity": mean(~calls, ~labels),
            "ppv": mean(labels, calls),
            "alerts": mean(calls),
            "hours_seen": hours,
            "balanced_accuracy": balanced,
            "cost": 1 - balanced + self.study.training.time_cost * hours / self.study.hours,
        }

    @property
    def has_small_cell(self) -> bool:
        cell = 2 * self.labels + self.calls
        return any(self.disclosure[cell == each].is_small for each in range(4))

    @cached_property
    def measures(self) -> Measures:
        """The rates. One that would reveal a small count is rounded."""
        labels, calls, counts = self.labels, self.calls, CallCounts.of(self.labels, self.calls)
        positive, negative = (
            min_rows(self.disclosure[own], calls[own]) for own in (labels, ~labels)
        )
        ranges = counts.ranges((positive, negative))
        wholes = {
            "sensitivity": counts.n_positive,
            "specificity": counts.n_negative,
            "ppv": round(ranges["alerts"].middle * len(calls)),
            "alerts": len(calls),
        }
        found = {"hours_seen": Measure(self.rates["hours_seen"])} | {
            name: Measure.share(self.rates[name], ranges[name], max(n, self.study.min_cell))
            for name, n in wholes.items()
        }
        balanced = Measure.sum((0.5, found["sensitivity"]), (0.5, found["specificity"]))
        waiting = self.study.training.time_cost / self.study.hours, found["hours_seen"]
        cost = replace(Measure.sum((-1, balanced), waiting, constant=1), limits=(0, np.inf))
        return found | {"balanced_accuracy": balanced, "cost": cost}

    def operating_point(self) -> pd.DataFrame:
        names = "hours_seen", "sensitivity", "specificity", "ppv", "alerts"
        return page_table({name: self.measures[name] for name in names})

    def lead_times(self) -> pd.DataFrame:
        """Quartiles of the hours from a true alert to its outcome, if enough have a known time."""
        lead = self.stays["hours_to_outcome"].to_numpy(float) - self.hours
        is_known = self.labels & self.calls & ~np.isnan(lead)
        # By the range too, since showing them would otherwise tell where in it the count lies.
        shown = self.measures["sensitivity"].range
        is_few = shown and round(shown.least * self.labels.sum()) < self.study.min_cell
        is_shown = is_known.any() and not (is_few or self.disclosure[is_known].is_small)
        found = np.quantile(lead[is_known], [0.25, 0.5, 0.75]) if is_shown else [np.nan] * 3
        return pd.DataFrame([found], columns=["q1", "median", "q3"])

    def by_hour(self) -> pd.DataFrame:
        """Of the stays that have a risk by then, unless that would set a few patients apart."""
        tables, later = list[pd.DataFrame](), np.ones(len(self.path), bool)
        for hour in range(self.study.hours, 0, -1):
            risks = self.path[:, hour - 1]
            if self._may_be_shown(has_risk := ~np.isnan(risks), later):
                areas = Risks(risks, self.labels, self.sample)[has_risk].areas
                tables.append(estimates(areas).assign(hours_seen=hour))
                later = has_risk
        return pd.concat(tables[::-1], ignore_index=True)

    def _may_be_shown(self, stays: np.ndarray, beside: np.ndarray) -> bool:
        cells = [a & b for a in (stays, beside & ~stays) for b in (self.labels, ~self.labels)]
        is_large = (
            cells[0].any()
            and cells[1].any()
            and not any(self.disclosure[each].is_small for each in cells)
        )
        return bool((stays == beside).all() or is_large)

    def subgroups(self) -> pd.DataFrame:
        labels, calls, sample = self.labels, self.calls, self.sample

        def measure(own: np.ndarray) -> dict[str, np.ndarray]:
            return {
                "n_stays": sample.total(own),
                "prevalence": sample.mean(labels, own),
                "mean_risk": sample.mean(self.at_end.risks, own),
                "auroc": self.at_end[own].areas["auroc"],
                "observed_to_expected": self.at_end[own].observed_to_expected,
                "hours_seen": sample.mean(self.hours, own),
                "alerts": sample.mean(calls, own),
                "sensitivity": sample.mean(calls, own & labels),
                "specificity": sample.mean(~calls, own & ~labels),
            }

        classes = {"sensitivity": labels, "specificity": ~labels}
        hits = {name: [Hits(own, calls[own])] for name, own in classes.items()}
        hits["alerts"] = [*hits["sensitivity"], *hits["specificity"]]
        return subgroup_table(self.stays, self.study, measure, hits)


def halting_spans(hours_seen: np.ndarray, stays: Disclosure, hours: int) -> pd.DataFrame:
    """`first, last, share`: of the stays called in each span of hours. Empty hours are cut."""
    runs = stays.pooled(hours_seen - 1, hours, least=stays.n_patients / _MAX_SPANS / 2)
    spans = [hours_seen[np.isin(hours_seen - 1, run)] for run in runs]
    rows = [(own.min(), own.max(), len(own) / len(hours_seen)) for own in spans if len(own)]
    return pd.DataFrame(rows, columns=["first", "last", "share"])


def score_calls(
    scores: WardScores, stays: pd.DataFrame, hours: int, test: np.ndarray, model: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """Each score's rows for the `test` stays, of which it calls as many as the `model`."""
    stay, hour, tables = test.repeat(hours), np.tile(np.arange(hours), len(test)), {}
    halted, n_called = hour == hours - 1, model["label"][model["hour"] == hours - 1].sum()
    is_settled = hour >= stays["first_hour"].to_numpy()[stay]
    for name in scores.points:
        risks = scores.share(name, stay, hour)
        places = np.argsort(np.argsort(-with_ties_broken(risks[halted], test)))
        calls = (places < n_called).astype(np.int64).repeat(hours)
        tables[name] = pd.DataFrame(
            {"stay_id": stays["stay_id"].array[stay], "hour": hour, "risk": risks, "halted": halted}
        ).assign(label=pd.arrays.IntegerArray(calls, ~halted))[is_settled]
    return tables
