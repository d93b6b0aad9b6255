"""The families of model, and the settings at which a study trains each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from calchas_model import CalchasClassifier
from earliest_model import EarliestClassifier, LstmFhClassifier, LstmSClassifier
from pipelines.study import Study
from pipelines.training.risk import RiskModel
from pipelines.training_settings import Training

Model = EarliestClassifier | LstmFhClassifier | LstmSClassifier | CalchasClassifier | RiskModel

_CERTIFIED = ("blend", "boosted_trees")


class Candidate(NamedTuple):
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
    library: str = "pytorch"
    builds_on: tuple[str, ...] = ()
    """The families whose fitted members it takes over."""

    def is_trained_in(self, study: Study) -> bool:
        return study.is_clinical or self.name not in _CERTIFIED

    def candidates(
        self, training: Training, hours: int, repeats: range, seed: int
    ) -> list[Candidate]:
        shared = training.model_dump(include=set(self.estimator().get_params()))
        # A repeat's settings start from the same weights, so they differ by the setting alone.
        return [
            Candidate(repeat, self.estimator(**shared | setting, random_state=_seed(seed, repeat)))
            for repeat in repeats
            for setting in self.sweep(training, hours)
        ]


def _seed(seed: int, repeat: int) -> int:
    return int(np.random.SeedSequence([seed, repeat]).generate_state(1)[0])


def _fixed_hours(training: Training, hours: int) -> list[dict[str, Any]]:
    """Evenly spread, from the first hour to the last."""
    steps = np.linspace(1, hours, min(hours, training.lstm_fh_hours or hours))
    return [{"halt_step": round(step)} for step in steps.tolist()]


def _certified(training: Training, *parts: str) -> list[dict[str, Any]]:
    # The validation split both certifies these families and chooses between them. They share the
    # chance of a broken bound, so the confidence holds for whichever is chosen.
    return [{"parts": parts, "confidence": 1 - (1 - training.confidence) / len(_CERTIFIED)}]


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
            _fixed_hours,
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
            library="numpy",
        ),
        Family(
            "calchas_variation",
            "CALCHAS with variation",
            "CALCHAS that also learns how each class's series vary. Read at each hour.",
            CalchasClassifier,
            lambda training, hours: [{"variation": "auto"}],
            library="numpy",
        ),
        Family(
            "optimal_stopping",
            "LSTM with optimal stopping",
            "A calibrated LSTM that halts when waiting costs more than deciding. One per repeat, "
            "read at each cost of time.",
            RiskModel,
            lambda training, hours: [{"parts": ["lstm"], "confidence": None}],
        ),
        Family(
            "boosted_trees",
            "Boosted trees",
            "Calibrated trees on summaries of the hours so far. One per repeat, read at each hour "
            "and through the optimal and certified rules. Clinical protocol only.",
            RiskModel,
            lambda training, hours: _certified(training, "trees"),
            library="scikitlearn",
        ),
        Family(
            "blend",
            "Blend",
            "The boosted trees, the calibrated LSTM and an additive model, weighed out of fold. "
            "Read as the trees are. Clinical protocol only.",
            RiskModel,
            lambda training, hours: _certified(training, "trees", "lstm", "additive"),
            library="scikitlearn",
            builds_on=("boosted_trees", "optimal_stopping"),
        ),
    )
}


def deployable(is_clinical: bool) -> Sequence[str]:
    """The families that a study may deploy. The first is expected to be the best."""
    return _CERTIFIED if is_clinical else ["optimal_stopping", *FAMILIES]


def lend_members(fitted: Sequence[Candidate], candidates: Sequence[Candidate]) -> None:
    """A repeat's risk models share a seed, and so their folds. Their members need one training."""
    for (_, lender), (_, model) in zip(fitted, candidates, strict=True):
        if isinstance(lender, RiskModel) and isinstance(model, RiskModel):
            model.members |= lender.members
