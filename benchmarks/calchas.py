"""CALCHAS's accuracy and fit time, and the effect of each departure from the paper.

Run it on one core: OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/calchas.py
"""

import argparse
import csv
import io
import tarfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from calchas_model import CalchasClassifier, _classifier, _noise, _partition, _polynomial
from pipelines.reproduction.calchas.waveform import Data, waveforms

Split = tuple[Data, Data]

N_RUNS = 5
VITALS = ("HR", "RespRate", "SysABP", "DiasABP", "MAP")


def vital_signs(n: int, rng: np.random.Generator, n_hours: int = 10) -> Data:
    """Synthetic vitals: patient baselines, lasting noise, linked pressures and filled gaps."""
    level, spread = np.array([86, 19, 120, 60, 79]), np.array([14, 4, 16, 10, 11])
    correlation = np.eye(5)
    correlation[2:, 2:] = [[1, 0.5, 0.8], [0.5, 1, 0.85], [0.8, 0.85, 1]]
    draws = rng.normal(size=(n, n_hours + 1, 5)) @ np.linalg.cholesky(correlation).T
    baseline, noise = draws[:, :1], draws[:, 1:]
    for hour in range(1, n_hours):
        noise[:, hour] = 0.8 * noise[:, hour - 1] + 0.6 * noise[:, hour]
    y = np.arange(n) % 2
    drift = np.linspace(0.2, 0.7, n_hours)[:, None] * [1, 1, -1, -0.6, -0.8]
    X = level + spread * (baseline + 0.6 * noise + y[:, None, None] * drift)
    missing = (rng.random(X.shape) < 0.15) | (rng.random((n, 1, 5)) < 0.05)
    return np.where(missing, X.mean(axis=(0, 1)), X), y


def read_challenge_2012(folder: Path, part: str, n_hours: int = 10) -> Data:
    """Hourly means of five vital signs, NaN where unmeasured, and death in hospital."""
    with (folder / f"Outcomes-{part}.txt").open() as file:
        died = {row["RecordID"]: int(row["In-hospital_death"]) for row in csv.DictReader(file)}
    index = {stay: i for i, stay in enumerate(died)}
    sums, counts = np.zeros((2, len(died), n_hours, len(VITALS)))
    with tarfile.open(folder / f"set-{part}.tar.gz") as archive:
        for member in archive:
            if (record := archive.extractfile(member)) is None:
                continue
            stay = index[Path(member.name).stem]
            for clock, name, value in csv.reader(io.TextIOWrapper(record)):
                name = {"NISysABP": "SysABP", "NIDiasABP": "DiasABP", "NIMAP": "MAP"}.get(
                    name, name
                )
                if name in VITALS and int(clock[:2]) < n_hours and 0 < float(value) < 300:
                    cell = stay, int(clock[:2]), VITALS.index(name)
                    sums[cell] += float(value)
                    counts[cell] += 1
    return sums / np.where(counts > 0, counts, np.nan), np.array(list(died.values()))


def balanced_split(train: Data, test: Data, rng: np.random.Generator) -> Split:
    """Draw as many negatives as positives, and fill gaps with the training mean."""

    def balance(X: np.ndarray, y: np.ndarray) -> Data:
        negatives = rng.choice(np.flatnonzero(y == 0), y.sum(), replace=False)
        rows = np.concatenate([negatives, np.flatnonzero(y)])
        return X[rows], y[rows]

    (X, y), (X_test, y_test) = balance(*train), balance(*test)
    mean = np.nanmean(X, axis=(0, 1))
    return (np.where(np.isnan(X), mean, X), y), (np.where(np.isnan(X_test), mean, X_test), y_test)


def draw_splits(generate: Callable[..., Data], n_train: int) -> list[Split]:
    rngs = map(np.random.default_rng, range(N_RUNS))
    return [(generate(n_train, rng), generate(5000, rng)) for rng in rngs]


def timed_fit(X: np.ndarray, y: np.ndarray) -> tuple[CalchasClassifier, float]:
    start = time.process_time()
    return CalchasClassifier().fit(X, y), time.process_time() - start


def summarise(splits: list[Split]) -> str:
    rows = []
    for train, (X, y) in splits:
        model, seconds = timed_fit(*train)
        risk = model.predict_proba(X)
        auroc = roc_auc_score(y, risk[:, 1] if risk.shape[1] == 2 else risk, multi_class="ovr")
        rows.append((model.score(X, y), auroc, len(model.disjuncts_), seconds))
    return "accuracy {:.3f}  AUROC {:.3f}  {:5.1f} disjuncts  {:.2f} s".format(*np.mean(rows, 0))


def tree_accuracy(splits: list[Split]) -> float:
    tree = DecisionTreeClassifier(criterion="entropy", random_state=0)
    flat = [[(X.reshape(len(X), -1), y) for X, y in split] for split in splits]
    return float(np.mean([tree.fit(*train).score(*test) for train, test in flat]))


def departures() -> dict[str, AbstractContextManager]:
    """Each departure from the paper, undone."""

    def independent(by_class: list[np.ndarray]) -> _noise.Noise:
        return _noise.Noise(_noise.estimate_noise(by_class).variance)

    return {
        "a fit after every series": patch.object(_partition, "GROWTH", 0.0),
        "greedy growth alone": patch.object(
            _partition, "_shorten", lambda _, subsets, *__: subsets
        ),
        "independent errors": patch.object(_classifier, "estimate_noise", independent),
        "a weak variance prior": patch.object(_polynomial, "VARIANCE_PRIOR_WEIGHT", 0.1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure CALCHAS's accuracy and fit time.")
    parser.add_argument("--departures", action="store_true", help="undo each departure in turn")
    parser.add_argument("--physionet", type=Path, help="the folder of Challenge 2012's files")
    arguments = parser.parse_args()

    problems = {
        "waveform, variance 1": draw_splits(partial(waveforms, variance=1.0), 300),
        "synthetic vital signs": draw_splits(vital_signs, 800),
    }
    if arguments.physionet:
        train, test = (read_challenge_2012(arguments.physionet, part) for part in "ab")
        rngs = map(np.random.default_rng, range(N_RUNS))
        problems["Challenge 2012"] = [balanced_split(train, test, rng) for rng in rngs]

    print(f"Means of {N_RUNS} runs. Times are the process's CPU time for one fit.")
    for name, splits in problems.items():
        print(f"{name:28}{summarise(splits)}  (entropy tree {tree_accuracy(splits):.3f})")
        for change, context in departures().items() if arguments.departures else ():
            with context:
                print(f"  {change:26}{summarise(splits)}")
    for n, n_hours in [(16, 10), (920, 10), (9200, 10), (9200, 48)]:
        _, seconds = timed_fit(*vital_signs(n, np.random.default_rng(0), n_hours))
        print(f"{n:5} synthetic series of {n_hours} steps and 5 variables: {seconds:.2f} s")


if __name__ == "__main__":
    main()
