"""The clinical comparison: a calibrated risk's halting rule against the best fixed hour."""

import re

import numpy as np
import pandas as pd

from pipelines.dataset.splits import TEST, TRAIN, VALIDATION
from pipelines.evaluation.disclosure import Disclosure
from pipelines.evaluation.evaluator import DEPLOYED, LEAST_PATIENTS, Tables, Trial, Verdict
from pipelines.evaluation.importance import importances
from pipelines.evaluation.options import Option, Options
from pipelines.evaluation.window import BEST_FIXED_HOUR, WindowEvaluator
from pipelines.runtime.progress import Progress
from pipelines.training.risk import RiskModel

_DEPLOYABLE = ("blend", "boosted_trees")
"""The first is expected to be the best."""


class ClinicalEvaluator(WindowEvaluator):
    def choose(self, options: Options) -> dict[str, Option]:
        favourite = options.named(_DEPLOYABLE[0], "time_cost", self.study.training.time_cost)
        deployed = options.choose(favourite, options.where(lambda it: it.family in _DEPLOYABLE))
        # The fixed hour is chosen as carefully as the rule, or it would be a straw man.
        hour = self._cheapest_hour(options.trial, deployed)
        fixed = options.choose(
            options.named(deployed.family, "halt_step", hour),
            options.where(lambda option: option.setting.rule == "fixed"),
        )
        return {DEPLOYED: deployed, BEST_FIXED_HOUR: fixed}

    def notes(self, options: Options, chosen: Option) -> Tables:
        return {"certificates": self._certificates(options, chosen)}

    def describe(
        self, first: Trial, verdicts: list[Verdict], tables: Tables, progress: Progress
    ) -> Tables:
        found = super().describe(first, verdicts, tables, progress)
        found["certificates"] = verdicts[0].notes["certificates"]
        test = first.splits[TEST]
        stays = Disclosure(test.patients, self.study.min_cell)
        if not any(stays[test.labels == label].is_small for label in (0, 1)):
            found["importance"] = importances(verdicts[0].model, test, progress)
        return found

    def _cheapest_hour(self, trial: Trial, option: Option) -> int:
        """For the option's risk, out of fold."""
        labels, hours = trial.splits[TRAIN].labels, np.arange(1, self.study.hours + 1)
        is_wrong = labels != (option.fitted.risks[TRAIN].reshape(len(labels), -1) > labels.mean()).T
        errors = np.mean([is_wrong[:, labels == label].mean(axis=1) for label in (0, 1)], axis=0)
        return int(hours[np.argmin(errors + self.study.training.time_cost * hours / hours[-1])])

    def _certificates(self, options: Options, chosen: Option) -> pd.DataFrame:
        """The chosen risk's certified rules, and how they did on the test split."""
        test, validation = options.trial.splits[TEST], options.trial.splits[VALIDATION]
        model = chosen.fitted.load(
            RiskModel, options.trial.series.preparations[options.trial.repeat]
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
        for name in "max_loss", "max_class_loss":
            option = options.named(chosen.family, name, self.study.training.max_loss)
            rule, calls = model.rule(option.setting), option.calls[TEST]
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
