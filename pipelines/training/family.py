"""A family of models, and what each of its models can do."""

import pkgutil
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pipelines.config.protocol import Protocol
from pipelines.config.study import Study
from pipelines.config.training import Training
from pipelines.dataset.charts import Charts
from pipelines.dataset.preparation import Preparation
from pipelines.dataset.scores import SCORES
from pipelines.dataset.series import Split
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress, portion

Arguments = dict[str, Any]
State = dict[str, np.ndarray]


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
class Lesson:
    """All that a model may learn from. The test split is not among it."""

    training: Split
    validation: Split
    lent: State
    """The states of the families that it builds on, from the same repeat."""


class Model(ABC):
    """It gives a risk at each hour. Unless it says otherwise, it can halt at any fixed hour."""

    trains_in_stacks: ClassVar[bool] = False
    """Whether `fit_all` gains from being given the models of many repeats."""

    out_of_fold: np.ndarray | None = None
    """`fit` may leave the training rows' risks here, each from a fit that did not see it."""

    def __init__(self, arguments: Arguments, preparation: Preparation) -> None:
        """`arguments` are one entry of the family's `sweep`, and a `random_state`."""
        self.arguments, self.preparation = arguments, preparation

    @abstractmethod
    def fit(self, lesson: Lesson, progress: Progress) -> None: ...

    @abstractmethod
    def risks(self, charts: Charts) -> np.ndarray:
        """(rows,): the outcome's probability, from each row and its stay's earlier ones alone."""

    @abstractmethod
    def state_dict(self) -> State:
        """All that it has learnt. It must hold no stay's record."""

    @abstractmethod
    def load_state_dict(self, state: State) -> None: ...

    @classmethod
    def fit_all(cls, pairs: Sequence[tuple[Any, Lesson]], progress: Progress) -> None:
        for index, (model, lesson) in enumerate(pairs):
            model.fit(lesson, portion(progress, index, 1, len(pairs)))

    def blank(self, n_stays: int) -> State:
        """The memory of stays that have not begun, if the model can go on from one."""
        return {}

    def advance(self, charts: Charts, memory: State) -> np.ndarray:
        """The risks of further hours. `memory`, a row for each stay, is brought up to date."""
        raise NotImplementedError

    def settings(self, training: Training, hours: int) -> list[Setting]:
        return [Setting.fixed(hour) for hour in range(1, hours + 1)]

    def hours_seen(self, setting: Setting, charts: Charts, risks: np.ndarray) -> np.ndarray:
        """(stays,): after how many hours each is called. `charts` span the whole window."""
        return np.full(len(charts), int(setting.value))


@dataclass(frozen=True)
class Family:
    name: str
    """Of its asset, and of its rows in metrics.csv."""
    title: str
    description: str
    model: type[Model]
    sweep: Callable[[Training, int], list[Arguments]] = lambda training, hours: [{}]
    """The arguments of each model to train, given the hours. Only a change in them retrains it."""
    builds_on: tuple[str, ...] = ()


def built_in_families(protocol: Protocol) -> dict[str, Family]:
    return {family.name: family for family in map(pkgutil.resolve_name, protocol.families)}


def families_of(study: Study) -> dict[str, Family]:
    """The protocol's, and then the user's own."""
    families, make = built_in_families(study.protocol), study.protocol.own_family
    for name, factory in study.training.own_models.items():
        if name in {*families, *SCORES, "deployed", "best_fixed_hour", "learnt_timing"}:
            raise UserError(f"A built-in model is called {name}. Rename the factory {factory}.")
        families[name] = pkgutil.resolve_name(make)(name, factory)
    return families


def flattened(groups: Mapping[str, State]) -> State:
    return {f"{name}/{key}": each for name, group in groups.items() for key, each in group.items()}


def grouped(state: State) -> dict[str, State]:
    groups: dict[str, State] = defaultdict(dict)
    for name, array in state.items():
        group, key = name.split("/", 1)
        groups[group][key] = array
    return dict(groups)
