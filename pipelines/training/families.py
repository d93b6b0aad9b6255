"""The four families of model, and the settings at which a study trains each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from calchas_model import CalchasClassifier
from earliest_model import EarliestClassifier, LstmFhClassifier, LstmSClassifier
from pipelines.training.settings import Training

Model = EarliestClassifier | LstmFhClassifier | LstmSClassifier | CalchasClassifier


@dataclass(frozen=True)
class Candidate:
    """One model, for one repeat's splits."""

    repeat: int
    model: Model


@dataclass(frozen=True)
class Family:
    name: str
    title: str
    description: str
    estimator: type[Model]
    sweep: Callable[[Training, int], list[dict[str, Any]]] = lambda training, hours: [{}]
    """The settings that each need a training of their own, given the window's hours."""

    def candidates(
        self, training: Training, hours: int, repeats: range, seed: int
    ) -> list[Candidate]:
        shared = training.model_dump(include=set(self.estimator().get_params()))
        # A repeat's settings start from the same weights, so they differ by the setting alone.
        return [
            Candidate(repeat, self.estimator(**setting, **shared, random_state=_seed(seed, repeat)))
            for repeat in repeats
            for setting in self.sweep(training, hours)
        ]


def _seed(seed: int, repeat: int) -> int:
    return int(np.random.SeedSequence([seed, repeat]).generate_state(1)[0])


FAMILIES = {
    family.name: family
    for family in (
        Family(
            "earliest",
            "EARLIEST",
            "An LSTM that learns, stay by stay, when to halt. One model per λ and repeat.",
            EarliestClassifier,
            lambda training, hours: [{"lam": lam} for lam in training.lambdas],
        ),
        Family(
            "lstm_fh",
            "LSTM-FH",
            "An LSTM that halts at a fixed hour. One model per hour and repeat.",
            LstmFhClassifier,
            lambda training, hours: [{"halt_step": step + 1} for step in range(hours)],
        ),
        Family(
            "lstm_s",
            "LSTM-s",
            "An LSTM that is penalised for losing confidence. One per repeat, read at each hour.",
            LstmSClassifier,
        ),
        Family(
            "calchas",
            "CALCHAS",
            "Piecewise-polynomial curves for each class. One per repeat, read at each hour.",
            CalchasClassifier,
        ),
    )
}
