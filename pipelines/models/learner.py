"""An algorithm that learns log-odds from examples. A calibrated model fits one in each fold."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from pipelines.features.dataset import Split
from pipelines.features.feature_set import STEPS_PER_UNIT, Inputs
from pipelines.models.folds import thinned
from pipelines.models.model import Arguments, State
from pipelines.runtime.progress import Progress
from pipelines.runtime.threads import in_threads

_ROWS_FOR_MEANS = 20_000

Range = tuple[float, float]
"""It is searched on a logarithmic scale, in whole numbers if its ends are such."""


class Sample(NamedTuple):
    """Rows to fit a table's classifier on."""

    rows: np.ndarray
    """Their places in the split's series."""
    table: np.ndarray
    targets: np.ndarray
    offset: float
    """The log-odds to add, which make up for the hours that were left out."""
    rows_per_case: int
    """How many of the rows count as one case, since a stay's hours are much alike."""


@dataclass(frozen=True)
class Examples(ABC):
    """What one learner is fitted on: the training split without one fold.

    The protocol's subclass says which rows make a sample, and how large a tree they can bear.
    """

    inputs: Inputs
    split: Split
    stays: np.ndarray
    """(stays,): whether it may be trained on."""
    arguments: Arguments
    seed: int
    tuned: dict[str, float] = field(default_factory=dict)
    """The settings that a search has put in place of the learner's defaults."""

    @property
    def targets(self) -> np.ndarray:
        """(rows,)"""
        return self.split.targets

    @property
    def is_used(self) -> np.ndarray:
        """(rows,)"""
        return self.split.at_risk & self.split.series.each_hour(self.stays)

    def centre(self) -> np.ndarray:
        """(features,): their means, from a sample of the rows that are used."""
        rng = np.random.default_rng(self.seed)
        rows, _ = thinned(np.flatnonzero(self.is_used), _ROWS_FOR_MEANS, rng)
        return (self.inputs.features_of(rows).mean(axis=0) / STEPS_PER_UNIT).astype(np.float32)

    @abstractmethod
    def sample(self, is_large: bool = False) -> Sample:
        """A large one is for a learner that is quick."""

    @abstractmethod
    def tree_settings(self, sample: Sample, n_trees: int) -> dict[str, Any]:
        """For LightGBM."""


class Learner(ABC):
    settings: ClassVar[tuple[str, ...]] = ()
    """Those under `training` that it reads from its arguments."""
    search_space: ClassVar[Mapping[str, Range]] = {}
    """The settings that `training.tune` searches."""

    def __init__(self, state: State) -> None:
        """`state` is all that it has learnt. It must hold no stay's record."""
        self.state = state

    @classmethod
    @abstractmethod
    def fit(cls, examples: Examples) -> Self: ...

    @abstractmethod
    def log_odds(self, inputs: Inputs, memory: State) -> np.ndarray:
        """(rows,). The series go on from `memory`, which is brought up to their ends."""

    @classmethod
    def fit_all(cls, folds: Sequence[Examples], progress: Progress) -> list[Self]:
        fitted: list[Self] = []
        for learner in in_threads(cls.fit, folds):
            fitted.append(learner)
            progress(len(fitted) / len(folds))
        return fitted

    @property
    def needs_whole_stays(self) -> bool:
        """Whether it reads a stay's earlier hours, and cannot go on from a memory of them."""
        return False

    def initial_memory(self, n_stays: int) -> State:
        """What it remembers of stays that have not begun."""
        return {}
