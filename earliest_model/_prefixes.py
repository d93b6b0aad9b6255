"""Let a plain scikit-learn classifier give probabilities at each step."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from earliest_model._convolution import checkpoints
from earliest_model._data import SeriesLike, as_series

_N_CHECKPOINTS = 24


class Prefixes(BaseEstimator):
    """A clone for each checkpoint reads the steps so far as one row. It holds until the next."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: SeriesLike, y: np.ndarray) -> Self:
        values = as_series(X).values
        n_steps = values.shape[1]
        few = n_steps <= _N_CHECKPOINTS
        self.steps_ = np.arange(1, n_steps + 1) if few else checkpoints(n_steps, _N_CHECKPOINTS)
        self.clones_ = [clone(self.estimator).fit(_rows(values, n), y) for n in self.steps_]
        return self

    def predict_proba_path(self, X: SeriesLike) -> np.ndarray:
        values = as_series(X).values
        pairs = zip(self.clones_, self.steps_[self.steps_ <= values.shape[1]], strict=False)
        found = np.stack([each.predict_proba(_rows(values, n)) for each, n in pairs], axis=1)
        return found[:, np.searchsorted(self.steps_, np.arange(values.shape[1]) + 1, "right") - 1]


def _rows(values: np.ndarray, n_steps: int) -> np.ndarray:
    return values[:, :n_steps].reshape(len(values), -1)
