"""From series in any units to a network's inputs, by statistics of the training series."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from earliest_model._conventions import without_padding
from earliest_model._data import Series, SeriesLike, as_series, check_finite, encode_labels

# Of a step's variance, the part that is borrowed from all steps. Without it, a step that barely
# varies in training would magnify whatever comes later.
POOLED_VARIANCE = 0.03


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each variable against its mean and deviation. A constant's scale is infinite."""

    mean: np.ndarray
    scale: np.ndarray

    @staticmethod
    def shape(n_timesteps: int, n_variables: int) -> tuple[int, ...]:
        """The shape of `mean` and of `scale`."""
        return (n_variables,)

    @staticmethod
    def n_inputs(n_variables: int) -> int:
        return n_variables

    @classmethod
    def fit(cls, series: Series) -> Self:
        steps = series.values[series.observed]
        mean, scale = steps.mean(axis=0), steps.std(axis=0)
        return cls(mean, np.where(_is_constant(scale, steps), np.inf, scale))

    def apply(self, steps: np.ndarray, n_before: int, previous: np.ndarray) -> np.ndarray:
        """Inputs for `steps` (cases, k, variables), which follow `n_before` others.

        `previous` (cases, 1, variables) is the last of those, or else the first of `steps`.
        """
        return (steps - self.mean) / self.scale


class StepScaling(Scaling):
    """Each variable's level and last change against those usual at that step, and a clock."""

    @staticmethod
    def shape(n_timesteps: int, n_variables: int) -> tuple[int, ...]:
        return (n_timesteps, 2 * n_variables)

    @staticmethod
    def n_inputs(n_variables: int) -> int:
        return 2 * n_variables + 1

    @classmethod
    def fit(cls, series: Series) -> Self:
        features = _with_changes(series.values, series.values[:, :1])
        observed = series.observed[:, :, np.newaxis]
        variance = features.var(axis=0, where=observed)
        pooled = variance.mean(axis=0)
        scale = np.sqrt((1 - POOLED_VARIANCE) * variance + POOLED_VARIANCE * pooled)
        constant = _is_constant(np.sqrt(pooled), np.tile(series.values[series.observed], 2))
        return cls(features.mean(axis=0, where=observed), np.where(constant, np.inf, scale))

    def apply(self, steps: np.ndarray, n_before: int, previous: np.ndarray) -> np.ndarray:
        n_cases, n_steps, _ = steps.shape
        now = n_before + np.arange(n_steps)
        features = (_with_changes(steps, previous) - self.mean[now]) / self.scale[now]
        clock = 4 * (now + 0.5) / len(self.mean) - 2  # spread about as widely as the others
        return np.dstack([features, np.broadcast_to(clock, (n_cases, n_steps))])


def _with_changes(steps: np.ndarray, previous: np.ndarray) -> np.ndarray:
    return np.dstack([steps, np.diff(steps, axis=1, prepend=previous)])


def _is_constant(deviation: np.ndarray, steps: np.ndarray) -> np.ndarray:
    # A constant's deviation is rounding error, which must not be magnified into a signal.
    return (np.ptp(steps, axis=0) == 0) | (deviation <= 1e-12 * np.abs(steps).max(axis=0))


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Checked series as a network's inputs."""

    inputs: np.ndarray  # (cases, timesteps, inputs), float32
    lengths: np.ndarray  # (cases,)
    labels: np.ndarray  # (cases,), indices into `classes`
    classes: np.ndarray
    n_variables: int
    scaling: Scaling

    @classmethod
    def from_arrays(cls, X: SeriesLike, y: ArrayLike, scaling_type: type[Scaling]) -> Self:
        series = as_series(X)
        values = series.values
        check_finite(values)
        classes, labels = encode_labels(y, n_cases=len(values))
        scaling = scaling_type.fit(series)
        inputs = scaling.apply(values, 0, values[:, :1]).astype(np.float32, order="C")
        return cls(inputs, series.lengths, labels, classes, values.shape[2], scaling)

    def __len__(self) -> int:
        return len(self.inputs)


class TrainingSets:
    """The training sets of one job. Networks that are given the same arrays share one."""

    def __init__(self) -> None:
        self._sets: dict[tuple[int, int, type], TrainingSet] = {}
        self._unpadded: dict[int, SeriesLike] = {}
        self._arrays: list[object] = []  # kept alive, so that no other takes their ids

    def unpadded(self, X: SeriesLike) -> SeriesLike:
        if id(X) not in self._unpadded:
            self._unpadded[id(X)] = without_padding(X)
            self._arrays.append(X)
        return self._unpadded[id(X)]

    def get(self, X: SeriesLike, y: ArrayLike, scaling_type: type[Scaling]) -> TrainingSet:
        key = id(X), id(y), scaling_type
        if key not in self._sets:
            self._sets[key] = TrainingSet.from_arrays(X, y, scaling_type)
            self._arrays += X, y
        return self._sets[key]
