"""Find the variables that give the label away, by their value or by their mere presence."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from pipelines.config.catalogue import VITAL_SIGNS
from pipelines.features.dataset import Dataset
from pipelines.features.time_series import TimeSeries

LEAST_PATIENTS = 11
"""Of each class. With fewer, some variable would part them by chance."""
# On the open data sets, the best single variable stays far below each of these.
_AUROC, _ACCURACY = 0.98, 0.9
_PURITY, _REACH = 0.98, 0.25
_MAX_CODES = 20


class Leak(NamedTuple):
    variable: str
    how: str
    is_certain: bool = True
    """A vital sign that parts the classes as a measurement would may simply be a good one."""


def can_be_sought(dataset: Dataset) -> bool:
    return all(
        len(set(dataset.patients[dataset.labels == each])) >= LEAST_PATIENTS for each in (0, 1)
    )


def find_leaks(dataset: Dataset) -> Iterator[Leak]:
    preparation, labels = dataset.preparations[0], dataset.labels == 1
    ends = dataset.series.by_batch(_first_and_last)
    for column, name in enumerate(preparation.columns):
        by_stay = pd.DataFrame(ends[:, column], columns=["first", "last"])
        name, is_present = name.partition("=")[0], by_stay["first"].notna().to_numpy()
        if _tells(is_present, labels, dataset.patients):
            yield Leak(name, "whether it was recorded at all")
        elif leak := _by_value(
            name, by_stay[is_present], labels[is_present], dataset.patients[is_present]
        ):
            yield leak


def _first_and_last(series: TimeSeries) -> np.ndarray:
    """(stays, columns, 2): of the values that are known."""
    by_stay = pd.DataFrame(series.values).groupby(series.stay)
    return np.stack([by_stay.first(), by_stay.last()], axis=2)


def _by_value(
    name: str, values: pd.DataFrame, labels: np.ndarray, patients: np.ndarray
) -> Leak | None:
    if any(len(set(patients[labels == each])) < LEAST_PATIENTS for each in (0, 1)):
        return None
    for _, own in values.items():
        if own.nunique() <= _MAX_CODES and _tells(
            own.to_numpy(), labels, patients, by_purity=own.nunique() <= 3
        ):
            return Leak(name, "its value")
    if any(abs(roc_auc_score(labels, own) - 0.5) >= _AUROC - 0.5 for _, own in values.items()):
        return Leak(name, "its value", is_certain=name not in VITAL_SIGNS)
    return None


def _tells(
    codes: np.ndarray, labels: np.ndarray, patients: np.ndarray, by_purity: bool = True
) -> bool:
    """Whether a stay's code tells its label from other stays', or one code means the outcome."""
    groups = pd.DataFrame({"label": labels, "patient": patients}).groupby(codes)
    n, n_positive = groups["label"].transform("size"), groups["label"].transform("sum")
    others = ((n_positive - labels) / (n - 1).clip(lower=1)).to_numpy()
    is_right = (others > labels.mean()) == labels
    if (is_right[labels].mean() + is_right[~labels].mean()) / 2 >= _ACCURACY:
        return True
    is_pure = (n_positive / n >= _PURITY) & (n_positive >= _REACH * labels.sum())
    is_many = groups["patient"].transform("nunique") >= LEAST_PATIENTS
    # Where the outcome is the rule, a group can be pure by chance.
    return by_purity and labels.mean() <= 0.5 and bool((is_pure & is_many).any())
