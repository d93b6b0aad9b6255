"""Every way in which one repeat's models can make their one call on a stay."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from pipelines.cohort.splits import TEST, VALIDATION
from pipelines.decisions.deployed import DeployedModel
from pipelines.evaluation.counts import IS_POOLED, CallCounts
from pipelines.models.family import families_of
from pipelines.models.fitting import Fitted
from pipelines.models.model import Setting
from pipelines.protocols.choice import choose
from pipelines.protocols.evaluator import Experiment


class Calls(NamedTuple):
    """Each stay's yes-or-no prediction, with its risk and the hours seen before it."""

    labels: np.ndarray
    risks: np.ndarray
    hours: np.ndarray


@dataclass(frozen=True, eq=False)
class Option:
    family: str
    fitted: Fitted
    setting: Setting
    calls: dict[str, Calls]


class Options:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.all = experiment, []
        self._preparation = experiment.dataset.preparations[experiment.repeat]
        families = families_of(experiment.study)
        for family, fitted in experiment.models():
            model = fitted.load(families[family], self._preparation)
            for setting in model.settings(experiment.study.training, experiment.study.hours):
                calls = {}
                for name in VALIDATION, TEST:
                    series, risks = experiment.splits[name].series, fitted.risks[name]
                    hours = model.hours_to_call(setting, series, risks)
                    at_halt = risks[series.starts + hours - 1]
                    # Above the prevalence, a positive call has the least class-balanced error.
                    calls[name] = Calls(at_halt > self._preparation.prevalence, at_halt, hours)
                self.all.append(Option(family, fitted, setting, calls))

    def where(self, is_wanted: Callable[[Option], bool]) -> list[Option]:
        return list(filter(is_wanted, self.all))

    def named(self, family: str, name: str, value: float) -> Option:
        wanted = family, name, value
        return self.where(lambda it: (it.family, it.setting.name, it.setting.value) == wanted)[0]

    def cheapest(self, family: str) -> Option:
        own = self.where(lambda option: option.family == family)
        return min(own, key=lambda option: self._costs(option, VALIDATION).sum())

    def choose(self, favourite: Option, rivals: Sequence[Option]) -> Option:
        options, validation = (
            [each for each in dict.fromkeys([favourite, *rivals]) if each.fitted.can_be_deployed],
            self.experiment.splits[VALIDATION],
        )
        costs = np.stack([self._costs(option, VALIDATION) for option in options])
        return options[choose(costs, 0, validation.labels, validation.patients)]

    def deploy(self, option: Option) -> DeployedModel:
        threshold = self._preparation.prevalence
        return self.experiment.deploy(option.family, option.fitted, option.setting, threshold)

    def predictions(self, option: Option) -> pd.DataFrame:
        return self.experiment.predictions(self.deploy(option), option.fitted)

    def metrics(self, pooled: Collection[Option]) -> pd.DataFrame:
        labels, hours = self.experiment.splits[TEST].labels, self.experiment.study.hours
        return pd.DataFrame(
            {"model": each.family, "setting": str(each.setting), "repeat": self.experiment.repeat}
            | measure(each.calls[TEST], labels, hours)
            | {"rule": each.setting.rule, "cost": self._costs(each, TEST).sum()}
            | CallCounts.of(labels, each.calls[TEST].labels)._asdict()
            | {IS_POOLED: each in pooled}
            for each in self.all
        )

    def _costs(self, option: Option, split: str) -> np.ndarray:
        """(stays,): their sum is the class-balanced error + time_cost × earliness."""
        calls, labels, study = (
            option.calls[split],
            self.experiment.splits[split].labels,
            self.experiment.study,
        )
        waiting = study.training.time_cost * calls.hours / study.hours / len(labels)
        return (calls.labels != labels) * 0.5 / np.bincount(labels)[labels] + waiting


def measure(calls: Calls, labels: np.ndarray, hours: int) -> dict[str, float]:
    is_right, is_positive = calls.labels == labels, labels == 1
    sensitivity, specificity = is_right[is_positive].mean(), is_right[~is_positive].mean()
    balanced, earliness = (sensitivity + specificity) / 2, calls.hours.mean() / hours
    in_hand = 1 - earliness
    return {
        "accuracy": is_right.mean(),
        "earliness": earliness,
        "auroc": roc_auc_score(labels, calls.risks),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "balanced_accuracy": balanced,
        "auprc": average_precision_score(labels, calls.risks),
        "harmonic_mean": 2 * balanced * in_hand / (balanced + in_hand or 1),
        "n_stays": len(labels),
    }
