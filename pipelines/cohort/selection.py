"""A cohort: who is in it, and who was left out and why."""

import hashlib
from dataclasses import dataclass

import pandas as pd

from pipelines.cohort.request import Request
from pipelines.config.tasks import Task
from pipelines.sources.source import Origin

_ALWAYS = ("no_icu_stay", "too_young", "unknown_outcome", "died_before_entry", "no_vital_sign")
_RULES = {
    "no_icu_stay": "No {stay}, or no entry time",
    "too_young": "Younger than {min_age}",
    "unknown_outcome": "Outcome not known",
    "died_before_entry": "Died before {entering}",
    "no_vital_sign": "No valid vital sign in the first {hours} h",
    "died_in_window": "Died in the first {hours} h",
    "left_in_window": "{leaving} in the first {hours} h",
    "outcome_in_window": "Had the outcome by hour {hours}",
    "existing_case": "Existing case: had the outcome before the first prediction",
}
"""The columns of `sql/screening.sql` that can leave an admission out."""
_IN_ICU = {"stay": "ICU stay", "entering": "entering the ICU", "leaving": "Left the ICU"}
_ELSEWHERE = {"stay": "stay", "entering": "the stay began", "leaving": "Stay ended"}


@dataclass(frozen=True)
class Cohort:
    stays: pd.DataFrame
    """A row per eligible stay, in the order of their ids."""
    left_out: pd.DataFrame
    """`subject_id, rule`: a row per other admission, with the first of `rules` that it broke."""
    rules: list[str]
    task: Task
    origin: Origin
    unlabelled: pd.DataFrame
    """`stay_id`: those that were left out only because their outcome is unknown."""


def apply_rules(screening: pd.DataFrame, request: Request, origin: Origin) -> Cohort:
    assert request.task
    names = [*_ALWAYS, *request.design.exclusions]
    words = _IN_ICU if origin.is_icu else _ELSEWHERE
    rules = [
        _RULES[name].format(min_age=request.min_age, hours=request.hours, **words) for name in names
    ]
    broken = screening[names].eq(True).set_axis(rules, axis=1)
    is_out = broken.any(axis=1)
    stays = screening[~is_out].drop(columns=list(_RULES)).reset_index(drop=True)
    # Its place in time is all that a split needs of a stay's date.
    stays["time_zero"] = stays["time_zero"].rank(method="dense")
    stays = stays.rename(columns={"time_zero": "time_order"}).assign(
        onset_hour=stays["hours_to_outcome"]
    )
    stays = stays.astype({"first_hour": "int64", "n_hours": "int64", "time_order": "int64"})
    left_out = screening.loc[is_out, ["subject_id"]].assign(rule=broken[is_out].idxmax(axis=1))
    # An id was held in a nullable type for the admissions that have no stay.
    stays = stays.astype(dict.fromkeys(stays.select_dtypes("Int64").dropna(axis=1), "int64"))
    is_unlabelled = screening["unknown_outcome"] & (broken.sum(axis=1) == 1)
    unlabelled = screening.loc[is_unlabelled, ["stay_id"]].astype(stays["stay_id"].dtype)
    return Cohort(stays, left_out.reset_index(drop=True), rules, request.task, origin, unlabelled)


def data_fingerprint(stays: pd.DataFrame, hourly: pd.DataFrame) -> str:
    """The same for the same stays, labels and values. Engines differ below the rounding."""
    checksum = hashlib.sha256()
    for table in stays[["stay_id", "subject_id", "label"]], hourly.round({"value": 6}):
        checksum.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    return checksum.hexdigest()[:16]
