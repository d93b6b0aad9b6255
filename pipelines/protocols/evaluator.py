"""How a protocol judges its models."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from pipelines.cohort.splits import TEST, TRAIN, VALIDATION
from pipelines.config.study import Study
from pipelines.decisions.deployed import DeployedModel
from pipelines.decisions.thresholds import LEAST_PATIENTS
from pipelines.evaluation.population import sizes
from pipelines.evaluation.risk_quality import Risks
from pipelines.evaluation.rounding import Measures
from pipelines.features.dataset import Dataset, Split
from pipelines.features.scores import WardScores
from pipelines.features.time_series import TimeSeries
from pipelines.models.fitting import Fitted, Trained
from pipelines.models.model import Setting
from pipelines.protocols.predictions import Predictions
from pipelines.runtime.progress import Progress

Tables = dict[str, pd.DataFrame]

DEPLOYED = "deployed"
BEFORE = "before_recalibration"
UPDATES = {
    "unchanged": "Unchanged",
    "recalibrated": "Recalibrated",
    "fine_tuned": "Fine-tuned",
    "trained_afresh": "Trained afresh",
}
"""The ways to use a model at another hospital, with their titles."""
UNCHANGED, RECALIBRATED, FINE_TUNED, AFRESH = UPDATES
ENOUGH_OUTCOMES = 100
"""Fewer give no precise estimate of calibration (Collins, Ogundimu and Altman, 2016)."""
ENOUGH_PATIENTS = 100
"""With fewer in the test set, chance alone moves an accuracy by more than ten points."""


@dataclass(frozen=True)
class Experiment:
    """One repeat's models, and the splits on which they are chosen and tested."""

    study: Study
    is_synthetic: bool
    stays: pd.DataFrame
    dataset: Dataset
    repeat: int
    trained: Mapping[str, Trained]
    scores: WardScores

    @cached_property
    def splits(self) -> dict[str, Split]:
        return {name: self.dataset.split(self.repeat, name) for name in (TRAIN, VALIDATION, TEST)}

    def models(self) -> Iterator[tuple[str, Fitted]]:
        for family, trained in self.trained.items():
            yield from ((family, fitted) for fitted in trained.of_repeat(self.repeat))

    @property
    def deployable(self) -> list[str]:
        """The families to choose from, the favourite first."""
        training = self.study.training
        models, names = dict(self.models()), [*self.study.protocol.deployable, *training.own_models]
        if training.deploy:
            return [training.deploy]
        return [name for name in names if name in models and models[name].can_be_deployed]

    def deploy(
        self, family: str, fitted: Fitted, setting: Setting, threshold: float
    ) -> DeployedModel:
        preparation = self.dataset.preparations[self.repeat]
        return DeployedModel(
            family, fitted.arguments, fitted.state, preparation, setting, threshold, self.study,
            self.is_synthetic,
        )  # fmt: skip

    def predictions(self, model: DeployedModel, fitted: Fitted) -> pd.DataFrame:
        """The model's predictions for the test set, in the form that `predict` returns."""
        test = self.splits[TEST]
        return model.predict(self.stays.iloc[test.stays], test.series, fitted.risks[TEST])


@dataclass(frozen=True)
class RepeatResult:
    """What came of one repeat."""

    model: DeployedModel
    metrics: pd.DataFrame
    """A row for each model and setting on the test split, with its exact counts."""
    predictions: Tables
    """Of `DEPLOYED` and each comparator, all with the same rows."""
    notes: Tables = field(default_factory=dict)
    """Whatever else the protocol's `describe` needs."""


@dataclass(frozen=True)
class Evaluator(ABC):
    study: Study

    @abstractmethod
    def judge(self, experiment: Experiment) -> RepeatResult:
        """Choose a model without using the test set, and then predict for the test set."""

    @abstractmethod
    def rounded(self, metrics: pd.DataFrame) -> pd.DataFrame:
        """All repeats' metrics as metrics.csv has them, which reveals no small count."""

    @abstractmethod
    def tabulate(self, predictions: Predictions, stays: pd.DataFrame) -> Tables:
        """All that follows from predictions and outcomes alone, with `summary` and `test_set`."""

    @abstractmethod
    def describe(
        self,
        experiment: Experiment,
        deployed: RepeatResult,
        results: list[RepeatResult],
        tables: Tables,
        progress: Progress,
    ) -> Tables:
        """The further tables of a study, which take its training to make.

        `experiment` made the `deployed` model, and `results` are those that are reported.
        """

    @abstractmethod
    def measure(self, predictions: pd.DataFrame, stays: pd.DataFrame) -> Measures:
        """One model's measures of summary.csv."""

    @abstractmethod
    def apply(
        self,
        model: DeployedModel,
        stays: pd.DataFrame,
        places: np.ndarray,
        series: TimeSeries,
        risks: np.ndarray,
        scores: WardScores,
    ) -> Tables:
        """A frozen model's predictions for the stays at `places`, and rivals' at its burden."""

    @abstractmethod
    def scored(self, predictions: pd.DataFrame, stays: pd.DataFrame) -> Risks:
        """The risks that calibration and the AUROC are of, with their targets."""

    @abstractmethod
    def adapt(
        self,
        model: DeployedModel,
        predictions: pd.DataFrame,
        stays: pd.DataFrame,
        old: DeployedModel | None = None,
    ) -> tuple[DeployedModel, Tables]:
        """The model with its risk and threshold fitted to these outcomes, and notes on that.

        With few outcomes, they stay near those of `old`.
        """

    @abstractmethod
    def score(self, predictions: pd.DataFrame, stays: pd.DataFrame) -> dict[str, float]:
        """A few measures of one model, for its version. Promotion goes by the least `cost`."""


def gathered(results: list[RepeatResult], note: str) -> pd.DataFrame:
    return pd.concat(each.notes[note].assign(repeat=repeat) for repeat, each in enumerate(results))


def describe_test_set(stays: pd.DataFrame, min_cell: int) -> pd.DataFrame:
    """One row: its size, and how far that lets its results be shown and believed."""
    n_rarer = min(stays.loc[stays["label"] == each, "subject_id"].nunique() for each in (0, 1))
    return sizes(stays.drop_duplicates("stay_id"), min_cell).assign(
        is_withheld=n_rarer < min_cell,
        is_too_small=n_rarer < LEAST_PATIENTS or stays["subject_id"].nunique() < ENOUGH_PATIENTS,
    )
