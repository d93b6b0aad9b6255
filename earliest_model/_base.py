"""The scikit-learn estimator that every model here is, and fitting many of them at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from earliest_model._conventions import check_names, column_names, without_padding
from earliest_model._data import SeriesLike, Shapes, check_state
from earliest_model._inputs import TrainingSets
from earliest_model._recipe import Trainee
from earliest_model._stream import Decision, Reader, Stream

State = dict[str, np.ndarray]


class Plan(NamedTuple):
    """The networks that one model needs. The model itself changes only in `finish`."""

    trainees: list[Trainee]
    finish: Callable[[], object]


class EarlyClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier that reads a series step by step, and halts."""

    classes_: np.ndarray
    n_timesteps_: int
    n_variables_: int

    @property
    def n_features_in_(self) -> int:
        """The length of `X`'s second axis in training, as scikit-learn counts it."""
        return self.n_timesteps_

    def fit(self, X: SeriesLike, y: ArrayLike) -> Self:
        """Train on `X`, (cases, timesteps, variables) or (cases, timesteps), in any units.

        Series of unequal length go in a list, or are padded with NaN at the end, here and in
        every other method.
        """
        return fit_together([self], [(X, y)])[0]

    def decide(self, X: SeriesLike) -> Decision:
        """Read each series until the model halts. `X` may be shorter than the training series."""
        stream = self.stream()
        stream._advance(self._conformed(X), "X")
        return stream._decision()

    def predict(self, X: SeriesLike) -> np.ndarray:
        """The labels (cases,) of `decide`."""
        return self.decide(X).labels

    def predict_proba(self, X: SeriesLike) -> np.ndarray:
        """The probabilities (cases, classes) of `decide`."""
        return self.decide(X).probabilities

    def predict_proba_path(self, X: SeriesLike) -> np.ndarray:
        """Probabilities (cases, timesteps, classes), each from its prefix alone, halted or not.

        A series that is shorter than the longest keeps its last probabilities.
        """
        return self.stream()._advance(self._conformed(X), "X")

    def stream(self) -> Stream:
        """Start following a set of cases, whose steps then go to the stream's `update`."""
        check_is_fitted(self)
        return Stream(self._reader(), self.classes_, self.n_timesteps_, self.n_variables_)

    def state_dict(self) -> State:
        """A copy of everything learnt. With `get_params()`, it is the whole model."""
        check_is_fitted(self)
        # Labels from pandas are Python objects, which only pickle could store.
        classes = self.classes_.tolist() if self.classes_.dtype == object else self.classes_
        state = {
            "classes": classes,
            "n_timesteps": np.int64(self.n_timesteps_),
            "n_variables": np.int64(self.n_variables_),
            **self._state(),
        }
        if hasattr(self, "feature_names_in_"):
            state["feature_names"] = self.feature_names_in_.tolist()
        return {name: np.array(value, order="C") for name, value in state.items()}

    def load_state_dict(self, state: Mapping[str, np.ndarray]) -> Self:
        """Become the fitted model that gave `state`, which had the same class and settings."""
        arrays = {name: np.array(value) for name, value in state.items()}
        names, n_classes = arrays.pop("feature_names", None), np.size(arrays.get("classes", ()))
        expected: Shapes = {"classes": (n_classes,), "n_timesteps": (), "n_variables": ()}
        header = {name: arrays.pop(name) for name in expected if name in arrays}
        check_state(header, expected)
        n_timesteps, n_variables = int(header["n_timesteps"]), int(header["n_variables"])
        self._load(arrays, n_timesteps, n_variables, n_classes)
        self.classes_ = header["classes"]
        self._set_names(names)
        self.n_timesteps_, self.n_variables_ = n_timesteps, n_variables
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _set_names(self, names: np.ndarray | None) -> None:
        self.__dict__.pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = names.astype(object)

    def _conformed(self, X: SeriesLike) -> SeriesLike:
        check_names(X, getattr(self, "feature_names_in_", None))
        return self._unpadded(X)

    def _unpadded(self, X: SeriesLike, unpad: Callable = without_padding) -> SeriesLike:
        """To a model that can leave a gap out, NaN at the end is one more gap."""
        return X if self.__sklearn_tags__().input_tags.allow_nan else unpad(X)

    @abstractmethod
    def _plan(self, X: SeriesLike, y: ArrayLike, prepared: TrainingSets) -> Plan:
        """Check the settings and the data, and say what is to be trained."""

    @abstractmethod
    def _reader(self) -> Reader:
        """What a new stream runs, under the current settings."""

    @abstractmethod
    def _state(self) -> State:
        """What is learnt, beyond the classes and the shape of the series."""

    @abstractmethod
    def _load(self, state: State, n_timesteps: int, n_variables: int, n_classes: int) -> None:
        """Take back `_state`, or refuse it and change nothing."""


Model = TypeVar("Model", bound=EarlyClassifier)


def fit_together(
    models: Iterable[Model],
    datasets: Iterable[tuple[SeriesLike, ArrayLike]],
    *,
    on_epoch: Callable[[float], object] | None = None,
) -> list[Model]:
    """Fit each model in place on its own `(X, y)`, many times faster than one after another.

    Networks, those inside stopping classifiers included, train as one stack of weights if they
    differ only in their data's values and number of cases, `lam`, `halt_step`, `penalty` and
    `random_state`; others form further stacks. Each model ends as its own `fit` would leave it, up
    to rounding. Arrays that are passed for several networks are prepared and held once.

    `on_epoch` is called after each epoch of each stack with the share of all work that is done.
    """
    models, pairs = list(models), list(datasets)
    _check_pairing(models, pairs)
    prepared = TrainingSets()
    names = [column_names(X) for X, _ in pairs]
    plans = [
        model._plan(model._unpadded(X, prepared.unpadded), y, prepared)
        for model, (X, y) in zip(models, pairs, strict=True)
    ]
    if trainees := [trainee for plan in plans for trainee in plan.trainees]:
        from earliest_model._training import train  # Nothing else needs torch, which loads slowly.

        train(trainees, on_epoch)
    for model, plan, own in zip(models, plans, names, strict=True):
        plan.finish()
        model._set_names(own)
    return models


def _check_pairing(models: list[Any], pairs: list[Any]) -> None:
    for model in models:
        if not isinstance(model, EarlyClassifier):
            raise TypeError(
                f"Expected models from earliest_model, got {type(model).__name__}. "
                "Call that model's own fit."
            )
    if len(set(map(id, models))) < len(models):
        raise ValueError(
            "Expected distinct models, got the same object twice. Copy it with sklearn.base.clone."
        )
    n_pairs = sum(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs)
    if not len(models) == len(pairs) == n_pairs:
        raise ValueError(
            f"Expected one (X, y) pair for each of {len(models)} models, got {n_pairs} pairs in "
            f"{len(pairs)} items. To train all on the same data, pass [(X, y)] * len(models)."
        )
