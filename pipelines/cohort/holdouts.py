"""Test on stays that differ from the training ones by more than chance: later, or elsewhere."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pipelines.config.names import nearest
from pipelines.runtime.errors import UserError

MOST_PERIODS, MOST_FOLDS = 5, 10
BY_HOSPITAL = ("hospital", "source")
"""The splits that ask how a model does at another hospital."""
_LEAST_OUTCOMES = 11


def periods(cohort: pd.DataFrame, repeat: int) -> pd.Series:
    """Each stay's tenth by time, counted from the one to test: 0 is that, and -1 the one before.

    The first repeat tests the last tenth, the next the one before it, and so on for five.
    """
    tenth = (10 * cohort["time_order"].rank(method="min") - 1) // len(cohort) + 1
    return tenth - (10 - repeat % MOST_PERIODS)


def held_out(cohort: pd.DataFrame, column: str, repeat: int, named: Sequence[str]) -> pd.Series:
    """Whether each stay is of a source, hospital or care unit that the repeat tests."""
    folds = folds_by(cohort, column)
    if not named:
        return folds == repeat % (folds.max() + 1)
    groups = _names(cohort[column])
    sizes = groups.value_counts()
    for name in named:
        if name.lower() not in sizes.index:
            common = sizes.index[sizes > 20]
            raise UserError(f"No stay's {column} is {name!r}.{nearest(name, common)}")
    return groups.isin([name.lower() for name in named])


def folds_by(cohort: pd.DataFrame, column: str) -> pd.Series:
    """The repeat that tests each stay. Small hospitals and units are tested together."""
    groups = _names(cohort[column])
    sizes = cohort.groupby(groups)["label"].agg(["size", "nunique"])
    if len(sizes) < 2:
        raise UserError(
            f"The cohort has {len(sizes)} values of {column}, and a split by it needs two. "
            'In studies.toml, set split = "random".'
        )
    if column == "source":
        return groups.map({name: fold for fold, name in enumerate(sizes.index)})
    n_folds = int(np.clip((sizes["nunique"] == 2).sum(), 2, MOST_FOLDS))
    totals, fold_of = np.zeros(n_folds), {}
    largest_first = sizes.sort_values(["nunique", "size"], ascending=False, kind="stable")
    for group, size in largest_first["size"].items():
        fold_of[group] = totals.argmin()
        totals[fold_of[group]] += size
    return groups.map(fold_of)


def validation_hospitals(others: pd.DataFrame, order: np.ndarray) -> pd.Series:
    """Whether each stay is of a hospital that is set aside to choose the model's settings.

    They are taken in the `order` of their names until they hold a tenth of the stays, and enough
    outcomes. None are if that would leave under half of the stays, or few outcomes, to train on.
    """
    hospitals = _names(others["hospital"])
    sizes = others.groupby(hospitals)["label"].agg(["size", "sum"]).iloc[order]
    # A hospital that is far larger than is needed comes last, since training would miss it most.
    sizes = sizes.iloc[np.argsort(sizes["size"].clip(lower=len(others) / 5), kind="stable")]
    totals, n_outcomes = sizes.cumsum(), others["label"].sum()
    is_allowed = (totals["size"] <= 0.55 * len(others)) & (totals["size"] > totals["sum"])
    is_allowed &= totals["sum"].between(_LEAST_OUTCOMES, n_outcomes - _LEAST_OUTCOMES)
    is_wanted = is_allowed & (totals["size"] >= len(others) / 10)
    enough = np.flatnonzero(is_wanted)[:1] if is_wanted.any() else np.flatnonzero(is_allowed)[-1:]
    return hospitals.isin(sizes.index[: enough.sum() + len(enough)])


def n_hospitals(stays: pd.DataFrame) -> int:
    return _names(stays["hospital"]).nunique()


def _names(places: pd.Series) -> pd.Series:
    return places.astype("str").str.lower()
