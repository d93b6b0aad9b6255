"""A cohort: who is in it, and who was left out and why."""

import hashlib
from dataclasses import dataclass, field, replace
from itertools import chain

import pandas as pd

from pipelines.cohort.criteria import Rule
from pipelines.cohort.eligibility import Query, assess
from pipelines.cohort.request import Request
from pipelines.config.tasks import Task
from pipelines.runtime.batches import Batches
from pipelines.runtime.errors import UserError
from pipelines.sources.source import Origin

_BEFORE_CRITERIA = ("no_icu_stay", "later_stay", "too_young", "no_time_zero")
_AFTER_CRITERIA = (
    "not_recorded", "unknown_outcome", "died_before_entry", "no_vital_sign", "unsettled",
)  # fmt: skip
_RULES = {
    "no_icu_stay": "No {stay}, or no entry time",
    "later_stay": "Not the patient's first {stay}",
    "no_time_zero": "No time zero: {time_zero}",
    "unsettled": "Not known to be in the cohort until the last prediction had passed",
    "too_young": "Younger than {min_age}",
    "not_recorded": "At a hospital that does not record what the outcome is defined by",
    "unknown_outcome": "Outcome not known",
    "died_before_entry": "Died before {entering}",
    "no_vital_sign": "No valid vital sign in the first {hours} h",
    "died_in_window": "Died in the first {hours} h",
    "left_in_window": "{leaving} in the first {hours} h",
    "outcome_in_window": "Had the outcome by hour {hours}",
    "existing_case": "Existing case: had the outcome before the first prediction",
}
"""What can leave an admission out. Most are columns of `sql/screening.sql`."""
_MOST_LOST = 0.1
_LOST_TO_FOLLOW_UP = (
    "Many stays were followed too briefly to know their outcome, and were left out. Early outcomes "
    "were kept, so the outcome is probably commoner in this cohort than among all patients."
)
_IN_ICU = {"stay": "ICU stay", "entering": "entering the ICU", "leaving": "Left the ICU"}
_ON_ANY_WARD = {"stay": "stay", "entering": "the stay began", "leaving": "Stay ended"}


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
    criteria: tuple[Rule, ...] = ()
    in_hindsight: list[str] = field(default_factory=list)
    """The names of the criteria that could not have been applied at the bedside."""
    subgroups: tuple[str, ...] = ()
    """Columns of `stays`."""
    screened: str = "Hospital admissions"


def select_stays(query: Query, request: Request, origin: Origin) -> Cohort:
    assert request.task
    screening = query("screening")
    met = assess(screening, request.criteria, query, is_live=False)
    screening = screening.assign(
        first_hour=met.first_hour,
        unsettled=met.first_hour >= screening["n_hours"],
        existing_case=screening["hours_to_outcome"] < met.first_hour + 1,
    )
    before, after = (
        screening[list(names)].eq(True).rename(columns=_titles(request, origin))
        for names in (_BEFORE_CRITERIA, (*_AFTER_CRITERIA, *request.design.exclusions))
    )
    broken = pd.concat([before, met.broken, after], axis=1)
    _require_somebody(broken, request, origin)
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
    if added := [name for name in request.subgroups if name not in stays]:
        columns = query("named_columns").drop_duplicates("stay_id")[["stay_id", *added]]
        stays = stays.merge(columns.astype({"stay_id": stays["stay_id"].dtype}), how="left")
    if empty := sorted({*origin.sources} - {*stays.get("source", ())}):
        commonest = broken[screening["source"] == empty[0]].idxmax(axis=1).mode()
        why = f" The commonest reason is: {commonest[0]}." if len(commonest) else ""
        raise UserError(f"Source {empty[0]} has no stay in the cohort.{why}")
    if request.follow_up_days and len(unlabelled) > _MOST_LOST * len(stays):
        origin = replace(origin, notes=(*origin.notes, _LOST_TO_FOLLOW_UP))
    is_of_all = request.cohort.stays == "all" and origin.is_icu
    return Cohort(
        stays, left_out.reset_index(drop=True), list(broken.columns), request.task, origin,
        unlabelled, request.criteria, met.in_hindsight, request.subgroups,
        "ICU stays, and admissions without one" if is_of_all else Cohort.screened,
    )  # fmt: skip


def _titles(request: Request, origin: Origin) -> dict[str, str]:
    reading = request.cohort.first_reading
    words = (_IN_ICU if origin.is_icu else _ON_ANY_WARD) | {
        "time_zero": f"no {reading} in the stay" if reading else "no time of admission",
        "min_age": request.min_age,
        "hours": request.hours,
    }
    return {name: text.format_map(words) for name, text in _RULES.items()}


def _require_somebody(broken: pd.DataFrame, request: Request, origin: Origin) -> None:
    """Name the user's own rule that took the last stay. Validation reports any other."""
    titles, remaining = _titles(request, origin), (~broken.cummax(axis=1)).any()
    own = {rule.title: f"The criterion “{rule.name}”" for rule in request.criteria} | {
        titles["no_time_zero"]: "The study's time_zero",
        titles["unsettled"]: "Waiting for the criteria's within_hours",
    }
    if request.follow_up_days:
        own[titles["unknown_outcome"]] = f"A follow-up of {request.follow_up_days} days"
    if len(broken) and not remaining.all() and (last := str(remaining.idxmin())) in own:
        raise UserError(f"{own[last]} leaves no stay in the cohort. Change it in studies.toml.")


def data_fingerprint(stays: pd.DataFrame, hourly: Batches) -> str:
    """The same for the same stays, labels and values. Engines differ below the rounding."""
    checksum = hashlib.sha256()
    rounded = hourly.map(lambda batch: batch.round({"value": 6}))
    for table in chain([stays[["stay_id", "subject_id", "label"]]], rounded):
        checksum.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    return checksum.hexdigest()[:16]
