"""The calibrated models, which halt by a stopping rule."""

from pipelines.config.training import Training
from pipelines.training.family import Arguments, Family, Setting
from pipelines.training.risk import RiskModel


class RecurrentRisk(RiskModel):
    def settings(self, training: Training, hours: int) -> list[Setting]:
        return [each for each in super().settings(training, hours) if each.rule == "optimal"]


def _lstm(training: Training) -> Arguments:
    return training.model_dump(include={"folds", "risk_epochs", "device"})


def _trees(training: Training) -> Arguments:
    return training.model_dump(include={"folds", "trees"})


OPTIMAL_STOPPING = Family(
    "optimal_stopping",
    "LSTM with optimal stopping",
    "A calibrated LSTM that halts when waiting costs more than deciding.",
    RecurrentRisk,
    lambda training, hours: [_lstm(training) | {"parts": ["lstm"]}],
)
BOOSTED_TREES = Family(
    "boosted_trees",
    "Boosted trees",
    "Calibrated trees on summaries of the hours so far.",
    RiskModel,
    lambda training, hours: [_trees(training) | {"parts": ["lightgbm"]}],
)
BLEND = Family(
    "blend",
    "Blend",
    "The boosted trees, the calibrated LSTM and an additive model, weighed out of fold.",
    RiskModel,
    lambda training, hours: [
        _lstm(training) | _trees(training) | {"parts": ["lightgbm", "lstm", "additive"]}
    ],
    builds_on=("boosted_trees", "optimal_stopping"),
)


def own_family(name: str, factory: str) -> Family:
    return Family(
        name,
        name[0].upper() + name[1:].replace("_", " "),
        f"Your own classifier, {factory}, on the boosted trees' summaries, and calibrated.",
        RiskModel,
        lambda training, hours: [{"folds": training.folds, "factory": factory, "parts": ["own"]}],
    )
