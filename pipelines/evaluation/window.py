"""What the protocols share that make one call on each stay, in a window of its first hours."""

from abc import abstractmethod
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from pipelines.dataset.charts import Charts
from pipelines.dataset.scores import SCORES, WardScores
from pipelines.evaluation.bootstrap import by_model_table, estimates
from pipelines.evaluation.calls import CalledStays, halting_spans, score_calls
from pipelines.evaluation.evaluator import (
    BEFORE,
    DEPLOYED,
    Evaluator,
    Tables,
    Trial,
    Verdict,
    describe_test_set,
    gathered,
)
from pipelines.evaluation.options import Option, Options
from pipelines.evaluation.recalibration import fit_adjustment
from pipelines.evaluation.thresholds import call_threshold
from pipelines.runtime.progress import Progress
from pipelines.training.deployed import DeployedModel

BEST_FIXED_HOUR = "best_fixed_hour"
MEASURES = [
    "auroc", "auprc", "calibration_slope", "observed_to_expected", "sensitivity", "specificity",
    "ppv", "hours_seen", "cost",
]  # fmt: skip
_OF_RISKS = ("calibration_slope", "observed_to_expected")
"""A score is no probability, and has neither."""


class WindowEvaluator(Evaluator):
    @abstractmethod
    def choose(self, options: Options) -> dict[str, Option]:
        """`DEPLOYED`, and any comparator that is no family."""

    def notes(self, options: Options, chosen: Option) -> Tables:
        return {}

    def deploy(self, options: Options, chosen: Option) -> tuple[DeployedModel, Tables]:
        """The chosen option as a model, with any notes on its threshold."""
        return options.deploy(chosen), {}

    def rivals(self, trial: Trial, model: DeployedModel, chosen: Option) -> Tables:
        """The test predictions of comparators that are not trained."""
        return {}

    def judge(self, trial: Trial) -> Verdict:
        options = Options(trial)
        chosen = self.choose(options)
        deployed = chosen[DEPLOYED]
        for family in trial.trained:
            chosen[family] = deployed if family == deployed.family else options.cheapest(family)
        settings = [(name, each.family, str(each.setting)) for name, each in chosen.items()]
        choices = pd.DataFrame(settings, columns=["model", "family", "setting"])
        model, notes = self.deploy(options, deployed)
        predictions = {name: options.predictions(option) for name, option in chosen.items()}
        predictions[DEPLOYED] = trial.predictions(model, deployed.fitted)
        predictions |= self.rivals(trial, model, deployed)
        notes |= {"choices": choices, **self.notes(options, deployed)}
        return Verdict(model, options.metrics(), predictions, notes)

    def tabulate(self, predictions: pd.DataFrame, stays: pd.DataFrame) -> Tables:
        by_model = dict(iter(predictions.groupby("model", sort=False)))
        deployed = CalledStays.of(by_model[DEPLOYED], stays, self.study)
        models = {
            str(name): CalledStays.of(rows, stays, self.study, deployed.sample)
            for name, rows in by_model.items()
        }
        measured = {
            name: each.at_end.areas | each.at_end.calibration | each.rates
            for name, each in models.items()
        }
        tables = {
            "summary": by_model_table(
                {
                    name: {k: own[k] for k in MEASURES if not (name in SCORES and k in _OF_RISKS)}
                    for name, own in measured.items()
                }
            ),
            "test_set": describe_test_set(deployed.stays, self.study.min_cell),
        }
        if tables["test_set"]["is_withheld"].item():
            return tables
        tables |= _of_deployed(deployed)
        if BEFORE in models:
            tables["calls_before"] = models[BEFORE].operating_point()
        # With one or two repeats, the models' accuracies would give away a small count.
        if predictions["repeat"].nunique() > 2 or not deployed.has_small_cell:
            tables["models"] = by_model_table(
                {
                    name: {key: measured[name][key] for key in ("hours_seen", "balanced_accuracy")}
                    | {"auroc": each.at_end.areas["auroc"]}
                    for name, each in models.items()
                    if name not in SCORES
                }
            )
        if scores := [name for name in models if name in SCORES]:
            auroc = deployed.at_end.areas["auroc"]
            tables["against_scores"] = by_model_table(
                {
                    name: {
                        "auroc": measured[name]["auroc"],
                        "gain": auroc - measured[name]["auroc"],
                    }
                    for name in scores
                }
            )
        if fixed := models.get(BEST_FIXED_HOUR):
            differences = {
                name: deployed.rates[name] - fixed.rates[name]
                for name in ("cost", "balanced_accuracy", "hours_seen")
            }
            repeat = by_model[DEPLOYED]["repeat"].to_numpy()[:: self.study.hours]
            is_adaptive = pd.Series(deployed.hours).groupby(repeat).nunique().max() > 1
            tables["against_fixed_hour"] = estimates(differences).assign(
                is_adaptive=is_adaptive, fixed_hours=fixed.hours.mean()
            )
        return tables

    def describe(
        self, first: Trial, verdicts: list[Verdict], tables: Tables, progress: Progress
    ) -> Tables:
        """Which model each repeat chose, and each setting's means and deviations over repeats."""
        found = {
            note: gathered(verdicts, note)
            for note in {"choices", "thresholds"} & {*verdicts[0].notes}
        }
        if "models" in tables:
            metrics = pd.concat(verdict.metrics for verdict in verdicts)
            groups = metrics.groupby(["model", "rule", "setting"], sort=False)
            measures = groups[["balanced_accuracy", "earliness", "auroc"]]
            found["settings"] = measures.mean().join(measures.std().add_suffix("_sd")).reset_index()
        return found

    def measure(self, predictions: pd.DataFrame, stays: pd.DataFrame) -> dict[str, np.ndarray]:
        called = CalledStays.of(predictions, stays, self.study)
        measured = called.at_end.areas | called.at_end.calibration | called.rates
        return {name: measured[name] for name in MEASURES}

    def apply(
        self,
        model: DeployedModel,
        stays: pd.DataFrame,
        places: np.ndarray,
        charts: Charts,
        risks: np.ndarray,
        scores: WardScores,
    ) -> Tables:
        rows = model.predict(stays.iloc[places], charts, risks)
        share = rows["label"].iloc[self.study.hours - 1 :: self.study.hours].mean()
        return {DEPLOYED: rows} | score_calls(
            scores, stays, self.study.hours, share, places, places
        )

    def adapt(
        self, model: DeployedModel, predictions: pd.DataFrame, stays: pd.DataFrame
    ) -> tuple[DeployedModel, Tables]:
        called = CalledStays.of(predictions, stays, self.study)
        line = fit_adjustment(called.at_end.risks, called.labels, called.labels.sum())
        # Above the prevalence, a positive call has the least class-balanced error.
        notes, risk = {"recalibration": pd.DataFrame([asdict(line)])}, called.labels.mean()
        if target := self.study.alarm.target:
            threshold = call_threshold(line(called.at_call.risks), called.labels, *target)
            notes["thresholds"], risk = pd.DataFrame([threshold]), np.nextafter(threshold.risk, -1)
        return replace(model, adjustment=line, threshold=float(risk)), notes

    def score(self, predictions: pd.DataFrame, stays: pd.DataFrame) -> dict[str, float]:
        called = CalledStays.of(predictions, stays, self.study)
        return {
            "balanced_accuracy": called.rates["balanced_accuracy"][0],
            "earliness": called.hours.mean() / self.study.hours,
            "auroc": called.at_call.areas["auroc"][0],
            "cost": called.rates["cost"][0],
        }


def _of_deployed(called: CalledStays) -> Tables:
    min_cell, at_end, at_call = called.study.min_cell, called.at_end, called.at_call
    decision = at_call.decision_curve(min_cell)
    return {
        "operating_point": called.operating_point(),
        "lead_times": called.lead_times(),
        "halting": halting_spans(called.hours, called.disclosure, called.study.hours),
        "by_hour": called.by_hour(),
        "risk": pd.concat(
            estimates(each.areas | each.calibration).assign(risk=name)
            for name, each in {"after the full window": at_end, "at the call": at_call}.items()
        ),
        "calibration_curve": at_end.calibration_curve(min_cell),
        "operating_curve": at_end.operating_curve(min_cell),
        # It passes through the counts of the calls themselves.
        "decision_curve": decision[:0] if called.has_small_cell else decision,
        "subgroups": called.subgroups(),
    }
