"""The clinical comparison: a calibrated risk's halting rule against the best fixed hour."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from pipelines.cohort.splits import TEST, TRAIN, VALIDATION
from pipelines.decisions.deployed import DeployedModel
from pipelines.decisions.thresholds import call_threshold
from pipelines.evaluation.call_performance import score_calls
from pipelines.evaluation.disclosure import Disclosure
from pipelines.evaluation.importance import importances
from pipelines.models.family import families_of
from pipelines.protocols.evaluator import DEPLOYED, LEAST_PATIENTS, Experiment, RepeatResult, Tables
from pipelines.protocols.options import Option, Options
from pipelines.protocols.window import BEST_FIXED_HOUR, WindowEvaluator
from pipelines.runtime.progress import Progress

_CERTIFIED = {"certified": "max_loss", "certified_per_class": "max_class_loss"}


class ClinicalEvaluator(WindowEvaluator):
    def choose(self, options: Options) -> dict[str, Option]:
        training = self.study.training
        families = options.experiment.deployable
        rivals = options.where(lambda option: option.family in families)
        favourite = options.named(families[0], "time_cost", training.time_cost)
        if bound := _CERTIFIED.get(training.halting):
            rivals = [option for option in rivals if option.setting.name == bound]
            favourite = options.named(families[0], bound, training.max_loss)
        deployed = options.choose(favourite, rivals)
        # The fixed hour is chosen as carefully as the rule, or it would be a straw man.
        hour = self._cheapest_hour(options.experiment, deployed)
        fixed = options.choose(
            options.named(deployed.family, "halt_step", hour),
            options.where(lambda option: option.setting.rule == "fixed"),
        )
        return {DEPLOYED: deployed, BEST_FIXED_HOUR: fixed}

    def deploy(self, options: Options, chosen: Option) -> tuple[DeployedModel, Tables]:
        model, experiment = options.deploy(chosen), options.experiment
        if not (target := self.study.alarm.target):
            return model, {}
        threshold = call_threshold(*_known_calls(experiment, model, chosen), *target)
        # A call is positive above the model's threshold, so that goes just under this risk.
        model = replace(model, threshold=float(np.nextafter(threshold.risk, -1)))
        return model, {"thresholds": pd.DataFrame([threshold])}

    def rivals(self, experiment: Experiment, deployed: pd.DataFrame) -> Tables:
        """The ward's scores after the full window, set to call as many test stays as the model."""
        test = experiment.splits[TEST].stays
        return score_calls(experiment.scores, experiment.stays, self.study.hours, test, deployed)

    def notes(self, options: Options, chosen: Option) -> Tables:
        return {"certificates": self._certificates(options, chosen)}

    def describe(
        self,
        experiment: Experiment,
        deployed: RepeatResult,
        results: list[RepeatResult],
        tables: Tables,
        progress: Progress,
    ) -> Tables:
        found = super().describe(experiment, deployed, results, tables, progress)
        found["certificates"] = deployed.notes["certificates"]
        test = experiment.splits[TEST]
        stays = Disclosure(test.patients, self.study.min_cell)
        if not any(stays[test.labels == label].is_small for label in (0, 1)):
            found["importance"] = importances(deployed.model, test, progress)
        return found

    def _cheapest_hour(self, experiment: Experiment, option: Option) -> int:
        """The fixed hour with the lowest cost, judged on the option's out-of-fold risks."""
        labels, hours = experiment.splits[TRAIN].labels, np.arange(1, self.study.hours + 1)
        is_wrong = labels != (option.fitted.risks[TRAIN].reshape(len(labels), -1) > labels.mean()).T
        errors = np.mean([is_wrong[:, labels == label].mean(axis=1) for label in (0, 1)], axis=0)
        return int(hours[np.argmin(errors + self.study.training.time_cost * hours / hours[-1])])

    def _certificates(self, options: Options, chosen: Option) -> pd.DataFrame:
        """The chosen risk's certified rules, and how they did on the test split."""
        test, validation = options.experiment.splits[TEST], options.experiment.splits[VALIDATION]
        model = chosen.fitted.load(
            families_of(self.study)[chosen.family],
            options.experiment.dataset.preparations[options.experiment.repeat],
        )
        is_right = (
            options.named(chosen.family, "halt_step", self.study.hours).calls[TEST].labels
            == test.labels
        )
        calibrators = Disclosure(validation.patients, self.study.min_cell)
        is_too_few = (
            min(calibrators[validation.labels == each].n_patients for each in (0, 1))
            < LEAST_PATIENTS
        )
        rows, stated = [], 100 * self.study.training.confidence
        for name in _CERTIFIED.values():
            option = options.named(chosen.family, name, self.study.training.max_loss)
            rule, calls = model.rules.rule(option.setting), option.calls[TEST]
            reason = rule.reason_ and rule.reason_.partition("because ")[2]
            # The rule knows only the stricter level at which it was tested.
            reason = reason and re.sub(r"[\d.]+% confidence", f"{stated:g}% confidence", reason)
            if is_too_few:
                reason = f"under {LEAST_PATIENTS} validation patients are in one class."
            lost = Disclosure(test.patients, self.study.min_cell).share(
                is_right & (calls.labels != test.labels)
            )
            rows.append(
                {
                    "per_class": rule.per_class,
                    "max_loss": rule.max_loss,
                    "reason_for_none": reason or "",
                    "n_calibration": np.nan if calibrators.is_small else calibrators.n_patients,
                    "hours_seen": calls.hours.mean(),
                    **lost._asdict(),
                }
            )
        return pd.DataFrame(rows)


def _known_calls(
    experiment: Experiment, model: DeployedModel, chosen: Option
) -> tuple[np.ndarray, np.ndarray]:
    """The risk at the call and the label of each stay that is not for testing, out of fold."""
    found = []
    for name in TRAIN, VALIDATION:
        split, risks = experiment.splits[name], chosen.fitted.risks[name]
        hours = model.model.hours_to_call(model.setting, split.series, risks)
        found.append((risks[split.series.starts + hours - 1], split.labels))
    risks, labels = map(np.concatenate, zip(*found, strict=True))
    return risks, labels
