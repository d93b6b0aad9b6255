"""The alarm's comparison: a model against the hour alone and the ward's scores, at equal burden."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from pipelines.dataset.charts import Charts
from pipelines.dataset.onsets import Onsets
from pipelines.dataset.scores import SCORES, WardScores, with_ties_broken
from pipelines.dataset.splits import TEST, TRAIN, VALIDATION
from pipelines.evaluation.alarms import Alarms
from pipelines.evaluation.bootstrap import by_model_table, estimates
from pipelines.evaluation.choice import choose_by_patient
from pipelines.evaluation.evaluator import (
    DEPLOYED,
    Evaluator,
    Tables,
    Trial,
    Verdict,
    describe_test_set,
    gathered,
)
from pipelines.evaluation.recalibration import fit_adjustment
from pipelines.evaluation.thresholds import alarm_target, alarm_threshold, for_burden
from pipelines.evaluation.timing import Timing
from pipelines.evaluation.watch import BURDEN, Watch
from pipelines.runtime.progress import Progress
from pipelines.training.deployed import DeployedModel
from pipelines.training.family import Setting

LEARNT_TIMING = "learnt_timing"
EQUAL_BURDEN, OWN_THRESHOLD = "equal_burden", "own_threshold"
_CURVES = (DEPLOYED, "logistic_regression", "hour_alone", *SCORES)
_ABLATIONS = ("without_hour", "without_ordering")


class Rows:
    """The recorded hours of some of a trial's splits, one split after the other."""

    def __init__(self, trial: Trial, *names: str) -> None:
        splits, self._trial, self._names = [trial.splits[name] for name in names], trial, names
        self._is_recorded = np.concatenate([each.charts.is_recorded for each in splits])
        self.places = self._joined([each.stays[each.charts.stay] for each in splits])
        hour = self._joined([each.charts.hour for each in splits])
        onset = trial.stays["onset_hour"].to_numpy(float)[self.places]
        stay = (np.diff(self.places, prepend=-1) != 0).cumsum()
        study = trial.study
        self.watch = Watch(stay, Onsets(hour, onset, study.horizon_hours), study.alarm.snooze_hours)

    def risks(self) -> dict[str, np.ndarray]:
        """Of each family, and each of the ward's scores as a share of its highest."""
        return {
            family: self._joined([fitted.risks[name] for name in self._names])
            for family, fitted in self._trial.models()
        } | self._trial.scores.shares(self.places, self.watch.onsets.hour)

    def _joined(self, parts: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(parts)[self._is_recorded]


class AlarmEvaluator(Evaluator):
    def judge(self, trial: Trial) -> Verdict:
        study, target = self.study, alarm_target(self.study)
        known, test = Rows(trial, TRAIN, VALIDATION), Rows(trial, TEST)
        family, seen, risks = self._choose(trial), known.risks(), test.risks()
        threshold = alarm_threshold(known.watch, seen[family], *target)
        burden = known.watch.burden(seen[family] >= threshold.risk)

        timing = Timing(known.watch, seen[family], study.training.use_hour, study.seed)
        seen[LEARNT_TIMING] = timing.cost_of_waiting(known.watch, seen[family])
        ranks = risks | {LEARNT_TIMING: timing.cost_of_waiting(test.watch, risks[family])}
        risks[LEARNT_TIMING] = risks[family]
        alarms, metrics = {}, []
        for name in risks:
            before, now = (
                with_ties_broken(seen[name], known.places),
                with_ties_broken(ranks[name], test.places),
            )
            settings = {EQUAL_BURDEN: now >= for_burden(known.watch, before, burden).risk}
            if name == family:
                settings[EQUAL_BURDEN] = risks[family] >= threshold.risk
            if target[0] != "risk" or name in trial.trained:
                own = alarm_threshold(known.watch, seen[name], *target)
                settings[OWN_THRESHOLD] = ranks[name] >= own.risk
            alarms[name] = settings[EQUAL_BURDEN]
            measured = _areas(test.watch, risks[name])
            metrics += [
                {"model": name, "setting": setting, "repeat": trial.repeat}
                | _measures(test.watch, alarm)
                | measured
                for setting, alarm in settings.items()
            ]

        ids = trial.stays["stay_id"].array[test.places]
        predictions = {
            name: alarm_rows(ids, test.watch, risks[each], alarms[each])
            for name, each in ({DEPLOYED: family} | {name: name for name in risks}).items()
        }
        setting = _setting(threshold.risk)
        model = trial.deploy(family, dict(trial.models())[family], setting, threshold.risk)
        notes = {
            "choices": pd.DataFrame(
                [{"model": DEPLOYED, "family": family, "setting": str(setting)}]
            ),
            "thresholds": pd.DataFrame([threshold]),
        }
        return Verdict(model, pd.DataFrame(metrics), predictions, notes)

    def tabulate(self, predictions: pd.DataFrame, stays: pd.DataFrame) -> Tables:
        by_model = predictions.groupby("model", sort=False, observed=True)
        deployed = Alarms.of(by_model.get_group(DEPLOYED), stays, self.study)
        models = {str(name): deployed.by(rows) for name, rows in by_model} | {DEPLOYED: deployed}
        measured = {name: _summary(each, name not in SCORES) for name, each in models.items()}
        tables = {
            "summary": by_model_table(measured),
            "test_set": describe_test_set(deployed.stays, self.study.min_cell),
        }
        if tables["test_set"]["is_withheld"].item():
            return tables
        shown = {
            name: pd.concat([estimates(each.quality.areas), each.shown()])
            for name, each in models.items()
        }
        min_cell, quality = self.study.min_cell, deployed.quality
        curves = {name: models[name].burden_curve() for name in _CURVES if name in models}
        return tables | {
            "models": pd.concat(shown, names=["model"]).reset_index("model"),
            "differences": _differences(measured, shown),
            "lead_times": deployed.lead_times(),
            "burden_curve": pd.concat(curves, names=["model"]).reset_index("model"),
            "risk": estimates(quality.areas | quality.calibration).assign(risk="hourly"),
            "calibration_curve": quality.calibration_curve(min_cell),
            "operating_curve": quality.operating_curve(min_cell),
            "decision_curve": quality.decision_curve(min_cell),
            "subgroups": deployed.subgroups(),
        }

    def describe(
        self, first: Trial, verdicts: list[Verdict], tables: Tables, progress: Progress
    ) -> Tables:
        found = {note: gathered(verdicts, note) for note in ("choices", "thresholds")}
        if "models" in tables and alarm_target(self.study)[0] == "utility":
            metrics = pd.concat(each.metrics for each in verdicts)
            own = metrics[metrics["setting"] == OWN_THRESHOLD].groupby("model", sort=False)
            found["own_thresholds"] = own["utility"].mean().reset_index()
        return found

    def measure(self, predictions: pd.DataFrame, stays: pd.DataFrame) -> dict[str, np.ndarray]:
        return _summary(Alarms.of(predictions, stays, self.study), is_probability=True)

    def apply(
        self,
        model: DeployedModel,
        stays: pd.DataFrame,
        places: np.ndarray,
        charts: Charts,
        risks: np.ndarray,
        scores: WardScores,
    ) -> Tables:
        rows, stay = (
            model.predict(stays.iloc[places], charts, risks),
            places[charts.stay[charts.is_recorded]],
        )
        onset, ids = stays["onset_hour"].to_numpy(float)[stay], rows["stay_id"].array
        onsets = Onsets(rows["hour"].to_numpy(), onset, self.study.horizon_hours)
        watch, alarm = Watch(stay, onsets, self.study.alarm.snooze_hours), rows["alarm"].to_numpy()
        found = {DEPLOYED: alarm_rows(ids, watch, rows["risk"].to_numpy(), alarm)}
        for name, shares in scores.shares(stay, onsets.hour).items():
            ranks = with_ties_broken(shares, stay)
            cut_off = for_burden(watch, ranks, watch.burden(alarm)).risk
            found[name] = alarm_rows(ids, watch, shares, ranks >= cut_off)
        return found

    def adapt(
        self, model: DeployedModel, predictions: pd.DataFrame, stays: pd.DataFrame
    ) -> tuple[DeployedModel, Tables]:
        alarms = Alarms.of(predictions, stays, self.study)
        line = fit_adjustment(
            alarms.quality.risks, alarms.quality.targets, alarms.stays["label"].sum()
        )
        threshold = alarm_threshold(alarms.watch, line(alarms.risks), *alarm_target(self.study))
        notes = {
            "recalibration": pd.DataFrame([asdict(line)]),
            "thresholds": pd.DataFrame([threshold]),
        }
        model = replace(model, threshold=threshold.risk, setting=_setting(threshold.risk))
        return replace(model, adjustment=line), notes

    def score(self, predictions: pd.DataFrame, stays: pd.DataFrame) -> dict[str, float]:
        """Its cost leaves the threshold out, since the ward may move that."""
        alarms = Alarms.of(predictions, stays, self.study)
        auroc, rates = alarms.quality.areas["auroc"][0], alarms.watch.rates(alarms.alarm)
        kept = {name: float(rates[name]) for name in ("sensitivity", BURDEN)}
        return {"auroc": auroc, **kept, "cost": 1 - auroc}

    def _choose(self, trial: Trial) -> str:
        """The favourite, unless a rival's log loss on the validation split is clearly lower."""
        validation, names = Rows(trial, VALIDATION), trial.deployable
        watch, risks = validation.watch, validation.risks()
        losses = [-np.log(np.abs(~watch.targets - risks[name]).clip(1e-9)) for name in names]
        patients = trial.series.patients[validation.places][watch.at_risk]
        return names[choose_by_patient(np.stack(losses)[:, watch.at_risk], patients)]


def alarm_rows(ids: object, watch: Watch, risks: np.ndarray, alarm: np.ndarray) -> pd.DataFrame:
    """The hours just past an onset are there for the utility alone."""
    columns = {"stay_id": ids, "hour": watch.onsets.hour, "risk": risks, "alarm": alarm}
    return pd.DataFrame(columns | {"alert": watch.alerts(alarm), "at_risk": watch.at_risk})


def _setting(threshold: float) -> Setting:
    return Setting("alarm", "threshold", float(f"{threshold:.3g}"))


def _summary(alarms: Alarms, is_probability: bool) -> dict[str, np.ndarray]:
    names = ("calibration_slope", "observed_to_expected") if is_probability else ()
    calibration = {name: alarms.quality.calibration[name] for name in names}
    return alarms.quality.areas | calibration | alarms.rates


def _differences(measured: dict[str, dict[str, np.ndarray]], shown: Tables) -> pd.DataFrame:
    """`model` less `than`, in pairs, where both figures may be shown."""
    pairs = [(DEPLOYED, name) for name in measured if name != DEPLOYED]
    pairs += [(name, "boosted_trees") for name in _ABLATIONS if name in measured]
    known = {name: {*table.dropna(subset="value")["measure"]} for name, table in shown.items()}
    tables = [
        estimates(
            {
                k: v - measured[than][k]
                for k, v in measured[model].items()
                if k in known[model] & known[than]
            }
        ).assign(model=model, than=than)
        for model, than in pairs
    ]
    columns = ["model", "than", "measure", "value", "low", "high"]
    return pd.concat(tables)[columns] if tables else pd.DataFrame(columns=columns)


def _areas(watch: Watch, risks: np.ndarray) -> dict[str, float]:
    pair = watch.targets[watch.at_risk], risks[watch.at_risk]
    return {"auroc": roc_auc_score(*pair), "auprc": average_precision_score(*pair)}


def _measures(watch: Watch, alarm: np.ndarray) -> dict[str, float]:
    """Earliness is the share of the horizon that had passed at the first alarm in it."""
    leads = watch.onsets.lead[watch.firsts(alarm & watch.targets)]
    return {
        "accuracy": (alarm == watch.targets)[watch.at_risk].mean(),
        "earliness": 1 - leads.mean() / watch.onsets.horizon if len(leads) else np.nan,
        **{name: float(value) for name, value in watch.rates(alarm).items()},
    }
