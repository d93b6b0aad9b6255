"""A risk model for long or few series: random convolutions, and ridge regression at checkpoints."""

from dataclasses import asdict
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.linear_model import RidgeCV

from earliest_model._base import EarlyClassifier, Plan, State
from earliest_model._data import (
    RandomState,
    Series,
    SeriesLike,
    as_series,
    check_count,
    check_finite,
    check_state,
    encode_labels,
    own_generator,
)
from earliest_model._inputs import Scaling, TrainingSets
from earliest_model._kernels import N_BIASES, N_TAPS, Kernels, Pool
from earliest_model._stream import Reader

_PENALTIES = np.geomspace(1e-3, 10, 9)
"""For each feature."""
_MOST_CASES = 1500
"""A ridge fit's time grows with their cube. Any others only calibrate it."""


def checkpoints(n_timesteps: int, n_checkpoints: int) -> np.ndarray:
    """Counts of steps, from the first to the last, and closer together early on."""
    spread = np.linspace(0, 1, n_checkpoints) ** 2
    return np.union1d(np.rint(1 + (n_timesteps - 1) * spread).astype(int), [n_timesteps])


class ConvolutionClassifier(EarlyClassifier):
    """Probabilities at each step from causal random convolutions. It halts at the last step.

    They are renewed at each checkpoint, and held in between. Each checkpoint's ridge penalty and
    temperature are chosen on leave-one-out scores. Its time grows in step with the series' length.

    Parameters
    ----------
    n_kernels : about how many convolutions to draw. Each gives six features.
    n_checkpoints : at most how many times the probabilities are renewed.
    random_state : seeds the kernels.

    Attributes
    ----------
    classes_, n_timesteps_, n_variables_ : as in `EarliestClassifier`.
    """

    def __init__(
        self, *, n_kernels: int = 1200, n_checkpoints: int = 30, random_state: RandomState = None
    ) -> None:
        self.n_kernels = n_kernels
        self.n_checkpoints = n_checkpoints
        self.random_state = random_state

    def _plan(self, X: SeriesLike, y: ArrayLike, prepared: TrainingSets) -> Plan:
        series = as_series(X)
        return Plan([], partial(self._fit_held_out, series, *encode_labels(y, len(series.values))))

    def _fit_held_out(self, series: Series, classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """(cases, checkpoints, classes): each case's probabilities, had it not been trained on."""
        check_finite(series.values)
        rng, scaling = own_generator(self.random_state), Scaling.fit(series)
        values = (series.values - scaling.mean) / scaling.scale
        steps = checkpoints(values.shape[1], check_count("n_checkpoints", self.n_checkpoints))
        kernels = Kernels.draw(values, check_count("n_kernels", self.n_kernels), rng)
        pool, is_trained = Pool(kernels, values[:, :1]), rng.permutation(len(labels)) < _MOST_CASES
        fits = []
        for piece in np.split(values, steps[:-1], axis=1):
            pool.add(piece)
            fits.append(_ridge(pool.features(), labels, len(classes), is_trained))
        slopes, intercepts, held_out = map(np.stack, zip(*fits, strict=True))
        self._learnt = asdict(kernels) | asdict(scaling)
        self._learnt |= {"steps": steps, "slopes": slopes, "intercepts": intercepts}
        self.classes_, (_, self.n_timesteps_, self.n_variables_) = classes, values.shape
        return held_out.swapaxes(0, 1)

    def _reader(self) -> Reader:
        return _ConvolutionReader(self._learnt)

    def _state(self) -> State:
        return self._learnt

    def _load(self, state: State, n_timesteps: int, n_variables: int, n_classes: int) -> None:
        n_dilations, n_steps = (np.size(state.get(name, ())) for name in ("dilations", "steps"))
        n_kernels = np.size(state.get("biases", ())) // max(1, n_dilations * N_BIASES)
        shapes = {
            "dilations": (n_dilations,),
            "weights": (n_dilations, N_TAPS * n_variables, n_kernels),
            "biases": (n_dilations, N_BIASES, n_kernels),
            "steps": (n_steps,),
            "slopes": (n_steps, n_dilations * n_kernels * (N_BIASES + 3), n_classes),
            "intercepts": (n_steps, n_classes),
        }
        check_state(state, {**shapes, "mean": (n_variables,), "scale": (n_variables,)})
        self._learnt = state


def _ridge(
    features: np.ndarray, labels: np.ndarray, n_classes: int, is_trained: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Slopes and intercepts that give logits, and each case's held-out probabilities."""
    spread = features.std(axis=0)
    scale = np.where(spread > 1e-9, spread, np.inf)
    table, targets = features / scale, np.eye(n_classes)[labels]
    # With a scorer, the stored results are the leave-one-out predictions themselves.
    ridge = RidgeCV(
        _PENALTIES * table.shape[1], scoring="neg_mean_squared_error", store_cv_results=True
    )
    ridge.fit(table[is_trained], targets[is_trained])
    scores = ridge.predict(table)
    scores[is_trained] = ridge.cv_results_[..., np.argmin(abs(ridge.alphas - ridge.alpha_))]

    # Scores only move the classes' shares, and smoothed targets keep a clean split from certainty.
    shares, smoothed = (
        targets.mean(axis=0),
        (len(labels) * targets + 1 / n_classes) / (len(labels) + 1),
    )

    def logits(sharpness: float) -> np.ndarray:
        return np.log(shares) + sharpness * (scores - shares)

    def loss(sharpness: float) -> float:
        return -(smoothed * log_softmax(logits(sharpness), axis=1)).sum()

    sharpness = minimize_scalar(loss, bounds=(0, 50)).x
    intercepts = np.log(shares) + sharpness * (ridge.intercept_ - shares)
    return sharpness * (ridge.coef_ / scale).T, intercepts, softmax(logits(sharpness), axis=1)


class _ConvolutionReader(Reader):
    def __init__(self, learnt: State) -> None:
        self._learnt, self._n_steps = learnt, 0

    def read(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        check_finite(steps)
        learnt = self._learnt
        values = (steps - learnt["mean"]) / learnt["scale"]
        if self._n_steps == 0:
            kernels = Kernels(learnt["dilations"], learnt["weights"], learnt["biases"])
            self._pool = Pool(kernels, values[:, :1])
        cuts, path = learnt["steps"] - self._n_steps, []
        for piece in np.split(values, cuts[(cuts > 0) & (cuts < values.shape[1])], axis=1):
            self._pool.add(piece)
            self._n_steps += piece.shape[1]
            path += [self._latest] * (piece.shape[1] - 1) if piece.shape[1] > 1 else []
            for at in np.flatnonzero(learnt["steps"] == self._n_steps):
                logits = self._pool.features() @ learnt["slopes"][at] + learnt["intercepts"][at]
                self._latest: np.ndarray = softmax(logits, axis=1)
            path.append(self._latest)
        return np.stack(path, axis=1), np.zeros(steps.shape[:2], bool)
