"""Fit a family's models, each on its own repeat's training split."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from pipelines.dataset.preparation import Preparation
from pipelines.dataset.series import Series
from pipelines.dataset.splits import TEST, TRAIN, VALIDATION
from pipelines.runtime.progress import Progress
from pipelines.runtime.workers import run_in_turn, run_jobs
from pipelines.training.family import Arguments, Lesson, Model, State
from pipelines.training.own import is_stored_whole

M = TypeVar("M", bound=Model)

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

    def load(self, kind: type[M], preparation: Preparation) -> M:
        model = kind(self.arguments, preparation)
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
    sweep: Sequence[Arguments],
    series: Series,
    seed: int,
    *lenders: Trained,
    progress: Progress,
    is_here: bool = False,
) -> Trained:
    """In workers, unless it `is_here`."""
    # A repeat's models start from the same weights, so they differ by their arguments alone.
    plan = [
        (repeat, arguments | {"random_state": _seed(seed, repeat)})
        for repeat in series.repeats
        for arguments in sweep
    ]
    size = len(sweep)
    if kind.trains_in_stacks and series.charts.values.size < _MAX_STACKED_VALUES / len(plan) * size:
        size = math.ceil(len(plan) / max(2, math.ceil(len(plan) / _MAX_STACK)))
    stacks = [plan[start : start + size] for start in range(0, len(plan), size)]
    jobs = [
        partial(_fit, kind, stack, series, {repeat: _lent(lenders, repeat) for repeat, _ in stack})
        for stack in stacks
    ]
    done = (run_in_turn if is_here else run_jobs)(jobs, progress)
    return Trained([fitted for stack in done for fitted in stack])


def _seed(seed: int, repeat: int) -> int:
    return int(np.random.SeedSequence([seed, repeat]).generate_state(1)[0])


def _lent(lenders: Sequence[Trained], repeat: int) -> State:
    models = [fitted for lender in lenders for fitted in lender.of_repeat(repeat)]
    return {name: array for fitted in models for name, array in fitted.state.items()}


def _fit(
    kind: type[Model],
    stack: Sequence[tuple[int, Arguments]],
    series: Series,
    lent: dict[int, State],
    progress: Progress,
) -> list[Fitted]:
    lessons = {
        r: Lesson(series.split(r, TRAIN), series.split(r, VALIDATION), lent[r]) for r in lent
    }
    models = [(repeat, kind(arguments, series.preparations[repeat])) for repeat, arguments in stack]
    kind.fit_all([(model, lessons[repeat]) for repeat, model in models], progress)
    fitted = []
    for repeat, model in models:
        risks = {
            name: model.risks(series.split(repeat, name).charts) for name in (VALIDATION, TEST)
        }
        if model.out_of_fold is not None:
            risks[TRAIN] = model.out_of_fold
        fitted.append(Fitted(repeat, model.arguments, model.state_dict(), risks))
    return fitted
