"""Train every model at every setting, several times over, and score each on held-out series."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from earliest_model import (
    EarliestClassifier,
    LstmFhClassifier,
    LstmRiskClassifier,
    LstmSClassifier,
    OptimalStoppingClassifier,
    fit_together,
)
from pipelines.reproduction.earliest.simple_signal import DISTRIBUTIONS, N_STEPS, simple_signal
from pipelines.reproduction.earliest.ucr import Archive
from pipelines.runtime.progress import Progress
from pipelines.runtime.workers import run_jobs

THESIS_LAMBDA = 0.014
TIME_COSTS = (0.01, 0.03, 0.1, 0.25, 0.35, 0.5, 0.7, 0.85, 1.0, 2.0)
TIME_COST = 0.1
"""The one at which optimal stopping is set beside EARLIEST at `THESIS_LAMBDA`."""

N_TRAINING, N_TEST = 1600, 2000
_NETWORKS_A_JOB = 50


@dataclass(frozen=True)
class Protocol:
    repeats: int
    lambdas: tuple[float, ...]
    n_fixed_steps: int
    """LSTM-FH is trained for at most this many steps, evenly spaced."""
    epochs: int
    """For the thesis's three models. It gives no number."""
    risk_epochs: int = LstmRiskClassifier().epochs


SIMPLE_SIGNAL = Protocol(
    repeats=10,
    lambdas=(0, 0.003, 0.007, THESIS_LAMBDA, 0.02, 0.03, 0.04, 0.05, 0.07, 0.1, 0.15),
    n_fixed_steps=N_STEPS,
    epochs=50,
)
# After 50 epochs on ItalyPowerDemand, EARLIEST is still improving on the validation split.
ARCHIVE = Protocol(
    repeats=10,
    lambdas=(0, 0.004, 0.007, THESIS_LAMBDA, 0.02, 0.03, 0.05, 0.15),
    n_fixed_steps=9,
    epochs=200,
)
QUICK = Protocol(2, (0, THESIS_LAMBDA, 0.05, 0.15), n_fixed_steps=4, epochs=4, risk_epochs=4)


class Split(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    signal: np.ndarray | None = None
    """The step at which each series should be halted, where that is known."""


class _Trial(NamedTuple):
    """One model to train, and the values of its setting at which to score it."""

    name: str
    model: Any
    setting: str
    values: Sequence[float]
    dataset: str
    repeat: int
    training: Split
    held_out: dict[str, Split]


def sweep_simple_signal(protocol: Protocol, progress: Progress) -> pd.DataFrame:
    """The whole sweep on uniform signals. On the others, what figures 4.2 and 4.3a need."""
    trials: list[_Trial] = []
    for index, distribution in enumerate(DISTRIBUTIONS):
        for repeat in range(protocol.repeats):
            rng = np.random.default_rng([index, repeat])
            train, test = (
                Split(*simple_signal(n, rng, distribution)) for n in (N_TRAINING, N_TEST)
            )
            trials += [
                _Trial(*model, distribution, repeat, train, {"test": test})
                for model in _models(protocol, N_STEPS, repeat, is_whole=distribution == "uniform")
            ]
    return _run(trials, progress)


def sweep_archive(archive: Archive, protocol: Protocol, progress: Progress) -> pd.DataFrame:
    trials: list[_Trial] = []
    for repeat in range(protocol.repeats):
        parts = split_rows(archive.y, repeat)
        train, validation, test = (Split(archive.X[rows], archive.y[rows]) for rows in parts)
        trials += [
            _Trial(*model, archive.name, repeat, train, {"validation": validation, "test": test})
            for model in _models(protocol, archive.X.shape[1], repeat, is_whole=True)
        ]
    return _run(trials, progress)


def split_rows(y: np.ndarray, repeat: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Training, validation and test rows: 80/10/10, stratified."""
    split = partial(train_test_split, test_size=math.ceil(len(y) / 10), random_state=repeat)
    rest, test = split(np.arange(len(y)), stratify=y)
    train, validation = split(rest, stratify=y[rest])
    return train, validation, test


def _models(
    protocol: Protocol, n_steps: int, repeat: int, is_whole: bool
) -> Iterator[tuple[str, Any, str, Sequence[float]]]:
    shared: dict[str, Any] = {"epochs": protocol.epochs, "random_state": repeat}
    risk = LstmRiskClassifier(epochs=protocol.risk_epochs)
    stopping = OptimalStoppingClassifier(risk, random_state=repeat)
    yield "optimal_stopping", stopping, "time_cost", TIME_COSTS
    yield "lstm_s", LstmSClassifier(**shared), "halt_step", range(1, n_steps + 1)
    for lam in protocol.lambdas if is_whole else [THESIS_LAMBDA]:
        yield "earliest", EarliestClassifier(lam, **shared), "lam", [lam]
    if is_whole:
        for step in sorted({round(x) for x in np.linspace(1, n_steps, protocol.n_fixed_steps)}):
            yield "lstm_fh", LstmFhClassifier(step, **shared), "halt_step", [step]


def _run(trials: list[_Trial], progress: Progress) -> pd.DataFrame:
    """A row for each data set, model, setting, repeat and held-out split."""
    jobs = []
    ordered = sorted(trials, key=lambda trial: trial.name)
    for _, group in groupby(ordered, key=lambda trial: trial.name):
        alike = list(group)
        n_jobs = math.ceil(len(alike) * getattr(alike[0].model, "n_folds", 1) / _NETWORKS_A_JOB)
        jobs += [partial(_fit_and_score, alike[first::n_jobs]) for first in range(n_jobs)]
    return pd.DataFrame([row for rows in run_jobs(jobs, progress) for row in rows])


def _fit_and_score(trials: list[_Trial], progress: Progress) -> list[dict[str, Any]]:
    data = [(trial.training.X, trial.training.y) for trial in trials]
    fit_together([trial.model for trial in trials], data, on_epoch=progress)
    return [
        {"dataset": trial.dataset, "model": trial.name, "setting": value, "repeat": trial.repeat}
        | {"split": name, **_score(trial.model.set_params(**{trial.setting: value}), split)}
        for trial in trials
        for value in trial.values
        for name, split in trial.held_out.items()
    ]


def _score(model: Any, split: Split) -> dict[str, Any]:
    decision = model.decide(split.X)
    steps, n_steps = decision.n_steps_seen, split.X.shape[1]
    scores = {"accuracy": np.mean(decision.labels == split.y), "earliness": steps.mean() / n_steps}
    if split.signal is not None:
        of_positives = steps[split.y == 1]
        scores["rmse"] = np.sqrt(np.mean((steps - split.signal) ** 2))
        scores["halts"] = np.bincount(of_positives - 1, minlength=n_steps) / len(of_positives)
    return scores
