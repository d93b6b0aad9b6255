"""CALCHAS, as in its paper and with directions of variation."""

import numpy as np

from calchas_model import CalchasClassifier
from pipelines.features.preparation import Preparation
from pipelines.features.time_series import TimeSeries
from pipelines.models.family import Family
from pipelines.models.model import Arguments, Learners, Model, State, TrainingData
from pipelines.runtime.progress import Progress


class Calchas(Model):
    def __init__(self, arguments: Arguments, preparation: Preparation, learners: Learners) -> None:
        super().__init__(arguments, preparation, learners)
        self.classifier = CalchasClassifier(variation=arguments["variation"])

    def fit(self, data: TrainingData, progress: Progress) -> None:
        labels = data.training.labels
        stays = _at_most(self.arguments["stays"] or len(labels), labels)
        series = data.training.series.take(stays).dense()
        self.classifier.fit(self.preparation.measurements(series), labels[stays])

    def risks(self, series: TimeSeries) -> np.ndarray:
        calchas, read = self.classifier, self.preparation.measurements
        path = series.map(lambda each: calchas.predict_proba_path(read(each)))
        taught = [sum(d.n_series for d in calchas.disjuncts_ if d.label == c) for c in (0, 1)]
        return self.preparation.at_prevalence(path, taught)

    def state_dict(self) -> State:
        return self.classifier.state_dict()

    def load_state_dict(self, state: State) -> None:
        self.classifier.load_state_dict(state)


def _at_most(limit: int, labels: np.ndarray) -> np.ndarray:
    """Up to `limit` stays of each class, evenly spaced and in order."""
    classes = [np.flatnonzero(labels == label) for label in (0, 1)]
    kept = [
        own[np.linspace(0, len(own) - 1, min(limit, len(own))).round().astype(int)]
        for own in classes
    ]
    return np.sort(np.concatenate(kept))


CALCHAS = Family(
    "calchas",
    "CALCHAS",
    "Piecewise-polynomial curves for each class. It can halt at any fixed hour.",
    model=Calchas,
    variants=lambda training, hours: [{"variation": None, "stays": training.calchas_stays}],
)
CALCHAS_WITH_VARIATION = Family(
    "calchas_variation",
    "CALCHAS with variation",
    "CALCHAS that also learns how each class's series vary.",
    model=Calchas,
    variants=lambda training, hours: [{"variation": "auto", "stays": training.calchas_stays}],
)
