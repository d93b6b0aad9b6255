"""Check what callers pass in. Messages give shapes and counts, never the values of the data."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

LARGEST_VALUE = 1e100  # squares and their sums stay finite


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Checked and standardised series. Models that were given the same arrays share one."""

    series: np.ndarray  # (cases, timesteps, variables), float32
    labels: np.ndarray  # (cases,), indices into `classes`
    classes: np.ndarray
    mean: np.ndarray  # (variables,)
    scale: np.ndarray  # (variables,)
    constant: np.ndarray  # (variables,), bool

    @classmethod
    def from_arrays(cls, X: ArrayLike, y: ArrayLike) -> Self:
        series = as_series(X)
        classes, labels = _encode_labels(y, n_cases=len(series))
        mean, scale = series.mean(axis=(0, 1)), series.std(axis=(0, 1))
        # A constant's deviation is rounding error, which must not be magnified into a signal.
        constant = (np.ptp(series, axis=(0, 1)) == 0) | (scale <= 1e-12 * np.abs(mean))
        scale[constant] = 1
        standardised = ((series - mean) / scale).astype(np.float32, order="C")
        standardised[:, :, constant] = 0
        return cls(standardised, labels, classes, mean, scale, constant)

    def __len__(self) -> int:
        return len(self.series)


def as_numbers(X: ArrayLike, name: str) -> np.ndarray:
    """`X` as a float64 array of finite numbers."""
    try:
        array = np.asarray(X)
        if array.dtype.kind not in "biufO":
            raise TypeError
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError):
        # From None, because NumPy's own message quotes the value.
        raise ValueError(
            f"Expected {name} to be a rectangular array of real numbers, got other values or rows "
            "of unequal length. Encode text as numbers, and cut the series to one length."
        ) from None
    if n_bad := array.size - np.count_nonzero(np.isfinite(array)):
        raise ValueError(
            f"Expected finite values in {name}, got {n_bad} NaN or infinite of {array.size}. "
            "Fill the gaps first, for example with each variable's training mean."
        )
    if n_bad := np.count_nonzero(np.abs(array) > LARGEST_VALUE):
        raise ValueError(
            f"Expected numbers within ±{LARGEST_VALUE:g} in {name}, got {n_bad} beyond that. "
            "If they stand for missing values, fill those gaps first."
        )
    return array


def as_series(X: ArrayLike, name: str = "X", n_variables: int | None = None) -> np.ndarray:
    """`X` as (cases, timesteps, variables)."""
    array = as_numbers(X, name)
    if array.ndim not in (2, 3):
        raise ValueError(
            f"Expected {name} of shape (cases, timesteps, variables), or (cases, timesteps) for "
            f"one variable, got shape {array.shape}. For a single case, pass {name}[np.newaxis]."
        )
    if array.size == 0:
        raise ValueError(
            f"Expected at least one case, timestep and variable in {name}, got shape "
            f"{array.shape}. Check the filter or slice that made it."
        )
    series = array[:, :, np.newaxis] if array.ndim == 2 else array
    if n_variables not in (None, series.shape[2]):
        raise ValueError(
            f"Expected {name} of shape (cases, timesteps, {n_variables}), with the variables seen "
            f"in training, got shape {array.shape}. Variables go on the last axis; for a single "
            f"case, pass {name}[np.newaxis]."
        )
    return series


def _encode_labels(y: ArrayLike, n_cases: int) -> tuple[np.ndarray, np.ndarray]:
    y = np.asarray(y)
    if y.shape != (n_cases,):
        raise ValueError(
            f"Expected y of shape ({n_cases},), one label for each case of X, got shape {y.shape}. "
            "Cases go on the first axis of X; flatten a column of labels with y.ravel()."
        )
    try:
        classes, labels = np.unique(y, return_inverse=True)
    except TypeError:
        raise ValueError(
            "Expected labels of one type in y, got mixed types or missing labels. "
            "Leave out the cases that have no label."
        ) from None
    if any(isinstance(label, Real) and not math.isfinite(label) for label in classes):
        raise ValueError(
            "Expected finite labels in y, got NaN or infinity. "
            "Leave out the cases that have no label."
        )
    if len(classes) < 2:
        raise ValueError("Expected at least 2 classes in y, got 1. Add cases of another class.")
    return classes, labels.astype(np.int64)


def check_count(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"Expected {name} to be a whole number of at least 1, got {value!r}.")
    return int(value)


def check_number(name: str, value: Any, *, allow_zero: bool) -> float:
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (0 < number < math.inf or (allow_zero and number == 0)):
        bound = "of at least 0" if allow_zero else "above 0"
        raise ValueError(f"Expected {name} to be a finite number {bound}, got {value!r}.")
    return number


def own_generator(random_state: Any) -> np.random.Generator:
    """A generator that no other model draws from. None seeds it from the operating system."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return np.random.default_rng(int.from_bytes(random_state.bytes(16)))
    if random_state is None or (isinstance(random_state, Integral) and int(random_state) >= 0):
        return np.random.default_rng(None if random_state is None else int(random_state))
    raise ValueError(
        "Expected random_state to be None, a whole number of at least 0 or a NumPy generator, "
        f"got {random_state!r}."
    )
