"""Fit a family's models, each on its own repeat's training split."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.cohort.splits import TEST, TRAIN, VALIDATION
from pipelines.features.dataset import Dataset
from pipelines.features.preparation import Preparation
from pipelines.models.cache import RepeatCache
from pipelines.models.family import Family
from pipelines.models.model import Arguments, Learners, Model, State, TrainingData
from pipelines.models.own import is_stored_whole
from pipelines.runtime.progress import Progress
from pipelines.runtime.workers import run_in_turn, run_jobs

# Stacks are cut the same way on any number of cores, so that results do not depend on it.
_MAX_STACK = 50
_MAX_STACKED_VALUES = 10_000_000


@dataclass(frozen=True)
class Fitted:
    repeat: int
    arguments: Arguments
    state: State
    risks: dict[str, np.ndarray]
    """Of each split's rows that it did not learn from, so that judging it runs no model."""

    @property
    def can_be_deployed(self) -> bool:
        return is_stored_whole(self.state)

    def load(self, family: Family, preparation: Preparation) -> Any:
        model = family.build(self.arguments, preparation)
        model.load_state_dict(self.state)
        return model


@dataclass(frozen=True)
class Trained:
    """A family's models. There are none if the study's protocol has no use for it."""

    models: list[Fitted]

    def of_repeat(self, repeat: int) -> list[Fitted]:
        return [each for each in self.models if each.repeat == repeat]


def train(
    kind: type[Model],
    learners: Learners,
    sweep: Sequence[Arguments],
    dataset: Dataset,
    seed: int,
    *base_models: Trained,
    progress: Progress,
    features: Path | None = None,
    is_here: bool = False,
) -> Trained:
    """In workers, unless it `is_here`. `features` is a folder in which families share theirs."""
    # A repeat's models start from the same weights, so they differ by their arguments alone.
    plan = [
        (repeat, arguments | {"random_state": _seed(seed, repeat)})
        for repeat in dataset.repeats
        for arguments in sweep
    ]
    size = len(sweep)
    if kind.trains_in_stacks and dataset.series.table.size < _MAX_STACKED_VALUES / len(plan) * size:
        size = math.ceil(len(plan) / max(2, math.ceil(len(plan) / _MAX_STACK)))
    stacks = [plan[start : start + size] for start in range(0, len(plan), size)]
    jobs = [
        partial(
            _fit,
            partial(kind, learners=learners),
            stack,
            dataset,
            features,
            {r: _pretrained(base_models, r) for r, _ in stack},
        )
        for stack in stacks
    ]
    done = (run_in_turn if is_here else run_jobs)(jobs, progress)
    return Trained([fitted for stack in done for fitted in stack])


def _seed(seed: int, repeat: int) -> int:
    return int(np.random.SeedSequence([seed, repeat]).generate_state(1)[0])


def _pretrained(base_models: Sequence[Trained], repeat: int) -> State:
    models = [fitted for base in base_models for fitted in base.of_repeat(repeat)]
    return {name: array for fitted in models for name, array in fitted.state.items()}


def _fit(
    build: Callable[[Arguments, Preparation], Model],
    stack: Sequence[tuple[int, Arguments]],
    dataset: Dataset,
    features: Path | None,
    pretrained: dict[int, State],
    progress: Progress,
) -> list[Fitted]:
    data = {
        r: TrainingData(
            dataset.split(r, TRAIN),
            dataset.split(r, VALIDATION),
            pretrained[r],
            RepeatCache(features and features / str(r)),
        )
        for r in pretrained
    }
    models = [
        (repeat, build(arguments, dataset.preparations[repeat])) for repeat, arguments in stack
    ]
    models[0][1].fit_all([(model, data[repeat]) for repeat, model in models], progress)
    fitted = []
    for repeat, model in models:
        risks = {
            name: model.risks_of_split(name, dataset.split(repeat, name).series, data[repeat].cache)
            for name in (VALIDATION, TEST)
        }
        if model.out_of_fold is not None:
            risks[TRAIN] = model.out_of_fold
        fitted.append(Fitted(repeat, model.arguments, model.state_dict(), risks))
    return fitted
