"""The thesis's networks: EARLIEST, and its two baselines that halt at a fixed hour."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from earliest_model import EarliestClassifier, LstmFhClassifier, LstmSClassifier, fit_together
from pipelines.config.training import Training
from pipelines.features.dataset import Split
from pipelines.features.preparation import Preparation
from pipelines.features.time_series import TimeSeries
from pipelines.models.family import Family
from pipelines.models.model import Arguments, Learners, Model, Setting, State, TrainingData
from pipelines.runtime.progress import Progress

_LEAST_EPOCH = 500
"""Stays of each class. With fewer, the few epochs of an unbalanced study would be too few steps."""


class _Network(Model):
    classifier: ClassVar[Any]
    trains_in_stacks = True

    def __init__(self, arguments: Arguments, preparation: Preparation, learners: Learners) -> None:
        super().__init__(arguments, preparation, learners)
        self.network = self.classifier(**arguments)

    @classmethod
    def fit_all(cls, pairs: Sequence[tuple[Any, TrainingData]], progress: Progress) -> None:
        distinct = {id(data): (model, data) for model, data in pairs}
        balanced = {key: model._balanced(data.training) for key, (model, data) in distinct.items()}
        datasets = [balanced[id(data)] for _, data in pairs]
        fit_together([model.network for model, _ in pairs], datasets, on_epoch=progress)

    def fit(self, data: TrainingData, progress: Progress) -> None:
        self.fit_all([(self, data)], progress)

    def risks(self, series: TimeSeries) -> np.ndarray:
        path = series.map(
            lambda each: self.network.predict_proba_path(self.preparation.inputs(each))
        )
        return self.preparation.at_prevalence(path, taught=(1, 1))

    def state_dict(self) -> State:
        return self.network.state_dict()

    def load_state_dict(self, state: State) -> None:
        self.network.load_state_dict(state)

    def _balanced(self, training: Split) -> tuple[np.ndarray, np.ndarray]:
        """These networks expect equal classes. Repeating the rarer one loses no stay."""
        inputs, labels = self.preparation.inputs(training.series.dense()), training.labels
        if labels.mean() == 0.5:
            return inputs, labels
        size = max(*np.bincount(labels), _LEAST_EPOCH)
        stays = np.concatenate([np.resize(np.flatnonzero(labels == each), size) for each in (0, 1)])
        return inputs[stays], labels[stays]


class Earliest(_Network):
    classifier = EarliestClassifier

    def settings(self, training: Training, hours: int) -> list[Setting]:
        return [Setting("learnt", "lam", self.network.lam)]

    def hours_seen(self, setting: Setting, series: TimeSeries, risks: np.ndarray) -> np.ndarray:
        return self.network.decide(self.preparation.inputs(series.dense())).n_steps_seen


class LstmFh(_Network):
    classifier = LstmFhClassifier

    def settings(self, training: Training, hours: int) -> list[Setting]:
        return [Setting.fixed(self.network.halt_step)]


class LstmS(_Network):
    classifier = LstmSClassifier


def _shared(training: Training) -> Arguments:
    return training.model_dump(include={"epochs", "batch_size", "device"})


def _fixed_hours(training: Training, hours: int) -> list[Arguments]:
    """Evenly spread, from the first hour to the last."""
    steps = np.linspace(1, hours, min(hours, training.lstm_fh_hours or hours))
    return [_shared(training) | {"halt_step": round(step)} for step in steps.tolist()]


EARLIEST = Family(
    "earliest",
    "EARLIEST",
    "An LSTM that learns, stay by stay, when to halt. One is trained for each λ.",
    model=Earliest,
    variants=lambda training, hours: [_shared(training) | {"lam": lam} for lam in training.lambdas],
)
LSTM_FH = Family(
    "lstm_fh",
    "LSTM-FH",
    "An LSTM that halts at a fixed hour. One is trained for each hour.",
    model=LstmFh,
    variants=_fixed_hours,
)
LSTM_S = Family(
    "lstm_s",
    "LSTM-s",
    "An LSTM that is penalised for losing confidence. It can halt at any fixed hour.",
    model=LstmS,
    variants=lambda training, hours: [_shared(training)],
)
