"""An alarm's models, and those that show where their skill comes from."""

from collections.abc import Callable, Set

from pipelines.config.training import Training
from pipelines.training.family import Arguments, Family
from pipelines.training.hourly.history import HOUR, ORDERING, VALUES
from pipelines.training.hourly.model import HourlyModel

_SETTINGS = {
    "lightgbm": {"trees"},
    "lstm": {"risk_epochs", "device"},
    "linear": set(),
    "own": set(),
}


def allowed_features(training: Training) -> set[str]:
    return {VALUES, *[HOUR] * training.use_hour, *[ORDERING] * training.use_ordering}


def _sweep(
    *parts: str, reads: Callable[[Set[str]], Set[str]] = lambda allowed: allowed
) -> Callable[[Training, int], list[Arguments]]:
    def sweep(training: Training, hours: int) -> list[Arguments]:
        settings = training.model_dump(include={"folds"}.union(*map(_SETTINGS.__getitem__, parts)))
        return [
            settings | {"parts": list(parts), "reads": sorted(reads(allowed_features(training)))}
        ]

    return sweep


BOOSTED_TREES = Family(
    "boosted_trees",
    "Boosted trees",
    "LightGBM on each variable's latest value, its course, and when it was measured.",
    HourlyModel,
    _sweep("lightgbm"),
)
LSTM = Family(
    "lstm", "LSTM", "A recurrent network on the same features.", HourlyModel, _sweep("lstm")
)
BLEND = Family(
    "blend",
    "Blend",
    "The boosted trees and the LSTM, weighed out of fold.",
    HourlyModel,
    _sweep("lightgbm", "lstm"),
    builds_on=("boosted_trees", "lstm"),
)
LOGISTIC_REGRESSION = Family(
    "logistic_regression",
    "Logistic regression",
    "A ridge regression on the same features.",
    HourlyModel,
    _sweep("linear"),
)
HOUR_ALONE = Family(
    "hour_alone",
    "The hour alone",
    "Trees that know only how long the stay has lasted.",
    HourlyModel,
    _sweep("lightgbm", reads=lambda allowed: {HOUR}),
)
WITHOUT_HOUR = Family(
    "without_hour",
    "Trees without the hour",
    "The boosted trees, blind to how long the stay has lasted.",
    HourlyModel,
    _sweep("lightgbm", reads=lambda allowed: allowed - {HOUR}),
)
WITHOUT_ORDERING = Family(
    "without_ordering",
    "Trees without ordering",
    "The boosted trees, not told when or how often the staff measured.",
    HourlyModel,
    _sweep("lightgbm", reads=lambda allowed: allowed - {ORDERING}),
)


def own_family(name: str, factory: str) -> Family:
    return Family(
        name,
        name[0].upper() + name[1:].replace("_", " "),
        f"Your own classifier, {factory}, on the boosted trees' features, and calibrated.",
        HourlyModel,
        lambda *given: [each | {"factory": factory} for each in _sweep("own")(*given)],
    )
