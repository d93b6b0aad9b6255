"""Training speed of the stacked networks, and EARLIEST's halting on noisy series.

    python benchmarks/training.py speed
    python benchmarks/training.py cores
    python benchmarks/training.py noisy

`speed` is in process CPU time on one thread. Compare ratios within a run, not rates between runs.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import loky
import numpy as np
import torch

from earliest_model import EarliestClassifier, LstmFhClassifier, LstmSClassifier, fit_together
from pipelines.runtime.progress import Progress, unwatched
from pipelines.runtime.workers import run_jobs

N_STEPS, N_VARIABLES, HIDDEN_SIZE, BATCH_SIZE = 10, 5, 10, 32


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


def train_stack(kind: Callable, n_models: int, X: np.ndarray, y: np.ndarray, epochs: int) -> int:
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
        "100 with a GRU": partial(
            train_stack, partial(EarliestClassifier, cell="gru"), 100, X, y, 1
        ),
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


def cores(rounds: int = 3) -> None:
    """The same two stacks by the wall clock: in turn, side by side, and among busy processes."""
    X, y = noisy_series(1600, np.random.default_rng(0))
    stack = partial(train_job, X, y)

    def seconds(*calls: list[Callable[[Progress], int]]) -> float:
        start = time.perf_counter()
        for jobs in calls:
            run_jobs(jobs, unwatched)
        return time.perf_counter() - start

    seconds([stack, stack])  # starts the workers
    times = []
    for _ in range(rounds):
        in_turn, together = seconds([stack], [stack]), seconds([stack, stack])
        with busy_cores():
            times.append([in_turn, together, seconds([stack, stack])])
    in_turn, together, busy = np.median(times, axis=0)
    print(f"two cores are {in_turn / together:.2f} times as fast as one")
    print(f"with a busy process on each core, it takes {busy / together:.2f} times as long")


def train_job(X: np.ndarray, y: np.ndarray, progress: Progress) -> int:
    return train_stack(EarliestClassifier, 100, X, y, epochs=3)


@contextmanager
def busy_cores() -> Iterator[None]:
    command = [sys.executable, "-c", "while True: pass"]
    rivals = [subprocess.Popen(command) for _ in range(loky.cpu_count())]
    try:
        yield
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()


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
    benchmarks = {"speed": speed, "cores": cores, "noisy": noisy_sweep}
    parser = argparse.ArgumentParser(description="Benchmark the recurrent classifiers.")
    parser.add_argument("benchmark", choices=benchmarks, nargs="?", default="speed")
    torch.set_num_threads(1)
    benchmarks[parser.parse_args().benchmark]()
