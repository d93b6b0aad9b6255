"""Check what callers pass in. Messages give shapes and counts, never the values of the data."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils import check_random_state, column_or_1d

LARGEST_VALUE = 1e100  # squares and their sums stay finite

RandomState = int | np.random.RandomState | np.random.Generator | None
SeriesLike = ArrayLike | Sequence[ArrayLike]
Shapes = dict[str, tuple[int, ...]]


class Series(NamedTuple):
    """Series side by side. One that is shorter than the longest repeats its last step."""

    values: np.ndarray  # (cases, timesteps, variables)
    lengths: np.ndarray  # (cases,)
    is_flat: bool = False  # whether they came without an axis for the variables

    @property
    def observed(self) -> np.ndarray:
        """(cases, timesteps): false where a step is padding."""
        return np.arange(self.values.shape[1]) < self.lengths[:, np.newaxis]

    def take(self, cases: np.ndarray) -> "Series":
        return Series(self.values[cases], self.lengths[cases], self.is_flat)

    def as_given(self) -> np.ndarray | list[np.ndarray]:
        """The series in the caller's own form, to hand on to another estimator."""
        values = self.values[:, :, 0] if self.is_flat else self.values
        if self.observed.all():
            return values
        return [case[:length] for case, length in zip(values, self.lengths, strict=True)]


def hold_last(steps: np.ndarray, lengths: np.ndarray, n_steps: int) -> np.ndarray:
    """`n_steps` of each case in `steps` (cases, timesteps, ...), its last one repeated."""
    if (lengths == n_steps).all():
        return steps[:, :n_steps]
    index = np.minimum(np.arange(n_steps), lengths[:, np.newaxis] - 1)
    return steps[np.arange(len(steps))[:, np.newaxis], index]


def as_numbers(X: Any, name: str) -> np.ndarray:
    """`X` as a float64 array, with NaN where it is masked."""
    if issparse(X):
        raise TypeError(f"Expected a dense {name}, got sparse data. Pass {name}.toarray().")
    if getattr(getattr(X, "dtype", None), "kind", None) == "c":
        raise ValueError(f"Complex data not supported. Expected real numbers in {name}.")
    try:
        if hasattr(X, "to_numpy") and hasattr(X, "isna") and X.isna().to_numpy().any():
            X = X.astype(object).to_numpy(na_value=np.nan)  # NumPy has no number for pandas's NA.
        array = np.ma.array(X, subok=False)
        if array.dtype.kind not in "biufO":
            raise TypeError
        return np.asarray(np.ma.filled(array.astype(np.float64, copy=False), np.nan))
    except (TypeError, ValueError, OverflowError):
        # From None, because NumPy's own message quotes the value.
        raise ValueError(
            f"Expected {name} to be a rectangular array of real numbers, got other values or rows "
            "of unequal length. Encode text as numbers, and give each row the same length."
        ) from None


def check_finite(array: np.ndarray) -> None:
    if n_bad := array.size - np.count_nonzero(np.isfinite(array)):
        raise ValueError(
            f"Expected finite values in the series, got {n_bad} NaN or infinite of {array.size}. "
            "Fill the gaps first, for example with each variable's training mean. NaN may only "
            "pad a series's end."
        )
    if n_bad := np.count_nonzero(np.abs(array) > LARGEST_VALUE):
        raise ValueError(
            f"Expected numbers within ±{LARGEST_VALUE:g} in the series, got {n_bad} beyond that. "
            "If they stand for missing values, fill those gaps first."
        )


