"""The runs: accuracy at each level of noise, and novelty of a class left out of training."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from calchas_model import CalchasClassifier
from pipelines.reproduction.calchas.waveform import CLASSES, Data, bayes_labels, waveforms
from pipelines.runtime.progress import Progress
from pipelines.runtime.workers import run_jobs

VARIANCES = (0.0, 0.5, 1.0, 2.0, 4.0, 8.0)
BREIMAN_VARIANCE = 1.0

PAPER, AUTO = "CALCHAS", "CALCHAS with variation"
TREE, BAYES = "Entropy tree", "Bayes-optimal"
LOGISTIC, TUNED_LOGISTIC = "Logistic regression", "Logistic regression, tuned"
FORMS = {
    PAPER: partial(CalchasClassifier, variation=None),
    AUTO: partial(CalchasClassifier, variation="auto"),
}


@dataclass(frozen=True)
class Design:
    n_runs: int = 5
    n_train: int = 300
    n_test: int = 5000

    @classmethod
    def of(cls, is_quick: bool) -> "Design":
        return cls(n_runs=2, n_test=1000) if is_quick else cls()

    def draw(self, variance: float, run: int) -> tuple[Data, Data]:
        """The training and test series, which every method of a run shares."""
        rng = np.random.default_rng([1995, VARIANCES.index(variance), run])
        return waveforms(self.n_train, rng, variance), waveforms(self.n_test, rng, variance)


def measure_accuracy(design: Design, progress: Progress) -> pd.DataFrame:
    """A row for each noise variance, run and method."""
    jobs = [partial(_accuracy, design, v, run) for v in VARIANCES for run in range(design.n_runs)]
    return pd.concat(run_jobs(jobs, progress), ignore_index=True)


def measure_novelty(design: Design, progress: Progress) -> pd.DataFrame:
    """A row for each run, class left out and form, at Breiman's noise variance."""
    jobs = [partial(_novelty, design, run) for run in range(design.n_runs)]
    return pd.concat(run_jobs(jobs, progress), ignore_index=True)


def _accuracy(design: Design, variance: float, run: int, _: Progress) -> pd.DataFrame:
    train, (X, y) = design.draw(variance, run)
    logistic = partial(LogisticRegression, max_iter=5000)
    models: dict[str, Any] = {name: form() for name, form in FORMS.items()} | {
        TREE: DecisionTreeClassifier(criterion="entropy", random_state=run),
        LOGISTIC: logistic(),
        TUNED_LOGISTIC: GridSearchCV(logistic(), {"C": np.logspace(-3, 2, 6)}, cv=5),
    }
    rows = [(BAYES, np.mean(bayes_labels(X, variance) == y), np.nan)]
    for name, model in models.items():
        start = time.process_time()
        model.fit(*train)
        seconds = time.process_time() - start
        rows.append((name, model.score(X, y), seconds))
    table = pd.DataFrame(rows, columns=["method", "accuracy", "fit_seconds"])
    return table.assign(variance=variance, run=run)


def _novelty(design: Design, run: int, _: Progress) -> pd.DataFrame:
    (X, y), (X_test, y_test) = design.draw(BREIMAN_VARIANCE, run)
    rows = []
    for left_out in CLASSES:
        for name, form in FORMS.items():
            scores = form().fit(X[y != left_out], y[y != left_out]).novelty(X_test)
            rows.append((name, left_out, roc_auc_score(y_test == left_out, scores)))
    return pd.DataFrame(rows, columns=["method", "left_out", "auroc"]).assign(run=run)
