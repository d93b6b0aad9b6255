"""The scikit-learn estimator that the three networks share, and fitting many of them at once."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from earliest_model._data import TrainingSet, check_count, check_number, own_generator
from earliest_model._network import Shapes, initial_weights, one_thread, weight_shapes
from earliest_model._stream import Decision, Stream
from earliest_model._training import Recipe, Trainee, train

RandomState = int | np.random.RandomState | np.random.Generator | None


class RecurrentClassifier(ClassifierMixin, BaseEstimator, ABC):
    """An LSTM classifier that halts. A subclass gives the loss, and the setting that steers it."""

    hidden_size: int
    epochs: int
    batch_size: int
    learning_rate: float
    random_state: RandomState

    _loss: ClassVar[staticmethod]
    _extra_heads: ClassVar[Mapping[str, int]] = {}

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train on `X`, (cases, timesteps, variables) or (cases, timesteps), in any units."""
        return fit_together([self], [(X, y)])[0]

    def decide(self, X: ArrayLike) -> Decision:
        """Read each series until the model halts. `X` may be shorter than the training series."""
        stream = self.stream()
        stream._advance(X, "X")
        return stream._decision()

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The labels (cases,) of `decide`."""
        return self.decide(X).labels

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probabilities (cases, classes) of `decide`."""
        return self.decide(X).probabilities

    def predict_proba_path(self, X: ArrayLike) -> np.ndarray:
        """Probabilities (cases, timesteps, classes), each from its prefix alone, halted or not."""
        return self.stream()._advance(X, "X")

    def stream(self) -> Stream:
        """Start following a set of cases, whose steps then go to the stream's `update`."""
        check_is_fitted(self)
        return Stream(
            self.weights_,
            mean=self.mean_,
            scale=self.scale_,
            classes=self.classes_,
            n_timesteps=self.n_timesteps_,
            deadline=self._deadline(self.n_timesteps_),
        )

    def state_dict(self) -> dict[str, np.ndarray]:
        """A copy of everything learnt. With `get_params()`, it is the whole model."""
        check_is_fitted(self)
        # Labels from pandas are Python objects, which only pickle could store.
        classes = self.classes_.tolist() if self.classes_.dtype == object else self.classes_
        state = {
            "classes": classes,
            "n_timesteps": np.int64(self.n_timesteps_),
            "input.mean": self.mean_,
            "input.scale": self.scale_,
            **self.weights_,
        }
        return {name: np.array(value, order="C") for name, value in state.items()}

    def load_state_dict(self, state: Mapping[str, np.ndarray]) -> Self:
        """Become the fitted model that gave `state`, which had the same class and settings."""
        arrays = {name: np.array(value) for name, value in state.items()}
        n_variables, n_classes = (np.size(arrays.get(k, ())) for k in ("input.mean", "classes"))
        shapes = self._weight_shapes(n_variables, n_classes)
        expected = shapes | {"classes": (n_classes,), "n_timesteps": ()}
        expected |= {"input.mean": (n_variables,), "input.scale": (n_variables,)}
        for name in sorted(expected.keys() | arrays.keys()):
            found = arrays[name].shape if name in arrays else "absent"
            if found != expected.get(name):
                raise ValueError(
                    f"Expected state[{name!r}] to be {expected.get(name, 'absent')}, got {found}. "
                    "Load a whole state_dict() into a model of the same class and hidden_size."
                )
        self.classes_, self.n_timesteps_ = arrays["classes"], int(arrays["n_timesteps"])
        self.mean_, self.scale_ = arrays["input.mean"], arrays["input.scale"]
        self.weights_ = {name: arrays[name] for name in shapes}
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    @abstractmethod
    def _setting(self, n_timesteps: int) -> float:
        """The checked value that the loss reads, which may differ within a stack."""

    def _deadline(self, n_timesteps: int) -> int:
        """The step, counted from 1, at which every case that still waits is halted."""
        return n_timesteps

    def _weight_shapes(self, n_variables: int, n_classes: int) -> Shapes:
        heads = {"discriminator": n_classes, **self._extra_heads}
        return weight_shapes(n_variables, check_count("hidden_size", self.hidden_size), heads)

    def _trainee(self, data: TrainingSet) -> Trainee:
        """Check the settings and draw the first weights. The model itself does not change."""
        _, n_timesteps, n_variables = data.series.shape
        shapes = self._weight_shapes(n_variables, len(data.classes))
        recipe = Recipe(
            loss=self._loss,
            series_shape=(n_timesteps, n_variables),
            weight_shapes=tuple(shapes.items()),
            epochs=check_count("epochs", self.epochs),
            batch_size=check_count("batch_size", self.batch_size),
            learning_rate=check_number("learning_rate", self.learning_rate, allow_zero=False),
        )
        rng = own_generator(self.random_state)
        weights = initial_weights(shapes, rng)
        # A constant's weights get no gradient. Left random, they would add noise once it varies.
        weights["embedding.weight"][:, data.constant] = 0
        return Trainee(recipe, data, self._setting(n_timesteps), rng, weights)

    def _adopt(self, trainee: Trainee) -> None:
        data = trainee.data
        self.classes_, self.n_timesteps_ = data.classes.copy(), data.series.shape[1]
        self.mean_, self.scale_ = data.mean.copy(), data.scale.copy()
        self.weights_ = trainee.weights


Model = TypeVar("Model", bound=RecurrentClassifier)


def fit_together(
    models: Iterable[Model],
    datasets: Iterable[tuple[ArrayLike, ArrayLike]],
    *,
    on_epoch: Callable[[float], object] | None = None,
) -> list[Model]:
    """Fit each model in place on its own `(X, y)`, many times faster than one after another.

    Models train as one stack of weights if they agree in class, `hidden_size`, `epochs`,
    `batch_size`, `learning_rate` and their numbers of timesteps, variables and classes; others form
    further stacks. Each model ends as its own `fit` would leave it, up to rounding. Arrays that are
    passed for several models are prepared and held once.

    `on_epoch` is called after each epoch of each stack with the share of all work that is done.
    """
    models, pairs = list(models), list(datasets)
    _check_pairing(models, pairs)
    distinct = {(id(X), id(y)): (X, y) for X, y in pairs}
    prepared = {key: TrainingSet.from_arrays(*pair) for key, pair in distinct.items()}
    trainees = [
        model._trainee(prepared[id(X), id(y)]) for model, (X, y) in zip(models, pairs, strict=True)
    ]
    stacks = defaultdict(list)
    for trainee in trainees:
        stacks[trainee.recipe].append(trainee)

    done, total = 0, sum(len(trainee.data) * trainee.recipe.epochs for trainee in trainees)
    with one_thread():
        for stack in stacks.values():
            for _ in train(stack):
                done += sum(len(trainee.data) for trainee in stack)
                if on_epoch is not None:
                    on_epoch(done / total)

    for model, trainee in zip(models, trainees, strict=True):
        model._adopt(trainee)
    return models


def _check_pairing(models: list[Any], pairs: list[Any]) -> None:
    for model in models:
        if not isinstance(model, RecurrentClassifier):
            raise TypeError(
                "Expected EarliestClassifier, LstmFhClassifier or LstmSClassifier models, got "
                f"{type(model).__name__}. Call that model's own fit."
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