def as_series(X: SeriesLike, name: str = "X", n_variables: int | None = None) -> Series:
    """Read an array, or a list of series of any lengths. The values may still hold gaps."""
    array, lengths = _pad(X, name) if _is_list(X) else (as_numbers(X, name), None)
    if array.ndim not in (2, 3):
        raise ValueError(
            f"Expected {name} of shape (cases, timesteps, variables), or (cases, timesteps) for "
            f"one variable, got shape {array.shape}. Reshape your data: for a single case, pass "
            f"{name}[np.newaxis]."
        )
    if array.size == 0:
        raise ValueError(
            f"Expected at least one case, timestep and variable in {name}, got 0 feature(s) "
            f"(shape={array.shape}) while a minimum of 1 is required. Check the filter or slice "
            "that made it."
        )
    series = array[:, :, np.newaxis] if array.ndim == 2 else array
    if n_variables not in (None, series.shape[2]):
        raise ValueError(
            f"Expected {name} of shape (cases, timesteps, {n_variables}), with the variables seen "
            f"in training, got shape {array.shape}. Variables go on the last axis; for a single "
            f"case, pass {name}[np.newaxis]."
        )
    if lengths is None:
        lengths = np.full(len(series), series.shape[1])
    return Series(series, lengths, is_flat=array.ndim == 2)


def _is_list(X: Any) -> bool:
    if isinstance(X, list | tuple):
        return len(X) > 0
    return getattr(X, "dtype", None) == np.dtype(object) and X.ndim == 1 and X.size > 0


def _pad(X: Any, name: str) -> tuple[np.ndarray, np.ndarray]:
    cases = [as_numbers(case, f"each series of {name}") for case in X]
    if len({case.shape[1:] for case in cases}) > 1 or not all(c.ndim and len(c) for c in cases):
        shapes = sorted({case.shape for case in cases})
        raise ValueError(
            f"Expected each series of {name} to be (timesteps, variables) or (timesteps,), with at "
            f"least one step and the same variables, got shapes from {shapes[0]} to {shapes[-1]}. "
            f"For a single case, pass [{name}]."
        )
    lengths = np.array([len(case) for case in cases])
    steps = np.arange(lengths.max())
    return np.stack([case.take(steps, axis=0, mode="clip") for case in cases]), lengths


def encode_labels(y: Any, n_cases: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each case's index into them."""
    if y is None:
        raise ValueError("This model requires y to be passed, but the target y is None.")
    given = y = column_or_1d(y, warn=True) if np.asarray(y).shape == (n_cases, 1) else y
    y = np.asarray(y)
    if y.shape != (n_cases,):
        raise ValueError(
            f"Expected y of shape ({n_cases},), one label for each case of X, got shape {y.shape}. "
            "Cases go on the first axis of X."
        )
    try:
        # As an array, a masked label shows again, and a NaN among text becomes "nan".
        if np.ma.is_masked(given) or (y.dtype.kind == "U" and y.tolist() != list(given)):
            raise TypeError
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
    if any(isinstance(label, Real) and label != math.floor(label) for label in classes):
        raise ValueError("Unknown label type: continuous. Expected classes in y, got fractions.")
    if len(classes) < 2:
        raise ValueError(
            "Expected at least 2 classes in y, got 1 class. Add cases of another class."
        )
    return classes, labels.astype(np.int64)


def check_count(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(
            f"Expected {name} to be a whole number of at least {least}, got {value!r}."
        )
    return int(value)


def check_number(name: str, value: Any, *, allow_zero: bool) -> float:
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (0 < number < math.inf or (allow_zero and number == 0)):
        bound = "of at least 0" if allow_zero else "above 0"
        raise ValueError(f"Expected {name} to be a finite number {bound}, got {value!r}.")
    return number


def own_generator(random_state: Any) -> np.random.Generator:
    """A generator that no other model draws from. None seeds it from NumPy's global one."""
    random_state = check_random_state(None) if random_state is None else random_state
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return np.random.default_rng(int.from_bytes(random_state.bytes(16)))
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return np.random.default_rng(int(random_state))
    raise ValueError(
        "Expected random_state to be None, a whole number of at least 0 or a NumPy generator, "
        f"got {random_state!r}."
    )


def check_share(name: str, value: Any) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise ValueError(f"Expected {name} to be a number above 0 and below 1, got {value!r}.")
    return float(value)


def check_state(state: Mapping[str, np.ndarray], expected: Shapes) -> None:
    for name in sorted(expected.keys() | state.keys()):
        found = state[name].shape if name in state else "absent"
        if found != expected.get(name):
            raise ValueError(
                f"Expected state[{name!r}] to be {expected.get(name, 'absent')}, got {found}. "
                "Load a whole state_dict() into a model of the same class and settings."
            )
