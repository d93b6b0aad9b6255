"""Take series as scikit-learn, pandas, aeon and tslearn would pass them."""

from typing import Any

import numpy as np

from earliest_model._data import as_series


def column_names(X: Any) -> np.ndarray | None:
    """Of a data frame's timesteps, or of the variables in a list of data frames."""
    frames = X if isinstance(X, list | tuple) else [X]
    names = {tuple(getattr(frame, "columns", ())) for frame in frames}
    if len(names) > 1:
        raise ValueError("Expected the same columns in each series, in the same order.")
    own = next(iter(names), ())
    return np.array(own, object) if own and all(isinstance(name, str) for name in own) else None


def check_names(X: Any, trained: np.ndarray | None) -> None:
    """A data frame may hold only the first timesteps."""
    names = None if trained is None else column_names(X)
    if (
        trained is not None
        and names is not None
        and not np.array_equal(names, trained[: len(names)])
    ):
        raise ValueError(
            "The feature names should match those that were passed during fit. Feature names must "
            "be in the same order as they were in fit. Pass X[model.feature_names_in_]."
        )


def without_padding(X: Any) -> Any:
    """Series that end in steps of nothing but NaN become a list of shorter ones."""
    series = as_series(X)
    is_there = ~np.isnan(series.values).all(axis=2) & series.observed
    lengths = is_there.shape[1] - is_there[:, ::-1].argmax(axis=1)
    if (lengths >= series.lengths).all():
        return X
    values = series.values[:, :, 0] if series.is_flat else series.values
    return [case[:length] for case, length in zip(values, lengths, strict=True)]
