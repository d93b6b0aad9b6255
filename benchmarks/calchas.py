"""The accuracy and speed of CALCHAS's two forms, and the effect of each departure from the paper.

Run it on one core: OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/calchas.py
"""

import argparse
import csv
import io
import tarfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sklearn.metrics import log_loss, roc_auc_score

from calchas_model import CalchasClassifier, _classifier, _noise, _partition, _polynomial
from pipelines.reproduction.calchas.waveform import Data, waveforms

Split = tuple[Data, Data]

N_RUNS = 5
VITALS = ("HR", "RespRate", "NISysABP", "NIDiasABP", "NIMAP")
FORMS = {"the paper's form": None, 'variation="auto"': "auto"}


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


def read_challenge_2012(folder: Path, part: str) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each variable's last value in each of 48 hours, NaN where unmeasured, and death."""
    with (folder / f"Outcomes-{part}.txt").open() as file:
        died = {row["RecordID"]: int(row["In-hospital_death"]) for row in csv.DictReader(file)}
    index = {stay: i for i, stay in enumerate(died)}
    variables: dict[str, np.ndarray] = defaultdict(lambda: np.full((len(died), 48), np.nan))
    with tarfile.open(folder / f"set-{part}.tar.gz") as archive:
        for member in archive:
            if (record := archive.extractfile(member)) is None:
                continue
            stay = index[Path(member.name).stem]
            for clock, name, value in csv.reader(io.TextIOWrapper(record)):
                if name not in ("", "Parameter", "RecordID") and float(value) >= 0:
                    variables[name][stay, min(int(clock[:2]), 47)] = float(value)
    return variables, np.array(list(died.values()))


def select(
    data: tuple[dict[str, np.ndarray], np.ndarray], names: Sequence[str], n_hours: int
) -> Data:
    variables, y = data
    return np.dstack([variables[name][:, :n_hours] for name in names]), y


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


def summarise(splits: list[Split], variation: str | None) -> str:
    rows = []
    for train, (X, y) in splits:
        start = time.process_time()
        model = CalchasClassifier(variation=variation).fit(*train)
        fitted = time.process_time()
        risk = model.predict_proba_path(X)[:, -1]
        seconds = fitted - start, time.process_time() - fitted
        auroc = roc_auc_score(y, risk[:, 1] if risk.shape[1] == 2 else risk, multi_class="ovr")
        accuracy = np.mean(model.classes_[risk.argmax(axis=1)] == y)
        rows.append((accuracy, auroc, log_loss(y, risk), len(model.disjuncts_), *seconds))
    line = "accuracy {:.3f}  AUROC {:.3f}  log loss {:.3f}  {:4.1f} disjuncts  fit {:.2f} s"
    return (line + "  path {:.2f} s").format(*np.mean(rows, axis=0))


def departures() -> dict[str, AbstractContextManager]:
    """Each departure from the paper, undone."""

    def independent(by_class: list[np.ndarray]) -> _noise.Noise:
        return _noise.Noise(_noise.estimate_noise(by_class).variance)

    return {
        "a fit after every series": patch.object(_partition, "GROWTH", 0.0),
        "no revision": patch.object(_partition.Search, "_shorten", lambda _, subsets: subsets),
        "independent errors": patch.object(_classifier, "estimate_noise", independent),
        "a weak variance prior": patch.object(_polynomial, "VARIANCE_PRIOR_WEIGHT", 0.1),
    }


def compare(name: str, splits: list[Split], undo: dict[str, AbstractContextManager]) -> None:
    print(name)
    for form, variation in FORMS.items():
        print(f"  {form:26}{summarise(splits, variation)}", flush=True)
    for change, context in undo.items():
        with context:
            print(f"  {change:26}{summarise(splits, None)}", flush=True)


def measure_growth() -> None:
    for form, variation in FORMS.items():
        seconds = {}
        for n in (90, 900, 9000, 9200):  # the first warms up
            X, y = vital_signs(n, np.random.default_rng(0))
            start = time.process_time()
            CalchasClassifier(variation=variation).fit(X, y)
            seconds[n] = time.process_time() - start
        times = ", ".join(f"{n:,} series {seconds[n]:.2f} s" for n in (900, 9000, 9200))
        print(f"{form}: {times}; {seconds[9000] / seconds[900]:.1f}-fold from 900 to 9,000")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure CALCHAS's accuracy and CPU time.")
    parser.add_argument("--departures", action="store_true", help="undo each departure in turn")
    parser.add_argument("--physionet", type=Path, help="the folder of Challenge 2012's files")
    arguments = parser.parse_args()
    undo = departures() if arguments.departures else {}

    measure_growth()
    compare("Waveform, variance 1", draw_splits(partial(waveforms, variance=1.0), 300), undo)
    compare("Synthetic vital signs", draw_splits(vital_signs, 800), undo)
    if arguments.physionet:
        a, b = (read_challenge_2012(arguments.physionet, part) for part in "ab")
        vitals = select(a, VITALS, 10), select(b, VITALS, 10)
        splits = [balanced_split(*vitals, np.random.default_rng(run)) for run in range(N_RUNS)]
        compare("Challenge 2012, five vital signs, balanced and imputed", splits, undo)
        names = sorted(a[0])
        exact = {"an exact search": patch.object(_partition, "SEARCH_PAIRS", 10**9)}
        everything = [(select(a, names, 48), select(b, names, 48))]
        compare(f"Challenge 2012, all {len(names)} variables", everything, exact if undo else {})


if __name__ == "__main__":
    main()
