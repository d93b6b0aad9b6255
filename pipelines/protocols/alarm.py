"""The alarm's comparison: a model against the hour alone and the ward's scores, at equal burden."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from pipelines.cohort.splits import TEST, TRAIN, VALIDATION
from pipelines.decisions.deployed import DeployedModel
from pipelines.decisions.thresholds import alarm_target, alarm_threshold, usual_target
from pipelines.decisions.timeline import BURDEN, Timeline
from pipelines.decisions.timing import Timing
from pipelines.evaluation.alarm_performance import EARLIER_ALERTS, AlarmPerformance
from pipelines.evaluation.bootstrap import estimates
from pipelines.evaluation.counts import IS_POOLED, AlarmCounts, rounded_alarm_metrics
from pipelines.evaluation.recalibration import fit_adjustment, shrunk_threshold
from pipelines.evaluation.risk_quality import Risks
from pipelines.evaluation.rivals import HOUR_ALONE, at_burden, described_hour_rule, hour_rule
from pipelines.evaluation.rounding import (
    Measures,
    by_model,
    differences_table,
    exact,
    page_table,
    summary_table,
)
from pipelines.features.onsets import Onsets
from pipelines.features.scores import SCORES, WardScores
from pipelines.features.time_series import TimeSeries
from pipelines.models.model import Setting
from pipelines.protocols.choice import choose_by_patient
from pipelines.protocols.evaluator import (
    DEPLOYED,
    Evaluator,
    Experiment,
    RepeatResult,
    Tables,
    describe_test_set,
    gathered,
)
from pipelines.protocols.predictions import Predictions
from pipelines.runtime.mapped import release_pages
from pipelines.runtime.progress import Progress

LEARNT_TIMING = "learnt_timing"
EQUAL_BURDEN, OWN_THRESHOLD = "equal_burden", "own_threshold"
_RANKS = (HOUR_ALONE, *SCORES)
"""These need not be probabilities, so they have no calibration."""
_CURVES = (DEPLOYED, "logistic_regression", *_RANKS)
_ABLATIONS = ("without_hour", "without_ordering")


class Rows:
    """The recorded hours of some of a repeat's splits, one split after the other."""

    def __init__(self, experiment: Experiment, *names: str) -> None:
        self._experiment, self._names = experiment, names
        splits = [experiment.splits[name] for name in names]
        self._is_recorded = np.concatenate([each.series.is_recorded for each in splits])
        self.places = self._joined([each.series.each_hour(each.stays) for each in splits])
        hour = self._joined([each.series.hour for each in splits])
        onset = experiment.stays["onset_hour"].to_numpy(float)[self.places]
        stay = (np.diff(self.places, prepend=-1) != 0).cumsum()
        study = experiment.study
        self.timeline = Timeline(
            stay, Onsets(hour, onset, study.horizon_hours), study.alarm.snooze_hours
        )

    def risks(self, name: str) -> np.ndarray:
        """Of a family, or one of the ward's scores as a share of its highest."""
        if name not in self._experiment.trained:
            return self._experiment.scores.share(name, self.places, self.timeline.onsets.hour)
        fitted = dict(self._experiment.models())[name]
        risks = self._joined([fitted.risks[each] for each in self._names])
        release_pages()
        return risks

    def _joined(self, parts: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(parts)[self._is_recorded]


class AlarmEvaluator(Evaluator):
    def judge(self, experiment: Experiment) -> RepeatResult:
        study, target = self.study, alarm_target(self.study)
        known, test = Rows(experiment, TRAIN, VALIDATION), Rows(experiment, TEST)
        risks = {
            name: test.risks(name) for name in (*experiment.trained, *experiment.scores.points)
        }
        # Where the test stays are later or elsewhere, only the validation stays are like them.
        rows = known if study.split == "random" else Rows(experiment, VALIDATION)
        family = self._choose(experiment, rows)
        seen = known.risks(family)
        threshold = alarm_threshold(known.timeline, seen, *target)
        deployed = risks[family] >= threshold.risk
        burden = test.timeline.burden(deployed)

        timing = Timing(known.timeline, seen, study.training.use_hour, study.seed)
        ranks = risks | {LEARNT_TIMING: timing.cost_of_waiting(test.timeline, risks[family])}
        risks[LEARNT_TIMING] = risks[family]

        def known_ranks(name: str) -> np.ndarray:
            if name == LEARNT_TIMING:
                return timing.cost_of_waiting(known.timeline, seen)
            return known.risks(name)

        alarms, metrics = {}, []
        for name in risks:
            settings = {
                EQUAL_BURDEN: deployed
                if name == family
                else at_burden(test.timeline, ranks[name], burden)
            }
            if target[0] != "risk" or name in experiment.trained:
                own = alarm_threshold(known.timeline, known_ranks(name), *target)
                settings[OWN_THRESHOLD] = ranks[name] >= own.risk
            alarms[name] = settings[EQUAL_BURDEN]
            measured = _areas(test.timeline, risks[name])
            metrics += [
                {"model": name, "setting": setting, "repeat": experiment.repeat}
                | _measures(test.timeline, alarm)
                | measured
                | AlarmCounts.of(test.timeline, alarm)._asdict()
                | {IS_POOLED: setting == EQUAL_BURDEN}
                for setting, alarm in settings.items()
            ]

        shared = _hours(experiment.stays["stay_id"].array[test.places], test.timeline)
        predictions = {
            name: alarm_rows(shared, test.timeline, risks[each], alarms[each])
            for name, each in ({DEPLOYED: family} | {name: name for name in risks}).items()
        }
        setting = _setting(threshold.risk)
        model = experiment.deploy(
            family, dict(experiment.models())[family], setting, threshold.risk
        )
        notes = {
            "choices": pd.DataFrame(
                [{"model": DEPLOYED, "family": family, "setting": str(setting)}]
            ),
            "thresholds": pd.DataFrame([threshold]),
        }
        return RepeatResult(model, pd.DataFrame(metrics), predictions, notes)

    def rounded(self, metrics: pd.DataFrame) -> pd.DataFrame:
        return rounded_alarm_metrics(metrics, self.study.min_cell)

    def tabulate(self, predictions: Predictions, stays: pd.DataFrame) -> Tables:
        deployed, study = AlarmPerformance.of(predictions[DEPLOYED], stays, self.study), self.study
        test_set = describe_test_set(deployed.stays, study.min_cell)
        is_withheld, tables = test_set["is_withheld"].item(), {"test_set": test_set}
        measured, shown, curves = {}, {}, {}
        for name in predictions:
            each = deployed if name == DEPLOYED else deployed.by(predictions[name])
            measured[name] = _summary(each, name not in _RANKS)
            shown[name] = exact(each.quality.areas) | each.measures
            if name in _CURVES and not is_withheld:
                curves[name] = each.burden_curve()
            if name == HOUR_ALONE and not is_withheld:
                rule = described_hour_rule(each.timeline, study.hours, each.risks, each.alarm)
                tables |= {"hour_rule": rule} if len(rule) else {}
        tables = {"summary": summary_table(measured, is_withheld), **tables}
        if is_withheld:
            return tables
        min_cell, quality = study.min_cell, deployed.quality
        return tables | {
            "models": by_model({name: page_table(each) for name, each in shown.items()}),
            "differences": _differences(shown),
            "lead_times": deployed.lead_times(),
            "burden_curve": by_model({name: curves[name] for name in _CURVES if name in curves}),
            "alert_burden": deployed.threshold_table(),
            "risk": estimates(quality.areas | quality.calibration).assign(risk="hourly"),
            "calibration_curve": quality.calibration_curve(min_cell),
            "operating_curve": quality.operating_curve(min_cell),
            "decision_curve": quality.decision_curve(min_cell),
            "subgroups": deployed.subgroups(),
        }

    def describe(
        self,
        experiment: Experiment,
        deployed: RepeatResult,
        results: list[RepeatResult],
        tables: Tables,
        progress: Progress,
    ) -> Tables:
        found = {note: gathered(results, note) for note in ("choices", "thresholds")}
        if "models" in tables and alarm_target(self.study)[0] == "utility":
            metrics = pd.concat(each.metrics for each in results)
            own = metrics[metrics["setting"] == OWN_THRESHOLD].groupby("model", sort=False)
            found["own_thresholds"] = own["utility"].mean().reset_index()
        return found

    def measure(self, predictions: pd.DataFrame, stays: pd.DataFrame) -> Measures:
        return _summary(AlarmPerformance.of(predictions, stays, self.study), is_probability=True)

    def apply(
        self,
        model: DeployedModel,
        stays: pd.DataFrame,
        places: np.ndarray,
        series: TimeSeries,
        risks: np.ndarray,
        scores: WardScores,
    ) -> Tables:
        rows, stay = (
            model.predict(stays.iloc[places], series, risks),
            places[series.stay[series.is_recorded]],
        )
        onset, ids = stays["onset_hour"].to_numpy(float)[stay], rows["stay_id"].array
        onsets = Onsets(rows["hour"].to_numpy(), onset, self.study.horizon_hours)
        timeline, alarm = (
            Timeline(stay, onsets, self.study.alarm.snooze_hours),
            rows["alarm"].to_numpy(),
        )
        shared = _hours(ids, timeline)
        found = {DEPLOYED: alarm_rows(shared, timeline, rows["risk"].to_numpy(), alarm)}
        burden = timeline.burden(alarm)
        rivals = {HOUR_ALONE: hour_rule(timeline, self.study.hours, burden)}
        rivals |= {name: scores.share(name, stay, onsets.hour) for name in scores.points}
        for name, ranks in rivals.items():
            found[name] = alarm_rows(shared, timeline, ranks, at_burden(timeline, ranks, burden))
        return found

    def scored(self, predictions: pd.DataFrame, stays: pd.DataFrame) -> Risks:
        return AlarmPerformance.of(predictions, stays, self.study).quality

    def adapt(
        self,
        model: DeployedModel,
        predictions: pd.DataFrame,
        stays: pd.DataFrame,
        old: DeployedModel | None = None,
    ) -> tuple[DeployedModel, Tables]:
        alarms = AlarmPerformance.of(predictions, stays, self.study)
        n_outcomes, target = alarms.stays["label"].sum(), alarm_target(self.study)
        line = fit_adjustment(alarms.quality.risks, alarms.quality.targets, n_outcomes, old)
        local = alarm_threshold(alarms.timeline, line(alarms.risks), *target)
        threshold = local._replace(
            risk=shrunk_threshold(local.risk, target[0], n_outcomes, line, old)
        )
        notes = {
            "recalibration": pd.DataFrame([asdict(line)]),
            "thresholds": pd.DataFrame([threshold]),
        }
        model = replace(model, threshold=threshold.risk, setting=_setting(threshold.risk))
        return replace(model, adjustment=line), notes

    def score(self, predictions: pd.DataFrame, stays: pd.DataFrame) -> dict[str, float]:
        """Score a model. The cost does not depend on the threshold, which a ward may change."""
        alarms = AlarmPerformance.of(predictions, stays, self.study)
        auroc, rates = alarms.quality.areas["auroc"][0], alarms.timeline.rates(alarms.alarm)
        kept = {name: float(rates[name]) for name in ("sensitivity", BURDEN)}
        return {"auroc": auroc, **kept, "cost": 1 - auroc}

    def _choose(self, experiment: Experiment, rows: Rows) -> str:
        """The prespecified model, unless another is significantly better by the study's measure.

        That is the utility, or else the onsets caught at the prespecified model's alert burden.
        The ward's own target plays no part, so that a new threshold never brings another model.
        """
        names, timeline, target = experiment.deployable, rows.timeline, usual_target(self.study)

        def alarm(name: str) -> np.ndarray:
            risks = rows.risks(name)
            return risks >= alarm_threshold(timeline, risks, *target).risk

        if target[0] == "utility":
            gains = (alarm(name) * timeline.gains for name in names)
        else:
            burden = timeline.burden(alarm(names[0]))
            alarms = (at_burden(timeline, rows.risks(name), burden) for name in names)
            gains = (timeline.firsts(each & timeline.targets) * 1.0 for each in alarms)
        stays = np.unique(rows.places)
        by_stay = np.stack([np.bincount(rows.places, each)[stays] for each in gains])
        return names[choose_by_patient(-by_stay, experiment.dataset.patients[stays])]


def _hours(ids: object, timeline: Timeline) -> pd.DataFrame:
    return pd.DataFrame({"stay_id": ids, "hour": timeline.onsets.hour})


def alarm_rows(
    hours: pd.DataFrame, timeline: Timeline, risks: np.ndarray, alarm: np.ndarray
) -> pd.DataFrame:
    """All models share one copy of the `hours`. Those just past an onset are for the utility."""
    alert = timeline.alerts(alarm)
    return hours.assign(risk=risks, alarm=alarm, alert=alert, at_risk=timeline.at_risk)


def _setting(threshold: float) -> Setting:
    return Setting("alarm", "threshold", float(f"{threshold:.3g}"))


def _summary(alarms: AlarmPerformance, is_probability: bool) -> Measures:
    names = ("calibration_slope", "observed_to_expected") if is_probability else ()
    calibration = {name: alarms.quality.calibration[name] for name in names}
    rates = {name: each for name, each in alarms.measures.items() if name != EARLIER_ALERTS}
    return exact(alarms.quality.areas | calibration) | rates


def _differences(shown: dict[str, Measures]) -> pd.DataFrame:
    """The paired differences in each measure: `model` minus `than`."""
    pairs = [(DEPLOYED, name) for name in shown if name != DEPLOYED]
    pairs += [(name, "boosted_trees") for name in _ABLATIONS if name in shown]
    tables = [
        differences_table({k: each - shown[than][k] for k, each in shown[model].items()}).assign(
            model=model, than=than
        )
        for model, than in pairs
    ]
    columns = ["model", "than", "measure", "value", "low", "high", "sign"]
    return pd.concat(tables)[columns] if tables else pd.DataFrame(columns=columns)


def _areas(timeline: Timeline, risks: np.ndarray) -> dict[str, float]:
    pair = timeline.targets[timeline.at_risk], risks[timeline.at_risk]
    return {"auroc": roc_auc_score(*pair), "auprc": average_precision_score(*pair)}


def _measures(timeline: Timeline, alarm: np.ndarray) -> dict[str, float]:
    """Earliness is the share of the horizon that had passed at the first alarm in it."""
    leads = timeline.onsets.lead[timeline.firsts(alarm & timeline.targets)]
    return {
        "accuracy": (alarm == timeline.targets)[timeline.at_risk].mean(),
        "earliness": 1 - leads.mean() / timeline.onsets.horizon if len(leads) else np.nan,
        **{name: float(value) for name, value in timeline.rates(alarm).items()},
    }
