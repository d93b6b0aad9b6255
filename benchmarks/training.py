"""Training speed of the stacked networks, and EARLIEST's halting on SimpleSignal.

    python benchmarks/training.py speed
    python benchmarks/training.py simple-signal
    python benchmarks/training.py noisy

Speed is in process CPU time on one thread. Compare ratios within a run, not rates between runs.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from earliest_model import EarliestClassifier, LstmFhClassifier, LstmSClassifier, fit_together

N_STEPS, N_VARIABLES, HIDDEN_SIZE, BATCH_SIZE = 10, 5, 10, 32


def simple_signal(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Zeros, with a single 1 in each positive. Also the ideal halting step: at the 1, or last."""
    y = np.arange(n) % 2
    ideal = np.where(y == 1, rng.integers(1, N_STEPS + 1, n), N_STEPS)
    X = np.zeros((n, N_STEPS))
    X[np.arange(n), ideal - 1] = y
    return X, y, ideal


def noisy_series(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each case has its own levels and noise. Positives drift, from a step that differs by case."""
    y = np.arange(n) % 2
    onset = rng.integers(-3, N_STEPS - 2, (n, 1))
    drift = np.clip((np.arange(N_STEPS) - onset) / 3, 0, 1) * y[:, None]
    X = 0.7 * rng.normal(size=(n, 1, N_VARIABLES)) + 0.7 * rng.normal(
        size=(n, N_STEPS, N_VARIABLES)
    )
    return X + drift[:, :, None] * [0.9, 0.7, -0.6, 0, 0], y


def train_plain(X: np.ndarray, y: np.ndarray, epochs: int) -> int:
    """The yardstick: one `nn.LSTM` classifier with no embedding and no halting."""
    series, labels = torch.tensor(X, dtype=torch.float32), torch.tensor(y)
    lstm = torch.nn.LSTM(N_VARIABLES, HIDDEN_SIZE, batch_first=True)
    head = torch.nn.Linear(HIDDEN_SIZE, 2)
    optimiser = torch.optim.RMSprop([*lstm.parameters(), *head.parameters()], lr=0.001)
    for _ in range(epochs):
        for batch in torch.randperm(len(y)).split(BATCH_SIZE):
            logits = head(lstm(series[batch])[0][:, -1])
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(logits, labels[batch]).backward()
            optimiser.step()
    return epochs * len(y)


def train_stack(kind: type, n_models: int, X: np.ndarray, y: np.ndarray, epochs: int) -> int:
    models = [kind(epochs=epochs, random_state=seed) for seed in range(n_models)]
    fit_together(models, [(X, y)] * n_models)
    return n_models * epochs * len(y)


def speed(rounds: int = 5) -> None:
    X, y = noisy_series(1600, np.random.default_rng(0))
    jobs: dict[str, Callable[[], int]] = {
        "1 plain nn.LSTM": partial(train_plain, X, y, 5),
        "1 EARLIEST": partial(train_stack, EarliestClassifier, 1, X, y, 2),
        "10 EARLIEST": partial(train_stack, EarliestClassifier, 10, X, y, 2),
        "100 EARLIEST": partial(train_stack, EarliestClassifier, 100, X, y, 1),
        "100 LSTM-FH": partial(train_stack, LstmFhClassifier, 100, X, y, 1),
        "100 LSTM-s": partial(train_stack, LstmSClassifier, 100, X, y, 1),
    }
    # Jobs take turns, so that a change in the machine's load falls on all of them.
    rates = np.median([[per_second(job) for job in jobs.values()] for _ in range(rounds)], axis=0)
    print(f"{'models':16} {'series/s':>9} {'ratio':>6}")
    for name, rate in zip(jobs, rates, strict=True):
        print(f"{name:16} {rate:9,.0f} {rate / rates[0]:6.1f}")


def per_second(job: Callable[[], int]) -> float:
    start = time.process_time()
    return job() / (time.process_time() - start)


def simple_signal_sweep(n_seeds: int = 10) -> None:
    lams = [0, 0.014, 0.05, 0.1, 0.15]
    rngs = [np.random.default_rng(seed) for seed in range(n_seeds)]
    train = [simple_signal(1600, rng)[:2] for rng in rngs]
    test = [simple_signal(1000, rng) for rng in rngs]
    sweep = [[EarliestClassifier(lam, random_state=s) for s in range(n_seeds)] for lam in lams]
    fit_together([model for models in sweep for model in models], train * len(lams))

    print("  lam  accuracy  mean step  RMSE")
    for lam, models in zip(lams, sweep, strict=True):
        scores = []
        for model, (X, y, ideal) in zip(models, test, strict=True):
            decision = model.decide(X)
            steps = decision.n_steps_seen
            rmse = np.sqrt(np.mean((steps - ideal) ** 2))
            scores.append([np.mean(decision.labels == y), steps.mean(), rmse])
        print("{:.3f} {:9.3f} {:10.2f} {:5.2f}".format(lam, *np.mean(scores, axis=0)))


def noisy_sweep(n_seeds: int = 3) -> None:
    lams = [0, 0.008, 0.012, 0.016, 0.02, 0.025, 0.032, 0.045, 0.07, 0.15]
    X, y = noisy_series(4000, np.random.default_rng(n_seeds))
    for n in (20, 200, 2000):
        train = [noisy_series(n, np.random.default_rng(seed)) for seed in range(n_seeds)]
        grids: dict[str, tuple[type, list]] = {
            "EARLIEST": (EarliestClassifier, lams),
            "LSTM-FH": (LstmFhClassifier, list(range(1, N_STEPS + 1))),
            "LSTM-s": (LstmSClassifier, list(range(1, N_STEPS + 1))),
        }
        print(f"\n{n} training series; lam = {lams}")
        for name, (kind, grid) in grids.items():
            models = [kind(value, random_state=s) for value in grid for s in range(n_seeds)]
            decisions = [model.decide(X) for model in fit_together(models, train * len(grid))]
            scores = np.array([[d.n_steps_seen.mean(), np.mean(d.labels == y)] for d in decisions])
            steps, accuracy = scores.reshape(len(grid), n_seeds, 2).mean(axis=1).T
            print(f"{name:8} mean step", *(f"{value:5.1f}" for value in steps))
            print(f"{'':8} accuracy ", *(f"{value:5.3f}" for value in accuracy))


if __name__ == "__main__":
    benchmarks = {"speed": speed, "simple-signal": simple_signal_sweep, "noisy": noisy_sweep}
    parser = argparse.ArgumentParser(description="Benchmark the recurrent classifiers.")
    parser.add_argument("benchmark", choices=benchmarks, nargs="?", default="speed")
    torch.set_num_threads(1)
    benchmarks[parser.parse_args().benchmark]()
