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
from pipelines.runtime.progress import Progress

LEARNT_TIMING = "learnt_timing"
EQUAL_BURDEN, OWN_THRESHOLD = "equal_burden", "own_threshold"
_RANKS = (HOUR_ALONE, *SCORES)
"""These need not be probabilities, so they have no calibration."""
_CURVES = (DEPLOYED, "logistic_regression", *_RANKS)
_ABLATIONS = ("without_hour", "without_ordering")


class Rows:
    """The recorded hours of some of a trial's splits, one split after the other."""

    def __init__(self, experiment: Experiment, *names: str) -> None:
        splits, self._trial, self._names = (
            [experiment.splits[name] for name in names],
            experiment,
            names,
        )
        self._is_recorded = np.concatenate([each.series.is_recorded for each in splits])
        self.places = self._joined([each.stays[each.series.stay] for each in splits])
        hour = self._joined([each.series.hour for each in splits])
        onset = experiment.stays["onset_hour"].to_numpy(float)[self.places]
        stay = (np.diff(self.places, prepend=-1) != 0).cumsum()
        study = experiment.study
        self.timeline = Timeline(
            stay, Onsets(hour, onset, study.horizon_hours), study.alarm.snooze_hours
        )

    def risks(self) -> dict[str, np.ndarray]:
        """Of each family, and each of the ward's scores as a share of its highest."""
        return {
            family: self._joined([fitted.risks[name] for name in self._names])
            for family, fitted in self._trial.models()
        } | self._trial.scores.shares(self.places, self.timeline.onsets.hour)

    def _joined(self, parts: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(parts)[self._is_recorded]


class AlarmEvaluator(Evaluator):
    def judge(self, experiment: Experiment) -> RepeatResult:
        study, target = self.study, alarm_target(self.study)
        known, test = Rows(experiment, TRAIN, VALIDATION), Rows(experiment, TEST)
        seen, risks = known.risks(), test.risks()
        # Where the test stays are later or elsewhere, only the validation stays are like them.
        rows = known if study.split == "random" else Rows(experiment, VALIDATION)
        family = self._choose(experiment, rows, seen if rows is known else rows.risks())
        threshold = alarm_threshold(known.timeline, seen[family], *target)
        deployed = risks[family] >= threshold.risk
        burden = test.timeline.burden(deployed)

        timing = Timing(known.timeline, seen[family], study.training.use_hour, study.seed)
        seen[LEARNT_TIMING] = timing.cost_of_waiting(known.timeline, seen[family])
        ranks = risks | {LEARNT_TIMING: timing.cost_of_waiting(test.timeline, risks[family])}
        risks[LEARNT_TIMING] = risks[family]
        alarms, metrics = {}, []
        for name in risks:
            settings = {
                EQUAL_BURDEN: deployed
                if name == family
                else at_burden(test.timeline, ranks[name], burden)
            }
            if target[0] != "risk" or name in experiment.trained:
                own = alarm_threshold(known.timeline, seen[name], *target)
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

        ids = experiment.stays["stay_id"].array[test.places]
        predictions = {
            name: alarm_rows(ids, test.timeline, risks[each], alarms[each])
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

    def tabulate(self, predictions: pd.DataFrame, stays: pd.DataFrame) -> Tables:
        groups = predictions.groupby("model", sort=False, observed=True)
        deployed = AlarmPerformance.of(groups.get_group(DEPLOYED), stays, self.study)
        models = {str(name): deployed.by(rows) for name, rows in groups} | {DEPLOYED: deployed}
        measured = {name: _summary(each, name not in _RANKS) for name, each in models.items()}
        test_set = describe_test_set(deployed.stays, self.study.min_cell)
        is_withheld = test_set["is_withheld"].item()
        tables = {"summary": summary_table(measured, is_withheld), "test_set": test_set}
        if is_withheld:
            return tables
        shown = {name: exact(each.quality.areas) | each.measures for name, each in models.items()}
        min_cell, quality = self.study.min_cell, deployed.quality
        curves = {name: models[name].burden_curve() for name in _CURVES if name in models}
        if hour := models.get(HOUR_ALONE):
            rule = described_hour_rule(hour.timeline, self.study.hours, hour.risks, hour.alarm)
            tables |= {"hour_rule": rule} if len(rule) else {}
        return tables | {
            "models": by_model({name: page_table(each) for name, each in shown.items()}),
            "differences": _differences(shown),
            "lead_times": deployed.lead_times(),
            "burden_curve": by_model(curves),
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
        found = {DEPLOYED: alarm_rows(ids, timeline, rows["risk"].to_numpy(), alarm)}
        burden = timeline.burden(alarm)
        rivals = {HOUR_ALONE: hour_rule(timeline, self.study.hours, burden)}
        for name, ranks in (rivals | scores.shares(stay, onsets.hour)).items():
            found[name] = alarm_rows(ids, timeline, ranks, at_burden(timeline, ranks, burden))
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

    def _choose(self, experiment: Experiment, rows: Rows, risks: dict[str, np.ndarray]) -> str:
        """The prespecified model, unless another is significantly better by the study's measure.

        That is the utility, or else the onsets caught at the prespecified model's alert burden.
        The ward's own target plays no part, so that a new threshold never brings another model.
        """
        names, timeline, target = experiment.deployable, rows.timeline, usual_target(self.study)

        def alarm(name: str) -> np.ndarray:
            return risks[name] >= alarm_threshold(timeline, risks[name], *target).risk

        if target[0] == "utility":
            gains = [alarm(name) * timeline.gains for name in names]
        else:
            burden = timeline.burden(alarm(names[0]))
            alarms = (at_burden(timeline, risks[name], burden) for name in names)
            gains = [timeline.firsts(each & timeline.targets) * 1.0 for each in alarms]
        return names[choose_by_patient(-np.stack(gains), experiment.dataset.patients[rows.places])]


def alarm_rows(
    ids: object, timeline: Timeline, risks: np.ndarray, alarm: np.ndarray
) -> pd.DataFrame:
    """The hours just past an onset are there for the utility alone."""
    columns = {"stay_id": ids, "hour": timeline.onsets.hour, "risk": risks, "alarm": alarm}
    return pd.DataFrame(columns | {"alert": timeline.alerts(alarm), "at_risk": timeline.at_risk})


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
