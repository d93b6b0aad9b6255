"""What every model can do."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from pipelines.config.training import Training
from pipelines.features.dataset import Split
from pipelines.features.preparation import Preparation
from pipelines.features.time_series import TimeSeries
from pipelines.models.cache import RepeatCache
from pipelines.runtime.progress import Progress, portion

if TYPE_CHECKING:
    from pipelines.models.learner import Learner

Arguments = dict[str, Any]
State = dict[str, np.ndarray]
Learners = Mapping[str, type["Learner"]]


@dataclass(frozen=True)
class Setting:
    """One way in which a fitted model can halt."""

    rule: str
    """fixed, learnt, optimal, certified or alarm."""
    name: str
    value: int | float
    confidence: float | None = None

    @classmethod
    def fixed(cls, hour: int) -> "Setting":
        return cls("fixed", "halt_step", hour)

    def __str__(self) -> str:
        return f"{self.name}={self.value}"


@dataclass(frozen=True)
class TrainingData:
    """All that a model may learn from. The test split is not among it."""

    training: Split
    validation: Split
    pretrained: State = field(default_factory=dict)
    """The states of the families that it builds on, from the same repeat."""
    cache: RepeatCache = field(default_factory=RepeatCache)


class Model(ABC):
    """It gives a risk at each hour. Unless it says otherwise, it can halt at any fixed hour."""

    trains_in_stacks: ClassVar[bool] = False
    """Whether `fit_all` gains from being given the models of many repeats."""

    out_of_fold: np.ndarray | None = None
    """`fit` may leave the training rows' risks here, each from a fit that did not see it."""

    def __init__(self, arguments: Arguments, preparation: Preparation, learners: Learners) -> None:
        """`arguments` are one entry of the family's `sweep`, and a `random_state`."""
        self.arguments, self.preparation, self.learners = arguments, preparation, learners

    @abstractmethod
    def fit(self, data: TrainingData, progress: Progress) -> None: ...

    @abstractmethod
    def risks(self, series: TimeSeries) -> np.ndarray:
        """(rows,): the outcome's probability, from each row and its stay's earlier ones alone."""

    def risks_of_split(self, name: str, series: TimeSeries, cache: RepeatCache) -> np.ndarray:
        """As `risks`, where other families have been given the same stays."""
        return self.risks(series)

    @abstractmethod
    def state_dict(self) -> State:
        """All that it has learnt. It must hold no stay's record."""

    @abstractmethod
    def load_state_dict(self, state: State) -> None: ...

    @classmethod
    def fit_all(cls, pairs: Sequence[tuple[Any, TrainingData]], progress: Progress) -> None:
        for index, (model, data) in enumerate(pairs):
            model.fit(data, portion(progress, index, 1, len(pairs)))

    @classmethod
    def own_arguments(cls, training: Training) -> Arguments:
        """What it takes from the study's settings, whichever family it serves."""
        return {}

    def initial_memory(self, n_stays: int) -> State:
        """Of stays that have not begun. It is empty if the model needs a stay from its start."""
        return {}

    def advance(self, series: TimeSeries, memory: State) -> np.ndarray:
        """The risks of further hours. `memory`, a row for each stay, is brought up to date."""
        return self.risks(series)

    def settings(self, training: Training, hours: int) -> list[Setting]:
        return [Setting.fixed(hour) for hour in range(1, hours + 1)]

    def hours_seen(self, setting: Setting, series: TimeSeries, risks: np.ndarray) -> np.ndarray:
        """(stays,): after how many hours each is called. `series` span the whole window."""
        return np.full(len(series), int(setting.value))

    def hours_to_call(self, setting: Setting, series: TimeSeries, risks: np.ndarray) -> np.ndarray:
        """As `hours_seen`, but no stay is called before it is known to be in the cohort.

        A rule that would halt sooner has read that first hour's risk, so its call stays the same.
        """
        seen = self.hours_seen(setting, series, series.backfilled(risks))
        if series.first_hours is None:
            return seen
        return np.maximum(seen, np.minimum(series.first_hours + 1, series.lengths))


def flattened(groups: Mapping[str, State]) -> State:
    return {f"{name}/{key}": each for name, group in groups.items() for key, each in group.items()}


def grouped(state: State) -> dict[str, State]:
    groups: dict[str, State] = defaultdict(dict)
    for name, array in state.items():
        group, key = name.split("/", 1)
        groups[group][key] = array
    return dict(groups)
