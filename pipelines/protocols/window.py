"""What the protocols share that make one call on each stay, in a window of its first hours."""

from abc import abstractmethod
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from pipelines.decisions.deployed import DeployedModel
from pipelines.decisions.thresholds import call_threshold
from pipelines.evaluation.bootstrap import by_model_table, estimates
from pipelines.evaluation.call_performance import CallPerformance, halting_spans, score_calls
from pipelines.evaluation.counts import rounded_call_metrics
from pipelines.evaluation.recalibration import fit_adjustment, shrunk_threshold
from pipelines.evaluation.risk_quality import Risks
from pipelines.evaluation.rounding import (
    Measure,
    Measures,
    by_model,
    differences_table,
    exact,
    page_table,
    summary_table,
)
from pipelines.features.scores import SCORES, WardScores
from pipelines.features.time_series import TimeSeries
from pipelines.protocols.evaluator import (
    BEFORE,
    DEPLOYED,
    UPDATES,
    Evaluator,
    Experiment,
    RepeatResult,
    Tables,
    describe_test_set,
    gathered,
)
from pipelines.protocols.options import Option, Options
from pipelines.protocols.predictions import Predictions
from pipelines.runtime.progress import Progress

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

    def rivals(self, experiment: Experiment, deployed: pd.DataFrame) -> Tables:
        """The test predictions of comparators that are not trained, given the deployed model's."""
        return {}

    def judge(self, experiment: Experiment) -> RepeatResult:
        options = Options(experiment)
        chosen = self.choose(options)
        deployed = chosen[DEPLOYED]
        for family in experiment.trained:
            chosen[family] = deployed if family == deployed.family else options.cheapest(family)
        settings = [(name, each.family, str(each.setting)) for name, each in chosen.items()]
        choices = pd.DataFrame(settings, columns=["model", "family", "setting"])
        model, notes = self.deploy(options, deployed)
        predictions = {name: options.predictions(option) for name, option in chosen.items()}
        predictions[DEPLOYED] = experiment.predictions(model, deployed.fitted)
        predictions |= self.rivals(experiment, predictions[DEPLOYED])
        notes |= {"choices": choices, **self.notes(options, deployed)}
        return RepeatResult(model, options.metrics(list(chosen.values())), predictions, notes)

    def rounded(self, metrics: pd.DataFrame) -> pd.DataFrame:
        return rounded_call_metrics(metrics, self.study.min_cell)

    def metrics_to_average(self, results: list[RepeatResult]) -> pd.DataFrame:
        """A mean and a deviation reveal the figures of one or two repeats, so those are rounded."""
        metrics = pd.concat(result.metrics for result in results)
        return metrics if len(results) > 2 else self.rounded(metrics)

    def tabulate(self, predictions: Predictions, stays: pd.DataFrame) -> Tables:
        rows_of = dict(predictions)
        deployed = CallPerformance.of(rows_of[DEPLOYED], stays, self.study)
        models = {
            str(name): CallPerformance.of(rows, stays, self.study, deployed.sample)
            for name, rows in rows_of.items()
        }
        measured = {name: _summary(each, name not in SCORES) for name, each in models.items()}
        test_set = describe_test_set(deployed.stays, self.study.min_cell)
        is_withheld = test_set["is_withheld"].item()
        tables = {"summary": summary_table(measured, is_withheld), "test_set": test_set}
        if is_withheld:
            return tables
        tables |= _of_deployed(deployed)
        for name in models.keys() & {BEFORE, *UPDATES}:
            tables[f"calls_{name.removesuffix('_recalibration')}"] = models[name].operating_point()
        tables["models"] = by_model(
            {
                name: page_table(_compared(each))
                for name, each in models.items()
                if name not in SCORES
            }
        )
        if scores := [name for name in models if name in SCORES]:
            auroc = deployed.at_end.areas["auroc"]
            tables["against_scores"] = by_model_table(
                {
                    name: {
                        "auroc": models[name].at_end.areas["auroc"],
                        "gain": auroc - models[name].at_end.areas["auroc"],
                    }
                    for name in scores
                }
            )
        if fixed := models.get(BEST_FIXED_HOUR):
            differences = {
                name: deployed.measures[name] - fixed.measures[name]
                for name in ("cost", "balanced_accuracy", "hours_seen")
            }
            rows = rows_of[DEPLOYED]
            repeat = rows["repeat"][rows["hour"] == self.study.hours - 1].to_numpy()
            is_adaptive = pd.Series(deployed.hours).groupby(repeat).nunique().max() > 1
            tables["against_fixed_hour"] = differences_table(differences).assign(
                is_adaptive=is_adaptive, fixed_hours=fixed.hours.mean()
            )
        return tables

    def describe(
        self,
        experiment: Experiment,
        deployed: RepeatResult,
        results: list[RepeatResult],
        tables: Tables,
        progress: Progress,
    ) -> Tables:
        """Which model each repeat chose, and each setting's means and deviations over repeats."""
        found = {
            note: gathered(results, note)
            for note in {"choices", "thresholds"} & {*results[0].notes}
        }
        if "models" in tables:
            found["settings"] = self._settings(results)
        return found

    def _settings(self, results: list[RepeatResult]) -> pd.DataFrame:
        metrics, keys = self.metrics_to_average(results), ["model", "rule", "setting"]
        measures = metrics.groupby(keys, sort=False)[["balanced_accuracy", "earliness", "auroc"]]
        table = measures.mean().join(measures.std().add_suffix("_sd"))
        if len(results) > 2:
            # An exact mean, less the exact rows of metrics.csv, would reveal its rounded ones.
            is_rounded = self.rounded(metrics)["accuracy"] != metrics["accuracy"].to_numpy()
            is_coarse = metrics.assign(it=is_rounded.to_numpy()).groupby(keys)["it"].any()
            rarer = metrics.drop_duplicates("repeat")[["n_positive", "n_negative"]].sum().min()
            step, columns = 2 / rarer, ["balanced_accuracy", "balanced_accuracy_sd"]
            coarse = ((table[columns] / step).round() * step).round(3).clip(upper=1)
            table.update(coarse[is_coarse.reindex(table.index)])
        return table.reset_index()

    def measure(self, predictions: pd.DataFrame, stays: pd.DataFrame) -> Measures:
        return _summary(CallPerformance.of(predictions, stays, self.study), is_probability=True)

    def apply(
        self,
        model: DeployedModel,
        stays: pd.DataFrame,
        places: np.ndarray,
        series: TimeSeries,
        risks: np.ndarray,
        scores: WardScores,
    ) -> Tables:
        rows = model.predict(stays.iloc[places], series, risks)
        return {DEPLOYED: rows} | score_calls(scores, stays, self.study.hours, places, rows)

    def scored(self, predictions: pd.DataFrame, stays: pd.DataFrame) -> Risks:
        return CallPerformance.of(predictions, stays, self.study).at_end

    def adapt(
        self,
        model: DeployedModel,
        predictions: pd.DataFrame,
        stays: pd.DataFrame,
        old: DeployedModel | None = None,
    ) -> tuple[DeployedModel, Tables]:
        called = CallPerformance.of(predictions, stays, self.study)
        line = fit_adjustment(called.at_end.risks, called.labels, called.labels.sum(), old)
        # Above the prevalence, a positive call has the least class-balanced error.
        notes, risk = {"recalibration": pd.DataFrame([asdict(line)])}, called.labels.mean()
        if target := self.study.alarm.target:
            threshold = call_threshold(line(called.at_call.risks), called.labels, *target)
            notes["thresholds"], risk = pd.DataFrame([threshold]), np.nextafter(threshold.risk, -1)
        risk = shrunk_threshold(
            float(risk), target[0] if target else "", called.labels.sum(), line, old
        )
        return replace(model, adjustment=line, threshold=risk), notes

    def score(self, predictions: pd.DataFrame, stays: pd.DataFrame) -> dict[str, float]:
        called = CallPerformance.of(predictions, stays, self.study)
        return {
            "balanced_accuracy": called.rates["balanced_accuracy"][0],
            "earliness": called.hours.mean() / self.study.hours,
            "auroc": called.at_call.areas["auroc"][0],
            "cost": called.rates["cost"][0],
        }


def _summary(called: CallPerformance, is_probability: bool) -> Measures:
    found = exact(called.at_end.areas | called.at_end.calibration) | called.measures
    return {name: found[name] for name in MEASURES if is_probability or name not in _OF_RISKS}


def _compared(called: CallPerformance) -> Measures:
    return {name: called.measures[name] for name in ("hours_seen", "balanced_accuracy")} | {
        "auroc_at_call": Measure(called.at_call.areas["auroc"]),
        "auroc": Measure(called.at_end.areas["auroc"]),
    }


def _of_deployed(called: CallPerformance) -> Tables:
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
