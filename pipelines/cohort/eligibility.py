"""Apply a study's criteria: which stays they leave out, and from when the rest are at risk."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipelines.cohort.criteria import Rule
from pipelines.cohort.request import Request

Query = Callable[[str], pd.DataFrame]
UNSETTLED = "whose criteria are not yet settled"


@dataclass(frozen=True)
class Assessment:
    broken: pd.DataFrame
    """A column for each rule, by its title: whether it leaves the stay out."""
    first_hour: np.ndarray
    """(stays,): the first hour at whose end all of the stay's criteria are settled."""
    in_hindsight: list[str]
    """The names of the rules that could not have been applied at the bedside."""


def assess(stays: pd.DataFrame, rules: Sequence[Rule], query: Query, is_live: bool) -> Assessment:
    """If it `is_live`, nothing that became known later leaves out a stay that has a prediction."""
    first_hour, applied = stays["first_hour"].to_numpy(int), {}
    for number, rule in enumerate(rules):
        if rule.file and not (is_live and rule.is_known_at_discharge):
            applied[number] = _, hour = _met(stays, query(f"criterion_{number}"))
            first_hour = np.maximum(first_hour, _settled_in(rule, hour))
    broken, in_hindsight = {}, []
    for number, rule in enumerate(rules):
        is_late = number not in applied
        if number in applied:
            is_met, hour = applied[number]
            is_late = rule.is_known_at_discharge or bool((is_met & np.isnan(hour)).any())
            # Only an exclusion with no window can become known after the first prediction.
            if (is_known_later := hour >= first_hour + 1).any() and not rule.is_known_at_discharge:
                is_met, is_late = is_met & ~(is_known_later & is_live), True
            broken[rule.title] = is_met != rule.is_inclusion
        in_hindsight += [rule.name] * is_late
    return Assessment(pd.DataFrame(broken, stays.index, dtype=bool), first_hour, in_hindsight)


def _met(stays: pd.DataFrame, met: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Whether each stay met a rule, and after how many hours that was known."""
    place = pd.Index(met["stay_id"]).get_indexer(pd.Index(stays["stay_id"]))
    return place >= 0, np.append(met["met_hour"].to_numpy(float), np.nan)[place]


def _settled_in(rule: Rule, hour: np.ndarray) -> np.ndarray | int:
    """What became known in hour h is known to the prediction at that hour's end."""
    if rule.is_inclusion:
        return np.floor(np.nan_to_num(hour)).astype(int)
    return int(np.ceil(rule.within_hours or 0)) - 1


def new_cohort(
    stays: pd.DataFrame, request: Request, query: Query
) -> tuple[pd.DataFrame, dict[str, int], list[str]]:
    """Those of the eligible stays that are in a model's cohort, how many each rule left out, and
    what the model's user must know."""
    found = assess(stays, request.criteria, query, is_live=True)
    counts = dict(_outside_by_design(request, query))
    is_out = np.zeros(len(stays), bool)
    for rule in request.criteria:
        if rule.title in found.broken:
            counts[f"outside the criterion “{rule.name}”"] = (
                found.broken[rule.title] & ~is_out
            ).sum()
            is_out |= found.broken[rule.title].to_numpy()
    kept = stays.assign(first_hour=found.first_hour)[~is_out].reset_index(drop=True)
    notes = [
        f"The model's criterion “{rule.name}” "
        + (
            "depends on what is known only later in the stay, or at discharge"
            if rule.file
            else "is not in the model's file"
        )
        + ", so it cannot be applied here. Stays that the study would have left out get risks too."
        for rule in request.criteria
        if rule.name in found.in_hindsight
    ]
    return kept, counts, notes


def _outside_by_design(request: Request, query: Query) -> Iterator[tuple[str, int]]:
    cohort = request.cohort
    if cohort.stays == "first_of_patient" or cohort.time_zero != "icu_entry":
        stays = query("first_stays")
        stays = stays[~stays["too_young"] & ~stays["died_before_entry"]]
        yield "not the patient's first", stays["later_stay"].sum()
        yield "with no time zero yet", (stays["time_zero"].isna() & ~stays["later_stay"]).sum()
