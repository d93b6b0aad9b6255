"""Checks on what a user passes. Errors give shapes and counts, never the data's values."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils import column_or_1d


def as_real_array(values: ArrayLike, name: str) -> np.ndarray:
    """A real array, in which NaN is a missing value. Numeric input is not copied."""
    if issparse(values):
        raise TypeError(f"Expected a dense {name}, got sparse data. Pass {name}.toarray().")
    try:
        values = _padded(values)
        masked: Any = np.ma.array(values, subok=False)  # asarray would expose what a mask hides
        if masked.dtype == object or np.ma.is_masked(masked):
            masked = masked.astype(np.float64).filled(np.nan)
        array = np.asarray(masked)
    except (TypeError, ValueError):
        # NumPy's own message would quote a value.
        raise ValueError(
            f"Expected {name} to be a rectangular array of numbers, got ragged or non-numeric "
            "input. Convert it to floats, with NaN in each gap and after a shorter series's end."
        ) from None
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported. Expected {name} to hold real numbers.")
    if array.dtype.kind not in "biuf":
        raise ValueError(
            f"Expected {name} to hold real numbers, got dtype {array.dtype}. Convert it to floats."
        )
    if n_infinite := np.count_nonzero(np.isinf(array)):
        raise ValueError(
            f"Expected {name} to be finite, got {n_infinite} infinite values. Replace them with "
            "NaN, which marks a missing value."
        )
    return array


def _padded(values: Any) -> Any:
    """A list of series of unequal length gets NaN after each one's end, as does pandas's NA."""
    if hasattr(values, "to_numpy") and hasattr(values, "isna"):
        return values.astype(object).to_numpy(na_value=np.nan)
    if not (isinstance(values, list | tuple) and values and all(map(np.ndim, values))):
        return values
    cases = [as_real_array(case, "each series") for case in values]
    padded = np.full((len(cases), max(map(len, cases)), *cases[0].shape[1:]), np.nan)
    for row, case in zip(padded, cases, strict=True):
        row[: len(case)] = case.reshape(len(case), *row.shape[1:])
    return padded


def column_names(X: Any) -> np.ndarray | None:
    """Of a data frame's timesteps, or of the variables in a list of data frames."""
    names = {
        tuple(getattr(each, "columns", ())) for each in (X if isinstance(X, list | tuple) else [X])
    }
    if len(names) > 1:
        raise ValueError("Expected the same columns in each series, in the same order.")
    own = next(iter(names), ())
    return np.array(own, object) if own and all(isinstance(name, str) for name in own) else None


def check_series(X: ArrayLike) -> np.ndarray:
    """X as (cases, timesteps, variables)."""
    array = as_real_array(X, "X")
    if 0 in array.shape:
        raise ValueError(
            "Expected at least one of each in X of shape (cases, timesteps, variables), got 0 "
            f"feature(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    if array.ndim not in (2, 3):
        raise ValueError(
            "Expected X of shape (cases, timesteps, variables) or (cases, timesteps), "
            f"got shape {array.shape}. Reshape your data: one series is X[None]."
        )
    return array if array.ndim == 3 else array[:, :, None]


def check_prefix(X: ArrayLike, n_timesteps: int, n_variables: int) -> np.ndarray:
    """X as (cases, timesteps, variables), no longer than the training series."""
    array = check_series(X)
    if array.shape[2] != n_variables:
        raise ValueError(
            f"Expected X of shape (cases, timesteps, {n_variables}), with as many variables as in "
            f"training, got shape {np.shape(X)}. Put the variables on the last axis."
        )
    if array.shape[1] > n_timesteps:
        raise ValueError(
            f"Expected at most {n_timesteps} timesteps, as in training, got {array.shape[1]}. "
            f"Pass X[:, :{n_timesteps}], or fit on longer series."
        )
    return array


def check_next_steps(next_steps: ArrayLike, n_variables: int) -> np.ndarray:
    """A stream's update as (cases, steps, variables)."""
    array = as_real_array(next_steps, "next_steps")
    shape = array.shape
    if array.ndim == 1:
        array = array[:, None, None]
    elif array.ndim == 2:
        array = array[:, :, None] if n_variables == 1 else array[:, None, :]
    if array.ndim != 3 or array.shape[2] != n_variables or 0 in shape:
        short = "(cases, steps) or (cases,)" if n_variables == 1 else f"(cases, {n_variables})"
        raise ValueError(
            f"Expected next_steps of shape (cases, steps, {n_variables}) or {short}, with at least "
            f"one case and step, got shape {shape}. Put the cases first and the variables last."
        )
    return array


def check_labels(y: Any, n_cases: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each case's index into them."""
    if y is None:
        raise ValueError("This model requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True) if np.asarray(y).shape == (n_cases, 1) else y
    labels = np.asarray(y)
    if labels.shape != (n_cases,):
        raise ValueError(
            f"Expected y of shape ({n_cases},), one label for each case of X, got shape "
            f"{labels.shape}. Pass a flat array of labels in the order of X."
        )
    try:
        # As an array, a masked label shows again, and a NaN among text becomes "nan".
        if np.ma.is_masked(y) or (labels.dtype.kind == "U" and labels.tolist() != list(y)):
            raise TypeError
        classes, encoded = np.unique(labels, return_inverse=True)
    except TypeError:
        raise ValueError(
            "Expected the labels in y to be of one type, got mixed or missing ones. "
            "Drop the cases without a label and convert the rest."
        ) from None
    plain = np.array(classes.tolist())
    if plain.dtype.kind == "f" and not np.isfinite(plain).all():
        raise ValueError("Expected finite labels in y, got NaN or infinity. Drop those cases.")
    if plain.dtype.kind == "f" and (plain % 1).any():
        raise ValueError("Unknown label type: continuous. Expected classes in y, got fractions.")
    if len(classes) < 2:
        raise ValueError(
            "Expected at least two classes in y, got one class. Add cases of another class."
        )
    return classes, encoded


def check_integer(name: str, value: object, minimum: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, got {value!r}.")
    return int(value)


def check_halt_step(halt_step: int | None, n_timesteps: int) -> int:
    """The number of steps seen at the halt."""
    if halt_step is None:
        return n_timesteps
    if check_integer("halt_step", halt_step, 1) > n_timesteps:
        raise ValueError(
            f"halt_step must be at most the {n_timesteps} timesteps of the training series, "
            f"got {halt_step}. Use None for the last step."
        )
    return int(halt_step)


def check_noise_variance(noise_variance: ArrayLike, n_variables: int) -> np.ndarray:
    """One variance for each variable."""
    try:
        variance = np.broadcast_to(np.asarray(noise_variance, dtype=np.float64), (n_variables,))
        if np.all(np.isfinite(variance) & (variance >= 0)):
            return variance
    except (TypeError, ValueError):
        pass
    raise ValueError(
        "noise_variance must be None, a finite number of at least 0, or one such number for each "
        f"of the {n_variables} variables, got {noise_variance!r}."
    )


def check_variables(variables: Sequence[str] | None, n_variables: int) -> list[str]:
    """A name for each variable."""
    if variables is None:
        return ["value"] if n_variables == 1 else [f"variable {v}" for v in range(n_variables)]
    if isinstance(variables, str) or len(variables) != n_variables:
        raise ValueError(f"variables must be a list of {n_variables} names, in the order of X.")
    return [str(name) for name in variables]
