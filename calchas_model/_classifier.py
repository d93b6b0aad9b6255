"""The scikit-learn estimator."""

from collections.abc import Mapping
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from calchas_model._model import Model
from calchas_model._noise import VARIANCE_FLOOR, Noise, estimate_noise
from calchas_model._partition import induce_k_model
from calchas_model._piecewise import CurveFitter
from calchas_model._scaling import Scaling
from calchas_model._stream import Decision, Stream
from calchas_model._validation import (
    check_halt_step,
    check_integer,
    check_labels,
    check_noise_variance,
    check_prefix,
    check_series,
)


class CalchasClassifier(ClassifierMixin, BaseEstimator):
    """Describe each class by a few noisy piecewise polynomials, chosen by message length.

    `X` is (cases, timesteps, variables), or (cases, timesteps) for one variable. Variables count
    as independent given a disjunct, and a prefix is scored on the steps seen.

    Parameters
    ----------
    halt_step : int or None, default=None
        The number of steps after which `decide` halts; None is all of them. Training does not
        depend on it, so it can be changed on a fitted model.
    max_degree : int, default=3
        The highest degree of a piece.
    noise_variance : float, array of shape (variables,) or None, default=None
        The expected variance of the noise in the input's units. If given, errors are taken to be
        independent from step to step, as in the paper. None estimates the noise.
    significance : float, default=0.01
        The level of the chi-square test that admits a series to a disjunct.
    random_state : int or None, default=None
        Unused, since training is deterministic.

    Attributes
    ----------
    classes_ : array of shape (classes,)
    disjuncts_ : list of Disjunct, in the order of `classes_` and then largest first
    noise_variance_ : array of shape (variables,), as given or estimated
    n_timesteps_, n_variables_ : int

    References
    ----------
    S. Manganaris, "Bayesian Induction of Features in Temporal Domains", 1995.
    """

    def __init__(
        self,
        halt_step: int | None = None,
        *,
        max_degree: int = 3,
        noise_variance: ArrayLike | None = None,
        significance: float = 0.01,
        random_state: int | None = None,
    ) -> None:
        self.halt_step = halt_step
        self.max_degree = max_degree
        self.noise_variance = noise_variance
        self.significance = significance
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Induce a k-model for each class."""
        series = check_series(X)
        n_cases, n_timesteps, _ = series.shape
        classes, encoded = check_labels(y, n_cases)
        check_halt_step(self.halt_step, n_timesteps)
        max_degree = check_integer("max_degree", self.max_degree, 0)
        if not (isinstance(self.significance, Real) and 0 < self.significance < 1):
            raise ValueError(f"significance must lie between 0 and 1, got {self.significance!r}.")

        scaling = Scaling.fit(series)
        by_class = [scaling.standardise(series[encoded == c]) for c in range(len(classes))]
        noise = self._expected_noise(by_class, scaling)
        fitter = CurveFitter(n_timesteps, max_degree, noise.variance)
        n_points = n_timesteps * int(scaling.varies.sum())
        k_models = [
            induce_k_model(members, fitter, self.significance, noise.redundancy, n_points)
            for members in by_class
        ]

        subsets = [subset for k_model in k_models for subset in k_model]
        model = Model(
            classes=classes,
            scaling=scaling,
            noise_variance=noise.variance,
            disjunct_class=np.repeat(np.arange(len(classes)), [len(k) for k in k_models]),
            disjunct_n_series=np.array([len(s.members) for s in subsets]),
            disjunct_mean=np.stack([s.curve.mean for s in subsets]),
            disjunct_variance=np.stack([s.curve.variance for s in subsets]),
            disjunct_piece_degree=np.stack([s.curve.piece_degree for s in subsets]),
        )
        return self._set_model(model)

    def predict_proba_path(self, X: ArrayLike) -> np.ndarray:
        """Probabilities (cases, timesteps, classes), each step from its prefix alone."""
        series = self._check_prefix(X)
        n_cases, n_steps, _ = series.shape
        path = np.empty((n_cases, n_steps, len(self.classes_)))
        chi_square = np.zeros((n_cases, len(self.disjuncts_)))
        for step in range(n_steps):
            chi_square += self._model.chi_square_terms(series[:, step], step)
            path[:, step] = self._model.posterior(chi_square, step + 1)
        return path

    def decide(self, X: ArrayLike) -> Decision:
        """The call at `halt_step`, or a provisional one if X ends before it."""
        return self.stream().update(self._check_prefix(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The labels of `decide`."""
        return self.decide(X).labels

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probabilities of `decide`."""
        return self.decide(X).probabilities

    def stream(self) -> Stream:
        """A new stream, whose `update(next_steps)` agrees with `decide` on all steps so far."""
        check_is_fitted(self)
        return Stream(self._model, check_halt_step(self.halt_step, self.n_timesteps_))

    def state_dict(self) -> dict[str, np.ndarray]:
        """A copy of everything learnt, as plain arrays. The settings are in `get_params`."""
        check_is_fitted(self)
        return self._model.to_state()

    def load_state_dict(self, state: Mapping[str, np.ndarray]) -> Self:
        """Become the fitted model that `state_dict` described."""
        return self._set_model(Model.from_state(state))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _expected_noise(self, by_class: list[np.ndarray], scaling: Scaling) -> Noise:
        if self.noise_variance is None:
            return estimate_noise(by_class)
        given = check_noise_variance(self.noise_variance, len(scaling.scale))
        with np.errstate(over="ignore"):
            variance = (np.sqrt(given) / scaling.scale) ** 2
        return Noise(np.clip(variance, VARIANCE_FLOOR, 1 / VARIANCE_FLOOR))

    def _set_model(self, model: Model) -> Self:
        self._model = model
        self.classes_ = model.classes
        self.disjuncts_ = [model.disjunct(i) for i in range(len(model.disjunct_class))]
        self.noise_variance_ = model.in_input_units(model.noise_variance)
        self.n_timesteps_, self.n_variables_ = model.n_timesteps, model.n_variables
        return self

    def _check_prefix(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return check_prefix(X, self.n_timesteps_, self.n_variables_)
