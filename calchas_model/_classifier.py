"""The scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted

from calchas_model._description import describe
from calchas_model._evidence import Evidence
from calchas_model._model import Model
from calchas_model._noise import VARIANCE_FLOOR, Noise, estimate_noise
from calchas_model._partition import induce_k_models
from calchas_model._scaling import Scaling
from calchas_model._stream import Decision, Stream
from calchas_model._validation import (
    check_halt_step,
    check_integer,
    check_labels,
    check_noise_variance,
    check_prefix,
    check_series,
    check_variables,
    column_names,
)
from calchas_model._variation import induce_with_variation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# On average. With fewer, variation cannot be told from class, and the paper's form is fitted.
_MIN_SERIES_PER_CLASS = 5
_BATCH_SIZE = 1024  # cases, whose filters then stay in the processor's cache


class CalchasClassifier(ClassifierMixin, BaseEstimator):
    """Describe each class by a few noisy piecewise polynomials, chosen by message length.

    `X` is (cases, timesteps, variables), or (cases, timesteps) for one variable. NaN is a
    missing value and is left out of the likelihood, as are the steps after a prefix.

    Parameters
    ----------
    halt_step : int or None, default=None
        The number of steps after which `decide` halts; None is all of them. Training does not
        depend on it, so it can be changed on a fitted model.
    variation : "auto" or None, default=None
        None is the paper's method. With "auto", a disjunct also has the directions of variation
        that shorten the message, and is scored by its density. That takes five series a class.
    max_degree : int, default=3
        The highest degree of a piece.
    noise_variance : float, array of shape (variables,) or None, default=None
        The expected variance of the noise in the input's units. If given, errors are taken to be
        independent from step to step, as in the paper. None estimates the noise, which
        `variation="auto"` always does.
    significance : float, default=0.01
        The level of the chi-square test that admits a series to a disjunct, in the paper's form.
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
        variation: Literal["auto"] | None = None,
        max_degree: int = 3,
        noise_variance: ArrayLike | None = None,
        significance: float = 0.01,
        random_state: int | None = None,
    ) -> None:
        self.halt_step = halt_step
        self.variation = variation
        self.max_degree = max_degree
        self.noise_variance = noise_variance
        self.significance = significance
        self.random_state = random_state

    @property
    def n_features_in_(self) -> int:
        """The length of `X`'s second axis in training, as scikit-learn counts it."""
        return self.n_timesteps_

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Induce a k-model for each class."""
        names, series = column_names(X), check_series(X)
        n_cases, n_timesteps, _ = series.shape
        classes, encoded = check_labels(y, n_cases)
        check_halt_step(self.halt_step, n_timesteps)
        max_degree = check_integer("max_degree", self.max_degree, 0)
        if not (isinstance(self.significance, Real) and 0 < self.significance < 1):
            raise ValueError(f"significance must lie between 0 and 1, got {self.significance!r}.")
        if self.variation not in (None, "auto"):
            raise ValueError(f'variation must be "auto" or None, got {self.variation!r}.')
        if self.variation and self.noise_variance is not None:
            raise ValueError('variation="auto" learns the noise. Leave noise_variance at None.')
        if np.isnan(series).all():
            raise ValueError("Expected some finite values in X, got only NaN. Check its source.")

        scaling = Scaling.fit(series)
        by_class = [scaling.standardise(series[encoded == c]) for c in range(len(classes))]
        if self.variation and n_cases >= _MIN_SERIES_PER_CLASS * len(classes):
            processes = induce_with_variation(by_class, max_degree)
            variance = np.average(processes.variance[:, 0], axis=0, weights=processes.n_series)
        else:
            noise = self._expected_noise(by_class, scaling)
            processes = induce_k_models(by_class, max_degree, noise, self.significance)
            variance = noise.variance
        return self._set_model(Model(classes, variance, scaling, processes), names)

    def predict_proba_path(self, X: ArrayLike) -> np.ndarray:
        """Probabilities (cases, timesteps, classes), each step from its prefix alone."""
        series = self._check_prefix(X)
        n_cases, n_steps, _ = series.shape
        path = np.empty((n_cases, n_steps, len(self.classes_)))
        for cases in gen_batches(n_cases, _BATCH_SIZE):
            evidence = Evidence(self._model, len(series[cases]))
            for step in range(n_steps):
                evidence.add(series[cases, step])
                path[cases, step] = evidence.probabilities()
        return path

    def novelty(self, X: ArrayLike) -> np.ndarray:
        """How badly each series fits every class, on all the steps given: (cases,), from 0 up.

        It is -log10 of the chi-square tail under the disjunct that fits best. Real series have
        heavier tails than that, so set a threshold on held-out series of the known classes.
        """
        series = self._check_prefix(X)
        evidence = Evidence(self._model, len(series))
        for step in range(series.shape[1]):
            evidence.add(series[:, step])
        return evidence.novelty()

    def describe(self, variables: Sequence[str] | None = None) -> str:
        """Each class's curves in words. `variables` names the last axis of X."""
        check_is_fitted(self)
        return describe(self.disjuncts_, check_variables(variables, self.n_variables_))

    def plot(self, variables: Sequence[str] | None = None) -> "Figure":
        """Each class's curves, with a band of one standard deviation. Needs Matplotlib."""
        from calchas_model._plot import plot

        check_is_fitted(self)
        return plot(self.disjuncts_, check_variables(variables, self.n_variables_))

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
        names = getattr(self, "feature_names_in_", None)
        return self._model.to_state() | (
            {} if names is None else {"feature_names": names.astype(str)}
        )

    def load_state_dict(self, state: Mapping[str, np.ndarray]) -> Self:
        """Become the fitted model that `state_dict` described."""
        learnt = {name: array for name, array in state.items() if name != "feature_names"}
        return self._set_model(Model.from_state(learnt), state.get("feature_names"))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags

    def _expected_noise(self, by_class: list[np.ndarray], scaling: Scaling) -> Noise:
        if self.noise_variance is None:
            return estimate_noise(by_class)
        given = check_noise_variance(self.noise_variance, len(scaling.scale))
        with np.errstate(over="ignore"):
            variance = (np.sqrt(given) / scaling.scale) ** 2
        return Noise(np.clip(variance, VARIANCE_FLOOR, 1 / VARIANCE_FLOOR))

    def _set_model(self, model: Model, names: np.ndarray | None) -> Self:
        self.__dict__.pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = names.astype(object)
        self._model = model
        self.classes_ = model.classes
        self.disjuncts_ = [model.disjunct(i) for i in range(len(model.processes.owner))]
        self.noise_variance_ = model.in_input_units(model.noise_variance)
        self.n_timesteps_, self.n_variables_ = model.n_timesteps, model.n_variables
        return self

    def _check_prefix(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        names, trained = column_names(X), getattr(self, "feature_names_in_", None)
        if not (names is None or trained is None or np.array_equal(names, trained[: len(names)])):
            raise ValueError(
                "The feature names should match those that were passed during fit, in the same "
                "order. Pass X[model.feature_names_in_]."
            )
        return check_prefix(X, self.n_timesteps_, self.n_variables_)
