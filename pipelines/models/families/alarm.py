"""The calibrated families that follow a whole stay, and ablations that explain their skill."""

from collections.abc import Callable

from pipelines.config.training import Training
from pipelines.features.feature_set import FREQUENCY, HOUR, VALUES
from pipelines.models.family import Family
from pipelines.models.learners.lstm import Lstm
from pipelines.models.learners.tabular import Trees
from pipelines.models.model import Arguments


def _reading(kinds: Callable[[Training], list[str]]) -> Callable[[Training, int], list[Arguments]]:
    return lambda training, hours: [{"features": sorted(kinds(training))}]


LSTM = Family("lstm", "LSTM", "A recurrent network on the same features.", {"lstm": Lstm})
BLEND = Family(
    "blend",
    "Blend",
    "A weighted combination of the boosted trees and the LSTM, with weights fitted by "
    "cross-validation.",
    {"lightgbm": Trees, "lstm": Lstm},
    builds_on=("boosted_trees", "lstm"),
)
HOUR_ALONE = Family(
    "hour_alone",
    "The hour alone",
    "Trees whose only input is the time since the stay began.",
    {"lightgbm": Trees},
    variants=_reading(lambda training: [HOUR]),
)
WITHOUT_HOUR = Family(
    "without_hour",
    "Trees without the hour",
    "The boosted trees, trained without the time since the stay began.",
    {"lightgbm": Trees},
    variants=_reading(lambda training: [VALUES, *[FREQUENCY] * training.use_ordering]),
)
WITHOUT_FREQUENCY = Family(
    "without_ordering",
    "Trees without measurement frequency",
    "The boosted trees, trained without measurement frequency.",
    {"lightgbm": Trees},
    variants=_reading(lambda training: [VALUES, *[HOUR] * training.use_hour]),
)
