"""The networks on a graphics card: whether they agree with the CPU, and how much faster they are.

    python benchmarks/gpu.py [DEVICE]

The CPU uses one thread, as each worker of a study does.
"""

import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from earliest_model import (
    EarliestClassifier,
    LstmFhClassifier,
    LstmRiskClassifier,
    LstmSClassifier,
    fit_together,
)
from pipelines.features.dataset import Split
from pipelines.features.feature_set import Inputs
from pipelines.features.onsets import Onsets
from pipelines.features.preparation import Preparation
from pipelines.features.time_series import TimeSeries
from pipelines.models.learner import Examples
from pipelines.models.learners.lstm import Lstm

N_FEATURES = 220


def stack(kind: Callable, n_models: int, device: str) -> tuple[np.ndarray, np.ndarray]:
    rng, y = np.random.default_rng(0), np.arange(2600) % 2
    X = rng.normal(size=(len(y), 10, 5)) + y[:, None, None] * np.linspace(0, 0.4, 10)[:, None]
    models = [kind(epochs=5, device=device, random_state=seed) for seed in range(n_models)]
    fit_together(models, [(X[:1600], y[:1600])] * n_models)
    return models[0].predict_proba_path(X[1600:])[:, -1, 1], y[1600:]


class EveryHour(Examples):
    sample = tree_settings = None


def alarm(device: str, n_stays: int = 15_000) -> tuple[np.ndarray, np.ndarray]:
    """One fold of the alarm's LSTM, on as many invented stays as a hospital of Challenge 2019."""
    rng = np.random.default_rng(0)
    lengths, stays = rng.integers(8, 70, n_stays), np.arange(n_stays)
    series = TimeSeries(np.zeros((lengths.sum(), 1)), lengths)
    onset = np.where(rng.random(n_stays) < 0.08, lengths - 0.5, np.nan)
    onsets = Onsets(series.hour, onset[series.stay], 6)
    table = rng.integers(-30, 30, (lengths.sum(), N_FEATURES), np.int8)
    table[:, :10] += np.int8(6) * (onsets.lead < 8)[:, None]
    prepared = Preparation.learn(["x"], [], series.values, onset > 0, "carried forward")
    split = Split(stays, series, onset > 0, stays, onsets.at_risk, onsets.targets, onset, 6)
    inputs, arguments = (
        Inputs(series, prepared, lambda rows: table if rows is None else table[rows]),
        {"risk_epochs": 8, "device": device},
    )
    fit, unseen = Lstm.fit(EveryHour(inputs, split, stays % 10 > 0, arguments, 0)), stays[::10]
    log_odds = fit.log_odds(inputs.take(unseen), fit.initial_memory(len(unseen)))
    return 1 / (1 + np.exp(-log_odds)), onsets.targets[series.rows_of(unseen)]


def main(device: str = "cuda") -> None:
    torch.set_num_threads(1)
    jobs = {
        **{f"{n} EARLIEST": partial(stack, EarliestClassifier, n) for n in (1, 50, 100, 1000)},
        "100 with a GRU": partial(stack, partial(EarliestClassifier, cell="gru"), 100),
        "100 LSTM-FH": partial(stack, LstmFhClassifier, 100),
        "100 LSTM-s": partial(stack, LstmSClassifier, 100),
        "25 calibrated LSTMs": partial(stack, LstmRiskClassifier, 25),
        "the alarm's LSTM": alarm,
    }
    for each in "cpu", device:  # The first call loads libraries.
        stack(EarliestClassifier, 1, each)
        alarm(each, 300)
    print(torch.cuda.get_device_name() if device.startswith("cuda") else device)
    print(f"{'':20} CPU, s  GPU, s  AUROC: CPU    GPU  largest difference in risk")
    for name, job in jobs.items():
        seconds, risks, aurocs = [], [], []
        for each in "cpu", device:
            started = time.perf_counter()
            found, labels = job(each)
            seconds.append(time.perf_counter() - started)
            risks.append(found)
            aurocs.append(roc_auc_score(labels, found))
        print(
            f"{name:20} {seconds[0]:6.1f} {seconds[1]:7.1f} {aurocs[0]:11.4f} {aurocs[1]:6.4f}  "
            f"{np.abs(risks[0] - risks[1]).max():.0e}",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
